"""Signs of quadratic forms, norms and zeros, for matrices of balls."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from flint import arb, arb_mat

from gamecli import deadline
from gamecli.exact.balls import Ball
from gamecli.games.curvature import Curvature
from gamecli.numeric import Floats

Matrix: TypeAlias = Any


def square(entries: Sequence[Ball]) -> Matrix:
    size = round(len(entries) ** 0.5)
    return arb_mat(size, size, list(entries))


def block(matrix: Matrix, rows: slice, columns: slice) -> Matrix:
    return arb_mat([row[columns] for row in matrix.tolist()[rows]])


def identity(size: int) -> Matrix:
    return arb_mat(np.eye(size).tolist())


def inverse(matrix: Matrix) -> Matrix:
    """Its entries are NaN unless the matrix is shown to be regular."""
    return matrix.solve(identity(matrix.nrows()), nonstop=True)


def is_finite(matrix: Matrix) -> bool:
    return all(entry.is_finite() for entry in matrix.entries())


def midpoints(matrix: Matrix) -> Floats:
    return np.array([[float(ball) for ball in row] for row in matrix.tolist()])


def sizes(matrix: Matrix) -> Floats:
    return np.array([[float(ball.abs_upper()) for ball in row] for row in matrix.tolist()])


def is_positive(matrix: Matrix) -> bool | None:
    """True if u^T M u > 0 for all u != 0, False if it is negative for some u, else None."""
    form = matrix + matrix.transpose()
    rows = form.tolist()
    while rows and (pivot := rows[0][0]) > 0:
        deadline.check()
        rows = [
            [a - row[0] * b / pivot for a, b in zip(row[1:], rows[0][1:], strict=True)]
            for row in rows[1:]
        ]
    if not rows:
        return True
    if any(row[i] < 0 for i, row in enumerate(rows)):
        return False
    rest = arb_mat(rows)
    if not np.isfinite(values := midpoints(rest)).all():
        return None
    u = arb_mat(np.linalg.eigh(values)[1][:, :1].tolist())
    return False if (u.transpose() * rest * u)[0, 0] < 0 else None


def curvature(H: Matrix) -> Curvature:
    def solve(a: Any, b: Any) -> Any:
        return np.array(arb_mat(a.tolist()).solve(arb_mat(b.tolist()), nonstop=True).tolist())

    def positive(matrix: Any) -> int:
        return {True: 1, None: 0, False: -1}[is_positive(arb_mat(matrix.tolist()))]

    return Curvature(np.array(H.tolist()), positive, solve)


def has_norm_under(matrix: Matrix, bound: Ball) -> bool:
    return bool(is_positive(identity(matrix.ncols()) * bound * bound - matrix.transpose() * matrix))


def cholesky(form: Matrix) -> Matrix:
    """L, with L L^T equal to it."""
    rows = form.tolist()
    for i, row in enumerate(rows):
        for j in range(len(rows)):
            rest = row[j] - sum(row[k] * rows[j][k] for k in range(j)) if j <= i else arb(0)
            row[j] = rest.sqrt() if j == i else rest / rows[j][j] if j < i else rest
    return arb_mat(rows)


def orthonormal_rows(matrix: Matrix) -> Matrix:
    """Enclose orthonormal rows with the same span. They are NaN unless these are independent."""
    return inverse(cholesky(matrix * matrix.transpose())) * matrix


def box_round(centre: Sequence[Ball], axes: Matrix) -> list[Ball]:
    """Return the least box that holds centre + axes u, for every u with |u| <= 1."""
    reaches = (sum((x * x for x in row), arb(0)).upper().sqrt() for row in axes.tolist())
    return [x + reach.union(-reach) for x, reach in zip(centre, reaches, strict=True)]


def has_one_zero(at_centre: Matrix, slopes: Matrix, offsets: Matrix) -> bool:
    """Krawczyk's test, of a map with this value at a box's centre and this Jacobian on it."""
    rough = inverse(slopes.mid()).mid()
    moves = (identity(slopes.nrows()) - rough * slopes) * offsets - rough * at_centre
    pairs = zip(offsets.entries(), moves.entries(), strict=True)
    return all(offset.is_finite() and offset.contains_interior(move) for offset, move in pairs)
