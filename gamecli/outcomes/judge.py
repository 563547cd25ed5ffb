"""Running lanes until their fates are known.

Each round doubles the steps taken so far, and compares its two halves. A lane's fate depends on
that lane alone, whatever else is in the batch.
"""

import itertools
import threading
from dataclasses import dataclass, replace

import numpy as np

from gamecli.engine import Engine, Recorder, State
from gamecli.outcomes import orbits, rest, trends
from gamecli.outcomes.attractors import Attractors
from gamecli.outcomes.fates import Fates
from gamecli.outcomes.halts import has_grown, record_halts
from gamecli.outcomes.labels import Detail, Outcome
from gamecli.outcomes.windows import Round, Window, size_of
from gamecli.programs.numeric import Floats, Indices, Mask
from gamecli.progress import Advance, unheard

_FIRST_ROUND = 32
# Numbers held at once while paths are searched for cycles. It also bounds one path.
_PATH_NUMBERS, _SHORTEST_PATH = 2**22, 16
# That search is many small NumPy calls, and threads that take turns at those slow each other down.
_searching = threading.Lock()


@dataclass(frozen=True)
class Budget:
    iterations: int
    patience: int
    may_stop_early: bool  # whether a fate may be settled before `iterations`
    is_scored: bool = False

    @property
    def total(self) -> int:
        return self.iterations + self.patience

    def round_ends(self) -> list[int]:
        halvings = (self.total >> j for j in range(self.total.bit_length(), 0, -1))
        return [*(end for end in halvings if end >= _FIRST_ROUND), self.total]


class Judge:
    """Judges lanes that are at step 0. Their state, `final`, and `travel` then say how they ended.

    `progress` hears of lanes done, in parts as their steps are spent. With a `recorder`, `cells`
    numbers the lanes among its runs.
    """

    def __init__(
        self,
        engine: Engine,
        budget: Budget,
        state: State,
        cells: Indices,
        progress: Advance = unheard,
        recorder: Recorder | None = None,
    ) -> None:
        self.engine, self.dynamics, self.budget = engine, engine.dynamics, budget
        self.cells, self.start, self.progress = cells, state.iterate.copy(), progress
        self.fates = Fates.undecided(len(state), self.dynamics.size)
        self.final, self.recorder = state, recorder
        self.first_residual = self._residual(state) if budget.is_scored else None
        self.travel = state.like(np.zeros_like(state.rows[: state.layout.watched]))

    def run(self) -> Fates:
        with np.errstate(all="ignore"):
            self._run()
        return self.fates

    def _run(self) -> None:
        state, ids = self.final, np.arange(len(self.cells))
        past = self._window(state, ids, 0, 0)
        for done, end in itertools.pairwise([0, *self.budget.round_ends()]):
            past, running = self._judge_round(state, ids, past, done, end)
            if state is not self.final:
                self.final.put(ids, state)
            self.travel.put(ids, past.span)
            self.progress(np.sum(~running) * (1 - end / max(self.budget.total, 1)))
            if not running.any():
                return
            if not running.all():
                state, ids, past = state.take(running), ids[running], past.take(running)

    def _judge_round(
        self, state: State, ids: Indices, past: Window, done: int, end: int
    ) -> tuple[Window, Mask]:
        """Returns the window of the whole run so far, and the lanes that go on."""
        is_last = end == self.budget.total
        may_settle = self.budget.may_stop_early or end >= self.budget.iterations
        may_settle &= end - done >= 4 and not self.dynamics.is_random
        kept = min(end - done, _PATH_NUMBERS // state.layout.recorded)
        before = state.copy() if may_settle and kept >= min(end - done, _SHORTEST_PATH) else None
        last, course = self._round(state, ids, past, done, end)

        running = ~self._halt(state, ids, end)
        self.fates.step[ids[running]] = end
        if may_settle:
            steady = running & orbits.is_steady(last, is_last) & (before is not None)
            last = self._with_noise(state, last, steady | (running & rest.may_be_noise(last)))
            running &= ~self._rest(state, ids, last, running, is_last)
        if before is not None:
            steady = running & orbits.is_steady(last, is_last)
            running &= ~self._cycle(before, ids, steady, end - done, kept, is_last)
        if course and last.steps and running.any():
            self._give_up(ids, last, course, running)
        return last.whole, running

    def _round(
        self, state: State, ids: Indices, past: Window, done: int, end: int
    ) -> tuple[Round, trends.Course | None]:
        """Takes the steps. The last round also gives its course, for a trend."""

        def place() -> tuple[Floats, Floats]:
            return state.shown.copy(), self._residual(state)

        course = (
            trends.Course(*place(), self.dynamics.is_random) if end == self.budget.total else None
        )
        count, halves = trends.PIECES if course else 2, list[Window]()
        cuts = (done + np.arange(count + 1) * (end - done) // count).tolist()
        for i, (begin, stop) in enumerate(itertools.pairwise(cuts)):
            window = self._window(state, ids, begin, stop - begin)
            if course:
                course.add(window, *place())
            halves.append(halves.pop() | window if i % (count // 2) else window)
        return Round(past, halves[0], halves[1], (end - done) // 2), course

    def _residual(self, state: State) -> Floats:
        return np.asarray(np.hypot.reduce(abs(self.engine.residual(state.shown, state))))

    def _with_noise(self, state: State, last: Round, suspects: Mask) -> Round:
        """Measures the rounding inside a step, where it may be all the motion that is left."""
        if not suspects.any():
            return last
        noise = np.zeros_like(state.phase)
        noise[:, suspects] = self.engine.step_noise(state.take(suspects))
        return replace(last, step_noise=noise)

    def _window(self, state: State, ids: Indices, done: int, steps: int) -> Window:
        def progress(taken: float) -> None:
            self.progress(taken * len(state) / max(self.budget.total, 1))

        def move() -> None:
            left = steps
            if self.recorder:
                left -= self.recorder.follow(state, self.cells[ids], done, steps, progress)
            self.engine.advance(state, left, progress, watching=True)

        return Window(*self.engine.watch(state, move))

    def _halt(self, state: State, ids: Indices, end: int) -> Mask:
        """Lanes that met their own stopping rule, or could not take a finite step."""
        stopped = state.has_stopped
        broken = (state.k < end) & ~stopped
        halted = ids[broken]
        record_halts(self.engine, self.fates, halted, state.take(broken), self.start[:, halted])
        if stopped.any():
            ended = state.take(stopped)
            self.fates.step[ids[stopped]] = ended.k
            blur = rest.BLUR_OF_SIZE * size_of(ended.shown)
            self._converge(ids[stopped], ended.shown, blur, ended)
        return np.asarray(stopped | broken)

    def _rest(self, state: State, ids: Indices, last: Round, running: Mask, is_last: bool) -> Mask:
        tolerance = rest.CONVERGED_AT_LAST if is_last else rest.CONVERGED_EARLY
        resting = running & rest.is_at_rest(last, tolerance)
        resting &= ~rest.will_wake(self.engine, state, last, tolerance, resting)
        if not resting.any():
            return resting
        state, blur = state.take(resting), rest.blur_of(last)[resting]
        limits = state.iterate
        critical = rest.is_critical(self.engine, limits, blur, state)
        real = critical | rest.is_held(*self.engine.field(limits, state), last.noise[resting])
        resting[resting] = real
        points = Attractors.points(
            self.cells[ids[resting]], limits.T[real], blur[real], critical[real]
        )
        self.fates.settle(ids[resting], points)
        return resting

    def _converge(self, ids: Indices, limits: Floats, blur: Floats, state: State) -> None:
        critical = rest.is_critical(self.engine, limits, blur, state)
        self.fates.settle(ids, Attractors.points(self.cells[ids], limits.T, blur, critical))

    def _cycle(
        self, before: State, ids: Indices, steady: Mask, steps: int, kept: int, is_last: bool
    ) -> Mask:
        """Repeats the round for the steady lanes, this time keeping the ends of their paths."""
        at_once = max(1, _PATH_NUMBERS // (kept * before.layout.recorded))
        candidates, closed = np.flatnonzero(steady), {}
        for begin in range(0, len(candidates), at_once):
            state = before.take(some := candidates[begin : begin + at_once])
            self.engine.advance(state, steps - kept)
            paths = self.engine.record(state, kept).iterate.transpose(2, 0, 1).copy()
            with _searching:
                for lane, path in zip(some.tolist(), paths, strict=True):
                    self.engine.monitor.check()
                    if orbit := orbits.find_orbit(path.T, is_last):
                        closed[lane] = orbit
        found = np.array(list(closed), dtype=np.int64)
        if closed and self.dynamics.is_averaged:
            # The running mean of a cycle converges, to the cycle's mean.
            means = np.array([orbit.mean for orbit in closed.values()]).T
            blur = np.array([orbit.blur for orbit in closed.values()])
            self._converge(ids[found], means, blur, before.take(found))
        elif closed:
            cycles = Attractors.cycles(self.cells[ids[found]], list(closed.values()))
            self.fates.settle(ids[found], cycles)
        return np.isin(np.arange(len(ids)), found)

    def _give_up(self, ids: Indices, last: Round, course: trends.Course, running: Mask) -> None:
        far = has_grown(size_of(last.later.magnitude.shown), self.start[:, ids])
        diverged = running & far & trends.is_escaping(last, course)
        end, move = course.points[-1], trends.FAR_AHEAD * (course.points[-1] - course.points[0])
        has_room = ~(size_of(self.engine.project(end + move) - end) < size_of(move) / 2)
        self.fates.detail[ids[running]] = trends.trend(course, has_room)[running]
        self.fates.outcome[ids[diverged]] = Outcome.diverged
        self.fates.detail[ids[diverged]] = Detail.none
        if self.first_residual is not None:
            near = running & ~diverged & trends.is_nearing(last, course, self.first_residual[ids])
            blur = size_of((last.earlier | last.later).span.shown)[near]
            self.fates.nearing = Attractors.points(
                self.cells[ids[near]], end.T[near], blur, near[near]
            )
