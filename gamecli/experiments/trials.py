"""Runs that are held to a budget of evaluations, and measured at every step."""

from dataclasses import dataclass

import numpy as np

from gamecli.engine import Dynamics, EngineName, State, engine_for
from gamecli.engine.recording import measured, samples_at_once
from gamecli.experiments.dispatch.resuming import check_version
from gamecli.numeric import Floats, Indices
from gamecli.programs.ir.program import Program
from gamecli.progress import Monitor
from gamecli.version import NUMERICS, VERSION


@dataclass(frozen=True)
class Trials:
    """All that a worker needs. Each run has a row of `starts`, `constants` and `streams`."""

    dynamics: Dynamics
    engine: EngineName
    measures: Program
    signs: Floats  # for each measure, -1 if higher is better
    target: float | None  # for the first measure
    steps: int  # the most
    marks: Floats  # evaluations at which the measures are kept; the last is the budget
    starts: Floats
    constants: Floats
    streams: Floats
    version: tuple[str, int] = (VERSION, NUMERICS)

    def __call__(self, monitor: Monitor) -> dict[str, Floats]:
        """At each mark a run has its last iterate that cost no more, or the worst if it broke."""
        check_version(self.version)
        count = len(self.starts)
        engine = engine_for(self.engine, self.dynamics, count, monitor)
        state, runs = engine.begin(self.starts, self.constants, self.streams), np.arange(count)
        kept = {
            name: np.full((count, len(self.marks), len(self.signs)), np.nan)
            for name in ("measures", "bests")
        }
        kept |= {
            "steps": np.zeros((count, len(self.marks))),
            "reached": np.full((count, 2), np.inf),
        }
        self._note(kept, runs, state.like(state.rows[:, None]))
        done = 0
        while done < self.steps and len(runs):
            samples = min(self.steps - done, samples_at_once(engine, state, 1))
            self._note(kept, runs, engine.record(state, samples))
            monitor.advance(len(runs) * samples / self.steps)
            done, spent = done + samples, self.dynamics.spent(state)
            for lane in np.flatnonzero((state.k < done) & ~state.has_stopped):
                worst = np.where(np.isnan(kept["bests"][runs[lane], -1]), np.nan, np.inf)
                kept["measures"][runs[lane], self.marks > spent[lane]] = worst
            goes_on = (state.k == done) & (spent < self.marks[-1])
            monitor.advance(np.sum(~goes_on) * (1 - done / self.steps))
            if not goes_on.all():
                state, runs = state.take(goes_on), runs[goes_on]
        if self.target is not None:
            # A crossing counts only if the run is at the target when its budget ends.
            ends_there = kept["measures"][:, -1, 0] <= self.target * self.signs[0]
            kept["reached"][~ends_there] = np.inf
        return kept | {name: kept[name] * self.signs for name in ("measures", "bests")}

    def _note(self, kept: dict[str, Floats], runs: Indices, record: State) -> None:
        values, costs = (
            measured(self.measures, record).T * self.signs,
            self.dynamics.spent(record).T,
        )
        target = -np.inf if self.target is None else self.target * self.signs[0]
        for run, own, spent, steps in zip(runs, values, costs, record.k.T, strict=True):
            first = np.searchsorted(self.marks, spent[0])
            last = np.searchsorted(spent, self.marks[first:], "right") - 1
            best = np.fmin(np.fmin.accumulate(own), kept["bests"][run, -1])
            kept["measures"][run, first:], kept["bests"][run, first:] = own[last], best[last]
            kept["steps"][run, first:] = steps[last]
            hits = (own[:, 0] <= target) & (spent <= self.marks[-1])
            if hits.any() and np.isinf(kept["reached"][run, 0]):
                kept["reached"][run] = spent[hits.argmax()], steps[hits.argmax()]
