"""Reading a config's data from the files beside it."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

from gamecli.datafiles import formats
from gamecli.datafiles.choice import Choice
from gamecli.datafiles.store import DataStore
from gamecli.datafiles.text import contents_of
from gamecli.errors import InputError, counted, notice
from gamecli.programs.ir.data import Data, Matrix, is_sparse


@dataclass(frozen=True)
class DataFiles(DataStore):
    """The data of a config, which is read from the files beside it."""

    folder: Path = Path()

    def _read(self, choice: Choice) -> Data:
        path = self.folder / Path(choice.file).expanduser()
        try:
            if not path.is_file():
                raise InputError("there is no such file; a path is relative to the config")
            content, suffix = contents_of(path)
            file_format = formats.format_of(content, suffix, choice)
            array, remarks, exact = formats.read(content, file_format, choice)
        except (InputError, OSError) as error:
            raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None
        idle = [f"`{key}`" for key in choice.given if key not in ("columns", *file_format.keys)]
        if idle:
            remarks = [*remarks, f"in this format, nothing is changed by {' or '.join(idle)}"]
        what = (
            f"{choice.key} of {choice.file}" if choice.key and "`key`" not in idle else choice.file
        )
        notice("; ".join([f"read {what}: {_described(array)}", *remarks]))
        if exact:  # Fractions that differ may round to the same floats.
            return replace(Data.of(array, hashlib.sha256(content).hexdigest()), exact=exact)
        return Data.of(array)


def _described(array: Matrix) -> str:
    if array.ndim != 2:
        size = counted(array.size, "number")
        return size if array.ndim < 2 else f"{size}, of the shape {list(array.shape)}"
    sides = f"{counted(array.shape[0], 'row')} and {counted(array.shape[1], 'column')}"
    return f"{sides}, sparse with {counted(array.nnz, 'value')}" if is_sparse(array) else sides
