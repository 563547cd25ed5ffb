"""H at a point, for rules. In a large game a product with H costs a few gradients, not d."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from gamecli.games.game import Game
from gamecli.programs.derivatives import backward, forward
from gamecli.programs.graph import substitute
from gamecli.programs.vectors import Vector, symbols, traced, vector


def hessian_at(game: Game, point: Vector) -> Any:
    """H as a matrix of nodes, or as something that acts like one."""
    lazy = _LazyHessian(game, point)
    # Entries are shared between products, which wins with few variables or many players.
    return lazy.matrix if game.size <= 4 or len(game.players) > 3 else lazy


@dataclass(frozen=True, eq=False)
class _LazyHessian(NDArrayOperatorsMixin):
    """Blocks, transposes, differences and products with vectors are lazy. All else is dense."""

    game: Game
    point: Vector
    block: tuple[slice, slice] = field(default_factory=lambda: (slice(None), slice(None)))
    transposed: bool = False
    less: _LazyHessian | None = None  # what is subtracted from it

    @property
    def T(self) -> _LazyHessian:
        return replace(self, transposed=not self.transposed, less=self.less and self.less.T)

    @property
    def matrix(self) -> Vector:
        entries = self.game.hessian[self.block]
        moved = self.game.at(entries.ravel(), self.point).reshape(entries.shape)
        own = vector(moved.T if self.transposed else moved)
        return own - self.less.matrix if self.less else own

    def __sub__(self, other: Any) -> Any:
        if isinstance(other, _LazyHessian) and not self.less:
            return replace(self, less=other)
        return self.matrix - np.asarray(other)

    def __getitem__(self, index: Any) -> Any:
        is_block = isinstance(index, tuple) and [type(part) for part in index] == [slice, slice]
        if (
            is_block
            and self.block == (slice(None), slice(None))
            and not (self.transposed or self.less)
        ):
            return replace(self, block=index)
        return self.matrix[index]

    def __matmul__(self, other: Any) -> Any:
        if not isinstance(other, np.ndarray) or other.ndim != 1:
            return self.matrix @ np.asarray(other)
        xi, variables = list(self.game.xi[self.block[0]]), list(self.game.z[self.block[1]])
        v = symbols("direction", len(other))
        if self.transposed:
            product = backward(xi, v, variables)
        else:
            product = forward(xi, dict(zip(variables, v, strict=True)))
        places = zip([*self.game.z, *v], [*self.point, *traced(other)], strict=True)
        own = vector(substitute(product, dict(places)))
        return own - self.less @ other if self.less else own

    def __array__(self, dtype: Any = None, copy: Any = None) -> Vector:
        return self.matrix

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        arrays = (x.matrix if isinstance(x, _LazyHessian) else x for x in inputs)
        return getattr(ufunc, method)(*arrays, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.matrix, name)
