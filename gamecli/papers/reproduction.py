"""The parts of `gamecli reproduce`, and what is stored of each."""

import fnmatch
import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gamecli import results
from gamecli.bundled import bundled_configs
from gamecli.challenges import publishing as challenges
from gamecli.config import Simulation, load
from gamecli.errors import InputError, unknown
from gamecli.experiments import Resources, execute
from gamecli.experiments.backends import cores
from gamecli.figures import plan_named
from gamecli.figures.proved import draw_proofs
from gamecli.figures.publish import publish
from gamecli.papers import verdicts
from gamecli.papers.aside import aside
from gamecli.progress import Progress, silent
from gamecli.proofs.analysis import analyse
from gamecli.proofs.reports import certificate_of, findings_of
from gamecli.proofs.sentences import sentences
from gamecli.results import files, seals
from gamecli.results.folder import fingerprint

LETCHER = ("letcher-market", "letcher-market-sigma", "letcher-zero-sum")
GUPTA = tuple(f"gupta-f{number}" for number in range(1, 12))
SWEEPS = ("letcher-market-basins", "letcher-market-shares")
THEOREMS = ("letcher-refuted", "gupta-proved")
_PARTS = (*LETCHER, *GUPTA, *SWEEPS, *THEOREMS, "verify")
_GROUPS = {"letcher": LETCHER, "gupta": GUPTA, "figures": LETCHER + GUPTA, "basins": SWEEPS}
_SECONDS_A_PROOF = 15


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
        shares = len(parts) > 1 and (self.resources.jobs or cores()) > 1
        is_due = "verify" in parts and (self.force or not self.stored_claims())
        with (
            aside(self.make, "verify", silent) if shares and is_due else nullcontext() as has_worked
        ):
            for part in parts:
                begin(part)
                if not (part == "verify" and has_worked and has_worked()):
                    self.make(part, progress)

    def make(self, part: str, progress: Progress) -> None:
        if part in THEOREMS:
            self._prove(part, progress)
        elif part != "verify":
            make = publish if self.with_figures else execute
            make(_experiment(part), self.directory / part, self.resources, self.force, progress)
        elif self.force or not self.stored_claims():
            files.make_folder(self.directory)
            claims = verdicts.verify(verdicts.select([]), progress)
            seals.write_report(self.claims_file, {"source": _source_hash(), "claims": claims})

    def _prove(self, part: str, progress: Progress) -> None:
        if not self.force and self.theorems(part):
            return
        files.make_folder(folder := self.directory / part)
        prove = self._refutations if part == "letcher-refuted" else self._basins
        said = prove(bundled_configs()[part], folder, progress)
        seals.write_report(folder / "theorems.json", {"source": _source_hash(), "theorems": said})

    def _refutations(self, config: Path, folder: Path, progress: Progress) -> dict[str, list[str]]:
        experiment = load(config, "challenge")
        found = challenges.publish(experiment, folder, progress, self.force, with_figures=False)
        return {own["algorithm"]: [challenges.outcome_of(own)] for own in found["verdicts"]}

    def _basins(self, config: Path, folder: Path, progress: Progress) -> dict[str, list[str]]:
        experiment = load(config, "verify")
        analyses = analyse(experiment, _SECONDS_A_PROOF, progress, with_traps=False)
        seals.write_report(folder / "certificate.json", certificate_of(analyses, experiment.files))
        if self.with_figures:
            draw_proofs(analyses, folder)
        return {found.game.label: list(sentences(findings_of(found))) for found in analyses}

    def theorems(self, part: str) -> Theorems | None:
        if not (stored := _current(self.directory / part / "theorems.json")):
            return None
        folder = self.directory / part
        return Theorems(
            stored["theorems"], folder / "certificate.json", sorted(folder.glob("*.png"))
        )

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
        return list(_current(self.claims_file).get("claims", ()))


def _current(path: Path) -> dict[str, Any]:
    """A stored report, if this very code wrote it."""
    if not ((seal := seals.seal_on(path)) and seal.is_intact):
        return {}
    stored: dict[str, Any] = json.loads(path.read_bytes())
    return stored if stored["source"] == _source_hash() else {}


def _experiment(part: str) -> Simulation:
    return load(bundled_configs()[part], "sweep" if part in SWEEPS else "run")


def _source_hash() -> str:
    package = Path(__file__).parents[1]
    paths = [*package.rglob("*.py"), *package.rglob("*.yaml"), *bundled_configs().values()]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()
