"""What one cell of a table holds: a number, a gap or a word."""

import math
import re
from collections.abc import Iterable

_MISSING = {"", "na", "n/a", "nan", "null", "none", "?", "-", "--", ".", "inf", "-inf", "<na>"}
_MISSING |= {"n.a.", "n.d.", "missing", "unknown"}
_SHEET_ERROR = re.compile(r"#(N/[AD]|NV|[A-Z¡¿/0]+[!?])")  # such as #DIV/0!
_TO_ASCII = str.maketrans("−–－．\u00a0\u202f\u2009'’", "---.     ")


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}(?P<gap>[{grouping} ])\d{{3}}((?P=gap)\d{{3}})*)"
    fraction = r"\.\d*" if decimal == "." else r",\d+"
    return re.compile(rf"[-+]?({whole}({fraction})?|[{decimal}]\d+)([eE][-+]?\d+|[dD][-+]\d+)?")


# By the decimal mark. The other mark, a space or an apostrophe may group thousands. Fortran
# writes an exponent with a D.
_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PYTHON = {".": str.maketrans("dD", "ee", ", "), ",": str.maketrans(",dD", ".ee", ". ")}


def value_of(cell: str, decimal: str) -> float:
    """Return a cell's number under a decimal mark, or NaN if it has none."""
    plain = cell if cell.isascii() and "'" not in cell else cell.translate(_TO_ASCII)
    if not _NUMBERS[decimal].fullmatch(plain):
        return math.nan
    return float(plain.translate(_TO_PYTHON[decimal]))


def possible_marks(cell: str) -> set[str]:
    """Return the decimal marks under which a cell is a number."""
    return {mark for mark in _NUMBERS if not math.isnan(value_of(cell, mark))}


def is_ambiguous(cell: str) -> bool:
    """Return whether a cell's one point or comma may mark decimals or thousands, as in 1,234."""
    return ("." in cell or "," in cell) and len(possible_marks(cell)) == 2


def certain_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks of the cells that only one mark can read."""
    readings = (possible_marks(cell) for cell in cells if "." in cell or "," in cell)
    return {mark for marks in readings if len(marks) == 1 for mark in marks}


def is_number(cell: str) -> bool:
    return bool(possible_marks(cell))


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING or bool(_SHEET_ERROR.fullmatch(cell))


def is_word(cell: str) -> bool:
    return not (is_missing(cell) or is_number(cell))


def is_like_a_number(cell: str) -> bool:
    """Return whether a cell is a number, or a word that may be meant as one, such as 1/2 or $3."""
    return bool(re.match(r"[^\w\s]{0,2}\s?\d", cell))
