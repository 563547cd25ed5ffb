"""The proof by a Lyapunov function V, written out as two identities that a reader can expand.

The proof works in a basis of vectors w: the method's state, and g = xi/L at each *probe*, which is
a point where the method evaluates xi. For a shared loss f it also uses F = (f - f*)/L. The
identities give V and its decrease as sums of the class's inequalities, values of F and squares,
with weights that are not negative.
"""

import itertools
from collections.abc import Iterator
from fractions import Fraction

from gamecli.certificates.on_classes.class_definitions import Inequality
from gamecli.certificates.on_classes.classes import GameClass
from gamecli.certificates.on_classes.lyapunov import (
    SOLUTION_INDEX,
    LyapunovConditions,
    LyapunovProof,
)
from gamecli.challenges.cases import Case
from gamecli.challenges.written_proofs.linear_methods import probe_symbols, state_symbols
from gamecli.challenges.written_proofs.markup import (
    Display,
    Paragraph,
    Piece,
    equation_lines,
    latex_base,
    paragraph,
    signed_terms,
)
from gamecli.challenges.written_proofs.squares import sum_of_squares
from gamecli.exact.rational_algebra import Rationals, as_fraction

# An inequality of a class is a sum of multiples of these, in the order of the fields of `Weights`.
_INEQUALITY_QUANTITIES = (
    r"\lVert a - b \rVert^2",
    r"\langle g(a) - g(b), a - b \rangle",
    r"\lVert g(a) - g(b) \rVert^2",
    r"(F(a) - F(b) - \langle g(b), a - b \rangle)",
)
# A class's inequalities are named by these letters, in order.
_INEQUALITY_LETTERS = "IJKMN"
# A vector with more terms than this is given a name, and is not written inside its squared norm.
_MAX_INLINE_TERMS = 2


def proof_text(witness: LyapunovProof, case: Case, rate: Fraction | None) -> Iterator[Piece]:
    """Yield the paragraphs and formulas of a proof of convergence by a Lyapunov function V.

    They state the class's inequalities, a basis of vectors w, and V. Two identities then write V,
    and its decrease rate^2 V_k - V_{k+1}, as sums of terms that are never negative. With no rate
    the decrease is V_k - V_{k+1}, and the conclusion is only that xi tends to 0.
    """
    conditions = witness.conditions(case.settings, case.game_class)
    writer = _ProofWriter(conditions, case.game_class)
    unknowns = conditions.split_unknowns(witness.exact_unknowns)
    remainders = conditions.remainders(witness.exact_unknowns, rate or 1)

    yield writer.opening()
    yield from writer.inequality_definitions()
    yield from writer.basis_definitions()
    yield paragraph("The Lyapunov function is")
    yield writer.lyapunov_function(unknowns.forms, unknowns.loss_weights)
    yield from writer.basis_one_step_later()

    # The remainders are what is left of the decrease and of V, less the weighted inequalities.
    # Their weights of the loss f - f* are those in the decrease, and then those in V.
    count_in_v = conditions.past_probe_count if conditions.has_shared_loss else 0
    count_in_decrease = len(remainders.loss_weights) - count_in_v
    yield paragraph("Expanding both sides in the $w_i$ shows that")
    yield from writer.identity(
        "V_k",
        multipliers=unknowns.positivity_multipliers,
        loss_weights=remainders.loss_weights[count_in_decrease:],
        forms=remainders.forms,
        letter="u",
        first_vector=0,
    )
    yield paragraph("In the same way,")
    yield from writer.identity(
        "V_k - V_{k+1}" if rate is None else f"{latex_base(rate)}^2 V_k - V_{{k+1}}",
        multipliers=unknowns.decrease_multipliers,
        loss_weights=remainders.loss_weights[:count_in_decrease],
        forms=remainders.decreases,
        letter="v",
        # With no rate, the decrease has no term in the first vector, z - z*.
        first_vector=1 if rate is None else 0,
    )
    yield _closing_argument(rate)


def _closing_argument(rate: Fraction | None) -> Paragraph:
    """Return a Lyapunov proof's last paragraph, which deduces convergence from its two identities.

    With a rate, the Lyapunov function V falls geometrically and bounds the distance to the
    solution. With none, its decreases have a finite sum, which makes xi tend to 0.
    """
    if rate is None:
        return paragraph(
            r"Every term is at least $0$. So $V_k \ge 0$ never rises, and the squares in the "
            "second identity have a finite sum. Their vectors span all the $w_i$ but $w_1$, so "
            r"those tend to $0$. They include $g(p^{1}_{k})$, and span $p^{1}_{k} - z_{k}$. As "
            r"$\xi$ is Lipschitz, $\xi(z_k) \to 0$."
        )
    return paragraph(
        rf"Every term is at least $0$. So $V_k \le {latex_base(rate)}^{{2k}} V_0$. The vectors "
        "of the squares in the first identity span $w_1 = z_k$, so $V_k$ is at least a positive "
        r"multiple of $\lVert z_k \rVert^2$, and the bound follows."
    )


class _ProofWriter:
    """The notation of one Lyapunov proof, and the parts of its text that use that notation."""

    def __init__(self, conditions: LyapunovConditions, game_class: GameClass) -> None:
        """Choose the LaTeX names for a Lyapunov proof's points, players and inequalities.

        The points are those at which the method evaluates xi, in all the steps that the proof
        spans. If the method treats its players differently, each vector is split into a part for x
        and a part for y, which a superscript marks. Otherwise there is one part, with no mark.
        """
        self.conditions = conditions
        self.game_class = game_class
        first_block = conditions.blocks[0]
        self.probe_names = probe_symbols(first_block, step_count=conditions.history + 1)
        self.player_marks = ["^x", "^y"] if len(conditions.blocks) > 1 else [""]
        self.basis_size = len(first_block.next_state) + len(self.probe_names)
        self.inequality_letters = dict(
            zip(game_class.definition.inequalities, _INEQUALITY_LETTERS, strict=False)
        )

    def _basis_names(self, player_mark: str) -> list[str]:
        """Return the LaTeX names w_1, w_2, ... of the basis, each with a player's superscript.

        The basis is the vectors in which a Lyapunov proof is written. `player_mark` is "^x" or "^y"
        for one player's entries, and is empty if the method treats both players alike.
        """
        return [f"w_{{{i + 1}}}{player_mark}" for i in range(self.basis_size)]

    def _loss_names(self, count: int) -> list[str]:
        """Return the LaTeX for F = (f - f*)/L at the first `count` points where xi is evaluated.

        f is the loss that both players minimise, f* is its minimum, and L is xi's Lipschitz
        constant.
        """
        return [f"F({probe})" for probe in self.probe_names[:count]]

    def opening(self) -> Paragraph:
        """Return a Lyapunov proof's first paragraph, which leads into the class's inequalities.

        It moves the solution to the origin and defines g = xi/L. If both players minimise one loss
        f, it defines F = (f - f*)/L too. It also notes any inequality that holds only when its
        second point is the solution.
        """
        loss_clause = r" and $F = (f - f(z^*))/L \ge 0$" if self.conditions.has_shared_loss else ""
        exceptions = "".join(
            f", but ${letter}$ only for $b = z^*$"
            for inequality, letter in self.inequality_letters.items()
            if inequality.is_at_solution
        )
        return paragraph(
            r"Move $z^*$ to the origin, together with each memory's value at rest there. Write "
            rf"$g = \xi/L${loss_clause}. On this class, the following are at least $0$ for all $a$ "
            f"and $b${exceptions}:",
            heading="Proof",
        )

    def inequality_definitions(self) -> Iterator[Piece]:
        """Yield the class's inequalities as expressions I(a, b), J(a, b), ..., and their names.

        Each expression is at least 0 for two points a and b, and is written in g = xi/L.
        """
        lines = []
        descriptions = []
        for inequality, letter in self.inequality_letters.items():
            terms = signed_terms(self._scaled_weights(inequality), _INEQUALITY_QUANTITIES)
            lines += equation_lines(f"{letter}(a, b)", terms)
            descriptions.append(f"${letter}$ is {inequality.name}")
        yield Display(lines)
        yield paragraph(f"Here {', and '.join(descriptions)}.")

    def _scaled_weights(self, inequality: Inequality) -> list[Fraction]:
        """Return an inequality's coefficients after it is divided by L, and written in g = xi/L.

        The inequality is one that defines the class of games, L is xi's Lipschitz constant, and f
        is any loss that both players minimise. With dz and dg the differences between two points,
        the coefficients are those of |dz|^2, <dg, dz>, |dg|^2 and the Bregman divergence of f/L.
        """
        dz_dz, dxi_dz, dxi_dxi, bregman = self.game_class.weights(inequality)
        return [dz_dz / self.game_class.L, dxi_dz, dxi_dxi * self.game_class.L, bregman]

    def basis_definitions(self) -> Iterator[Piece]:
        """Yield the text that defines a Lyapunov proof's basis w, and writes points p in it.

        The basis is z, each vector of the memory less the value that it would have if the method
        rested at z, and g = xi/L at each point p where the method evaluates xi. If the players are
        treated differently, each has its own part of every vector.
        """
        sentence = "Take these vectors, in terms of which the update gives the points $p$"
        if len(self.player_marks) > 1:
            sentence += ". A raised $x$ or $y$ marks the entries of that player"
        yield paragraph(f"{sentence}:")
        lines = []
        for mark, block, probes in zip(
            self.player_marks, self.conditions.blocks, self.conditions.probes, strict=True
        ):
            z, *memory = state_symbols(block)
            meanings = [z]
            for m, rest_multiple in zip(memory, block.rest_state()[1:], strict=True):
                terms = signed_terms([Fraction(1), -as_fraction(rest_multiple)], [m, z])
                meanings.append(" ".join(terms))
            meanings += [f"g({probe})" for probe in self.probe_names]

            basis_names = self._basis_names(mark)
            for name, meaning in zip(basis_names, meanings, strict=True):
                lines += equation_lines(name, [_with_player_mark(meaning, mark)])
            # The probes are the points p and then the solution, which needs no name or equation.
            for name, probe in zip(self.probe_names, probes, strict=False):
                terms = signed_terms(map(as_fraction, probe.point), basis_names)
                lines += equation_lines(_with_player_mark(name, mark), terms)
        yield Display(lines)

    def lyapunov_function(self, forms: list[Rationals], loss_weights: Rationals) -> Display:
        """Return the displayed formula of the Lyapunov function V_k, in the basis vectors w.

        `forms` has V's symmetric matrix, for each player or for both, which is written as squared
        norms and inner products. `loss_weights` has V's multiple of F = (f - f*)/L at each of the
        earliest points where xi is evaluated.
        """
        weights = []
        names = []
        for mark, form in zip(self.player_marks, forms, strict=True):
            w = self._basis_names(mark)
            for i, j in itertools.combinations_with_replacement(range(len(form)), 2):
                if i == j:
                    weights.append(as_fraction(form[i, i]))
                    names.append(_squared_norm(w[i]))
                else:
                    weights.append(2 * as_fraction(form[i, j]))
                    names.append(rf"\langle {w[i]}, {w[j]} \rangle")
        weights += map(as_fraction, loss_weights)
        names += self._loss_names(len(loss_weights))
        return Display(equation_lines("V_k", signed_terms(weights, names)))

    def basis_one_step_later(self) -> Iterator[Piece]:
        """Yield the text that defines V_{k+1}, the Lyapunov function one step after V_k.

        Each basis vector w_i that V_k depends on is replaced by its next value w'_i, which is
        written as a combination of the basis. If V depends on past steps (`history`), it may hold
        past values F of the loss, and those move one step on as well.
        """
        if self.conditions.history:
            yield paragraph("In $V_{k+1}$, each vector $w_i$ of $V_k$ gives way to $w'_i$, where")
        else:
            yield paragraph("In $V_{k+1}$, each $w_i$ gives way to $w'_i$, where")
        lines = []
        for mark, next_basis in zip(self.player_marks, self.conditions.next_bases, strict=True):
            for i, row in enumerate(next_basis, 1):
                terms = signed_terms(map(as_fraction, row), self._basis_names(mark))
                lines += equation_lines(_with_player_mark(f"w'_{{{i}}}", mark), terms)
        yield Display(lines)
        if self.conditions.has_shared_loss and self.conditions.history:
            yield paragraph("Likewise, each $F$ is then taken at its point one step later.")

    def identity(
        self,
        left_side: str,
        *,
        multipliers: Rationals,
        loss_weights: Rationals,
        forms: list[Rationals],
        letter: str,
        first_vector: int,
    ) -> Iterator[Piece]:
        """Yield an identity that writes a Lyapunov function, or its decrease, as nonnegative terms.

        The terms are the class's inequalities between pairs of points, times the `multipliers`;
        F = (f - f*)/L at each point, times the `loss_weights`; and squares that add up to the
        `forms`, a matrix for each player or for both. Only the basis vectors from the index
        `first_vector` on occur in those matrices. A long vector inside a square is named by
        `letter` and a number, and is defined after the identity.
        """
        weights = [as_fraction(weight) for weight in (*multipliers, *loss_weights)]
        names = [*self._instance_names(len(multipliers)), *self._loss_names(len(loss_weights))]
        definitions: list[list[str]] = []
        for mark, form in zip(self.player_marks, forms, strict=True):
            basis_names = self._basis_names(mark)[first_vector : len(form)]
            for weight, combination in sum_of_squares(form[first_vector:, first_vector:]):
                terms = signed_terms(combination, basis_names)
                if len(terms) > _MAX_INLINE_TERMS:
                    vector = f"{letter}_{{{len(definitions) + 1}}}"
                    definitions.append(equation_lines(vector, terms))
                else:
                    vector = " ".join(terms)
                weights.append(weight)
                names.append(_squared_norm(vector))
        yield Display(equation_lines(left_side, signed_terms(weights, names)))
        if definitions:
            yield paragraph("Here")
            yield Display(list(itertools.chain(*definitions)))

    def _instance_names(self, count: int) -> list[str]:
        """Return the LaTeX, such as I(p, z^*), for the first `count` inequalities of a proof.

        Each is one of the class's inequalities, between two points at which xi is evaluated or
        between one and the solution z*. They are in the order of the proof's multipliers.
        """
        names = []
        for inequality, *point_indices in self.conditions.instances[:count]:
            a, b = ("z^*" if i == SOLUTION_INDEX else self.probe_names[i] for i in point_indices)
            names.append(f"{self.inequality_letters[inequality]}({a}, {b})")
        return names


def _with_player_mark(vector: str, player_mark: str) -> str:
    """Return the LaTeX for one player's entries of a vector, as in (v)^x, or v if unmarked."""
    return f"({vector}){player_mark}" if player_mark else vector


def _squared_norm(vector: str) -> str:
    """Return the LaTeX for the squared norm of a vector, which is itself given in LaTeX."""
    return rf"\lVert {vector} \rVert^2"
