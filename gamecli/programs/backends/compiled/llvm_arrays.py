"""The loops and products of a staged program as LLVM instructions. Every length is a constant.

The products are tiled here, and not left to BLAS, because A x and A^T y then share one pass over
A, and a small product pays for no call. With OpenBLAS in their place, whole runs of `eg` on two
cores took 1.5 and 1.7 times as long on quadratic games of 100 and 1000 variables, 2.4 times on
`robust_logistic` with 10^5 rows, and 1.2 times on a GAN of 10^4 weights. At 4000 variables they
took 0.8 times as long.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

from llvmlite import ir

from gamecli.numeric import FLOAT_BYTES
from gamecli.programs.backends.compiled.llvm_basics import (
    DOUBLE,
    INDEX,
    INT32,
    constant_address,
    counted_loop,
    fill_bytes,
    stack_variable,
)
from gamecli.programs.backends.compiled.llvm_vectors import VectorBuilder
from gamecli.programs.backends.compiled.stages import StagedProgram
from gamecli.programs.backends.compiled.tasks import (
    FusedLoop,
    MatrixPass,
    MatrixProduct,
    Reduction,
    Threshold,
    VectorProduct,
)
from gamecli.programs.backends.compiled.views import View, without_unit_axes
from gamecli.programs.ir.nodes import Shape
from gamecli.programs.ir.op import Op

# The entries in one vector of a fused loop.
_LOOP_WIDTH = 8
# The rows and columns of a tile. Each tile is sized for sixteen registers of four floats.
_PASS_TILE = (4, 4)
_PRODUCT_TILE = (6, 8)

# The partial sums of one total: for each width of vector that is added, a variable of that width.
_PartialSums: TypeAlias = dict[int, ir.Value]
_Combiner: TypeAlias = Callable[[ir.Value, ir.Value], ir.Value]


class TaskEmitter:
    """A writer of the LLVM instructions for each task of a staged program.

    The entries of an array go in the elements of LLVM's vectors. An index is a list of LLVM
    integers, one for each of the leading axes.
    """

    def __init__(self, builder: ir.IRBuilder, staged: StagedProgram, arena: ir.Value) -> None:
        """Prepare to write, with this builder, the loops and matrix products that `staged` lists.

        `arena` points to the compiled function's working memory.
        """
        self.builder = builder
        self.staged = staged
        self.arena = arena

    def emit_fused_loop(self, loop: FusedLoop) -> None:
        """Emit one loop over array entries that does several operations, a SIMD vector at a time.

        It loads its inputs, computes and stores its results, and adds up any that are summed.
        """
        builder = self.builder
        shape = _iteration_shape(loop)
        all_partial_sums = [self._new_partial_sums(shape[-1], _LOOP_WIDTH) for _ in loop.sums]
        for index, vectors in self._each_vector(shape):
            values = self._emit_loads(loop, shape, index, vectors)
            for position in loop.body:
                values[position] = vectors.emit(self.staged.program.instructions[position], values)
            for position, view in loop.stores:
                value = values[position]
                if position in self.staged.conditions:
                    value = builder.uitofp(value, vectors.vector_type)
                self._store(value, _reshaped(view, shape), index)
            for (position, _), partial_sums in zip(loop.sums, all_partial_sums, strict=True):
                total = partial_sums[vectors.width]
                builder.store(builder.fadd(builder.load(total), values[position]), total)
        for (_, view), partial_sums in zip(loop.sums, all_partial_sums, strict=True):
            builder.store(self._total(partial_sums), self.address(view, []))

    def _emit_loads(
        self, loop: FusedLoop, shape: Shape, index: Sequence[ir.Value], vectors: VectorBuilder
    ) -> dict[int, ir.Value]:
        """Emit an elementwise loop's loads at one index of `shape`, and return the SIMD vectors.

        Each is keyed by the position of its instruction in the program. A scalar constant is
        written into the code instead of being loaded. A condition, which memory holds as 1 or 0, is
        turned back into truth values.
        """
        values = {}
        for position, view in loop.loads.items():
            instruction = self.staged.program.instructions[position]
            if instruction.op == Op.CONSTANT and not instruction.shape:
                values[position] = vectors.emit(instruction, [])
                continue
            value = self._load(_reshaped(view, shape), index, vectors.width)
            if position in self.staged.conditions:
                value = self.builder.fcmp_ordered("!=", value, vectors.splat(0.0))
            values[position] = value
        return values

    def emit_reduction(self, task: Reduction) -> None:
        """Emit the sums or the largest entries of an array along some axes, gathered in memory."""
        builder, shape = self.builder, task.array.shape
        neutral = 0.0 if task.is_sum else -math.inf
        flat_result = _reshaped(task.result, (math.prod(task.result.shape),))
        for index, vectors in self._each_vector(flat_result.shape):
            self._store(vectors.splat(neutral), flat_result, index)

        def combine(total: ir.Value, entries: ir.Value) -> ir.Value:
            """Emit the sum or the larger of two values. A NaN wins, as it does in NumPy."""
            if task.is_sum:
                return builder.fadd(total, entries)
            is_larger = builder.fcmp_ordered(">", entries, total)
            is_nan = builder.fcmp_unordered("uno", entries, entries)
            return builder.select(builder.or_(is_larger, is_nan), entries, total)

        # The result has the stride 0 along the axes that are reduced.
        totals = replace(task.result, shape=shape)
        if totals.strides[-1]:
            for index, vectors in self._each_vector(shape):
                total, entries = (self._load(x, index, vectors.width) for x in (totals, task.array))
                self._store(combine(total, entries), totals, index)
            return
        for row in self._each_index(shape[:-1]):
            partials = self._new_partial_sums(shape[-1], _LOOP_WIDTH, neutral)
            for j, width in self._each_span(shape[-1], _LOOP_WIDTH):
                entries = self._load(task.array, [*row, j], width)
                builder.store(combine(builder.load(partials[width]), entries), partials[width])
            total = self.address(totals, row)
            builder.store(combine(builder.load(total), self._total(partials, combine)), total)

    def emit_threshold(self, task: Threshold) -> None:
        """Emit the threshold of a projection onto the simplex, by Michelot's elimination.

        Each pass finds the threshold that the entries still kept would have alone. That is a lower
        bound, so the next pass keeps only the entries that reach it, until no more are dropped.
        """
        builder = self.builder
        (length,) = task.vector.shape
        result = self.address(task.result, [])
        self.emit_reduction(Reduction(task.vector, _reshaped(task.result, (1,)), is_sum=False))
        largest = builder.load(result)
        cut, last_count = stack_variable(builder, DOUBLE), stack_variable(builder, DOUBLE)
        builder.store(builder.fsub(largest, DOUBLE(1)), cut)
        builder.store(DOUBLE(0), last_count)
        # If the maximum is NaN, no entry passes the cut, so the result stays NaN.
        with counted_loop(builder, INDEX(length)) as elimination:
            total, count = self._sum_and_count_at_least(task.vector, builder.load(cut))
            with builder.if_then(builder.fcmp_ordered("==", count, builder.load(last_count))):
                builder.branch(elimination.after_loop)
            threshold = builder.fdiv(builder.fsub(total, DOUBLE(1)), count)
            builder.store(threshold, result)
            builder.store(count, last_count)
            # Rounding must neither bring an entry back, nor drop the largest.
            is_progress = builder.and_(
                builder.fcmp_ordered(">", threshold, builder.load(cut)),
                builder.fcmp_ordered("<=", threshold, largest),
            )
            builder.store(builder.select(is_progress, threshold, builder.load(cut)), cut)

    def _sum_and_count_at_least(self, vector: View, cut: ir.Value) -> tuple[ir.Value, ir.Value]:
        """Emit the sum and the number of a vector's entries that are at least `cut`."""
        builder = self.builder
        sums, counts = (self._new_partial_sums(vector.shape[0], _LOOP_WIDTH) for _ in range(2))
        for index, vectors in self._each_vector(vector.shape):
            entries = self._load(vector, index, vectors.width)
            is_kept = builder.fcmp_ordered(">=", entries, self._splat(cut, vectors.width))
            for partial_sums, term in ((sums, entries), (counts, vectors.splat(1.0))):
                total = partial_sums[vectors.width]
                kept_term = builder.select(is_kept, term, vectors.splat(0.0))
                builder.store(builder.fadd(builder.load(total), kept_term), total)
        return self._total(sums), self._total(counts)

    def emit_matrix_pass(self, task: MatrixPass) -> None:
        """Emit one tiled pass over a matrix A, which computes A x, A^T y, or both.

        Each tile is loaded once and serves both. A x is summed in registers, with one total for
        each row of the tile. A^T y is summed in memory, as the rows of A weighted by y.
        """
        builder = self.builder
        product, transposed_product = task.product, task.transposed_product
        rows, columns = task.matrix.shape
        tile_height, tile_width = _PASS_TILE
        if transposed_product:
            result_start = self.address(transposed_product.result, [])
            fill_bytes(builder, result_start, INDEX(FLOAT_BYTES * columns), 0)
        for first_row, height in self._each_span(rows, tile_height):
            tile_rows = [builder.add(first_row, INDEX(offset)) for offset in range(height)]
            row_sums = [self._new_partial_sums(columns, tile_width) for _ in tile_rows]
            row_weights = []
            if transposed_product:
                y = transposed_product.vector
                row_weights = [builder.load(self.address(y, [i])) for i in tile_rows]
            for j, width in self._each_span(columns, tile_width):
                tile = [self._load(task.matrix, [i, j], width) for i in tile_rows]
                if product:
                    x_entries = self._load(product.vector, [j], width)
                    for row_entries, partial_sums in zip(tile, row_sums, strict=True):
                        self._add_product(partial_sums[width], row_entries, x_entries)
                if transposed_product:
                    self._add_weighted_rows(transposed_product, j, tile, row_weights)
            if product:
                for i, partial_sums in zip(tile_rows, row_sums, strict=True):
                    builder.store(self._total(partial_sums), self.address(product.result, [i]))

    def _add_weighted_rows(
        self,
        product: VectorProduct,
        first_column: ir.Value,
        tile: list[ir.Value],
        row_weights: list[ir.Value],
    ) -> None:
        """Emit code that adds one tile's share to the result of a product A^T y, in memory.

        `tile` has a vector for each of some rows of A, from `first_column` on, and `row_weights`
        has the entries of y for those rows.
        """
        width = tile[0].type.count
        total = self._load(product.result, [first_column], width)
        for row_entries, weight in zip(tile, row_weights, strict=True):
            total = self._vectors(width).fused(row_entries, self._splat(weight, width), total)
        self._store(total, product.result, [first_column])

    def emit_matrix_product(self, task: MatrixProduct) -> None:
        """Emit a product of two matrices. Each tile of the result is summed in registers."""
        builder = self.builder
        rows, inner = task.left.shape
        tile_height, tile_width = _PRODUCT_TILE
        for j, width in self._each_span(task.right.shape[1], tile_width):
            for first_row, height in self._each_span(rows, tile_height):
                tile = [
                    (builder.add(first_row, INDEX(offset)), self._new_accumulator(width))
                    for offset in range(height)
                ]
                for k, _ in self._each_span(inner, 1):
                    right_entries = self._load(task.right, [k, j], width)
                    for i, accumulator in tile:
                        left_entry = builder.load(self.address(task.left, [i, k]))
                        self._add_product(
                            accumulator, self._splat(left_entry, width), right_entries
                        )
                for i, accumulator in tile:
                    self._store(builder.load(accumulator), task.result, [i, j])

    def _vectors(self, width: int) -> VectorBuilder:
        """Return a writer of operations on vectors of this width, which shares this builder."""
        return VectorBuilder(self.builder, width)

    def _each_span(self, length: int, width: int) -> Iterator[tuple[ir.Value, int]]:
        """Emit a loop over `range(length)` in spans of this width, and yield a start and a width.

        This yields at most twice, and the caller emits its body at each yield. The first is inside
        an LLVM loop over all the full spans. The second comes after it, for a shorter last span.
        """
        builder = self.builder
        full_spans, remainder = divmod(length, width)
        if full_spans:
            with counted_loop(builder, INDEX(full_spans)) as span:
                yield builder.mul(span.index, INDEX(width)), width
        if remainder:
            yield INDEX(length - remainder), remainder

    def _each_index(self, shape: Shape) -> Iterator[list[ir.Value]]:
        """Emit nested loops over a shape, and yield their index once, for the body."""
        if not shape:
            yield []
            return
        with counted_loop(self.builder, INDEX(shape[0])) as outer:
            for inner_index in self._each_index(shape[1:]):
                yield [outer.index, *inner_index]

    def _each_vector(self, shape: Shape) -> Iterator[tuple[list[ir.Value], VectorBuilder]]:
        """Emit nested loops over a shape, which take the last axis a vector at a time.

        The caller emits the loops' body at each yield. It gets the index of the vector's first
        entry, and a builder of operations on SIMD vectors of its width. The last vector of a row
        may be narrower than the rest.
        """
        for row in self._each_index(shape[:-1]):
            for j, width in self._each_span(shape[-1], _LOOP_WIDTH):
                yield [*row, j], self._vectors(width)

    def address(self, view: View, index: Sequence[ir.Value]) -> ir.Value:
        """Emit the pointer to a view's entry at an index. Axes that the index omits are at 0.

        The entry lies in a constant's own array, or else in the arena, the kernel's working memory.
        """
        builder = self.builder
        constant = view.buffer.constant
        if constant is None:
            base = self.arena
            offset = INDEX(view.offset + view.buffer.start)
        else:
            base = constant_address(builder, constant)
            offset = INDEX(view.offset)
        for i, stride in zip(index, view.strides, strict=False):
            offset = builder.add(offset, builder.mul(i, INDEX(stride)))
        return builder.gep(base, [offset], inbounds=True)

    def _splat(self, scalar: ir.Value, width: int) -> ir.Value:
        """Emit a vector of this width that has one run-time float in all its elements."""
        undefined = ir.VectorType(DOUBLE, width)(ir.Undefined)
        in_first_element = self.builder.insert_element(undefined, scalar, INT32(0))
        all_zero_mask = ir.VectorType(INT32, width)(None)
        return self.builder.shuffle_vector(in_first_element, undefined, all_zero_mask)

    def _load(self, view: View, index: Sequence[ir.Value], width: int) -> ir.Value:
        """Emit a load of `width` entries of a view, from an index on along the index's last axis.

        Consecutive entries take one vector load. A stride of 0 repeats one entry, and with any
        other stride the entries are gathered one by one.
        """
        builder = self.builder
        start = self.address(view, index)
        stride = view.strides[len(index) - 1]
        if stride == 1:
            pointer = builder.bitcast(start, ir.VectorType(DOUBLE, width).as_pointer())
            return builder.load(pointer, align=FLOAT_BYTES)
        vector = self._splat(builder.load(start), width)
        if stride != 0:
            for element in range(1, width):
                entry = builder.load(builder.gep(start, [INDEX(element * stride)]))
                vector = builder.insert_element(vector, entry, INT32(element))
        return vector

    def _store(self, vector: ir.Value, view: View, index: Sequence[ir.Value]) -> None:
        """Emit a store of a vector into consecutive entries of a view, from this index on."""
        pointer = self.builder.bitcast(self.address(view, index), vector.type.as_pointer())
        self.builder.store(vector, pointer, align=FLOAT_BYTES)

    def _new_accumulator(self, width: int, initial: float = 0.0) -> ir.Value:
        """Emit a variable for a vector of this width, filled with `initial`; return its pointer."""
        accumulator = stack_variable(self.builder, ir.VectorType(DOUBLE, width))
        self.builder.store(self._vectors(width).splat(initial), accumulator)
        return accumulator

    def _new_partial_sums(self, length: int, width: int, initial: float = 0.0) -> _PartialSums:
        """Emit the accumulators for summing `length` entries in vectors of this width.

        There is one for the full vectors and one for a shorter last vector, where those occur.
        Each is keyed by its width, and filled with `initial`.
        """
        full_spans, remainder = divmod(length, width)
        partial_sums = {}
        if full_spans:
            partial_sums[width] = self._new_accumulator(width, initial)
        if remainder:
            partial_sums[remainder] = self._new_accumulator(remainder, initial)
        return partial_sums

    def _add_product(self, accumulator: ir.Value, a: ir.Value, b: ir.Value) -> None:
        """Emit `accumulator += a * b` for two vectors, as a fused multiply-add if possible."""
        total = self._vectors(a.type.count).fused(a, b, self.builder.load(accumulator))
        self.builder.store(total, accumulator)

    def _total(self, partial_sums: _PartialSums, combine: _Combiner | None = None) -> ir.Value:
        """Emit the sum of all the elements of these accumulators, or `combine` them, pairwise."""
        builder = self.builder
        combine = combine or builder.fadd
        terms = [
            builder.extract_element(builder.load(accumulator), INT32(element))
            for width, accumulator in partial_sums.items()
            for element in range(width)
        ]
        while len(terms) > 1:
            pairs = itertools.zip_longest(terms[::2], terms[1::2])
            terms = [a if b is None else combine(a, b) for a, b in pairs]
        return terms[0]


def _iteration_shape(loop: FusedLoop) -> Shape:
    """Return the shape that the code for a loop of elementwise operations iterates over.

    This is one flat axis if every array that the loop reads or writes is contiguous or repeats one
    number. Otherwise it is the loop's own shape, without the axes of length 1.
    """
    views = [*loop.loads.values(), *(view for _, view in loop.stores)]
    if all(view.is_contiguous or not any(view.strides) for view in views):
        return (math.prod(loop.shape),)
    return without_unit_axes(loop.shape)


def _reshaped(view: View, iteration_shape: Shape) -> View:
    """Return a view of an elementwise loop's operand in the shape that the loop iterates over.

    That shape was chosen so that no operand needs a copy.
    """
    reshaped = view.reshaped(iteration_shape)
    assert reshaped is not None
    return reshaped
