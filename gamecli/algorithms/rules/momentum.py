"""Rules with moving averages of the gradient."""

from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import Decay, rule
from gamecli.algorithms.rules import Value
from gamecli.documents.types import Number
from gamecli.programs.tracing.functions import sqrt


@rule(projected=False)
def momentum(game: Oracle, z: Value, alpha: Value, memory: Memory, *, beta: Number) -> Value:
    """Heavy-ball momentum, of either sign.

    m <- `beta` m - a xi; z <- P(z + m). Under penalties, m then becomes the move that z made.

    Source: Polyak 1964; Gidel et al. 2019; Ochs et al. 2014 under penalties.
    """
    velocity = beta * memory.recall("velocity", first=0 * z) - alpha * game.xi(z)
    following = game.project(z + velocity)
    memory.keep("velocity", following - z if game.model.penalties else velocity)
    return following


@rule
def nesterov(game: Oracle, z: Value, alpha: Value, memory: Memory, *, beta: Number) -> Value:
    """Nesterov's momentum, with a constant weight.

    y = z + `beta` (z - z_(k-1)); z <- P(y - a xi(y)).

    Source: Nesterov 1983.
    """
    ahead = z + beta * (z - memory.recall("previous", first=z))
    memory.keep("previous", z)
    return ahead - alpha * game.xi(ahead)


def _adam_direction(xi: Value, memory: Memory, beta1: Value, beta2: Value, nesterov: bool) -> Value:
    def average(name: str, beta: Value, sample: Value) -> Value:
        return memory.keep(name, beta * memory.recall(name, 0 * sample) + (1 - beta) * sample)

    m, v = average("m", beta1, xi), average("v", beta2, xi * xi)
    # The same averages of 1 are the bias corrections, 1 - beta^t.
    c1, c2 = average("c1", beta1, 1), average("c2", beta2, 1)
    mean = beta1 * m / (beta1 * c1 + (1 - beta1)) + (1 - beta1) * xi / c1 if nesterov else m / c1
    return mean / (sqrt(v / c2) + 1e-8)


@rule(needs="no penalties")
def adam(
    game: Oracle,
    z: Value,
    alpha: Value,
    memory: Memory,
    *,
    beta1: Decay = 0.9,
    beta2: Decay = 0.999,
    nesterov: bool = False,
) -> Value:
    """Adam, with bias correction.

    z <- P(z - a u), with u = m/(sqrt(v) + 1e-8) from the corrected averages of xi and its square,
    at `beta1` and `beta2`.

    Source: Kingma and Ba 2015; Dozat 2016 for `nesterov`.
    """
    return z - alpha * _adam_direction(game.xi(z), memory, beta1, beta2, nesterov)


@rule(needs="no penalties")
def optimistic_adam(
    game: Oracle,
    z: Value,
    alpha: Value,
    memory: Memory,
    *,
    beta1: Decay = 0.9,
    beta2: Decay = 0.999,
    nesterov: bool = False,
    optimism: Number | None = None,
) -> Value:
    """Adam with an optimistic correction, of strength alpha unless `optimism` is given.

    With Adam's direction u: z <- P(z - a u - `optimism` (u - u_(k-1))).

    Source: Daskalakis et al. 2018.
    """
    u = _adam_direction(game.xi(z), memory, beta1, beta2, nesterov)
    previous = memory.recall("u", first=u)
    memory.keep("u", u)
    return z - alpha * u - (alpha if optimism is None else optimism) * (u - previous)
