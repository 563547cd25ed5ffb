"""Heteroclinic cycles: a run's stays near saddles, their order, and how they lengthen."""

from typing import NamedTuple

import numpy as np

from gamecli.outcomes.windows import size_of
from gamecli.programs.numeric import Floats, Indices

_SLOW = 1e-3  # of the greatest speed, in a stay
_DEEP = 1e-8  # and in the deepest. A true cycle past saddles that is no nearer is never a ring
# These are parts of the path's size.
_JOURNEY = 0.2  # lies between two stays
SAME_SADDLE = 0.05
_TRANSIENT = 1 / 50  # of the path, which sets no scale
_LONGER = 1.2  # laps lengthen by this factor
_KEEPS_LENGTHENING = 0.55  # a later part adds this much of what the one before it added
_MANY_LAPS = 4


class Stays(NamedTuple):
    """The last may be unfinished."""

    places: Floats  # (variables, stays): where each was slowest
    lengths: Indices  # in samples
    depth: float  # the least speed that is not 0, against the greatest
    size: float


def stays_of(path: Floats, points: Floats) -> Stays:
    """Of (variables, samples), whose `points` are the same in coordinates with no seam."""
    speeds = size_of(np.diff(points, axis=1))
    begin = int(_TRANSIENT * np.flatnonzero(np.r_[1, speeds])[-1])
    size, top = np.ptp(points[:, begin:], axis=1).max(), speeds[begin:].max()
    slow = np.flatnonzero(speeds <= _SLOW * top)
    journeys = np.diff(np.cumsum(speeds)[slow]) > _JOURNEY * size
    stays = np.split(slow, np.flatnonzero(journeys) + 1) if len(slow) else []
    slowest = [stay[speeds[stay].argmin()] for stay in stays]
    lengths = np.array([stay[-1] - stay[0] + 1 for stay in stays], np.int64)
    return Stays(path[:, slowest], lengths, speeds[speeds > 0].min(initial=top) / top, size)


def ring_of(stays: Stays, points: Floats) -> int:
    """How many saddles the run goes round, staying ever longer; or 0. `points` has their places."""
    count = len(stays.lengths)
    for saddles in range(1, count - 1 if stays.depth <= _DEEP else 0):
        if size_of(points[:, -1] - points[:, -1 - saddles]) > SAME_SADDLE * stays.size:
            continue
        moved = size_of(points[:, saddles:] - points[:, :-saddles]) > SAME_SADDLE * stays.size
        first = int(np.flatnonzero(np.r_[True, moved])[-1])
        if count - first >= max(saddles + 2, count / 2):
            return saddles * are_lengthening(stays.lengths[first:], saddles)
    return 0


def are_lengthening(lengths: Indices, saddles: int) -> bool:
    """Laps that near a true cycle's lengthen too, but by less and less."""
    finished = lengths[:-1]
    if len(finished) < _MANY_LAPS * saddles:
        return bool((finished[saddles:] > _LONGER * finished[:-saddles] + 1).all())
    laps = np.convolve(finished, np.ones(saddles), "valid")
    third = (len(laps) - 1) // 3
    a, b, c = (
        laps[end - third // 4 :][: third // 4 + 1].mean()
        for end in len(laps) - 1 - third * np.arange(3)[::-1]
    )
    return bool(c > _LONGER * a + saddles and c - b >= _KEEPS_LENGTHENING * (b - a) > 0)
