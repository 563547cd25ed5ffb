"""The division of a game's rows among clients, for federated rules."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gamecli.documents import Entry
from gamecli.games.scope import Scope
from gamecli.numeric import Floats, Indices
from gamecli.programs.passes.flattening import constant_value
from gamecli.programs.tracing.arrays import as_array, format_shape


@dataclass(frozen=True, eq=False)
class Clients:
    """Which of a game's rows each client holds."""

    rows: Indices  # those of client 0, then those of client 1 and so on, each in the data's order
    sizes: Indices  # how many rows each client has

    @cached_property
    def starts(self) -> Indices:
        """The place in `rows` of each client's first row."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def are_equal(self) -> bool:
        """Whether every client has the same number of rows."""
        return bool(self.sizes.min() == self.sizes.max())


def read_clients(entry: Entry, scope: Scope, row_count: int) -> Clients:
    """Read a batch's `clients`: a vector of each row's client, or a count of equal parts."""
    value = as_array(scope.read_value(entry).value)
    if value.shape not in ((), (row_count,)):
        raise entry.error(
            f"this is {format_shape(value.shape)}; give a count of clients, or a vector with the "
            f"client of each of the {row_count} rows"
        )
    numbers = np.asarray(constant_value(scope.bake_in_parameters(value.broadcast_node)), float)
    if value.shape:
        return _clients_by_label(entry, numbers)
    count = float(numbers)
    if not (count.is_integer() and count >= 1 and row_count % count == 0):
        raise entry.error(
            f"{count:g} clients cannot share {row_count} rows equally; give a count that divides "
            "that, or a vector of each row's client"
        )
    return Clients(np.arange(row_count), np.full(int(count), row_count // int(count)))


def _clients_by_label(entry: Entry, labels: Floats) -> Clients:
    """Return the clients that hold the rows with each label. Every client must have a row."""
    is_bad = ~((labels >= 0) & (labels == np.floor(labels)))
    if is_bad.any():
        row = is_bad.argmax()
        raise entry.error(f"row {row} has the client {labels[row]:g}; number the clients from 0")
    present, sizes = np.unique(labels, return_counts=True)
    is_after_gap = present != np.arange(len(present))
    if is_after_gap.any():
        raise entry.error(
            f"client {is_after_gap.argmax()} has no rows; number the clients from 0, with no gaps"
        )
    return Clients(np.argsort(labels, kind="stable"), sizes)
