"""Recording trajectories."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gamecli.engine.engines import Engine
from gamecli.programs.numeric import Floats

# Numbers that one call to the engine may return.
_BLOCK = 2**20


@dataclass(frozen=True)
class Paths:
    """Point j of a run is its iterate min(j * every, steps). After the last come NaNs."""

    points: Floats  # (runs, points, variables)
    steps: NDArray[np.int64]  # the index of each run's last iterate
    spent: Floats  # evaluations by each point; one row serves all runs unless paths are rejected


def record_paths(
    engine: Engine, lanes: Floats, iterations: int, every: int, progress: Callable[[int], object]
) -> Paths:
    """Advances the lanes by `iterations` steps. `progress` hears of each batch of steps."""
    dynamics, runs = engine.dynamics, np.arange(lanes.shape[1])
    rejects = dynamics.index != dynamics.k
    points = np.empty((len(runs), -(-iterations // every) + 1, dynamics.size))
    ticks = np.zeros(points.shape[:2]) if rejects else None
    points[:, 0] = lanes[dynamics.shown].T

    stride = 1 if rejects else every
    samples = iterations // stride
    at_once = max(1, min(_BLOCK // (dynamics.recorded * len(runs)), samples // 20 + 1000 // stride))
    for done in range(0, samples, at_once):
        record = engine.record(lanes, min(at_once, samples - done), stride)
        if ticks is None:
            points[:, done + 1 : done + 1 + len(record)] = record[:, dynamics.shown].transpose(
                2, 0, 1
            )
        else:
            # The index steps back after a rejection, and the later point overwrites the earlier.
            position, between = np.divmod(record[:, dynamics.index].astype(int), every)
            sample, run = np.nonzero(between == 0)
            points[run, position[sample, run]] = record[sample, dynamics.shown, run]
            ticks[run, position[sample, run]] = record[sample, dynamics.k, run]
        progress(len(record) * stride)
    engine.advance(lanes, iterations % stride)
    progress(iterations % stride)

    steps = lanes[dynamics.index].astype(np.int64)
    last = -(-steps // every)
    points = points[:, : last.max() + 1]
    points[runs, last] = lanes[dynamics.shown].T
    points[np.arange(points.shape[1]) > last[:, None]] = np.nan
    if ticks is None:
        indices = np.minimum(np.arange(points.shape[1], dtype=float) * every, steps.max())
        return Paths(points, steps, dynamics.evaluations_after(indices[None]))
    ticks[runs, last] = lanes[dynamics.k]
    spent = dynamics.evaluations_after(ticks[:, : points.shape[1]])
    return Paths(points, steps, np.where(np.isnan(points[..., 0]), np.nan, spent))
