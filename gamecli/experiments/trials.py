"""The runs of a comparison, which are held to a budget and measured as they go."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gamecli import limits
from gamecli.cost_names import SECONDS, STEPS
from gamecli.engine import Dynamics, Engine, EngineName, State, engine_for
from gamecli.engine.measuring import Measuring
from gamecli.engine.recording import samples_per_call
from gamecli.experiments.budget_curves import CurveArrays, CurveBuilder, Race
from gamecli.experiments.dispatch.resuming import check_version
from gamecli.numeric import Floats, Indices, Mask
from gamecli.progress import Monitor
from gamecli.version import NUMERICS, VERSION

# The runs first take this many steps, which shows how fast they spend.
_FIRST_STEPS = 16
# Timed steps record about this many numbers at a time. A larger array would need fresh memory,
# and the first writes to that can take longer than the steps.
_TIMED_RECORD_SIZE = 2**18
# After each stretch of this many steps, a run that has all but stopped spending is ended.
_STEPS_TO_JUDGE_PACE = 10**6


class _Snapshots(NamedTuple):
    """The states of some runs after each of several steps, and what they had spent by then."""

    record: State  # (rows, samples, lanes)
    costs: dict[str, Floats]  # (samples, lanes) for each cost, including steps and any seconds

    def put(self, runs: Indices, other: "_Snapshots", samples: Indices, lanes: Indices) -> None:
        """Copy the snapshot of `other` at (samples[i], lanes[i]) over the only one of runs[i]."""
        self.record.rows[:, 0, runs] = other.record.rows[:, samples, lanes]
        for name, amounts in self.costs.items():
            amounts[0, runs] = other.costs[name][samples, lanes]


@dataclass(frozen=True)
class Trials:
    """A chunk of a comparison's runs that share one step program, with all that a worker needs.

    Each run has a row of `starts`, of `constants` and of `streams`. In a race by seconds there is
    one run, so that the time is its own.
    """

    dynamics: Dynamics
    engine: EngineName
    measuring: Measuring
    race: Race
    max_steps: int
    starts: Floats
    constants: Floats
    streams: Floats
    version: tuple[str, int] = (VERSION, NUMERICS)  # the sender's, of gamecli and of its numerics

    def __call__(self, monitor: Monitor) -> CurveArrays:
        """Step each run until its budget is spent, and return its curves.

        A run that breaks down has the worst possible measures from then on.
        """
        check_version(self.version)
        all_runs = np.arange(len(self.starts))
        engine = engine_for(self.engine, self.dynamics, len(all_runs), monitor)
        state = engine.begin(self.starts, self.constants, self.streams)
        # A new axis of time makes the starts a record of one iterate.
        starts = state.with_rows(state.rows[: state.layout.recorded_row_count, None].copy())
        last_paid = self._with_costs(starts, seconds=np.zeros((1, len(all_runs))))
        curves = CurveBuilder(self.race, len(all_runs), list(last_paid.costs))
        is_every_run = np.ones((1, len(all_runs)), bool)

        self._measure(curves, all_runs, last_paid, is_every_run)
        broken_runs = self._run(engine, state, curves, last_paid)
        self._measure(curves, all_runs, last_paid, is_every_run)  # The last iterate always counts.
        for run in broken_runs:
            curves.mark_broken_down(run, last_paid.costs[self.race.cost][0, run])
        return curves.finish()

    def _run(
        self, engine: Engine, state: State, curves: CurveBuilder, last_paid: _Snapshots
    ) -> list[int]:
        """Step the runs to their ends, extending their curves, and return those that broke down.

        `last_paid` is kept at each run's latest iterate that its budget pays for.
        """
        race, run_count = self.race, len(state)
        if race.cost == SECONDS:
            engine.record(state.copy(), 1)  # Compiling is not timed.
        runs = np.arange(run_count)  # the run in each lane of the state
        broken_runs: list[int] = []
        steps_done, steps_wanted, progress = 0, _FIRST_STEPS, 0.0
        pace_check = _PaceCheck(race.budget, spent=np.zeros(run_count))
        while steps_done < self.max_steps and len(runs):
            most = min(self.max_steps - steps_done, samples_per_call(engine, state, 1))
            if race.cost == SECONDS:
                numbers_per_step = state.layout.recorded_row_count * len(state)
                most = min(most, 1 + _TIMED_RECORD_SIZE // numbers_per_step)
            count = min(steps_wanted, most)
            snapshots = self._take_steps(engine, state, count, last_paid)
            steps_done += count

            is_paid = snapshots.costs[race.cost] <= race.budget
            is_due = snapshots.record.k % self.measuring.every == 0
            self._measure(curves, runs, snapshots, is_paid & is_due)
            (lanes,) = np.nonzero(is_paid[0])
            last_paid.put(runs[lanes], snapshots, is_paid.sum(axis=0)[lanes] - 1, lanes)

            # A lane falls behind if a step was not finite, or if its rule chose to stop.
            has_halted = state.k < steps_done
            broken_runs += runs[has_halted & ~state.has_stopped & is_paid[-1]].tolist()
            spent = last_paid.costs[race.cost][0]
            goes_on = is_paid[-1] & ~has_halted & ~pace_check.are_stalled(steps_done, spent)[runs]
            if not goes_on.all():
                state, runs = state.take(goes_on), runs[goes_on]

            shares_spent = spent[runs] / race.budget
            new_progress = run_count - len(runs) + shares_spent.sum()
            engine.monitor.advance(new_progress - progress)
            progress = new_progress
            # Estimate the steps that the slowest run still needs at its pace so far. Early steps
            # misjudge that pace, so the total may grow only eightfold at a time.
            steps_left = steps_done * (1 / shares_spent.min(initial=1).clip(1 / 8) - 1)
            steps_wanted = _FIRST_STEPS + int(steps_left)
        engine.monitor.advance(run_count - progress)
        return broken_runs

    def _take_steps(
        self, engine: Engine, state: State, count: int, last_paid: _Snapshots
    ) -> _Snapshots:
        """Advance the state in place by this many steps, and return a snapshot after each.

        The seconds are this thread's processor time, which other work on the machine leaves alone.
        They are shared equally among these steps.
        """
        start_time = time.thread_time()
        record = engine.record(state, count)
        seconds = np.linspace(0, time.thread_time() - start_time, count + 1)[1:, None]
        return self._with_costs(record, seconds + last_paid.costs.get(SECONDS, 0))

    def _with_costs(self, record: State, seconds: Floats) -> _Snapshots:
        """Return a record with its costs. The seconds are among them only in a race by seconds."""
        costs = self.dynamics.costs.spent(record) | {STEPS: record.k.copy()}
        if self.race.cost == SECONDS:
            costs[SECONDS] = seconds
        return _Snapshots(record, costs)

    def _measure(
        self, curves: CurveBuilder, runs: Indices, snapshots: _Snapshots, is_measured: Mask
    ) -> None:
        """Take the measures of some snapshots, and add them to the curves of their runs.

        `runs` has the run of each lane, and `is_measured` has the shape (samples, lanes).
        """
        lanes, samples = np.nonzero(is_measured.T)  # These go lane by lane.
        record = snapshots.record
        chosen = record.with_rows(record.rows[:, samples, lanes])
        values = self.measuring.evaluate(chosen).T
        ends = np.cumsum(is_measured.sum(axis=0))
        for lane, (begin, end) in enumerate(zip([0, *ends], ends, strict=False)):
            if begin < end:
                costs = {name: x[samples[begin:end], lane] for name, x in snapshots.costs.items()}
                curves.extend(runs[lane], values[begin:end], costs)


@dataclass
class _PaceCheck:
    """A test for runs that spend too slowly to use up their budget within the limit on steps."""

    budget: float
    spent: Floats  # by each run, at the last check
    steps_done: int = 0  # at the last check

    def are_stalled(self, steps_done: int, spent: Floats) -> Mask:
        """Return a mask of the runs that were too slow since the last check, if another is due."""
        if steps_done - self.steps_done < _STEPS_TO_JUDGE_PACE:
            return np.zeros(len(spent), bool)
        pace = (spent - self.spent) / (steps_done - self.steps_done)
        self.spent, self.steps_done = spent.copy(), steps_done
        return pace * limits.STEPS.maximum < self.budget - spent
