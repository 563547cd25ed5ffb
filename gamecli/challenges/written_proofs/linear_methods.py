"""A linear method's update, written out in z, its memory m, and xi at points p."""

from collections.abc import Iterator, Sequence

from gamecli.certificates.on_classes.first_order import CoefficientBlock
from gamecli.challenges.written_proofs.markup import (
    Display,
    Piece,
    equation_lines,
    paragraph,
    signed_terms,
)
from gamecli.exact.rational_algebra import as_fraction


def probe_symbols(block: CoefficientBlock, step_count: int) -> list[str]:
    """Return LaTeX names for the points at which a linear method evaluates xi, in order of time.

    They cover `step_count` steps from step k on. The j-th point of step k + 1 is p^{j}_{k+1}.
    """
    times = ["k", *(f"k+{later}" for later in range(1, step_count))]
    return [f"p^{{{j + 1}}}_{{{time}}}" for time in times for j in range(len(block.probes))]


def state_symbols(block: CoefficientBlock, time: str = "k") -> list[str]:
    """Return LaTeX names for a linear method's state at a time: z, then its memory m^1, m^2, ..."""
    memory = [f"m^{{{i}}}_{{{time}}}" for i in range(1, len(block.next_state))]
    return [f"z_{{{time}}}", *memory]


def update_equations(blocks: Sequence[CoefficientBlock]) -> Iterator[Piece]:
    """Yield the equations of one step of a linear method, and a sentence that explains the letters.

    Each point at which xi is evaluated, and each vector of the next state, is written as a sum of
    multiples of the state and of values of xi. `blocks` has those multiples: one block for both
    players, or one each, in which case each player gets equations of its own.
    """
    for player, block in zip("xy", blocks, strict=False):
        if len(blocks) > 1:
            yield paragraph(f"In the entries of ${player}$:")
        probes = probe_symbols(block, step_count=1)
        inputs = [*state_symbols(block), *(rf"\xi({probe})" for probe in probes)]
        outputs = [*probes, *state_symbols(block, "k+1")]
        lines = []
        for output, row in zip(outputs, [*block.probes, *block.next_state], strict=True):
            lines += equation_lines(output, signed_terms(map(as_fraction, row), inputs))
        yield Display(lines)
    has_memory = len(blocks[0].next_state) > 1
    memory_clause = ", and the $m$ are its memory" if has_memory else ""
    yield paragraph(rf"The $p$ are the points at which it evaluates $\xi${memory_clause}.")
