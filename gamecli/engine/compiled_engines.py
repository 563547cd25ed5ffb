"""The engines that compile a step to machine code.

LLVM is slow to import, so they import their kernels only when they take steps.
"""

import numpy as np

from gamecli.engine.interface import Engine
from gamecli.numeric import Floats
from gamecli.programs.backends.compiled.stages import is_left_to_numpy
from gamecli.programs.backends.guards import with_guards
from gamecli.programs.ir.program import Program

# The time of one compiled operation in one lane.
_SECONDS_PER_OPERATION = 0.1e-9
# The time of one operation in a compiled product of matrices.
_SECONDS_PER_PRODUCT_OPERATION = 0.06e-9
# The overhead of a step in scalars is that of so many more lanes.
_OVERHEAD_LANES = 16
# The time that a compiled step with arrays takes to call back to NumPy for one operation.
_SECONDS_PER_CALLBACK = 10e-6
# The overhead of a step with arrays, for each lane.
_OVERHEAD_SECONDS = 0.1e-6


def seconds_with_arrays(program: Program) -> float:
    """Estimate the time of a compiled program with arrays for one run, with its calls to NumPy."""
    seconds = _OVERHEAD_SECONDS
    for part, times in with_guards(program).with_nested_programs():
        callbacks = sum(is_left_to_numpy(part, each) for each in part.instructions)
        seconds += times * (
            _SECONDS_PER_OPERATION * (part.own_cost - part.matmul_cost)
            + _SECONDS_PER_PRODUCT_OPERATION * part.matmul_cost
            + _SECONDS_PER_CALLBACK * callbacks
        )
    return seconds


class CompiledScalarEngine(Engine):
    """The compiled engine for steps in scalars. Its SIMD instructions act on many runs at once."""

    def seconds_per_step(self, lanes: int) -> float:
        """Estimate the time of one step of this many runs, from its count of operations."""
        return self.dynamics.step.cost * _SECONDS_PER_OPERATION * (lanes + _OVERHEAD_LANES)

    def _take_steps(
        self, rows: Floats, samples: int, recorded_rows: int, every: int, track_ranges: bool
    ) -> Floats:
        """Advance a state's array in place, and return its first rows after each `every` steps.

        The result has the shape (samples, recorded_rows, lanes), with a lane for each run. The
        state's running minima and maxima are updated only if `track_ranges`. The kernel needs a
        contiguous array that fills whole SIMD vectors, so it may work on a copy padded with the
        last lane.
        """
        from gamecli.programs.backends.compiled.scalar_printer import (
            compile_scalar_kernel,
            vector_width,
        )

        step, layout = self.dynamics.step, self.dynamics.layout
        lanes = rows.shape[1]
        missing_lanes = -lanes % vector_width(step, self.lanes_expected)
        padded = rows
        if missing_lanes or not rows.flags.c_contiguous:
            padded = np.empty((len(rows), lanes + missing_lanes))
            padded[:, :lanes] = rows
            padded[:, lanes:] = rows[:, -1:]

        record = np.empty((samples, recorded_rows, padded.shape[1]))
        rows_of_ranges = range(layout.low.start, layout.changing_row_count)
        run_kernel = compile_scalar_kernel(step, rows_of_ranges, self.lanes_expected, self.monitor)
        run_kernel(padded, (every, track_ranges), record)
        if padded is not rows:
            rows[: layout.changing_row_count] = padded[: layout.changing_row_count, :lanes]
        return record[:, :, :lanes]


class CompiledArrayEngine(Engine):
    """The compiled engine for steps with arrays.

    It takes one run at a time, and its SIMD instructions act on the entries of that run's arrays.
    """

    def seconds_per_step(self, lanes: int) -> float:
        """Estimate the time of one step of this many runs, with its calls back to NumPy."""
        return lanes * seconds_with_arrays(self.dynamics.step)

    def _take_steps(
        self, rows: Floats, samples: int, recorded_rows: int, every: int, track_ranges: bool
    ) -> Floats:
        """Advance a state's array in place, and return its first rows after each `every` steps.

        The result has the shape (samples, recorded_rows, lanes), with a lane for each run. The
        running minima and maxima, the last of the step's changing inputs, are updated whatever
        `track_ranges` says.
        """
        from gamecli.programs.backends.compiled.array_printer import StepForm, compile_array_kernel

        dynamics = self.dynamics
        inputs_before_ranges = dynamics.count_inputs_before(dynamics.layout.low.start)
        range_inputs = dynamics.changing_input_count - inputs_before_ranges
        record_by_lane = np.empty((rows.shape[1], samples, recorded_rows))
        form = StepForm(inputs_before_ranges, range_inputs, dynamics.writes)
        run_kernel = compile_array_kernel(with_guards(dynamics.step), form, self.monitor)
        run_kernel(rows, every, record_by_lane)
        return record_by_lane.transpose(1, 2, 0)
