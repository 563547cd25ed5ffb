"""Small semidefinite programs in floats, by Clarabel. They suggest witnesses, and prove nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gamecli import deadline
from gamecli.numeric import Floats


class ConeConstraint(NamedTuple):
    """A constraint on the unknowns x, about `constant` plus the sum of x[i] `coefficients[i]`.

    If that is a matrix it must be positive semidefinite, and if a vector, nonnegative.
    """

    coefficients: Floats  # (unknowns, n, n) or (unknowns, n)
    constant: Floats | float = 0


def symmetric_basis(size: int) -> Floats:
    """Return a basis of the symmetric matrices, in the shape (size (size + 1) / 2, size, size).

    Each has a 1 at one entry of the upper triangle and at its mirror image, and 0 elsewhere.
    """
    rows, columns = np.triu_indices(size)
    members = np.arange(len(rows))
    basis = np.zeros((len(rows), size, size))
    basis[members, rows, columns] = 1
    basis[members, columns, rows] = 1
    return basis


def padded(coefficients: Floats, first: int, unknown_count: int) -> Floats:
    """Return a constraint's coefficients for all the unknowns, from those for a few of them.

    Those few are consecutive, and begin at the index `first`. The others get zeros.
    """
    all_coefficients = np.zeros((unknown_count, *coefficients.shape[1:]))
    all_coefficients[first : first + len(coefficients)] = coefficients
    return all_coefficients


def maximise(objective: Floats, cones: Sequence[ConeConstraint]) -> Floats | None:
    """Return the x that maximises `objective @ x` under the constraints, or None if that fails."""
    import clarabel  # Importing these takes a while.
    from scipy import sparse

    deadline.check()
    blocks = []
    solver_cones = []
    for coefficients, constant in cones:
        if not coefficients.size:
            continue
        constant_term = np.broadcast_to(constant, coefficients.shape[1:])
        terms = np.concatenate([constant_term[None], coefficients])
        if terms.ndim == 3:
            solver_cones.append(clarabel.PSDTriangleConeT(terms.shape[1]))
            # Clarabel takes one triangle of a matrix, with the off-diagonal times sqrt(2).
            i, j = np.tril_indices(terms.shape[1])
            terms = terms[:, i, j] * np.where(i == j, 1, np.sqrt(2))
        else:
            solver_cones.append(clarabel.NonnegativeConeT(terms.shape[1]))
        blocks.append(terms.T)
    table = np.vstack(blocks)  # a column of constants, and then one for each unknown
    if not np.isfinite(table).all():
        return None

    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.chordal_decomposition_enable = False
    settings.max_threads = 1  # It would otherwise take every core, whatever --jobs says.
    # Clarabel minimises x^T P x / 2 + q^T x, subject to b - A x lying in the cones.
    P = sparse.csc_matrix((len(objective), len(objective)))
    q = -objective
    A = sparse.csc_matrix(-table[:, 1:])
    b = table[:, 0].copy()
    try:
        solution = clarabel.DefaultSolver(P, q, A, b, solver_cones, settings).solve()
    except BaseException as error:  # A panic in Clarabel's Rust is not an `Exception`.
        if type(error).__name__ != "PanicException":
            raise
        return None
    return np.array(solution.x) if "Solved" in str(solution.status) else None
