"""The stretch of any continuous map, from its Jacobian on cones.

Along a ray, the map changes by the mean of its Jacobian times the ray. So it is enough to bound the
norm of that mean on thin cones that cover the ellipsoid.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from flint import arb, arb_mat

from gamecli.exact import matrices
from gamecli.exact.balls import Ball, Enclosure, between
from gamecli.exact.continuity import jump_conditions
from gamecli.exact.matrices import Matrix
from gamecli.programs.ir.graph import linear_terms, walk
from gamecli.programs.ir.nodes import Node
from gamecli.programs.ir.op import Op
from gamecli.programs.passes.derivatives import partials_of

_MOST_HALVINGS = 8

# A patch is a box on a face of the cube [-1, 1]^n. The rays through it make a cone.
_Patch: TypeAlias = Sequence[tuple[float, float]]


def nonlinear_in(nodes: list[Node], variables: list[Node]) -> list[int]:
    """Return the positions of the variables in which the nodes may be nonlinear."""
    parts = [part for node in nodes for part in linear_terms(node) if part.op != Op.SYMBOL]
    used = set(walk(parts))
    return [i for i, variable in enumerate(variables) if variable in used]


class Rays:
    """A map along the rays from a centre. Only its nonlinear variables are cut into cones."""

    def __init__(
        self, rows: list[Node], variables: list[Node], centre: list[Ball], most_boxes: int
    ) -> None:
        self._shape = (len(rows), len(variables))
        self._centre = centre[: len(variables)]
        self._enclosure = Enclosure(variables, [*partials_of(rows, variables), *rows])
        self._jumps = set(jump_conditions(rows))
        self._nonlinear = nonlinear_in(rows, variables)
        self._boxes_left = most_boxes

    def stretch_at_most(self, bound: Ball, axes: Matrix, right: Matrix) -> bool:
        """Return True only if each mean Jacobian times `right` has a norm under `bound`.

        The means are taken from the centre to centre + axes u, for every u with |u| <= 1.
        """

        def is_small(mean: Matrix | None) -> bool:
            return mean is not None and matrices.has_norm_under(mean * right, bound)

        count = len(self._nonlinear)
        if not count:
            return is_small(self._slopes([]))
        rows = arb_mat([axes.tolist()[i] for i in self._nonlinear])
        shadow = matrices.cholesky(rows * rows.transpose())
        cones = [(face, 0) for face in _faces(count)]
        while cones:
            patch, halvings = cones.pop()
            if all(map(is_small, self._means(shadow, patch, 2**halvings))):
                continue
            if halvings >= _MOST_HALVINGS or self._boxes_left < 2 ** (halvings + count):
                return False
            cones += [(smaller, halvings + 1) for smaller in _halved(patch)]
        return True

    def _means(self, shadow: Matrix, patch: _Patch, pieces: int) -> Iterator[Matrix | None]:
        """Yield the mean Jacobian from the centre to the end of each piece of a cone.

        Any other mean on the cone lies between two of these.
        """
        direction = (shadow * arb_mat([[x] for x in _unit_vectors(patch)])).entries()
        total = arb_mat(*self._shape)
        for piece in range(pieces):
            offsets = [(x * piece / pieces).union(x * (piece + 1) / pieces) for x in direction]
            slopes = self._slopes(offsets)
            if slopes is None:
                yield None
                return
            total += slopes
            yield total / (piece + 1)

    def _slopes(self, offsets: list[Ball]) -> Matrix | None:
        """Enclose the Jacobian on a box, or return None if the map may be undefined or jump."""
        self._boxes_left -= 1
        box = list(self._centre)
        for i, offset in zip(self._nonlinear, offsets, strict=True):
            box[i] += offset
        values = self._enclosure(box)
        if not values.is_finite or (self._jumps and not self._jumps.isdisjoint(values.open)):
            return None
        return arb_mat(*self._shape, values.outputs[: math.prod(self._shape)])


def _faces(count: int) -> Iterator[_Patch]:
    """Yield the faces of the cube in this many dimensions."""
    whole = [(-1.0, 1.0)] * count
    for i in range(count):
        for side in (-1.0, 1.0):
            yield [*whole[:i], (side, side), *whole[i + 1 :]]


def _halved(patch: _Patch) -> Iterator[_Patch]:
    """Return the patches that are left when every side of this one is halved."""
    sides = []
    for low, high in patch:
        middle = (low + high) / 2
        sides.append([(low, middle), (middle, high)] if low < high else [(low, high)])
    return itertools.product(*sides)


def _unit_vectors(patch: _Patch) -> list[Ball]:
    """Enclose w/|w| for every w in the patch.

    Each coordinate of w/|w| rises with that of w, and is extreme where the other coordinates are.
    """
    least = [0 if low < 0 < high else min(low * low, high * high) for low, high in patch]
    most = [max(low * low, high * high) for low, high in patch]
    balls = []
    for i, ends in enumerate(patch):
        # These sums are exact, since the ends are short binary fractions.
        others = between(sum(least) - least[i], sum(most) - most[i])
        corners = [
            arb(w) / (w * w + rest).sqrt()
            for w in ends
            for rest in (others.lower(), others.upper())
        ]
        balls.append(functools.reduce(arb.union, corners))
    return balls
