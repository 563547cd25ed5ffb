"""A game's structure: identities that hold at every feasible point."""

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from gamecli.formulas import guarded
from gamecli.games import Game
from gamecli.games.constraints import Ball, Box, Simplices
from gamecli.programs.graph import substitute
from gamecli.programs.nodes import ONE, ZERO, Node, lift
from gamecli.programs.vectors import Vector, join, vector
from gamecli.proofs.balls import Enclosure
from gamecli.proofs.rational import is_identically_zero

KEYS = ("zero_sum", "potential", "hamiltonian", "market")


def structure_of(game: Game) -> Iterator[tuple[str, bool | None]]:
    """In a piecewise game, the last three hold on each piece."""
    yield "zero_sum", None if game.losses is None else _vanish(game, [game.typed.sum()])
    H, owner = _feasible_hessian(game)
    pairs = list(itertools.combinations_with_replacement(range(len(H)), 2))
    yield "potential", _vanish(game, [H[i, j] - H[j, i] for i, j in pairs])
    yield "hamiltonian", _vanish(game, [H[i, j] + H[j, i] for i, j in pairs])
    # Every interaction is between two players, and zero-sum.
    yield "market", _vanish(game, [H[i, j] + H[j, i] for i, j in pairs if owner[i] != owner[j]])


def _feasible_hessian(game: Game) -> tuple[Vector, list[int]]:
    """H in the directions that the constraints leave, and the player of each."""
    H, parts = game.as_typed.hessian, [range(game.size)[player] for player in game.players]
    if not isinstance(game.constraint, Simplices):
        return H, [n for n, part in enumerate(parts) for _ in part]
    free = [(n, i, part[-1]) for n, part in enumerate(parts) for i in part[:-1]]
    owner, own, last = np.reshape(free, (-1, 3)).astype(int).T
    rows = H[own] - H[last]
    return rows[:, own] - rows[:, last], owner.tolist()


def _vanish(game: Game, expressions: list[Node]) -> bool | None:
    places = game.exact_parameters()
    if isinstance(game.constraint, Simplices):
        places |= {game.z[p][-1]: ONE - sum(game.z[p][:-1]) for p in game.players}
    expressions = [e for e in substitute(expressions, places) if e is not ZERO]
    enclosure = Enclosure(game.z, substitute(guarded(expressions, game.domain), places))
    for point in _feasible_points(game):
        values = enclosure(Enclosure([], point)([]).outputs).outputs
        if any(value > 0 or value < 0 for value in values):
            return False
    return is_identically_zero(expressions) or None


def _feasible_points(game: Game) -> Iterator[Vector]:
    for numbers in np.random.default_rng(0).integers((-999, -999, 1, 1), 999, (game.size, 4)).T:
        point = vector(Fraction(int(n) or 1, 397) for n in numbers)
        match game.constraint:
            case Box(bounds):
                yield vector(_between(x, *pair) for x, pair in zip(point, bounds, strict=True))
            case Ball(radius):
                yield point * lift(radius) / (1 + abs(point).sum())
            case Simplices(parts):
                yield join(*(abs(point[part]) / abs(point[part]).sum() for part in parts))
            case _:
                yield point


def _between(x: Node, low: float, high: float) -> Node:
    if math.isfinite(low) and math.isfinite(high):
        x = lift(low) + (lift(high) - lift(low)) * (x + 3) / 6
    elif math.isfinite(low) or math.isfinite(high):
        x = lift(low) + abs(x) if math.isfinite(low) else lift(high) - abs(x)
    return x
