"""Attractors as a table, and the grouping of those that are the same."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gamecli.labels import Outcome
from gamecli.numeric import Floats, Indices, Mask
from gamecli.outcomes.orbits import signatures
from gamecli.outcomes.tolerances import TOLERANCES

CURVE_POINTS, CLOUD_POINTS = 256, 512
_CLOUDS_COMPARED, _POINTS_COMPARED = 4, 64
ARRAY_COLUMNS = ("curve", "spectrum")  # they hold an array or None in each row


@dataclass(frozen=True)
class Attractors:
    """One row each. A point's `low` and `high` are its limit."""

    cell: Indices  # attractors of different cells are never the same
    outcome: NDArray[np.int8]
    low: Floats  # (attractors, variables)
    high: Floats
    blur: Floats  # how far off a limit or a signature may be, and still be this one
    critical: Mask
    period: Floats
    signature: Floats  # of a cycle, a torus or a ring of saddles
    curve: NDArray[Any]  # points on it: in order along a cycle, or the saddles of a ring
    spectrum: NDArray[Any]  # Lyapunov exponents, and their errors

    @staticmethod
    def of(
        outcome: Outcome, cell: Indices, low: Floats, high: Floats, **known: Any
    ) -> "Attractors":
        count = len(cell)
        columns = {
            "blur": np.zeros(count),
            "critical": np.zeros(count, bool),
            "period": np.full(count, np.nan),
            "signature": np.zeros((count, signatures.LENGTH)),
        } | known
        for name in ARRAY_COLUMNS:
            columns[name] = np.fromiter(known.get(name, [None] * count), object, count)
        return Attractors(cell, np.full(count, outcome, np.int8), low, high, **columns)

    @staticmethod
    def points(cell: Indices, limits: Floats, blur: Floats, critical: Mask) -> "Attractors":
        return Attractors.of(Outcome.converged, cell, limits, limits, blur=blur, critical=critical)

    @staticmethod
    def none(size: int) -> "Attractors":
        return Attractors.of(Outcome.converged, np.empty(0, np.int64), *np.empty((2, 0, size)))

    @staticmethod
    def joined(tables: Sequence["Attractors"]) -> "Attractors":
        columns = ([getattr(table, f.name) for table in tables] for f in fields(Attractors))
        return Attractors(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.cell)

    def __getitem__(self, rows: Indices | Mask | slice) -> "Attractors":
        return Attractors(*[column[rows] for column in vars(self).values()])

    def has(self, column: str) -> Mask:
        return np.fromiter((own is not None for own in getattr(self, column)), bool, len(self))

    def representatives(self) -> Indices:
        """For each row, the row that stands for all those that are the same attractor."""
        chosen = np.arange(len(self))
        for outcome in np.unique(self.outcome):
            rows = np.flatnonzero(self.outcome == outcome)
            if outcome == Outcome.chaotic:
                chosen[rows] = rows[_same_clouds(self.cell[rows], self.curve[rows])]
            else:
                marks = self.low if outcome == Outcome.converged else self.signature
                chosen[rows] = rows[_same_points(self.cell[rows], marks[rows], self.blur[rows])]
        return chosen


def places_in_cells(cell: Indices) -> Indices:
    """0, 1, 2 and so on along each cell's rows, which lie together in the cells' order."""
    return np.arange(len(cell)) - np.searchsorted(cell, cell)


def _same_points(cell: Indices, limits: Floats, blur: Floats) -> Indices:
    """Splits the points, one coordinate at a time, wherever their blurs leave a gap."""
    group, coordinates = np.unique(cell, return_inverse=True)[1], np.arange(limits.shape[1])
    while True:
        order = np.lexsort((blur, group))
        sharpest = order[np.diff(group[order], prepend=-1) != 0][group]
        # A gap needs a point that is clear of the sharpest in its group.
        is_clear = abs(limits - limits[sharpest]) > (blur + blur[sharpest])[:, None]
        coordinates, groups = coordinates[is_clear.any(axis=0)[coordinates]], group.max(initial=0)
        if not len(coordinates):
            return np.asarray(sharpest)
        while len(coordinates) and group.max() == groups:
            values, coordinates = limits[:, coordinates[0]], coordinates[1:]
            order = np.lexsort((values, group))
            gap = np.diff(values[order]) > blur[order][1:] + blur[order][:-1]
            group[order] = np.cumsum(np.r_[0, gap | (np.diff(group[order]) != 0)])


def _same_clouds(cell: Indices, clouds: NDArray[Any]) -> Indices:
    chosen, known = np.arange(len(cell)), defaultdict[int, list[int]](list)
    summaries = np.zeros((len(cell), 0))
    if len(np.unique(cell)) < len(cell):
        summaries = np.array([[*own.mean(axis=0), *own.std(axis=0)] for own in clouds])
    for row, others in enumerate(known[own] for own in cell.tolist()):
        apart = abs(summaries[others] - summaries[row]).max(axis=1, initial=0)
        nearest = (others[i] for i in np.argsort(apart, kind="stable")[:_CLOUDS_COMPARED])
        same = (i for i in nearest if _is_among(*clouds[[row, i]]) and _is_among(*clouds[[i, row]]))
        chosen[row] = next(same, row)
        others += [row] * int(chosen[row] == row)
    return chosen


def _is_among(cloud: Floats, other: Floats) -> bool:
    centre, size = other.mean(axis=0), np.ptp(other, axis=0).max()
    other = (other - centre) / size
    some = np.vstack([(cloud[-_POINTS_COMPARED:] - centre) / size, other[-_POINTS_COMPARED:]])
    other = other[:-_POINTS_COMPARED]
    squares = (some**2).sum(axis=1) + ((other**2).sum(axis=1) - 2 * some @ other.T).min(axis=1)
    across, within = np.median(np.sqrt(abs(squares)).reshape(2, -1), axis=1)
    return bool(across <= TOLERANCES.attractor.same_cloud * within + 1e-6)
