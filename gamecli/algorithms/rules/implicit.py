"""Implicit methods.

An implicit step moves along the gradient at its own end, so it has to solve an equation.
"""

from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import rule
from gamecli.algorithms.rules import Symbolic
from gamecli.programs.ir.nodes import Node
from gamecli.programs.tracing.arrays import Array
from gamecli.programs.tracing.functions import maximum, solve
from gamecli.programs.tracing.norms import norm
from gamecli.programs.tracing.operators import identity

# Newton's method doubles its digits, so only rounding is left after a correction that is this
# small relative to its iterate.
_RELATIVE_TOLERANCE = 1e-10
# A correction that is this small relative to the run's largest iterate counts as rounding. This
# ends the solve near the origin, where the relative tolerance may be out of reach.
_ROUNDING_TOLERANCE = 1e-15


@rule(needs="no constraints")
def proximal_point(game: Oracle, z: Array, alpha: Array, memory: Memory) -> Symbolic:
    """The proximal point method.

    The next iterate is the w that solves

        w = z - alpha xi(w).

    Newton's method finds it, from z and on one sample. Each of Newton's iterates costs an
    evaluation, and a run that needs over 60 in one step fails.

    Source: Rockafellar 1976.
    """
    game = game.sample()
    largest_norm = maximum(memory.recall("reach", first=0), norm(z))  # over the run so far
    memory.keep("reach", largest_norm)

    def newton_step(w: Array) -> tuple[Node, Array, Array]:
        """Take one step of Newton's method for w - z + alpha xi(w) = 0, as a pass of `game.loop`.

        Return whether it has converged, and the new w as both the loop's state and its result.
        """
        jacobian = identity(len(z)) + alpha[:, None] * game.hessian(w)
        correction = solve(jacobian, w - z + alpha * game.xi(w))
        tolerance = maximum(_RELATIVE_TOLERANCE * norm(w), _ROUNDING_TOLERANCE * largest_norm)
        has_converged = norm(correction) <= tolerance
        next_w = w - correction
        return has_converged, next_w, next_w

    return game.loop(newton_step, first=z)
