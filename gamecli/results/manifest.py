"""The names of a folder's files, and the reading of its manifest."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gamecli.commands import Command
from gamecli.errors import InputError
from gamecli.results.migrations import migrated
from gamecli.version import FORMAT

MANIFEST, SUMMARY, TABLE = "manifest.json", "summary.json", "summary.csv"
ARRAYS = {
    Command.RUN: "trajectories.npz",
    Command.SWEEP: "outcomes.npz",
    Command.COMPARE: "curves.npz",
}
ROWS = {Command.RUN: "runs", Command.SWEEP: "cells", Command.COMPARE: "rows"}
VERDICTS, FINDINGS, CERTIFICATE = "verdicts.json", "verify.json", "certificate.json"
BRANCHES = "branches.json"
WORK = "gamecli-chunks"
PROVING = ("verify", "challenge")

_OF_RUNS = (SUMMARY, TABLE, ARRAYS[Command.RUN], ARRAYS[Command.SWEEP])
# The names that each command needs for itself, whatever its config.
NEEDED = {
    Command.RUN: _OF_RUNS,
    Command.SWEEP: _OF_RUNS,
    Command.COMPARE: (*_OF_RUNS, ARRAYS[Command.COMPARE], "table.csv", "table.md", "table.tex"),
    Command.VERIFY: (FINDINGS, CERTIFICATE, BRANCHES),
    Command.CHALLENGE: (VERDICTS, CERTIFICATE, "table.md", "table.tex"),
}
_MANIFEST_KEYS: dict[str, Any] = {
    "complete": bool,
    "hash": str,
    "engine": str | None,
    **dict.fromkeys(("config", "options", "files", "data", "versions"), dict),
}


def starts_name(game: int, seed: int, config_seed: int) -> str:
    """Of the array that holds a sweep's starts."""
    return f"starts_{game}" if seed == config_seed else f"starts_{game}_seed_{seed}"


def short_hash(digest: str) -> str:
    return digest[:10]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, PermissionError):
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: this file is missing; run the config again") from None
    except Exception:  # damage to an archive can surface as nearly anything
        raise InputError(f"{path}: this file is damaged; run the config again") from None


def read_manifest(directory: Path) -> dict[str, Any]:
    with reading(directory / MANIFEST):
        manifest: dict[str, Any] = json.loads((directory / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{directory}: these results have format {manifest['format']}, newer than this "
                f"gamecli reads ({FORMAT}); upgrade gamecli"
            )
        manifest = migrated(manifest)
        _ = manifest["versions"]["numerics"]
        if not all(isinstance(manifest[key], kind) for key, kind in _MANIFEST_KEYS.items()):
            raise TypeError
        if manifest["command"] not in NEEDED or not all(map(_is_inside, manifest["files"])):
            raise ValueError
    return manifest


def _is_inside(name: str) -> bool:
    """Return whether a name stays within its folder. The files of a manifest may be deleted."""
    path = Path(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts
