"""What one cell of a table holds: a number, a gap or a word."""

import math
import re
from collections.abc import Iterable

_MISSING = {"", "na", "n/a", "nan", "null", "none", "?", "-", "--", ".", "inf", "-inf", "<na>"}
_SHEET_ERROR = re.compile(r"#(N/[AD]|NV|[A-Z¡¿/0]+[!?])")  # such as #DIV/0!
_PLAIN_SIGNS = str.maketrans("−–－．\u00a0\u202f\u2009'’", "---.     ")


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}(?P<gap>[{grouping} ])\d{{3}}((?P=gap)\d{{3}})*)"
    return re.compile(rf"[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?")


# By the decimal sign. The other sign, a space or an apostrophe may group thousands.
_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PYTHON = {".": str.maketrans("", "", ", "), ",": str.maketrans(",", ".", ". ")}


def value_of(cell: str, decimal: str) -> float:
    """Return a cell's number under a decimal sign, or NaN if it has none."""
    plain = cell if cell.isascii() and "'" not in cell else cell.translate(_PLAIN_SIGNS)
    if not _NUMBERS[decimal].fullmatch(plain):
        return math.nan
    return float(plain.translate(_TO_PYTHON[decimal]))


def signs_that_read(cell: str) -> set[str]:
    """Return the decimal signs under which a cell is a number."""
    return {sign for sign in _NUMBERS if not math.isnan(value_of(cell, sign))}


def has_two_values(cell: str) -> bool:
    """Return whether a cell's one point or comma may mark decimals or thousands, as in 1,234."""
    return ("." in cell or "," in cell) and len(signs_that_read(cell)) == 2


def signs_shown(cells: Iterable[str]) -> set[str]:
    """Return the decimal signs of the cells that only one sign can read."""
    readings = (signs_that_read(cell) for cell in cells if "." in cell or "," in cell)
    return {sign for signs in readings if len(signs) == 1 for sign in signs}


def is_number(cell: str) -> bool:
    return bool(signs_that_read(cell))


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING or bool(_SHEET_ERROR.fullmatch(cell))


def is_word(cell: str) -> bool:
    return not (is_missing(cell) or is_number(cell))


def is_like_a_number(cell: str) -> bool:
    """Return whether a cell is a number, or a word that may be meant as one, such as 1/2 or $3."""
    return bool(re.match(r"[^\w\s]{0,2}\s?\d", cell))
