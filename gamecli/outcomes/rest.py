"""Whether a run has come to rest, and whether that is at a critical point of the game."""

import numpy as np

from gamecli.engine import Engine, State
from gamecli.outcomes.windows import Round, size_of
from gamecli.programs.numeric import Floats, Mask

# An entry has converged when its motion is this part of all its travel:
CONVERGED_EARLY = 1e-13  # while there are steps left
CONVERGED_AT_LAST = 1e-6  # when there are none
_SHRINKAGE = 4  # and it still falls by this factor from one window to the next
_JITTER = 8  # motion of this many times the rounding is no motion, if it does not grow
_NO_DECAY = 1 - 1e-9
# A limit is uncertain by these multiples of the last motion, its own size and the way travelled.
_BLUR_OF_MOTION, BLUR_OF_SIZE, _BLUR_OF_TRAVEL = 10, 1e-11, 1e-9
_CLEAR_PULL = 100  # a step of this many times the rounding would have been taken
_LEAST_PROBE = 1e-6  # of the limit's size: a step that rounding cannot swallow


def is_still(now: Floats, before: Floats, negligible: Floats, rounding: Floats) -> Mask:
    """The motion is down to rounding, or negligible and still shrinking."""
    return (now <= rounding) | ((now <= negligible) & (now <= before / _SHRINKAGE))


def is_jitter(now: Floats, before: Floats, noise: Floats) -> Mask:
    """The motion is other coordinates' rounding: near their noise, and steady."""
    return (now <= _JITTER * noise) & (before / _SHRINKAGE <= now) & (now <= before)


def is_drifting(now: Floats, before: Floats) -> Mask:
    """Memory that does not decay, such as a counter."""
    return now >= before * _NO_DECAY


def is_at_rest(last: Round, tolerance: float) -> Mask:
    """The iterate has stopped, and its memory is not on its way to waking it."""
    now, before, travel = last.later.span, last.earlier.span, last.whole.span
    still = is_still(now.iterate, before.iterate, tolerance * travel.iterate, last.rounding.iterate)
    still |= is_jitter(now.iterate, before.iterate, last.noise)
    spent = now.memory <= np.maximum(tolerance * travel.memory, last.rounding.memory)
    spent |= is_drifting(now.memory, before.memory)
    return np.asarray(still.all(axis=0) & spent.all(axis=0))


def blur_of(last: Round) -> Floats:
    """How far the true limit of a lane at rest may be from its iterate."""
    return (
        _BLUR_OF_MOTION * last.size
        + BLUR_OF_SIZE * size_of(last.later.high.iterate)
        + _BLUR_OF_TRAVEL * size_of(last.whole.span.iterate)
    )


def is_held(xi: Floats, rates: Floats, noise: Floats) -> Mask:
    """The rule rests against a pull. Steps too small for float64 to take do not count."""
    is_pulled = size_of(rates * xi) > _CLEAR_PULL * noise
    return np.asarray(is_pulled | ((rates == 0) & (xi != 0)).any(axis=0))


def is_critical(engine: Engine, limits: Floats, blur: Floats, state: State) -> Mask:
    """Whether the projected xi is no larger at each limit than it varies within its blur."""
    xi, rates = engine.field(limits, state)
    length = np.maximum(size_of(rates), _LEAST_PROBE * size_of(limits) / (size_of(xi) + 1e-200))

    def residual(points: Floats) -> Floats:
        xi = engine.field(points, state)[0]
        return points - engine.project(points - length * xi) if engine.dynamics.projection else xi

    at_limit, variation = residual(limits), np.zeros_like(limits)
    for direction in np.eye(len(limits)):
        changes = (abs(residual(limits + np.outer(direction, d)) - at_limit) for d in (blur, -blur))
        variation += np.nan_to_num(np.fmax(*changes))
    critical = np.asarray((abs(at_limit) <= variation).all(axis=0))
    flat = np.flatnonzero(critical & (xi == 0).any(axis=0) & (variation == 0).any(axis=0))
    critical[flat] = ~engine.field_saturates(limits[:, flat], state.take(flat))
    return critical
