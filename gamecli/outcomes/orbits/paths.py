"""Stretches of several runs, step by step. Each array's last axis runs over the lanes."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gamecli.games.periodic import PeriodicVariables
from gamecli.numeric import EPSILON, INVERSE_GOLDEN_RATIO, Floats, Indices, Mask
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import max_norm

# A path's longest step is looked for among this many of its steps.
_STEPS_SAMPLED = 256


def quasi_random_indices(count: int, length: int, skip: int = 0) -> Indices:
    """Return `count` indices below `length` that fall evenly, and in step with no grid or period.

    They are the fractional parts of the multiples of the golden ratio, scaled by `length`, with the
    first `skip` multiples left out. An index may occur more than once.
    """
    multiples = (skip + 1 + np.arange(count)) * INVERSE_GOLDEN_RATIO
    return (multiples % 1 * length).astype(np.int64)


def at_lane_times(series: Floats, times: Indices) -> Floats:
    """Return the entries of a series of shape (..., steps, runs), each run at its own times.

    `times` is (runs,) or (count, runs), and its axes replace the last two of the series.
    """
    return np.asarray(series[..., times, np.arange(series.shape[-1])])


@dataclass(frozen=True)
class Paths:
    """The iterates of several lanes at equal intervals, with the size of each lane's orbit."""

    iterates: Floats  # (variables, steps, lanes)
    orbit_size: Floats  # the widest range of any variable of a lane; tolerances are fractions of it
    periodic: PeriodicVariables = field(default_factory=PeriodicVariables)

    def __len__(self) -> int:
        """Return the number of runs."""
        return len(self.orbit_size)

    @property
    def steps(self) -> int:
        """The number of iterates in each run's path."""
        return int(self.iterates.shape[1])

    @cached_property
    def points(self) -> Floats:
        """The iterates with each periodic variable as a point on a circle, so that none jumps."""
        return self.periodic.embedded(self.iterates)

    @cached_property
    def relative_rounding(self) -> Floats:
        """How far apart rounding may put two equal points, as a fraction of each orbit's size."""
        relative_magnitude = max_norm(self.iterates[:, -1]) / self.orbit_size + 1
        return TOLERANCES.cycle.equal_within_roundings * EPSILON * relative_magnitude

    @cached_property
    def time_of_longest_step(self) -> Indices:
        """The time of each run's longest step, among some steps spread over its later half."""
        half = self.steps // 2
        sample = quasi_random_indices(min(_STEPS_SAMPLED, half), self.steps - half - 1)
        times = half + np.unique(sample)
        moves = self.points[:, times + 1] - self.points[:, times]
        return np.asarray(times[max_norm(moves).argmax(axis=0)])

    @cached_property
    def longest_step(self) -> Floats:
        """Each run's longest step, divided by its orbit's size, as (coordinates, runs).

        Only some steps, spread over the later half of the path, are compared.
        """
        before = at_lane_times(self.points, self.time_of_longest_step)
        after = at_lane_times(self.points, self.time_of_longest_step + 1)
        return (after - before) / self.orbit_size

    def bounding_box(self) -> tuple[Floats, Floats]:
        """Return the low and high corners of a box round the later half of each path.

        Both are (variables, runs). The range of a periodic variable is at most one period wide, and
        is shifted so that it starts in [0, period).
        """
        later_half = self.iterates[:, self.steps // 2 :]
        low, high = later_half.min(axis=1), later_half.max(axis=1)
        self.periodic.clamp_ranges(low, high)
        shifted_low = self.periodic.wrapped(low)
        return shifted_low, high + (shifted_low - low)

    def take(self, lanes: Mask) -> "Paths":
        """Return the paths of the runs in this mask, with no copy if it selects them all."""
        if lanes.all():
            return self
        return Paths(self.iterates[..., lanes], self.orbit_size[lanes], self.periodic)
