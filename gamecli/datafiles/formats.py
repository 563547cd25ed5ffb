"""The formats of data files, and how to tell them apart. A new one is a record in `FORMATS`."""

import re
from collections.abc import Callable
from typing import NamedTuple

from gamecli.datafiles.binary import PICKLE_REFUSAL, read_matlab, read_numpy
from gamecli.datafiles.gambit import parse_payoffs
from gamecli.datafiles.libsvm import read_libsvm
from gamecli.datafiles.matrix_market import read_matrix_market
from gamecli.datafiles.spec import ArraySpec, Contents
from gamecli.datafiles.tables import column_indices, read_table
from gamecli.datafiles.text import as_utf8
from gamecli.datafiles.workbooks import read_workbook
from gamecli.errors import InputError
from gamecli.programs.ir.data import is_sparse

_PICKLE_SUFFIXES = (".pkl", ".pickle", ".pt", ".pth", ".joblib")
# The first two bytes of a pickle, in its protocols 2 to 5.
_PICKLE_SIGNATURE = re.compile(rb"\x80[\x02-\x05]")
# The keys that a table takes, whether it is text or a workbook's sheet.
_TABLE_KEYS = ("columns", "header", "skip", "comments", "decimal")


class Format(NamedTuple):
    """A format of data files: how to recognise it, and how to read it."""

    suffixes: tuple[str, ...]
    read: Callable[[bytes, ArraySpec], Contents]
    # The keys of a config that `read` heeds. Any matrix takes `columns` by number as well.
    keys: tuple[str, ...]
    # A pattern for a file's first bytes, which shows the format if the suffix shows no other.
    signature: bytes | None = None


def _read_text_table(content: bytes, spec: ArraySpec) -> Contents:
    """Decode a text file, such as a CSV, and read it as a table of numbers."""
    return read_table(as_utf8(content, spec.encoding), spec)


def _read_nfg(content: bytes, spec: ArraySpec) -> Contents:
    """Read the payoffs of a finite game in Gambit's .nfg format, as floats and as fractions."""
    fractions = parse_payoffs(as_utf8(content, spec.encoding).decode())
    return Contents(fractions.astype(float), exact=lambda: fractions)


_TEXT_TABLE = Format(
    (".csv", ".tsv", ".txt"), _read_text_table, keys=(*_TABLE_KEYS, "delimiter", "encoding")
)
_LIBSVM = Format(
    (".libsvm", ".svm", ".svmlight"),
    read_libsvm,
    keys=("key", "width", "first_index", "encoding"),
    signature=rb"[-+]?[\d.]+( \d+:[-+.\de]+){2,} ?\r?\n",
)
FORMATS = (
    _TEXT_TABLE,
    Format((".npy",), read_numpy, keys=()),
    Format((".npz",), read_numpy, keys=("key",)),
    Format((".mat",), read_matlab, keys=("key",)),
    Format((".xlsx", ".xlsm"), read_workbook, keys=(*_TABLE_KEYS, "key")),
    Format((".nfg",), _read_nfg, keys=("encoding",)),
    Format(
        (".mtx",), read_matrix_market, keys=("encoding",), signature=rb"(?i)\W{0,5}%MatrixMarket"
    ),
    _LIBSVM,
)


def detect_format(content: bytes, suffix: str, spec: ArraySpec) -> Format:
    """Return the format that a file's suffix, the config's `key` or the first bytes show.

    They are tried in that order, and a file that shows no other format is a text table. Raise
    InputError for a pickle, an archive, or a kind of workbook that cannot be read.
    """
    if suffix in _PICKLE_SUFFIXES or _PICKLE_SIGNATURE.match(content):
        raise InputError(PICKLE_REFUSAL)
    if suffix in (".zip", ".tar", ".tgz"):
        raise InputError("this is an archive; unpack it, and give the file that it holds")
    if suffix in (".xls", ".ods"):
        raise InputError("this kind of workbook is not read; save it as .xlsx or as CSV")
    for file_format in FORMATS:
        if file_format is not _TEXT_TABLE and suffix in file_format.suffixes:
            return file_format
    if spec.key in ("features", "labels"):
        return _LIBSVM
    for file_format in FORMATS:
        if file_format is _LIBSVM and spec.columns is not None:
            # A table's other columns may hold times, such as 10:30, which look like LIBSVM's pairs.
            continue
        if file_format.signature and re.match(file_format.signature, content):
            return file_format
    return _TEXT_TABLE


def read_array(content: bytes, file_format: Format, spec: ArraySpec) -> Contents:
    """Read a file's array in its format, keeping only the `columns` that the config asks for.

    A table's reader selects its own columns. In the other formats they are selected here, by
    number, and one column that is not in a list gives a dense vector.
    """
    contents = file_format.read(content, spec)
    if spec.columns is None or "columns" in file_format.keys:
        return contents
    matrix = contents.array
    if matrix.ndim != 2:
        raise InputError(f"`columns` needs a matrix, and this has {matrix.ndim} axes")
    selection = matrix[:, column_indices(spec.requested_columns, names=[], width=matrix.shape[1])]
    if isinstance(spec.columns, str):
        dense = selection.toarray() if is_sparse(selection) else selection
        selection = dense[:, 0]
    return Contents(selection, contents.remarks)
