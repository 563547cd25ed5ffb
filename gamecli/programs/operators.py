"""Matrices that are known by their products with vectors, and are formed only if they must be."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from gamecli.programs.arrays import Array
from gamecli.programs.nodes import ZERO


@dataclass(eq=False)
class Operator(NDArrayOperatorsMixin):
    """Sums, products, scalings, blocks and transposes stay operators. All else is dense."""

    shape: tuple[int, int]
    times: Callable[[Any], Any]
    transposed_times: Callable[[Any], Any]
    entries: Callable[[], Any]
    is_large: bool = False  # whether it belongs to a game that is kept in arrays

    ndim, is_operator = 2, True

    @staticmethod
    def of(matrix: Any) -> Operator:
        if isinstance(matrix, Operator):
            return copy.copy(matrix)  # the original may yet be assigned to
        products = (lambda v: matrix @ v), (lambda v: matrix.T @ v)
        return Operator(matrix.shape, *products, lambda: matrix, isinstance(matrix, Array))

    @property
    def matrix(self) -> Any:
        return self.entries()

    @property
    def T(self) -> Operator:
        a = Operator.of(self)
        rows, columns = a.shape
        return Operator(
            (columns, rows), a.transposed_times, a.times, lambda: a.matrix.T, a.is_large
        )

    def copy(self) -> Operator:
        return Operator.of(self)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        if not _is_block(index):
            return self.matrix[index]
        a, (rows, columns) = Operator.of(self), index
        return Operator(
            (len(range(a.shape[0])[rows]), len(range(a.shape[1])[columns])),
            lambda v: a.times(_padded(v, columns, a.shape[1]))[rows],
            lambda v: a.transposed_times(_padded(v, rows, a.shape[0]))[columns],
            lambda: a.matrix[index],
            a.is_large,
        )

    def __setitem__(self, index: Any, value: Any) -> None:
        old = Operator.of(self)

        def entries() -> Any:
            matrix = old.matrix.copy()
            matrix[index] = _dense(value)
            return matrix

        if not (_is_block(index) and (np.ndim(value) == 2 or (np.isscalar(value) and value == 0))):
            vars(self).update(vars(Operator.of(entries())))
            return
        change = value - old[index] if np.ndim(value) else -old[index]
        (rows, columns), (height, width) = index, old.shape
        self.times = lambda v: old.times(v) + _padded(change @ v[columns], rows, height)
        self.transposed_times = lambda v: old.T @ v + _padded(change.T @ v[rows], columns, width)
        self.entries = entries

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(self.matrix)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None) -> Any:
        lazy = _LAZY.get(ufunc) if method == "__call__" else None
        inputs = tuple(Operator.of(x) if isinstance(x, Operator) else x for x in inputs)
        result = lazy(*inputs) if lazy else None
        return getattr(ufunc, method)(*map(_dense, inputs)) if result is None else result

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.matrix, name)


def identity(size: int) -> Operator:
    return Operator((size, size), lambda v: v, lambda v: v, lambda: np.eye(size))


def _dense(x: Any) -> Any:
    return x.matrix if isinstance(x, Operator) else x


def _is_block(index: Any) -> bool:
    return isinstance(index, tuple) and [type(part) for part in index] == [slice, slice]


def _padded(v: Any, place: slice, length: int) -> Any:
    whole = Array(ZERO, (length,)) if isinstance(v, Array) else np.full(length, ZERO)
    whole[place] = v
    return whole


def _sum(combine: Callable[[Any, Any], Any], left: Any, right: Any) -> Operator | None:
    if np.shape(left) != np.shape(right):
        return None
    a, b = Operator.of(left), Operator.of(right)
    return Operator(
        a.shape,
        lambda v: combine(a.times(v), b.times(v)),
        lambda v: combine(a.transposed_times(v), b.transposed_times(v)),
        lambda: combine(a.matrix, b.matrix),
        a.is_large or b.is_large,
    )


def _scaled(a: Any, factor: Any) -> Any:
    """By a number, or by one for each column or for each row."""
    if not isinstance(a, Operator):
        a, factor = factor, a
    if np.ndim(factor) == 2:
        return _scaled(a.T, factor[:, 0]).T if np.shape(factor)[1] == 1 else None
    return Operator(
        a.shape,
        lambda v: a.times(factor * v),
        lambda v: factor * a.transposed_times(v),
        lambda: a.matrix * factor,
        a.is_large,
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
        a.is_large or b.is_large,
    )


_LAZY: dict[np.ufunc, Callable[..., Any]] = {
    np.add: lambda a, b: _sum(operator.add, a, b),
    np.subtract: lambda a, b: _sum(operator.sub, a, b),
    np.multiply: _scaled,
    np.divide: lambda a, b: _scaled(a, 1 / b) if np.ndim(b) < 2 else None,
    np.negative: lambda a: _scaled(a, -1),
    np.matmul: _product,
}
