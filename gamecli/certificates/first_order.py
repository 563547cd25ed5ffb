"""Reading a step as a linear method: sums of multiples of z, its memory and answers of xi."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gamecli.certificates.steps import K, Step
from gamecli.exact.fields import Rationals, null_space, rationals
from gamecli.programs.graph import depends_on, linear_terms, walk
from gamecli.programs.nodes import Node


class NotLinear(Exception):
    """Its message says why."""


@dataclass(frozen=True)
class Block:
    """What the method does to each coordinate of one player, in terms of state and answers."""

    following: Rationals  # a row for z, and one for each vector of the memory
    probes: Rationals  # a row for each point at which it asks for xi

    @property
    def key(self) -> Any:
        return self.following.tolist(), self.probes.tolist()

    def rest(self) -> Rationals:
        """The state that stays, with z and every probe at 1, while all answers are 0."""
        size = len(self.following)
        one = np.eye(size, dtype=object)
        equations = np.vstack([self.following[:, :size] - one, self.probes[:, :size] - one[0]])
        for solution in (own for own in null_space(rationals(equations)) if own[0]):
            return np.asarray(solution / solution[0])
        raise NotLinear(
            "it does not rest exactly where xi is 0; write a third as z / 3, not 0.333 * z"
        )


def blocks_of(step: Step, first_player: int) -> list[Block]:
    """One for each player, or one for both if they are treated alike."""
    following, size = step.with_settings()[0], step.size
    if depends_on(following, K):
        raise NotLinear("it changes with k")
    asks = [node for node in walk(following) if node.op == "ask"]
    if any(kind != "xi" or by for kind, _, by in (node.value for node in asks)):
        raise NotLinear("it uses H or the losses")
    if len(following) % size:
        raise NotLinear("its memory is not made of vectors like z")
    # Each thing that may be summed, with its coordinate and its place among the unknowns.
    places = {own: (i % size, i // size) for i, own in enumerate(step.state)}
    waiting = {tuple(map(id, node.args)): node.args for node in asks}
    count, probes = len(following) // size + len(waiting), list[Any]()
    while waiting:
        ready = {
            k: _rows(args, places, count)
            for k, args in waiting.items()
            if places.keys() >= _asks_in(args)
        }
        key = min(ready, key=lambda k: (ready[k][0], ready[k][-1]))
        place = len(following) // size + len(probes)
        places |= {n: (n.value[1], place) for n in asks if tuple(map(id, n.args)) == key}
        probes.append(ready[key])
        del waiting[key]
    states = [_rows(following[i : i + size], places, count) for i in range(0, len(following), size)]
    blocks = [
        Block(
            *(rationals([own[i] for own in rows]).reshape(-1, count) for rows in (states, probes))
        )
        for i in range(size)
    ]
    if not probes or any(
        b.key != blocks[0 if i < first_player else -1].key for i, b in enumerate(blocks)
    ):
        raise NotLinear(
            "it treats one player's coordinates differently" if probes else "it never asks for xi"
        )
    return [blocks[0]] if blocks[0].key == blocks[-1].key else [blocks[0], blocks[-1]]


def _asks_in(nodes: Any) -> set[Node]:
    return {node for node in walk(nodes) if node.op == "ask"}


def _rows(nodes: Any, places: dict[Node, tuple[int, int]], count: int) -> list[list[Any]]:
    rows = [[0] * count for _ in nodes]
    for coordinate, (row, node) in enumerate(zip(rows, nodes, strict=True)):
        for part, weight in linear_terms(node).items():
            if part not in places:
                raise NotLinear("it is not linear in its gradients")
            if places[part][0] != coordinate:
                raise NotLinear("it mixes coordinates")
            row[places[part][1]] = weight  # type: ignore[call-overload]
    return rows
