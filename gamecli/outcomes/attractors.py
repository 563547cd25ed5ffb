"""Limits and orbits as a table, and the grouping of those that are the same."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gamecli.outcomes.orbits import Orbit
from gamecli.programs.numeric import Floats, Indices

# Two orbits are one when each stays this near the other, as a part of their size. An orbit that
# chatters, or takes coarse steps, may stray further by its roughness.
SAME_ORBIT, MOST_ROUGHNESS = 0.01, 0.04
_ORBITS_COMPARED, _POINTS_COMPARED = 4, 32


@dataclass(frozen=True)
class Attractors:
    """One row each. A point has no period and no curve, and its `low` and `high` are its limit."""

    cell: Indices  # attractors of different cells are never the same
    low: Floats  # (attractors, variables)
    high: Floats
    blur: Floats  # how far off a limit or an orbit may be, and still be this one
    critical: NDArray[np.bool_]
    period: Floats
    curve: NDArray[Any]  # of arrays

    @staticmethod
    def points(cell: Indices, limits: Floats, blur: Floats, critical: Any) -> "Attractors":
        nothing = np.full(len(cell), None)
        return Attractors(cell, limits, limits, blur, critical, np.full(len(cell), np.nan), nothing)

    @staticmethod
    def cycles(cell: Indices, orbits: Sequence[Orbit]) -> "Attractors":
        low, high = np.array([o.low for o in orbits]), np.array([o.high for o in orbits])
        periods = np.array([orbit.period for orbit in orbits])
        curves = np.fromiter((orbit.curve for orbit in orbits), dtype=object)
        size, roughness = (high - low).max(axis=1), np.array([o.roughness for o in orbits])
        blur = SAME_ORBIT * size + np.minimum(roughness, MOST_ROUGHNESS * size)
        return Attractors(cell, low, high, blur, np.zeros(len(cell), bool), periods, curves)

    @staticmethod
    def none(size: int) -> "Attractors":
        return Attractors.points(
            np.empty(0, np.int64), np.empty((0, size)), np.empty(0), np.empty(0, bool)
        )

    @staticmethod
    def joined(tables: Sequence["Attractors"]) -> "Attractors":
        columns = ([getattr(table, f.name) for table in tables] for f in fields(Attractors))
        return Attractors(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.cell)

    def __getitem__(self, rows: Indices) -> "Attractors":
        return Attractors(*(getattr(self, f.name)[rows] for f in fields(self)))

    @property
    def is_cycle(self) -> NDArray[np.bool_]:
        return np.asarray(~np.isnan(self.period))

    def representatives(self) -> Indices:
        """For each row, the row that stands for all those that are the same attractor."""
        chosen = np.arange(len(self))
        points = np.flatnonzero(~self.is_cycle)
        chosen[points] = points[
            _same_points(self.cell[points], self.low[points], self.blur[points])
        ]
        known: dict[int, list[int]] = defaultdict(list)
        for row in np.flatnonzero(self.is_cycle).tolist():
            chosen[row] = self._same_orbit(row, known[self.cell[row]])
            if chosen[row] == row:
                known[self.cell[row]].append(row)
        return chosen

    def _same_orbit(self, row: int, others: list[int]) -> int:
        size, low = (self.high[row] - self.low[row]).max(), self.low[row]
        apart = np.maximum(abs(self.low[others] - low), abs(self.high[others] - self.high[row]))
        apart, tolerance = apart.max(axis=1) / size, self.blur[row] / size
        for i in np.argsort(apart, kind="stable")[
            : min(_ORBITS_COMPARED, np.sum(apart <= tolerance))
        ]:
            a, b = ((self.curve[j] - low) / size for j in (row, others[i]))
            if max(_furthest(a, b), _furthest(b, a)) <= tolerance:
                return int(others[i])
        return row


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


def _furthest(curve: Floats, other: Floats) -> float:
    """The greatest distance from a sample of one closed curve to the other's line segments."""
    points, edges = curve[:: len(curve) // _POINTS_COMPARED + 1], np.roll(other, -1, axis=0) - other
    lengths = (edges**2).sum(axis=1) + 1e-300
    along = points @ edges.T - (other * edges).sum(axis=1)
    squares = (points**2).sum(axis=1)[:, None] - 2 * points @ other.T + (other**2).sum(axis=1)
    t = np.clip(along, 0, lengths) / lengths
    return float(np.sqrt(abs(squares - 2 * t * along + t**2 * lengths).min(axis=1).max()))
