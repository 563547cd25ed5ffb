"""The axes of a sweep."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from gamecli import limits
from gamecli.config.settings import SEED, Setting
from gamecli.documents import Entry
from gamecli.documents.types import Count, Pair, Record, at_most


class Spacing(Record):
    log: Pair | None = None
    linear: Pair | None = None
    count: Annotated[Count, at_most(limits.CELLS)]


@dataclass(frozen=True)
class Axis:
    name: str  # as the config spells it
    setting: Setting
    values: list[Any]  # plain data
    entry: Entry

    def value_entry(self, index: int) -> Entry:
        return Entry.of(self.values[index], f"{self.entry.place}: {self.entry.key}")


def read_axis(name: str, setting: Setting, entry: Entry) -> Axis:
    if not isinstance(entry.value, dict):
        values = [_typed(item.plain()) for item in entry.items()]
        if values in ([], [None]):
            raise entry.error("give its values, as in [0.01, 0.1] or {log: [a, b], count: n}")
        return Axis(name, setting, values, entry)
    spacing = entry.read(Spacing)
    if spacing.linear and not spacing.log:
        spaced = np.linspace(*spacing.linear, spacing.count)
    elif not spacing.log or spacing.linear:
        raise entry.error("give either `log: [a, b]` or `linear: [a, b]`")
    elif min(spacing.log) <= 0:
        raise entry.error("a `log` axis needs ends above 0; use `linear`")
    else:
        spaced = np.geomspace(*spacing.log, spacing.count)
    if setting in (SEED, ("algorithm", "iterations")):
        spaced = np.array(list(dict.fromkeys(spaced.round())))
    # Fifteen digits turn 0.30000000000000004 back into the 0.3 that was meant.
    return Axis(name, setting, [_typed(f"{value:.15g}") for value in spaced], entry)


def _typed(value: Any) -> Any:
    """Text as the number or truth value that it spells, for JSON and figures."""
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    try:
        number = float(value)
    except (TypeError, ValueError):
        return {"true": True, "false": False}.get(str(value).lower(), value)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
