"""Small semidefinite programs in floats, by Clarabel. They suggest witnesses, and prove nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gamecli import deadline
from gamecli.numeric import Floats


class Cone(NamedTuple):
    """constant + sum of x[i] slopes[i] is a semidefinite matrix, or a nonnegative vector."""

    slopes: Floats
    constant: Floats | float = 0


def symmetric_basis(size: int) -> Floats:
    """(size (size + 1)/2, size, size)."""
    rows, columns = np.triu_indices(size)
    basis = np.zeros((len(rows), size, size))
    basis[np.arange(len(rows)), rows, columns] = basis[np.arange(len(rows)), columns, rows] = 1
    return basis


def padded(slopes: Floats, first: int, count: int) -> Floats:
    """As those of some of `count` unknowns, from the `first` on."""
    whole = np.zeros((count, *slopes.shape[1:]))
    whole[first : first + len(slopes)] = slopes
    return whole


def maximise(objective: Floats, cones: Sequence[Cone]) -> Floats | None:
    """The best x, or None if none is found."""
    import clarabel  # importing these takes a while
    from scipy import sparse

    deadline.check()
    rows, kinds = [], []
    for slopes, constant in (cone for cone in cones if cone.slopes.size):
        whole = np.concatenate([np.broadcast_to(constant, slopes.shape[1:])[None], slopes])
        if whole.ndim == 3:
            i, j = np.tril_indices(whole.shape[1])
            kinds.append(clarabel.PSDTriangleConeT(whole.shape[1]))
            whole = whole[:, i, j] * np.where(i == j, 1, np.sqrt(2))
        else:
            kinds.append(clarabel.NonnegativeConeT(whole.shape[1]))
        rows.append(whole.T)
    if not np.isfinite(table := np.vstack(rows)).all():
        return None
    settings, count = clarabel.DefaultSettings(), len(objective)
    settings.verbose, settings.chordal_decomposition_enable = False, False
    settings.max_threads = 1  # It would otherwise take every core, whatever --jobs says.
    problem = sparse.csc_matrix((count, count)), -objective, sparse.csc_matrix(-table[:, 1:])
    try:
        found = clarabel.DefaultSolver(*problem, table[:, 0].copy(), kinds, settings).solve()
    except BaseException as error:  # a panic in its Rust is no Exception
        if type(error).__name__ != "PanicException":
            raise
        return None
    return np.array(found.x) if "Solved" in str(found.status) else None
