"""The arrays that games read, by the choice of file and keys that gives each."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gamecli.datafiles.checking import checked
from gamecli.datafiles.choice import Choice
from gamecli.errors import InputError
from gamecli.numeric import Floats
from gamecli.programs.ir.data import Data, Matrix

_CSR_PARTS = ("data", "indices", "indptr")


@dataclass(frozen=True)
class DataStore:
    """Arrays that are already in memory, such as those of a certificate. It opens no file."""

    used: dict[str, Data] = field(default_factory=dict)  # by the name of its choice
    is_stored: bool = False  # whether the arrays come from results or a certificate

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
        raise InputError(f"{choice.file} is not among the stored data")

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


def stored_data(listing: Mapping[str, Any], stored: Callable[[str], Floats]) -> DataStore:
    """Return the data that a manifest lists. `stored` reads a member of the results' archive."""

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
    return DataStore(used, is_stored=True)
