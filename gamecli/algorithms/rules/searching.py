"""Forward-backward-forward methods.

These rules take one projected step, and correct it by the change in xi along the way. They can
search for their rate by backtracking.
"""

from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import Shrinking, one_rate, rule
from gamecli.algorithms.rules import OptionValues, Scalar, Symbolic
from gamecli.documents.types import Number, Positive
from gamecli.programs.ir.nodes import Node
from gamecli.programs.tracing.arrays import Array
from gamecli.programs.tracing.functions import where
from gamecli.programs.tracing.norms import norm

# The line search relaxes its bound by this factor. On a rotation the first trial is an exact tie,
# which rounding must not decide.
_TIE_SLACK = 1 + 1e-9


def _trial_step(game: Oracle, z: Array, xi: Array, rate: Array | Node) -> tuple[Array, Array]:
    """Take a projected gradient step from z to w, and return w - z and xi(w) - xi(z).

    The argument `xi` is the simultaneous gradient at z.
    """
    w = game.project(z - rate * xi, rate)
    return w - z, game.xi(w) - xi


def _line_search(
    game: Oracle, z: Array, first_rate: Node, nu: Scalar, tau: Scalar
) -> tuple[Array, Array]:
    """Backtrack to a rate s for the step w = P(z - s xi(z)), and return w - z and the direction d.

    The rate starts at `first_rate`, and is multiplied by `tau` until s norm(xi(w) - xi(z)) is at
    most nu norm(w - z). The forward-backward-forward direction is d = w - z - s (xi(w) - xi(z)).
    The chosen rate is labelled "rate", so that a config can measure it.
    """
    xi = game.xi(z)

    def try_rate(rate: Node) -> tuple[Node, Node, tuple[Node, Array, Array]]:
        """Test one rate of the backtracking line search, as a pass of `game.loop`.

        Return whether the rate is small enough, the rate to try next, and the search's result if
        it ends here: the rate, the move w - z and the forward-backward-forward direction.
        """
        move, xi_change = _trial_step(game, z, xi, rate)
        is_small_enough = rate * norm(xi_change) <= _TIE_SLACK * nu * norm(move)
        return is_small_enough, rate * tau, (rate, move, move - rate * xi_change)

    rate, move, d = game.loop(try_rate, first_rate)
    game.label("rate", rate)
    return move, d


def _check_fbf(options: OptionValues, rates: list[float]) -> str | None:
    """Return an error message if `fbf` has both a line search and a rate for each player.

    The search finds one rate for all the players. None means that the settings are usable.
    """
    if options["line_search"]:
        return one_rate(options, rates)
    return None


@rule(projected=False, check=_check_fbf)
def fbf(
    game: Oracle,
    z: Array,
    alpha: Array,
    *,
    ratio: Positive = 1.0,
    line_search: bool = False,
    nu: Positive = 0.99,
    tau: Shrinking = 0.5,
) -> Symbolic:
    """Forward-backward-forward; a ratio below 1 is CEG+.

        w = P(z - s xi(z));
        d = w - z - s (xi(w) - xi(z));
        z <- z + `ratio` d.

    The rate s is alpha. With `line_search`, each step starts from alpha and multiplies s by `tau`
    until

        s norm(xi(w) - xi(z)) <= `nu` norm(w - z).

    The search is on one sample, and the run fails after 60 trials.

    Source: Tseng 2000; Pethick et al. 2022.
    """
    if line_search:
        _, d = _line_search(game.sample(), z, alpha[0], nu, tau)
    else:
        move, xi_change = _trial_step(game, z, game.xi(z), alpha)
        d = move - alpha * xi_change
    return z + ratio * d


@rule(projected=False, check=one_rate)
def curvature_eg(
    game: Oracle,
    z: Array,
    alpha: Array,
    *,
    nu: Positive = 0.99,
    tau: Shrinking = 0.5,
    ratio: Positive = 1.0,
    margin: Number = 0.495,
) -> Symbolic:
    """CurvatureEG+, whose rate follows the local curvature.

    The line search of `fbf` gives w and d. Its first rate s comes from the spectral norm of H, or
    is alpha if H is zero:

        s = `nu`/norm(H)_2;
        z <- z + `ratio` (<w - z, d>/norm(d)^2 - `margin`) d.

    If d is zero, z stays. The authors' figures draw w, and the record here is z.

    Source: Pethick et al. 2022.
    """
    game = game.sample()
    curvature = norm(game.hessian(z), 2)
    first_rate = where(curvature == 0, alpha[0], nu / curvature)
    move, d = _line_search(game, z, first_rate, nu, tau)
    d_norm = norm(d)
    # Each factor is divided by the norm, whose square could overflow or underflow.
    coefficient = (move / d_norm) @ (d / d_norm) - margin
    return where(d_norm == 0, z, z + ratio * coefficient * d)
