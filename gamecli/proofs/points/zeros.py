"""Certified zeros of a map, and what is known of where others may be."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from gamecli.exact.balls import Ball, enclose_as_typed
from gamecli.exact.ranges import Range


@dataclass(frozen=True)
class Root:
    """One certified zero of a map."""

    balls: list[Ball]  # a tight enclosure of each coordinate
    exact: tuple[Fraction, ...] | None = None  # the coordinates, if they are known fractions
    isolating_box: list[Ball] | None = None  # in which the map is smooth and has no other zero

    @property
    def coordinates(self) -> list[float]:
        """The zero's coordinates as floats. One whose enclosure contains 0 is given as 0."""
        if self.exact:
            return [float(x) for x in self.exact]
        return [0.0 if ball.contains(0) else float(ball) for ball in self.balls]


@dataclass
class Zeros:
    """The result of a search for all the zeros of a map in a region."""

    roots: list[Root] = field(default_factory=list)  # sorted by their coordinates
    unresolved: list[list[Range]] = field(default_factory=list)  # boxes that may hold more
    has_continuum: bool | None = None  # whether some zeros are not isolated, if that is known

    @property
    def is_complete(self) -> bool:
        """Whether it is proved that the region holds no zeros but the listed ones."""
        return not self.unresolved

    def add(self, root: Root, region: Sequence[tuple[Ball, Ball]]) -> None:
        """Insert a root in sorted order, unless it is certainly outside the region.

        The region has a (low, high) pair for each coordinate.
        """
        is_outside = any(
            x < low or x > high for x, (low, high) in zip(root.balls, region, strict=True)
        )
        if not is_outside:
            bisect.insort(self.roots, root, key=lambda listed: listed.coordinates)


def exact_region(region: Sequence[Range]) -> list[tuple[Ball, Ball]]:
    """Return balls round a region's ends as they were typed, so that 0.1 means 1/10."""
    return [(enclose_as_typed(low), enclose_as_typed(high)) for low, high in region]
