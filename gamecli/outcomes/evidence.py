"""What is known of some lanes at the end of a round. The detectors read it and never change it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gamecli.engine import Engine, State
from gamecli.numeric import Floats, Indices, Mask
from gamecli.outcomes.budget import Budget
from gamecli.outcomes.orbits import closed
from gamecli.outcomes.orbits.sampler import SECOND_PATH_STEPS, PathSampler
from gamecli.outcomes.signals import exponents, rest, trends
from gamecli.outcomes.signals.perturbations import SettledRuns
from gamecli.outcomes.signals.recurrence import Recurrence, keeps_its_pace
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import Round, advance_and_watch

# Before the last round, a path is usually at most the steps of the run so far, divided by this.
_RUN_LENGTHS_PER_PATH = 16
# That of a slow orbit may have this many steps, even if that is most of the run so far.
_SLOW_PATH_STEPS = 8192


@dataclass(frozen=True)
class ExponentFindings:
    """What the Lyapunov exponents show of each lane. Nothing is shown of one not yet examined."""

    is_examined: Mask
    is_positive: Mask  # whether the largest exponent is shown to be positive
    may_be_positive: Mask
    has_two_zeros: Mask
    spectra: NDArray[np.object_]  # for each lane, the exponents above their errors, or None


@dataclass(frozen=True)
class Evidence:
    """The facts of one round. Those that cost further steps are found when first asked for."""

    engine: Engine
    budget: Budget
    cells: Indices  # the cell of each lane
    start: Floats  # (variables, lanes)
    state: State  # at the end of the round
    state_before_round: State | None  # kept only if paths cannot go on past the round's end
    latest_round: Round
    steps_taken: int
    may_settle: bool  # whether the round may show that a run rests or cycles
    # Until the schedule is over, the only outcome allowed is rest at an attracting critical point.
    is_schedule_over: bool
    # These two are None before the last round.
    recurrence: Recurrence | None  # and also if the runs can only rest or cycle
    trend_summary: trends.LastRoundSummary | None

    @property
    def is_last_round(self) -> bool:
        """Whether the runs have spent their whole budget of steps."""
        return self.steps_taken == self.budget.total_steps

    @cached_property
    def is_resting(self) -> Mask:
        """The runs that have stopped moving, with no memory that will set them moving again.

        None counts unless the latest steps can show rest (`may_settle`), which those of a random
        rule cannot. The tolerance is looser once the budget of steps is spent.
        """
        if not self.may_settle:
            return np.zeros(len(self.state), bool)
        if self.is_last_round:
            tolerance = TOLERANCES.rest.converged_at_last
        else:
            tolerance = TOLERANCES.rest.converged_early
        has_schedule = not self.engine.dynamics.is_autonomous
        is_resting = rest.is_at_rest(self.latest_round, tolerance, has_schedule)
        is_resting &= _is_still_stepping(self.state, self.steps_taken)
        will_move = rest.will_move_again(
            self.engine, self.state, self.latest_round, tolerance, is_resting
        )
        return is_resting & ~will_move

    @cached_property
    def is_repelled(self) -> Mask:
        """The runs that rest only by rounding, at a point from which a perturbed copy escapes."""
        is_repelled = np.zeros(len(self.state), bool)
        if self.is_resting.any():
            is_repelled[self.is_resting] = self.resting_runs(self.is_resting).are_repelled()
        return is_repelled

    @property
    def has_collapsed(self) -> Mask:
        """The runs that rounding has left at rest on a repelling point.

        Under a schedule, none counts until it is constant or the budget of steps is spent, since
        its later values might make the point attract.
        """
        return self.is_repelled & self.is_schedule_over

    @cached_property
    def is_steady(self) -> Mask:
        """The moving runs that covered the same ranges in both halves of their latest steps.

        These may be on cycles. None counts unless those steps can show a cycle (`may_settle`).
        Under a schedule, none counts until it is constant or the budget is spent. If it goes on
        changing after the budget, a run must also keep its ranges when tried at a few far later
        step numbers.
        """
        if not (self.may_settle and self.is_schedule_over):
            return np.zeros(len(self.state), bool)
        is_steady = closed.is_steady(self.latest_round, self.is_last_round)
        is_steady &= _is_still_stepping(self.state, self.steps_taken)
        for later_step in self.budget.outlook.later_steps:
            if not is_steady.any():
                break
            is_steady[is_steady] = self._keeps_ranges_at(later_step, is_steady)
        return is_steady

    def _keeps_ranges_at(self, later_step: int, lanes: Mask) -> Mask:
        """Return whether each of these runs would keep its ranges under a schedule's later values.

        A round is the stretch of steps between two checks for an outcome. Copies take as many steps
        as the latest round had, ending at `later_step`. The first half lets them adjust, and the
        ranges of the second are compared with those of the round's own second half.
        """
        half = self.latest_round.steps_per_half
        copies = self.state.take(lanes)
        copies.k[:] = later_step - 2 * half
        self.engine.advance(copies, half)
        future = advance_and_watch(self.engine, copies, half)
        shift = closed.range_shift(self.latest_round.later.take(lanes), future)
        return shift <= TOLERANCES.cycle.range_shift_at_last * self.latest_round.motion[lanes]

    @cached_property
    def path_sampler(self) -> PathSampler:
        """The source of step-by-step paths for the searches for cycles, tori and other orbits.

        A round is the stretch of steps between two checks for an outcome. Paths go on from the end
        of this one, for up to twice its length if it is the last. A schedule must not be run past
        the last round, so `state_before_round` is then saved, and the paths replay that round.

        Searching a path costs far more than its steps do. So before the last round, the paths of a
        long run are only a small part of it, and a cycle that they miss is left to a later round.
        """
        half_round = self.latest_round.steps_per_half
        origin = self.state if self.state_before_round is None else self.state_before_round
        if self.is_last_round:
            usual_steps = max(SECOND_PATH_STEPS, 2 * half_round)
            max_steps = (4 if self.state_before_round is None else 2) * half_round
        else:
            usual_steps = self.steps_taken // _RUN_LENGTHS_PER_PATH
            max_steps = min(3 * half_round, max(_SLOW_PATH_STEPS, usual_steps))
        return PathSampler(
            engine=self.engine,
            state=origin,
            cells=self.cells,
            orbit_size=self.latest_round.motion,
            steps_taken=self.steps_taken,
            max_steps=max_steps,
            usual_steps=usual_steps,
            is_behind=self.state_before_round is not None,
        )

    def resting_runs(self, lanes: Mask) -> SettledRuns:
        """Return copies of these resting runs, with all that is needed to perturb and watch them.

        If a schedule could still make a limit unstable, they come with `later_steps`: step numbers
        past the budget, at which the perturbation is to be tried again.
        """
        outlook = self.budget.outlook
        may_be_unsettled = outlook.stable_from > self.steps_taken
        return SettledRuns(
            engine=self.engine,
            state=self.state.take(lanes),
            start=self.start[:, lanes],
            iterate_rounding=self.latest_round.iterate_rounding[lanes],
            uncertainty=rest.limit_uncertainty(self.latest_round)[lanes],
            steps_taken=self.steps_taken,
            later_steps=outlook.later_steps if may_be_unsettled else (),
        )

    def examine_exponents(self, lanes: Mask) -> ExponentFindings:
        """Measure the Lyapunov exponents of the recurrent runs in this mask, and return findings.

        A run is recurrent if it keeps covering the same ground. The findings cover all the runs,
        and build up from call to call, so that no run is measured twice. Nothing is measured
        without a record of `recurrence`, which exists only once the budget of steps is spent, and
        only for a rule that is one fixed map.
        """
        findings = self._exponent_findings
        new_lanes = lanes & ~findings.is_examined
        if self.recurrence is None or not new_lanes.any():
            return findings
        findings.is_examined[new_lanes] = True
        recurrent = new_lanes & self.recurrence.is_recurrent(self.latest_round)
        if not recurrent.any():
            return findings
        growth = self._measure_growth(recurrent)
        if growth is not None:
            is_positive = growth.is_positive
            # Growing memory may slow a run down for ever, as cumulative regret does. Its exponent
            # then falls to zero.
            is_in_doubt = is_positive & growth.memory_drifts
            if is_in_doubt.any():
                runs = np.flatnonzero(recurrent)[is_in_doubt]
                is_positive[is_in_doubt] = keeps_its_pace(
                    self.engine, self.start[:, runs], self.state.take(runs), self.steps_taken
                )
            findings.is_positive[recurrent] = is_positive
            findings.may_be_positive[recurrent] = growth.may_be_positive
            findings.has_two_zeros[recurrent] = growth.zero_exponent_count >= 2
            findings.spectra[recurrent] = np.fromiter(growth.reported_spectra, object)
        return findings

    @cached_property
    def _exponent_findings(self) -> ExponentFindings:
        """The cache of what is known of each run's Lyapunov exponents, which begins blank."""
        count = len(self.state)
        return ExponentFindings(
            is_examined=np.zeros(count, bool),
            is_positive=np.zeros(count, bool),
            may_be_positive=np.zeros(count, bool),
            has_two_zeros=np.zeros(count, bool),
            spectra=np.full(count, None),
        )

    def _measure_growth(self, lanes: Mask) -> exponents.Growth | None:
        """Measure how tangent directions grow in these runs, for long enough to tell chaos.

        The result is None if the rule's step cannot be differentiated.
        """
        # A short measurement could fall while a run lingers near a saddle, and growth is temporary.
        # So it lasts at least one of the `PIECES` equal parts of the later half of the run.
        steps_per_piece = self.steps_taken // (2 * trends.PIECES)
        least_steps = max(TOLERANCES.exponents.wandering_steps, steps_per_piece)
        if 0 < self.budget.exponents <= exponents.EXPONENTS_TO_CLASSIFY:
            # These exponents are also the ones that are reported, which need the full length.
            least_steps = max(least_steps, self.budget.iterations)
        return exponents.measure_growth_until_clear(
            self.engine, self.state.take(lanes), least_steps, max_steps=self.steps_taken // 2
        )


def with_step_noise(
    engine: Engine, state: State, latest_round: Round, steps_taken: int, is_last_round: bool
) -> Round:
    """Return `latest_round` with a measurement of the rounding inside a step, where it may matter.

    `latest_round` has the ranges that the runs covered in their latest steps. A large term that
    cancels leaves far more rounding than the iterate's size suggests. So rounding is measured for
    the runs whose motion may be nothing else: those whose ranges hold steady, or are tiny.
    `steps_taken` rules out runs that halted earlier, and `is_last_round` loosens the test of
    steadiness.
    """
    is_steady = closed.is_steady(latest_round, is_last_round)
    is_faint = rest.may_be_rounding_noise(latest_round)
    is_suspect = _is_still_stepping(state, steps_taken) & (is_steady | is_faint)
    if not is_suspect.any():
        return latest_round
    step_noise = np.zeros_like(state.phase_point)
    step_noise[:, is_suspect] = engine.step_noise(state.take(is_suspect))
    return replace(latest_round, step_noise=step_noise)


def _is_still_stepping(state: State, steps_taken: int) -> Mask:
    """Return which runs have taken all these steps, and have not met their own stopping rule."""
    return np.asarray((state.k >= steps_taken) & ~state.has_stopped)
