"""All that the rest of gamecli asks of an engine. An engine itself supplies only the steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gamecli.engine import diagnosis
from gamecli.engine.dynamics import Dynamics
from gamecli.engine.state import State
from gamecli.numeric import Floats, Mask
from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.progress import NULL_MONITOR, Monitor, ProgressCallback, ignore_report

# Steps are taken in bursts of about this length, so that Ctrl-C is heard between them.
_SECONDS_PER_BURST = 0.1
# A path is recorded in blocks of about this many numbers, which are reordered while in the cache.
_NUMBERS_PER_BLOCK = 2**15


@dataclass(frozen=True)
class Engine(ABC):
    """A way to step many runs of one algorithm on one game together, each in a lane of a `State`.

    A lane halts, and keeps its state, before its first step that would not be finite, or once the
    rule has stopped it.
    """

    dynamics: Dynamics
    lanes_expected: int  # A compiled kernel is tuned for this many, and serves the whole job.
    monitor: Monitor = NULL_MONITOR

    @abstractmethod
    def seconds_per_step(self, lanes: int) -> float:
        """Estimate the time that one step of this many runs takes.

        The model is rough, from timings on one machine. It affects speed, never a result.
        """

    @abstractmethod
    def _take_steps(
        self, rows: Floats, samples: int, recorded_rows: int, every: int, track_ranges: bool
    ) -> Floats:
        """Advance a state's array in place by `samples` times `every` steps.

        Return its first `recorded_rows` rows after each `every` steps, as an array of shape
        (samples, recorded_rows, lanes), with a lane for each run. The running minima and maxima in
        the state need be kept up to date only if `track_ranges`.
        """

    def begin(self, starts: Floats, constants: ArrayLike, streams: ArrayLike = 0) -> State:
        """Return the state at step 0 of a run from each row of `starts`.

        `constants` holds the algorithm's numeric options and then the game's parameters, and
        `streams` the seed of a run's random draws. Each of the two is given either for every run,
        or once for all.
        """
        lanes = len(starts)
        constant_rows = np.broadcast_to(constants, (lanes, np.shape(constants)[-1])).T
        settings = np.vstack([constant_rows, np.broadcast_to(streams, lanes)])
        return self.restart(starts.T, settings)

    def restart(self, points: Floats, settings: Floats) -> State:
        """Return the state at step 0, with fresh memory, of a run from each column of `points`.

        `settings` has a column for each run too: the algorithm's numeric options, the game's
        parameters and the random seed. The points are first projected onto the feasible set.
        """
        changing_rows = evaluate(self.dynamics.initialise, np.vstack([points, settings]))
        return State(self.dynamics.layout, np.vstack([changing_rows, settings]))

    def advance(
        self,
        state: State,
        steps: int,
        progress: ProgressCallback = ignore_report,
        track_ranges: bool = False,
    ) -> None:
        """Advance every run in the state in place by this many steps, or until the run halts.

        A run halts before its first step that is not finite, or once the rule has stopped it.
        `progress` is told the steps as they are done. Set `track_ranges` to keep the state's
        running minima and maxima up to date, as `ranges_during` needs.
        """
        burst = self.steps_per_burst(state)
        for done in range(0, steps, burst):
            self.monitor.check()
            count = min(burst, steps - done)
            k_before = state.k.copy()
            self._take_steps(
                state.rows, samples=1, recorded_rows=0, every=count, track_ranges=track_ranges
            )
            have_all_halted = (state.k == k_before).all()
            if have_all_halted:
                progress(steps - done)
                return
            progress(count)

    def ranges_during(self, state: State, move: Callable[[], object]) -> tuple[State, State]:
        """Call `move`, and return the least and the greatest values that the state took meanwhile.

        `move` must advance the state in place, with `track_ranges` set so that the rows of running
        minima and maxima are updated. The two results hold only the iterate, any running mean, and
        the memory unless the rule is random. A periodic variable that spans a whole period gets the
        range [0, period].
        """
        rows, layout = state.rows, state.layout
        rows[layout.low] = rows[layout.high] = rows[: layout.tracked_row_count]
        move()
        low, high = rows[layout.low].copy(), rows[layout.high].copy()
        self.dynamics.periodic.clamp_ranges(low, high)
        return state.with_rows(low), state.with_rows(high)

    def record(
        self, state: State, samples: int, every: int = 1, progress: ProgressCallback = ignore_report
    ) -> State:
        """Advance the state in place, and return `samples` snapshots, one after each `every` steps.

        The result's array has the shape (rows, samples, lanes), with a lane for each run. It holds
        the leading rows alone: the iterate, any mean, the memory, the step counts and the rule's
        reported values. The state's running minima and maxima are kept up to date.
        """
        rows = state.layout.recorded_row_count
        blocks = list(self._bursts(state, samples, rows, every, progress, track_ranges=True))
        record = np.concatenate(blocks) if len(blocks) > 1 else blocks[0]
        return state.with_rows(record.swapaxes(0, 1))

    def path(self, state: State, samples: int, every: int = 1) -> Floats:
        """Advance the state in place, and return the iterates after each `every` steps.

        The result has the shape (variables, samples, runs). Each variable's samples are consecutive
        in memory, since NumPy is slow along a short axis.
        """
        size = self.dynamics.size
        path = np.empty((len(state), size, samples)).transpose(1, 2, 0)
        done = 0
        block_samples = 1 + _NUMBERS_PER_BLOCK // (size * len(state) + 1)
        for block in self._bursts(
            state,
            samples,
            size,
            every,
            ignore_report,
            track_ranges=False,
            max_block_samples=block_samples,
        ):
            path[:, done : done + len(block)] = block.swapaxes(0, 1)
            done += len(block)
        return path

    def _bursts(
        self,
        state: State,
        samples: int,
        recorded_rows: int,
        every: int,
        progress: ProgressCallback,
        track_ranges: bool,
        max_block_samples: int | None = None,
    ) -> Iterator[Floats]:
        """Advance the state in place, and yield its first rows after each `every` steps, in blocks.

        A block has the shape (some samples, recorded_rows, runs), and takes one short burst of
        steps. Between bursts, progress is reported and the work can be cancelled. `track_ranges`
        asks for the state's running minima and maxima to be updated.
        """
        samples_per_burst = self.steps_per_burst(state) // every
        if not samples_per_burst:
            # Even one sample takes longer than a burst, so `advance` divides its steps.
            for _ in range(samples):
                self.advance(state, every, progress, track_ranges)
                yield state.rows[None, :recorded_rows].copy()
            return
        samples_per_burst = min(samples_per_burst, max_block_samples or samples)
        for done in range(0, samples, samples_per_burst):
            self.monitor.check()
            count = min(samples_per_burst, samples - done)
            yield self._take_steps(state.rows, count, recorded_rows, every, track_ranges)
            progress(count * every)

    def field(self, points: Floats, state: State) -> Floats:
        """Return the simultaneous gradient xi at each column of `points`.

        Each column is evaluated with the game's parameters of the run in the same column of
        `state`.
        """
        return evaluate(self.dynamics.field, np.vstack([points, state.settings]))

    def rates(self, state: State, k: Floats | int) -> Floats:
        """Return each variable's step size at step k in each run, of shape (variables, runs)."""
        steps = np.broadcast_to(k, len(state))
        return evaluate(self.dynamics.rates, np.vstack([steps, state.settings]))

    def project(self, points: Floats, rate: Floats | float = 0) -> Floats:
        """Return each column of `points` projected onto the game's feasible set.

        The prox of any l1 penalties is applied first, with the step size `rate`.
        """
        projection = self.dynamics.projection
        if projection is None:
            return points
        return evaluate(projection, np.vstack([points, np.broadcast_to(rate, points.shape[1])]))

    def residual(self, points: Floats, state: State, rate: Floats | float = 1) -> Floats:
        """Return a vector for each column z of `points` that is zero if z is a critical point.

        It is the simultaneous gradient xi, or under constraints or penalties z - P(z - rate * xi),
        where P is the prox and projection. The game's parameters are those of the runs in `state`.
        """
        xi = self.field(points, state)
        if self.dynamics.projection is None:
            return xi
        return points - self.project(points - rate * xi, rate)

    def step_noise(self, state: State) -> Floats:
        """Estimate the rounding error that one step adds to each entry of `state.phase_point`.

        Those entries are the iterate, any running mean and the rule's memory. The estimate is the
        lesser of two, for the next step and the one after, since either step may start on a
        singularity. The state is not changed.
        """
        next_state = state.copy()
        self.advance(next_state, 1)
        return np.minimum(
            diagnosis.step_noise(self.dynamics, state),
            diagnosis.step_noise(self.dynamics, next_state),
        )

    def field_saturates(self, points: Floats, state: State) -> Mask:
        """Return whether a part of xi underflows or rounds to an asymptote, at each column.

        If so, the computed xi may be zero at that point although the true one is not.
        """
        return diagnosis.saturates(self.dynamics.field, np.vstack([points, state.settings]))

    def step_saturates(self, state: State) -> Mask:
        """Return whether a part of each run's next step underflows or rounds to an asymptote."""
        return diagnosis.saturates(self.dynamics.step, state.rows)

    def step_absorbs(self, state: State) -> Mask:
        """Return whether a sum in each run's next step loses one of its terms to rounding."""
        return diagnosis.absorbs(self.dynamics.step, state.rows)

    def diagnose_failures(self, state: State) -> diagnosis.FailureDiagnosis:
        """Return which kind of fault, such as an overflow, makes each run's next step fail."""
        return diagnosis.diagnose_failures(self.dynamics, state)

    def steps_per_burst(self, state: State) -> int:
        """Return how many steps of this state take about a tenth of a second, and at least 1.

        Steps are taken in bursts of that length, so that Ctrl-C is heard between them.
        """
        return max(1, int(_SECONDS_PER_BURST / self.seconds_per_step(len(state))))
