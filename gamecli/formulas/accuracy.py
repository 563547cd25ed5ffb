"""Formulas as people type them, rewritten to keep their digits in float64.

Each rewriting is an identity wherever the formula is defined, so proofs may read the result too.
"""

import functools
from collections.abc import Iterable

from gamecli.formulas import radicals
from gamecli.formulas.complements import with_complements
from gamecli.formulas.exponentials import Exponentials
from gamecli.programs.ir.graph import addends, rewrite
from gamecli.programs.ir.nodes import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Node,
    add,
    call,
    compare,
    constant,
    make,
    split,
)
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import Sign
from gamecli.programs.ir.signs import Signs


def accurate(formulas: Iterable[Node]) -> list[Node]:
    return rewrite(rewrite(formulas, with_complements), _Rewriter())


class _Rewriter:
    def __init__(self) -> None:
        # A sigmoid cannot overflow, so only a logarithm needs to see inside one.
        self.large, self.small = Exponentials(with_tails=False), Exponentials(with_tails=True)
        self.signs, self.radicals = Signs(), radicals.Radicals()

    def __call__(self, node: Node) -> Node:
        match node.op, node.args:
            case Op.ADD | Op.SUB, (a, b) if a is ONE or b is ONE:
                return _beside_one(node)
            case Op.MUL, (a, b) if a.op == Op.CONSTANT:
                return node
            case Op.MUL, (a, b) if self.large.occur_in(a) and self.large.occur_in(b):
                return self.large.value(node)
            case Op.MUL, _:
                return radicals.product(node)
            case Op.DIV, (a, b):
                return self.large.quotient(a, b) if self.large.occur_in(b) else _share(node)
            case Op.LOG, (x,):
                return self.small.logarithm(x) if self.small.occur_in(x) else _log_near_one(x)
            case Op.POWER | Op.HALF_POWER | Op.POW | Op.SQRT, _:
                return self.radicals.power(node)
            case Op.LT | Op.LE | Op.EQ, (a, b) if a is ZERO or b is ZERO:
                return self._sign_test(node.op, a, b)
        return node

    def _sign_test(self, op: str, a: Node, b: Node) -> Node:
        """By form where that tells, and else without the factors that underflow."""
        tested = a if b is ZERO else b
        if self.signs[tested] is Sign.positive:
            return compare(op, *(ONE if side is tested else ZERO for side in (a, b)))
        if self.signs[tested] and (op, tested is b) in ((Op.LE, True), (Op.LT, False)):
            return TRUE if op == Op.LE else FALSE
        scaled = (self.small if op == Op.LT else self.large).scaled(tested)[0]
        return compare(op, *(scaled if side is tested else ZERO for side in (a, b)))


def _beside_one(node: Node) -> Node:
    """1 - f or 1 + f, for an f that comes near enough to cancel."""
    a, b = node.args
    f = a if b is ONE else b
    x = f.args[0] if f.args else f
    if node.op == Op.ADD:
        return 2 * call("sigmoid", 2 * x) if f.op == Op.TANH else node
    match f.op:
        case Op.SIGMOID:
            rest = call("sigmoid", -x)
        case Op.TANH:
            rest = 2 * call("sigmoid", -2 * x)
        case Op.POWER if f.value == 2 and x.op == Op.TANH:
            rest = call("sech2", x.args[0])
        case Op.EXP:
            rest = -call("expm1", x)
        case Op.COS:
            rest = call("versine", x)
        case Op.SHARE:
            rest = make(Op.SHARE, *f.args[::-1])
        case _:
            return node
    result: Node = rest if a is ONE else -rest
    return result


def _log_near_one(x: Node) -> Node:
    parts = addends(x)
    if len(parts) == 2 and any(part is ONE for part in parts):
        return call("log1p", parts[parts[0] is ONE])
    return call("log", x)


def _share(quotient: Node) -> Node:
    """t/(t + r) as one operation, since the quotient rule cancels when t is most of the sum."""
    top, parts = quotient.args[0], addends(quotient.args[1])
    for i, part in enumerate(parts if len(parts) > 1 and top is not ONE else ()):
        factor, core = split(part)
        if core is top:
            rest = functools.reduce(add, parts[:i] + parts[i + 1 :])
            share: Node = make(Op.SHARE, part, rest) / constant(factor)
            return share
    return quotient
