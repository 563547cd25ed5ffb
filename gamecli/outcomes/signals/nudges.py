"""Whether a run's rest or cycle is real, or an effect of rounding or of a rate that has died away.

Each test moves a copy of the run a little, and watches what the rule does about it. A cycle is
tested as a rest is, by the copy's offset from the run in the variables that repeat exactly.
"""

import functools
import operator
from dataclasses import dataclass, replace

import numpy as np

from gamecli.engine import Engine, EngineName, State, engine_for
from gamecli.engine.tangents import Tangents
from gamecli.numeric import GOLDEN, Floats, Indices, Mask
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import Window, size_of, window_over

_NUDGE = TOLERANCES.nudge

_EARLY_STEPS = 8
_WINDOWS_A_RUN, _WINDOWS_A_STRETCH, _STRETCHES = 8, 4, 4
_LONGEST_WINDOW_ON_A_CYCLE = 256  # steps, unless two periods are longer
_MOST_STEPS_LATER = 256  # for each look past the end of patience
_NUMBERS_AT_ONCE = 2**20


@dataclass(frozen=True)
class RestingRuns:
    """Runs that are in the same place every `period` steps. Each array's last axis runs over them.

    On a cycle that may hold for some of the variables only, and the others are not watched.
    """

    engine: Engine
    state: State
    start: Floats
    noise: Floats  # how far rounding may move each iterate
    blur: Floats  # how far each limit may be from its iterate
    age: int  # the steps taken
    later_steps: tuple[int, ...]  # past the end of patience, where a schedule has other values
    period: int = 1
    # On cycles, which variables of each run repeat exactly. It is None for runs that have stopped.
    repeating: Mask | None = None

    def take(self, lanes: Mask) -> "RestingRuns":
        return replace(
            self,
            state=self.state.take(lanes),
            start=self.start[:, lanes],
            noise=self.noise[lanes],
            blur=self.blur[lanes],
            repeating=None if self.repeating is None else self.repeating[:, lanes],
        )

    def are_repelled(self) -> Mask:
        """Whether floats have collapsed each run onto a point or a cycle that repels it.

        A copy is nudged towards the run's early iterates, which keeps any symmetry of the run. The
        few runs that fail a cheap test are nudged again, leaving out any direction that a step
        removed exactly, as a projection does.
        """
        early = self.engine.restart(self.start, self.state.settings)
        direction = (1 - GOLDEN) * self._offset(early.iterate)
        self.engine.advance(early, min(_EARLY_STEPS, self.age))
        direction += GOLDEN * self._offset(early.iterate)
        repelled = self._may_escape(direction) | self._escapes_after_patience(direction)
        if repelled.any() and self.repeating is not None:
            # Transient growth is common beside cycles, and a replay costs more than this does.
            repelled[repelled] = self.take(repelled)._escapes(direction[:, repelled])
        if repelled.any():
            suspects = self.take(repelled)
            exact_iterates, exact_steps = suspects._last_exact_iterates()
            suspects = suspects._in_phase_with(exact_steps)
            exact_direction = suspects._offset(exact_iterates)
            # The direction keeps its length, unless a nudge would then pass the exact iterate.
            exact_direction *= np.fmin(
                size_of(direction[:, repelled]) / size_of(exact_direction), 1 / _NUDGE.size
            )
            escapes = suspects._escapes(exact_direction)
            repelled[repelled] = escapes | suspects._escapes_after_patience(exact_direction)
        return repelled

    def respond_to_a_push(self, pull: Floats, scale: Floats, motion: Floats) -> Mask:
        """Whether the rule still moves the variables that feel this pull, once they are pushed.

        It does if it holds them against the pull, and does not if its steps have died away.
        `scale` is the size of each run, and `motion` is that of its latest steps.
        """
        is_pulled = size_of(pull) > 0
        direction = pull / np.where(is_pulled, size_of(pull), 1)
        push = _NUDGE.push * np.where(scale > 0, scale, 1)
        copies = self.state.copy()
        copies.iterate[:] = self.engine.project(copies.iterate - push * direction)
        answer = size_of(self._watch(copies).span.iterate * direction)
        least = _NUDGE.least_answer * push + _NUDGE.answer_in_motions * (motion + self.noise)
        return np.asarray(~is_pulled | (answer > least))

    def stay_when_restarted(self) -> Mask:
        """Whether a new run from each limit stays there, with fresh memory and the first rates."""
        fresh = self.engine.restart(self.state.iterate, self.state.settings)
        motion = size_of(window_over(self.engine, fresh, self.age).span.iterate)
        return np.asarray(motion <= self.blur + self.noise)

    def _may_escape(self, direction: Floats) -> Mask:
        """Whether a nudged copy soon goes far, or moves ever faster."""
        copies, nudge = self._nudged(direction, _NUDGE.size)
        earlier, later = self._watch(copies), self._watch(copies)
        goes_far = self._is_far(size_of((earlier | later).span.iterate), nudge)
        return goes_far | self._keeps_growing([earlier, later], nudge)

    def _escapes(self, direction: Floats) -> Mask:
        """Whether a nudged copy stays away, moves ever faster, or goes far however small the nudge.

        A copy that goes far and returns may have collapsed again. But it may also have met
        transient growth near a stable point, which is in proportion to the nudge, or an adaptive
        rate that grew during the rest. A far fainter nudge, with fresh memory, meets neither. On a
        cycle the memory is kept, and a copy that stays away may only have left a narrow basin.
        """
        copies, nudge = self._nudged(direction, _NUDGE.size)
        stretches = [self._watch(copies, _WINDOWS_A_STRETCH) for _ in range(_STRETCHES)]
        leaves = self._keeps_growing(stretches, nudge)
        if self.repeating is None:
            leaves |= self._is_far(size_of(self._offset(copies.iterate)), nudge)
        reach = size_of(functools.reduce(operator.or_, stretches).span.iterate)
        returns = ~leaves & self._is_far(reach, nudge)
        if returns.any():
            copies, nudge = self._nudged(direction, _NUDGE.faint_size)
            if self.repeating is None:
                copies = self.engine.restart(copies.iterate, copies.settings)
            window = self._watch(copies, 2 * _STRETCHES * _WINDOWS_A_STRETCH)
            faint_reach = size_of(window.span.iterate)
            is_as_far = faint_reach > _NUDGE.as_far * np.minimum(reach, size_of(direction))
            leaves |= returns & is_as_far & self._is_far(faint_reach, nudge)
        return leaves

    def _escapes_after_patience(self, direction: Floats) -> Mask:
        """Whether a nudged copy leaves under the values that a schedule takes after patience."""
        leaves = np.zeros(len(self.state), bool)
        steps = min(self.age, _MOST_STEPS_LATER)
        for end in self.later_steps:
            copies, nudge = self._nudged(direction, _NUDGE.size)
            copies.k[:] = end - steps
            self.engine.advance(copies, steps)
            leaves |= self._is_far(size_of(self._offset(copies.iterate)), nudge)
        return leaves

    def _last_exact_iterates(self) -> tuple[Floats, Indices]:
        """Replay each run for the last iterate that rounding cannot have misplaced, and its step.

        The step's Jacobian carries a small error along. If the error grows greatly, the start's
        digits are used up; if it shrinks greatly, rounding may merge points that differ. An error
        that a step removes altogether, with no underflow or lost term, shows an exact landing.
        """
        # The steps are taken one by one, so compiling the Jacobian would not repay itself.
        engine = engine_for(
            EngineName.NUMPY, self.engine.dynamics, len(self.state), self.engine.monitor
        )
        state = engine.restart(self.start, self.state.settings)
        exact, lanes = state.iterate.copy(), np.arange(len(state))
        size, steps = len(exact), np.zeros(len(state), np.int64)
        first_error = np.random.default_rng(0).uniform(1, 2, (size, 1))
        error = np.zeros_like(state.moving)
        for _ in range(min(_NUDGE.most_exact_steps, self.age)):
            error[:size] = np.where(error[:size] == 0, first_error, error[:size])
            tangents = Tangents.of(engine, state, error[None])
            if tangents is None or not len(lanes):
                break
            is_exact = ~tangents.engine.step_saturates(tangents.state)
            length = np.exp(tangents.stretch(1)[0])
            error = length * tangents.directions[0]
            gain = abs(error[:size])
            is_moderate = (gain > _NUDGE.least_gain) & (gain < _NUDGE.most_gain)
            is_exact &= (is_moderate | (gain == 0)).all(axis=0)
            is_exact &= ~((gain == 0).any(axis=0) & engine.step_absorbs(state))
            engine.advance(state, 1)
            state, error, lanes = state.take(is_exact), error[:, is_exact], lanes[is_exact]
            exact[:, lanes] = state.iterate
            steps[lanes] += 1
        return exact, steps

    def _in_phase_with(self, steps: Indices) -> "RestingRuns":
        """Return the runs, each moved on along its cycle to the phase that its given step has."""
        state, shifts = self.state.copy(), (steps - self.age) % self.period
        for shift in np.unique(shifts[shifts > 0]).tolist():
            moved = state.take(lanes := np.flatnonzero(shifts == shift))
            moved.k[:] = self.age - shift
            self.engine.advance(moved, shift)
            state.put(lanes, moved)
        return replace(self, state=state)

    def _offset(self, points: Floats) -> Floats:
        """Return the direction from each limit to a point."""
        return self.engine.dynamics.circles.centred(points - self.state.iterate)

    def _nudged(self, direction: Floats, part: float) -> tuple[State, Floats]:
        """Return copies that have moved this fraction of the way, and the size of each move."""
        least_part = np.fmin(
            _NUDGE.least_size * size_of(self.state.iterate) / size_of(direction), 1
        )
        move = np.maximum(part, least_part) * direction
        copies = self.state.copy()
        copies.iterate[:] += move
        return copies, size_of(move)

    def _watch(self, copies: State, windows: int = 1) -> Window:
        """Advance the copies, and return their range. A schedule repeats its latest values."""
        steps = self.age // _WINDOWS_A_RUN
        if self.repeating is not None:
            steps = min(steps, _LONGEST_WINDOW_ON_A_CYCLE)
        periods = max(steps // self.period, 2)
        ranges = []
        for _ in range(windows):
            copies.k[:] = self.age - min(periods, self.age // self.period) * self.period
            if self.repeating is None:
                ranges.append(window_over(self.engine, copies, periods))
            else:
                ranges.append(self._offsets_over(copies, periods * self.period, self.repeating))
        return functools.reduce(operator.or_, ranges)

    def _offsets_over(self, copies: State, steps: int, variables: Mask) -> Window:
        """Advance the copies beside the runs, and return the range of these variables' offsets."""
        runs = self.state.copy()
        runs.k[:] = copies.k
        low = high = self._offset(copies.iterate)
        at_once = max(_NUMBERS_AT_ONCE // low.size, 1)
        for done in range(0, steps, at_once):
            count = min(at_once, steps - done)
            offsets = self.engine.path(copies, count) - self.engine.path(runs, count)
            offsets = self.engine.dynamics.circles.centred(offsets)
            low, high = np.minimum(low, offsets.min(axis=1)), np.maximum(high, offsets.max(axis=1))
        return Window(copies.like(low * variables), copies.like(high * variables))

    def _is_far(self, distance: Floats, nudge: Floats) -> Mask:
        return np.asarray(distance > _NUDGE.leaving * nudge + self.blur)

    def _keeps_growing(self, windows: list[Window], nudge: Floats) -> Mask:
        """Whether the range of any one variable grows from each window to the next."""
        growth = np.diff([window.span.iterate for window in windows], axis=0)
        least = _NUDGE.clear_of_noise * self.noise + _NUDGE.least_growth * nudge
        return np.asarray((growth > least).all(axis=0).any(axis=0))
