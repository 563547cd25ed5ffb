"""Rules that set their rates from the gradients that they have seen."""

from typing import Annotated

from pydantic import Field

from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import one_rate, rule
from gamecli.algorithms.rules import Value
from gamecli.documents.types import NonNegative, Number, Positive
from gamecli.programs.tracing.functions import join, maximum, minimum, sqrt, where
from gamecli.programs.tracing.norms import norm

_UpToGolden = Annotated[Number, Field(gt=1, le=1.6181)]


@rule(projected=False, check=one_rate)
def agraal(
    game: Oracle,
    z: Value,
    alpha: Value,
    memory: Memory,
    *,
    phi: _UpToGolden = 1.5,
    max_rate: Positive = 1e6,
) -> Value:
    """The adaptive golden ratio algorithm.

    z <- P(u - s xi(z)). At first s = a, u = z and theta = 1. Later, with s' the last s and q =
    norm(z - z_(k-1))/norm(xi(z) - xi(z_(k-1))): s = min((1/`phi` + 1/`phi`^2) s', `phi` theta
    q^2/(4 s'), `max_rate`); theta <- `phi` s/s'; u <- ((`phi` - 1) z + u)/`phi`.

    Source: Malitsky 2020.
    """
    xi, is_first = game.xi(z), memory.recall("steps", first=0) == 0
    last, theta = memory.recall("rate", first=alpha[0]), memory.recall("theta", first=1)
    change = norm(xi - memory.recall("xi", first=0 * z))
    local = phi * theta * (norm(z - memory.recall("z", first=z)) / change) ** 2 / (4 * last)
    rate = minimum((1 / phi + 1 / phi**2) * last, max_rate)
    rate = game.label(
        "rate", where(is_first, last, where((change > 0) & (local > 0), minimum(rate, local), rate))
    )
    u = ((phi - 1) * z + memory.recall("u", first=z)) / phi
    kept = {"steps": 1, "rate": rate, "theta": where(is_first, 1, phi * rate / last)}
    for name, value in (kept | {"xi": xi, "z": z, "u": u}).items():
        memory.keep(name, value)
    return game.project(u - rate * xi, rate)


def _sum_of_squares(memory: Memory, name: str, gradient: Value, initial: Value) -> Value:
    return memory.keep(name, memory.recall(name, first=initial) + gradient @ gradient)


@rule(projected=False)
def adagrad(
    game: Oracle,
    z: Value,
    alpha: Value,
    memory: Memory,
    *,
    initial: NonNegative = 1.0,
    separate: bool = False,
) -> Value:
    """AdaGrad-Norm.

    v <- v + norm(xi)^2, from `initial`; z <- P(z - a xi/sqrt(v)). With `separate`, each player has
    a v of its own.

    Source: Ward, Wu and Bottou 2019.
    """
    xi = game.xi(z)
    for i, part in enumerate(game.players if separate else [slice(None)]):
        v = _sum_of_squares(memory, f"v{i}", xi[part], initial)
        alpha[part] = alpha[part] / sqrt(where(v > 0, v, 1))
    return game.project(z - alpha * xi, alpha)


@rule(needs="two players", projected=False)
def tiada(
    game: Oracle,
    z: Value,
    alpha: Value,
    memory: Memory,
    *,
    power_x: Positive = 0.6,
    power_y: Positive = 0.4,
    initial: Positive = 1.0,
) -> Value:
    """Time-scale adaptive descent ascent.

    Each player's v grows by the squared norm of its gradient, from `initial`; x <- P(x - a
    xi_x/max(v_x, v_y)^`power_x`) and y <- P(y - a xi_y/v_y^`power_y`).

    Source: Li, Yang and He 2023.
    """
    (x, y), xi = game.players, game.xi(z)
    v_x, v_y = (_sum_of_squares(memory, f"v{i}", xi[own], initial) for i, own in enumerate((x, y)))
    rates = join(alpha[x] / maximum(v_x, v_y) ** power_x, alpha[y] / v_y**power_y)
    return game.project(z - rates * xi, rates)
