"""The state of many runs at once, by name. Each run is a lane: one column of an array."""

from dataclasses import dataclass, field

import numpy as np

from gamecli.numeric import Floats, Indices, Mask


@dataclass(frozen=True)
class Layout:
    """Where things are among the rows. Only the engines need to know."""

    iterate: slice
    shown: slice
    memory: slice
    k: int
    index: int
    stopped: int | None
    proposals: int | None
    low: slice  # the least and greatest values of the leading rows since they were last reset
    high: slice
    spent: int | None = None  # evaluations in loops
    reports: slice = field(default_factory=lambda: slice(0, 0))

    @property
    def watched(self) -> int:
        return int(self.low.stop - self.low.start)

    @property
    def recorded(self) -> int:
        return int(max(self.index + 1, self.reports.stop))

    @property
    def changing(self) -> int:
        return int(self.high.stop)


@dataclass(frozen=True)
class State:
    """Each part is a view, whose first axis runs over its entries and last over the lanes.

    A record or a range is a state too, of the leading parts alone.
    """

    layout: Layout
    rows: Floats

    def __len__(self) -> int:
        return int(self.rows.shape[-1])

    @property
    def iterate(self) -> Floats:
        return self.rows[self.layout.iterate]

    @property
    def shown(self) -> Floats:
        """What is recorded and judged: the iterate, or its running mean."""
        return self.rows[self.layout.shown]

    @property
    def memory(self) -> Floats:
        return self.rows[self.layout.memory]

    @property
    def phase(self) -> Floats:
        """The iterate, any mean and the memory together: all that the next step starts from."""
        return self.rows[: self.layout.memory.stop]

    @property
    def moving(self) -> Floats:
        """A copy of the iterate and the memory, which is all that decides the next iterate."""
        return np.vstack([self.iterate, self.memory])

    @property
    def settings(self) -> Floats:
        """The algorithm's numbers, the game's parameters and the random stream."""
        return self.rows[self.layout.changing :]

    @property
    def k(self) -> Floats:
        """The steps taken."""
        return self._row(self.layout.k)

    @property
    def index(self) -> Floats:
        """The iterate's place on the record. It is k unless the rule rejects paths or stops."""
        return self._row(self.layout.index)

    @property
    def spent_in_loops(self) -> Floats:
        return self._row(self.layout.spent)

    @property
    def observed(self) -> Floats:
        """What measures are taken of: what is shown, then what the last step reported."""
        reports = self.rows[self.layout.reports]
        return np.concatenate([self.shown, reports]) if len(reports) else self.shown

    @property
    def has_stopped(self) -> Mask:
        """By the rule's own choice."""
        return self._row(self.layout.stopped) > 0

    @property
    def proposals(self) -> Floats:
        return self._row(self.layout.proposals)

    def _row(self, row: int | None) -> Floats:
        return np.zeros(len(self)) if row is None else np.asarray(self.rows[row])

    def like(self, rows: Floats) -> "State":
        return State(self.layout, rows)

    def leading(self) -> "State":
        """All but the ranges and the settings."""
        return self.like(self.rows[: self.layout.low.start])

    def copy(self) -> "State":
        return self.like(self.rows.copy())

    def take(self, lanes: Indices | Mask) -> "State":
        """A copy of some lanes."""
        if lanes.dtype == bool:
            return self.like(self.rows.compress(lanes, axis=-1))
        return self.like(self.rows.take(lanes, axis=-1))

    def put(self, lanes: Indices, other: "State") -> None:
        self.rows[..., lanes] = other.rows
