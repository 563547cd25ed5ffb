"""A game as expression graphs over its variables and parameters."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gamecli.formulas import Domain, guarded
from gamecli.games.constraints import Constraint
from gamecli.programs.derivatives import backward, jacobian
from gamecli.programs.graph import substitute, walk
from gamecli.programs.nodes import ONE, ZERO, Node, lift
from gamecli.programs.numeric import Floats
from gamecli.programs.numpy_printer import evaluate
from gamecli.programs.program import flatten
from gamecli.programs.vectors import Vector, join, vector


@dataclass(frozen=True, eq=False)
class Game:
    label: str
    variables: tuple[str, ...]
    players: tuple[slice, ...]  # each player's part of z
    parameters: Mapping[str, float]
    z: Vector  # a symbol for each variable
    parameter_symbols: Vector  # in the order of `parameters`
    typed: Vector  # the losses or the field, before they were rewritten for accuracy
    domain: Domain
    losses: Vector | None  # None when the game is given as a field
    field: Vector | None
    constraint: Constraint | None
    definition: Mapping[str, Any]  # as plain data that reads back as this game

    @property
    def size(self) -> int:
        return len(self.variables)

    @property
    def formulas(self) -> list[Node]:
        """The losses, or else the field."""
        return [node for given in (self.losses, self.field) if given is not None for node in given]

    @cached_property
    def as_typed(self) -> "Game":
        """Identities between the formulas are easier to see in the form that they were given."""
        if self.losses is None:
            return replace(self, field=self.typed)
        return replace(self, losses=self.typed)

    @cached_property
    def is_minmax(self) -> bool:
        """Two players, whose losses are written as each other's negative."""
        return self.losses is not None and len(self.losses) == 2 and self.typed.sum() is ZERO

    @cached_property
    def loss_gradients(self) -> Vector:
        """Row i is the gradient of player i's loss in all the variables."""
        assert self.losses is not None
        return vector(backward([loss], [ONE], list(self.z)) for loss in self.losses)

    @cached_property
    def xi(self) -> Vector:
        """Each player's own gradient, stacked. It is undefined wherever the formulas are."""
        if self.field is not None:
            return vector(guarded(self.field, self.domain))
        own = (row[player] for row, player in zip(self.loss_gradients, self.players, strict=True))
        return vector(guarded(join(*own), self.domain))

    @cached_property
    def residual(self) -> Vector:
        """The projected xi, which is zero at the critical points on the boundary too."""
        return self.z - self.project(self.z - self.xi) if self.constraint else self.xi

    @cached_property
    def operations_in_xi(self) -> int:
        return sum(1 for node in walk(self.xi) if node.args)

    @cached_property
    def hessian(self) -> Vector:
        """H, the Jacobian of xi."""
        return vector(jacobian(self.xi, self.z))

    def with_parameters(self, values: Mapping[str, float]) -> "Game":
        """The same graphs, with other values for all the parameters."""
        game = copy.copy(self)
        object.__setattr__(game, "parameters", values)
        return game

    def project(self, z: Vector) -> Vector:
        return self.constraint.project(z) if self.constraint else z

    def at(self, expressions: Iterable[Node], point: Vector) -> Vector:
        """Expressions in z, moved to another point."""
        return vector(substitute(expressions, dict(zip(self.z, point, strict=True))))

    def exact_parameters(self) -> dict[Node, Node]:
        """Each parameter's symbol, and its value as it was typed."""
        return dict(zip(self.parameter_symbols, map(lift, self.parameters.values()), strict=True))

    def evaluate(self, expressions: Iterable[Node], points: ArrayLike) -> Floats:
        """Expressions in z at points of shape (..., size). The result is (..., expressions)."""
        points = np.asarray(points, dtype=float)
        rows = np.empty((self.size + len(self.parameters), points.size // self.size))
        rows[: self.size] = points.reshape(-1, self.size).T
        rows[self.size :] = np.reshape(list(self.parameters.values()), (-1, 1))
        values = evaluate(flatten([*self.z, *self.parameter_symbols], expressions), rows)
        return values.T.reshape(*points.shape[:-1], len(values))
