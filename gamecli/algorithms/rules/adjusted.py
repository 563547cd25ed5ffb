"""Rules that adjust the gradient with H, to damp rotation."""

from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import rule
from gamecli.algorithms.rules import Value
from gamecli.documents.types import Number
from gamecli.programs.tracing.functions import rounding_of, solve, where


def _alignment(u: Value, v: Value) -> Value:
    """The sign of <u, v>, or 0 where that is zero within its rounding."""
    tie = rounding_of(abs(u * v).sum())
    return where(u @ v > tie, 1, where(u @ v < -tie, -1, 0))


def _xi_and_hamiltonian_gradient(game: Oracle, z: Value) -> tuple[Value, Value]:
    """Return xi and H^T xi. The product is biased if its two factors share a sample."""
    xi, H = game.xi(z), game.hessian(z)
    if not game.model.sampled:
        return xi, H.T @ xi
    other_xi, other_H = game.xi(z), game.hessian(z)
    return (xi + other_xi) / 2, (H.T @ other_xi + other_H.T @ xi) / 2


@rule(needs="no penalties")
def sga(game: Oracle, z: Value, alpha: Value, *, lambda_: Number | None = None) -> Value:
    """Symplectic gradient adjustment.

    z <- P(z - a(xi + lambda A^T xi)). Unless `lambda` fixes it, it is the sign of <xi, H^T xi> <A^T
    xi, H^T xi>. A factor that is zero to 1e-12 of its terms is a tie, and gives 1.

    Source: Balduzzi et al. 2018, who add 0.1 before they take the sign; this sign is that of
    Letcher 2021.
    """
    xi, H = game.xi(z), game.hessian(z)
    hamiltonian_gradient = H.T @ xi
    adjustment = (H - H.T).T @ xi / 2  # A^T xi
    if lambda_ is None:
        lambda_ = where(
            _alignment(xi, hamiltonian_gradient) * _alignment(adjustment, hamiltonian_gradient) < 0,
            -1,
            1,
        )
    return z - alpha * (xi + game.label("lambda", lambda_) * adjustment)


@rule(needs="no penalties")
def co(game: Oracle, z: Value, alpha: Value, *, gamma: Number = 0.01) -> Value:
    """Consensus optimisation.

    z <- P(z - a(xi + `gamma` H^T xi)). On a sampled game it takes two samples, and pairs each one's
    H with the other's xi.

    Source: Mescheder, Nowozin and Geiger 2017; the default is from Letcher 2021; Loizou et al. 2021
    on samples.
    """
    xi, hamiltonian_gradient = _xi_and_hamiltonian_gradient(game, z)
    return z - alpha * (xi + gamma * hamiltonian_gradient)


@rule(needs="no penalties")
def hgd(game: Oracle, z: Value, alpha: Value) -> Value:
    """Hamiltonian gradient descent, on half the squared norm of xi.

    z <- P(z - a H^T xi). On a sampled game it takes two samples, as `co` does.

    Source: Abernethy, Lai and Wibisono 2019; Loizou et al. 2020 on samples.
    """
    return z - alpha * _xi_and_hamiltonian_gradient(game, z)[1]


@rule(needs="no penalties")
def lss(game: Oracle, z: Value, alpha: Value) -> Value:
    """Local symplectic surgery.

    z <- P(z - (a/2)(xi + H^T H^-1 xi)).

    Source: Mazumdar, Jordan and Sastry 2019, in a one-step form; their method has two time scales.
    """
    xi, H = game.xi(z), game.hessian(z)
    return z - alpha * (xi + H.T @ solve(H, xi)) / 2
