"""One sheet of an Excel workbook, whose values are read as a table's."""

import csv
import io
import warnings
from typing import Any

from gamecli import limits
from gamecli.datafiles.binary import chosen_key
from gamecli.datafiles.choice import Choice, Contents
from gamecli.datafiles.tables import read_table
from gamecli.datafiles.text import check_archive
from gamecli.errors import InputError


def read_workbook(content: bytes, choice: Choice) -> Contents:
    decimal = choice.decimal or "."
    try:
        check_archive(content)
        with warnings.catch_warnings(action="ignore"):  # of styles and other parts that it drops
            sheets = _sheets(content, with_formulas=False)
            filled = [name for name, sheet in sheets.items() if any(sheet.values)]
            name = chosen_key(list(sheets) if choice.key else filled, choice.key, "sheets")
            rows = [[_as_text(value, decimal) for value in row] for row in sheets[name].values]
            if not all(map(any, rows)):
                # A row of formulas that were never computed must not pass for a blank one.
                formulas = _sheets(content, with_formulas=True)[name].values
                rows = [
                    row if any(row) else [_as_text(value, decimal) for value in typed]
                    for row, typed in zip(rows, formulas, strict=True)
                ]
    except InputError:
        raise
    except Exception:  # damage can surface as nearly anything
        raise InputError("this is not an .xlsx workbook, or it is damaged") from None
    width = max(map(len, rows), default=0)
    limits.ENTRIES.check(width * len(rows))
    writer = csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n")
    writer.writerows(row + [""] * (width + 1 - len(row)) for row in rows)
    table = read_table(text.getvalue().encode(), choice._replace(delimiter="\t"))
    return table._replace(remarks=[f"the sheet {name!r}", *table.remarks])


def _sheets(content: bytes, with_formulas: bool) -> dict[str, Any]:
    import openpyxl  # importing it takes a while

    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=not with_formulas)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs state too few rows.
    return {sheet.title: sheet for sheet in book.worksheets}


def _as_text(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        # Further zeros show that the mark in 1.234 is for decimals.
        return (repr(value) if "e" in repr(value) else f"{value!r}0000").replace(".", decimal)
    return "" if value is None else " ".join(str(value).split())
