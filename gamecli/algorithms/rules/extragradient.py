"""Rules that look at the gradient one step ahead."""

from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import rule
from gamecli.algorithms.rules import Value
from gamecli.documents.types import NonNegative, Positive
from gamecli.programs.tracing.functions import minimum, norm, rounding_of, where


@rule(projected=False)  # its prox is at the step's own rate
def eg(
    game: Oracle, z: Value, alpha: Value, *, ratio: Positive = 1.0, same_sample: bool = False
) -> Value:
    """Extragradient; a ratio below 1 is EG+.

    w = P(z - a xi(z)); z <- P(z - `ratio` a xi(w)). With `same_sample`, both are on one sample.

    Source: Korpelevich 1976; Diakonikolas, Daskalakis and Jordan 2021; Mishchenko et al. 2020.
    """
    game = game.sample() if same_sample else game
    w = game.project(z - alpha * game.xi(z), alpha)
    return game.project(z - ratio * alpha * game.xi(w), ratio * alpha)


@rule(projected=False)
def bc_seg(
    game: Oracle,
    z: Value,
    alpha: Value,
    memory: Memory,
    *,
    ratio: Positive = 1 / 18,
    decay: Positive = 100.0,
    power: NonNegative = 1.0,
) -> Value:
    """Bias-corrected stochastic EG+.

    With r = `ratio`/(1 + k/`decay`)^`power` and one sample S: h <- z - a xi(z; S) + (1 - r)(h -
    z_(k-1) + a xi(z_(k-1); S)); w = P(h); z <- z - r(h - w + a xi(w)). At first h and z_(-1) are
    z_0. The authors' code carries w in place of h, which under constraints moves a solution on the
    boundary.

    Source: Pethick et al. 2023.
    """
    r, one = ratio / (1 + game.k / decay) ** power, game.sample()
    previous, h = memory.recall("z", first=z), memory.recall("h", first=z)
    h = z - alpha * one.xi(z) + (1 - r) * (h - previous + alpha * one.xi(previous))
    memory.keep("z", z)
    w = game.project(memory.keep("h", h))
    return z - r * (h - w + alpha * game.xi(w))


@rule(projected=False)
def eg_adaptive(
    game: Oracle, z: Value, alpha: Value, memory: Memory, *, ratio: Positive = 0.5
) -> Value:
    """EG+ whose rate falls to the inverse of the local Lipschitz constant.

    `eg`, then a <- min(a, norm(w - z)/norm(xi(w) - xi(z))). The first a is that quotient, from a
    probe at `alpha`.

    Source: Boehm 2023.
    """
    xi = game.xi(z)

    def probe(rate: Value) -> tuple[Value, Value]:
        """Return xi at w, and the quotient."""
        w = game.project(z - rate * xi, rate)
        ahead = game.xi(w)
        change = norm(ahead - xi)
        return ahead, where(change > rounding_of(norm(xi)), norm(w - z) / change, rate)

    rate = memory.recall("rate", first=lambda: probe(alpha)[1])
    game.label("rate", rate[0])
    ahead, quotient = probe(rate)
    memory.keep("rate", minimum(rate, quotient))
    return game.project(z - ratio * rate * ahead, ratio * rate)
