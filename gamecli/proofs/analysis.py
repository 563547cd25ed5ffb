"""All that `verify CONFIG` says of a config's games."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gamecli import deadline
from gamecli.config import Cell, Experiment
from gamecli.config.starts import per_variable
from gamecli.engine import dynamics_of, engine_for
from gamecli.games import Game
from gamecli.outcomes.budget import Budget
from gamecli.outcomes.judge import Judge
from gamecli.outcomes.labels import Outcome
from gamecli.programs.numeric import Floats
from gamecli.progress import Advance, Progress, silent
from gamecli.proofs.critical import SENSES, CriticalPoint, critical_points
from gamecli.proofs.maps import Map, exact_map
from gamecli.proofs.ranges import Range
from gamecli.proofs.roots import Zeros
from gamecli.proofs.stability import is_stable
from gamecli.proofs.structure import KEYS, structure_of
from gamecli.proofs.trap_search import find_trap
from gamecli.proofs.traps import Trap

_STARTS_OF_EACH_KIND = 4
_SAME_CYCLE = 0.02  # of its size
_STEPS_TO_FIND_A_CYCLE = 60_000


def analyse(
    experiment: Experiment, seconds: float, progress: Progress = silent
) -> list[dict[str, Any]]:
    """One entry for each game. Each of its searches may take `seconds`, and then gives nulls."""
    with progress(len(experiment.games) + len(experiment.cells), "proofs") as monitor:
        return [_analyse(experiment, game, seconds, monitor.advance) for game in experiment.games]


def _analyse(
    experiment: Experiment, game: Game, seconds: float, advance: Advance
) -> dict[str, Any]:
    region = per_variable(experiment.region, game.size)
    box = list(experiment.region) * (game.size // len(experiment.region))
    zeros, structure = Zeros([], [box]), dict.fromkeys(KEYS)
    with deadline.at_most(seconds):
        zeros = critical_points(game, box, seconds)
    with deadline.at_most(seconds):
        structure.update(structure_of(game))
    points = [CriticalPoint(game, root) for root in zeros.roots]
    places = np.reshape([root.point for root in zeros.roots], (-1, game.size))
    cells = [cell for cell in experiment.cells if cell.game is game]
    entries = [_undecided(point, cells) for point in points]
    with deadline.at_most(seconds):
        for point, entry in zip(points, entries, strict=True):
            entry.update(_properties(point))
    advance(1)

    traps = dict.fromkeys(cell.label for cell in cells)
    for cell in cells:
        update = None
        with deadline.at_most(seconds):
            update = cell.update and exact_map(cell.update, cell.algorithm)
            for point, entry in zip(points, entries, strict=True):
                entry["stable"][cell.label] = update and is_stable(point, update)
        with deadline.at_most(seconds):
            if update and game.size == 2:
                own = next(experiment.starts.blocks(game, experiment.seed, _STARTS_OF_EACH_KIND))
                trap = _trap_round_a_cycle(cell, update, own, places, region)
                traps[cell.label] = trap and trap.as_json()
        advance(1)

    return {
        "game": game.label,
        "region": region.tolist(),
        "structure": structure,
        "complete": zeros.is_complete,
        "unresolved": _hull(zeros.unresolved) if zeros.unresolved else None,
        "critical_points": entries,
        "traps": traps,
    }


def _undecided(point: CriticalPoint, cells: list[Cell]) -> dict[str, Any]:
    return {
        "point": point.root.point,
        "kind": None,
        "saddle": dict.fromkeys(SENSES),
        **dict.fromkeys(("spectrum", "nash", "minimax")),
        "stable": dict.fromkeys(cell.label for cell in cells),
    }


def _properties(point: CriticalPoint) -> Iterator[tuple[str, Any]]:
    yield "spectrum", point.spectrum()
    yield "kind", point.kind()
    yield "nash", point.is_nash()
    yield "minimax", point.is_minimax()
    yield "saddle", point.saddle_senses()


def _hull(boxes: list[list[Range]]) -> list[list[float]]:
    sides = zip(*boxes, strict=True)
    return [[min(low for low, _ in side), max(high for _, high in side)] for side in sides]


def _trap_round_a_cycle(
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
