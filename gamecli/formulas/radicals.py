"""Roots and fractional powers, gathered so that their slopes exist wherever the whole one's does.

At 0 the chain rule gives 0 times infinity for x*sqrt(x), but 0 for x^1.5.
"""

import functools
from collections.abc import Sequence

from gamecli.programs.ir.graph import addends, rebuild
from gamecli.programs.ir.nodes import (
    ONE,
    ZERO,
    Node,
    Shape,
    add,
    call,
    constant,
    exponent_of,
    maximum,
    multiply,
    power,
    raise_to,
    split,
    where,
)
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.program import VIEWS
from gamecli.programs.ir.shaped import along, everywhere, reduced, reshape
from gamecli.programs.passes.flattening import value_of
from gamecli.programs.tracing.functions import scale_for

_POWERS = (Op.POWER, Op.HALF_POWER, Op.POW, Op.SQRT)
_DEEPEST_PRODUCT = 6


def _as_power(node: Node) -> tuple[Node, Node]:
    return (node.args[0], exponent_of(node)) if node.op in _POWERS else (node, ONE)


def _is_multiple(exponent: Node, of: int) -> bool:
    return exponent.op == Op.CONSTANT and exponent.value % of == 0


def _raised(base: Node, exponent: Node) -> Node:
    is_even_power_of_abs = base.op == Op.ABS and _is_multiple(exponent, 2)
    return raise_to(base.args[0] if is_even_power_of_abs else base, exponent)


class Radicals:
    """A rewriter of powers. It remembers the norms that it has made, to square them again."""

    def __init__(self) -> None:
        self._squares: dict[Node, Node] = {}  # of each norm

    def power(self, node: Node) -> Node:
        """Return a power of a power as one, and a root of a sum of squares as a norm."""
        base, p = _as_power(node)
        factor, core = split(base)
        if core in self._squares and _is_multiple(p, 2):
            return multiply(constant(factor) ** p, raise_to(self._squares[core], p / 2))
        is_root = p.op == Op.CONSTANT and p.value > 0 and not _is_multiple(p, 1)
        if is_root and (norm := _norm(base)) is not None:
            self._squares[norm] = base
            return raise_to(norm, 2 * p)
        return _merged_power(base, p)


def _merged_power(base: Node, p: Node) -> Node:
    factor, core = split(base)
    inner, q = _as_power(core)
    if inner is core or q.op != Op.CONSTANT or factor < 0:
        return _raised(base, p)
    if _is_multiple(q, 2) and not _is_multiple(p, 1):
        inner = abs(inner)
    return multiply(ONE if factor == 1 else constant(factor) ** p, _raised(inner, q * p))


def _norm(total: Node) -> Node | None:
    """Return the root of a sum of squares, if it is one. Like abs, it has slope 0 at its kink."""
    weights, parts = zip(*map(split, addends(total)), strict=True)
    roots = [root for root in map(_root_of_squares, parts) if root is not None]
    if min(weights) < 0 or len(roots) < len(parts):
        return _root_of_quadratic_form(total)
    is_reduced = any(_squares_within(part) is not None for part in parts)
    if len(roots) < 2 and not is_reduced:
        return None
    scale = _scale(parts, roots, total.shape)
    terms = (
        weight * _scaled(part, root, scale)
        for weight, part, root in zip(weights, parts, roots, strict=True)
    )
    squares = functools.reduce(add, terms)
    if any(x is ONE for x in parts):
        return multiply(scale, call("sqrt", squares))
    # Arrays compute both branches, and the unused one must not have an infinite slope.
    radicand = where(squares == 0, ONE, squares) if is_reduced else squares
    return where(squares == 0, ZERO, multiply(scale, call("sqrt", radicand)))


def _squares_within(node: Node) -> int | None:
    """Return the place of the argument that a node adds up, picks from or weights by constants."""
    if node.op in (Op.SUM, Op.CUMSUM, *VIEWS):
        return 0
    for place, other in enumerate(node.args[::-1] if node.op in (Op.MUL, Op.MATMUL) else ()):
        if other.is_constant and other.shape and (value_of(other) >= 0).all():
            return place
    return None


def _root_of_squares(node: Node) -> Node | None:
    """Return x, if a node is the square of x or a weighted sum of the squares of x's entries."""
    while (place := _squares_within(node)) is not None:
        node = node.args[place]
    if node is ONE:
        return ONE
    is_square = node.op == Op.POWER and node.value % 2 == 0
    return node.args[0] ** (node.value // 2) if is_square else None


def _scale(parts: Sequence[Node], roots: list[Node], shape: Shape) -> Node:
    """Return what to divide the roots by, so that no square overflows: one for each norm."""
    if any(part.shape != shape and _squares_within(part) is not None for part in parts):
        return ONE
    sizes = [_largest_root(part, abs(root)) for part, root in zip(parts, roots, strict=True)]
    known = [size for size in sizes if size is not None]
    return scale_for(functools.reduce(maximum, known)) if len(known) == len(sizes) else ONE


def _largest_root(part: Node, size: Node) -> Node | None:
    """Return the largest size within each entry of a part, or None if entries share their roots."""
    if (place := _squares_within(part)) is None:
        return size
    argument = part.args[place]
    if (inner := _largest_root(argument, size)) is None or part.op not in (
        Op.SUM,
        Op.RESHAPE,
        Op.MUL,
    ):
        return None
    if part.op == Op.MUL:
        return where(part.args[1 - place] != 0, inner, ZERO)
    shape = argument.shape
    for axis in part.value[0] if part.op == Op.SUM else ():
        inner, shape = along(Op.LARGEST, inner, shape, axis), reduced(shape, [axis])
    return reshape(inner, shape, part.shape)


def _scaled(part: Node, root: Node, scale: Node) -> Node:
    """Return a part with its root divided by the scale, which has the part's shape or none."""
    if (place := _squares_within(part)) is None:
        return power(root * (1 / scale), 2)
    args = list(part.args)
    if part.op == Op.RESHAPE and scale.shape:
        scale = reshape(scale, part.shape, args[place].shape)
    args[place] = _scaled(args[place], root, scale)
    return rebuild(part, args)


def _root_of_quadratic_form(total: Node) -> Node | None:
    """Return the root of x @ M @ x, for a constant M, with the slope 0 where x is 0."""
    _, core = split(total)
    if core.op != Op.SUM or core.shape or core.args[0].op != Op.MUL:
        return None
    x, other = map(_before_linear_maps, core.args[0].args)
    if x is not other:
        return None
    is_origin = everywhere(x == 0)
    return where(is_origin, ZERO, call("sqrt", where(is_origin, ONE, total)))


def _before_linear_maps(node: Node) -> Node:
    while True:
        varying = [arg for arg in node.args if not arg.is_constant]
        if node.op not in (Op.RESHAPE, Op.TRANSPOSE, Op.MUL, Op.MATMUL) or len(varying) != 1:
            return node
        node = varying[0]


def _factors(node: Node, depth: int = _DEEPEST_PRODUCT) -> list[Node]:
    if node.op != Op.MUL or not depth:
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
