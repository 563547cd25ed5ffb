"""A program over arrays as stages of loops and products, for the compiled engine.

Each operation goes in the earliest stage that has its arguments. Those of one stage and one shape
share a loop, so their intermediate results never reach memory. A x and A^T y share one pass over A.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gamecli.programs.backends.compiled.tasks import (
    FusedLoop,
    Gather,
    MatrixPass,
    MatrixProduct,
    NumpyCall,
    Reduction,
    SparseRows,
    Task,
    Threshold,
    TreePass,
    VectorProduct,
)
from gamecli.programs.backends.compiled.views import Buffer, View, allocate, round_up_to_cache_lines
from gamecli.programs.backends.guards import Guarded, with_guards
from gamecli.programs.backends.loops import CountedLoop
from gamecli.programs.ir.data import Data
from gamecli.programs.ir.nodes import CONDITIONS, Shape
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import OPERATIONS
from gamecli.programs.ir.program import VIEWS, Instruction, Program
from gamecli.programs.ir.sparse import Factor

# A product of matrices is compiled if its right factor has at most this many entries, and so stays
# in the cache. Past that, BLAS's packing wins.
_MAX_RIGHT_FACTOR_ENTRIES = 2**16
_TREE_PASSES = {Op.EDGE_SUM, Op.PROPAGATE, Op.BEST_VALUES, Op.SOFT_VALUES}
# The operations that are always compiled, besides the elementwise ones.
_COMPILED = (
    VIEWS
    | _TREE_PASSES
    | {Op.JOIN, Op.SUM, Op.LARGEST, Op.THRESHOLD, Op.TAKE, Op.COUNTED_LOOP, Op.GUARDED, Op.OUTPUT}
)


def is_left_to_numpy(program: Program, instruction: Instruction) -> bool:
    """Return whether compiled code leaves this instruction of a program over arrays to NumPy.

    Compiled code itself does elementwise operations, the operations in `_COMPILED`, products of a
    matrix or a batch of sparse rows with a vector, and products whose right factor is small.
    """
    op, args, _, shape = instruction
    if not args or OPERATIONS[op].is_elementwise or op in _COMPILED:
        return False
    if op == Op.MATMUL:
        right_factor_entries = math.prod(program.instructions[args[1]].shape)
        return shape[1] > 1 and right_factor_entries > _MAX_RIGHT_FACTOR_ENTRIES
    is_batch_times_vector = op == Op.SPARSE_PRODUCT and len(args) == 2 and shape[1] == 1
    return not is_batch_times_vector


def views_end_to_end(
    buffer: Buffer, program: Program, positions: Sequence[int], offset: int = 0
) -> list[View]:
    """Return memory for these instructions' results, end to end from an offset in a buffer."""
    return [
        View.contiguous(buffer, program.instructions[position].shape, offset + stretch.start)
        for position, stretch in zip(positions, program.row_slices(positions), strict=True)
    ]


class Branch(NamedTuple):
    """A program that runs only if a condition, in memory as 1 or 0, has one truth value."""

    condition: View
    truth: bool
    body: "StagedProgram"


class Passes(NamedTuple):
    """A loop of a fixed number of passes. Its state is kept at the start of its results."""

    loop: CountedLoop
    first_state: list[FusedLoop]  # the loops that copy the first state into `results`
    number: View  # of the pass
    body: "StagedProgram"
    outputs: View  # of one pass, end to end
    results: View


class StagedProgram:
    """A program over arrays, divided into tasks, with memory for each value that needs it.

    The tasks are grouped into numbered stages. A task reads from memory only what earlier stages
    wrote. Each value is named by the position of its instruction in the program.
    """

    def __init__(
        self,
        program: Program,
        inputs: Sequence[View],
        outputs: Sequence[View],
        condition_inputs: Iterable[int] = (),
    ) -> None:
        """Divide a program into tasks, given where its inputs lie and where its outputs are to go.

        `condition_inputs` has the positions of the inputs that are truth values. The memory of the
        intermediate results has no place until `allocate` is called.
        """
        self.program = program
        self.conditions = set(condition_inputs)  # the truth values, which memory holds as 1 or 0
        self._tasks_by_stage: dict[int, list[Task | Branch | Passes]] = defaultdict(list)
        self._views = dict(enumerate(inputs))  # where each value that is in memory lies
        # The first stage that may read each value from memory.
        self._ready_stage: dict[int, int] = defaultdict(int)
        self._computing_loop: dict[int, FusedLoop] = {}  # the loop of each elementwise operation
        self._buffers: list[Buffer] = []  # those of the intermediate results
        # For each `guarded` instruction, its staged body and the memory of its results.
        self._guarded: dict[int, tuple[StagedProgram, list[View]]] = {}

        for position in range(program.inputs, len(program.instructions)):
            self._add_instruction(position, program.instructions[position])
        for position, view in zip(program.outputs, outputs, strict=True):
            self._add_store(position, view)

    def allocate(self, reserved: int) -> int:
        """Place the intermediate results in the arena after `reserved` floats, and return its size.

        The arena is the kernel's working memory. The results inside branches and loops come last.
        """
        size = allocate(self._buffers, reserved)
        for task in self.tasks:
            if isinstance(task, Branch | Passes):
                size = task.body.allocate(size)
        return size

    @property
    def tasks(self) -> list[Task | Branch | Passes]:
        """The program's tasks, in an order in which they can run."""
        stages = sorted(self._tasks_by_stage)
        return [task for stage in stages for task in self._tasks_by_stage[stage]]

    @property
    def numpy_calls(self) -> list[NumpyCall]:
        """The tasks that are left to NumPy, in order, with those of branches and loops."""
        calls = []
        for task in self.tasks:
            if isinstance(task, NumpyCall):
                calls.append(task)
            elif isinstance(task, Branch | Passes):
                calls += task.body.numpy_calls
        return calls

    def _shape(self, position: int) -> Shape:
        """Return the shape of the value of the instruction at this position."""
        return self.program.instructions[position].shape

    def _add_instruction(self, position: int, instruction: Instruction) -> None:
        """Schedule an instruction in the earliest stage that has its arguments.

        Stages run in order, and each holds loops over array entries, matrix products and NumPy
        calls. An instruction that gives truth values is also noted in `conditions`.
        """
        op, args, value, _ = instruction
        is_view_of_condition = op in VIEWS and args[0] in self.conditions
        if op in CONDITIONS or isinstance(value, bool) or is_view_of_condition:
            self.conditions.add(position)
        if op == Op.CONSTANT:
            self._add_constant(position, instruction)
        elif is_left_to_numpy(self.program, instruction):
            views, result, tasks = self._schedule(position, args)
            tasks.append(NumpyCall(instruction, views, result))
        elif op in VIEWS:
            self._add_view(position, instruction)
        elif op == Op.MATMUL:
            self._add_matmul(position, *args)
        elif op == Op.JOIN:
            self._add_join(position, args)
        elif op == Op.SUM and not instruction.shape:
            self._add_sum(position, args[0])
        elif op in (Op.SUM, Op.LARGEST):
            (array,), result, tasks = self._schedule(position, args)
            tasks.append(Reduction(array, result, is_sum=op == Op.SUM))
        elif op == Op.THRESHOLD:
            (vector,), result, tasks = self._schedule(position, args)
            tasks.append(Threshold(vector, result))
        elif op == Op.TAKE:
            (array, indices), result, tasks = self._schedule(position, args, are_contiguous=True)
            tasks.append(Gather(array, indices, result))
        elif op == Op.SPARSE_PRODUCT:
            self._add_sparse_rows(position, args, value)
        elif op in _TREE_PASSES:
            views, result, tasks = self._schedule(position, args)
            if op in (Op.BEST_VALUES, Op.SOFT_VALUES):  # These keep a total for each action.
                views.append(self._new_view(views[0].shape, result.buffer.first_stage))
            tasks.append(TreePass(instruction, views, result))
        elif op == Op.COUNTED_LOOP:
            self._add_passes(position, args, value)
        elif op == Op.GUARDED:
            self._add_branch(position, args, value)
        elif op == Op.OUTPUT:
            self._add_output(position, args[0], value)
        else:
            self._add_elementwise(position, instruction)

    def _add_constant(self, position: int, instruction: Instruction) -> None:
        """Record where a constant lies: in its own array, outside the kernel's working memory."""
        if instruction.shape:
            data: Data = instruction.value
            array = data.array
        else:
            array = np.array([instruction.value], float)
        self._views[position] = View.contiguous(Buffer(array.size, array), instruction.shape)

    def _schedule(
        self, position: int, args: Sequence[int], are_contiguous: bool = False
    ) -> tuple[list[View], View, list[Task | Branch | Passes]]:
        """Find the first stage at which all of an instruction's arguments are in memory.

        Return where they lie, new memory for its result, and that stage's list of tasks. With
        `are_contiguous`, any argument that is not contiguous is copied first.
        """
        # Reading at stage 0 keeps no memory alive. That is done below, once the stage is known.
        placed = [(self._view_for_reading(arg, 0), self._ready_stage[arg]) for arg in args]
        if are_contiguous:
            placed = [
                (view, ready) if view.is_contiguous else self._add_contiguous_copy(arg)
                for arg, (view, ready) in zip(args, placed, strict=True)
            ]
        stage = max(ready for _, ready in placed)
        for view, _ in placed:
            view.buffer.keep_until(stage)
        views = [view for view, _ in placed]
        return views, self._new_result(position, stage), self._tasks_by_stage[stage]

    def _add_sparse_rows(self, position: int, args: Sequence[int], factor: Factor) -> None:
        """Schedule the product of a batch of sparse data's rows with a vector."""
        (vector, indices), result, tasks = self._schedule(position, args)
        matrix = factor.data.dense_or_sparse
        row_starts, columns = (np.asarray(x, np.int64) for x in (matrix.indptr, matrix.indices))
        entries = np.ascontiguousarray(matrix.data)
        tasks.append(
            SparseRows(row_starts, columns, entries, factor.is_transposed, indices, vector, result)
        )

    def _add_passes(self, position: int, args: Sequence[int], loop: CountedLoop) -> None:
        """Schedule a loop of a fixed number of passes, whose body is staged apart."""
        views, results, tasks = self._schedule(position, args)
        stage, body, captured_count = results.buffer.first_stage, loop.body, loop.captured_count
        state = views_end_to_end(results.buffer, body, body.outputs[: loop.carried])
        first_state = [
            FusedLoop(target.shape, stage, loads={arg: view}, stores=[(arg, target)])
            for arg, view, target in zip(
                args[captured_count:], views[captured_count:], state, strict=True
            )
        ]
        number = self._new_view((), stage)
        outputs = self._new_view((body.row_slices(body.outputs)[-1].stop,), stage)
        staged_body = StagedProgram(
            with_guards(body),
            inputs=[*views[:captured_count], number, *state],
            outputs=views_end_to_end(outputs.buffer, body, body.outputs),
        )
        tasks.append(Passes(loop, first_state, number, staged_body, outputs, results))

    def _add_branch(self, position: int, args: Sequence[int], guarded: Guarded) -> None:
        """Schedule a program that runs on one side of a condition, and is staged apart."""
        (condition, *captured), unused_result, tasks = self._schedule(position, args)
        stage, body = unused_result.buffer.first_stage, guarded.body
        outputs = [self._new_view(body.instructions[i].shape, stage) for i in body.outputs]
        conditions = [i for i, arg in enumerate(args[1:]) if arg in self.conditions]
        staged_body = StagedProgram(body, captured, outputs, conditions)
        self._guarded[position] = staged_body, outputs
        tasks.append(Branch(condition, guarded.truth, staged_body))

    def _add_output(self, position: int, guarded: int, number: int) -> None:
        """Record where one result of the `guarded` instruction at a position lies."""
        body, outputs = self._guarded[guarded]
        self._views[position] = outputs[number]
        self._ready_stage[position] = self._ready_stage[guarded]
        if body.program.outputs[number] in body.conditions:
            self.conditions.add(position)

    def _add_view(self, position: int, instruction: Instruction) -> None:
        """Record a broadcast, transpose, reshape or slice as a view of its argument's memory.

        This takes no work, except for a reshape that no choice of strides can express, whose
        argument is copied first. The view may be read from the same stage (round of the schedule)
        as the memory that it looks at.
        """
        arg = instruction.args[0]
        # Stage 0 leaves the memory's lifetime as it is. The view's readers will extend it.
        view = self._view_for_reading(arg, 0).rearranged_by(instruction)
        ready_stage = self._ready_stage[arg]
        if view is None:
            copy, ready_stage = self._add_contiguous_copy(arg)
            view = copy.rearranged_by(instruction)
            assert view is not None
        self._views[position] = view
        self._ready_stage[position] = ready_stage

    def _add_join(self, position: int, parts: Sequence[int]) -> None:
        """Schedule a concatenation of vectors, as a store of each part into the result's memory.

        `position` and `parts` are the positions of their instructions in the program. Each part is
        stored by the earliest elementwise loop that can read it. Loops run in numbered stages.
        """
        loops = [self._earliest_loop([part], self._shape(part)) for part in parts]
        stages = [loop.stage for loop in loops]
        buffer = self._new_result(position, min(stages)).buffer
        # The parts may be written in different stages, and the result is ready after the last.
        self._ready_stage[position] = max(stages) + 1
        buffer.keep_until(max(stages) + 1)
        for part, loop, stretch in zip(parts, loops, self.program.row_slices(parts), strict=True):
            loop.stores.append((part, View.contiguous(buffer, loop.shape, stretch.start)))

    def _add_sum(self, position: int, summand: int) -> None:
        """Schedule the sum of an array's entries, in the earliest loop that can read the array.

        `summand` is the position in the program of the array's instruction, and `position` is that
        of the sum's. The loop's `sums` pairs each array with the memory for its total.
        """
        loop = self._earliest_loop([summand], self._shape(summand))
        loop.sums.append((summand, self._new_result(position, loop.stage)))

    def _add_elementwise(self, position: int, instruction: Instruction) -> None:
        """Schedule an elementwise operation in the earliest loop that can read its arguments.

        Such operations share loops over their entries, and the loops run in numbered stages. The
        result gets memory only if something outside its loop turns out to read it.
        """
        loop = self._earliest_loop(instruction.args, instruction.shape)
        loop.body.append(position)
        self._computing_loop[position] = loop
        self._ready_stage[position] = loop.stage + 1

    def _add_matmul(self, position: int, left: int, right: int) -> None:
        """Schedule the product of the matrices that the instructions `left` and `right` compute.

        It goes in the first stage of the schedule that has both. A matrix is first copied if its
        strides do not suit vector loads. If the right one is a single column, the product becomes
        part of a pass over the left one, which A x and A^T y can share.
        """
        # Stage 0 leaves the lifetimes of the factors' memory as they are, until the stage is known.
        a = self._view_for_reading(left, 0)
        b = self._view_for_reading(right, 0)
        a_ready_stage = self._ready_stage[left]
        b_ready_stage = self._ready_stage[right]
        is_vector = b.shape[1] == 1
        loaded_axis = 0 if is_vector else 1
        if b.strides[loaded_axis] != 1:
            b, b_ready_stage = self._add_contiguous_copy(right)
        if is_vector and 1 not in a.strides:
            a, a_ready_stage = self._add_contiguous_copy(left)
        stage = max(a_ready_stage, b_ready_stage)
        a.buffer.keep_until(stage)
        b.buffer.keep_until(stage)
        result = self._new_result(position, stage)
        if is_vector:
            self._add_to_matrix_pass(stage, a, VectorProduct(b, result))
        else:
            self._tasks_by_stage[stage].append(MatrixProduct(a, b, result))

    def _add_to_matrix_pass(self, stage: int, matrix: View, product: VectorProduct) -> None:
        """Schedule a matrix-vector product in this stage, where it may share a matrix pass.

        A stage is one round of the schedule. A pass reads a matrix A once, along contiguous rows,
        and does at most one product with A and one with A^T. A matrix whose rows are not contiguous
        is treated as the transpose of another.
        """
        is_transposed = matrix.strides[1] != 1
        row_major = matrix.transposed if is_transposed else matrix
        tasks = self._tasks_by_stage[stage]
        for task in tasks:
            if isinstance(task, MatrixPass) and task.matrix == row_major:
                existing_product = task.transposed_product if is_transposed else task.product
                if existing_product is None:
                    matrix_pass = task
                    break
        else:
            matrix_pass = MatrixPass(row_major)
            tasks.append(matrix_pass)
        if is_transposed:
            matrix_pass.transposed_product = product
        else:
            matrix_pass.product = product

    def _add_store(self, position: int, target: View) -> None:
        """Schedule a write to the memory `target` of the value of the instruction at this position.

        The earliest elementwise loop that can read the value does the write.
        """
        self._earliest_loop([position], target.shape).stores.append((position, target))

    def _add_contiguous_copy(self, position: int) -> tuple[View, int]:
        """Schedule a copy of the result of the instruction at this position, to contiguous memory.

        Return the copy, and the first stage of the schedule that may read it.
        """
        loop = self._earliest_loop([position], self._shape(position))
        copy = self._new_view(loop.shape, loop.stage)
        loop.stores.append((position, copy))
        return copy, loop.stage + 1

    def _earliest_loop(self, args: Sequence[int], shape: Shape) -> FusedLoop:
        """Return the earliest loop over this shape that can read the results of these instructions.

        `args` has their positions in the program. The schedule is a sequence of stages, each with
        at most one elementwise loop for a shape. The loop is made to load those of the results that
        it does not compute itself.
        """
        stage = max(self._earliest_loop_stage(arg, shape) for arg in args)
        loop = self._loop_in_stage(stage, shape)
        for arg in args:
            if self._computing_loop.get(arg) is not loop:
                loop.loads[arg] = self._view_for_reading(arg, stage).broadcast_to(shape)
        return loop

    def _earliest_loop_stage(self, position: int, shape: Shape) -> int:
        """Return the first stage in which a loop over this shape can use the value at a position.

        Stages are the numbered rounds in which loops and products run. An elementwise result of
        that shape can be used in the very loop that computes it. Any other value must be ready in
        memory.
        """
        if position in self._computing_loop and self._shape(position) == shape:
            return self._computing_loop[position].stage
        return self._ready_stage[position]

    def _loop_in_stage(self, stage: int, shape: Shape) -> FusedLoop:
        """Return this stage's one loop over this shape, adding an empty loop if it has none.

        A stage is one round of the schedule. All its elementwise operations of one shape share a
        loop.
        """
        tasks = self._tasks_by_stage[stage]
        for task in tasks:
            if isinstance(task, FusedLoop) and task.shape == shape:
                return task
        loop = FusedLoop(shape, stage)
        tasks.append(loop)
        return loop

    def _new_view(self, shape: Shape, stage: int) -> View:
        """Return contiguous memory of this shape, in a new buffer that this stage first writes.

        Stages are the numbered rounds of the schedule. The buffer records those that need it, so
        that its memory can be reused afterwards.
        """
        size = round_up_to_cache_lines(math.prod(shape))
        buffer = Buffer(size, first_stage=stage, last_stage=stage)
        self._buffers.append(buffer)
        return View.contiguous(buffer, shape)

    def _new_result(self, position: int, stage: int) -> View:
        """Return new memory for an instruction's result, which this stage writes.

        `position` is the instruction's place in the program. Stages are the numbered rounds of the
        schedule, and the value may be read from the next one on.
        """
        view = self._new_view(self._shape(position), stage)
        self._views[position] = view
        self._ready_stage[position] = stage + 1
        return view

    def _view_for_reading(self, position: int, stage: int) -> View:
        """Return where the value at this position lies in memory, and keep it until this stage.

        Stages are the numbered rounds of the schedule. Memory that no later stage needs is reused.
        If the value so far exists only in the registers of an elementwise loop, that loop is made
        to store it.
        """
        if position not in self._views:
            loop = self._computing_loop[position]
            loop.stores.append((position, self._new_result(position, loop.stage)))
        view = self._views[position]
        view.buffer.keep_until(stage)
        return view
