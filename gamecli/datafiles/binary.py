"""Arrays that NumPy, SciPy and MATLAB saved, and Matrix Market files."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from gamecli import limits
from gamecli.datafiles.checking import checked
from gamecli.datafiles.choice import Choice, Contents
from gamecli.datafiles.text import as_utf8, check_archive
from gamecli.errors import InputError, counted, shorten, unknown
from gamecli.programs.ir.data import Matrix, is_sparse

NEVER_UNPICKLED = "it holds a pickle, which could run code; save numbers with np.save or as CSV"


def chosen_key(names: Collection[str], key: str | None, kind: str = "arrays") -> str:
    """Return the key that is given, or else the only one."""
    if key is None and len(names) != 1:
        raise InputError(f"choose one of its {kind} with `key`: {shorten(', '.join(names), 200)}")
    if key is not None and key not in names:
        raise InputError(unknown("key", key, names))
    return key or next(iter(names))


def _without_unit_axes(matrix: Matrix) -> Matrix:
    """Return a row or a column as a vector, for formats that have only matrices."""
    if matrix.ndim != 2 or 1 not in matrix.shape:
        return matrix
    return (matrix.toarray() if is_sparse(matrix) else matrix).squeeze()


def read_numpy(content: bytes, choice: Choice) -> Contents:
    try:
        loaded = np.load(io.BytesIO(content), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return Contents(checked(loaded))
        check_archive(content)
        if choice.key is None and {"format", "shape", "data"} <= loaded.keys():
            import scipy.sparse  # importing it takes a while

            return Contents(checked(scipy.sparse.load_npz(io.BytesIO(content))))
        return Contents(checked(loaded[chosen_key(loaded.files, choice.key)]))
    except InputError:
        raise
    except MemoryError:
        raise InputError("its array does not fit in memory, or its header is damaged") from None
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        is_pickle = "pickle" in str(error) and content[:2] in (b"\x93N", b"PK")
        raise InputError(NEVER_UNPICKLED if is_pickle else "this file is damaged") from None


def read_matlab(content: bytes, choice: Choice) -> Contents:
    import scipy.io  # importing it takes a while

    try:
        variables = scipy.io.loadmat(io.BytesIO(content))
    except NotImplementedError:
        raise InputError("this is MATLAB's v7.3 format; save it with -v7") from None
    except Exception:  # damage can surface as nearly anything
        raise InputError("this is not a MATLAB file, or it is damaged") from None
    named = ((name, value) for name, value in variables.items() if not name.startswith("__"))
    arrays = dict(field for pair in named for field in _fields_of(*pair))
    return Contents(_without_unit_axes(checked(arrays[chosen_key(arrays, choice.key)])))


def _fields_of(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield a variable, or each field of a struct under a dotted name."""
    if not (value.dtype.names and value.size == 1):
        yield name, value
        return
    for field in value.dtype.names:
        yield from _fields_of(f"{name}.{field}", value.flat[0][field])


def read_matrix_market(content: bytes, choice: Choice) -> Contents:
    import scipy.io  # importing it takes a while

    text = as_utf8(content, choice.encoding)
    try:
        rows, columns, entries, layout, field, symmetry = scipy.io.mminfo(io.BytesIO(text))
        limits.ENTRIES.check(max(rows, columns, entries))
        _check_entries(text, field, 2 * (layout == "coordinate") + (field != "pattern"))
        matrix = scipy.io.mmread(io.BytesIO(text))
    except InputError:
        raise
    except (ValueError, OverflowError, RuntimeError) as error:
        raise InputError(
            f"this is no whole Matrix Market file: {shorten(str(error), 200)}"
        ) from None
    if is_sparse(matrix) and symmetry != "general" and matrix.tocsr().nnz < matrix.nnz:
        raise InputError(f"a {symmetry} matrix lists one triangle, but this has an entry twice")
    return Contents(_without_unit_axes(checked(matrix)))


def _check_entries(text: bytes, field: str, count: int) -> None:
    """Refuse a line that is not so many numbers, of which SciPy would read only the beginning."""
    if field == "complex":
        raise InputError("expected real numbers, but these are complex")
    number = rb"[-+]?\d+" if field == "integer" else rb"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
    heading = rb"(?:[ \t]*(?:%.*)?\n)*+.*\n?"  # which ends with the line of sizes
    entry = rb"[ \t]*(?:" + rb"[ \t]+".join([number] * count) + rb")?[ \t]*(?:\n|\Z)"
    valid = re.match(heading + rb"(?:" + entry + rb")*+", text)
    if valid and valid.end() < len(text):
        line = text.count(b"\n", 0, valid.end()) + 1
        raise InputError(f"line {line}: expected {counted(count, 'plain number')}, of type {field}")
