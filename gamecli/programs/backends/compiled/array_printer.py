"""A program over arrays as machine code, which calls back to NumPy for rare operations."""

import ctypes
import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from gamecli.numeric import FLOAT_BYTES, Floats
from gamecli.programs.backends.compiled.compiler import CompiledFunction, compiling
from gamecli.programs.backends.compiled.llvm_arrays import TaskEmitter
from gamecli.programs.backends.compiled.llvm_basics import (
    DOUBLE,
    DOUBLE_POINTER,
    INDEX,
    copy_floats,
    counted_loop,
)
from gamecli.programs.backends.compiled.llvm_rows import emit_gather, emit_scatter, emit_sparse_rows
from gamecli.programs.backends.compiled.llvm_trees import emit_tree_pass
from gamecli.programs.backends.compiled.stages import (
    Branch,
    Passes,
    StagedProgram,
    views_end_to_end,
)
from gamecli.programs.backends.compiled.tasks import (
    FusedLoop,
    Gather,
    MatrixPass,
    MatrixProduct,
    NumpyCall,
    Reduction,
    SparseRows,
    Threshold,
    TreePass,
)
from gamecli.programs.backends.compiled.views import (
    FLOATS_PER_CACHE_LINE,
    Buffer,
    View,
)
from gamecli.programs.ir.indexing import TableWrite
from gamecli.programs.ir.program import Program
from gamecli.progress import Monitor

# These parameters are those of `_emit_kernel` and of `_emit_evaluation`, from the arena on.
_KERNEL_PARAMETERS = (DOUBLE_POINTER, INDEX, INDEX, DOUBLE_POINTER, INDEX, INDEX)
_EVALUATION_PARAMETERS = (DOUBLE_POINTER, INDEX, DOUBLE_POINTER, DOUBLE_POINTER, INDEX)
# The callback takes the index of a NumPy call among all those of one step.
_CALLBACK_TYPE = ctypes.CFUNCTYPE(None, ctypes.c_int64)


class StepForm(NamedTuple):
    """What a step program's inputs and outputs are, in their order.

    The inputs are the state, its running minima and maxima, any tables, and then constants. The
    outputs are whether the run goes on, the new state and extremes, and then the indices and the
    rows of each write to a table.
    """

    state_count: int
    extremes_count: int
    writes: tuple[TableWrite, ...]


class _StepViews(NamedTuple):
    """Where a step's inputs and outputs lie, at the start of the kernel's working memory."""

    inputs: list[View]
    outputs: list[View]
    size: int


@dataclass(frozen=True)
class _StagedCode:
    """The machine code of a staged program. Its first arguments are the arena and a callback."""

    staged: StagedProgram
    arena_size: int
    function: CompiledFunction

    def with_new_arena(self) -> tuple[Floats, Callable[..., None]]:
        """Return fresh working memory, and a function that calls the code on it.

        The function takes the arguments after the arena and the callback. An exception in a call
        back to NumPy is raised once the code has returned.
        """
        arena = _cache_aligned_floats(self.arena_size)
        numpy_calls = [_bind_to_arena(call, arena) for call in self.staged.numpy_calls]
        errors: list[BaseException] = []

        def run_numpy_call(index: int) -> None:
            """Run a NumPy call for compiled code. Save any exception, to be raised afterwards."""
            try:
                numpy_calls[index]()
            except BaseException as error:
                errors.append(error)

        callback = _CALLBACK_TYPE(run_numpy_call)

        def call(*arguments: int) -> None:
            callback_address = ctypes.cast(callback, ctypes.c_void_p).value or 0
            with np.errstate(all="ignore"):
                self.function(arena.ctypes.data, callback_address, *arguments)
            if errors:
                raise errors[0]

        return arena, call


class Kernel(_StagedCode):
    """A compiled step program over arrays, which advances one lane at a time."""

    def __call__(self, lanes: Floats, every: int, record: Floats) -> None:
        """Advance each column of `lanes` in place, and record it after each `every` steps.

        A column, or lane, is one run's state. `record` has the shape (lanes, samples, rows), and
        receives the leading rows of a lane at each such snapshot.
        """
        arena, call = self.with_new_arena()
        assert record.flags.c_contiguous
        for lane, lane_record in zip(lanes.T, record, strict=True):
            arena[: len(lane)] = lane
            call(every, lane_record.ctypes.data, *lane_record.shape)
            lane[:] = arena[: len(lane)]


def _cache_aligned_floats(size: int) -> Floats:
    """Return an uninitialised array of at least this many floats, which begins on a cache line."""
    memory = np.empty(size + FLOATS_PER_CACHE_LINE)
    bytes_to_next_line = -memory.ctypes.data % (FLOATS_PER_CACHE_LINE * FLOAT_BYTES)
    return memory[bytes_to_next_line // FLOAT_BYTES :]


def _bind_to_arena(call: NumpyCall, arena: Floats) -> Callable[[], None]:
    """Return a function that does one operation in NumPy, on its arguments and result in memory.

    The arena is the kernel's working memory. NumPy's views of it are made once, here, and see its
    contents at each later call.
    """
    args = [view.as_numpy(arena) for view in call.args]
    # `Instruction.apply` reads this dict by position, as it would a list of all values.
    values: Any = dict(zip(call.instruction.args, args, strict=True))
    result = call.result.as_numpy(arena)
    return lambda: np.copyto(result, call.instruction.apply(values))


def compile_array_kernel(program: Program, form: StepForm, monitor: Monitor) -> Kernel:
    """Return the kernel for a step program over arrays, compiling it unless it is cached.

    A run that halts keeps its state and its tables from before that step, though its extremes are
    still updated.
    """
    with compiling(monitor):
        return _compile(program, form)


@functools.lru_cache(maxsize=16)
def _compile(program: Program, form: StepForm) -> Kernel:
    """Divide a step program over arrays into loops and products, and compile it for one run."""
    memory = _lay_out(program, form)
    staged = StagedProgram(program, memory.inputs, memory.outputs)
    arena_size = staged.allocate(reserved=memory.size)
    emit_body = functools.partial(_emit_kernel, staged, form, memory)
    return Kernel(staged, arena_size, CompiledFunction(_KERNEL_PARAMETERS, emit_body))


def _lay_out(program: Program, form: StepForm) -> _StepViews:
    """Place a step's inputs end to end, and then its outputs apart from them.

    Only the extremes, the running minima and maxima, overwrite their own inputs, which nothing
    else reads.
    """
    first_extreme = 1 + form.state_count  # among the outputs
    apart = [
        *program.outputs[:first_extreme],
        *program.outputs[first_extreme + form.extremes_count :],
    ]
    positions = [*range(program.inputs), *apart]
    buffer = Buffer(program.row_slices(positions)[-1].stop, start=0)
    views = views_end_to_end(buffer, program, positions)
    inputs, outputs = views[: program.inputs], views[program.inputs :]
    outputs[first_extreme:first_extreme] = inputs[form.state_count :][: form.extremes_count]
    return _StepViews(inputs, outputs, buffer.size)


def _emit_kernel(
    staged: StagedProgram,
    form: StepForm,
    memory: _StepViews,
    builder: ir.IRBuilder,
    arena: ir.Value,
    callback_address: ir.Value,
    every: ir.Value,
    record: ir.Value,
    samples: ir.Value,
    recorded_rows: ir.Value,
) -> None:
    """Emit a kernel's body, which steps one run and copies snapshots (samples) of it to `record`.

    The run's values lie at the start of the arena, the kernel's working memory. `every` is the
    steps between snapshots, and `record` is (samples, recorded rows). A step changes the state and
    the tables only if its first output says that the run goes on.
    """
    flag, next_state, *_ = memory.outputs
    state_size = memory.inputs[form.state_count].offset
    written = memory.outputs[1 + form.state_count + form.extremes_count :]
    emitter = TaskEmitter(builder, staged, arena)
    with counted_loop(builder, samples) as sample:
        with counted_loop(builder, every) as step:
            _emit_tasks(emitter, callback_address, itertools.count())
            with builder.if_then(_emit_has_truth(emitter, flag, False)):
                builder.branch(step.after_loop)
            source = emitter.address(next_state, [])
            copy_floats(builder, arena, source, INDEX(state_size))
            for write, indices, rows in zip(form.writes, written[::2], written[1::2], strict=True):
                flat_table = memory.inputs[write.table]
                table = View.contiguous(flat_table.buffer, write.shape, flat_table.offset)
                emit_scatter(emitter, table, indices, rows)
        sample_start = builder.gep(record, [builder.mul(sample.index, recorded_rows)])
        copy_floats(builder, sample_start, arena, recorded_rows)


def evaluate_compiled(program: Program, inputs: Floats) -> Floats:
    """Evaluate a program over arrays on each column of `inputs`, as `evaluate` does in NumPy."""
    by_lane = np.ascontiguousarray(inputs.T, float)
    assert by_lane.shape[1] == program.row_slices(range(program.inputs))[-1].stop
    outputs = np.empty((len(by_lane), program.row_slices(program.outputs)[-1].stop))
    _, call = _compile_evaluation(program).with_new_arena()
    call(by_lane.ctypes.data, outputs.ctypes.data, len(by_lane))
    return outputs.T


@functools.lru_cache(maxsize=16)
def _compile_evaluation(program: Program) -> _StagedCode:
    """Compile a loop that evaluates a program over arrays on one lane's inputs after another."""
    memory = _lay_out(program, StepForm(state_count=0, extremes_count=0, writes=()))
    staged = StagedProgram(program, memory.inputs, memory.outputs)
    arena_size = staged.allocate(reserved=memory.size)
    emit_body = functools.partial(_emit_evaluation, staged, memory)
    return _StagedCode(staged, arena_size, CompiledFunction(_EVALUATION_PARAMETERS, emit_body))


def _emit_evaluation(
    staged: StagedProgram,
    memory: _StepViews,
    builder: ir.IRBuilder,
    arena: ir.Value,
    callback_address: ir.Value,
    inputs: ir.Value,
    outputs: ir.Value,
    lanes: ir.Value,
) -> None:
    """Emit a loop that fills each row of the matrix `outputs` from that row of `inputs`."""
    first_output = memory.outputs[0]
    input_size, output_size = INDEX(first_output.offset), INDEX(memory.size - first_output.offset)
    emitter = TaskEmitter(builder, staged, arena)
    with counted_loop(builder, lanes) as lane:
        source = builder.gep(inputs, [builder.mul(lane.index, input_size)])
        copy_floats(builder, arena, source, input_size)
        _emit_tasks(emitter, callback_address, itertools.count())
        target = builder.gep(outputs, [builder.mul(lane.index, output_size)])
        copy_floats(builder, target, emitter.address(first_output, []), output_size)


def _emit_has_truth(emitter: TaskEmitter, condition: View, truth: bool) -> ir.Value:
    """Emit the test that a condition, which memory holds as 1 or 0, has this truth value."""
    value = emitter.builder.load(emitter.address(condition, []))
    return emitter.builder.fcmp_ordered("==", value, value.type(float(truth)))


def _emit_tasks(emitter: TaskEmitter, callback_address: ir.Value, calls: Iterator[int]) -> None:
    """Emit the code of a staged program, as its tasks in order.

    A task that is left to NumPy becomes a call of the callback, with the next number from `calls`.
    """
    builder = emitter.builder

    def emit_nested(body: StagedProgram) -> None:
        """Emit the tasks of a branch or of a loop's body."""
        nested = TaskEmitter(builder, body, emitter.arena)
        _emit_tasks(nested, callback_address, calls)

    for task in emitter.staged.tasks:
        match task:
            case FusedLoop():
                emitter.emit_fused_loop(task)
            case MatrixPass():
                emitter.emit_matrix_pass(task)
            case MatrixProduct():
                emitter.emit_matrix_product(task)
            case Reduction():
                emitter.emit_reduction(task)
            case Threshold():
                emitter.emit_threshold(task)
            case Gather():
                emit_gather(emitter, task)
            case SparseRows():
                emit_sparse_rows(emitter, task)
            case TreePass():
                emit_tree_pass(emitter, task)
            case Branch():
                with builder.if_then(_emit_has_truth(emitter, task.condition, task.truth)):
                    emit_nested(task.body)
            case Passes():
                _emit_passes(emitter, task, emit_nested)
            case NumpyCall():
                callback_type = ir.FunctionType(ir.VoidType(), [INDEX]).as_pointer()
                callback = builder.inttoptr(callback_address, callback_type)
                builder.call(callback, [INDEX(next(calls))])


def _emit_passes(
    emitter: TaskEmitter, task: Passes, emit_body: Callable[[StagedProgram], None]
) -> None:
    """Emit a loop of a fixed number of passes, each of which leaves its state and its rows."""
    builder, loop = emitter.builder, task.loop
    for copy in task.first_state:
        emitter.emit_fused_loop(copy)
    with counted_loop(builder, INDEX(loop.count)) as this_pass:
        builder.store(builder.sitofp(this_pass.index, DOUBLE), emitter.address(task.number, []))
        emit_body(task.body)
        source, results = emitter.address(task.outputs, []), emitter.address(task.results, [])
        copy_floats(builder, results, source, INDEX(loop.state_size))
        source = builder.gep(source, [INDEX(loop.state_size)])
        for start, size in loop.stacks:
            offset = builder.add(INDEX(start), builder.mul(this_pass.index, INDEX(size)))
            target = builder.gep(results, [offset])
            copy_floats(builder, target, source, INDEX(size))
            source = builder.gep(source, [INDEX(size)])
