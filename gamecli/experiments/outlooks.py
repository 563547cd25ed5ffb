"""What a cell's schedules will still do, which says when its runs may be given an outcome."""

import functools
import math
import weakref
from dataclasses import replace

import numpy as np

from gamecli.algorithms import Algorithm, Schedule, Update, trace
from gamecli.algorithms.schedules import rates_at
from gamecli.config import Cell
from gamecli.numeric import Floats
from gamecli.outcomes.budget import Outlook

_STEPS_AT_ONCE = 2**20
# Past the end of patience a schedule is sampled at steps in this ratio, for as long as float64
# counts exactly. An outcome is tested again at every 256th sample, and at the extremes.
_SAMPLE_RATIO, _LAST_STEP, _SAMPLES_A_TRIAL = 1.01, 1e15, 256

# Whether the rule behind each update uses k outside its schedules, as an anchored rule does.
_reads_step_number = weakref.WeakKeyDictionary[Update, bool]()


def is_scheduled(cell: Cell) -> bool:
    """Whether the step changes with k in any way but by random draws."""
    assert cell.update
    if cell.update.is_random:
        return cell.update.reads_step_number
    return not cell.update.is_autonomous


def outlook_of(cell: Cell) -> Outlook:
    """Say from which steps a cell's runs may be labelled, and at which later ones to try them."""
    assert cell.update
    if cell.update.is_autonomous or cell.update.is_random:
        return Outlook()
    algorithm = cell.algorithm
    if cell.update not in _reads_step_number:
        unscheduled = trace(cell.update.game, _without_schedules(algorithm))
        _reads_step_number[cell.update] = not unscheduled.is_autonomous
    rates = tuple(rate for rate in algorithm.all_rates if isinstance(rate, Schedule))
    constant_from, falling_from, later_steps = _course_of(
        _schedules_of(algorithm), rates, cell.iterations + cell.patience
    )
    if _reads_step_number[cell.update]:
        return Outlook(math.inf, math.inf, later_steps)
    # A smaller step of plain descent is a mean of the larger step and no step, so a critical point
    # stays stable as the rate falls. That is false of other rules, and of a rate for each player.
    rule = algorithm.rule
    is_descent = rule.name == "gd" and rule.source is None and len(algorithm.rates) == 1
    return Outlook(
        constant_from,
        falling_from if is_descent else constant_from,
        later_steps if constant_from == math.inf else (),
    )


def _schedules_of(algorithm: Algorithm) -> tuple[Schedule, ...]:
    """Return the rates and options that are formulas in k, an inner rule's too."""
    return tuple(value for value in algorithm.settings().values() if isinstance(value, Schedule))


def _without_schedules(algorithm: Algorithm) -> Algorithm:
    """Return the algorithm with a number for each schedule. Tracing does not read that number."""
    options = dict(algorithm.options)
    for name, value in options.items():
        if isinstance(value, Algorithm):
            options[name] = _without_schedules(value)
        elif isinstance(value, Schedule):
            options[name] = 1.0
    return replace(algorithm, options=options, alpha=None if algorithm.alpha is None else 1.0)


@functools.lru_cache(maxsize=256)
def _course_of(
    schedules: tuple[Schedule, ...], rates: tuple[Schedule, ...], total: int
) -> tuple[float, float, tuple[int, ...]]:
    """Return the steps of the schedules' last change and last rise, and later steps to try.

    A change or a rise past the end of patience counts as one at infinity.
    """
    samples = _samples_after(total, rates)
    later_steps = _steps_to_try(schedules, samples)
    if not schedules:
        return 0, 0, later_steps
    last_change = last_rise = 0.0
    for begin in range(0, total, _STEPS_AT_ONCE):
        steps = np.arange(begin, min(begin + _STEPS_AT_ONCE + 1, total), dtype=float)
        changes = _changes(schedules, steps)
        last_change = steps[1:][(changes != 0).any(axis=0)].max(initial=last_change)
        last_rise = steps[1:][(changes > 0).any(axis=0)].max(initial=last_rise)
    changes = _changes(schedules, np.r_[total - 1, samples])
    if (changes != 0).any():
        last_change = math.inf
    if (changes > 0).any():
        last_rise = math.inf
    return last_change, last_rise, later_steps


def _changes(schedules: tuple[Schedule, ...], steps: Floats) -> Floats:
    """Return each schedule's change from step to step. It is NaN where an option is undefined."""
    with np.errstate(invalid="ignore"):
        return np.diff(rates_at(schedules, steps), axis=1)


def _samples_after(total: int, rates: tuple[Schedule, ...]) -> Floats:
    """Return ever sparser steps from `total` on, until a rate is negative or undefined."""
    powers = np.arange(0, math.log(_LAST_STEP / max(total, 1)), math.log(_SAMPLE_RATIO))
    steps = np.unique(np.round(max(total, 1) * np.exp(powers)))
    if not rates:
        return np.asarray(steps)
    values = rates_at(rates, steps)
    is_valid = ((values >= 0) & (values < np.inf)).all(axis=0)
    return np.asarray(steps[np.logical_and.accumulate(is_valid)])


def _steps_to_try(schedules: tuple[Schedule, ...], samples: Floats) -> tuple[int, ...]:
    """Choose a few of the samples, with the last and those where a schedule is most extreme."""
    if not len(samples):
        return ()
    chosen = {*range(_SAMPLES_A_TRIAL, len(samples), _SAMPLES_A_TRIAL), len(samples) - 1}
    for schedule in schedules:
        (values,) = rates_at([schedule], samples)
        # A test runs the steps just before its sample, so the last of equal values serves best.
        backwards = values[::-1]
        chosen |= {len(values) - 1 - int(i) for i in (backwards.argmin(), backwards.argmax())}
    return tuple(int(samples[i]) for i in sorted(chosen))
