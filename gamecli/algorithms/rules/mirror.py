"""Mirror descent on simplices."""

from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import rule
from gamecli.algorithms.rules import Value
from gamecli.documents.types import NonNegative
from gamecli.programs.nodes import aid
from gamecli.programs.vectors import exp, join, largest, log, where

# A weight this small is near to underflow, so its logarithm is kept in memory.
_TINY, _LOG_OF_SMALL, _LOG_OF_ZERO = 1e-290, -600, -1e300


@rule(needs="simplex", projected=False)
def mirror(
    game: Oracle, z: Value, alpha: Value, memory: Memory, *, temperature: NonNegative = 0.0
) -> Value:
    """Multiplicative weights; a positive temperature pulls towards the uniform strategy."""
    kept = memory.recall("logarithms", first=0 * z)
    logarithms = where((z < _TINY) & (kept != 0), kept, log(z))
    logits = (logarithms - alpha * game.xi(z)) / (1 + alpha * temperature)
    # Taking the largest logit away keeps a large step from overflowing.
    logits = join(*(logits[i] - aid(largest(logits[i]), 0) for i in game.players))
    totals = join(*(0 * z[i] + exp(logits[i]).sum() for i in game.players))
    is_small = (logits < _LOG_OF_SMALL) & (logits > _LOG_OF_ZERO)
    memory.keep("logarithms", where(is_small, logits - log(totals), 0))
    return exp(logits) / totals
