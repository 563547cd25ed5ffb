"""Extragradient methods.

These rules look one step ahead, and move along the gradient that they find there.
"""

from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import rule
from gamecli.algorithms.rules import Symbolic
from gamecli.documents.types import NonNegative, Positive
from gamecli.programs.tracing.arrays import Array
from gamecli.programs.tracing.functions import euclidean_norm, minimum, tie_tolerance, where


@rule(projected=False)  # The prox is at the rate `ratio` alpha.
def eg(
    game: Oracle, z: Array, alpha: Array, *, ratio: Positive = 1.0, same_sample: bool = False
) -> Symbolic:
    """Extragradient; a ratio below 1 is EG+.

        w = P(z - alpha xi(z));
        z <- P(z - `ratio` alpha xi(w)).

    With `same_sample`, both gradients are on one sample.

    Source: Korpelevich 1976; Diakonikolas, Daskalakis and Jordan 2021; Mishchenko et al. 2020.
    """
    if same_sample:
        game = game.sample()
    w = game.project(z - alpha * game.xi(z), alpha)
    return game.project(z - ratio * alpha * game.xi(w), ratio * alpha)


@rule(projected=False)
def bc_seg(
    game: Oracle,
    z: Array,
    alpha: Array,
    memory: Memory,
    *,
    ratio: Positive = 1 / 18,
    decay: Positive = 100.0,
    power: NonNegative = 1.0,
) -> Symbolic:
    """Bias-corrected stochastic EG+.

    With two gradients on one sample S, a step is

        r = `ratio`/(1 + k/`decay`)^`power`;
        h <- z - alpha xi(z; S) + (1 - r) (h - z_(k-1) + alpha xi(z_(k-1); S));
        w = P(h);
        z <- z - r (h - w + alpha xi(w)).

    At first, h and z_(-1) are z_0. The authors' code carries w in place of h, which under
    constraints moves a solution on the boundary.

    Source: Pethick et al. 2023.
    """
    r = ratio / (1 + game.k / decay) ** power
    sample = game.sample()
    previous_z = memory.recall("z", first=z)
    h = memory.recall("h", first=z)
    h = z - alpha * sample.xi(z) + (1 - r) * (h - previous_z + alpha * sample.xi(previous_z))
    memory.keep("z", z)
    memory.keep("h", h)
    w = game.project(h)
    return z - r * (h - w + alpha * game.xi(w))


@rule(projected=False)
def eg_adaptive(
    game: Oracle, z: Array, alpha: Array, memory: Memory, *, ratio: Positive = 0.5
) -> Symbolic:
    """EG+ whose rate falls to the inverse of the local Lipschitz constant.

    This is `eg` at a rate s that never grows:

        w = P(z - s xi(z));
        q = norm(w - z)/norm(xi(w) - xi(z));
        z <- P(z - `ratio` s xi(w));
        s <- min(s, q).

    The first s is the quotient q from a probe at the rate alpha. Where xi changes by no more than
    its rounding, q is taken to be the probe's rate.

    Source: Boehm 2023.
    """
    xi = game.xi(z)

    def probe(rate: Array) -> tuple[Array, Symbolic]:
        """Step from z to w at this rate, and return xi(w) and the inverse Lipschitz estimate.

        The estimate is norm(w - z)/norm(xi(w) - xi(z)), or `rate` if xi changes only by rounding.
        """
        w = game.project(z - rate * xi, rate)
        xi_at_w = game.xi(w)
        xi_change = euclidean_norm(xi_at_w - xi)
        has_changed = xi_change > tie_tolerance(euclidean_norm(xi))
        return xi_at_w, where(has_changed, euclidean_norm(w - z) / xi_change, rate)

    rate = memory.recall("rate", first=lambda: probe(alpha)[1])
    game.label("rate", rate[0])
    xi_at_w, inverse_lipschitz = probe(rate)
    memory.keep("rate", minimum(rate, inverse_lipschitz))
    return game.project(z - ratio * rate * xi_at_w, ratio * rate)
