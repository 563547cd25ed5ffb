"""1 - softmax(x), computed so that it keeps its digits where one share is nearly 1."""

from gamecli.programs.ir.graph import rebuild
from gamecli.programs.ir.nodes import ONE, ZERO, Node, call, lift, where
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.program import VIEWS

_LEFT_OUT = lift(-1e300)  # an exponent whose term adds nothing to a sum


def with_complements(node: Node) -> Node:
    """Rewrite a difference between 1 and some entries of a softmax. Any other node stays."""
    if node.op != Op.SUB or not node.has_arrays:
        return node
    a, b = node.args
    if a is ONE and (complement := _complement(b)) is not None:
        return complement
    if b is ONE and (complement := _complement(a)) is not None:
        return -complement
    return node


def _complement(shares: Node) -> Node | None:
    if shares.op in VIEWS:
        inner = _complement(shares.args[0])
        return None if inner is None else rebuild(shares, [inner])
    if shares.op != Op.DIV:
        return None
    terms, total = shares.args
    if not (terms.op == Op.EXP and total.op == Op.SUM and total.args[0] is terms):
        return None
    # At most one share is over a half. Its complement is the sum of the others.
    is_most = shares > 0.5
    others = rebuild(total, [call("exp", where(is_most, _LEFT_OUT, terms.args[0]))])
    of_the_most = call("log", others) - call("log", total)
    of_the_rest = call("log1p", -where(is_most, ZERO, shares))
    return call("exp", where(is_most, of_the_most, of_the_rest))
