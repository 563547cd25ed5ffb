"""The loops and products of a staged program as LLVM instructions. Every length is a constant.

The products are tiled here, and not left to BLAS, because A x and A^T y then share one pass over
A, and a small product pays for no call. With OpenBLAS in their place, whole runs of `eg` on two
cores took 1.5 and 1.7 times as long on quadratic games of 100 and 1000 variables, 2.4 times on
`robust_logistic` with 10^5 rows, and 1.2 times on a GAN of 10^4 weights. At 4000 variables they
took 0.8 times as long.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from gamecli.programs.backends.compiled.llvm_vectors import Vectors
from gamecli.programs.backends.compiled.stages import Loop, Pass, Product, Stages
from gamecli.programs.backends.compiled.views import View
from gamecli.programs.ir.op import Op

INDEX, _DOUBLE, _LANE = ir.IntType(64), ir.DoubleType(), ir.IntType(32)
# Entries in a vector; and the rows and columns of a tile, which fill sixteen registers of four.
_WIDTH, _PASS_TILE, _PRODUCT_TILE = 8, (4, 4), (6, 8)


class Arrays:
    def __init__(self, context: Any, builder: Any, stages: Stages, arena: Any) -> None:
        self.context, self.builder, self.arena, self.stages = context, builder, arena, stages

    def loop(self, loop: Loop) -> None:
        builder, instructions = self.builder, self.stages.program.instructions
        views = [*loop.loads.values(), *(view for _, view in loop.stores)]
        is_flat = all(view.is_contiguous or not any(view.strides) for view in views)
        shape = (math.prod(loop.shape),) if is_flat else tuple(n for n in loop.shape if n > 1)
        sums = [{w: self._zeros(w) for w in _widths(shape[-1], _WIDTH)} for _ in loop.sums]
        for index, ops in self._vectors(shape):
            values: Any = {}
            for i, view in loop.loads.items():
                if instructions[i].op == Op.CONSTANT and not instructions[i].shape:
                    values[i] = ops.emit(instructions[i], [])
                    continue
                values[i] = self._load(view.reshaped(shape), index, ops.width)
                if i in self.stages.conditions:
                    values[i] = builder.fcmp_ordered("!=", values[i], ops.splat(0.0))
            for i in loop.body:
                values[i] = ops.emit(instructions[i], values)
            for i, view in loop.stores:
                is_truth = i in self.stages.conditions
                value = builder.uitofp(values[i], ops.vector) if is_truth else values[i]
                self._store(value, view.reshaped(shape), index)
            for (i, _), own in zip(loop.sums, sums, strict=True):
                builder.store(builder.fadd(builder.load(own[ops.width]), values[i]), own[ops.width])
        for (_, view), own in zip(loop.sums, sums, strict=True):
            builder.store(self._total(own), self.address(view, []))

    def matrix_pass(self, work: Pass) -> None:
        builder, (rows, columns), (tall, wide) = self.builder, work.matrix.shape, _PASS_TILE
        if work.left:
            cgutils.memset(builder, self.address(work.left[1], []), INDEX(8 * columns), 0)
        for top, height in self._spans(rows, tall):
            own = [builder.add(top, INDEX(r)) for r in range(height)]
            sums = [{w: self._zeros(w) for w in _widths(columns, wide)} for _ in own]
            weights = (
                [builder.load(self.address(work.left[0], [i])) for i in own] if work.left else []
            )
            for j, width in self._spans(columns, wide):
                entries = [self._load(work.matrix, [i, j], width) for i in own]
                if work.right:
                    y = self._load(work.right[0], [j], width)
                    for entry, total in zip(entries, sums, strict=True):
                        self._accumulate(total[width], entry, y)
                if work.left:
                    total = self._load(work.left[1], [j], width)
                    for entry, weight in zip(entries, weights, strict=True):
                        total = self._ops(width).fused(entry, self._splat(weight, width), total)
                    self._store(total, work.left[1], [j])
            if work.right:
                for i, total in zip(own, sums, strict=True):
                    builder.store(self._total(total), self.address(work.right[1], [i]))

    def product(self, work: Product) -> None:
        builder, (rows, inner), (tall, wide) = self.builder, work.a.shape, _PRODUCT_TILE
        for j, width in self._spans(work.b.shape[1], wide):
            for top, height in self._spans(rows, tall):
                own = [(builder.add(top, INDEX(r)), self._zeros(width)) for r in range(height)]
                for k, _ in self._spans(inner, 1):
                    b = self._load(work.b, [k, j], width)
                    for i, total in own:
                        a = builder.load(self.address(work.a, [i, k]))
                        self._accumulate(total, self._splat(a, width), b)
                for i, total in own:
                    self._store(builder.load(total), work.result, [i, j])

    def address(self, view: View, index: Sequence[Any]) -> Any:
        """Axes past those of the index are at 0."""
        builder, buffer = self.builder, view.buffer
        base, offset = self.arena, INDEX(view.offset + buffer.start)
        if buffer.constant is not None:
            base = builder.inttoptr(INDEX(buffer.constant.ctypes.data), self.arena.type)
            offset = INDEX(view.offset)
        for i, stride in zip(index, view.strides, strict=False):
            offset = builder.add(offset, builder.mul(i, INDEX(stride)))
        return builder.gep(base, [offset], inbounds=True)

    def _ops(self, width: int) -> Vectors:
        return Vectors(self.context, self.builder, width)

    def _spans(self, length: int, width: int) -> Iterator[tuple[Any, int]]:
        """A start and a width: first inside a loop over the whole spans, then for what is left."""
        builder, (count, left) = self.builder, divmod(length, width)
        if count:
            with cgutils.for_range(builder, INDEX(count)) as span:
                yield builder.mul(span.index, INDEX(width)), width
        if left:
            yield INDEX(length - left), left

    def _vectors(self, shape: Sequence[int]) -> Iterator[tuple[list[Any], Vectors]]:
        for i, width in self._spans(shape[0], 1 if shape[1:] else _WIDTH):
            for rest, ops in self._vectors(shape[1:]) if shape[1:] else [([], self._ops(width))]:
                yield [i, *rest], ops

    def _splat(self, value: Any, width: int) -> Any:
        empty = ir.VectorType(_DOUBLE, width)(ir.Undefined)
        first = self.builder.insert_element(empty, value, _LANE(0))
        return self.builder.shuffle_vector(first, empty, ir.VectorType(_LANE, width)(None))

    def _load(self, view: Any, index: Sequence[Any], width: int) -> Any:
        """Along the index's last axis."""
        builder, start, stride = (
            self.builder,
            self.address(view, index),
            view.strides[len(index) - 1],
        )
        vector = ir.VectorType(_DOUBLE, width)
        if stride == 1:
            return builder.load(builder.bitcast(start, vector.as_pointer()), align=8)
        value = self._splat(builder.load(start), width)
        for lane in range(1, width if stride else 0):
            entry = builder.load(builder.gep(start, [INDEX(lane * stride)]))
            value = builder.insert_element(value, entry, _LANE(lane))
        return value

    def _store(self, value: Any, view: Any, index: Sequence[Any]) -> None:
        pointer = self.builder.bitcast(self.address(view, index), value.type.as_pointer())
        self.builder.store(value, pointer, align=8)

    def _zeros(self, width: int) -> Any:
        total = cgutils.alloca_once(self.builder, ir.VectorType(_DOUBLE, width))
        self.builder.store(self._ops(width).splat(0.0), total)
        return total

    def _accumulate(self, total: Any, a: Any, b: Any) -> None:
        self.builder.store(self._ops(a.type.count).fused(a, b, self.builder.load(total)), total)

    def _total(self, sums: dict[int, Any]) -> Any:
        """Of all the entries of vectors of several widths, added in pairs."""
        builder = self.builder
        terms = [
            builder.extract_element(builder.load(total), _LANE(lane))
            for width, total in sums.items()
            for lane in range(width)
        ]
        while len(terms) > 1:
            pairs = itertools.zip_longest(terms[::2], terms[1::2])
            terms = [a if b is None else builder.fadd(a, b) for a, b in pairs]
        return terms[0]


def _widths(length: int, width: int) -> list[int]:
    return [w for w in (width * (length >= width), length % width) if w]
