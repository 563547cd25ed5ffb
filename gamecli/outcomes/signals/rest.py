"""Whether a run has come to rest, and whether that is at a critical point of the game."""

import functools
from collections.abc import Callable, Iterable

import numpy as np

from gamecli.engine import Engine, State
from gamecli.numeric import Floats, Mask
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import Round, size_of

_REST = TOLERANCES.rest

_STEPS_AHEAD = 4.0 ** np.arange(2, 16)
_MOST_AXES, _RANDOM_DIRECTIONS = 200, 8


def is_still(now: Floats, before: Floats, negligible: Floats, rounding: Floats) -> Mask:
    """The motion is down to rounding, or negligible and still shrinking."""
    return (now <= rounding) | ((now <= negligible) & (now <= before / _REST.shrinkage))


def is_jitter(now: Floats, before: Floats, noise: Floats) -> Mask:
    """The motion is other coordinates' rounding: near their noise, and steady."""
    return (now <= _REST.jitter * noise) & (before / _REST.shrinkage <= now) & (now <= before)


def _memory_motion(last: Round, tolerance: float) -> tuple[Mask, Mask]:
    """The entries that have settled, and the others that do not decay, such as a counter."""
    now, before = last.later.span.memory, last.earlier.span.memory
    settled = now <= np.maximum(tolerance * last.whole.span.memory, last.rounding.memory)
    return settled, ~settled & (now >= before * _REST.no_decay)


def scale_of(last: Round) -> Floats:
    """Return the size of each iterate, or of its whole travel if that is greater."""
    return np.maximum(size_of(last.later.magnitude.iterate), size_of(last.whole.span.iterate))


def may_be_noise(last: Round) -> Mask:
    """The motion is faint, and not dying away."""
    before = size_of(last.earlier.span.iterate)
    return (last.size <= _REST.faint * scale_of(last)) & (last.size > before / _REST.shrinkage)


def is_at_rest(last: Round, tolerance: float, has_schedule: bool = False) -> Mask:
    """The iterate has stopped, and no memory is decaying towards waking it."""
    now, before, travel = (w.span.iterate for w in (last.later, last.earlier, last.whole))
    # Just after a large move, a coordinate may be tiny only because it has yet to grow.
    is_calm = size_of(before) <= _REST.calm * size_of(travel)
    still = is_still(now, before, tolerance * travel * is_calm, last.rounding.iterate)
    still |= is_jitter(now, before, last.noise) & is_calm
    if has_schedule:  # Under a falling rate, a run nears its limit only as a power of k.
        is_negligible = now <= _REST.converged_early * travel * is_calm
        still |= is_negligible & (now <= before / _REST.shrinkage_under_schedule)
    settled, drifting = _memory_motion(last, tolerance)
    return np.asarray(still.all(axis=0) & (settled | drifting).all(axis=0))


def will_wake(engine: Engine, state: State, last: Round, tolerance: float, among: Mask) -> Mask:
    """Whether drifting memory, such as a weight's logarithm, would move the iterate in time."""
    drifting = _memory_motion(last, tolerance)[1]
    wakes = among & drifting.any(axis=0)
    if wakes.any():
        state, following = state.take(wakes), state.take(wakes)
        engine.advance(following, 1)
        drift = (following.memory - state.memory) * drifting[:, wakes]
        furthest = np.zeros(len(state))
        for steps in _STEPS_AHEAD:
            ahead = state.copy()
            ahead.memory[:] += steps * drift
            engine.advance(ahead, 2)
            furthest = np.fmax(furthest, size_of(ahead.iterate - state.iterate))
        wakes[wakes] = furthest > _REST.waking * scale_of(last)[wakes]
    return np.asarray(wakes)


def blur_of(last: Round) -> Floats:
    """How far the true limit of a lane at rest may be from its iterate."""
    return _REST.blur_of_motion * last.size + least_blur_of(last)


def least_blur_of(last: Round) -> Floats:
    """Return the uncertainty that each lane's size and travel leave, even if it repeats exactly."""
    size, travel = size_of(last.later.high.iterate), size_of(last.whole.span.iterate)
    return _REST.blur_of_size * size + _REST.blur_of_travel * travel


def is_held(xi: Floats, rates: Floats, noise: Floats) -> Mask:
    """The rule rests against a pull. Steps too small for float64 to take do not count."""
    is_pulled = size_of(rates * xi) > _REST.clear_pull * noise
    return np.asarray(is_pulled | ((rates == 0) & (xi != 0)).any(axis=0))


def _directions(size: int) -> Iterable[Floats]:
    """Return the axes; or if those are many, the diagonal and a few random directions.

    The random entries differ in size, since entries of one size cancel in a sparse row of H.
    """
    if size <= _MOST_AXES:
        return np.eye(size)
    rng = np.random.default_rng(0)
    return [np.ones(size), *rng.uniform(-1, 1, (_RANDOM_DIRECTIONS, size))]


def is_critical(engine: Engine, limits: Floats, blur: Floats, state: State) -> Mask:
    """Whether the projected xi is no larger at each limit than it varies within its blur."""
    xi = engine.field(limits, state)
    rates = np.fmax(engine.rates(state, 0), engine.rates(state, state.k - 1))
    least_length = _REST.least_probe * size_of(limits) / (size_of(xi) + 1e-200)
    length = np.maximum(size_of(rates), least_length)

    residual = functools.partial(engine.residual, state=state, length=length)
    at_limit, variation = residual(limits), np.zeros_like(limits)
    for direction in _directions(len(limits)):
        changes = (abs(residual(limits + np.outer(direction, d)) - at_limit) for d in (blur, -blur))
        variation += np.nan_to_num(np.fmax(*changes))
    critical = np.asarray((abs(at_limit) <= variation).all(axis=0))
    flat = np.flatnonzero(critical & (xi == 0).any(axis=0) & (variation == 0).any(axis=0))
    critical[flat] = ~engine.field_saturates(limits[:, flat], state.take(flat))
    if engine.dynamics.has_kinked_losses and len(lanes := np.flatnonzero(critical)):
        critical[lanes] = ~_slopes_through_a_kink(
            functools.partial(engine.residual, state=state.take(lanes), length=length[lanes]),
            limits[:, lanes],
            np.maximum(blur[lanes], _REST.least_blur),
        )
    return critical


def _slopes_through_a_kink(
    residual: Callable[[Floats], Floats], limits: Floats, blur: Floats
) -> Mask:
    """Whether a loss has slopes of one sign on both sides of a limit, which xi at the limit lacks.

    So it is for relu(x) - relu(-x)/10, whose two kinks each get the slope 0 at 0.
    """
    at_limit = residual(limits)

    def jumps_to_one_sign(direction: Floats) -> Mask:
        move, sides = np.outer(direction, blur), []
        for sign in (1, -1):
            far, near = residual(limits + sign * move), residual(limits + sign * move / 2)
            has_jumped = abs(far - at_limit) > _REST.jump * abs(far - near)
            sides.append(np.sign(far) * has_jumped)
        return np.asarray(sides[0] * sides[1] > 0)

    # Only a variable's own axis shows its slopes. Other directions suggest which axes to try.
    suspects = np.zeros(len(limits), bool)
    for direction in _directions(len(limits)):
        suspects |= jumps_to_one_sign(direction).any(axis=1)
    found = np.zeros(len(blur), bool)
    for i in np.flatnonzero(suspects)[:_MOST_AXES]:
        found |= jumps_to_one_sign(np.eye(1, len(limits), i)[0])[i]
    return found
