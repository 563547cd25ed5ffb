"""A folder that one command at a time writes results into."""

import contextlib
import errno
import functools
import hashlib
import importlib.metadata
import json
import os
import platform
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gamecli.config import Experiment
from gamecli.errors import InputError, MachineError
from gamecli.results import files, seals
from gamecli.results.manifest import ARRAYS, MANIFEST, ROWS, SUMMARY, TABLE, read_manifest
from gamecli.results.replacing import data_names, is_unchanged, retire
from gamecli.results.summary import Summary
from gamecli.version import FORMAT, NUMERICS, VERSION

WORK = "gamecli-chunks"
_CHUNK = re.compile(r"[0-9a-f]{16}-[0-9a-f]{24}\.npz")
_LIBRARIES = ("numpy", "sympy", "numba", "llvmlite", "matplotlib")
_version_of = functools.cache(importlib.metadata.version)
_SECONDS_TO_WAIT = 5
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL)


def _decisive(command: str, config: dict[str, Any]) -> dict[str, Any]:
    unused = {"region", "figures", *(["record_every"] if command != "run" else [])}
    return {key: value for key, value in config.items() if key not in unused}


def fingerprint(experiment: Experiment) -> str:
    """A hash of all that decides the numbers."""
    config = _decisive(experiment.command, experiment.resolved)
    # A plugin may import other files, so what it traced to counts as well as its source.
    updates = dict.fromkeys(cell.update for cell in experiment.cells if experiment.plugins)
    traced = [update.identity for update in updates if update]
    decisive: list[Any] = [experiment.command, config, experiment.plugins, traced, NUMERICS]
    decisive += [own["digest"] for own in experiment.files.listing().values()]
    return hashlib.sha256(json.dumps(decisive).encode()).hexdigest()


def default_directory(experiment: Experiment) -> Path:
    return Path("outputs") / f"{files.slug(experiment.name)}-{fingerprint(experiment)[:10]}"


@dataclass
class Folder:
    """Work goes on in a folder within it, so whatever it held stays whole until the end."""

    path: Path
    manifest: dict[str, Any]
    earlier: dict[str, Any] | None = None  # the manifest that was there

    @property
    def is_complete(self) -> bool:
        return bool(self.manifest["complete"])

    def chunk(self, name: str) -> Path:
        return self._work() / f"{self.manifest['hash'][:16]}-{name}.npz"

    def store(
        self,
        summary: Summary,
        arrays: Mapping[str, Any],
        table: Iterable[Mapping[str, Any]],
        documents: Mapping[str, str] | None = None,
    ) -> None:
        """Writes the results, and puts them in the place of the earlier ones."""
        work, command = self._work(), self.manifest["command"]
        files.write_arrays(work / ARRAYS[command], {**arrays, **summary.arrays})
        files.write_json(work / SUMMARY, {ROWS[command]: summary.rows})
        files.write_csv(work / TABLE, table)
        for name, text in (documents or {}).items():
            files.write_text(work / name, text)
        names = (SUMMARY, TABLE, ARRAYS[command], *(documents or ()))
        self.manifest["files"] = {name: files.digest(work / name) for name in names}
        retire(self.path, self.earlier, self.manifest)
        self.write_manifest()
        for name in names:
            (work / name).replace(self.path / name)
        self.manifest["complete"] = True
        self.write_manifest()
        self._clear_work()

    def write_manifest(self) -> None:
        files.write_json(self.path / MANIFEST, self.manifest, indent=2)

    def _work(self) -> Path:
        (self.path / WORK).mkdir(exist_ok=True)
        return self.path / WORK

    def _clear_work(self) -> None:
        for path in self._work().iterdir():
            if (
                _CHUNK.fullmatch(path.name)
                or path.name in data_names("compare")
                or path.suffix == files.PARTIAL
            ):
                path.unlink()
        with contextlib.suppress(OSError):  # it holds someone's file
            self._work().rmdir()
        for partial in self.path.glob(f".{MANIFEST}.*{files.PARTIAL}"):
            partial.unlink()


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Makes the folder, and holds it. The system frees the lock if the process dies."""
    files.make_folder(path)
    try:
        lock = FileLock(path / ".gamecli-lock", fallback_to_soft=False).acquire(_SECONDS_TO_WAIT)
    except Timeout:
        raise MachineError(
            f"{path}: another gamecli is writing here; wait for it, or choose another --out"
        ) from None
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        raise MachineError(
            f"{path}: this file system cannot lock files; choose an --out on one that can"
        ) from None
    with lock:
        yield


@contextlib.contextmanager
def claim(
    experiment: Experiment, path: Path, engine: str, *, insist_on_engine: bool, force: bool
) -> Iterator[Folder]:
    """The folder, with whatever this experiment has already stored in it.

    The engines may differ in the last digit of sin or exp, so one never finishes the other's work.
    """
    wanted = _manifest(experiment, engine)

    def look() -> Folder:
        earlier = _earlier_manifest(wanted, path, force)
        if (
            not earlier
            or earlier["hash"] != wanted["hash"]
            or (insist_on_engine and earlier["engine"] != engine)
            or (force and earlier["complete"])
        ):
            return Folder(path, wanted, earlier)
        is_whole = earlier["complete"] and all(
            is_unchanged(path / name, earlier) for name in earlier["files"]
        )
        return Folder(path, earlier | {"config": wanted["config"], "complete": is_whole}, earlier)

    if is_read_only(path) and (folder := look()).is_complete:
        yield folder
        return
    _earlier_manifest(wanted, path, force)  # refuse before even a lock is left in the folder
    with _locked(path):
        folder = look()
        is_new = not any(
            (path / name).exists() for name in (MANIFEST, *data_names(experiment.command))
        )
        if is_new or (folder.is_complete and folder.manifest != folder.earlier):
            folder.write_manifest()
            folder.earlier = folder.manifest.copy()
        yield folder


def is_read_only(path: Path) -> bool:
    return path.is_dir() and not os.access(path, os.W_OK)


def _manifest(experiment: Experiment, engine: str) -> dict[str, Any]:
    figures = [f.model_dump(mode="json", exclude_defaults=True) for f, _ in experiment.figures]
    return {
        "format": FORMAT,
        "complete": False,
        "command": experiment.command,
        "hash": fingerprint(experiment),
        "config": experiment.resolved | {"figures": figures},
        "plugins": experiment.plugins,
        "data": experiment.files.listing(),
        "engine": engine,
        "files": {},
        "versions": {
            "gamecli": VERSION,
            "numerics": NUMERICS,
            "python": platform.python_version(),
            **{name: _version_of(name) for name in _LIBRARIES},
        },
    }


def _is_superseded(earlier: dict[str, Any], wanted: dict[str, Any]) -> bool:
    """Whether it is the same config, run by an older gamecli."""
    old, new = (
        [m["command"], m["plugins"], json.loads(json.dumps(_decisive(m["command"], m["config"])))]
        for m in (earlier, wanted)
    )
    return bool(earlier["versions"]["numerics"] < NUMERICS and old == new)


def _earlier_manifest(wanted: dict[str, Any], path: Path, force: bool) -> dict[str, Any] | None:
    """The folder's manifest. Unless forced, anything but this experiment's own is refused."""
    # The manifest is written first, so look for it last: another process may be at work.
    in_the_way = [path / name for name in data_names(wanted["command"]) if (path / name).exists()]
    if not (path / MANIFEST).exists():
        if in_the_way and not force:
            raise seals.not_ours(in_the_way[0])
        return None
    try:
        earlier = read_manifest(path)
    except InputError as error:
        if force:
            return None
        raise InputError(f"{error}; to write here, add --force") from None
    if not (force or earlier["hash"] == wanted["hash"] or _is_superseded(earlier, wanted)):
        raise InputError(
            f"{path}: this holds the results of another config; choose another --out, "
            "or add --force to replace them"
        )
    return earlier
