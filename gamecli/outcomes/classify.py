"""Running lanes until their outcomes are known.

Every lane begins as *running*, at step 0. The running lanes go on together in rounds, each of which
doubles the steps taken so far, until the last spends the budget. A round is watched in two halves,
and all that is kept of each is the range that the state covered. At the end of a round this
evidence goes to the detectors in turn, and the first verdict on a lane stands. The lane then takes
no more rounds, and is in one of three states:

- It has *settled* on an attractor: a limit, a cycle, a torus, a chaotic set or a ring of saddles.
- It has *broken off* with no attractor: it has diverged, or a step has failed.
- It has *collapsed*: rounding has left it on a point or a cycle that repels. It is undecided.

A step that is not finite, or a rule's own stop, counts in any round. Rest, cycles, collapses and a
ring of saddles on which a lane has frozen count once the record and any schedule allow. Everything
else waits for the last round, which is watched in finer pieces. A lane that is still running after
that is undecided, and gets a trend. Lyapunov exponents that are only to be reported come last.

A lane's outcome depends on that lane alone, whatever else is in the batch.
"""

import itertools

import numpy as np

from gamecli.engine import Engine, Recorder, State
from gamecli.labels import Outcome
from gamecli.numeric import Floats, Indices, Mask
from gamecli.outcomes.attractors import Attractors
from gamecli.outcomes.budget import Budget
from gamecli.outcomes.detectors import DETECTORS
from gamecli.outcomes.evidence import Evidence, with_step_noise
from gamecli.outcomes.finished_runs import FinishedRuns
from gamecli.outcomes.orbits.sampler import may_wander
from gamecli.outcomes.signals import trends
from gamecli.outcomes.signals.recurrence import Recurrence
from gamecli.outcomes.table import Outcomes
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.verdicts import Arrival, Verdict
from gamecli.outcomes.windows import Round, Window, max_norm
from gamecli.progress import ProgressCallback, ignore_report

# A round of fewer steps than this cannot show that a run rests or cycles.
_FEWEST_STEPS_TO_SETTLE = 4


class Classifier:
    """The classification of a batch of lanes, from step 0 to their outcomes. Call `run` once.

    In the private methods, `state` holds only the lanes that are still running, and `lanes` has
    their indices in the whole batch.
    """

    def __init__(
        self,
        engine: Engine,
        budget: Budget,
        state: State,
        cells: Indices,
        progress: ProgressCallback = ignore_report,
        recorder: Recorder | None = None,
        keeps_travel: bool = False,
    ) -> None:
        """Prepare to classify the runs of `state`, which is at step 0 and is advanced in place.

        `cells` has each run's cell, which is its setting in a sweep; with a `recorder` of the
        iterates, it has each run's index in that record. `progress` is told of runs done, in
        fractions as their steps are spent. With `keeps_travel`, the ranges that the runs cover are
        kept in `travel`.
        """
        self.engine = engine
        self.dynamics = engine.dynamics
        self.budget = budget
        self.cells = cells
        self.progress = progress
        self.recorder = recorder
        self.start = state.iterate.copy()
        self.first_residual = self._residual_norm(state) if budget.is_scored else None

        self.outcomes = Outcomes.undecided(len(state), self.dynamics.size)
        self.final_state = state
        self.has_collapsed = np.zeros(len(state), bool)
        self.arrivals: list[Arrival] = []
        # The width of each entry's range over the whole run. It has no rows unless it is kept.
        self.travel = np.zeros((state.layout.tracked_row_count if keeps_travel else 0, len(state)))

    def run(self) -> Outcomes:
        """Step the runs until each has an outcome or its budget is spent, and return the outcomes.

        They come with any Lyapunov exponents and sample paths that the budget asks for.
        """
        with np.errstate(all="ignore"):
            self._run_rounds()
            finished = FinishedRuns(
                engine=self.engine,
                budget=self.budget,
                cells=self.cells,
                outcomes=self.outcomes,
                final_state=self.final_state,
                has_collapsed=self.has_collapsed,
                arrivals=self.arrivals,
            )
            finished.add_examples()
            finished.add_exponents()
        return self.outcomes

    def _run_rounds(self) -> None:
        """Step the runs in rounds, and drop those that each round decides, until none is left.

        Each round doubles the steps taken so far, and ends with a check for outcomes. The runs'
        final states, and any record of the ranges that they have travelled, are then updated.
        """
        state = self.final_state
        lanes = np.arange(len(self.cells))
        past = self._advance(state, lanes, begin=0, end=0)
        for begin, end in itertools.pairwise([0, *self.budget.round_ends()]):
            evidence = self._gather_evidence(state, lanes, past, begin, end)
            running = self._ask_detectors(evidence, lanes)
            past = evidence.latest_round.entire_run
            del evidence  # Its arrays would otherwise take up memory all through the next round.

            if state is not self.final_state:
                self.final_state.put(lanes, state)
            if len(self.travel):
                self.travel[:, lanes] = past.span.rows
            unspent_fraction = 1 - end / max(self.budget.total_steps, 1)
            self.progress(np.sum(~running) * unspent_fraction)
            if not running.any():
                return
            if not running.all():
                state = state.take(running)
                lanes = lanes[running]
                past = past.take(running)

    def _gather_evidence(
        self, state: State, lanes: Indices, past: Window, begin: int, end: int
    ) -> Evidence:
        """Advance the remaining runs from step `begin` to `end`, and return what those steps show.

        The steps make one round, after which detectors judge the runs by this evidence. `state`
        holds the remaining runs, whose indices in the batch are `lanes`, and `past` has the ranges
        that they covered before the round.
        """
        is_last_round = end == self.budget.total_steps
        may_settle = self._may_settle(begin, end)
        state_before_round = None
        recurrence = None
        trend_summary = None
        if is_last_round:
            if may_settle and not self.dynamics.is_autonomous:
                # A schedule must not be run past the budget, so searches for cycles replay from
                # here.
                state_before_round = state.copy()
            if may_settle and may_wander(self.dynamics):
                # This records what the tests for chaos, tori and rings of saddles need.
                recurrence = Recurrence(self.engine)
            trend_summary = trends.LastRoundSummary(
                state.output_point.copy(), self._residual_norm(state), self.dynamics.is_random
            )

        earlier, later = self._advance_in_halves(
            state, lanes, begin, end, trend_summary, recurrence
        )
        latest_round = Round(past, earlier, later, steps_per_half=(end - begin) // 2)
        if may_settle:
            latest_round = with_step_noise(self.engine, state, latest_round, end, is_last_round)

        # While every lane is running, a slice saves copies.
        selection = lanes if len(lanes) < len(self.cells) else slice(None)
        return Evidence(
            engine=self.engine,
            budget=self.budget,
            cells=self.cells[selection],
            start=self.start[:, selection],
            state=state,
            state_before_round=state_before_round,
            latest_round=latest_round,
            steps_taken=end,
            may_settle=may_settle,
            is_schedule_over=is_last_round or begin >= self.budget.outlook.constant_from,
            recurrence=recurrence,
            trend_summary=trend_summary if latest_round.steps_per_half else None,
        )

    def _may_settle(self, begin: int, end: int) -> bool:
        """Return whether the steps from `begin` to `end` may show that a run rests or cycles.

        They may not if the rule is random, or if they are very few. Nor may they before the
        `iterations` that the user asked to record, unless stopping early is allowed. Until step
        `stable_from`, a schedule's changing values could still make a limit unstable, so then only
        the steps that end the run (at `total_steps`, its iterations and its patience) may.
        """
        budget = self.budget
        if self.dynamics.is_random or end - begin < _FEWEST_STEPS_TO_SETTLE:
            return False
        if end < budget.iterations and not budget.may_stop_early:
            return False
        return end == budget.total_steps or begin >= budget.outlook.stable_from

    def _advance_in_halves(
        self,
        state: State,
        lanes: Indices,
        begin: int,
        end: int,
        trend_summary: trends.LastRoundSummary | None,
        recurrence: Recurrence | None,
    ) -> tuple[Window, Window]:
        """Advance `state` from step `begin` to `end`, and return the ranges covered in each half.

        `lanes` has each run's index in the whole batch. A `trend_summary`, which shows whether runs
        grow or shrink, is given only for the steps that end the budget. Those steps are cut into
        several equal pieces, whose ranges are added to it. They are also added to any `recurrence`,
        which shows whether runs keep covering the same ground.
        """
        piece_count = 2 if trend_summary is None else trends.PIECES
        cuts = (begin + np.arange(piece_count + 1) * (end - begin) // piece_count).tolist()
        halves: list[Window] = []
        for i, (piece_begin, piece_end) in enumerate(itertools.pairwise(cuts)):
            window = self._advance(state, lanes, piece_begin, piece_end)
            if trend_summary is not None:
                trend_summary.add(window, state.output_point.copy(), self._residual_norm(state))
            if recurrence is not None:
                recurrence.add(window, state)
            begins_half = i % (piece_count // 2) == 0
            if not begins_half:
                window = window | halves.pop()
            halves.append(window)
        return halves[0], halves[1]

    def _advance(self, state: State, lanes: Indices, begin: int, end: int) -> Window:
        """Advance `state` in place from step `begin` to `end`, and return the ranges it covered.

        Any recorder takes the steps that belong on the record, for the runs whose indices in the
        batch are `lanes`.
        """

        def report_steps(steps: float) -> None:
            """Report steps that every remaining run has taken as progress, in units of runs."""
            self.progress(steps * len(state) / max(self.budget.total_steps, 1))

        def take_steps() -> None:
            """Take the steps from `begin` to `end`: first any that are recorded, then the rest."""
            steps = end - begin
            if self.recorder is not None:
                steps -= self.recorder.advance_and_record(
                    state, self.cells[lanes], begin, steps, report_steps
                )
            self.engine.advance(state, steps, report_steps, track_ranges=True)

        low, high = self.engine.ranges_during(state, take_steps)
        return Window(low, high)

    def _residual_norm(self, state: State) -> Floats:
        """Return the Euclidean norm of the projected xi, at each run's iterate or running mean."""
        return np.asarray(np.hypot.reduce(abs(self.engine.residual(state.output_point, state))))

    def _ask_detectors(self, evidence: Evidence, lanes: Indices) -> Mask:
        """Ask each detector of outcomes in turn, and return which runs are still undecided.

        `evidence` describes the latest stretch of steps, and `lanes` has the batch's index for each
        run in it. The first verdict on a run is recorded, and stands. Once the budget is spent, the
        runs that are left get their trends: growing, shrinking or neither.
        """
        running = np.ones(len(lanes), bool)
        for detector in DETECTORS:
            verdict = detector(evidence, running)
            if verdict is not None:
                self._record_verdict(verdict, lanes)
                running = running & ~verdict.lanes
            if not running.any():
                return running
        self.outcomes.step[lanes[running]] = evidence.steps_taken
        if evidence.trend_summary is not None:
            self._add_trends(lanes, running, evidence.latest_round, evidence.trend_summary)
        return running

    def _record_verdict(self, verdict: Verdict, lanes: Indices) -> None:
        """Store the outcomes that one detector has decided for some of the remaining runs.

        The verdict indexes the remaining runs, and `lanes` has their indices in the whole batch.
        Its `arrivals` are states on the cycles that it found, which are kept for measuring Lyapunov
        exponents.
        """
        decided = lanes[verdict.lanes]
        self.outcomes.put(decided, verdict.outcomes)
        # Only a collapse onto a repelling point or cycle ends a run with no outcome.
        self.has_collapsed[decided] = verdict.outcomes.outcome == Outcome.undecided
        for arrival in verdict.arrivals:
            self.arrivals.append(Arrival(lanes[arrival.lanes], arrival.state))

    def _add_trends(
        self,
        lanes: Indices,
        undecided: Mask,
        last_round: Round,
        trend_summary: trends.LastRoundSummary,
    ) -> None:
        """Record whether each run that is undecided after all its steps is growing or shrinking.

        `last_round` covers the later half of the steps, and `lanes` has the batch's index for each
        run in it. If runs are scored on solving the game, the end points of those that are slowly
        closing in on a critical point are recorded too.
        """
        # A lane has room if its move, carried on very far, is mostly not undone by a constraint, or
        # by going round in a periodic variable.
        end = trend_summary.end
        far_move = TOLERANCES.trend.extrapolation_factor * (end - trend_summary.start)
        half_length = max_norm(far_move) / 2
        is_blocked = max_norm(self.engine.project(end + far_move) - end) < half_length
        has_room = ~is_blocked & (
            max_norm(self.dynamics.periodic.shortest_offsets(far_move)) > half_length
        )
        self.outcomes.detail[lanes[undecided]] = trends.classify_trend(trend_summary, has_room)[
            undecided
        ]

        if self.first_residual is None:
            return
        is_nearing = undecided & trends.is_nearing_critical_point(
            last_round, trend_summary, self.first_residual[lanes]
        )
        self.outcomes.nearing = Attractors.of_limits(
            self.cells[lanes[is_nearing]],
            end.T[is_nearing],
            uncertainty=max_norm(last_round.both_halves.span.output_point)[is_nearing],
            critical=np.ones(is_nearing.sum(), bool),
        )
