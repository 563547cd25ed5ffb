"""A backend for tasks in pure Python, which hold the interpreter's lock and so need processes.

This process works through the tasks itself. After a second, helpers start and take tasks from
the same queue. Their results are handed on between this process's own tasks. Nothing depends on a
helper: a task that one fails at goes back to the queue, so any true error is raised here.

`multiprocessing` does not suit. A fork would inherit the folder's lock, and a spawned process runs
the user's script again, and cannot be sent a function from a notebook.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple, NoReturn

from gamecli.errors import MachineError, notice, shorten
from gamecli.experiments.dispatch.backends import Backend, Finished, Task, Tasks
from gamecli.progress import UNWATCHED, Monitor

_SECONDS_ALONE = 1.0  # about what it takes a helper to start
_SECONDS_BETWEEN_LOOKS = 0.1


class _Failure(NamedTuple):
    reason: str


@dataclass
class _Queues:
    waiting: deque[tuple[Any, Task]]
    finished: queue.SimpleQueue[tuple[Any, Task, Any]] = field(default_factory=queue.SimpleQueue)
    failures: list[str] = field(default_factory=list)
    closed: threading.Event = field(default_factory=threading.Event)


def processes(count: int, shared: object) -> Backend:
    """Return a backend of up to `count` processes, this one included.

    `shared` is what the tasks have in common. Each helper is sent it once, before any task.
    """

    def backend(tasks: Tasks, monitor: Monitor) -> Finished:
        queues = _Queues(deque(tasks))
        left, has_told = len(queues.waiting), False
        helpers = [_Helper(shared, queues) for _ in range(min(count, left) - 1)]
        try:
            for helper in helpers:
                helper.start()
            for _ in range(left):
                key, task, result = _next_finished(queues, monitor)
                if queues.failures and not has_told:
                    has_told = True
                    notice(f"a helper process failed ({queues.failures[0]}); the work goes on")
                monitor.advance(task.amount)
                yield key, result
        finally:
            queues.closed.set()
            for helper in helpers:
                helper.end()

    return backend


def _next_finished(queues: _Queues, monitor: Monitor) -> tuple[Any, Task, Any]:
    """Return a helper's result if one is ready. Otherwise do a task, or wait for the last ones."""
    while True:
        with suppress(queue.Empty):
            return queues.finished.get(timeout=0 if queues.waiting else _SECONDS_BETWEEN_LOOKS)
        if taken := _take(queues):
            key, task = taken
            return key, task, task.work(monitor)


def _take(queues: _Queues) -> tuple[Any, Task] | None:
    try:
        return queues.waiting.popleft()
    except IndexError:
        return None


class _Helper(threading.Thread):
    """A thread that starts one process, and feeds it tasks through a pipe."""

    def __init__(self, shared: object, queues: _Queues) -> None:
        super().__init__(daemon=True)
        self.shared, self.queues = shared, queues
        self.process: subprocess.Popen[bytes] | None = None

    def run(self) -> None:
        if self.queues.closed.wait(_SECONDS_ALONE) or not self.queues.waiting:
            return
        try:
            with subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            ) as self.process:
                assert self.process.stdin and self.process.stdout
                if not self.queues.closed.is_set():
                    self._feed(self.process.stdin, self.process.stdout)
        except (EOFError, BrokenPipeError):
            self.queues.failures.append("it ended early")
        except Exception as error:
            self.queues.failures.append(shorten(str(error), 200))

    def _feed(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        import cloudpickle  # type: ignore[import-untyped]

        # One pickler serves all the requests, so it refers to `shared` without sending it again.
        pickler = cloudpickle.Pickler(requests)

        def ask(request: object) -> Any:
            pickler.dump(request)
            requests.flush()
            if isinstance(reply := pickle.load(replies), _Failure):
                raise MachineError(reply.reason)
            return reply

        ask(self.shared)
        while taken := _take(self.queues):
            key, task = taken
            try:
                self.queues.finished.put((key, task, ask(task.work)))
            except BaseException:
                self.queues.waiting.appendleft(taken)
                raise

    def end(self) -> None:
        if self.process:
            self.process.kill()
        if self.is_alive():
            self.join()


def serve() -> NoReturn:
    """Do a helper's tasks, until its pipe closes. So it ends even if the command is killed."""
    # What a plugin prints or reads must not touch the pipes.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for descriptor in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    tasks: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def reply(result: object) -> None:
        replies.write(pickle.dumps(result))
        replies.flush()

    def listen() -> None:
        try:
            while True:
                tasks.put(unpickler.load())
        finally:
            os._exit(0)

    try:
        (unpickler := pickle.Unpickler(requests)).load()
        threading.Thread(target=listen, daemon=True).start()
        reply(None)
        while True:
            reply(tasks.get()(UNWATCHED))
    except Exception as error:
        reply(_Failure(str(error) or type(error).__name__))
    finally:
        os._exit(1)
