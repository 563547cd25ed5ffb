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

from gamecli.errors import InputError, MachineError, notice
from gamecli.numeric import Floats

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
        rename(partial, path, blamed=path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def rename(source: Path, target: Path, blamed: Path) -> None:
    """Give a file another name. Windows refuses that while a program has either file open."""
    try:
        source.replace(target)
    except PermissionError as error:
        raise MachineError(
            f"{blamed}: it cannot be replaced ({error.strerror}); if another program has it open, "
            "close it there, and run the same command again"
        ) from None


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


def next_aside(folder: Path) -> Path:
    """Return an unused place within a folder, for files that make way but must be kept."""
    places = (folder / f"earlier-{number}" for number in itertools.count(1))
    return next(place for place in places if not os.path.lexists(place))


def set_aside(paths: list[Path]) -> None:
    """Moves files of one folder into a new one within it, and says so."""
    if not paths:
        return
    (aside := next_aside(paths[0].parent)).mkdir()
    for path in paths:
        rename(path, aside / path.name, blamed=path)
    notice(f"moved to {aside}: {', '.join(path.name for path in paths)}")
