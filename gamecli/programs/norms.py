"""The norms of a vector or a matrix that rules may ask for."""

import math
from typing import Any

import numpy as np

from gamecli.programs import vectors
from gamecli.programs.arrays import Array
from gamecli.programs.loops import repeated
from gamecli.programs.nodes import TracingError, make
from gamecli.programs.vectors import join, largest, traced, where

_SQUARINGS = 50  # which leave the largest singular value off by 1e-15 at most


def norm(v: Any, ord: float | str | None = None) -> Any:
    """As NumPy's: by default Euclid's or Frobenius's, and for a matrix 2 is the spectral norm."""
    v = traced(v)
    if ord in (None, "fro") or (ord == 2 and np.ndim(v) < 2):
        return vectors.norm(v)
    if ord not in (1, 2, math.inf) or np.ndim(v) > 2:
        raise TracingError('the order of a norm is 1, 2, math.inf or "fro"')
    if ord == 2:
        return make("spectral_norm", v.whole, shape=()) if isinstance(v, Array) else _spectral(v)
    columns = abs(v if np.ndim(v) == 2 else join(v)[:, None])
    return largest(columns.sum(axis=int(ord != 1)))


def _spectral(matrix: Any) -> Any:
    if matrix.shape == (2, 2):
        (a, b), (c, d) = matrix
        return (vectors.norm([a + d, c - b]) + vectors.norm([a - d, b + c])) / 2
    scale = vectors.norm(matrix)
    unit = (matrix if len(matrix) <= matrix.shape[1] else matrix.T) / where(scale > 0, scale, 1)
    gram = unit @ unit.T

    def squared(power: Any, count: Any) -> Any:
        """The power has trace 1, and tends to the mean projection onto the leading directions."""
        square = power @ power
        trace = square.diagonal().sum()
        is_done = (count >= _SQUARINGS) | (trace > 1 - 1e-15) | (trace == 0)
        return is_done, (square / trace, count + 1), [(power * gram).sum()]

    (top,) = repeated(squared, (gram, 0), _SQUARINGS + 1, "of a norm", False)
    return scale * vectors.sqrt(top)
