"""Whether a stretch of path lies on a closed orbit, judged by its returns to a section."""

from dataclasses import dataclass

import numpy as np

from gamecli.outcomes.sections import MARGIN, crossing_times, interpolate, interpolation_error
from gamecli.outcomes.windows import Round, size_of
from gamecli.programs.numeric import EPSILON, Floats, Mask

# These are parts of the orbit's size.
STEADY_EARLY, STEADY_AT_LAST = 0.002, 0.05  # a range that moves less is searched for a cycle
CLOSED = 1e-9  # one return this near the last closes the orbit
SETTLING = 1e-3  # or, with no steps left, returns that converge with this little to go
SMALL_JITTER, LARGE_JITTER = 1e-4, 0.03  # or returns that scatter this much, but do not drift
_BLUR_OF_MEAN = 1e-6
_WHOLE_LAP = 0.1  # a stretch that repeats must cover this much of the path

_ABOVE_NOISE = 100  # an orbit is this many times as large as the rounding
_SWELLING = 1.5  # a coordinate whose range grows by this factor has not settled
_ROUNDINGS = 16  # of the iterate, which two equal points may differ by
_LAGS_TRIED = 3
_MOST_PASSES = 4  # an orbit may pass the section this often before it closes
_SHORTEST_PASS = 2.05  # in steps; a flip has no section
_UNEVEN_LAPS = 0.05  # of the period
_COARSE_PERIOD = 8  # under this many steps, a point-for-point repeat gives the period
_SHORTEST_LAP = 32  # steps, for measuring an orbit
_CLOSING_IN = 5  # converging returns come this much nearer in half their number
_BEND = 10  # a generous bound on how far kinks move a return, in second differences
_LAPS_EARLY, _STEPS_EARLY, _LAPS_AT_LAST = 8, 2048, 6  # the least that shows a scatter
# Scattered returns may drift by this many standard errors, or at most by this many deviations.
_DRIFT_ERRORS, _DRIFT_DEVIATIONS = 12, 3

CURVE_POINTS = 256


@dataclass(frozen=True)
class Orbit:
    period: float
    curve: Floats  # points in order along it
    low: Floats
    high: Floats
    mean: Floats  # over time
    blur: float  # of the mean
    roughness: float  # the sharpest change from one step to the next


def is_steady(last: Round, is_last_chance: bool) -> Mask:
    """The iterate covers the same ground twice, so its path is worth a look for a cycle."""
    earlier, later = last.earlier, last.later
    shift = np.maximum(
        size_of(later.low.iterate - earlier.low.iterate),
        size_of(later.high.iterate - earlier.high.iterate),
    )
    swelling = later.span.iterate > _SWELLING * earlier.span.iterate + last.rounding.iterate
    return np.asarray(
        (shift <= (STEADY_AT_LAST if is_last_chance else STEADY_EARLY) * last.size)
        & (last.size > _ABOVE_NOISE * last.noise)
        & ~swelling.any(axis=0)
    )


def find_orbit(path: Floats, is_last_chance: bool) -> Orbit | None:
    """The closed orbit on which the path, one point a row, ends; None if none can be shown."""
    origin = path[-1]
    scale = np.ptp(path[len(path) // 2 :], axis=0).max()
    if not scale > 0:
        return None
    # Scaling by a power of two is exact.
    scale = 2.0 ** np.floor(np.log2(scale))
    unit = (path - origin) / scale
    rounding = _ROUNDINGS * EPSILON * abs(origin).max() / scale
    lock = locked_period(unit, rounding)
    laps = _settled_laps(unit, rounding, is_last_chance or lock is not None)
    if lock and (not laps or laps[0] < _COARSE_PERIOD):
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
        blur=scale * (blur + _BLUR_OF_MEAN),
        roughness=abs(np.diff(path[-len(recent) - 2 :], 2, axis=0)).max(),
    )


def locked_period(path: Floats, rounding: float) -> int | None:
    """The whole number of steps after which the path repeats point for point, if there is one."""
    distance = abs(path[-3 : len(path) // 2 - 1 : -1]).max(axis=1, initial=0)
    for lag in np.flatnonzero(distance <= 2 * CLOSED + rounding)[:_LAGS_TRIED] + 2:
        last, previous = path[-lag:], path[-2 * lag : -lag]
        size = np.ptp(last, axis=0).max()
        if (
            len(previous) == lag
            and size > _WHOLE_LAP
            and abs(last - previous).max() <= CLOSED * size + rounding
        ):
            return int(lag)
    return None


def _settled_laps(
    path: Floats, rounding: float, lenient: bool
) -> tuple[float, Floats, float] | None:
    """The period, the mean and the scatter of the returns, if these have settled."""
    crossings = crossing_times(path)
    for passes in range(1, _MOST_PASSES + 1):
        times = crossings[::-passes][::-1]
        if len(times) < 2:
            return None
        # A second point, a quarter of a pass earlier, shows motion that the section cannot.
        quarter = (times[-1] - times[-2]) / (4 * passes)
        times = times[times - quarter >= MARGIN]
        if len(times) < 2:
            return None
        late = times[min(len(times) // 2, len(times) - 2) :]
        period = (late[-1] - late[0]) / (len(late) - 1)
        if period <= _SHORTEST_PASS * passes or np.ptp(np.diff(late)) > _UNEVEN_LAPS * period:
            continue
        lap = path[-max(int(period) + 2, _SHORTEST_LAP) :]
        size = np.ptp(lap, axis=0).max()
        returns = np.hstack([interpolate(path, times), interpolate(path, times - quarter)]) / size
        gaps = abs(returns - returns[-1]).max(axis=1)
        if (
            gaps[-2] <= CLOSED + rounding * np.sqrt(period)
            or (lenient and are_converging(gaps))
            or are_scattering(returns, lap / size, period, lenient)
        ):
            sums = interpolate(np.cumsum(path, axis=0), late[[0, -1]])
            mean = (sums[1] - sums[0]) / (late[-1] - late[0])
            return float(period), mean, gaps[-len(late) :].max()
        if gaps[-2] <= min(LARGE_JITTER, SETTLING + _bend(lap / size)):
            break  # it closes in one pass, or not at all
    return None


def are_converging(gaps: Floats) -> bool:
    """The returns close in geometrically. A spiral's do too, but with its whole size to go."""
    earlier, later = gaps.max(), gaps[(len(gaps) - 1) // 2 :].max()
    return bool(
        len(gaps) >= 3 and later <= earlier / _CLOSING_IN and later**2 <= SETTLING * earlier
    )


def _bend(lap: Floats) -> float:
    """How far kinks and coarse steps can move a return."""
    return float(_BEND * abs(np.diff(lap, 2, axis=0)).max())


def are_scattering(returns: Floats, lap: Floats, period: float, lenient: bool) -> bool:
    """The returns scatter no more than the steps explain, about a fixed place."""
    count, band = len(returns), np.ptp(returns, axis=0).max()
    early = count >= _LAPS_EARLY and count * period >= _STEPS_EARLY and band <= SMALL_JITTER
    if not (early or (lenient and count >= _LAPS_AT_LAST and band <= LARGE_JITTER)) or band > _bend(
        lap
    ):
        return False
    position = np.linspace(-0.5, 0.5, count)
    centred = returns - returns.mean(axis=0)
    drift = position @ centred / (position @ position)
    scatter = (centred - np.outer(position, drift)).std(axis=0).max()
    allowed = scatter * min(_DRIFT_DEVIATIONS, _DRIFT_ERRORS / np.sqrt(count))
    # With a nearly whole period, the error of interpolation changes so slowly that it drifts.
    if (beats := abs(period - round(period)) * count) < 1:
        allowed += interpolation_error(lap) * min(2, 2 * np.pi * beats)
    return bool(abs(drift).max() <= allowed)


def _in_order(points: Floats, period: float) -> Floats:
    """Up to CURVE_POINTS of the points, evenly spaced along the orbit."""
    points = points[np.argsort(np.arange(len(points)) % period, kind="stable")]
    if len(points) <= CURVE_POINTS:
        return points
    length = np.cumsum(abs(np.diff(points, axis=0, prepend=points[:1])).max(axis=1))
    chosen = np.searchsorted(length, np.linspace(0, length[-1], CURVE_POINTS, endpoint=False))
    return np.asarray(points[np.unique(chosen)])
