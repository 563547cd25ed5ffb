"""Whose results a folder holds, and whether a command may take it without --force."""

import json
import re
from pathlib import Path
from typing import Any

from gamecli.commands import Command
from gamecli.errors import InputError
from gamecli.results.folders import seals
from gamecli.results.folders.identity import decisive_part, hash_of
from gamecli.results.manifest import (
    CERTIFICATE,
    FINDINGS,
    MANIFEST,
    NEEDED,
    VERDICTS,
    read_manifest,
)
from gamecli.version import NUMERICS

# Up to numerics 3, `challenge` and `verify` wrote these with a seal in each, and no manifest.
_SEALED_RESULTS = (
    *(VERDICTS, FINDINGS, CERTIFICATE, "theorems.json", "table.md", "table.tex"),
    *("rates.png", "map.png", "proved-basins.png", "branches.png", "proofs/*", "counterexamples/*"),
)
_LAST_SEALED_NUMERICS = 3


def earlier_manifest(wanted: dict[str, Any], folder: Path, force: bool) -> dict[str, Any] | None:
    """Return the folder's manifest. Unless forced, anything but the wanted results is refused."""
    # Another process writes its manifest before its results, so these are listed first.
    in_the_way = [folder / name for name in NEEDED[wanted["command"]] if (folder / name).exists()]
    if (folder / MANIFEST).exists():
        try:
            earlier = read_manifest(folder)
        except InputError as error:
            if force:
                return None
            raise InputError(f"{error}; to write here, add --force") from None
        is_own = earlier["hash"] == wanted["hash"] or _is_superseded(earlier, wanted)
    elif sealed := _manifest_of_sealed_results(folder):
        if not force:
            seals.refuse_others(in_the_way)
        earlier, is_own = sealed, _may_be_same_question(sealed, wanted)
    elif in_the_way and not force:
        raise seals.not_ours(in_the_way[0])
    else:
        return None
    if not (force or is_own):
        owner = f"`gamecli {earlier['command']}`"
        if earlier["command"] == wanted["command"]:
            owner = "another config, data file or plugin"
            owner += ", or of other flags" if wanted["options"] else ""
        raise InputError(
            f"{folder}: this holds the results of {owner}; choose another --out, "
            "or add --force to replace them"
        )
    return earlier


def _is_superseded(earlier: dict[str, Any], wanted: dict[str, Any]) -> bool:
    """Return whether the earlier results are of the same config, run by an older gamecli."""

    def question(manifest: dict[str, Any]) -> Any:
        config = decisive_part(manifest["command"], manifest["config"])
        parts = [manifest["command"], manifest["plugins"], manifest["options"], config]
        return json.loads(json.dumps(parts))

    is_older = earlier["versions"]["numerics"] < NUMERICS
    return bool(is_older and question(earlier) == question(wanted))


def _manifest_of_sealed_results(folder: Path) -> dict[str, Any] | None:
    """Describe the results of a `challenge` or a `verify` that wrote no manifest."""
    reports = [name for name in (VERDICTS, FINDINGS, CERTIFICATE) if seals.seal_on(folder / name)]
    if not reports:
        return None
    stored_hash = None
    if VERDICTS in reports and FINDINGS not in reports:  # with both, two commands wrote here
        stored_hash = re.search(rb'"hash": "(\w+)"', (folder / VERDICTS).read_bytes())
    paths = [path for pattern in _SEALED_RESULTS for path in sorted(folder.glob(pattern))]
    return {
        "format": 3,
        "complete": True,
        "command": "challenge" if VERDICTS in reports else "verify",
        "hash": stored_hash[1].decode() if stored_hash else "unknown",
        "files": {path.relative_to(folder).as_posix(): "" for path in paths if seals.seal_on(path)},
        "versions": {"numerics": _LAST_SEALED_NUMERICS},
    }


def _may_be_same_question(sealed: dict[str, Any], wanted: dict[str, Any]) -> bool:
    """Compare a challenge by the hash that it had then. A `verify` left no sign of its config."""
    if sealed["command"] != wanted["command"]:
        return False
    config = decisive_part(Command.CHALLENGE, wanted["config"])
    former_hash = hash_of(["challenge", config, {}, [], _LAST_SEALED_NUMERICS])
    return bool(sealed["command"] == Command.VERIFY or sealed["hash"] == former_hash)
