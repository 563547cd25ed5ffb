"""Products with sparse data, which never form it as a dense matrix.

A graph has the matrix as ordinary data. Where it meets `@`, perhaps scaled, transposed, sliced or
as a batch of its rows, the product becomes a `sparse_product`. Any other operation makes it dense.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gamecli import limits
from gamecli.numeric import Floats
from gamecli.programs.ir.data import HOW_TO_STAY_SPARSE, Data, Matrix
from gamecli.programs.ir.nodes import ONE, Node, Shape
from gamecli.programs.ir.op import Op

# A sparse product costs about this many dense multiplications for each value, and for each call.
_COST_OF_A_VALUE, _COST_OF_A_CALL = 8, 50_000
_MOST_MADE_DENSE = 2**22  # entries


@dataclass(frozen=True)
class Factor:
    """The left factor of a `sparse_product`, whose arguments are the right one and any rows."""

    data: Data
    is_transposed: bool = False

    @property
    def transposed(self) -> "Factor":
        return replace(self, is_transposed=not self.is_transposed)

    @property
    def matrix(self) -> Matrix:
        return self.data.held.T if self.is_transposed else self.data.held

    @property
    def is_too_large_to_form(self) -> bool:
        return math.prod(self.data.shape) > _MOST_MADE_DENSE

    def cost(self, rows: int | None) -> int:
        """Return the cost of a product with so many rows, in dense multiplications."""
        values = self.data.held.nnz * (rows or self.data.shape[0]) // self.data.shape[0]
        return int(_COST_OF_A_VALUE * values + _COST_OF_A_CALL)

    def times(self, right: Floats, rows: Floats | None = None) -> Floats:
        """Return the product in each lane, which is the last axis."""
        if rows is None:
            product = self.matrix @ right.reshape(len(right), -1)
            return np.asarray(product).reshape(-1, *right.shape[1:])
        lanes = max(right.shape[-1], rows.shape[-1])
        products = []
        for lane in range(lanes):
            batch = self.data.held[rows[:, lane % rows.shape[-1]].astype(np.intp)]
            batch = batch.T if self.is_transposed else batch
            products.append(batch @ right[..., lane % right.shape[-1]])
        return np.stack(products, axis=-1)

    def times_nodes(self, right: Any) -> Any:
        """Return the product with a matrix of scalar nodes."""
        matrix = self.matrix.tocoo()
        product = np.full((matrix.shape[0], *right.shape[1:]), 0 * ONE, object)
        for row, column, value in zip(*matrix.coords, matrix.data.tolist(), strict=True):
            product[row] += value * right[column]
        return product


class Form(NamedTuple):
    """A node as a number times sparse data, or times a batch of its rows, or their transpose."""

    scale: Node
    factor: Factor
    rows: Node | None = None

    def should_stay_sparse(self, shape: Shape) -> bool:
        """Return whether a dense matrix would make a product slower, or take much memory."""
        cost = self.factor.cost(None if self.rows is None else self.rows.shape[0])
        return cost < math.prod(shape) or self.factor.is_too_large_to_form


def form_of(node: Node) -> Form | None:
    """Return a node's form, or None if it is not sparse."""
    if len(node.shape) != 2:
        return None
    match node.op, node.args:
        case Op.DATA, _ if node.value.is_sparse:
            return Form(ONE, Factor(node.value))
        case Op.TRANSPOSE, (x,) if form := form_of(x):
            return form._replace(factor=form.factor.transposed)
        case Op.MUL, (a, b) if not (a.shape and b.shape) and (form := form_of(a if a.shape else b)):
            return form._replace(scale=form.scale * (b if a.shape else a))
        case Op.DIV, (a, b) if not b.shape and (form := form_of(a)):
            return form._replace(scale=form.scale / b)
        case Op.TAKE, (x, rows) if (form := form_of(x)) and form.rows is None:
            return Form(form.scale, Factor(_as_data(form.factor)), rows)
    return None


def _as_data(factor: Factor) -> Data:
    if not factor.is_transposed:
        return factor.data
    digest, shape = f"the transpose of {factor.data.digest}", factor.data.shape[::-1]
    return Data(digest, shape, lambda: factor.matrix.tocsr(), is_sparse=True)


def part_of(factor: Factor, ranges: tuple[range, ...]) -> Data:
    """Return some rows and columns of a sparse matrix, as sparse data."""
    rows, columns = ranges

    def part() -> Matrix:
        return factor.matrix.tocsr()[np.array(rows)][:, np.array(columns)]

    return Data(f"{ranges} of {factor}", (len(rows), len(columns)), part, is_sparse=True)


def product_of(left: Factor, right: Factor) -> Data:
    """Return the product of two sparse matrices, as sparse data."""
    a, b = left.matrix.tocsr(), right.matrix.tocsr()
    terms = int(np.diff(b.indptr)[a.indices].sum())
    remedy = "put brackets round the product with a vector, as in X.T @ (X @ w)"
    limits.ENTRIES.check(min(terms, a.shape[0] * b.shape[1]), remedy)
    return Data(f"{left} @ {right}", (a.shape[0], b.shape[1]), lambda: a @ b, is_sparse=True)


def spectral_norm(factor: Factor) -> float:
    """Return the largest singular value, by Lanczos' method from a fixed start."""
    from scipy.sparse.linalg import svds  # importing it takes a while

    matrix = factor.matrix
    if not matrix.count_nonzero() or min(matrix.shape) < 2:
        return float(np.linalg.norm(matrix.data))
    start = np.random.default_rng(0).standard_normal(min(matrix.shape))
    return float(svds(matrix, k=1, v0=start, return_singular_vectors=False)[0])


def check_size(node: Node, shape: Shape) -> None:
    """Refuse an array with too many entries, unless it is sparse."""
    if math.prod(shape) > limits.ENTRIES.most and not (node.shape == shape and form_of(node)):
        is_from_sparse = any(map(form_of, node.args))
        limits.ENTRIES.check(math.prod(shape), HOW_TO_STAY_SPARSE if is_from_sparse else "")
