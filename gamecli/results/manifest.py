"""The names of a folder's files, and the reading of its manifest."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gamecli.errors import InputError
from gamecli.results.migrations import migrated
from gamecli.version import FORMAT

MANIFEST, SUMMARY, TABLE = "manifest.json", "summary.json", "summary.csv"
ARRAYS = {"run": "trajectories.npz", "sweep": "outcomes.npz", "compare": "curves.npz"}
ROWS = {"run": "runs", "sweep": "cells", "compare": "rows"}
_MANIFEST_KEYS = {"complete": bool, "command": str, "hash": str, "config": dict, "engine": str}
_MANIFEST_KEYS |= {"files": dict, "data": dict, "versions": dict}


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
    return manifest
