"""Quadratic forms that fall under linear maps. Floats suggest them, and balls check them."""

from collections.abc import Iterator, Sequence

import numpy as np
from flint import arb, arb_mat

from gamecli.exact.matrices import Matrix, identity, is_positive, midpoints
from gamecli.numeric import Floats
from gamecli.proofs import sdp

# A Lyapunov equation has the square of this many unknowns.
_LARGEST, _LARGEST_SDP = 50, 10
_DOUBLINGS = 40
_THIN = 300  # A form is thin if its longest axis is this many times its shortest.


def attracts(
    changes: Sequence[Matrix], discrete: bool, starts: Matrix | None = None
) -> bool | None:
    """Return whether 0 attracts under u <- u + E u, or du/dt = E u, for any switching of E.

    The proof is a quadratic form that falls under every E in `changes`. If it is positive, 0
    attracts. If it is negative somewhere, those points move away, by Chetaev's argument. If the
    columns of `starts` span the only u that can be started from, it must be negative where those
    lead.
    """
    floats = [midpoints(change) for change in changes]
    size = len(floats[0])
    if size > _LARGEST or not np.isfinite(floats).all():
        return None
    guesses = floats if len(floats) == 1 else [np.mean(floats, axis=0), *floats]
    for guess in guesses:
        spectrum = np.linalg.eigvals(guess)
        growth = (2 * spectrum.real + discrete * abs(spectrum) ** 2).max()
        # Discounting the form keeps its equation regular beside a neutral eigenvalue.
        discount = 0.618 * max(float(growth), 0.0) / len(floats) ** 2
        for form in (_lyapunov_form(guess, discount, discrete), np.eye(size) * -np.sign(growth)):
            p = arb_mat((form + form.T).tolist())
            falls = (
                p * arb(discount)
                - e.transpose() * p
                - p * e
                - e.transpose() * p * e * int(discrete)
                for e in changes
            )
            if all(is_positive(fall) for fall in falls):
                positive = is_positive(p)
                if positive and discount == 0:
                    return True
                if positive is False and (starts is None or _reaches(p, changes, starts)):
                    return False
    return None


def _reaches(form: Matrix, changes: Sequence[Matrix], starts: Matrix) -> bool:
    """Return whether the form is negative at one of the starts, or later on a run from one."""
    steps = identity(form.nrows()) + changes[0]
    for _ in range(_DOUBLINGS if len(changes) == 1 else 1):
        if is_positive(starts.transpose() * form * starts) is False:
            return True
        starts, steps = steps * starts, steps * steps
    return False


def _lyapunov_form(change: Floats, discount: float, discrete: bool) -> Floats:
    """Solve Lyapunov's equation with a discount, or return zeros if it is singular."""
    size, e = len(change), change.T
    one = np.eye(size)
    operator = (
        discount * np.eye(size**2) - np.kron(e, one) - np.kron(one, e) - discrete * np.kron(e, e)
    )
    try:
        return np.asarray(
            np.nan_to_num(np.linalg.solve(operator, one.ravel())).reshape(size, size) / 4
        )
    except np.linalg.LinAlgError:
        return np.zeros((size, size))


def lyapunov_form(step: Floats, rate: float) -> Floats:
    """Return a form that a linear step shrinks by rate^2. The step's rate must be faster."""
    form = _lyapunov_form(step / rate - np.eye(len(step)), 0, discrete=True)
    return form + form.T if (np.linalg.eigvalsh(form + form.T) > 0).all() else np.eye(len(step))


def balanced_form(step: Floats, rate: float) -> Floats:
    """Return a form like `lyapunov_form` that does not depend on the units of the variables."""
    from scipy.linalg import matrix_balance  # This import takes a while.

    couplings = step - np.diag(step.diagonal())
    _, (units, _) = matrix_balance(couplings, permute=False, separate=True)
    return np.asarray(lyapunov_form(step * units / units[:, None], rate) / np.outer(units, units))


def factor_of(form: Floats) -> Floats:
    """Return R in short decimals, such that R^T R is about a multiple of the form."""
    values, vectors = np.linalg.eigh(form)
    root = vectors * np.sqrt(np.maximum(values / values[-1], 1e-10)) @ vectors.T
    return np.asarray(np.round(root, 7) + 0.0)


def thin_factor_of(form: Floats) -> Floats:
    """Return a factor like `factor_of`, with enough digits for a very thin positive definite form.

    Such a factor is scaled up, so that its seven places still resolve the form's weakest axis.
    """
    root = np.linalg.cholesky(form).T
    singular_values = np.linalg.svd(root, compute_uv=False)
    if singular_values[0] < _THIN * singular_values[-1]:
        return factor_of(form)
    return np.asarray(np.round(root / (_THIN * singular_values[-1]), 7) + 0.0)


def contracting_factors(change: Floats) -> Iterator[Floats]:
    """Yield factors for a stable step I + change, by its eigenvectors and Lyapunov's equation."""
    shifts, vectors = np.linalg.eig(change)
    if np.linalg.cond(vectors) < 100:
        back = np.linalg.inv(vectors)
        yield factor_of((back.conj().T @ back).real)
    gap = 1 - abs(1 + shifts).max()
    yield factor_of(lyapunov_form(np.eye(len(change)) + change, 1 - gap / 4))


def attracts_on_cones(
    changes: Sequence[Matrix], cones: Sequence[Sequence[Matrix]], starts: Matrix | None
) -> bool | None:
    """Decide as `attracts` does, where each change applies only on its cone.

    A cone holds the u with u^T Q u >= 0 for each of its walls Q. The form need only fall by more
    than a positive sum of the walls, as in the S-procedure.
    """
    size, wall_counts = changes[0].nrows(), [len(walls) for walls in cones]
    if size > _LARGEST_SDP or (len(changes) == 1 and not any(wall_counts)):
        return None
    # The unknowns are the form's entries, then a weight for each wall, and last the margin.
    basis = sdp.symmetric_basis(size)
    firsts = np.cumsum([len(basis), *wall_counts])
    count = firsts[-1] + 1
    unit = max(abs(midpoints(change)).max() for change in changes) or 1
    scales = [[unit / (abs(midpoints(wall)).max() or 1) for wall in walls] for walls in cones]
    margin, unknowns = sdp.padded(np.eye(size)[None], count - 1, count), np.eye(count)
    entries, weights = unknowns[:, : len(basis)], unknowns[:, len(basis) : -1]
    needs = [
        sdp.Cone(weights),
        sdp.Cone(entries, 1),
        sdp.Cone(-entries, 1),
        sdp.Cone(-weights, 1e4),
    ]
    cases = list(zip(changes, cones, scales, firsts[:-1], strict=True))
    for change, walls, wall_scales, first in cases:
        e = midpoints(change)
        scaled = [scale * midpoints(wall) for wall, scale in zip(walls, wall_scales, strict=True)]
        allowed = sdp.padded(np.reshape(scaled, (-1, size, size)), first, count)
        fall = sdp.padded(-(e.T @ basis + basis @ e + e.T @ basis @ e), 0, count)
        needs.append(sdp.Cone((fall - allowed) / unit - margin))
    solution = sdp.maximise(unknowns[-1], needs)
    if solution is None:
        return None

    form = arb_mat(np.tensordot(solution[: len(basis)], basis, 1).tolist())
    for change, walls, wall_scales, first in cases:
        turned = change.transpose() * form
        excess = -(turned + form * change + turned * change)
        for wall, scale, weight in zip(walls, wall_scales, solution[first:], strict=False):
            excess -= wall * arb(max(scale * weight, 0))
        if not is_positive(excess):
            return None
    positive = is_positive(form)
    if positive is False and starts is not None and not _reaches(form, changes, starts):
        return None
    return positive
