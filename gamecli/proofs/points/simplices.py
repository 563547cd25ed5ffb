"""Critical points on a product of simplices, one face at a time.

On the face where some strategies are used, a player's xi is equal across those strategies, and no
lower on the others.
"""

import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction

from gamecli import deadline
from gamecli.exact.balls import Ball, Enclosure
from gamecli.exact.ranges import Range
from gamecli.exact.rewriting import knowing
from gamecli.games import Game
from gamecli.programs.ir.graph import substitute
from gamecli.programs.ir.nodes import ONE, ZERO, Node, constant
from gamecli.proofs.points.roots import find_zeros
from gamecli.proofs.points.zeros import Root, Zeros, exact_region


def zeros_on_simplices(
    game: Game, xi: list[Node], region: Sequence[Range], seconds: float
) -> Zeros:
    zeros = Zeros([], [[(0.0, 1.0)] * game.size])
    with deadline.at_most(seconds):
        if _search_faces(game, xi, exact_region(region), zeros):
            zeros.unresolved = []
    return zeros


def _search_faces(
    game: Game, xi: list[Node], region: Sequence[tuple[Ball, Ball]], zeros: Zeros
) -> bool:
    """Adds what it finds, and says whether that is all."""
    indices, is_clear = [range(game.size)[part] for part in game.simplices], True
    for supports in _faces(indices):
        # Each player's last strategy in use takes the probability that is left.
        free = [game.z[i] for support in supports for i in support[:-1]]
        places = dict.fromkeys(game.z, ZERO) | {x: x for x in free}
        places |= {game.z[s[-1]]: ONE - sum(game.z[i] for i in s[:-1]) for s in supports}
        own = substitute(xi, places)
        equations = [own[i] - own[s[-1]] for s in supports for i in s[:-1]]
        used = [places[game.z[i]] for support in supports for i in support]
        slack = [
            own[i] - own[s[-1]]
            for s, whole in zip(supports, indices, strict=True)
            for i in whole
            if i not in s
        ]
        found = (
            find_zeros(equations, free, [(0.0, 1.0)] * len(free), deadline.left() / 3)
            if free
            else Zeros([Root([], ())])
        )
        is_clear &= found.is_complete
        for root in found.roots:
            signs = [_sign(node, free, root) for node in (*used, *slack)]
            if -1 in signs or 0 in signs[: len(used)]:
                continue  # not an equilibrium, or one of a smaller face
            if None in signs or not Enclosure(free, own)(root.balls).is_finite:
                is_clear = False
                continue
            point = _exact_values(list(places.values()), free, root)
            balls = Enclosure(free, places.values())(root.balls).outputs
            exactly = None if root.exact is None else tuple(x.value for x in point)
            zeros.add(Root(balls, exactly), region)
    return is_clear


def _faces(players: list[range]) -> Iterator[list[tuple[int, ...]]]:
    """Each player's strategies in use, the most first."""
    if not players:
        yield []
        return
    for count in range(len(players[0]), 0, -1):
        for support in itertools.combinations(players[0], count):
            yield from ([support, *rest] for rest in _faces(players[1:]))


def _exact_values(nodes: list[Node], free: list[Node], root: Root) -> list[Node]:
    values: Sequence[Fraction] = root.exact or ()
    return knowing(nodes, dict(zip(free, map(constant, values), strict=False)))


def _sign(node: Node, free: list[Node], root: Root) -> int | None:
    value = Enclosure(free, [node])(root.balls).outputs[0]
    if value > 0 or value < 0:
        return 1 if value > 0 else -1
    return 0 if _exact_values([node], free, root)[0] is ZERO else None
