"""Recording trajectories, and measures along them, while something else drives the steps."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gamecli.engine.interface import Engine
from gamecli.engine.measuring import Measuring
from gamecli.engine.state import State
from gamecli.numeric import Floats, Indices
from gamecli.progress import ProgressCallback

# The most numbers that one call of `Engine.record` should return, unless the state has more.
_NUMBERS_PER_CALL = 2**20


@dataclass(frozen=True)
class Paths:
    """The recorded trajectories of some runs, with a point for each `every` steps.

    Point j of a run is its iterate min(j * every, steps), and likewise for the measures, with their
    own spacing. NaNs pad a run that ended before others.
    """

    points: Floats  # (runs, points, variables)
    steps: Indices  # the index of each run's last iterate
    # By name, what was spent by each point: (runs, points), or one row if all the runs agree.
    costs: dict[str, Floats]
    measures: Floats | None  # (runs, measured iterates, measures)


def samples_per_call(engine: Engine, state: State, every: int) -> int:
    """Return how many samples, `every` steps apart, to ask of one call of `engine.record`.

    A sample here is a snapshot of the state. The result is as many as take little memory and a
    fraction of a second, and at least one.
    """
    # Each call copies the state anyway, so the record may be as large as that, tables included.
    numbers = max(_NUMBERS_PER_CALL, state.rows.size)
    limit_by_memory = numbers // (state.layout.recorded_row_count * len(state))
    limit_by_time = engine.steps_per_burst(state) // every
    return max(1, min(limit_by_memory, limit_by_time))


def _divide_rounding_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


class _Series:
    """Some numbers of each run, which are kept at every `every`-th iterate and at the last."""

    def __init__(
        self, numbers_of: Callable[[State], Floats], every: int, starts: State, iterations: int
    ) -> None:
        """Make room for runs of this many steps, and keep the numbers of their starts.

        `numbers_of` gives an array like a state's, with the numbers in the place of its rows.
        """
        self._numbers_of = numbers_of
        self.every = every
        first = numbers_of(starts).T
        length = _divide_rounding_up(iterations, every) + 1
        self._values = np.empty((len(starts), length, first.shape[1]))
        self._values[:, 0] = first

    def store_by_step(self, record: State, runs: Indices, first_step: int, stride: int) -> None:
        """Store snapshots of runs that move in lockstep, from `first_step` on and `stride` apart.

        `runs` has the index of each of the record's runs. The stride must divide `every`.
        """
        skipped = -first_step % self.every // stride
        kept = record.rows[:, skipped :: self.every // stride]
        if kept.size and first_step % stride == 0:
            first = _divide_rounding_up(first_step, self.every)
            numbers = self._numbers_of(record.with_rows(kept)).T
            self._values[runs, first : first + kept.shape[1]] = numbers

    def store_by_record_index(self, record: State, runs: Indices) -> None:
        """Store snapshots of these runs, each at its `record_index`: its place in the trajectory.

        After a rule rejects some steps the place goes back, and later snapshots overwrite those.
        """
        places, steps_past_place = np.divmod(record.record_index.astype(int), self.every)
        samples, lanes = np.nonzero(steps_past_place == 0)
        numbers = self._numbers_of(record.with_rows(record.rows[:, samples, lanes])).T
        self._values[runs[lanes], places[samples, lanes]] = np.ascontiguousarray(numbers)

    def ending_in(self, final: State) -> Floats:
        """Return the numbers, as (runs, places, numbers), ending with each run's final ones.

        The array is cut to the length of the longest run, and shorter runs are padded with NaN.
        """
        last_places = np.ceil(final.record_index / self.every).astype(np.int64)
        values = self._values[:, : last_places.max() + 1]
        values[np.arange(len(final)), last_places] = self._numbers_of(final).T
        values[np.arange(values.shape[1]) > last_places[:, None]] = np.nan
        return values


class Recorder:
    """A recorder of the first `iterations` steps of some runs.

    It keeps each run's point and costs after each `every` steps, and any measures. `final` holds
    the state of each run at the end of what has been recorded.
    """

    def __init__(
        self, engine: Engine, state: State, iterations: int, every: int, measuring: Measuring | None
    ) -> None:
        """Make room for the trajectories of the runs in `state`, and record their starts."""
        self.engine = engine
        self.iterations = iterations
        self.final = state.without_ranges_and_settings().copy()
        dynamics = engine.dynamics

        self._points = _Series(lambda record: record.output_point, every, state, iterations)
        # The costs need recording only if they do not follow from the place in the trajectory.
        self._costs: _Series | None = None
        if dynamics.may_stop_or_reject or not dynamics.costs.are_fixed:
            self._costs = _Series(self._stacked_costs, every, state, iterations)
        self._measures: _Series | None = None
        if measuring:
            self._measures = _Series(measuring.evaluate, measuring.every, state, iterations)

    def _stacked_costs(self, record: State) -> Floats:
        """Return the costs of the runs in a state or a record, with one cost in each row."""
        return np.array(list(self.engine.dynamics.costs.spent(record).values()))

    def advance_and_record(
        self, state: State, runs: Indices, done: int, steps: int, progress: ProgressCallback
    ) -> int:
        """Advance the state in place by up to `steps` steps, recording them, and return how many.

        It takes no step past the recorder's `iterations`. The state has already taken `done` steps,
        and `runs` gives the index of each of its columns among the recorder's runs.
        """
        end = min(done + steps, self.iterations)
        all_series = [series for series in (self._points, self._costs, self._measures) if series]
        is_in_lockstep = not self.engine.dynamics.may_stop_or_reject
        stride = math.gcd(*(series.every for series in all_series)) if is_in_lockstep else 1
        max_samples = samples_per_call(self.engine, state, stride)
        step = done
        while step < end:
            # A part of a stride, up to its next multiple or to the end, is a sample of its own.
            spacing = min(stride - step % stride, end - step)
            samples = min(max_samples, (end - step) // stride) if spacing == stride else 1
            record = self.engine.record(state, samples, spacing, progress)
            for series in all_series:
                if is_in_lockstep:
                    series.store_by_step(record, runs, step + spacing, stride)
                else:
                    series.store_by_record_index(record, runs)
            step += samples * spacing
        if step > done:
            self.final.put(runs, state.without_ranges_and_settings())
        return step - done

    def paths(self) -> Paths:
        """Return the recorded trajectories, each ending in its run's last iterate."""
        steps = self.final.record_index.astype(np.int64)
        points = self._points.ending_in(self.final)
        costs = self.engine.dynamics.costs
        if self._costs:
            by_cost = self._costs.ending_in(self.final).transpose(2, 0, 1)
            spent = dict(zip(costs.spent(self.final), by_cost, strict=True))
        else:
            multiples = np.arange(points.shape[1], dtype=float) * self._points.every
            spent = costs.after(np.minimum(multiples, steps.max())[None])
        measures = self._measures.ending_in(self.final) if self._measures else None
        return Paths(points, steps, spent, measures)
