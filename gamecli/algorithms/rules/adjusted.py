"""Gradient adjustments.

These rules adjust the gradient with the game Hessian H, to damp rotation.
"""

from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import rule
from gamecli.algorithms.rules import Symbolic
from gamecli.documents.types import Number
from gamecli.programs.tracing.arrays import Array
from gamecli.programs.tracing.functions import solve, tie_tolerance, where


def _sign_of_inner_product(u: Array, v: Array) -> Symbolic:
    """Return the sign of <u, v>, or 0 where that is no larger than its rounding error may be."""
    tolerance = tie_tolerance(abs(u * v).sum())
    return where(u @ v > tolerance, 1, where(u @ v < -tolerance, -1, 0))


def _xi_and_hamiltonian_gradient(game: Oracle, z: Array) -> tuple[Array, Array]:
    """Return the simultaneous gradient xi at z, and H^T xi, the gradient of norm(xi)^2/2.

    On a sampled game, the product would be biased if its two factors shared a sample. So both
    results are means over two samples, and each sample's H multiplies the other's xi.
    """
    xi = game.xi(z)
    H = game.hessian(z)
    if not game.model.sampled:
        return xi, H.T @ xi
    # Each call of `xi` draws a new sample, which the next `hessian` at that point shares.
    second_xi = game.xi(z)
    second_H = game.hessian(z)
    return (xi + second_xi) / 2, (H.T @ second_xi + second_H.T @ xi) / 2


@rule(needs="no penalties")
def sga(game: Oracle, z: Array, alpha: Array, *, lambda_: Number | None = None) -> Symbolic:
    """Symplectic gradient adjustment.

    With the antisymmetric part of H, a step is

        A = (H - H^T)/2;
        z <- P(z - alpha (xi + lambda A^T xi)).

    Unless the option `lambda` fixes it, the weight is

        lambda = sign(<xi, H^T xi> <A^T xi, H^T xi>).

    A factor that is zero to within 1e-12 of the size of its terms is a tie, and then lambda is 1.

    Source: Balduzzi et al. 2018, who add 0.1 before they take the sign; this sign is that of
    Letcher 2021.
    """
    xi = game.xi(z)
    H = game.hessian(z)
    hamiltonian_gradient = H.T @ xi
    adjustment = (H - H.T).T @ xi / 2  # A^T xi
    if lambda_ is None:
        xi_sign = _sign_of_inner_product(xi, hamiltonian_gradient)
        adjustment_sign = _sign_of_inner_product(adjustment, hamiltonian_gradient)
        lambda_ = where(xi_sign * adjustment_sign < 0, -1, 1)
    return z - alpha * (xi + game.label("lambda", lambda_) * adjustment)


@rule(needs="no penalties")
def co(game: Oracle, z: Array, alpha: Array, *, gamma: Number = 0.01) -> Symbolic:
    """Consensus optimisation.

        z <- P(z - alpha (xi + `gamma` H^T xi)).

    On a sampled game it takes two samples, and pairs each one's H with the other's xi.

    Source: Mescheder, Nowozin and Geiger 2017; the default is from Letcher 2021; Loizou et al. 2021
    on samples.
    """
    xi, hamiltonian_gradient = _xi_and_hamiltonian_gradient(game, z)
    return z - alpha * (xi + gamma * hamiltonian_gradient)


@rule(needs="no penalties")
def hgd(game: Oracle, z: Array, alpha: Array) -> Symbolic:
    """Hamiltonian gradient descent, on half the squared norm of xi.

        z <- P(z - alpha H^T xi).

    On a sampled game it takes two samples, as `co` does.

    Source: Abernethy, Lai and Wibisono 2019; Loizou et al. 2020 on samples.
    """
    _, hamiltonian_gradient = _xi_and_hamiltonian_gradient(game, z)
    return z - alpha * hamiltonian_gradient


@rule(needs="no penalties")
def lss(game: Oracle, z: Array, alpha: Array) -> Symbolic:
    """Local symplectic surgery.

        z <- P(z - (alpha/2) (xi + H^T H^-1 xi)).

    Source: Mazumdar, Jordan and Sastry 2019, in a one-step form; their method has two time scales.
    """
    xi = game.xi(z)
    H = game.hessian(z)
    return z - alpha * (xi + H.T @ solve(H, xi)) / 2
