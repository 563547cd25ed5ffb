"""Certified zeros, and what is known of where others may be."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from gamecli.exact.balls import Ball, as_typed
from gamecli.exact.ranges import Range


@dataclass(frozen=True)
class Root:
    balls: list[Ball]
    exact: tuple[Fraction, ...] | None = None  # when it is a simple rational point
    alone_in: list[Ball] | None = None  # a box in which the map is smooth and has no other zero

    @property
    def point(self) -> list[float]:
        if self.exact:
            return [float(x) for x in self.exact]
        return [0.0 if ball.contains(0) else float(ball) for ball in self.balls]


@dataclass
class Zeros:
    roots: list[Root] = field(default_factory=list)
    unresolved: list[list[Range]] = field(default_factory=list)  # boxes that may hold more
    has_continuum: bool | None = None  # where that is known

    @property
    def is_complete(self) -> bool:
        return not self.unresolved

    def add(self, root: Root, region: Sequence[tuple[Ball, Ball]]) -> None:
        """Keeps the roots in order, less any that is outside the region."""
        if not any(x < a or x > b for x, (a, b) in zip(root.balls, region, strict=True)):
            bisect.insort(self.roots, root, key=lambda root: root.point)


def exact_region(region: Sequence[Range]) -> list[tuple[Ball, Ball]]:
    return [(as_typed(low), as_typed(high)) for low, high in region]
