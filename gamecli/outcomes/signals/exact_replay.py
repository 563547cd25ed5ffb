"""How far from its start a run in floats can be trusted to follow the exact one."""

import numpy as np

from gamecli.engine import Engine, EngineName, engine_for
from gamecli.engine.tangents import Tangents
from gamecli.numeric import Floats, Indices
from gamecli.outcomes.tolerances import TOLERANCES


def last_exact_iterates(
    engine: Engine, start: Floats, settings: Floats, steps_taken: int
) -> tuple[Floats, Indices]:
    """Replay each run for the last iterate that rounding cannot have misplaced, and its step.

    The step's Jacobian carries a small error along from `start`, which is (variables, runs). If the
    error grows greatly, the start's digits are used up. If it shrinks greatly, rounding may merge
    points that differ. Either ends a run's replay, as an underflow does.

    A step may also remove the error altogether, as a projection onto a corner does. If no term was
    lost to rounding, that step is exact, and the replay goes on with a fresh error. At most the
    first few hundred of the `steps_taken` steps are replayed.
    """
    tolerances = TOLERANCES.perturbation
    variable_count, lane_count = start.shape
    # The steps are taken one by one, so compiling the Jacobian would not repay itself.
    engine = engine_for(EngineName.NUMPY, engine.dynamics, lane_count, engine.monitor)
    state = engine.restart(start, settings)
    exact_iterates = state.iterate.copy()
    exact_steps = np.zeros(lane_count, np.int64)

    lanes = np.arange(lane_count)
    fresh_error = np.random.default_rng(0).uniform(1, 2, (variable_count, 1))
    error = np.zeros_like(state.iterate_and_memory)  # in the iterate, and then in the memory
    for _ in range(min(tolerances.max_exact_steps, steps_taken)):
        iterate_error = error[:variable_count]
        error[:variable_count] = np.where(iterate_error == 0, fresh_error, iterate_error)
        tangents = Tangents.of(engine, state, error[None])
        if tangents is None or not len(lanes):
            break
        saturates = tangents.engine.step_saturates(tangents.state)
        error_length = np.exp(tangents.measure_growth(1)[0])
        error = error_length * tangents.directions[0]

        gain = abs(error[:variable_count])
        is_removed = gain == 0
        is_moderate = (gain > tolerances.least_error_gain) & (gain < tolerances.greatest_error_gain)
        is_removed_by_rounding = is_removed.any(axis=0)
        if is_removed_by_rounding.any():
            is_removed_by_rounding &= engine.step_absorbs(state)
        is_exact = ~saturates & (is_moderate | is_removed).all(axis=0) & ~is_removed_by_rounding

        engine.advance(state, 1)
        state = state.take(is_exact)
        error = error[:, is_exact]
        lanes = lanes[is_exact]
        exact_iterates[:, lanes] = state.iterate
        exact_steps[lanes] += 1
    return exact_iterates, exact_steps
