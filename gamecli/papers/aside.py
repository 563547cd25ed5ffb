"""Work in a second process, which ends when the command does."""

import multiprocessing
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def aside(work: Callable[..., object], *args: Any) -> Iterator[Callable[[], bool]]:
    """Gives a function that waits, and says whether it worked. If not, do it again to see why."""
    task = pickle.dumps((work, args))  # so that its slow imports are inside `_quietly` too
    process = multiprocessing.get_context("spawn").Process(target=_quietly, args=(task,))
    process.start()

    def has_worked() -> bool:
        process.join()
        return process.exitcode == 0

    try:
        yield has_worked
    finally:
        process.terminate()
        process.join()


def _quietly(task: bytes) -> None:
    try:
        work, args = pickle.loads(task)
        work(*args)
    except (Exception, KeyboardInterrupt):
        sys.exit(1)
