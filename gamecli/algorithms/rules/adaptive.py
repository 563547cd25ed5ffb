"""Adaptive rates.

These rules set their rates from the gradients that they have seen.
"""

from typing import Annotated

from pydantic import Field

from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import one_rate, rule
from gamecli.algorithms.rules import Scalar, Symbolic
from gamecli.documents.types import NonNegative, Number, Positive
from gamecli.programs.tracing.arrays import Array
from gamecli.programs.tracing.functions import join, maximum, minimum, sqrt, where
from gamecli.programs.tracing.norms import norm

# A number above 1 and at most the golden ratio, which is rounded up here.
_UpToGoldenRatio = Annotated[Number, Field(gt=1, le=1.6181)]


@rule(projected=False, check=one_rate)
def agraal(
    game: Oracle,
    z: Array,
    alpha: Array,
    memory: Memory,
    *,
    phi: _UpToGoldenRatio = 1.5,
    max_rate: Positive = 1e6,
) -> Symbolic:
    """The adaptive golden ratio algorithm.

    The first step has the rate alpha for s_0, and leaves theta at 1 and u at z_0. Each later step
    first updates

        q = norm(z - z_(k-1))/norm(xi(z) - xi(z_(k-1)));
        s_k = min((1/`phi` + 1/`phi`^2) s_(k-1), (`phi` theta q^2)/(4 s_(k-1)), `max_rate`);
        theta <- (`phi` s_k)/s_(k-1);
        u <- ((`phi` - 1) z + u)/`phi`.

    The bound with q is left out if q is zero or undefined. Every step ends with

        z <- P(u - s_k xi(z)).

    Source: Malitsky 2020.
    """
    xi = game.xi(z)
    is_first_step = memory.recall("steps", first=0) == 0
    previous_rate = memory.recall("rate", first=alpha[0])
    theta = memory.recall("theta", first=1)
    xi_change = norm(xi - memory.recall("xi", first=0 * z))
    q = norm(z - memory.recall("z", first=z)) / xi_change

    local_bound = phi * theta * q**2 / (4 * previous_rate)
    growth_bound = minimum((1 / phi + 1 / phi**2) * previous_rate, max_rate)
    has_local_bound = (xi_change > 0) & (local_bound > 0)
    adapted_rate = where(has_local_bound, minimum(growth_bound, local_bound), growth_bound)
    rate = game.label("rate", where(is_first_step, previous_rate, adapted_rate))
    u = ((phi - 1) * z + memory.recall("u", first=z)) / phi

    memory.keep("steps", 1)  # This only tells the first step from the later ones.
    memory.keep("rate", rate)
    memory.keep("theta", where(is_first_step, 1, phi * rate / previous_rate))
    memory.keep("xi", xi)
    memory.keep("z", z)
    memory.keep("u", u)
    return game.project(u - rate * xi, rate)


def _accumulate_squared_norm(
    memory: Memory, name: str, gradient: Array, initial: Scalar
) -> Symbolic:
    """Add the gradient's squared norm to the running sum in the memory `name`, and return the sum.

    Before the first step, the sum is `initial`.
    """
    return memory.keep(name, memory.recall(name, first=initial) + gradient @ gradient)


@rule(projected=False)
def adagrad(
    game: Oracle,
    z: Array,
    alpha: Array,
    memory: Memory,
    *,
    initial: NonNegative = 1.0,
    separate: bool = False,
) -> Symbolic:
    """AdaGrad-Norm.

        v <- v + norm(xi)^2;
        z <- P(z - (alpha xi)/sqrt(v)).

    The sum v starts at `initial`. With `separate`, each player has a v of its own.

    Source: Ward, Wu and Bottou 2019.
    """
    xi = game.xi(z)
    parts = game.players if separate else [slice(None)]
    for i, part in enumerate(parts):
        v = _accumulate_squared_norm(memory, f"v{i}", xi[part], initial)
        # While the sum is 0, so is the gradient, and the step must not be 0/0.
        alpha[part] = alpha[part] / sqrt(where(v > 0, v, 1))
    return game.project(z - alpha * xi, alpha)


@rule(needs="two players", projected=False)
def tiada(
    game: Oracle,
    z: Array,
    alpha: Array,
    memory: Memory,
    *,
    power_x: Positive = 0.6,
    power_y: Positive = 0.4,
    initial: Positive = 1.0,
) -> Symbolic:
    """Time-scale adaptive descent ascent.

        v_x <- v_x + norm(xi_x)^2;
        v_y <- v_y + norm(xi_y)^2;
        x <- P(x - (alpha xi_x)/max(v_x, v_y)^`power_x`);
        y <- P(y - (alpha xi_y)/v_y^`power_y`).

    Both sums start at `initial`, and both players move at once.

    Source: Li, Yang and He 2023.
    """
    x, y = game.players
    xi = game.xi(z)
    v_x = _accumulate_squared_norm(memory, "v0", xi[x], initial)
    v_y = _accumulate_squared_norm(memory, "v1", xi[y], initial)
    rates = join(alpha[x] / maximum(v_x, v_y) ** power_x, alpha[y] / v_y**power_y)
    return game.project(z - rates * xi, rates)
