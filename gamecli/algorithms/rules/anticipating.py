"""Anticipating the opponents.

In these rules each player anticipates the others' moves, each at the rate of the player who makes
it.
"""

from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import rule
from gamecli.algorithms.rules import Symbolic
from gamecli.documents.types import NonNegative
from gamecli.programs.tracing.arrays import Array
from gamecli.programs.tracing.functions import join, minimum, solve, where
from gamecli.programs.tracing.operators import identity


def _look_ahead_gradient(game: Oracle, z: Array, alpha: Array, xi: Array) -> Symbolic:
    """Return each player's gradient after the others' gradient steps from z, to first order.

    That is xi - H_o (alpha xi), where xi is the simultaneous gradient at z, and H_o is its
    Jacobian with each player's diagonal block set to zero.
    """
    off_diagonal = game.hessian(z)
    for part in game.players:
        off_diagonal[part, part] = 0
    return xi - off_diagonal @ (alpha * xi)


def _shaping_term(game: Oracle, z: Array, alpha: Array) -> Array:
    """Return LOLA's opponent-shaping term alpha chi, a vector like z.

    Player i's part is the sum over the other players j of H_ji^T (alpha_j grad_j L_i). That is
    how fast i's variables lower its loss L_i through their effect on the others' gradient steps.
    """
    H = game.hessian(z)
    terms = []
    for player, part in enumerate(game.players):
        scaled_gradient = alpha * game.loss_gradient(player, z)
        scaled_gradient[part] = 0  # Only the other players' variables count.
        terms.append(H[:, part].T @ scaled_gradient)
    return join(*terms)


@rule(needs="no penalties")
def la(game: Oracle, z: Array, alpha: Array) -> Symbolic:
    """LookAhead: descend where the others will be.

    With H_o for the blocks of H between different players, a step is

        G = xi - H_o alpha xi;
        z <- P(z - alpha G).

    Source: Zhang and Lesser 2010.
    """
    return z - alpha * _look_ahead_gradient(game, z, alpha, game.xi(z))


@rule(needs="no penalties")
def lola(game: Oracle, z: Array, alpha: Array) -> Symbolic:
    """Learning with opponent-learning awareness.

    LookAhead's direction G gains the shaping term chi, by which a player steers the others' steps:

        G = xi - H_o alpha xi;
        z <- P(z - alpha (G - alpha chi)).

    This rule needs the game's losses.

    Source: Foerster et al. 2018.
    """
    G = _look_ahead_gradient(game, z, alpha, game.xi(z))
    return z - alpha * (G - _shaping_term(game, z, alpha))


@rule(needs="no penalties")
def sos(
    game: Oracle, z: Array, alpha: Array, *, a: NonNegative = 0.5, b: NonNegative = 0.5
) -> Symbolic:
    """Stable opponent shaping, between LookAhead and LOLA.

    The shaping term chi of `lola` gets a weight p. The bound p_1 keeps the step aligned with
    LookAhead's direction G, and p_2 fades the shaping near a critical point:

        G = xi - H_o alpha xi;
        s = -<alpha chi, G>;
        p_1 = min(1, -(`a` norm(G)^2)/s) if s < 0, else 1;
        p_2 = norm(xi)^2 if norm(xi) < `b`, else 1;
        p = min(p_1, p_2);
        z <- P(z - alpha (G - p alpha chi)).

    This rule needs the game's losses.

    Source: Letcher et al. 2019; the defaults are from the code of Letcher 2021.
    """
    xi = game.xi(z)
    G = _look_ahead_gradient(game, z, alpha, xi)
    shaping = _shaping_term(game, z, alpha)  # alpha chi
    s = -(shaping @ G)
    p1 = where(s >= 0, 1, minimum(1, -a * (G @ G) / s))
    p2 = where(xi @ xi < b**2, xi @ xi, 1)
    p = game.label("p", minimum(p1, p2))
    return z - alpha * (G - p * shaping)


@rule(needs="no penalties")
def cgd(game: Oracle, z: Array, alpha: Array) -> Symbolic:
    """Competitive gradient descent.

    With H_o for the blocks of H between different players, a step is

        z <- P(z - alpha (I + H_o alpha)^-1 xi).

    A singular system fails that run alone.

    Source: Schaefer and Anandkumar 2019.
    """
    xi = game.xi(z)
    system = game.hessian(z) * alpha  # Each column is scaled by its variable's rate.
    for part in game.players:
        system[part, part] = identity(len(z[part]))
    return z - alpha * solve(system, xi)
