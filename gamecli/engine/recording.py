"""Recording trajectories."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gamecli.engine.interface import Engine
from gamecli.engine.state import State
from gamecli.programs.numeric import Floats
from gamecli.progress import Advance

# Numbers that one call to the engine may return.
_BLOCK = 2**20


@dataclass(frozen=True)
class Paths:
    """Point j of a run is its iterate min(j * every, steps). After the last come NaNs."""

    points: Floats  # (runs, points, variables)
    steps: NDArray[np.int64]  # the index of each run's last iterate
    spent: Floats  # evaluations by each point; one row serves all runs unless paths are rejected


def record_paths(
    engine: Engine, state: State, iterations: int, every: int, progress: Advance
) -> Paths:
    """Advances the state by `iterations` steps. `progress` hears of each batch of steps."""
    dynamics, runs = engine.dynamics, np.arange(len(state))
    points = np.empty((len(runs), -(-iterations // every) + 1, dynamics.size))
    ticks = np.zeros(points.shape[:2]) if dynamics.steers_record else None
    points[:, 0] = state.shown.T

    stride = 1 if dynamics.steers_record else every
    samples = iterations // stride
    fitting = _BLOCK // (state.layout.recorded * len(runs))
    at_once = max(1, min(fitting, engine.burst(state) // stride))
    for done in range(0, samples, at_once):
        count = min(at_once, samples - done)
        record = engine.record(state, count, stride, progress)
        if ticks is None:
            points[:, done + 1 : done + 1 + count] = record.shown.T
        else:
            # The index steps back after a rejection, and the later point overwrites the earlier.
            position, between = np.divmod(record.index.astype(int), every)
            sample, run = np.nonzero(between == 0)
            points[run, position[sample, run]] = record.shown[:, sample, run].T
            ticks[run, position[sample, run]] = record.k[sample, run]
    engine.advance(state, iterations % stride, progress)

    steps = state.index.astype(np.int64)
    last = -(-steps // every)
    points = points[:, : last.max() + 1]
    points[runs, last] = state.shown.T
    points[np.arange(points.shape[1]) > last[:, None]] = np.nan
    if ticks is None:
        indices = np.minimum(np.arange(points.shape[1], dtype=float) * every, steps.max())
        return Paths(points, steps, dynamics.evaluations_after(indices[None]))
    ticks[runs, last] = state.k
    spent = dynamics.evaluations_after(ticks[:, : points.shape[1]])
    return Paths(points, steps, np.where(np.isnan(points[..., 0]), np.nan, spent))
