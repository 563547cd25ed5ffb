"""Quotients and logarithms of exponentials, computed from the exponents so that none overflows."""

import functools
from collections.abc import Sequence
from typing import TypeAlias

from gamecli.programs.ir.graph import combined, rebuild
from gamecli.programs.ir.nodes import (
    MINUS_ONE,
    ONE,
    TRUE,
    ZERO,
    Node,
    Shape,
    add,
    call,
    constant,
    exponent_of,
    lift,
    make,
    maximum,
    rounding_helper,
    split,
    where,
)
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.shaped import along, reshape, spread
from gamecli.programs.passes.flattening import value_of

# The sum of each coefficient times the exponential of its key.
Terms: TypeAlias = dict[Node, Node]

_DEEPEST = 220  # which leaves room for a sum over every variable
_MOST_SHARES = 8  # each costs a sum of its own


class Exponentials:
    def __init__(self, with_tails: bool) -> None:
        self.with_tails = with_tails  # whether a function that vanishes exponentially is one
        self.known: dict[Node, Terms] = {}

    def occur_in(self, node: Node) -> bool:
        return any(exponent is not ZERO for exponent in self._terms(node))

    def scaled(self, node: Node) -> tuple[Node, Node]:
        """A modest m and an E for which the node is m exp(E)."""
        return _as_one(self._terms(node))

    def value(self, node: Node) -> Node:
        return _times_exp(*_as_one(self._expanded(node, _DEEPEST)))

    def logarithm(self, node: Node) -> Node:
        terms = self._terms(node)
        if len(terms) == 2 and ZERO in terms and all(map(_is_positive, terms.values())):
            low, high = (e + _log(terms[e]) for e in sorted(terms, key=lambda e: e is not ZERO))
            return add(low, call("softplus", high - low))
        mantissa, exponent = _as_one(terms)
        return add(_log(mantissa), exponent)

    def quotient(self, top: Node, bottom: Node) -> Node:
        above, below = self._terms(top), self._terms(bottom)
        if len(below) > 1 and len(above) <= _MOST_SHARES and not _is_difference(below):
            weights = {e: _ratio(c, below[e]) for e, c in above.items() if e in below}
            shares: list[Node] = [w * _share(below, e) for e, w in weights.items() if w is not None]
            if len(shares) == len(above):
                return functools.reduce(add, shares, ZERO)
        (m, e), (n, f) = _as_one(above), _as_one(below)
        return _times_exp(m / n, combined(e - f))

    def _terms(self, node: Node, depth: int = _DEEPEST) -> Terms:
        if node not in self.known:
            found = self._expanded(node, depth - 1) if depth else {}
            self.known[node] = {ZERO: node} if found.keys() <= {ZERO} else found
        return self.known[node]

    def _expanded(self, node: Node, depth: int) -> Terms:
        def one(x: Node) -> tuple[Node, Node]:
            return _as_one(self._terms(x, depth))

        match node.op, node.args:
            case Op.EXP, (x,):
                return {x: ONE}
            case Op.EXPM1, (x,):
                return _sum({x: ONE}, {ZERO: MINUS_ONE})
            case Op.COSH | Op.SINH, (x,):
                return {call("logcosh", x): ONE if node.op == Op.COSH else call("tanh", x)}
            case Op.SIGMOID, (x,) if self.with_tails:
                return {-call("softplus", -x): ONE}
            case Op.SECH2, (x,) if self.with_tails:
                return {-2 * call("logcosh", x): ONE}
            case Op.SHARE, (t, r) if self.with_tails:
                return self._terms(t / (t + r), depth)
            case Op.RESHAPE | Op.SELECT | Op.TRANSPOSE | Op.SPREAD, (x,):
                m, e = one(x)
                return {rebuild(node, [e]): rebuild(node, [m])}
            case Op.SUM, (x,) if self.occur_in(x):
                terms, shift = _shifted(*one(x), x.shape, node.value[0])
                shift = shift if node.shape else reshape(shift, shift.shape, ())
                return {shift: rebuild(node, [terms])}
            case Op.CUMSUM, (x,) if self.with_tails and self.occur_in(x):
                terms, shift = _shifted(*one(x), x.shape, [node.value])
                return {shift: rebuild(node, [terms])}
            case Op.MATMUL, (a, b) if self.with_tails and (self.occur_in(a) or self.occur_in(b)):
                (rows, e), (columns, f) = (
                    _shifted(*one(a), a.shape, [1]),
                    _shifted(*one(b), b.shape, [0]),
                )
                return {e + f: rebuild(node, [rows, columns])}
            case Op.ADD | Op.SUB, (a, b):
                right = self._terms(b, depth)
                signed = right if node.op == Op.ADD else {e: -c for e, c in right.items()}
                return _sum(self._terms(a, depth), signed)
            case Op.MUL, (a, b):
                few, many = sorted((self._terms(a, depth), self._terms(b, depth)), key=len)
                m, e = _as_one(few)
                return {combined(e + f): m * c for f, c in many.items()}
            case Op.DIV, (a, b):
                (m, e), (n, f) = one(a), one(b)
                return {combined(e - f): m / n}
            case Op.POWER | Op.SQRT | Op.HALF_POWER | Op.POW, (x, *_):
                (m, e), p = one(x), exponent_of(node)
                return {p * e: ONE if m is ONE else m**p}
        return {}


def _shifted(
    mantissa: Node, exponent: Node, shape: Shape, axes: Sequence[int]
) -> tuple[Node, Node]:
    """Return the terms m exp(e) over exp(s), and s, which is the largest e along some axes.

    A term whose mantissa is a constant 0 is left out, however large its exponent.
    """
    if exponent is ZERO:
        return mantissa, ZERO
    has_zeros = mantissa.is_constant and mantissa.shape and not value_of(mantissa).all()
    counts = mantissa != 0 if has_zeros else TRUE
    shift = spread(where(counts, exponent, lift(-1e300)), shape)
    for axis in axes:
        shift = along(Op.LARGEST, shift, shift.shape, axis)
    shift = rounding_helper(shift, 0)
    return mantissa * call("exp", where(counts, exponent - shift, ZERO)), shift


def _sum(a: Terms, b: Terms) -> Terms:
    return a | {e: a.get(e, ZERO) + c for e, c in b.items()}


def _is_positive(node: Node) -> bool:
    return node.op == Op.CONSTANT and node.value > 0


def _is_difference(terms: Terms) -> bool:
    return len(terms) == 2 and functools.reduce(add, terms.values()) is ZERO


def _log(x: Node) -> Node:
    return ZERO if x is ONE else call("log", x)


def _times_exp(mantissa: Node, exponent: Node) -> Node:
    return mantissa if exponent is ZERO else mantissa * call("exp", exponent)


def _ratio(a: Node, b: Node) -> Node | None:
    """a/b, if that needs no division by something that may be zero."""
    (p, x), (q, y) = split(a), split(b)
    if q == 0 or not (y is ONE or x is y):
        return None
    return constant(p / q) if x is y else a / b


def _largest(terms: Terms) -> Node:
    return rounding_helper(functools.reduce(maximum, terms), 0)


def _as_one(terms: Terms) -> tuple[Node, Node]:
    if len(terms) == 1:
        ((exponent, mantissa),) = terms.items()
        return mantissa, exponent
    shift = _largest(terms)
    # Two terms that may cancel do so after each has lost its 1.
    function = "expm1" if _is_difference(terms) else "exp"
    return functools.reduce(add, (c * call(function, e - shift) for e, c in terms.items())), shift


def _share(terms: Terms, own: Node) -> Node:
    """One term over the sum of them all."""
    others = [exponent for exponent in terms if exponent is not own]
    if len(others) == 1 and all(map(_is_positive, terms.values())):
        return call("sigmoid", own - others[0] + _log(terms[own] / terms[others[0]]))
    shift = _largest(terms)
    parts = {e: c * call("exp", e - shift) for e, c in terms.items()}
    return make(Op.SHARE, parts[own], functools.reduce(add, (parts[e] for e in others)))
