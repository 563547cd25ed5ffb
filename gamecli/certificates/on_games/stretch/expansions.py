"""Polynomials with a bounded error, on the unit ball."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import flint
from flint import arb, arb_series, fmpz_mpoly, fmpz_mpoly_ctx

from gamecli import deadline
from gamecli.certificates.needs import NotShown, demand
from gamecli.exact.balls import Ball
from gamecli.programs.ir.nodes import Node
from gamecli.programs.ir.op import Op

MOST_DIRECTIONS = 8  # A polynomial in more variables than this has too many terms.
UNIT = 2**160  # A coefficient is an integer, which stands for itself over this.
_REMAINDER_PIECES = 12

# A polynomial is held as its homogeneous parts, by degree.
Parts: TypeAlias = dict[int, fmpz_mpoly]
_Series: TypeAlias = Callable[[arb_series], arb_series]

FUNCTIONS: dict[str, _Series] = {
    "sin": arb_series.sin,
    "cos": arb_series.cos,
    "tan": arb_series.tan,
    "atan": arb_series.atan,
    "exp": arb_series.exp,
    "log": arb_series.log,
    "sqrt": arb_series.sqrt,
    "sinh": lambda x: (x.exp() - (-x).exp()) / 2,
    "cosh": lambda x: (x.exp() + (-x).exp()) / 2,
    "tanh": lambda x: 1 - 2 / (1 + (2 * x).exp()),
    "sigmoid": lambda x: 1 / (1 + (-x).exp()),
    "softplus": lambda x: (1 + x.exp()).log(),
}


@dataclass(frozen=True)
class Expansion:
    """A function f on the unit ball, with |f(v) - f(0) - sum of parts(v)| <= error |v|.

    The ball `constant` holds f(0), and the part of degree j is at most sizes[j] |v|^j in size.
    """

    constant: Ball
    parts: Parts
    sizes: dict[int, Ball]
    error: Ball

    @staticmethod
    def of_constant(value: Ball) -> "Expansion":
        return Expansion(value, {}, {}, arb(0))

    @property
    def size(self) -> Ball:
        """A bound on the sum of the parts, over |v|."""
        return sum(self.sizes.values(), arb(0))

    def change(self) -> "Expansion":
        """Return the expansion of f - f(0)."""
        return replace(self, constant=arb(0))

    def measured(self) -> "Expansion":
        """Return the expansion with sizes from its coefficients, in which terms have cancelled."""
        return replace(self, sizes={j: size_of(part) for j, part in self.parts.items()})


def size_of(part: fmpz_mpoly) -> Ball:
    """Return the Bombieri norm of a homogeneous polynomial, which bounds it on the unit sphere."""
    if part.is_zero():
        return arb(0)
    total = sum(c * c * _factorials(powers) for powers, c in part.terms())
    return (arb(total) / math.factorial(part.total_degree())).sqrt() / UNIT


@functools.cache
def _factorials(powers: tuple[int, ...]) -> int:
    return math.prod(map(math.factorial, powers))


def _fixed_point(ball: Ball) -> int:
    """Return a coefficient that is close to the ball's midpoint."""
    demand(ball.is_finite() and abs(ball) < UNIT, "the expansion is not bounded")
    return int((ball * UNIT).mid().floor().unique_fmpz())


def _coefficients(function: _Series, at: Ball, count: int) -> list[Ball]:
    """Enclose a function's first Taylor coefficients about every point of a ball."""
    usual_length, flint.ctx.cap = flint.ctx.cap, count  # flint cuts every series at this length.
    try:
        series = function(arb_series([at, 1], prec=count))
    except (ValueError, ZeroDivisionError):
        raise NotShown("a function may have a pole") from None
    finally:
        flint.ctx.cap = usual_length
    demand(series.prec >= count, "a series was cut short")
    found = series.coeffs()
    demand(all(ball.is_finite() for ball in [at, *found]), "a function may not be smooth")
    return [*found, *[arb(0)] * (count - len(found))]


class Algebra:
    """Arithmetic on expansions in `count` variables, which keeps the parts up to a degree."""

    def __init__(self, count: int, degree: int) -> None:
        self._degree = degree
        self._ring = fmpz_mpoly_ctx.get(("v", count), "lex")
        self._zero = self._ring.constant(0)
        # Rounding every coefficient of a polynomial moves it by at most this, over |v|^j for its
        # lowest degree j.
        self._rounding = arb(math.comb(count + degree, degree)) / UNIT

    def affine(self, constant: Ball, slopes: list[Ball]) -> Expansion:
        """Return the expansion of constant + slopes . v."""
        variables = [
            Expansion(arb(0), {1: variable * UNIT}, {1: arb(1)}, arb(0))
            for variable in self._ring.gens()
        ]
        return replace(self.combination(slopes, variables), constant=constant)

    def combination(self, weights: Sequence[Ball], terms: Sequence[Expansion]) -> Expansion:
        """Return the expansion of a weighted sum."""
        deadline.check()
        constant, error = arb(0), self._rounding
        parts: Parts = {}
        sizes: dict[int, Ball] = {}
        for weight, term in zip(weights, terms, strict=True):
            whole = _fixed_point(weight)
            rounded = arb(whole) / UNIT
            constant += weight * term.constant
            error += abs(weight) * term.error + abs(weight - rounded) * term.size
            for j, part in term.parts.items():
                parts[j] = parts.get(j, self._zero) + part * whole
                sizes[j] = sizes.get(j, self._rounding) + abs(rounded) * term.sizes[j]
        parts = {j: part // UNIT for j, part in parts.items()}
        return Expansion(constant, parts, sizes, error.upper())

    def _product_of_changes(self, a: Expansion, b: Expansion) -> Expansion:
        """Return the expansion of (a - a(0)) (b - b(0)). Its error even holds with |v|^2."""
        deadline.check()
        error = self._rounding + a.error * b.size + a.size * b.error + a.error * b.error
        parts: Parts = {}
        sizes: dict[int, Ball] = {}
        for i, j in itertools.product(a.parts, b.parts):
            size = a.sizes[i] * b.sizes[j]
            if i + j > self._degree:
                error += size
            else:
                parts[i + j] = parts.get(i + j, self._zero) + a.parts[i] * b.parts[j]
                sizes[i + j] = sizes.get(i + j, self._rounding) + size
        parts = {j: part // UNIT for j, part in parts.items()}
        return Expansion(arb(0), parts, sizes, error.upper())

    def _product(self, a: Expansion, b: Expansion) -> Expansion:
        terms = [a, b.change(), self._product_of_changes(a, b)]
        return self.combination([b.constant, a.constant, arb(1)], terms)

    def _composed(self, function: _Series, inner: Expansion) -> Expansion:
        """Return the expansion of a function of one number, applied to an expansion."""
        order = self._degree + 1
        powers = [Expansion.of_constant(arb(1)), inner.change()]
        while len(powers) < order:
            powers.append(self._product_of_changes(powers[-1], inner))
        series = self.combination(_coefficients(function, inner.constant, order), powers)

        # For a change x, Taylor's remainder is x^order times a mean of the next coefficient at the
        # points t x, for t from 0 to 1. The mean has the density order (1 - t)^(order - 1).
        reach = (inner.size + inner.error).upper()
        ends = [arb(i) / _REMAINDER_PIECES for i in range(_REMAINDER_PIECES + 1)]
        mean = arb(0)
        for near, far in itertools.pairwise(ends):
            offsets = near.union(far) * reach
            below = _coefficients(function, inner.constant - offsets, order + 1)[-1]
            above = _coefficients(function, inner.constant + offsets, order + 1)[-1]
            weight = math.prod([1 - near] * order) - math.prod([1 - far] * order)
            mean += weight * below.union(above).abs_upper()
        return replace(series, error=(series.error + mean * reach**order).upper())

    def apply(self, operation: Node, args: list[Expansion]) -> Expansion:
        """Return the expansion of a nonlinear operation, from those of its arguments."""
        match operation.op:
            case Op.MUL:
                return self._product(args[0], args[1])
            case Op.DIV:
                return self._product(args[0], self._composed(lambda x: 1 / x, args[1]))
            case Op.POWER:
                return self._power(args[0], operation.value)
            case Op.POW:
                logarithm = self._composed(arb_series.log, args[0])
                return self._composed(arb_series.exp, self._product(logarithm, args[1]))
        return self._composed(FUNCTIONS[operation.op], args[0])

    def _power(self, base: Expansion, exponent: int) -> Expansion:
        if exponent == 1:
            return base
        half = self._power(base, exponent // 2)
        square = self._product(half, half)
        return self._product(square, base) if exponent % 2 else square

    def margin(self, rows: list[Expansion]) -> tuple[Parts, Ball]:
        """Return a polynomial below |v|^2 - |rows(v) - rows(0)|^2, and the error that it allows."""
        parts: Parts = {2: self._zero}
        error = arb(0)
        for row in map(Expansion.measured, rows):
            square = self._product_of_changes(row, row)
            error += square.error
            for j, part in square.parts.items():
                parts[j] = parts.get(j, self._zero) - part
        weight = _fixed_point((1 - error).lower()) - 1
        for variable in self._ring.gens():
            parts[2] += variable * variable * weight
        return parts, error
