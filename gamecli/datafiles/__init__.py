"""Files of numbers, as people save them. No file is ever run or unpickled."""

from gamecli.datafiles.choice import Choice
from gamecli.datafiles.sources import DataFiles, StoredFiles

__all__ = ["Choice", "DataFiles", "StoredFiles"]
