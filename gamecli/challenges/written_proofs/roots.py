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
    Paragraph,
    Piece,
    equation_lines,
    latex_base,
    latex_number,
    paragraph,
    signed_terms,
)
from gamecli.exact.rational_algebra import as_fmpq, as_fraction, is_positive_on, schur_cohn_tests
from gamecli.programs.ir.nodes import Node

# A number that is rounded for printing keeps at least this many significant digits.
_MIN_DIGITS = 3


class _BernsteinInterval(NamedTuple):
    """An interval, and a polynomial's Bernstein coefficients on it, which are all positive."""

    low: Fraction
    high: Fraction
    coefficients: list[Fraction]


def update_equations(rows: list[list[Node]]) -> Iterator[Piece]:
    """Yield the equations of a rule's step on the game s*x*y, and a sentence that explains them.

    `rows` is the step's matrix, whose entries are rational functions of the singular value s. It
    takes the state w, which is x, y and any memory, to the next state w'. A common denominator
    d(s) is defined first and moved to the left side, so that each right side is a polynomial in s.
    """
    numerators, denominator = bilinear.over_one_denominator(rows)
    state_names = [f"w_{{{i + 1}}}" for i in range(len(rows))]
    if denominator == 1:
        lines = []
        left_factor = ""
    else:
        lines = equation_lines("d", _polynomial_terms(denominator))
        left_factor = r"d\,"
    for i, row in enumerate(numerators, 1):
        weights = []
        products = []
        for polynomial, state_name in zip(row, state_names, strict=True):
            for exponent, coefficient in enumerate(polynomial.coeffs()):
                weights.append(as_fraction(coefficient))
                products.append(f"{_power_of_s(exponent)} {state_name}".strip())
        lines += equation_lines(f"{left_factor}w'_{{{i}}}", signed_terms(weights, products))
    yield Display(lines)
    memory_clause = ", the other $w_i$ are those of the memory" if len(rows) > 2 else ""
    yield paragraph(
        "This is for each singular value $s$ of $A$ separately. There $w_1$ and $w_2$ are the "
        f"parts of $x$ and $y$ along its singular vectors{memory_clause}, and a prime marks the "
        "next step."
    )


def proof_text(witness: RootsProof, case: Case, rate: Fraction | None) -> Iterator[Piece]:
    """Yield the paragraphs and formulas of a proof that a rule converges on bilinear games.

    They give the characteristic polynomial of the step, for a singular value s. By Schur and Cohn's
    test its roots are smaller than the rate, or than 1 with no rate, if some polynomials T in s are
    positive. Each T is bounded below by a polynomial with short coefficients, and that is shown to
    be positive from mu to L by its Bernstein coefficients.
    """
    game_class = case.game_class
    rows = witness.step_matrix(case.settings, game_class)
    yield paragraph(
        r"In the singular vectors of $A$, the game is a sum of games $s x y$ with "
        r"$\mu \le s \le L$. On each, the update is linear.",
        heading="Proof",
    )
    # For any rule but a linear method, the theorem itself has stated the update in this form.
    if case.is_linear_method:
        yield from update_equations(rows)

    coefficients = bilinear.characteristic_polynomial(rows)
    yield paragraph(
        r"The characteristic polynomial of that step is a multiple of $\sum_j c_j \lambda^j$, where"
    )
    lines = []
    for j, coefficient in enumerate(coefficients):
        lines += equation_lines(f"c_{{{j}}}", _polynomial_terms(coefficient))
    yield Display(lines)

    radius = rate or Fraction(1)
    tests = schur_cohn_tests(coefficients, as_fmpq(radius))
    bounds = [_short_lower_bound(test, game_class.mu, game_class.L) for test in tests]
    yield from _schur_cohn_text(bounds, radius)
    yield from _bernstein_text(bounds, game_class.mu, game_class.L)
    yield _closing_argument(radius, has_rate=rate is not None)


def _schur_cohn_text(bounds: list[Polynomial], radius: Fraction) -> Iterator[Piece]:
    """Yield an account of Schur and Cohn's test for roots inside a radius, and what it gives.

    The test yields polynomials T_1, T_2, ... in the singular value s, which must be positive. Their
    own coefficients may be long, so the lower `bounds` on them are displayed instead.
    """
    yield paragraph(
        r"Apply Schur and Cohn's test to "
        rf"$q(\lambda) = \sum_j c_j ({latex_number(radius)}\,\lambda)^j$. "
        r"It replaces a $q$ of degree $n$ by "
        r"$(q_n q(\lambda) - q_0 \lambda^n q(1/\lambda))/\lambda$, "
        "until the degree is $0$. All the roots are inside the unit circle if each new leading "
        "coefficient is positive. After each round, divide $q$ by the common factor of its "
        "coefficients, which are polynomials in $s$. Let $T_1, T_2, \\dots$ be the leading "
        "coefficients before that division, each divided by its lowest power of $s$ and scaled to "
        "a constant term of size $1$. Rounding their coefficients down gives, for $s > 0$:"
    )
    lines = []
    for i, bound in enumerate(bounds, 1):
        lines += equation_lines(f"T_{{{i}}}", _polynomial_terms(bound), relation=r"\ge")
    yield Display(lines)


def _bernstein_text(bounds: list[Polynomial], mu: Fraction, L: Fraction) -> Iterator[Piece]:
    """Yield the Bernstein coefficients which show that some polynomials are positive on [mu, L].

    The polynomials are the lower `bounds` on T_1, T_2, ..., from Schur and Cohn's test. For each,
    the interval is cut until all its coefficients on each part are positive. They are listed
    rounded down.
    """
    yield paragraph(
        r"On an interval $[a, b]$, put $s = a + (b - a) t$ and write a bound of degree $n$ as "
        r"$\sum_j b_j \binom{n}{j} t^j (1 - t)^{n - j}$. The $b_j$ are at least these numbers:"
    )
    lines = []
    for i, bound in enumerate(bounds, 1):
        for low, high, coefficients in _positive_bernstein_intervals(bound, mu, L):
            *earlier, last = (latex_number(_rounded_down(x, _MIN_DIGITS)) for x in coefficients)
            items = [*(rf"{number},\;" for number in earlier), last]
            label = rf"T_{{{i}}} \text{{ on }} [{latex_number(low)}, {latex_number(high)}]"
            lines += equation_lines(label, items, relation=":")
    yield Display(lines)


def _closing_argument(radius: Fraction, has_rate: bool) -> Paragraph:
    """Return a bilinear proof's last paragraph: eigenvalues inside a radius give convergence.

    The text before it shows that the polynomials T_i of Schur and Cohn's test are positive, for
    each singular value s of the game's matrix. With `has_rate` the radius is the proved rate.
    Otherwise it is 1, and only xi is said to vanish.
    """
    if has_rate:
        conclusion = rf"So each of the finitely many parts of $z_k$ is $O({latex_base(radius)}^k)$."
    else:
        conclusion = (
            r"So each part of $z_k$ with $s > 0$ tends to $0$, and the others add nothing to $\xi$."
        )
    return paragraph(
        r"They are all positive, so every $T_i$ is, and for every positive singular value the "
        f"step's eigenvalues are less than ${latex_number(radius)}$ in size. {conclusion}"
    )


def _power_of_s(exponent: int) -> str:
    """Return the LaTeX for s to this power, as a factor of a term: empty for the power 0."""
    if exponent == 0:
        return ""
    if exponent == 1:
        return "s"
    return f"s^{{{exponent}}}"


def _polynomial_terms(polynomial: Polynomial) -> list[str]:
    """Return the signed LaTeX terms of a polynomial in s, from the constant term up."""
    powers = (_power_of_s(exponent) for exponent in range(len(polynomial)))
    return signed_terms(map(as_fraction, polynomial.coeffs()), powers)


def _rounded_down(value: Fraction, digits: int) -> Fraction:
    """Return a fraction rounded towards minus infinity, to this many significant decimal digits."""
    return Fraction(Context(digits, ROUND_FLOOR).divide(value.numerator, value.denominator))


def _short_lower_bound(polynomial: Polynomial, low: Fraction, high: Fraction) -> Polynomial:
    """Return a polynomial with short coefficients whose positivity shows that of a given one.

    The given polynomial in s must be positive from `low` to `high`, except perhaps at s = 0. It is
    divided by its lowest power of s, and scaled to a constant term of size 1. Rounding each
    coefficient down then gives a lower bound for s > 0, and digits are added until that bound is
    positive on the interval too.
    """
    coefficients = [as_fraction(coefficient) for coefficient in polynomial.coeffs()]
    while not coefficients[0]:
        del coefficients[0]
    normalised = [coefficient / abs(coefficients[0]) for coefficient in coefficients]
    digits = _MIN_DIGITS
    while True:
        bound = fmpq_poly([as_fmpq(_rounded_down(x, digits)) for x in normalised])
        if is_positive_on(bound, as_fmpq(low), as_fmpq(high)):
            return bound
        digits += 1 + digits // 4


def _positive_bernstein_intervals(
    polynomial: Polynomial, low: Fraction, high: Fraction
) -> Iterator[_BernsteinInterval]:
    """Yield parts of [low, high], in order, on which a polynomial's Bernstein coefficients are > 0.

    A polynomial is a weighted mean of those coefficients, so they show that it is positive. A part
    is halved until they do, which ends provided that the polynomial is positive on the whole
    interval.
    """
    degree = polynomial.degree()
    # This is the polynomial in t from 0 to 1, at low + (high - low) t.
    rescaled = polynomial(fmpq_poly([as_fmpq(low), as_fmpq(high - low)]))
    monomial_coefficients = [as_fraction(rescaled[i]) for i in range(degree + 1)]
    bernstein_coefficients = []
    for j in range(degree + 1):
        terms = (
            monomial_coefficients[i] * math.comb(j, i) / math.comb(degree, i) for i in range(j + 1)
        )
        bernstein_coefficients.append(sum(terms, Fraction(0)))
    if min(bernstein_coefficients) > 0:
        yield _BernsteinInterval(low, high, bernstein_coefficients)
    else:
        middle = (low + high) / 2
        yield from _positive_bernstein_intervals(polynomial, low, middle)
        yield from _positive_bernstein_intervals(polynomial, middle, high)
