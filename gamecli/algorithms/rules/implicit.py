"""The implicit step."""

from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import rule
from gamecli.algorithms.rules import Value
from gamecli.programs.tracing.functions import maximum, solve
from gamecli.programs.tracing.norms import norm
from gamecli.programs.tracing.operators import identity

# Newton's method doubles its digits, so after a correction this small only rounding is left.
_SETTLED, _ROUNDING = 1e-10, 1e-15


@rule(needs="no constraints")
def proximal_point(game: Oracle, z: Value, alpha: Value, memory: Memory) -> Value:
    """The proximal point method.

    z <- the w with w = z - a xi(w), by Newton's method from z, on one sample. Each of its iterates
    costs an evaluation, and a run that needs over 60 fails.

    Source: Rockafellar 1976.
    """
    game, reach = game.sample(), maximum(memory.recall("reach", first=0), norm(z))
    memory.keep("reach", reach)

    def newton(w: Value) -> Value:
        system = identity(len(z)) + alpha[:, None] * game.hessian(w)
        correction = solve(system, w - z + alpha * game.xi(w))
        is_settled = norm(correction) <= maximum(_SETTLED * norm(w), _ROUNDING * reach)
        return is_settled, w - correction, w - correction

    return game.loop(newton, first=z)
