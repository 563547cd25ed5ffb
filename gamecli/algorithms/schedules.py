"""Rates that are formulas in the step number."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gamecli.algorithms import STEP, Schedule
from gamecli.numeric import Floats
from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.programs.ir.nodes import lift
from gamecli.programs.passes.flattening import flatten

_STEPS_AT_ONCE = 2**20


class Reach(NamedTuple):
    valid: int  # steps before the first rate that is negative or undefined
    moving: int  # of those, the steps up to the last positive rate


def rates_at(rates: Sequence[float | Schedule], steps: Floats) -> Floats:
    """One row for each rate."""
    nodes = [rate.node if isinstance(rate, Schedule) else lift(rate) for rate in rates]
    return evaluate(flatten([STEP], nodes), steps[None])


@functools.lru_cache(maxsize=256)
def reach_of(rates: tuple[float | Schedule, ...], steps: int) -> Reach:
    """How many of so many steps these rates can be followed for."""
    moving = 0
    for begin in range(0, steps, _STEPS_AT_ONCE):
        values = rates_at(rates, np.arange(begin, min(begin + _STEPS_AT_ONCE, steps), dtype=float))
        valid = np.logical_and.accumulate(((0 <= values) & (values < np.inf)).all(axis=0))
        if len(positive := np.flatnonzero(valid & (values > 0).any(axis=0))):
            moving = begin + int(positive[-1]) + 1
        if not valid[-1]:
            return Reach(begin + int(valid.sum()), moving)
    return Reach(steps, moving)
