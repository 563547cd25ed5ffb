"""Linear algebra in NumPy, on values whose last axis runs over the lanes."""

from typing import Any

import numpy as np

from gamecli.numeric import PIVOT_TOLERANCE, Floats


def product(a: Any, b: Any) -> Any:
    """Where the lanes share a matrix, they are the columns of one product with it."""
    if a.shape[-1] == 1:
        return (a[..., 0] @ b.reshape(len(b), -1)).reshape(len(a), *b.shape[1:])
    if b.shape[-1] == 1:
        return b[..., 0].T @ a
    left, right = (np.ascontiguousarray(np.moveaxis(x, -1, 0)) for x in (a, b))
    return np.moveaxis(left @ right, 0, -1)


def solution(a: Floats, b: Floats) -> Floats:
    """A singular matrix gives NaNs in its lane alone."""
    if a.shape[-1] == 1:
        return _solved(a[..., 0], b.reshape(len(b), -1)).reshape(b.shape)
    b = np.broadcast_to(b, (*b.shape[:-1], a.shape[-1]))
    return np.stack([_solved(a[..., i], b[..., i]) for i in range(a.shape[-1])], axis=-1)


def _solved(a: Floats, b: Floats) -> Floats:
    from scipy.linalg.lapack import dgesv  # importing it takes a while

    factors, _, x, _ = dgesv(a, b)
    is_regular = (abs(factors.diagonal()) > PIVOT_TOLERANCE * abs(a).max(axis=0)).all()
    return np.asarray(x if is_regular else x * np.nan)


def spectral_norm(a: Floats) -> Floats:
    """From the smaller Gram matrix, whose largest eigenvalue is well conditioned."""
    norms = np.full(a.shape[-1], np.nan)
    for lane in np.flatnonzero(np.isfinite(a).all(axis=(0, 1))):
        scale = abs(a[..., lane]).max() or 1
        wide = (a[..., lane] if len(a) <= a.shape[1] else a[..., lane].T) / scale
        norms[lane] = scale * np.sqrt(np.linalg.eigvalsh(wide @ wide.T)[-1])
    return norms


def leading_pair(a: Floats) -> Floats:
    """Return u v^T, for the singular vectors of the largest singular value. At 0 it is 0."""
    pairs = np.full(a.shape, np.nan)
    for lane in np.flatnonzero(np.isfinite(a).all(axis=(0, 1))):
        left, values, right = np.linalg.svd(a[..., lane], full_matrices=False)
        pairs[..., lane] = np.outer(left[:, 0], right[0]) if values[0] else 0
    return pairs


def threshold(v: Floats) -> Floats:
    """What to take from every entry, so that those left above 0 sum to 1."""
    sums = np.cumsum(np.sort(v, axis=0)[::-1], axis=0)
    return np.asarray(((sums - 1) / np.arange(1, len(v) + 1)[:, None]).max(axis=0))


def rows_of(data: Floats, rows: Floats) -> Floats:
    return np.moveaxis(data[rows.astype(np.intp), ..., 0], 1, -1)
