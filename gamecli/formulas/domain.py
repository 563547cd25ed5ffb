"""Where formulas are defined.

A derivative can exist where its formula does not: 1/x beside log(x). Guarding the derivative makes
a run fail there, and keeps such a place from being called a critical point.
"""

import functools
from collections.abc import Iterable, Sequence

from gamecli.programs.graph import walk
from gamecli.programs.nodes import TRUE, Node, require
from gamecli.programs.operations import OPERATIONS

OUTSIDE_DOMAIN = "domain"


def guarded(values: Iterable[Node], formulas: Sequence[Node]) -> list[Node]:
    """The values, undefined wherever one of the formulas is."""
    defined: dict[Node, Node] = {}
    for node in walk(formulas):
        inner = [defined[arg] for arg in node.args]
        if node.op == "where" and not inner[1] is inner[2] is TRUE:
            inner = [inner[0], (node.args[0] & inner[1]) | (~node.args[0] & inner[2])]
        defined[node] = functools.reduce(Node.__and__, inner, _own_condition(node))
    domain = functools.reduce(Node.__and__, (defined[formula] for formula in formulas))
    return [require(value, domain, OUTSIDE_DOMAIN) for value in values]


def _own_condition(node: Node) -> Node:
    conditions = OPERATIONS[node.op].domain.values() if node.args else ()
    return functools.reduce(Node.__and__, (holds(*node.args) for holds in conditions), TRUE)
