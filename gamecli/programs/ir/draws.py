"""Random draws as pure functions of a stream and a counter.

A draw therefore depends on no batch, chunk or order of work. Normal draws use only + - * / and
square roots, which round alike everywhere, so both engines give the same bits.
"""

import functools
import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gamecli.programs.ir.nodes import PI, ZERO, Node, call, make
from gamecli.programs.ir.op import Op

# SplitMix64 (Steele, Lea and Flood, 2014): an increment, then shifts and multipliers.
INCREMENT = 0x9E3779B97F4A7C15
ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))
BITS = 52
_WORD = 2**64 - 1


def uniform_from_words(stream: Any, counter: Any) -> Any:
    """A number strictly between 0 and 1 from two whole numbers, as ints or arrays of uint64."""
    x = (stream + counter * INCREMENT) & _WORD
    for shift, multiplier in ROUNDS:
        x = ((x ^ (x >> shift)) * multiplier) & _WORD
    return ((x >> (64 - BITS)) + 0.5) * 2.0**-BITS


def uniform_values(stream: NDArray[np.float64], counter: NDArray[np.float64]) -> Any:
    return uniform_from_words(np.uint64(stream), np.uint64(counter))


def shuffled(stream: Any, places: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """The rows at these places of an endless list, which has each row once in every `count`."""
    stream, places = np.broadcast_arrays(stream, places)
    passes, within = np.divmod(places.astype(np.int64), count)
    rows = np.empty(places.shape)
    for lane in range(places.shape[1]):
        for number in range(passes[0, lane], passes[-1, lane] + 1):
            own = passes[:, lane] == number
            rows[own, lane] = _order(int(stream[0, lane]), number, count)[within[own, lane]]
    return rows


@functools.lru_cache(maxsize=64)
def _order(stream: int, number: int, count: int) -> Any:
    # Counters from the top of their range, which no other draw reaches.
    counters = np.uint64(_WORD - number * count) - np.arange(count, dtype=np.uint64)
    return np.argsort(uniform_from_words(np.uint64(stream), counters)).astype(np.int32)


def streams(seed: int, starts: NDArray[np.int64]) -> NDArray[np.float64]:
    """The stream of each start, by its number."""
    key = np.random.SeedSequence(seed).generate_state(1, np.uint64) >> np.uint64(64 - BITS)
    return np.asarray(np.floor(uniform_from_words(key, starts.astype(np.uint64)) * 2.0**BITS))


def uniform(stream: Node, counter: Node) -> Node:
    return make(Op.UNIFORM, stream, counter)


def normal(u: Node, v: Node) -> Node:
    """Box and Muller's transform of two uniform draws, accurate to 1e-9."""
    root = u
    for _ in range(6):
        root = call("sqrt", root)
    # -2 log(u) = 256 atanh(s), and s is below 0.29.
    s = (1 - root) / (1 + root)
    radius = call("sqrt", 256 * _odd_series(s, [Fraction(1, 2 * i + 1) for i in range(9)]))
    sine = [Fraction((-1) ** i, math.factorial(2 * i + 1)) for i in range(8)]
    result: Node = radius * _odd_series(PI * (v - 0.5), sine)
    return result


def _odd_series(x: Node, coefficients: list[Fraction]) -> Node:
    result: Node = x * functools.reduce(lambda tail, c: c + x**2 * tail, coefficients[::-1], ZERO)
    return result
