"""Roots and fractional powers, gathered so that their slopes exist wherever the whole one's does.

At 0 the chain rule gives 0 times infinity for x*sqrt(x), but 0 for x^1.5.
"""

import functools

from gamecli.programs.graph import addends
from gamecli.programs.nodes import (
    ONE,
    ZERO,
    Node,
    add,
    call,
    constant,
    exponent_of,
    multiply,
    raise_to,
    split,
    where,
)
from gamecli.programs.vectors import scale_of, vector

_POWERS = ("power", "half_power", "pow", "sqrt")
_DEEPEST_PRODUCT = 6


def _as_power(node: Node) -> tuple[Node, Node]:
    return (node.args[0], exponent_of(node)) if node.op in _POWERS else (node, ONE)


def _is_multiple(exponent: Node, of: int) -> bool:
    return exponent.op == "constant" and exponent.value % of == 0


def _raised(base: Node, exponent: Node) -> Node:
    is_even_power_of_abs = base.op == "abs" and _is_multiple(exponent, 2)
    return raise_to(base.args[0] if is_even_power_of_abs else base, exponent)


def power(node: Node) -> Node:
    """A power of a power as one, and a root of a sum of squares as a norm."""
    base, p = _as_power(node)
    is_root = p.op == "constant" and p.value > 0 and not _is_multiple(p, 1)
    if is_root and (norm := _norm(base)) is not None:
        return raise_to(norm, 2 * p)
    factor, core = split(base)
    inner, q = _as_power(core)
    if inner is core or q.op != "constant" or factor < 0:
        return _raised(base, p)
    if _is_multiple(q, 2) and not _is_multiple(p, 1):
        inner = abs(inner)
    return multiply(ONE if factor == 1 else constant(factor) ** p, _raised(inner, q * p))


def _norm(total: Node) -> Node | None:
    """The square root of a sum of squares, if it is one. Like abs, it has slope 0 at its kink."""
    weights, parts = zip(*map(split, addends(total)), strict=True)
    is_square = (x is ONE or (x.op == "power" and x.value % 2 == 0) for x in parts)
    if len(parts) < 2 or min(weights) < 0 or not all(is_square):
        return None
    roots = [x if x is ONE else x.args[0] ** (x.value // 2) for x in parts]
    scale = scale_of(vector(roots))
    terms = (w * (root * (1 / scale)) ** 2 for w, root in zip(weights, roots, strict=True))
    squares = functools.reduce(add, terms)
    norm = multiply(scale, call("sqrt", squares))
    return norm if any(x is ONE for x in parts) else where(squares == 0, ZERO, norm)


def _factors(node: Node, depth: int = _DEEPEST_PRODUCT) -> list[Node]:
    if node.op != "mul" or not depth:
        return [node]
    return [factor for arg in node.args for factor in _factors(arg, depth - 1)]


def product(node: Node) -> Node:
    """With each root joined to the other powers of its base."""
    factors = [_as_power(factor) for factor in _factors(node)]
    exponents: dict[Node, list[Node]] = {}
    for base, exponent in factors:
        exponents.setdefault(base, []).append(exponent)
    if all(len(own) == 1 or all(_is_multiple(p, 1) for p in own) for own in exponents.values()):
        return node
    powers = (_raised(base, functools.reduce(add, own)) for base, own in exponents.items())
    return functools.reduce(multiply, powers)
