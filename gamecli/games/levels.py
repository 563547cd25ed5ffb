"""The two levels of graph. A small game is expanded into scalars; a large one keeps its arrays."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gamecli import limits
from gamecli.errors import InputError
from gamecli.formulas import accurate
from gamecli.games.scope import Scope
from gamecli.games.variables import Variables
from gamecli.programs.arrays import Array, as_array
from gamecli.programs.expansion import cost_of_expanding, expanded
from gamecli.programs.graph import substitute, walk
from gamecli.programs.nodes import Node, as_number, symbol
from gamecli.programs.vectors import Vector, symbols, vector

# A game with arrays is small up to this many variables, and this many operations when expanded.
SMALL_SIZE, SMALL_COST = 32, 2000


def declare_variables(variables: Variables) -> dict[str, Any]:
    """Each as formulas see it. An array's symbol is flat, as it lies in z."""
    return {
        name: as_array(Array(own, own.shape).reshape(shape)) if shape else own
        for name, shape in variables.shapes.items()
        for own in [symbol_of(variables, name)]
    }


def symbol_of(variables: Variables, name: str) -> Node:
    shape = variables.shapes[name]
    return symbol(f"z{variables.parts[name].start}", (math.prod(shape),) if shape else ())


def is_small(variables: Variables, formulas: Sequence[Node]) -> bool:
    if not any(variables.shapes.values()) and not any(node.has_arrays for node in formulas):
        return True
    return variables.size <= SMALL_SIZE and cost_of_expanding(formulas) <= SMALL_COST


@dataclass(frozen=True)
class Level:
    variables: Variables
    scope: Scope
    is_large: bool

    @property
    def z(self) -> Vector:
        """A symbol for each entry; in a large game, for each variable."""
        if self.is_large:
            return vector(symbol_of(self.variables, name) for name in self.variables.shapes)
        return symbols("z", self.variables.size)

    def typed(self, values: Iterable[Any]) -> list[Node]:
        """The values at this level: their entries in turn, or in a large game each one flat."""
        flat = [v.ravel().whole if isinstance(v, Array) else v for v in values]
        if not any(node.has_arrays for node in flat) and not self.is_large:
            return flat
        fixed = {n: self.scope.fixed(n) for n in walk(flat) if n.op == "spectral_norm"}
        if not all(node.is_constant for node in fixed.values()):
            raise InputError("spectral_norm takes a constant matrix, with no variable or sample")
        if self.is_large:
            self.scope.built_in.update(self.scope.values)
            return substitute(flat, self.scope.values)
        limits.OPERATIONS.check(cost_of_expanding(flat), "use a smaller game")
        z, parts = self.z, self.variables.parts.items()
        entries = {symbol_of(self.variables, name): z[part] for name, part in parts}
        pairs = zip(flat, expanded(substitute(flat, fixed), entries), strict=True)
        return [entry for old, new in pairs for entry in np.broadcast_to(new, old.shape).flat]

    def precise(self, values: Iterable[Any]) -> list[Node]:
        """The same, as numbers that keep their digits."""
        return accurate(map(as_number, self.typed(values)))
