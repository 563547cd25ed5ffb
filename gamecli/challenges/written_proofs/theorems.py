"""A theorem and its proof, for people to read and to check by hand."""

from collections.abc import Iterator, Mapping
from fractions import Fraction

from gamecli.algorithms.naming import describe_rule, structural_options
from gamecli.certificates.numbers import format_exact, fraction_of
from gamecli.certificates.on_classes.bilinear import RootsProof
from gamecli.certificates.on_classes.bounds.claims import PotentialProof
from gamecli.certificates.on_classes.bounds.measures import Iterate, Measure, Problem
from gamecli.certificates.on_classes.bounds.schemes import Scheme
from gamecli.certificates.on_classes.classes import GameClass
from gamecli.challenges.cases import Case
from gamecli.challenges.findings import Proof
from gamecli.challenges.written_proofs import linear_methods, lyapunov, potentials, roots
from gamecli.challenges.written_proofs.formal_notation import scheme_equations
from gamecli.challenges.written_proofs.markup import (
    Paragraph,
    Piece,
    Verbatim,
    latex_base,
    latex_number,
    paragraph,
)

# The LaTeX for those of a class's constants that are Greek letters.
_GREEK_LETTERS = {"mu": r"\mu", "rho": r"\rho"}


def theorem_and_proof(case: Case, proof: Proof, floor: Fraction | None = None) -> Iterator[Piece]:
    """Yield the text and formulas of a theorem that a rule converges on a class, and its proof.

    The theorem states the class, the update and the conclusion, and says which rule has that
    update. The update of a linear method, which steps by fixed multiples of z, memory and xi, is
    written in those terms. Any other rule can be proved only on bilinear games, and its update is
    written as a matrix for each singular value. On a noisy class the conclusion is a `floor`.
    """
    witness = proof.witness
    rate = None if proof.rate is None else fraction_of(proof.rate)
    if isinstance(witness, PotentialProof):
        yield from _theorem_by_potential(case, witness, rate, floor)
        return
    yield hypotheses(case.game_class)
    if case.is_linear_method:
        yield from linear_methods.update_equations(case.coefficient_blocks)
        has_memory = len(case.coefficient_blocks[0].next_state) > 1
    else:
        assert isinstance(witness, RootsProof)
        rows = witness.step_matrix(case.settings, case.game_class)
        yield from roots.update_equations(rows)
        has_memory = len(rows) > 2  # The first two rows are those of x and y.
    yield _conclusion(rate, has_memory)
    yield note_naming_the_rule(case)
    if isinstance(witness, RootsProof):
        yield from roots.proof_text(witness, case, rate)
    else:
        yield from lyapunov.proof_text(witness, case, rate)


def _theorem_by_potential(
    case: Case, witness: PotentialProof, rate: Fraction | None, floor: Fraction | None
) -> Iterator[Piece]:
    """Yield a theorem that a linear scheme converges on a class, and its proof by a potential."""
    problem = witness.problem(case.settings, case.game_class)
    yield hypotheses(case.game_class, case.scheme)
    yield from scheme_equations(case.scheme)
    if rate is not None and floor is not None:
        yield paragraph(
            r"Then from any start $z_0$, there is a $C$ with $\mathrm{E}\,\lVert z_k - z^* "
            r"\rVert^2 "
            rf"\le C \cdot {latex_base(rate)}^{{2k}} + {latex_number(floor)}$ for all $k$."
        )
    else:
        yield paragraph(rf"Let $R = \lVert z_0 - z^* \rVert$, and {measure_definition(problem)}.")
        yield _conclusion(rate, has_memory=False, residual="m_k")
    yield note_naming_the_rule(case)
    yield from potentials.proof_text(
        witness.potential, problem, witness.shape(rate), fraction_of(witness.constant)
    )


def hypotheses(
    game_class: GameClass, scheme: Scheme | None = None, varied: str | None = None
) -> Paragraph:
    """Return a theorem's first paragraph, which defines the class of games and its constants.

    A user's class is given in numbers, so its other constants are left out. A constant that is
    `varied` is given as theta.
    """
    definition = game_class.definition
    constants = " and ".join(
        f"${_GREEK_LETTERS.get(name, name)} = {_constant_text(game_class, name, varied)}$"
        for name in (definition.constants if definition.is_built_in else ["L"])
    )
    game = "a game" if game_class.is_constrained else "an unconstrained game"
    sentence = game_class.sentence(varied)
    if game_class.is_constrained and scheme and not scheme.is_symmetric:
        sentence += ". The prox acts on each player apart"
    return paragraph(
        f"Let {constants}. Take {game} of two players, with variables $z = (x, y)$ "
        r"in any dimension, and let $\xi$ stack each player's gradient of its own loss. Suppose "
        f"that {sentence}. Let the iterates $z_k$ follow this update, in real arithmetic:",
        heading="Theorem",
    )


def _constant_text(game_class: GameClass, name: str, varied: str | None) -> str:
    """Return the value of a class's constant in LaTeX. Only L can be infinite."""
    if name == varied:
        return r"\theta"
    return latex_number(game_class.constants[name]) if name in game_class.constants else r"\infty"


def measure_definition(problem: Problem) -> str:
    """Return the words that define m_k, the measure after k steps."""
    z = r"\bar z" if problem.iterate == Iterate.AVERAGE else "z"
    is_constrained = problem.game_class.is_constrained
    residual = rf"{z}_k - P({z}_k - \xi({z}_k), 1)" if is_constrained else rf"\xi({z}_k)"
    formulas = {
        Measure.RESIDUAL: rf"\lVert {residual} \rVert^2",
        Measure.DISTANCE: rf"\lVert {z}_k - z^* \rVert^2",
        Measure.STEP: rf"\lVert {z}_k - {z}_{{k-1}} \rVert^2",
        Measure.LOSS: f"f({z}_k) - f(z^*)",
    }
    text = f"$m_k = {formulas[problem.measure]}$"
    if problem.measure == Measure.LOSS and is_constrained:
        text += " with the penalty"
    if problem.iterate == Iterate.AVERAGE:
        text += (
            r", where $\bar z_k$ is the mean of $z_0$ to $z_k$ and counts as the last vector of "
            r"the memory"
        )
    return text


def _conclusion(rate: Fraction | None, has_memory: bool, residual: str = r"\xi(z_k)") -> Paragraph:
    """Return a theorem's conclusion: convergence at this linear rate, or with none that xi -> 0."""
    starts = "any start $z_0$ and any first memory" if has_memory else "any start $z_0$"
    if rate is None:
        claim = rf"${residual} \to 0$"
    else:
        bound = rf"\lVert z_k - z^* \rVert \le C \cdot {latex_base(rate)}^k"
        claim = f"there is a $C$ with ${bound}$ for all $k$"
    return paragraph(f"Then from {starts}, {claim}.")


def note_naming_the_rule(case: Case, formulas: Mapping[str, str] = {}) -> Paragraph:
    """Return the paragraph that says which rule, at which settings, has a theorem's update.

    For a plugin it also states the assumption that the code takes that step on every game.
    `formulas` are shown in place of those settings' values.
    """
    values = {name: format_exact(value) for name, value in case.settings.items()} | dict(formulas)
    settings = (f"{name} = {value}" for name, value in values.items())
    rule = Verbatim(", ".join([describe_rule(structural_options(case.algorithm)), *settings]))
    if not case.uses_plugin:
        return paragraph("That update is the step of gamecli's rule ", rule, ".")
    return paragraph(
        "That update is the step of the rule ",
        rule,
        ", assuming that its code treats all games of the class as it treats those that were "
        "tried. It was read on a few variables, and compared numerically on larger games.",
    )
