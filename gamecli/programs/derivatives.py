"""Derivatives of graphs: sympy differentiates each operation, and the chain rule joins them.

Differentiating the graph instead of the expanded tree keeps a derivative within a small multiple
of the size of its formula. A branch that `where` does not take never reaches the result.
"""

import functools
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sympy

from gamecli.programs.graph import substitute, walk
from gamecli.programs.linear import solve_system, system_rows
from gamecli.programs.nodes import (
    CONDITIONS,
    ONE,
    TRUE,
    ZERO,
    Node,
    add,
    make,
    symbol,
    where,
)
from gamecli.programs.symbolic import from_sympy, meaning

_PIECEWISE_CONSTANT = CONDITIONS | {"sign", "uniform"}
_PLACEHOLDERS = (symbol("first argument"), symbol("second argument"))


@functools.cache
def _template(op: str, value: Any, arity: int, position: int) -> Node:
    args = [meaning("symbol", placeholder.value, []) for placeholder in _PLACEHOLDERS[:arity]]
    # powsimp turns b a^b / a into b a^(b - 1), which is defined at a = 0.
    return from_sympy(sympy.powsimp(sympy.diff(meaning(op, value, args), args[position])))


def _partial(node: Node, position: int) -> Node:
    if node.op == "require":
        return ONE
    template = _template(node.op, node.value, len(node.args), position)
    return substitute([template], dict(zip(_PLACEHOLDERS, node.args, strict=False)))[0]


def forward(outputs: Iterable[Node], direction: Mapping[Node, Node]) -> list[Node]:
    """The derivative of each output when the given nodes change at the given rates."""
    outputs = list(outputs)
    return _forward(walk(outputs), outputs, direction)


def _forward(order: list[Node], outputs: list[Node], direction: Mapping[Node, Node]) -> list[Node]:
    rates = {node: rate for node, rate in direction.items() if rate is not ZERO}
    for node in order:
        if node.op in _PIECEWISE_CONSTANT or not any(arg in rates for arg in node.args):
            continue
        changes = [rates.get(arg, ZERO) for arg in node.args]
        if node.op == "where":
            rate = where(node.args[0], changes[1], changes[2])
        elif node.op == "solve":
            rate = _solution_rate(node, changes)
        elif node.op == "item":
            rate = make("item", changes[0], value=node.value)
        else:
            terms = (_partial(node, i) * d for i, d in enumerate(changes) if d is not ZERO)
            rate = functools.reduce(add, terms)
        if rate is not ZERO:
            rates.setdefault(node, rate)
    return [rates.get(output, ZERO) for output in outputs]


def _solution_rate(node: Node, changes: list[Node]) -> Node:
    """A x = b gives A dx = db - dA x."""
    x = [make("item", node, value=i) for i in range(node.value)]
    rows = system_rows(node.args, node.value)
    for row, change in zip(rows, system_rows(changes, node.value), strict=True):
        row[-1] = change[-1] - sum(d * entry for d, entry in zip(change, x, strict=False))
    return solve_system(rows)


def jacobian(outputs: Iterable[Node], variables: Iterable[Node]) -> list[list[Node]]:
    """Row i holds the derivatives of output i."""
    outputs = list(outputs)
    order = walk(outputs)
    columns = [_forward(order, outputs, {variable: ONE}) for variable in variables]
    return [list(row) for row in zip(*columns, strict=True)]


def backward(
    outputs: Sequence[Node], weights: Iterable[Node], variables: Sequence[Node]
) -> list[Node]:
    """The gradient of the weighted sum of the outputs, the weights held constant."""
    order = walk(outputs)
    active = set(variables)
    for node in order:
        if node.op not in _PIECEWISE_CONSTANT and any(arg in active for arg in node.args):
            active.add(node)

    # Each term of an adjoint is filed under the condition on which its branch is taken.
    terms: dict[Node, dict[Node, Node]] = {node: {} for node in active}

    def contribute(node: Node, taken: Node, term: Node) -> None:
        if node in active and term is not ZERO:
            terms[node][taken] = terms[node].get(taken, ZERO) + term

    for output, weight in zip(outputs, weights, strict=True):
        contribute(output, TRUE, weight)
    for node in reversed(order):
        if not node.args or not terms.get(node):
            continue
        taken, adjoint = _merge(terms[node])
        if node.op == "where":
            contribute(node.args[1], taken & node.args[0], adjoint)
            contribute(node.args[2], taken & ~node.args[0], adjoint)
            continue
        for position, arg in enumerate(node.args):
            if arg in active:
                contribute(arg, taken, adjoint * _partial(node, position))
    return [where(*_merge(terms[variable]), ZERO) for variable in variables]


def _merge(terms: dict[Node, Node]) -> tuple[Node, Node]:
    """The condition on which any of the terms counts, and their sum on that condition."""
    if len(terms) <= 1:
        return next(iter(terms.items()), (TRUE, ZERO))
    total = functools.reduce(add, (where(taken, term, ZERO) for taken, term in terms.items()))
    return functools.reduce(operator.or_, terms), total
