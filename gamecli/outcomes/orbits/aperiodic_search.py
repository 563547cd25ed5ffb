"""Orbits that never close: samples of chaotic attractors, and the search for tori."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gamecli.labels import Outcome
from gamecli.numeric import Floats, Indices, Mask
from gamecli.outcomes.attractors import CLOUD_POINTS, CURVE_POINTS, Attractors
from gamecli.outcomes.orbits import curves, signatures
from gamecli.outcomes.orbits.paths import Paths, quasi_random_indices
from gamecli.outcomes.orbits.sampler import LaneAttractors, PathSampler
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import max_norm

# At least this many steps lie between two points of a chaotic cloud.
_LEAST_CLOUD_STRIDE = 37
# A cloud is sampled over at least the steps that the run has taken, divided by this.
_RUN_LENGTHS_PER_CLOUD = 8


def sample_chaotic_attractors(
    sampler: PathSampler, among: Mask, low: Floats, high: Floats
) -> Iterator[LaneAttractors]:
    """Yield in batches a cloud of points for each run in this mask, which is known to be chaotic.

    A cloud is a sample of the run's attractor. `low` and `high` become its bounding box, and are
    (variables, all runs). The number of steps between a cloud's points is prime, so that they meet
    every band of a banded attractor.
    """
    stride_for_run = sampler.steps_taken // (_RUN_LENGTHS_PER_CLOUD * CLOUD_POINTS)
    stride = _least_prime_from(max(_LEAST_CLOUD_STRIDE, stride_for_run))
    for lanes, paths, _ in sampler.batches(np.flatnonzero(among), CLOUD_POINTS, stride):
        clouds = [cloud.copy() for cloud in paths.periodic.wrapped(paths.iterates).T]
        table = Attractors.with_outcome(
            Outcome.chaotic, sampler.cells[lanes], low.T[lanes], high.T[lanes], curve=clouds
        )
        yield LaneAttractors(lanes, table)


def _least_prime_from(lower_bound: int) -> int:
    """Return the least prime that is at least `lower_bound`, which must be 2 or more."""
    return next(number for number in itertools.count(lower_bound) if _is_prime(number))


def _is_prime(number: int) -> bool:
    """Return whether a number of 2 or more is prime, by trial division."""
    return all(number % divisor != 0 for divisor in range(2, int(number**0.5) + 1))


def search_for_tori(sampler: PathSampler, among: Mask) -> Iterator[LaneAttractors]:
    """Follow the runs in this mask, and yield in batches those that fill a torus.

    The runs must be known to have two Lyapunov exponents of zero. The test compares time averages
    over the three thirds of a path. Nothing is yielded if the longest path allowed would give too
    few points in a third.
    """
    third = sampler.longest_path // 3
    if third < CLOUD_POINTS:
        return
    for lanes, paths, _ in sampler.batches(np.flatnonzero(among), sampler.longest_path):
        whole_thirds = replace(paths, iterates=paths.iterates[:, : 3 * third])
        is_torus, table = _test_for_tori(whole_thirds, sampler.cells[lanes])
        yield LaneAttractors(lanes[is_torus], table[is_torus])


def _test_for_tori(paths: Paths, cells: Indices) -> tuple[Mask, Attractors]:
    """Return which paths fill a torus, and a table that describes every path as if it did.

    On a quasi-periodic orbit, smoothly weighted time averages converge very fast. So the averages
    over the three thirds of a path must lie on a line, and drift very little along it. The points
    near a point of the path must also fill a surface, and not only an arc. `cells` numbers the
    setting of a sweep that each path belongs to.
    """
    tolerances = TOLERANCES.torus
    third = paths.steps // 3
    half_bump = np.full(len(paths), third // 2 - 1.0)
    weights = signatures.averaging_weights(half_bump, half_bump, third)
    first, second, last = (
        signatures.orbit_signature(replace(paths, iterates=iterates), weights)
        for iterates in np.split(paths.iterates, 3, axis=1)
    )
    nonlinearity = max_norm(first - 2 * second + last) / paths.orbit_size
    drift = max_norm(last - first) / paths.orbit_size

    # The first and last averages are two thirds apart, and a lap is about pi times the size.
    laps = 2 * third * max_norm(paths.longest_step) / np.pi
    # Averages over few laps converge less well, so they are allowed up to 100 times more.
    allowance_for_few_laps = np.clip(tolerances.many_laps / laps, 1, 10) ** 2
    is_torus = nonlinearity <= tolerances.nonlinearity * allowance_for_few_laps
    is_torus &= drift <= tolerances.drift_per_lap * laps
    for time in (paths.time_of_longest_step, np.full(len(paths), paths.steps - 1)):
        is_torus &= curves.neighbourhood_thickness(paths, time) >= tolerances.least_thickness

    low, high = paths.bounding_box()
    # The factor 3 is a margin on the measured variation of the averages.
    relative_uncertainty = 3 * (nonlinearity + drift) + TOLERANCES.cycle.least_uncertainty
    table = Attractors.with_outcome(
        Outcome.torus,
        cells,
        low.T,
        high.T,
        uncertainty=paths.orbit_size * relative_uncertainty,
        signature=last.T,
        curve=[_scattered_points(paths, lane) for lane in range(len(paths))],
    )
    return is_torus, table


def _scattered_points(paths: Paths, lane: int) -> Floats:
    """Return iterates from all along one run's path, for drawing, as (points, variables)."""
    times = quasi_random_indices(CURVE_POINTS, paths.steps)
    return paths.periodic.wrapped(paths.iterates[:, times, lane]).T
