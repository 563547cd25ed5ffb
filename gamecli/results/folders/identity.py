"""What decides a folder's results, and the hash that stands for all of that."""

import functools
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gamecli.bundled import PACKAGE, bundled_configs
from gamecli.certificates.numbers import written
from gamecli.commands import Command
from gamecli.config import Experiment, VerifyExperiment
from gamecli.json_types import JsonObject
from gamecli.results.folders import files
from gamecli.results.manifest import PROVING, short_hash
from gamecli.version import NUMERICS


@dataclass(frozen=True)
class Identity:
    """The fields of a manifest that say which results a folder holds."""

    command: Command
    hash: str
    config: dict[str, Any]
    plugins: dict[str, str] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)  # those that decide the results


def identity_of(
    experiment: Experiment, options: Mapping[str, Any] | None = None, fingerprints: object = None
) -> Identity:
    """Return an experiment's identity. That of a proof covers flags and plugins' fingerprints."""
    config = decisive_part(experiment.command, experiment.resolved)
    # A plugin may import other files, so what it traced to counts as well as its source.
    updates = dict.fromkeys(cell.update for cell in experiment.cells if experiment.plugins)
    traced = [update.identity for update in updates if update]
    decisive: list[Any] = [experiment.command, config, experiment.plugins, traced, NUMERICS]
    decisive += [own["digest"] for own in experiment.files.listing().values()]
    if experiment.command in PROVING:
        decisive += [_exact_numbers(experiment), options, fingerprints]
    figures = [f.model_dump(mode="json", exclude_defaults=True) for f, _ in experiment.figures]
    return Identity(
        command=experiment.command,
        hash=hash_of(decisive),
        config=experiment.resolved | {"figures": figures},
        plugins=experiment.plugins,
        data=experiment.files.listing(),
        options=dict(options or {}),
    )


def default_directory(experiment: Experiment, identity: Identity | None = None) -> Path:
    """Return the folder for an experiment's results, named by its identity or by the given one."""
    full_hash = (identity or identity_of(experiment)).hash
    return Path("outputs") / f"{files.slug(experiment.name)}-{short_hash(full_hash)}"


def decisive_part(command: str, config: Mapping[str, Any]) -> dict[str, Any]:
    """Return a resolved config without the keys that cannot change this command's results."""
    unused = {"figures"}
    if command != Command.RUN:
        unused.add("record_every")
    if command != Command.VERIFY:
        unused.add("region")
    return {key: value for key, value in config.items() if key not in unused}


def _exact_numbers(experiment: Experiment) -> list[Any]:
    """Return the numbers as typed, since a proof about 1/3 is not about the float nearest to it."""
    numbers = [cell.constants for cell in experiment.cells]
    if isinstance(experiment, VerifyExperiment):
        numbers += [list(side) for side in experiment.region]
    games = [game.as_written for game in experiment.games]
    return [games, [[written(x) for x in row] for row in numbers]]


def hash_of(data: object) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()


@functools.cache
def source_hash() -> str:
    """Return a hash of gamecli's own code, games, claims and configs."""
    paths = [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.yaml"), *bundled_configs().values()]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()


def code_versions(command: str) -> JsonObject:
    """Return the versions that decide a command's results.

    Any change to the code may mend a proof, so proofs are reused only by the very same code.
    """
    if command in PROVING:
        return {"numerics": NUMERICS, "source": source_hash()}
    return {"numerics": NUMERICS}


def is_from_this_code(manifest: JsonObject) -> bool:
    """Return whether this version of gamecli would give the results that a manifest describes."""
    current = code_versions(manifest["command"])
    return all(manifest["versions"].get(key) == version for key, version in current.items())
