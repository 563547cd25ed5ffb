"""Each figure and page that gamecli writes holds a seal: a digest of its own name and bytes.

So gamecli knows its own untouched files wherever they are, and replaces no others.
"""

import hashlib
import itertools
import json
import re
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gamecli.errors import InputError, notice
from gamecli.results.folders import files

SIGNATURE = "made by gamecli"
IMAGES = (".png", ".pdf", ".svg", ".gif")

_DIGITS = 16
_SEAL = re.compile(rb"gamecli-seal-([0-9a-f]*)-(named|default)-([0-9a-f]{16})")
_REMEDY = "choose another --out, or add --force"


class Seal(NamedTuple):
    results: str  # the start of their hash
    is_named: bool  # by the user
    is_intact: bool


def blank(results: str = "", is_named: bool = False) -> str:
    """The text to put in a file, for `write` to complete."""
    return f"gamecli-seal-{results}-{'named' if is_named else 'default'}-{'0' * _DIGITS}"


def _digest(path: Path, data: bytes, seal: re.Match[bytes]) -> bytes:
    # A PNG has the checksum of the seal's chunk just after it.
    rest = data[: seal.start(3)], data[seal.end() + 4 * (path.suffix == ".png") :]
    return hashlib.sha256(b"".join([path.name.encode(), *rest])).hexdigest()[:_DIGITS].encode()


def write(path: Path, data: bytes) -> None:
    seal, sealed = _SEAL.search(data), bytearray(data)
    assert seal
    sealed[seal.start(3) : seal.end()] = _digest(path, data, seal)
    if path.suffix == ".png":
        chunk = sealed[data.rindex(b"tEXt", 0, seal.start()) : seal.end()]
        sealed[seal.end() : seal.end() + 4] = zlib.crc32(chunk).to_bytes(4)
    with files.atomically(path) as file:
        file.write(sealed)


def seal_on(path: Path) -> Seal | None:
    """What a file says of itself. One from before there were seals has a broken one."""
    data = path.read_bytes() if path.is_file() else b""
    if seal := _SEAL.search(data):
        return Seal(seal[1].decode(), seal[2] == b"named", seal[3] == _digest(path, data, seal))
    return Seal("", False, False) if SIGNATURE.encode() in data else None


def is_replaceable(path: Path, is_named: bool = False) -> bool:
    """What the user named gives way only to a file that is named so again."""
    seal = seal_on(path)
    return not path.exists() or bool(seal and seal.is_intact and is_named >= seal.is_named)


def refuse_others(paths: Iterable[Path], remedy: str = _REMEDY) -> None:
    for path in paths:
        if path.exists() and not seal_on(path):
            raise not_ours(path, remedy)


def not_ours(path: Path, remedy: str = _REMEDY) -> InputError:
    return InputError(f"{path}: gamecli did not write this, or it has been edited; {remedy}")


def place_for(path: Path, is_named: bool) -> Path:
    """The path, or a numbered one beside it if what is there must be kept."""
    beside = (path.with_stem(f"{path.stem}-new{n if n > 1 else ''}") for n in itertools.count(1))
    place = next(p for p in itertools.chain([path], beside) if is_replaceable(p, is_named))
    if place != path:
        notice(f"{path} may hold your own work, so it stays; the new figure is {place.name}")
    return place


def write_document(path: Path, text: str) -> None:
    """A page or a report, whose name is fixed. An edited one is kept in a folder beside it."""
    if not is_replaceable(path):
        files.set_aside([path])
    write(path, text.encode())


def write_report(path: Path, data: Mapping[str, Any]) -> None:
    report = {"about": SIGNATURE, "seal": blank(), **data}
    write_document(path, json.dumps(report, allow_nan=False, indent=1) + "\n")
