"""What a config asks of a data file, and what reading it gives."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gamecli.programs.ir.data import Matrix


class Choice(NamedTuple):
    """One array in a file, with the keys that say how to read it."""

    file: str
    key: str | None = None
    columns: str | tuple[str, ...] | None = None  # one alone gives a vector
    header: bool | None = None
    skip: int | None = None
    comments: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    width: int | None = None
    first_index: int | None = None

    @property
    def given(self) -> dict[str, Any]:
        """The keys that have a value, other than the file."""
        return {key: x for key, x in self._asdict().items() if key != "file" and x is not None}

    @property
    def name(self) -> str:
        """The name under which results and certificates store its array."""
        # The first four fields go by position, as they do in results of every format.
        named = {key: x for key, x in self.given.items() if key in self._fields[4:]}
        return json.dumps([*self[:4], named] if named else self[:4])

    @property
    def column_list(self) -> tuple[str, ...]:
        return (self.columns,) if isinstance(self.columns, str) else self.columns or ()


class Contents(NamedTuple):
    array: Matrix
    remarks: Sequence[str] = ()  # on what was taken as a header, or left out
    exact: Callable[[], Any] | None = None  # gives its fractions, in a format that has them
