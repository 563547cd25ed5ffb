"""Whether a rest point of an algorithm is a critical point of the game."""

import numpy as np

from gamecli.engine import Dynamics
from gamecli.outcomes.halts import size_of
from gamecli.outcomes.windows import Mask
from gamecli.programs.numeric import Floats
from gamecli.programs.numpy_printer import evaluate
from gamecli.programs.operations import OPERATIONS
from gamecli.programs.program import Program


def field_at(dynamics: Dynamics, points: Floats, lanes: Floats) -> tuple[Floats, Floats]:
    """xi and the first rates, at one point for each lane."""
    values = evaluate(dynamics.field, np.vstack([points, lanes[dynamics.changing :]]))
    return values[: dynamics.size], values[dynamics.size :]


def is_critical(dynamics: Dynamics, limits: Floats, blur: Floats, lanes: Floats) -> Mask:
    """Whether the projected xi is no larger at each limit than it varies within its blur."""
    xi, rates = field_at(dynamics, limits, lanes)
    # Long enough a step that rounding cannot swallow it.
    length = np.maximum(size_of(rates), 1e-6 * size_of(limits) / (size_of(xi) + 1e-200))

    def residual(points: Floats) -> Floats:
        xi = field_at(dynamics, points, lanes)[0]
        if dynamics.projection is None:
            return xi
        return points - evaluate(dynamics.projection, points - length * xi)

    at_limit, variation = residual(limits), np.zeros_like(limits)
    for direction in np.eye(dynamics.size):
        changes = (abs(residual(limits + np.outer(direction, d)) - at_limit) for d in (blur, -blur))
        variation += np.nan_to_num(np.fmax(*changes))
    critical = np.asarray((abs(at_limit) <= variation).all(axis=0))
    flat = np.flatnonzero(critical & (xi == 0).any(axis=0) & (variation == 0).any(axis=0))
    inputs = np.vstack([limits[:, flat], lanes[dynamics.changing :, flat]])
    for portion in dynamics.field.in_portions(len(flat)):
        critical[flat[portion]] = ~_saturates(dynamics.field, inputs[:, portion])
    return critical


def _saturates(program: Program, inputs: Floats) -> Mask:
    """Whether a function has rounded to its asymptote, which makes xi zero where it is not."""
    saturated = np.zeros(inputs.shape[1], bool)
    for (op, _, _), value in zip(program.instructions, program.values(inputs), strict=True):
        if op in OPERATIONS:
            saturated |= np.isin(value, OPERATIONS[op].asymptotes)
    return saturated
