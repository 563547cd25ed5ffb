"""A step program as a Numba kernel that takes blocks of starts through it in SIMD lanes.

The body is printed as LLVM vector instructions inside a Numba intrinsic. Printing Python for Numba
to type would take seconds for a large game, and would leave vectorising to chance. There is no
fastmath, so every operation rounds as it does in NumPy.
"""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import binding
from numba.core import cgutils, types

from gamecli.numeric import Floats
from gamecli.programs.backends.compiled.compiler import compiled, compiling
from gamecli.programs.backends.compiled.llvm_vectors import Vectors
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.program import Program
from gamecli.progress import Monitor

Kernel = Callable[[Floats, tuple[int, bool], Floats], None]

_SIGNATURE = types.void(
    types.float64[:, ::1], types.Tuple([types.intp, types.boolean]), types.float64[:, :, ::1]
)
_REGISTER_LANES = 8 if binding.get_host_cpu_features().get("avx512f") else 4
_MOST_VECTORS, _BLOCK_BYTES = 32, 20_480  # a block stays in the first-level cache
# A short step is one chain of operations, each waiting for the last. A vector of several registers
# gives LLVM independent chains to interleave.
_WIDE_LANES, _SHORT_STEP_COST = 16, 500


def width_for(program: Program, lanes: int) -> int:
    """The lanes in a vector. With more, a very long step would take too long to compile."""
    if lanes < 4 or program.cost > 50_000:
        return 1
    is_straight = program.operations.isdisjoint({Op.LOOP, Op.SOLVE})
    if is_straight and lanes >= 2 * _WIDE_LANES and program.cost <= _SHORT_STEP_COST:
        return _WIDE_LANES
    return _REGISTER_LANES if lanes >= _REGISTER_LANES else 4


def kernel(program: Program, watched: range, lanes: int, monitor: Monitor) -> Kernel:
    """`kernel(rows, (every, watching), record)`, which does what `Engine.record` describes.

    The rows before `watched` change at every step, and its own only when watching.
    It is tuned for this many lanes, and takes any multiple of their `width_for`.
    """
    with compiling(monitor):
        return _compile(program, watched, width_for(program, lanes))


@functools.lru_cache(maxsize=256)
def _compile(program: Program, watched: range, width: int) -> Kernel:
    def emit(context: Any, builder: Any, *args: Any) -> None:
        _Loop(Vectors(context, builder, width), program, watched).emit(*args)

    return compiled(_SIGNATURE, emit)


class _Loop:
    """For each block of lanes, for each step, for each vector of the block."""

    def __init__(self, ops: Vectors, program: Program, watched: range) -> None:
        self.ops, self.builder, self.program = ops, ops.builder, program
        self.watched, self.outputs = watched, program.outputs[: 1 + watched.stop]
        self.slots = program.inputs
        self.vectors = max(1, min(_MOST_VECTORS, _BLOCK_BYTES // (8 * ops.width * self.slots)))
        self.block = cgutils.alloca_once(self.builder, ops.vector, self.vectors * self.slots)
        self.any_alive = cgutils.alloca_once(self.builder, cgutils.bool_t)

    def emit(self, lanes: Any, task: Any, record: Any) -> None:
        every, self.watching = cgutils.unpack_tuple(self.builder, task, 2)
        builder, index = self.builder, every.type
        total = builder.sdiv(builder.extract_value(lanes.shape, 1), index(self.ops.width))
        with cgutils.for_range_slice(builder, index(0), total, index(self.vectors)) as (first, _):
            left = builder.sub(total, first)
            count = builder.select(
                builder.icmp_signed("<", left, index(self.vectors)), left, index(self.vectors)
            )

            def copy(array: Any, first_row: Any, rows: Any, inwards: bool = False) -> None:
                data = builder.bitcast(array.data, self.block.type)
                with (
                    cgutils.for_range(builder, rows) as row,
                    cgutils.for_range(builder, count) as vector,
                ):
                    begin = builder.add(
                        builder.mul(builder.add(first_row, row.index), total), first
                    )
                    outer = builder.gep(data, [builder.add(begin, vector.index)])
                    inner = builder.gep(self.rows_of(vector.index), [row.index])
                    source, target = (outer, inner) if inwards else (inner, outer)
                    builder.store(builder.load(source, align=8), target, align=8)

            samples, recorded, _ = cgutils.unpack_tuple(builder, record.shape)
            copy(lanes, index(0), index(self.program.inputs), inwards=True)
            with cgutils.for_range(builder, samples) as sample:
                self.steps(every, count)
                copy(record, builder.mul(sample.index, recorded), recorded)
            copy(lanes, index(0), index(self.watched.stop))

    def rows_of(self, vector: Any) -> Any:
        return self.builder.gep(self.block, [self.builder.mul(vector, vector.type(self.slots))])

    def steps(self, every: Any, vectors: Any) -> None:
        """The block leaves the loop once all its lanes have halted."""
        builder = self.builder
        with cgutils.for_range(builder, every) as step:
            builder.store(cgutils.false_bit, self.any_alive)
            with cgutils.for_range(builder, vectors) as vector:
                self.step(self.ops.opaque(self.rows_of(vector.index)))
            with builder.if_then(builder.not_(builder.load(self.any_alive)), likely=False):
                step.do_break()

    def step(self, slots: Any) -> None:
        def place(slot: int) -> Any:
            return self.builder.gep(slots, [cgutils.int32_t(slot)])

        inputs = [self.builder.load(place(i)) for i in range(self.program.inputs)]
        values = self.ops.values(self.program, inputs)
        outputs = [values[i] for i in self.outputs]
        ends = self.watched.stop, self.watched.start
        with self.builder.if_else(self.watching) as branches:
            for branch, rows in zip(branches, ends, strict=True):
                with branch:
                    self.finish(place, *outputs[: 1 + rows])

    def finish(self, place: Callable[[int], Any], alive: Any, *new: Any) -> None:
        """A lane that halts keeps its state. Always choosing lane by lane would be slower."""
        builder = self.builder
        with builder.if_else(self.ops.any(builder.not_(alive)), likely=False) as (rarely, usually):
            with rarely:
                for i, after in enumerate(new):
                    builder.store(builder.select(alive, after, builder.load(place(i))), place(i))
                some = builder.or_(builder.load(self.any_alive), self.ops.any(alive))
                builder.store(some, self.any_alive)
            with usually:
                for i, after in enumerate(new):
                    builder.store(after, place(i))
                builder.store(cgutils.true_bit, self.any_alive)
