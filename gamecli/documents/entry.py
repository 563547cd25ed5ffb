"""One value of a document, with the place that an error about it should name."""

from __future__ import annotations

import functools
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar, overload

import numpy as np
from pydantic import BaseModel, TypeAdapter, ValidationError

from gamecli.errors import InputError, shorten, unknown

Model = TypeVar("Model", bound=BaseModel)

_SMART_QUOTES = "“”‘’„"
_EXPECTED = {
    "string_type": "expected text here, not a list, a mapping or nothing",
    "list_type": "expected a list here, such as [a, b]",
    "tuple_type": "expected a list here, such as [a, b]",
    "dict_type": "expected a mapping here, such as {name: value}",
    "bool_parsing": "expected true or false",
    "bool_type": "expected true or false",
}


class LocatedError(InputError):
    """Bad input whose message already names its place."""


def canonical(name: str) -> str:
    """A key or a built-in name in one spelling: `Past-EG` is `past_eg`, `α` is `alpha`."""
    name = unicodedata.normalize("NFKC", name).strip().lower().replace("-", "_")
    if len(name) == 1 and (letter := unicodedata.name(name, "")).startswith("GREEK"):
        return letter.split()[-1].lower().replace("lamda", "lambda")
    return name


@dataclass(frozen=True)
class Entry:
    """Every scalar stays text until its meaning is known, so `1e-3`, `no` and `010` are safe."""

    value: str | list[Entry] | dict[str, Entry] | None
    place: str  # a file and line, or a command-line option
    key: str = ""

    @staticmethod
    def of(data: Any, place: str) -> Entry:
        """Python data as a document."""
        if isinstance(data, Entry):
            return data
        if isinstance(data, Mapping):
            return Entry({str(key): Entry.of(value, place) for key, value in data.items()}, place)
        if isinstance(data, list | tuple | range | np.ndarray):
            return Entry([Entry.of(value, place) for value in data], place)
        return Entry(None if data is None else str(data), place)

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: entry.plain() for key, entry in self.value.items()}
        if isinstance(self.value, list):
            return [entry.plain() for entry in self.value]
        return self.value

    def error(self, problem: str) -> InputError:
        if isinstance(self.value, str) and any(quote in self.value for quote in _SMART_QUOTES):
            problem = 'smart quotes are not quotes in YAML; retype them as straight ones (")'
        return LocatedError(": ".join(filter(None, [self.place, shorten(self.key), problem])))

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Gives this place to any bad input found inside the block."""
        try:
            yield
        except LocatedError:
            raise
        except InputError as error:
            raise self.error(str(error)) from None

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self.error(_EXPECTED["string_type"])
        return self.value

    def items(self) -> list[Entry]:
        """The entries of a list. Anything else counts as a list of one."""
        if not isinstance(self.value, list):
            return [self]
        return [replace(item, key=f"{self.key}[{i}]") for i, item in enumerate(self.value)]

    def mapping(self) -> dict[str, Entry]:
        """The entries of a mapping, under their keys as written."""
        if self.value is None:
            return {}
        if not isinstance(self.value, dict):
            raise self.error(_EXPECTED["dict_type"] + ", with a space after each colon")
        prefix = self.key and f"{self.key}."
        return {key: replace(entry, key=prefix + key) for key, entry in self.value.items()}

    def fields(self, known: Collection[str] | None = None) -> dict[str, Entry]:
        """The entries of a mapping, under canonical keys that must be among the known ones."""
        fields: dict[str, Entry] = {}
        for key, entry in self.mapping().items():
            name = canonical(key)
            if known is not None and name not in known:
                hint = "; put a space after the colon" if ":" in key else ""
                raise entry.error(unknown("key", key, known) + hint)
            if name in fields:
                raise entry.error(f"this key is also given at {fields[name].place}; keep one")
            fields[name] = entry
        return fields

    @overload
    def read(self, kind: type[Model], names: Any = None) -> Model: ...
    @overload
    def read(self, kind: Any, names: Any = None) -> Any: ...
    def read(self, kind: Any, names: Any = None) -> Any:
        """The value as a pydantic model or other type. Its numbers may use the `names`."""
        entry = self
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            keys = [field.alias or name for name, field in kind.model_fields.items()]
            given = self.fields(keys).items()  # a key with no value counts as absent
            entry = replace(self, value={key: e for key, e in given if e.value is not None})
        try:
            return _adapter(kind).validate_python(entry.plain(), context=names)
        except ValidationError as failure:
            error = failure.errors()[0]
        culprit = functools.reduce(Entry._child, error["loc"], entry)
        if error["type"] == "missing":
            step = error["loc"][-1]
            raise culprit.error(
                f"`{step}` is required; add it"
                if isinstance(step, str)
                else "add the missing value"
            )
        message = error["msg"].removeprefix("Value error, ").replace("Input should", "this should")
        raise culprit.error(_EXPECTED.get(error["type"], message))

    def _child(self, step: int | str) -> Entry:
        if isinstance(self.value, dict) and isinstance(step, str):
            return self.mapping().get(step, self)
        if isinstance(self.value, list) and isinstance(step, int) and step < len(self.value):
            return self.items()[step]
        return self


@functools.lru_cache(maxsize=256)
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
