"""One sheet of an Excel workbook, which is read as the table that it shows."""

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
    import openpyxl  # importing it takes a while

    decimal = choice.decimal or "."
    try:
        check_archive(content)
        with warnings.catch_warnings(action="ignore"):  # of styles and other parts that it drops
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheets = {sheet.title: sheet for sheet in book.worksheets}
            for sheet in sheets.values():
                sheet.reset_dimensions()  # some programs state too few rows
            filled = [name for name, sheet in sheets.items() if any(sheet.values)]
            name = chosen_key(list(sheets) if choice.key else filled, choice.key, "sheets")
            rows = [[_as_text(value, decimal) for value in row] for row in sheets[name].values]
    except InputError:
        raise
    except Exception:  # damage can surface as nearly anything
        raise InputError("this is not an .xlsx workbook, or it is damaged") from None
    width = max(map(len, rows), default=0)
    limits.ENTRIES.check(width * len(rows))
    writer = csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n")
    writer.writerows(row + [""] * (width + 1 - len(row)) for row in rows)
    table = read_table(text.getvalue().encode(), choice._replace(delimiter="\t", decimal=decimal))
    return table._replace(remarks=[f"the sheet {name!r}", *table.remarks])


def _as_text(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    return "" if value is None else " ".join(str(value).split())
