"""Starts that a projection puts on a face of a simplex, for a rule that never leaves one."""

import numpy as np

from gamecli.config import Cell, Experiment
from gamecli.config.starts import block_length
from gamecli.engine import engine_for
from gamecli.errors import notice
from gamecli.experiments.cells import dynamics_for
from gamecli.programs.numeric import Floats

_STARTS_LOOKED_AT = 100_000
_FAINT = 1e-30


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
        moved = np.argwhere((projected == 0) & (starts != 0))
        if len(moved) and _keeps_zero(cell, projected[moved[0, 0]], moved[0, 1]):
            notice(
                f"a start on {game.label} is projected onto a face of the simplex, which {label} "
                "cannot leave; for starts inside it, use `start: {dirichlet: n}`"
            )


def _keeps_zero(cell: Cell, point: Floats, weight: int) -> bool:
    """A multiplicative rule keeps a weight of 0, and only scales a faint one."""
    points = np.array([point, point])
    points[1, weight] = _FAINT
    engine = engine_for("numpy", dynamics_for(cell), 2)
    state = engine.begin(points, cell.constants)
    engine.advance(state, 1)
    zero, faint = state.iterate[weight]
    return bool(zero == 0 < faint and faint != _FAINT)
