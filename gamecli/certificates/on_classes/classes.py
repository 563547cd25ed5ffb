"""A class of games with values for its constants: a built-in one, or one of the user's own."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from gamecli.certificates.numbers import format_fraction, format_weighted_sum, fraction_of
from gamecli.certificates.on_classes.bounds.scheme_text import format_in_varied
from gamecli.certificates.on_classes.bounds.schemes import VARIED
from gamecli.certificates.on_classes.class_definitions import (
    CLASSES,
    LIPSCHITZ,
    LIPSCHITZ_WITH_A_ZERO,
    ClassDefinition,
    Inequality,
    LossForm,
)
from gamecli.certificates.on_classes.inequality_text import (
    VECTOR_NAMES,
    Weights,
    read_inequality,
    weight_formulas,
)
from gamecli.errors import InputError
from gamecli.exact.rational_algebra import Rationals, as_fmpq
from gamecli.json_types import JsonObject
from gamecli.numeric import Floats
from gamecli.programs.ir.nodes import Node, constant

INFINITE = "inf"  # the value of L in a class with no Lipschitz bound
PAIRS, AT_SOLUTION, CONSTRAINED = "pairs", "at_solution", "constrained"  # keys of a class's entry
VARIANCE = "variance"  # the key of the bound on a sample's noise
ANY_OPERATOR = "monotone"  # the value of `constrained` for a class of monotone inclusions


def user_definition(
    name: str, constants: Sequence[str], pairs: Sequence[str], at_solution: Sequence[str]
) -> ClassDefinition:
    """Return the definition of a class that is given by inequalities, and by L like any other.

    Raise `ValueError` for a name that could be mistaken for another.
    """
    if name in CLASSES:
        raise ValueError(f"`{name}` is built in; give your own class another name")
    if not all(re.fullmatch(r"[^\W\d][\w-]*", text) for text in (name, *constants)):
        raise ValueError("name a class and its constants with letters, digits and underscores")
    if taken := [text for text in constants if text in VECTOR_NAMES]:
        raise ValueError(f"`{taken[0]}` is a vector; give the constant another name")
    listed = [(text, False) for text in pairs] + [(text, True) for text in at_solution]
    inequalities = [
        Inequality(f"inequality {number}", text, is_at_solution, without_l=text)
        for number, (text, is_at_solution) in enumerate(listed, 1)
    ]
    return ClassDefinition(
        name,
        tuple(dict.fromkeys([*constants, "L"])),
        LIPSCHITZ_WITH_A_ZERO,
        (LIPSCHITZ, *inequalities),
        has_resolvents=False,
        is_built_in=False,
    )


@dataclass(frozen=True)
class GameClass:
    """A class with values for its constants. Its games have two players."""

    definition: ClassDefinition
    constants: Mapping[str, Fraction]  # without L if that is infinite
    # Whether the games may also have any closed convex constraints and any convex penalties.
    is_constrained: bool = False
    # Whether the prox may be the resolvent of any maximal monotone operator, not only a penalty's.
    has_any_operator: bool = False
    # The most that a sample's noise has as its expected squared norm, or None if xi is exact.
    variance: Fraction | None = None

    def __post_init__(self) -> None:
        """Raise `ValueError` unless the constants are in range, and the class has some game."""
        if self.L <= 0:
            raise ValueError("a class needs L above 0")
        if self.variance is not None and self.variance < 0:
            raise ValueError("a variance is not negative")
        if self.definition.is_built_in:
            self._check_built_in_constants()
            return
        try:
            weights = [self.weights(inequality) for inequality in self.inequalities]
        except InputError as error:
            raise ValueError(str(error)) from None
        if not _can_be_met(weights):
            raise ValueError("the class is empty: no game meets all its inequalities and its L")

    def _check_built_in_constants(self) -> None:
        if any(value < 0 for value in self.constants.values()) or (
            self.is_lipschitz and self.mu > self.L
        ):
            raise ValueError("a class needs L above 0, mu from 0 to L, and rho from 0")
        advice = self.definition.advice_for_zero_mu
        if advice and self.mu == 0:
            raise ValueError(f"mu must be above 0; for 0, {advice}")
        if self.loss_form is LossForm.BILINEAR and not self.is_lipschitz:
            raise ValueError("this class needs a finite L")
        if self.loss_form is LossForm.COERCIVE and self.is_constrained:
            raise ValueError("this class has no constrained form")

    @staticmethod
    def from_json(stored: JsonObject) -> "GameClass":
        """Return the class that a mapping such as {"name": "monotone", "L": 1} stands for.

        A user's class lists its inequalities: those between pairs of points, and those against the
        solution. A built-in class ignores constants that it has no use for. `ANY_OPERATOR` allows
        any maximal monotone operator in the place of a constraint. Raise `KeyError` for a missing
        key, and `ValueError` for an unknown name, a bad inequality or a bad constant.
        """
        name = str(stored["name"])
        if PAIRS in stored or AT_SOLUTION in stored:
            other_keys = ("name", PAIRS, AT_SOLUTION, CONSTRAINED, VARIANCE)
            names = [key for key in stored if key not in other_keys]
            pairs, at_solution = stored.get(PAIRS, []), stored.get(AT_SOLUTION, [])
            definition = user_definition(name, names, pairs, at_solution)
        elif name in CLASSES:
            definition = CLASSES[name]
        else:
            raise ValueError("the class is unknown")
        constants = {
            key: fraction_of(stored[key])
            for key in definition.constants
            if (key, stored[key]) != ("L", INFINITE)
        }
        has_any_operator = stored.get(CONSTRAINED) == ANY_OPERATOR
        is_constrained = has_any_operator or stored.get(CONSTRAINED) is True
        variance = fraction_of(stored[VARIANCE]) if VARIANCE in stored else None
        return GameClass(definition, constants, is_constrained, has_any_operator, variance)

    def as_json(self) -> JsonObject:
        """Return the class as a certificate stores it, with its constants as text."""
        stored: JsonObject = {"name": self.name}
        stored |= {key: str(self.constants.get(key, INFINITE)) for key in self.definition.constants}
        if not self.definition.is_built_in:
            _, *inequalities = self.definition.inequalities  # Lipschitz continuity comes first.
            stored[PAIRS] = [i.text for i in inequalities if not i.is_at_solution]
            stored[AT_SOLUTION] = [i.text for i in inequalities if i.is_at_solution]
        if self.is_constrained:
            stored[CONSTRAINED] = ANY_OPERATOR if self.has_any_operator else True
        if self.has_noise:
            stored[VARIANCE] = str(self.variance)
        return stored

    def with_constant(self, name: str, value: Fraction) -> "GameClass":
        """Return a copy of the class with another value for one constant, such as mu."""
        return replace(self, constants={**self.constants, name: value})

    @property
    def name(self) -> str:
        """The name of the class of games without its constants, such as "monotone"."""
        return self.definition.name

    @property
    def loss_form(self) -> LossForm:
        """The form that the class asks of a game's losses: any, shared, bilinear or coercive."""
        return self.definition.loss_form

    @property
    def mu(self) -> Fraction:
        """The constant that makes a linear rate possible, or 0 if the class has none.

        It is the modulus of strong convexity or monotonicity, or a least singular value. In a
        user's class no constant but L has a meaning of its own.
        """
        if not self.definition.is_built_in:
            return Fraction(0)
        return self.constants.get("mu", Fraction(0))

    @property
    def may_have_rate(self) -> bool:
        """Whether the constants leave room for a linear rate on the whole class."""
        return bool(self.mu) or not self.definition.is_built_in

    @property
    def L(self) -> Fraction:
        """The Lipschitz constant of xi, by which proofs scale xi, or 1 if the class has none."""
        return self.constants.get("L", Fraction(1))

    @property
    def is_lipschitz(self) -> bool:
        """Whether the class has a finite L."""
        return "L" in self.constants

    @property
    def has_noise(self) -> bool:
        """Whether each sample of xi has a noise."""
        return self.variance is not None

    def title(self, varied: str | None = None) -> str:
        """Return the class's name with its constants, as in "monotone (L = 1, constrained)".

        A constant that is `varied` is given as theta.
        """
        values = {key: format_fraction(value) for key, value in self.constants.items()}
        if varied:
            values[varied] = "theta"
        parts = [f"{key} = {values.get(key, INFINITE)}" for key in self.definition.constants]
        if self.is_constrained:
            parts.append(f"{CONSTRAINED}: {ANY_OPERATOR}" if self.has_any_operator else CONSTRAINED)
        if self.variance is not None:
            parts.append(f"{VARIANCE} = {format_fraction(self.variance)}")
        return f"{self.name} ({', '.join(parts)})" if parts else self.name

    def sentence(self, varied: str | None = None) -> str:
        """Return the words that follow "the games in which", with formulas in LaTeX.

        In a user's inequalities, a constant that is `varied` is given as theta.
        """
        sentence = self.definition.sentence
        if not self.definition.is_built_in:
            sentence += r", and with $dz = a - b$ and $d\xi = \xi(a) - \xi(b)$"
            for inequality in self.definition.inequalities[1:]:
                points = "$a$, where $b = z^*$" if inequality.is_at_solution else "$a$ and $b$"
                sentence += f", ${self._in_numbers(inequality, varied)} \\ge 0$ for all {points}"
        if not self.is_lipschitz:
            sentence += ". Here $L$ is infinite: there is no Lipschitz bound, and $1/L$ is 0"
        if self.has_any_operator:
            sentence += (
                r". A game may also have a maximal monotone operator, whose domain is the feasible "
                r"set and whose resolvent at a rate $r$ is the prox $P(u, r)$"
            )
        elif self.is_constrained:
            sentence += (
                r". A game may also have a closed convex feasible set and a convex penalty, whose "
                r"prox at a rate $r$ is $P(u, r)$"
            )
        if self.is_constrained:
            sentence += (
                r". Then the start is feasible, $z^*$ is instead a point with "
                r"$z^* = P(z^* - \xi(z^*), 1)$, and a condition on $\xi(z)$ at $z^*$ is one on "
                r"$\xi(z) - \xi(z^*)$"
            )
        if self.variance is not None:
            sentence += (
                ". Each noise in the update is one random vector, with entries for both players. "
                "It has mean 0, is independent of the start and of all other noises, and has an "
                "expected squared norm of at most "
                f"{format_fraction(self.variance)}"
            )
        return sentence

    @property
    def is_classic(self) -> bool:
        """Whether the class is built in, with a finite L, no constraints and no noise."""
        is_plain = not (self.is_constrained or self.has_noise)
        return self.definition.is_built_in and self.is_lipschitz and is_plain

    @property
    def inequalities(self) -> list[Inequality]:
        """The inequalities of the class, without those that an infinite L makes empty."""
        return [
            inequality
            for inequality in self.definition.inequalities
            if self.is_lipschitz or inequality is not LIPSCHITZ
        ]

    @property
    def is_closed_under_penalties(self) -> bool:
        """Whether xi plus the subdifferential of a convex penalty meets the inequalities too.

        That adds at least 0 to dxi @ dz and to the Bregman divergence, and anything to dxi @ dxi.
        Any other monotone operator leaves no loss to have a Bregman divergence.
        """
        weights = [self.weights(inequality) for inequality in self.inequalities]
        if self.has_any_operator and any(w.bregman for w in weights):
            return False
        return all(w.dxi_dxi == 0 and w.dxi_dz >= 0 and w.bregman >= 0 for w in weights)

    def weights(self, inequality: Inequality) -> Weights:
        """Return the coefficients of an inequality between points a and b, as numbers.

        With dz = a - b and dxi = xi(a) - xi(b), they multiply dz @ dz, dxi @ dz, dxi @ dxi and the
        Bregman divergence, in a sum that is at least 0. The class supplies mu, L and rho.
        """
        constants = tuple(self.constants.items())
        return read_inequality(self._text_of(inequality), constants, self.definition.is_built_in)

    def weight_formulas(self, inequality: Inequality, varied: Mapping[str, Node]) -> list[Node]:
        """Return an inequality's `weights` as formulas, with the `varied` constants replaced."""
        constants = {name: constant(value) for name, value in self.constants.items()} | dict(varied)
        return weight_formulas(self._text_of(inequality), constants, self.definition.is_built_in)

    def _text_of(self, inequality: Inequality) -> str:
        return inequality.text if self.is_lipschitz else inequality.without_l or inequality.text

    def _in_numbers(self, inequality: Inequality, varied: str | None) -> str:
        """Return an inequality's larger side less its smaller one. `varied` is given as theta."""
        products = (
            r"\langle dz, dz \rangle",
            r"\langle d\xi, dz \rangle",
            r"\langle d\xi, d\xi \rangle",
        )
        if varied:
            formulas = self.weight_formulas(inequality, {varied: VARIED})
            texts = (f"({format_in_varied(x)})".replace("theta", r"\theta") for x in formulas)
            return " + ".join(map(" ".join, zip(texts, products, strict=False))).replace("*", " ")
        terms = zip(self.weights(inequality), products, strict=False)
        return format_weighted_sum(terms).replace("*", " ")

    def matrix_conditions(self, H: Rationals | Floats) -> list[Rationals | Floats]:
        """Return matrices that are all positive semidefinite just when xi = H z meets the class.

        There is one for Lipschitz continuity and one for each other inequality of the class. For a
        linear xi each inequality is a quadratic form in dz = a - b, since xi(a) - xi(b) = H dz and
        the Bregman divergence is dz @ H @ dz / 2. H is one matrix of fractions, or a stack of
        matrices of floats on its last two axes.
        """
        to_entry_type = as_fmpq if H.dtype == object else float
        identity = np.eye(H.shape[-1], dtype=H.dtype)
        transposed = H.swapaxes(-1, -2)
        symmetric_part = (H + transposed) / 2
        gram = transposed @ H
        conditions = []
        lipschitz = [LIPSCHITZ] if self.is_lipschitz else []
        for inequality in dict.fromkeys([*lipschitz, *self.inequalities]):
            dz_dz, dxi_dz, dxi_dxi, bregman = map(to_entry_type, self.weights(inequality))
            conditions.append(
                dz_dz * identity + (dxi_dz + bregman / 2) * symmetric_part + dxi_dxi * gram
            )
        return conditions

    def admits_slopes(self, low: Fraction, high: Fraction) -> bool:
        """Return whether xi = s z meets the class's inequalities for every s from low to high.

        Each inequality then says that a quadratic in the number s is at least 0, since dxi = s dz
        and the Bregman divergence is s |dz|^2 / 2. A quadratic is least at an end of the interval
        or at its vertex, so those three values of s are tested.
        """
        for inequality in self.inequalities:
            weights = self.weights(inequality)
            a = weights.dxi_dxi
            b = weights.dxi_dz + weights.bregman / 2
            c = weights.dz_dz
            candidates = [low, high]
            if a != 0:
                vertex = -b / (2 * a)
                candidates.append(min(max(vertex, low), high))
            if any(a * s * s + b * s + c < 0 for s in candidates):
                return False
        return True


def _can_be_met(inequalities: list[Weights]) -> bool:
    """Return whether some game meets all these inequalities, which have no Bregman term.

    Take two points with dz @ dz = 1, and let a = dxi @ dz and r = dxi @ dxi. The inequalities are
    half-planes in (a, r), and r >= a^2. Conversely a scaled rotation has any such (a, r) at all its
    pairs. If the region has such a point, then r - a^2 is at least 0 at a corner, at its peak along
    an edge, or far up the line a = 0 or a line through one of those.
    """
    if any(w.dz_dz < 0 and w.dxi_dz == w.dxi_dxi == 0 for w in inequalities):
        return False
    slopes = {Fraction(0)}
    for w in inequalities:
        if w.dxi_dxi:
            slopes.add(-w.dxi_dz / w.dxi_dxi / 2)  # where r - a^2 peaks along this edge
        elif w.dxi_dz:
            slopes.add(-w.dz_dz / w.dxi_dz)
    for u, w in itertools.combinations(inequalities, 2):
        if determinant := u.dxi_dz * w.dxi_dxi - w.dxi_dz * u.dxi_dxi:
            slopes.add((w.dz_dz * u.dxi_dxi - u.dz_dz * w.dxi_dxi) / determinant)
    for a in slopes:
        floors = [-(w.dz_dz + w.dxi_dz * a) / w.dxi_dxi for w in inequalities if w.dxi_dxi > 0]
        r = max([a * a, *floors])
        if all(w.dz_dz + w.dxi_dz * a + w.dxi_dxi * r >= 0 for w in inequalities):
            return True
    return False
