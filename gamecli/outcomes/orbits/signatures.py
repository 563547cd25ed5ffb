"""A few numbers that tell one orbit from another, wherever along it a run happens to be.

They are averages over time, of the path as seen along three fixed and unremarkable directions.
Each has the units of the variables.
"""

import functools

import numpy as np

from gamecli.numeric import Floats, Mask
from gamecli.outcomes.orbits.paths import Paths, at

LENGTH = 13


@functools.cache
def directions(size: int) -> Floats:
    rows = np.random.default_rng(0).standard_normal((3, size))
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def weights_of(span: Floats, ramp: Floats, steps: int) -> Floats:
    """Over a path's last steps. They average out a period of `span`, though it is not whole."""
    back = np.arange(min(int((span + ramp).max()) + 2, steps))[::-1, None] + 0.5
    rise, fall = (np.clip(x / ramp, 0, 1) for x in (back, back - span))
    weights = rise**3 * (10 + rise * (6 * rise - 15)) - fall**3 * (10 + fall * (6 * fall - 15))
    return np.asarray(weights / weights.sum(axis=0))


def signature_of(paths: Paths, weights: Floats, is_locked: Mask | None = None) -> Floats:
    """(LENGTH, lanes). An orbit that is a few points also has its period and its first point."""
    basis, origin = directions(len(paths.points)), paths.points[:, -1]
    recent = (paths.points[:, -len(weights) :] - origin[:, None]) / paths.size
    seen = np.einsum("jv,vtl->jtl", basis, recent)

    def mean(values: Floats) -> Floats:
        return np.asarray(np.einsum("...tl,tl->...l", values, weights[-values.shape[-2] :]))

    centre = mean(seen)
    a, b, c = seen = seen - centre[:, None]
    variances, moves = mean(seen**2), np.diff(seen[:2], axis=1)
    skews = mean(np.array([a * b * c, a * a * b])) / variances.sum(axis=0)
    turning = mean(a[1:] * moves[1] - b[1:] * moves[0]) / np.sqrt(mean(moves**2).sum(axis=0))
    signature = np.zeros((LENGTH, len(paths)))
    signature[:9] = paths.size * np.nan_to_num([*centre, *np.sqrt(variances), *skews, turning])
    signature[:3] += np.einsum("jv,vl->jl", basis, origin)
    if is_locked is not None:
        first = at(seen, np.where(weights > 0, a, -np.inf).argmax(axis=0)) * paths.size
        period = (weights > 0).sum(axis=0) * np.sqrt(variances.sum(axis=0)) * paths.size
        signature[9:] = np.vstack([first, period]) * is_locked
    return signature
