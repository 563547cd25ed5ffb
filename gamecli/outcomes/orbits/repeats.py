"""The least period of a sequence: of a run's iterates, or of its returns to a section."""

from typing import NamedTuple

import numpy as np

from gamecli.numeric import Floats, Indices, Mask
from gamecli.outcomes.orbits.paths import at_lane_times, quasi_random_indices
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import max_norm

# A lag is a candidate if the last term, and this many others, repeat at it.
_SPOT_CHECKS = 8
# Once only this share of the lags is left, it is faster to look at those alone.
_FEW_CANDIDATES = 0.01
# At most this many of a lane's candidates are checked on all the terms.
_LAGS_TRIED = 4


class Repeat(NamedTuple):
    """How each lane's sequence repeats."""

    lag: Indices  # the least period, or 0 where none is shown
    error: Floats  # how far the sequence may be from its periodic limit, over its size
    is_exact: Mask  # whether it already repeats, and is not only converging
    near_lag: Indices  # the least lag at which it nearly repeats, or 0


def least_period(
    sequence: Floats, size: Floats, rounding: Floats, terms_in_run: Floats, lenient: Mask
) -> Repeat:
    """Return the least period of the later half of each run's sequence, or 0 if none is shown.

    `sequence` is (coordinates, terms, runs), and the other arguments have an entry for each run.
    Mismatches are fractions of the orbit's `size`, and `rounding` is the mismatch that floats alone
    explain. A lag is a period if all the terms repeat at it. Where `lenient` is set, it is enough
    that the mismatch falls geometrically with little left to go. `terms_in_run` counts the terms of
    the whole run, over which a mismatch could have added up. The first few candidate lags of each
    run are tried, least first, until one repeats.

    The result also has the `error`, which estimates the distance from the periodic limit, and
    `near_lag`, which is the first candidate if that nearly repeats.
    """
    tolerances = TOLERANCES.cycle
    lane_count = len(size)
    result = Repeat(
        lag=np.zeros(lane_count, np.int64),
        error=np.zeros(lane_count),
        is_exact=np.zeros(lane_count, bool),
        near_lag=np.zeros(lane_count, np.int64),
    )
    loosest = np.where(lenient, tolerances.remaining_distance, tolerances.near_repeat_mismatch)
    candidate_lags, candidate_lanes = _candidate_lags(sequence, size * (rounding + loosest))

    for attempt in range(_LAGS_TRIED):
        lanes, first_candidates = np.unique(candidate_lanes, return_index=True)
        if not len(lanes):
            break
        lag = candidate_lags[first_candidates]
        terms = sequence if len(lanes) == lane_count else sequence[..., lanes]
        mismatch = _mismatch_at_lags(terms, lag) / size[lanes]
        worst_mismatch = mismatch.max(axis=0)

        is_exact = worst_mismatch <= tolerances.repeat_mismatch + rounding[lanes]
        periods_in_run = np.maximum(terms_in_run[lanes] / lag, 1)
        error_if_exact = np.where(is_exact, worst_mismatch * periods_in_run, np.inf)
        error_if_converging = np.where(lenient[lanes], _remaining_distance(mismatch, lag), np.inf)
        error = np.fmin(error_if_exact, error_if_converging)
        repeats = is_exact | (error <= tolerances.remaining_distance)

        divisor_tolerance = tolerances.divisor_margin * error * size[lanes]
        is_least = _no_divisor_repeats(terms, np.where(repeats, lag, 0), divisor_tolerance)
        result.lag[lanes] = np.where(repeats & is_least, lag, 0)
        result.error[lanes] = error
        result.is_exact[lanes] = is_exact
        if attempt == 0:
            nearly_repeats = worst_mismatch <= tolerances.near_repeat_mismatch + rounding[lanes]
            result.near_lag[lanes] = np.where(nearly_repeats, lag, 0)

        is_left = ~np.isin(candidate_lanes, lanes[repeats])
        is_left[first_candidates] = False
        candidate_lags, candidate_lanes = candidate_lags[is_left], candidate_lanes[is_left]
    return result


def _candidate_lags(sequence: Floats, tolerance: Floats) -> tuple[Indices, Indices]:
    """Return the lags at which a few spot checks of a sequence repeat, and the run of each lag.

    `sequence` is (coordinates, terms, runs), and `tolerance` has a distance for each run. The lags
    go up to half of the sequence's length, and are in increasing order.
    """
    last = sequence.shape[1] - 1
    half = sequence.shape[1] // 2
    # The last term rules out most lags cheaply.
    terms_backwards = sequence[:, last - half : last][:, ::-1]
    is_near = np.ones_like(terms_backwards[0], bool)
    for terms, last_term in zip(terms_backwards, sequence[:, last], strict=True):
        is_near &= abs(terms - last_term) <= tolerance
        if np.count_nonzero(is_near) < _FEW_CANDIDATES * is_near.size:
            break
    positions, lanes = np.nonzero(is_near)
    lags = positions + 1
    for time in last - np.r_[0, quasi_random_indices(_SPOT_CHECKS, half)]:
        gaps = max_norm(sequence[:, time, lanes] - sequence[:, time - lags, lanes])
        repeats = gaps <= tolerance[lanes]
        lags, lanes = lags[repeats], lanes[repeats]
    return lags, lanes


def _mismatch_at_lags(sequence: Floats, lags: Indices) -> Floats:
    """Return the distance from each term in a sequence's later half to the term a lag before it.

    `sequence` is (coordinates, terms, runs), with one lag for each run. The result is (later terms,
    runs).
    """
    term_count = sequence.shape[1]
    first = term_count - term_count // 2
    earlier_times = np.arange(first, term_count)[:, None] - lags
    return max_norm(sequence[:, first:] - at_lane_times(sequence, earlier_times))


def _remaining_distance(mismatch: Floats, lag: Indices) -> Floats:
    """Return how far each sequence has still to go to its periodic limit, as a geometric series.

    `mismatch` is (terms, runs): the distance from each term to the one `lag` before it. The factor
    by which it falls in one period is estimated from its first and last quarters. The result is
    infinite unless the mismatch clearly falls. For a spiral into a point, the result is as large as
    the spiral itself, so it is not taken for a cycle. An exact repeat gives NaN.
    """
    quarter = max(1, len(mismatch) // 4)
    early = mismatch[:quarter].max(axis=0)
    late = mismatch[-quarter:].max(axis=0)
    ratio_per_period = (late / early) ** (lag / max(len(mismatch) - quarter, 1))
    clearly_falls = late <= early / TOLERANCES.cycle.mismatch_fall
    return np.where(clearly_falls, late / (1 - ratio_per_period), np.inf)


def _no_divisor_repeats(sequence: Floats, lags: Indices, tolerance: Floats) -> Mask:
    """Return whether each run's sequence fails to repeat at every proper divisor of its lag.

    Near a period-doubling bifurcation, twice the period repeats long before the period does. It is
    enough to try the lag divided by each of its prime factors, on the last quarter of the terms.
    `sequence` is (coordinates, terms, runs). A run whose lag is 0 is not tested, and gets True.
    """
    primes: set[int] = set()
    for lag in np.unique(lags).tolist():
        primes.update(_prime_factors(lag))

    is_least = np.ones(len(lags), bool)
    for prime in primes:
        is_divisible = (lags % prime == 0) & (lags > 0)
        terms = sequence[..., is_divisible]
        mismatch = _mismatch_at_lags(terms, lags[is_divisible] // prime)
        latest_mismatch = mismatch[-max(1, len(mismatch) // 2) :].max(axis=0)
        is_least[is_divisible] &= latest_mismatch > tolerance[is_divisible]
    return is_least


def _prime_factors(number: int) -> list[int]:
    """Return the prime factors of a number, with repetition. 0 and 1 have none."""
    factors = []
    divisor = 2
    while divisor * divisor <= number:
        while number % divisor == 0:
            factors.append(divisor)
            number //= divisor
        divisor += 1
    if number > 1:
        factors.append(number)
    return factors
