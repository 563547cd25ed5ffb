"""The elementary functions as LLVM vector instructions, accurate to 2 units in the last place.

The C library takes one number at a time, whereas these work on all the lanes of a vector at once,
by selecting between results instead of branching. Each has the same three stages:

1. Range reduction writes x in terms of an integer n and a small number: x = n log 2 + r for exp,
   abs(x) = n pi/2 + r for sin and cos, and x = 2^n (1 + f) for log.
2. A Taylor series, cut off where its terms fall below rounding, gives the function of the small
   number. The largest term is added last, so that the rounding of the others hardly counts.
3. An identity restores n, mostly by writing the bits of a float's exponent or sign.

A float64 has a sign bit, then 11 bits of exponent with a bias of 1023, then 52 bits of fraction.
`emitter.fused(a, b, c)` is a b + c.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from gamecli.programs.ir.operations.emitter import VectorEmitter

if TYPE_CHECKING:
    from llvmlite import ir

# The layout of a float64.
_FRACTION_BITS = 52
_FRACTION_MASK = 2**_FRACTION_BITS - 1
_EXPONENT_BIAS = 1023
_SIGN_BIT = 63

# The bit patterns of some floats.
_BITS_OF_ONE = _EXPONENT_BIAS << _FRACTION_BITS
_BITS_OF_SQRT_HALF = 0x3FE6A09E667F3BCD
_BITS_OF_TWO_TO_52 = (_EXPONENT_BIAS + 52) << _FRACTION_BITS

# Floats near this one are 1 apart. Adding it to a small number thus rounds that to an integer,
# which the lowest bits of the sum then hold. Subtracting it again gives the integer as a float.
_ROUNDING_SHIFT = 1.5 * 2.0**52

# The constants log 2 and pi/2 as sums of parts (Cody and Waite's method). Each part but the last
# has so few bits that its product with n is exact, so the reduction loses few digits.
_LOG_2_HIGH = 0.6931471803691238
_LOG_2_LOW = 1.9082149292705877e-10
_HALF_PI_HIGH = 1.5707963267341256
_HALF_PI_MIDDLE = 6.077100506303966e-11
_HALF_PI_LOW = 2.0222662487959506e-21
# Past this angle, the multiples of the parts of pi/2 may not be exact, so the C library takes over.
_MAX_REDUCED_ANGLE = 1e6

# Below this argument, exp has underflowed to 0.
_MIN_EXP_ARGUMENT = -750.0
# Above this argument, exp has overflowed to infinity.
_MAX_EXP_ARGUMENT = 710.0

# An argument of log below this may be subnormal, in which case its exponent's bits would mislead.
_TINY = 2.0**-1000
# Such an argument is first multiplied by 2 to this power.
_TINY_SCALE_EXPONENT = 100

# The Taylor coefficients that follow the leading term of each series, in rising degree.
# e^r - 1 = r + r^2 (1/2! + r/3! + ...)
_EXPM1_COEFFICIENTS = [1 / math.factorial(degree) for degree in range(2, 14)]
# 2 atanh(s) = 2 s + s^3 (2/3 + 2/5 s^2 + ...)
_ATANH_COEFFICIENTS = [2 / degree for degree in range(3, 22, 2)]
# sin(r) = r + r^3 (-1/3! + r^2/5! - ...)
_SIN_COEFFICIENTS = [(-1) ** (degree // 2) / math.factorial(degree) for degree in range(3, 18, 2)]
# cos(r) = 1 + r^2 (-1/2! + r^2/4! - ...)
_COS_COEFFICIENTS = [(-1) ** (degree // 2) / math.factorial(degree) for degree in range(2, 18, 2)]


def _polynomial(emitter: VectorEmitter, x: ir.Value, coefficients: list[float]) -> ir.Value:
    """Emit c0 + c1 x + c2 x^2 + ... for these coefficients, by Horner's rule with multiply-adds."""
    result = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        result = emitter.fused(result, x, coefficient)
    return result


class _ExpFactors(NamedTuple):
    """The vectors for which e^x = (1 + expm1_of_remainder) * first_power * second_power."""

    expm1_of_remainder: ir.Value
    first_power: ir.Value  # a power of 2
    second_power: ir.Value  # a power of 2


def _exp_factors(emitter: VectorEmitter, x: ir.Value) -> _ExpFactors:
    """Emit e^r - 1 and two powers of 2 whose product is 2^n, so that e^x = e^r 2^n.

    Here x = n log 2 + r, for the integer n nearest to x / log 2. The power 2^n comes in two halves
    because it may lie outside the range of normal floats, which neither half does.
    """
    builder = emitter.builder
    # Clamping keeps n in range and changes no result. A NaN fails both tests, and passes through.
    lowest, highest = emitter.splat(_MIN_EXP_ARGUMENT), emitter.splat(_MAX_EXP_ARGUMENT)
    x = builder.select(builder.fcmp_ordered("<", x, lowest), lowest, x)
    x = builder.select(builder.fcmp_ordered(">", x, highest), highest, x)

    # Adding the shift rounds x / log 2 to n, and leaves n plus two exponent biases in the low bits.
    shift = emitter.splat(_ROUNDING_SHIFT + 2 * _EXPONENT_BIAS)
    shifted = emitter.fused(x, 1 / math.log(2), shift)
    n = builder.fsub(shifted, shift)
    r = emitter.fused(n, -_LOG_2_LOW, emitter.fused(n, -_LOG_2_HIGH, x))
    series = _polynomial(emitter, r, _EXPM1_COEFFICIENTS)

    # Each half of those low bits is a biased exponent, which moves into a float's exponent field.
    both_exponents = emitter.bits(shifted)
    first_exponent = builder.lshr(both_exponents, emitter.word(1))
    second_exponent = builder.sub(both_exponents, first_exponent)
    first_power = emitter.number(builder.shl(first_exponent, emitter.word(_FRACTION_BITS)))
    second_power = emitter.number(builder.shl(second_exponent, emitter.word(_FRACTION_BITS)))
    expm1_of_remainder = emitter.fused(builder.fmul(r, r), series, r)
    return _ExpFactors(expm1_of_remainder, first_power, second_power)


def exp(emitter: VectorEmitter, x: ir.Value) -> ir.Value:
    """Emit e^x on a vector, as e^r 2^n, where x = n log 2 + r and 2^n is split into two powers.

    The second power is applied last, so that only that product can overflow or underflow.
    """
    expm1_of_remainder, first_power, second_power = _exp_factors(emitter, x)
    partly_scaled = emitter.fused(expm1_of_remainder, first_power, first_power)
    return emitter.builder.fmul(partly_scaled, second_power)


def tanh(emitter: VectorEmitter, x: ir.Value) -> ir.Value:
    """Emit tanh(x) on a vector, from -tanh(abs(x)) = m / (m + 2), where m = e^(-2 abs(x)) - 1.

    The derivative of tanh is computed from the same exponential, so the two share their work.
    """
    builder = emitter.builder
    exponent = builder.fmul(emitter.splat(-2.0), emitter.intrinsic("fabs", x))
    expm1_of_remainder, first_power, second_power = _exp_factors(emitter, exponent)
    # Writing m = (e^r - 1) 2^n + (2^n - 1) avoids cancellation near x = 0, where n is 0.
    power = builder.fmul(first_power, second_power)
    m = emitter.fused(expm1_of_remainder, power, builder.fsub(power, emitter.splat(1.0)))
    denominator = builder.fadd(m, emitter.splat(2.0))
    quotient = builder.fdiv(m, denominator)

    # The sum and the division both rounded. To correct for that, the quotient q gains the residual
    # m - q (m + 2) times 1 / (m + 2), which equals (1 - q) / 2 and so needs no second division.
    minus_quotient = builder.fneg(quotient)
    denominator_error = builder.fadd(builder.fsub(emitter.splat(2.0), denominator), m)
    division_residual = emitter.fused(minus_quotient, denominator, m)
    residual = emitter.fused(minus_quotient, denominator_error, division_residual)
    reciprocal = emitter.fused(minus_quotient, 0.5, 0.5)
    corrected = emitter.fused(residual, reciprocal, quotient)
    return emitter.intrinsic("copysign", corrected, x)


def _exponent_and_significand(emitter: VectorEmitter, x: ir.Value) -> tuple[ir.Value, ir.Value]:
    """Emit the float vectors n and m with x = 2^n m, for an integer n and sqrt(1/2) <= m < sqrt(2).

    Both are read from the bits of x. They mean nothing unless x is positive and finite.
    """
    builder = emitter.builder
    # Scaling a tiny x up makes it a normal float. The bias below undoes the scaling.
    is_tiny = builder.fcmp_ordered("<", x, emitter.splat(_TINY))
    scaled_up = builder.fmul(x, emitter.splat(2.0**_TINY_SCALE_EXPONENT))
    normal = builder.select(is_tiny, scaled_up, x)
    # This offset carries into the exponent field exactly if the significand is sqrt(2) or more.
    bits = builder.add(emitter.bits(normal), emitter.word(_BITS_OF_ONE - _BITS_OF_SQRT_HALF))

    # Writing the exponent field into the low bits of 2^52 gives the float 2^52 + 1023 + n.
    exponent_field = builder.lshr(bits, emitter.word(_FRACTION_BITS))
    biased_exponent = builder.or_(exponent_field, emitter.word(_BITS_OF_TWO_TO_52))
    normal_bias = 2.0**52 + _EXPONENT_BIAS
    tiny_bias = normal_bias + _TINY_SCALE_EXPONENT
    bias = builder.select(is_tiny, emitter.splat(tiny_bias), emitter.splat(normal_bias))
    n = builder.fsub(emitter.number(biased_exponent), bias)

    # The fraction field counts the floats from sqrt(1/2) up to m.
    fraction_field = builder.and_(bits, emitter.word(_FRACTION_MASK))
    m = emitter.number(builder.add(fraction_field, emitter.word(_BITS_OF_SQRT_HALF)))
    return n, m


def log(emitter: VectorEmitter, x: ir.Value, correction: ir.Value | None = None) -> ir.Value:
    """Emit the natural logarithm on a vector, as n log 2 + log(1 + f), where x = 2^n (1 + f).

    For s = f / (2 + f), which is below 0.18 in size, log(1 + f) = 2 atanh(s) is an odd series in s.
    Any `correction`, which must be tiny, is added before the result is rounded.
    """
    builder = emitter.builder
    n, significand = _exponent_and_significand(emitter, x)
    f = builder.fsub(significand, emitter.splat(1.0))
    s = builder.fdiv(f, builder.fadd(f, emitter.splat(2.0)))
    s_squared = builder.fmul(s, s)
    series = _polynomial(emitter, s_squared, _ATANH_COEFFICIENTS)
    # Since 2 s = f - s f, log(1 + f) = f + s (s^2 series - f), whose largest term f is exact.
    bracket = emitter.fused(series, s_squared, builder.fneg(f))
    small_terms = emitter.fused(s, bracket, builder.fmul(n, emitter.splat(_LOG_2_LOW)))
    if correction is not None:
        small_terms = builder.fadd(small_terms, correction)
    result = emitter.fused(n, _LOG_2_HIGH, builder.fadd(f, small_terms))

    is_infinite = builder.fcmp_ordered(">=", x, emitter.splat(math.inf))
    result = builder.select(is_infinite, emitter.splat(math.inf), result)
    is_zero = builder.fcmp_ordered("==", x, emitter.splat(0.0))
    result = builder.select(is_zero, emitter.splat(-math.inf), result)
    is_negative_or_nan = builder.fcmp_unordered("<", x, emitter.splat(0.0))
    return builder.select(is_negative_or_nan, emitter.splat(math.nan), result)


def log1p(emitter: VectorEmitter, x: ir.Value) -> ir.Value:
    """Emit log(1 + x) on a vector, as log(u) + e / u, where 1 + x rounds to u and loses e."""
    builder = emitter.builder
    one = emitter.splat(1.0)
    u = builder.fadd(one, x)
    lost = builder.fsub(x, builder.fsub(u, one))
    result = log(emitter, u, correction=builder.fdiv(lost, u))
    return emitter.intrinsic("copysign", result, x)  # This matters only for x = -0.


def sin(emitter: VectorEmitter, x: ir.Value) -> ir.Value:
    """Emit LLVM instructions for sin(x) on a vector."""
    return _sin_or_cos(emitter, x, is_cosine=False)


def cos(emitter: VectorEmitter, x: ir.Value) -> ir.Value:
    """Emit LLVM instructions for cos(x) on a vector."""
    return _sin_or_cos(emitter, x, is_cosine=True)


def _reduce_angle(emitter: VectorEmitter, angle: ir.Value) -> tuple[ir.Value, ir.Value]:
    """Emit the reduction angle = n pi/2 + r, for the integer n nearest to angle / (pi/2).

    Return a float vector whose lowest bits hold n, and the remainder r. The multiple of pi/2 is
    subtracted in three parts, so that r keeps its digits even if it is tiny.
    """
    builder = emitter.builder
    shifted_n = emitter.fused(angle, 2 / math.pi, _ROUNDING_SHIFT)
    n = builder.fsub(shifted_n, emitter.splat(_ROUNDING_SHIFT))
    after_high = emitter.fused(n, -_HALF_PI_HIGH, angle)
    after_middle = emitter.fused(n, -_HALF_PI_MIDDLE, after_high)
    # The first subtraction was exact. The error of the second is recovered, and joins the third.
    rounding_error = emitter.fused(n, -_HALF_PI_MIDDLE, builder.fsub(after_high, after_middle))
    r = builder.fadd(after_middle, emitter.fused(n, -_HALF_PI_LOW, rounding_error))
    return shifted_n, r


def _sin_or_cos(emitter: VectorEmitter, x: ir.Value, *, is_cosine: bool) -> ir.Value:
    """Emit sin(x) or cos(x) on a vector, from the Taylor series of both at a reduced angle r.

    If abs(x) = n pi/2 + r, then sin(abs(x)) is sin r, cos r, -sin r or -cos r, as n is 0, 1, 2 or 3
    modulo 4. The cosine is the same with n + 1 for n, so the sine and cosine of one x share their
    work. Lanes whose angle is too large to reduce accurately call the C library.
    """
    builder = emitter.builder
    magnitude = emitter.intrinsic("fabs", x)
    shifted_n, r = _reduce_angle(emitter, magnitude)
    r_squared = builder.fmul(r, r)
    sin_series = _polynomial(emitter, r_squared, _SIN_COEFFICIENTS)
    cos_series = _polynomial(emitter, r_squared, _COS_COEFFICIENTS)

    # Bit 0 of the quadrant chooses the series. It is tested by moving it into the sign bit.
    quadrant = builder.add(emitter.bits(shifted_n), emitter.word(1 if is_cosine else 0))
    bit_0_as_sign = builder.shl(quadrant, emitter.word(_SIGN_BIT))
    is_odd_quadrant = builder.icmp_signed("<", bit_0_as_sign, emitter.word(0))
    cos_r = emitter.fused(r_squared, cos_series, 1.0)
    sin_r = emitter.fused(builder.fmul(r, r_squared), sin_series, r)
    unsigned = builder.select(is_odd_quadrant, cos_r, sin_r)

    # Bit 1 of the quadrant flips the sign. So does a negative x for the sine, which is odd.
    sign_flip = builder.shl(quadrant, emitter.word(_SIGN_BIT - 1))
    if not is_cosine:
        sign_flip = builder.xor(sign_flip, emitter.bits(x))
    sign_flip = builder.and_(sign_flip, emitter.word(1 << _SIGN_BIT))
    is_too_large = builder.fcmp_ordered(">", magnitude, emitter.splat(_MAX_REDUCED_ANGLE))
    result = emitter.number(builder.xor(emitter.bits(unsigned), sign_flip))
    return emitter.rarely(is_too_large, "cos" if is_cosine else "sin", x, result)
