"""A step program as a Numba kernel that takes blocks of starts through it in SIMD lanes.

The body is printed as LLVM vector instructions inside a Numba intrinsic. Printing Python for Numba
to type would take seconds for a large game, and would leave vectorising to chance. There is no
fastmath, so every operation rounds as it does in NumPy. Nothing is cached on disk.
"""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from gamecli.errors import MachineError
from gamecli.programs.llvm_vectors import Vectors
from gamecli.programs.numeric import Floats
from gamecli.programs.program import Program
from gamecli.progress import Monitor

Kernel = Callable[[Floats, int, Floats], None]

_SIGNATURE = types.void(types.float64[:, ::1], types.intp, types.float64[:, :, ::1])
_MOST_VECTORS, _BLOCK_BYTES = 16, 16384  # a block stays in the first-level cache
_compiling = threading.Lock()


def kernel(program: Program, changing: int, width: int, monitor: Monitor) -> Kernel:
    """`kernel(lanes, every, record)`, which does what `Engine.record` describes.

    The number of lanes must be a multiple of `width`.
    """
    with compiling(monitor):
        return _compile(program, changing, width)


@contextmanager
def compiling(monitor: Monitor) -> Iterator[None]:
    if numba.config.DISABLE_JIT:
        raise MachineError("NUMBA_DISABLE_JIT forbids compiling; unset it, or use --engine numpy")
    with _compiling:
        monitor.announce("compiling")
        yield
        monitor.announce("")


def compiled(signature: Any, emit: Callable[..., None]) -> Callable[..., None]:
    """A function of an array, a number and an array, whose body `emit` writes in LLVM."""

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> None:
        state, record = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 2)
        )
        emit(context, builder, state, args[1], record)

    @intrinsic  # type: ignore[untyped-decorator]
    def body(typing_context: Any, state: Any, every: Any, record: Any) -> Any:
        return signature, codegen

    function: Callable[..., None] = numba.njit(signature, nogil=True, no_cfunc_wrapper=True)(
        lambda state, every, record: body(state, every, record)
    )
    return function


@functools.lru_cache(maxsize=256)
def _compile(program: Program, changing: int, width: int) -> Kernel:
    def emit(context: Any, builder: Any, *args: Any) -> None:
        _Loop(Vectors(context, builder, width), program, changing).emit(*args)

    return compiled(_SIGNATURE, emit)


class _Loop:
    """For each block of lanes, for each step, for each vector of the block.

    The vectors are independent, so the processor overlaps them and hides each step's latency.
    """

    def __init__(self, ops: Vectors, program: Program, changing: int) -> None:
        self.ops, self.builder, self.program = ops, ops.builder, program
        self.changing = changing
        self.vectors = max(1, min(_MOST_VECTORS, _BLOCK_BYTES // (8 * ops.width * program.inputs)))
        self.block = cgutils.alloca_once(self.builder, ops.vector, self.vectors * program.inputs)
        self.mask = ir.IntType(ops.width)
        self.any_alive = cgutils.alloca_once(self.builder, self.mask)

    def emit(self, lanes: Any, every: Any, record: Any) -> None:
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
            copy(lanes, index(0), index(self.changing))

    def rows_of(self, vector: Any) -> Any:
        return self.builder.gep(
            self.block, [self.builder.mul(vector, vector.type(self.program.inputs))]
        )

    def steps(self, every: Any, vectors: Any) -> None:
        """The block leaves the loop once all its lanes have halted."""
        builder = self.builder
        with cgutils.for_range(builder, every) as step:
            builder.store(self.mask(0), self.any_alive)
            with cgutils.for_range(builder, vectors) as vector:
                alive = builder.bitcast(self.step(self.rows_of(vector.index)), self.mask)
                builder.store(builder.or_(builder.load(self.any_alive), alive), self.any_alive)
            with builder.if_then(
                cgutils.is_null(builder, builder.load(self.any_alive)), likely=False
            ):
                step.do_break()

    def step(self, rows: Any) -> Any:
        """One step of one vector. A lane that halts keeps its state."""
        builder = self.builder
        places = [builder.gep(rows, [cgutils.int32_t(i)]) for i in range(self.program.inputs)]
        values = [builder.load(place) for place in places]
        for instruction in self.program.instructions[self.program.inputs :]:
            values.append(self.ops.emit(instruction, values))
        alive, *new = (values[i] for i in self.program.outputs[: 1 + self.changing])
        # Choosing lane by lane would double the time of a short step.
        all_alive = cgutils.is_null(builder, builder.not_(builder.bitcast(alive, self.mask)))
        with builder.if_else(all_alive, likely=True) as (usually, otherwise):
            with usually:
                for place, after in zip(places, new, strict=False):
                    builder.store(after, place)
            with otherwise:
                for place, after in zip(places, new, strict=False):
                    builder.store(builder.select(alive, after, builder.load(place)), place)
        return alive
