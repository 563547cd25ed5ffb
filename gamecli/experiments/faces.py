"""Starts that a projection puts on a face of a simplex, for a rule that never leaves one."""

import numpy as np

from gamecli.config import Cell, Experiment
from gamecli.config.entries.starts import block_length
from gamecli.engine import EngineName, engine_for
from gamecli.errors import notice
from gamecli.experiments.cells import dynamics_for
from gamecli.numeric import Floats

_STARTS_LOOKED_AT = 100_000
_FAINT = 1e-30
_POINTS_ON_FACE, _FEWEST_STEPS, _MOST_STEPS = 32, 4, 256


def warn_of_faces(experiment: Experiment) -> None:
    pairs = {(cell.game, cell.label): cell for cell in experiment.cells if cell.update}
    for (game, label), cell in pairs.items():
        if not game.simplices:
            continue
        starts = next(
            experiment.starts.blocks(
                game, experiment.seed, min(_STARTS_LOOKED_AT, 8 * block_length(game))
            )
        )
        projected = game.nearest(starts)
        is_weight = np.zeros(game.size, bool)
        for simplex in game.simplices:
            is_weight[simplex] = True
        moved = np.argwhere((projected == 0) & (starts != 0) & is_weight)
        if not len(moved):
            continue
        start, weight = projected[moved[0, 0]], moved[0, 1]
        if _scales_weight(cell, start, weight) and _stays_on_face(cell, start, weight):
            notice(
                f"a start on {game.label} is projected onto a face of the simplex, which {label} "
                "cannot leave; for starts inside it, use `start: {dirichlet: n}`"
            )


def _scales_weight(cell: Cell, point: Floats, weight: int) -> bool:
    """Whether a step keeps a weight of 0 and only scales a faint one, as `mirror` does."""
    points = np.array([point, point])
    points[1, weight] = _FAINT
    engine = engine_for(EngineName.NUMPY, dynamics_for(cell), 2)
    state = engine.begin(points, cell.constants)
    engine.advance(state, 1)
    zero, faint = state.iterate[weight]
    return bool(zero == 0 < faint and faint != _FAINT)


def _stays_on_face(cell: Cell, start: Floats, weight: int) -> bool:
    """Whether the weight stays 0 in runs from the start and from points all over its face.

    A rule that averages a projected step with its iterate also scales a faint weight, but it
    leaves the face wherever the game favours that weight.
    """
    points = np.tile(start, (1 + _POINTS_ON_FACE, 1))
    rng = np.random.default_rng(0)
    for simplex in cell.game.simplices:
        entries = [i for i in range(cell.game.size)[simplex] if i != weight]
        points[1:, entries] = rng.dirichlet(np.full(len(entries), 0.5), _POINTS_ON_FACE)
    engine = engine_for(EngineName.NUMPY, dynamics_for(cell), len(points))
    state = engine.begin(points, cell.constants)
    # The projection of a start may leave a weight of the size of rounding.
    is_on_face = state.iterate[weight] == 0
    steps = max(_FEWEST_STEPS, min(cell.iterations, _MOST_STEPS, engine.burst(state)))
    _, highest = engine.watch(state, lambda: engine.advance(state, steps, watching=True))
    return not highest.iterate[weight, is_on_face].any()
