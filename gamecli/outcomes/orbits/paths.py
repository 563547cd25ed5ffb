"""Stretches of several runs, step by step. Each array's last axis runs over the lanes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gamecli.games.periodic import PeriodicVariables
from gamecli.numeric import EPSILON, GOLDEN, Floats, Indices, Mask
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import size_of

_STEPS_SAMPLED = 256


def spread(count: int, among: int, first: int = 0) -> Indices:
    """Places that fall evenly, and in step with no grid or period."""
    return ((first + 1 + np.arange(count)) * GOLDEN % 1 * among).astype(np.int64)


def at(series: Floats, times: Any) -> Floats:
    """Of (..., steps, lanes), each lane at its own times."""
    return np.asarray(series[..., times, np.arange(series.shape[-1])])


@dataclass(frozen=True)
class Paths:
    iterates: Floats  # (variables, steps, lanes)
    size: Floats  # of each lane's motion. Tolerances are parts of it
    circles: PeriodicVariables = PeriodicVariables()  # noqa: RUF009

    def __len__(self) -> int:
        return len(self.size)

    @property
    def steps(self) -> int:
        return int(self.iterates.shape[1])

    @cached_property
    def points(self) -> Floats:
        """The iterates, in coordinates that have no seam."""
        return self.circles.embedded(self.iterates)

    @cached_property
    def rounding(self) -> Floats:
        magnitude = size_of(self.iterates[:, -1]) / self.size + 1
        return TOLERANCES.cycle.roundings * EPSILON * magnitude

    @cached_property
    def fastest(self) -> Indices:
        """When each lane takes the longest of a sample of its later steps."""
        half = self.steps // 2
        times = half + np.unique(spread(min(_STEPS_SAMPLED, half), self.steps - half - 1))
        moves = self.points[:, times + 1] - self.points[:, times]
        return np.asarray(times[size_of(moves).argmax(axis=0)])

    @cached_property
    def stride(self) -> Floats:
        """That step, as a part of the size."""
        return (at(self.points, self.fastest + 1) - at(self.points, self.fastest)) / self.size

    def extent(self) -> tuple[Floats, Floats]:
        """Of the later half. An angle's starts in [0, period)."""
        later = self.iterates[:, self.steps // 2 :]
        low, high = later.min(axis=1), later.max(axis=1)
        self.circles.clamp(low, high)
        return (reduced := self.circles.reduced(low)), high + (reduced - low)

    def take(self, lanes: Mask) -> "Paths":
        if lanes.all():
            return self
        return Paths(self.iterates.compress(lanes, axis=-1), self.size[lanes], self.circles)
