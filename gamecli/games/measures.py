"""Measures: numbers that say how well a run is doing, each as a graph in the game's point z."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gamecli.documents import Entry
from gamecli.errors import InputError
from gamecli.games.constraints import Ball
from gamecli.games.game import Game
from gamecli.programs.ir.graph import nodes_depending_on, substitute
from gamecli.programs.ir.nodes import ZERO, Node
from gamecli.programs.ir.operations import OPERATIONS
from gamecli.programs.tracing.arrays import Array, as_array, format_shape
from gamecli.programs.tracing.functions import euclidean_norm, largest_entry


def residual(game: Game) -> Node:
    """Return the norm of the simultaneous gradient xi, or under constraints of z - P(z - xi)."""
    _require_full_data(game)
    return euclidean_norm(game.joined(game.residual))


def distance(game: Game) -> Node:
    """Return the Euclidean distance from z to the `solution` that the game's definition gives.

    A periodic variable is measured the shorter way round.
    """
    if game.solution is None:
        raise InputError(f"this needs a `solution`, which {game.label} lacks; add one to it")
    solution = game.periodic.nearest_equivalent(game.accurate_nodes(game.solution), game.z)
    return euclidean_norm(game.joined(game.z) - game.joined(solution))


def gap(game: Game) -> Node:
    """Return the Nash gap at z: the total by which best responses would lower the players' losses.

    Each loss must be linear in its player's variables, over a bounded set of the player's own. Then
    the gap is <xi, z> less the minimum of <xi, v> over feasible v. In a tree z and v are
    realisation plans, and the gap is NashConv. Some rules leave the feasible set, so z is first
    moved back into it.
    """
    check_best_responses(game)
    plan, xi = game.plan(game.joined(game.z)), game.joined(game.plan_xi)
    total = ZERO
    for part, least in _linear_minima(game, xi):
        total += xi[part] @ plan[part] - least
    feasible_z = game.split(feasible_point(game))
    return substitute([total], dict(zip(game.z, feasible_z, strict=True)))[0]


def feasible_point(game: Game) -> Array:
    """Return z if it is feasible, and else a feasible point near it, in a game with constraints.

    That is its projection, but in a tree each set's negative weights are dropped and the rest are
    scaled, which costs far less.
    """
    assert game.constraint
    z = game.joined(game.z)
    if not game.tree:
        return game.project(z)
    return game.constraint.on_strategies(lambda strategies, v: strategies.normalised(v), z)


def check_best_responses(game: Game) -> None:
    """Raise an InputError unless each loss is linear, over a bounded set of its player's own."""
    _require_full_data(game)
    if game.tree:
        return
    if not game.constraint or game.penalties:
        raise _best_response_error(game, "it has penalties, or no constraints")
    if (player := first_nonlinear_player(game)) is not None:
        raise _best_response_error(
            game, f"player {player + 1}'s loss is not linear in its variables"
        )
    _linear_minima(game, game.joined(game.xi))  # This raises if a set is unbounded or shared.


def _linear_minima(game: Game, gradient: Array) -> list[tuple[slice, Node]]:
    """Return each part of z that has a feasible set, with the least <gradient, plan> over that set.

    Raise an InputError if a set is unbounded, or is shared among players.
    """
    assert game.constraint
    minima = []
    for part, feasible_set in game.constraint.parts:
        owner_count = sum(
            part.start < entries.stop and entries.start < part.stop for entries in game.players
        )
        is_shared_ball = isinstance(feasible_set, Ball) and owner_count > 1
        least = feasible_set.linear_minimum(gradient[part])
        if least is None or is_shared_ball:
            raise _best_response_error(game, "a player has no bounded set of its own")
        minima.append((part, least))
    return minima


class MeasureOfMeans(NamedTuple):
    """A measure of all the iterates so far: a function of the means of some terms over them."""

    terms: list[Array]  # as graphs in z
    from_means: Callable[[list[Array]], Node]


def regret(game: Game) -> MeasureOfMeans:
    """Return the largest of the players' mean external regrets.

    A player's regret is its mean loss minus that of its best fixed strategy.
    """
    check_best_responses(game)
    plan, xi = game.plan(game.joined(game.z)), game.joined(game.plan_xi)

    def from_means(means: list[Array]) -> Node:
        mean_xi, mean_losses = means
        regrets = mean_losses.copy()
        for part, least in _linear_minima(game, mean_xi):
            owner = next(i for i, entries in enumerate(game.players) if part.start < entries.stop)
            regrets[owner] = regrets[owner] - least
        return largest_entry(regrets)

    return MeasureOfMeans([xi, as_array([xi[own] @ plan[own] for own in game.players])], from_means)


def swap_regret(game: Game) -> MeasureOfMeans:
    """Return the largest of the players' mean swap regrets.

    That is what a player would gain by replacing each pure strategy with its best substitute.
    Entry (s, t) of a player's term is the chance that it plays s, times the loss of playing t.
    """
    if not game.has_one_simplex_per_player:
        raise InputError("this needs one simplex for each player, as a table of `payoffs` has")
    check_best_responses(game)
    z, xi = game.joined(game.z), game.joined(game.xi)

    def from_means(means: list[Array]) -> Node:
        regrets = [
            (losses * np.eye(len(losses))).sum() - losses.min(axis=1).sum() for losses in means
        ]
        return largest_entry(regrets)

    return MeasureOfMeans([as_array(z[own, None] * xi[own]) for own in game.players], from_means)


def first_nonlinear_player(game: Game) -> int | None:
    """Return the first player whose loss is not linear in its own plan, if there is one."""
    players = () if game.tree else range(len(game.players))
    return next((i for i in players if not _is_linear_in_own_variables(game, i)), None)


def _is_linear_in_own_variables(game: Game, player: int) -> bool:
    """Return whether the graph of a player's loss is linear in that player's own variables.

    It is if the player's gradient does not depend on those variables, and they feed no piecewise
    constant operation, such as a comparison, which would give the loss a kink or a jump.
    """
    pieces = game.player_pieces[player]
    loss = [] if game.losses is None else [game.losses[player]]
    variables, gradient, loss = game.lowering.lower_all_or_none(
        game.z[pieces], game.xi[pieces], loss
    )
    dependent_nodes = nodes_depending_on([*loss, *gradient], variables)
    has_kink = any(OPERATIONS[node.op].is_piecewise_constant for node in dependent_nodes)
    return not has_kink and {*variables, *dependent_nodes}.isdisjoint(gradient)


def of_formula(game: Game, entry: Entry) -> Node:
    """Return the graph of a measure that a config gives as a scalar formula in the game's names."""
    value = game.scope.formula(entry).value
    shape = as_array(value).shape
    if shape:
        raise InputError(f"a measure is a scalar, but this is {format_shape(shape)}; take its mean")
    return game.accurate_nodes([value])[0]


def _require_full_data(game: Game) -> None:
    """Raise an InputError if the game's formulas work on a minibatch, but not on all of its data.

    Measures of progress, such as the residual, are computed on all the data.
    """
    if game.full_data_error:
        raise InputError(f"a measure uses all the rows, and on those, {game.full_data_error}")


def _best_response_error(game: Game, reason: str) -> InputError:
    """Return the error that says why the measure `gap` cannot be computed for this game."""
    return InputError(
        f"best responses in {game.label} cannot be computed: {reason}; use `residual`"
    )


# The built-in measures, under the names that configs use.
POINT_MEASURES: dict[str, Callable[[Game], Node]] = {
    "residual": residual,
    "distance": distance,
    "gap": gap,
}
# The built-in measures of all the iterates so far. A run computes these as it steps.
RUNNING_MEASURES: dict[str, Callable[[Game], MeasureOfMeans]] = {
    "regret": regret,
    "swap_regret": swap_regret,
}
