"""Rules that guess the next gradient from the last one."""

from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import rule
from gamecli.algorithms.rules import Value
from gamecli.documents.types import Positive


@rule(aliases=("ogda",))
def omd(game: Oracle, z: Value, alpha: Value, memory: Memory, *, ratio: Positive = 1.0) -> Value:
    """Optimistic gradient descent; a ratio below 1 is OGDA+."""
    xi = game.xi(z)
    previous = memory.recall("xi", first=xi)
    memory.keep("xi", xi)
    return z - alpha * ((1 + ratio) * xi - previous)


@rule
def past_eg(game: Oracle, z: Value, alpha: Value, memory: Memory) -> Value:
    """Extragradient that looks ahead along the last gradient."""
    w = game.project(z - alpha * memory.recall("xi", first=lambda: game.xi(z)))
    return z - alpha * memory.keep("xi", game.xi(w))
