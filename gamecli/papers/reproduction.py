"""The parts of `gamecli reproduce`, and what is stored of each."""

import fnmatch
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gamecli import results
from gamecli.bundled import bundled_configs
from gamecli.config import Experiment, load
from gamecli.errors import InputError, unknown
from gamecli.experiments import Resources, execute
from gamecli.figures import plan_named
from gamecli.figures.publish import publish
from gamecli.papers import verdicts
from gamecli.progress import Progress
from gamecli.results import files, seals
from gamecli.results.folder import fingerprint

LETCHER = ("letcher-market", "letcher-market-sigma", "letcher-zero-sum")
GUPTA = tuple(f"gupta-f{number}" for number in range(1, 12))
SWEEPS = ("letcher-market-basins", "letcher-market-shares")
_PARTS = (*LETCHER, *GUPTA, *SWEEPS, "verify")
_GROUPS = {"letcher": LETCHER, "gupta": GUPTA, "figures": LETCHER + GUPTA, "basins": SWEEPS}


@dataclass(frozen=True)
class Exhibit:
    command: str
    results: results.Results
    figures: list[Path]


@dataclass(frozen=True)
class Reproduction:
    directory: Path
    resources: Resources
    force: bool
    with_figures: bool

    @property
    def page(self) -> Path:
        return self.directory / "index.html"

    @property
    def claims_file(self) -> Path:
        return self.directory / "claims.json"

    def select(self, only: Sequence[str]) -> list[str]:
        """The parts that `--only` names. It also refuses to overwrite someone's files."""
        chosen = set() if only else set(_PARTS)
        for name in (piece.strip().lower() for names in only for piece in names.split(",")):
            if not (found := _GROUPS.get(name) or fnmatch.filter(_PARTS, name)):
                raise InputError(f"--only: {unknown('part', name, [*_GROUPS, *_PARTS])}")
            chosen.update(found)
        if not self.force:
            seals.refuse_others([self.page, self.claims_file])
        return [part for part in _PARTS if part in chosen]

    def make(self, part: str, progress: Progress) -> None:
        if part != "verify":
            make = publish if self.with_figures else execute
            make(_experiment(part), self.directory / part, self.resources, self.force, progress)
        elif self.force or not self.stored_claims():
            files.make_folder(self.directory)
            claims = verdicts.verify(verdicts.select([]), progress)
            seals.write_report(self.claims_file, {"source": _source_hash(), "claims": claims})

    def exhibits(self) -> dict[str, Exhibit]:
        """Every experiment that is stored and current, whichever call made it."""
        found = {}
        for part in (*LETCHER, *GUPTA, *SWEEPS):
            try:
                stored = results.load(self.directory / part)
            except InputError:
                continue
            if stored.manifest["hash"] == fingerprint(experiment := _experiment(part)):
                drawings = plan_named(stored, experiment.figures)
                paths = [stored.directory / name for d in drawings for name in d.filenames]
                command = f"gamecli {experiment.command} {part}"
                found[part] = Exhibit(command, stored, [path for path in paths if path.exists()])
        return found

    def stored_claims(self) -> list[dict[str, Any]]:
        """The stored verdicts, if this very code reached them."""
        if not ((seal := seals.seal_on(self.claims_file)) and seal.is_intact):
            return []
        stored = json.loads(self.claims_file.read_bytes())
        return list(stored["claims"]) if stored["source"] == _source_hash() else []


def _experiment(part: str) -> Experiment:
    return load(bundled_configs()[part], "sweep" if part in SWEEPS else "run")


def _source_hash() -> str:
    package = Path(__file__).parents[1]
    paths = [*package.rglob("*.py"), *package.rglob("*.yaml"), *bundled_configs().values()]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()
