"""Rules that look at the gradient one step ahead."""

from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import rule
from gamecli.algorithms.rules import Value
from gamecli.documents.types import Positive
from gamecli.programs.vectors import minimum, norm, rounding_of, where


@rule(projected=False)  # its prox is at the step's own rate
def eg(game: Oracle, z: Value, alpha: Value, *, ratio: Positive = 1.0) -> Value:
    """Extragradient; a ratio below 1 is EG+."""
    w = game.project(z - alpha * game.xi(z), alpha)
    return game.project(z - ratio * alpha * game.xi(w), ratio * alpha)


@rule(projected=False)
def fbf(game: Oracle, z: Value, alpha: Value, *, ratio: Positive = 1.0) -> Value:
    """Forward-backward-forward; a ratio below 1 is CEG+."""
    w = game.project(z - alpha * game.xi(z))
    return z + ratio * (w - z - alpha * (game.xi(w) - game.xi(z)))


@rule(projected=False)
def eg_adaptive(
    game: Oracle, z: Value, alpha: Value, memory: Memory, *, ratio: Positive = 0.5
) -> Value:
    """EG+ whose rate falls to the inverse of the local Lipschitz constant."""
    xi = game.xi(z)

    def quotient(rate: Value) -> Value:
        w = game.project(z - rate * xi, rate)
        change = norm(game.xi(w) - xi)
        return where(change > rounding_of(norm(xi)), norm(w - z) / change, rate)

    rate = memory.recall("rate", first=lambda: quotient(alpha))
    memory.keep("rate", minimum(rate, quotient(rate)))
    return eg.function(game, z, rate, ratio=ratio)
