"""The proof that a rule converges on the class `bilinear`, from the roots of its step.

In the singular vectors of A, the game x @ A @ y splits into games s x y. The proof needs a step
that is linear on those, and defined there with its first memory, for every s from mu to L. It also
needs the step on the whole game to split in the same way. That follows for a linear method; for any
other step it is tested on one game, and stays a hypothesis of the theorem.
"""

import functools
import itertools
import operator
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any, TypeAlias

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_poly
from pydantic import Field

from gamecli.certificates.maps import Map
from gamecli.certificates.needs import NotShown, demand
from gamecli.certificates.on_classes.classes import GameClass, Losses
from gamecli.certificates.on_classes.quadratic import linear_part, rational_linear_part
from gamecli.certificates.steps import Graph, Settings, Step
from gamecli.certificates.stored_games import game_from
from gamecli.exact import fields
from gamecli.exact.balls import UNKNOWN, Enclosure, exact
from gamecli.exact.domains import Region
from gamecli.exact.fields import Rationals, rational, rationals
from gamecli.exact.rational import constants_of, expand, in_one_variable
from gamecli.games import Game
from gamecli.programs.ir.graph import substitute
from gamecli.programs.ir.nodes import Node, constant, symbol

Polynomial: TypeAlias = Any  # flint's fmpq_poly, in the singular value

SINGULAR = symbol("singular value")
_PIECES = 64  # into which the singular values are cut, to show that the step is defined
_TEST_VALUES = Fraction(3, 7), Fraction(2, 3), Fraction(10, 11)


@dataclass(frozen=True)
class RootsProof:
    """The witness of a theorem: the step on `scalar_game`, and on `rotated_game`."""

    step: Graph
    rotated: Annotated[Graph, Field(alias="turned")]

    def matrix(self, settings: Settings, game_class: GameClass) -> list[list[Node]]:
        """Return the step's matrix on s x y, in terms of s, once the step meets its needs."""
        demand(game_class.losses is Losses.bilinear, "the proof is of the wrong kind")
        update = Map.of(Step.read(self.step, settings), scalar_game(), free={"game.s": SINGULAR})
        if (rows := linear_part(update.following, update.state)) is None:
            raise NotShown("it is not linear on bilinear games")
        _check_defined(update, rows, game_class)
        demand(
            _splits(Step.read(self.rotated, settings), rows),
            "it is not shown to act on each singular value separately",
        )
        return rows

    def check(self, settings: Settings, game_class: GameClass, rate: Fraction | None) -> None:
        """Demand that for s from mu to L every root is smaller than the rate, or else than 1."""
        demand(rate is None or (game_class.mu and 0 < rate < 1), "the rate is out of range")
        polynomial = characteristic(self.matrix(settings, game_class))
        low, high = rational(game_class.mu), rational(game_class.L)
        tests = fields.schur_tests(polynomial, rational(rate or 1))
        demand(
            all(fields.is_positive_on(test, low, high) for test in tests),
            "its roots are not all inside that radius",
        )


@functools.cache
def scalar_game() -> Game:
    return game_from({"players": ["x", "y"], "parameters": {"s": 1}, "minmax": "s*x*y"})


@functools.cache
def rotated_game() -> Game:
    """Return a bilinear game of 3 + 3 variables, with three singular values and a full A."""
    vectors = _rotation()
    A = vectors[:3, :3] * rationals(_TEST_VALUES) @ vectors[3:, 3:].T
    terms = (f"({A[i, j]})*x{i}*y{j}" for i, j in np.ndindex(3, 3))
    players = [[f"{name}{i}" for i in range(3)] for name in "xy"]
    return game_from({"players": players, "minmax": " + ".join(terms)})


@functools.cache
def _rotation() -> Rationals:
    """Return the singular vectors of that game, which Cayley's transform makes rational."""
    vectors, one = rationals([[0] * 6] * 6), np.eye(3, dtype=int)
    for player, (a, b, c) in ((slice(3), (1, 2, 3)), (slice(3, 6), (2, -1, 5))):
        skew = np.array([[0, a, b], [-a, 0, c], [-b, -c, 0]])
        rotation = fmpq_mat((one + skew).tolist()).solve(fmpq_mat((one - skew).tolist()))
        vectors[player, player] = rotation.tolist()
    return vectors


def _check_defined(update: Map, rows: list[list[Node]], game_class: GameClass) -> None:
    entries = Enclosure([SINGULAR], itertools.chain(*rows))
    states = Region([*update.state, SINGULAR], update.domain)
    starts = Region([*update.state, SINGULAR], update.start_domain)
    width, anywhere = game_class.L - game_class.mu, [UNKNOWN] * len(update.state)
    cuts = [exact(game_class.mu + width * i / _PIECES) for i in range(_PIECES + 1)]
    for values in (low.union(high) for low, high in itertools.pairwise(cuts)):
        demand(
            entries([values]).is_finite and states.contains([*anywhere, values]),
            "its step is not shown to be defined everywhere",
        )
        demand(
            starts.contains([*anywhere, values]),
            "its first memory is not shown to be defined at every start",
        )


def _splits(rotated: Step, rows: list[list[Node]]) -> bool:
    """Return whether the step on the rotated game has this matrix at each singular value."""
    update = Map.of(rotated, rotated_game())
    update.check_defined_everywhere()
    whole = rational_linear_part(update.following, update.state)
    if whole is None or len(whole) != 3 * len(rows) or len(whole) % 6:
        return False
    vectors, expected = np.kron(np.eye(len(whole) // 6, dtype=object), _rotation()), 0 * whole
    for i, value in enumerate(_TEST_VALUES):
        entries = constants_of(substitute(itertools.chain(*rows), {SINGULAR: constant(value)}))
        if entries is None:
            return False
        expected[i::3, i::3] = np.reshape(rationals(entries), (len(rows), -1))
    return bool((vectors.T @ whole @ vectors == expected).all())


def over_one_denominator(rows: list[list[Node]]) -> tuple[Rationals, Polynomial]:
    """Return a matrix of polynomials in s, and the polynomial that it is divided by."""
    entries = expand(itertools.chain(*rows), [SINGULAR])
    tops = [in_one_variable(entry.top) for entry in entries]
    bottoms = [in_one_variable(entry.bottom) for entry in entries]
    demand(
        all(polynomial is not None for polynomial in (*tops, *bottoms)),
        "its step is no rational function of the singular value",
    )
    common = functools.reduce(lambda a, b: a * b // a.gcd(b), bottoms)
    numerators = np.empty(len(tops), object)
    numerators[:] = [top * (common // bottom) for top, bottom in zip(tops, bottoms, strict=True)]
    return numerators.reshape(len(rows), -1), common


def characteristic(rows: list[list[Node]]) -> list[Polynomial]:
    """Return a multiple of a matrix's characteristic polynomial, from its constant term up."""
    numerators, common = over_one_denominator(rows)
    # This is Faddeev and LeVerrier's recurrence.
    product, coefficients = numerators.copy(), [fmpq_poly(1)]
    for k in range(1, len(rows) + 1):
        coefficients.append(-functools.reduce(operator.add, product.diagonal()) / fmpq(k))
        for i in range(len(rows)):
            product[i, i] += coefficients[-1]
        product = numerators @ product
    return [c * common**power for power, c in enumerate(coefficients[::-1])]
