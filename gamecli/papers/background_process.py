"""Work in a second process, which ends when the command does."""

import multiprocessing
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.process import BaseProcess

from gamecli.experiments.dispatch.cores import limit_threads


@dataclass(frozen=True)
class BackgroundProcess:
    """A handle on a function that is being run in another process."""

    process: BaseProcess

    def is_running(self) -> bool:
        return self.process.is_alive()

    def wait_for_success(self) -> bool:
        """Wait for the process to end, and return whether its work succeeded.

        The process prints no error, so to see why it failed, do the work again in this one.
        """
        self.process.join()
        return self.process.exitcode == 0


@contextmanager
def background_process(work: Callable[..., object], *args: object) -> Iterator[BackgroundProcess]:
    """Start `work(*args)` in a new process of one thread, and end that when the block does."""
    # Unpickling makes the slow imports. Pickling by hand moves them inside `_run_silently`, so
    # that an interrupt during them prints no traceback either.
    task = pickle.dumps((work, args))
    process = multiprocessing.get_context("spawn").Process(target=_run_silently, args=(task,))
    with limit_threads(1):
        process.start()
    try:
        yield BackgroundProcess(process)
    finally:
        process.terminate()
        process.join()


def _run_silently(task: bytes) -> None:
    """Call a pickled (function, arguments) pair. On any failure, exit with 1 and no traceback."""
    try:
        work, args = pickle.loads(task)
        work(*args)
    except (Exception, KeyboardInterrupt):
        sys.exit(1)
