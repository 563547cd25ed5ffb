"""Reading tables of numbers in text. A table that can be understood in two ways is refused.

The first rows decide the delimiter (`delimiters.py`), then the header (`header.py`) and the columns
(`layout.py`), and the decimal mark (`decimal_marks.py`). `body.py` then reads every row in that
way, or names the line that does not fit.
"""

from gamecli.datafiles.tables.body import read_table
from gamecli.datafiles.tables.layout import column_indices

__all__ = ["column_indices", "read_table"]
