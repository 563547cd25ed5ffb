"""Exact rewritings of graphs, which make them easier to enclose."""

import functools
from collections.abc import Iterable, Mapping

from gamecli.programs.ir.graph import combined, linear_terms, rewrite, substitute
from gamecli.programs.ir.linear import system_rows
from gamecli.programs.ir.nodes import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Node,
    call,
    constant,
    multiply,
    power,
    split,
    where,
)
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import OPERATIONS
from gamecli.programs.passes.lowering import lowered


def exact_form(outputs: Iterable[Node]) -> list[Node]:
    """Return scalars in the operations that proofs read. Every kink then has a condition."""
    return rewrite(lowered(outputs), _meaning)


def _meaning(node: Node) -> Node:
    means = OPERATIONS[node.op].means if node.args else None
    return means(node, *node.args) if means else node


def on_branches(outputs: Iterable[Node], branches: Mapping[Node, bool]) -> list[Node]:
    return substitute(outputs, {c: TRUE if taken else FALSE for c, taken in branches.items()})


def unguarded(node: Node) -> Node:
    return unguarded(node.args[0]) if node.op == Op.REQUIRE else node


def guards(node: Node) -> list[Node]:
    return [node.args[1], *guards(node.args[0])] if node.op == Op.REQUIRE else []


def knowing(outputs: Iterable[Node], facts: Mapping[Node, Node]) -> list[Node]:
    """The outputs where each key has the given value, also where it appears only by simplifying."""

    def rule(node: Node) -> Node:
        node = _meaning(node)
        factor, core = split(node) if node.op == Op.MUL else (1, node)
        if core in facts:
            return facts[core] if factor == 1 else multiply(constant(factor), facts[core])
        if len(node.args) == 1 and node.args[0].op == Op.CONSTANT:
            value = OPERATIONS[node.op].known.get(node.args[0].value)
            return node if value is None else constant(value)
        if node.op == Op.ITEM and all(row[-1] is ZERO for row in system_rows(node.args[0].args)):
            return ZERO
        return node

    return rewrite(outputs, rule)


def without_logarithms(outputs: Iterable[Node]) -> list[Node]:
    """Rewrite exp(log(x) + t) as x exp(t), which is what a run computes at x = 0 too.

    The two differ where x < 0, so a proof must show the domain of the original.
    """

    def rule(node: Node) -> Node:
        terms = linear_terms(node.args[0]) if node.op == Op.EXP else {}
        logs = {x: int(c) for x, c in terms.items() if x.op == Op.LOG and c.denominator == 1}
        if not logs:
            return node
        rest = combined(node.args[0] - sum(c * x for x, c in logs.items()))
        powers = (power(x.args[0], c) for x, c in logs.items())
        return functools.reduce(multiply, powers, ONE if rest is ZERO else call("exp", rest))

    return rewrite(outputs, rule)


def difference(a: Node, b: Node) -> Node:
    """a - b with common terms cancelled. Balls cannot see that (z - step) - z is small."""
    if a.op == Op.WHERE:
        return where(a.args[0], difference(a.args[1], b), difference(a.args[2], b))
    return combined(a - b)
