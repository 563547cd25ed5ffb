"""Linear systems in a program. Two unknowns have a closed form; more are one `solve` operation."""

from collections.abc import Sequence
from fractions import Fraction

from gamecli.programs.nodes import ONE, Node, make, require

SINGULAR = "singular"
# A pivot this small beside the terms that made it is rounding error.
PIVOT_TOLERANCE = 2.0**-50


def system_rows(entries: Sequence[Node], size: int) -> list[list[Node]]:
    """The rows [A | b] of a `solve` node's arguments."""
    return [list(entries[i * (size + 1) : (i + 1) * (size + 1)]) for i in range(size)]


def solve_system(rows: list[list[Node]]) -> Node:
    """The `solve` node of the rows [A | b]. Its `item` nodes are the unknowns."""
    return make("solve", *(entry for row in rows for entry in row), value=len(rows))


def solution(rows: list[list[Node]]) -> list[Node]:
    """The x with A x = b, from the rows [A | b]."""
    match rows:
        case [[a, p]]:
            return [p / require(a, a != 0, SINGULAR)]
        case [[a, b, p], [c, d, q]]:
            determinant = a * d - b * c
            regular = abs(determinant) > Fraction(PIVOT_TOLERANCE) * abs(a * d)
            inverse = ONE / require(determinant, regular, SINGULAR)
            return [(d * p - b * q) * inverse, (a * q - c * p) * inverse]
    system = solve_system(rows)
    return [make("item", system, value=i) for i in range(len(rows))]
