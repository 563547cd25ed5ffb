"""Euclidean projections onto the feasible sets. They have no branches, so they vectorise."""

import functools
import math
from dataclasses import dataclass

from gamecli.programs.nodes import Node
from gamecli.programs.vectors import Vector, join, maximum, minimum, norm, vector, where


@dataclass(frozen=True)
class Box:
    bounds: tuple[tuple[float, float], ...]  # one pair for each variable

    def project(self, z: Vector) -> Vector:
        return vector(_clip(x, *pair) for x, pair in zip(z, self.bounds, strict=True))


def _clip(x: Node, low: float, high: float) -> Node:
    x = maximum(x, low) if math.isfinite(low) else x
    return minimum(x, high) if math.isfinite(high) else x


@dataclass(frozen=True)
class Ball:
    radius: float

    def project(self, z: Vector) -> Vector:
        return vector(where(norm(z) > self.radius, z * (self.radius / norm(z)), z))


@dataclass(frozen=True)
class Simplices:
    players: tuple[slice, ...]

    def project(self, z: Vector) -> Vector:
        return join(*(_onto_simplex(z[player]) for player in self.players))


def _onto_simplex(v: Vector) -> Vector:
    """Lower all entries by the largest (sum - 1) / count over the top few, and cut off at 0."""
    shifts = ((where(v >= cut, v, 0).sum() - 1) / where(v >= cut, 1, 0).sum() for cut in v)
    return vector(maximum(v - functools.reduce(maximum, shifts), 0))


Constraint = Box | Ball | Simplices
