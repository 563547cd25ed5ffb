"""Backends, which run tasks on this machine's threads or on a dask cluster."""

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
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

from gamecli.errors import InputError, MachineError, notice
from gamecli.programs.ir.data import Data, Matrix
from gamecli.progress import Cancelled, Monitor

if TYPE_CHECKING:
    from distributed import Client, Future

# How long to wait for a dask scheduler to answer.
_SECONDS_TO_CONNECT = 10
# While no task finishes, a cluster's workers are counted again after this long.
_SECONDS_BETWEEN_WORKER_COUNTS = 1
# A wait for threads wakes this often, which lets Ctrl-C through on Windows.
_SECONDS_BETWEEN_WAKES = 0.5
# A cluster is given this many tasks at a time for each of its threads,
_TASKS_PER_CLUSTER_THREAD = 2
# and this many more.
_SPARE_CLUSTER_TASKS = 8

Key = TypeVar("Key")  # what the caller knows a task by, such as the path for its result
Result = TypeVar("Result")


class Task(NamedTuple, Generic[Result]):
    """A piece of work for a backend to run."""

    work: Callable[[Monitor], Result]
    amount: float  # how much of the total progress it stands for


KeyedTasks: TypeAlias = Iterable[tuple[Key, Task[Result]]]
KeyedResults: TypeAlias = Generator[tuple[Key, Result], None, None]


class Backend(Protocol):
    """A way of running tasks, such as on threads, on processes or on a cluster."""

    def __call__(
        self, tasks: KeyedTasks[Key, Result], monitor: Monitor
    ) -> KeyedResults[Key, Result]:
        """Run the tasks, and yield each one's key and result as it finishes, in any order.

        Closing the generator cancels the tasks that are left.
        """


def thread_backend(thread_count: int) -> Backend:
    """Return a backend that runs tasks on a pool of so many threads.

    Threads suit compiled kernels, which release the interpreter's lock and are compiled only once.
    """

    def run_on_threads(
        tasks: KeyedTasks[Key, Result], monitor: Monitor
    ) -> KeyedResults[Key, Result]:
        """Run tasks on a pool of threads, and yield each one's key and result as it finishes.

        Tasks are drawn lazily, one ahead of the threads. If the generator is closed or a task
        fails, the monitor tells the running tasks to end.
        """
        tasks = iter(tasks)
        cancelled = threading.Event()
        monitor = replace(monitor, is_cancelled=cancelled.is_set)
        running: dict[futures.Future[Result], Key] = {}
        with futures.ThreadPoolExecutor(thread_count) as pool:
            try:
                while True:
                    for key, task in itertools.islice(tasks, thread_count + 1 - len(running)):
                        running[pool.submit(task.work, monitor)] = key
                    if not running:
                        return
                    done, _ = futures.wait(running, _SECONDS_BETWEEN_WAKES, futures.FIRST_COMPLETED)
                    for future in done:
                        yield running.pop(future), future.result()
            finally:
                cancelled.set()

    return run_on_threads


def cluster_backend(address: str) -> Backend:
    """Return a backend that runs tasks on the dask.distributed scheduler at this address.

    A missing dask or a malformed address is refused at once, but nothing connects until there are
    tasks to run. The scheduler runs again the tasks of a worker that dies.
    """
    try:
        import distributed
    except ImportError:
        raise MachineError("--scheduler needs dask; run pip install distributed") from None
    try:
        distributed.comm.get_address_host_port(address, strict=False)
    except ValueError:
        raise InputError(f"--scheduler {address}: write it as tcp://HOST:PORT") from None
    for noisy_logger in ("distributed", "tornado", "asyncio"):
        logging.getLogger(noisy_logger).setLevel(logging.CRITICAL)

    def run_on_cluster(
        tasks: KeyedTasks[Key, Result], monitor: Monitor
    ) -> KeyedResults[Key, Result]:
        """Connect to the dask scheduler, and yield each task's key and result as it finishes."""
        try:
            client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except OSError:
            raise MachineError(f"no dask scheduler answers at {address}; check it") from None
        with client, warnings.catch_warnings():  # Closing the client withdraws its tasks.
            warnings.filterwarnings("ignore", "Sending large graph")
            yield from _run_through_client(client, address, tasks, monitor)

    return run_on_cluster


def _run_through_client(
    client: "Client", address: str, tasks: KeyedTasks[Key, Result], monitor: Monitor
) -> KeyedResults[Key, Result]:
    """Keep a dask cluster supplied with tasks, and yield each one's key and result as it finishes.

    Tasks are drawn lazily, a few more than the cluster has threads. If it has no workers, the user
    is told, and this waits for one. Any failure, a task's own included, raises MachineError.
    """
    tasks = iter(tasks)
    running: dict[Future, tuple[Key, float]] = {}  # each task's key and amount of progress
    finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
    sent_arrays: dict[Data, Future] = {}
    had_workers = True
    while True:
        try:
            worker_threads = sum(client.nthreads().values())
            capacity = _TASKS_PER_CLUSTER_THREAD * worker_threads + _SPARE_CLUSTER_TASKS
            for key, task in itertools.islice(tasks, max(capacity - len(running), 0)):
                future = _submit(client, task.work, sent_arrays)
                running[future] = key, task.amount
                future.add_done_callback(finished.put)
            if not running:
                return
            has_workers = worker_threads > 0
            monitor.announce("" if has_workers else "waiting for workers")
            if had_workers and not has_workers:
                notice(f"the scheduler at {address} has no workers; waiting for one")
            had_workers = has_workers
            done = finished.get(timeout=_SECONDS_BETWEEN_WORKER_COUNTS)
            result = done.result()
        except queue.Empty:
            continue
        except Exception as error:
            reason = f"{type(error).__name__}: {error}".splitlines()[0]
            raise MachineError(f"the cluster failed ({reason}); the same command resumes") from None
        key, amount = running.pop(done)
        monitor.advance(amount)
        yield key, result


def _submit(
    client: "Client", work: Callable[[Monitor], object], sent_arrays: "dict[Data, Future]"
) -> "Future":
    """Submit work to a dask cluster, and return the future of its result.

    Each constant array in the work goes to the cluster only once, and the workers pass it on.
    `sent_arrays` has the futures of those that have gone, and new ones are added to it.
    """
    pickled_work, arrays = _pickle_without_arrays(work)
    for array in arrays:
        if array not in sent_arrays:
            sent_arrays[array] = client.submit(copy.copy, array.dense_or_sparse, pure=False)
    array_futures = [sent_arrays[array] for array in arrays]
    return client.submit(_run_on_worker, pickled_work, *array_futures, pure=False)


def _pickle_without_arrays(work: Callable[[Monitor], object]) -> tuple[bytes, list[Data]]:
    """Pickle work without its constant arrays, and return the pickle and a list of those arrays.

    In the pickle each array is replaced by its index in that list, and its digest.
    """
    index_of_array: dict[Data, int] = {}

    class ArrayOmittingPickler(pickle.Pickler):
        """A pickler that stores a reference in the place of each constant array."""

        def persistent_id(self, pickled: object) -> tuple[int, str] | None:
            """Return a constant array's index and digest, or None to pickle an object as usual."""
            if not isinstance(pickled, Data):
                return None
            return index_of_array.setdefault(pickled, len(index_of_array)), pickled.digest

    stream = io.BytesIO()
    ArrayOmittingPickler(stream).dump(work)
    return stream.getvalue(), list(index_of_array)


def _run_on_worker(pickled_work: bytes, *arrays: Matrix) -> object:
    """Unpickle work on a dask worker, with the arrays that were sent apart, and return its result.

    dask cannot stop a running task, so the work's monitor asks the worker if it is still wanted.
    """
    import distributed

    class ArrayRestoringUnpickler(pickle.Unpickler):
        """An unpickler that puts a constant array in the place of each reference to one."""

        def persistent_load(self, reference: tuple[int, str]) -> Data:
            """Return the constant array that the pickle refers to by its index and digest."""
            index, digest = reference
            return Data.of(arrays[index], digest)

    work = ArrayRestoringUnpickler(io.BytesIO(pickled_work)).load()
    worker = distributed.get_worker()
    dask_task = worker.state.tasks[worker.get_current_task()]
    try:
        return work(Monitor(is_cancelled=lambda: dask_task.state == "cancelled"))
    except Cancelled:
        raise distributed.Reschedule from None  # The task may be wanted again after all.
