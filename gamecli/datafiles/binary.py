"""Reading the arrays that NumPy, SciPy and MATLAB save."""

import io
import zipfile
from collections.abc import Iterator

import numpy as np

from gamecli.datafiles.checking import UncheckedArray, as_finite_floats
from gamecli.datafiles.spec import ArraySpec, Contents, select_key
from gamecli.datafiles.text import check_unzipped_size
from gamecli.errors import InputError
from gamecli.programs.ir.data import Matrix, is_sparse

PICKLE_REFUSAL = "it holds a pickle, which could run code; save numbers with np.save or as CSV"

# An .npz archive with these members is a sparse matrix that SciPy saved.
_SPARSE_MEMBERS = {"format", "shape", "data"}
# The first two bytes of an .npy file and of a zip archive, which an .npz file is.
_NUMPY_SIGNATURES = (b"\x93N", b"PK")


def as_vector_if_row_or_column(matrix: Matrix) -> Matrix:
    """Return a matrix of one row or column as a dense vector, and any other array as it is.

    This serves the formats that have only matrices. A 1 by 1 matrix becomes a scalar.
    """
    if matrix.ndim != 2 or 1 not in matrix.shape:
        return matrix
    dense = matrix.toarray() if is_sparse(matrix) else matrix
    return dense.squeeze()


def read_numpy(content: bytes, spec: ArraySpec) -> Contents:
    """Read an .npy file, the array `spec.key` of an .npz file, or a sparse matrix of SciPy's.

    Raise InputError if the file is damaged, or holds a pickle, which is never loaded.
    """
    try:
        loaded = np.load(io.BytesIO(content), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return Contents(as_finite_floats(loaded))
        check_unzipped_size(content)
        if spec.key is None and _SPARSE_MEMBERS <= loaded.keys():
            import scipy.sparse  # importing it takes a while

            return Contents(as_finite_floats(scipy.sparse.load_npz(io.BytesIO(content))))
        return Contents(as_finite_floats(loaded[select_key(loaded.files, spec.key)]))
    except InputError:
        raise
    except MemoryError:
        raise InputError("its array does not fit in memory, or its header is damaged") from None
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        # NumPy also speaks of a pickle for any file that it does not recognise.
        is_pickle = "pickle" in str(error) and content[:2] in _NUMPY_SIGNATURES
        raise InputError(PICKLE_REFUSAL if is_pickle else "this file is damaged") from None


def read_matlab(content: bytes, spec: ArraySpec) -> Contents:
    """Read the array `spec.key` of a .mat file. A struct's field has a key such as `Problem.A`."""
    import scipy.io  # importing it takes a while

    try:
        variables = scipy.io.loadmat(io.BytesIO(content))
    except NotImplementedError:
        raise InputError("this is MATLAB's v7.3 format; save it with -v7") from None
    except Exception:  # Damage can surface as nearly any exception.
        raise InputError("this is not a MATLAB file, or it is damaged") from None
    arrays: dict[str, UncheckedArray] = {}
    for name, variable in variables.items():
        if not name.startswith("__"):  # SciPy puts the file's metadata under such names.
            arrays.update(_flatten_struct(name, variable))
    array = as_finite_floats(arrays[select_key(arrays, spec.key)])
    return Contents(as_vector_if_row_or_column(array))


def _flatten_struct(name: str, variable: UncheckedArray) -> Iterator[tuple[str, UncheckedArray]]:
    """Yield a MATLAB variable with its name, or each field of a struct under a dotted name."""
    is_single_struct = bool(variable.dtype.names) and variable.size == 1
    if not is_single_struct:
        yield name, variable
        return
    for field in variable.dtype.names:
        yield from _flatten_struct(f"{name}.{field}", variable.flat[0][field])
