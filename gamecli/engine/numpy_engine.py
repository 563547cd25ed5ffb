"""The engine that runs a step as Python code, on NumPy arrays or on plain floats."""

import numpy as np

from gamecli.engine.dynamics import Dynamics
from gamecli.engine.interface import Engine
from gamecli.numeric import Floats, Indices
from gamecli.programs.backends import numpy_printer
from gamecli.programs.backends.guards import with_guards
from gamecli.programs.backends.numpy_printer import LaneValue
from gamecli.programs.ir.indexing import write_rows
from gamecli.programs.ir.program import Program

# Up to this many lanes, plain floats one lane at a time beat NumPy's overhead.
_FEW_LANES = 12

# These are the times, in seconds, of one operation in a step that has only scalars.
_FLOAT_OPERATION = 40e-9  # on plain floats, for each lane
_NUMPY_OVERHEAD = 500e-9  # in NumPy, whatever the number of lanes
_NUMPY_OPERATION = 1e-9  # in NumPy, for each lane

# These are the times, in seconds, of the parts of a step that has arrays.
_ARRAY_INSTRUCTION = 1e-6  # the overhead of one instruction
_ENTRY_OPERATION = 0.7e-9  # an operation outside matrix products, for each lane
_PRODUCT_OPERATION = 0.1e-9  # an operation in a product with a lane's own matrix
_SHARED_PRODUCT_OPERATION = 0.04e-9  # one with a matrix that all lanes share, for each lane
# A product with a shared matrix also costs as much as up to this many unshared ones.
_UNSHARED_LANES = 3


class NumpyEngine(Engine):
    """The engine that needs no compiling, and is the reference for the others."""

    def seconds_per_step(self, lanes: int) -> float:
        """Estimate the time of one step of this many runs, from its counts of operations."""
        step = self.dynamics.step
        if not step.has_arrays:
            on_floats = _FLOAT_OPERATION * max(lanes, 1)
            on_arrays = _NUMPY_OVERHEAD + _NUMPY_OPERATION * lanes
            return step.cost * min(on_floats, on_arrays)
        return seconds_with_arrays(step, lanes)

    def _take_steps(
        self, rows: Floats, samples: int, recorded_rows: int, every: int, track_ranges: bool
    ) -> Floats:
        """Advance a state's array in place, and return its first rows after each `every` steps.

        The result has the shape (samples, recorded_rows, lanes), with a lane for each run. If the
        runs are few and the step has only scalars, they go one at a time on plain floats, and
        otherwise in blocks. The running minima and maxima are updated whatever `track_ranges` says.
        """
        step = self.dynamics.step
        lanes = rows.shape[1]
        record = np.empty((samples, recorded_rows, lanes))
        with np.errstate(all="ignore"):
            if lanes <= _FEW_LANES and not step.has_arrays:
                for lane in range(lanes):
                    _step_on_floats(self.dynamics, rows[:, lane], every, record[:, :, lane])
            else:
                for block in numpy_printer.blocks_of_lanes(step, lanes):
                    _step_on_arrays(self.dynamics, rows[:, block], every, record[:, :, block])
        return record


def seconds_with_arrays(program: Program, lanes: int) -> float:
    """Estimate the time that NumPy takes on a program with arrays, for this many runs."""
    parts = with_guards(program).with_nested_programs()
    return sum(times * _own_seconds(part, lanes) for part, times in parts)


def _own_seconds(program: Program, lanes: int) -> float:
    """Estimate the time of a program with arrays for this many runs, less its nested programs."""
    shared_cost = program.shared_matmul_cost
    unshared_cost = program.matmul_cost - shared_cost
    per_lane = (
        _ENTRY_OPERATION * (program.own_cost - program.matmul_cost)
        + _PRODUCT_OPERATION * unshared_cost
        + _SHARED_PRODUCT_OPERATION * shared_cost
    )
    return (
        _ARRAY_INSTRUCTION * len(program.instructions)
        + _PRODUCT_OPERATION * shared_cost * min(lanes, _UNSHARED_LANES)
        + per_lane * lanes
    )


def _step_on_floats(dynamics: Dynamics, lane: Floats, every: int, record: Floats) -> None:
    """Advance the state vector of one run in place, computing with plain Python floats.

    `record`, of shape (samples, rows), is filled with the leading entries of the state after each
    `every` steps. If the run halts, because a step is not finite or the rule stops it, the
    remaining samples repeat its last state.
    """
    step = numpy_printer.function_on_floats(dynamics.step)
    changing_count = dynamics.layout.changing_row_count
    values = lane[:changing_count].tolist()
    settings = lane[changing_count:].tolist()
    # The step's outputs are whether the run goes on, and then the next values.
    outputs_end = 1 + changing_count
    samples: list[list[float]] = []
    goes_on = True
    while goes_on and len(samples) < len(record):
        for _ in range(every):
            outputs = step(*values, *settings)
            goes_on = outputs[0]
            if not goes_on:
                break
            values = outputs[1:outputs_end]
        samples.append(values[: record.shape[1]])
    if samples:
        record[: len(samples)] = samples
        record[len(samples) :] = samples[-1]
    lane[:changing_count] = values


def _step_on_arrays(dynamics: Dynamics, rows: Floats, every: int, record: Floats) -> None:
    """Advance a state's array, of shape (rows, lanes), in place, computing with NumPy arrays.

    `record`, of shape (samples, rows, lanes), is filled with the leading rows after each `every`
    steps. A lane is one run. A run that halts, at a non-finite step or by its rule, drops out of
    the computation, and its later samples repeat its state.
    """
    program = dynamics.step
    step = numpy_printer.function_on_arrays(with_guards(program))
    changing_count = dynamics.changing_input_count
    input_rows = program.row_slices(range(program.inputs))
    recorded_rows = [part for part in input_rows if part.stop <= record.shape[1]]

    running = np.arange(rows.shape[1])
    # Until a lane halts, a slice selects the running lanes, which is faster than their indices.
    selection: slice | Indices = slice(None)
    has_any_halted = False
    inputs = program.input_views(rows.copy())  # These hold the running lanes alone.
    for sample in record:
        for _ in range(every if len(running) else 0):
            goes_on, *outputs = step(*inputs)
            if dynamics.writes:  # An output may be a view of a table, which is about to change.
                outputs = [np.copy(output) for output in outputs]
            has_halt = not np.asarray(goes_on).all()
            if has_halt:
                # `rows` keeps the state from before this step, which is final for those that halt.
                numpy_printer.store_in_rows(inputs, input_rows, rows, running)
            inputs[:changing_count] = outputs[:changing_count]
            _write_to_tables(dynamics, inputs, outputs[changing_count:])
            if has_halt:
                next_rows = np.empty((len(rows), len(running)))
                numpy_printer.store_in_rows(inputs, input_rows, next_rows)
                goes_on = np.broadcast_to(goes_on, running.shape)
                running = selection = running[goes_on]
                has_any_halted = True
                inputs = program.input_views(next_rows.compress(goes_on, axis=1))
                if not len(running):
                    break
        if has_any_halted:
            sample[:] = rows[: len(sample)]
        if len(running):
            numpy_printer.store_in_rows(inputs, recorded_rows, sample, selection)
    if len(running):
        numpy_printer.store_in_rows(inputs, input_rows, rows, selection)


def _write_to_tables(dynamics: Dynamics, inputs: list[Floats], written: list[LaneValue]) -> None:
    """Make a step's writes to the tables among its inputs.

    `written` has the indices and then the rows of each write in turn.
    """
    for write, indices, rows in zip(dynamics.writes, written[::2], written[1::2], strict=True):
        write_rows(inputs[write.table].reshape(*write.shape, -1), indices, rows)
