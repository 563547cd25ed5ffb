"""A table's lines as rows, comments and blanks, and the delimiter that splits its rows."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from gamecli.datafiles.choice import Choice
from gamecli.datafiles.tables.cells import is_missing, is_number, is_word
from gamecli.errors import InputError

SPACES = " "  # as a delimiter, any run of spaces and tabs
_NO_DELIMITER = "\0"  # of a table with one column; no text has it
_LINES_FOR_THE_DELIMITER = 200
_EVIDENCE_OF_DECIMALS = re.compile(r"^-0,|,0\d|,\d{10}")


class Kind(Enum):
    row = auto()
    comment = auto()
    blank = auto()


class Line(NamedTuple):
    """A line of the file, or several if a quoted cell runs on."""

    number: int  # from 1
    offset: int  # in bytes
    kind: Kind
    text: str
    cells: list[str]

    @property
    def width(self) -> int:
        """The number of its cells, up to the last that is not empty."""
        return max((i + 1 for i, cell in enumerate(self.cells) if cell), default=0)


@dataclass(frozen=True)
class Lines:
    """The lines of a text that follow those that it skips. Each iteration reads them anew."""

    text: bytes
    choice: Choice
    delimiter: str

    def __iter__(self) -> Iterator[Line]:
        stream = io.BytesIO(self.text)
        number = sum(1 for _ in itertools.islice(stream, self.choice.skip or 0))
        for raw in stream:
            offset, text = stream.tell() - len(raw), raw.decode().rstrip("\n")
            number += 1
            cells = split(text, self.delimiter)
            if self._is_comment(text, cells):
                yield Line(number, offset, Kind.comment, text, cells)
                continue
            first = number
            while '"' in text and _has_open_quote(text, self.delimiter):
                following = stream.readline().decode()
                self._check_runs_on(first, following, len(cells))
                text, number = text + "\n" + following.rstrip("\n"), number + 1
                cells = split(text, self.delimiter)
            # pandas writes a missing value in a single column as two quotes.
            is_blank = not any(cells) and text.strip() != '""'
            yield Line(first, offset, Kind.blank if is_blank else Kind.row, text, cells)

    def _is_comment(self, text: str, cells: list[str]) -> bool:
        if self.choice.comments is False or not text.lstrip().startswith("#"):
            return False
        return not is_missing(cells[0])

    def _check_runs_on(self, number: int, following: str, cells_so_far: int) -> None:
        """Refuse an open quote that reaches the end of the file, or would swallow a row."""
        cells = split(following.rstrip("\n").replace('"', ""), self.delimiter)
        if not following or (len(cells) >= cells_so_far and any(map(is_number, cells[:-1]))):
            raise UnclosedQuote(f"line {number}: a quote is not closed; close it, or remove it")


class UnclosedQuote(InputError):
    """A cell begins with a quote that does not end."""


def split(text: str, delimiter: str) -> list[str]:
    """Return the cells of one row, without their quotes or the spaces round them."""
    if '"' not in text:
        return text.split() if delimiter == SPACES else [c.strip() for c in text.split(delimiter)]
    return [cell.strip() for cell in _quoted_cells(text, delimiter)]


def _quoted_cells(text: str, delimiter: str) -> list[str]:
    text = text.replace("\t", " ").strip(" ") if delimiter == SPACES else text
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        raise UnclosedQuote("a quoted cell is too long; is a quote not closed?") from None


def _has_open_quote(text: str, delimiter: str) -> bool:
    """Return whether a text ends inside quotes, where a line feed would stay in a cell."""
    return _quoted_cells(text + "\n", delimiter)[-1].endswith("\n")


def usual_length(rows: list[Line]) -> int:
    """Return the commonest number of cells in the rows that have a number. Later rows win a tie."""
    lengths = Counter(len(row.cells) for row in reversed(rows) if any(map(is_number, row.cells)))
    return lengths.most_common(1)[0][0] if lengths else 0


def has_names(row: Line, choice: Choice) -> bool:
    """Return whether columns are chosen by name, and a row has all of those names."""
    wanted = {name.lower() for name in choice.column_list if not is_number(name)}
    return bool(wanted) and wanted <= {cell.lower() for cell in row.cells}


class _Fit(NamedTuple):
    """How well a delimiter splits the first rows. The fields are compared in this order."""

    has_the_chosen_names: bool
    is_never_ragged: bool
    has_only_numbers: bool
    rows_of_one_length: int
    is_rare_in_text: bool  # A tab, a semicolon or a bar is seldom anything but a delimiter.
    numbers: int


def lines_of(text: bytes, choice: Choice) -> Lines:
    """Return a text's lines, split at the delimiter that is given, or else at the one that fits."""
    if choice.delimiter:
        return Lines(text, choice, choice.delimiter)
    fits, faults = dict[str, _Fit](), []
    for sign in "\t;|, ":
        try:
            if fit := _fit(Lines(text, choice, sign)):
                fits[sign] = fit
        except UnclosedQuote as fault:
            faults.append(fault)
    if faults and not fits:
        raise faults[0]
    best = max(fits, key=fits.__getitem__, default=_NO_DELIMITER)
    if best == "," and _is_one_column_with_commas(Lines(text, choice, _NO_DELIMITER)):
        best = _NO_DELIMITER
    elif best == "," and fits.get(SPACES) == fits[","]:
        raise InputError('commas or spaces may separate its values; add `delimiter: ","` or `" "`')
    return Lines(text, choice, best)


def _first_rows(lines: Lines) -> list[Line]:
    rows = (line for line in lines if line.kind is Kind.row)
    return list(itertools.islice(rows, _LINES_FOR_THE_DELIMITER))


def _fit(lines: Lines) -> _Fit | None:
    """Return None unless the delimiter gives rows of several cells, with a number among them."""
    rows = _first_rows(lines)
    if (length := usual_length(rows)) < 2:
        return None
    alike = [row for row in rows if len(row.cells) == length]
    data = [cell for row in alike if any(map(is_number, row.cells)) for cell in row.cells]
    with_numbers = (row for row in rows if any(map(is_number, row.cells)))
    first = next(r for r in with_numbers if len(r.cells) == length or is_number(r.cells[0]))
    header = next((row for row in rows if has_names(row, lines.choice)), None)
    below = (
        [row for row in rows if row.number > header.number] if header else rows[rows.index(first) :]
    )
    return _Fit(
        has_the_chosen_names=header is not None,
        is_never_ragged=all(len(row.cells) == length for row in below),
        has_only_numbers=not any(map(is_word, data)),
        rows_of_one_length=len(alike),
        is_rare_in_text=lines.delimiter not in ", ",
        numbers=sum(map(is_number, data)),
    )


def _is_one_column_with_commas(lines: Lines) -> bool:
    """Return whether each row is one number, whose comma is a decimal mark and no delimiter."""
    rows, choice = _first_rows(lines), lines.choice
    cells = [row.cells[0] for row in rows]
    numbers = list(itertools.takewhile(is_number, reversed(cells)))
    above = cells[: len(cells) - len(numbers)]
    if not numbers or any(is_number(part) for cell in above for part in cell.split(",")):
        return False
    if choice.decimal:
        return choice.decimal == ","
    is_ragged = not all("," in cell for cell in numbers)
    if not above or "," in above[-1] or choice.header is False:
        # Without evidence of decimals, such as the 0 in 1,05, these are two whole numbers.
        if len(numbers) > 1 and (is_ragged or any(map(_EVIDENCE_OF_DECIMALS.search, numbers))):
            raise InputError(
                'its rows may each be one number with a decimal comma; add `decimal: ","` if so, '
                'and otherwise `delimiter: ","`'
            )
        return False
    if choice.header or above[-1] in choice.column_list or is_ragged:
        return True
    raise InputError(
        f"line {rows[len(above) - 1].number} may head one column with decimal commas, or be a "
        "title above several; add `header: true` or `header: false`"
    )
