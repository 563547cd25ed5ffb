"""Whether a path fills a closed curve or a surface, from the points nearest to one of its own."""

import numpy as np

from gamecli.numeric import Floats, Indices, Mask
from gamecli.outcomes.orbits.paths import Paths, at
from gamecli.outcomes.tolerances import TOLERANCES

_CURVE = TOLERANCES.curve

_NEIGHBOURS, _DEGREE = 16, 7
_NEIGHBOURS_ON_A_SURFACE, _DEGREE_ON_A_SURFACE = 64, 3


def distance_from_a_curve(paths: Paths) -> tuple[Floats, Indices]:
    """How far neighbours are from one smooth arc, and the pieces that its curve would have.

    On a closed curve the motion is a rotation. So neighbours come at two or three intervals only
    (Slater's theorem), and however far they are followed, they stay in order on an arc. Chaos on a
    thin attractor fails both tests. The distance is infinite where the motion is no rotation.
    """
    half, distances = paths.steps // 2, np.full(len(paths), np.inf)
    if half < 4 * _NEIGHBOURS:
        return distances, np.ones(len(paths), np.int64)
    times = _nearest(paths.points[:, :half], paths.points[:, half - 1], paths.size, _NEIGHBOURS)
    intervals = np.sort(np.diff(times, axis=0), axis=0)
    some = np.isin((np.diff(intervals, axis=0) > 0).sum(axis=0), (1, 2))
    now, later = (at(paths.points, times + lag)[..., some] for lag in (0, half))
    both = np.concatenate([now - now[:, :1], later - later[:, :1]]) / paths.size[some]
    along = _along(both[: len(now)])
    misfit = _misfit(both, _polynomials(along, _DEGREE))
    distances[some] = np.where(_is_rotation(times[:, some], along), misfit, np.inf)
    return distances, np.gcd.reduce(intervals, axis=0)


def thickness(paths: Paths, time: Indices) -> Floats:
    """Of the neighbours of one point, against their spread: near 0 on an arc, even if it drifts."""
    scale = np.maximum(np.ptp(paths.points, axis=1), _CURVE.still * paths.size)
    times = _nearest(paths.points, at(paths.points, time), scale, _NEIGHBOURS_ON_A_SURFACE)
    near = (at(paths.points, times) - at(paths.points, time)[:, None]) / scale[:, None]
    arc = _polynomials(_along(near), _DEGREE_ON_A_SURFACE)
    drift = (times / paths.steps).T[..., None] ** np.arange(1, 3)
    return np.asarray(_misfit(near, np.dstack([arc, drift])) / abs(near).max(axis=(0, 1)))


def rotation_period(path: Floats, pieces: int) -> float:
    """The steps to go once round a curve, or round each of its pieces. One point a column."""
    own = path[:, ::pieces]
    series = own[np.ptp(own, axis=1).argmax()]
    window = np.hanning(len(series) - 1) ** 2
    series = series - series[1:] @ window / window.sum()
    now, following = (np.fft.rfft(part * window) for part in (series[:-1], series[1:]))
    peak = abs(now).argmax()
    return float(pieces * 2 * np.pi / abs(np.angle(following[peak] / now[peak])))


def _is_rotation(times: Indices, places: Floats) -> Mask:
    """From each point to the next along the arc, time goes to and fro by three leaps at most, and
    equal leaps span about equal gaps. An orbit that is closing in on a few points has neither."""
    order = np.argsort(places, axis=0)
    leaps, gaps = (np.diff(np.take_along_axis(x, order, axis=0), axis=0) for x in (times, places))
    kinds = 1 + (np.diff(np.sort(leaps, axis=0), axis=0) > 0).sum(axis=0)
    is_even = ((leaps != leaps[:, None]) | (gaps <= _CURVE.uneven * gaps[:, None])).all(axis=(0, 1))
    turns = (leaps[1:] * leaps[:-1] < 0).sum(axis=0)
    is_filled = gaps.max(axis=0) <= 2 * _CURVE.widest_gap
    return np.asarray((kinds <= 3) & is_even & (turns >= 3) & is_filled)


def _polynomials(places: Floats, degree: int) -> Floats:
    return np.asarray(np.polynomial.chebyshev.chebvander(places.T, degree), float)


def _nearest(points: Floats, to: Floats, scale: Floats, count: int) -> Indices:
    """Their times, in order."""
    offsets = (points - to[:, None]) / (scale[:, None] if scale.ndim > 1 else scale)
    squares = np.einsum("vtl,vtl->lt", offsets, offsets, order="C")
    return np.sort(np.argpartition(squares, count - 1)[:, :count]).T


def _along(points: Floats) -> Floats:
    """Each one's place from -1 to 1, along the line from the first to the furthest from it."""
    offsets = points - points[:, :1]
    direction = at(offsets, abs(offsets).max(axis=0).argmax(axis=0))
    places = np.einsum("vtl,vl->tl", offsets, direction)
    return np.asarray(np.nan_to_num(2 * (places - places.min(axis=0)) / np.ptp(places, axis=0) - 1))


def _misfit(points: Floats, basis: Floats) -> Floats:
    """The greatest residual of a fit by (lanes, points, functions)."""
    span, values = np.linalg.qr(basis)[0], points.T
    return np.asarray(abs(values - span @ (span.swapaxes(1, 2) @ values)).max(axis=(1, 2)))
