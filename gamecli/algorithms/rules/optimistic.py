"""Optimistic methods.

These rules guess the next gradient from the last one, so they need only one new gradient a step.
"""

from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import rule
from gamecli.algorithms.rules import Symbolic
from gamecli.documents.types import Positive
from gamecli.programs.tracing.arrays import Array


@rule(aliases=("ogda",), projected=False)  # The prox is at the rate `ratio` alpha.
def omd(game: Oracle, z: Array, alpha: Array, memory: Memory, *, ratio: Positive = 1.0) -> Symbolic:
    """Optimistic gradient descent; a ratio below 1 is OGDA+.

        z <- P(z - alpha ((1 + `ratio`) xi(z) - xi(z_(k-1)))).

    At first, z_(-1) is z_0. At a constant rate this is the forward-reflected-backward method. A
    penalty's prox is at `ratio` times the rate alpha.

    Source: Daskalakis et al. 2018; Malitsky and Tam 2020.
    """
    xi = game.xi(z)
    previous_xi = memory.recall("xi", first=xi)
    memory.keep("xi", xi)
    return game.project(z - alpha * ((1 + ratio) * xi - previous_xi), ratio * alpha)


@rule
def past_eg(game: Oracle, z: Array, alpha: Array, memory: Memory) -> Symbolic:
    """Extragradient that looks ahead along the last gradient.

        w_k = P(z - alpha xi(w_(k-1)));
        z <- P(z - alpha xi(w_k)).

    At first, w_(-1) is z_0.

    Source: Popov 1980.
    """
    previous_xi = memory.recall("xi", first=lambda: game.xi(z))
    w = game.project(z - alpha * previous_xi)
    xi_at_w = memory.keep("xi", game.xi(w))
    return z - alpha * xi_at_w
