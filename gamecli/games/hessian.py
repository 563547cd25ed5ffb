"""The game Hessian H at a point, for rules.

A product with H costs a few gradients, however many variables the game has.
"""

import functools
from collections.abc import Mapping

from gamecli.games.game import Game
from gamecli.programs.ir.graph import substitute
from gamecli.programs.ir.nodes import Node
from gamecli.programs.passes.derivatives import directional_derivatives, weighted_gradient
from gamecli.programs.tracing import implicit
from gamecli.programs.tracing.arrays import Array, as_array
from gamecli.programs.tracing.operators import Operator
from gamecli.programs.tracing.pieces import NodeVector, symbols_like

# With up to this many entries of z for each player, forming H once costs less than products do.
_DENSE_ENTRIES_PER_PLAYER = 2


def hessian_at(game: Game, substitutions: Mapping[Node, Node]) -> Array | Operator:
    """Return H, the Jacobian of the simultaneous gradient xi, at a symbolic point.

    `substitutions` maps the symbols of z to the point, and the symbols of any sample to its values.
    H is a matrix for a tiny game. For any other it is an operator that computes products by
    automatic differentiation, and forms the matrix only if it must.
    """
    shape = (game.size, game.size)
    if game.size <= _DENSE_ENTRIES_PER_PLAYER * max(2, len(game.players)):
        entries = as_array(substitute(game.hessian.ravel(), substitutions))
        return as_array(entries.reshape(shape))

    def product(v: Array, is_transposed: bool) -> Array:
        """Return H v at the point, or H^T v if `is_transposed`."""
        direction, product_graphs = _symbolic_product(game, is_transposed)
        at_point_and_v = {**substitutions, **dict(zip(direction, game.split(v), strict=True))}
        return game.joined(substitute(product_graphs, at_point_and_v))

    times = functools.partial(product, is_transposed=False)
    transposed_times = functools.partial(product, is_transposed=True)
    return Operator(
        shape, times, transposed_times, lambda: implicit.matrix_from_columns(times, shape)
    )


@functools.lru_cache(maxsize=8)
def _symbolic_product(game: Game, is_transposed: bool) -> tuple[NodeVector, list[Node]]:
    """Return symbols for a vector v, and the graphs of H v in terms of z and those symbols.

    H is the Jacobian of the game's xi, so H v is a JVP. If `is_transposed`, the graphs are those of
    the VJP H^T v. Both results have a node for each of the game's variables.
    """
    v = symbols_like("direction", game.z)
    if is_transposed:
        return v, weighted_gradient(list(game.xi), v, list(game.z))
    return v, directional_derivatives(game.xi, dict(zip(game.z, v, strict=True)))
