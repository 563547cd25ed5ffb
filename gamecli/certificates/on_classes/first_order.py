"""Reading a step as a linear method: sums of multiples of z, its memory and answers of xi.

Such a step treats all of a player's coordinates alike and apart. So it defines one update in every
dimension, and that update is what a theorem speaks of.
"""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from gamecli.certificates.needs import NotShown, demand
from gamecli.certificates.steps import K, Step
from gamecli.certificates.stored_games import game_from
from gamecli.exact.domains import Region
from gamecli.exact.fields import Rationals, null_space, rationals
from gamecli.games import Game
from gamecli.programs.ir.graph import depends_on, linear_terms, substitute, walk
from gamecli.programs.ir.nodes import TRUE, Node, make
from gamecli.programs.ir.op import Op, Question
from gamecli.programs.tracing.pieces import symbols


@dataclass(frozen=True, eq=False)
class Block:
    """What the method does to each coordinate of one player.

    The columns stand for z, each vector of the memory, and the answer of xi at each probe.
    """

    following: Rationals  # a row for z, and one for each vector of the memory
    probes: Rationals  # a row for each point at which it asks for xi

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Block)
            and np.array_equal(self.following, other.following)
            and np.array_equal(self.probes, other.probes)
        )

    def rest(self) -> Rationals:
        """Return the rest state for z = 1, at which every probe is z and xi is 0.

        By linearity, any other z rests at that multiple of this state.
        """
        size = len(self.following)
        one = np.eye(size, dtype=object)
        equations = np.vstack([self.following[:, :size] - one, self.probes[:, :size] - one[0]])
        for solution in null_space(rationals(equations)):
            if solution[0]:
                return np.asarray(solution / solution[0])
        raise NotShown(
            "it does not rest exactly where xi is 0; write a third as z / 3, not 0.333 * z"
        )


class _Place(NamedTuple):
    """Where a variable or an answer stands in a block."""

    coordinate: int
    column: int


@functools.cache
def any_game(first: int, second: int) -> Game:
    """Return a game whose players have these numbers of variables, to trace a rule on."""
    players = [[f"x{i}" for i in range(first)], [f"y{i}" for i in range(second)]]
    return game_from({"players": players, "losses": ["x0*y0", "x0*y0"]})


def check_defined_on_any_game(step: Step) -> None:
    """Demand that the step and its first memory are defined whatever xi and the losses answer."""
    reasons = (
        "its step is not shown to be defined everywhere",
        "its first memory is not shown to be defined at every start",
    )
    for domain, reason in zip(step.domains(), reasons, strict=True):
        # A Lipschitz xi has a value everywhere, but may have no derivative.
        values = [ask for ask in _asks_in([domain]) if not ask.value[2]]
        (domain,) = substitute([domain], {make(Op.FINITE, ask): TRUE for ask in values})
        answers = symbols("answer", len(values))
        (domain,) = substitute([domain], dict(zip(values, answers, strict=True)))
        demand(not _asks_in([domain]), reason)
        demand(Region([*step.state, *answers], domain).is_everything(), reason)


def blocks_of(step: Step, first_player: int) -> list[Block]:
    """Return a block for each player, or one for both if they are treated alike.

    The first player has `first_player` variables. It raises `NotShown` for any other kind of step.
    """
    following, size = step.with_settings()[0], step.size
    asks = _asks_in(following)
    demand(not depends_on(following, K), "it changes with k")
    demand(
        all(a.value[0] == Question.XI and not a.value[2] for a in asks), "it uses H or the losses"
    )
    demand(len(following) % size == 0, "its memory is not made of vectors like z")
    demand(asks, "it never asks for xi")

    vectors = len(following) // size
    places = {x: _Place(i % size, i // size) for i, x in enumerate(step.state)}
    waiting = {tuple(map(id, ask.args)): ask.args for ask in asks}
    columns = vectors + len(waiting)
    probes: list[list[list[Fraction]]] = []
    while waiting:
        # The probes are put in an order that does not depend on the size of the game.
        ready = {
            key: _rows(point, places, columns)
            for key, point in waiting.items()
            if all(ask in places for ask in _asks_in(point))
        }
        first = min(ready, key=lambda key: (ready[key][0], ready[key][-1]))
        for ask in asks:
            if tuple(map(id, ask.args)) == first:
                places[ask] = _Place(ask.value[1], vectors + len(probes))
        probes.append(ready[first])
        del waiting[first]

    states = [_rows(following[i * size : (i + 1) * size], places, columns) for i in range(vectors)]
    blocks = [
        Block(rationals([rows[i] for rows in states]), rationals([rows[i] for rows in probes]))
        for i in range(size)
    ]
    demand(
        all(block == blocks[0 if i < first_player else -1] for i, block in enumerate(blocks)),
        "it treats one player's coordinates differently",
    )
    return [blocks[0]] if blocks[0] == blocks[-1] else [blocks[0], blocks[-1]]


def _asks_in(nodes: Iterable[Node]) -> list[Node]:
    return [node for node in walk(nodes) if node.op == Op.ASK]


def _rows(
    vector: Sequence[Node], places: Mapping[Node, _Place], columns: int
) -> list[list[Fraction]]:
    """Return the weights that make each coordinate of a vector."""
    rows = [[Fraction(0)] * columns for _ in vector]
    for coordinate, node in enumerate(vector):
        for part, weight in linear_terms(node).items():
            demand(part in places, "it is not linear in its gradients")
            demand(places[part].coordinate == coordinate, "it mixes coordinates")
            rows[coordinate][places[part].column] = weight
    return rows
