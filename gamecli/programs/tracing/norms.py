"""The norms of a vector or a matrix that rules may ask for."""

import math
from typing import Any

import numpy as np

from gamecli.programs.ir.nodes import TracingError, make
from gamecli.programs.ir.op import Op
from gamecli.programs.tracing import functions
from gamecli.programs.tracing.functions import join, largest, traced


def norm(v: Any, ord: float | str | None = None) -> Any:
    """As NumPy's: by default Euclid's or Frobenius's, and for a matrix 2 is the spectral norm."""
    v = traced(v)
    if ord in (None, "fro") or (ord == 2 and np.ndim(v) < 2):
        return functions.norm(v)
    if ord not in (1, 2, math.inf) or np.ndim(v) > 2:
        raise TracingError('the order of a norm is 1, 2, math.inf or "fro"')
    if ord == 2:
        return make(Op.SPECTRAL_NORM, v.whole, shape=())
    columns = abs(v if np.ndim(v) == 2 else join(v)[:, None])
    return largest(columns.sum(axis=int(ord != 1)))
