"""Linear systems in a program. Two unknowns have a closed form; more are one `solve` operation."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from gamecli.numeric import PIVOT_TOLERANCE, Floats
from gamecli.programs.ir.nodes import FALSE, ONE, Node, make, require
from gamecli.programs.ir.op import Fault, Op

MOST_DIRECT_UNKNOWNS = 300  # A larger system that is known by its products goes to GMRES first.


def system_rows(entries: Sequence[Any]) -> list[list[Any]]:
    """The rows [A | b] of a `solve` node's arguments."""
    size = math.isqrt(len(entries))
    return [list(entries[i * (size + 1) : (i + 1) * (size + 1)]) for i in range(size)]


def solve_system(rows: list[list[Node]]) -> Node:
    """The `solve` node of the rows [A | b]. Its `item` nodes are the unknowns."""
    return make(Op.SOLVE, *(entry for row in rows for entry in row))


def solution(rows: list[list[Node]]) -> list[Node]:
    """The x with A x = b, from the rows [A | b]."""
    match rows:
        case [[a, p]]:
            return [p / require(a, a != 0, Fault.SINGULAR)]
        case [[a, b, p], [c, d, q]]:
            determinant = a * d - b * c
            regular = abs(determinant) > Fraction(PIVOT_TOLERANCE) * abs(a * d)
            inverse = ONE / require(determinant, regular, Fault.SINGULAR)
            if regular is FALSE:  # A product with 0 would simplify the failure away.
                return [inverse, inverse]
            return [(d * p - b * q) * inverse, (a * q - c * p) * inverse]
    system = solve_system(rows)
    return [make(Op.ITEM, system, value=i) for i in range(len(rows))]


def solution_jvp(system: Node, tangents: list[Node]) -> Node:
    """A x = b gives A dx = db - dA x."""
    rows = system_rows(system.args)
    x = [make(Op.ITEM, system, value=i) for i in range(len(rows))]
    for row, change in zip(rows, system_rows(tangents), strict=True):
        row[-1] = change[-1] - sum(d * entry for d, entry in zip(change, x, strict=False))
    return solve_system(rows)


def solution_vjp(system: Node, adjoints: list[Node]) -> list[Node]:
    """For each entry of [A | b]: with A^T w = the unknowns' adjoints, -w x^T and w."""
    *columns, _ = zip(*system_rows(system.args), strict=True)
    w = solution([[*column, adjoint] for column, adjoint in zip(columns, adjoints, strict=True)])
    factors = [*(-make(Op.ITEM, system, value=i) for i in range(len(w))), ONE]
    return [weight * factor for weight in w for factor in factors]


def solve_on_arrays(*entries: Floats) -> Floats:
    from gamecli.programs.backends.compiled.elimination import eliminate  # importing it compiles it

    size = math.isqrt(len(entries))
    is_one_lane = not any(isinstance(entry, np.ndarray) for entry in entries)
    stacked = np.array(entries if is_one_lane else np.broadcast_arrays(*entries), float)
    eliminate(stacked.reshape(len(entries), -1), np.empty((size + 1, size + 1)))
    return stacked[:size]


def solve_on_balls(*entries: Any) -> list[Any]:
    from flint import arb_mat  # only proofs need it

    rows = system_rows(entries)
    a, b = arb_mat([row[:-1] for row in rows]), arb_mat([row[-1:] for row in rows])
    return list(a.solve(b, nonstop=True).entries())
