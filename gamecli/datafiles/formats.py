"""The formats of data files. A new one is a record in `FORMATS`."""

import re
from collections.abc import Callable
from typing import NamedTuple

from gamecli.datafiles import binary, gambit
from gamecli.datafiles.choice import Choice, Contents
from gamecli.datafiles.libsvm import read_libsvm
from gamecli.datafiles.tables import positions, read_table
from gamecli.datafiles.text import as_utf8
from gamecli.datafiles.workbooks import read_workbook
from gamecli.errors import InputError
from gamecli.programs.ir.data import is_sparse

_PICKLES = (".pkl", ".pickle", ".pt", ".pth", ".joblib")
_PICKLE = re.compile(rb"\x80[\x02-\x05]")
_TABLE_KEYS = ("columns", "header", "skip", "comments", "decimal")


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    read: Callable[[bytes, Choice], Contents]
    keys: tuple[str, ...]  # those that `read` heeds. Any matrix takes `columns` by number as well.
    signature: bytes | None = None  # a pattern that shows the format, whatever the suffix


def _read_text_table(content: bytes, choice: Choice) -> Contents:
    return read_table(as_utf8(content, choice.encoding), choice)


def _read_nfg(content: bytes, choice: Choice) -> Contents:
    fractions = gambit.payoffs(as_utf8(content, choice.encoding).decode())
    return Contents(fractions.astype(float), exact=lambda: fractions)


_TABLE = Format((".csv", ".tsv", ".txt"), _read_text_table, (*_TABLE_KEYS, "delimiter", "encoding"))
FORMATS = (
    _TABLE,
    Format((".npy",), binary.read_numpy, ()),
    Format((".npz",), binary.read_numpy, ("key",)),
    Format((".mat",), binary.read_matlab, ("key",)),
    Format((".xlsx", ".xlsm"), read_workbook, (*_TABLE_KEYS, "key")),
    Format((".nfg",), _read_nfg, ("encoding",)),
    Format((".mtx",), binary.read_matrix_market, ("encoding",), rb"(?i)\W{0,5}%MatrixMarket"),
    _LIBSVM := Format(
        (".libsvm", ".svm", ".svmlight"),
        read_libsvm,
        ("key", "width", "first_index", "encoding"),
        rb"[-+]?[\d.]+( \d+:[-+.\de]+){2,} ?\r?\n",
    ),
)


def format_of(content: bytes, suffix: str, choice: Choice) -> Format:
    """Return the format that a file's suffix or signature shows. Other text is a table."""
    if suffix in _PICKLES or _PICKLE.match(content):
        raise InputError(binary.NEVER_UNPICKLED)
    if suffix in (".zip", ".tar", ".tgz"):
        raise InputError("this is an archive; unpack it, and give the file that it holds")
    if suffix in (".xls", ".ods"):
        raise InputError("this kind of workbook is not read; save it as .xlsx or as CSV")
    if (by_suffix := next((f for f in FORMATS if suffix in f.suffixes), _TABLE)) is not _TABLE:
        return by_suffix
    if choice.key in ("features", "labels"):
        return _LIBSVM
    is_table = choice.columns is not None  # whose other columns may hold times, such as 10:30
    by_signature = (f for f in FORMATS if f.signature and re.match(f.signature, content))
    return next((f for f in by_signature if not (is_table and f is _LIBSVM)), _TABLE)


def read(content: bytes, file_format: Format, choice: Choice) -> Contents:
    contents = file_format.read(content, choice)
    if choice.columns is None or "columns" in file_format.keys:
        return contents
    if (array := contents.array).ndim != 2:
        raise InputError(f"`columns` needs a matrix, and this has {array.ndim} axes")
    array = array[:, positions(choice.column_list, [], array.shape[1])]
    if isinstance(choice.columns, str):
        array = (array.toarray() if is_sparse(array) else array)[:, 0]
    return Contents(array, contents.remarks)
