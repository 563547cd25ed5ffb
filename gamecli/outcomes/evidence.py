"""What is known of some lanes at the end of a round. The detectors read it and never change it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gamecli.engine import Engine, State
from gamecli.numeric import Floats, Indices, Mask
from gamecli.outcomes.attractors import Attractors
from gamecli.outcomes.budget import Budget
from gamecli.outcomes.orbits import closed
from gamecli.outcomes.orbits.search import PathSearch
from gamecli.outcomes.signals import exponents, rest, trends
from gamecli.outcomes.signals.nudges import RestingRuns
from gamecli.outcomes.signals.recurrence import Recurrence
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import Round, window_over

_REST = TOLERANCES.rest


@dataclass(frozen=True)
class Sensitivity:
    """What the Lyapunov exponents show of each lane. Nothing is shown of one not yet measured."""

    is_measured: Mask
    is_positive: Mask
    may_be_positive: Mask
    has_two_zeros: Mask
    spectra: NDArray[np.object_]  # an array or None for each lane


@dataclass(frozen=True)
class Evidence:
    """The facts of one round. Those that cost further steps are found when first asked for."""

    engine: Engine
    budget: Budget
    cells: Indices
    start: Floats
    state: State
    before: State | None  # the state before the round, if paths cannot go on past its end
    last: Round
    age: int  # the steps taken
    may_settle: bool  # whether the round may show that a run rests
    # Until the schedule is over, the only outcome allowed is rest at an attracting critical point.
    is_schedule_over: bool
    # These two are None before the final round.
    recurrence: Recurrence | None  # and also if the runs can only rest or cycle
    course: trends.Course | None

    @property
    def is_last(self) -> bool:
        return self.age == self.budget.total

    @cached_property
    def resting(self) -> Mask:
        """The lanes that have stopped moving, with no memory that will wake them."""
        if not self.may_settle:
            return np.zeros(len(self.state), bool)
        tolerance = _REST.converged_at_last if self.is_last else _REST.converged_early
        resting = rest.is_at_rest(self.last, tolerance, not self.engine.dynamics.is_autonomous)
        resting &= _has_gone_on(self.state, self.age)
        return resting & ~rest.will_wake(self.engine, self.state, self.last, tolerance, resting)

    @cached_property
    def repelled(self) -> Mask:
        """The resting lanes whose point repels them."""
        repelled = self.resting.copy()
        if repelled.any():
            repelled[self.resting] = self.resting_runs(self.resting).are_repelled()
        return repelled

    @property
    def collapsed(self) -> Mask:
        """The lanes that rest on a repelling point, which no schedule will make attracting."""
        return self.repelled & self.is_schedule_over

    @cached_property
    def steady(self) -> Mask:
        """The moving lanes that cover the same ground twice, and still will under any schedule."""
        if not (self.may_settle and self.is_schedule_over):
            return np.zeros(len(self.state), bool)
        last = self.last
        steady = _has_gone_on(self.state, self.age) & closed.is_steady(last, self.is_last)
        for end in self.budget.outlook.later_steps:
            if not steady.any():
                break
            copies = self.state.take(steady)
            copies.k[:] = end - 2 * last.steps
            self.engine.advance(copies, last.steps)
            future = window_over(self.engine, copies, last.steps)
            shift = closed.shift_between(last.later.take(steady), future)
            steady[steady] = shift <= TOLERANCES.cycle.steady_at_last * last.size[steady]
        return steady

    @cached_property
    def search(self) -> PathSearch:
        """The search along paths, which it follows for one to two times the round's length."""
        if self.before:
            origin, halves = self.before, 2
        else:
            origin, halves = self.state, 4 if self.is_last else 3
        return PathSearch(
            self.engine,
            origin,
            self.cells,
            self.last.size,
            self.age,
            halves * self.last.steps,
            self.budget.curves,
            is_behind=bool(self.before),
        )

    def resting_runs(self, lanes: Mask) -> RestingRuns:
        """Return these lanes in the form in which their rest can be tested."""
        outlook = self.budget.outlook
        return RestingRuns(
            self.engine,
            self.state.take(lanes),
            self.start[:, lanes],
            self.last.noise[lanes],
            rest.blur_of(self.last)[lanes],
            self.age,
            outlook.later_steps if outlook.stable_from > self.age else (),
        )

    def cycles_repel(self, lanes: Indices, cycles: Attractors, state: State) -> Mask:
        """Whether floats have collapsed each of these lanes onto a cycle that repels it.

        `state` has the lanes on their cycles, which they may have reached only after the round.
        Rounding would throw a run off such a cycle, unless some of its variables repeat exactly.
        """
        repelled = np.zeros(len(lanes), bool)
        rounding = _REST.jitter * self.last.rounding.iterate[:, lanes]
        spans = (cycles.high - cycles.low).T
        blur = rest.least_blur_of(self.last)[lanes]
        lags = closed.lags_of_repeats(self.engine, state, cycles.period, rounding)
        for lag in np.unique(lags[lags > 0]).tolist():
            rows = np.flatnonzero(lags == lag)
            repeating = closed.repeating_variables(
                self.engine, state.take(rows), lag, spans[:, rows], rounding[:, rows]
            )
            has_some = repeating.any(axis=0)
            if len(rows := rows[has_some]):
                runs = RestingRuns(
                    self.engine,
                    state.take(rows),
                    self.start[:, lanes[rows]],
                    self.last.noise[lanes[rows]],
                    blur[rows],
                    int(state.k.max()),
                    later_steps=(),
                    period=lag,
                    repeating=repeating[:, has_some],
                )
                repelled[rows] = runs.are_repelled()
        return repelled

    def sensitivity(self, lanes: Mask) -> Sensitivity:
        """Measure the exponents of those of these lanes that recur. No lane is measured twice."""
        known = self._known_sensitivity
        lanes = lanes & ~known.is_measured
        if not (self.recurrence and lanes.any()):
            return known
        known.is_measured[lanes] = True
        lanes &= self.recurrence.is_recurrent(self.last)
        if lanes.any() and (growth := self._growth(lanes)):
            known.is_positive[lanes] = growth.is_positive
            known.may_be_positive[lanes] = growth.may_be_positive
            known.has_two_zeros[lanes] = growth.zeros >= 2
            known.spectra[lanes] = np.fromiter(growth.reported_spectra, object)
        return known

    @cached_property
    def _known_sensitivity(self) -> Sensitivity:
        count = len(self.state)
        return Sensitivity(
            is_measured=np.zeros(count, bool),
            is_positive=np.zeros(count, bool),
            may_be_positive=np.zeros(count, bool),
            has_two_zeros=np.zeros(count, bool),
            spectra=np.full(count, None),
        )

    def _growth(self, lanes: Mask) -> exponents.Growth | None:
        # A shorter measurement could fall within one stay near a saddle, where growth is temporary.
        least = max(TOLERANCES.exponents.wandering_steps, self.age // (2 * trends.PIECES))
        if 0 < self.budget.exponents <= exponents.DIRECTIONS:  # they serve for the report too
            least = max(least, self.budget.iterations)
        state = self.state.take(lanes)
        return exponents.growth_until_clear(self.engine, state, least, self.age // 2)


def with_step_noise(engine: Engine, state: State, last: Round, age: int, is_last: bool) -> Round:
    """Add the rounding inside a step to the round, for lanes where it may be all of the motion."""
    suspects = _has_gone_on(state, age) & (
        closed.is_steady(last, is_last) | rest.may_be_noise(last)
    )
    if not suspects.any():
        return last
    noise = np.zeros_like(state.phase)
    noise[:, suspects] = engine.step_noise(state.take(suspects))
    return replace(last, step_noise=noise)


def _has_gone_on(state: State, age: int) -> Mask:
    """Whether each lane has taken all its steps, and has not met its own stopping rule."""
    return np.asarray((state.k >= age) & ~state.has_stopped)
