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
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from gamecli import limits
from gamecli.errors import InputError
from gamecli.programs.ir import nodes, shaped, sparse
from gamecli.programs.ir.data import finite_data
from gamecli.programs.ir.nodes import Node, Shape, lift
from gamecli.programs.ir.op import Op

Axes: TypeAlias = int | tuple[int, ...] | None  # None for all

LOOP_DEPTH = ContextVar("loop depth", default=0)  # how many loops' passes are being traced
_MOST_PARTS = 64


class ShapeError(InputError):
    """Its message names the shapes; whoever catches it adds the subexpression."""


def show(shape: Shape) -> str:
    return f"[{', '.join(map(str, shape))}]" if shape else "a scalar"


class Array(NDArrayOperatorsMixin):
    """A symbolic NumPy array: a shape, and a node that broadcasts to it."""

    dtype, is_contiguous = np.dtype(object), True
    _entries: NDArray[Any] | None = None  # once NumPy has asked for them
    _last_entries: NDArray[Any]  # as they were when they last agreed with the node

    def __init__(self, node: Node, shape: Shape) -> None:
        sparse.check_size(node, shape)
        self._node, self.shape = shaped.compact(node), shape
        self._loop_depth = LOOP_DEPTH.get()

    @staticmethod
    def sharing(entries: NDArray[Any]) -> Array:
        """Return an array that shares its entries with one of NumPy's."""
        array = Array(_node_of(entries), entries.shape)
        array._entries, array._last_entries = entries, entries.copy()
        return array

    @property
    def node(self) -> Node:
        # The bytes of an array of objects are their addresses.
        if self._entries is not None and self._entries.tobytes() != self._last_entries.tobytes():
            self._node, self._last_entries = _node_of(self._entries), self._entries.copy()
        return self._node

    @node.setter
    def node(self, node: Node) -> None:
        if LOOP_DEPTH.get() > self._loop_depth:
            raise nodes.TracingError(
                "a pass of a loop cannot change an array from outside; put it in the state"
            )
        self._node = shaped.compact(node)
        if self._entries is not None:
            self._entries[...] = _entries_of(node, self.shape)
            self._last_entries = self._entries.copy()

    def entries(self) -> NDArray[Any]:
        """Return a NumPy array of a node for each entry. A change to either array changes both."""
        if self._entries is None:
            self._entries = _entries_of(self._node, self.shape)
            self._last_entries = self._entries.copy()
        return self._entries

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
        old, new = self.shape, self.shape[::-1]
        return self._view(
            _Rearrangement(
                new,
                of_node=lambda x: shaped.transpose(x, old),
                of_entries=np.transpose,
                stored=lambda base, x: shaped.transpose(x, new),
                is_contiguous=sum(length > 1 for length in old) < 2,
            )
        )

    @property
    def cuts(self) -> list[int]:
        """The positions at which the parts that it was joined from begin, and then its length."""
        is_joined = self.node.op == Op.JOIN and self.node.shape == self.shape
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

    def _view(self, rearrangement: _Rearrangement) -> Any:
        return (
            _View(self, rearrangement) if rearrangement.shape else rearrangement.of_node(self.node)
        )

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

    def copy(self, order: str = "C") -> Array:
        return Array(self.node, self.shape)

    __copy__ = copy

    def __deepcopy__(self, memo: Any) -> Array:
        return self.copy()

    def reshape(self, *shape: Any, order: str = "C") -> Any:
        if order != "C":
            return _entry_by_entry(np.ndarray.reshape, self, *shape, order=order)
        old, new = self.shape, np.broadcast_to(0, self.shape).reshape(*shape).shape
        return (self if self.is_contiguous else self.copy())._view(
            _Rearrangement(
                new,
                of_node=lambda x: shaped.reshape(nodes.as_number(x), old, new),
                of_entries=lambda entries: entries.reshape(new),
                stored=lambda base, x: shaped.reshape(nodes.as_number(x), new, old),
                is_contiguous=True,
            )
        )

    def ravel(self, order: str = "C") -> Array:
        if order != "C":
            return as_array(_entry_by_entry(np.ravel, self, order))
        return self if self.ndim == 1 and self.is_contiguous else as_array(self.reshape(-1))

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
            node, shape = shaped.along(Op.LARGEST, node, shape, i), shaped.reduced(shape, [i])
        return self._reduced(node, axes, keepdims)

    def min(self, axis: Axes = None, keepdims: bool = False) -> Any:
        return -(-self).max(axis, keepdims)

    def cumsum(self, axis: int | None = None) -> Any:
        if axis is None:
            return self.ravel().cumsum(0)
        return wrap(shaped.along(Op.CUMSUM, self.node, self.shape, self._axis(axis)), self.shape)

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
        if any(isinstance(i, Array) for i in index):
            raise nodes.TracingError("an index cannot be computed; write where(condition, a, b)")
        if ellipses := [place for place, i in enumerate(index) if i is Ellipsis]:
            index[ellipses[0] : ellipses[0] + 1] = [slice(None)] * (self.ndim - len(index) + 1)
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

    def _selection(self, index: Any, ranges: shaped.Ranges) -> _Rearrangement:
        old, new = self.shape, np.broadcast_to(0, self.shape)[index].shape
        lengths = tuple(map(len, ranges))
        long_axes = [axis for axis, length in enumerate(lengths) if length > 1]

        def of_node(x: Node) -> Node:
            return shaped.reshape(nodes.as_number(shaped.select(x, old, ranges)), lengths, new)

        def stored(base: Node, x: Node) -> Node:
            block = shaped.reshape(nodes.as_number(x), new, lengths)
            return shaped.replace(base, block, ranges, old)

        after_first = slice(long_axes[0] + 1 if long_axes else len(old), None)
        is_contiguous = lengths[after_first] == old[after_first] and all(
            ranges[axis].step == 1 for axis in long_axes
        )
        return _Rearrangement(new, of_node, lambda entries: entries[index], stored, is_contiguous)

    def __getitem__(self, index: Any) -> Any:
        if (ranges := self._ranges(index)) is None:
            return _entry_by_entry(operator.getitem, self, index)
        selection = self._selection(index, ranges)
        return self._view(selection) if all(ranges) else Array(nodes.ZERO, selection.shape)

    def __setitem__(self, index: Any, value: Any) -> None:
        if (ranges := self._ranges(index)) is None:
            _entry_by_entry(operator.setitem, self, index, value)
            return
        new, selection = as_array(value), self._selection(index, ranges)
        if new.size == 1 and not selection.shape:
            new = as_array(new.reshape(()))
        if _common_shape(new.shape, selection.shape) != selection.shape:
            raise ShapeError(f"{show(new.shape)} does not fit in {show(selection.shape)}")
        if all(ranges):
            self.node = selection.stored(self.node, new.node)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.entries().copy() if copy else self.entries()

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
        return stored_in(out, result)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return call_function(function, args, options)


def stored_in(out: tuple[Any] | None, result: Any) -> Any:
    """Return a ufunc's result, in its `out` unless that is an array of floats."""
    if out is None or out[0].dtype != object:
        return result
    out[0][...] = result
    return out[0]


def call_function(function: Any, args: Any, options: Any) -> Any:
    """Call one of NumPy's functions on arrays or operators: whole if it can, else by entries."""
    if function is np.empty_like:  # which would hold None
        return Array(nodes.ZERO, np.broadcast_shapes(options.get("shape") or args[0].shape))
    if function in _FUNCTIONS and options.keys() <= {"axis", "axes", "keepdims"}:
        return _FUNCTIONS[function](*args, **options)
    return _entry_by_entry(function, *args, **options)


class _Rearrangement(NamedTuple):
    """How a slice, a transpose or a reshape comes from its base."""

    shape: Shape
    of_node: Callable[[Node], Node]
    of_entries: Callable[[NDArray[Any]], NDArray[Any]]
    stored: Callable[[Node, Node], Node]  # the base's new node, from its old one and the view's
    is_contiguous: bool  # NumPy reshapes any other view into a copy.


class _View(Array):
    """A rearranged array. As in NumPy, assigning to it or to its base changes both."""

    def __init__(self, base: Array, rearrangement: _Rearrangement) -> None:
        self.shape, self._base, self._rearrangement = rearrangement.shape, base, rearrangement
        self.is_contiguous = base.is_contiguous and rearrangement.is_contiguous
        self._made_from: Node | None = None

    @property
    def node(self) -> Node:
        if self._made_from is not (current := self._base.node):
            self._made_from = current
            self._node = shaped.compact(self._rearrangement.of_node(current))
        return self._node

    @node.setter
    def node(self, node: Node) -> None:
        self._base.node = self._rearrangement.stored(self._base.node, node)

    def entries(self) -> NDArray[Any]:
        """Return a view of the base's entries; or, if those are too many, a read-only copy."""
        if self._base.size <= limits.ENTRIES_ONE_BY_ONE.most:
            base = self._base.entries()
            entries = self._rearrangement.of_entries(base)
            if np.may_share_memory(entries, base):
                return entries
        entries = _entries_of(self.node, self.shape)
        entries.flags.writeable = False
        return entries


def _entries_of(node: Node, shape: Shape) -> NDArray[Any]:
    limits.ENTRIES_ONE_BY_ONE.check(size := math.prod(shape), "work on whole arrays")
    flat = Array(shaped.reshape(nodes.as_number(node), shape, (size,)), (size,))
    entries = (shaped.reshape(x, (1,), ()) for x in flat.stretches(range(size + 1)))
    return np.fromiter(entries, object, size).reshape(shape)


def _node_of(entries: NDArray[Any]) -> Node:
    flat = shaped.concatenate([(lift(entry), 1) for entry in entries.flat])
    return shaped.reshape(flat, (entries.size,), entries.shape)


def _entry_by_entry(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Call a function of NumPy's on arrays that have a node for each entry."""

    def as_entries(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(as_entries, value))
        is_array = isinstance(value, Array) or getattr(value, "is_operator", False)
        return as_array(value).entries() if is_array else value

    def as_arrays(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(as_arrays, value))
        is_nodes = isinstance(value, np.ndarray) and value.dtype == object and value.ndim
        return Array.sharing(value) if is_nodes else value

    options = {name: as_entries(value) for name, value in options.items()}
    return as_arrays(function(*as_entries(args), **options))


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
    return Array(_node_of(entries), entries.shape)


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
    if max(np.ndim(left), np.ndim(right)) > 2:
        return _entry_by_entry(np.dot, left, right)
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
    np.ravel: _method("ravel"),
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
