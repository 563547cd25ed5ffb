"""Whether a run's rest or cycle is real, or an effect of rounding or of a rate that has died away.

Each test perturbs a copy of the run, and watches what the rule does about it. A cycle is tested as
a rest is, by the copy's offset from the run in the variables that repeat exactly.
"""

import functools
import operator
from dataclasses import dataclass, replace

import numpy as np

from gamecli.engine import Engine, State
from gamecli.numeric import INVERSE_GOLDEN_RATIO, Floats, Indices, Mask
from gamecli.outcomes.signals.exact_replay import last_exact_iterates
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import Window, advance_and_watch, max_norm

# A perturbation points towards a mixture of the run's start and its iterate after this many steps.
_EARLY_STEPS = 8
# A perturbed copy is watched in windows, and the run so far is as long as this many of them.
_WINDOWS_PER_RUN = 8
# The thorough test of escape compares this many stretches.
_STRETCHES = 4
# Each of those stretches has this many windows.
_WINDOWS_PER_STRETCH = 4
# On a cycle a window has at most this many steps, unless two periods are longer.
_LONGEST_WINDOW_ON_A_CYCLE = 256
# Each trial of a schedule past the end of patience takes at most this many steps.
_MAX_STEPS_PER_LATER_TRIAL = 256
# The paths that are compared step by step hold about this many numbers at once.
_NUMBERS_AT_ONCE = 2**20


@dataclass(frozen=True)
class SettledRuns:
    """Runs that are at the same point every `period` steps: at rest, or on an exact cycle.

    On a cycle that may hold for some of the variables only, and the others are not watched. Each
    array's last axis runs over the lanes.
    """

    engine: Engine
    state: State
    start: Floats
    iterate_rounding: Floats  # how far rounding may move each iterate
    uncertainty: Floats  # how far each limit may be from its iterate
    steps_taken: int
    later_steps: tuple[int, ...]  # past the end of patience, where a schedule has other values
    period: int = 1
    # On cycles, which variables of each run repeat exactly. It is None for runs that are at rest.
    repeating_variables: Mask | None = None

    @property
    def are_on_cycles(self) -> bool:
        """Whether these runs are on cycles, and not at rest."""
        return self.repeating_variables is not None

    def take(self, lanes: Mask) -> "SettledRuns":
        """Return a copy with only the runs in this mask."""
        repeating = self.repeating_variables
        return replace(
            self,
            state=self.state.take(lanes),
            start=self.start[:, lanes],
            iterate_rounding=self.iterate_rounding[lanes],
            uncertainty=self.uncertainty[lanes],
            repeating_variables=None if repeating is None else repeating[:, lanes],
        )

    def are_repelled(self) -> Mask:
        """Return whether floats have collapsed each run onto a point or a cycle that repels it.

        A copy is perturbed towards the run's early iterates, which keeps any symmetry of the run.
        The few copies that seem to escape are checked by perturbing the run towards its last exact
        iterate, the last that rounding cannot have misplaced. That leaves out any direction that a
        step removed exactly, as a projection does, since the true orbit has no offset that way
        either.
        """
        direction = self._towards_early_iterates()
        repelled = self._may_escape(direction) | self._escapes_after_patience(direction)
        if repelled.any() and self.are_on_cycles:
            # Transient growth is common near cycles, and is cheaper to rule out than a replay is.
            repelled[repelled] = self.take(repelled)._escapes(direction[:, repelled])
        if repelled.any():
            lengths = max_norm(direction[:, repelled])
            repelled[repelled] = self.take(repelled)._escapes_towards_exact_iterates(lengths)
        return repelled

    def respond_to_a_push(self, gradient: Floats, scale: Floats, motion: Floats) -> Mask:
        """Return whether the rule moves each resting run again, once it is pushed down a gradient.

        A rule that actively holds the run against that gradient responds, but one whose steps have
        died away does not. Only the variables that feel the gradient are watched, and a run whose
        gradient is zero gets True. The push is a small fraction of `scale`, the size of each run's
        iterates. The response must far exceed `motion`, the range that the run covered lately
        without a push.
        """
        tolerances = TOLERANCES.perturbation
        has_gradient = max_norm(gradient) > 0
        direction = gradient / np.where(has_gradient, max_norm(gradient), 1)
        push = tolerances.push_fraction * np.where(scale > 0, scale, 1)
        copies = self.state.copy()
        copies.iterate[:] = self.engine.project(copies.iterate - push * direction)
        response = max_norm(self._watch(copies).span.iterate * direction)
        background = tolerances.response_in_motions * (motion + self.iterate_rounding)
        least_response = tolerances.least_response * push + background
        return np.asarray(~has_gradient | (response > least_response))

    def stay_when_restarted(self) -> Mask:
        """Return whether a new run from each limit stays there, with fresh memory and first rates.

        If so, the old run did not stop merely because its steps died away. The new run is followed
        for as many steps as the old one took.
        """
        restarted = self.engine.restart(self.state.iterate, self.state.settings)
        window = advance_and_watch(self.engine, restarted, self.steps_taken)
        return np.asarray(max_norm(window.span.iterate) <= self.uncertainty + self.iterate_rounding)

    def _towards_early_iterates(self) -> Floats:
        """Return a direction from each settled run back towards where it began, as a column.

        It mixes the offsets to the start and to an iterate a few steps on, in the golden ratio, so
        that the two are unlikely to cancel.
        """
        early = self.engine.restart(self.start, self.state.settings)
        direction = (1 - INVERSE_GOLDEN_RATIO) * self._offset_to(early.iterate)
        self.engine.advance(early, min(_EARLY_STEPS, self.steps_taken))
        direction += INVERSE_GOLDEN_RATIO * self._offset_to(early.iterate)
        return direction

    def _may_escape(self, direction: Floats) -> Mask:
        """Return whether a copy of each run, perturbed this way, soon goes far or speeds up.

        This is a cheap first test of whether the point or cycle repels, over two short stretches of
        steps. Transient growth near a stable one may also give True.
        """
        copies, perturbation = self._perturbed_copies(direction, TOLERANCES.perturbation.fraction)
        earlier = self._watch(copies)
        later = self._watch(copies)
        goes_far = self._is_far(max_norm((earlier | later).span.iterate), perturbation)
        return goes_far | self._keeps_growing([earlier, later], perturbation)

    def _escapes(self, direction: Floats) -> Mask:
        """Return whether a copy of each run, perturbed this way, escapes from its point or cycle.

        The copy is watched over several consecutive stretches of steps, and escapes if it covers a
        wider range in each. For a run at rest, ending far away counts too. On a cycle it does not,
        since the copy may only have left a narrow basin.

        Any other copy that goes far may have escaped and collapsed again. But it may also have met
        transient growth near a stable point, or an adaptive rate that grew during the rest. So it
        escapes only if a far fainter perturbation leads as far.
        """
        copies, perturbation = self._perturbed_copies(direction, TOLERANCES.perturbation.fraction)
        stretches = [self._watch(copies, _WINDOWS_PER_STRETCH) for _ in range(_STRETCHES)]
        escapes = self._keeps_growing(stretches, perturbation)
        if not self.are_on_cycles:
            escapes |= self._is_far(max_norm(self._offset_to(copies.iterate)), perturbation)

        spans = functools.reduce(operator.or_, stretches).span.iterate
        reach = max_norm(spans)
        is_doubtful = ~escapes & self._is_far(reach, perturbation)
        if self.are_on_cycles:
            # Growth may be vast in one part of a lap. A copy that then fades back onto its run has
            # not escaped, whereas one that collapses again lands on it exactly.
            last_spans = stretches[-1].span.iterate
            has_faded = (last_spans > 0) & (last_spans < perturbation)
            is_doubtful &= ~(has_faded | ~self._is_far(spans, perturbation)).all(axis=0)
        if is_doubtful.any():
            escapes |= is_doubtful & self._faint_perturbation_goes_as_far(direction, reach)
        return escapes

    def _faint_perturbation_goes_as_far(self, direction: Floats, reach: Floats) -> Mask:
        """Return whether a far fainter perturbation still leads about as far as a larger one did.

        Both are along `direction`, and `reach` is the range that each run's copy covered after the
        larger one. A true instability goes as far from any perturbation, but transient growth is in
        proportion to it. A run at rest also gets fresh memory, which resets an adaptive rate. On a
        cycle the memory is kept.
        """
        tolerances = TOLERANCES.perturbation
        copies, perturbation = self._perturbed_copies(direction, tolerances.faint_fraction)
        if not self.are_on_cycles:
            copies = self.engine.restart(copies.iterate, copies.settings)
        window = self._watch(copies, 2 * _STRETCHES * _WINDOWS_PER_STRETCH)
        faint_reach = max_norm(window.span.iterate)
        least_reach = tolerances.comparable_reach * np.minimum(reach, max_norm(direction))
        return (faint_reach > least_reach) & self._is_far(faint_reach, perturbation)

    def _escapes_after_patience(self, direction: Floats) -> Mask:
        """Return whether a perturbed copy of each run escapes under a schedule's future values.

        For each of `later_steps`, which lie past the run's budget, a fresh copy is perturbed along
        `direction` and takes the last few steps before that one. It escapes if it ends far away.
        """
        fraction = TOLERANCES.perturbation.fraction
        escapes = np.zeros(len(self.state), bool)
        steps = min(self.steps_taken, _MAX_STEPS_PER_LATER_TRIAL)
        for later_step in self.later_steps:
            copies, perturbation = self._perturbed_copies(direction, fraction)
            copies.k[:] = later_step - steps
            self.engine.advance(copies, steps)
            escapes |= self._is_far(max_norm(self._offset_to(copies.iterate)), perturbation)
        return escapes

    def _escapes_towards_exact_iterates(self, lengths: Floats) -> Mask:
        """Return whether each run escapes when it is perturbed towards its last exact iterate.

        That iterate is the last that rounding cannot have misplaced. A run that landed exactly on
        its point or cycle has no offset from that iterate, and so does not escape. Each offset is
        rescaled to the run's entry of `lengths`, and the perturbation is a tiny fraction of the
        result. The scale is capped, so that the perturbation does not overshoot the exact iterate.
        """
        exact_iterates, exact_steps = last_exact_iterates(
            self.engine, self.start, self.state.settings, self.steps_taken
        )
        runs = self._in_phase_with(exact_steps)
        direction = runs._offset_to(exact_iterates)
        direction *= np.fmin(lengths / max_norm(direction), 1 / TOLERANCES.perturbation.fraction)
        return runs._escapes(direction) | runs._escapes_after_patience(direction)

    def _in_phase_with(self, steps: Indices) -> "SettledRuns":
        """Return the runs, each moved on along its cycle to the phase of the step given in `steps`.

        That is, each goes to the point of its cycle whose step number equals its entry modulo the
        period. The step counter k is first set back by the steps needed, so that a schedule is not
        run past `steps_taken`.
        """
        state = self.state.copy()
        shifts = (steps - self.steps_taken) % self.period
        for shift in np.unique(shifts[shifts > 0]).tolist():
            lanes = np.flatnonzero(shifts == shift)
            moved = state.take(lanes)
            moved.k[:] = self.steps_taken - shift
            self.engine.advance(moved, shift)
            state.put(lanes, moved)
        return replace(self, state=state)

    def _offset_to(self, points: Floats) -> Floats:
        """Return the vector from each run's iterate to its point, the short way round any angle."""
        return self.engine.dynamics.periodic.shortest_offsets(points - self.state.iterate)

    def _perturbed_copies(self, direction: Floats, fraction: float) -> tuple[State, Floats]:
        """Return copies of the runs moved by this fraction of `direction`, and each move's size.

        Where rounding would swallow the move, the fraction is raised, but never above 1.
        """
        least_move = TOLERANCES.perturbation.least_relative_size * max_norm(self.state.iterate)
        least_fraction = np.fmin(least_move / max_norm(direction), 1)
        move = np.maximum(fraction, least_fraction) * direction
        copies = self.state.copy()
        copies.iterate[:] += move
        return copies, max_norm(move)

    def _watch(self, copies: State, window_count: int = 1) -> Window:
        """Advance perturbed copies of the runs in place, and return the range that they cover.

        They go on for `window_count` windows of steps. Each is a fraction of the run so far, and a
        whole number of periods, at least two. A run at rest has the period 1. The step counter is
        set back before each window, so that a schedule repeats its latest values. On cycles the
        range is of the offsets from the runs.
        """
        steps = self.steps_taken // _WINDOWS_PER_RUN
        if self.are_on_cycles:
            steps = min(steps, _LONGEST_WINDOW_ON_A_CYCLE)
        periods = max(steps // self.period, 2)
        steps_set_back = min(periods, self.steps_taken // self.period) * self.period
        windows = []
        for _ in range(window_count):
            copies.k[:] = self.steps_taken - steps_set_back
            if self.repeating_variables is None:
                window = advance_and_watch(self.engine, copies, periods)
            else:
                window = self._watch_offsets(
                    copies, periods * self.period, self.repeating_variables
                )
            windows.append(window)
        return functools.reduce(operator.or_, windows)

    def _watch_offsets(self, copies: State, steps: int, variables: Mask) -> Window:
        """Advance perturbed copies in place, and return the range of their offsets from the runs.

        The unperturbed runs are stepped alongside. `variables` is a mask of shape (variables,
        runs), and the offsets in all other variables count as zero.
        """
        runs = self.state.copy()
        runs.k[:] = copies.k
        low = high = self._offset_to(copies.iterate)
        steps_at_once = max(_NUMBERS_AT_ONCE // low.size, 1)
        for steps_done in range(0, steps, steps_at_once):
            count = min(steps_at_once, steps - steps_done)
            offsets = self.engine.path(copies, count) - self.engine.path(runs, count)
            offsets = self.engine.dynamics.periodic.shortest_offsets(offsets)
            low = np.minimum(low, offsets.min(axis=1))
            high = np.maximum(high, offsets.max(axis=1))
        return Window(copies.with_rows(low * variables), copies.with_rows(high * variables))

    def _is_far(self, distance: Floats, perturbation: Floats) -> Mask:
        """Return whether each perturbed copy has gone far enough from its run to have escaped.

        Its `distance` must exceed many times the size of the `perturbation`, plus the uncertainty
        of the run's own position.
        """
        far = TOLERANCES.perturbation.escape_factor * perturbation + self.uncertainty
        return np.asarray(distance > far)

    def _keeps_growing(self, windows: list[Window], perturbation: Floats) -> Mask:
        """Return whether each perturbed run has a variable whose range grows in every window.

        The windows are consecutive stretches of steps. Each gain on the window before must exceed
        many times the rounding, plus a tiny fraction of `perturbation`, the size of the first
        displacement.
        """
        tolerances = TOLERANCES.perturbation
        gains = np.diff([window.span.iterate for window in windows], axis=0)
        least_gain = (
            tolerances.growth_in_roundings * self.iterate_rounding
            + tolerances.least_growth * perturbation
        )
        return np.asarray((gains > least_gain).all(axis=0).any(axis=0))
