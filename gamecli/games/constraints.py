"""Feasible sets and their Euclidean projections, which have no branches, so they vectorise."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from gamecli.numeric import EPSILON
from gamecli.programs.ir.nodes import lift, make, rounding_helper
from gamecli.programs.ir.op import Op
from gamecli.programs.tracing.functions import (
    join,
    largest,
    maximum,
    minimum,
    norm,
    scale_of,
    sign,
    sqrt,
    where,
)


@dataclass(frozen=True)
class Interval:
    low: Any  # a number, which may be infinite, or a finite one for each entry
    high: Any

    def project(self, v: Any) -> Any:
        for end, clip in ((self.low, maximum), (self.high, minimum)):
            if np.ndim(end) or math.isfinite(end):
                v = clip(v, end if np.ndim(end) else lift(end))
        return v

    def least_product(self, g: Any) -> Any:
        """The least <g, v> over the set, or None if it is unbounded."""
        if not np.isfinite(np.r_[self.low, self.high]).all():
            return None
        return minimum(g * self.low, g * self.high).sum()


@dataclass(frozen=True)
class Ball:
    radius: float

    def project(self, v: Any) -> Any:
        radius, scaled = lift(self.radius), v * (1 / scale_of(v))
        return where(norm(v) > radius, scaled / sqrt(scaled @ scaled) * radius, v)

    def least_product(self, g: Any) -> Any:
        return -lift(self.radius) * norm(g)


@dataclass(frozen=True)
class L1Ball:
    radius: float

    def project(self, v: Any) -> Any:
        radius, sizes = lift(self.radius), abs(v)
        edge = Simplex().project((sizes - rounding_helper(largest(sizes), 0)) / radius)
        return where(sizes.sum() > radius, sign(v) * edge * radius, v)

    def least_product(self, g: Any) -> Any:
        return -lift(self.radius) * largest(abs(g))


@dataclass(frozen=True)
class Simplex:
    def project(self, v: Any) -> Any:
        """Lower all entries by the largest (sum - 1) / count over the top few, and cut off at 0."""
        top = largest(v)
        v = v - rounding_helper(
            where(abs(top) > 2, top, 0), 0
        )  # or the 1 would be lost beside them
        shift = make(Op.THRESHOLD, v.whole, shape=())
        # A point that is off only by rounding stays, so its zeros and tiny weights do too.
        shift -= rounding_helper(where(abs(shift) <= EPSILON, shift, 0), 0)
        return maximum(v - shift, 0)

    def least_product(self, g: Any) -> Any:
        return -largest(-g)


Set: TypeAlias = Interval | Ball | L1Ball | Simplex
FREE = Interval(-math.inf, math.inf)


@dataclass(frozen=True)
class Constraints:
    parts: tuple[tuple[slice, Set], ...]  # which cover z in order

    def project(self, z: Any) -> Any:
        return join(*(own.project(z[part]) for part, own in self.parts))

    @property
    def simplices(self) -> list[slice]:
        return [part for part, own in self.parts if isinstance(own, Simplex)]

    @property
    def is_simplices(self) -> bool:
        return len(self.simplices) == len(self.parts)

    @property
    def radius(self) -> float | None:
        """If one ball holds all the variables."""
        (_, first), *others = self.parts
        return first.radius if isinstance(first, Ball) and not others else None

    @property
    def hull(self) -> list[tuple[float, float]]:
        """The range of each entry."""
        ranges: list[tuple[float, float]] = []
        for part, own in self.parts:
            ends: Any = (0.0, 1.0)
            if isinstance(own, Interval):
                ends = own.low, own.high
            elif isinstance(own, Ball | L1Ball):
                ends = -own.radius, own.radius
            count = part.stop - part.start
            low, high = (end.tolist() if np.ndim(end) else [end] * count for end in ends)
            ranges += zip(low, high, strict=True)
        return ranges


def shrunk(v: Any, amount: Any) -> Any:
    """The prox of amount * |v|_1."""
    return v - minimum(maximum(v, -amount), amount)
