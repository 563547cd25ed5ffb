"""A game's structure: identities that hold at every point."""

import itertools
from fractions import Fraction

import numpy as np

from gamecli.games import Game
from gamecli.programs.graph import substitute
from gamecli.programs.nodes import ZERO, Node
from gamecli.proofs.balls import Enclosure, exact
from gamecli.proofs.rational import is_identically_zero


def structure_of(game: Game) -> dict[str, bool | None]:
    """In a piecewise game, the last three hold on each piece."""
    H, pairs = game.hessian, list(itertools.combinations_with_replacement(range(game.size), 2))
    owner = [n for n, player in enumerate(game.players) for _ in range(player.start, player.stop)]
    return {
        "zero_sum": None if game.losses is None else _vanish(game, [game.losses.sum()]),
        "potential": _vanish(game, [H[i, j] - H[j, i] for i, j in pairs]),
        "hamiltonian": _vanish(game, [H[i, j] + H[j, i] for i, j in pairs]),
        # Every interaction is between two players, and zero-sum.
        "market": _vanish(game, [H[i, j] + H[j, i] for i, j in pairs if owner[i] != owner[j]]),
    }


def _vanish(game: Game, expressions: list[Node]) -> bool | None:
    expressions = [e for e in substitute(expressions, game.exact_parameters()) if e is not ZERO]
    enclosure = Enclosure(game.z, expressions)
    for point in np.random.default_rng(0).integers((-999, -999, 1, 1), 999, (game.size, 4)).T:
        values = enclosure([exact(Fraction(int(n), 397)) for n in point]).outputs
        if any(value > 0 or value < 0 for value in values):
            return False
    return is_identically_zero(expressions) or None
