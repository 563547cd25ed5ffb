"""How many cores gamecli may use, and keeping the linear algebra within them."""

import functools
import math
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from threadpoolctl import LibController, ThreadpoolController

from gamecli.errors import InputError

# A library of linear algebra reads one of these as it is loaded.
_BLAS_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_LIMITING_VARIABLES = (
    *_BLAS_VARIABLES,
    "OMP_THREAD_LIMIT",
    "GOTO_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
)
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def cores() -> int:
    """Return the default of `--jobs`: the least that the machine and the environment allow."""
    environment = _limits.user_environment()
    # OpenMP takes a list, whose first number is for the outermost level.
    texts = (environment.get(name) or "" for name in _LIMITING_VARIABLES)
    firsts = (text.partition(",")[0].strip() for text in texts)
    asked = [int(first) for first in firsts if first.isdecimal() and int(first)]
    return min([_usable_cores(), *_nested_quotas(), *asked])


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _nested_quotas() -> Iterator[int]:
    """Yield the quota of this process's control group, and of each group above it.

    The topmost is a container's, and systemd sets quotas further down.
    """
    try:
        entries = [line.split(":", 2) for line in _OWN_GROUPS.read_text().splitlines()]
    except OSError:
        return
    for _, controllers, name in entries:
        if not controllers:  # version 2
            top, names = _GROUPS, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            top, names = _GROUPS / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        group = PurePosixPath(name.lstrip("/"))
        for level in (group, *group.parents):
            with suppress(OSError, ValueError):  # it has no such file, or the quota is "max"
                text = " ".join((top / level / name).read_text() for name in names)
                quota, period = map(int, text.split())
                if quota > 0:
                    yield math.ceil(quota / period)


@contextmanager
def limited_to(threads: int | None) -> Iterator[int]:
    """Keep all linear algebra within so many threads, by default `cores()`, and give that count.

    The threads within a compiled step follow the same limit.
    """
    if (threads := cores() if threads is None else threads) < 1:
        raise InputError("`jobs` is at least 1; leave it out to use every core that is allowed")
    _limits.add(threads)
    try:
        yield threads
    finally:
        _limits.remove(threads)


class _Limits:
    """The limits in force, of which the least counts. Blocks in several threads may overlap.

    threadpoolctl reaches only the libraries that are loaded. SciPy has a BLAS of its own and is
    imported late, so the limit is put in the environment too. Child processes find it there.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._in_force: list[int] = []
        self._user_variables: dict[str, str | None] = {}
        self._user_threads: dict[str, int] = {}  # by the library's file

    def user_environment(self) -> Mapping[str, str | None]:
        with self._lock:
            return {**os.environ, **self._user_variables}

    def add(self, threads: int) -> None:
        with self._lock:
            if not self._in_force:
                self._user_variables = {name: os.environ.get(name) for name in _BLAS_VARIABLES}
                self._user_threads = {lib.filepath: lib.num_threads for lib in _libraries()}
            self._in_force.append(threads)
            self._apply(min(self._in_force))

    def remove(self, threads: int) -> None:
        with self._lock:
            self._in_force.remove(threads)
            if self._in_force:
                self._apply(min(self._in_force))
            else:
                self._restore()

    def _apply(self, threads: int) -> None:
        os.environ.update(dict.fromkeys(_BLAS_VARIABLES, str(threads)))
        for library in _libraries():
            library.set_num_threads(threads)

    def _restore(self) -> None:
        """Put the user's settings back. A library that was loaded meanwhile gets the others'."""
        for name, value in self._user_variables.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        self._user_variables = {}
        usual = min(self._user_threads.values(), default=1)
        for library in _libraries():
            library.set_num_threads(self._user_threads.get(library.filepath, usual))


def _libraries() -> list[LibController]:
    return _libraries_among(len(sys.modules))


@functools.lru_cache(maxsize=1)
def _libraries_among(modules: int) -> list[LibController]:
    """Find the loaded BLAS libraries. That is slow, so it is done again only after an import."""
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


_limits = _Limits()
