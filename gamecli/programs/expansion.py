"""A shaped graph as scalar nodes, so a small game has lanes and proofs however it is written."""

import functools
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gamecli.programs.graph import rebuild, walk
from gamecli.programs.nodes import Node, lift
from gamecli.programs.operations import OPERATIONS
from gamecli.programs.program import value_of


def cost_of_expanding(outputs: Iterable[Node]) -> int:
    """About how many scalar operations it would give."""
    return sum(
        math.prod(node.shape)
        * (node.args[0].shape[1] if node.op in ("matmul", "solve_matrix") else 1)
        for node in walk(outputs)
        if node.op not in ("spread", "reshape", "transpose", "select", "symbol")
    )


def expanded(outputs: Iterable[Node], symbols: Mapping[Node, Any]) -> list[Any]:
    """For each output an array of scalar nodes, given one for each shaped symbol."""
    outputs = list(outputs)
    known = {node: np.reshape(own, (*node.shape, 1)) for node, own in symbols.items()}
    for node in walk(outputs, known=known):
        if node not in known:
            known[node] = _lift(_expanded(node, [known[arg] for arg in node.args]))
    return [known[output][..., 0] for output in outputs]


_lift = np.frompyfunc(lift, 1, 1)


def _expanded(node: Node, args: list[Any]) -> Any:
    """With a last axis of one lane, so that each operation's form for NumPy serves."""
    if node.op == "data":
        return (node.value.exact() if node.value.exact else node.value.array)[..., None]
    if node.op == "spectral_norm":
        return np.array([value_of(node)])
    if not node.args:
        return np.array([node], object)
    record = OPERATIONS[node.op]
    if record.is_elementwise:
        return np.frompyfunc(functools.partial(_rebuilt, node), len(args), 1)(*args)
    function = record.on_nodes or record.on_arrays
    assert function
    return function(*args, *([] if node.value is None else [node.value]))


def _rebuilt(node: Node, *args: Node) -> Node:
    return rebuild(node, list(args))
