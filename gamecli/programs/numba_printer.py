"""A step program as a Numba kernel that holds a block of starts in SIMD registers.

The body is printed as LLVM vector instructions inside a Numba intrinsic. Printing Python for Numba
to type would take seconds for a large game, and would leave vectorising to chance. There is no
fastmath, so every operation rounds as it does in NumPy. Nothing is cached on disk.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from gamecli.programs.llvm_operations import Operations
from gamecli.programs.numeric import Floats
from gamecli.programs.program import Program

Kernel = Callable[[Floats, int, Floats], None]

_SIGNATURE = types.void(types.float64[:, ::1], types.intp, types.float64[:, :, ::1])
_compiling = threading.Lock()


def kernel(program: Program, changing: int, recorded: int, width: int) -> Kernel:
    """`kernel(lanes, every, record)`, which does what `Engine.record` describes.

    The number of lanes must be a multiple of `width`.
    """
    with _compiling:
        return _compile(program, changing, recorded, width)


@functools.lru_cache(maxsize=256)
def _compile(program: Program, changing: int, recorded: int, width: int) -> Kernel:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes, record = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 2)
        )
        loop = _Loop(Operations(context, builder, width), program, changing, recorded)
        loop.emit(lanes, args[1], record)

    @intrinsic  # type: ignore[untyped-decorator]
    def body(typing_context: Any, lanes: Any, every: Any, record: Any) -> Any:
        return _SIGNATURE, codegen

    compiled: Kernel = numba.njit(_SIGNATURE, nogil=True, no_cfunc_wrapper=True)(
        lambda lanes, every, record: body(lanes, every, record)
    )
    return compiled


class _Loop:
    def __init__(self, ops: Operations, program: Program, changing: int, recorded: int) -> None:
        self.ops, self.builder, self.program, self.recorded = ops, ops.builder, program, recorded
        self.state = [cgutils.alloca_once(self.builder, ops.vector) for _ in range(changing)]

    def emit(self, lanes: Any, every: Any, record: Any) -> None:
        builder, index = self.builder, every.type
        count = builder.extract_value(lanes.shape, 1)
        blocks = cgutils.for_range_slice(builder, index(0), count, index(self.ops.width))
        with blocks as (first_lane, _):

            def place(data: Any, row: Any) -> Any:
                offset = builder.add(builder.mul(row, count), first_lane)
                return builder.bitcast(builder.gep(data, [offset]), self.ops.vector.as_pointer())

            rows = [place(lanes.data, index(row)) for row in range(self.program.inputs)]
            inputs = [builder.load(row, align=8) for row in rows]
            for value, variable in zip(inputs, self.state, strict=False):
                builder.store(value, variable)
            with cgutils.for_range(builder, builder.extract_value(record.shape, 0)) as sample:
                with cgutils.for_range(builder, every) as step:
                    self.step(inputs[len(self.state) :], step.do_break)
                first_row = builder.mul(sample.index, index(self.recorded))
                for row, variable in enumerate(self.state[: self.recorded]):
                    target = place(record.data, builder.add(first_row, index(row)))
                    builder.store(builder.load(variable), target, align=8)
            for row, variable in zip(rows, self.state, strict=False):
                builder.store(builder.load(variable), row, align=8)

    def step(self, constants: list[Any], leave: Callable[[], None]) -> None:
        """One step. A lane that halts keeps its state, and the block leaves when all have."""
        builder = self.builder
        old = [builder.load(variable) for variable in self.state]
        values = [*old, *constants]
        for op, args, value in self.program.instructions[self.program.inputs :]:
            values.append(self.ops.emit(op, [values[i] for i in args], value))
        alive, *new = (values[i] for i in self.program.outputs)
        for variable, before, after in zip(self.state, old, new, strict=False):
            builder.store(builder.select(alive, after, before), variable)
        bits = builder.bitcast(alive, ir.IntType(self.ops.width))
        with builder.if_then(builder.icmp_unsigned("==", bits, bits.type(0)), likely=False):
            leave()
