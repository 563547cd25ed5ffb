"""Whether a stretch of path lies on a closed orbit, judged by its returns to a section."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from gamecli.outcomes.windows import EPSILON
from gamecli.programs.numeric import Floats

# These are parts of the orbit's size.
CLOSED = 1e-9  # one return this near the last closes the orbit
SETTLING = 1e-3  # or, with no steps left, returns that converge with this little to go
SMALL_JITTER, LARGE_JITTER = 1e-4, 0.03  # or returns that scatter this much, but do not drift

CURVE_POINTS = 256
# Returns fall between steps. Sixteen-point interpolation finds them to about 1e-10 on a smooth
# orbit of a dozen steps or more; a straight line would hide a slow spiral in its own error.
_OFFSETS = np.arange(-7, 9)
_BASIS = np.array(
    [
        polynomial.polyfromroots(others - 0.5) / np.prod(offset - others)
        for offset in _OFFSETS
        for others in [_OFFSETS[offset != _OFFSETS]]
    ]
)
_MARGIN = 9


@dataclass(frozen=True)
class Orbit:
    period: float
    curve: Floats  # points in order along it
    low: Floats
    high: Floats
    mean: Floats  # over time
    blur: float  # of the mean
    roughness: float  # the sharpest change from one step to the next


def find_orbit(path: Floats, is_last_chance: bool) -> Orbit | None:
    """The closed orbit on which the path, one point a row, ends; None if none can be shown."""
    origin = path[-1]
    scale = np.ptp(path[len(path) // 2 :], axis=0).max()
    if not scale > 0:
        return None
    # Scaling by a power of two is exact.
    scale = 2.0 ** np.floor(np.log2(scale))
    unit = (path - origin) / scale
    rounding = 16 * EPSILON * abs(origin).max() / scale
    lock = _locked_period(unit, rounding)
    laps = _settled_laps(unit, rounding, is_last_chance or lock is not None)
    if lock and (not laps or laps[0] < 8):
        period, mean, blur = float(lock), unit[-lock:].mean(axis=0), 0.0
    elif laps:
        period, mean, blur = laps
        period = lock / round(lock / period) if lock else period
    else:
        return None
    recent = path[-(lock or max(int(period) + 2, min(2 * CURVE_POINTS, len(path) // 2))) :]
    return Orbit(
        period=period,
        curve=_in_order(recent, period),
        low=recent.min(axis=0),
        high=recent.max(axis=0),
        mean=origin + scale * mean,
        blur=scale * (blur + 1e-6),
        roughness=abs(np.diff(path[-len(recent) - 2 :], 2, axis=0)).max(),
    )


def _locked_period(path: Floats, rounding: float) -> int | None:
    """The whole number of steps after which the path repeats point for point, if there is one."""
    distance = abs(path[-3 : len(path) // 2 - 1 : -1]).max(axis=1, initial=0)
    for lag in np.flatnonzero(distance <= 2 * CLOSED + rounding)[:3] + 2:
        last, previous = path[-lag:], path[-2 * lag : -lag]
        size = np.ptp(last, axis=0).max()
        if (
            len(previous) == lag
            and size > 0.1
            and abs(last - previous).max() <= CLOSED * size + rounding
        ):
            return int(lag)
    return None


def _settled_laps(
    path: Floats, rounding: float, lenient: bool
) -> tuple[float, Floats, float] | None:
    """The period, the mean and the scatter of the returns, if these have settled."""
    crossings = _crossing_times(path)
    # An orbit may pass the section more than once before it closes.
    for passes in (1, 2, 3, 4):
        times = crossings[::-passes][::-1]
        if len(times) < 2:
            return None
        # A second point, a quarter of a pass earlier, shows motion that the section cannot.
        quarter = (times[-1] - times[-2]) / (4 * passes)
        times = times[times - quarter >= _MARGIN]
        if len(times) < 2:
            return None
        late = times[min(len(times) // 2, len(times) - 2) :]
        period = (late[-1] - late[0]) / (len(late) - 1)
        if period <= 2.05 * passes or np.ptp(np.diff(late)) > 0.05 * period:
            continue
        lap = path[-max(int(period) + 2, 32) :]
        size = np.ptp(lap, axis=0).max()
        returns = np.hstack([_interpolate(path, times), _interpolate(path, times - quarter)]) / size
        gaps = abs(returns - returns[-1]).max(axis=1)
        if (
            gaps[-2] <= CLOSED + rounding * np.sqrt(period)
            or (lenient and _are_converging(gaps))
            or _are_scattering(returns, lap / size, period, lenient)
        ):
            sums = _interpolate(np.cumsum(path, axis=0), late[[0, -1]])
            mean = (sums[1] - sums[0]) / (late[-1] - late[0])
            return float(period), mean, gaps[-len(late) :].max()
        if gaps[-2] <= min(LARGE_JITTER, SETTLING + _bend(lap / size)):
            break  # it closes in one pass, or not at all
    return None


def _crossing_times(path: Floats) -> Floats:
    """When the path crosses, the same way, a section through its fastest recent step."""
    if len(path) < 4 * _MARGIN:
        return np.empty(0)
    half = len(path) // 2
    steps = np.diff(path[half:], axis=0)
    fastest = np.einsum("ij,ij->i", steps, steps).argmax()
    path = path - (path[half + fastest] + steps[fastest] / 2)
    height, distance = path @ steps[fastest], np.sqrt(np.einsum("ij,ij->i", path, path))
    reach = distance[half:].max()
    before = np.flatnonzero((height[:-1] < 0) & (height[1:] >= 0))
    before = before[distance[before] < reach / 8 + 1.5 * np.linalg.norm(steps[fastest])]
    # A path that chatters crosses again and again; count it once each time it has been far away.
    times_away = np.cumsum(distance > reach / 2)[before]
    before = before[np.diff(times_away, prepend=0) > 0]
    before = before[(before >= _MARGIN) & (before < len(path) - _MARGIN)]

    coefficients = height[before[:, None] + _OFFSETS] @ _BASIS
    slopes = coefficients[:, 1:] * np.arange(1, len(_OFFSETS))
    rise = height[before + 1] - height[before]
    t = -height[before] / rise - 0.5
    for _ in range(4):  # Newton's method
        powers = np.vander(t, len(_OFFSETS), increasing=True)
        slope = np.maximum((slopes * powers[:, :-1]).sum(axis=1), rise / 4)
        t = np.clip(t - (coefficients * powers).sum(axis=1) / slope, -0.5, 0.5)
    return np.asarray(before + t + 0.5)


def _interpolate(path: Floats, times: Floats) -> Floats:
    before = times.astype(int)
    weights = np.vander(times - before - 0.5, len(_OFFSETS), increasing=True) @ _BASIS.T
    return np.asarray(np.einsum("ij,ijk->ik", weights, path[before[:, None] + _OFFSETS]))


def _are_converging(gaps: Floats) -> bool:
    """The returns close in geometrically. A spiral's do too, but with its whole size to go."""
    earlier, later = gaps.max(), gaps[(len(gaps) - 1) // 2 :].max()
    return bool(len(gaps) >= 3 and later <= earlier / 5 and later**2 <= SETTLING * earlier)


def _bend(lap: Floats) -> float:
    """A generous bound on how far kinks and coarse steps can move a return."""
    return float(10 * abs(np.diff(lap, 2, axis=0)).max())


def _are_scattering(returns: Floats, lap: Floats, period: float, lenient: bool) -> bool:
    """The returns scatter no more than the steps explain, about a fixed place."""
    count, band = len(returns), np.ptp(returns, axis=0).max()
    early = count >= 8 and count * period >= 2048 and band <= SMALL_JITTER
    if not (early or (lenient and count >= 6 and band <= LARGE_JITTER)) or band > _bend(lap):
        return False
    position = np.linspace(-0.5, 0.5, count)
    centred = returns - returns.mean(axis=0)
    drift = position @ centred / (position @ position)
    scatter = (centred - np.outer(position, drift)).std(axis=0).max()
    allowed = scatter * min(3, 12 / np.sqrt(count))
    # With a nearly whole period, the error of interpolation changes so slowly that it drifts.
    if (beats := abs(period - round(period)) * count) < 1:
        error = abs(np.diff(lap, len(_OFFSETS), axis=0)).max() / 2 ** len(_OFFSETS)
        allowed += error * min(2, 2 * np.pi * beats)
    return bool(abs(drift).max() <= allowed)


def _in_order(points: Floats, period: float) -> Floats:
    """Up to CURVE_POINTS of the points, evenly spaced along the orbit."""
    points = points[np.argsort(np.arange(len(points)) % period, kind="stable")]
    if len(points) <= CURVE_POINTS:
        return points
    length = np.cumsum(abs(np.diff(points, axis=0, prepend=points[:1])).max(axis=1))
    chosen = np.searchsorted(length, np.linspace(0, length[-1], CURVE_POINTS, endpoint=False))
    return np.asarray(points[np.unique(chosen)])
