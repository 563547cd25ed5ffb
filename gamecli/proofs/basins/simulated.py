"""Runs from a grid of starts round each proved basin, which show how much more converges."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamecli.config import Cell, VerifyExperiment
from gamecli.engine import cheaper_engine, dynamics_of, engine_for
from gamecli.numeric import Floats
from gamecli.proofs.provers import Json

_SIDE, _MOST_STEPS, _LOOKS = 120, 30_000, 30
_WIDEST_VIEW = 20  # in radii; any wider, and the disc hides under its centre's marker


class SampledBasin(NamedTuple):
    cell: Cell
    centre: Floats
    radius: float  # the proved one
    frame: Floats  # each variable's lowest and highest start
    arrives: NDArray[np.bool_]  # for each start, indexed [y, x]


def sampled_basins(
    experiment: VerifyExperiment, findings: Sequence[Json]
) -> Iterator[SampledBasin]:
    """Yield a sample round each disc in the findings of the games that have two variables."""
    for game, found in zip(experiment.games, findings, strict=True):
        cells = [cell for cell in experiment.cells if cell.game is game and game.size == 2]
        for point in found["critical_points"]:
            for cell in cells:
                if (basin := point["basins"][cell.label]) and basin["radius"]:
                    yield _sampled(cell, np.array(point["point"]), basin["radius"], found["region"])


def _sampled(cell: Cell, centre: Floats, radius: float, region: list[list[float]]) -> SampledBasin:
    reach = max(min(_WIDEST_VIEW * radius, np.ptp(region, axis=1).max() / 2), 1.3 * radius)
    frame = centre[:, None] + [-reach, reach]
    grid = np.array(np.meshgrid(*(np.linspace(a, b, _SIDE) for a, b in frame))).reshape(2, -1)
    arrives = _arrives(cell, grid.T, centre, radius).reshape(_SIDE, _SIDE)
    return SampledBasin(cell, centre, radius, frame, arrives)


def _arrives(cell: Cell, starts: Floats, centre: Floats, radius: float) -> NDArray[np.bool_]:
    """Return whether each run is deep inside the proved disc, two looks running."""
    assert cell.update
    dynamics, steps = (
        dynamics_of(cell.update, False),
        min(cell.iterations + cell.patience, _MOST_STEPS),
    )
    engine = engine_for(
        cheaper_engine([(dynamics, len(starts), steps // 4)]), dynamics, len(starts)
    )
    state = engine.begin(starts, cell.constants)
    lanes, looks = np.arange(len(starts)), np.zeros(len(starts), int)
    for _ in range(_LOOKS):
        k = state.k.copy()
        engine.advance(state, steps // _LOOKS + 1)
        looks[lanes] = (looks[lanes] + 1) * (np.hypot(*(state.iterate.T - centre).T) < radius / 2)
        goes_on = (looks[lanes] < 2) & (state.k > k)
        if not goes_on.any():
            break
        state, lanes = state.take(goes_on), lanes[goes_on]
    return looks > 0
