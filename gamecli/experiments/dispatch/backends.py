"""Where tasks run. A backend yields each task's key and result as it finishes."""

import copy
import io
import itertools
import logging
import pickle
import queue
import threading
import warnings
from collections.abc import Callable, Generator, Iterable
from concurrent import futures
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

from gamecli.errors import InputError, MachineError, notice
from gamecli.programs.ir.data import Data, Matrix
from gamecli.progress import Cancelled, Monitor

_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_COUNTS = 1  # of a cluster's workers, while no task finishes


class Task(NamedTuple):
    work: Callable[[Monitor], Any]
    amount: float  # of the progress that it stands for


Tasks: TypeAlias = Iterable[tuple[Any, Task]]
Finished: TypeAlias = Generator[tuple[Any, Any], None, None]
Backend: TypeAlias = Callable[[Tasks, Monitor], Finished]


def threads(count: int) -> Backend:
    """Compiled kernels release the interpreter's lock, and threads share one compilation."""

    def backend(tasks: Tasks, monitor: Monitor) -> Finished:
        tasks, cancelled = iter(tasks), threading.Event()
        monitor = replace(monitor, is_cancelled=cancelled.is_set)
        running: dict[futures.Future[Any], Any] = {}
        with futures.ThreadPoolExecutor(count) as pool:
            try:
                while True:
                    for key, task in itertools.islice(tasks, count + 1 - len(running)):
                        running[pool.submit(task.work, monitor)] = key
                    if not running:
                        return
                    # The timeout lets Ctrl-C through on Windows.
                    for done in futures.wait(running, 0.5, futures.FIRST_COMPLETED).done:
                        yield running.pop(done), done.result()
            finally:
                cancelled.set()

    return backend


def cluster(address: str) -> Backend:
    """A dask.distributed scheduler. It reruns the tasks of a worker that dies."""
    try:
        import distributed
    except ImportError:
        raise MachineError("--scheduler needs dask; run pip install distributed") from None
    try:
        distributed.comm.get_address_host_port(address, strict=False)
    except ValueError:
        raise InputError(f"--scheduler {address}: write it as tcp://HOST:PORT") from None
    for chatty in ("distributed", "tornado", "asyncio"):
        logging.getLogger(chatty).setLevel(logging.CRITICAL)

    def backend(tasks: Tasks, monitor: Monitor) -> Finished:
        try:
            client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except OSError:
            raise MachineError(f"no dask scheduler answers at {address}; check it") from None
        tasks = iter(tasks)
        running: dict[Any, tuple[Any, float]] = {}
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        sent: dict[Data, Any] = {}  # each array goes once, and the workers pass it on
        had_workers = True
        with client, warnings.catch_warnings():  # closing the client withdraws its tasks
            warnings.filterwarnings("ignore", "Sending large graph")
            while True:
                try:
                    room = 2 * (workers := sum(client.nthreads().values())) + 8 - len(running)
                    for key, task in itertools.islice(tasks, max(room, 0)):
                        work, needed = _without_data(task.work)
                        for data in (data for data in needed if data not in sent):
                            sent[data] = client.submit(copy.copy, data.held, pure=False)
                        future = client.submit(_on_worker, work, *map(sent.get, needed), pure=False)
                        running[future] = key, task.amount
                        future.add_done_callback(finished.put)
                    if not running:
                        return
                    monitor.announce("" if workers else "waiting for workers")
                    if had_workers and not workers:
                        notice(f"the scheduler at {address} has no workers; waiting for one")
                    had_workers = bool(workers)
                    result = (done := finished.get(timeout=_SECONDS_BETWEEN_COUNTS)).result()
                except queue.Empty:
                    continue
                except Exception as error:
                    reason = f"{type(error).__name__}: {error}".splitlines()[0]
                    raise MachineError(
                        f"the cluster failed ({reason}); the same command resumes"
                    ) from None
                key, amount = running.pop(done)
                monitor.advance(amount)
                yield key, result

    return backend


def _without_data(work: Callable[[Monitor], Any]) -> tuple[bytes, list[Data]]:
    """The work pickled, with each constant array as its place in the list."""
    needed: dict[Data, int] = {}

    class Pickler(pickle.Pickler):
        def persistent_id(self, x: Any) -> Any:
            return (needed.setdefault(x, len(needed)), x.digest) if isinstance(x, Data) else None

    Pickler(stream := io.BytesIO()).dump(work)
    return stream.getvalue(), list(needed)


def _on_worker(pickled: bytes, *arrays: Matrix) -> Any:
    """dask cannot stop a running task, so the task asks its worker whether it is still wanted."""
    import distributed

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: Any) -> Data:
            return Data.of(arrays[place[0]], place[1])

    work, worker = Unpickler(io.BytesIO(pickled)).load(), distributed.get_worker()
    own = worker.state.tasks[worker.get_current_task()]
    try:
        return work(Monitor(is_cancelled=lambda: own.state == "cancelled"))
    except Cancelled:
        raise distributed.Reschedule from None  # in case it is wanted again after all
