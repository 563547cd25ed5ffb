"""The one way in which every command writes a folder of results.

1. `hold_folder` locks the folder, and finds what it holds of the wanted results.
2. Work is stored in chunks as it is done, so that the same command goes on after an interruption.
3. The finished files are staged apart, while the earlier results stay whole.
4. One swap takes the earlier results out, and puts the staged ones in with a complete manifest.
5. Figures are drawn from the stored results, still under the lock.
"""

import functools
import importlib.metadata
import json
import platform
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gamecli.errors import InputError, notice, shorten
from gamecli.results.folders import files, seals, swapping
from gamecli.results.folders.identity import (
    Identity,
    code_versions,
    hash_of,
    is_from_this_code,
)
from gamecli.results.folders.locks import is_read_only, locked
from gamecli.results.folders.ownership import earlier_manifest
from gamecli.results.folders.replacing import files_to_clear, is_unchanged
from gamecli.results.folders.swapping import Move
from gamecli.results.manifest import (
    ARRAYS,
    MANIFEST,
    NEEDED,
    ROWS,
    SUMMARY,
    TABLE,
    WORK,
    read_manifest,
    reading,
    short_hash,
)
from gamecli.results.summary import Summary
from gamecli.version import FORMAT, VERSION

_STAGED, _REMOVED = f"{WORK}/staged", f"{WORK}/removed"
_CHUNK = re.compile(r"[0-9a-f]{16}-[0-9a-f]{24}\.npz")
_LIBRARIES = ("numpy", "sympy", "numba", "llvmlite", "matplotlib")
_version_of = functools.cache(importlib.metadata.version)
_SECONDS_TO_WAIT = 5


@dataclass
class Folder:
    """A results folder. Unfinished work lies apart, so old results stay whole until the swap."""

    path: Path
    manifest: dict[str, Any]
    earlier: dict[str, Any] | None = None  # the manifest that was there

    @property
    def is_complete(self) -> bool:
        return bool(self.manifest["complete"])

    def chunk(self, name: str) -> Path:
        """Return the place of one piece of the work, whose name is 24 hexadecimal digits."""
        (self.path / WORK).mkdir(exist_ok=True)
        owner = hash_of([self.manifest["hash"], self.manifest["versions"].get("source")])
        return self.path / WORK / f"{owner[:16]}-{name}.npz"

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Give an empty folder. When the block ends, its files replace the earlier results."""
        (stage := self.path / _STAGED).mkdir(parents=True)
        try:
            yield stage
            self._swap_in(stage)
        finally:
            self.clear_stage()
        self._clear_chunks()

    def store(
        self,
        summary: Summary,
        arrays: Mapping[str, Any],
        table: Iterable[Mapping[str, Any]],
        documents: Mapping[str, str] | None = None,
    ) -> None:
        """Put the results of a run, a sweep or a comparison in the place of the earlier ones."""
        command = self.manifest["command"]
        with self.staging() as stage:
            files.write_arrays(stage / ARRAYS[command], {**arrays, **summary.arrays})
            files.write_json(stage / SUMMARY, {ROWS[command]: summary.rows})
            files.write_csv(stage / TABLE, table)
            for name, text in (documents or {}).items():
                files.write_text(stage / name, text)

    def read_json(self, name: str) -> Any:
        with reading(self.path / name):
            return json.loads((self.path / name).read_bytes())

    def lacks_figure(self, name: str) -> bool:
        """Return whether a figure of these results is still to be drawn, and can be."""
        drawn = seals.Seal(short_hash(self.manifest["hash"]), is_named=False, is_intact=True)
        return not is_read_only(self.path) and seals.seal_on(self.path / name) != drawn

    def _swap_in(self, stage: Path) -> None:
        paths = sorted(path for path in stage.rglob("*") if path.is_file())
        digests = {path.relative_to(stage).as_posix(): files.digest(path) for path in paths}
        manifest = self.manifest | {"complete": True, "files": digests}
        files.write_json(stage / MANIFEST, manifest, indent=2)

        removed, set_aside = files_to_clear(manifest, self.earlier, self.path)
        aside = files.next_aside(self.path)
        moves = [Move(name, f"{_REMOVED}/{name}") for name in removed]
        moves += [Move(name, f"{aside.name}/{name}") for name in set_aside]
        # The old manifest leaves first and the new one comes last, so neither is ever untrue.
        moves.sort(key=lambda move: move.source != MANIFEST)
        moves += [Move(f"{_STAGED}/{name}", name) for name in (*digests, MANIFEST)]
        swapping.swap(self.path, moves)
        self.manifest = self.earlier = manifest
        if set_aside:
            notice(f"moved to {aside}: {shorten(', '.join(set_aside), 300)}")

    def clear_stage(self) -> None:
        """Delete what was staged or swapped out, unless a swap that is to be undone needs it."""
        if not (self.path / swapping.JOURNAL).exists():
            for name in (_STAGED, _REMOVED):
                shutil.rmtree(self.path / name, ignore_errors=True)

    def _clear_chunks(self) -> None:
        for path in list(self.path.glob(f"{WORK}/*")):
            if _CHUNK.fullmatch(path.name) or path.suffix == files.PARTIAL:
                path.unlink()
        with suppress(OSError):  # it is gone, or holds someone's file
            (self.path / WORK).rmdir()
        for partial in self.path.glob(f".{MANIFEST}.*{files.PARTIAL}"):
            partial.unlink()


@contextmanager
def hold_folder(
    identity: Identity,
    path: Path,
    force: bool,
    engine: str | None = None,
    insist_on_engine: bool = False,
) -> Iterator[Folder]:
    """Lock a folder, and give it with whatever it has of these results.

    The engines may differ in the last digit of sin or exp, so one never finishes the other's work.
    """
    wanted = _manifest(identity, engine)

    def current_state() -> Folder:
        earlier = earlier_manifest(wanted, path, force)
        if (
            not (earlier and _matches(earlier, identity))
            or (insist_on_engine and earlier["engine"] != engine)
            or (force and earlier["complete"])
        ):
            return Folder(path, wanted, earlier)
        is_whole = _is_complete_and_unedited(path, earlier)
        return Folder(path, earlier | {"config": wanted["config"], "complete": is_whole}, earlier)

    swapping.settle(path)
    if is_read_only(path) and (folder := current_state()).is_complete:
        yield folder
        return
    earlier_manifest(wanted, path, force)  # refuse before even a lock is left in the folder
    files.make_folder(path)
    with locked(path, _SECONDS_TO_WAIT):
        swapping.undo_unfinished(path)
        folder = current_state()
        folder.clear_stage()
        names = (MANIFEST, *NEEDED[identity.command])
        is_new = not (folder.earlier or any((path / name).exists() for name in names))
        if is_new or (folder.is_complete and folder.manifest != folder.earlier):
            files.write_json(path / MANIFEST, folder.manifest, indent=2)
            folder.earlier = folder.manifest.copy()
        yield folder


def finished(identity: Identity, path: Path) -> Folder | None:
    """Return the folder for reading, if it holds all of these results."""
    swapping.settle(path)
    with suppress(InputError):  # it has no manifest, or a damaged one
        if _matches(manifest := read_manifest(path), identity) and _is_complete_and_unedited(
            path, manifest
        ):
            return Folder(path, manifest)
    return None


def _matches(manifest: dict[str, Any], identity: Identity) -> bool:
    return manifest["hash"] == identity.hash and is_from_this_code(manifest)


def _is_complete_and_unedited(path: Path, manifest: dict[str, Any]) -> bool:
    names = manifest["files"]
    return bool(manifest["complete"]) and all(is_unchanged(path, name, manifest) for name in names)


def _manifest(identity: Identity, engine: str | None) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "complete": False,
        **vars(identity),
        "engine": engine,
        "files": {},
        "versions": {
            "gamecli": VERSION,
            **code_versions(identity.command),
            "python": platform.python_version(),
            **{name: _version_of(name) for name in _LIBRARIES},
        },
    }
