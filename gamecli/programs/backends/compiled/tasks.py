"""The tasks that a program over arrays is divided into. Each becomes one piece of compiled code."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from gamecli.numeric import Floats, Indices
from gamecli.programs.backends.compiled.views import View
from gamecli.programs.ir.nodes import Shape
from gamecli.programs.ir.program import Instruction


@dataclass
class FusedLoop:
    """A loop over the entries of a shape, which does several elementwise operations at each.

    Each value is named by the position of its instruction in the program.
    """

    shape: Shape
    stage: int
    loads: dict[int, View] = field(default_factory=dict)  # the values read, and from where
    body: list[int] = field(default_factory=list)  # the values computed, in order
    stores: list[tuple[int, View]] = field(default_factory=list)  # the values written, and to where
    # The values that are summed over all entries, each with the scalar that takes its sum.
    sums: list[tuple[int, View]] = field(default_factory=list)


class VectorProduct(NamedTuple):
    """The vector of a matrix-vector product, and where the result goes. Both are contiguous."""

    vector: View
    result: View


@dataclass
class MatrixPass:
    """A single pass over a matrix A with contiguous rows, which computes A x, A^T y, or both."""

    matrix: View
    product: VectorProduct | None = None  # x and A x
    transposed_product: VectorProduct | None = None  # y and A^T y


class MatrixProduct(NamedTuple):
    """The product of two matrices, `result = left @ right`."""

    left: View
    right: View  # a matrix with contiguous rows
    result: View


class NumpyCall(NamedTuple):
    """An operation that compiled code leaves to NumPy, by calling back into Python."""

    instruction: Instruction
    args: list[View]
    result: View


class Reduction(NamedTuple):
    """The sums, or the largest entries, of an array along some of its axes."""

    array: View
    result: View  # contiguous, with the length 1 along those axes
    is_sum: bool


class Threshold(NamedTuple):
    """The t for which max(v - t, 0) is the projection of a vector v onto the simplex."""

    vector: View
    result: View


class Gather(NamedTuple):
    """A copy of a contiguous array's rows at computed indices. An invalid one gives NaNs."""

    array: View
    indices: View
    result: View


class SparseRows(NamedTuple):
    """The product of some rows of a sparse matrix, or of their transpose, with a vector.

    The matrix is in CSR form, with 64-bit integers. An invalid index makes a result NaN.
    """

    row_starts: Indices
    columns: Indices
    entries: Floats
    is_transposed: bool
    indices: View  # of the rows
    vector: View
    result: View


class TreePass(NamedTuple):
    """An operation along edges or over a treeplex, on vectors."""

    instruction: Instruction
    args: list[View]  # and then any working memory
    result: View


Task: TypeAlias = (
    FusedLoop
    | MatrixPass
    | MatrixProduct
    | Reduction
    | Threshold
    | Gather
    | SparseRows
    | TreePass
    | NumpyCall
)
