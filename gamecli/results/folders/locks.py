"""The lock by which one command at a time holds a folder."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from gamecli.errors import MachineError

_ENOTSUPP = 524  # Linux's own code, which some cluster file systems let out; `errno` lacks it
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL, _ENOTSUPP)


class Busy(MachineError):
    """Another command holds the folder."""


@contextmanager
def locked(folder: Path, seconds_to_wait: float) -> Iterator[None]:
    """Hold a folder until the block ends. The system frees the lock if the process dies."""
    try:
        lock = FileLock(folder / ".gamecli-lock", fallback_to_soft=False).acquire(seconds_to_wait)
    except Timeout:
        raise Busy(
            f"{folder}: another gamecli is writing here; wait for it, or choose another --out"
        ) from None
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        raise MachineError(
            f"{folder}: this file system cannot lock files; choose an --out on one that can"
        ) from None
    with lock:
        yield


def is_read_only(folder: Path) -> bool:
    return folder.is_dir() and not os.access(folder, os.W_OK)
