"""Tables of numbers in text: which rows are data, and what each cell's number is."""

import contextlib
import csv
import io
import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gamecli.errors import InputError, shorten, unknown
from gamecli.programs.numeric import Floats

_DELIMITERS = ["\t", ";", "|", ","]  # a comma is last, since beside the others it is a decimal sign
_MISSING = {"", "na", "n/a", "nan", "null", "none", "?", "-", "--", ".", "inf", "-inf"}
_SHEET_ERROR = re.compile(r"#(N/[AD]|NV|[A-Z¡¿/0]+[!?])")  # such as #DIV/0!
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_WITH_COMMA = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")
_PLAIN = str.maketrans("−–－．", "---.", "\u00a0\u202f\u2009'’")
_WHOLE_IN_GROUPS = {sign: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{sign}]\d{{3}})+") for sign in ".,"}


class _Row(NamedTuple):
    line: int
    cells: list[str]


def numbers(text: str, columns: str | tuple[str, ...] | None, header: bool | None) -> Floats:
    """The chosen columns, or else all. A table of one row or one column gives a vector."""
    rows, delimiter = _rows(text)
    if not any(_is_number(cell) for row in rows for cell in row.cells):
        raise InputError("it holds no numbers")
    if delimiter == "," and header is not False and _is_one_column(rows, columns, header):
        rows, delimiter = [_Row(line, [",".join(cells)]) for line, cells in rows], ";"
    names, rows = _split(rows, columns, header)
    width = len(rows[0].cells)
    if len(names) == width - 1 and not _is_number(rows[0].cells[0]):
        names = ["", *names]  # R gives its row names no heading
    for row in rows:
        if len(row.cells) != (len(names) or width):
            raise InputError(
                f"line {row.line}: found {len(row.cells)} values where the "
                f"{'header has' if names else 'first row has'} {len(names) or width}"
                + "; with commas between values, decimals take a point"
                * (delimiter == "," and len(row.cells) > (len(names) or width))
            )
    chosen = _unlabelled(rows, names) if columns is None else positions(columns, names, width)
    table = _converted(rows, np.ravel(chosen).tolist(), names, delimiter)
    if isinstance(columns, tuple):
        return table
    return table.ravel() if 1 in table.shape else table


def positions(columns: str | tuple[str, ...], names: Sequence[str], width: int) -> int | list[int]:
    """Of columns given by name, or by number from 0."""
    if not isinstance(columns, str):
        return [i for column in columns for i in np.ravel(positions(column, names, width)).tolist()]
    exact = [i for i, name in enumerate(names) if name == columns]
    found = exact or [i for i, name in enumerate(names) if name.lower() == columns.lower()]
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are headed {columns!r}; choose one by its number")
    if found:
        return found[0]
    if not re.fullmatch(r"-?\d{1,9}", columns):
        raise InputError(unknown("column", columns, names) if names else "it has no header")
    if not -width <= int(columns) < width:
        raise InputError(f"there is no column {columns}; the {width} count from 0")
    return int(columns) % width


def _rows(text: str) -> tuple[list[_Row], str]:
    """Those that hold something. The dialect is that of a full line near the end."""
    lines = [line for line in text[-100_000:].splitlines() if line.strip()[:1] not in ("", "#")]
    sniffer, dialect = csv.Sniffer(), None
    sniffer.preferred = _DELIMITERS
    sample = max(lines[-5:], key=_digits, default="")
    if len(words := sample.strip().split(" ")) == 1 or not all(
        map(_WITH_COMMA.fullmatch, filter(None, words))
    ):
        with contextlib.suppress(csv.Error):
            dialect = sniffer.sniff(sample, "".join(_DELIMITERS))
    delimiter = dialect.delimiter if dialect else " "
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [_Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from None
    if delimiter == " ":
        rows = [_Row(line, [cell for cell in cells if cell]) for line, cells in rows]
    return [row for row in rows if any(row.cells)], delimiter


def _is_one_column(
    rows: list[_Row], columns: str | tuple[str, ...] | None, header: bool | None
) -> bool:
    """Whether the commas under a single heading are decimal signs."""
    data = list(
        itertools.takewhile(lambda row: _WITH_COMMA.fullmatch(",".join(row.cells)), rows[::-1])
    )
    if not 0 < len(data) < len(rows):
        return False
    line, (name, *others) = rows[-len(data) - 1]
    if others or not _is_word(name) or _is_comment(name):
        return False
    if header or name in np.ravel(columns or ()) or any(len(row.cells) == 1 for row in data):
        return True
    raise InputError(
        f"line {line} may head one column with decimal commas, or be a title above two; "
        "add `header: true` or `header: false`"
    )


def _digits(line: str) -> int:
    return len(re.findall(r"\d+", line))


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.translate(_PLAIN)))


def _split(
    rows: list[_Row], columns: str | tuple[str, ...] | None, header: bool | None
) -> tuple[list[str], list[_Row]]:
    """The header's names and the data, less any title above them and any comments."""
    body = [row for row in rows if not _is_comment(row.cells[0])]
    last = body[-min(len(body), 20) :]
    width = Counter(len(row.cells) for row in last[::-1]).most_common(1)[0][0]
    wanted = {c.lower() for c in ([columns] if isinstance(columns, str) else columns or ())}
    by_name = {name for name in wanted if not _is_number(name)}

    def has_names(row: _Row) -> bool:
        return bool(by_name) and by_name <= {cell.lower() for cell in row.cells}

    def is_data(i: int) -> bool:
        """It has numbers or gaps; and it follows a header, or has words where the last row has."""
        cells, earlier = body[i].cells, body[i - 1].cells if i else []
        pairs = zip(cells, body[-1].cells, strict=False)
        has_words = any(_is_word(cell) and _is_number(below) for cell, below in pairs)
        is_headed = len(earlier) == len(cells) == width and all(map(_is_word, earlier))
        is_underline = all(cell.endswith("-") for cell in cells)
        is_gap = len(cells) == width and all(map(_is_missing, cells)) and not is_underline
        return (
            (is_gap or any(map(_is_number, cells)))
            and (is_headed or not has_words)
            and not has_names(body[i])
        )

    first = next(filter(is_data, range(len(body))), len(body) - 1)
    above = [row for row in rows if row.line < body[first].line]
    heading = next(filter(has_names, above), above[-1]).cells if above else []
    if heading and _is_comment(heading[0]):  # as np.savetxt writes it
        heading = [name for name in [heading[0].lstrip("# "), *heading[1:]] if name]
        heading *= len(heading) == width
    is_title = abs(len(heading) - width) > 1 or (width > 1 and not any(heading[1:]))
    if header and (is_title or not heading) and first + 1 < len(body):
        return body[first].cells, body[first + 1 :]
    if not (is_title or header or by_name) and any(map(_is_number, heading)):
        if header is False:
            return [], body[first - 1 :]
        raise InputError(
            f"line {above[-1].line} mixes words and numbers; if it is the header, add "
            "`header: true`, and if not, give numbers"
        )
    return [] if is_title else heading, body[first:]


def _unlabelled(rows: list[_Row], names: list[str]) -> list[int]:
    """All but row labels, which have no heading, and any columns that stray separators made."""
    filled = [i for i in range(len(rows[0].cells)) if any(row.cells[i] for row in rows)]
    used = [*filled, *(i for i, name in enumerate(names) if name)]
    return [i for i in range(min(used), max(used) + 1) if i or names[:1] != [""]]


def _is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING or bool(_SHEET_ERROR.fullmatch(cell))


def _is_comment(cell: str) -> bool:
    return cell.startswith("#") and not _is_missing(cell)


def _is_word(cell: str) -> bool:
    return not (_is_missing(cell) or _is_number(cell))


def _converted(rows: list[_Row], chosen: list[int], names: list[str], delimiter: str) -> Floats:
    cells = [[row.cells[i] for i in chosen] for row in rows]
    with contextlib.suppress(ValueError):
        if np.isfinite(table := np.array(cells, float)).all():
            return table
    plain = [[cell.translate(_PLAIN) for cell in own] for own in cells]
    decimal = _decimal_sign([cell for own in plain for cell in own], delimiter)
    table = np.empty((len(rows), len(chosen)))
    for (r, c), _ in np.ndenumerate(table):
        table[r, c] = _value(plain[r][c], decimal)
        if not math.isfinite(table[r, c]):
            cell, column = cells[r][c], repr(names[chosen[c]]) if names else chosen[c]
            problem = f"{shorten(cell)!r} is not a number; correct it, or choose other `columns`"
            if _is_missing(cell):
                problem = "a value is missing or infinite; give a number, or remove the row"
            elif decimal is None and "," in cell and _is_number(cell):
                problem = f"the comma in {cell!r} may mark decimals or thousands; remove it"
            raise InputError(f"line {rows[r].line}, column {column}: {problem}")
    return table


def _decimal_sign(cells: list[str], delimiter: str) -> str | None:
    """As the cells that cannot be read two ways show it."""
    shown = {
        max(".,", key=cell.rfind)
        for cell in filter(_NUMBER.fullmatch, cells)
        if {*cell} & {*".,"} and not any(p.fullmatch(cell) for p in _WHOLE_IN_GROUPS.values())
    }
    if len(shown) == 1:
        return shown.pop()
    return "," if delimiter == ";" and not shown else None


def _value(cell: str, decimal: str | None) -> float:
    """NaN unless it is a number whose other sign, if any, groups thousands."""
    decimal, grouping = (",", ".") if decimal == "," else (".", "," if decimal else "")
    whole, sign, rest = cell.partition(decimal)
    if grouping and _WHOLE_IN_GROUPS[grouping].fullmatch(whole):
        whole = whole.replace(grouping, "")
    try:
        return math.nan if "." in whole else float(whole + "." * bool(sign) + rest)
    except ValueError:
        return math.nan
