"""Heteroclinic cycles: a run's stays near saddles, their order, and how they lengthen."""

from typing import NamedTuple

import numpy as np

from gamecli.games.periodic import PeriodicVariables
from gamecli.labels import Outcome
from gamecli.numeric import Floats, Indices
from gamecli.outcomes.attractors import Attractors
from gamecli.outcomes.orbits import signatures
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import size_of

_RING = TOLERANCES.ring

_MOST_SADDLES = 64


class Stays(NamedTuple):
    """The stretches in which a run is slow, in order. The last may be unfinished."""

    places: Floats  # (variables, stays): where each was slowest
    lengths: Indices  # in samples
    entries: Floats  # (variables, stays): the last sample before each
    depth: float  # the least speed that is not 0, against the greatest
    size: float


def stays_of(path: Floats, points: Floats) -> Stays:
    """Of (variables, samples), whose `points` are the same in coordinates with no seam."""
    speeds = size_of(np.diff(points, axis=1))
    begin = int(_RING.transient * np.flatnonzero(np.r_[1, speeds])[-1])
    size, top = np.ptp(points[:, begin:], axis=1).max(), speeds[begin:].max()
    slow = np.flatnonzero(speeds <= _RING.slow * top)
    is_first = np.diff(np.cumsum(speeds)[slow], prepend=-np.inf) > _RING.journey * size
    firsts = np.flatnonzero(is_first)
    slowest = slow[np.lexsort((speeds[slow], np.cumsum(is_first)))[firsts]]
    lengths = slow[np.roll(is_first, -1)] - slow[firsts] + 1
    depth = speeds[speeds > 0].min(initial=top) / top
    entries = path[:, np.maximum(slow[firsts] - 1, 0)]
    return Stays(path[:, slowest], lengths, entries, depth, size)


def ring_among(stays: Stays, circles: PeriodicVariables) -> Indices:
    """Return a stay at each place that the run goes round ever more slowly, in order; or none."""
    total, points = len(stays.lengths), circles.embedded(stays.places)
    if stays.depth > _RING.deep:
        return np.arange(0)
    for count in range(1, min(total - 1, _MOST_SADDLES + 1)):
        moved = size_of(points[:, count:] - points[:, :-count]) > _RING.same_saddle * stays.size
        first = int(np.flatnonzero(np.r_[True, moved])[-1])
        if total - first >= max(count + 2, total / 2):
            if not are_lengthening(stays.lengths[first:], count):
                return np.arange(0)
            return np.arange(total - count - 1, total - 1)
    if not lengthen_on_average(stays.lengths[:-1]):
        return np.arange(0)
    return total // 2 + np.array(_commonest_ring(points[:, total // 2 : -1], stays), np.int64)


def _commonest_ring(points: Floats, stays: Stays) -> list[int]:
    """Of a run that switches among several: for each saddle, its longest stay among these."""
    saddles, lengths = np.full(points.shape[1], -1), stays.lengths[-1 - points.shape[1] : -1]
    for _ in range(_MOST_SADDLES):
        if (unnamed := saddles < 0).any():
            longest = (lengths * unnamed).argmax()
            is_there = size_of(points - points[:, [longest]]) <= _RING.same_saddle * stays.size
            saddles[unnamed & is_there] = longest
    if saddles.min() < 0:
        return []
    way = [int(np.bincount(saddles).argmax())]
    while way[-1] not in way[:-1]:
        way.append(int(np.bincount(saddles[1:][saddles[:-1] == way[-1]], minlength=1).argmax()))
    return way[way.index(way[-1]) : -1]


def lengthen_on_average(lengths: Indices) -> bool:
    """From each fifth of many stays to the next."""
    if len(lengths) < _RING.many_stays:
        return False
    means = np.array([part.mean() for part in np.array_split(lengths, 5)])
    lengthen = (means[1:] > _RING.longer_on_average * means[:-1]).all()
    return bool(lengthen and means[-1] > 2.5 * means[0])


def as_attractor(
    cell: Indices, saddles: Floats, size: float, circles: PeriodicVariables
) -> Attractors:
    """Its signature depends on the saddles and on the way round them."""
    seen = signatures.directions(len(points := circles.embedded(saddles))) @ points
    turning = (seen * np.roll(np.roll(seen, -1, axis=1) - seen, 1, axis=0)).mean(axis=1) / size
    greatest = np.lexsort(np.round(saddles / size, 1)[::-1])[-1]
    return Attractors.of(
        Outcome.heteroclinic,
        cell,
        saddles.min(axis=1)[None],
        saddles.max(axis=1)[None],
        blur=np.array([_RING.blur * size]),
        signature=np.resize([seen.mean(axis=1), seen.std(axis=1), turning], (1, signatures.LENGTH)),
        curve=[np.roll(saddles, -greatest, axis=1).T],
    )


def are_lengthening(lengths: Indices, saddles: int) -> bool:
    """Laps that near a true cycle's lengthen too, but by less and less."""
    finished = lengths[:-1]
    if len(finished) < _RING.many_laps * saddles:
        return bool((finished[saddles:] > _RING.longer * finished[:-saddles] + 1).all())
    laps = np.convolve(finished, np.ones(saddles), "valid")
    third = (len(laps) - 1) // 3
    ends = len(laps) - third * np.array([2, 1, 0])
    a, b, c = (laps[end - third // 4 - 1 : end].mean() for end in ends)
    return bool(c > _RING.longer * a + saddles and c - b >= _RING.keeps_lengthening * (b - a) > 0)
