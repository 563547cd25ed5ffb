"""A game's structure: identities that hold at every feasible point."""

import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from gamecli.exact.balls import Enclosure, enclosed
from gamecli.exact.ranges import Range
from gamecli.exact.rational import is_identically_zero
from gamecli.formulas import guarded
from gamecli.games import Game
from gamecli.games.constraints import FREE, Ball, Interval, L1Ball, Set, Simplex
from gamecli.programs.ir.graph import substitute
from gamecli.programs.ir.nodes import ONE, ZERO, Node, lift
from gamecli.programs.tracing.pieces import Vector, vector

KEYS = ("zero_sum", "potential", "hamiltonian", "market")


def structure_of(game: Game, region: Sequence[Range] = ()) -> Iterator[tuple[str, bool | None]]:
    """Yield each property, with whether it holds. The last three need hold only on each piece.

    A point that refutes one is looked for near the origin, and in the region.
    """
    points = [*_feasible_points(game), *(_feasible_points(game, region) if region else ())]

    def vanish(expressions: list[Node]) -> bool | None:
        return _vanish(game, expressions, points)

    yield "zero_sum", None if game.losses is None else vanish([game.as_typed.whole_losses.sum()])
    H, owner = _feasible_hessian(game)
    pairs = list(itertools.combinations_with_replacement(range(len(H)), 2))
    yield "potential", vanish([H[i, j] - H[j, i] for i, j in pairs])
    yield "hamiltonian", vanish([H[i, j] + H[j, i] for i, j in pairs])
    # Every interaction is between two players, and zero-sum.
    yield "market", vanish([H[i, j] + H[j, i] for i, j in pairs if owner[i] != owner[j]])


def _feasible_hessian(game: Game) -> tuple[Vector, list[int]]:
    """H in the directions that the constraints leave, and the player of each."""
    H, lasts = (
        game.as_typed.hessian,
        {i: p.stop - 1 for p in game.simplices for i in range(p.start, p.stop)},
    )
    free = [i for i in range(game.size) if lasts.get(i) != i]
    for _ in ("rows", "columns"):
        H = (
            vector([H[i] - H[lasts[i]] if i in lasts else H[i] for i in free])
            .reshape(len(free), H.shape[1])
            .T
        )
    return H, [sum(player.stop <= i for player in game.players) for i in free]


def _vanish(game: Game, expressions: list[Node], points: list[Vector]) -> bool | None:
    places = game.exact_parameters()
    places |= {game.z[p][-1]: ONE - sum(game.z[p][:-1]) for p in game.simplices}
    expressions = [e for e in substitute(expressions, places) if e is not ZERO]
    enclosure = Enclosure(game.z, substitute(guarded(expressions, game.domain), places))
    for point in points:
        values = enclosure(enclosed(point)).outputs
        if any(value > 0 or value < 0 for value in values):
            return False
    return is_identically_zero(expressions) or None


def _feasible_points(game: Game, region: Sequence[Range] = ()) -> Iterator[Vector]:
    for numbers in np.random.default_rng(0).integers((-999, -999, 1, 1), 999, (game.size, 4)).T:
        point = vector(Fraction(int(n) or 1, 397) for n in numbers)
        parts = game.constraint.parts if game.constraint else [(slice(None), FREE)]
        in_region = vector(map(_between, point, *zip(*region, strict=True))) if region else point
        yield np.concatenate([_inside(point[part], in_region[part], own) for part, own in parts])


def _inside(point: Vector, if_free: Vector, own: Set) -> Any:
    """Return a point of the set, made from coordinates between -3 and 3."""
    match own:
        case Interval(low, high):
            ends = (end.tolist() if np.ndim(end) else [end] * len(point) for end in (low, high))
            return vector(map(_between, point, *ends, if_free))
        case Ball(radius) | L1Ball(radius):
            return point * lift(radius) / (1 + abs(point).sum())
        case Simplex():
            return abs(point) / abs(point).sum()


def _between(x: Node, low: float, high: float, if_free: Node = ZERO) -> Node:
    placed = if_free
    if math.isfinite(low) and math.isfinite(high):
        placed = lift(low) + (lift(high) - lift(low)) * (x + 3) / 6
    elif math.isfinite(low) or math.isfinite(high):
        placed = lift(low) + abs(x) if math.isfinite(low) else lift(high) - abs(x)
    return placed
