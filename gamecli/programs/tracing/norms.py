"""The norms of a vector or a matrix that rules may ask for."""

import math

import numpy as np

from gamecli.programs.ir.nodes import TracingError, make_node
from gamecli.programs.ir.op import Op
from gamecli.programs.tracing import functions
from gamecli.programs.tracing.aliases import Operand, Traced
from gamecli.programs.tracing.arrays import as_array
from gamecli.programs.tracing.functions import as_traced, join, largest_entry


def norm(v: Operand, ord: float | str | None = None) -> Traced:
    """Return the norm of a vector or a matrix, as `np.linalg.norm` does.

    The default is the Euclidean norm of all the entries, which for a matrix is the Frobenius norm.
    For a matrix, order 2 is the spectral norm, order 1 the largest absolute column sum, and order
    `math.inf` the largest absolute row sum. A vector counts as one column.
    """
    v = as_traced(v)
    if ord in (None, "fro") or (ord == 2 and np.ndim(v) < 2):
        return functions.euclidean_norm(v)
    if ord not in (1, 2, math.inf) or np.ndim(v) > 2:
        raise TracingError('the order of a norm is 1, 2, math.inf or "fro"')
    if ord == 2:
        return make_node(Op.SPECTRAL_NORM, as_array(v).broadcast_node, shape=())
    matrix = v if np.ndim(v) == 2 else join(v)[:, None]
    summed_axis = 0 if ord == 1 else 1
    return largest_entry(abs(matrix).sum(axis=summed_axis))
