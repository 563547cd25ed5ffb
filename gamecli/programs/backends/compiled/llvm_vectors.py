"""A program's instructions as LLVM vector instructions."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from gamecli.programs.ir import draws
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import OPERATIONS
from gamecli.programs.ir.program import Instruction, Program

_DOUBLE, _WORD, _LANE, _BIT = ir.DoubleType(), ir.IntType(64), ir.IntType(32), ir.IntType(1)


class Vectors:
    """What an operation's `on_vectors` writes with."""

    def __init__(self, context: Any, builder: Any, width: int) -> None:
        self.context, self.builder, self.width = context, builder, width
        self.vector, self.words = ir.VectorType(_DOUBLE, width), ir.VectorType(_WORD, width)
        self.conditions = ir.VectorType(_BIT, width)

    def values(self, program: Program, inputs: Sequence[Any]) -> list[Any]:
        """Of all its instructions."""
        values = list(inputs)
        for instruction in program.instructions[program.inputs :]:
            values.append(self.emit(instruction, values))
        return values

    def emit(self, instruction: Instruction, values: list[Any]) -> Any:
        op, _, value, _ = instruction
        if op == Op.CONSTANT:
            return self.splat(value, _BIT if isinstance(value, bool) else _DOUBLE)
        args, form = instruction.operands(values), OPERATIONS[op].on_vectors
        return form(self, *args) if form else self.library_call(op, args)

    def splat(self, value: float, element: Any = _DOUBLE) -> Any:
        return ir.Constant(ir.VectorType(element, self.width), [element(value)] * self.width)

    def word(self, value: int) -> Any:
        return self.splat(value, _WORD)

    def bits(self, x: Any) -> Any:
        return self.builder.bitcast(x, self.words)

    def number(self, bits: Any) -> Any:
        return self.builder.bitcast(bits, self.vector)

    def any(self, condition: Any) -> Any:
        mask = self.builder.bitcast(condition, ir.IntType(self.width))
        return cgutils.is_not_null(self.builder, mask)

    def opaque(self, pointer: Any) -> Any:
        """The same address, hidden from LLVM, whose study of many uses takes quadratic time."""
        kind = ir.FunctionType(pointer.type, [pointer.type])
        return self.builder.asm(kind, "", "=r,0", [pointer], side_effect=False)

    def declare(self, name: str, kind: Any, arity: int) -> Any:
        signature = ir.FunctionType(kind, [kind] * arity)
        return cgutils.insert_pure_function(self.builder.module, signature, name)

    def intrinsic(self, name: str, *args: Any) -> Any:
        """Numbers among the arguments stand for vectors of themselves."""
        function = self.declare(f"llvm.{name}.v{self.width}f64", self.vector, len(args))
        return self.builder.call(
            function, [self.splat(a) if isinstance(a, float) else a for a in args]
        )

    def fused(self, a: Any, b: Any, c: Any) -> Any:
        """a b + c, with one rounding where the processor can."""
        return self.intrinsic("fmuladd", a, b, c)

    def library_call(self, name: str, args: list[Any]) -> Any:
        """A function of the C maths library, lane by lane."""

        def body(v: Vectors, *args: Any) -> Any:
            function, result = v.declare(name, _DOUBLE, len(args)), v.splat(0.0)
            for lane in map(_LANE, range(v.width)):
                value = v.builder.call(function, [v.builder.extract_element(a, lane) for a in args])
                result = v.builder.insert_element(result, value, lane)
            return result

        return self._call(f"each {name}", "noinline", body, args, [self.vector] * len(args))

    def rarely(self, is_rare: Any, name: str, x: Any, usual: Any) -> Any:
        """The library's function of x in the rare lanes, and the usual value in the others."""

        def body(v: Vectors, is_rare: Any, x: Any, usual: Any) -> Any:
            with v.builder.if_then(v.any(is_rare), likely=False):
                v.builder.ret(v.builder.select(is_rare, v.library_call(name, [x]), usual))
            return usual

        kinds = [self.conditions, self.vector, self.vector]
        return self._call(f"rare {name}", "alwaysinline", body, [is_rare, x, usual], kinds)

    def _call(
        self, name: str, inlining: str, body: Callable[..., Any], args: list[Any], kinds: list[Any]
    ) -> Any:
        """Of a function that the module gets once."""
        function = cgutils.get_or_insert_function(
            self.builder.module, ir.FunctionType(self.vector, kinds), f"{name} {self.width}"
        )
        if function.is_declaration:
            function.linkage, builder = "internal", ir.IRBuilder(function.append_basic_block())
            function.attributes.add(inlining)
            builder.ret(body(Vectors(self.context, builder, self.width), *function.args))
        return self.builder.call(function, args)

    def uniform(self, stream: Any, counter: Any) -> Any:
        builder, words = self.builder, self.words
        offset = builder.mul(builder.fptosi(counter, words), self.word(draws.INCREMENT))
        x = builder.add(builder.fptosi(stream, words), offset)
        for shift, multiplier in draws.ROUNDS:
            x = builder.xor(x, builder.lshr(x, self.word(shift)))
            x = builder.mul(x, self.word(multiplier))
        whole = builder.sitofp(builder.lshr(x, self.word(64 - draws.BITS)), self.vector)
        return builder.fmul(builder.fadd(whole, self.splat(0.5)), self.splat(2.0**-draws.BITS))

    def loop(self, loop: Any, args: list[Any]) -> list[Any]:
        """The vector goes on until each of its lanes is done, or has a state that is not finite."""
        builder, body, count = self.builder, loop.body, loop.carried
        nothing = [self.splat(math.nan)] * (len(body.outputs) - 1 - count)
        firsts = [self.splat(True, _BIT), *args[-count:], *nothing]
        pending, *cells = (cgutils.alloca_once(builder, first.type) for first in firsts)
        for cell, first in zip([pending, *cells], firsts, strict=True):
            builder.store(first, cell)
        with cgutils.for_range(builder, _WORD(loop.most)) as attempt:
            values = self.values(body, [*args[:-count], *map(builder.load, cells[:count])])
            done, *new = (values[i] for i in body.outputs)
            ends = builder.and_(builder.load(pending), done)
            goes_on = builder.and_(builder.load(pending), builder.not_(done))
            for cell, value in zip(cells[:count], new, strict=False):
                builder.store(value, cell)
                goes_on = builder.and_(goes_on, self.emit(Instruction(Op.FINITE, (0,)), [value]))
            for cell, value in zip(cells[count:], new[count:], strict=True):
                builder.store(builder.select(ends, value, builder.load(cell)), cell)
            builder.store(goes_on, pending)
            with builder.if_then(builder.not_(self.any(goes_on))):
                attempt.do_break()
        return [builder.load(cell) for cell in cells[count:]]

    def solve(self, *entries: Any) -> list[Any]:
        from gamecli.programs.backends.compiled.elimination import (
            eliminate_in_kernel,  # importing it compiles it
        )

        builder, pointer = self.builder, types.CPointer(types.float64)
        size = math.isqrt(len(entries))
        system = self.opaque(cgutils.alloca_once(builder, self.vector, size=len(entries)))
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
