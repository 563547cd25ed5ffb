"""Variables that live on circles."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from gamecli.numeric import Floats
from gamecli.programs.ir.nodes import Node, call, where


@dataclass(frozen=True)
class PeriodicVariables:
    """On graphs it takes z in pieces; on numbers, an array whose first axis runs over z."""

    spans: tuple[tuple[int, int, float], ...] = ()  # where a variable starts and stops; its period

    def __bool__(self) -> bool:
        return bool(self.spans)

    @property
    def parts(self) -> list[tuple[slice, float]]:
        return [(slice(start, stop), period) for start, stop, period in self.spans]

    def period_of(self, entry: int) -> float:
        """0 for an entry that is no angle."""
        return next((period for start, stop, period in self.spans if start <= entry < stop), 0)

    def nearest(self, points: Iterable[Node], to: Iterable[Node], z: Iterable[Node]) -> list[Node]:
        """Of all the ways to write a point, the one nearest to another."""
        return [
            x - period * call("floor", (x - other) / period + 0.5) if period else x
            for x, other, period in zip(points, to, self._periods(z), strict=True)
        ]

    def kept_near(self, points: Iterable[Node], z: Iterable[Node]) -> list[Node]:
        """Whole turns go once a point is a turn outside [0, period), so none rests on a seam."""
        return [
            where((x < -period) | (x > 2 * period), x % period, x) if period else x
            for x, period in zip(points, self._periods(z), strict=True)
        ]

    def _periods(self, z: Iterable[Node]) -> list[float]:
        sizes = [int(np.prod(piece.shape)) for piece in z]
        return [self.period_of(start) for start in np.cumsum(sizes) - sizes]

    def reduced(self, points: Floats, blur: Floats | float = 0) -> Floats:
        """Into [0, period). What is within its blur of a whole turn is 0."""
        points = points.copy() if self else points
        for part, period in self.parts:
            angles = points[part] % period
            points[part] = np.where(angles >= period - blur, 0, angles)
        return points

    def centred(self, offsets: Floats) -> Floats:
        """Into [-period/2, period/2]."""
        offsets = offsets.copy() if self else offsets
        for part, period in self.parts:
            offsets[part] -= period * np.round(offsets[part] / period)
        return offsets

    def clamp(self, low: Floats, high: Floats) -> None:
        """A range of a whole turn or more becomes the circle."""
        for part, period in self.parts:
            is_whole = high[part] - low[part] >= period
            low[part][is_whole], high[part][is_whole] = 0, period

    def embedded(self, points: Floats) -> Floats:
        """Each angle as a point in a plane, whose second coordinate follows all the others."""
        if not self:
            return points
        rows = [points.copy()]
        for part, period in self.parts:
            radius = period / (2 * np.pi)
            rows.append(radius * np.sin(points[part] / radius))
            rows[0][part] = radius * np.cos(points[part] / radius)
        return np.concatenate(rows)


def circles_of(periods: Mapping[str, float], parts: Mapping[str, slice]) -> PeriodicVariables:
    return PeriodicVariables(
        tuple((parts[name].start, parts[name].stop, p) for name, p in periods.items())
    )
