"""All that `verify CONFIG` says of a config's games."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gamecli import deadline
from gamecli.certificates.basins import Basin, rest_state
from gamecli.certificates.check import free_in
from gamecli.certificates.numbers import node_of
from gamecli.certificates.steps import Map, Step
from gamecli.certificates.traps import Trap
from gamecli.config import Cell, Experiment
from gamecli.config.experiment import Over
from gamecli.config.starts import per_variable
from gamecli.engine import dynamics_of, engine_for
from gamecli.formulas import as_float
from gamecli.games import Game
from gamecli.outcomes.budget import Budget
from gamecli.outcomes.judge import Judge
from gamecli.outcomes.labels import Outcome
from gamecli.programs.numeric import Floats
from gamecli.progress import Progress, silent
from gamecli.proofs.basin_search import find_basin
from gamecli.proofs.critical import SENSES, CriticalPoint, critical_points
from gamecli.proofs.maps import steady_step
from gamecli.proofs.range_search import Follower, Interval, Rest
from gamecli.proofs.roots import Zeros
from gamecli.proofs.stability import is_stable
from gamecli.proofs.structure import KEYS, structure_of
from gamecli.proofs.trap_search import find_trap

_STARTS_OF_EACH_KIND = 4
_SAME_CYCLE = 0.02  # of its size
_STEPS_TO_FIND_A_CYCLE = 60_000


@dataclass
class Examined:
    """One critical point. The witnesses and the curves are by algorithm."""

    point: CriticalPoint
    properties: dict[str, Any]
    stable: dict[str, bool | None]
    basins: dict[str, Basin] = field(default_factory=dict)
    ranges: dict[str, list[Interval]] = field(default_factory=dict)
    curves: dict[str, list[Rest]] = field(default_factory=dict)


@dataclass
class Analysis:
    """Of one game."""

    game: Game
    cells: list[Cell]
    region: Floats
    over: Over | None
    zeros: Zeros
    structure: dict[str, bool | None] = field(default_factory=lambda: dict.fromkeys(KEYS))
    points: list[Examined] = field(default_factory=list)
    steps: dict[str, Step] = field(default_factory=dict)
    traps: dict[str, Trap] = field(default_factory=dict)


def analyse(
    experiment: Experiment, seconds: float, progress: Progress = silent, with_traps: bool = True
) -> list[Analysis]:
    """Each of a game's searches may take `seconds`, and then leaves its answers out."""
    with progress(len(experiment.games) + len(experiment.cells), "proofs") as monitor:
        analyses = []
        for game in experiment.games:
            analyses.append(found := _of_game(experiment, game, seconds))
            monitor.advance(1)
            for cell in found.cells:
                _of_algorithm(found, cell, seconds)
                if with_traps and cell.label in found.steps and game.size == 2:
                    _add_trap(found, cell, experiment, seconds)
                monitor.advance(1)
        return analyses


def _of_game(experiment: Experiment, game: Game, seconds: float) -> Analysis:
    box = list(experiment.region) * (game.size // len(experiment.region))
    cells = [cell for cell in experiment.cells if cell.game is game]
    found = Analysis(
        game, cells, per_variable(experiment.region, game.size), experiment.over, Zeros([], [box])
    )
    with deadline.at_most(seconds):
        found.zeros = critical_points(game, box, seconds)
    with deadline.at_most(seconds):
        found.structure.update(structure_of(game))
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


def _of_algorithm(found: Analysis, cell: Cell, seconds: float) -> None:
    label, step = cell.label, None
    with deadline.at_most(seconds):
        if step := steady_step(found.game, cell.algorithm) if cell.update else None:
            found.steps[label] = step
            for own in found.points:
                verdict = is_stable(own.point, step)
                # A mean converges with the iterates, and may do so without them.
                own.stable[label] = verdict if verdict or not cell.algorithm.average else None
    if not step:
        return
    for own in found.points:
        with deadline.at_most(seconds):
            if own.stable[label] and (
                basin := find_basin(own.point, step, np.ptp(found.region, axis=1).max())
            ):
                own.basins[label] = basin
        with deadline.at_most(seconds):
            if found.over and not cell.algorithm.average:
                _add_ranges(own, label, step, found.over)


def _add_ranges(own: Examined, label: str, step: Step, over: Over) -> None:
    game = own.point.game
    if not (free := free_in(step, game, over.name)):
        return
    values = {**step.settings, **{f"game.{name}": x for name, x in game.parameters.items()}}
    state = np.array([*map(float, rest_state(own.point, Map.of(step, game, own.point.project)))])
    follower = Follower(Map.of(step, game, own.point.project, free), over.low, over.high)
    with np.errstate(all="ignore"):
        if (
            curve := follower.curve(state, as_float(node_of(values[next(iter(free))])))
        ) is not None:
            own.curves[label], own.ranges[label] = curve, follower.intervals(curve)


def _add_trap(found: Analysis, cell: Cell, experiment: Experiment, seconds: float) -> None:
    if cell.algorithm.average:  # a mean may converge in a ring that the iterates go round
        return
    starts = next(experiment.starts.blocks(found.game, experiment.seed, _STARTS_OF_EACH_KIND))
    places = np.reshape([root.point for root in found.zeros.roots], (-1, 2))
    with deadline.at_most(seconds):
        update = Map.of(found.steps[cell.label], found.game)
        if trap := trap_round_a_cycle(cell, update, starts, places, found.region):
            found.traps[cell.label] = trap


def trap_round_a_cycle(
    cell: Cell, update: Map, starts: Floats, critical: Floats, region: Floats
) -> Trap | None:
    """Looks for cycles from the starts, from beside the critical points, and across the region."""
    assert cell.update
    middle, width = region.mean(axis=1), np.ptp(region, axis=1)
    central = critical[np.argsort(np.linalg.norm(critical - middle, axis=1))[:_STARTS_OF_EACH_KIND]]
    spread = middle + width * np.outer([0.05, -0.12, 0.3], [1, 0.6])
    engine = engine_for("numpy", dynamics_of(cell.update, False), 1)
    budget = Budget(0, max(cell.iterations + cell.patience, _STEPS_TO_FIND_A_CYCLE), True, curves=1)
    tried: list[Floats] = []
    for start in [*starts, *(central + width * [1e-3, 6e-4]), *spread]:
        state = engine.begin(start[None], np.array([cell.constants]), np.zeros(1))
        judge = Judge(engine, budget, state, np.zeros(1, np.int64))
        found = judge.run().attractors
        if Outcome.cycle not in found.outcome:
            continue
        # One cycle gives the time scale on which to look for others.
        budget = replace(budget, patience=min(budget.total, int(30 * found.period[0])))
        box = np.array([found.low[0], found.high[0]])
        if len(tried) >= 2 or any(
            abs(box - other).max() <= _SAME_CYCLE * np.ptp(box, axis=0).max() for other in tried
        ):
            continue
        tried.append(box)
        # Any closed orbit of a flow encircles a critical point.
        centre = box.mean(axis=0)
        inside = critical[((box[0] < critical) & (critical < box[1])).all(axis=1)]
        centre = min(inside, key=lambda point: np.linalg.norm(point - centre), default=centre)
        if trap := find_trap(update, found.curve[0], found.period[0], centre):
            return trap
    return None
