"""Looking inside one step: which operation broke it, and what rounding did to it."""

from typing import Any, NamedTuple

import numpy as np

from gamecli.engine.dynamics import Dynamics
from gamecli.engine.state import State
from gamecli.numeric import EPSILON, Floats, Indices, Mask
from gamecli.programs.ir.op import Fault, Op
from gamecli.programs.ir.operations import OPERATIONS
from gamecli.programs.ir.program import VIEWS, Program

# A blame is a place in this list.
FAULTS: list[Fault | None] = [None, *Fault]
_TRIALS = 3


class Halts(NamedTuple):
    blame: Indices
    # The largest coordinate of the iterate or a probed point: RK4's can overflow within one step.
    reach: Floats


def explain_halts(dynamics: Dynamics, state: State) -> Halts:
    step = dynamics.probing_step
    blame, reach = np.zeros(len(state), np.int64), abs(state.iterate).max(axis=0)
    for some in step.in_portions(len(state)):
        values, blames = _trace_step(dynamics, state.like(state.rows[:, some]))
        changed = step.outputs[1 : 1 + dynamics.pieces]
        blame[some] = _first_blame([_in_any_entry(blames[i]) for i in changed])
        for probe in (values[i] for i in step.outputs[1 + dynamics.pieces :]):
            reach[some] = np.maximum(
                reach[some], _in_any_entry(np.where(np.isfinite(probe), abs(probe), 0))
            )
    return Halts(blame, reach)


def _in_any_entry(value: Any) -> Any:
    """The greatest over an array's entries, for each lane."""
    return np.max(value, axis=tuple(range(np.ndim(value) - 1)))


def _trace_step(dynamics: Dynamics, state: State) -> tuple[list[Any], list[Any]]:
    """A rule's first memory may be at fault before any step is taken."""
    blames = _trace_blame(dynamics.begin, np.vstack([state.iterate, state.settings]), [])[1]
    rows = zip(dynamics.begin.outputs, dynamics.step.arguments(state.rows), strict=False)
    return _trace_blame(
        dynamics.probing_step, state.rows, [blames[i] * ~np.isfinite(r) for i, r in rows]
    )


def _trace_blame(program: Program, lanes: Floats, blames: list[Any]) -> tuple[list[Any], list[Any]]:
    """Every instruction's value, and where that is not finite, the first fault behind it."""
    values, inputs = program.values(lanes), program.inputs
    blames = blames + [0] * (inputs - len(blames))
    for (op, positions, payload, shape), value in zip(
        program.instructions[inputs:], values[inputs:], strict=True
    ):
        args, inherited = [values[i] for i in positions], [blames[i] for i in positions]
        if positions and not OPERATIONS[op].is_elementwise:
            inherited = [_in_any_entry(blame) for blame in inherited]
        if op == Op.WHERE:
            inherited = [np.where(args[0], inherited[1], inherited[2])]
        if op == Op.REQUIRE:  # outside a domain, it is no matter what became of the guarded value
            inherited = [np.where(args[1] | (payload != Fault.DOMAIN), inherited[0], 0)]
        finite = (
            np.isfinite(value).all(axis=0)
            if op in (Op.SOLVE, Op.LOOP) and not shape
            else np.isfinite(value)
        )
        own = _own_blame(op, payload, args, value)
        blames.append(np.where(finite, 0, _first_blame([*inherited, own])).astype(np.int8))
    return values, blames


def _own_blame(op: str, payload: Any, args: list[Any], value: Any) -> Any:
    fault = (
        Fault.OVERFLOW
        if op == Op.CONSTANT
        else payload
        if op == Op.REQUIRE
        else OPERATIONS[op].fault
    )
    if not callable(fault):
        return FAULTS.index(fault)
    cases = fault(value, *args)
    return np.select([*cases.values()], [*map(FAULTS.index, cases)], FAULTS.index(Fault.OVERFLOW))


def _first_blame(blames: list[Any]) -> Any:
    first = blames[-1]
    for blame in blames[-2::-1]:
        first = np.where(blame, blame, first)
    return first


def step_noise(dynamics: Dynamics, state: State) -> Floats:
    """How far rounding inside one step moves each entry of the phase, as a few trials find it."""
    step, noise = dynamics.step, np.zeros_like(state.phase)
    places = [place for place in step.places(range(dynamics.pieces)) if place.stop <= len(noise)]
    for some in step.in_portions(len(state)):
        computed = step.values(state.rows[:, some])
        for trial in range(_TRIALS):
            disturbed = _disturbed(step, computed, np.random.default_rng(trial))
            for place, i in zip(places, step.outputs[1:], strict=False):
                change = np.broadcast_to(
                    abs(disturbed[i] - computed[i]),
                    (*step.instructions[i].shape, len(noise[0, some])),
                )
                noise[place, some] = np.fmax(
                    noise[place, some], change.reshape(-1, change.shape[-1])
                )
            del disturbed
    return noise


def _disturbed(program: Program, computed: list[Any], rng: np.random.Generator) -> list[Any]:
    """The values with each result off in its last digit, and the branches as they were."""
    factors = 1 + EPSILON * rng.choice([-1, 1], len(computed))
    values: list[Any] = []
    for instruction, value, factor in zip(program.instructions, computed, factors, strict=True):
        if instruction.args and OPERATIONS[instruction.op].has_derivative:
            value = instruction.apply(values)
            value = value if instruction.op in VIEWS else value * factor
        values.append(value)
    return values


def saturates(program: Program, inputs: Floats) -> Mask:
    """Whether a function has rounded to its asymptote, or a product to zero."""
    found = np.zeros(inputs.shape[1], bool)
    for some in program.in_portions(len(found)):
        values = program.values(inputs[:, some])
        for (op, positions, _, _), value in zip(program.instructions, values, strict=True):
            if op == Op.MUL:
                a, b = (values[i] for i in positions)
                found[some] |= _in_any_entry((value == 0) & (a != 0) & (b != 0))
            elif positions and OPERATIONS[op].asymptotes:
                found[some] |= _in_any_entry(np.isin(value, OPERATIONS[op].asymptotes))
    return found


def absorbs(program: Program, inputs: Floats) -> Mask:
    """Whether a sum or a difference has lost the whole of one of its terms to rounding."""
    found = np.zeros(inputs.shape[1], bool)
    for lanes in program.in_portions(len(found)):
        values = program.values(inputs[:, lanes])
        for op, positions, _, _ in program.instructions:
            if op in (Op.ADD, Op.SUB):
                a, b = (abs(values[i]) for i in positions)
                smaller, larger = np.minimum(a, b), np.maximum(a, b)
                found[lanes] |= _in_any_entry((smaller > 0) & (smaller < EPSILON * larger))
    return found
