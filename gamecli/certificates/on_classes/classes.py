"""The classes of games that a rule is challenged on. Each is one record in `CLASSES`."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from gamecli.certificates.numbers import Number, fraction_of, short
from gamecli.exact.fields import Rationals, rational
from gamecli.formulas import parse
from gamecli.numeric import Floats
from gamecli.programs.ir.nodes import constant, symbol
from gamecli.programs.passes.derivatives import partials_of


class Losses(Enum):
    """What a class asks of the form of a game's losses, besides its inequalities."""

    any = auto()
    shared = auto()  # both players have the one loss f
    bilinear = auto()  # the game is minmax x @ A @ y, with a square A
    coercive = auto()  # they are smooth, and grow without bound


class Weights(NamedTuple):
    """An inequality as numbers: the sum of these multiples of four quantities is 0 or more."""

    dz_dz: Fraction
    dxi_dz: Fraction
    dxi_dxi: Fraction
    bregman: Fraction


@dataclass(frozen=True)
class Inequality:
    """An inequality between two points a and b, which every game of a class meets.

    Its text is linear in the inner products of dz = a - b and dxi = xi(a) - xi(b), and in
    bregman = f(a) - f(b) - xi(b) @ dz. Certificates hold weights for it, so its scale is fixed.
    """

    name: str
    text: str
    is_at_solution: bool = False  # whether it holds only where b is the solution z*


@dataclass(frozen=True)
class ClassDefinition:
    """All that gamecli knows of one class of games."""

    name: str
    constants: tuple[str, ...]
    sentence: str  # it follows "in which", and its formulas are LaTeX
    inequalities: tuple[Inequality, ...] = ()
    losses: Losses = Losses.any
    at_mu_0: str | None = None  # if mu must be positive, the advice for a user who gave 0


_LIPSCHITZ = Inequality("Lipschitz continuity", "L*dz @ dz >= dxi @ dxi / L")
_HAS_A_ZERO = r"$\xi$ is $L$-Lipschitz and has a zero $z^*$"
_INNER = r"\langle \xi(a) - \xi(b), a - b \rangle"

_DEFINITIONS = (
    ClassDefinition(
        "bilinear",
        ("mu", "L"),
        r"$x$ minimises $x^T A y$ and $y$ maximises it, for a square $A$ with singular values "
        r"from $\mu$ to $L$, so that $z^* = 0$",
        (_LIPSCHITZ, Inequality("least singular value", "dxi @ dxi >= mu^2*dz @ dz")),
        Losses.bilinear,
    ),
    ClassDefinition(
        "strongly_convex",
        ("mu", "L"),
        r"the players share one $\mu$-strongly convex loss $f$, whose gradient $\xi$ is "
        r"$L$-Lipschitz and whose minimiser is $z^*$",
        # Such losses are those that meet this, by Taylor, Hendrickx and Glineur (2017).
        (
            Inequality(
                "the interpolation inequality of Taylor, Hendrickx and Glineur",
                "(1 - mu/L)*bregman >= (dxi @ dxi / L + mu*dz @ dz - 2*mu/L*dxi @ dz)/2",
            ),
        ),
        Losses.shared,
        at_mu_0="a convex loss is in the larger class `cocoercive`",
    ),
    ClassDefinition(
        "strongly_monotone",
        ("mu", "L"),
        rf"{_HAS_A_ZERO}, and ${_INNER} \ge \mu \lVert a - b \rVert^2$ for all $a$ and $b$",
        (_LIPSCHITZ, Inequality("strong monotonicity", "dxi @ dz >= mu*dz @ dz")),
        at_mu_0="that class is `monotone`",
    ),
    ClassDefinition(
        "monotone",
        ("L",),
        rf"{_HAS_A_ZERO}, and ${_INNER} \ge 0$ for all $a$ and $b$",
        (_LIPSCHITZ, Inequality("monotonicity", "dxi @ dz >= 0")),
    ),
    ClassDefinition(
        "cocoercive",
        ("L",),
        rf"$\xi$ has a zero $z^*$, and ${_INNER} \ge \lVert \xi(a) - \xi(b) \rVert^2 / L$ "
        "for all $a$ and $b$",
        (Inequality("cocoercivity", "dxi @ dz >= dxi @ dxi / L"),),
    ),
    ClassDefinition(
        "weak_minty",
        ("rho", "L"),
        rf"{_HAS_A_ZERO} with $\langle \xi(z), z - z^* \rangle \ge -\rho \lVert \xi(z) \rVert^2$ "
        "for all $z$",
        (
            _LIPSCHITZ,
            Inequality("the weak Minty condition", "dxi @ dz >= -rho*dxi @ dxi", True),
        ),
    ),
    ClassDefinition("coercive", (), "the losses are smooth and coercive", losses=Losses.coercive),
)
CLASSES = {definition.name: definition for definition in _DEFINITIONS}


@dataclass(frozen=True)
class GameClass:
    """A class with values for its constants. Its games have two players and no constraints."""

    definition: ClassDefinition
    constants: Mapping[str, Fraction]

    def __post_init__(self) -> None:
        if not (self.L > 0 and self.mu <= self.L and all(x >= 0 for x in self.constants.values())):
            raise ValueError("a class needs L above 0, mu from 0 to L, and rho from 0")
        if self.definition.at_mu_0 and not self.mu:
            raise ValueError(f"mu must be above 0; for 0, {self.definition.at_mu_0}")

    @staticmethod
    def from_json(stored: Mapping[str, Number]) -> "GameClass":
        if (definition := CLASSES.get(str(stored["name"]))) is None:
            raise ValueError("the class is unknown")
        return GameClass(
            definition, {key: fraction_of(stored[key]) for key in definition.constants}
        )

    def as_json(self) -> dict[str, Number]:
        return {"name": self.name, **{key: str(value) for key, value in self.constants.items()}}

    def with_constant(self, name: str, value: Fraction) -> "GameClass":
        return replace(self, constants={**self.constants, name: value})

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def losses(self) -> Losses:
        return self.definition.losses

    @property
    def mu(self) -> Fraction:
        """The modulus that makes a linear rate possible, or 0 if the class has none."""
        return self.constants.get("mu", Fraction(0))

    @property
    def L(self) -> Fraction:
        """The Lipschitz constant, which is also the unit of xi in proofs; 1 if there is none."""
        return self.constants.get("L", Fraction(1))

    @property
    def title(self) -> str:
        """The name with the constants, as in "monotone (L = 1)"."""
        values = ", ".join(f"{key} = {short(value)}" for key, value in self.constants.items())
        return f"{self.name} ({values})" if values else self.name

    def weights(self, inequality: Inequality) -> Weights:
        return _weights(inequality.text, tuple(self.constants.items()))

    def matrix_conditions(self, H: Rationals | Floats) -> list[Rationals | Floats]:
        """Return matrices that are all semidefinite just when xi = H z meets the inequalities.

        H is a matrix of fractions, or a stack of matrices of floats.
        """
        number = rational if H.dtype == object else float
        one = np.eye(H.shape[-1], dtype=H.dtype)
        symmetric, square = (H + H.swapaxes(-1, -2)) / 2, H.swapaxes(-1, -2) @ H
        conditions = []
        for inequality in dict.fromkeys([_LIPSCHITZ, *self.definition.inequalities]):
            dz_dz, dxi_dz, dxi_dxi, bregman = map(number, self.weights(inequality))
            conditions.append(dz_dz * one + (dxi_dz + bregman / 2) * symmetric + dxi_dxi * square)
        return conditions

    def admits_slopes(self, low: Fraction, high: Fraction) -> bool:
        """Return whether xi = s z meets the inequalities for every number s from low to high."""
        for inequality in self.definition.inequalities:
            dz_dz, dxi_dz, dxi_dxi, bregman = self.weights(inequality)
            linear = dxi_dz + bregman / 2
            vertex = min(max(-linear / (2 * dxi_dxi), low), high) if dxi_dxi else low
            if any(dz_dz + linear * s + dxi_dxi * s * s < 0 for s in (low, vertex, high)):
                return False
        return True


@functools.lru_cache(maxsize=256)
def _weights(text: str, constants: tuple[tuple[str, Fraction], ...]) -> Weights:
    """Read an inequality as if its vectors were numbers, which gives the same weights."""
    dz, dxi, _ = variables = [symbol(name) for name in ("dz", "dxi", "bregman")]
    names = {node.value: node for node in variables} | {key: constant(x) for key, x in constants}
    larger, smaller = (parse(side, names) for side in text.replace("@", "*").split(">="))
    by_dz, by_dxi, by_bregman = partials_of([larger - smaller], variables)
    twice_dz_dz, dxi_dz, _, twice_dxi_dxi = partials_of([by_dz, by_dxi], [dz, dxi])
    weights = twice_dz_dz / 2, dxi_dz, twice_dxi_dxi / 2, by_bregman
    return Weights(*(Fraction(weight.value) for weight in weights))
