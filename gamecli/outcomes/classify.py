"""Running lanes until their outcomes are known.

Each round doubles the steps taken so far, and compares its two halves. A lane's outcome depends on
that lane alone, whatever else is in the batch.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from gamecli.engine import Engine, Recorder, State
from gamecli.labels import Outcome
from gamecli.numeric import Floats, Indices, Mask
from gamecli.outcomes.attractors import CURVE_POINTS, Attractors
from gamecli.outcomes.budget import Budget
from gamecli.outcomes.detectors import DETECTORS
from gamecli.outcomes.evidence import Evidence, with_step_noise
from gamecli.outcomes.orbits.search import may_wander
from gamecli.outcomes.signals import exponents, trends
from gamecli.outcomes.signals.recurrence import Recurrence
from gamecli.outcomes.table import Outcomes
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import Round, Window, size_of
from gamecli.progress import Advance, unheard


class Classifier:
    """Classifies lanes that are at step 0. `final` and, if asked for, `travel` say how they ended.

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
        self.outcomes = Outcomes.undecided(len(state), self.dynamics.size)
        self.final, self.recorder = state, recorder
        self.first_residual = self._residual(state) if budget.is_scored else None
        self.collapsed = np.zeros(len(state), bool)
        self.arrivals: list[tuple[Indices, State]] = []
        self.travel = np.zeros((state.layout.watched * keeps_travel, len(state)))

    def run(self) -> Outcomes:
        with np.errstate(all="ignore"):
            self._run()
            self._add_examples()
            self._add_exponents()
        return self.outcomes

    def _run(self) -> None:
        state, ids = self.final, np.arange(len(self.cells))
        past = self._window(state, ids, 0, 0)
        for done, end in itertools.pairwise([0, *self.budget.round_ends()]):
            past, running = self._classify_round(state, ids, past, done, end)
            if state is not self.final:
                self.final.put(ids, state)
            if len(self.travel):
                self.travel[:, ids] = past.span.rows
            self.progress(np.sum(~running) * (1 - end / max(self.budget.total, 1)))
            if not running.any():
                return
            if not running.all():
                state, ids, past = state.take(running), ids[running], past.take(running)

    def _classify_round(
        self, state: State, ids: Indices, past: Window, done: int, end: int
    ) -> tuple[Window, Mask]:
        """Returns the window of the whole run so far, and the lanes that go on."""
        is_last = end == self.budget.total
        may_settle = self.budget.may_stop_early or end >= self.budget.iterations
        may_settle &= is_last or done >= self.budget.outlook.stable_from
        may_settle &= end - done >= 4 and not self.dynamics.is_random
        before = (
            state.copy() if is_last and may_settle and not self.dynamics.is_autonomous else None
        )
        wanders = is_last and may_settle and may_wander(self.dynamics)
        recurrence = Recurrence(self.engine) if wanders else None
        last, course = self._round(state, ids, past, done, end, recurrence)
        if may_settle:
            last = with_step_noise(self.engine, state, last, end, is_last)

        lanes = ids if len(ids) < len(self.cells) else slice(None)  # a slice saves copies
        evidence = Evidence(
            engine=self.engine,
            budget=self.budget,
            cells=self.cells[lanes],
            start=self.start[:, lanes],
            state=state,
            before=before,
            last=last,
            age=end,
            may_settle=may_settle,
            is_schedule_over=is_last or done >= self.budget.outlook.constant_from,
            recurrence=recurrence,
            course=course if last.steps else None,
        )
        running = np.ones(len(ids), bool)
        for detector in DETECTORS:
            if running.any() and (verdict := detector(evidence, running)):
                self.outcomes.place(ids[verdict.lanes], verdict.outcomes)
                # Only a collapse ends a run with no outcome.
                self.collapsed[ids[verdict.lanes]] = verdict.outcomes.outcome == Outcome.undecided
                self.arrivals += [(ids[own], there) for own, there in verdict.arrivals]
                running = running & ~verdict.lanes
        self.outcomes.step[ids[running]] = end
        if evidence.course and running.any():
            self._add_trends(ids, last, evidence.course, running)
        return last.whole, running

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

    def _window(self, state: State, ids: Indices, done: int, steps: int) -> Window:
        def progress(taken: float) -> None:
            self.progress(taken * len(state) / max(self.budget.total, 1))

        def move() -> None:
            left = steps
            if self.recorder:
                left -= self.recorder.follow(state, self.cells[ids], done, steps, progress)
            self.engine.advance(state, left, progress, watching=True)

        return Window(*self.engine.watch(state, move))

    def _add_examples(self) -> None:
        outcomes, budget = self.outcomes, self.budget
        lanes = np.flatnonzero((outcomes.attractor < 0) & (self.final.k == outcomes.step))
        lanes = lanes[np.unique(self.cells[lanes], return_index=True)[1]]
        if not (len(lanes) and (budget.exponents or budget.curves)):
            return
        state = self.final.take(lanes)
        outcomes.examples = Attractors.of(
            Outcome.undecided, self.cells[lanes], *[state.iterate.T] * 2
        )
        outcomes.examples.spectrum[:] = self._spectra(lanes, np.full(len(lanes), np.nan))
        if budget.curves and self.dynamics.is_autonomous and not self.dynamics.is_averaged:
            paths = self.dynamics.circles.reduced(self.engine.path(state, CURVE_POINTS)).T
            for row in np.flatnonzero(outcomes.outcome[lanes] == Outcome.undecided):
                outcomes.examples.curve[row] = paths[row]

    def _add_exponents(self) -> None:
        """To each attractor that has too few, from the first lane that reached it."""
        if self.budget.exponents:
            table = self.outcomes.attractors
            rows, lanes = np.unique(self.outcomes.attractor, return_index=True)
            lanes = lanes[rows >= 0]
            lacks = ~table.has("spectrum") | (self.budget.exponents > exponents.DIRECTIONS)
            lacks &= table.outcome != Outcome.heteroclinic  # its averages over time have no limit
            table.spectrum[lacks] = self._spectra(lanes[lacks], table.period[lacks])

    def _spectra(self, lanes: Indices, periods: Floats) -> NDArray[np.object_]:
        """Measure the exponents of these lanes on their attractors. Each is an array or None."""
        spectra = np.full(len(lanes), None)
        if not self.budget.exponents:
            return spectra
        count = max(self.budget.exponents, exponents.DIRECTIONS)
        ages = self.outcomes.step[lanes].astype(float)
        rests = self.outcomes.outcome[lanes] == Outcome.converged
        lengths = exponents.steps_to_measure(self.budget.iterations, ages, periods, rests)
        # A run that has collapsed is no longer on its true orbit.
        is_true = ~self.collapsed[lanes]
        settled = self.final.copy()
        for arrived, there in self.arrivals:
            has_attractor = self.outcomes.attractor[arrived] >= 0
            settled.put(arrived[has_attractor], there.take(has_attractor))
        for steps in np.unique(lengths[is_true]):
            rows = np.flatnonzero(is_true & (lengths == steps))
            growth = exponents.growth_over(
                self.engine, settled.take(lanes[rows]), count, int(steps)
            )
            if growth:
                spectra[rows] = np.fromiter(growth.reported_spectra, object)
                is_unsettled = self.outcomes.attractor[lanes[rows]] < 0
                spectra[rows[is_unsettled & growth.is_changing]] = None
        return spectra

    def _add_trends(self, ids: Indices, last: Round, course: trends.Course, running: Mask) -> None:
        """Say where the lanes are heading that no detector has decided by the last round."""
        end, move = course.end, TOLERANCES.trend.far_ahead * (course.end - course.start)
        has_room = ~(size_of(self.engine.project(end + move) - end) < size_of(move) / 2)
        has_room &= size_of(self.dynamics.circles.centred(move)) > size_of(move) / 2
        self.outcomes.detail[ids[running]] = trends.trend(course, has_room)[running]
        if self.first_residual is not None:
            near = running & trends.is_nearing(last, course, self.first_residual[ids])
            blur = size_of((last.earlier | last.later).span.shown)[near]
            self.outcomes.nearing = Attractors.points(
                self.cells[ids[near]], end.T[near], blur, near[near]
            )
