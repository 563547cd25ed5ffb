"""Momentum and Adam.

These rules move along moving averages of the gradient.
"""

from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import Decay, rule
from gamecli.algorithms.rules import Scalar, Symbolic
from gamecli.documents.types import Number
from gamecli.programs.tracing.arrays import Array
from gamecli.programs.tracing.functions import sqrt

# Adam adds this to the root mean square of the gradient, so that it never divides by 0.
_ADAM_EPSILON = 1e-8


@rule(projected=False)
def momentum(game: Oracle, z: Array, alpha: Array, memory: Memory, *, beta: Number) -> Symbolic:
    """Heavy-ball momentum, of either sign.

        m <- `beta` m - alpha xi;
        z <- P(z + m).

    The velocity m starts at 0. Under penalties, m then becomes the move that z made.

    Source: Polyak 1964; Gidel et al. 2019; Ochs et al. 2014 under penalties.
    """
    velocity = beta * memory.recall("velocity", first=0 * z) - alpha * game.xi(z)
    next_z = game.project(z + velocity)
    memory.keep("velocity", next_z - z if game.model.penalties else velocity)
    return next_z


@rule
def nesterov(game: Oracle, z: Array, alpha: Array, memory: Memory, *, beta: Number) -> Symbolic:
    """Nesterov's momentum, with a constant weight.

        w = z + `beta` (z - z_(k-1));
        z <- P(w - alpha xi(w)).

    At first, z_(-1) is z_0.

    Source: Nesterov 1983.
    """
    w = z + beta * (z - memory.recall("previous", first=z))
    memory.keep("previous", z)
    return w - alpha * game.xi(w)


def _update_moving_average(
    memory: Memory, name: str, decay: Scalar, term: Array | float
) -> Symbolic:
    """Add a term to the exponential moving average in the memory `name`, and return the average.

    The average starts at 0, and `decay` is the weight of its old value.
    """
    average = memory.recall(name, first=0 * term)
    return memory.keep(name, decay * average + (1 - decay) * term)


def _adam_direction(
    xi: Array, memory: Memory, beta1: Scalar, beta2: Scalar, nesterov: bool
) -> Symbolic:
    """Update Adam's moving averages in memory with the gradient xi, and return Adam's direction.

    The direction is the bias-corrected mean of xi over its root mean square, entry by entry. With
    `nesterov`, the mean looks one step ahead, as in NAdam.
    """
    m = _update_moving_average(memory, "m", beta1, xi)
    v = _update_moving_average(memory, "v", beta2, xi * xi)
    # The same averages of 1 are the bias corrections, which are 1 - beta^t after t steps.
    c1 = _update_moving_average(memory, "c1", beta1, 1)
    c2 = _update_moving_average(memory, "c2", beta2, 1)
    if nesterov:
        next_c1 = beta1 * c1 + (1 - beta1)
        mean = beta1 * m / next_c1 + (1 - beta1) * xi / c1
    else:
        mean = m / c1
    return mean / (sqrt(v / c2) + _ADAM_EPSILON)


@rule(needs="no penalties")
def adam(
    game: Oracle,
    z: Array,
    alpha: Array,
    memory: Memory,
    *,
    beta1: Decay = 0.9,
    beta2: Decay = 0.999,
    nesterov: bool = False,
) -> Symbolic:
    """Adam, with bias correction.

    Moving averages of xi and of its square, entry by entry, are divided by the same averages of 1.
    All four start at 0:

        m <- `beta1` m + (1 - `beta1`) xi;
        v <- `beta2` v + (1 - `beta2`) xi^2;
        c_1 <- `beta1` c_1 + 1 - `beta1`;
        c_2 <- `beta2` c_2 + 1 - `beta2`;
        g = m/c_1;
        u = g/(sqrt(v/c_2) + 1e-8);
        z <- P(z - alpha u).

    With `nesterov`, the corrected mean looks one step ahead:

        g = (`beta1` m)/(`beta1` c_1 + 1 - `beta1`) + ((1 - `beta1`) xi)/c_1.

    Source: Kingma and Ba 2015; Dozat 2016 for `nesterov`.
    """
    return z - alpha * _adam_direction(game.xi(z), memory, beta1, beta2, nesterov)


@rule(needs="no penalties")
def optimistic_adam(
    game: Oracle,
    z: Array,
    alpha: Array,
    memory: Memory,
    *,
    beta1: Decay = 0.9,
    beta2: Decay = 0.999,
    nesterov: bool = False,
    optimism: Number | None = None,
) -> Symbolic:
    """Adam with an optimistic correction, of strength alpha unless `optimism` is given.

    With the direction u of `adam`, a step is

        z <- P(z - alpha u - `optimism` (u - u_(k-1))).

    At first, u_(-1) is u_0.

    Source: Daskalakis et al. 2018.
    """
    u = _adam_direction(game.xi(z), memory, beta1, beta2, nesterov)
    previous_u = memory.recall("u", first=u)
    memory.keep("u", u)
    strength = alpha if optimism is None else optimism
    return z - alpha * u - strength * (u - previous_u)
