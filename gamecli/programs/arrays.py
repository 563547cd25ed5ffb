"""A shaped node that behaves as a NumPy array does, for formulas and for rules.

A vector that was joined from parts stays in those parts, so an update of z works on each variable
where it lies, and the parts that are zero cost nothing.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.lib.mixins import NDArrayOperatorsMixin

from gamecli import limits
from gamecli.errors import InputError
from gamecli.programs import nodes, shaped, sparse
from gamecli.programs.data import finite_data
from gamecli.programs.nodes import Node, Shape, lift

Axes: TypeAlias = int | tuple[int, ...] | None  # None for all

_MOST_PARTS = 64


class ShapeError(InputError):
    """Its message names the shapes; whoever catches it adds the subexpression."""


def show(shape: Shape) -> str:
    return f"[{', '.join(map(str, shape))}]" if shape else "a scalar"


class Array(NDArrayOperatorsMixin):
    """A symbolic NumPy array: a shape, and a node that broadcasts to it."""

    dtype = np.dtype(object)

    def __init__(self, node: Node, shape: Shape) -> None:
        sparse.check_size(node, shape)
        self.node, self.shape = shaped.compact(node), shape

    @property
    def whole(self) -> Node:
        """The node, broadcast to the full shape."""
        return shaped.spread(nodes.as_number(self.node), self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> Any:
        def store(new: Array) -> None:
            self.node = shaped.transpose(new.node, new.shape)

        return self._view(lambda x: shaped.transpose(x, self.shape), self.shape[::-1], store)

    @property
    def cuts(self) -> list[int]:
        """The positions at which the parts that it was joined from begin, and then its length."""
        is_joined = self.node.op == "join" and self.node.shape == self.shape
        lengths = map(shaped.len_of, self.node.args) if is_joined else [self.size]
        return list(itertools.accumulate(lengths, initial=0))

    def stretches(self, cuts: Sequence[int]) -> list[Node]:
        """Return the part of a vector between each cut and the next."""
        own_cuts, node = self.cuts, self.node
        parts = node.args if len(own_cuts) > 2 else [node]
        known = dict(zip(itertools.pairwise(own_cuts), parts, strict=True))
        return [
            shaped.compact(known[ends])
            if ends in known
            else shaped.select(node, self.shape, (range(*ends),))
            for ends in itertools.pairwise(cuts)
        ]

    def _view(
        self, rearrange: Callable[[Node], Node], shape: Shape, store: Callable[[Array], None]
    ) -> Any:
        return _View(self, rearrange, shape, store) if shape else rearrange(self.node)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        limits.ENTRIES_ONE_BY_ONE.check(len(self), "work on whole arrays")
        return (self[i] for i in range(len(self)))

    def __getattr__(self, name: str) -> Any:
        """Any other method or attribute of NumPy's works entry by entry."""
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array has no `{name}`")
        if callable(method := getattr(np.ndarray, name)):
            return functools.partial(_entry_by_entry, method, self)
        return getattr(np.asarray(self), name)

    def __bool__(self) -> bool:
        return bool(self.node)

    def __index__(self) -> int:
        return self.node.__index__()

    def copy(self) -> Array:
        return Array(self.node, self.shape)

    def reshape(self, *shape: Any) -> Any:
        old, new = self.shape, np.broadcast_to(0, self.shape).reshape(*shape).shape

        def store(value: Array) -> None:
            self.node = shaped.reshape(nodes.as_number(value.node), new, old)

        return self._view(lambda x: shaped.reshape(nodes.as_number(x), old, new), new, store)

    def ravel(self) -> Array:
        return self if self.ndim == 1 else as_array(self.reshape(-1))

    @property
    def flat(self) -> Any:
        return self.reshape(-1)

    def fill(self, value: Any) -> None:
        self.node = lift(value)

    def sum(self, axis: Axes = None, keepdims: bool = False) -> Any:
        axes = self._axes(axis)
        return self._reduced(shaped.total(self.node, self.shape, axes), axes, keepdims)

    def mean(self, axis: Axes = None, keepdims: bool = False) -> Any:
        return self.sum(axis, keepdims) / math.prod(self.shape[i] for i in self._axes(axis))

    def max(self, axis: Axes = None, keepdims: bool = False) -> Any:
        if axis is None:
            return as_array(self.ravel().max(0)).reshape(self.ndim * keepdims * [1])
        node, shape, axes = self.node, self.shape, self._axes(axis)
        for i in axes:
            if not shape[i]:
                raise ShapeError(f"{show(shape)} has no largest entry")
            node, shape = shaped.along("largest", node, shape, i), shaped.reduced(shape, [i])
        return self._reduced(node, axes, keepdims)

    def min(self, axis: Axes = None, keepdims: bool = False) -> Any:
        return -(-self).max(axis, keepdims)

    def cumsum(self, axis: int | None = None) -> Any:
        if axis is None:
            return self.ravel().cumsum(0)
        return wrap(shaped.along("cumsum", self.node, self.shape, self._axis(axis)), self.shape)

    def dot(self, other: Any) -> Any:
        return dot(self, other)

    def _axes(self, axis: Axes) -> list[int]:
        return (
            list(range(self.ndim))
            if axis is None
            else sorted(map(self._axis, np.ravel(axis).tolist()))
        )

    def _axis(self, axis: int) -> int:
        if not -self.ndim <= axis < self.ndim:
            raise ShapeError(f"{show(self.shape)} has no axis {axis}; they count from 0")
        return normalize_axis_index(axis, self.ndim)

    def _reduced(self, node: Node, axes: Sequence[int], keepdims: bool) -> Any:
        kept = Array(node, shaped.reduced(self.shape, axes))
        rest = [length for axis, length in enumerate(self.shape) if axis not in axes]
        return kept if keepdims else kept.reshape(rest)

    def _ranges(self, index: Any) -> shaped.Ranges | None:
        """Return a range for each axis, or None for an index of more than numbers and slices."""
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
        return tuple(ranges)

    def __getitem__(self, index: Any) -> Any:
        if (ranges := self._ranges(index)) is None:
            return as_array(np.asarray(self)[index])
        lengths, shape = tuple(map(len, ranges)), np.broadcast_to(0, self.shape)[index].shape
        if not all(lengths):
            return Array(nodes.ZERO, shape)

        def part(node: Node) -> Node:
            selected = shaped.select(node, self.shape, ranges)
            return shaped.reshape(nodes.as_number(selected), lengths, shape)

        return self._view(part, shape, functools.partial(self.__setitem__, index))

    def __setitem__(self, index: Any, value: Any) -> None:
        if (ranges := self._ranges(index)) is None:
            _entry_by_entry(operator.setitem, self, index, value)
            return
        new, shape = as_array(value), np.broadcast_to(0, self.shape)[index].shape
        if new.size == 1 and not shape:
            new = as_array(new.reshape(()))
        if _common_shape(new.shape, shape) != shape:
            raise ShapeError(f"{show(new.shape)} does not fit in {show(shape)}")
        if all(ranges):
            block = shaped.reshape(nodes.as_number(new.node), shape, tuple(map(len, ranges)))
            self.node = shaped.replace(self.node, block, ranges, self.shape)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        """Return a node for each entry, for whatever NumPy does that is not done here."""
        limits.ENTRIES_ONE_BY_ONE.check(self.size, "work on whole arrays")
        return np.fromiter(self.ravel(), object, self.size).reshape(self.shape)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any
    ) -> Any:
        if any(getattr(x, "is_operator", False) for x in (*inputs, *(out or ()))):
            return NotImplemented
        is_product = ufunc is np.matmul and np.ndim(inputs[1]) <= 2
        if method != "__call__" or options or not (is_product or ufunc in _UFUNCS):
            options |= {"out": out} if out else {}
            return _entry_by_entry(getattr(ufunc, method), *inputs, **options)
        result = matmul(*inputs) if is_product else entrywise(_UFUNCS[ufunc], *inputs)
        if out is None or not isinstance(out[0], Array):
            return result
        out[0][:] = result
        return out[0]

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return call_function(function, args, options)


def call_function(function: Any, args: Any, options: Any) -> Any:
    """Call one of NumPy's functions on arrays or operators: whole if it can, else by entries."""
    if function in _FUNCTIONS and options.keys() <= {"axis", "axes", "keepdims"}:
        return _FUNCTIONS[function](*args, **options)
    return _entry_by_entry(function, *args, **options)


class _View(Array):
    """A slice, a transpose or a reshape. As in NumPy, assigning to it or its base changes both."""

    def __init__(
        self,
        base: Array,
        rearrange: Callable[[Node], Node],
        shape: Shape,
        store: Callable[[Array], None],
    ) -> None:
        self.shape, self._base, self._rearrange, self._store = shape, base, rearrange, store
        self._made_from: Node | None = None

    @property
    def node(self) -> Node:
        if self._made_from is not (current := self._base.node):
            self._made_from, self._node = current, shaped.compact(self._rearrange(current))
        return self._node

    @node.setter
    def node(self, node: Node) -> None:
        self._store(Array(node, self.shape))


def _entry_by_entry(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Call a function of NumPy's on arrays that have a node for each entry.

    What the function writes into an argument, as `np.fill_diagonal` does, is stored back.
    """
    converted: list[tuple[Array, Any, Any]] = []  # each array, its entries and a copy of those

    def as_entries(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(as_entries, value))
        if not (isinstance(value, Array) or getattr(value, "is_operator", False)):
            return value
        entries = np.asarray(array := as_array(value))
        converted.append((array, entries, entries.copy()))
        return entries

    result = function(*as_entries(args), **{name: as_entries(x) for name, x in options.items()})
    for array, entries, before in converted:
        if not all(map(operator.is_, entries.flat, before.flat)):
            array.node = as_array(entries).node
    return as_array(result) if getattr(result, "dtype", None) == np.dtype(object) else result


def wrap(node: Node, shape: Shape) -> Any:
    """Return an Array, or the bare node if the shape is a scalar's."""
    return Array(node, shape) if shape else node


def as_array(value: Any) -> Array:
    """Convert a number, a node, or a list or array of those to an Array."""
    if isinstance(value, Array):
        return value
    if isinstance(value, Node):
        return Array(value, ())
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
    """Return the values end to end, each flattened by rows."""
    parts = [(part.node, len(part)) for part in (as_array(value).ravel() for value in values)]
    return Array(shaped.concatenate(parts), (sum(length for _, length in parts),))


def _common_shape(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        shown = " and ".join(show(shape) for shape in shapes if shape)
        raise ShapeError(f"the shapes {shown} do not match") from None


def entrywise(function: Callable[..., Node], *values: Any) -> Any:
    """Apply a function of nodes with NumPy's broadcasting."""
    arrays = [as_array(value) for value in values]
    shape = _common_shape(*(array.shape for array in arrays))
    if len(shape) != 1:
        return wrap(function(*(array.node for array in arrays)), shape)
    arrays = [Array(array.node, shape) for array in arrays]
    cuts = sorted({cut for array in arrays for cut in array.cuts})
    if not 2 < len(cuts) <= _MOST_PARTS:
        return wrap(function(*(array.node for array in arrays)), shape)
    parts = map(function, *(array.stretches(cuts) for array in arrays))
    lengths = (end - begin for begin, end in itertools.pairwise(cuts))
    return Array(shaped.concatenate(list(zip(parts, lengths, strict=True))), shape)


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


def dot(left: Any, right: Any) -> Any:
    return left @ right if np.ndim(left) and np.ndim(right) else left * right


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


def _method(name: str) -> Callable[..., Any]:
    return lambda x, *args, **options: getattr(x, name)(*args, **options)


def _transpose(x: Any, axes: Any = None) -> Any:
    return x.T if axes is None else as_array(x).transpose(axes)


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
    np.copy: _method("copy"),
    np.ravel: lambda x: x.reshape(-1),
    np.reshape: _method("reshape"),
    np.transpose: _transpose,
    np.sum: _method("sum"),
    np.max: _method("max"),
    np.min: _method("min"),
    np.mean: _method("mean"),
    np.cumsum: _method("cumsum"),
    np.dot: dot,
    np.outer: outer,
    np.zeros_like: lambda x: Array(nodes.ZERO, x.shape),
    np.ones_like: lambda x: Array(nodes.ONE, x.shape),
}
