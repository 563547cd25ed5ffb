"""Steps that are linear on a quadratic game, and the exact long-run behaviour of one run there."""

from enum import StrEnum
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_poly

from gamecli.certificates.maps import UpdateMap
from gamecli.certificates.needs import NotShown
from gamecli.certificates.on_games.points import exact_xi
from gamecli.exact import rational_algebra
from gamecli.exact.rational_algebra import Rationals, as_fmpq, as_fmpq_array
from gamecli.exact.rational_functions import as_rational_functions, fold_constants, rational_values
from gamecli.games import Game
from gamecli.programs.ir.graph import nodes_depending_on, substitute, walk
from gamecli.programs.ir.nodes import ZERO, Node
from gamecli.programs.ir.op import Op
from gamecli.programs.passes.derivatives import jacobian

# The operations that a linear map may apply to its variables. None has a jump or a kink.
_ARITHMETIC_OPS = {Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.SOLVE, Op.ITEM}


class Failure(StrEnum):
    """The ways in which xi is proved not to tend to 0 along a run."""

    DIVERGES = "diverges"  # xi is unbounded
    CYCLES = "cycles"  # the run neither settles nor diverges
    SPURIOUS = "spurious"  # xi tends to a limit that is not 0
    TRAPPED = "trapped"  # the run stays in a ring, on which xi is not 0


def linear_part(nodes: list[Node], variables: list[Node]) -> list[list[Node]] | None:
    """Return the rows of M with nodes = M @ variables, or None if no such M is shown to exist.

    The entries of M may have other symbols. Three tests show linearity: the variables meet only
    arithmetic, so there is no jump; the Jacobian does not depend on them; and the nodes are 0 at 0.
    """
    if not _is_arithmetic_in(nodes, variables):
        # A branch goes away if its condition works out to a constant.
        nodes = fold_constants(nodes)
    if not _is_arithmetic_in(nodes, variables):
        return None
    rows = jacobian(nodes, variables) if nodes else []
    nodes_in_jacobian = walk(entry for row in rows for entry in row)
    if not set(variables).isdisjoint(nodes_in_jacobian):
        return None
    at_origin = as_rational_functions(substitute(nodes, dict.fromkeys(variables, ZERO)), [])
    return rows if all(value.numerator.is_zero() for value in at_origin) else None


def _is_arithmetic_in(nodes: list[Node], variables: list[Node]) -> bool:
    """Return whether all that depends on the variables is +, -, *, / or a linear solve."""
    return all(node.op in _ARITHMETIC_OPS for node in nodes_depending_on(nodes, variables))


def rational_linear_part(nodes: list[Node], variables: list[Node]) -> Rationals | None:
    """Return the matrix M of fractions with nodes = M @ variables.

    The result is None if the nodes are not shown to be linear, or an entry of M is no fraction.
    """
    rows = linear_part(nodes, variables)
    if rows is None:
        return None
    entries = rational_values(entry for row in rows for entry in row)
    if entries is None:
        return None
    return np.reshape(as_fmpq_array(entries), (len(nodes), len(variables)))


class XiRecurrence(NamedTuple):
    """The shortest linear recurrence, sum of c[j] xi[k + j] = 0, that xi obeys along one run.

    Since it is the shortest, every root of the polynomial with these coefficients is present in the
    run. So the roots decide exactly how xi grows or decays.
    """

    coefficients: list[fmpq]  # the c[j], from the constant term up

    @staticmethod
    def of(game: Game, update: UpdateMap, start: Rationals) -> "XiRecurrence":
        """Return the shortest linear recurrence that xi obeys on a rule's run from this start.

        With n entries in the state, a recurrence of order at most n exists, and one that holds for
        n consecutive k holds for all, by Cayley and Hamilton. So 2n exact values of xi determine
        it. Raise `NotShown` unless xi, the step and the first memory are linear and always defined.
        """
        H = rational_linear_part(exact_xi(game), list(game.z))
        step_matrix = rational_linear_part(update.next_state, update.state)
        first_memory_matrix = rational_linear_part(update.first_memory, update.iterate)
        if H is None or step_matrix is None or first_memory_matrix is None:
            raise NotShown("it is not linear on the game")
        update.check_defined_everywhere()

        n = len(step_matrix)
        state = np.r_[start, first_memory_matrix @ start]
        xi_values = []
        for _ in range(2 * n):
            xi_values.append(H @ state[: game.size])
            state = step_matrix @ state
        # A recurrence is a linear relation among these windows. The first vector of the null space
        # is the relation that ends at the earliest window.
        windows = np.array([np.concatenate(xi_values[j : j + n]) for j in range(n + 1)])
        shortest_relation = rational_algebra.null_space(windows.T)[0]
        return XiRecurrence(fmpq_poly(shortest_relation.tolist()).coeffs())

    def attains(self, factor: Fraction) -> bool:
        """Return whether, for some c > 0, |xi| >= c factor^k at infinitely many steps k of the run.

        That holds exactly when a root of xi's shortest recurrence has at least that modulus.
        """
        return not rational_algebra.has_roots_inside(self.coefficients, as_fmpq(factor))

    @property
    def failure(self) -> Failure | None:
        """The way in which xi fails to tend to 0 along the run, or None if it does tend to 0.

        The roots of xi's shortest recurrence decide that. xi tends to 0 if all are inside the unit
        circle, and diverges if one is outside or is repeated on it. Otherwise xi is bounded: it has
        a limit that is not 0 if the only root on the circle is 1, and cycles if there is another.
        """
        if not self.attains(Fraction(1)):
            return None
        polynomial = fmpq_poly(self.coefficients)
        # The roots on the unit circle are among those that the reversed polynomial shares. By
        # Cohn's theorem, the shared roots are all simple and on the circle exactly when the roots
        # of their polynomial's derivative are inside it.
        shared_factor = polynomial.gcd(fmpq_poly(self.coefficients[::-1]))
        must_be_stable = (polynomial // shared_factor, shared_factor.derivative())
        if not all(map(_has_roots_inside_unit_circle, must_be_stable)):
            return Failure.DIVERGES
        # Dividing by (x - 1) takes out the root at 1, if there is one.
        quotient, remainder = divmod(polynomial, fmpq_poly([-1, 1]))
        has_limit = remainder.is_zero() and _has_roots_inside_unit_circle(quotient)
        return Failure.SPURIOUS if has_limit else Failure.CYCLES


def _has_roots_inside_unit_circle(polynomial: fmpq_poly) -> bool:
    """Return whether every complex root of a rational polynomial has a modulus below 1."""
    return rational_algebra.has_roots_inside(polynomial.coeffs(), fmpq(1))
