"""Tables of numbers in text. A table that can be understood in two ways is refused.

The first rows decide the delimiter (`lines.py`), then the header and the columns (`layout.py`), and
the decimal mark (`cells.py`). `body.py` then reads every row in that way, or names the line that
does not fit.
"""

from gamecli.datafiles.tables.body import read_table
from gamecli.datafiles.tables.layout import positions

__all__ = ["positions", "read_table"]
