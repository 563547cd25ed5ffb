"""Counting a step's products with H."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from gamecli.programs.ir.graph import walk
from gamecli.programs.ir.linear import MOST_DIRECT_UNKNOWNS
from gamecli.programs.ir.nodes import Node
from gamecli.programs.ir.op import Op
from gamecli.programs.tracing import implicit, loops
from gamecli.programs.tracing.arrays import as_array
from gamecli.programs.tracing.operators import Operator


def _note(counts: dict[Any, float], kind: str, nodes: Iterable[Node], count: int) -> None:
    """Record so many products, or NaN inside a loop or GMRES, whose passes are not known."""
    nodes = list(nodes)
    names = (node.value for node in walk(nodes) if node.op == Op.SYMBOL)
    is_repeated = any(name.startswith((implicit.UNKNOWN, loops.PREFIX)) for name in names)
    counts[kind, *(node.rank for node in nodes)] = math.nan if is_repeated else count


def _unknowns_solved_directly(vector: Node) -> int:
    """Return n if the vector depends on the unknown of a direct solve for n entries, or else 0."""
    for node in walk([vector]):
        if node.op == Op.SYMBOL and node.value.startswith(implicit.UNKNOWN):
            return node.shape[0] if node.shape[0] <= MOST_DIRECT_UNKNOWNS else 0
    return 0


def counted(matrix: Any, places: Mapping[Node, Node], counts: dict[Any, float]) -> Operator:
    """H as an operator that notes its use. All its entries count as one product a column."""
    H = Operator.of(matrix)

    def product(is_transposed: bool, v: Any) -> Any:
        vector = as_array(v).whole
        if unknowns := _unknowns_solved_directly(vector):
            _note(counts, f"solve for {unknowns}", places.values(), unknowns)
        else:
            _note(counts, f"product {is_transposed}", [*places.values(), vector], 1)
        return H.transposed_times(v) if is_transposed else H.times(v)

    def entries() -> Any:
        _note(counts, "entries", places.values(), len(H))
        return H.matrix

    return Operator(H.shape, lambda v: product(False, v), lambda v: product(True, v), entries)


def count_grad_of_xi(
    point: Iterable[Node], without_tracers: Iterable[Node], counts: dict[Any, float]
) -> None:
    """Count one product with H if `grad` is differentiating xi at this point."""
    point = list(point)
    if any(a is not b for a, b in zip(point, without_tracers, strict=True)):
        _note(counts, "through", point, 1)
