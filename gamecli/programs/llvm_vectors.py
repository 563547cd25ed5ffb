"""A program's instructions as LLVM vector instructions."""

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from gamecli.programs import draws
from gamecli.programs.operations import OPERATIONS
from gamecli.programs.program import Instruction

_DOUBLE, _WORD, _LANE = ir.DoubleType(), ir.IntType(64), ir.IntType(32)


class Vectors:
    """What an operation's `on_vectors` writes with."""

    def __init__(self, context: Any, builder: Any, width: int) -> None:
        self.context, self.builder, self.width = context, builder, width
        self.vector = ir.VectorType(_DOUBLE, width)

    def emit(self, instruction: Instruction, values: list[Any]) -> Any:
        op, _, value = instruction
        if op == "constant":
            return self.splat(value, ir.IntType(1) if isinstance(value, bool) else _DOUBLE)
        args, form = instruction.operands(values), OPERATIONS[op].on_vectors
        return form(self, *args) if form else self.library_call(op, args)

    def splat(self, value: float, element: Any = _DOUBLE) -> Any:
        return ir.Constant(ir.VectorType(element, self.width), [element(value)] * self.width)

    def declare(self, name: str, kind: Any, arity: int) -> Any:
        signature = ir.FunctionType(kind, [kind] * arity)
        return cgutils.insert_pure_function(self.builder.module, signature, name)

    def intrinsic(self, name: str, x: Any) -> Any:
        return self.builder.call(self.declare(f"llvm.{name}.v{self.width}f64", self.vector, 1), [x])

    def library_call(self, name: str, args: list[Any]) -> Any:
        """A function of the C maths library, lane by lane."""
        function, result = self.declare(name, _DOUBLE, len(args)), self.splat(0.0)
        for lane in map(_LANE, range(self.width)):
            value = self.builder.call(
                function, [self.builder.extract_element(a, lane) for a in args]
            )
            result = self.builder.insert_element(result, value, lane)
        return result

    def uniform(self, stream: Any, counter: Any) -> Any:
        builder, words = self.builder, ir.VectorType(_WORD, self.width)
        offset = builder.mul(builder.fptosi(counter, words), self.splat(draws.INCREMENT, _WORD))
        x = builder.add(builder.fptosi(stream, words), offset)
        for shift, multiplier in draws.ROUNDS:
            x = builder.xor(x, builder.lshr(x, self.splat(shift, _WORD)))
            x = builder.mul(x, self.splat(multiplier, _WORD))
        whole = builder.sitofp(builder.lshr(x, self.splat(64 - draws.BITS, _WORD)), self.vector)
        return builder.fmul(builder.fadd(whole, self.splat(0.5)), self.splat(2.0**-draws.BITS))

    def solve(self, *entries: Any) -> list[Any]:
        from gamecli.programs.elimination import eliminate_in_kernel  # importing it compiles it

        builder, pointer = self.builder, types.CPointer(types.float64)
        size = math.isqrt(len(entries))
        system = cgutils.alloca_once(builder, self.vector, size=len(entries))
        scratch = cgutils.alloca_once(builder, _DOUBLE, size=(size + 1) ** 2)
        for i, entry in enumerate(entries):
            builder.store(entry, builder.gep(system, [_LANE(i)]))
        self.context.compile_internal(
            builder,
            eliminate_in_kernel,
            types.void(pointer, pointer, types.int64, types.int64),
            [builder.bitcast(system, scratch.type), scratch, _WORD(size), _WORD(self.width)],
        )
        return [builder.load(builder.gep(system, [_LANE(i)])) for i in range(size)]
