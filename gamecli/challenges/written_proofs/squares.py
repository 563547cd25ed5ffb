"""A definite quadratic form as a sum of squares whose numbers are short enough to print."""

import itertools
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from gamecli.exact.fields import Rationals, as_fraction, rationals

_SHORT = 10**18  # the largest denominator with which exact elimination is printed as it is
_MOST_PLACES = 40


class Square(NamedTuple):
    """A positive weight times the squared norm of a combination of the basis."""

    weight: Fraction
    combination: list[Fraction]


def sum_of_squares(form: Rationals) -> list[Square]:
    """Return squares that add up exactly to a positive definite form, and span its basis."""
    squares = _eliminated(form)
    numbers = (x for square in squares for x in (square.weight, *square.combination))
    if all(x.denominator <= _SHORT for x in numbers):
        return squares
    # Elimination leaves long fractions. Rounded squares of a slightly smaller form leave a
    # difference whose diagonal is dominant, and that is a sum of squares of one or two vectors.
    one = np.eye(len(form), dtype=int)
    for places in range(2, _MOST_PLACES):
        margin = rationals(one * Fraction(len(form), 10**places))
        rounded = [_rounded(square, places + 1) for square in _eliminated(form - margin)]
        if len(rounded) == len(form) and (rest := _dominant(form - total(rounded))) is not None:
            return [square for square in rounded + rest if square.weight]
    return squares


def total(squares: list[Square]) -> Rationals:
    """Return the matrix of a sum of squares."""
    rows = rationals([square.combination for square in squares])
    return rationals(rows.T * rationals([square.weight for square in squares]) @ rows)


def _eliminated(form: Rationals) -> list[Square]:
    """Complete one square after another, for as long as the pivots are positive."""
    squares = []
    for i in range(len(form)):
        if (pivot := form[i, i]) <= 0:
            break
        row = form[i] / pivot
        squares.append(Square(as_fraction(pivot), [*map(as_fraction, row)]))
        form = form - np.outer(row, row) * pivot
    return squares


def _rounded(square: Square, places: int) -> Square:
    return Square(round(square.weight, places), [round(x, places) for x in square.combination])


def _dominant(form: Rationals) -> list[Square] | None:
    """Return a form as squares of one or two basis vectors, if its diagonal is dominant."""
    size = len(form)
    entries = np.reshape([*map(as_fraction, form.flat)], (size, size))
    basis = np.eye(size, dtype=int) * Fraction(1)
    squares = []
    for i, j in itertools.combinations(range(size), 2):
        sign = 1 if entries[i, j] > 0 else -1
        squares.append(Square(abs(entries[i, j]), list(basis[i] + sign * basis[j])))
    for i in range(size):
        excess = entries[i, i] - sum(abs(entries[i, j]) for j in range(size) if j != i)
        if excess <= 0:
            return None
        squares.append(Square(excess, list(basis[i])))
    return squares
