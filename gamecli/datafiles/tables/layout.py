"""Which of a table's first rows are its title, its header and its data, and which columns count."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gamecli.datafiles.choice import Choice
from gamecli.datafiles.tables.cells import is_like_a_number, is_number, is_word, value_of
from gamecli.datafiles.tables.lines import SPACES, Kind, Line, has_names, split, usual_length
from gamecli.errors import InputError, shorten, unknown

_YEARS = range(1800, 2201)


@dataclass(frozen=True)
class Layout:
    titles: list[Line]
    header: Line | None
    first_data: Line
    names: list[str]  # one for each column, or none
    width: int  # Any further cell of a row is empty.
    empty_columns: int  # So many come first,
    name_columns: int  # and then so many of row names.

    def chosen(self, choice: Choice) -> list[int]:
        """Return the columns that are asked for, or else all that hold data."""
        if choice.columns is None:
            return list(range(self.empty_columns + self.name_columns, self.width))
        return positions(choice.column_list, self.names, self.width)


def positions(columns: Sequence[str], names: Sequence[str], width: int) -> list[int]:
    """Return the places of columns that are given by name, or by number from 0."""
    return [_position(column, names, width) for column in columns]


def _position(column: str, names: Sequence[str], width: int) -> int:
    exact = [i for i, name in enumerate(names) if name == column]
    found = exact or [i for i, name in enumerate(names) if name.lower() == column.lower()]
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are headed {column!r}; choose one by its number")
    if found:
        return found[0]
    if not re.fullmatch(r"-?\d{1,9}", column):
        raise InputError(unknown("column", column, names) if names else "it has no header")
    if not -width <= int(column) < width:
        raise InputError(f"there is no column {column}; the {width} count from 0")
    return int(column) % width


def layout_of(lines: list[Line], delimiter: str, choice: Choice) -> Layout:
    """Return the layout that a table's first lines show, or refuse them if they show two."""
    top = _Top(lines, delimiter, choice)
    if not top.full_rows:
        raise InputError(
            "it holds no numbers"
            if not any(map(is_like_a_number, (c for row in top.rows for c in row.cells)))
            else f"line {top.rows[-1].number}: {shorten(top.rows[-1].text)!r} holds no number; "
            "correct it, or give the `delimiter`"
        )
    header = top.header()
    data = [row for row in top.rows if row.number > header.number] if header else []
    if header:
        titles = [row for row in top.rows if row.number < header.number]
    else:
        titles = list(itertools.takewhile(top.is_title, top.rows))
        data = top.rows[len(titles) :]
    below = list(itertools.takewhile(top.is_units_row, data)) if header else []
    if not (data := data[len(below) :]):
        raise InputError("it holds no numbers below its header")
    for title in titles:
        if top.may_be_data(title):
            raise InputError(
                f"line {title.number} has numbers above the header; if it is no data, add "
                f"`skip: {titles[-1].number}`"
            )
    return top.layout([*titles, *below], header, data)


@dataclass(frozen=True)
class _Top:
    """The first lines of a table."""

    lines: list[Line]
    delimiter: str
    choice: Choice

    @cached_property
    def rows(self) -> list[Line]:
        return [line for line in self.lines if line.kind is Kind.row]

    @cached_property
    def full_rows(self) -> list[Line]:
        """The rows that have the usual number of cells, with a number among them."""
        length = usual_length(self.rows)
        return [r for r in self.rows if len(r.cells) == length and any(map(is_number, r.cells))]

    @cached_property
    def width(self) -> int:
        return max(row.width for row in self.full_rows)

    @cached_property
    def numeric(self) -> list[int]:
        """The columns that have no more words than numbers."""
        columns = enumerate(zip(*(row.cells for row in self.full_rows), strict=True))
        counts = {i: (sum(map(is_number, c)), sum(map(is_word, c))) for i, c in columns}
        mostly = [i for i, (numbers, words) in counts.items() if numbers >= max(words, 1)]
        return mostly or [i for i, (numbers, _) in counts.items() if numbers]

    def numeric_cells(self, row: Line) -> list[str]:
        return [row.cells[i] for i in self.numeric if i < len(row.cells)]

    def fits_the_columns(self, row: Line) -> bool:
        return self.width <= len(row.cells) and row.width <= len(self.full_rows[0].cells)

    def may_be_data(self, row: Line) -> bool:
        cells = self.numeric_cells(row)
        return (
            self.fits_the_columns(row)
            and any(map(is_number, cells))
            and not any(map(is_word, cells))
        )

    def is_title(self, row: Line) -> bool:
        """Return whether a row above a table with no header is a caption, and no faulty row."""
        if is_like_a_number(row.cells[0]):
            return False
        if any(map(is_number, row.cells)):
            between = range(row.number, self.full_rows[0].number)
            is_set_apart = any(x.kind is Kind.blank and x.number in between for x in self.lines)
            return is_set_apart and not self.fits_the_columns(row)
        if self.fits_the_columns(row):  # as a spreadsheet pads it
            return self.width > 1 and row.width == 1 and any(map(is_word, self.numeric_cells(row)))
        return any(map(is_word, row.cells))

    def is_units_row(self, row: Line) -> bool:
        """Return whether a row below the header has only units, or dashes, over the numbers."""
        cells = self.numeric_cells(row)
        has_digits = any(character.isdigit() for cell in cells for character in cell)
        is_words = any(map(is_word, cells)) and all(is_word(c) or c in ("", "-") for c in cells)
        is_bracketed = all(c[:1] in "([-" and not is_like_a_number(c) for c in cells)
        return is_words and (is_bracketed or (len(cells) > 1 and not has_digits))

    def header(self) -> Line | None:
        """Return the row that names the columns, if there is one."""
        if self.choice.header is False:
            return None
        first = self.full_rows[0]
        above = [row for row in self.rows if row.number < first.number]
        if named := next((row for row in self.rows if has_names(row, self.choice)), None):
            return named
        for place in reversed(range(len(above))):
            if self._heads_the_columns(above[place]):
                return self._top_of_headings(above[: place + 1])
        if self.choice.header:
            if comment := self._naming_comment(first):
                raise InputError(
                    f"the header may be the comment in line {comment.number}, or line "
                    f"{first.number}; leave out `header`, or add `skip: {comment.number}`"
                )
            return first
        return first if self._is_header_with_numbers(first) else None

    def _top_of_headings(self, rows: list[Line]) -> Line:
        """Return the first of the last rows that follow each other with a word over each number."""
        *earlier, top = rows
        for row in reversed(earlier):
            is_full = self.fits_the_columns(row) and all(map(is_word, self.numeric_cells(row)))
            if not (is_full and self.width > 1 and row.number + 1 == top.number):
                break
            top = row
        return top

    def _heads_the_columns(self, row: Line) -> bool:
        """Return whether a row above the first full row of numbers is the header."""
        if any(map(is_number, row.cells)) and not self.choice.header:
            return False
        if self.fits_the_columns(row) and (row.width > 1 or self.width == 1):
            words = [cell for cell in self.numeric_cells(row) if is_word(cell)]
            if words and all(map(is_like_a_number, words)) and not self.choice.header:
                raise _two_readings(row, f"has {shorten(words[0])!r}, which is no number")
            return bool(words)
        if row.width == len(row.cells) == self.width - 1 and self._has_row_names(row):
            return True
        is_next_to_data = row.number + 1 == self.full_rows[0].number
        is_list = row.width > 1 and ", " not in row.text
        if is_next_to_data and is_list and self.delimiter != SPACES:
            raise InputError(
                f"line {row.number + 1}: found {self.width} values where line {row.number} has "
                f"{row.width} headings; correct that, or if it is a title add `skip: {row.number}`"
                + ("; with commas between values, decimals take a point" * (self.delimiter == ","))
            )
        return False

    def _has_row_names(self, header: Line) -> bool:
        """Return whether a header is one cell short because row names come first, as in R."""
        firsts = [row.cells[0] for row in self.full_rows]
        if self.choice.header or any(map(is_word, firsts)) or self._has_quoted_labels:
            return True
        if _counts_up(firsts):
            raise _two_readings(header, "is one cell short, as a header above row names would be")
        return False

    @cached_property
    def _has_quoted_labels(self) -> bool:
        """Whether the first cell of each row is in quotes, while some numbers are not."""
        rows = self.full_rows[1:] or self.full_rows
        is_quoted = all(row.text.lstrip().startswith('"') for row in rows)
        has_bare = all(row.text.count('"') < 2 * row.width for row in rows)
        return is_quoted and has_bare and not any({*row.cells[0]} & {*".,"} for row in rows)

    def _is_header_with_numbers(self, row: Line) -> bool:
        """Return whether the first row that has a number is a header. Refuse it if it may be."""
        below = self.full_rows[1:]
        if any(map(is_word, self.numeric_cells(row))):
            raise _two_readings(row, "mixes words and numbers")
        if not below:
            return False
        if not row.cells[0] and all(other.cells[0] for other in below):
            firsts = [other.cells[0] for other in below]
            is_index = firsts == [str(i) for i in range(len(firsts))] or all(map(is_word, firsts))
            if is_index or _counts_from_0(row.cells[1 : row.width]):
                return True
            raise _two_readings(row, "begins with an empty cell")
        if self._looks_like_headings(row, below):
            raise _two_readings(row, "has numbers that look like headings")
        return False

    def _looks_like_headings(self, row: Line, below: list[Line]) -> bool:
        """Return whether whole numbers in rising order stand out from the columns under them."""
        cells = self.numeric_cells(row)
        if is_word(row.cells[0]) and _rise_evenly(cells):  # as in a cross tabulation
            return not _rise_evenly(self.numeric_cells(below[0]))
        if not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
            return False
        numbers = [int(cell) for cell in cells]
        if numbers != sorted(set(numbers)):
            return False
        columns = list(zip(*map(self.numeric_cells, below), strict=True))
        under = [cell for column in columns for cell in column]
        whole = [int(cell) for cell in under if re.fullmatch(r"[-+]?\d{1,18}", cell)]
        are_fractions = len(whole) <= len(under) / 4
        if all(number in _YEARS for number in numbers):
            return sum(number in _YEARS for number in whole) <= len(under) / 2
        if not _counts_from_0(row.cells[: row.width]):
            return len(numbers) > 1 and are_fractions
        # pandas heads its columns 0, 1, 2. A first row of 0, or of 0, 1, is data only if all the
        # cells are whole, and its values values_recur or the table is square.
        values_recur = all(cell in column for cell, column in zip(cells, columns, strict=True))
        is_square = len(below) + 1 == row.width
        return row.width > 2 or len(whole) < len(under) or not (values_recur or is_square)

    def _naming_comment(self, first_data: Line) -> Line | None:
        comments = (line for line in self.lines if line.kind is Kind.comment)
        naming = [c for c in comments if c.number < first_data.number and self._names_in(c)]
        wanted = {name.lower() for name in self.choice.column_list}
        asked = (c for c in naming if wanted & {name.lower() for name in self._names_in(c)})
        return next(asked, naming[-1] if naming else None)

    def _names_in(self, comment: Line) -> list[str]:
        """Return a comment's words if it has one for each column, as `np.savetxt` writes them."""
        for delimiter in (self.delimiter, ",", SPACES):
            names = split(comment.text.lstrip("# "), delimiter)
            if len(names) == self.width and not any(map(is_number, names)):
                return [name or "#" for name in names]
        return []

    def layout(self, titles: list[Line], header: Line | None, data: list[Line]) -> Layout:
        empty = min(next(i for i, cell in enumerate(row.cells) if cell) for row in self.full_rows)
        width = max((row.width for row in data if row in self.full_rows), default=self.width)
        if header:
            is_short = header.width == width - 1 and len(header.cells) < len(data[0].cells)
            names = [""] * is_short + header.cells[: header.width]
            width = max(width, len(names))
            empty = min(empty, next((i for i, name in enumerate(names) if name), 0))
            names += [""] * (width - len(names))
            name_columns = next((i for i, name in enumerate(names[empty:]) if name), 0)
        else:
            comment = self._naming_comment(data[0])
            names = self._names_in(comment) if comment else []
            name_columns = int(self._has_quoted_labels)
        return Layout(titles, header, data[0], names, width, empty, name_columns)


def _counts_from_0(cells: list[str]) -> bool:
    return cells == [str(i) for i in range(len(cells))]


def _rise_evenly(cells: list[str]) -> bool:
    steps = np.diff([value_of(cell, ".") for cell in cells])
    is_even = len(steps) > 1 and steps[0] > 0 and np.allclose(steps, steps[0], atol=0)
    return bool(is_even or (len(cells) == 2 and _counts_from_0(cells)))


def _counts_up(cells: list[str]) -> bool:
    return _counts_from_0(cells) or _counts_from_0(["0", *cells])


def _two_readings(row: Line, reason: str) -> InputError:
    return InputError(
        f"line {row.number} {reason}; add `header: true` if it is the header, and otherwise "
        "`header: false`"
    )
