"""Products with sparse data, which never form it as a dense matrix.

A graph has the matrix as ordinary data. Where it meets `@`, perhaps scaled, transposed, sliced or
as a batch of its rows, the product becomes a `sparse_product`. Any other operation makes it dense.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gamecli import limits
from gamecli.numeric import Floats, as_row_numbers
from gamecli.programs.ir.data import HOW_TO_STAY_SPARSE, Data, Matrix, ObjectArray
from gamecli.programs.ir.nodes import ONE, ZERO, Node, Shape
from gamecli.programs.ir.op import Op

# A sparse product takes about as long as this many dense multiplications for each nonzero entry.
_COST_PER_NONZERO = 8
# The overhead of one call to SciPy, in the same unit.
_COST_PER_CALL = 50_000
# A sparse matrix with more entries than this, zeros included, stays sparse in a product even if
# a dense one would be faster.
_MAX_ENTRIES_MADE_DENSE = 2**22


@dataclass(frozen=True)
class Factor:
    """Sparse data or its transpose, as the left factor that a `sparse_product` node holds.

    The node's arguments are the dense right factor and, for a batch, the numbers of the data's rows
    to use. The `repr` goes into the node's digest, so the names in it must not change.
    """

    data: Data
    is_transposed: bool = False

    @property
    def transposed(self) -> "Factor":
        """The transpose of this sparse matrix, which shares its data."""
        return replace(self, is_transposed=not self.is_transposed)

    @property
    def matrix(self) -> Matrix:
        """This matrix as a SciPy sparse array, with any transposition applied."""
        return self.data.dense_or_sparse.T if self.is_transposed else self.data.dense_or_sparse

    @property
    def is_too_large_to_form(self) -> bool:
        """Whether a dense copy of this sparse matrix would take too much memory."""
        return math.prod(self.data.shape) > _MAX_ENTRIES_MADE_DENSE

    def cost(self, batch_size: int | None) -> int:
        """Estimate the cost of multiplying a vector by this matrix, in dense multiplications.

        The product uses `batch_size` rows of the sparse data, or all of them if that is None.
        """
        row_count = self.data.shape[0]
        nonzeros = self.data.dense_or_sparse.nnz * (batch_size or row_count) // row_count
        return int(_COST_PER_NONZERO * nonzeros + _COST_PER_CALL)

    def times(self, right: Floats, rows: Floats | None = None) -> Floats:
        """Return this sparse matrix times `right`, of shape (inner, columns, lanes), for each run.

        A lane is one run. If `rows` is given, with the shape (batch, lanes), each lane uses only
        those rows of the data, taken before any transposition. Either array may have one lane,
        which all share.
        """
        if rows is None:
            product = self.matrix @ right.reshape(len(right), -1)
            return np.asarray(product).reshape(-1, *right.shape[1:])
        row_numbers, is_valid = as_row_numbers(rows, self.data.shape[0])
        right_lanes, rows_lanes = right.shape[-1], rows.shape[-1]
        products = []  # Below, `%` turns every lane into lane 0 for an array that has only one.
        for lane in range(max(right_lanes, rows_lanes)):
            batch = self.data.dense_or_sparse[row_numbers[:, lane % rows_lanes]]
            if self.is_transposed:
                batch = batch.T
            products.append(batch @ right[..., lane % right_lanes])
        return np.where(is_valid.all(axis=0), np.stack(products, axis=-1), np.nan)

    def times_nodes(self, right: ObjectArray) -> ObjectArray:
        """Return this sparse matrix times an array of scalar nodes, summing over the nonzeros."""
        matrix = self.matrix.tocoo()
        product = np.full((matrix.shape[0], *right.shape[1:]), ZERO, object)
        for row, column, value in zip(*matrix.coords, matrix.data.tolist(), strict=True):
            product[row] += value * right[column]
        return product


class SparseForm(NamedTuple):
    """A node as a scalar times sparse data, or times a batch of its rows, perhaps transposed."""

    scale: Node
    factor: Factor
    rows: Node | None = None  # the numbers of the rows in the batch, or None for all the data

    def should_stay_sparse(self, shape: Shape) -> bool:
        """Return whether a dense matrix of this shape would be slower to multiply, or too large.

        If so, a product with this matrix, or with its minibatch of `rows`, is left sparse.
        """
        batch_size = None if self.rows is None else self.rows.shape[0]
        dense_cost = math.prod(shape)
        return self.factor.cost(batch_size) < dense_cost or self.factor.is_too_large_to_form


def form_of(node: Node) -> SparseForm | None:
    """Recognise a matrix that is sparse data, perhaps scaled, transposed or cut to a batch of rows.

    Return its scale, its data and the numbers of any rows, or None for any other node.
    """
    if len(node.shape) != 2:
        return None
    match node.op, node.args:
        case Op.DATA, _ if node.value.is_sparse:
            return SparseForm(ONE, Factor(node.value))
        case Op.TRANSPOSE, (matrix,):
            if form := form_of(matrix):
                return form._replace(factor=form.factor.transposed)
        case Op.MUL, (a, b) if not a.shape or not b.shape:
            matrix, scalar = (a, b) if a.shape else (b, a)
            if form := form_of(matrix):
                return form._replace(scale=form.scale * scalar)
        case Op.DIV, (matrix, divisor) if not divisor.shape:
            if form := form_of(matrix):
                return form._replace(scale=form.scale / divisor)
        case Op.TAKE, (matrix, rows):
            form = form_of(matrix)
            if form and form.rows is None:
                # A form's rows are taken before it is transposed, so the data must absorb a
                # transposition that came first.
                return SparseForm(form.scale, Factor(_as_data(form.factor)), rows)
    return None


def _as_data(factor: Factor) -> Data:
    """Return a sparse matrix as constant data in CSR form, with any transposition carried out."""
    if not factor.is_transposed:
        return factor.data
    digest = f"the transpose of {factor.data.digest}"
    return Data(digest, factor.data.shape[::-1], lambda: factor.matrix.tocsr(), is_sparse=True)


def submatrix(factor: Factor, ranges: tuple[range, ...]) -> Data:
    """Return a range of rows and a range of columns of a sparse matrix, as lazy sparse data."""
    rows, columns = ranges

    def extract_submatrix() -> Matrix:
        """Return the selected rows and columns as a SciPy array in CSR form."""
        return factor.matrix.tocsr()[np.array(rows)][:, np.array(columns)]

    digest = f"{ranges} of {factor}"
    return Data(digest, (len(rows), len(columns)), extract_submatrix, is_sparse=True)


def product_of(left: Factor, right: Factor) -> Data:
    """Return the product of two sparse matrices, as sparse data that is computed when needed.

    Raise `InputError` if the product may have too many nonzero entries.
    """
    a, b = left.matrix.tocsr(), right.matrix.tocsr()
    shape = (a.shape[0], b.shape[1])
    # Each nonzero in column k of a meets each nonzero in row k of b.
    nonzeros_by_row_of_b = np.diff(b.indptr)
    term_count = int(nonzeros_by_row_of_b[a.indices].sum())
    remedy = "put brackets round the product with a vector, as in X.T @ (X @ w)"
    limits.ENTRIES.check(min(term_count, math.prod(shape)), remedy)
    return Data(f"{left} @ {right}", shape, lambda: a @ b, is_sparse=True)


def spectral_norm(factor: Factor) -> float:
    """Return a sparse matrix's largest singular value, by Lanczos' method from a fixed start."""
    from scipy.sparse.linalg import svds  # SciPy is slow to import.

    matrix = factor.matrix
    if not matrix.count_nonzero() or min(matrix.shape) < 2:
        # The iteration cannot take a zero matrix or a vector, whose norm is the Euclidean one.
        return float(np.linalg.norm(matrix.data))
    start = np.random.default_rng(0).standard_normal(min(matrix.shape))
    return float(svds(matrix, k=1, v0=start, return_singular_vectors=False)[0])


def check_size(node: Node, shape: Shape) -> None:
    """Raise `InputError` if a node, broadcast to `shape`, is a dense array with too many entries.

    If an argument of the node is sparse, the message says how to keep the result sparse.
    """
    entry_count = math.prod(shape)
    if entry_count <= limits.ENTRIES.maximum:
        return
    if node.shape == shape and form_of(node):
        return
    has_sparse_argument = any(map(form_of, node.args))
    limits.ENTRIES.check(entry_count, HOW_TO_STAY_SPARSE if has_sparse_argument else "")
