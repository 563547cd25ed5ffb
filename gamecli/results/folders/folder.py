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

from gamecli.errors import InputError, notice, shorten
from gamecli.json_types import JsonObject
from gamecli.results.folders import files, seals, swapping
from gamecli.results.folders.identity import (
    Identity,
    code_versions,
    hash_of,
    is_from_this_code,
)
from gamecli.results.folders.locks import is_read_only, locked
from gamecli.results.folders.ownership import existing_manifest_or_refuse
from gamecli.results.folders.replacing import files_to_clear, is_unchanged
from gamecli.results.folders.swapping import Move
from gamecli.results.manifest import (
    ARCHIVE_NAMES,
    MANIFEST,
    RESERVED_NAMES,
    ROW_LIST_KEYS,
    SUMMARY_CSV,
    SUMMARY_JSON,
    WORK_FOLDER,
    Manifest,
    blaming_file,
    read_manifest,
    short_hash,
)
from gamecli.results.summary import Summary
from gamecli.version import FORMAT, VERSION

# New files wait here for the swap.
_STAGED_FOLDER = f"{WORK_FOLDER}/staged"
# The swap moves old files here, so that it can be undone. They are deleted after it.
_REMOVED_FOLDER = f"{WORK_FOLDER}/removed"
_CHUNK_FILE_NAME = re.compile(r"[0-9a-f]{16}-[0-9a-f]{24}\.npz")
# The libraries whose versions a manifest records.
_RECORDED_LIBRARIES = ("numpy", "sympy", "llvmlite", "matplotlib")
# How long to wait for the lock of a folder that another command holds.
_SECONDS_TO_WAIT = 5

_library_version = functools.cache(importlib.metadata.version)


@dataclass
class Folder:
    """A results folder. Unfinished work lies apart, so old results stay whole until the swap."""

    path: Path
    manifest: Manifest  # the manifest of the wanted results, which may not be complete yet
    existing_manifest: Manifest | None = None  # the manifest of what is on disk, if anything

    @property
    def is_complete(self) -> bool:
        """Whether the folder holds all of the wanted results, so nothing is left to compute."""
        return bool(self.manifest["complete"])

    def chunk_path(self, name: str) -> Path:
        """Return the path at which to store a chunk, and create its subfolder.

        A chunk is a file with part of the results, saved so that an interrupted command can resume.
        `name` is 24 hexadecimal digits. It is prefixed by a hash of the wanted results and, for
        proofs, of gamecli's source, so that no other work is ever resumed from this chunk.
        """
        (self.path / WORK_FOLDER).mkdir(exist_ok=True)
        owner_hash = hash_of([self.manifest["hash"], self.manifest["versions"].get("source")])
        return self.path / WORK_FOLDER / f"{owner_hash[:16]}-{name}.npz"

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Yield an empty folder for new results, which replace the earlier ones as the block ends.

        If the block fails, the earlier results stay, and so do the chunks: the files of partial
        results from which the command can resume.
        """
        stage = self.path / _STAGED_FOLDER
        stage.mkdir(parents=True)
        try:
            yield stage
            self._swap_in(stage)
        finally:
            self.clear_stage()
        self._clear_chunks()

    def store(
        self,
        summary: Summary,
        arrays: Mapping[str, files.WritableArray],
        csv_rows: Iterable[Mapping[str, object]],
        documents: Mapping[str, str] | None = None,
    ) -> None:
        """Write the results of a run, a sweep or a comparison in the place of the earlier ones.

        `documents` has the text of any further files, by file name.
        """
        command = self.manifest["command"]
        with self.staging() as stage:
            files.write_arrays(stage / ARCHIVE_NAMES[command], {**arrays, **summary.arrays})
            files.write_json(stage / SUMMARY_JSON, {ROW_LIST_KEYS[command]: summary.rows})
            files.write_csv(stage / SUMMARY_CSV, csv_rows)
            for name, text in (documents or {}).items():
                files.write_text(stage / name, text)

    def read_json(self, name: str) -> JsonObject:
        """Read one of the folder's JSON files. Raise InputError if it is missing or damaged."""
        with blaming_file(self.path / name):
            contents: JsonObject = json.loads((self.path / name).read_bytes())
        return contents

    def needs_figure(self, stem: str, has_options: bool) -> bool:
        """Return whether to draw a figure of proofs: it is missing, or the config has options."""
        if has_options:
            return not is_read_only(self.path)
        return self.lacks_figure(f"{stem}.png")

    def lacks_figure(self, name: str) -> bool:
        """Return whether the figure with this file name is still to be drawn, and can be.

        It is drawn already if its seal, a mark embedded in the file, says that it shows these
        results, has its default name and is unedited. Nothing can be drawn in a read-only folder.
        """
        if is_read_only(self.path):
            return False
        seal_if_drawn = seals.Seal(
            short_hash(self.manifest["hash"]), is_named=False, is_intact=True
        )
        return seals.read_seal(self.path / name) != seal_if_drawn

    def _swap_in(self, stage: Path) -> None:
        """Replace the folder's results by the files in `stage`, all together or not at all.

        A complete manifest, with the digest of each new file, goes in with them. Old files are
        removed or, if they must be kept, set aside in a new subfolder `earlier-N`.
        """
        paths = sorted(path for path in stage.rglob("*") if path.is_file())
        digests = {path.relative_to(stage).as_posix(): files.file_digest(path) for path in paths}
        manifest = self.manifest | {"complete": True, "files": digests}
        files.write_json(stage / MANIFEST, manifest, indent=2)

        to_remove, to_set_aside = files_to_clear(manifest, self.existing_manifest, self.path)
        backup_folder = files.unused_backup_folder(self.path)
        moves = [Move(name, f"{_REMOVED_FOLDER}/{name}") for name in to_remove]
        moves += [Move(name, f"{backup_folder.name}/{name}") for name in to_set_aside]
        # The old manifest leaves first and the new one comes last, so neither is ever untrue.
        moves.sort(key=lambda move: move.source != MANIFEST)
        moves += [Move(f"{_STAGED_FOLDER}/{name}", name) for name in (*digests, MANIFEST)]
        swapping.swap(self.path, moves)
        self.manifest = self.existing_manifest = manifest
        if to_set_aside:
            notice(f"moved to {backup_folder}: {shorten(', '.join(to_set_aside), 300)}")

    def clear_stage(self) -> None:
        """Delete the files that were staged or swapped out, unless a swap is still to be undone.

        The stage is where new results wait to be swapped for the old. A journal file shows that
        such a swap was cut short, and these files are then needed to undo it.
        """
        if not (self.path / swapping.JOURNAL).exists():
            for name in (_STAGED_FOLDER, _REMOVED_FOLDER):
                shutil.rmtree(self.path / name, ignore_errors=True)

    def _clear_chunks(self) -> None:
        """Delete the chunks and any half-written files, and no others.

        A chunk is a file with part of the results, saved so that an interrupted command can resume.
        """
        for path in list(self.path.glob(f"{WORK_FOLDER}/*")):
            if _CHUNK_FILE_NAME.fullmatch(path.name) or path.suffix == files.PARTIAL_SUFFIX:
                path.unlink()
        with suppress(OSError):  # The work folder is gone, or it holds someone else's file.
            (self.path / WORK_FOLDER).rmdir()
        for partial_manifest in self.path.glob(f".{MANIFEST}.*{files.PARTIAL_SUFFIX}"):
            partial_manifest.unlink()


@contextmanager
def hold_folder(
    identity: Identity,
    path: Path,
    force: bool,
    engine: str | None = None,
    insist_on_engine: bool = False,
) -> Iterator[Folder]:
    """Create and lock a folder for the results with this identity, and yield it.

    An identity is the config and the hash that define some results. The folder's `is_complete` says
    whether it already has them. A complete folder that is read-only is yielded without a lock.
    Other results in it raise InputError, unless `force`.

    The engines, numpy and numba, may differ in the last digit of sin or exp, so one never finishes
    the other's work. A folder that was begun keeps its engine. With `insist_on_engine`, a folder
    that was begun on another engine starts afresh on `engine`.
    """
    new_manifest = _unfinished_manifest(identity, engine)
    swapping.wait_for_or_undo_swap(path)
    if is_read_only(path):
        folder = _inspect_folder(path, new_manifest, force, insist_on_engine)
        if folder.is_complete:
            yield folder
            return
    # Refusing now leaves nothing behind in another's folder, not even a lock file.
    existing_manifest_or_refuse(new_manifest, path, force)
    files.make_folder(path)
    with locked(path, _SECONDS_TO_WAIT):
        swapping.undo_unfinished_swap(path)
        folder = _inspect_folder(path, new_manifest, force, insist_on_engine)
        folder.clear_stage()
        names = (MANIFEST, *RESERVED_NAMES[identity.command])
        is_unused = not (folder.existing_manifest or any((path / name).exists() for name in names))
        # Complete results are reused when only parts of the config outside the hash have changed.
        has_new_config = folder.is_complete and folder.manifest != folder.existing_manifest
        if is_unused or has_new_config:
            files.write_json(path / MANIFEST, folder.manifest, indent=2)
            folder.existing_manifest = folder.manifest.copy()
        yield folder


def _inspect_folder(
    path: Path, new_manifest: Manifest, force: bool, insist_on_engine: bool
) -> Folder:
    """Return a folder as it stands, with the manifest under which the work is to go on.

    A manifest records which results a folder holds, and `new_manifest` describes the wanted ones.
    If the folder has those, even in part, its stored manifest is kept, with the new config.
    Otherwise the work starts afresh under `new_manifest`. It also does so if `insist_on_engine` and
    the stored engine (numpy or numba) differs, or if `force` asks to compute complete results
    again.
    """
    existing = existing_manifest_or_refuse(new_manifest, path, force)
    if (
        existing is None
        or not _describes_results(existing, new_manifest["hash"])
        or (insist_on_engine and existing["engine"] != new_manifest["engine"])
        or (force and existing["complete"])
    ):
        return Folder(path, new_manifest, existing)
    is_complete = _is_complete_and_unedited(path, existing)
    resumed = existing | {"config": new_manifest["config"], "complete": is_complete}
    return Folder(path, resumed, existing)


def finished_folder(identity: Identity, path: Path) -> Folder | None:
    """Return a folder for reading, or None unless it has these results, complete and unedited.

    `identity` has the hash of the config and all else that decides the wanted results.
    """
    swapping.wait_for_or_undo_swap(path)
    with suppress(InputError):  # The folder has no manifest, or a damaged one.
        manifest = read_manifest(path)
        if _describes_results(manifest, identity.hash) and _is_complete_and_unedited(
            path, manifest
        ):
            return Folder(path, manifest)
    return None


def _describes_results(manifest: Manifest, results_hash: str) -> bool:
    """Return whether a manifest is of the results with this hash, as this gamecli computes them."""
    return manifest["hash"] == results_hash and is_from_this_code(manifest)


def _is_complete_and_unedited(path: Path, manifest: Manifest) -> bool:
    """Return whether a manifest is marked complete, and each of its files still has its digest."""
    if not manifest["complete"]:
        return False
    return all(is_unchanged(path, name, manifest) for name in manifest["files"])


def _unfinished_manifest(identity: Identity, engine: str | None) -> Manifest:
    """Return the manifest of results that are yet to be computed, so it lists no files.

    A manifest is the JSON record of a results folder. `identity` has the config and the hash that
    define the results, and `engine` names what computes them, such as numba.
    """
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
            **{name: _library_version(name) for name in _RECORDED_LIBRARIES},
        },
    }
