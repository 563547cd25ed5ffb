"""Rules that adjust the gradient with H, to damp rotation."""

from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import rule
from gamecli.algorithms.rules import Value
from gamecli.documents.types import Number
from gamecli.programs.vectors import rounding_of, solve, where


def _alignment(u: Value, v: Value) -> Value:
    """The sign of <u, v>, or 0 where that is zero within its rounding."""
    tie = rounding_of(abs(u * v).sum())
    return where(u @ v > tie, 1, where(u @ v < -tie, -1, 0))


@rule
def sga(game: Oracle, z: Value, alpha: Value, *, lambda_: Number | None = None) -> Value:
    """Symplectic gradient adjustment.

    z <- P(z - a(xi + lambda A^T xi)). Unless `lambda` fixes it, it is the sign of <xi, H^T xi> <A^T
    xi, H^T xi>. A factor that is zero to 1e-12 of its terms is a tie, and gives 1.

    Source: Balduzzi et al. 2018.
    """
    xi, H = game.xi(z), game.hessian(z)
    descent = H.T @ xi
    adjustment = (H - H.T).T @ xi / 2  # A^T xi
    if lambda_ is None:
        lambda_ = where(_alignment(xi, descent) * _alignment(adjustment, descent) < 0, -1, 1)
    return z - alpha * (xi + game.label("lambda", lambda_) * adjustment)


@rule
def co(game: Oracle, z: Value, alpha: Value, *, gamma: Number = 0.01) -> Value:
    """Consensus optimisation.

    z <- P(z - a(xi + `gamma` H^T xi)).

    Source: Mescheder, Nowozin and Geiger 2017.
    """
    xi, H = game.xi(z), game.hessian(z)
    return z - alpha * (xi + gamma * (H.T @ xi))


@rule
def hgd(game: Oracle, z: Value, alpha: Value) -> Value:
    """Hamiltonian gradient descent, on half the squared norm of xi.

    z <- P(z - a H^T xi).

    Source: Abernethy, Lai and Wibisono 2019.
    """
    return z - alpha * (game.hessian(z).T @ game.xi(z))


@rule
def lss(game: Oracle, z: Value, alpha: Value) -> Value:
    """Local symplectic surgery.

    z <- P(z - (a/2)(xi + H^T H^-1 xi)).

    Source: Mazumdar, Jordan and Sastry 2019.
    """
    xi, H = game.xi(z), game.hessian(z)
    return z - alpha * (xi + H.T @ solve(H, xi)) / 2
