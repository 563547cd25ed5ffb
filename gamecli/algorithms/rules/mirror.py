"""Mirror descent on simplices."""

import functools

from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import rule
from gamecli.algorithms.rules import Value
from gamecli.documents.types import NonNegative
from gamecli.programs.vectors import exp, join, log, maximum


@rule(needs="simplex", projected=False)
def mirror(game: Oracle, z: Value, alpha: Value, *, temperature: NonNegative = 0.0) -> Value:
    """Multiplicative weights; a positive temperature pulls towards the uniform strategy."""
    logits = (log(z) - alpha * game.xi(z)) / (1 + alpha * temperature)
    # Taking the largest logit away keeps a large step from overflowing.
    weights = [exp(logits[i] - functools.reduce(maximum, logits[i])) for i in game.players]
    return join(*(w / w.sum() for w in weights))
