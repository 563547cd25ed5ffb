"""Rules that pull towards the start, ever more weakly."""

from collections.abc import Mapping
from typing import Any

from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import Inner, rule
from gamecli.algorithms.rules import Value
from gamecli.documents.types import Number, Positive


@rule(projected=False)  # the base has projected
def halpern(game: Oracle, z: Value, alpha: Value, memory: Memory, *, base: Inner = "gd") -> Value:
    """Halpern's anchoring of any other rule.

    One step of `base` leads to w; z <- w + (z_0 - w)/(k + 2). The base keeps its memory.

    Source: Halpern 1967; Lieder 2021.
    """
    w = base(game, z, alpha, memory.within("base"))
    return w + (memory.recall("start", first=z) - w) / (game.k + 2)


def _check_eag(options: Mapping[str, Any], rates: list[float]) -> str | None:
    is_too_long = options["lipschitz"] and max(rates) * options["lipschitz"] >= 3 / 4
    return "EAG-V needs alpha * lipschitz < 3/4; lower alpha" if is_too_long else None


@rule(projected=False, check=_check_eag)
def eag(
    game: Oracle, z: Value, alpha: Value, memory: Memory, *, lipschitz: Positive | None = None
) -> Value:
    """Extra anchored gradient.

    u = z + (z_0 - z)/(k + 2); w = P(u - a xi(z)); z <- P(u - a xi(w)). That is EAG-C. With
    `lipschitz` L it is EAG-V: after step k, a <- a(1 - c/((k + 1)(k + 3)(1 - c))), where c =
    (aL)^2.

    Source: Yoon and Ryu 2021.
    """
    if lipschitz is not None:
        alpha = memory.recall("rate", first=alpha)
        c = (alpha * lipschitz) ** 2
        memory.keep("rate", alpha * (1 - c / ((game.k + 1) * (game.k + 3) * (1 - c))))
    u = z + (memory.recall("start", first=z) - z) / (game.k + 2)
    w = game.project(u - alpha * game.xi(z), alpha)
    return game.project(u - alpha * game.xi(w), alpha)


def _check_feg(options: Mapping[str, Any], rates: list[float]) -> str | None:
    return (
        "`rho` must be below alpha/2"
        if options["rho"] and options["rho"] >= min(rates) / 2
        else None
    )


@rule(needs="no constraints", check=_check_feg)
def feg(game: Oracle, z: Value, alpha: Value, memory: Memory, *, rho: Number = 0.0) -> Value:
    """Fast extragradient.

    u = z + (z_0 - z)/(k + 1); v = k/(k + 1) xi(z); w = u - (a - 2 `rho`) v; z <- u - a xi(w) + 2
    `rho` v. The paper's rho is minus this one.

    Source: Lee and Kim 2021.
    """
    u = z + (memory.recall("start", first=z) - z) / (game.k + 1)
    v = game.k / (game.k + 1) * game.xi(z)
    return u - alpha * game.xi(u - (alpha - 2 * rho) * v) + 2 * rho * v
