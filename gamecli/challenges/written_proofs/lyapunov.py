"""A linear method and its Lyapunov function, written out."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from gamecli.certificates.on_classes.classes import GameClass, Inequality
from gamecli.certificates.on_classes.first_order import Block
from gamecli.certificates.on_classes.lyapunov import SOLUTION, LyapunovProof, Problem
from gamecli.challenges.cases import Case
from gamecli.challenges.written_proofs.markup import (
    Display,
    Piece,
    equation,
    number,
    paragraph,
    sum_of,
    terms_of,
)
from gamecli.challenges.written_proofs.squares import sum_of_squares
from gamecli.exact.fields import Rationals, as_fraction

_QUANTITIES = (  # in the order of a class's `Weights`
    r"\lVert a - b \rVert^2",
    r"\langle g(a) - g(b), a - b \rangle",
    r"\lVert g(a) - g(b) \rVert^2",
    r"(F(a) - F(b) - \langle g(b), a - b \rangle)",
)


def _fractions(row: Iterable[object]) -> list[Fraction]:
    return [*map(as_fraction, row)]


def _probe_names(block: Block, steps: int) -> list[str]:
    """Return the names of the probes of step k and of the next ones, in order of time."""
    times = ["k", *(f"k+{later}" for later in range(1, steps))]
    return [f"p^{{{j + 1}}}_{{{time}}}" for time in times for j in range(len(block.probes))]


def _state_names(block: Block, time: str = "k") -> list[str]:
    return [f"z_{{{time}}}", *(f"m^{{{i}}}_{{{time}}}" for i in range(1, len(block.following)))]


def update(blocks: Sequence[Block]) -> Iterator[Piece]:
    """Yield the equations of a linear method, and what their letters mean."""
    for player, block in zip("xy", blocks, strict=False):
        if len(blocks) > 1:
            yield paragraph(f"In the entries of ${player}$:")
        probes = _probe_names(block, 1)
        columns = [*_state_names(block), *(rf"\xi({probe})" for probe in probes)]
        targets = [*probes, *_state_names(block, "k+1")]
        rows = zip(targets, [*block.probes, *block.following], strict=True)
        equations = (equation(left, terms_of(_fractions(row), columns)) for left, row in rows)
        yield Display([*itertools.chain(*equations)])
    memory = ", and the $m$ are its memory" if len(blocks[0].following) > 1 else ""
    yield paragraph(rf"The $p$ are the points at which it evaluates $\xi${memory}.")


def proof(witness: LyapunovProof, case: Case, rate: Fraction | None) -> Iterator[Piece]:
    """Yield V, the inequalities, and the two identities that prove the theorem."""
    problem = witness.problem(case.settings, case.game_class)
    text = _Text(problem, case.game_class)
    unknowns = problem.split(witness.exact_unknowns)
    left = problem.remainders(witness.exact_unknowns, rate or 1)

    values = r" and $F = (f - f(z^*))/L \ge 0$" if problem.has_losses else ""
    yield paragraph(
        rf"Move $z^*$ to the origin, together with each memory's value at rest there. Write "
        rf"$g = \xi/L${values}. On this class, the following are at least $0$ for all $a$ and $b$"
        f"{text.exception}:",
        heading="Proof",
    )
    yield from text.inequalities()
    yield from text.basis()

    yield paragraph("The Lyapunov function is")
    yield Display(equation("V_k", text.lyapunov_function(unknowns.forms, unknowns.loss_weights)))
    if problem.history:
        yield paragraph("In $V_{k+1}$, each vector $w_i$ of $V_k$ gives way to $w'_i$, where")
    else:
        yield paragraph("In $V_{k+1}$, each $w_i$ gives way to $w'_i$, where")
    yield from text.next_basis()

    past = problem.past_probes if problem.has_losses else 0
    of_decrease, of_v = (
        left.loss_weights[: len(left.loss_weights) - past],
        left.loss_weights[len(left.loss_weights) - past :],
    )
    decrease = "V_k - V_{k+1}" if rate is None else f"{number(rate)}^2 V_k - V_{{k+1}}"
    yield paragraph("Expanding both sides in the $w_i$ shows that")
    yield from text.identity("V_k", unknowns.positivity_multipliers, of_v, left.forms, "u", 0)
    yield paragraph("In the same way,")
    skipped = 1 if rate is None else 0  # the decrease then lacks z - z*
    yield from text.identity(
        decrease, unknowns.decrease_multipliers, of_decrease, left.decreases, "v", skipped
    )

    if rate is None:
        yield paragraph(
            r"Every term is at least $0$. So $V_k \ge 0$ never rises, and the squares in the "
            "second identity have a finite sum. Their vectors span all the $w_i$ but $w_1$, so "
            r"those tend to $0$. They include $g(p^{1}_{k})$, and span $p^{1}_{k} - z_{k}$. As "
            r"$\xi$ is Lipschitz, $\xi(z_k) \to 0$."
        )
    else:
        yield paragraph(
            rf"Every term is at least $0$. So $V_k \le {number(rate)}^{{2k}} V_0$. The vectors of "
            "the squares in the first identity span $w_1 = z_k$, so $V_k$ is at least a positive "
            r"multiple of $\lVert z_k \rVert^2$, and the bound follows."
        )


class _Text:
    """The names and formulas of one problem. With two blocks, a vector has a part for each."""

    def __init__(self, problem: Problem, game_class: GameClass) -> None:
        self.problem, self.game_class = problem, game_class
        self.probes = _probe_names(problem.blocks[0], problem.history + 1)
        self.parts = ["^x", "^y"] if len(problem.blocks) > 1 else [""]
        self.size = len(problem.blocks[0].following) + len(self.probes)
        inequalities = game_class.definition.inequalities
        self.letters = dict(zip(inequalities, "IJKMN", strict=False))
        only_at_solution = [f"${self.letters[x]}$" for x in inequalities if x.is_at_solution]
        self.exception = "".join(f", but {name} only for $b = z^*$" for name in only_at_solution)

    def _vectors(self, part: str, count: int | None = None, letter: str = "w") -> list[str]:
        return [f"{letter}_{{{i + 1}}}{part}" for i in range(count or self.size)]

    def inequalities(self) -> Iterator[Piece]:
        lines = []
        for inequality, letter in self.letters.items():
            terms = terms_of(self._weights_in_g(inequality), _QUANTITIES)
            lines += equation(f"{letter}(a, b)", terms)
        yield Display(lines)
        reasons = [
            f"${letter}$ is {inequality.name}" for inequality, letter in self.letters.items()
        ]
        yield paragraph(f"Here {', and '.join(reasons)}.")

    def _weights_in_g(self, inequality: Inequality) -> list[Fraction]:
        dz_dz, dxi_dz, dxi_dxi, bregman = self.game_class.weights(inequality)
        return [dz_dz / self.game_class.L, dxi_dz, dxi_dxi * self.game_class.L, bregman]

    def basis(self) -> Iterator[Piece]:
        """Yield the definitions of the w, and each probe in terms of them."""
        sentence = "Take these vectors, in terms of which the update gives the points $p$"
        if len(self.parts) > 1:
            sentence += ". A raised $x$ or $y$ marks the entries of that player"
        yield paragraph(f"{sentence}:")
        problem, lines = self.problem, []
        for part, block, probes in zip(self.parts, problem.blocks, problem.probes, strict=True):
            z, *memory = _state_names(block)
            at_rest = _fractions(block.rest()[1:])
            meanings = [z]
            meanings += (
                sum_of([Fraction(1), -c], [m, z]) for m, c in zip(memory, at_rest, strict=True)
            )
            meanings += (f"g({probe})" for probe in self.probes)
            for name, meaning in zip(self._vectors(part), meanings, strict=True):
                lines += equation(name, [f"({meaning}){part}" if part else meaning])
            for name, probe in zip(self.probes, probes, strict=False):
                terms = terms_of(_fractions(probe.point), self._vectors(part))
                lines += equation(f"({name}){part}" if part else name, terms)
        yield Display(lines)

    def lyapunov_function(self, forms: list[Rationals], values: Rationals) -> list[str]:
        weights, names = [], []
        for part, form in zip(self.parts, forms, strict=True):
            w = self._vectors(part)
            for i, j in itertools.combinations_with_replacement(range(len(form)), 2):
                weights.append(as_fraction(form[i, j]) * (1 if i == j else 2))
                names.append(_norm(w[i]) if i == j else rf"\langle {w[i]}, {w[j]} \rangle")
        names += (f"F({probe})" for probe in self.probes[: len(values)])
        return terms_of([*weights, *_fractions(values)], names)

    def next_basis(self) -> Iterator[Piece]:
        lines = []
        for part, following in zip(self.parts, self.problem.next_bases, strict=True):
            for i, row in enumerate(following, 1):
                name = f"(w'_{{{i}}}){part}" if part else f"w'_{{{i}}}"
                lines += equation(name, terms_of(_fractions(row), self._vectors(part)))
        yield Display(lines)
        if self.problem.has_losses and self.problem.history:
            yield paragraph("Likewise, each $F$ is then taken at its point one step later.")

    def identity(
        self,
        left: str,
        multipliers: Rationals,
        values: Rationals,
        remainders: list[Rationals],
        letter: str,
        skipped: int,
    ) -> Iterator[Piece]:
        """Yield a quantity as a sum of weighted inequalities, values of F and squares.

        A square of more than two vectors is named by the letter. The first `skipped` vectors of
        the basis are not in the remainders.
        """
        weights, names = [*_fractions(multipliers), *_fractions(values)], []
        for inequality, *pair in self.problem.instances[: len(multipliers)]:
            a, b = ("z^*" if i == SOLUTION else self.probes[i] for i in pair)
            names.append(f"{self.letters[inequality]}({a}, {b})")
        names += (f"F({probe})" for probe in self.probes[: len(values)])
        definitions: list[list[str]] = []
        for part, remainder in zip(self.parts, remainders, strict=True):
            vectors = self._vectors(part, len(remainder))[skipped:]
            for weight, combination in sum_of_squares(remainder[skipped:, skipped:]):
                terms = terms_of(combination, vectors)
                if len(terms) > 2:
                    name = f"{letter}_{{{len(definitions) + 1}}}"
                    definitions.append(equation(name, terms))
                    terms = [name]
                weights.append(weight)
                names.append(_norm(" ".join(terms)))
        yield Display(equation(left, terms_of(weights, names)))
        if definitions:
            yield paragraph("Here")
            yield Display([*itertools.chain(*definitions)])


def _norm(vector: str) -> str:
    return rf"\lVert {vector} \rVert^2"
