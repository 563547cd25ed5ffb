"""The parts of `gamecli reproduce`, and what is stored of each."""

import fnmatch
import json
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gamecli import results
from gamecli.bundled import bundled_configs
from gamecli.challenges import publishing as challenges
from gamecli.challenges.deciding import Challenge, Source
from gamecli.challenges.verdict_tables import outcome_of
from gamecli.commands import Command
from gamecli.config import Simulation, load
from gamecli.errors import InputError, notice, unknown
from gamecli.experiments import Resources, execute
from gamecli.experiments.dispatch.cores import cores, limited_to
from gamecli.figures import plan_named
from gamecli.figures.publish import publish, publish_proofs
from gamecli.papers import verdicts
from gamecli.papers.background_process import background_process
from gamecli.progress import Progress, silent
from gamecli.proofs.sentences import sentences
from gamecli.proofs.verification import Verification
from gamecli.results.folders import files, seals
from gamecli.results.folders.folder import finished
from gamecli.results.folders.identity import identity_of, source_hash
from gamecli.results.manifest import CERTIFICATE, FINDINGS, VERDICTS

LETCHER = ("letcher-market", "letcher-market-sigma", "letcher-zero-sum")
GUPTA = tuple(f"gupta-f{number}" for number in range(1, 12))
SWEEPS = ("letcher-market-basins", "letcher-market-shares")
_REFUTED, _PROVED = THEOREMS = ("letcher-refuted", "gupta-proved")
_PARTS = (*LETCHER, *GUPTA, *SWEEPS, *THEOREMS, "verify")
_GROUPS = {"letcher": LETCHER, "gupta": GUPTA, "figures": LETCHER + GUPTA, "basins": SWEEPS}
_SECONDS_A_PROOF = 15.0


@dataclass(frozen=True)
class Exhibit:
    command: str
    results: results.Results
    figures: list[Path]


@dataclass(frozen=True)
class Theorems:
    sentences: dict[str, list[str]]  # under a heading each
    certificate: Path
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

    def make_all(self, parts: list[str], begin: Callable[[str], None], progress: Progress) -> None:
        """The claims' proofs hold the interpreter's lock, so a second core needs a process."""
        if self.resources.engine and {*parts} <= {*THEOREMS, "verify"}:
            notice("--engine changes nothing in the parts that --only names")
        jobs = self.resources.jobs or cores()
        is_due = "verify" in parts and (self.force or not self.stored_claims())
        is_shared = is_due and len(parts) > 1 and jobs > 1
        with (
            background_process(self.make, "verify", 1, silent)
            if is_shared
            else nullcontext() as background
        ):
            for part in parts:
                begin(part)
                if part == "verify" and background and background.has_worked():
                    continue
                is_core_taken = background and background.is_running()
                self.make(part, jobs - 1 if is_core_taken else jobs, progress)

    def make(self, part: str, jobs: int, progress: Progress) -> None:
        folder = self.directory / part
        with limited_to(jobs):
            if part == _REFUTED:
                options = {"force": self.force, "with_figures": False}
                challenges.publish(_refutations(), folder, progress, jobs=jobs, **options)
            elif part == _PROVED:
                with (basins := _basins()).stored(folder, self.force, progress) as stored:
                    if self.with_figures:
                        publish_proofs(basins.experiment, stored)
            elif part != "verify":
                make = publish if self.with_figures else execute
                resources = replace(self.resources, jobs=jobs)
                make(_experiment(part), folder, resources, self.force, progress)
            elif self.force or not self.stored_claims():
                files.make_folder(self.directory)
                claims = verdicts.verify(verdicts.select([]), progress)
                seals.write_report(self.claims_file, {"source": source_hash(), "claims": claims})

    def theorems(self, part: str) -> Theorems | None:
        """Return what a part has proved, if that is stored and current."""
        identity = _refutations().identity if part == _REFUTED else _basins().identity
        if not (folder := finished(identity, self.directory / part)):
            return None
        if part == _REFUTED:
            found = folder.read_json(VERDICTS)["verdicts"]
            said = {verdict["algorithm"]: [outcome_of(verdict)] for verdict in found}
        else:
            found = folder.read_json(FINDINGS)["games"]
            said = {game["game"]: list(sentences(game)) for game in found}
        return Theorems(said, folder.path / CERTIFICATE, sorted(folder.path.glob("*.png")))

    def exhibits(self) -> dict[str, Exhibit]:
        """Every experiment that is stored and current, whichever call made it."""
        found = {}
        for part in (*LETCHER, *GUPTA, *SWEEPS):
            try:
                stored = results.load(self.directory / part)
            except InputError:
                continue
            if stored.manifest["hash"] == identity_of(experiment := _experiment(part)).hash:
                drawings = plan_named(stored, experiment.figures)
                paths = [stored.directory / name for d in drawings for name in d.filenames]
                command = f"gamecli {experiment.command} {part}"
                found[part] = Exhibit(command, stored, [path for path in paths if path.exists()])
        return found

    def stored_claims(self) -> list[dict[str, Any]]:
        """Return the stored verdicts on the claims, if this very code reached them."""
        if not ((seal := seals.seal_on(self.claims_file)) and seal.is_intact):
            return []
        stored = json.loads(self.claims_file.read_bytes())
        return list(stored["claims"]) if stored["source"] == source_hash() else []


def _experiment(part: str) -> Simulation:
    return load(bundled_configs()[part], Command.SWEEP if part in SWEEPS else Command.RUN)


def _refutations() -> Challenge:
    return Challenge(Source(bundled_configs()[_REFUTED]))


def _basins() -> Verification:
    experiment = load(bundled_configs()[_PROVED], Command.VERIFY)
    return Verification(experiment, _SECONDS_A_PROOF, with_traps=False)
