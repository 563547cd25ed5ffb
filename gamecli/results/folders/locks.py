"""The lock by which one command at a time holds a folder."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from gamecli.errors import MachineError

# This is Linux's internal code, which some cluster file systems let out. `errno` lacks it.
_ENOTSUPP = 524
# The errors by which a file system says that it cannot lock files.
_LOCKS_UNSUPPORTED_ERRNOS = (
    errno.ENOSYS,
    errno.ENOLCK,
    errno.EOPNOTSUPP,
    errno.ENOTSUP,
    errno.EINVAL,
    _ENOTSUPP,
)


class FolderBusyError(MachineError):
    """Another command holds the folder's lock."""


@contextmanager
def locked(folder: Path, seconds_to_wait: float) -> Iterator[None]:
    """Hold a folder's exclusive lock until the block ends, or until the process dies.

    Raise FolderBusyError if another command still holds it after the wait, and MachineError if the
    file system cannot lock files.
    """
    try:
        lock = FileLock(folder / ".gamecli-lock", fallback_to_soft=False).acquire(seconds_to_wait)
    except Timeout:
        raise FolderBusyError(
            f"{folder}: another gamecli is writing here; wait for it, or choose another --out"
        ) from None
    except OSError as error:
        if error.errno not in _LOCKS_UNSUPPORTED_ERRNOS:
            raise
        raise MachineError(
            f"{folder}: this file system cannot lock files; choose an --out on one that can"
        ) from None
    with lock:
        yield


def is_read_only(folder: Path) -> bool:
    """Return whether a folder exists and this process may not write to it."""
    return folder.is_dir() and not os.access(folder, os.W_OK)
