"""Evaluating rates that are formulas in the step number."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gamecli.algorithms import STEP, Schedule
from gamecli.numeric import Floats
from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.programs.ir.nodes import as_node
from gamecli.programs.passes.flattening import flatten

# Schedules are evaluated on blocks of this many steps, which bounds the memory that is needed.
_STEPS_PER_BLOCK = 2**20


class UsableSteps(NamedTuple):
    """The numbers of steps for which an algorithm's rates can be followed, and still move it."""

    valid: int  # the steps before the first rate that is negative, infinite or undefined
    moving: int  # the valid steps up to and including the last that has a positive rate


def rates_at(rates: Sequence[float | Schedule], steps: Floats) -> Floats:
    """Return the value of each rate at each of these step numbers, with shape (rates, steps)."""
    nodes = [rate.node if isinstance(rate, Schedule) else as_node(rate) for rate in rates]
    return evaluate(flatten([STEP], nodes), steps[None])


@functools.lru_cache(maxsize=256)
def usable_steps(rates: tuple[float | Schedule, ...], steps: int) -> UsableSteps:
    """Return for how many of the first `steps` steps these rates are valid, and are not all zero.

    The valid steps end before the first at which any rate is negative, infinite or undefined. The
    moving steps end with the last valid one at which some rate is positive.
    """
    moving_steps = 0
    for begin in range(0, steps, _STEPS_PER_BLOCK):
        end = min(begin + _STEPS_PER_BLOCK, steps)
        values = rates_at(rates, np.arange(begin, end, dtype=float))
        is_valid = ((0 <= values) & (values < np.inf)).all(axis=0)
        is_valid_so_far = np.logical_and.accumulate(is_valid)
        moving_offsets = np.flatnonzero(is_valid_so_far & (values > 0).any(axis=0))
        if len(moving_offsets):
            moving_steps = begin + int(moving_offsets[-1]) + 1
        if not is_valid_so_far[-1]:
            return UsableSteps(begin + int(is_valid_so_far.sum()), moving_steps)
    return UsableSteps(steps, moving_steps)
