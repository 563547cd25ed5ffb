"""Enclosures over all of space, for graphs whose only nonlinear parts are bounded."""

from collections.abc import Sequence
from fractions import Fraction

from flint import arb

from gamecli.exact.balls import Ball, Enclosure, between, exact
from gamecli.exact.rewriting import exact_form
from gamecli.programs.ir.graph import linear_terms, substitute, walk
from gamecli.programs.ir.nodes import ONE, Node, symbol
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import FUNCTIONS, OPERATIONS
from gamecli.programs.ir.signs import Signs

_RANGES = {name: record.bounds for name, record in OPERATIONS.items() if record.bounds}
# The operations that are defined everywhere, and whose jumps all have a condition.
_TOTAL: set[str] = {Op.SYMBOL, Op.CONSTANT, Op.PI, Op.ADD, Op.SUB, Op.MUL, Op.POWER, Op.WHERE}
_TOTAL |= {Op.LT, Op.LE, Op.AND, Op.OR, Op.NOT, Op.TRUE, Op.FALSE}
_TOTAL |= {
    record.name
    for record in (OPERATIONS[name] for name in FUNCTIONS)
    if record.partials and not (record.domain or record.means)
}


def enclosed_everywhere(defined: Sequence[Node], bounded: Sequence[Node]) -> list[Ball] | None:
    """Balls for the `bounded` nodes. None unless they and the others are defined everywhere."""
    signs, balls, bounded = Signs(), dict[Node, Ball](), exact_form(bounded)
    for node in walk([*defined, *bounded]):
        is_positive = node.op in (Op.DIV, Op.LOG, Op.SQRT) and signs[node.args[-1]] == 2
        if not (node.op in _TOTAL or is_positive or node.is_constant):
            return None
    names = {node: symbol(f"bounded {i}") for i, node in enumerate(walk(bounded))}
    for node in names:
        if node.op in _RANGES and not node.is_constant:
            balls[names[node]] = between(*_RANGES[node.op])
        elif node.op == Op.DIV and node.args[0] is ONE and not node.is_constant:
            terms = linear_terms(node.args[1])
            if (least := terms.get(ONE, 0)) > 0 and all(
                c > 0 and signs[x] for x, c in terms.items()
            ):
                balls[names[node]] = arb(0).union(exact(1 / Fraction(least)))
    named = substitute(bounded, {node: name for node, name in names.items() if name in balls})
    if any(node.op == Op.SYMBOL and node not in balls for node in walk(named)):
        return None
    return Enclosure(balls, named)(list(balls.values())).outputs
