"""Rules that anticipate the others' moves, each at the rate of the player who makes it."""

from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import rule
from gamecli.algorithms.rules import Value
from gamecli.documents.types import NonNegative
from gamecli.programs.tracing.functions import join, minimum, solve, where
from gamecli.programs.tracing.operators import identity


def _look_ahead(game: Oracle, z: Value, alpha: Value, xi: Value) -> Value:
    """Return xi - H_o alpha xi."""
    off_diagonal = game.hessian(z)
    for i in game.players:
        off_diagonal[i, i] = 0
    return xi - off_diagonal @ (alpha * xi)


def _shaping(game: Oracle, z: Value, alpha: Value) -> Value:
    """Return alpha chi: how a player's variables change its loss through the others' steps."""
    H, parts = game.hessian(z), []
    for player, i in enumerate(game.players):
        stake = alpha * game.loss_gradient(player, z)
        stake[i] = 0
        parts.append(H[:, i].T @ stake)
    return join(*parts)


@rule(needs="no penalties")
def la(game: Oracle, z: Value, alpha: Value) -> Value:
    """LookAhead: descend where the others will be.

    z <- P(z - a G), with G = xi - H_o a xi.

    Source: Zhang and Lesser 2010.
    """
    return z - alpha * _look_ahead(game, z, alpha, game.xi(z))


@rule(needs="no penalties")
def lola(game: Oracle, z: Value, alpha: Value) -> Value:
    """Learning with opponent-learning awareness.

    z <- P(z - a(G - a chi)), with LookAhead's G. It needs losses.

    Source: Foerster et al. 2018.
    """
    return z - alpha * (_look_ahead(game, z, alpha, game.xi(z)) - _shaping(game, z, alpha))


@rule(needs="no penalties")
def sos(
    game: Oracle, z: Value, alpha: Value, *, a: NonNegative = 0.5, b: NonNegative = 0.5
) -> Value:
    """Stable opponent shaping, between LookAhead and LOLA.

    z <- P(z - a(G - p a chi)), with LookAhead's G and p = min(p1, p2). With s = <-a chi, G>, p1 is
    1 if s >= 0, else min(1, -`a` norm(G)^2/s). p2 is norm(xi)^2 if norm(xi) < `b`, else 1. It needs
    losses.

    Source: Letcher et al. 2019; the defaults are from the code of Letcher 2021.
    """
    xi = game.xi(z)
    ahead, shaping = _look_ahead(game, z, alpha, xi), _shaping(game, z, alpha)
    alignment = -(shaping @ ahead)
    p1 = where(alignment >= 0, 1, minimum(1, -a * (ahead @ ahead) / alignment))
    p2 = where(xi @ xi < b**2, xi @ xi, 1)
    return z - alpha * (ahead - game.label("p", minimum(p1, p2)) * shaping)


@rule(needs="no penalties")
def cgd(game: Oracle, z: Value, alpha: Value) -> Value:
    """Competitive gradient descent.

    z <- P(z - a(I + H_o a)^-1 xi). A singular system fails that run alone.

    Source: Schaefer and Anandkumar 2019.
    """
    xi, system = game.xi(z), game.hessian(z) * alpha
    for i in game.players:
        system[i, i] = identity(len(z[i]))
    return z - alpha * solve(system, xi)
