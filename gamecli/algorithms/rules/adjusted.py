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
    """Symplectic gradient adjustment."""
    xi, H = game.xi(z), game.hessian(z)
    descent = H.T @ xi
    adjustment = (H - H.T).T @ xi / 2  # A^T xi
    if lambda_ is None:
        lambda_ = where(_alignment(xi, descent) * _alignment(adjustment, descent) < 0, -1, 1)
    return z - alpha * (xi + game.label("lambda", lambda_) * adjustment)


@rule
def co(game: Oracle, z: Value, alpha: Value, *, gamma: Number = 0.01) -> Value:
    """Consensus optimisation."""
    xi, H = game.xi(z), game.hessian(z)
    return z - alpha * (xi + gamma * (H.T @ xi))


@rule
def hgd(game: Oracle, z: Value, alpha: Value) -> Value:
    """Hamiltonian gradient descent, on half the squared norm of xi."""
    return z - alpha * (game.hessian(z).T @ game.xi(z))


@rule
def lss(game: Oracle, z: Value, alpha: Value) -> Value:
    """Local symplectic surgery."""
    xi, H = game.xi(z), game.hessian(z)
    return z - alpha * (xi + H.T @ solve(H, xi)) / 2
