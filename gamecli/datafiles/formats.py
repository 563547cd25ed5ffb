"""The bytes of a data file to an array."""

import io
import zipfile
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gamecli import limits
from gamecli.datafiles import gambit, tables
from gamecli.errors import InputError, shorten, unknown
from gamecli.programs.numeric import Floats

_PICKLES = (".pkl", ".pickle", ".pt", ".pth", ".joblib")
_SPREADSHEETS = (".xls", ".xlsx", ".ods")
_LIBSVM = (".libsvm", ".svm", ".svmlight")
_NEVER_UNPICKLED = "it holds a pickle, which could run code; save numbers with np.save or as CSV"


def read(
    content: bytes,
    suffix: str,
    key: str | None,
    columns: str | tuple[str, ...] | None,
    header: bool | None,
) -> tuple[Floats, Callable[[], Any] | None]:
    """The array, and for a format that has fractions, a function that gives them."""
    if suffix in _PICKLES or content[:1] == b"\x80":
        raise InputError(_NEVER_UNPICKLED)
    if suffix in _SPREADSHEETS:
        raise InputError("this is a workbook; save the sheet as CSV")
    if suffix == ".nfg":
        fractions = gambit.payoffs(_text(content))
        return fractions.astype(float), lambda: fractions
    if suffix in (".npy", ".npz", ".mat"):
        array = checked(_matlab(content, key) if suffix == ".mat" else _numpy(content, key))
    elif key is not None or suffix in _LIBSVM:
        array = _libsvm(_text(content), key)
    else:
        return tables.numbers(_text(content), columns, header), None
    if columns is not None:
        if array.ndim != 2:
            raise InputError(f"`columns` needs a matrix, and this has {array.ndim} axes")
        array = array[:, tables.positions(columns, [], array.shape[1])]
    return array, None


def _text(content: bytes) -> str:
    import charset_normalizer  # only text files need it

    if (text := charset_normalizer.from_bytes(content).best()) is None:
        raise InputError("this is not text; save it as CSV, .npy, .npz or .mat")
    return str(text).removeprefix("\ufeff")


def _chosen(arrays: Mapping[str, Any], key: str | None) -> Any:
    names = [name for name in arrays if not name.startswith("__")]
    if key is None and len(names) != 1:
        raise InputError(f"choose one of its arrays with `key`: {shorten(', '.join(names), 200)}")
    if key is not None and key not in names:
        raise InputError(unknown("key", key, names))
    return arrays[key or names[0]]


def _numpy(content: bytes, key: str | None) -> Any:
    try:
        loaded = np.load(io.BytesIO(content), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        limits.DATA_BYTES.check(max((own.file_size for own in loaded.zip.infolist()), default=0))
        return _chosen(loaded, key)
    except InputError:
        raise
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        is_pickle = "pickle" in str(error) and content[:2] in (b"\x93N", b"PK")
        raise InputError(_NEVER_UNPICKLED if is_pickle else "this file is damaged") from None


def _matlab(content: bytes, key: str | None) -> Any:
    import scipy.io  # importing it takes a while

    try:
        arrays = scipy.io.loadmat(io.BytesIO(content))
    except NotImplementedError:
        raise InputError("this is MATLAB's v7.3 format; save it with -v7") from None
    except Exception:  # damage can surface as nearly anything
        raise InputError("this is not a MATLAB file, or it is damaged") from None
    array = _chosen(arrays, key)
    limits.ENTRIES.check(int(np.prod(array.shape, dtype=float)))
    # MATLAB has no vectors or scalars, only matrices.
    dense = array if isinstance(array, np.ndarray) else array.toarray()
    return dense.squeeze() if dense.ndim == 2 else dense


def checked(array: Any) -> Floats:
    if array.dtype.kind not in "biuf" or not array.size:
        raise InputError(f"expected real numbers, but found {array.size} of type {array.dtype}")
    if not (finite := np.isfinite(array)).all():
        place = ", ".join(map(str, np.unravel_index(finite.argmin(), array.shape)))
        raise InputError(f"the entry [{place}] is missing or infinite; give a number")
    return np.asarray(array, float)


def _libsvm(text: str, key: str | None) -> Floats:
    if key not in ("features", "labels"):
        raise InputError("a LIBSVM file takes `key: features` or `key: labels`")
    labels, rows, columns, values = list[float](), list[int](), list[int](), list[float]()
    for number, line in enumerate(text.splitlines(), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        try:
            pairs = [word.split(":") for word in words[1:] if not word.startswith("qid:")]
            own = {int(index): float(value) for index, value in pairs}
            labels.append(float(words[0]))
            if len(own) < len(pairs) or not np.isfinite([labels[-1], *own.values()]).all():
                raise ValueError
        except ValueError:
            raise InputError(f"line {number}: expected a label, then pairs such as 3:0.5") from None
        if min(own, default=1) < 1:
            raise InputError(
                f"line {number}: LIBSVM's indices count from 1, and this has {min(own)}"
            )
        rows += [len(labels) - 1] * len(own)
        columns += own
        values += own.values()
    if key == "labels":
        return checked(np.array(labels))
    limits.ENTRIES.check(len(labels) * (width := max(columns, default=0)))
    features = np.zeros((len(labels), width))
    features[rows, np.array(columns, np.intp) - 1] = values
    return checked(features)
