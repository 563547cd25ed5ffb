"""Constant arrays, dense or sparse, as leaves of an expression graph."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gamecli import limits
from gamecli.numeric import Floats
from gamecli.programs.ir.nodes import Node, Shape, TracingError, make_node
from gamecli.programs.ir.op import Op

# A NumPy array of float64, or a SciPy sparse array in CSR form. SciPy has no type annotations.
Matrix: TypeAlias = Any
# A NumPy array of Python objects, such as scalar nodes or fractions.
ObjectArray: TypeAlias = NDArray[Any]

HOW_TO_STAY_SPARSE = "a sparse matrix stays sparse only under @, .T, slices, scaling and `batch`"


def is_sparse(array: object) -> bool:
    """Return whether this is one of SciPy's sparse arrays, without importing SciPy."""
    return hasattr(array, "tocsr")


@dataclass(frozen=True)
class Data:
    """A constant array that its digest identifies, and that is loaded only when first needed.

    The `repr` goes into the digest of the array's node, so the names in it must not change.
    """

    digest: str  # a hash of the entries, or any other text that determines them
    shape: Shape
    # The function that reads, draws or computes the array.
    source: Callable[[], Matrix] = field(compare=False, repr=False)
    # A function that gives the entries without rounding, if the file or certificate has them so.
    exact: Callable[[], ObjectArray] | None = field(default=None, compare=False, repr=False)
    is_sparse: bool = field(default=False, repr=False)

    @staticmethod
    def of(array: Matrix, digest: str | None = None) -> "Data":
        """Wrap an array that is already in memory, as a constant for expression graphs.

        `digest` is a text that identifies the array's contents. By default it is their hash.
        """
        if not is_sparse(array):
            array = np.asarray(array, float, order="C")
        if digest is None:
            digest = _content_hash(array)
        return Data(digest, array.shape, lambda: array, is_sparse=is_sparse(array))

    @cached_property
    def dense_or_sparse(self) -> Matrix:
        """The loaded array: SciPy's if the data is sparse, and otherwise NumPy's, in C order."""
        if self.is_sparse:
            return self.source()
        return np.asarray(self.source(), float, order="C")

    @cached_property
    def array(self) -> Floats:
        """The loaded array in dense form. Sparse data too large for that raises `InputError`."""
        if self.is_sparse:
            limits.ENTRIES.check(math.prod(self.shape), HOW_TO_STAY_SPARSE)
        dense: Floats = self.dense_or_sparse.toarray() if self.is_sparse else self.dense_or_sparse
        return dense

    @property
    def node(self) -> Node:
        """The graph's leaf for this array. Dense data with too many entries raises `InputError`."""
        if not self.is_sparse:
            limits.ENTRIES.check(math.prod(self.shape))
        return make_node(Op.DATA, value=self, shape=self.shape)


def _content_hash(array: Matrix) -> str:
    """Return the SHA-256 of the shape and contents of a contiguous dense array or a CSR array."""
    buffers = [array.data, array.indices, array.indptr] if is_sparse(array) else [array]
    hasher = hashlib.sha256(repr(array.shape).encode())
    for buffer in buffers:
        hasher.update(buffer)
    return hasher.hexdigest()


def finite_data(array: ArrayLike) -> Data:
    """Wrap a dense array as constant data. Raise `TracingError` unless its entries are finite."""
    if not np.isfinite(array).all():
        raise TracingError("an array holds a number that is not finite")
    return Data.of(array)


def arange(count: int) -> Node:
    """Return the node for the constant vector 0, 1, ..., count - 1."""
    return Data("arange", (count,), lambda: np.arange(count, dtype=float)).node
