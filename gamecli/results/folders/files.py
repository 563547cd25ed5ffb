"""Writing files whole or not at all, and moving files out of the way."""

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
from typing import IO, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamecli.errors import InputError, MachineError, notice
from gamecli.numeric import Floats

# The suffix of the temporary name that a file has while it is being written.
PARTIAL_SUFFIX = ".gamecli-partial"
# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@")
# File systems limit a name's length in bytes, and one character may take up to four.
_MAX_SLUG_CHARACTERS = 50
_MAX_SLUG_BYTES = 75


class BlockwiseArray(NamedTuple):
    """An array of float64 that is written a block at a time, and never held whole."""

    shape: tuple[int, ...]
    blocks: Iterable[Floats]  # end to end, these give the array's entries in C order


# An array that `write_arrays` can store.
WritableArray: TypeAlias = NDArray[np.generic] | BlockwiseArray


@contextmanager
def atomic_writer(path: Path) -> Iterator[IO[bytes]]:
    """Open a temporary file, which replaces `path` once the block ends and all of it is on disk.

    If anything fails, `path` is untouched, and an OSError names it rather than the temporary file.
    """
    temporary = path.with_name(f".{path.name[:40]}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        with temporary.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        rename(temporary, path, named_in_error=path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


def rename(source: Path, target: Path, named_in_error: Path) -> None:
    """Move a file to `target`, replacing any file there.

    Windows refuses that while a program has either file open, so a refusal raises a MachineError
    that asks the user to close `named_in_error`.
    """
    try:
        source.replace(target)
    except PermissionError as error:
        raise MachineError(
            f"{named_in_error}: it cannot be replaced ({error.strerror}); "
            "if another program has it open, close it there, and run the same command again"
        ) from None


def make_folder(path: Path) -> None:
    """Create a folder and any missing parents. Raise InputError if a file is in the way."""
    if any(level.is_file() for level in (path, *path.parents)):
        raise InputError(f"{path}: a file is in the way; give --out a folder")
    path.mkdir(parents=True, exist_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write text to a file atomically, as UTF-8."""
    with atomic_writer(path) as file:
        file.write(text.encode())


def write_json(path: Path, data: object, indent: int | None = None) -> None:
    """Write data to a file atomically, as strict JSON, which has no NaN or infinity."""
    write_text(path, json.dumps(data, allow_nan=False, indent=indent) + "\n")


def write_arrays(path: Path, arrays: Mapping[str, WritableArray]) -> None:
    """Write named arrays atomically to an uncompressed .npz archive, as `np.savez` would."""
    with atomic_writer(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                if isinstance(array, BlockwiseArray):
                    header = {"descr": "<f8", "fortran_order": False, "shape": array.shape}
                    np.lib.format.write_array_header_1_0(member, header)
                    member.writelines(block.astype("<f8").tobytes() for block in array.blocks)
                else:
                    np.save(member, array, allow_pickle=False)


def write_csv(path: Path, rows: Iterable[Mapping[str, object]]) -> None:
    """Write rows to a CSV file atomically. The first row's keys name the columns."""
    with atomic_writer(path) as file:
        file.writelines(line.encode() for line in csv_lines(rows))


def csv_lines(rows: Iterable[Mapping[str, object]]) -> Iterator[str]:
    """Yield the lines of a CSV file: a header of the first row's keys, then a line for each row."""
    # `writerow` returns whatever its file's `write` returns, which here is the line itself.
    writer = csv.writer(SimpleNamespace(write=lambda line: line))
    rows = iter(rows)
    first_row = next(rows, None)
    if first_row is None:
        yield writer.writerow([])
        return
    columns = list(first_row)
    yield writer.writerow(map(_escape_formula, columns))
    for row in itertools.chain([first_row], rows):
        yield writer.writerow(_escape_formula(row.get(column)) for column in columns)


def _escape_formula(value: object) -> object:
    """Return a CSV value, with an apostrophe before text that a spreadsheet would run."""
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


def slug(text: str) -> str:
    """Return text as a safe, short, non-empty part of a file name, with hyphens between words."""
    hyphenated = re.sub(r"\W+", "-", text)[:_MAX_SLUG_CHARACTERS]
    shortened = hyphenated.encode()[:_MAX_SLUG_BYTES].decode(errors="ignore")
    return shortened.strip("-") or "x"


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file's contents, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def unused_backup_folder(folder: Path) -> Path:
    """Return the first unused `earlier-N` in a folder, for files that make way but must be kept."""
    candidates = (folder / f"earlier-{number}" for number in itertools.count(1))
    return next(candidate for candidate in candidates if not os.path.lexists(candidate))


def set_aside(paths: list[Path]) -> None:
    """Move files of one folder into a new subfolder, `earlier-N`, and tell the user."""
    if not paths:
        return
    backup_folder = unused_backup_folder(paths[0].parent)
    backup_folder.mkdir()
    for path in paths:
        rename(path, backup_folder / path.name, named_in_error=path)
    notice(f"moved to {backup_folder}: {', '.join(path.name for path in paths)}")
