"""Writing files whole or not at all."""

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from gamecli.errors import InputError

PARTIAL = ".gamecli-partial"
# Every figure and page says this in its first or last bytes, so we know what we may overwrite.
SIGNATURE = "made by gamecli"
IMAGES = (".png", ".pdf", ".svg", ".gif")
_REMEDY = "choose another --out, or add --force"


@contextmanager
def atomically(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once all of it is on disk."""
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def make_folder(path: Path) -> None:
    if any(place.is_file() for place in (path, *path.parents)):
        raise InputError(f"{path}: a file is in the way; give --out a folder")
    path.mkdir(parents=True, exist_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomically(path) as file:
        file.write(text.encode())


def write_json(path: Path, data: Any, indent: int | None = None) -> None:
    write_text(path, json.dumps(data, allow_nan=False, indent=indent) + "\n")


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with atomically(path) as file:
        np.savez(file, **arrays)


def write_csv(path: Path, columns: list[str], rows: Iterable[Mapping[str, Any]]) -> None:
    with atomically(path) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        writer = csv.DictWriter(text, columns)
        writer.writeheader()
        writer.writerows({key: _as_text(value) for key, value in row.items()} for row in rows)
        text.detach()


def _as_text(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running a label as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@") else value


def slug(text: str) -> str:
    """Text as one safe part of a file name."""
    return re.sub(r"\W+", "-", text)[:50].strip("-") or "x"


def is_signed(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(4096)
        file.seek(max(0, path.stat().st_size - 65536))
        return SIGNATURE.encode() in head + file.read()


def check_replaceable(paths: Iterable[Path], remedy: str = _REMEDY) -> None:
    for path in paths:
        if path.exists() and not is_signed(path):
            raise not_ours(path, remedy)


def not_ours(path: Path, remedy: str = _REMEDY) -> InputError:
    return InputError(f"{path}: gamecli did not write this; {remedy}")
