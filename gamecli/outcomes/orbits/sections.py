"""When and where paths of small steps return to a section across them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gamecli.numeric import Floats, Indices
from gamecli.outcomes.orbits.paths import Paths, at
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import size_of

_RETURNS = TOLERANCES.returns

# Returns fall between steps. Sixteen-point interpolation finds them to about 1e-10 on a smooth
# orbit of a dozen steps or more; a straight line would hide a slow spiral in its own error.
_ORDER = 16
_OFFSETS = np.arange(_ORDER)[:, None, None] - 7
_WEIGHTS, _DIFFERENCE = (
    np.array([(-1) ** j * math.comb(n, j) for j in range(n + 1)], float)
    for n in (_ORDER - 1, _ORDER)
)
_MARGIN = 9  # steps that interpolation needs at each end of the path

_SECANT_STEPS = 5
# Lanes with about as many returns are taken together, each with the most of these that it has.
_COUNTS = np.array([2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256])


class Returns(NamedTuple):
    lanes: Indices
    # (coordinates, returns, lanes), as parts of the size. Beside the point on the section are one
    # from a quarter of a lap earlier, and the lap's time: they show motion that a section cannot.
    places: Floats
    laps: Floats  # (returns, lanes): the steps since the return before


def returns_of(paths: Paths) -> Iterator[Returns]:
    """To a section through the fastest step, for the lanes that cross it three times or more."""
    origin = at(paths.points, paths.fastest)
    height = np.einsum("vtl,vl->tl", paths.points, paths.stride)
    height -= np.einsum("vl,vl->l", origin + paths.stride * paths.size / 2, paths.stride)
    times, lanes = _crossings(paths, origin, height)
    counts = np.bincount(lanes, minlength=len(paths))
    ends, buckets = np.cumsum(counts), np.searchsorted(_COUNTS, counts - 1, "right")
    for bucket in np.unique(buckets[buckets > 0]):
        some = np.flatnonzero(buckets == bucket)
        before = times[ends[some] + np.arange(-_COUNTS[bucket - 1] - 1, 0)[:, None]]
        part = _zero_within_step(height[before + _OFFSETS, some])
        laps = np.diff(before, axis=0) + np.diff(part, axis=0)
        points = (
            _interpolate(paths.points, some, origin[:, some], before[1:], part[1:] - back)
            for back in (0, laps / 4)
        )
        places = np.concatenate([*(p / paths.size[some] for p in points), [laps / laps[-1]]])
        yield Returns(some, places, laps)


def _crossings(paths: Paths, origin: Floats, height: Floats) -> tuple[Indices, Indices]:
    """The step before each, and its lane; by lane, and then in time."""
    is_below = height < 0
    times, lanes = np.nonzero((is_below[:-1] > is_below[1:])[_MARGIN:-_MARGIN])
    times += _MARGIN
    distance = size_of(paths.points[:, times, lanes] - origin[:, lanes]) / paths.size[lanes]
    is_near = distance < (_RETURNS.near_part + _RETURNS.near_steps * size_of(paths.stride))[lanes]
    order = np.argsort(lanes[is_near], kind="stable")
    times, lanes = times[is_near][order], lanes[is_near][order]
    reach = abs(height)
    is_away = reach > _RETURNS.away * reach[paths.steps // 2 :].max(axis=0)
    absences = np.cumsum(is_away, axis=0, dtype=np.int32)[times, lanes]
    is_new = (np.diff(absences, prepend=0) > 0) | (np.diff(lanes, prepend=-1) > 0) & (absences > 0)
    return times[is_new], lanes[is_new]


def _shares(part: Floats) -> Floats:
    """Of the points at the offsets, in the value at this part of a step."""
    weights = _WEIGHTS[:, None, None] / (np.clip(part, 1e-18, 1 - 1e-16) - _OFFSETS)
    return np.asarray(weights / _in_order_sum(weights))


def _in_order_sum(terms: Floats) -> Floats:
    """NumPy's own order of adding depends on the array's shape, and so on the other lanes."""
    return np.asarray(sum(terms[1:], terms[0]))


def _zero_within_step(heights: Floats) -> Floats:
    """For heights at the offsets, where between 0 and 1 they pass zero."""
    (below, above), last = heights[7:9], np.zeros(heights.shape[1:])
    part, last_height = below / (below - above), below
    for _ in range(_SECANT_STEPS):
        height = _in_order_sum(_shares(part) * heights)
        move = np.nan_to_num(height * (part - last) / (height - last_height), posinf=0, neginf=0)
        last, last_height, part = part, height, np.clip(part - move, 0, 1)
    return np.asarray(part)


def _interpolate(
    points: Floats, lanes: Indices, origin: Floats, steps: Indices, parts: Floats
) -> Floats:
    whole = np.floor(parts)
    around = points[:, steps + whole.astype(np.int64) + _OFFSETS, lanes] - origin[:, None, None]
    return _in_order_sum((_shares(parts - whole) * around).swapaxes(0, 1))


def interpolation_error(paths: Paths, laps: Floats) -> Floats:
    """In each lane's last so many steps. It is about a twentieth of a kink's change of step."""
    recent = paths.points[:, -min(int(laps.max()) + 2 * _ORDER, paths.steps) :][:, ::-1]
    windows = np.lib.stride_tricks.sliding_window_view(recent, _ORDER + 1, axis=1)[:, ::4]
    errors = size_of(np.einsum("vtlw,w->vtl", windows, _DIFFERENCE / 2**_ORDER))
    is_recent = 4 * np.arange(len(errors))[:, None] <= laps + _ORDER - 1
    return np.asarray((errors * is_recent).max(axis=0) / paths.size)
