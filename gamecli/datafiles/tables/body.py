"""Reading all of a table's rows, so that each line is accounted for."""

import array
import io
import itertools
import math
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from gamecli import limits
from gamecli.datafiles.choice import Choice, Contents
from gamecli.datafiles.tables import cells
from gamecli.datafiles.tables.layout import Layout, layout_of
from gamecli.datafiles.tables.lines import SPACES, Kind, Line, Lines, lines_of
from gamecli.errors import InputError, counted, shorten
from gamecli.numeric import Floats

FIRST_ROWS = 500  # These decide the layout.
WORTH_PANDAS = 500_000  # bytes; a shorter table is read in less time than importing pandas takes


def read_table(text: bytes, choice: Choice) -> Contents:
    """Return the chosen columns, or else all. A table of one row or one column gives a vector."""
    lines = lines_of(text, choice)
    top = list(_up_to_rows(lines, FIRST_ROWS))
    layout = layout_of(top, lines.delimiter, choice)
    if not (chosen := layout.chosen(choice)):
        raise InputError("it holds only row names")
    body = _Body(lines, top, layout, chosen)
    above = [line for line in top if line.number < layout.first_data.number]
    for line in above:
        if line.kind is Kind.comment and not (layout.header and line.number < layout.header.number):
            body.refuse_if_it_may_be_data(line)
    numbers, left_out = (len(text) > WORTH_PANDAS and body.by_pandas()) or body.line_by_line(lines)
    left_out += Counter(line.kind for line in above)
    is_vector = not isinstance(choice.columns, tuple) and 1 in numbers.shape
    return Contents(numbers.ravel() if is_vector else numbers, list(body.remarks(left_out)))


def _read_csv(stream: io.BytesIO, **options: Any) -> Any:
    import pandas as pd  # importing it takes a while

    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        return pd.read_csv(stream, **options)


def _up_to_rows(lines: Lines, most: int) -> Iterator[Line]:
    for line in lines:
        yield line
        if not (most := most - (line.kind is Kind.row)):
            return


@dataclass(frozen=True)
class _Body:
    lines: Lines
    top: list[Line]
    layout: Layout
    chosen: list[int]
    marks_used: set[str] = field(default_factory=set)  # the decimal marks, as cells are read

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark of the config, or else of the first chosen cells, if they show one."""
        text, delimiter = self.lines.text, self.lines.delimiter
        if self.lines.choice.decimal:
            return self.lines.choice.decimal
        has_commas_in_cells = b'"' in text if delimiter == "," else b"," in text
        if not has_commas_in_cells and delimiter != ";":
            return "."
        rows = (line for line in self._data(self.top) if len(line.cells) >= self.layout.width)
        shown = cells.certain_marks(row.cells[i] for row in rows for i in self.chosen)
        return "." if "." in shown else "," if shown else None

    @cached_property
    def _marks_in_any_cell(self) -> set[str]:
        return cells.certain_marks(cell for row in self._data(self.lines) for cell in row.cells)

    def _decimal_for(self, cell: str) -> str | None:
        """Return the mark to read a cell with, or None if it has two values, as 1,234 may."""
        if self.decimal or not cells.is_ambiguous(cell):
            return self.decimal or ("," if cells.possible_marks(cell) == {","} else ".")
        if len(shown := self._marks_in_any_cell) == 1:
            # Where commas separate the cells, a quoted "3,7" may be a list, which shows nothing.
            return None if shown == {","} == {self.lines.delimiter} else min(shown)
        # Semicolons are the delimiter of the countries that group thousands by points.
        return None if shown or "," in cell or self.lines.delimiter == ";" else "."

    def _data(self, lines: Lines | list[Line]) -> Iterator[Line]:
        first = self.layout.first_data.number
        return (line for line in lines if line.kind is Kind.row and line.number >= first)

    def line_by_line(self, lines: Lines | list[Line]) -> tuple[Floats, Counter[Kind]]:
        """Return the numbers, and a count of each kind of line from the first data row on."""
        numbers, kinds = array.array("d"), Counter[Kind]()
        for line in itertools.dropwhile(lambda x: x.number < self.layout.first_data.number, lines):
            kinds[line.kind] += 1
            if line.kind is Kind.row:
                self._check_width(line)
                numbers.extend(self._number(line, column) for column in self.chosen)
                limits.ENTRIES.check(len(numbers))
            elif line.kind is Kind.comment:
                self.refuse_if_it_may_be_data(line)
        return np.frombuffer(numbers).reshape(-1, len(self.chosen)), kinds

    def by_pandas(self) -> tuple[Floats, Counter[Kind]] | None:
        """Return what `line_by_line` would, by pandas; or None unless each line is a full row."""
        text, first, delimiter = self.lines.text, self.layout.first_data, self.lines.delimiter
        first_rows, _ = self.line_by_line(self.top)
        if b"#" in text and re.compile(rb"^[ \t]*#", re.MULTILINE).search(text, first.offset):
            return None
        (stream := io.BytesIO(text)).seek(first.offset)
        try:
            frame = _read_csv(
                stream,
                sep=r"\s+" if delimiter == SPACES else delimiter,
                decimal=self.decimal or ".",
                header=None,
                skipinitialspace=True,
                na_filter=False,
                dtype=dict.fromkeys(self.chosen, float),
            )
        except ValueError:
            return None
        end = len(text)
        while text[end - 1] == ord("\n"):
            end -= 1
        # pandas pads a short row with empty cells, which only a count of the delimiters tells.
        last, length = frame.columns[-1], len(first.cells)
        is_full = (
            frame[last].dtype.kind in "fi"
            or (frame[last] != "").all()
            or (
                text.count(delimiter.encode(), first.offset) == len(frame) * (length - 1)
                and delimiter != SPACES
            )
        )
        padding_is_empty = all((frame[i] == "").all() for i in self._columns_without_values(length))
        if not (
            is_full and padding_is_empty and len(frame) == 1 + text.count(b"\n", first.offset, end)
        ):
            return None
        numbers = np.empty((len(frame), len(self.chosen)))
        for place, column in enumerate(self.chosen):
            numbers[:, place] = frame[column]
        is_unambiguous = self.decimal or (
            (numbers == numbers.round()).all() and b".000" not in text
        )
        if not (is_unambiguous and np.isfinite(numbers).all()):
            return None
        if not np.array_equal(numbers[: len(first_rows)], first_rows):
            return None
        return numbers, Counter({Kind.blank: max(len(text) - end - 1, 0)})

    def _columns_without_values(self, length: int) -> list[int]:
        return [*range(self.layout.empty_columns), *range(self.layout.width, length)]

    def _check_width(self, row: Line) -> None:
        width, found = self.layout.width, row.cells
        if len(found) >= width and not any(
            found[i] for i in self._columns_without_values(len(found))
        ):
            return
        problem = f"found {counted(len(found), 'value')} where the table has {width}"
        problem += f", in {shorten(row.text, 40)!r}"
        if row.number == self.layout.first_data.number and not self.layout.header:
            problem += f"; if it is a title, add `skip: {row.number}`"
        elif self.lines.delimiter == "," and len(found) > width:
            problem += "; with commas between values, decimals take a point"
        raise InputError(f"line {row.number}: {problem}")

    def refuse_if_it_may_be_data(self, comment: Line) -> None:
        """Refuse a line that may be a comment, or a row whose first cell begins with a hash."""
        is_row = (
            len(comment.cells) == len(self.layout.first_data.cells)
            and 0 not in self.chosen
            and not comment.cells[0].startswith("# ")
            and all(cells.is_number(comment.cells[i]) for i in self.chosen)
        )
        if is_row and self.lines.choice.comments is None:
            raise InputError(
                f"line {comment.number} begins with #, but may be a row; add `comments: true` if "
                "it is a comment, and otherwise `comments: false`"
            )

    def _number(self, row: Line, column: int) -> float:
        cell = row.cells[column]
        if not (decimal := self._decimal_for(cell)):
            problem = f'{cell} may have decimals or thousands; add `decimal: "."` or `","`'
        elif math.isfinite(number := cells.value_of(cell, decimal)):
            self.marks_used.add(decimal)
            return number
        elif cells.is_missing(cell) or math.isinf(number):
            problem = "a value is missing or infinite; give a number, or remove the row"
        elif cells.is_number(cell):
            problem = f"{cell} has another `decimal` mark than the table; correct it"
        else:
            problem = f"{shorten(cell)!r} is not a number; correct it, or choose other `columns`"
        name = repr(self.layout.names[column]) if self.layout.names else column
        raise InputError(f"line {row.number}, column {name}: {problem}")

    def remarks(self, left_out: Counter[Kind]) -> Iterator[str]:
        layout, skipped = self.layout, self.lines.choice.skip
        if layout.header:
            yield f"the header is line {layout.header.number}"
        else:
            yield "the header is a comment" if layout.names else "no header"
        if self.decimal == "," or "," in self.marks_used:
            yield "decimal commas"
        parts = [f"the first {counted(skipped, 'line')}"] if skipped else []
        if layout.titles:
            numbers = shorten(", ".join(str(line.number) for line in layout.titles))
            parts.append(f"the text in line{'s' if layout.titles[1:] else ''} {numbers}")
        for kind, name in ((Kind.comment, "comment"), (Kind.blank, "blank line")):
            parts += [counted(left_out[kind], name)] if left_out[kind] else []
        if layout.name_columns and layout.empty_columns not in self.chosen:
            parts.append(f"{counted(layout.name_columns, 'column')} of row names")
        if parts:
            yield f"left out: {', '.join(parts)}"
