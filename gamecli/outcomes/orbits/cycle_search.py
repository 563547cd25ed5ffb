"""The search along ever longer paths for cycles, and the description of those that it finds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gamecli.engine import State
from gamecli.labels import Outcome
from gamecli.numeric import Floats, Indices, Mask
from gamecli.outcomes.attractors import CURVE_POINTS, Attractors, positions_within_cells
from gamecli.outcomes.orbits import closed, signatures
from gamecli.outcomes.orbits.paths import Paths
from gamecli.outcomes.orbits.sampler import (
    FIRST_PATH_STEPS,
    LENGTHENING_FACTOR,
    SECOND_PATH_STEPS,
    PathBatch,
    PathSampler,
)
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import max_norm

# A path of fewer steps than this is not searched.
_SHORTEST_PATH = 24
# The weights of an average over one lap rise and fall over this many steps.
_LAP_RAMP_STEPS = 16
# A ramp of under half a step gives equal weights to the points of a finite orbit.
_SHARP_RAMP_STEPS = 0.1


class FoundCycles(NamedTuple):
    """Some lanes that are on cycles."""

    lanes: Indices
    attractors: Attractors  # the cycle of each lane in turn
    end_state: State  # the state of these lanes where their paths end, which is on their cycles


def search_for_cycles(
    sampler: PathSampler, among: Mask, lenient: bool, curves_per_cell: int
) -> Iterator[FoundCycles]:
    """Follow the runs in this mask, and yield in batches those that are on cycles.

    Most cycles show on a short path, so a longer one is recorded only for the runs that may gain by
    it. A lenient search accepts paths that nearly close. It starts with longer paths, and lengthens
    them for every run that shows no cycle. `curves_per_cell` says how many distinct cycles of each
    cell (a setting of a sweep) keep points for drawing.
    """
    lanes = np.flatnonzero(among)
    first_length = SECOND_PATH_STEPS if lenient else FIRST_PATH_STEPS
    length = min(sampler.longest_path, first_length)
    while len(lanes) and length >= _SHORTEST_PATH:
        is_longest = length == sampler.longest_path
        next_length = min(sampler.longest_path, LENGTHENING_FACTOR * length)
        lanes_to_retry = []
        for batch in sampler.batches(lanes, length):
            cycles = closed.find_cycles(batch.paths, sampler.steps_taken, lenient, is_longest)
            is_retried = ~cycles.are_found if lenient else cycles.needs_longer_path
            if not lenient and next_length > sampler.usual_steps:
                is_retried = is_retried & cycles.is_slow
            lanes_to_retry.append(batch.lanes[is_retried])
            complete_cycles = _complete_cycles(sampler, batch, cycles, curves_per_cell)
            if complete_cycles is not None:
                yield complete_cycles
        if is_longest:
            return
        lanes = np.concatenate(lanes_to_retry)
        length = next_length


def _complete_cycles(
    sampler: PathSampler, batch: PathBatch, cycles: closed.Cycles, curves_per_cell: int
) -> FoundCycles | None:
    """Describe the cycles found in a batch of paths, or return None if there are none.

    A path may be too short for a slow orbit, and show only a ripple on it. So a cycle is left out
    if its extent is far less than the range that its run lately covered. `curves_per_cell` says how
    many distinct cycles keep points for drawing, in each setting of a sweep.
    """
    has_cycle = cycles.are_found
    if not has_cycle.any():
        return None
    lanes = batch.lanes[has_cycle]
    table = _describe_cycles(
        sampler, lanes, batch.paths.take(has_cycle), cycles.take(has_cycle), curves_per_cell
    )
    extent = (table.high - table.low).max(axis=1)
    is_complete = extent >= TOLERANCES.cycle.least_extent * sampler.orbit_size[lanes]
    if not is_complete.any():
        return None
    end_state = batch.end_state.take(np.flatnonzero(has_cycle)[is_complete])
    return FoundCycles(lanes[is_complete], table[is_complete], end_state)


def _describe_cycles(
    sampler: PathSampler, lanes: Indices, paths: Paths, cycles: closed.Cycles, curves_per_cell: int
) -> Attractors:
    """Return a table with the cycle of each of these runs: its extent, period and signature.

    A signature is a few time averages by which cycles are told apart. `paths` and `cycles` hold
    only these runs. If the runs report their running means, each row's `curve` is one point, the
    cycle's mean. Otherwise the first `curves_per_cell` distinct cycles of each cell (a setting of a
    sweep) get points along them, for drawing.
    """
    signature, uncertainty = _signatures_of_cycles(paths, cycles)
    low, high = paths.bounding_box()
    table = Attractors.with_outcome(
        Outcome.cycle,
        sampler.cells[lanes],
        low.T,
        high.T,
        uncertainty=uncertainty,
        period=cycles.period,
        signature=signature.T,
    )
    if sampler.engine.dynamics.is_averaged:
        means, error_of_means = _means_of_cycles(paths, cycles.period)
        table.curve[:] = np.fromiter(means.T[:, None], object)
        # `blur` is the column of uncertainties.
        table.blur[:] = np.minimum(uncertainty, error_of_means)
    elif curves_per_cell:
        distinct = np.unique(table.representatives())
        for row in distinct[positions_within_cells(table.cell[distinct]) < curves_per_cell]:
            table.curve[row] = _points_along_cycle(
                paths, row, cycles.period[row], cycles.is_finite_orbit[row]
            )
    return table


def _signatures_of_cycles(paths: Paths, cycles: closed.Cycles) -> tuple[Floats, Floats]:
    """Return the time averages that identify each cycle, as (entries, runs), and their errors.

    The averages over a densely filled curve converge only as the path lengthens. Their error is
    estimated by taking them again over half as many steps.
    """
    weights = _weights_over_cycles(cycles, paths.steps)
    signature = signatures.orbit_signature(paths, weights, cycles.is_finite_orbit)
    uncertainty = cycles.uncertainty * paths.orbit_size
    if cycles.is_dense_curve.any():
        shorter_weights = _weights_over_cycles(cycles, paths.steps, shortening=2)
        rougher = signatures.orbit_signature(paths, shorter_weights, cycles.is_finite_orbit)
        uncertainty += 2 * max_norm(signature - rougher)
    return signature, uncertainty


def _weights_over_cycles(cycles: closed.Cycles, steps: int, shortening: int = 1) -> Floats:
    """Return weights over the end of a path of `steps` steps, for time averages over each cycle.

    The result is (last steps, runs). An orbit of finitely many points gets equal weights over one
    period. A loop of short steps gets weights over one period that ramp smoothly up and down. A
    densely filled curve has no exact period, so it gets one smooth bump, as long as the path
    divided by `shortening`.
    """
    half_bump = (steps // 2 - 1) // shortening
    span = np.where(cycles.is_dense_curve, half_bump, cycles.period)
    ramp_of_period = np.where(cycles.is_finite_orbit, _SHARP_RAMP_STEPS, _LAP_RAMP_STEPS)
    ramp = np.where(cycles.is_dense_curve, half_bump, ramp_of_period)
    return signatures.averaging_weights(span, ramp, steps)


def _means_of_cycles(paths: Paths, period: Floats) -> tuple[Floats, Floats]:
    """Return the mean of each cycle over all of its path, as (variables, runs), and its error.

    The error comes from the difference of the means over the first and the last two thirds.
    """
    third = paths.steps // 3
    early_mean = _mean_over_periods(paths.iterates[:, :-third], period)
    late_mean = _mean_over_periods(paths.iterates[:, third:], period)
    error = (
        TOLERANCES.cycle.mean_error_factor * max_norm(early_mean - late_mean)
        + TOLERANCES.cycle.least_uncertainty * paths.orbit_size
    )
    return _mean_over_periods(paths.iterates, period), error


def _mean_over_periods(iterates: Floats, period: Floats) -> Floats:
    """Return the time average of cycling iterates, given as (variables, steps, runs).

    The weights span as many whole periods as fit in half of the steps, and at least one, which
    cancels the oscillation. The weights ramp smoothly up and down over the remaining steps, since a
    period need not be a whole number.
    """
    steps = iterates.shape[1]
    span = period * np.maximum(steps // (2 * period), 1)
    ramp = np.maximum(steps - span - 1, 1)
    weights = signatures.averaging_weights(span, ramp, steps)
    return np.asarray(np.einsum("vtl,tl->vl", iterates[:, -len(weights) :], weights))


def _points_along_cycle(paths: Paths, lane: int, period: float, is_finite_orbit: bool) -> Floats:
    """Return some of a run's last iterates in order round its cycle, as (points, variables).

    The iterates are sorted by phase, which is their time modulo the period. If there are more than
    `CURVE_POINTS`, they are thinned to even spacing in arc length. `lane` picks the run, and
    `is_finite_orbit` says that it repeats exactly after `period` steps, so that one period has
    every point.
    """
    if is_finite_orbit:
        count = int(period)
    else:
        count = max(int(period) + 2, min(2 * CURVE_POINTS, paths.steps // 2))
    phases = np.arange(count) % period
    times = paths.steps - count + np.argsort(phases, kind="stable")
    if count > CURVE_POINTS:
        # `points`, unlike `iterates`, has no jump where an angle wraps.
        points = paths.points[:, times, lane]
        arc_length = np.cumsum(max_norm(np.diff(points, axis=1, prepend=points[:, :1])))
        even_lengths = np.linspace(0, arc_length[-1], CURVE_POINTS, endpoint=False)
        times = times[np.unique(np.searchsorted(arc_length, even_lengths))]
    return paths.periodic.wrapped(paths.iterates[:, times, lane]).T
