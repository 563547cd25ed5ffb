"""The proof by a potential function, written out as identities that a reader can expand."""

import itertools
from collections.abc import Iterator
from fractions import Fraction

from flint import fmpq, fmpq_poly

from gamecli.certificates.numbers import fraction_of
from gamecli.certificates.on_classes.bounds.expressions import Expression, Weight, weighted_sum
from gamecli.certificates.on_classes.bounds.measures import Problem
from gamecli.certificates.on_classes.bounds.potential_proofs import (
    Decomposition,
    PolynomialBasis,
    Potential,
    polynomial_of,
)
from gamecli.certificates.on_classes.bounds.potentials import (
    Condition,
    Goal,
    Shape,
    T,
    conditions_of,
)
from gamecli.challenges.written_proofs.formal_notation import (
    LATEX,
    InequalityNames,
    conventions,
    expression_terms,
    inner_product,
    vector_name,
    weighted_terms,
)
from gamecli.challenges.written_proofs.markup import (
    Display,
    Piece,
    equation_lines,
    latex_base,
    latex_number,
    paragraph,
)
from gamecli.exact.rational_algebra import as_fmpq, as_fraction


def proof_text(
    potential: Potential,
    problem: Problem,
    shape: Shape,
    constant: Fraction,
    with_conventions: bool = True,
) -> Iterator[Piece]:
    """Yield the proof that a potential function meets its conditions, and what follows."""
    conditions = conditions_of(problem, shape)
    decrease = conditions[0]
    names = InequalityNames(decrease.run)
    if with_conventions:
        yield from conventions(decrease.run)
    yield paragraph(_meaning_of_t(problem, shape))
    if with_conventions or problem.varied_constant:
        yield from names.definitions()

    penalty_note = r", less any multiple of $\xi(z^*)$" if decrease.run.has_penalty else ""
    following = f"k + {problem.scheme.period}"
    yield paragraph(
        f"Let $s_1, s_2, \\dots$ be the iterate and the vectors of the memory at step "
        f"$k${penalty_note}, and number the points from that step on. In $V_{{{following}}}$ the "
        f"numbers go on: its $s_i$ are the same vectors at step ${following}$. Define"
    )
    window = decrease.occurrences[0].window
    terms = [
        (polynomial_of(term.coefficient), window.term(tuple(term.place)))
        for term in potential.terms
    ]
    yield Display(equation_lines("V_k", expression_terms(weighted_sum(terms))))

    if shape.is_tangent:
        yield paragraph(
            r"At a result $q$ of the prox, with the subgradient $b$, the residual is at most "
            r"$\lVert g(q) + b \rVert^2$, because the prox brings no two points further apart. "
            "That stands for $m$ in the claims about step $k$."
        )

    claims = _claims(problem, shape, constant)
    for number, (condition, decomposition) in enumerate(
        zip(conditions, potential.decompositions, strict=True), 1
    ):
        claim = next(claims)
        if shape.goal == Goal.FLOOR:
            claim = rf"\mathrm{{E}}[{claim}]"
        yield paragraph(f"${claim} \\ge 0$.", heading=f"Claim {number}")
        expression = potential.expression(condition, constant)
        yield from _identity(expression, condition, decomposition, names)
    yield paragraph(_closing(problem, shape, constant))


def _meaning_of_t(problem: Problem, shape: Shape) -> str:
    """Return the sentences that say which steps k a proof is about, and what its t stands for."""
    period, first = problem.scheme.period, shape.first_step
    if problem.span:
        low, end = map(latex_number, problem.span)
        numerator = " ".join(weighted_terms({"": fmpq_poly(list(map(as_fmpq, problem.span)))}))
        steps = f"$k \\ge {first}$" if period == 1 else f"$k = {first}, {first + period}, \\dots$"
        return (
            rf"Take ${low} \le \theta < {end}$, and write $\theta = ({numerator})/(1 + t)$ with "
            rf"$t \ge 0$. Take any {steps}."
        )
    if period == 1:
        return f"Let $t = k - {first}$."
    return (
        f"The update repeats every {period} steps. Take $k = {first} + {period}\\,t$ for a whole "
        f"$t$."
    )


def _claims(problem: Problem, shape: Shape, constant: Fraction) -> Iterator[str]:
    """Yield the expression that each condition says is at least 0, in LaTeX and in their order.

    The conditions are that the potential V falls, that V bounds the measure m, and that `constant`
    R^2 bounds the first V and the measures before it.
    """
    period = problem.scheme.period
    ahead = range(shape.lookahead, shape.lookahead + period)
    measured = [f"k + {i}" if i else "k" for i in ahead]
    following = f"V_{{k+{period}}}"
    covered = shape.first_step + shape.lookahead
    bound = rf"{latex_number(constant)}\,R^2"
    match shape.goal:
        case Goal.RATE | Goal.FLOOR:
            yield rf"{latex_base(as_fraction(shape.rate))}^{{{2 * period}}}\,V_k - {following}"
            floor = rf" + {latex_number(constant)}\,\sigma^2" if shape.goal == Goal.FLOOR else ""
            for j in measured:
                residual = "" if problem.game_class.is_lipschitz else f" - m_{{{j}}}"
                yield rf"V_k{floor} - \lVert z_{{{j}}} \rVert^2{residual}"
        case Goal.SUM:
            yield f"V_k - {following}" + "".join(f" - m_{{{j}}}" for j in measured)
            yield "V_k"
            earlier = "".join(f" - m_{k}" for k in range(problem.first_bounded, covered))
            yield f"{bound} - V_{shape.first_step}{earlier}"
        case Goal.LAST:
            yield f"V_k - {following}"
            yield from (rf"V_k - {LATEX.power(j, str(shape.power))}\,m_{{{j}}}" for j in measured)
            yield f"{bound} - V_{shape.first_step}"
            yield from (rf"{bound} - {k**shape.power}\,m_{k}" for k in range(1, covered))


def _closing(problem: Problem, shape: Shape, constant: Fraction) -> str:
    """Return the last paragraph of a proof by a potential V_k, which draws the conclusion.

    `shape.goal` says what is proved: a linear rate; that rate down to a noise floor; a finite sum
    of the measure m_k; or a bound on the last m_k. A proof for a whole span of a setting states no
    constant, since that varies along the span.
    """
    bound = rf"{latex_number(constant)}\,R^2"
    match shape.goal:
        case Goal.RATE:
            rate = latex_base(as_fraction(shape.rate))
            return (
                f"By the first claim $V_k$ is $O({rate}^{{2k}})$, and by the rest so is the "
                f"squared distance."
            )
        case Goal.FLOOR:
            rate = latex_base(as_fraction(shape.rate))
            return (
                rf"By the first claim $\mathrm{{E}}\,V_k \le C \cdot {rate}^{{2k}}$ for some $C$, "
                "and the rest turn that into the theorem."
            )
        case Goal.SUM if problem.span:
            return "So the $m_k$ have a finite sum, and tend to 0."
        case Goal.SUM:
            return (
                f"Summing the first claim shows that the $m_k$, from $k = {problem.first_bounded}$ "
                f"on, sum to at most ${bound}$. So they tend to 0, and the least of the first $n$ "
                f"is at most ${bound}/n$."
            )
        case Goal.LAST:
            return (
                f"So $V_k \\le {bound}$ from $k = {shape.first_step}$ on, and "
                f"$k^{{{shape.power}}}\\,m_k \\le {bound}$ for every $k \\ge 1$."
            )


def _identity(
    expression: Expression,
    condition: Condition,
    decomposition: Decomposition,
    names: InequalityNames,
) -> Iterator[Piece]:
    """Yield a condition's vectors in a basis, and its expression as a sum of nonnegative parts."""
    basis = PolynomialBasis(condition.run)
    origin = "the start" if condition.is_from_start else "step $k$"
    yield paragraph(
        f"Number the vectors afresh from {origin}. By the update, there are vectors $e_i$ with"
    )
    lines = []
    for name, vector in basis.vectors.items():
        lines += equation_lines(vector_name(name), _in_basis(vector))
    yield Display(lines)

    parts: dict[str, Weight] = {
        names.instance(label): polynomial_of(multiplier)
        for label, multiplier in decomposition.multipliers.items()
    }
    for number, squares in enumerate(decomposition.squares, 1):
        parts[f"S_{number}"] = T if squares.is_odd else fmpq(1)
    noises = [LATEX.indexed("e", i + 1) for i in sorted(condition.run.noise_indices)]
    if noises:
        yield paragraph(
            f"Each of ${', '.join(noises)}$ is a noise, so its inner product with any earlier "
            f"$e_i$ "
            "has mean 0. Up to such products, the claim's expression $E$ is identically"
        )
    else:
        yield paragraph("The claim's expression $E$ is then, identically,")
    yield Display(
        [
            *equation_lines("E", expression_terms(expression)),
            *equation_lines("", weighted_terms(parts)),
        ]
    )
    if decomposition.squares:
        yield paragraph(
            "No multiplier is negative for $t \\ge 0$, and each $S$ is a positive semidefinite "
            "form, as Gaussian elimination in fractions shows:"
        )
        yield Display(list(_squares_lines(decomposition)))
    else:
        yield paragraph("No multiplier is negative for $t \\ge 0$.")


def _in_basis(vector: dict[int, Weight]) -> list[str]:
    """Return the terms of a vector whose multiples of the basis vectors are polynomials in t."""
    return weighted_terms({LATEX.indexed("e", i + 1): vector[i] for i in sorted(vector)})


def _squares_lines(decomposition: Decomposition) -> Iterator[str]:
    """Yield the lines that define each sum of squares, as a form in vectors w of its own."""
    counter = itertools.count(1)
    for number, squares in enumerate(decomposition.squares, 1):
        names = [LATEX.indexed("w", next(counter)) for _ in squares.vectors]
        for name, vector in zip(names, squares.vectors, strict=True):
            yield from equation_lines(
                name, _in_basis({i: polynomial_of(p) for i, p in vector.items()})
            )
        terms = [
            (
                fraction_of(squares.matrix[a][b]) * (1 if a == b else 2),
                inner_product(names[a], names[b]),
            )
            for a, b in itertools.combinations_with_replacement(range(len(names)), 2)
        ]
        yield from equation_lines(f"S_{number}", LATEX.signed_terms(terms))
