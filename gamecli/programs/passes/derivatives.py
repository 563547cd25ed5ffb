"""Derivatives of graphs: each operation has its slopes, and the chain rule joins them.

Differentiating the graph instead of the expanded tree keeps a derivative within a small multiple
of the size of its formula. A branch that `where` does not take never reaches the result.
"""

import functools
import math
import operator
from collections.abc import Iterable, Mapping, Sequence, Set

from gamecli import deadline
from gamecli.programs.ir.graph import walk
from gamecli.programs.ir.linear import solution_vjp
from gamecli.programs.ir.nodes import ONE, TRUE, ZERO, Node, TracingError, add, multiply, where
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import OPERATIONS
from gamecli.programs.ir.shaped import embed, entries, reduce_to
from gamecli.programs.passes.growth import map_within_limit

_IN_WORDS = {
    "repeat": "a loop",
    "leading_pair": "the gradient of a spectral norm",
}


class NoDerivative(TracingError):
    """An operation that has no derivative lies between a variable and an output."""


def _varies(node: Node, varying: Set[Node]) -> bool:
    """Return whether a change in the varying nodes changes this one."""
    if varying.isdisjoint(node.args) or (record := OPERATIONS[node.op]).is_piecewise_constant:
        return False
    if not record.has_derivative:
        raise NoDerivative(f"a derivative cannot go through {_IN_WORDS.get(node.op, node.op)}")
    return True


def _partial(node: Node, position: int) -> Node:
    slope: Node = OPERATIONS[node.op].partials[position](node, *node.args)
    return slope


def _chained(slope: Node, tangent: Node) -> Node:
    """Where a branch holds an argument still, even an infinite slope gives no change."""
    if tangent.op == Op.WHERE and slope.op != Op.CONSTANT and any(x is ZERO for x in tangent.args):
        return where(tangent.args[0], *(multiply(slope, x) for x in tangent.args[1:]))
    return multiply(slope, tangent)


def forward(outputs: Iterable[Node], direction: Mapping[Node, Node]) -> list[Node]:
    """The derivative of each output when the given nodes have the given tangents."""
    outputs = list(outputs)
    return _forward(walk(outputs), outputs, direction)


def _forward(order: list[Node], outputs: list[Node], direction: Mapping[Node, Node]) -> list[Node]:
    deadline.check()
    tangents = {node: tangent for node, tangent in direction.items() if tangent is not ZERO}
    for node in order:
        if not _varies(node, tangents.keys()):
            continue
        changes = [tangents.get(arg, ZERO) for arg in node.args]
        if own_rule := OPERATIONS[node.op].jvp:
            tangent = own_rule(node, changes)
        else:
            terms = (_chained(_partial(node, i), d) for i, d in enumerate(changes) if d is not ZERO)
            tangent = functools.reduce(add, terms)
        if tangent is not ZERO:
            tangents.setdefault(node, tangent)
    return [tangents.get(output, ZERO) for output in outputs]


def jacobian(outputs: Iterable[Node], variables: Iterable[Node]) -> list[list[Node]]:
    """Return a row for each entry of the outputs, with a column for each of the variables'."""
    outputs = list(outputs)
    order = walk(outputs)
    directions = [{x: unit} for x in variables for unit in _unit_vectors(x)]

    def column(direction: Mapping[Node, Node]) -> list[Node]:
        pairs = zip(_forward(order, outputs, direction), outputs, strict=True)
        return [entry for change, output in pairs for entry in entries(change, output.shape)]

    return [list(row) for row in zip(*map_within_limit(column, directions), strict=True)]


def _unit_vectors(x: Node) -> list[Node]:
    if not x.shape:
        return [ONE]
    return [embed(ONE, (range(i, i + 1),), x.shape) for i in range(x.shape[0])]


def partials_of(outputs: Iterable[Node], variables: Iterable[Node]) -> list[Node]:
    """The Jacobian's rows, end to end."""
    return [slope for row in jacobian(outputs, variables) for slope in row]


def backward(
    outputs: Sequence[Node], weights: Iterable[Node], variables: Sequence[Node]
) -> list[Node]:
    """The gradient of the weighted sum of the outputs, the weights held constant."""
    order = walk(outputs)
    active = set(variables)
    for node in order:
        if _varies(node, active):
            active.add(node)

    # Each term of an adjoint is filed under the condition on which its branch is taken.
    terms: dict[Node, dict[Node, Node]] = {node: {} for node in active}

    def contribute(node: Node, taken: Node, term: Node) -> None:
        if node in active and term is not ZERO:
            terms[node][taken] = terms[node].get(taken, ZERO) + term

    for output, weight in zip(outputs, weights, strict=True):
        contribute(output, TRUE, weight)
    unknowns: dict[Node, dict[int, Node]] = {}  # the adjoints of each linear system's
    for node in reversed(order):
        if node in unknowns:
            own = [unknowns[node].get(i, ZERO) for i in range(math.isqrt(len(node.args)))]
            for arg, term in zip(node.args, solution_vjp(node, own), strict=True):
                contribute(arg, TRUE, term)
        if not node.args or not terms.get(node):
            continue
        taken, adjoint = _merge(terms[node])
        if node.op == Op.ITEM:
            unknowns.setdefault(node.args[0], {})[node.value] = where(taken, adjoint, ZERO)
            continue
        for position, arg in enumerate(node.args):
            if arg in active and (position or node.op != Op.WHERE):
                contribute(arg, *_pulled_back(node, position, taken, adjoint))
    return [where(*_merge(terms[variable]), ZERO) for variable in variables]


def _pulled_back(node: Node, position: int, taken: Node, adjoint: Node) -> tuple[Node, Node]:
    """A term of one argument's adjoint, after the condition on which it counts."""
    if vjp := OPERATIONS[node.op].vjp:
        if taken.shape:
            taken, adjoint = TRUE, where(taken, adjoint, ZERO)
        return taken, vjp(node, adjoint, position)
    if node.op == Op.WHERE:
        taken &= node.args[0] if position == 1 else ~node.args[0]
    else:
        if adjoint.is_constant and adjoint.shape and _may_be_infinitely_steep(node):
            taken &= adjoint != 0  # A weight of 0 drops its term, as it does among scalars.
        adjoint *= _partial(node, position)
    if (shape := node.args[position].shape) != node.shape:
        return TRUE, reduce_to(where(taken, adjoint, ZERO), node.shape, shape)
    return taken, adjoint


def _may_be_infinitely_steep(node: Node) -> bool:
    return bool(OPERATIONS[node.op].domain) or node.op in (Op.HALF_POWER, Op.ATAN2)


def _merge(terms: dict[Node, Node]) -> tuple[Node, Node]:
    """The condition on which any of the terms counts, and their sum on that condition."""
    if len(terms) <= 1:
        return next(iter(terms.items()), (TRUE, ZERO))
    total = functools.reduce(add, (where(taken, term, ZERO) for taken, term in terms.items()))
    return functools.reduce(operator.or_, terms), total
