"""Work in a second process, which ends when the command does."""

import multiprocessing
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from typing import Any

from gamecli.experiments.dispatch.cores import limited_to


@dataclass(frozen=True)
class Background:
    process: BaseProcess

    def is_running(self) -> bool:
        return self.process.is_alive()

    def has_worked(self) -> bool:
        """Wait for the work, and return whether it was done. If not, do it again to see why."""
        self.process.join()
        return self.process.exitcode == 0


@contextmanager
def background_process(work: Callable[..., object], *args: Any) -> Iterator[Background]:
    """Start the work in a process of one thread, and end that when the block does."""
    task = pickle.dumps((work, args))  # so that its slow imports are inside `_quietly` too
    process = multiprocessing.get_context("spawn").Process(target=_quietly, args=(task,))
    with limited_to(1):
        process.start()
    try:
        yield Background(process)
    finally:
        process.terminate()
        process.join()


def _quietly(task: bytes) -> None:
    try:
        work, args = pickle.loads(task)
        work(*args)
    except (Exception, KeyboardInterrupt):
        sys.exit(1)
