"""A file's bytes: decompressed, and as UTF-8 text."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gamecli import limits
from gamecli.errors import InputError

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_BLOCK = 2**18  # bytes


def contents_of(path: Path) -> tuple[bytes, str]:
    """Return a file's bytes and the suffix that names their format, after any decompression."""
    limits.DATA_BYTES.check(path.stat().st_size)
    if (suffix := path.suffix.lower()) not in _OPENERS:
        return path.read_bytes(), suffix
    expanded = io.BytesIO()
    with path.open("rb") as raw, _OPENERS[suffix](raw) as file:
        try:
            while block := file.read(_BLOCK):
                if expanded.write(block) and expanded.tell() > limits.DATA_BYTES.most:
                    raise InputError(limits.DATA_BYTES.excess(remedy="it expands past that"))
        except (OSError, EOFError, zlib.error, lzma.LZMAError):
            raise InputError(f"this is not a {suffix} file, or it is damaged") from None
    return expanded.getvalue(), Path(path.stem).suffix.lower()


def check_archive(content: bytes) -> None:
    """Refuse a zip archive that expands past the limit on bytes."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.DATA_BYTES.check(max((member.file_size for member in archive.infolist()), default=0))


def as_utf8(content: bytes, encoding: str | None) -> bytes:
    """Return text as UTF-8, with no byte-order mark, and with a line feed after each line."""
    try:
        if encoding or not content.isascii():
            content = content.decode(encoding or "utf-8").encode()
    except LookupError:
        raise InputError(f"unknown `encoding` {encoding!r}; give one such as cp1252") from None
    except UnicodeError:
        raise _not_text(encoding) from None
    if b"\0" in content:
        raise _not_text(encoding)
    content = content.removeprefix(codecs.BOM_UTF8)
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def _not_text(encoding: str | None) -> InputError:
    return InputError(
        f"this is not {encoding or 'UTF-8'} text; save it as UTF-8, or give its `encoding`, "
        "such as cp1252 or utf-16"
    )
