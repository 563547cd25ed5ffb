"""Checking that an array holds finite real numbers."""

from typing import Any

import numpy as np

from gamecli import limits
from gamecli.errors import InputError
from gamecli.programs.ir.data import Matrix, is_sparse


def checked(array: Any) -> Matrix:
    """Return a dense or sparse array as float64, unless it holds anything but finite numbers."""
    if array.dtype.kind not in "biuf" or 0 in array.shape:
        size = np.prod(array.shape, dtype=object)
        raise InputError(f"expected real numbers, but found {size} of type {array.dtype}")
    if is_sparse(array):
        return _checked_sparse(array)
    limits.ENTRIES.check(array.size)
    if not (finite := np.isfinite(array)).all():
        raise _not_finite(np.unravel_index(finite.argmin(), array.shape))
    return np.asarray(array, float)


def _checked_sparse(array: Any) -> Matrix:
    import scipy.sparse  # importing it takes a while

    limits.ENTRIES.check(max(array.nnz, *array.shape))
    try:
        if hasattr(array, "check_format"):
            array.check_format(full_check=True)  # SciPy's products trust the indices
        entries = scipy.sparse.coo_array(array, dtype=float)
    except ValueError:
        raise InputError("this sparse matrix is damaged") from None
    if not (finite := np.isfinite(entries.data)).all():
        raise _not_finite([axis[finite.argmin()] for axis in entries.coords])
    return entries.tocsr() if entries.ndim == 2 else checked(entries.toarray())


def _not_finite(place: Any) -> InputError:
    where = ", ".join(map(str, place))
    return InputError(f"the entry [{where}] is missing or infinite; give a number")
