"""Lowering: a pass that rewrites a finished graph with arrays as a graph of scalar nodes.

Scalars let a compiled step run many starts in one vector instruction, and are all that proofs read.
"""

import functools
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gamecli.programs.ir import linear
from gamecli.programs.ir.graph import rebuild, walk
from gamecli.programs.ir.nodes import ONE, ZERO, Node, TracingError, lift, make, symbol
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import OPERATIONS
from gamecli.programs.ir.program import VIEWS
from gamecli.programs.passes.flattening import value_of
from gamecli.programs.passes.growth import map_within_limit
from gamecli.programs.tracing.arrays import Array, as_array
from gamecli.programs.tracing.functions import norm, sqrt, where
from gamecli.programs.tracing.loops import Repetition, repeated
from gamecli.programs.tracing.pieces import Vector, vector
from gamecli.programs.tracing.subgraphs import Subgraph, closure

# The operations that have no form in scalars, in words.
_ARRAYS_ONLY = {
    "take": "a batch of rows",
    "shuffled": "a batch of rows",
    "leading_pair": "the gradient of a spectral norm",
}
_SQUARINGS = 50  # which leave the largest singular value off by 1e-15 at most


def lowered(outputs: Iterable[Node], symbols: Mapping[Node, Vector] = {}) -> list[Node]:
    """Return the entries of the outputs, end to end, as scalar nodes.

    `symbols` gives the entries of some symbols. Any other array symbol gets one for each entry.
    """
    outputs = list(outputs)
    # Entries have a last axis of one lane, so that each operation's form for NumPy serves.
    known = {x: np.reshape(entries, (*x.shape, 1)) for x, entries in symbols.items()}
    if not known and not any(output.has_arrays for output in outputs):
        return outputs
    for node in walk(outputs, known=known):
        if node not in known:
            known[node] = _entries_of(node, [known[arg] for arg in node.args])
    return [entry for output in outputs for entry in known[output].flat]


def cost_in_scalars(outputs: Iterable[Node]) -> float:
    """Return about how many nodes lowering would give, or infinity if it cannot be done."""
    return sum(map(_cost, walk(outputs)))


def _cost(node: Node) -> float:
    size = math.prod(node.shape)
    match node.op:
        case op if op in _ARRAYS_ONLY:
            return math.inf
        case op if op in VIEWS or op in (Op.SYMBOL, Op.JOIN, Op.REPLACE):
            return 0
        case Op.MATMUL | Op.SOLVE_MATRIX:
            return size * node.args[0].shape[1]
        case Op.SPARSE_PRODUCT:
            return math.inf if node.args[1:] else node.value.cost(None) * node.shape[1]
        case Op.COLUMNS:
            return node.shape[1] * cost_in_scalars(node.value.function.outputs)
        case Op.OPERATOR_SOLVE:
            return size * cost_in_scalars(node.value.product.outputs)
        case Op.REPEAT:
            return cost_in_scalars(node.value.body.outputs)
    return size


def _entries_of(node: Node, args: list[Any]) -> Any:
    """Return the entries of one node, from those of its arguments."""
    if node.op in _ARRAYS_ONLY:
        raise TracingError(f"{_ARRAYS_ONLY[node.op]} has no form in scalars")
    if node.op in _SPECIAL_LOWERINGS:
        return np.reshape(vector(_SPECIAL_LOWERINGS[node.op](node, args)), (*node.shape, 1))
    if not node.args:
        return np.array([node], object)
    record = OPERATIONS[node.op]
    if record.is_elementwise:
        if not node.shape and all(new[0] is old for new, old in zip(args, node.args, strict=True)):
            return np.array([node], object)
        return np.frompyfunc(functools.partial(_rebuilt, node), len(args), 1)(*args)
    function = record.on_nodes or record.on_arrays
    assert function
    return function(*args, *([] if node.value is None else [node.value]))


def _rebuilt(node: Node, *args: Node) -> Node:
    return rebuild(node, list(args))


def _symbol(node: Node, args: list[Any]) -> list[Node]:
    if not node.shape:
        return [node]
    return [symbol(f"{node.value}[{i}]") for i in range(math.prod(node.shape))]


def _data(node: Node, args: list[Any]) -> Any:
    return (node.value.exact() if node.value.exact else node.value.array).flat


def _at_unit_vectors(function: Subgraph, captured: list[Any]) -> Vector:
    """Return the matrix whose columns are a subgraph's results at the unit vectors."""
    (size,) = function.inputs[-1].shape

    def column(j: int) -> list[Node]:
        unit = vector(ONE if i == j else ZERO for i in range(size))
        return lowered(function.outputs, dict(zip(function.inputs, [*captured, unit], strict=True)))

    return vector(map_within_limit(column, range(size))).T


def _columns(node: Node, args: list[Any]) -> Any:
    return _at_unit_vectors(node.value.function, args).flat


def _operator_solve(node: Node, args: list[Any]) -> list[Node]:
    *captured, b = args
    return linear.solution(np.hstack([_at_unit_vectors(node.value.product, captured), b]).tolist())


def _repeat(node: Node, args: list[Any]) -> list[Node]:
    """Return the results of a loop whose body is lowered too, and whose state is scalars."""
    body, carried = node.value.body, node.value.carried
    captured = dict(zip(body.inputs[:-carried], args[:-carried], strict=True))
    state = lowered(body.inputs[-carried:])
    first = [entry for entries in args[-carried:] for entry in entries.flat]
    scalar_body, scalars = closure(lowered(body.outputs, captured), state)
    loop = Repetition(scalar_body, len(state), node.value.most).evaluator()
    results = make(Op.LOOP, *scalars, *first, value=loop, shape=())
    return [make(Op.ITEM, results, value=i) for i in range(node.shape[0])]


def _spectral_norm(node: Node, args: list[Any]) -> list[Node]:
    if node.is_constant:
        return [lift(value_of(node))]
    entries = args[0][..., 0]
    if entries.shape == (2, 2):
        (a, b), (c, d) = entries
        return lowered([(norm([a + d, c - b]) + norm([a - d, b + c])) / 2])
    return lowered([_by_repeated_squaring(as_array(entries))])


def _by_repeated_squaring(matrix: Array) -> Node:
    """Return the largest singular value, from powers of the smaller Gram matrix."""
    scale = norm(matrix)
    unit = (matrix if len(matrix) <= matrix.shape[1] else matrix.T) / where(scale > 0, scale, 1)
    gram = unit @ unit.T

    def squared(power: Array, count: Node) -> Any:
        """The power has trace 1, and tends to the mean projection onto the leading directions."""
        square = power @ power
        trace = square.diagonal().sum()
        is_done = (count >= _SQUARINGS) | (trace > 1 - 1e-15) | (trace == 0)
        return is_done, (square / trace, count + 1), [(power * gram).sum()]

    (top,) = repeated(squared, (gram, 0), _SQUARINGS + 1, "of a norm")
    result: Node = scale * sqrt(top)
    return result


# Each gives the entries of a node by rows, from the node and its arguments' entries.
_SPECIAL_LOWERINGS = {
    "symbol": _symbol,
    "data": _data,
    "columns": _columns,
    "operator_solve": _operator_solve,
    "repeat": _repeat,
    "spectral_norm": _spectral_norm,
}
