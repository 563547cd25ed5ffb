"""Steps that are linear on a quadratic game, and the fate of one run there."""

from enum import StrEnum
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpq_poly

from gamecli.certificates.maps import Map
from gamecli.certificates.needs import NotShown
from gamecli.certificates.on_games.points import exact_xi
from gamecli.exact import fields
from gamecli.exact.fields import Rationals, rational, rationals
from gamecli.exact.rational import constants_of, expand, folded
from gamecli.games import Game
from gamecli.programs.ir.graph import reached, substitute, walk
from gamecli.programs.ir.nodes import ZERO, Node
from gamecli.programs.ir.op import Op
from gamecli.programs.passes.derivatives import jacobian

_LINEAR = {Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.SOLVE, Op.ITEM}


class Failure(StrEnum):
    """The ways in which xi is proved not to tend to 0."""

    diverges = "diverges"  # xi is unbounded
    cycles = "cycles"  # the run neither settles nor diverges
    spurious = "spurious"  # xi tends to a limit that is not 0
    trapped = "trapped"  # the run stays in a ring, on which xi is not 0


def linear_part(nodes: list[Node], variables: list[Node]) -> list[list[Node]] | None:
    """Return the matrix that takes the variables to the nodes, if there is one."""
    if not {node.op for node in reached(nodes, variables)} <= _LINEAR:
        nodes = folded(nodes)
    if not {node.op for node in reached(nodes, variables)} <= _LINEAR:
        return None
    rows = jacobian(nodes, variables) if nodes else []
    if not set(variables).isdisjoint(walk(entry for row in rows for entry in row)):
        return None
    at_zero = expand(substitute(nodes, dict.fromkeys(variables, ZERO)), [])
    return rows if all(value.top.is_zero() for value in at_zero) else None


def rational_linear_part(nodes: list[Node], variables: list[Node]) -> Rationals | None:
    """Return M with nodes = M @ variables, if there is one and its entries are fractions."""
    if (rows := linear_part(nodes, variables)) is None:
        return None
    if (entries := constants_of(entry for row in rows for entry in row)) is None:
        return None
    return np.reshape(rationals(entries), (len(nodes), len(variables)))


class Recurrence(NamedTuple):
    """The least linear recurrence that xi obeys along one run. The start excites each root."""

    coefficients: list[Any]  # fractions, from the constant term up

    @staticmethod
    def of(game: Game, update: Map, start: Rationals) -> "Recurrence":
        H = rational_linear_part(exact_xi(game), list(game.z))
        step = rational_linear_part(update.following, update.state)
        first = rational_linear_part(update.first_memory, update.iterate)
        if H is None or step is None or first is None:
            raise NotShown("it is not linear on the game")
        update.check_defined_everywhere()
        state, size, xis = np.r_[start, first @ start], len(step), []
        for _ in range(2 * size):
            xis.append(H @ state[: game.size])
            state = step @ state
        shifted = np.array([np.concatenate(xis[k : k + size]) for k in range(size + 1)])
        return Recurrence(fmpq_poly(fields.null_space(shifted.T)[0].tolist()).coeffs())

    def attains(self, factor: Fraction) -> bool:
        """Return whether xi is, again and again, at least a multiple of this factor's powers."""
        return not fields.is_inside(self.coefficients, rational(factor))

    @property
    def failure(self) -> Failure | None:
        """How xi fails to tend to 0, or None if it does tend to 0."""
        if not self.attains(Fraction(1)):
            return None
        whole = fmpq_poly(self.coefficients)
        # The roots on the unit circle are among those that the reversed polynomial shares. By
        # Cohn, those are simple and on the circle just when their derivative's are inside.
        mirrored = whole.gcd(fmpq_poly(self.coefficients[::-1]))
        parts = whole // mirrored, mirrored.derivative()
        if not all(fields.is_inside(part.coeffs(), fmpq(1)) for part in parts):
            return Failure.diverges
        others, remainder = divmod(whole, fmpq_poly([-1, 1]))
        settles = remainder.is_zero() and fields.is_inside(others.coeffs(), fmpq(1))
        return Failure.spurious if settles else Failure.cycles
