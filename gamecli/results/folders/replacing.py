"""What becomes of earlier results. Only what gamecli wrote and finds unchanged is removed."""

import os
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from gamecli.results.folders import files, seals
from gamecli.results.folders.identity import is_from_this_code
from gamecli.results.manifest import MANIFEST, NEEDED, short_hash


class Retired(NamedTuple):
    """The names of the files that make way for new results."""

    removed: list[str]
    set_aside: list[str]  # in a new folder, `earlier-N`


def is_unchanged(folder: Path, name: str, manifest: dict[str, Any]) -> bool:
    return (folder / name).is_file() and files.digest(folder / name) == manifest["files"].get(name)


def files_to_clear(new: dict[str, Any], earlier: dict[str, Any] | None, folder: Path) -> Retired:
    """Return what to delete, and what to set aside. Another version's results are set aside."""
    manifest = _present(folder, [MANIFEST])
    names = [*NEEDED[new["command"]], *new["files"]]
    subfolders = {str(parent) for name in names for parent in PurePosixPath(name).parents[:-1]}
    names += [name for name in sorted(subfolders) if not (folder / name).is_dir()]
    if earlier is None:
        return Retired([], [*manifest, *_present(folder, names)])

    is_current = is_from_this_code(earlier)
    data = _present(folder, [*earlier["files"], *NEEDED[earlier["command"]], *names])
    unchanged = {name for name in data if is_current and is_unchanged(folder, name, earlier)}
    removed = [name for name in data if name in unchanged]
    set_aside = [name for name in data if name not in unchanged]
    if set_aside and not removed and earlier["complete"]:
        set_aside += manifest  # With their manifest, results that are kept whole still open.
    else:
        removed += manifest

    for name, seal in _figures_of(earlier, folder).items():
        if is_current and seal.is_intact and not seal.is_named:
            removed.append(name)
        elif earlier["hash"] != new["hash"] or not is_current:
            set_aside.append(name)
    return Retired(removed, set_aside)


def _present(folder: Path, names: list[str]) -> list[str]:
    """Return the names that exist. Where case is ignored, two of them may be one file's."""
    found: dict[tuple[str, int], str] = {}
    for name in names:
        if os.path.lexists(folder / name):
            found.setdefault((name.casefold(), (folder / name).lstat().st_ino), name)
    return list(found.values())


def _figures_of(manifest: dict[str, Any], folder: Path) -> dict[str, seals.Seal]:
    """Return the seal of each figure of these results. Figures lie beside the results' files."""
    shown = [short_hash(manifest["hash"])]
    if manifest["format"] == 1:
        shown.append("")
    places = {folder, *((folder / name).parent for name in manifest["files"])}
    paths = sorted(path for place in places for path in place.glob("*"))
    found = {
        path.relative_to(folder).as_posix(): seal
        for path in paths
        if path.suffix in seals.IMAGES and (seal := seals.seal_on(path)) and seal.results in shown
    }
    return {name: seal for name, seal in found.items() if name not in manifest["files"]}
