"""All that the rest of gamecli asks of an engine. An engine itself supplies only the steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gamecli.engine import diagnosis
from gamecli.engine.dynamics import Dynamics
from gamecli.engine.state import State
from gamecli.numeric import Floats, Mask
from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.progress import UNWATCHED, Advance, Monitor, unheard

_SECONDS_A_BURST = 0.1  # so that Ctrl-C is heard


@dataclass(frozen=True)
class Engine(ABC):
    dynamics: Dynamics
    lanes_expected: int  # so that one compiled kernel serves the whole job
    monitor: Monitor = UNWATCHED

    @abstractmethod
    def seconds_per_step(self, lanes: int) -> float:
        """A rough model, from timings on one machine. It affects speed, never a result."""

    @abstractmethod
    def _steps(self, rows: Floats, shape: tuple[int, int], every: int, watching: bool) -> Floats:
        """Advances in place, and returns a record of shape (samples, leading rows, lanes)."""

    def begin(self, starts: Floats, constants: ArrayLike, streams: ArrayLike = 0) -> State:
        """Step 0, from a row of `starts` for each lane. The others may be one for all."""
        rows = np.broadcast_to(constants, (len(starts), np.shape(constants)[-1])).T
        return self.restart(starts.T, np.vstack([rows, np.broadcast_to(streams, len(starts))]))

    def restart(self, points: Floats, settings: Floats) -> State:
        """Step 0, from a column of each for each lane."""
        changing = evaluate(self.dynamics.begin, np.vstack([points, settings]))
        return State(self.dynamics.layout, np.vstack([changing, settings]))

    def advance(
        self, state: State, steps: int, progress: Advance = unheard, watching: bool = False
    ) -> None:
        """Takes the steps in place. A lane halts before its first step that is not finite."""
        for done in range(0, steps, burst := self.burst(state)):
            self.monitor.check()
            count, before = min(burst, steps - done), state.k.copy()
            self._steps(state.rows, (1, 0), count, watching)
            if (state.k == before).all():
                progress(steps - done)
                return
            progress(count)

    def watch(self, state: State, move: Callable[[], object]) -> tuple[State, State]:
        """The least and the greatest values while `move` advances the state, watching."""
        rows, layout = state.rows, state.layout
        rows[layout.low] = rows[layout.high] = rows[: layout.watched]
        move()
        low, high = rows[layout.low].copy(), rows[layout.high].copy()
        self.dynamics.circles.clamp(low, high)
        return state.like(low), state.like(high)

    def record(
        self, state: State, samples: int, every: int = 1, progress: Advance = unheard
    ) -> State:
        """Advances, watching, and keeps the state after each `every` steps. Time is axis 1."""
        rows = state.layout.recorded
        return state.like(self._record(state, samples, rows, every, progress, watching=True))

    def path(self, state: State, samples: int, every: int = 1) -> Floats:
        """Advances, and keeps the iterates alone: (variables, samples, lanes)."""
        return self._record(state, samples, self.dynamics.size, every, unheard, watching=False)

    def _record(
        self, state: State, samples: int, rows: int, every: int, progress: Advance, watching: bool
    ) -> Floats:
        at_once, parts = self.burst(state) // every, []
        for done in range(0, samples, at_once or 1):
            if at_once:
                self.monitor.check()
                shape = min(at_once, samples - done), rows
                parts.append(self._steps(state.rows, shape, every, watching))
                progress(len(parts[-1]) * every)
            else:
                self.advance(state, every, progress, watching)
                parts.append(state.rows[None, :rows].copy())
        return (np.concatenate(parts) if parts[1:] else parts[0]).swapaxes(0, 1)

    def field(self, points: Floats, state: State) -> Floats:
        """Return xi at one point for each lane."""
        return evaluate(self.dynamics.field, np.vstack([points, state.settings]))

    def rates(self, state: State, k: Floats | int) -> Floats:
        """Return the rate of each variable at step k of each lane."""
        steps = np.broadcast_to(k, len(state))
        return evaluate(self.dynamics.rates, np.vstack([steps, state.settings]))

    def project(self, points: Floats, rate: Floats | float = 0) -> Floats:
        """After any penalties' prox at this rate."""
        if not (projection := self.dynamics.projection):
            return points
        return evaluate(projection, np.vstack([points, np.broadcast_to(rate, points.shape[1])]))

    def residual(self, points: Floats, state: State, length: Floats | float = 1) -> Floats:
        """xi, or under constraints what a projected step of this length takes away."""
        xi = self.field(points, state)
        if not self.dynamics.projection:
            return xi
        return points - self.project(points - length * xi, length)

    def step_noise(self, state: State) -> Floats:
        """The rounding error of a step. The lesser of two, as one may start on a singularity."""
        following = state.copy()
        self.advance(following, 1)
        return np.minimum(*(diagnosis.step_noise(self.dynamics, s) for s in (state, following)))

    def field_saturates(self, points: Floats, state: State) -> Mask:
        """Whether rounding has flattened a part of xi, which makes it zero where it is not."""
        return diagnosis.saturates(self.dynamics.field, np.vstack([points, state.settings]))

    def step_saturates(self, state: State) -> Mask:
        """Whether rounding flattens a part of each lane's next step, as an underflow does."""
        return diagnosis.saturates(self.dynamics.step, state.rows)

    def step_absorbs(self, state: State) -> Mask:
        """Whether a sum in each lane's next step loses one of its terms to rounding."""
        return diagnosis.absorbs(self.dynamics.step, state.rows)

    def explain_halts(self, state: State) -> diagnosis.Halts:
        return diagnosis.explain_halts(self.dynamics, state)

    def burst(self, state: State) -> int:
        """Steps that take a fraction of a second."""
        return max(1, int(_SECONDS_A_BURST / self.seconds_per_step(len(state))))
