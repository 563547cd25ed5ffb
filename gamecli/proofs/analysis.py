"""All that `verify CONFIG` says of a config's games."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from gamecli import deadline
from gamecli.algorithms.formal_steps import step_of
from gamecli.certificates.needs import NotShown, demand
from gamecli.certificates.steps import Step
from gamecli.config import Cell, VerifyExperiment
from gamecli.config.experiment import Over
from gamecli.games import Game
from gamecli.progress import Progress, silent
from gamecli.proofs.points.critical import SENSES, CriticalPoint, critical_points
from gamecli.proofs.points.stability import is_stable
from gamecli.proofs.points.zeros import Zeros
from gamecli.proofs.provers import Prover, Subject, provers
from gamecli.proofs.structure import KEYS, structure_of

# Witnesses, by a prover's key and then by algorithm.
Proved: TypeAlias = defaultdict[str, dict[str, Any]]
# Why an answer is missing, by the answer's key and then by algorithm.
Reasons: TypeAlias = defaultdict[str, dict[str, str]]


@dataclass
class Examined:
    """All that is found of one critical point."""

    point: CriticalPoint
    properties: dict[str, Any]
    stable: dict[str, bool | None]
    proved: Proved = field(default_factory=lambda: defaultdict(dict))
    reasons: Reasons = field(default_factory=lambda: defaultdict(dict))


@dataclass
class Analysis:
    """All that is found of one game."""

    game: Game
    cells: list[Cell]
    region: list[tuple[float, float]]  # a side for each variable, exactly as it was typed
    over: Over | None
    zeros: Zeros
    structure: dict[str, bool | None] = field(default_factory=lambda: dict.fromkeys(KEYS))
    points: list[Examined] = field(default_factory=list)
    steps: dict[str, Step] = field(default_factory=dict)
    proved: Proved = field(default_factory=lambda: defaultdict(dict))
    reasons: Reasons = field(default_factory=lambda: defaultdict(dict))

    def for_one_rule(self, cell: Cell) -> "Analysis":
        """Return an analysis with the same points, to which only this rule is to be added."""
        points = [Examined(x.point, x.properties, {cell.label: None}) for x in self.points]
        return Analysis(
            self.game, [cell], self.region, self.over, self.zeros, self.structure, points
        )


def analyse(
    experiment: VerifyExperiment,
    seconds: float,
    progress: Progress = silent,
    with_traps: bool = True,
) -> list[Analysis]:
    """Analyse each game. Each search may take `seconds`, and then leaves its answers out."""
    with progress(len(experiment.games) + len(experiment.cells), "proofs") as monitor:
        analyses = []
        for game in experiment.games:
            analyses.append(found := analyse_game(experiment, game, seconds))
            monitor.advance(1)
            for cell in found.cells:
                add_rule(found, experiment, cell, seconds, with_traps)
                monitor.advance(1)
        return analyses


def analyse_game(experiment: VerifyExperiment, game: Game, seconds: float) -> Analysis:
    """Return what is found of a game itself, with nothing yet of its rules."""
    box = list(experiment.region) * (game.size // len(experiment.region))
    cells = [cell for cell in experiment.cells if cell.game is game]
    found = Analysis(game, cells, box, experiment.over, Zeros([], [box]))
    with deadline.at_most(seconds):
        found.zeros = critical_points(game, box, seconds)
    with deadline.at_most(seconds):
        found.structure.update(structure_of(game, box))
    for root in found.zeros.roots:
        unknown = {
            "kind": None,
            "saddle": dict.fromkeys(SENSES),
            **dict.fromkeys(("spectrum", "nash", "minimax")),
        }
        found.points.append(
            Examined(CriticalPoint.of(game, root), unknown, dict.fromkeys(c.label for c in cells))
        )
    with deadline.at_most(seconds):
        for own in found.points:
            own.properties.update(_properties(own.point))
    return found


def _properties(point: CriticalPoint) -> Iterator[tuple[str, Any]]:
    yield "spectrum", point.spectrum()
    yield "kind", point.kind()
    yield "nash", point.is_nash()
    yield "minimax", point.is_minimax()
    yield "saddle", point.saddle_senses()


def add_rule(
    found: Analysis, experiment: VerifyExperiment, cell: Cell, seconds: float, with_traps: bool
) -> None:
    """Add all that is proved of one rule, and the reason for each answer that is missing."""
    label, untraced = cell.label, dict[str, str]()
    of_game = provers(of_points=False) if with_traps else []
    with _attempt(untraced, label, seconds):
        demand(cell.update, "it does not apply to this game")
        found.steps[label] = step_of(found.game, cell.algorithm)
    if untraced:
        for examined in found.points:
            for key in ("stable", *(prover.key for prover in provers(of_points=True))):
                examined.reasons[key] |= untraced
        for prover in of_game:
            found.reasons[prover.key] |= untraced
        return

    subject = Subject(experiment, cell, found.steps[label], np.array(found.region), found.zeros)
    with deadline.at_most(seconds):  # for all the points together
        for examined in found.points:
            with _attempt(examined.reasons["stable"], label, seconds):
                verdict = is_stable(examined.point, subject.step)
                demand(
                    verdict or not cell.algorithm.average,
                    "its iterates do not converge, but their mean may",
                )
                examined.stable[label] = verdict
    for examined in found.points:
        at_point = replace(subject, point=examined.point, is_stable=examined.stable[label])
        for prover in provers(of_points=True):
            _add_proof(examined, prover, at_point, seconds)
    for prover in of_game:
        _add_proof(found, prover, subject, seconds)


def _add_proof(
    holder: Analysis | Examined, prover: Prover[Any], subject: Subject, seconds: float
) -> None:
    label = subject.cell.label
    with _attempt(holder.reasons[prover.key], label, seconds):
        holder.proved[prover.key][label] = witness = prover.search(subject)
        prover.check_is_conclusive(witness)


@contextmanager
def _attempt(reasons: dict[str, str], label: str, seconds: float) -> Iterator[None]:
    """Give a block so many seconds. If it does not reach its end, note why under the label."""
    reasons[label] = "the budget ran out"
    try:
        with deadline.at_most(seconds):
            yield
            del reasons[label]
    except NotShown as reason:
        reasons[label] = str(reason)
