"""The least period of a sequence: of a run's iterates, or of its returns to a section."""

from typing import NamedTuple

import numpy as np

from gamecli.numeric import Floats, Indices, Mask
from gamecli.outcomes.orbits.paths import at, spread
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import size_of

_CYCLE = TOLERANCES.cycle

_SPOT_CHECKS, _LAGS_TRIED = 8, 4


class Repeat(NamedTuple):
    lag: Indices  # 0 where none is shown
    error: Floats  # how far the sequence may be from its limit
    near_lag: Indices  # the least that nearly repeats, or 0


def least_period(
    sequence: Floats, size: Floats, rounding: Floats, age: Floats, lenient: Mask
) -> Repeat:
    """Of the later half of (coordinates, terms, lanes). `age` counts all of the run's terms."""
    found = Repeat(*(np.zeros(len(size), kind) for kind in (np.int64, float, np.int64)))
    lags, lanes = _candidates(
        sequence, size * (rounding + np.where(lenient, _CYCLE.settling, _CYCLE.nearly_closed))
    )
    for attempt in range(_LAGS_TRIED):
        some, first = np.unique(lanes, return_index=True)
        if not len(some):
            break
        own = sequence if len(some) == len(size) else sequence.take(some, axis=-1)
        lag, mismatch = lags[first], _mismatch(own, lags[first]) / size[some]
        worst = mismatch.max(axis=0)
        is_closed = worst <= _CYCLE.closed + rounding[some]
        error = np.where(is_closed, worst * np.maximum(age[some] / lag, 1), np.inf)
        error = np.fmin(error, np.where(lenient[some], _way_to_go(mismatch, lag), np.inf))
        repeats = is_closed | (error <= _CYCLE.settling)
        is_least = repeats & _is_least(own, lag * repeats, _CYCLE.distinct * error * size[some])
        found.lag[some], found.error[some] = lag * is_least, error
        if not attempt:
            found.near_lag[some] = lag * (worst <= _CYCLE.nearly_closed + rounding[some])
        untried = ~np.isin(lanes, some[repeats])
        untried[first] = False
        lags, lanes = lags[untried], lanes[untried]
    return found


def _candidates(sequence: Floats, tolerance: Floats) -> tuple[Indices, Indices]:
    """The lags, least first, at which a few terms repeat; and their lanes."""
    last, half = sequence.shape[1] - 1, sequence.shape[1] // 2
    earlier = sequence[:, last - half : last][:, ::-1]
    lags, lanes = np.nonzero(abs(earlier[0] - sequence[0, last]) <= tolerance)
    lags += 1
    for time in last - np.r_[0, spread(_SPOT_CHECKS, half)]:
        gaps = size_of(sequence[:, time, lanes] - sequence[:, time - lags, lanes])
        lags, lanes = lags[gaps <= tolerance[lanes]], lanes[gaps <= tolerance[lanes]]
    return lags, lanes


def _mismatch(sequence: Floats, lags: Indices) -> Floats:
    """Of each term in the later half with the one so far before it."""
    terms = sequence.shape[1]
    first = terms - terms // 2
    return size_of(sequence[:, first:] - at(sequence, np.arange(first, terms)[:, None] - lags))


def _way_to_go(mismatch: Floats, lag: Indices) -> Floats:
    """The sum of a mismatch that falls geometrically. A spiral's is its whole size."""
    part = max(1, len(mismatch) // 4)
    before, now = mismatch[:part].max(axis=0), mismatch[-part:].max(axis=0)
    fall = (now / before) ** (lag / max(len(mismatch) - part, 1))
    return np.where(now <= before / _CYCLE.closing_in, now / (1 - fall), np.inf)


def _is_least(sequence: Floats, lags: Indices, tolerance: Floats) -> Mask:
    """Near a flip, twice the period repeats long before the period does."""
    is_least = np.ones(len(lags), bool)
    for prime in {p for lag in np.unique(lags).tolist() for p in _primes_in(lag)}:
        some = (lags % prime == 0) & (lags > 0)
        shorter = _mismatch(sequence.compress(some, axis=-1), lags[some] // prime)
        is_least[some] &= shorter[-max(1, len(shorter) // 2) :].max(axis=0) > tolerance[some]
    return is_least


def _primes_in(number: int) -> list[int]:
    primes, divisor = [], 2
    while divisor * divisor <= number:
        while number % divisor == 0:
            primes.append(divisor)
            number //= divisor
        divisor += 1
    return primes + [number] * (number > 1)
