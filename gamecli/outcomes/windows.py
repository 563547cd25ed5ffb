"""What two consecutive stretches of a run show, from the range that each row covered in them.

Every test compares a run with itself, so none depends on the game's scale or position.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamecli.engine import Dynamics, Engine
from gamecli.outcomes.halts import size_of
from gamecli.outcomes.labels import Detail
from gamecli.programs.numeric import Floats

Mask: TypeAlias = NDArray[np.bool_]

EPSILON = float(np.finfo(float).eps)
# A coordinate has converged when its motion, still shrinking, is this part of all its travel:
CONVERGED_EARLY = 1e-13  # while there are steps left
CONVERGED_AT_LAST = 1e-6  # when there are none
# Likewise, a path is searched for a cycle if its range moved by at most this part of its size.
STEADY_EARLY, STEADY_AT_LAST = 0.002, 0.05


@dataclass(frozen=True)
class Window:
    low: Floats  # (watched rows, lanes)
    high: Floats

    @staticmethod
    def over(engine: Engine, lanes: Floats, steps: int) -> "Window":
        """Advances the lanes, and notes the range of each watched row."""
        dynamics = engine.dynamics
        lanes[dynamics.low] = lanes[dynamics.high] = lanes[dynamics.watched]
        engine.advance(lanes, steps)
        return Window(lanes[dynamics.low].copy(), lanes[dynamics.high].copy())

    @cached_property
    def span(self) -> Floats:
        return self.high - self.low

    def __or__(self, other: "Window") -> "Window":
        return Window(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def only(self, lanes: Mask) -> "Window":
        return Window(self.low[:, lanes], self.high[:, lanes])


@dataclass(frozen=True)
class Evidence:
    dynamics: Dynamics
    earlier: Window
    later: Window
    past: Window  # the run before them
    steps: int  # in each of the two windows

    @cached_property
    def whole(self) -> Window:
        return self.past | self.earlier | self.later

    @cached_property
    def rounding(self) -> Floats:
        """How far rounding alone may move each row within a window."""
        magnitude = np.maximum(abs(self.later.low), abs(self.later.high))
        return np.asarray(2 * EPSILON * np.sqrt(self.steps) * magnitude + 1e-300)

    @cached_property
    def noise(self) -> Floats:
        """The same for the iterate as a whole, whose coordinates pass rounding to each other."""
        return size_of(self.rounding[self.dynamics.z])

    @cached_property
    def size(self) -> Floats:
        return size_of(self.later.span[self.dynamics.z])

    def at_rest(self, tolerance: float) -> Mask:
        """The iterate has stopped, and so has the memory, which could otherwise wake it."""
        now, before, z = self.later.span, self.earlier.span, self.dynamics.z
        small = now <= tolerance * self.whole.span
        still = (now <= self.rounding) | (small & (now <= before / 4))
        jitter = (now[z] <= 8 * self.noise) & (before[z] / 4 <= now[z]) & (now[z] <= before[z])
        # Memory that is not decaying, such as a counter, is not on its way anywhere.
        spent = still | small | (now >= before * (1 - 1e-9))
        memory = slice(self.dynamics.shown.stop, None)
        return np.asarray((still[z] | jitter).all(axis=0) & spent[memory].all(axis=0))

    def blur(self) -> Floats:
        """How far the true limit of a lane at rest may be from its iterate."""
        z = self.dynamics.z
        return np.asarray(
            10 * self.size
            + 1e-11 * size_of(self.later.high[z])
            + 1e-9 * size_of(self.whole.span[z])
        )

    def is_steady(self, tolerance: float) -> Mask:
        """The iterate covers the same ground twice, so its path is worth a look for a cycle."""
        z, earlier, later = self.dynamics.z, self.earlier, self.later
        shift = np.maximum(
            size_of((later.low - earlier.low)[z]), size_of((later.high - earlier.high)[z])
        )
        swelling = (later.span > 1.5 * earlier.span + self.rounding)[z].any(axis=0)
        return np.asarray(
            (shift <= tolerance * self.size) & (self.size > 100 * self.noise) & ~swelling
        )

    def _sizes(self) -> tuple[Floats, Floats, Floats]:
        """The size of each window, and how much further out than the earlier the later reaches."""
        shown, earlier, later = self.dynamics.shown, self.earlier, self.later
        outwards = np.maximum(later.high - earlier.high, earlier.low - later.low)
        at_frontier = (later.high == self.whole.high) | (later.low == self.whole.low)
        gain = np.where(at_frontier, outwards, 0)[shown].max(axis=0)
        return size_of(earlier.span[shown]), size_of(later.span[shown]), gain

    def trend(self) -> NDArray[np.int8]:
        before, now, gain = self._sizes()
        margin = 1.5 if self.dynamics.is_random else 1.001
        # A drift that slows no faster than a logarithm does has no limit in sight.
        drifting = (gain > 0.9 * now) & (now > 0.65 * before)
        # Laps that widen may also slow down, until a window holds just a part of one.
        past, whole = (size_of(w.span[self.dynamics.shown]) for w in (self.past, self.whole))
        widening = (whole > margin * past) & (np.maximum(before, now) > whole / 2)
        growing = drifting | widening | ((now > margin * before) & (gain > 0))
        choices = [Detail.growing, Detail.shrinking]
        return np.select([growing, now * margin < before], choices, Detail.neither).astype(np.int8)

    def is_still_growing(self) -> Mask:
        """It is breaking new ground, and not slowing down."""
        before, now, _ = self._sizes()
        return np.asarray((self.trend() == Detail.growing) & (now >= 0.99 * before))
