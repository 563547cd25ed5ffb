"""H at a point, for rules. A product with it costs a few gradients, however many the variables."""

import functools
from collections.abc import Mapping
from typing import Any

from gamecli.games.game import Game
from gamecli.programs import implicit
from gamecli.programs.derivatives import backward, forward
from gamecli.programs.graph import substitute
from gamecli.programs.nodes import Node
from gamecli.programs.operators import Operator
from gamecli.programs.vectors import Vector, symbols_like, vector


def hessian_at(game: Game, places: Mapping[Node, Node]) -> Any:
    """A matrix of nodes, or an operator. `places` has the point's pieces, and any sample."""

    def product(is_transposed: bool, v: Any) -> Any:
        direction, pieces = _product(game, is_transposed)
        at = {**places, **dict(zip(direction, game.split(v), strict=True))}
        return game.joined(substitute(pieces, at))

    def entries() -> Any:
        if game.is_large:
            return implicit.formed(times, shape)
        return vector(substitute(game.hessian.ravel(), places)).reshape(shape)

    shape, times = (game.size, game.size), functools.partial(product, False)
    # Entries are shared between products, which wins with few variables or many players.
    if not game.is_large and (game.size <= 4 or len(game.players) > 3):
        return entries()
    return Operator(shape, times, functools.partial(product, True), entries, game.is_large)


@functools.lru_cache(maxsize=8)
def _product(game: Game, is_transposed: bool) -> tuple[Vector, list[Node]]:
    v = symbols_like("direction", game.z)
    if is_transposed:
        return v, backward(list(game.xi), v, list(game.z))
    return v, forward(game.xi, dict(zip(game.z, v, strict=True)))
