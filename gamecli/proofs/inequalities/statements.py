"""Identities and inequalities on a region: proved exactly, or refuted at a point."""

import itertools
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, TypeAlias

from flint import fmpq_poly

from gamecli.exact.balls import Ball, enclosed
from gamecli.exact.rational import Polynomial, expand, is_identically_zero
from gamecli.exact.rewriting import difference, knowing
from gamecli.programs.ir.graph import substitute, walk
from gamecli.programs.ir.nodes import ZERO, Node, constant
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.signs import Signs
from gamecli.proofs.inequalities.bernstein import sign_on_cube

Relation: TypeAlias = Literal["==", "<", "<="]
# Each variable's low and high end, in terms of the earlier variables. None is infinite.
Region: TypeAlias = Mapping[Node, tuple[Node | None, Node | None]]
Point: TypeAlias = dict[Node, Node]

_POINTS_TRIED = 100


def free_symbols(nodes: Sequence[Node]) -> list[Node]:
    return [node for node in walk(nodes) if node.op == Op.SYMBOL]


def value_of(node: Node, point: Point) -> Ball:
    return enclosed(knowing([node], point))[0]


def _onto_cube(region: Region) -> Point:
    """Each variable in terms of itself on (0, 1), so that the open cube covers the interior."""
    places: Point = {}
    for u, bounds in region.items():
        low, high = (None if end is None else substitute([end], places)[0] for end in bounds)
        if low is not None and high is not None:
            places[u] = low + (high - low) * u
        elif low is not None:
            places[u] = low + u / (1 - u)
        else:
            places[u] = (2 * u - 1) / (u * (1 - u)) if high is None else high - (1 - u) / u
    return places


@dataclass(frozen=True)
class Statement:
    """`left relation right` inside the region. A symbol that it omits is any real number."""

    left: Node
    relation: Relation
    right: Node
    region: Region

    @property
    def whole_region(self) -> Region:
        others = free_symbols([self.left, self.right])
        return {**self.region, **{s: (None, None) for s in others if s not in self.region}}

    def proof(self) -> Literal["exact", "interval"] | None:
        """How it was proved, if it was."""
        gap = difference(self.right, self.left)
        if self.relation == "==":
            return "exact" if is_identically_zero([gap]) else None
        if not free_symbols([gap]):
            is_rational = knowing([gap], {})[0].op == Op.CONSTANT
            return ("exact" if is_rational else "interval") if self.at({}) else None
        if self.relation == "<=" and Signs()[gap]:
            return "exact"
        variables = list(self.whole_region)
        top, bottom = expand(substitute([gap], _onto_cube(self.whole_region)), variables)[0]
        if (
            any(top.degrees()[len(variables) :] + bottom.degrees()[len(variables) :])
            and not top.is_zero()
        ):
            return None  # not a rational function
        signs = sign_on_cube(top, self.relation == "<"), sign_on_cube(bottom, True)
        holds = signs in ((1, 1), (-1, -1)) or (signs[0] == 0 and self.relation == "<=")
        return "exact" if holds else None

    def at(self, point: Point) -> bool | None:
        gap = knowing([self.right - self.left], point)[0]
        value = value_of(gap, {})
        if gap is ZERO:
            return self.relation != "<"
        return (self.relation != "==" and value > 0) if value > 0 or value < 0 else None

    def counterexample(self, hint: Point) -> Point | None:
        """A point of the closed region at which it fails: the hint, or a simple one."""
        for point in itertools.chain([hint] if hint else [], self._simple_points()):
            ends = [(x, *bounds) for x, bounds in self.whole_region.items()]
            orders = [(a, b) for x, low, high in ends for a, b in ((low, x), (x, high))]
            inside = (
                Statement(a, "<=", b, {}).at(point)
                for a, b in orders
                if a is not None and b is not None
            )
            if all(inside) and self.at(point) is False:
                return point
        return None

    def _simple_points(self) -> Iterator[Point]:
        """Tenths of the way across the region, with small whole numbers for unbounded symbols."""
        rng, free = random.Random(0), [s for s in self.whole_region if s not in self.region]
        for attempt in range(_POINTS_TRIED if self.whole_region else 1):
            whole = {s: constant(rng.randint(1 if attempt < 10 else -3, 3)) for s in free}
            tenths = {u: constant(Fraction(rng.randint(1, 9), 10)) for u in self.region}
            places = substitute(_onto_cube(self.region).values(), tenths | whole)
            yield dict(zip(self.region, places, strict=True)) | whole


def _eliminated(functions: Sequence[Node], variables: list[Node]) -> Polynomial:
    """The numerator of one function. For two, their numerators' resultant in the first variable."""
    tops = [quotient.top for quotient in expand(functions, variables)]
    if any(any(top.degrees()[len(variables) :]) for top in tops):
        raise ValueError("these are not rational functions of the variables")
    return tops[0] if len(tops) == 1 else tops[0].resultant(tops[1], 0)


def count_real_roots(
    functions: Sequence[Node], eliminate: Node | None, positive: bool
) -> int | None:
    """The distinct real roots of one function of one variable, or of two functions' resultant."""
    (variable,) = (s for s in free_symbols(functions) if s is not eliminate)
    variables = [variable] if eliminate is None else [eliminate, variable]
    terms = {
        powers[len(variables) - 1]: c for powers, c in _eliminated(functions, variables).terms()
    }
    if not terms:
        return None
    polynomial = fmpq_poly([terms.get(degree, 0) for degree in range(max(terms) + 1)])
    # flint isolates every root, and gives a real one an imaginary part of exactly zero.
    real = [root.real for root, _ in polynomial.complex_roots() if root.imag.is_zero()]
    if positive and not all(x > 0 or x <= 0 for x in real):
        return None
    return sum(1 for x in real if x > 0 or not positive)


def never_both_zero(functions: Sequence[Node], eliminate: Node, region: Region) -> bool:
    """On a bounded region's interior, whatever the value of the eliminated variable."""
    variables = [eliminate, *region]
    places = expand([eliminate, *_onto_cube(region).values()], variables)
    if not all(place.bottom.is_one() for place in places):
        raise ValueError("the region's ends must be polynomials")
    # Eliminating and factoring first keeps the polynomials sparse for as long as possible.
    content, factors = _eliminated(functions, variables).factor()
    on_cube = (factor.compose(*(place.top for place in places)) for factor, _ in factors)
    return bool(content) and all(sign_on_cube(factor, strict=True) for factor in on_cube)
