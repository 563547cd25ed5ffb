"""Counting the products of the game Hessian H with vectors in one step of a rule."""

import math
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from gamecli.algorithms.traced_value import TracedValue
from gamecli.programs.ir.graph import walk
from gamecli.programs.ir.linear import MAX_DIRECT_UNKNOWNS
from gamecli.programs.ir.nodes import Node
from gamecli.programs.ir.op import Op
from gamecli.programs.tracing import implicit, loops
from gamecli.programs.tracing.arrays import Array, as_array
from gamecli.programs.tracing.operators import Operator

# How many products each distinct use of H stands for, or NaN where tracing cannot tell. A key is
# the kind of use, followed by the structural hash of each of its operands.
ProductCounts: TypeAlias = dict[tuple[str | int, ...], float]


def with_counted_products(
    hessian: Array | Operator, substitutions: Mapping[Node, Node], counts: ProductCounts
) -> Operator:
    """Wrap H in an operator that records in `counts` how many matrix-vector products are taken.

    `substitutions` holds the point and the sample at which H was evaluated. Reading H's entries,
    or solving with it directly, counts as one product for each column.
    """
    H = Operator.snapshot_of(hessian)

    def product(v: TracedValue, is_transposed: bool) -> TracedValue:
        """Return H v or H^T v, and record the product, or the direct solve that it is part of."""
        vector = as_array(v).broadcast_node
        if unknowns := _size_of_direct_solve(vector):
            _record_products(counts, f"solve for {unknowns}", substitutions.values(), unknowns)
        else:
            operands = [*substitutions.values(), vector]
            _record_products(counts, f"product {is_transposed}", operands, 1)
        return H.transposed_times(v) if is_transposed else H.times(v)

    def entries() -> Array:
        """Return H as a dense matrix, and record one matrix-vector product for each column."""
        _record_products(counts, "entries", substitutions.values(), len(H))
        return H.matrix

    return Operator(
        H.shape,
        lambda v: product(v, is_transposed=False),
        lambda v: product(v, is_transposed=True),
        entries,
    )


def count_grad_of_xi(
    point: Iterable[Node], point_without_tracers: Iterable[Node], counts: ProductCounts
) -> None:
    """Record one product with H if `grad` is differentiating through xi at this point.

    `grad` marks its argument with tracer nodes, so it is doing so exactly when removing the
    tracers changes the point. The derivative of xi along a vector is one product with H.
    """
    point = list(point)
    if any(a is not b for a, b in zip(point, point_without_tracers, strict=True)):
        _record_products(counts, "through", point, 1)


def _record_products(
    counts: ProductCounts, kind: str, operands: Iterable[Node], count: int
) -> None:
    """Record in `counts` that a use of H, the Jacobian of xi, costs `count` products.

    `kind` names the use, such as a product or a solve. The same kind on the same operands
    is recorded only once, as it is computed only once. If an operand depends on a
    loop's state or on the vector that GMRES iterates on, the count is NaN, since the number of
    passes is not known in advance.
    """
    operands = list(operands)
    symbol_names = (node.value for node in walk(operands) if node.op == Op.SYMBOL)
    is_iterated = any(
        name.startswith((implicit.UNKNOWN_PREFIX, loops.STATE_PREFIX)) for name in symbol_names
    )
    key: tuple[str | int, ...] = (kind, *(operand.digest for operand in operands))
    counts[key] = math.nan if is_iterated else count


def _size_of_direct_solve(vector: Node) -> int:
    """Return n if a product of H with this vector is part of a direct solve for n unknowns, or 0.

    A solve traces its matrix's product on a symbol for the unknowns, so the vector then depends on
    that symbol. A direct solve forms the matrix by n products. A larger system goes to GMRES, and
    gives 0.
    """
    for node in walk([vector]):
        if node.op == Op.SYMBOL and node.value.startswith(implicit.UNKNOWN_PREFIX):
            return node.shape[0] if node.shape[0] <= MAX_DIRECT_UNKNOWNS else 0
    return 0
