"""A basin: a quadratic form about a rest point that every step shrinks, and the starts inside it.

With s the state, s* the rest state and R the witness's factor, the form is |R (s - s*)|^2. Along a
ray from s*, a step is the mean of its Jacobian times s - s*. So it is enough to bound the norm of
that mean, on thin cones that cover the form's level set.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, arb_mat

from gamecli.certificates.numbers import ball_of, matrix_of
from gamecli.certificates.points import Point
from gamecli.certificates.steps import Map, Step
from gamecli.exact import matrices
from gamecli.exact.balls import Ball, Enclosure, between
from gamecli.exact.matrices import Matrix
from gamecli.exact.rewriting import jumps_in, on_branches
from gamecli.exact.unbounded import enclosed_everywhere
from gamecli.programs.derivatives import slopes_of
from gamecli.programs.graph import combined, linear_terms, walk
from gamecli.programs.nodes import Node, lift

_MOST_BRANCHINGS, _MOST_HALVINGS = 5, 8
_MOST_BOXES = 300_000


@dataclass(frozen=True)
class Basin:
    factor: list[list[float]]
    rate: float
    level: float | None  # None for all of space
    radius: float | None


def is_basin(basin: Basin, point: Point, step: Step, most_boxes: int = _MOST_BOXES) -> bool:
    if not (0 < basin.rate < 1 and point.is_rest_of(step)):
        return False
    factor = matrix_of(basin.factor)
    inverse = matrices.inverse(factor)
    if basin.level is None or basin.radius is None:
        update = Map.of(step, point.game)
        return basin.level is basin.radius and _shrinks_everywhere(update, basin, inverse)
    update = Map.of(step, point.game, point.project)
    level, radius, centre = ball_of(basin.level), ball_of(basin.radius), rest_state(point, update)
    z, kinks = update.state[: update.size], update.kinks
    starts = _Rays(_times(basin.factor, [*z, *update.first_memory]), z, centre, kinks, most_boxes)
    one = matrices.identity(update.size)
    if not (
        level > 0 < radius and starts.stretch_at_most(level.sqrt() / radius, one * radius, one)
    ):
        return False
    axes = inverse * level.sqrt()
    reach = (sum((x * x for x in row), arb(0)).sqrt() for row in axes.tolist())
    box = [x + r.union(-r) for x, r in zip(centre, reach, strict=True)]
    ways = (
        _times(basin.factor, settled(way, update.state, box)) for way in branches(update, centre)
    )
    rays = (_Rays(rows, update.state, centre, kinks, most_boxes) for rows in ways)
    return all(own.stretch_at_most(ball_of(basin.rate), axes, inverse) for own in rays)


def settled(nodes: list[Node], variables: list[Node], box: list[Ball]) -> list[Node]:
    """Without the branches and guards that go one way on all of the box."""
    values = Enclosure(variables, nodes)(box).all
    return on_branches(nodes, {node: own for node, own in values.items() if isinstance(own, bool)})


def rest_state(point: Point, update: Map) -> list[Ball]:
    memory = Enclosure(point.game.z, update.first_memory)(point.nearby).outputs
    return [*point.nearby, *(ball + arb(0, 2.0**-200) for ball in memory)]


def branches(update: Map, centre: list[Ball]) -> list[list[Node]]:
    """Where the step jumps at the rest state itself, each of its formulas must serve."""
    undecided = Enclosure(update.state, update.following)(centre).open
    return _all_ways(update.following, _jumps(update.following, update.kinks, undecided))


def _jumps(
    nodes: list[Node], kinks: frozenset[Node], among: Sequence[Node] | None = None
) -> list[Node]:
    """The conditions across which the nodes may not be continuous."""
    found = dict.fromkeys(branch.args[0] for branch in jumps_in(nodes))
    return [own for own in found if own not in kinks and (among is None or own in set(among))]


def _all_ways(nodes: list[Node], conditions: list[Node]) -> list[list[Node]]:
    conditions = conditions[:_MOST_BRANCHINGS]
    ways = itertools.product((True, False), repeat=len(conditions))
    found = (on_branches(nodes, dict(zip(conditions, way, strict=True))) for way in ways)
    return list({tuple(map(id, own)): own for own in found}.values())


def _times(factor: list[list[float]], nodes: list[Node]) -> list[Node]:
    """Like terms are gathered, since balls cannot see them cancel."""
    return [
        combined(sum((c * x for c, x in zip(map(lift, row), nodes, strict=True)), lift(0)))
        for row in factor
    ]


def nonlinear_in(nodes: list[Node], variables: list[Node]) -> list[int]:
    parts = [part for node in nodes for part in linear_terms(node) if part.op != "symbol"]
    used = set(walk(parts))
    return [i for i, variable in enumerate(variables) if variable in used]


def _shrinks_everywhere(update: Map, basin: Basin, inverse: Matrix) -> bool:
    rows = _times(basin.factor, update.following)
    if _jumps(rows, update.kinks) or enclosed_everywhere(update.first_memory, []) is None:
        return False
    for own in _all_ways(rows, list({n.args[0]: None for n in walk(rows) if n.op == "where"})):
        slopes = enclosed_everywhere(rows, slopes_of(own, update.state))
        if not (
            slopes
            and matrices.has_norm_under(matrices.square(slopes) * inverse, ball_of(basin.rate))
        ):
            return False
    return True


class _Rays:
    """A map, along the rays from a centre. Only its nonlinear variables need be cut into cones."""

    def __init__(
        self,
        rows: list[Node],
        variables: list[Node],
        centre: list[Ball],
        kinks: frozenset[Node],
        most_boxes: int,
    ) -> None:
        self.shape, self.centre = (len(rows), len(variables)), centre[: len(variables)]
        self.enclosure = Enclosure(variables, [*slopes_of(rows, variables), *rows])
        self.jumps, self.nonlinear = set(_jumps(rows, kinks)), nonlinear_in(rows, variables)
        self.boxes_left = most_boxes

    def stretch_at_most(self, bound: Ball, axes: Matrix, right: Matrix) -> bool:
        """Whether each mean Jacobian times `right` has a norm under `bound`, out to centre + axes u
        for every u with |u| <= 1."""
        count = len(self.nonlinear)
        if not count:
            slopes = self._slopes([])
            return slopes is not None and matrices.has_norm_under(slopes * right, bound)
        rows = arb_mat([axes.tolist()[i] for i in self.nonlinear])
        shadow = matrices.cholesky(rows * rows.transpose())
        # A cone is a patch on a face of the cube, and the times that it has been halved.
        whole = [(-1.0, 1.0)] * count
        cones = [
            ([*whole[:i], (side, side), *whole[i + 1 :]], 0)
            for i in range(count)
            for side in (-1.0, 1.0)
        ]
        while cones:
            patch, halvings = cones.pop()
            means = self._means(shadow, patch, 2**halvings)
            if all(
                mean is not None and matrices.has_norm_under(mean * right, bound) for mean in means
            ):
                continue
            if halvings >= _MOST_HALVINGS or self.boxes_left < 2 ** (halvings + count):
                return False
            halves = ({(low, (low + high) / 2), ((low + high) / 2, high)} for low, high in patch)
            cones += [(list(own), halvings + 1) for own in itertools.product(*map(sorted, halves))]
        return True

    def _means(
        self, shadow: Matrix, patch: list[tuple[float, float]], pieces: int
    ) -> Iterator[Matrix | None]:
        """From the centre to the end of each piece. Any other mean lies between two of these."""
        direction = (shadow * arb_mat([[x] for x in _unit_vectors(patch)])).entries()
        total = arb_mat(*self.shape)
        for piece in range(pieces):
            ends = ([x * (piece + end) / pieces for x in direction] for end in (0, 1))
            slopes = self._slopes([a.union(b) for a, b in zip(*ends, strict=True)])
            total = total if slopes is None else total + slopes
            yield None if slopes is None else total / (piece + 1)

    def _slopes(self, offsets: list[Ball]) -> Matrix | None:
        """None where the map may be undefined, or may jump."""
        self.boxes_left -= 1
        box = list(self.centre)
        for i, offset in zip(self.nonlinear, offsets, strict=True):
            box[i] += offset
        values = self.enclosure(box)
        if not values.is_finite or (self.jumps and not self.jumps.isdisjoint(values.open)):
            return None
        return arb_mat(*self.shape, values.outputs[: int(np.prod(self.shape))])


def _unit_vectors(patch: list[tuple[float, float]]) -> list[Any]:
    """Each coordinate of w/|w| rises with that of w, and is extreme where the others are."""
    least = [0 if low < 0 < high else min(low * low, high * high) for low, high in patch]
    most = [max(low * low, high * high) for low, high in patch]
    balls = []
    for i, ends in enumerate(patch):
        others = between(sum(least) - least[i], sum(most) - most[i])  # exact, as all are dyadic
        corners = [
            arb(w) / (w * w + rest).sqrt()
            for w in ends
            for rest in (others.lower(), others.upper())
        ]
        balls.append(corners[0].union(corners[1]).union(corners[2]).union(corners[3]))
    return balls
