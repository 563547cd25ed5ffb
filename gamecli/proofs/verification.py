"""The folder of `verify CONFIG --out`. Work is stored rule by rule, and then game by game."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from gamecli.certificates.check import FORMAT
from gamecli.config import Cell, VerifyExperiment
from gamecli.datafiles.store import DataStore
from gamecli.experiments.dispatch.resuming import stored_or_computed
from gamecli.games import Game
from gamecli.progress import Monitor, Progress
from gamecli.proofs.analysis import Analysis, add_rule, analyse_game
from gamecli.proofs.provers import provers
from gamecli.proofs.reports import certificate_of, findings_of
from gamecli.results.folders import files
from gamecli.results.folders.folder import Folder, hold_folder
from gamecli.results.folders.identity import Identity, hash_of, identity_of
from gamecli.results.manifest import BRANCHES, CERTIFICATE, FINDINGS


class _Report(TypedDict):
    """One game's part of each file."""

    findings: dict[str, Any]
    certificate: dict[str, Any]
    branches: list[dict[str, Any]]


@dataclass(frozen=True)
class Verification:
    experiment: VerifyExperiment
    seconds: float  # for each search
    with_traps: bool = True

    @functools.cached_property
    def identity(self) -> Identity:
        return identity_of(self.experiment, {"budget": self.seconds, "traps": self.with_traps})

    @contextmanager
    def stored(self, directory: Path, force: bool, progress: Progress) -> Iterator[Folder]:
        """Prove whatever the folder does not yet hold, and hold it until the block ends."""
        with hold_folder(self.identity, directory, force) as folder:
            if not folder.is_complete:
                self._store(self._reports(folder, progress), folder)
            yield folder

    def _reports(self, folder: Folder, progress: Progress) -> list[_Report]:
        games, reports = self.experiment.games, []
        with progress(len(games) + len(self.experiment.cells), "proofs") as monitor:
            for game in games:
                path = folder.chunk(hash_of(game.label)[:24])
                if path.exists():
                    monitor.skip(1 + sum(cell.game is game for cell in self.experiment.cells))
                work = functools.partial(self._of_game, game, folder, monitor)
                reports.append(stored_or_computed(path, work))
        return reports

    def _of_game(self, game: Game, folder: Folder, monitor: Monitor) -> _Report:
        found = analyse_game(self.experiment, game, self.seconds)
        report = _report_of(found, self.experiment.files)
        monitor.advance(1)
        # A search that is cut short may find other points next time. Stored answers are then void.
        points = hash_of([report["findings"], report["certificate"]["critical_points"]])
        for cell in found.cells:
            path = folder.chunk(hash_of([points, cell.label])[:24])
            count = monitor.skip if path.exists() else monitor.advance
            part: _Report = stored_or_computed(path, functools.partial(self._of_rule, found, cell))
            _add_answers(report["findings"], part["findings"])
            _add_answers(report["certificate"], part["certificate"])
            report["branches"] += part["branches"]
            count(1)
        return report

    def _of_rule(self, of_game: Analysis, cell: Cell) -> _Report:
        found = of_game.for_one_rule(cell)
        add_rule(found, self.experiment, cell, self.seconds, self.with_traps)
        return _report_of(found, DataStore())  # The game's own report has the data.

    def _store(self, reports: list[_Report], folder: Folder) -> None:
        with folder.staging() as stage:
            findings = {"games": [report["findings"] for report in reports]}
            files.write_json(stage / FINDINGS, findings, indent=1)
            certificate = {"format": FORMAT, "games": [report["certificate"] for report in reports]}
            files.write_json(stage / CERTIFICATE, certificate, indent=1)
            if branches := [branch for report in reports for branch in report["branches"]]:
                files.write_json(stage / BRANCHES, {"branches": branches})


def _report_of(found: Analysis, data: DataStore) -> _Report:
    return _Report(
        findings=findings_of(found),
        certificate=certificate_of([found], data)["games"][0],
        branches=list(_branches_of(found)),
    )


def _branches_of(found: Analysis) -> Iterator[dict[str, Any]]:
    """Yield the samples along each rest point's branch, from which its figure is drawn."""
    for number, examined in enumerate(found.points):
        for label, ranges in examined.proved["ranges"].items():
            rests = [x for x in ranges.curve if np.isfinite([x.state[0], abs(x.multiplier)]).all()]
            if rests:
                yield {
                    "game": found.game.label,
                    "algorithm": label,
                    "point": number,
                    "setting": [float(rest.setting) for rest in rests],
                    "first_variable": [float(rest.state[0]) for rest in rests],
                    "multiplier": [float(abs(rest.multiplier)) for rest in rests],
                    "stable": [rest.is_stable for rest in rests],
                }


def _add_answers(whole: dict[str, Any], part: dict[str, Any]) -> None:
    """Add one rule's answers to the findings or the certificate of a game, or of a point."""
    by_rule = ("stable", "steps", *(prover.key for prover in (*provers(True), *provers(False))))
    for key in by_rule:
        if key in part:
            whole[key] = whole[key] | part[key]
    for key, reasons in part.get("reasons", {}).items():
        whole["reasons"].setdefault(key, {}).update(reasons)
    points = whole.get("critical_points", ()), part.get("critical_points", ())
    for whole_point, part_point in zip(*points, strict=True):
        _add_answers(whole_point, part_point)
