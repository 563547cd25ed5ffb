"""Files of numbers, as people save them. No file is ever run or unpickled."""

from gamecli.datafiles.sources import Choice, DataFiles, StoredFiles

__all__ = ["Choice", "DataFiles", "StoredFiles"]
