"""Reading a step as a linear method: sums of multiples of z, its memory and values of xi.

A *probe* is a point at which the step evaluates xi. In a linear method, the probes and the next
state are fixed linear combinations of the state and of xi at earlier probes. Such a step treats
each of a player's coordinates separately and in the same way. So it defines one update in every
dimension, and that update is what a theorem speaks of.
"""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np

from gamecli.certificates.needs import NotShown, demand
from gamecli.certificates.steps import STEP_NUMBER, Step
from gamecli.certificates.stored_games import game_from
from gamecli.exact.domains import Region
from gamecli.exact.rational_algebra import Rationals, as_fmpq_array, null_space
from gamecli.games import Game
from gamecli.programs.ir.graph import depends_on, linear_terms, substitute, walk
from gamecli.programs.ir.nodes import TRUE, Node, make_node
from gamecli.programs.ir.op import Op, Question
from gamecli.programs.tracing.pieces import symbols

# The coefficients that make one vector: a row for each coordinate, with the columns of a block.
_CoefficientRows: TypeAlias = list[list[Fraction]]


@dataclass(frozen=True, eq=False)
class CoefficientBlock:
    """The coefficients with which a linear method updates each coordinate of one player.

    In both matrices, the columns stand for z, each vector of the memory, and xi at each probe.
    """

    next_state: Rationals  # a row for the next z, and one for each vector of the next memory
    probes: Rationals  # a row for each point at which the method evaluates xi

    def __eq__(self, other: object) -> bool:
        """Return whether two blocks have exactly the same coefficients for a player's update."""
        return (
            isinstance(other, CoefficientBlock)
            and np.array_equal(self.next_state, other.next_state)
            and np.array_equal(self.probes, other.probes)
        )

    def rest_state(self) -> Rationals:
        """Return the state (z, memory...) with z = 1 at which the method rests, if xi is 0 at z.

        The method is linear: the rows of `next_state`, and of `probes` (the points at which it
        evaluates xi), are coefficients of the state and then of xi's values. At rest the step
        changes nothing, and evaluates xi only at z. By linearity, any other zero of xi rests at a
        multiple of this state. Raise `NotShown` if there is no such state.
        """
        state_size = len(self.next_state)
        identity = np.eye(state_size, dtype=object)
        # Since xi is 0, its columns drop out.
        state_is_unchanged = self.next_state[:, :state_size] - identity
        probes_are_at_z = self.probes[:, :state_size] - identity[0]
        equations = np.vstack([state_is_unchanged, probes_are_at_z])
        for solution in null_space(as_fmpq_array(equations)):
            if solution[0]:
                return np.asarray(solution / solution[0])
        raise NotShown(
            "it does not rest exactly where xi is 0; write a third as z / 3, not 0.333 * z"
        )


class _Position(NamedTuple):
    """The vector, and the entry of it, that a symbol of the state or a value of xi stands for."""

    coordinate: int  # the entry
    column: int  # the vector, as a column of a block


@functools.cache
def placeholder_game(first_player_size: int, second_player_size: int) -> Game:
    """Return a placeholder game whose two players have these numbers of variables.

    A rule is traced on it with xi and the losses left unanswered, so its formulas do not matter.
    """
    players = [
        [f"x{i}" for i in range(first_player_size)],
        [f"y{i}" for i in range(second_player_size)],
    ]
    return game_from({"players": players, "losses": ["x0*y0", "x0*y0"]})


@functools.cache
def placeholder_for_class(is_constrained: bool) -> Game:
    """Return the game on which a scheme is traced. For a constrained class it has penalties."""
    game = placeholder_game(2, 2)
    if not is_constrained:
        return game
    penalties = {name: {"l1": 1} for name in game.variables.shapes}
    return game_from({**game.as_written, "penalties": penalties})


def check_defined_on_any_game(step: Step) -> None:
    """Raise `NotShown` unless a step and its first memory are defined everywhere, on every game.

    Each value that the step asks of the game is taken to exist, and to be any real number. A
    derivative is not taken to exist, since a Lipschitz xi may have none.
    """
    step_domain, start_domain = step.domains()
    demand(
        holds_on_any_game(step_domain),
        "its step is not shown to be defined everywhere",
    )
    demand(
        holds_on_any_game(start_domain),
        "its first memory is not shown to be defined at every start",
    )


def holds_on_any_game(condition: Node) -> bool:
    """Return whether a condition is proved at every state, for any finite xi and losses.

    Each placeholder (`ask` node) for a value of xi or a loss becomes a free real variable. The
    result is False if the condition also involves a derivative of those.
    """
    if condition is TRUE:
        return True
    value_asks = []
    for ask in _asks_in([condition]):
        _, _, derivative_indices = ask.value
        if not derivative_indices:
            value_asks.append(ask)
    (condition,) = substitute([condition], {make_node(Op.FINITE, ask): TRUE for ask in value_asks})
    free_values = symbols("answer", len(value_asks))
    (condition,) = substitute([condition], dict(zip(value_asks, free_values, strict=True)))
    if _asks_in([condition]):
        return False
    variables = [node for node in walk([condition]) if node.op == Op.SYMBOL]
    return Region(variables, condition).is_everything()


def linear_method_blocks(step: Step, first_player_size: int) -> list[CoefficientBlock]:
    """Return a linear method's coefficients: a block for each player, or one if they are the same.

    A linear method makes its next state, and each point at which it evaluates xi, from fixed
    multiples of z, its memory and earlier values of xi. It works coordinate by coordinate, and in
    the same way for all of a player's. Raise `NotShown` for any other step.
    """
    next_state, _ = step.formulas_with_settings()
    size = step.size
    asks = _asks_in(next_state)
    demand(not depends_on(next_state, STEP_NUMBER), "it changes with k")
    demand(all(map(_is_value_of_xi, asks)), "it uses H or the losses")
    demand(len(next_state) % size == 0, "its memory is not made of vectors like z")
    demand(asks, "it never asks for xi")

    vector_count = len(next_state) // size  # z and the vectors of the memory
    positions = {symbol: _Position(i % size, i // size) for i, symbol in enumerate(step.state)}
    probes = _read_probes(asks, positions, vector_count)
    column_count = vector_count + len(probes)
    next_vectors = [
        _coefficient_rows(next_state[i * size : (i + 1) * size], positions, column_count)
        for i in range(vector_count)
    ]

    blocks = []
    for coordinate in range(size):
        next_state_matrix = as_fmpq_array([rows[coordinate] for rows in next_vectors])
        probe_matrix = as_fmpq_array([rows[coordinate] for rows in probes])
        blocks.append(CoefficientBlock(next_state_matrix, probe_matrix))
    first_block, last_block = blocks[0], blocks[-1]
    demand(
        all(block == first_block for block in blocks[:first_player_size])
        and all(block == last_block for block in blocks[first_player_size:]),
        "it treats one player's coordinates differently",
    )
    return [first_block] if first_block == last_block else [first_block, last_block]


def _read_probes(
    asks: list[Node], positions: dict[Node, _Position], first_column: int
) -> list[_CoefficientRows]:
    """Return the coefficients of each point at which a step evaluates xi, in order of use.

    Each point must be a linear combination of z, the memory and earlier values of xi, which are the
    columns. `asks` are the entries of xi that the step reads. `positions` gives the coordinate and
    the column of each symbol of the state, and the `asks` are added to it: xi at each point gets
    the next column, from `first_column` on.
    """
    unread_points = {tuple(map(id, ask.args)): ask.args for ask in asks}
    column_count = first_column + len(unread_points)
    probes: list[_CoefficientRows] = []
    while unread_points:
        # A point is ready once every value of xi that it depends on has a column.
        ready = {
            key: _coefficient_rows(point, positions, column_count)
            for key, point in unread_points.items()
            if all(ask in positions for ask in _asks_in(point))
        }
        # Choosing by one coordinate of each player gives the same order in games of every size.
        chosen = min(ready, key=lambda key: (ready[key][0], ready[key][-1]))
        for ask in asks:
            if tuple(map(id, ask.args)) == chosen:
                _, entry, _ = ask.value
                positions[ask] = _Position(entry, first_column + len(probes))
        probes.append(ready[chosen])
        del unread_points[chosen]
    return probes


def _asks_in(nodes: Iterable[Node]) -> list[Node]:
    """Return these expressions' `ask` nodes, which query xi, a loss or the projection."""
    return [node for node in walk(nodes) if node.op == Op.ASK]


def _is_value_of_xi(ask: Node) -> bool:
    """Return whether a query to the game is for an entry of xi itself, and not for a derivative."""
    question, _, derivative_indices = ask.value
    return question == Question.XI and not derivative_indices


def _coefficient_rows(
    vector: Sequence[Node], positions: Mapping[Node, _Position], column_count: int
) -> _CoefficientRows:
    """Return each entry of a vector as a row of coefficients of z, the memory and values of xi.

    `positions` gives the coordinate and the column of each symbol and each value of xi. Raise
    `NotShown` if an entry is not a linear combination of those, or draws on another coordinate.
    """
    rows = [[Fraction(0)] * column_count for _ in vector]
    for coordinate, entry in enumerate(vector):
        for term, coefficient in linear_terms(entry).items():
            demand(term in positions, "it is not linear in its gradients")
            demand(positions[term].coordinate == coordinate, "it mixes coordinates")
            rows[coordinate][positions[term].column] = coefficient
    return rows
