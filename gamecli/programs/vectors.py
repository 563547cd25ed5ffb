"""NumPy arrays of nodes, and the functions that rules apply to them entry by entry."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamecli.programs import linear, nodes
from gamecli.programs.nodes import Node, lift

Vector: TypeAlias = NDArray[Any]  # of nodes

_ORDINARY, _TINIEST = 1e75, 1e-300
_TIE = 1e-12  # room for the rounding of long or ill-conditioned sums


def _comparison(ufunc: np.ufunc) -> Callable[[Any, Any], Any]:
    return lambda self, other: ufunc(self, other, dtype=object)


class _NodeArray(np.ndarray[Any, np.dtype[Any]]):
    """An array of nodes. Comparing it gives conditions, for `where`."""

    __lt__ = _comparison(np.less)
    __le__ = _comparison(np.less_equal)
    __gt__ = _comparison(np.greater)
    __ge__ = _comparison(np.greater_equal)
    __eq__ = _comparison(np.equal)
    __ne__ = _comparison(np.not_equal)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        # A sum is one node, not an array with no axes.
        return array[()] if array.ndim == 0 else array.view(_NodeArray)


def _entrywise(function: Callable[..., Node], arity: int) -> Callable[..., Any]:
    ufunc = np.frompyfunc(lambda *args: function(*map(lift, args)), arity, 1)

    def apply(*args: Any) -> Any:
        result = ufunc(*args)
        return result.view(_NodeArray) if isinstance(result, np.ndarray) else result

    return apply


# Numbers, nodes, or lists or arrays of either, as a node or a Vector.
traced = _entrywise(lambda x: x, 1)
labelled = _entrywise(lambda x: nodes.make("label", nodes.as_number(x)), 1)
where = _entrywise(nodes.where, 3)
minimum = _entrywise(nodes.minimum, 2)
maximum = _entrywise(nodes.maximum, 2)
sqrt, exp, log, sign, sin, cos, tanh = (
    _entrywise(functools.partial(nodes.call, name), 1)
    for name in ("sqrt", "exp", "log", "sign", "sin", "cos", "tanh")
)


def vector(entries: Iterable[Any]) -> Vector:
    result: Vector = traced(np.array(list(entries), dtype=object))
    return result


def symbols(prefix: str, count: int) -> Vector:
    return vector(nodes.symbol(f"{prefix}{i}") for i in range(count))


def join(*parts: Any) -> Vector:
    """The parts, end to end."""
    return vector(entry for part in parts for entry in np.ravel(part))


def scale_of(entries: Iterable[Node]) -> Node:
    """A number to divide the entries by before they are squared. It is 1 at ordinary sizes."""
    largest = functools.reduce(nodes.maximum, map(abs, entries))
    is_ordinary = (largest < _ORDINARY) & (largest > 1 / _ORDINARY)
    return nodes.aid(where(is_ordinary, 1, maximum(largest, _TINIEST)), 1)


def norm(v: Any) -> Node:
    """The Euclidean norm of all the entries, at any magnitude."""
    entries = join(np.asarray(v))
    if len(entries) == 1:
        return nodes.call("abs", entries[0])
    scale = scale_of(entries)
    scaled = entries * (1 / scale)
    return nodes.multiply(scale, sqrt(scaled @ scaled))


def rounding_of(size: Node) -> Node:
    """A difference of terms of this size is a tie, if it is no larger than this."""
    return nodes.aid(_TIE * size, 0)


def solve(matrix: Vector, b: Vector) -> Vector:
    """The x with matrix @ x = b. A singular matrix fails the run."""
    rows = [[*row, entry] for row, entry in zip(traced(matrix), traced(b), strict=True)]
    return vector(linear.solution(rows))
