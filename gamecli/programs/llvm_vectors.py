"""A program's instructions as LLVM vector instructions."""

import functools
import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from gamecli.programs import draws
from gamecli.programs.operations import OPERATIONS
from gamecli.programs.program import Instruction

_DOUBLE, _WORD, _LANE = ir.DoubleType(), ir.IntType(64), ir.IntType(32)
_ROUNDER = 1.5 * 2.0**52  # adding it leaves a whole number in the last bits
_LOG_2 = (0.6931471803691238, 1.9082149292705877e-10)  # a short part, whose multiples are exact
_HALF_PI = (1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21)  # two short parts
_FAR = 1e6  # below this, their multiples are exact
_ONE, _ROOT_HALF, _TWO_52 = 1023 << 52, 0x3FE6A09E667F3BCD, 1075 << 52  # as bits


class Vectors:
    """What an operation's `on_vectors` writes with."""

    def __init__(self, context: Any, builder: Any, width: int) -> None:
        self.context, self.builder, self.width = context, builder, width
        self.vector = ir.VectorType(_DOUBLE, width)

    def emit(self, instruction: Instruction, values: list[Any]) -> Any:
        op, _, value, _ = instruction
        if op == "constant":
            return self.splat(value, ir.IntType(1) if isinstance(value, bool) else _DOUBLE)
        args, form = instruction.operands(values), OPERATIONS[op].on_vectors
        return form(self, *args) if form else self.library_call(op, args)

    def splat(self, value: float, element: Any = _DOUBLE) -> Any:
        return ir.Constant(ir.VectorType(element, self.width), [element(value)] * self.width)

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

    def exp(self, x: Any) -> Any:
        rest, first, second = self._exponential(x)
        return self.builder.fmul(self.fused(rest, first, first), second)

    def tanh(self, x: Any) -> Any:
        """From e^(-2 abs(x)) - 1, so it shares its work with its own slope."""
        builder = self.builder
        rest, *halves = self._exponential(builder.fmul(self.splat(-2.0), self.intrinsic("fabs", x)))
        scale = builder.fmul(*halves)
        fall = self.fused(rest, scale, builder.fsub(scale, self.splat(1.0)))
        below = builder.fadd(fall, self.splat(2.0))
        minus = builder.fneg(quotient := builder.fdiv(fall, below))
        # What the sum and the quotient lost in rounding, over `below`.
        lost = builder.fadd(builder.fsub(self.splat(2.0), below), fall)
        rest = self.fused(minus, lost, self.fused(minus, below, fall))
        return self.intrinsic(
            "copysign", self.fused(rest, self.fused(minus, 0.5, 0.5), quotient), x
        )

    def log(self, x: Any) -> Any:
        """With x = 2^n (1 + f) and s = f/(2 + f), log(1 + f) is an odd series in s."""
        builder, words = self.builder, ir.VectorType(_WORD, self.width)
        is_tiny = builder.fcmp_ordered("<", x, self.splat(2.0**-1000))
        scaled = builder.select(is_tiny, builder.fmul(x, self.splat(2.0**100)), x)
        bits = builder.add(builder.bitcast(scaled, words), self.splat(_ONE - _ROOT_HALF, _WORD))
        biased = builder.or_(builder.lshr(bits, self.splat(52, _WORD)), self.splat(_TWO_52, _WORD))
        bias = builder.select(is_tiny, *(self.splat(2.0**52 + 1023 + n) for n in (100, 0)))
        n = builder.fsub(builder.bitcast(biased, self.vector), bias)
        fraction = builder.and_(bits, self.splat(2**52 - 1, _WORD))
        near_one = builder.bitcast(
            builder.add(fraction, self.splat(_ROOT_HALF, _WORD)), self.vector
        )
        f = builder.fsub(near_one, self.splat(1.0))
        s = builder.fdiv(f, builder.fadd(f, self.splat(2.0)))
        square = builder.fmul(s, s)
        series = self._series(square, [2 / degree for degree in range(3, 22, 2)])
        # 2s = f - s f, which leaves the largest term exact.
        rest = self.fused(
            s, self.fused(series, square, builder.fneg(f)), builder.fmul(n, self.splat(_LOG_2[1]))
        )
        result = self.fused(n, _LOG_2[0], builder.fadd(f, rest))
        for sign, end, value in ((">=", math.inf, math.inf), ("==", 0.0, -math.inf)):
            is_end = builder.fcmp_ordered(sign, x, self.splat(end))
            result = builder.select(is_end, self.splat(value), result)
        return builder.select(
            builder.fcmp_unordered("<", x, self.splat(0.0)), self.splat(math.nan), result
        )

    def sine(self, name: str, x: Any) -> Any:
        """`sin` or `cos`, from both series at abs(x) less whole quarter turns, which they share."""
        builder, words = self.builder, ir.VectorType(_WORD, self.width)
        size = self.intrinsic("fabs", x)
        rounded = self.fused(size, 2 / math.pi, _ROUNDER)
        n = builder.fsub(rounded, self.splat(_ROUNDER))
        rough = self.fused(n, -_HALF_PI[0], size)
        near = self.fused(n, -_HALF_PI[1], rough)
        lost = self.fused(n, -_HALF_PI[1], builder.fsub(rough, near))
        r = builder.fadd(near, self.fused(n, -_HALF_PI[2], lost))
        square = builder.fmul(r, r)
        odd, even = (
            self._series(
                square, [(-1) ** (d // 2) / math.factorial(d) for d in range(first, 18, 2)]
            )
            for first in (3, 2)
        )
        quarters = builder.add(
            builder.bitcast(rounded, words), self.splat(int(name == "cos"), _WORD)
        )
        is_odd = builder.icmp_signed(
            "<", builder.shl(quarters, self.splat(63, _WORD)), self.splat(0, _WORD)
        )
        value = builder.select(
            is_odd, self.fused(square, even, 1.0), self.fused(builder.fmul(r, square), odd, r)
        )
        sign = builder.shl(quarters, self.splat(62, _WORD))
        sign = builder.xor(sign, builder.bitcast(x, words)) if name == "sin" else sign
        sign = builder.and_(sign, self.splat(1 << 63, _WORD))
        value = builder.bitcast(builder.xor(builder.bitcast(value, words), sign), self.vector)
        return self._unless(builder.fcmp_ordered(">", size, self.splat(_FAR)), name, x, value)

    def _unless(self, is_rare: Any, name: str, x: Any, value: Any) -> Any:
        """The value, but the library's function of x in the rare lanes."""
        builder, cell = self.builder, cgutils.alloca_once_value(self.builder, value)
        any_rare = cgutils.is_not_null(builder, builder.bitcast(is_rare, ir.IntType(self.width)))
        with builder.if_then(any_rare, likely=False):
            builder.store(builder.select(is_rare, self.library_call(name, [x]), value), cell)
        return builder.load(cell)

    def _series(self, x: Any, coefficients: list[float]) -> Any:
        """By Horner's rule; the coefficients rise in degree."""
        return functools.reduce(lambda total, c: self.fused(total, x, c), reversed(coefficients))

    def _exponential(self, x: Any) -> tuple[Any, Any, Any]:
        """A small p and two powers of 2, whose product with 1 + p is e^x."""
        builder, words, rounder = (
            self.builder,
            ir.VectorType(_WORD, self.width),
            self.splat(_ROUNDER),
        )
        for sign, end in (("<", self.splat(-750.0)), (">", self.splat(710.0))):
            x = builder.select(builder.fcmp_ordered(sign, x, end), end, x)
        n = builder.fsub(self.fused(x, 1 / math.log(2), rounder), rounder)
        r = self.fused(n, -_LOG_2[1], self.fused(n, -_LOG_2[0], x))
        series = self._series(r, [1 / math.factorial(degree) for degree in range(2, 14)])
        half = builder.fsub(self.fused(n, 0.5, rounder), rounder)
        biased = (
            builder.fadd(m, self.splat(_ROUNDER + 1023)) for m in (half, builder.fsub(n, half))
        )
        first, second = (
            builder.bitcast(
                builder.shl(builder.bitcast(m, words), self.splat(52, _WORD)), self.vector
            )
            for m in biased
        )
        return self.fused(builder.fmul(r, r), series, r), first, second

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

    def loop(self, loop: Any, args: list[Any]) -> list[Any]:
        """The vector goes on until each of its lanes is done, or has a state that is not finite."""
        builder, body, count = self.builder, loop.body, loop.carried
        nothing = [self.splat(math.nan)] * (len(body.outputs) - 1 - count)
        firsts = [self.splat(True, ir.IntType(1)), *args[-count:], *nothing]
        pending, *cells = (cgutils.alloca_once(builder, first.type) for first in firsts)
        for cell, first in zip([pending, *cells], firsts, strict=True):
            builder.store(first, cell)
        with cgutils.for_range(builder, _WORD(loop.most)) as attempt:
            values = [*args[:-count], *map(builder.load, cells[:count])]
            for instruction in body.instructions[body.inputs :]:
                values.append(self.emit(instruction, values))
            done, *new = (values[i] for i in body.outputs)
            ends = builder.and_(builder.load(pending), done)
            goes_on = builder.and_(builder.load(pending), builder.not_(done))
            for cell, value in zip(cells[:count], new, strict=False):
                builder.store(value, cell)
                goes_on = builder.and_(goes_on, self.emit(Instruction("finite", (0,)), [value]))
            for cell, value in zip(cells[count:], new[count:], strict=True):
                builder.store(builder.select(ends, value, builder.load(cell)), cell)
            builder.store(goes_on, pending)
            with builder.if_then(
                cgutils.is_null(builder, builder.bitcast(goes_on, ir.IntType(self.width)))
            ):
                attempt.do_break()
        return [builder.load(cell) for cell in cells[count:]]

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
