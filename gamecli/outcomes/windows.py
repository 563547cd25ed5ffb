"""Stretches of a run, each known by the range that the state covered in it.

Every detector compares a run with itself, so none depends on the game's scale or position.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gamecli.engine import Engine, State
from gamecli.numeric import EPSILON, Floats, Mask

_UNDERFLOW = 1e-300


def size_of(points: Floats) -> Floats:
    """The largest coordinate of each column."""
    return np.asarray(abs(points).max(axis=0))


@dataclass(frozen=True)
class Window:
    low: State
    high: State

    @cached_property
    def span(self) -> State:
        return self.low.like(self.high.rows - self.low.rows)

    @property
    def magnitude(self) -> State:
        return self.low.like(np.maximum(abs(self.low.rows), abs(self.high.rows)))

    def __or__(self, other: "Window") -> "Window":
        return Window(
            self.low.like(np.minimum(self.low.rows, other.low.rows)),
            self.high.like(np.maximum(self.high.rows, other.high.rows)),
        )

    def take(self, lanes: Mask) -> "Window":
        return Window(self.low.take(lanes), self.high.take(lanes))


def window_over(engine: Engine, state: State, steps: int) -> Window:
    """It advances the state."""
    return Window(*engine.watch(state, lambda: engine.advance(state, steps, watching=True)))


@dataclass(frozen=True)
class Round:
    """Two consecutive windows, and the run before them."""

    past: Window
    earlier: Window
    later: Window
    steps: int  # in each of the two
    step_noise: Floats | float = 0  # what rounding inside a step adds to each entry, if known

    @cached_property
    def whole(self) -> Window:
        return self.past | self.earlier | self.later

    @cached_property
    def rounding(self) -> State:
        """How far rounding alone may move each entry within a window."""
        each_step = np.maximum(2 * EPSILON * self.later.magnitude.rows, self.step_noise)
        return self.later.low.like(each_step * np.sqrt(self.steps) + _UNDERFLOW)

    @cached_property
    def noise(self) -> Floats:
        """The same for the iterate as a whole, whose coordinates pass rounding to each other."""
        return size_of(self.rounding.iterate)

    @cached_property
    def size(self) -> Floats:
        """Of the iterate's latest motion."""
        return size_of(self.later.span.iterate)
