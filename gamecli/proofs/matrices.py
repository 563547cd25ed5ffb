"""Signs of quadratic forms and of spectra, for matrices of balls."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from flint import arb, arb_mat

from gamecli import deadline
from gamecli.games.curvature import Curvature
from gamecli.programs.numeric import Floats
from gamecli.proofs.balls import Ball

Matrix: TypeAlias = Any

# A Lyapunov equation has the square of this many unknowns.
_LARGEST = 50
_DOUBLINGS = 40


def square(entries: Sequence[Ball]) -> Matrix:
    size = round(len(entries) ** 0.5)
    return arb_mat(size, size, list(entries))


def block(matrix: Matrix, rows: slice, columns: slice) -> Matrix:
    return arb_mat([row[columns] for row in matrix.tolist()[rows]])


def identity(size: int) -> Matrix:
    return arb_mat(np.eye(size).tolist())


def midpoints(matrix: Matrix) -> Floats:
    return np.array([[float(ball) for ball in row] for row in matrix.tolist()])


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


def attracts(
    changes: Sequence[Matrix], discrete: bool, starts: Matrix | None = None
) -> bool | None:
    """Whether 0 attracts under u <- u + E u, or du/dt = E u, however E switches among `changes`.

    The proof is a quadratic form that falls under every E. If it is positive, 0 attracts. If it
    is negative somewhere, those points move away, by Chetaev's argument. If the columns of
    `starts` span the only u that can be started from, it must be negative where those lead.
    """
    floats = [midpoints(change) for change in changes]
    size = len(floats[0])
    if size > _LARGEST or not np.isfinite(floats).all():
        return None
    for guess in [np.mean(floats, axis=0), *floats][: 1 if len(floats) == 1 else None]:
        spectrum = np.linalg.eigvals(guess)
        growth = (2 * spectrum.real + discrete * abs(spectrum) ** 2).max()
        # Discounting the form keeps its equation regular beside a neutral eigenvalue.
        discount = 0.618 * max(float(growth), 0.0) / len(floats) ** 2
        for form in (_lyapunov_form(guess, discount, discrete), np.eye(size) * -np.sign(growth)):
            p = arb_mat((form + form.T).tolist())
            falls = (
                p * arb(discount)
                - e.transpose() * p
                - p * e
                - e.transpose() * p * e * int(discrete)
                for e in changes
            )
            if all(is_positive(fall) for fall in falls):
                positive = is_positive(p)
                if positive and discount == 0:
                    return True
                if positive is False and (starts is None or _reaches(p, changes, starts)):
                    return False
    return None


def _reaches(form: Matrix, changes: Sequence[Matrix], starts: Matrix) -> bool:
    """Whether the form is negative at one of the starts, or after some steps from one."""
    steps = identity(form.nrows()) + changes[0]
    for _ in range(_DOUBLINGS if len(changes) == 1 else 1):
        if is_positive(starts.transpose() * form * starts) is False:
            return True
        starts, steps = steps * starts, steps * steps
    return False


def _lyapunov_form(change: Floats, discount: float, discrete: bool) -> Floats:
    size, e = len(change), change.T
    one = np.eye(size)
    operator = (
        discount * np.eye(size**2) - np.kron(e, one) - np.kron(one, e) - discrete * np.kron(e, e)
    )
    try:
        return np.asarray(
            np.nan_to_num(np.linalg.solve(operator, one.ravel())).reshape(size, size) / 4
        )
    except np.linalg.LinAlgError:
        return np.zeros((size, size))
