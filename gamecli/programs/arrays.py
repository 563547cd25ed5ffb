"""A shaped node that behaves as a NumPy array does, for formulas and for rules on large games.

A vector that was joined from parts stays in those parts, so an update of z works on each variable
where it lies, and the parts that are zero cost nothing.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.lib.mixins import NDArrayOperatorsMixin

from gamecli import limits
from gamecli.errors import InputError
from gamecli.programs import nodes, shaped
from gamecli.programs.data import finite_data
from gamecli.programs.nodes import Node, Shape, lift

_MOST_PARTS = 64


class ShapeError(InputError):
    """Its message names the shapes; whoever catches it adds the subexpression."""


def show(shape: Shape) -> str:
    return f"[{', '.join(map(str, shape))}]" if shape else "a scalar"


class Array(NDArrayOperatorsMixin):
    """`node` broadcasts to `shape`."""

    def __init__(self, node: Node, shape: Shape) -> None:
        limits.ENTRIES.check(math.prod(shape))
        self.node, self.shape = shaped.compact(node), shape

    @property
    def whole(self) -> Node:
        return shaped.spread(nodes.as_number(self.node), self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> Any:
        return wrap(shaped.transpose(self.node, self.shape), self.shape[::-1])

    @property
    def cuts(self) -> list[int]:
        """Where its parts begin, and the last one ends."""
        is_joined = self.node.op == "join" and self.node.shape == self.shape
        lengths = map(shaped.len_of, self.node.args) if is_joined else [self.size]
        return list(itertools.accumulate(lengths, initial=0))

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        limits.SINGLY.check(len(self), "work on whole arrays")
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.node)

    def __index__(self) -> int:
        return self.node.__index__()

    def copy(self) -> Array:
        return Array(self.node, self.shape)

    def reshape(self, *shape: Any) -> Any:
        new = np.broadcast_to(0, self.shape).reshape(*shape).shape
        return wrap(shaped.reshape(nodes.as_number(self.node), self.shape, new), new)

    def ravel(self) -> Array:
        return as_array(self.reshape(-1))

    def sum(self, axis: int | None = None, keepdims: bool = False) -> Any:
        axes = range(self.ndim) if axis is None else [self._axis(axis)]
        return self._reduced(shaped.total(self.node, self.shape, axes), axes, keepdims)

    def mean(self, axis: int | None = None) -> Any:
        return self.sum(axis) / (self.size if axis is None else self.shape[self._axis(axis)])

    def max(self, axis: int | None = None, keepdims: bool = False) -> Any:
        if axis is None:
            return as_array(self.ravel().max(0)).reshape(self.ndim * keepdims * [1])
        axis = self._axis(axis)
        return self._reduced(shaped.along("largest", self.node, self.shape, axis), [axis], keepdims)

    def min(self, axis: int | None = None) -> Any:
        return -(-self).max(axis)

    def cumsum(self, axis: int | None = None) -> Any:
        if axis is None:
            return self.ravel().cumsum(0)
        return wrap(shaped.along("cumsum", self.node, self.shape, self._axis(axis)), self.shape)

    def dot(self, other: Any) -> Any:
        return self @ other

    def _axis(self, axis: int) -> int:
        if not -self.ndim <= axis < self.ndim:
            raise ShapeError(f"{show(self.shape)} has no axis {axis}; they count from 0")
        return normalize_axis_index(axis, self.ndim)

    def _reduced(self, node: Node, axes: Sequence[int], keepdims: bool) -> Any:
        kept = Array(node, shaped.reduced(self.shape, axes))
        rest = [length for axis, length in enumerate(self.shape) if axis not in axes]
        return kept if keepdims else kept.reshape(rest)

    def _ranges(self, index: Any) -> shaped.Ranges | None:
        """None for an index that is more than numbers and slices."""
        index = [i for i in (index if isinstance(index, tuple) else [index]) if i is not None]
        if not all(isinstance(i, int | np.integer | slice) for i in index):
            return None
        if len(index) > self.ndim:
            raise ShapeError(f"{show(self.shape)} cannot take {len(index)} indices")
        ranges = []
        for i, length in itertools.zip_longest(index, self.shape, fillvalue=slice(None)):
            assert isinstance(length, int)
            if not (isinstance(i, slice) or -length <= i < length):
                raise ShapeError(f"{show(self.shape)} has no index {i}; they count from 0")
            ranges.append(range(length)[i if isinstance(i, slice) else slice(i, i + 1 or None)])
        if not all(ranges):
            raise ShapeError(f"this takes nothing from {show(self.shape)}")
        return tuple(ranges)

    def __getitem__(self, index: Any) -> Any:
        if (ranges := self._ranges(index)) is None:
            return as_array(np.asarray(self)[index])
        part = Array(shaped.select(self.node, self.shape, ranges), tuple(map(len, ranges)))
        return part.reshape(np.broadcast_to(0, self.shape)[index].shape)

    def __setitem__(self, index: Any, value: Any) -> None:
        ranges = self._ranges(index)
        if ranges is None or self.ndim > 1 or ranges[0].step != 1:
            entries = np.asarray(self)
            entries[index] = np.asarray(value) if isinstance(value, Array) else value
            self.node = as_array(entries).node
            return
        (own,), new = ranges, entrywise(lambda old, new: new, self[index], value)
        before, after = range(own.start), range(own.stop, len(self))
        old = [
            (shaped.select(self.node, self.shape, (r,)) if r else self.node)
            for r in (before, after)
        ]
        parts = [(old[0], len(before)), (as_array(new).node, len(own)), (old[1], len(after))]
        self.node = shaped.concatenate(parts)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        """One node for each entry, for whatever NumPy does that is not done here."""
        limits.SINGLY.check(self.size, "work on whole arrays")
        return np.fromiter(self.ravel(), object, self.size).reshape(self.shape)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any
    ) -> Any:
        if any(getattr(x, "is_operator", False) for x in inputs):
            return NotImplemented
        if method != "__call__" or not (ufunc is np.matmul or ufunc in _UFUNCS):
            return getattr(ufunc, method)(*map(np.asarray, inputs), **options)
        result = matmul(*inputs) if ufunc is np.matmul else entrywise(_UFUNCS[ufunc], *inputs)
        if out is None or not isinstance(out[0], Array):
            return result
        out[0].node = result.node
        return out[0]

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function in _FUNCTIONS:
            return _FUNCTIONS[function](*args, **options)
        return function(*map(_as_entries, args), **options)


def _as_entries(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_entries(item) for item in value]
    return np.asarray(value) if isinstance(value, Array) else value


def wrap(node: Node, shape: Shape) -> Any:
    """A scalar is a plain node."""
    return Array(node, shape) if shape else node


def as_array(value: Any) -> Array:
    """From a number, a node, or a list or array of those."""
    if isinstance(value, Array):
        return value
    if getattr(value, "is_operator", False):
        return as_array(value.matrix)
    if isinstance(value, list | tuple) and any(isinstance(item, Array) for item in value):
        rows = [as_array(item) for item in value]
        return as_array(joined(rows).reshape(len(rows), *rows[0].shape))
    if not (entries := np.asarray(value)).ndim:
        return Array(lift(value.item() if isinstance(value, np.ndarray) else value), ())
    if entries.dtype != object:
        return Array(finite_data(entries).node, entries.shape)
    flat = shaped.concatenate([(lift(entry), 1) for entry in entries.flat])
    return as_array(Array(flat, (entries.size,)).reshape(entries.shape))


def joined(values: Sequence[Any]) -> Array:
    """The values, each flattened by rows, end to end."""
    parts = [(part.node, len(part)) for part in (as_array(value).ravel() for value in values)]
    return Array(shaped.concatenate(parts), (sum(length for _, length in parts),))


def entrywise(function: Callable[..., Node], *values: Any) -> Any:
    """A function of nodes, applied with NumPy's broadcasting."""
    arrays = [as_array(value) for value in values]
    try:
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
    except ValueError:
        shapes = " and ".join(show(array.shape) for array in arrays if array.shape)
        raise ShapeError(f"the shapes {shapes} do not match") from None
    arrays = [Array(array.node, shape) for array in arrays]
    cuts = sorted({cut for array in arrays for cut in array.cuts})
    if not 2 < len(cuts) <= _MOST_PARTS:
        return wrap(function(*(array.node for array in arrays)), shape)
    parts = [
        (function(*(array[begin:end].node for array in arrays)), end - begin)
        for begin, end in itertools.pairwise(cuts)
    ]
    return Array(shaped.concatenate(parts), shape)


def matmul(left: Any, right: Any) -> Any:
    a, b = as_array(left), as_array(right)
    if not (a.ndim and 0 < b.ndim <= 2 and a.shape[-1] == len(b)):
        raise ShapeError(f"the shapes {show(a.shape)} and {show(b.shape)} do not match for @")
    if a.ndim == b.ndim == 1:
        return (a * b).sum()
    rows, inner, columns = a.size // len(b), len(b), b.size // len(b)
    flat = a.reshape(rows, inner).node, b.reshape(inner, columns).node
    product = Array(shaped.matmul(*flat, rows, inner, columns), (rows, columns))
    return product.reshape(a.shape[:-1] + b.shape[1:])


def solve(matrix: Any, right: Any) -> Any:
    a, b = as_array(matrix), as_array(right)
    if not (0 < b.ndim <= 2 and a.shape == (len(b), len(b))):
        raise ShapeError(f"the shapes {show(a.shape)} and {show(b.shape)} are not a square system")
    columns = b.reshape(len(b), -1)
    return Array(shaped.solution(a.node, columns.node, *columns.shape), columns.shape).reshape(
        b.shape
    )


def outer(left: Any, right: Any) -> Any:
    return as_array(left).reshape(-1, 1) * as_array(right).ravel()


_UFUNCS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.floor_divide: operator.floordiv,
    np.remainder: operator.mod,
    np.power: operator.pow,
    np.square: lambda x: x * x,
    np.negative: operator.neg,
    np.positive: operator.pos,
    np.absolute: abs,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.invert: operator.invert,
}
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.shape: lambda x: x.shape,
    np.ndim: lambda x: x.ndim,
    np.size: lambda x: x.size,
    np.copy: Array.copy,
    np.ravel: Array.ravel,
    np.reshape: Array.reshape,
    np.transpose: lambda x: x.T,
    np.sum: Array.sum,
    np.max: Array.max,
    np.min: Array.min,
    np.mean: Array.mean,
    np.cumsum: Array.cumsum,
    np.dot: matmul,
    np.outer: outer,
    np.zeros_like: lambda x: Array(nodes.ZERO, x.shape),
    np.ones_like: lambda x: Array(nodes.ONE, x.shape),
}
