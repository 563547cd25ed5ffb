"""The proof for `bilinear`, written out: a matrix, its polynomial, and why its roots are small."""

import math
from collections.abc import Iterator
from decimal import ROUND_FLOOR, Context
from fractions import Fraction
from typing import NamedTuple

from flint import fmpq_poly

from gamecli.certificates.on_classes import bilinear
from gamecli.certificates.on_classes.bilinear import Polynomial, RootsProof
from gamecli.challenges.cases import Case
from gamecli.challenges.written_proofs.markup import (
    Display,
    Piece,
    equation,
    number,
    paragraph,
    terms_of,
)
from gamecli.exact.fields import as_fraction, is_positive_on, rational, schur_tests
from gamecli.programs.ir.nodes import Node

_FEWEST_DIGITS = 3


class _Stretch(NamedTuple):
    """An interval, and a polynomial's Bernstein coefficients on it, which are all positive."""

    low: Fraction
    high: Fraction
    coefficients: list[Fraction]


def update(rows: list[list[Node]]) -> Iterator[Piece]:
    """Yield a step on one pair of singular vectors, in the state w."""
    numerators, denominator = bilinear.over_one_denominator(rows)
    names = [f"w_{{{i + 1}}}" for i in range(len(rows))]
    lines = [] if denominator == 1 else equation("d", _terms(denominator))
    for i, row in enumerate(numerators, 1):
        weights = [as_fraction(c) for entry in row for c in entry.coeffs()]
        products = [
            f"{_power('s', n)} {name}".strip()
            for entry, name in zip(row, names, strict=True)
            for n in range(len(entry))
        ]
        left = f"w'_{{{i}}}" if denominator == 1 else rf"d\,w'_{{{i}}}"
        lines += equation(left, terms_of(weights, products))
    yield Display(lines)
    memory = ", the other $w_i$ are those of the memory" if len(rows) > 2 else ""
    yield paragraph(
        "This is for each singular value $s$ of $A$ separately. There $w_1$ and $w_2$ are the "
        f"parts of $x$ and $y$ along its singular vectors{memory}, and a prime marks the next step."
    )


def proof(witness: RootsProof, case: Case, rate: Fraction | None) -> Iterator[Piece]:
    """Yield the characteristic polynomial, and Schur and Cohn's test with each sign shown."""
    game_class, rows = case.game_class, witness.matrix(case.settings, case.game_class)
    yield paragraph(
        r"In the singular vectors of $A$, the game is a sum of games $s x y$ with "
        r"$\mu \le s \le L$. On each, the update is linear.",
        heading="Proof",
    )
    if case.is_linear:
        yield from update(rows)
    coefficients = bilinear.characteristic(rows)
    yield paragraph(
        r"The characteristic polynomial of that step is a multiple of $\sum_j c_j \lambda^j$, where"
    )
    yield Display(
        [line for j, c in enumerate(coefficients) for line in equation(f"c_{{{j}}}", _terms(c))]
    )

    radius = rate or Fraction(1)
    yield paragraph(
        rf"Apply Schur and Cohn's test to $q(\lambda) = \sum_j c_j ({number(radius)}\,\lambda)^j$. "
        r"It replaces a $q$ of degree $n$ by "
        r"$(q_n q(\lambda) - q_0 \lambda^n q(1/\lambda))/\lambda$, "
        "until the degree is $0$. All the roots are inside the unit circle if each new leading "
        "coefficient is positive. After each round, divide $q$ by the common factor of its "
        "coefficients, which are polynomials in $s$. Let $T_1, T_2, \\dots$ be the leading "
        "coefficients before that division, each divided by its lowest power of $s$ and scaled to "
        "a constant term of size $1$. Rounding their coefficients down gives, for $s > 0$:"
    )
    tests = schur_tests(coefficients, rational(radius))
    bounds = [_short_bound(test, game_class.mu, game_class.L) for test in tests]
    yield Display(
        [x for i, t in enumerate(bounds, 1) for x in equation(f"T_{{{i}}}", _terms(t), r"\ge")]
    )

    yield paragraph(
        r"On an interval $[a, b]$, put $s = a + (b - a) t$ and write a bound of degree $n$ as "
        r"$\sum_j b_j \binom{n}{j} t^j (1 - t)^{n - j}$. The $b_j$ are at least these numbers:"
    )
    lines = []
    for i, bound in enumerate(bounds, 1):
        for low, high, weights in _positive_stretches(bound, game_class.mu, game_class.L):
            numbers = [f"{number(_rounded_down(x, _FEWEST_DIGITS))},\\;" for x in weights]
            numbers[-1] = numbers[-1].removesuffix(",\\;")
            place = rf"T_{{{i}}} \text{{ on }} [{number(low)}, {number(high)}]"
            lines += equation(place, numbers, ":")
    yield Display(lines)

    conclusion = rf"So each of the finitely many parts of $z_k$ is $O({number(radius)}^k)$."
    if rate is None:
        conclusion = (
            r"So each part of $z_k$ with $s > 0$ tends to $0$, and the others add nothing to $\xi$."
        )
    yield paragraph(
        r"They are all positive, so every $T_i$ is, and for every positive singular value the "
        f"step's eigenvalues are less than ${number(radius)}$ in size. {conclusion}"
    )


def _power(name: str, exponent: int) -> str:
    return "" if exponent == 0 else name if exponent == 1 else f"{name}^{{{exponent}}}"


def _terms(polynomial: Polynomial) -> list[str]:
    powers = (_power("s", n) for n in range(len(polynomial)))
    return terms_of(map(as_fraction, polynomial.coeffs()), powers)


def _rounded_down(value: Fraction, digits: int) -> Fraction:
    return Fraction(Context(digits, ROUND_FLOOR).divide(value.numerator, value.denominator))


def _short_bound(test: Polynomial, low: Fraction, high: Fraction) -> Polynomial:
    """Return a test, normalised, with as few digits as keep it positive from low to high."""
    coefficients = [*map(as_fraction, test.coeffs())]
    while not coefficients[0]:
        del coefficients[0]
    digits = _FEWEST_DIGITS
    while True:
        rounded = (_rounded_down(c / abs(coefficients[0]), digits) for c in coefficients)
        bound = fmpq_poly([*map(rational, rounded)])
        if is_positive_on(bound, rational(low), rational(high)):
            return bound
        digits += 1 + digits // 4


def _positive_stretches(
    polynomial: Polynomial, low: Fraction, high: Fraction
) -> Iterator[_Stretch]:
    """Halve an interval on which a polynomial is positive, until its coefficients show that."""
    degree = polynomial.degree()
    shifted = polynomial(fmpq_poly([rational(low), rational(high - low)]))
    powers = [as_fraction(shifted[i]) for i in range(degree + 1)]
    coefficients = [
        sum((powers[i] * math.comb(j, i) / math.comb(degree, i) for i in range(j + 1)), Fraction())
        for j in range(degree + 1)
    ]
    if min(coefficients) > 0:
        yield _Stretch(low, high, coefficients)
    else:
        yield from _positive_stretches(polynomial, low, (low + high) / 2)
        yield from _positive_stretches(polynomial, (low + high) / 2, high)
