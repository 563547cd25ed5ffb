"""Elementary functions on whole vectors, by series, to within 2 ulp. `v` is a `Vectors`."""

import functools
import math
from typing import Any

_ROUNDER = 1.5 * 2.0**52  # adding it leaves a whole number in the last bits
_LOG_2 = (0.6931471803691238, 1.9082149292705877e-10)  # a short part, whose multiples are exact
_HALF_PI = (1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21)  # two short parts
_FAR = 1e6  # below this, their multiples are exact
_ONE, _ROOT_HALF, _TWO_52 = 1023 << 52, 0x3FE6A09E667F3BCD, 1075 << 52  # as bits


def exp(v: Any, x: Any) -> Any:
    rest, first, second = _exponential(v, x)
    return v.builder.fmul(v.fused(rest, first, first), second)


def tanh(v: Any, x: Any) -> Any:
    """From e^(-2 abs(x)) - 1, so it shares its work with its own slope."""
    builder = v.builder
    rest, *halves = _exponential(v, builder.fmul(v.splat(-2.0), v.intrinsic("fabs", x)))
    scale = builder.fmul(*halves)
    fall = v.fused(rest, scale, builder.fsub(scale, v.splat(1.0)))
    below = builder.fadd(fall, v.splat(2.0))
    minus = builder.fneg(quotient := builder.fdiv(fall, below))
    # What the sum and the quotient lost in rounding, over `below`.
    lost = builder.fadd(builder.fsub(v.splat(2.0), below), fall)
    rest = v.fused(minus, lost, v.fused(minus, below, fall))
    return v.intrinsic("copysign", v.fused(rest, v.fused(minus, 0.5, 0.5), quotient), x)


def log(v: Any, x: Any) -> Any:
    """With x = 2^n (1 + f) and s = f/(2 + f), log(1 + f) is an odd series in s."""
    builder = v.builder
    is_tiny = builder.fcmp_ordered("<", x, v.splat(2.0**-1000))
    scaled = builder.select(is_tiny, builder.fmul(x, v.splat(2.0**100)), x)
    bits = builder.add(v.bits(scaled), v.word(_ONE - _ROOT_HALF))
    biased = builder.or_(builder.lshr(bits, v.word(52)), v.word(_TWO_52))
    bias = builder.select(is_tiny, *(v.splat(2.0**52 + 1023 + n) for n in (100, 0)))
    n = builder.fsub(v.number(biased), bias)
    near_one = v.number(builder.add(builder.and_(bits, v.word(2**52 - 1)), v.word(_ROOT_HALF)))
    f = builder.fsub(near_one, v.splat(1.0))
    s = builder.fdiv(f, builder.fadd(f, v.splat(2.0)))
    square = builder.fmul(s, s)
    series = _horner(v, square, [2 / degree for degree in range(3, 22, 2)])
    # 2s = f - s f, which leaves the largest term exact.
    rest = v.fused(s, v.fused(series, square, builder.fneg(f)), builder.fmul(n, v.splat(_LOG_2[1])))
    result = v.fused(n, _LOG_2[0], builder.fadd(f, rest))
    for sign, end, value in ((">=", math.inf, math.inf), ("==", 0.0, -math.inf)):
        result = builder.select(builder.fcmp_ordered(sign, x, v.splat(end)), v.splat(value), result)
    return builder.select(builder.fcmp_unordered("<", x, v.splat(0.0)), v.splat(math.nan), result)


def sin(v: Any, x: Any) -> Any:
    return _wave(v, "sin", x)


def cos(v: Any, x: Any) -> Any:
    return _wave(v, "cos", x)


def _wave(v: Any, name: str, x: Any) -> Any:
    """From both series at abs(x) less whole quarter turns, which `sin` and `cos` share."""
    builder, size = v.builder, v.intrinsic("fabs", x)
    rounded = v.fused(size, 2 / math.pi, _ROUNDER)
    n = builder.fsub(rounded, v.splat(_ROUNDER))
    rough = v.fused(n, -_HALF_PI[0], size)
    near = v.fused(n, -_HALF_PI[1], rough)
    lost = v.fused(n, -_HALF_PI[1], builder.fsub(rough, near))
    r = builder.fadd(near, v.fused(n, -_HALF_PI[2], lost))
    square = builder.fmul(r, r)
    odd, even = (
        _horner(v, square, [(-1) ** (d // 2) / math.factorial(d) for d in range(first, 18, 2)])
        for first in (3, 2)
    )
    quarters = builder.add(v.bits(rounded), v.word(int(name == "cos")))
    is_odd = builder.icmp_signed("<", builder.shl(quarters, v.word(63)), v.word(0))
    value = builder.select(
        is_odd, v.fused(square, even, 1.0), v.fused(builder.fmul(r, square), odd, r)
    )
    sign = builder.shl(quarters, v.word(62))
    sign = builder.and_(builder.xor(sign, v.bits(x)) if name == "sin" else sign, v.word(1 << 63))
    is_far = builder.fcmp_ordered(">", size, v.splat(_FAR))
    return v.rarely(is_far, name, x, v.number(builder.xor(v.bits(value), sign)))


def _horner(v: Any, x: Any, coefficients: list[float]) -> Any:
    """The coefficients rise in degree."""
    return functools.reduce(lambda total, c: v.fused(total, x, c), reversed(coefficients))


def _exponential(v: Any, x: Any) -> tuple[Any, Any, Any]:
    """A small p and two powers of 2, whose product with 1 + p is e^x."""
    builder, rounder = v.builder, v.splat(_ROUNDER + 2 * 1023)  # with both powers' biases
    for sign, end in (("<", v.splat(-750.0)), (">", v.splat(710.0))):
        x = builder.select(builder.fcmp_ordered(sign, x, end), end, x)
    rounded = v.fused(x, 1 / math.log(2), rounder)
    n = builder.fsub(rounded, rounder)
    r = v.fused(n, -_LOG_2[1], v.fused(n, -_LOG_2[0], x))
    series = _horner(v, r, [1 / math.factorial(degree) for degree in range(2, 14)])
    half = builder.lshr(whole := v.bits(rounded), v.word(1))
    first, second = (
        v.number(builder.shl(part, v.word(52))) for part in (half, builder.sub(whole, half))
    )
    return v.fused(builder.fmul(r, r), series, r), first, second
