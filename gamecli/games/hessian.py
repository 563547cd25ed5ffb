"""H at a point, for rules. A product with it costs a few gradients, however many the variables."""

import functools
from collections.abc import Mapping
from typing import Any

from gamecli.games.game import Game
from gamecli.programs.ir.graph import substitute
from gamecli.programs.ir.nodes import Node
from gamecli.programs.passes.derivatives import backward, forward
from gamecli.programs.tracing import implicit
from gamecli.programs.tracing.arrays import Array, as_array
from gamecli.programs.tracing.operators import Operator
from gamecli.programs.tracing.pieces import Vector, symbols_like


def hessian_at(game: Game, places: Mapping[Node, Node]) -> Array | Operator:
    """Return H as a matrix or an operator. `places` has the point's pieces, and any sample."""
    shape = (game.size, game.size)
    # With about two variables a player, forming H once costs less than the products with it.
    if game.size <= 2 * max(2, len(game.players)):
        return as_array(as_array(substitute(game.hessian.ravel(), places)).reshape(shape))

    def product(is_transposed: bool, v: Any) -> Array:
        direction, pieces = _product(game, is_transposed)
        at = {**places, **dict(zip(direction, game.split(v), strict=True))}
        return game.joined(substitute(pieces, at))

    times, transposed_times = (functools.partial(product, way) for way in (False, True))
    return Operator(shape, times, transposed_times, lambda: implicit.formed(times, shape))


@functools.lru_cache(maxsize=8)
def _product(game: Game, is_transposed: bool) -> tuple[Vector, list[Node]]:
    """Return symbols for a direction, and the product with it in pieces."""
    v = symbols_like("direction", game.z)
    if is_transposed:
        return v, backward(list(game.xi), v, list(game.z))
    return v, forward(game.xi, dict(zip(game.z, v, strict=True)))
