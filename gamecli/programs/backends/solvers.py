"""Solving with a linear map, or forming it, numerically. Its product is a program of its own."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gamecli import limits
from gamecli.numeric import Floats, lanes_among
from gamecli.programs.backends.numpy_printer import on_arrays
from gamecli.programs.ir import dense
from gamecli.programs.ir.linear import MOST_DIRECT_UNKNOWNS
from gamecli.programs.ir.program import Program

_RESIDUAL, _ACCEPTED = 1e-13, 1e-9  # the relative residuals that GMRES aims at and must reach
_BASIS_NUMBERS, _MOST_PRODUCTS = 2**25, 2000


@dataclass(frozen=True)
class _Map:
    product: Program  # of the values that it captured, then the vector

    def _times(self, captured: list[Any], vectors: Floats) -> Floats:
        (result,) = on_arrays(self.product)(*captured, vectors)
        return np.broadcast_to(result, (len(result), vectors.shape[1]))

    def _matrix(self, captured: list[Any]) -> Floats:
        """Return the map's matrix. The unit vectors go through the product as lanes."""
        size = self.product.instructions[len(captured)].shape[0]
        units = np.eye(size)
        return np.hstack(
            [self._times(captured, units[:, s]) for s in self.product.in_portions(size)]
        )

    @staticmethod
    def _each_lane(work: Callable[[list[Any]], Floats], args: tuple[Any, ...]) -> Floats:
        lanes = lanes_among(args)
        own = (
            [arg[..., lane % arg.shape[-1], None] if np.ndim(arg) else arg for arg in args]
            for lane in range(lanes)
        )
        return np.stack([work(lane) for lane in own], axis=-1)


class MatrixBuilder(_Map):
    def __call__(self, *captured: Any) -> Floats:
        return self._each_lane(self._matrix, captured)


class Solver(_Map):
    def __call__(self, *args: Any) -> Floats:
        return self._each_lane(lambda own: self._solve(own[:-1], own[-1][:, 0]), args)

    def _solve(self, captured: list[Any], b: Floats) -> Floats:
        if len(b) > MOST_DIRECT_UNKNOWNS:
            if not (scale := abs(b).max()) or not math.isfinite(scale):
                return 0 * b
            x = _by_gmres(lambda v: self._times(captured, v[:, None])[:, 0], b / scale)
            if np.isfinite(x).all() or len(b) > limits.FORMED.most:
                return np.asarray(x * scale)
        return dense.solution(self._matrix(captured)[..., None], b[:, None, None])[:, 0, 0]


def _by_gmres(times: Callable[[Floats], Floats], b: Floats) -> Floats:
    """Solve by GMRES, and return NaNs if the residual is too large."""
    from scipy.sparse.linalg import LinearOperator, gmres  # importing it takes a while

    restart = min(200, max(10, _BASIS_NUMBERS // len(b)))
    cycles = min(len(b), _MOST_PRODUCTS) // restart + 1
    matrix = LinearOperator((len(b), len(b)), lambda v: times(v).copy(), dtype=float)
    x = gmres(matrix, b, rtol=_RESIDUAL, restart=restart, maxiter=cycles)[0]
    is_solved = np.linalg.norm(times(x) - b) <= _ACCEPTED * np.linalg.norm(b)
    return np.asarray(x if is_solved else x * np.nan)
