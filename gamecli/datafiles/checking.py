"""Checking that an array holds finite real numbers."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from gamecli import limits
from gamecli.errors import InputError
from gamecli.programs.ir.data import Matrix, is_sparse

# A NumPy array of any dtype, or a sparse one in any format of SciPy's, which has no annotations.
UncheckedArray: TypeAlias = Any

# NumPy's codes for Booleans, signed and unsigned integers, and floats.
_REAL_DTYPE_KINDS = "biuf"


def as_finite_floats(array: UncheckedArray) -> Matrix:
    """Return a dense or sparse array as float64, with a sparse matrix in CSR form.

    Raise InputError if it is empty or too large, or holds anything but finite real numbers.
    """
    if array.dtype.kind not in _REAL_DTYPE_KINDS or 0 in array.shape:
        size = np.prod(array.shape, dtype=object)
        raise InputError(f"expected real numbers, but found {size} of type {array.dtype}")
    if is_sparse(array):
        return _sparse_as_finite_floats(array)
    limits.ENTRIES.check(array.size)
    is_finite = np.isfinite(array)
    if not is_finite.all():
        raise _not_finite_error(np.unravel_index(is_finite.argmin(), array.shape))
    return np.asarray(array, float)


def _sparse_as_finite_floats(array: UncheckedArray) -> Matrix:
    """Return a sparse matrix as float64 in CSR form, or a dense array if it has not two axes.

    Raise InputError if it is too large, its indices are damaged, or an entry is not finite.
    """
    import scipy.sparse  # importing it takes a while

    limits.ENTRIES.check(max(array.nnz, *array.shape))
    try:
        if hasattr(array, "check_format"):
            array.check_format(full_check=True)  # SciPy's products trust the indices.
        entries = scipy.sparse.coo_array(array, dtype=float)
    except ValueError:
        raise InputError("this sparse matrix is damaged") from None
    is_finite = np.isfinite(entries.data)
    if not is_finite.all():
        first_bad_entry = is_finite.argmin()
        raise _not_finite_error(indices[first_bad_entry] for indices in entries.coords)
    return entries.tocsr() if entries.ndim == 2 else as_finite_floats(entries.toarray())


def _not_finite_error(index: Iterable[np.intp]) -> InputError:
    """Return the error for an array whose entry at this index is NaN or infinite."""
    subscripts = ", ".join(map(str, index))
    return InputError(f"the entry [{subscripts}] is missing or infinite; give a number")
