"""Constant arrays in a graph."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamecli import limits
from gamecli.numeric import Floats
from gamecli.programs.ir.nodes import Node, Shape, TracingError, make
from gamecli.programs.ir.op import Op

Matrix: TypeAlias = Any  # an array of float64, or a sparse one of SciPy's in CSR form

HOW_TO_STAY_SPARSE = "a sparse matrix stays sparse only under @, .T, slices, scaling and `batch`"


def is_sparse(array: Any) -> bool:
    return hasattr(array, "tocsr")


@dataclass(frozen=True)
class Data:
    """A constant array. Its digest names it, and it is read or drawn only when first needed."""

    digest: str
    shape: Shape
    source: Callable[[], Matrix] = field(compare=False, repr=False)
    # This gives its entries exactly, if the file or the certificate has them so.
    exact: Callable[[], NDArray[Any]] | None = field(default=None, compare=False, repr=False)
    is_sparse: bool = field(default=False, repr=False)

    @staticmethod
    def of(array: Matrix, digest: str | None = None) -> "Data":
        if not is_sparse(array):
            array = np.asarray(array, float, order="C")
        if digest is None:
            parts = (array.data, array.indices, array.indptr) if is_sparse(array) else (array,)
            hasher = hashlib.sha256(repr(array.shape).encode())
            for part in parts:
                hasher.update(part)
            digest = hasher.hexdigest()
        return Data(digest, array.shape, lambda: array, is_sparse=is_sparse(array))

    @cached_property
    def held(self) -> Matrix:
        """Its numbers, which are sparse if it is."""
        return self.source() if self.is_sparse else np.asarray(self.source(), float, order="C")

    @cached_property
    def array(self) -> Floats:
        """Its numbers as a dense array."""
        if self.is_sparse:
            limits.ENTRIES.check(math.prod(self.shape), HOW_TO_STAY_SPARSE)
        dense: Floats = self.held.toarray() if self.is_sparse else self.held
        return dense

    @property
    def node(self) -> Node:
        if not self.is_sparse:
            limits.ENTRIES.check(math.prod(self.shape))
        return make(Op.DATA, value=self, shape=self.shape)


def finite_data(array: Any) -> Data:
    if not np.isfinite(array).all():
        raise TracingError("an array holds a number that is not finite")
    return Data.of(array)


def arange(count: int) -> Node:
    return Data("arange", (count,), lambda: np.arange(count, dtype=float)).node
