"""A numerical test for the points that min-max algorithms are meant to find."""

from collections.abc import Iterable

import numpy as np

from gamecli.games import Game
from gamecli.games.curvature import Curvature
from gamecli.games.hessian import hessian_at
from gamecli.numeric import Floats, Mask
from gamecli.programs.ir.nodes import Node
from gamecli.programs.tracing.arrays import as_array

# A trial move is this part of the point's size, and at least this many times its blur.
_REACH, _REACH_IN_BLURS = 1e-3, 100
_SLACK_IN_BLURS = 10
_AT_ONCE = 2**20  # entries of H


def is_solution(game: Game, points: Floats, blur: Floats) -> Mask:
    """Whether each critical point is locally Nash, strictly or not, or locally minimax."""
    entries = [as_array(hessian_at(game, {})).whole]
    parts = np.array_split(
        np.arange(len(points)), min(len(points), len(points) * game.size**2 // _AT_ONCE + 1)
    )
    return np.concatenate([_is_solution(game, entries, points[some], blur[some]) for some in parts])


def _is_solution(game: Game, entries: Iterable[Node], points: Floats, blur: Floats) -> Mask:
    with np.errstate(all="ignore"):
        hessians = np.nan_to_num(game.evaluate(entries, points))
        hessians = hessians.reshape(len(points), game.size, game.size)
        reach = np.maximum(_REACH * (1 + abs(points).max(axis=1)), _REACH_IN_BLURS * blur)[:, None]
        nash = _no_player_gains(game, points, hessians, reach, blur)
        return (
            nash | _is_minimax(game, points, hessians, reach)
            if game.is_minmax and not game.penalties
            else nash
        )


def _no_player_gains(
    game: Game, points: Floats, hessians: Floats, reach: Floats, blur: Floats
) -> Mask:
    """After a small move along any axis or principal direction, the mover wants to move back."""
    holds, weights = np.ones(len(points), bool), np.zeros(game.size)
    for name, weight in game.penalties.items():
        weights[game.variables.parts[name]] = weight
    slack = _SLACK_IN_BLURS * blur * abs(hessians).max(axis=(1, 2)) * reach[:, 0]
    for player in game.players:
        own = hessians[:, player, player]
        principal = np.linalg.eigh(own + own.swapaxes(1, 2))[1].transpose(2, 0, 1)
        axes = np.broadcast_to(np.eye(len(principal))[:, None], principal.shape)
        directions = np.concatenate([principal, -principal, axes, -axes])
        moved = np.tile(points, (len(directions), 1, 1))
        moved[..., player] += reach * directions
        moved = game.nearest(moved)
        pull = (game.evaluate(game.xi, moved) + weights * np.sign(moved))[..., player]
        slope = (pull * (moved - points)[..., player]).sum(axis=-1)
        holds &= ~(slope < -slack).any(axis=0)
    return holds


def _is_minimax(game: Game, points: Floats, hessians: Floats, reach: Floats) -> Mask:
    """Away from the constraints: f_yy < 0, and the Schur complement of f_yy is positive."""
    x, y = (range(game.size)[player] for player in game.players)
    nearby = points + reach * np.vstack([np.eye(game.size), -np.eye(game.size)])[:, None]
    interior = (game.nearest(nearby) == nearby).all(axis=(0, 2))
    return np.asarray(interior & (Curvature.of_floats(hessians).minimax(x, y) > 0))
