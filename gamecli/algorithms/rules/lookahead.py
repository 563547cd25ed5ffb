"""Lookahead-minmax, which wraps any other rule."""

from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import Inner, Repeats, rule
from gamecli.algorithms.rules import Value
from gamecli.documents.types import Positive


@rule(projected=False)  # the base has applied any penalties
def lookahead_minmax(
    game: Oracle,
    z: Value,
    alpha: Value,
    memory: Memory,
    *,
    inner: Repeats = 5,
    weight: Positive = 0.5,
    base: Inner = "gd",
) -> Value:
    """Several steps of a base rule, then a move part of the way to where they led.

    `inner` steps of `base` lead to w; z <- P(z + `weight` (w - z)). The base keeps its memory.

    Source: Chavdarova et al. 2021.
    """
    w = z
    for _ in range(inner):
        w = base(game, w, alpha, memory)
    return game.project(z + weight * (w - z), 0)
