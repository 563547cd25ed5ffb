"""Which of a graph's branches may be jumps. At the others, the kinks, it is continuous."""

from collections.abc import Iterable
from fractions import Fraction

from gamecli.exact.rewriting import on_branches
from gamecli.programs.ir.graph import linear_terms, rewrite, walk
from gamecli.programs.ir.nodes import COMPARISONS, Node, make
from gamecli.programs.ir.op import Op

_CONTINUOUS = "of a continuous map"


def marked_continuous(outputs: Iterable[Node]) -> list[Node]:
    """Return the outputs of a map that is known to be continuous, such as a projection.

    Its comparisons get a mark, which says that no jump hangs on them. The mark also makes them
    distinct nodes, so a rule's identical comparison may still count as a jump.
    """

    def mark(node: Node) -> Node:
        return make(node.op, *node.args, value=_CONTINUOUS) if node.op in COMPARISONS else node

    return rewrite(outputs, mark)


def jumps_in(nodes: Iterable[Node]) -> list[Node]:
    """Return the `where` nodes across which these nodes are not shown to be continuous."""
    return [node for node in walk(nodes) if node.op == Op.WHERE and not _is_kink(node)]


def jump_conditions(nodes: Iterable[Node]) -> list[Node]:
    """Return the conditions of those jumps, each once."""
    return list(dict.fromkeys(jump.args[0] for jump in jumps_in(nodes)))


def _is_kink(branch: Node) -> bool:
    """Return whether the sides of a `where` meet as its condition turns, as in min and abs."""
    condition, if_true, if_false = branch.args
    if condition.value == _CONTINUOUS:
        return True
    if condition.op not in COMPARISONS:
        return False
    gap = _gap_of(condition)
    if _ratio(if_true - if_false, gap) is not None:
        return True
    if condition.op == Op.EQ:
        return False
    # A side may branch at the same place again, as the derivative of max(x, 0)^2 does.
    orders = (node for node in walk([if_true, if_false]) if node.op in (Op.LT, Op.LE))
    alike = {node: ratio for node in orders if (ratio := _ratio(_gap_of(node), gap))}
    (first,) = on_branches([if_true], {node: ratio > 0 for node, ratio in alike.items()})
    (second,) = on_branches([if_false], {node: ratio < 0 for node, ratio in alike.items()})
    return _ratio(first - second, gap) is not None


def _gap_of(comparison: Node) -> Node:
    gap: Node = comparison.args[0] - comparison.args[1]
    return gap


def _ratio(node: Node, other: Node) -> Fraction | None:
    """Return the number c with node = c * other, if their terms show that there is one."""
    terms, others = linear_terms(node), linear_terms(other)
    if not terms:
        return Fraction(0)
    ratios = {terms[x] / others[x] for x in terms} if terms.keys() == others.keys() else set()
    return ratios.pop() if len(ratios) == 1 else None
