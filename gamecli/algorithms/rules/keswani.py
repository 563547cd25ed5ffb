"""The algorithm of Keswani, Mangoubi, Sachdeva and Vishnoi (arXiv 2006.12376).

Its nested loops are a state machine: each step is one ascent step, or one verdict and proposal.
"""

from collections.abc import Mapping
from typing import Any

from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import Inner, rule
from gamecli.algorithms.rules import Value
from gamecli.documents.types import Natural, NonNegative, Positive
from gamecli.programs.tracing.functions import exp, join, minimum, norm, rounding_of, where


def _check(options: Mapping[str, Any], rates: list[float]) -> str | None:
    if options["ascent"].rule.name not in ("gd", "momentum", "adam"):
        return "`ascent` must be gd, momentum or adam"
    if options["lipschitz"] and 2 * rates[-1] * options["lipschitz"] >= 1:
        return "the growing tolerance needs 2 * alpha * lipschitz < 1; lower one of them"
    return None


@rule(needs="minmax", projected=False, check=_check)
def keswani(
    game: Oracle,
    z: Value,
    alpha: Value,
    memory: Memory,
    *,
    epsilon: Positive = 0.001,
    sigma: Positive = 0.5,
    margin: NonNegative = 0.03,
    temperature: NonNegative = 0.0,
    max_rejections: Natural = 20,
    lipschitz: Positive | None = None,
    value_noise: NonNegative | None = None,
    ascent: Inner = "gd",
) -> Value:
    """Random proposals for the minimiser, each answered by a full ascent of the maximiser.

    Propose x + `sigma` times a standard normal, ascend in y until norm(grad_y f) <= `epsilon`, and
    accept if f fell by over `margin`.

    Source: Keswani, Mangoubi, Sachdeva and Vishnoi 2022.
    """
    x, y = game.players
    c = 1 if lipschitz is None else 1 - 2 * alpha[-1] * lipschitz
    tolerance = memory.recall("tolerance", first=epsilon if lipschitz is None else epsilon / 2 / c)
    best, best_value = memory.recall("best", first=z), memory.recall("value", first=0)
    proposals, rejections = (
        memory.recall("proposals", first=0),
        memory.recall("rejections", first=0),
    )

    game = game.sample()  # the test for a top, the ascent and the value are all on one sample
    maximiser, ascent_memory = game.alone(1), memory.within("ascent")
    slope = maximiser.xi(z)
    if game.model.is_projected:
        slope = (z - maximiser.project(z - alpha * slope)) / alpha
    at_top = norm(slope[y]) <= tolerance
    climbed = ascent(maximiser, z, alpha, ascent_memory)
    ascent_memory.forget(when=at_top)

    value = game.losses(z)[0] + (0 if value_noise is None else value_noise * game.normal(1)[0])
    lucky = game.uniform() < exp(-proposals / temperature)
    has_fallen = best_value - value > margin + rounding_of(abs(value))
    accept = at_top & ((proposals == 0) | has_fallen | lucky)
    reject = at_top & ~accept
    stop = reject & (rejections >= max_rejections)
    game.accept(accept)
    game.reject(reject)
    game.stop(stop)

    best = memory.keep("best", where(accept, z, best))
    memory.keep("value", where(accept, value, best_value))
    memory.keep("tolerance", where(accept, minimum(tolerance / c**2, 1e300), tolerance))
    memory.keep("rejections", where(accept, 0, rejections + reject))
    memory.keep("proposals", proposals + (at_top & ~stop))
    proposal = join(best[x] + sigma * game.normal(len(z[x])), best[y])
    return where(at_top, where(stop, best, game.project(proposal, 0)), climbed)
