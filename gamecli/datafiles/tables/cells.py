"""Telling what one cell of a table holds: a number, a missing value or a word."""

import math
import re
from collections.abc import Iterable

# The lower-case spellings of a value that is missing, or infinite.
_MISSING = {"", "na", "n/a", "nan", "null", "none", "?", "-", "--", ".", "inf", "-inf", "<na>"}
_MISSING |= {"n.a.", "n.d.", "missing", "unknown"}
_SPREADSHEET_ERROR = re.compile(r"#(N/[AD]|NV|[A-Z¡¿/0]+[!?])")  # such as #DIV/0!
# Typographic minus signs and points become plain. Special spaces and apostrophes become spaces.
_TO_ASCII = str.maketrans("−–－．\u00a0\u202f\u2009'’", "---.     ")


def _number_pattern(decimal_mark: str, thousands_mark: str) -> re.Pattern[str]:
    """Return the pattern of a number that is written with this decimal mark.

    Its thousands may be grouped by `thousands_mark` or by spaces, but not by both. Its exponent may
    have a D for the E, as Fortran writes it.
    """
    integer = rf"(\d+|[1-9]\d{{0,2}}(?P<gap>[{thousands_mark} ])\d{{3}}((?P=gap)\d{{3}})*)"
    fraction = r"\.\d*" if decimal_mark == "." else r",\d+"
    exponent = r"[eE][-+]?\d+|[dD][-+]\d+"
    return re.compile(rf"[-+]?({integer}({fraction})?|[{decimal_mark}]\d+)({exponent})?")


# For each decimal mark, the pattern of a number, and the translation that lets `float` read one.
_NUMBER_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PYTHON = {".": str.maketrans("dD", "ee", ", "), ",": str.maketrans(",dD", ".ee", ". ")}


def parse_cell(cell: str, decimal_mark: str) -> float:
    """Return the number that a cell holds under a decimal mark, or NaN if it holds none."""
    plain = cell if cell.isascii() and "'" not in cell else cell.translate(_TO_ASCII)
    if not _NUMBER_PATTERNS[decimal_mark].fullmatch(plain):
        return math.nan
    return float(plain.translate(_TO_PYTHON[decimal_mark]))


def possible_marks(cell: str) -> set[str]:
    """Return the decimal marks, of the point and the comma, under which a cell is a number."""
    return {mark for mark in _NUMBER_PATTERNS if not math.isnan(parse_cell(cell, mark))}


def is_ambiguous(cell: str) -> bool:
    """Return whether a cell's one point or comma may mark decimals or thousands, as in 1,234."""
    return ("." in cell or "," in cell) and len(possible_marks(cell)) == 2


def certain_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks that some cell proves, by being a number under that mark alone."""
    proven: set[str] = set()
    for cell in cells:
        if "." in cell or "," in cell:
            marks = possible_marks(cell)
            if len(marks) == 1:
                proven |= marks
    return proven


def is_number(cell: str) -> bool:
    """Return whether a cell is a number under either decimal mark."""
    return bool(possible_marks(cell))


def is_missing(cell: str) -> bool:
    """Return whether a cell is empty, a marker such as NA or inf, or a spreadsheet's error."""
    return cell.lower() in _MISSING or bool(_SPREADSHEET_ERROR.fullmatch(cell))


def is_word(cell: str) -> bool:
    """Return whether a cell is text: neither a number nor a missing value."""
    return not (is_missing(cell) or is_number(cell))


def is_like_a_number(cell: str) -> bool:
    """Return whether a cell is a number, or a word that may be meant as one, such as 1/2 or $3."""
    return bool(re.match(r"[^\w\s]{0,2}\s?\d", cell))
