"""Forward-backward-forward steps, and the search for their rate."""

from collections.abc import Mapping
from typing import Any

from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import Shrinking, one_rate, rule
from gamecli.algorithms.rules import Value
from gamecli.documents.types import Number, Positive
from gamecli.programs.tracing.functions import where
from gamecli.programs.tracing.norms import norm

_TIE = 1 + 1e-9  # on a rotation the first trial is an exact tie, which rounding must not decide


def _trial(game: Oracle, z: Value, xi: Value, rate: Value) -> tuple[Value, Value]:
    """w - z, and how xi changes on the way."""
    w = game.project(z - rate * xi, rate)
    return w - z, game.xi(w) - xi


def _search(game: Oracle, z: Value, first: Value, nu: Value, tau: Value) -> tuple[Value, Value]:
    """w - z and d, at the first rate that is short enough."""
    xi = game.xi(z)

    def attempt(rate: Value) -> Value:
        move, change = _trial(game, z, xi, rate)
        is_short = rate * norm(change) <= _TIE * nu * norm(move)
        return is_short, rate * tau, (rate, move, move - rate * change)

    rate, move, d = game.loop(attempt, first)
    game.label("rate", rate)
    return move, d


def _check(options: Mapping[str, Any], rates: list[float]) -> str | None:
    return one_rate(options, rates) if options["line_search"] else None


@rule(projected=False, check=_check)
def fbf(
    game: Oracle,
    z: Value,
    alpha: Value,
    *,
    ratio: Positive = 1.0,
    line_search: bool = False,
    nu: Positive = 0.99,
    tau: Shrinking = 0.5,
) -> Value:
    """Forward-backward-forward; a ratio below 1 is CEG+.

    w = P(z - a xi(z)); d = w - z - a(xi(w) - xi(z)); z <- z + `ratio` d. With `line_search`, each
    step takes the first s of a, a `tau`, a `tau`^2, ... with s norm(xi(w) - xi(z)) <= `nu` norm(w -
    z), on one sample, and fails after 60.

    Source: Tseng 2000; Pethick et al. 2022.
    """
    if line_search:
        return z + ratio * _search(game.sample(), z, alpha[0], nu, tau)[1]
    move, change = _trial(game, z, game.xi(z), alpha)
    return z + ratio * (move - alpha * change)


@rule(projected=False, check=one_rate)
def curvature_eg(
    game: Oracle,
    z: Value,
    alpha: Value,
    *,
    nu: Positive = 0.99,
    tau: Shrinking = 0.5,
    ratio: Positive = 1.0,
    margin: Number = 0.495,
) -> Value:
    """CurvatureEG+, whose rate follows the local curvature.

    `fbf`'s search, from `nu` over the spectral norm of H, or from a if H = 0; z <- z + `ratio` (<w
    - z, d>/norm(d)^2 - `margin`) d. The authors' figures draw w, and the record here is z.

    Source: Pethick et al. 2022.
    """
    game = game.sample()
    curvature = norm(game.hessian(z), 2)
    move, d = _search(game, z, where(curvature == 0, alpha[0], nu / curvature), nu, tau)
    size = norm(d)
    return where(size == 0, z, z + ratio * ((move / size) @ (d / size) - margin) * d)
