"""Clearing a folder of earlier results. Only what gamecli wrote and finds unchanged is removed."""

from pathlib import Path
from typing import Any

from gamecli.results import files, seals
from gamecli.results.manifest import ARRAYS, MANIFEST, SUMMARY, TABLE, short_hash
from gamecli.version import NUMERICS


def data_names(*commands: str) -> list[str]:
    """The files that the results of any of these commands stand in the way of."""
    names = [SUMMARY, TABLE, ARRAYS["run"], ARRAYS["sweep"]]
    return names + [ARRAYS["compare"], "table.csv", "table.md", "table.tex"] * (
        "compare" in commands
    )


def is_unchanged(path: Path, manifest: dict[str, Any]) -> bool:
    return path.is_file() and files.digest(path) == manifest["files"].get(path.name)


def retire(folder: Path, earlier: dict[str, Any] | None, new: dict[str, Any]) -> None:
    """The rest is set aside, as are the results of other numerics, which cannot be made again."""
    names = data_names(new["command"], (earlier or new)["command"])
    data = [folder / name for name in names if (folder / name).exists()]
    if earlier is None:
        files.set_aside([path for path in (*data, folder / MANIFEST) if path.exists()])
        return
    is_current = earlier["versions"]["numerics"] == NUMERICS
    removed = [path for path in data if is_current and is_unchanged(path, earlier)]
    kept = [path for path in data if path not in removed]
    manifest = (folder / MANIFEST).read_bytes() if kept and not removed else None
    if earlier["complete"]:
        files.write_json(folder / MANIFEST, earlier | {"complete": False}, indent=2)

    shown = (short_hash(earlier["hash"]), *([""] if earlier["format"] == 1 else []))
    for path in sorted(folder.iterdir()):
        if path.suffix in seals.IMAGES and (seal := seals.seal_on(path)) and seal.results in shown:
            if is_current and seal.is_intact and not seal.is_named:
                removed.append(path)
            elif earlier["hash"] != new["hash"]:
                kept.append(path)
    if (aside := files.set_aside(kept)) and manifest:
        (aside / MANIFEST).write_bytes(manifest)
    for path in removed:
        path.unlink()
