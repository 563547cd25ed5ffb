"""Rules whose steps stay on simplices."""

from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import rule
from gamecli.algorithms.rules import Value
from gamecli.documents.types import NonNegative
from gamecli.programs.ir.nodes import ONE, rounding_helper
from gamecli.programs.tracing.functions import exp, join, largest, log, maximum, where

# A weight this small is near to underflow, so its logarithm is kept in memory.
_TINY, _LOG_OF_SMALL, _LOG_OF_ZERO = 1e-290, -600, -1e300
_IN_FLOATS = rounding_helper(ONE, 0) > 0  # proofs have no underflow


def _logarithms(z: Value, memory: Memory) -> Value:
    kept = memory.recall("logarithms", first=0 * z)
    return where(_IN_FLOATS & (z < _TINY) & (kept != 0), kept, log(z))


def _weights(game: Oracle, logits: Value, memory: Memory | None = None) -> Value:
    """Each player's exp(logits), scaled to sum to 1."""
    # Taking the largest logit away keeps a large step from overflowing.
    logits = join(*(logits[i] - rounding_helper(largest(logits[i]), 0) for i in game.players))
    totals = join(*(0 * logits[i] + exp(logits[i]).sum() for i in game.players))
    if memory:
        is_small = _IN_FLOATS & (logits < _LOG_OF_SMALL) & (logits > _LOG_OF_ZERO)
        memory.keep("logarithms", where(is_small, logits - log(totals), 0))
    return exp(logits) / totals


@rule(needs="simplex", projected=False)
def mirror(
    game: Oracle, z: Value, alpha: Value, memory: Memory, *, temperature: NonNegative = 0.0
) -> Value:
    """Multiplicative weights; a positive temperature pulls towards the uniform strategy.

    z <- N((z exp(-a xi))^(1/(1 + a `temperature`))). A weight too small for float64 lives on as its
    logarithm; one of exactly 0 stays 0.

    Source: Nemirovski and Yudin 1983; Sokota et al. 2023.
    """
    logits = (_logarithms(z, memory) - alpha * game.xi(z)) / (1 + alpha * temperature)
    return _weights(game, logits, memory)


@rule(needs="simplex", projected=False)
def mirror_prox(game: Oracle, z: Value, alpha: Value, memory: Memory) -> Value:
    """Extragradient with multiplicative weights.

    w = N(z exp(-a xi(z))); z <- N(z exp(-a xi(w))).

    Source: Nemirovski 2004.
    """
    logarithms = _logarithms(z, memory)
    w = _weights(game, logarithms - alpha * game.xi(z))
    return _weights(game, logarithms - alpha * game.xi(w), memory)


@rule(needs="simplex", projected=False)
def optimistic_mirror(game: Oracle, z: Value, alpha: Value, memory: Memory) -> Value:
    """Optimistic multiplicative weights.

    z <- N(z exp(-a(2 xi(z) - xi(z_(k-1))))), and z_(-1) is z_0.

    Source: Daskalakis and Panageas 2019.
    """
    xi = game.xi(z)
    direction = 2 * xi - memory.recall("xi", first=xi)
    memory.keep("xi", xi)
    return _weights(game, _logarithms(z, memory) - alpha * direction, memory)


@rule(needs="simplex", projected=False)
def replicator(game: Oracle, z: Value, alpha: Value, memory: Memory) -> Value:
    """The replicator flow, which is multiplicative weights in the limit of small steps.

    One Runge-Kutta step of order four for d(log z)/dt = -xi(N(z)). Working in logarithms keeps a
    weight accurate however near it is to 0.

    Source: Taylor and Jonker 1978.
    """
    logarithms, k1 = _logarithms(z, memory), game.xi(z)
    k2 = game.xi(_weights(game, logarithms - alpha * k1 / 2))
    k3 = game.xi(_weights(game, logarithms - alpha * k2 / 2))
    k4 = game.xi(_weights(game, logarithms - alpha * k3))
    return _weights(game, logarithms - alpha * (k1 + 2 * k2 + 2 * k3 + k4) / 6, memory)


@rule(needs="simplex", projected=False)
def regret_matching(
    game: Oracle, z: Value, alpha: Value, memory: Memory, *, plus: bool = False
) -> Value:
    """Each strategy is played in proportion to the regret at not having played it.

    For a player with strategy p and gradient g: R <- R + <g, p> - g; p <- N(max(R, 0)), or p stays
    if no entry is positive. `plus` also sets R <- max(R, 0). It has no rate, and it is the
    `average` that nears a zero-sum game's equilibrium.

    Source: Hart and Mas-Colell 2000; Tammelin 2014.
    """
    xi = game.xi(z)
    regrets = memory.recall("regrets", first=0 * z) + join(
        *(xi[i] @ z[i] - xi[i] for i in game.players)
    )
    positive = maximum(regrets, 0)
    memory.keep("regrets", positive if plus else regrets)
    totals = join(*(0 * z[i] + positive[i].sum() for i in game.players))
    return where(totals > 0, positive / totals, z)
