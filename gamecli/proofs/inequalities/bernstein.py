"""The sign of a polynomial on the open unit cube, from its exact Bernstein coefficients.

On a box a polynomial is a weighted mean of those coefficients, so it has their sign if they agree.
Where they do not, the box is halved.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gamecli.exact.rational import Polynomial

_MOST_BOXES = 3000


def sign_on_cube(polynomial: Polynomial, strict: bool) -> int | None:
    """1 or -1 if the polynomial keeps that sign, 0 if it is zero, None if that is not shown.

    Unless `strict`, it may also touch zero.
    """
    if polynomial.is_zero():
        return 0
    content, factors = polynomial.factor()
    sign = 1 if content > 0 else -1
    for factor, multiplicity in factors:
        if strict or multiplicity % 2:
            coefficients = _coefficients(factor)
            own = next((s for s in (1, -1) if _is_positive(s * coefficients, strict)), None)
            if own is None:
                return None
            sign *= own ** int(multiplicity)
    return sign


def _coefficients(polynomial: Polynomial) -> NDArray[Any]:
    """The Bernstein coefficients times a positive whole number, an axis for each variable used."""
    used = [i for i, degree in enumerate(polynomial.degrees()) if degree]
    table = np.zeros([int(polynomial.degrees()[i]) + 1 for i in used], dtype=object)
    denominator = math.lcm(*(int(c.q) for c in polynomial.coeffs()))
    for powers, coefficient in polynomial.terms():
        table[tuple(int(powers[i]) for i in used)] = int(coefficient * denominator)
    for axis, length in enumerate(table.shape):
        rows = np.moveaxis(table, axis, 0)
        for k in range(length):
            rows[k] *= math.factorial(k) * math.factorial(length - 1 - k)
        for k in range(1, length):
            rows[k:] = rows[k:] + rows[k - 1 : -1]
    return table


def _is_positive(coefficients: NDArray[Any], strict: bool) -> bool:
    # With each box go the ends of each axis that are cuts, and so lie inside the cube.
    boxes: list[tuple[NDArray[Any], list[set[int]], int]] = [
        (coefficients, [set() for _ in coefficients.shape], 0)
    ]
    for _ in range(_MOST_BOXES):
        if not boxes:
            return True
        table, cuts, depth = boxes.pop(0)
        if (table[np.ix_(*[[0, -1]] * table.ndim)] < 0).any():
            return False
        if (table >= 0).all() and (not strict or _is_positive_on_cuts(table > 0, cuts)):
            continue
        axis = depth % table.ndim
        for half, cut in zip(_halves(table, axis), (-1, 0), strict=True):
            boxes.append((half, [*cuts[:axis], cuts[axis] | {cut}, *cuts[axis + 1 :]], depth + 1))
    return not boxes


def _is_positive_on_cuts(positive: Any, cuts: list[set[int]]) -> bool:
    """Every face of the box that meets the open cube has a positive coefficient."""
    for axis, ends in enumerate(cuts):
        positive = positive.take(list(ends), axis) if ends else positive.any(axis, keepdims=True)
    return bool(positive.all())


def _halves(table: NDArray[Any], axis: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """De Casteljau's algorithm, in whole numbers."""
    rows = np.moveaxis(table, axis, 0)
    left, right = np.empty_like(rows), np.empty_like(rows)
    for k in range(degree := len(rows)):
        left[k], right[-1 - k] = rows[0] << (degree - 1 - k), rows[-1] << (degree - 1 - k)
        rows = rows[:-1] + rows[1:]
    return np.moveaxis(left, 0, axis), np.moveaxis(right, 0, axis)
