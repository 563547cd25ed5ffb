"""Looking inside one step: which operation broke it, and what rounding did to it."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamecli.engine.dynamics import Dynamics
from gamecli.engine.state import State
from gamecli.numeric import EPSILON, Floats, Indices, Mask, common_lane_count
from gamecli.programs.backends.loops import CountedLoop
from gamecli.programs.backends.numpy_printer import evaluate, store_in_rows
from gamecli.programs.ir.op import Fault, Op
from gamecli.programs.ir.operations import OPERATIONS
from gamecli.programs.ir.program import VIEWS, Instruction, Program

# What an instruction computes: an array of floats or truth values whose last axis runs over the
# lanes, or one number or truth value for all lanes. Which it is depends on the operation.
_Value: TypeAlias = Any
# A fault code for each entry of a value in each lane, or one code for all.
_FaultCodes: TypeAlias = NDArray[np.integer] | int

# A fault code is an index into this list, so 0 means no fault.
FAULTS: list[Fault | None] = [None, *Fault]
# The number of random perturbations from which a step's rounding error is estimated.
_NOISE_TRIALS = 3
# The operations whose arguments may be indices.
_READING_INDICES = (Op.TAKE, Op.PUT, Op.SPARSE_PRODUCT, Op.COUNTED_LOOP)


class FailureDiagnosis(NamedTuple):
    """Why the next step of each lane is not finite, and how far out that step went."""

    fault_codes: Indices  # each lane's fault, as an index into FAULTS
    # The largest magnitude of a coordinate of the iterate, or of a point where the rule evaluated
    # the game. Those points matter since, as in RK4, they can overflow within one step.
    largest_coordinate: Floats


class _FaultTrace(NamedTuple):
    """The value of each instruction of a program, and the faults behind its non-finite entries."""

    values: list[_Value]
    codes: list[_FaultCodes]


def diagnose_failures(dynamics: Dynamics, state: State) -> FailureDiagnosis:
    """Replay each run's next step, and find the first fault, such as an overflow, that spoils it.

    Also find the largest finite coordinate of the run's iterate and of the points (probes) where
    the step evaluates the game. By that the caller tells divergence from an overflow in a
    subexpression.
    """
    step = dynamics.probing_step
    # The outputs are those of the plain step, and then the points of evaluation.
    probes_start = len(dynamics.step.outputs)
    state_outputs, probe_outputs = step.outputs[1:probes_start], step.outputs[probes_start:]

    fault_codes = np.zeros(len(state), np.int64)
    largest = abs(state.iterate).max(axis=0)
    for lanes in step.lane_blocks(len(state)):
        trace = _trace_step_faults(dynamics, state.with_rows(state.rows[:, lanes]))
        fault_codes[lanes] = _first_fault([_max_per_lane(trace.codes[i]) for i in state_outputs])
        for i in probe_outputs:
            probe = trace.values[i]
            finite_magnitudes = np.where(np.isfinite(probe), abs(probe), 0)
            largest[lanes] = np.maximum(largest[lanes], _max_per_lane(finite_magnitudes))
    return FailureDiagnosis(fault_codes, largest)


def _max_per_lane(value: _Value) -> _Value:
    """Return the maximum over all axes but the last, the axis of runs. For a mask, it is `any`."""
    entry_axes = tuple(range(np.ndim(value) - 1))
    return np.max(value, axis=entry_axes) if entry_axes else value


def _trace_step_faults(dynamics: Dynamics, state: State) -> _FaultTrace:
    """Return the values in each run's next step, and the cause of each non-finite value.

    The state itself may be non-finite, if computing the rule's initial memory failed. The causes
    for those entries are found by initialising the state again from its iterate.
    """
    initialise = dynamics.initialise
    initial = _trace_faults(initialise, np.vstack([state.iterate, state.settings]), [])
    step_inputs = dynamics.step.input_views(state.rows)
    input_codes: list[_FaultCodes] = [
        np.where(np.isfinite(value), 0, initial.codes[position])
        for position, value in zip(initialise.outputs, step_inputs, strict=False)
    ]
    return _trace_faults(dynamics.probing_step, state.rows, input_codes)


def _trace_faults(program: Program, inputs: Floats, input_codes: list[_FaultCodes]) -> _FaultTrace:
    """Run a program on each column of `inputs`, and find the cause of every non-finite value.

    A finite entry gets the fault code 0. Any other inherits the first fault among its arguments, or
    if they have none, gets the fault of its own operation. `input_codes` gives the faults of the
    first inputs, and the rest have none.
    """
    values = program.values(inputs)
    codes = input_codes + [0] * (program.inputs - len(input_codes))
    for position in range(program.inputs, len(program.instructions)):
        instruction, value = program.instructions[position], values[position]
        args = [values[i] for i in instruction.args]
        inherited = _inherited_faults(instruction, args, [codes[i] for i in instruction.args])
        is_finite = np.isfinite(value)
        if instruction.op in (Op.SOLVE, Op.LOOP) and not instruction.shape:
            # These yield several scalars along the first axis, which fail together.
            is_finite = is_finite.all(axis=0)
        if instruction.op == Op.COUNTED_LOOP:
            inherited.append(_first_fault_in_passes(instruction.value, args))
        cause = _first_fault([*inherited, _operation_fault(instruction, args, value)])
        codes.append(np.where(is_finite, 0, cause).astype(np.int8))
    return _FaultTrace(values, codes)


def _first_fault_in_passes(loop: CountedLoop, args: list[_Value]) -> _FaultCodes:
    """Replay a loop from its arguments, and return the first fault in each lane's outputs."""
    body = loop.body
    input_rows = body.row_slices(range(body.inputs))
    number_row, *state_rows = input_rows[loop.captured_count :]
    inputs = np.empty((input_rows[-1].stop, common_lane_count(args)))
    store_in_rows(args, [*input_rows[: loop.captured_count], *state_rows], inputs)
    faults: _FaultCodes = 0
    for number in range(loop.count):
        inputs[number_row] = number
        outputs = evaluate(body, inputs)
        if (~np.isfinite(outputs).all(axis=0) & (faults == 0)).any():
            codes = _trace_faults(body, inputs, []).codes
            faults = _first_fault([faults, *(_max_per_lane(codes[i]) for i in body.outputs)])
        if np.all(faults):
            break
        inputs[number_row.stop :] = outputs[: loop.state_size]
    return faults


def _inherited_faults(
    instruction: Instruction, args: list[_Value], arg_codes: list[_FaultCodes]
) -> list[_FaultCodes]:
    """Return the fault codes of an instruction's arguments that can have spoiled its result.

    A code says why an entry is not finite, and is 0 for a finite one. An elementwise operation
    inherits codes entry by entry, and any other from all the entries.
    """
    if args and not OPERATIONS[instruction.op].is_elementwise:
        arg_codes = [_max_per_lane(codes) for codes in arg_codes]
    if instruction.op == Op.WHERE:
        # Only the branch that is taken matters.
        return [np.where(args[0], arg_codes[1], arg_codes[2])]
    if instruction.op == Op.REQUIRE:
        # Outside a function's domain, it does not matter what became of the guarded value.
        condition_holds = args[1]
        guarded_value_matters = condition_holds | (instruction.value != Fault.DOMAIN)
        return [np.where(guarded_value_matters, arg_codes[0], 0)]
    return arg_codes


def _operation_fault(instruction: Instruction, args: list[_Value], result: _Value) -> _FaultCodes:
    """Return the code of the fault to blame if this operation makes its result non-finite.

    A code is an index into `FAULTS`. REQUIRE is a guard that names its own fault. Most other
    operations can fail in only one way. For the rest, such as division, the fault depends on the
    arguments, and is an overflow unless one of the operation's special cases holds.
    """
    if instruction.op == Op.CONSTANT:
        return FAULTS.index(Fault.OVERFLOW)
    if instruction.op == Op.REQUIRE:
        return FAULTS.index(instruction.value)
    fault = OPERATIONS[instruction.op].fault
    if not callable(fault):
        return FAULTS.index(fault)
    conditions = fault(result, *args)
    codes = [FAULTS.index(case) for case in conditions]
    return np.select(list(conditions.values()), codes, default=FAULTS.index(Fault.OVERFLOW))


def _first_fault(candidates: list[_FaultCodes]) -> _FaultCodes:
    """Return, entry by entry, the first nonzero fault code among the candidates, or else 0."""
    first = candidates[-1]
    for codes in reversed(candidates[:-1]):
        first = np.where(codes, codes, first)
    return first


def step_noise(dynamics: Dynamics, state: State) -> Floats:
    """Estimate the rounding error of each run's next step in each entry of `state.phase_point`.

    Those entries are the iterate, any running mean and the rule's memory. The step is recomputed a
    few times with every intermediate result perturbed in its last digit, and the estimate is the
    largest change in the entry.
    """
    step = dynamics.step
    noise = np.zeros_like(state.phase_point)
    changing_rows = step.row_slices(range(dynamics.changing_input_count))
    phase_rows = [rows for rows in changing_rows if rows.stop <= len(noise)]
    for lanes in step.lane_blocks(len(state)):
        computed = step.values(state.rows[:, lanes])
        lane_count = len(noise[0, lanes])
        for trial in range(_NOISE_TRIALS):
            perturbed = _perturbed_values(step, computed, np.random.default_rng(trial))
            # Output 0 is whether the lane goes on, and the next state follows.
            for rows, i in zip(phase_rows, step.outputs[1:], strict=False):
                shape = (*step.instructions[i].shape, lane_count)
                change = np.broadcast_to(abs(perturbed[i] - computed[i]), shape)
                noise[rows, lanes] = np.fmax(noise[rows, lanes], change.reshape(-1, lane_count))
            del perturbed  # This frees its memory before the next trial's is taken.
    return noise


def _perturbed_values(
    program: Program, computed: list[_Value], rng: np.random.Generator
) -> list[_Value]:
    """Recompute a program's values with each result off by a relative ±epsilon, to mimic rounding.

    `computed` holds every instruction's unperturbed value. Inputs, constants and operations with no
    derivative, such as comparisons, keep that value, so all branches are taken as they were. In a
    program that has computed indices, whole numbers stay exact too, since they may be indices.
    """
    factors = 1 + EPSILON * rng.choice([-1, 1], len(computed))
    has_indices = not program.operations.isdisjoint(_READING_INDICES)
    values: list[_Value] = []
    for instruction, original, factor in zip(program.instructions, computed, factors, strict=True):
        if not (instruction.args and OPERATIONS[instruction.op].has_derivative):
            values.append(original)
        elif instruction.op in VIEWS:  # Rearranging an array rounds nothing.
            values.append(instruction.apply(values))
        else:
            value = instruction.apply(values)
            is_exact = (
                has_indices and np.all(original == np.round(original)) and np.all(value == original)
            )
            values.append(value if is_exact else value * factor)
    return values


def saturates(program: Program, inputs: Floats) -> Mask:
    """Return whether some operation of the program saturates, for each column of `inputs`.

    That means that a product of nonzero numbers underflows to zero, or that a function rounds to
    its asymptote, as tanh does to 1.
    """
    is_saturated = np.zeros(inputs.shape[1], bool)
    for lanes in program.lane_blocks(len(is_saturated)):
        values = program.values(inputs[:, lanes])
        for instruction, value in zip(program.instructions, values, strict=True):
            if instruction.op == Op.MUL:
                a, b = (values[i] for i in instruction.args)
                is_saturated[lanes] |= _max_per_lane((value == 0) & (a != 0) & (b != 0))
            elif instruction.args and OPERATIONS[instruction.op].asymptotes:
                asymptotes = OPERATIONS[instruction.op].asymptotes
                is_saturated[lanes] |= _max_per_lane(np.isin(value, asymptotes))
    return is_saturated


def absorbs(program: Program, inputs: Floats) -> Mask:
    """Return whether a sum or difference in the program loses a term, for each column of `inputs`.

    A nonzero term counts as lost to rounding if it is under machine epsilon times the other term.
    """
    loses_term = np.zeros(inputs.shape[1], bool)
    for lanes in program.lane_blocks(len(loses_term)):
        values = program.values(inputs[:, lanes])
        for instruction in program.instructions:
            if instruction.op in (Op.ADD, Op.SUB):
                a, b = (abs(values[i]) for i in instruction.args)
                smaller, larger = np.minimum(a, b), np.maximum(a, b)
                loses_term[lanes] |= _max_per_lane((smaller > 0) & (smaller < EPSILON * larger))
    return loses_term
