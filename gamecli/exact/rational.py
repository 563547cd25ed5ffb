"""Graphs as exact rational functions, for identities and signs.

Anything else, such as sin(x) or a condition, becomes a variable of its own. An identity that holds
for every value of those variables holds for the true ones.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from flint import fmpq, fmpq_mpoly_ctx, fmpq_poly

from gamecli import deadline
from gamecli.exact.fields import as_fraction
from gamecli.exact.rewriting import knowing, unguarded
from gamecli.programs.ir.graph import rewrite, walk
from gamecli.programs.ir.nodes import ZERO, Node, compare, constant
from gamecli.programs.ir.op import Op

Polynomial: TypeAlias = Any

_ARITHMETIC = (Op.CONSTANT, Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.POWER, Op.WHERE)
_MOST_TERM_PRODUCTS = 5_000_000


class TooLarge(ArithmeticError):
    """Expanding the expression would take too long."""


class Quotient(NamedTuple):
    top: Polynomial
    bottom: Polynomial


def _times(a: Polynomial, b: Polynomial) -> Polynomial:
    deadline.check()
    if len(a) * len(b) > _MOST_TERM_PRODUCTS:
        raise TooLarge
    return a * b


def _reduced(top: Polynomial, bottom: Polynomial) -> Quotient:
    if bottom.is_zero():
        raise ZeroDivisionError
    common = top.gcd(bottom) * bottom.leading_coefficient()
    return Quotient(top / common, bottom / common)


def _sum(a: Quotient, b: Quotient, sign: int = 1) -> Quotient:
    top = _times(a.top, b.bottom) + sign * _times(b.top, a.bottom)
    return _reduced(top, _times(a.bottom, b.bottom))


def _product(a: Quotient, b: Quotient) -> Quotient:
    return _reduced(_times(a.top, b.top), _times(a.bottom, b.bottom))


def _solved(entries: list[Quotient]) -> list[Quotient]:
    """The x of the rows [A | b], by Gauss and Jordan."""
    size = math.isqrt(len(entries))
    rows = [entries[i : i + size + 1] for i in range(0, len(entries), size + 1)]
    for j in range(size):
        pivot = next((i for i in range(j, size) if not rows[i][j].top.is_zero()), j)
        rows[j], rows[pivot] = rows[pivot], rows[j]
        own = rows[j] = [_product(x, Quotient(*rows[j][j][::-1])) for x in rows[j]]
        for i, row in enumerate(rows):
            if i != j:
                rows[i] = [_sum(x, _product(row[j], y), -1) for x, y in zip(row, own, strict=True)]
    return [row[-1] for row in rows]


def expand(outputs: Iterable[Node], variables: Sequence[Node]) -> list[Quotient]:
    """The outputs in lowest terms. The polynomials' first variables are the given ones."""
    outputs = rewrite(knowing(outputs, {}), unguarded)
    order = walk(outputs)
    found: dict[Node, Quotient] = {}
    others = sum(node.op not in _ARITHMETIC for node in set(order).difference(variables))
    ring = fmpq_mpoly_ctx.get(("v", max(1, len(variables) + others)), "lex")
    one, unused = ring.constant(1), iter(ring.gens())
    found.update((variable, Quotient(next(unused), one)) for variable in variables)
    atoms: dict[str, Quotient] = {}
    relations: list[Polynomial] = []
    solutions: dict[Node, list[Quotient]] = {}
    for node in order:
        if node in found:
            continue
        args = [found[arg] for arg in node.args]
        match node.op:
            case Op.CONSTANT:
                value = Quotient(one * fmpq(node.value.numerator, node.value.denominator), one)
            case Op.ADD | Op.SUB:
                value = _sum(args[0], args[1], 1 if node.op == Op.ADD else -1)
            case Op.MUL:
                value = _product(*args)
            case Op.DIV:
                value = _product(args[0], Quotient(args[1].bottom, args[1].top))
            case Op.POWER:
                value = args[0]
                for _ in range(node.value - 1):
                    value = Quotient(
                        _times(value.top, args[0].top), _times(value.bottom, args[0].bottom)
                    )
            case Op.WHERE:
                value = _sum(args[2], _product(args[0], _sum(args[1], args[2], -1)))
            case Op.SOLVE:
                solutions[node], value = _solved(args), args[0]
            case Op.ITEM if node.args[0] in solutions:
                value = solutions[node.args[0]][node.value]
            case _:
                key = repr((node.op, node.value, args))
                value = atoms[key] = atoms.get(key) or Quotient(next(unused), one)
                if node.op == Op.SQRT and args[0].bottom.is_one():
                    relations.append(value.top**2 - args[0].top)
        found[node] = value
    return [Quotient(_remainder(found[o].top, relations), found[o].bottom) for o in outputs]


def _remainder(polynomial: Polynomial, relations: list[Polynomial]) -> Polynomial:
    """With the square of each square root replaced by its argument, outermost root first."""
    for relation in reversed(relations):
        root = max(i for i, degree in enumerate(relation.degrees()) if degree)
        square = relation.context().gens()[root] ** 2
        lowered, factor = 0 * polynomial, polynomial.context().constant(1)
        while not polynomial.is_zero():
            polynomial, rest = divmod(polynomial, square)
            lowered, factor = lowered + rest * factor, factor * (square - relation)
        polynomial = lowered
    return polynomial


def constants_of(nodes: Iterable[Node]) -> list[Fraction] | None:
    """Their values, if all are fractions."""
    nodes = list(nodes)
    if all(node.op == Op.CONSTANT for node in nodes):
        return [node.value for node in nodes]
    try:
        found = expand(nodes, [])
    except (TooLarge, ZeroDivisionError):
        return None
    if not all(own.top.is_constant() and own.bottom.is_constant() for own in found):
        return None
    return [as_fraction(sum(own.top.coeffs(), fmpq()) / own.bottom.coeffs()[0]) for own in found]


def folded(nodes: Iterable[Node]) -> list[Node]:
    """With each comparison and square root worked out, where its arguments come to fractions."""

    def rule(node: Node) -> Node:
        if node.op in (Op.LT, Op.LE, Op.EQ) and (
            gap := constants_of([node.args[0] - node.args[1]])
        ):
            return compare(node.op, constant(gap[0]), ZERO)
        if node.op == Op.SQRT and (square := constants_of(node.args)) and square[0] >= 0:
            root = Fraction(*map(math.isqrt, square[0].as_integer_ratio()))
            return constant(root) if root * root == square[0] else node
        return node

    return rewrite(nodes, rule)


def vanishes_at(nodes: Iterable[Node], values: Mapping[Node, Node]) -> bool:
    """Return True only if the nodes are zero at these exact values, wherever they are defined."""
    rest = [node for node in knowing(nodes, values) if node is not ZERO]
    return not rest or is_identically_zero(folded(rest))


def in_one_variable(polynomial: Polynomial) -> Any:
    """As an fmpq_poly in the first variable, or None if it has others."""
    if any(degree > 0 for degree in polynomial.degrees()[1:]):
        return None
    return sum((c * fmpq_poly([0, 1]) ** p[0] for p, c in polynomial.terms()), fmpq_poly(0))


def is_identically_zero(expressions: Iterable[Node]) -> bool:
    """True only if that is proved, wherever the expressions are defined."""
    try:
        return all(quotient.top.is_zero() for quotient in expand(expressions, []))
    except (TooLarge, ZeroDivisionError):
        return False
