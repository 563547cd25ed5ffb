"""A step program in scalars as a kernel that takes blocks of starts through it in SIMD lanes.

The body is printed as LLVM vector instructions, which leaves no vectorising to chance. There is no
fastmath, so every operation rounds as it does in NumPy.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from llvmlite import binding, ir

from gamecli.numeric import FLOAT_BYTES, Floats
from gamecli.programs.backends.compiled.compiler import CompiledFunction, compiling
from gamecli.programs.backends.compiled.llvm_basics import (
    BOOL,
    DOUBLE_POINTER,
    INDEX,
    INT32,
    counted_loop,
    stack_variable,
)
from gamecli.programs.backends.compiled.llvm_vectors import VectorBuilder
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.program import Program
from gamecli.progress import Monitor

Kernel: TypeAlias = Callable[[Floats, tuple[int, bool], Floats], None]

# The parameters are those of `_Arguments`.
_PARAMETERS = (DOUBLE_POINTER, INDEX, INDEX, INDEX, DOUBLE_POINTER, INDEX, INDEX)

# The lanes in the narrowest vector that is worth using.
_NARROW_LANES = 4
# The lanes in one of this processor's vector registers.
_REGISTER_LANES = 8 if binding.get_host_cpu_features().get("avx512f") else _NARROW_LANES
# The lanes in a vector for a short step. Such a step is one chain of operations, each waiting for
# the last, and a vector of several registers gives LLVM independent chains to interleave.
_WIDE_LANES = 16
# A step that costs at most this many operations is short.
_SHORT_STEP_COST = 500
# A step that costs more than this many operations would take too long to compile for vectors.
_MAX_VECTORISED_COST = 50_000
# The size of a block of lanes, which lets it stay in the first-level cache.
_BLOCK_BYTES = 20_480
# The most vectors in a block, however few rows a lane has.
_MAX_VECTORS_PER_BLOCK = 32


def vector_width(program: Program, lanes: int) -> int:
    """Return how many runs share one SIMD vector, when a step program takes `lanes` runs.

    Very few runs, or a very long step, get no vectors. A short step without an inner loop or a
    linear system gets wide ones, if there are runs enough. Any other fills one register at most.
    """
    if lanes < _NARROW_LANES or program.cost > _MAX_VECTORISED_COST:
        return 1
    is_straight_line = program.operations.isdisjoint({Op.LOOP, Op.SOLVE})
    if is_straight_line and lanes >= 2 * _WIDE_LANES and program.cost <= _SHORT_STEP_COST:
        return _WIDE_LANES
    return _REGISTER_LANES if lanes >= _REGISTER_LANES else _NARROW_LANES


def compile_scalar_kernel(
    program: Program, extreme_rows: range, lanes: int, monitor: Monitor
) -> Kernel:
    """Return the kernel for a scalar step program, compiling it unless it is cached.

    A lane is one run. The program's outputs are whether the lane goes on, and then new values for
    its first inputs. The inputs in the range `extreme_rows` are running minima and maxima, and the
    earlier ones are the state.

    The kernel is called as `f(rows, (every, track_ranges), record)`. It advances `rows`, of shape
    (inputs, lanes), in place, and after each `every` steps copies the leading rows into `record`,
    of shape (snapshots, rows, lanes). It updates the extremes only if `track_ranges`. It is tuned
    for this many lanes, and takes any multiple of their `vector_width`.
    """
    with compiling(monitor):
        return _compile(program, extreme_rows, vector_width(program, lanes))


@functools.lru_cache(maxsize=256)
def _compile(program: Program, extreme_rows: range, width: int) -> Kernel:
    """Compile the loop that steps a scalar program, with `width` runs in each SIMD vector.

    `extreme_rows` are the rows of the running minima and maxima, which follow those of the state.
    """

    def emit_body(builder: ir.IRBuilder, *arguments: ir.Value) -> None:
        """Write the kernel's LLVM instructions, given the LLVM values of its arguments."""
        emitter = _KernelEmitter(VectorBuilder(builder, width), program, extreme_rows)
        emitter.emit(_Arguments(*arguments))

    function = CompiledFunction(_PARAMETERS, emit_body, recipe=repr((program, extreme_rows, width)))

    def kernel(rows: Floats, options: tuple[int, bool], record: Floats) -> None:
        """Check that the arrays have the layout that the machine code assumes, and call it."""
        lanes = rows.shape[1]
        assert rows.flags.c_contiguous and record.flags.c_contiguous and rows.dtype == float
        assert len(rows) == program.inputs and record.shape[2] == lanes
        function(rows.ctypes.data, lanes, *options, record.ctypes.data, *record.shape[:2])

    return kernel


class _Arguments(NamedTuple):
    """The kernel's arguments, as LLVM values."""

    rows: ir.Value  # points to the program's inputs, as (rows, lanes)
    lanes: ir.Value
    every: ir.Value  # the steps between samples
    track_ranges: ir.Value  # 1 if the running minima and maxima are to be updated, and else 0
    record: ir.Value  # points to (samples, recorded rows, lanes)
    samples: ir.Value  # A sample is a snapshot of the leading rows.
    recorded_rows: ir.Value


class _Block(NamedTuple):
    """The lanes that the kernel is stepping together, as run-time counts of SIMD vectors."""

    first_vector: ir.Value  # the index of the block's first vector within a row
    vector_count: ir.Value  # the vectors in the block, which are fewer in the last block
    vectors_per_row: ir.Value  # the vectors in a whole row of the kernel's arrays


class _KernelEmitter:
    """A writer of a kernel's loops: over blocks of lanes, then steps, then the block's vectors.

    Each block is copied to a buffer on the stack, where it stays in the cache for all its steps.
    The buffer holds all the rows of the first vector of lanes, then those of the second, and so on.
    """

    def __init__(self, vectors: VectorBuilder, program: Program, extreme_rows: range) -> None:
        """Choose how many runs are stepped together, as a block that stays in the cache.

        Emit two stack variables: the block's buffer, and a flag for whether any of its runs has not
        halted. A run has a row for each input of `program`, and `extreme_rows` are those that hold
        running minima and maxima.
        """
        self._vectors = vectors
        self._builder = vectors.builder
        self._program = program
        self._extreme_rows = extreme_rows
        bytes_per_vector = FLOAT_BYTES * vectors.width * program.inputs
        self._vectors_per_block = max(
            1, min(_MAX_VECTORS_PER_BLOCK, _BLOCK_BYTES // bytes_per_vector)
        )
        self._buffer = stack_variable(
            self._builder, vectors.vector_type, self._vectors_per_block * program.inputs
        )
        # Whether any lane of the block has gone on in the present step.
        self._any_goes_on = stack_variable(self._builder, BOOL)

    def emit(self, arguments: _Arguments) -> None:
        """Emit the kernel: copy in each block of lanes, step and record it, and copy it back.

        A lane is one run, and a block is as many as stay in the cache.
        """
        builder = self._builder
        rows, lanes, every, track_ranges, record, samples, recorded_rows = arguments
        track_ranges = builder.trunc(track_ranges, BOOL)
        vectors_per_row = builder.sdiv(lanes, INDEX(self._vectors.width))
        full_count = INDEX(self._vectors_per_block)
        with counted_loop(builder, vectors_per_row, step=self._vectors_per_block) as (
            first_vector,
            _,
        ):
            remaining = builder.sub(vectors_per_row, first_vector)
            is_short = builder.icmp_signed("<", remaining, full_count)
            vector_count = builder.select(is_short, remaining, full_count)
            block = _Block(first_vector, vector_count, vectors_per_row)

            self._emit_copy(block, rows, INDEX(0), INDEX(self._program.inputs), to_buffer=True)
            with counted_loop(builder, samples) as sample:
                self._emit_steps(every, vector_count, track_ranges)
                first_row = builder.mul(sample.index, recorded_rows)
                self._emit_copy(block, record, first_row, recorded_rows, to_buffer=False)
            changing_rows = INDEX(self._extreme_rows.stop)
            self._emit_copy(block, rows, INDEX(0), changing_rows, to_buffer=False)

    def _emit_copy(
        self,
        block: _Block,
        array: ir.Value,
        first_row: ir.Value,
        row_count: ir.Value,
        *,
        to_buffer: bool,
    ) -> None:
        """Emit a copy of a block's first `row_count` rows, between the stack buffer and an array.

        A block is the runs that are stepped together. The array is read as a matrix with a column
        for each run, in which those rows begin at `first_row`. The copy goes from the array if
        `to_buffer` is set, and otherwise to it.
        """
        builder = self._builder
        array_vectors = builder.bitcast(array, self._buffer.type)
        with (
            counted_loop(builder, row_count) as row,
            counted_loop(builder, block.vector_count) as vector,
        ):
            row_start = builder.mul(builder.add(first_row, row.index), block.vectors_per_row)
            block_start = builder.add(row_start, block.first_vector)
            in_array = builder.gep(array_vectors, [builder.add(block_start, vector.index)])
            in_buffer = builder.gep(self._buffered_rows(vector.index), [row.index])
            source, target = (in_array, in_buffer) if to_buffer else (in_buffer, in_array)
            builder.store(builder.load(source, align=FLOAT_BYTES), target, align=FLOAT_BYTES)

    def _buffered_rows(self, vector_index: ir.Value) -> ir.Value:
        """Emit the pointer to the inputs (rows) of one SIMD vector of runs, in the stack buffer.

        The buffer holds all the step program's inputs for one vector of runs, then those for the
        next, and so on.
        """
        offset = self._builder.mul(vector_index, vector_index.type(self._program.inputs))
        return self._builder.gep(self._buffer, [offset])

    def _row_address(self, rows: ir.Value, row: int) -> ir.Value:
        """Emit the pointer to one input (row) of the step program, for one SIMD vector of runs.

        `rows` points to the first input of those runs, and the other inputs follow it.
        """
        return self._builder.gep(rows, [INT32(row)])

    def _emit_steps(self, steps: ir.Value, vector_count: ir.Value, track_ranges: ir.Value) -> None:
        """Emit a loop that takes this many steps of each SIMD vector of runs in the stack buffer.

        The buffer holds `vector_count` such vectors. The loop ends early once all those runs have
        halted. `track_ranges` is whether the steps update the running minima and maxima.
        """
        builder = self._builder
        with counted_loop(builder, steps) as step:
            builder.store(BOOL(0), self._any_goes_on)
            with counted_loop(builder, vector_count) as vector:
                rows = self._vectors.opaque_pointer(self._buffered_rows(vector.index))
                self._emit_step(rows, track_ranges)
            with builder.if_then(builder.not_(builder.load(self._any_goes_on)), likely=False):
                builder.branch(step.after_loop)

    def _emit_step(self, rows: ir.Value, track_ranges: ir.Value) -> None:
        """Emit one step of one SIMD vector of runs: load its rows, compute, and update them.

        A row is one input of the step program, and `rows` points to the first. The rows of running
        minima and maxima follow the state's, and are updated only if `track_ranges`.
        """
        builder = self._builder
        inputs = [builder.load(self._row_address(rows, i)) for i in range(self._program.inputs)]
        values = self._vectors.emit_program(self._program, inputs)
        goes_on, *new_rows = (values[i] for i in self._program.outputs)
        with builder.if_else(track_ranges) as (if_tracking, otherwise):
            with if_tracking:
                self._emit_update(rows, goes_on, new_rows[: self._extreme_rows.stop])
            with otherwise:
                self._emit_update(rows, goes_on, new_rows[: self._extreme_rows.start])

    def _emit_update(self, rows: ir.Value, goes_on: ir.Value, new_rows: Sequence[ir.Value]) -> None:
        """Emit stores of the new values into the leading `rows`, for the runs that go on.

        Each SIMD lane is one run, which keeps its old values if it halts. Choosing lane by lane is
        slower, so it is done only if some run halts. `_any_goes_on` is set if any run goes on.
        """
        builder = self._builder
        any_halts = self._vectors.any_lane(builder.not_(goes_on))
        with builder.if_else(any_halts, likely=False) as (if_any_halts, if_all_go_on):
            with if_any_halts:
                for i, new in enumerate(new_rows):
                    old = builder.load(self._row_address(rows, i))
                    builder.store(builder.select(goes_on, new, old), self._row_address(rows, i))
                flag = builder.or_(builder.load(self._any_goes_on), self._vectors.any_lane(goes_on))
                builder.store(flag, self._any_goes_on)
            with if_all_go_on:
                for i, new in enumerate(new_rows):
                    builder.store(new, self._row_address(rows, i))
                builder.store(BOOL(1), self._any_goes_on)
