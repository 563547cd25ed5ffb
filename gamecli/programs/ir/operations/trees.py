"""The records of the operations along edges and over treeplexes, which game trees are made of."""

import functools

import numpy as np

from gamecli.programs.ir.data import arange
from gamecli.programs.ir.edges import Edges, Forest, edge_sum, propagate
from gamecli.programs.ir.nodes import Node, apply_function, as_number, make_node, where
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations.array_helpers import build_unsimplified
from gamecli.programs.ir.operations.record import Operation
from gamecli.programs.ir.shaped import broadcast_to
from gamecli.programs.ir.treeplex_projection import project_on_arrays
from gamecli.programs.ir.treeplexes import Treeplex


def back_up(op: Op, treeplex: Treeplex, scores: Node) -> Node:
    """Return each information set's value, by `Op.BEST_VALUES` or `Op.SOFT_VALUES`."""
    scores = broadcast_to(as_number(scores), (treeplex.size,))
    return make_node(op, scores, value=treeplex, shape=treeplex.sizes.shape)


def set_sums(treeplex: Treeplex, v: Node) -> Node:
    """Return, for each action, the sum of v over its information set."""
    return edge_sum(treeplex.to_actions, edge_sum(treeplex.to_actions.reversed, v))


def set_maxima(treeplex: Treeplex, v: Node) -> Node:
    """Return, for each action, the largest entry of v in its information set."""
    return edge_sum(treeplex.to_actions, back_up(Op.BEST_VALUES, treeplex.flattened, v))


def first_in_each_set(treeplex: Treeplex, is_candidate: Node) -> Node:
    """Return 1 for the first candidate action of each information set, and 0 for any other."""
    # Earlier actions have higher priorities, so the highest among the candidates is the first.
    priorities = treeplex.size - arange(treeplex.size)
    of_candidates = where(is_candidate, priorities, 0 * priorities)
    return as_number(priorities == set_maxima(treeplex, of_candidates))


def _edge_sum_jvp(node: Node, tangents: list[Node]) -> Node:
    """Return the tangent of an `edge_sum`, from the tangents of its weights and of its vector."""
    weights, x = node.args
    total: Node = edge_sum(node.value, x, tangents[0]) + edge_sum(node.value, tangents[1], weights)
    return total


def _edge_sum_vjp(node: Node, adjoint: Node, position: int) -> Node:
    """Return the adjoint of the weights of an `edge_sum` (position 0), or of its vector."""
    edges: Edges = node.value
    weights, x = node.args
    if position == 1:
        return edge_sum(edges.reversed, adjoint, weights)
    at_sources = Edges.picking(f"sources of {edges.name}", edges.sources, edges.source_count)
    at_targets = Edges.picking(f"targets of {edges.name}", edges.targets, edges.target_count)
    return edge_sum(at_sources, x, edge_sum(at_targets, adjoint))


def _propagate_jvp(node: Node, tangents: list[Node]) -> Node:
    """Return the tangent of a pass over a forest, from those of its own terms and its weights."""
    forest: Forest = node.value
    d_own, d_weights = tangents
    if forest.is_upward:
        from_weights = edge_sum(forest.to_children.reversed, d_weights * node)
    else:
        from_weights = d_weights * edge_sum(forest.to_children, node)
    return propagate(forest, d_own + from_weights, node.args[1])


def _propagate_vjp(node: Node, adjoint: Node, position: int) -> Node:
    """Return the adjoint of a forest pass's own terms (position 0), or of its weights."""
    forest: Forest = node.value
    of_own = propagate(forest.reversed, adjoint, node.args[1])
    if position == 0:
        return of_own
    at_child, at_parent = (node, of_own) if forest.is_upward else (of_own, node)
    of_weights: Node = at_child * edge_sum(forest.to_children, at_parent)
    return of_weights


def _shares_in_values(node: Node) -> Node:
    """Return the derivative of each set's backed-up value in the total of each of its actions."""
    treeplex: Treeplex = node.value
    totals = node.args[0] + edge_sum(treeplex.to_parents, node)
    if node.op == Op.SOFT_VALUES:
        return apply_function(Op.EXP, totals - edge_sum(treeplex.to_actions, node))
    return first_in_each_set(treeplex, totals == set_maxima(treeplex, totals))


def _back_up_jvp(node: Node, tangents: list[Node]) -> Node:
    """Return the tangent of the sets' backed-up values, from that of the actions' scores."""
    treeplex: Treeplex = node.value
    shares = _shares_in_values(node)
    d_totals = propagate(treeplex.forest.reversed, tangents[0], shares)
    return edge_sum(treeplex.to_actions.reversed, d_totals, shares)


def _back_up_vjp(node: Node, adjoint: Node, position: int) -> Node:
    """Return the adjoint of the actions' scores, from that of the sets' backed-up values."""
    treeplex: Treeplex = node.value
    shares = _shares_in_values(node)
    return propagate(treeplex.forest, edge_sum(treeplex.to_actions, adjoint, shares), shares)


def _along_faces(node: Node, direction: Node) -> Node:
    """Return a direction projected onto the faces of simplices that the projection `node` is on.

    That is the projection's Jacobian, which is symmetric.
    """
    is_positive = as_number(node > 0)
    means = set_sums(node.value, is_positive * direction) / set_sums(node.value, is_positive)
    along: Node = is_positive * (direction - means)
    return along


def _back_up_record(op: Op) -> Operation:
    """Return the operation that backs values up a treeplex, by maxima or by log-sum-exp."""

    def on_arrays(scores: np.ndarray, treeplex: Treeplex) -> np.ndarray:
        return treeplex.back_up_on_arrays(scores, is_soft=op == Op.SOFT_VALUES)

    return _on_vectors(op, jvp=_back_up_jvp, vjp=_back_up_vjp, on_arrays=on_arrays)


_on_vectors = functools.partial(Operation, is_elementwise=False, build=build_unsimplified)

OPERATIONS = (
    _on_vectors(
        Op.EDGE_SUM,
        build=lambda node, weights, x: edge_sum(node.value, x, weights),
        jvp=_edge_sum_jvp,
        vjp=_edge_sum_vjp,
        on_arrays=lambda weights, x, edges: edges.sum_on_arrays(weights, x),
    ),
    _on_vectors(
        Op.PROPAGATE,
        build=lambda node, own, weights: propagate(node.value, own, weights),
        jvp=_propagate_jvp,
        vjp=_propagate_vjp,
        on_arrays=lambda own, weights, forest: forest.propagate_on_arrays(own, weights),
    ),
    _back_up_record(Op.BEST_VALUES),
    _back_up_record(Op.SOFT_VALUES),
    _on_vectors(
        Op.ONTO_SIMPLICES,
        jvp=lambda node, tangents: _along_faces(node, tangents[0]),
        vjp=lambda node, adjoint, _: _along_faces(node, adjoint),
        on_arrays=project_on_arrays,
    ),
    _on_vectors(Op.ONTO_TREEPLEX, on_arrays=project_on_arrays),  # This has no derivative.
)
