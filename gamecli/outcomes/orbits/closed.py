"""Whether paths have settled on closed orbits.

A closed orbit is one of three things: finitely many points that repeat, a loop of short steps whose
returns to a section have settled, or a curve that long steps fill densely.
"""

from dataclasses import dataclass, replace

import numpy as np

from gamecli.numeric import Floats, Indices, Mask
from gamecli.outcomes.orbits import curves, sections
from gamecli.outcomes.orbits.paths import Paths
from gamecli.outcomes.orbits.repeats import least_period
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import Round, Window, max_norm


def range_shift(earlier: Window, later: Window) -> Floats:
    """Return for each run the furthest that an end of any variable's range has moved."""
    return np.maximum(
        max_norm(later.low.iterate - earlier.low.iterate),
        max_norm(later.high.iterate - earlier.high.iterate),
    )


def is_steady(latest_round: Round, is_last_round: bool) -> Mask:
    """Return which runs covered the same ranges in both halves of a round, and so may be cycling.

    A round is the stretch of steps between two checks for an outcome. The ranges must have hardly
    shifted, none may have grown much, and the motion must be well above rounding. The budget's last
    round allows a larger shift.
    """
    tolerances = TOLERANCES.cycle
    earlier, later = latest_round.earlier, latest_round.later
    motion = latest_round.motion
    allowed = tolerances.range_shift_at_last if is_last_round else tolerances.range_shift_early
    stays_put = range_shift(earlier, later) <= allowed * motion
    is_above_rounding = motion > tolerances.least_size_in_roundings * latest_round.iterate_rounding
    widest_span = (
        tolerances.range_growth * earlier.span.iterate + latest_round.entry_rounding.iterate
    )
    has_grown = (later.span.iterate > widest_span).any(axis=0)
    return np.asarray(stays_put & is_above_rounding & ~has_grown)


@dataclass(frozen=True)
class Cycles:
    """What the tests for a closed orbit have shown of each lane's path."""

    period: Floats  # in steps; NaN where no cycle is shown
    uncertainty: Floats  # how far the path may be from its orbit, over the orbit's size
    is_finite_orbit: Mask  # whether the orbit is a few points
    is_dense_curve: Mask  # whether the orbit is a curve that long steps fill
    needs_longer_path: Mask  # whether a longer path may show what this one does not
    is_slow: Mask  # whether this path holds only a few laps

    @property
    def are_found(self) -> Mask:
        """The runs whose paths have been shown to be cycles."""
        return ~np.isnan(self.period)

    def take(self, lanes: Mask) -> "Cycles":
        """Return a copy with only the runs in this mask."""
        return Cycles(*(column[lanes] for column in vars(self).values()))


@dataclass(frozen=True)
class _Laps:
    """What the returns to a section have shown of each lane's path."""

    period: Floats  # in steps; NaN where the returns have not settled
    uncertainty: Floats  # how far the path may be from its orbit, over the orbit's size
    count: Indices  # about how many laps the path holds


def find_cycles(paths: Paths, steps_taken: int, lenient: bool, is_longest: bool) -> Cycles:
    """Test whether each path, sampled from a run of `steps_taken` steps, is a closed orbit.

    Three tests are tried in turn: that the iterates repeat; for short steps, that the returns to a
    Poincaré section have settled; and for longer steps, that the iterates fill a closed curve. With
    `lenient`, a path also counts if it is still closing in on its orbit, or if its returns scatter
    more widely. A period that rests on few laps is left for a longer path to confirm, unless this
    one `is_longest` and the search is lenient, and so the last.
    """
    tolerances = TOLERANCES.cycle
    step_length = max_norm(paths.longest_step)
    # Very short steps nearly repeat at many lags, so only an exact repeat counts for them.
    has_coarse_steps = step_length > tolerances.fine_step
    repeat = least_period(
        paths.points,
        paths.orbit_size,
        paths.relative_rounding,
        terms_in_run=np.full(len(paths), float(steps_taken)),
        lenient=lenient & has_coarse_steps,
    )
    is_finite_orbit = repeat.lag > 1
    cycles = Cycles(
        period=np.where(is_finite_orbit, repeat.lag, np.nan),
        uncertainty=np.where(is_finite_orbit, 2 * repeat.error, 0),
        is_finite_orbit=is_finite_orbit,
        is_dense_curve=np.zeros(len(paths), bool),
        needs_longer_path=np.zeros(len(paths), bool),
        is_slow=np.zeros(len(paths), bool),
    )

    # A path that is about to repeat would be taken for a curve, and so for another attractor.
    is_about_to_repeat = (repeat.near_lag > 0) & (repeat.near_lag <= tolerances.long_exact_period)
    is_unexplained = ~is_finite_orbit & (lenient | ~is_about_to_repeat)
    has_long_period = repeat.lag > tolerances.long_exact_period
    can_be_interpolated = step_length <= tolerances.longest_interpolated_step
    may_be_loop = can_be_interpolated & (is_unexplained | has_long_period)
    if may_be_loop.any():
        _add_loops(cycles, paths, may_be_loop, repeat.lag, steps_taken, lenient)
    # A spiral whose period drifts past a fraction seems, for a while, to close in on a long repeat.
    cycles.period[cycles.is_finite_orbit & may_be_loop & ~repeat.is_exact] = np.nan

    may_be_curve = is_unexplained & ~cycles.are_found & has_coarse_steps
    if may_be_curve.any():
        _add_dense_curves(cycles, paths, may_be_curve, lenient)

    if not (lenient and is_longest):
        # Few laps cannot tell a finite orbit from a loop whose period is a whole number, and they
        # give a curve's period only roughly.
        is_in_doubt = (cycles.is_finite_orbit & may_be_loop) | cycles.is_dense_curve
        is_in_doubt &= paths.steps < tolerances.laps_for_a_period * cycles.period
        cycles.period[is_in_doubt] = np.nan
        cycles.needs_longer_path[is_in_doubt] = cycles.is_slow[is_in_doubt] = True

    return replace(
        cycles,
        uncertainty=cycles.uncertainty + tolerances.least_uncertainty,
        needs_longer_path=cycles.needs_longer_path & ~cycles.are_found,
    )


def _add_loops(
    cycles: Cycles, paths: Paths, among: Mask, exact_lag: Indices, steps_taken: int, lenient: bool
) -> None:
    """Record in `cycles` the paths in this mask whose returns to a Poincaré section have settled.

    `steps_taken` is the length of the whole run. With `lenient`, returns that have only nearly
    settled count too. A path may already be known to repeat exactly after `exact_lag` steps, which
    take it several times round its loop. Such a path is always judged leniently, and its period
    becomes that of one lap.
    """
    repeats_exactly = cycles.is_finite_orbit[among]
    laps = _measure_laps(paths.take(among), steps_taken, lenient | repeats_exactly)
    cycles.needs_longer_path[among] = laps.count < TOLERANCES.returns.enough_returns
    cycles.is_slow[among] = laps.count < TOLERANCES.cycle.laps_for_a_period

    laps_per_repeat = np.round(exact_lag[among] / laps.period)
    period = np.where(repeats_exactly, exact_lag[among] / laps_per_repeat, laps.period)
    has_settled = ~np.isnan(laps.period)
    settled_lanes = np.flatnonzero(among)[has_settled]
    cycles.period[settled_lanes] = period[has_settled]
    cycles.uncertainty[settled_lanes] = laps.uncertainty[has_settled]
    cycles.is_finite_orbit[settled_lanes] = False


def _add_dense_curves(cycles: Cycles, paths: Paths, among: Mask, lenient: bool) -> None:
    """Record in `cycles` the paths in this mask whose iterates fill a smooth closed curve.

    The period of such a path is the steps for one turn round the curve. A path that only comes near
    to a curve is marked as worth following for longer. With `lenient`, the iterates may lie further
    from the curve.
    """
    candidates = paths.take(among)
    distance, pieces = curves.distance_from_a_curve(candidates)
    cycles.needs_longer_path[among] |= distance <= TOLERANCES.curve.promising_arc_distance

    allowed = TOLERANCES.curve.arc_distance_at_last if lenient else TOLERANCES.cycle.repeat_mismatch
    fills_curve = distance <= candidates.relative_rounding + allowed
    cycles.is_dense_curve[among] = fills_curve
    cycles.period[cycles.is_dense_curve] = [
        curves.rotation_period(candidates.points[..., i], pieces[i])
        for i in np.flatnonzero(fills_curve)
    ]


def _measure_laps(paths: Paths, steps_taken: int, lenient: Mask) -> _Laps:
    """Return the period of each path whose returns to a Poincaré section have settled, or NaN.

    A lap is the steps from one return to the next, and `steps_taken` is the length of the whole
    run. Where `lenient` is set, returns that have only nearly settled count too. A period very near
    to a whole number is rounded. The result also has an uncertainty, which allows for poor
    interpolation at kinks, and a count of laps.
    """
    tolerances = TOLERANCES.returns
    period = np.full(len(paths), np.nan)
    uncertainty = np.full(len(paths), np.nan)
    count = np.zeros(len(paths), np.int64)
    groups = list(sections.returns_to_section(paths))
    if not groups:
        return _Laps(period, uncertainty, count)

    longest_lap = np.zeros(len(paths))
    for returns in groups:
        longest_lap[returns.lanes] = returns.laps[-tolerances.max_passes :].max(axis=0)
        count[returns.lanes] = len(returns.laps)
    interpolation_error = sections.interpolation_error(paths, longest_lap)

    for returns in groups:
        lanes = returns.lanes
        period[lanes], uncertainty[lanes] = _period_of_returns(
            returns,
            rounding=paths.relative_rounding[lanes] * np.sqrt(longest_lap[lanes]),
            laps_in_run=steps_taken / longest_lap[lanes],
            interpolation_error=interpolation_error[lanes],
            lenient=lenient[lanes],
        )

    is_whole_number = abs(period - np.round(period)) <= TOLERANCES.cycle.repeat_mismatch * period
    period = np.where(is_whole_number, np.round(period), period)
    uncertainty_of_kinks = np.minimum(
        tolerances.scatter_in_interpolation_errors / 3 * interpolation_error,
        TOLERANCES.cycle.max_kink_uncertainty,
    )
    return _Laps(period, uncertainty + uncertainty_of_kinks, count)


def _period_of_returns(
    returns: sections.Returns,
    rounding: Floats,
    laps_in_run: Floats,
    interpolation_error: Floats,
    lenient: Mask,
) -> tuple[Floats, Floats]:
    """Return the period in steps that returns to a Poincaré section show, and their uncertainty.

    The returns may repeat after one or more crossings (`passes`), or scatter about a fixed point.
    The period is NaN if they do neither. A scatter is preferred to a repeat of several crossings.

    Each array has an entry for each run. `rounding` and `interpolation_error` say how far those two
    errors may move a return, as fractions of the orbit's size. `laps_in_run` estimates the returns
    in the whole run, over which a tiny mismatch could have added up. Where `lenient` is set,
    returns that are still converging, or that scatter more widely, are accepted too.
    """
    lane_count = len(returns.lanes)
    repeat = least_period(returns.features, np.ones(lane_count), rounding, laps_in_run, lenient)
    passes = repeat.lag
    time_of_last_laps = np.cumsum(returns.laps[::-1], axis=0)
    time_of_passes = time_of_last_laps[np.maximum(passes, 1) - 1, np.arange(lane_count)]
    repeat_period = np.where(passes > 0, time_of_passes, np.nan)

    # Errors of interpolation repeat when the steps do, which may be only after several laps.
    width = np.ptp(returns.features, axis=1).max(axis=0)
    explained = TOLERANCES.returns.scatter_in_interpolation_errors * interpolation_error
    is_one_lap = width <= np.minimum(explained, TOLERANCES.returns.scatter_early)
    repeat_period = np.where(is_one_lap, repeat_period / np.maximum(passes, 1), repeat_period)

    scatter_period, scatter_width = _period_of_scatter(returns, interpolation_error, lenient)
    is_scatter = (passes != 1) & ~np.isnan(scatter_period)
    period = np.where(is_scatter, scatter_period, repeat_period)
    # The factors 3 and 2 are safety margins.
    uncertainty = np.where(is_scatter, 3 * scatter_width, 2 * repeat.error)
    return period, uncertainty


def _period_of_scatter(
    returns: sections.Returns, interpolation_error: Floats, lenient: Mask
) -> tuple[Floats, Floats]:
    """Return the mean period of returns that scatter about a fixed point, and the scatter's width.

    An orbit may cross its Poincaré section several times (`passes`) before it closes. So every
    return is tried, then every second one, and so on, until a run's returns lie close together. The
    period is NaN if they never do, or if they then drift or spread more than `interpolation_error`
    explains. Where `lenient` is set, a wider and briefer scatter is accepted.
    """
    tolerances = TOLERANCES.returns
    period = np.full(len(returns.lanes), np.nan)
    scatter_width = np.full(len(returns.lanes), np.nan)
    return_times = np.cumsum(returns.laps, axis=0)
    widest = _widest_scatter(interpolation_error)
    max_passes = min(tolerances.max_passes, len(returns.laps) // tolerances.laps_at_last)
    for passes in range(1, max_passes + 1):
        # These run backwards from the latest return.
        features = returns.features[:, ::-passes]
        times = return_times[::-passes]
        mean_period = (times[0] - times[-1]) / (len(times) - 1)
        width = np.ptp(features, axis=1).max(axis=0)

        is_first_close = np.isnan(scatter_width) & (width <= widest)
        scatter_width[is_first_close] = width[is_first_close]
        fits = is_first_close & scatter_without_drift(
            features, interpolation_error, mean_period, lenient
        )
        period[fits] = mean_period[fits]
    return period, scatter_width


def _widest_scatter(interpolation_error: Floats) -> Floats:
    """Return how widely returns may scatter in the last round. Kinks in long steps allow more."""
    tolerances = TOLERANCES.returns
    from_kinks = tolerances.wide_scatter_in_interpolation_errors * interpolation_error
    return np.clip(from_kinks, tolerances.scatter_at_last, tolerances.widest_scatter)


def scatter_without_drift(
    returns: Floats, interpolation_error: Floats, period: Floats, lenient: Mask
) -> Mask:
    """Return whether returns to a Poincaré section scatter narrowly about a point, with no drift.

    `returns` is (coordinates, returns, runs), and `period` is the steps between two of them. On an
    orbit with kinks, the error of interpolating between steps scatters the returns, and the scatter
    must be no wider than that error explains. It must also be very narrow over many laps. Where
    `lenient` is set, a wider and briefer scatter is accepted. The drift is the slope of a
    least-squares line, and is compared with the scatter about that line.
    """
    tolerances = TOLERANCES.returns
    count = returns.shape[1]
    width = np.ptp(returns, axis=1).max(axis=0)
    has_lasted = (count >= tolerances.laps_early) & (count * period >= tolerances.steps_early)
    is_narrow = has_lasted & (width <= tolerances.scatter_early)
    is_narrow |= lenient & (width <= _widest_scatter(interpolation_error))
    is_explained = width <= tolerances.scatter_in_interpolation_errors * interpolation_error

    time = np.linspace(-0.5, 0.5, count)[:, None]
    centred = returns - returns.mean(axis=1, keepdims=True)
    drift = (time * centred).sum(axis=1, keepdims=True) / (time**2).sum()
    deviation = (centred - time * drift).std(axis=1).max(axis=0)
    allowed_drift = deviation * min(
        tolerances.drift_in_deviations, tolerances.drift_in_standard_errors / np.sqrt(count)
    )
    # The error of interpolation depends on where a return falls within its step. With a nearly
    # whole period that phase slips by under one step in all, so the error looks like a drift.
    phase_slip = abs(period - np.round(period)) * count
    false_drift = 3 * interpolation_error * np.minimum(2, 2 * np.pi * phase_slip)
    allowed_drift += np.where(phase_slip < 1, false_drift, 0)
    has_no_drift = abs(drift).max(axis=(0, 1)) <= allowed_drift
    return np.asarray(is_narrow & is_explained & has_no_drift)
