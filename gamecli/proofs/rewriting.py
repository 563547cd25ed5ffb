"""Exact rewritings of graphs, which make them easier to enclose."""

import functools
from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

from gamecli.programs.graph import rewrite, substitute, walk
from gamecli.programs.linear import system_rows
from gamecli.programs.nodes import (
    FALSE,
    TRUE,
    ZERO,
    Node,
    add,
    constant,
    multiply,
    split,
    where,
)
from gamecli.programs.operations import OPERATIONS


def exact_form(outputs: Iterable[Node]) -> list[Node]:
    """In the operations that proofs read. Every kink then has a condition."""
    return rewrite(outputs, _meaning)


def _meaning(node: Node) -> Node:
    means = OPERATIONS[node.op].means if node.args else None
    return means(node, *node.args) if means else node


def on_branches(outputs: Iterable[Node], branches: Mapping[Node, bool]) -> list[Node]:
    return substitute(outputs, {c: TRUE if taken else FALSE for c, taken in branches.items()})


def unguarded(node: Node) -> Node:
    return node.args[0] if node.op == "require" else node


def knowing(outputs: Iterable[Node], facts: Mapping[Node, Node]) -> list[Node]:
    """The outputs where each key has the given value, also where it appears only by simplifying."""

    def rule(node: Node) -> Node:
        node = _meaning(node)
        factor, core = split(node) if node.op == "mul" else (1, node)
        if core in facts:
            return facts[core] if factor == 1 else multiply(constant(factor), facts[core])
        if len(node.args) == 1 and node.args[0].op == "constant":
            value = OPERATIONS[node.op].known.get(node.args[0].value)
            return node if value is None else constant(value)
        if node.op == "item" and all(row[-1] is ZERO for row in system_rows(node.args[0].args)):
            return ZERO
        return node

    return rewrite(outputs, rule)


def linear_terms(node: Node) -> dict[Node, Fraction]:
    """The node as a sum of multiples of things that are not sums."""
    weights: Any = Counter({node: Fraction(1)})
    for part in reversed(walk([node])):
        if not weights[part]:
            continue
        factor, core = split(part)
        if part.op in ("add", "sub"):
            weights[part.args[0]] += weights[part]
            weights[part.args[1]] += weights.pop(part) * (1 if part.op == "add" else -1)
        elif core is not part:
            weights[core] += weights.pop(part) * factor
    return {part: weight for part, weight in weights.items() if weight}


def difference(a: Node, b: Node) -> Node:
    """a - b with common terms cancelled. Balls cannot see that (z - step) - z is small."""
    if a.op == "where":
        return where(a.args[0], difference(a.args[1], b), difference(a.args[2], b))
    terms = (weight * part for part, weight in linear_terms(a - b).items())
    return functools.reduce(add, terms, ZERO)
