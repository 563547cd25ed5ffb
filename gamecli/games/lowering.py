"""Whether a game's finished graphs run as scalars or as arrays. Only this module asks which.

The choice is for speed alone: formulas, derivatives and rules are traced on arrays either way.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from gamecli import limits
from gamecli.games.scope import Scope
from gamecli.games.variables import Variables
from gamecli.programs.ir.nodes import Node
from gamecli.programs.ir.program import Program
from gamecli.programs.passes.flattening import flatten
from gamecli.programs.passes.lowering import cost_in_scalars, lowered

# A game with arrays is small up to this many variables, and this many operations in scalars.
SMALL_SIZE, SMALL_COST = 32, 2000


@dataclass(frozen=True)
class Lowering:
    is_small: bool

    @staticmethod
    def of(variables: Variables, formulas: Sequence[Node], is_sampled: bool) -> "Lowering":
        if is_sampled:
            return Lowering(is_small=False)
        if not any(variables.shapes.values()) and not any(node.has_arrays for node in formulas):
            return Lowering(is_small=True)
        return Lowering(variables.size <= SMALL_SIZE and cost_in_scalars(formulas) <= SMALL_COST)

    def build_in_parameters(self, scope: Scope) -> None:
        """Make a large game's parameters constants, so that an array of them is computed once."""
        if not self.is_small:
            scope.inline_parameters()

    def lower_all_or_none(self, *groups: Iterable[Node]) -> list[list[Node]]:
        """Return the groups of nodes all in scalars, or else all as they are."""
        lists = [list(group) for group in groups]
        if self.is_small and cost_in_scalars(chain(*lists)) <= limits.OPERATIONS.most:
            return [lowered(nodes) for nodes in lists]
        return lists

    def program(self, inputs: Iterable[Node], outputs: Iterable[Node]) -> Program:
        return flatten(*self.lower_all_or_none(inputs, outputs))
