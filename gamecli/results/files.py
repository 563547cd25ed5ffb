"""Writing files whole or not at all."""

import csv
import hashlib
import itertools
import json
import os
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any, NamedTuple

import numpy as np

from gamecli.errors import InputError, notice
from gamecli.programs.numeric import Floats

PARTIAL = ".gamecli-partial"


class Blocks(NamedTuple):
    """An array of float64 that is written a block at a time, and never held whole."""

    shape: tuple[int, ...]
    blocks: Iterable[Floats]


@contextmanager
def atomically(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once all of it is on disk."""
    partial = path.with_name(f".{path.name[:40]}.{os.getpid()}{PARTIAL}")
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
    """As `np.savez` does."""
    with atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                if not isinstance(array, Blocks):
                    np.save(member, array, allow_pickle=False)
                    continue
                header = {"descr": "<f8", "fortran_order": False, "shape": array.shape}
                np.lib.format.write_array_header_1_0(member, header)
                member.writelines(block.astype("<f8").tobytes() for block in array.blocks)


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    with atomically(path) as file:
        file.writelines(line.encode() for line in csv_lines(rows))


def csv_lines(rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """The first row names the columns."""
    rows = iter(rows)
    first = list(itertools.islice(rows, 1))
    columns = [column for row in first for column in row]
    writer = csv.writer(SimpleNamespace(write=lambda line: line))
    yield writer.writerow(map(_as_text, columns))
    for row in itertools.chain(first, rows):
        yield writer.writerow(_as_text(row.get(column)) for column in columns)


def _as_text(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running a label as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@") else value


def slug(text: str) -> str:
    """Text as one safe part of a file name, short in bytes."""
    words = re.sub(r"\W+", "-", text)[:50]
    return words.encode()[:75].decode(errors="ignore").strip("-") or "x"


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def set_aside(paths: list[Path]) -> Path | None:
    """Moves files of one folder into a new one within it, and says so."""
    if not paths:
        return None
    names = (f"earlier-{number}" for number in itertools.count(1))
    aside = next(place for place in map(paths[0].with_name, names) if not place.exists())
    aside.mkdir()
    for path in paths:
        path.rename(aside / path.name)
    notice(f"moved to {aside}: {', '.join(path.name for path in paths)}")
    return aside
