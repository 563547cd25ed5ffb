"""What each operation does to float64 arrays. This is the reference for every printer."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamecli.programs.draws import uniform_values
from gamecli.programs.linear import PIVOT_TOLERANCE

Floats: TypeAlias = NDArray[np.float64]


def _sigmoid(x: Floats) -> Any:
    small = np.exp(-abs(x))
    return np.where(x < 0, small, 1.0) / (1.0 + small)


def _solve(*entries: Floats) -> Floats:
    """Gaussian elimination with partial pivoting on the rows [A | b], for all lanes at once."""
    size = int(len(entries) ** 0.5)
    stacked = np.array(np.broadcast_arrays(*entries))
    a = stacked.reshape(size, size + 1, -1)
    lanes = np.arange(a.shape[2])
    scales = abs(a[:, :size]).max(axis=0)
    for k in range(size):
        best = k + abs(a[k:, k]).argmax(axis=0)
        row = a[best, :, lanes].T
        a[best, :, lanes] = a[k].T.copy()
        a[k] = row / np.where(abs(row[k]) > PIVOT_TOLERANCE * scales[k], row[k], np.nan)
        a[k + 1 :, k + 1 :] -= a[k + 1 :, k, None] * a[k, k + 1 :]
    for k in reversed(range(size)):
        a[:k, size] -= a[:k, k] * a[k, size]
    return a[:, size].reshape(size, *stacked.shape[1:])


OPERATIONS: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(np, name)
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "log", "sqrt", "abs")
    },
    "atan": np.arctan,
    "sign": np.sign,
    "sigmoid": _sigmoid,
    "softplus": lambda x: np.maximum(x, 0.0) + np.log1p(np.exp(-abs(x))),
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "lt": np.less,
    "le": np.less_equal,
    "eq": np.equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "finite": np.isfinite,
    "least": np.minimum,
    "greatest": np.maximum,
    "where": np.where,
    "require": lambda x, condition: np.where(condition, x, np.nan),
    "uniform": uniform_values,
    "solve": _solve,
}
