"""The cache of machine code on disk. Nothing that goes wrong with it costs more than time.

Each file is named by its key, and starts with a digest of that key and of its code. A file is
written aside and then renamed, so jobs that share the folder see it whole or not at all.
"""

import hashlib
import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

# This environment variable names another folder for the cache. If it is empty, nothing is cached.
FOLDER_VARIABLE = "GAMECLI_CACHE"
_MAX_BYTES = 200_000_000
_MAX_FILES = 2000
_PREFIX = "gamecli-code-"  # Only files with this prefix are ever removed.
_DIGEST_BYTES = hashlib.sha256().digest_size


def load(key: str) -> bytes | None:
    """Return the code that is stored under a key, or None if it is missing or damaged."""
    with suppress(OSError):
        if folder := _private_folder():
            path = folder / f"{_PREFIX}{key}"
            stored = path.read_bytes()
            digest, code = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
            if digest == _digest(key, code):
                with suppress(OSError):
                    os.utime(path)  # This marks the file as recently used.
                return code
    return None


def store(key: str, code: bytes) -> None:
    """Store code under a key if that is possible, and keep the cache within its bounds."""
    with suppress(OSError):
        if folder := _private_folder():
            handle, temporary = tempfile.mkstemp(prefix=_PREFIX, dir=folder)
            try:
                with os.fdopen(handle, "wb") as file:
                    file.write(_digest(key, code) + code)
                Path(temporary).replace(folder / f"{_PREFIX}{key}")
            finally:
                Path(temporary).unlink(missing_ok=True)
            _remove_least_recently_used(folder)


def _digest(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def _private_folder() -> Path | None:
    """Return the cache's folder, made if need be, or None if there is to be no cache.

    The code in it will be run, so a folder that another user owns or can write to is not used.
    """
    chosen = os.environ.get(FOLDER_VARIABLE)
    if chosen == "":
        return None
    folder = Path(chosen or platformdirs.user_cache_dir("gamecli")).expanduser()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.name != "posix":
        return folder
    status = folder.stat()
    is_shared = status.st_uid != os.getuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return None if is_shared else folder


def _remove_least_recently_used(folder: Path) -> None:
    """Remove the files that were used longest ago, until the rest are within the bounds."""
    files = []
    for path in folder.glob(f"{_PREFIX}*"):
        with suppress(FileNotFoundError):  # Another job may be removing files too.
            status = path.stat()
            files.append((status.st_mtime, status.st_size, path))
    total_bytes = 0
    for count, (_, size, path) in enumerate(sorted(files, reverse=True), 1):
        total_bytes += size
        if total_bytes > _MAX_BYTES or count > _MAX_FILES:
            path.unlink(missing_ok=True)
