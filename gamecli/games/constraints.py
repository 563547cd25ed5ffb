"""Euclidean projections onto the feasible sets. They have no branches, so they vectorise."""

import functools
import math
from dataclasses import dataclass

from gamecli.programs.nodes import Node, aid, lift
from gamecli.programs.numeric import EPSILON
from gamecli.programs.vectors import (
    Vector,
    join,
    maximum,
    minimum,
    norm,
    scale_of,
    sqrt,
    vector,
    where,
)


@dataclass(frozen=True)
class Box:
    bounds: tuple[tuple[float, float], ...]  # one pair for each variable

    def project(self, z: Vector) -> Vector:
        return vector(_clip(x, *pair) for x, pair in zip(z, self.bounds, strict=True))


def _clip(x: Node, low: float, high: float) -> Node:
    x = maximum(x, lift(low)) if math.isfinite(low) else x
    return minimum(x, lift(high)) if math.isfinite(high) else x


@dataclass(frozen=True)
class Ball:
    radius: float

    def project(self, z: Vector) -> Vector:
        radius, scaled = lift(self.radius), z * (1 / scale_of(z))
        return vector(where(norm(z) > radius, scaled / sqrt(scaled @ scaled) * radius, z))


@dataclass(frozen=True)
class Simplices:
    players: tuple[slice, ...]

    def project(self, z: Vector) -> Vector:
        return join(*(_onto_simplex(z[player]) for player in self.players))


def _onto_simplex(v: Vector) -> Vector:
    """Lower all entries by the largest (sum - 1) / count over the top few, and cut off at 0."""
    top = functools.reduce(maximum, v)
    v = v - aid(where(abs(top) > 2, top, 0), 0)  # or the 1 would be lost beside them
    shifts = ((where(v >= cut, v, 0).sum() - 1) / where(v >= cut, 1, 0).sum() for cut in v)
    shift = functools.reduce(maximum, shifts)
    # A point that is off only by rounding stays, so its zeros and tiny weights do too.
    shift -= aid(where(abs(shift) <= EPSILON, shift, 0), 0)
    return vector(maximum(v - shift, 0))


Constraint = Box | Ball | Simplices
