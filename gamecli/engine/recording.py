"""Recording trajectories, and measures along them, while something else drives the steps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gamecli.engine.dynamics import whole
from gamecli.engine.interface import Engine
from gamecli.engine.state import State
from gamecli.numeric import Floats, Indices
from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.programs.ir.program import Program
from gamecli.progress import Advance

# Numbers that one call to the engine may return.
_BLOCK = 2**20


@dataclass(frozen=True)
class Paths:
    """Point j of a run is its iterate min(j * every, steps). After the last come NaNs."""

    points: Floats  # (runs, points, variables)
    steps: NDArray[np.int64]  # the index of each run's last iterate
    spent: Floats  # evaluations by each point; one row serves all runs where they spend alike
    measures: Floats  # (runs, iterates, measures)


def samples_at_once(engine: Engine, state: State, every: int) -> int:
    """As many as take little memory and a fraction of a second."""
    return max(1, min(_BLOCK // (state.layout.recorded * len(state)), engine.burst(state) // every))


def measured(measures: Program, record: State) -> Floats:
    """Of shape (measures, samples, lanes)."""
    observed = record.observed
    return evaluate(measures, observed.reshape(len(observed), -1)).reshape(-1, *observed.shape[1:])


class Recorder:
    """Of the first `iterations` steps of the runs in `state`. `final` is how they ended."""

    def __init__(
        self, engine: Engine, state: State, iterations: int, every: int, measures: Program | None
    ) -> None:
        self.engine, self.final, self.measures = engine, state.leading().copy(), measures
        self.iterations, self.every = iterations, every
        self.points = np.empty((len(state), -(-iterations // every) + 1, engine.dynamics.size))
        self.spent = None if engine.dynamics.has_fixed_cost else np.zeros(self.points.shape[:2])
        self.values = np.empty(
            (len(state), iterations + 1, len(measures.outputs) if measures else 0)
        )
        self._keep(state.like(state.rows[:, None]), np.arange(len(state)), 0, 1)

    def follow(self, state: State, runs: Indices, done: int, steps: int, progress: Advance) -> int:
        """Takes those of the next steps that belong on the record, and says how many."""
        begin, end = done, min(done + steps, self.iterations)
        stride = 1 if self.measures or self.spent is not None else self.every
        at_once = samples_at_once(self.engine, state, stride)
        while done < end:
            length = min(stride - done % stride, end - done)
            count = min(at_once, (end - done) // stride) if length == stride else 1
            self._keep(
                self.engine.record(state, count, length, progress), runs, done + length, stride
            )
            done += count * length
        if done > begin:
            self.final.put(runs, state.leading())
        return done - begin

    def _keep(self, record: State, runs: Indices, first: int, stride: int) -> None:
        """The record's samples are of the steps first, first + stride, and so on."""
        shown = record.shown
        if self.measures:
            values = measured(self.measures, record).T
        if self.spent is None:
            if self.measures:
                self.values[runs, first : first + values.shape[1]] = values
            if not first % stride:
                kept = shown[:, -first % self.every // stride :: self.every // stride].T
                begin = -(-first // self.every)
                self.points[runs, begin : begin + kept.shape[1]] = kept
            return
        # The index steps back after a rejection, and the later point overwrites the earlier.
        index = record.index.astype(int)
        if self.measures:
            self.values[runs[:, None], np.ascontiguousarray(index.T)] = values.copy()
        position, between = np.divmod(index, self.every)
        sample, lane = np.nonzero(between == 0)
        self.points[runs[lane], position[sample, lane]] = shown[:, sample, lane].T
        self.spent[runs[lane], position[sample, lane]] = self.engine.dynamics.spent(record)[
            sample, lane
        ]

    def paths(self) -> Paths:
        dynamics, runs = self.engine.dynamics, np.arange(len(self.final))
        steps = self.final.index.astype(np.int64)
        last = -(-steps // self.every)
        points, values = self.points[:, : last.max() + 1], self.values[:, : steps.max() + 1]
        points[runs, last] = self.final.shown.T
        points[np.arange(points.shape[1]) > last[:, None]] = np.nan
        if self.measures:
            values[np.arange(values.shape[1]) > steps[:, None]] = np.nan
        if self.spent is None:
            indices = np.minimum(np.arange(points.shape[1], dtype=float) * self.every, steps.max())
            return Paths(points, steps, whole(dynamics.evaluations_after(indices[None])), values)
        self.spent[runs, last] = dynamics.spent(self.final)
        spent = self.spent[:, : points.shape[1]]
        return Paths(points, steps, np.where(np.isnan(points[..., 0]), np.nan, spent), values)
