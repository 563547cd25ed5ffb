"""Running lanes until their fates are known.

Each round doubles the steps taken so far, and compares its two halves. A lane's fate depends on
that lane alone, whatever else is in the batch.
"""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gamecli.engine import Engine, Recorder, State
from gamecli.outcomes import exponents, orbits, rest, trends
from gamecli.outcomes.attractors import CURVE_POINTS, Attractors
from gamecli.outcomes.examiner import PATH_NUMBERS, Examiner, Found
from gamecli.outcomes.fates import Fates
from gamecli.outcomes.halts import has_grown, record_halts
from gamecli.outcomes.labels import Detail, Outcome
from gamecli.outcomes.recurrence import Recurrence
from gamecli.outcomes.windows import Round, Window, size_of
from gamecli.programs.numeric import Floats, Indices, Mask
from gamecli.progress import Advance, unheard

_FIRST_ROUND = 32
_MOST_VARIABLES = PATH_NUMBERS // 1024  # for a fate other than a point or a cycle
# Chaos is first looked for over so many steps, and with so many directions.
_CHAOS_STEPS, _DIRECTIONS = 2048, 2


@dataclass(frozen=True)
class Budget:
    iterations: int
    patience: int
    may_stop_early: bool  # whether a fate may be settled before `iterations`
    is_scored: bool = False
    exponents: int = 0  # how many to measure
    curves: int = 0  # in each cell, the attractors whose points are kept

    @property
    def total(self) -> int:
        return self.iterations + self.patience

    def round_ends(self) -> list[int]:
        halvings = (self.total >> j for j in range(self.total.bit_length(), 0, -1))
        return [*(end for end in halvings if end >= _FIRST_ROUND), self.total]


class Judge:
    """Judges lanes that are at step 0. `final` and, if asked for, `travel` say how they ended.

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
        keeps_travel: bool = False,
    ) -> None:
        self.engine, self.dynamics, self.budget = engine, engine.dynamics, budget
        self.cells, self.start, self.progress = cells, state.iterate.copy(), progress
        self.fates = Fates.undecided(len(state), self.dynamics.size)
        self.final, self.recorder = state, recorder
        self.first_residual = self._residual(state) if budget.is_scored else None
        self.travel = np.zeros((state.layout.watched * keeps_travel, len(state)))
        self.early = self.start  # the iterates after the first round

    def run(self) -> Fates:
        with np.errstate(all="ignore"):
            self._run()
            self._add_examples()
            self._add_exponents()
        return self.fates

    def _run(self) -> None:
        state, ids = self.final, np.arange(len(self.cells))
        past = self._window(state, ids, 0, 0)
        for done, end in itertools.pairwise([0, *self.budget.round_ends()]):
            past, running = self._judge_round(state, ids, past, done, end)
            if state is not self.final:
                self.final.put(ids, state)
            if len(self.travel):
                self.travel[:, ids] = past.span.rows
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
        is_behind = is_last and may_settle and not self.dynamics.is_autonomous
        origin = state.copy() if is_behind else state
        has_other_fates = is_last and may_settle and self._is_plain
        recurrence = Recurrence(self.engine) if has_other_fates else None
        last, course = self._round(state, ids, past, done, end, recurrence)
        self.early = self.early if done else state.iterate.copy()

        running = ~self._halt(state, ids, end)
        self.fates.step[ids[running]] = end
        if may_settle:
            steady = (
                running
                & orbits.is_steady(last, is_last)
                & (self.dynamics.size <= PATH_NUMBERS // 32)
            )
            last = self._with_noise(state, last, steady | (running & rest.may_be_noise(last)))
            steps = end - done if is_behind else (end - done) * (3 + is_last) // 2
            examiner = Examiner(
                self.engine,
                origin,
                self.cells[ids],
                last.size,
                end,
                steps,
                self.budget.curves,
                is_behind,
            )
            running &= ~self._rest(examiner, state, ids, last, running, is_last)
            steady &= orbits.is_steady(last, is_last)
            running &= ~self._settle(ids, examiner.cycles(running & steady, lenient=False))
            if is_last:
                self._judge_the_rest(examiner, ids, last, running, steady, recurrence)
        if course and last.steps and running.any():
            self._give_up(ids, last, course, running)
        return last.whole, running

    @property
    def _is_plain(self) -> bool:
        """Whether it can be chaotic, quasi-periodic or heteroclinic."""
        own = self.dynamics
        return (
            own.is_autonomous
            and own.size <= _MOST_VARIABLES
            and not (own.is_averaged or own.steers_record)
        )

    def _round(
        self,
        state: State,
        ids: Indices,
        past: Window,
        done: int,
        end: int,
        recurrence: Recurrence | None,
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
            halves.append(self._window(state, ids, begin, stop - begin))
            if course:
                course.add(halves[-1], *place())
            if recurrence:
                recurrence.add(halves[-1], state)
            if i % (count // 2):
                halves.append(halves.pop() | halves.pop())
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

    def _rest(
        self,
        examiner: Examiner,
        state: State,
        ids: Indices,
        last: Round,
        running: Mask,
        is_last: bool,
    ) -> Mask:
        tolerance = rest.CONVERGED_AT_LAST if is_last else rest.CONVERGED_EARLY
        resting = running & rest.is_at_rest(last, tolerance)
        resting &= ~rest.will_wake(self.engine, state, last, tolerance, resting)
        stuck = (
            self._at_saddles(examiner, ids, resting)
            if self.dynamics.is_autonomous
            else resting & False
        )
        if not (resting := resting & ~stuck).any():
            return stuck
        state, blur = state.take(resting), rest.blur_of(last)[resting]
        limits = state.iterate
        critical = rest.is_critical(self.engine, limits, blur, state)
        real = critical | rest.is_held(*self.engine.field(limits, state), last.noise[resting])
        resting[resting] = real
        self._reach(ids[resting], limits[:, real], blur[real], critical[real])
        return resting | stuck

    def _at_saddles(self, examiner: Examiner, ids: Indices, resting: Mask) -> Mask:
        """Those that rest only since a coordinate has underflowed. A nudge sets them off again."""
        if not resting.any():
            return resting.copy()
        limits, towards = examiner.state.iterate[:, resting], self.early[:, ids[resting]]
        probes, leaves = rest.nudged(examiner.state.take(resting), towards), resting.copy()
        steps = examiner.age // 4
        low, high = self.engine.watch(
            probes, lambda: self.engine.advance(probes, steps, watching=True)
        )
        leaves[resting] = some = rest.has_left(size_of(high.iterate - low.iterate), limits, towards)
        if not some.any():
            return leaves
        self.engine.advance(probes := probes.take(some), examiner.age)
        stays_away = leaves.copy()
        distance = size_of(self.dynamics.circles.centred(probes.iterate - limits[:, some]))
        stays_away[leaves] = rest.has_left(distance, limits[:, some], towards[:, some])
        return stays_away | self._settle(
            ids, examiner.rings(leaves & self._is_plain, self.start[:, ids])
        )

    def _converge(self, ids: Indices, limits: Floats, blur: Floats, state: State) -> None:
        self._reach(ids, limits, blur, rest.is_critical(self.engine, limits, blur, state))

    def _reach(self, ids: Indices, limits: Floats, blur: Floats, critical: Mask) -> None:
        limits = self.dynamics.circles.reduced(limits, blur)
        self.fates.settle(ids, Attractors.points(self.cells[ids], limits.T, blur, critical))

    def _settle(self, ids: Indices, found: Found, spectra: Floats | None = None) -> Mask:
        """Marks those among the lanes that were found. `spectra` has a row for each of them all."""
        settled, tables = np.zeros(len(ids), bool), [Attractors.none(self.dynamics.size)]
        rows = np.zeros(len(ids), np.int64)
        for lanes, table in found:
            if spectra is not None:
                table.spectrum[:] = np.fromiter(spectra[lanes], object)
            own = np.arange(len(table))
            if Outcome.chaotic in table.outcome:  # clouds are large, so only distinct ones stay
                distinct, own = np.unique(table.representatives(), return_inverse=True)
                table = table[distinct]
            settled[lanes], rows[lanes] = True, own + sum(map(len, tables))
            tables.append(table)
        if settled.any():
            self._arrive(ids[settled], Attractors.joined(tables), rows[settled])
        return settled

    def _arrive(self, ids: Indices, table: Attractors, rows: Indices) -> None:
        if self.dynamics.is_averaged:  # the running mean of a cycle converges, to the cycle's mean
            means = np.vstack(list(table.curve[rows])).T
            self._converge(ids, means, table.blur[rows], self.final.take(ids))
        else:
            self.fates.settle(ids, table, rows)

    def _judge_the_rest(
        self,
        examiner: Examiner,
        ids: Indices,
        last: Round,
        running: Mask,
        steady: Mask,
        recurrence: Recurrence | None,
    ) -> None:
        """With no steps left, so that no transient is taken for a fate. It clears `running`."""
        zeros = np.zeros(len(ids))
        if recurrence:
            stalls = running & recurrence.has_stalled(last)
            running &= ~self._settle(ids, examiner.rings(stalls, self.start[:, ids]))
            some = running & recurrence.is_recurrent(last)
            least = max(
                _CHAOS_STEPS, self.budget.iterations * (0 < self.budget.exponents <= _DIRECTIONS)
            )
            growth = some.any() and exponents.growth_until_clear(
                self.engine, examiner.state.take(some), _DIRECTIONS, least, examiner.age // 2
            )
            if growth:
                is_chaotic, steady = some.copy(), steady.copy()
                spectra = np.zeros((len(ids), *growth.spectra.shape[1:]))
                is_chaotic[some], zeros[some], spectra[some] = (
                    growth.is_positive,
                    growth.zeros,
                    growth.spectra,
                )
                steady[some] &= ~growth.may_be_positive
                ranges = last.earlier | last.later
                clouds = examiner.clouds(is_chaotic, ranges.low.iterate, ranges.high.iterate)
                running &= ~self._settle(ids, clouds, spectra)
        running &= ~self._settle(ids, examiner.cycles(running & steady, lenient=True))
        if (neutral := running & (zeros >= 2)).any():
            running &= ~self._settle(ids, examiner.tori(neutral), spectra)

    def _add_examples(self) -> None:
        fates, budget = self.fates, self.budget
        lanes = np.flatnonzero((fates.attractor < 0) & (self.final.k == fates.step))
        lanes = lanes[np.unique(self.cells[lanes], return_index=True)[1]]
        if not (len(lanes) and (budget.exponents or budget.curves)):
            return
        state = self.final.take(lanes)
        fates.examples = Attractors.of(Outcome.undecided, self.cells[lanes], *[state.iterate.T] * 2)
        fates.examples.spectrum[:] = self._spectra(state)
        if budget.curves and self.dynamics.is_autonomous and not self.dynamics.is_averaged:
            paths = self.dynamics.circles.reduced(self.engine.path(state, CURVE_POINTS)).T
            for row in np.flatnonzero(fates.outcome[lanes] == Outcome.undecided):
                fates.examples.curve[row] = paths[row]

    def _add_exponents(self) -> None:
        """To each attractor that has too few, from the first lane that reached it."""
        if self.budget.exponents:
            table = self.fates.attractors
            rows, lanes = np.unique(self.fates.attractor, return_index=True)
            lanes = lanes[rows >= 0]
            lacks = ~table.has("spectrum") | (self.budget.exponents > _DIRECTIONS)
            table.spectrum[lacks] = self._spectra(self.final.take(lanes[lacks]))

    def _spectra(self, state: State) -> Any:
        if not (len(state) and (count := self.budget.exponents)):
            return None
        growth = exponents.growth_over(
            self.engine, state, max(count, _DIRECTIONS), self.budget.iterations
        )
        return growth and np.fromiter(growth.spectra, object)

    def _give_up(self, ids: Indices, last: Round, course: trends.Course, running: Mask) -> None:
        far = has_grown(size_of(last.later.magnitude.shown), self.start[:, ids])
        diverged = running & far & trends.is_escaping(last, course)
        end, move = course.end, trends.FAR_AHEAD * (course.end - course.start)
        has_room = ~(size_of(self.engine.project(end + move) - end) < size_of(move) / 2)
        has_room &= size_of(self.dynamics.circles.centred(move)) > size_of(move) / 2
        self.fates.detail[ids[running]] = trends.trend(course, has_room)[running]
        self.fates.outcome[ids[diverged]] = Outcome.diverged
        self.fates.detail[ids[diverged]] = Detail.none
        if self.first_residual is not None:
            near = running & ~diverged & trends.is_nearing(last, course, self.first_residual[ids])
            blur = size_of((last.earlier | last.later).span.shown)[near]
            self.fates.nearing = Attractors.points(
                self.cells[ids[near]], end.T[near], blur, near[near]
            )
