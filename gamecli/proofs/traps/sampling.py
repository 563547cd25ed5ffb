"""An update near its cycle, in floats, for guessing where a trapping region may be."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import arb

from gamecli import deadline
from gamecli.certificates.maps import Map
from gamecli.certificates.on_games.traps import U, V, motion
from gamecli.exact.balls import settled
from gamecli.numeric import Floats
from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.programs.ir.graph import linear_terms, substitute
from gamecli.programs.ir.program import Program
from gamecli.programs.passes.flattening import flatten


def rounded(value: float, precision: float) -> float:
    """A short decimal, so that a certificate is about a number that people can copy."""
    return round(float(value), -int(np.floor(np.log10(precision)))) + 0.0


@dataclass(frozen=True)
class Sampler:
    update: Map
    centre: tuple[float, float]
    orbit: Floats  # about the centre, one point a row
    period: float

    @cached_property
    def shift(self) -> float:
        """The multiple of the memory that, added to z, takes the memory out of the next step."""
        if not (memory := self.update.state[2:]):
            return 0.0
        point = [*map(arb, self.orbit[0] + self.centre), *[arb(0)] * len(memory)]
        following = settled(self.update.following, self.update.state, point)
        push, kept = (float(linear_terms(following[i]).get(memory[0], 0)) for i in (0, 2))
        return float(f"{push / (1 - kept):.12g}") if abs(kept) < 1 else 0.0

    @cached_property
    def program(self) -> Program:
        """In the ring's plane."""
        memory, steps = self.update.state[2:], motion(self.update, self.centre, self.shift)
        behind = {u: u - self.shift * m for u, m in zip((U, V), memory, strict=False)}
        return flatten([U, V, *memory], substitute(steps, behind))

    def steps(self, points: Floats, bound: float | None) -> Floats:
        """The steps from the points, for each extreme memory: (memories, 2, points)."""
        return self._outputs(points, bound)[:, :2]

    def memory_bound(self, points: Floats) -> float | None:
        """A bound that the memory keeps to from these points. It is inf if none is found."""
        if len(self.update.state) == 2:
            return None
        bound = 0.0
        for _ in range(30):
            if not 0 < (needed := abs(self._outputs(points, bound)[:, 2:]).max()) < 1e300:
                break
            if needed <= bound / 1.03:
                return rounded(bound, bound / 100)
            bound = 1.06 * needed
        return np.inf

    def _outputs(self, points: Floats, bound: float | None) -> Floats:
        deadline.check()
        corners = [()] if bound is None else itertools.product((-bound, bound), repeat=2)
        inputs = (np.vstack([points, *(m + 0 * points[0] for m in corner)]) for corner in corners)
        return np.array([evaluate(self.program, rows) for rows in inputs])
