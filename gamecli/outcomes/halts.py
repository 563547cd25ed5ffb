"""Why a lane could not take its next step: it diverged, or an operation failed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gamecli.engine import Dynamics
from gamecli.outcomes.labels import Detail, Outcome
from gamecli.programs.numeric import Floats
from gamecli.programs.operations import OPERATIONS
from gamecli.programs.program import Program

# A run has grown once it passes this multiple of its start's size, taken as at least 1.
GROWTH = 1e6
# Past this size an iterate is not modest, wherever it started.
MODEST = 1e12


def size_of(points: Floats) -> Floats:
    """The largest coordinate of each column."""
    return np.asarray(abs(points).max(axis=0))


def has_grown(size: Floats, start: Floats) -> NDArray[np.bool_]:
    return np.asarray(size / GROWTH > np.maximum(size_of(start), 1))


def explain_halts(
    dynamics: Dynamics, lanes: Floats, start: Floats
) -> tuple[NDArray[np.int8], NDArray[np.int8]]:
    """The outcome and the detail of each halted lane."""
    reach = size_of(lanes[dynamics.z])
    cause = np.full(len(reach), Detail.none, np.int8)
    suspects = np.flatnonzero(~has_grown(reach, start))
    for portion in dynamics.step.in_portions(len(suspects)):
        some = suspects[portion]
        values, blames = _trace_step(dynamics, lanes[:, some])
        state = dynamics.step.outputs[1 : 1 + dynamics.state.stop]
        cause[some] = _first_blame([blames[i] for i in state])
        # A point that the rule probes counts as an iterate: RK4's can overflow within one step.
        for probe in (values[i] for i in dynamics.step.outputs[1 + dynamics.changing :]):
            reach[some] = np.maximum(reach[some], np.where(np.isfinite(probe), abs(probe), 0))
    cause[(cause == Detail.overflow) & (has_grown(reach, start) | (reach > MODEST))] = Detail.none
    return np.where(cause, Outcome.failed, Outcome.diverged).astype(np.int8), cause


def _trace_step(dynamics: Dynamics, lanes: Floats) -> tuple[list[Any], list[Any]]:
    """A rule's first memory may be at fault before any step is taken."""
    start = np.vstack([lanes[dynamics.z], lanes[dynamics.changing :]])
    blames = _trace_blame(dynamics.begin, start, [])[1]
    first = [
        blames[i] * ~np.isfinite(row) for i, row in zip(dynamics.begin.outputs, lanes, strict=False)
    ]
    return _trace_blame(dynamics.step, lanes, first)


def _trace_blame(program: Program, lanes: Floats, blames: list[Any]) -> tuple[list[Any], list[Any]]:
    """Every instruction's value, and where that is not finite, the first fault behind it."""
    values, blames = program.values(lanes), blames + [0] * (len(lanes) - len(blames))
    for (op, positions, payload), value in zip(
        program.instructions[len(lanes) :], values[len(lanes) :], strict=True
    ):
        args, inherited = [values[i] for i in positions], [blames[i] for i in positions]
        if op == "where":
            inherited = [np.where(args[0], inherited[1], inherited[2])]
        if op == "require":  # outside a domain, it is no matter what became of the guarded value
            inherited = [np.where(args[1] | (payload != "domain"), inherited[0], 0)]
        finite = np.isfinite(value).all(axis=0) if op == "solve" else np.isfinite(value)
        own = _own_fault(op, payload, args, value)
        blames.append(np.where(finite, 0, _first_blame([*inherited, own])))
    return values, blames


def _own_fault(op: str, payload: Any, args: list[Any], value: Any) -> Any:
    fault = "overflow" if op == "constant" else payload if op == "require" else OPERATIONS[op].fault
    if isinstance(fault, str):
        return Detail[fault]
    cases = fault(value, *args)
    return np.select([*cases.values()], [Detail[name] for name in cases], Detail.overflow)


def _first_blame(blames: list[Any]) -> Any:
    first = blames[-1]
    for blame in blames[-2::-1]:
        first = np.where(blame, blame, first)
    return first
