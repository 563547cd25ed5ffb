"""A theorem and its proof, for people to read and to check by hand."""

from collections.abc import Iterator

from gamecli.algorithms.naming import in_words, options_of
from gamecli.certificates.numbers import fraction_of, shown
from gamecli.certificates.on_classes.bilinear import RootsProof
from gamecli.challenges.cases import Case, Proof
from gamecli.challenges.written_proofs import lyapunov, roots
from gamecli.challenges.written_proofs.markup import Piece, Verbatim, number, paragraph

_SYMBOLS = {"mu": r"\mu", "rho": r"\rho"}


def written_out(case: Case, proof: Proof) -> Iterator[Piece]:
    """Yield the theorem with all its hypotheses, and then its proof."""
    game_class, witness = case.game_class, proof.witness
    rate = None if proof.rate is None else fraction_of(proof.rate)
    constants = " and ".join(
        f"${_SYMBOLS.get(name, name)} = {number(value)}$"
        for name, value in game_class.constants.items()
    )
    yield paragraph(
        f"Let {constants}. Take an unconstrained game of two players, with variables $z = (x, y)$ "
        r"in any dimension, and let $\xi$ stack each player's gradient of its own loss. Suppose "
        f"that {game_class.definition.sentence}. Let the iterates $z_k$ follow this update, in "
        "real arithmetic:",
        heading="Theorem",
    )
    if case.is_linear:
        yield from lyapunov.update(case.blocks)
        has_memory = len(case.blocks[0].following) > 1
    else:
        assert isinstance(witness, RootsProof)
        rows = witness.matrix(case.settings, game_class)
        yield from roots.update(rows)
        has_memory = len(rows) > 2

    starts = "any start $z_0$ and any first memory" if has_memory else "any start $z_0$"
    conclusion = r"$\xi(z_k) \to 0$"
    if rate is not None:
        bound = rf"\lVert z_k - z^* \rVert \le C \cdot {number(rate)}^k"
        conclusion = f"there is a $C$ with ${bound}$ for all $k$"
    yield paragraph(f"Then from {starts}, {conclusion}.")
    yield _of_the_rule(case)
    if isinstance(witness, RootsProof):
        yield from roots.proof(witness, case, rate)
    else:
        yield from lyapunov.proof(witness, case, rate)


def _of_the_rule(case: Case) -> Piece:
    """Say which rule has that update, and what has to be assumed for it to."""
    settings = (f"{name} = {shown(value)}" for name, value in case.settings.items())
    rule = Verbatim(", ".join([in_words(options_of(case.algorithm)), *settings]))
    if not any(rule.source for rule in case.algorithm.rules):
        return paragraph("That update is the step of gamecli's rule ", rule, ".")
    return paragraph(
        "That update is the step of the rule ",
        rule,
        ", assuming that its code treats all games of the class as it treats those that were "
        "tried. It was read on a few variables, and compared numerically on larger games.",
    )
