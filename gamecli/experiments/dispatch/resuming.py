"""Work that is stored piece by piece, so that the same command does only what is missing."""

import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from gamecli.errors import MachineError
from gamecli.experiments.dispatch.backends import Backend, Task
from gamecli.progress import Monitor
from gamecli.results.folders.files import write_arrays
from gamecli.version import NUMERICS, VERSION


def compute_missing(
    tasks: Iterable[tuple[Path, Task]],
    save: Callable[[Path, Any], None],
    backend: Backend,
    monitor: Monitor,
) -> None:
    def missing() -> Iterator[tuple[Path, Task]]:
        for path, task in tasks:
            if _is_whole(path):
                monitor.skip(task.amount)
            else:
                yield path, task

    with closing(backend(missing(), monitor)) as finished:
        for path, result in finished:
            save(path, result)


def stored_or_computed(path: Path, compute: Callable[[], Any]) -> Any:
    """Return the JSON in a chunk. If the chunk is missing, compute and store that first."""
    if not _is_whole(path):
        save_json(path, compute())
    return load_json(path)


def save_json(path: Path, data: Any) -> None:
    """Store plain data as a chunk. The archive's checksum then shows any damage."""
    text = json.dumps(data, allow_nan=False)
    write_arrays(path, {"json": np.frombuffer(text.encode(), np.uint8)})


def load_json(path: Path) -> Any:
    with np.load(path) as stored:
        return json.loads(stored["json"].tobytes())


def _is_whole(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except Exception:  # damage to an archive can surface as nearly anything
        return False


def check_version(version: tuple[str, int]) -> None:
    """Refuse the work if this worker's gamecli differs from the sender's."""
    if version != (VERSION, NUMERICS):
        raise MachineError(f"a worker has another gamecli; install the same {version[0]} there")
