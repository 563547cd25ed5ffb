"""Anchored methods.

These rules pull the iterate towards the start z_0, ever more weakly.
"""

from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import Inner, rule
from gamecli.algorithms.rules import OptionValues, Symbolic
from gamecli.documents.types import Number, Positive
from gamecli.programs.tracing.arrays import Array


@rule(projected=False)  # The base rule has projected its own step.
def halpern(
    game: Oracle, z: Array, alpha: Array, memory: Memory, *, base: Inner = "gd"
) -> Symbolic:
    """Halpern's anchoring of any other rule.

    One step of the rule `base` leads from z to w, and then

        z <- w + (z_0 - w)/(k + 2).

    The base keeps its memory.

    Source: Halpern 1967; Lieder 2021.
    """
    w = base(game, z, alpha, memory.within("base"))
    return w + (memory.recall("start", first=z) - w) / (game.k + 2)


def _check_eag(options: OptionValues, rates: list[float]) -> str | None:
    """Return an error message if a rate is too large for EAG-V, and otherwise None.

    EAG-V is the variant of the extra anchored gradient rule that the option `lipschitz` selects.
    """
    lipschitz = options["lipschitz"]
    if lipschitz and max(rates) * lipschitz >= 3 / 4:
        return "EAG-V needs alpha * lipschitz < 3/4; lower alpha"
    return None


@rule(projected=False, check=_check_eag)
def eag(
    game: Oracle, z: Array, alpha: Array, memory: Memory, *, lipschitz: Positive | None = None
) -> Symbolic:
    """Extra anchored gradient.

        u = z + (z_0 - z)/(k + 2);
        w = P(u - alpha xi(z));
        z <- P(u - alpha xi(w)).

    That is EAG-C, whose rate is constant. With `lipschitz` it is EAG-V, whose rate falls after step
    k:

        c = (alpha `lipschitz`)^2;
        alpha <- alpha (1 - c/((k + 1) (k + 3) (1 - c))).

    Source: Yoon and Ryu 2021.
    """
    if lipschitz is not None:
        alpha = memory.recall("rate", first=alpha)
        c = (alpha * lipschitz) ** 2
        memory.keep("rate", alpha * (1 - c / ((game.k + 1) * (game.k + 3) * (1 - c))))
    u = z + (memory.recall("start", first=z) - z) / (game.k + 2)
    w = game.project(u - alpha * game.xi(z), alpha)
    return game.project(u - alpha * game.xi(w), alpha)


def _check_feg(options: OptionValues, rates: list[float]) -> str | None:
    """Return an error message if fast extragradient's `rho` is too large, and otherwise None.

    The rule looks ahead at the rate alpha - 2 rho, which must be positive for every player.
    """
    rho = options["rho"]
    if rho and rho >= min(rates) / 2:
        return "`rho` must be below alpha/2"
    return None


@rule(needs="no constraints", check=_check_feg)
def feg(game: Oracle, z: Array, alpha: Array, memory: Memory, *, rho: Number = 0.0) -> Symbolic:
    """Fast extragradient.

        u = z + (z_0 - z)/(k + 1);
        v = (k/(k + 1)) xi(z);
        w = u - (alpha - 2 `rho`) v;
        z <- u - alpha xi(w) + 2 `rho` v.

    The paper's rho is minus this one.

    Source: Lee and Kim 2021.
    """
    u = z + (memory.recall("start", first=z) - z) / (game.k + 1)
    v = game.k / (game.k + 1) * game.xi(z)
    w = u - (alpha - 2 * rho) * v
    return u - alpha * game.xi(w) + 2 * rho * v
