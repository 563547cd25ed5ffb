"""The functions that rules apply to numbers and arrays."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from gamecli.programs.ir import nodes
from gamecli.programs.ir.nodes import Node
from gamecli.programs.ir.op import Op
from gamecli.programs.tracing import arrays, implicit
from gamecli.programs.tracing.arrays import Array, as_array
from gamecli.programs.tracing.operators import Operator

_SAFE_TO_SQUARE, _TINIEST = 1e75, 1e-300
_TIE = 1e-12  # room for the rounding of long or ill-conditioned sums


def _entrywise(function: Callable[..., Node]) -> Callable[..., Any]:
    return functools.partial(arrays.entrywise, function)


# `traced` turns a number into a node, and a list or an array into an `Array` of its own.
traced = _entrywise(lambda x: x)
labelled = _entrywise(lambda x: nodes.make(Op.LABEL, nodes.as_number(x)))
where = _entrywise(nodes.where)
minimum = _entrywise(nodes.minimum)
maximum = _entrywise(nodes.maximum)
sqrt, exp, log, sign, sin, cos, tanh = (
    _entrywise(functools.partial(nodes.call, name))
    for name in (Op.SQRT, Op.EXP, Op.LOG, Op.SIGN, Op.SIN, Op.COS, Op.TANH)
)


def clip(x: Any, low: Any, high: Any) -> Any:
    """Return x held between two ends, either of which may be None."""
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


def join(*parts: Any) -> Array:
    """Return the parts end to end. A part may be a list of parts, as NumPy's concatenate takes."""
    return arrays.joined([join(*p) if isinstance(p, list | tuple) else p for p in parts])


def largest(v: Any) -> Node:
    result: Node = as_array(v).max()
    return result


def scale_of(entries: Any) -> Node:
    """Return what to divide the entries by before they are squared. It is 1 at ordinary sizes."""
    return scale_for(largest(abs(entries)))


def scale_for(size: Node) -> Node:
    """Return the same for entries of at most this size."""
    is_ordinary = (size < _SAFE_TO_SQUARE) & (size > 1 / _SAFE_TO_SQUARE)
    return nodes.rounding_helper(
        nodes.where(is_ordinary, nodes.ONE, nodes.maximum(size, nodes.lift(_TINIEST))), 1
    )


def norm(v: Any) -> Node:
    """Return the Euclidean norm of all the entries, at any magnitude."""
    entries = join(v)
    if len(entries) <= 1:
        return nodes.call("abs", entries.sum())
    scale = scale_of(entries)
    scaled = entries * (1 / scale)
    return nodes.multiply(scale, sqrt(scaled @ scaled))


def rounding_of(size: Node) -> Node:
    """Return the largest difference between terms of this size that counts as a tie."""
    return nodes.rounding_helper(_TIE * size, 0)


def solve(matrix: Any, b: Any) -> Any:
    """Return the x with matrix @ x = b. A singular matrix fails the run, unless GMRES solves it."""
    if isinstance(matrix, Operator) and matrix.shape == 2 * np.shape(b):
        return implicit.solution(matrix.times, as_array(b))
    return arrays.solve(matrix, b)
