"""Whether paths have settled on closed orbits: a few points, a loop of small steps, or a curve."""

from dataclasses import dataclass

import numpy as np

from gamecli.engine import Engine, State
from gamecli.numeric import Floats, Indices, Mask
from gamecli.outcomes.orbits import curves, sections, signatures
from gamecli.outcomes.orbits.paths import Paths
from gamecli.outcomes.orbits.repeats import least_period
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import Round, Window, size_of, window_over

_CYCLE = TOLERANCES.cycle
_RETURNS = TOLERANCES.returns
_CURVE = TOLERANCES.curve


_RAMP = 16  # steps


def shift_between(earlier: Window, later: Window) -> Floats:
    """Return the furthest that an end of any variable's range has moved."""
    return np.maximum(
        size_of(later.low.iterate - earlier.low.iterate),
        size_of(later.high.iterate - earlier.high.iterate),
    )


def is_steady(last: Round, is_last_chance: bool) -> Mask:
    """The iterate covers the same ground twice, so its path is worth a look for a cycle."""
    earlier, later = last.earlier, last.later
    shift = shift_between(earlier, later)
    swelling = later.span.iterate > _CYCLE.swelling * earlier.span.iterate + last.rounding.iterate
    return np.asarray(
        (shift <= (_CYCLE.steady_at_last if is_last_chance else _CYCLE.steady_early) * last.size)
        & (last.size > _CYCLE.above_noise * last.noise)
        & ~swelling.any(axis=0)
    )


@dataclass(frozen=True)
class Cycles:
    """For each lane."""

    period: Floats  # NaN where none is shown
    blur: Floats  # how far the path may be from its orbit, as a part of the size
    is_locked: Mask  # the orbit is a few points
    is_curve: Mask  # or long steps fill it
    needs_more: Mask  # a longer path may show what this one does not

    @property
    def are_found(self) -> Mask:
        return ~np.isnan(self.period)

    def take(self, lanes: Mask) -> "Cycles":
        return Cycles(*(column[lanes] for column in vars(self).values()))

    def weights(self, steps: int, shorter: int = 1) -> Floats:
        """For averages over each orbit."""
        longest = (steps // 2 - 1) // shorter
        ramp = np.where(self.is_curve, longest, np.where(self.is_locked, 0.1, _RAMP))
        return signatures.weights_of(np.where(self.is_curve, longest, self.period), ramp, steps)


def means_over(paths: Paths, period: Floats) -> tuple[Floats, Floats]:
    """Return the mean of each cycle over all of its path, and how far off that may be.

    The error comes from the means over the first and the last two thirds of the path.
    """

    def mean(iterates: Floats) -> Floats:
        steps = iterates.shape[1]
        span = period * np.maximum(steps // (2 * period), 1)
        weights = signatures.weights_of(span, np.maximum(steps - span - 1, 1), steps)
        return np.asarray(np.einsum("vtl,tl->vl", iterates[:, -len(weights) :], weights))

    third = paths.steps // 3
    difference = size_of(mean(paths.iterates[:, :-third]) - mean(paths.iterates[:, third:]))
    return mean(paths.iterates), _CYCLE.mean_error * difference + _CYCLE.least_blur * paths.size


def lags_of_repeats(engine: Engine, state: State, periods: Floats, rounding: Floats) -> Indices:
    """Return the steps in which variables of each cycle may repeat exactly, or 0 if none can.

    That is the period, if it is whole. Otherwise it is the short lag at which most of them return.
    """
    is_whole = periods == np.round(periods)
    lags = np.where(is_whole, periods, 0).astype(np.int64)
    if not is_whole.all():
        others = state.take(~is_whole)
        path = engine.path(others.copy(), TOLERANCES.nudge.longest_repeat)
        offsets = engine.dynamics.circles.centred(path - others.iterate[:, None])
        counts = (abs(offsets) <= rounding[:, None, ~is_whole]).sum(axis=0)
        lags[~is_whole] = np.where(counts.any(axis=0), counts.argmax(axis=0) + 1, 0)
    return lags


def repeating_variables(
    engine: Engine, state: State, lag: int, spans: Floats, rounding: Floats
) -> Mask:
    """Return which variables of each lane repeat after this lag, to their rounding.

    They must cover their `spans` meanwhile, as one that only pauses at a bound does not.
    """
    later = state.copy()
    covered = window_over(engine, later, 2 * lag).span.iterate
    offsets = engine.dynamics.circles.centred(later.iterate - state.iterate)
    return np.asarray((abs(offsets) <= rounding) & (covered >= spans - rounding))


def find_cycles(paths: Paths, age: int, lenient: bool) -> Cycles:
    """After `age` steps. If lenient, also those that are still closing in, or chatter widely."""
    ages = np.full(len(paths), float(age))
    step = size_of(paths.stride)
    may_close_in = lenient & (step > _CYCLE.fine_step)  # fine steps nearly repeat at many lags
    lock, error, near_lock = least_period(
        paths.points, paths.size, paths.rounding, ages, may_close_in
    )
    is_locked = lock > 1
    period, blur = np.where(is_locked, lock, np.nan), np.where(is_locked, 2 * error, 0)
    # One that is about to lock would be taken for a curve, and so for another attractor.
    is_open = ~is_locked & (lenient | (near_lock == 0) | (near_lock > _CYCLE.long_lock))
    needs_more = np.zeros(len(paths), bool)

    if (some := (step <= _CYCLE.small_step) & (is_open | (lock > _CYCLE.long_lock))).any():
        lap, own_blur, needs_more[some] = _laps(paths.take(some), age, lenient | is_locked[some])
        whole = np.where(is_locked[some], lock[some] / np.round(lock[some] / lap), lap)
        some[some] = closes = ~np.isnan(lap)
        period[some], blur[some], is_locked[some] = whole[closes], own_blur[closes], False

    is_curve = is_open & np.isnan(period) & (step > _CYCLE.fine_step)
    if is_curve.any():
        distance, pieces = curves.distance_from_a_curve(own := paths.take(is_curve))
        needs_more[is_curve] |= distance <= _CURVE.near_it
        is_curve[is_curve] = fits = distance <= own.rounding + (
            _CURVE.on_it_at_last if lenient else _CYCLE.closed
        )
        period[is_curve] = [
            curves.rotation_period(own.points[..., i], pieces[i]) for i in np.flatnonzero(fits)
        ]
    needs_more &= np.isnan(period)
    return Cycles(period, blur + _CYCLE.least_blur, is_locked, is_curve, needs_more)


def _laps(paths: Paths, age: int, lenient: Mask) -> tuple[Floats, Floats, Mask]:
    """The period and the scatter of returns that have settled, and whether they are too few."""
    period, blur = np.full((2, len(paths)), np.nan)
    are_few, found = np.ones(len(paths), bool), list(sections.returns_of(paths))
    if not found:
        return period, blur, are_few
    lap = np.zeros(len(paths))
    for lanes, _, laps in found:
        lap[lanes] = laps[-_RETURNS.most_passes :].max(axis=0)
        are_few[lanes] = len(laps) < _RETURNS.enough
    kinks = sections.interpolation_error(paths, lap)
    for lanes, places, laps in found:
        ones, rounding = np.ones(len(lanes)), paths.rounding[lanes] * np.sqrt(lap[lanes])
        passes, error, _ = least_period(places, ones, rounding, age / lap[lanes], lenient[lanes])
        steps = np.cumsum(laps[::-1], axis=0)[np.maximum(passes, 1) - 1, np.arange(len(lanes))]
        scatter_period, band = _scatter(places, laps, kinks[lanes], lenient[lanes])
        is_scatter = (passes != 1) & ~np.isnan(scatter_period)
        period[lanes] = np.where(is_scatter, scatter_period, np.where(passes, steps, np.nan))
        blur[lanes] = np.where(is_scatter, 3 * band, 2 * error)
    is_whole = abs(period - np.round(period)) <= _CYCLE.closed * period
    period = np.where(is_whole, np.round(period), period)
    return period, blur + np.minimum(_RETURNS.kinks / 3 * kinks, _CYCLE.most_blur_of_kinks), are_few


def _scatter(places: Floats, laps: Floats, kinks: Floats, lenient: Mask) -> tuple[Floats, Floats]:
    """The period of returns that scatter, in the fewest passes that bring them together."""
    period, band = np.full((2, len(kinks)), np.nan)
    times = np.cumsum(laps, axis=0)
    for passes in range(1, min(_RETURNS.most_passes, len(laps) // _RETURNS.laps_at_last) + 1):
        returns, own = places[:, ::-passes], times[::-passes]
        mean_lap, width = (own[0] - own[-1]) / (len(own) - 1), np.ptp(returns, axis=1).max(axis=0)
        is_first = np.isnan(band) & (width <= _RETURNS.large_jitter)
        band[is_first] = width[is_first]
        fits = is_first & are_scattering(returns, kinks, mean_lap, lenient)
        period[fits] = mean_lap[fits]
    return period, band


def are_scattering(returns: Floats, kinks: Floats, period: Floats, lenient: Mask) -> Mask:
    """They scatter no more than the orbit's kinks explain, about a fixed place."""
    count, band = returns.shape[1], np.ptp(returns, axis=1).max(axis=0)
    lasts = (count >= _RETURNS.laps_early) & (count * period >= _RETURNS.steps_early)
    early = lasts & (band <= _RETURNS.small_jitter)
    position = np.linspace(-0.5, 0.5, count)[:, None]
    centred = returns - returns.mean(axis=1, keepdims=True)
    drift = (position * centred).sum(axis=1, keepdims=True) / (position**2).sum()
    scatter = (centred - position * drift).std(axis=1).max(axis=0)
    allowed = scatter * min(_RETURNS.drift_deviations, _RETURNS.drift_errors / np.sqrt(count))
    # With a nearly whole period, the error of interpolation changes so slowly that it drifts.
    beats = abs(period - np.round(period)) * count
    allowed += (beats < 1) * 3 * kinks * np.minimum(2, 2 * np.pi * beats)
    is_narrow = early | (lenient & (band <= _RETURNS.large_jitter))
    is_narrow &= band <= _RETURNS.kinks * kinks
    return np.asarray(is_narrow & (abs(drift).max(axis=(0, 1)) <= allowed))
