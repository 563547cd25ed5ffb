"""Matrices that are known by their products with vectors, and are formed only if they must be."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from gamecli.programs.ir.nodes import ZERO, Node
from gamecli.programs.tracing.arrays import Array, as_array, call_function, stored_in

Product: TypeAlias = Callable[[Any], Any]  # of a matrix with a vector


class _Definition(NamedTuple):
    times: Product
    transposed_times: Product
    entries: Callable[[], Node]


class Operator(NDArrayOperatorsMixin):
    """Sums, products, scalings, blocks and transposes stay operators. All else is dense.

    As in NumPy, it can be assigned to, also through a block, a row or its transpose.
    """

    ndim, is_operator = 2, True

    def __init__(
        self,
        shape: tuple[int, ...],
        times: Product,
        transposed_times: Product,
        entries: Callable[[], Any],
    ) -> None:
        self.shape = shape
        entries_once = functools.cache(lambda: as_array(entries()).node)
        self._definition = _Definition(times, transposed_times, entries_once)
        self._matrix: Array | None = None  # once it has been asked for

    @property
    def definition(self) -> _Definition:
        if self._matrix is not None and self._matrix.node is not self._definition.entries():
            self._definition = Operator.of(self._matrix).definition
        return self._definition

    @definition.setter
    def definition(self, definition: _Definition) -> None:
        self._definition = definition
        if self._matrix is not None:
            self._matrix.node = definition.entries()

    @staticmethod
    def of(matrix: Any) -> Operator:
        """Return a matrix or an operator as it is now, whatever is assigned to it later."""
        if isinstance(matrix, Operator):
            times, transposed_times, node = matrix.definition
            return Operator(
                matrix.shape, times, transposed_times, lambda: Array(node(), matrix.shape)
            )
        dense = as_array(matrix).copy()
        return Operator(dense.shape, lambda v: dense @ v, lambda v: dense.T @ v, lambda: dense)

    def times(self, v: Any) -> Any:
        return self.definition.times(v)

    def transposed_times(self, v: Any) -> Any:
        return self.definition.transposed_times(v)

    @property
    def matrix(self) -> Array:
        """Its entries. Assigning to them makes the operator dense."""
        if self._matrix is None:
            self._matrix = Array(self._definition.entries(), self.shape)
        return self._matrix

    @property
    def T(self) -> Operator:
        def store(new: Operator) -> None:
            self.definition = _transposed(new).definition

        return _View(self, _transposed, store, lambda matrix: matrix.T)

    def copy(self) -> Operator:
        return Operator.of(self)

    __copy__ = copy

    def __deepcopy__(self, memo: Any) -> Operator:
        return self.copy()

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Any:
        return iter(self.matrix)

    def __getitem__(self, index: Any) -> Any:
        if not _is_block(index):
            return self.matrix[index]
        store = functools.partial(self.__setitem__, index)
        return _View(self, lambda a: _block(a, *index), store, operator.itemgetter(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        is_zero = np.isscalar(value) and value == 0
        if not (_is_block(index) and (is_zero or np.shape(value) == self[index].shape)):
            self.matrix[index] = value
            return
        old, (rows, columns) = Operator.of(self), index
        block = Operator.of(Array(ZERO, old[index].shape) if is_zero else value)

        def entries() -> Array:
            matrix = old.matrix.copy()
            matrix[index] = block
            return matrix

        times = _with_block(old.times, block.times, rows, columns)
        transposed_times = _with_block(old.transposed_times, block.transposed_times, columns, rows)
        self.definition = Operator(self.shape, times, transposed_times, entries).definition

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return self.matrix.__array__(dtype, copy)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any
    ) -> Any:
        if method != "__call__" or options:
            options |= {"out": tuple(map(_dense, out))} if out else {}
            return getattr(ufunc, method)(*map(_dense, inputs), **options)
        lazy = _LAZY.get(ufunc)
        inputs = tuple(x.copy() if isinstance(x, Operator | Array) else x for x in inputs)
        result = lazy(*inputs) if lazy else None
        if result is None:
            result = ufunc(*map(_dense, inputs))
        if out and isinstance(out[0], Operator):
            out[0].definition = Operator.of(result).definition
            return out[0]
        return stored_in(out, result)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return call_function(function, args, options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.matrix, name)


class _View(Operator):
    """A block or the transpose of another operator, with which it shares every change."""

    def __init__(
        self,
        base: Operator,
        rearrange: Callable[[Operator], Operator],
        store: Callable[[Operator], None],
        of_matrix: Callable[[Array], Array],
    ) -> None:
        self._base, self._rearrange, self._store = base, rearrange, store
        self.shape, self._of_matrix = rearrange(base).shape, of_matrix

    @property
    def matrix(self) -> Array:
        return self._of_matrix(self._base.matrix)

    @property
    def definition(self) -> _Definition:
        return self._rearrange(self._base.copy()).definition

    @definition.setter
    def definition(self, definition: _Definition) -> None:
        new = self.copy()
        new.definition = definition
        self._store(new)


def _transposed(a: Operator) -> Operator:
    return Operator(a.shape[::-1], a.transposed_times, a.times, lambda: a.matrix.T)


def _block(a: Operator, rows: slice, columns: slice) -> Operator:
    height, width = a.shape
    return Operator(
        (len(range(height)[rows]), len(range(width)[columns])),
        lambda v: a.times(_padded(v, columns, width))[rows],
        lambda v: a.transposed_times(_padded(v, rows, height))[columns],
        lambda: a.matrix[rows, columns],
    )


def identity(size: int) -> Operator:
    return Operator((size, size), lambda v: v, lambda v: v, lambda: np.eye(size))


def _dense(x: Any) -> Any:
    return x.matrix if isinstance(x, Operator) else x


def _is_block(index: Any) -> bool:
    return isinstance(index, tuple) and [type(part) for part in index] == [slice, slice]


def _padded(v: Any, place: slice, length: int) -> Any:
    whole = Array(ZERO, (length,))
    whole[place] = v
    return whole


def _with_block(times: Product, block: Product, rows: slice, columns: slice) -> Product:
    """Return the product with a matrix in which one block is replaced."""

    def product(v: Any) -> Any:
        outside = as_array(v).copy()
        outside[columns] = 0
        through_block = as_array(times(_padded(v[columns], columns, len(v)))).copy()
        through_block[rows] = block(v[columns])
        return through_block if outside.node is ZERO else through_block + times(outside)

    return lambda v: times(v) if as_array(v[columns]).node is ZERO else product(v)


def _sum(combine: Callable[[Any, Any], Any], left: Any, right: Any) -> Operator | None:
    if np.shape(left) != np.shape(right):
        return None
    a, b = Operator.of(left), Operator.of(right)
    return Operator(
        a.shape,
        lambda v: combine(a.times(v), b.times(v)),
        lambda v: combine(a.transposed_times(v), b.transposed_times(v)),
        lambda: combine(a.matrix, b.matrix),
    )


def _scaled(a: Any, factor: Any) -> Any:
    """Return the operator scaled by a number, by columns or by rows; or None for a matrix."""
    if not isinstance(a, Operator):
        a, factor = factor, a
    if np.ndim(factor) == 2:
        return _scaled(a.T, factor[:, 0]).T if np.shape(factor)[1] == 1 else None
    return Operator(
        a.shape,
        lambda v: a.times(factor * v),
        lambda v: factor * a.transposed_times(v),
        lambda: a.matrix * factor,
    )


def _product(left: Any, right: Any) -> Any:
    if np.ndim(right) == 1:
        return left.times(right)
    if np.ndim(left) == 1:
        return right.transposed_times(left)
    a, b = Operator.of(left), Operator.of(right)
    return Operator(
        (a.shape[0], b.shape[1]),
        lambda v: a.times(b.times(v)),
        lambda v: b.transposed_times(a.transposed_times(v)),
        lambda: a.matrix @ b.matrix,
    )


_LAZY: dict[np.ufunc, Callable[..., Any]] = {
    np.add: lambda a, b: _sum(operator.add, a, b),
    np.subtract: lambda a, b: _sum(operator.sub, a, b),
    np.multiply: _scaled,
    np.divide: lambda a, b: _scaled(a, 1 / b) if np.ndim(b) < 2 else None,
    np.negative: lambda a: _scaled(a, -1),
    np.matmul: _product,
}
