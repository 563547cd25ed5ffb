"""Getting at a file's bytes: decompressing them within the limit on size, and decoding text."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from gamecli import limits
from gamecli.errors import InputError

_DECOMPRESSORS: dict[str, Callable[[BinaryIO], io.BufferedIOBase]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
# So many bytes are decompressed between one check of the limit on size and the next.
_BLOCK_BYTES = 2**18


def read_decompressed(path: Path) -> tuple[bytes, str]:
    """Return a file's bytes, decompressed if need be, and the suffix that names their format.

    For `table.CSV.gz` that suffix is `.csv`. Raise InputError if the file or its expansion is past
    the limit on bytes.
    """
    limits.DATA_BYTES.check(path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix not in _DECOMPRESSORS:
        return path.read_bytes(), suffix
    expanded = io.BytesIO()
    with path.open("rb") as compressed, _DECOMPRESSORS[suffix](compressed) as file:
        try:
            while block := file.read(_BLOCK_BYTES):
                expanded.write(block)
                if expanded.tell() > limits.DATA_BYTES.maximum:
                    raise InputError(
                        limits.DATA_BYTES.excess_message(remedy="it expands past that")
                    )
        except (OSError, EOFError, zlib.error, lzma.LZMAError):
            raise InputError(f"this is not a {suffix} file, or it is damaged") from None
    return expanded.getvalue(), Path(path.stem).suffix.lower()


def check_unzipped_size(content: bytes) -> None:
    """Raise InputError if a member of a zip archive expands past the limit on bytes."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.DATA_BYTES.check(max((member.file_size for member in archive.infolist()), default=0))


def as_utf8(content: bytes, encoding: str | None) -> bytes:
    """Return encoded text as UTF-8, with no byte-order mark, and with line feeds between lines.

    An encoding of None means UTF-8. Raise InputError if the bytes are not text in that encoding.
    """
    try:
        if encoding or not content.isascii():
            content = content.decode(encoding or "utf-8").encode()
    except LookupError:
        raise InputError(f"unknown `encoding` {encoding!r}; give one such as cp1252") from None
    except UnicodeError:
        raise _not_text_error(encoding) from None
    if b"\0" in content:
        raise _not_text_error(encoding)
    content = content.removeprefix(codecs.BOM_UTF8)
    if b"\r" in content:
        return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content


def _not_text_error(encoding: str | None) -> InputError:
    """Return the error for a file that is not text in this encoding, or in UTF-8 if it is None."""
    return InputError(
        f"this is not {encoding or 'UTF-8'} text; save it as UTF-8, or give its `encoding`, "
        "such as cp1252 or utf-16"
    )
