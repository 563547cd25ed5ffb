"""The summary's entries. Where their points would swamp the JSON, the arrays hold them instead."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from gamecli.numeric import Floats
from gamecli.results.folders.files import Blocks

Row: TypeAlias = dict[str, Any]

_POINTS = ("start", "final", "limit", "extent")
# Points of more than so many variables move once they have so many numbers in all, or one is long.
_SHORT, _MOST_NUMBERS, _LONG = 16, 500_000, 200


def _entries(row: Row) -> Iterator[Row]:
    return iter([row, *row.get("attractors", ())])


def _changed(row: Row, change: Callable[[Any], Any]) -> Row:
    own = {key: change(row[key]) for key in _POINTS if row.get(key) is not None}
    if "attractors" in row:
        own["attractors"] = [_changed(attractor, change) for attractor in row["attractors"]]
    return row | own


def with_lists(row: Row) -> Row:
    """The entry as `--json` prints it."""
    return _changed(row, lambda point: point.tolist() if isinstance(point, np.ndarray) else point)


def leading_spectrum(cell: Row) -> Row:
    """Of a sweep's cell: its most reached attractor, or else a run that reached none."""
    own = cell["attractors"][0] if cell["attractors"] else cell.get("unsettled")
    return {key: (own or {}).get(key) for key in ("exponents", "exponent_errors")}


def is_detached(row: Row) -> bool:
    return any(isinstance(entry.get(key), dict) for entry in _entries(row) for key in _POINTS)


def attached(row: Row, numbers: Floats) -> Row:
    """The entry with a view of the stored numbers for each point that refers to them."""

    def view(point: Any) -> Any:
        if not isinstance(point, dict):
            return point
        return numbers[point["at"] :][: np.prod(point["shape"])].reshape(point["shape"])

    return _changed(row, view)


@dataclass(frozen=True)
class Summary:
    """As it is stored."""

    rows: list[Row]
    detached: list[Floats]

    @staticmethod
    def of(rows: list[Row]) -> "Summary":
        """From entries whose points are arrays."""
        points = (entry.get(key) for row in rows for entry in _entries(row) for key in _POINTS)
        movable = [point for point in points if point is not None and len(point) > _SHORT]
        if sum(p.size for p in movable) <= _MOST_NUMBERS and all(len(p) <= _LONG for p in movable):
            return Summary([with_lists(row) for row in rows], [])
        detached, total = [], 0

        def detach(point: Floats) -> Any:
            nonlocal total
            if len(point) <= _SHORT:
                return point.tolist()
            detached.append(point)
            total += point.size
            return {"at": total - point.size, "shape": point.shape}

        return Summary([_changed(row, detach) for row in rows], detached)

    def holds(self, variables: int) -> bool:
        """Whether the rows themselves hold points of this many variables."""
        return variables <= _SHORT or not self.detached

    @property
    def arrays(self) -> dict[str, Blocks]:
        total = sum(point.size for point in self.detached)
        return {"coordinates": Blocks((total,), self.detached)} if total else {}
