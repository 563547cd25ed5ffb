"""Numbers that say how well a run is doing, as graphs in z."""

from collections.abc import Callable
from typing import Any

from gamecli.documents import Entry
from gamecli.errors import InputError
from gamecli.games.constraints import Ball
from gamecli.games.game import Game
from gamecli.programs.ir.graph import reached
from gamecli.programs.ir.nodes import ZERO, Node
from gamecli.programs.ir.operations import OPERATIONS
from gamecli.programs.tracing.arrays import as_array, show
from gamecli.programs.tracing.functions import norm


def residual(game: Game) -> Node:
    _need_all_rows(game)
    return norm(game.joined(game.residual))


def distance(game: Game) -> Node:
    if game.solution is None:
        raise InputError(f"this needs a `solution`, which {game.label} lacks; add one to it")
    solution = game.periodic.nearest(game.precise(game.solution), game.z, game.z)
    return norm(game.joined(game.z) - game.joined(solution))


def gap(game: Game) -> Node:
    """What best responses would gain, where each loss is linear in its owner's variables."""
    _need_all_rows(game)
    z, xi, total = game.joined(game.z), game.joined(game.xi), ZERO
    if not game.constraint or game.penalties:
        raise _no_best_responses(game, "it has penalties, or no constraints")
    for number, pieces in enumerate(game.owned, 1):
        if not _is_linear(game, number - 1, pieces):
            raise _no_best_responses(game, f"player {number}'s loss is not linear in its variables")
    for part, own in game.constraint.parts:
        owners = sum(part.start < p.stop and p.start < part.stop for p in game.players)
        if (least := own.least_product(xi[part])) is None or (isinstance(own, Ball) and owners > 1):
            raise _no_best_responses(game, "a player has no bounded set of its own")
        total += xi[part] @ z[part] - least
    return total


def _is_linear(game: Game, player: int, pieces: slice) -> bool:
    """Its own variables reach neither its part of xi, nor a kink or a jump of its loss."""
    loss = [] if game.losses is None else [game.losses[player]]
    own, xi, loss = game.lowering.lower_all_or_none(game.z[pieces], game.xi[pieces], loss)
    varying = reached([*loss, *xi], own)
    has_kink = any(OPERATIONS[node.op].is_piecewise_constant for node in varying)
    return not has_kink and {*own, *varying}.isdisjoint(xi)


def of_formula(game: Game, entry: Entry) -> Node:
    value: Any = game.scope.formula(entry).value
    if shape := as_array(value).shape:
        raise InputError(f"a measure is a scalar, but this is {show(shape)}; take its mean")
    return game.precise([value])[0]


def _need_all_rows(game: Game) -> None:
    if game.whole_error:
        raise InputError(f"a measure uses all the rows, and on those, {game.whole_error}")


def _no_best_responses(game: Game, reason: str) -> InputError:
    return InputError(
        f"best responses in {game.label} cannot be computed: {reason}; use `residual`"
    )


BUILT_IN: dict[str, Callable[[Game], Node]] = {f.__name__: f for f in (residual, distance, gap)}
