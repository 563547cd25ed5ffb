"""Where a config's data comes from: the files beside it, or the copy in stored results."""

import functools
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

from gamecli.datafiles import formats
from gamecli.datafiles.binary import checked
from gamecli.datafiles.choice import Choice
from gamecli.datafiles.text import contents_of
from gamecli.errors import InputError, counted, notice
from gamecli.programs.data import Data, Matrix, is_sparse
from gamecli.programs.numeric import Floats

_CSR_PARTS = ("data", "indices", "indptr")


@dataclass(frozen=True)
class DataFiles:
    folder: Path = Path()
    used: dict[str, Data] = field(default_factory=dict)  # by the name of its choice
    is_stored: ClassVar[bool] = False  # whether the arrays come from results or a certificate

    def __getitem__(self, choice: Choice) -> Data:
        if choice.name not in self.used:
            self.used[choice.name] = self._read(choice)
        return self.used[choice.name]

    def add(self, array: Any, keep: bool) -> str | None:
        """Check an array from Python. If `keep`, store a copy and return a made-up file name."""
        data = Data.of(checked(array).copy())
        if keep:
            self.used[Choice(name := f"array {data.digest[:16]} {data.shape}").name] = data
        return name if keep else None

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

    def listing(self) -> dict[str, Any]:
        """Return what a manifest says of each array."""
        return {
            name: {"digest": data.digest, "shape": list(data.shape)}
            | ({"sparse": True} if data.is_sparse else {})
            for name, data in self.used.items()
        }

    def arrays(self) -> dict[str, Any]:
        """Return the members of a results archive. A sparse matrix has one for each CSR part."""
        members: dict[str, Any] = {}
        for i, data in enumerate(self.used.values()):
            if data.is_sparse:
                members |= {f"data_{i}_{part}": getattr(data.held, part) for part in _CSR_PARTS}
            else:
                members[f"data_{i}"] = data.held
        return members


def _described(array: Matrix) -> str:
    if array.ndim != 2:
        size = counted(array.size, "number")
        return size if array.ndim < 2 else f"{size}, of the shape {list(array.shape)}"
    sides = f"{counted(array.shape[0], 'row')} and {counted(array.shape[1], 'column')}"
    return f"{sides}, sparse with {counted(array.nnz, 'value')}" if is_sparse(array) else sides


class StoredFiles(DataFiles):
    is_stored = True

    def __init__(self, listing: Mapping[str, Any], stored: Callable[[str], Floats]) -> None:
        def matrix(number: int, entry: Mapping[str, Any]) -> Matrix:
            if not entry.get("sparse"):
                return stored(f"data_{number}")
            import scipy.sparse  # importing it takes a while

            parts = tuple(stored(f"data_{number}_{part}") for part in _CSR_PARTS)
            return checked(scipy.sparse.csr_array(parts, tuple(entry["shape"])))

        used = {
            name: Data(
                entry["digest"],
                tuple(entry["shape"]),
                functools.partial(matrix, number, entry),
                is_sparse=bool(entry.get("sparse")),
            )
            for number, (name, entry) in enumerate(listing.items())
        }
        super().__init__(used=used)

    def _read(self, choice: Choice) -> Data:
        raise InputError(f"{choice.file} is not among the stored data")
