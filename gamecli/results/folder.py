"""A folder that one command at a time writes results into."""

import hashlib
import importlib.metadata
import json
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gamecli.config import Experiment
from gamecli.config.figures import KINDS
from gamecli.errors import InputError, MachineError
from gamecli.results import files
from gamecli.results.stored import ARRAYS, MANIFEST, SUMMARY, TABLE, load, read_manifest
from gamecli.version import FORMAT, NUMERICS, VERSION

CHUNKS = "gamecli-chunks"
_REPLACEMENT = "gamecli-replacement"
_DATA = (SUMMARY, TABLE, *ARRAYS.values())
_LIBRARIES = ("numpy", "sympy", "numba", "llvmlite", "matplotlib")
_SECONDS_TO_WAIT = 5


def fingerprint(experiment: Experiment) -> str:
    """A hash of all that decides the numbers."""
    unused = {"region"} | ({"record_every"} if experiment.command == "sweep" else set())
    config = {key: value for key, value in experiment.resolved.items() if key not in unused}
    # A plugin may import other files, so what it traced to counts as well as its source.
    updates = dict.fromkeys(cell.update for cell in experiment.cells if experiment.plugins)
    traced = [
        [node.rank for node in (*u.next_z, *u.next_memory, *u.first_memory)] for u in updates if u
    ]
    decisive = [experiment.command, config, experiment.plugins, traced, NUMERICS]
    return hashlib.sha256(json.dumps(decisive).encode()).hexdigest()


def default_directory(experiment: Experiment) -> Path:
    return Path("outputs") / f"{files.slug(experiment.name)}-{fingerprint(experiment)[:10]}"


@dataclass
class Folder:
    path: Path
    manifest: dict[str, Any]
    replaces: Path | None = None  # whose results stay whole until these are finished

    @property
    def is_complete(self) -> bool:
        return bool(self.manifest["complete"])

    @property
    def chunks(self) -> Path:
        return self.path / CHUNKS

    def write_manifest(self) -> None:
        files.write_json(self.path / MANIFEST, self.manifest, indent=2)

    def finish(self) -> None:
        work = self.path
        if self.replaces:
            self.path = self.replaces
            self.write_manifest()
            for stale in self.path.iterdir():
                if stale.name in _DATA or _is_our_figure(stale):
                    stale.unlink()
            for name in (SUMMARY, TABLE, ARRAYS[self.manifest["command"]]):
                (work / name).replace(self.path / name)
        self.manifest["complete"] = True
        self.write_manifest()
        for leftover in (self.chunks, self.path / _REPLACEMENT):
            shutil.rmtree(leftover, ignore_errors=True)
        for partial in self.path.glob(f".*{files.PARTIAL}"):
            if partial.name[1:].startswith((MANIFEST, *_DATA)):  # a figure may be being drawn
                partial.unlink()


def _is_our_figure(path: Path) -> bool:
    """The signature is not enough: a user's notes may quote it, and a paper embeds our figures."""
    is_named_so = path.stem.partition("-")[0] in (*KINDS["run"], *KINDS["sweep"])
    return is_named_so and path.suffix in files.IMAGES and files.is_signed(path)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Makes the folder, and holds it. The system frees the lock if the process dies."""
    files.make_folder(path)
    try:
        lock = FileLock(path / ".gamecli-lock").acquire(timeout=_SECONDS_TO_WAIT)
    except Timeout:
        raise MachineError(
            f"{path}: another gamecli is writing here; wait for it, or choose another --out"
        ) from None
    with lock:
        yield


@contextmanager
def claim(
    experiment: Experiment, path: Path, engine: str, *, insist_on_engine: bool, force: bool
) -> Iterator[Folder]:
    """The folder, with whatever this experiment has already stored in it.

    The engines may differ in the last digit of sin or exp, so one never finishes the other's work.
    """
    wanted = _manifest(experiment, engine)
    if not force:
        _earlier_manifest(path, wanted)  # refuse before even a lock is left in the folder
    with _locked(path):
        earlier = None if force else _earlier_manifest(path, wanted)
        if earlier and (earlier["engine"] == engine or not insist_on_engine):
            folder = Folder(path, earlier | {"config": wanted["config"]})
            folder.manifest["complete"] = folder.is_complete and _opens(path)
        elif any((path / name).exists() for name in (MANIFEST, CHUNKS, *_DATA)):
            folder = _replacement(path, wanted)
        else:
            folder = Folder(path, wanted)
        if folder.manifest != earlier:
            folder.write_manifest()
        yield folder


def _replacement(path: Path, manifest: dict[str, Any]) -> Folder:
    """A place to work beside what is to be replaced. An interrupted replacement resumes."""
    work = path / _REPLACEMENT
    try:
        is_ours = all(read_manifest(work)[key] == manifest[key] for key in ("hash", "engine"))
    except InputError:
        is_ours = False
    if not is_ours and work.exists():
        shutil.rmtree(work)
    work.mkdir(exist_ok=True)
    return Folder(work, manifest, replaces=path)


def _manifest(experiment: Experiment, engine: str) -> dict[str, Any]:
    figures = [f.model_dump(mode="json", exclude_defaults=True) for f, _ in experiment.figures]
    return {
        "format": FORMAT,
        "complete": False,
        "command": experiment.command,
        "hash": fingerprint(experiment),
        "config": experiment.resolved | {"figures": figures},
        "plugins": experiment.plugins,
        "engine": engine,
        "versions": {
            "gamecli": VERSION,
            "numerics": NUMERICS,
            "python": platform.python_version(),
            **{name: importlib.metadata.version(name) for name in _LIBRARIES},
        },
    }


def _earlier_manifest(path: Path, wanted: dict[str, Any]) -> dict[str, Any] | None:
    """This experiment's own manifest, if it is there. Anything else in the way is refused."""
    # The manifest is written first, so look for it last: another process may be at work.
    in_the_way = [path / name for name in (*_DATA, CHUNKS) if (path / name).exists()]
    if not (path / MANIFEST).exists():
        if in_the_way:
            raise files.not_ours(in_the_way[0])
        return None
    try:
        earlier = read_manifest(path)
    except InputError as error:
        raise InputError(f"{error}; to write here, add --force") from None
    if earlier["hash"] != wanted["hash"]:
        raise InputError(
            f"{path}: this holds the results of another config; choose another --out, "
            "or add --force to replace them"
        )
    return earlier


def _opens(path: Path) -> bool:
    try:
        load(path).check()
    except InputError:
        return False
    return True
