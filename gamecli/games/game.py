"""A game as expression graphs over its variables and parameters."""

import copy
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gamecli.formulas import Domain, accurate, guarded
from gamecli.games.constraints import Constraints, shrunk
from gamecli.games.lowering import Lowering
from gamecli.games.periodic import PeriodicVariables
from gamecli.games.sampling import Sampling
from gamecli.games.scope import Constants, Scope
from gamecli.games.variables import Variables
from gamecli.numeric import Floats
from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.programs.ir.graph import substitute
from gamecli.programs.ir.nodes import ONE, ZERO, Node, as_number, lift
from gamecli.programs.ir.program import Program
from gamecli.programs.passes.derivatives import backward, jacobian
from gamecli.programs.passes.lowering import lowered
from gamecli.programs.tracing.arrays import Array, as_array
from gamecli.programs.tracing.pieces import Vector, fitted, in_pieces, joined_like, vector


@dataclass(frozen=True, eq=False)
class Game:
    """z and all that is shaped like it come in pieces: one for each variable.

    `joined` makes one array of the pieces, for rules and projections, and `split` undoes that.
    A game that is read for proofs has a piece for each entry.
    """

    label: str
    variables: Variables
    z: Vector  # symbols
    scope: Scope
    lowering: Lowering
    players: tuple[slice, ...]  # each player's entries
    parameters: Mapping[str, float]
    parameter_symbols: Vector  # in the order of `parameters`
    typed: Vector  # the losses or the field, before they were rewritten for accuracy
    domain: Domain
    losses: Vector | None  # less the penalties; None when the game is given as a field
    field: Vector | None
    image: Vector | None  # of z, when the game is given as a map
    periodic: PeriodicVariables
    constraint: Constraints | None
    penalties: Mapping[str, float]  # the weight of a variable's l1 norm
    solution: list[Any] | None  # for each variable, as formulas have it
    definition: Mapping[str, Any]  # as plain data that reads back as this game
    as_written: Any  # the same, with each value as it was typed
    # A sampled game's own formulas use all the rows. Rules see `sampled`, which uses one sample.
    sampling: Sampling | None = None
    sampled: "Game | None" = None
    # Why the formulas could not use all the rows, if the first batch stands in for them.
    whole_error: str | None = None

    @property
    def size(self) -> int:
        return self.variables.size

    @cached_property
    def owned(self) -> list[slice]:
        """Each player's pieces."""
        ends = list(itertools.accumulate((int(np.prod(x.shape)) for x in self.z), initial=0))
        return [slice(ends.index(part.start), ends.index(part.stop)) for part in self.players]

    def joined(self, pieces: Iterable[Node]) -> Array:
        return joined_like(pieces, self.z)

    def split(self, whole: Any) -> Vector:
        return in_pieces(whole, self.z)

    def precise(self, values: Iterable[Any]) -> list[Node]:
        """Return formulas in the game's names as flat nodes that keep their digits."""
        return accurate(map(as_number, self.scope.flat(values)))

    @property
    def formulas(self) -> list[Node]:
        """The losses, or else the field."""
        return [node for given in (self.losses, self.field) if given is not None for node in given]

    @cached_property
    def as_typed(self) -> "Game":
        """The game with its formulas as they were written, where identities are easier to see."""
        if self.losses is None:
            return replace(self, field=self.typed)
        return replace(self, losses=self.typed)

    @cached_property
    def is_minmax(self) -> bool:
        """Two players, whose losses are written as each other's negative."""
        return self.losses is not None and len(self.losses) == 2 and self.typed.sum() is ZERO

    @cached_property
    def whole_losses(self) -> Vector:
        """The losses with their penalties. In a min-max game the opponent gains each penalty."""
        assert self.losses is not None
        z, costs = self.joined(self.z), [ZERO] * len(self.players)
        for name, weight in self.penalties.items():
            part = self.variables.parts[name]
            owner = next(i for i, own in enumerate(self.players) if part.start < own.stop)
            costs[owner] += lift(weight) * abs(z[part]).sum()
        return vector(self.losses + vector(costs) - (vector(costs[::-1]) if self.is_minmax else 0))

    @cached_property
    def loss_gradients(self) -> Vector:
        """Row i is the gradient of player i's loss in all the variables."""
        assert self.losses is not None
        return vector(backward([loss], [ONE], list(self.z)) for loss in self.losses)

    @cached_property
    def xi(self) -> Vector:
        """Each player's own gradient, stacked. It is undefined wherever the formulas are."""
        own = self.field
        if own is None:
            rows = zip(self.loss_gradients, self.owned, strict=True)
            own = np.concatenate([row[pieces] for row, pieces in rows])
        return fitted(guarded(own, self.domain), self.z)

    @cached_property
    def next_point(self) -> Vector:
        """F(z), for a game that is a map. It is undefined wherever the formulas are."""
        assert self.image is not None
        return fitted(guarded(self.image, self.domain), self.z)

    @cached_property
    def residual(self) -> Vector:
        """The natural residual z - P(z - xi), which is zero at every critical point."""
        if not self.is_projected:
            return self.xi
        z = self.joined(self.z)
        return self.split(z - self.project(z - self.joined(self.xi), 1))

    @cached_property
    def hessian(self) -> Vector:
        """H, the Jacobian of xi, with a node for each entry."""
        return vector(jacobian(self.xi, self.z))

    def with_parameters(self, values: Mapping[str, float]) -> "Game":
        """Return the same graphs with other values of the parameters that are not `built_in`."""
        game = copy.copy(self)
        object.__setattr__(game, "parameters", values)
        vars(game).pop("as_typed", None)
        return game

    @property
    def built_in(self) -> list[str]:
        """The parameters whose values its graphs hold, so that another value needs another game."""
        pairs = zip(self.parameters, self.parameter_symbols, strict=True)
        return [name for name, symbol in pairs if symbol in self.scope.built_in]

    @property
    def constants(self) -> Constants:
        return Constants(self.scope, self.exact_parameters())

    @property
    def is_projected(self) -> bool:
        return bool(self.constraint or self.penalties)

    @property
    def simplices(self) -> list[slice]:
        return self.constraint.simplices if self.constraint else []

    def project(self, z: Array, rate: Any = 0) -> Array:
        """Apply the penalties' prox at `rate`, which is a number or a vector, and then project."""
        for name, weight in self.penalties.items():
            part = self.variables.parts[name]
            if not any(own.start <= part.start < own.stop for own in self.simplices):
                z = z.copy()
                z[part] = shrunk(z[part], lift(weight) * (rate + 0 * z)[part])
        return self.constraint.project(z) if self.constraint else z

    def project_entries(self, entries: Vector, rates: Vector | int) -> Vector:
        """Return the projection as scalar nodes, for proofs."""
        return vector(lowered([self.project(as_array(entries), as_array(rates)).whole]))

    def at(self, expressions: Iterable[Node], point: Iterable[Node]) -> Vector:
        """Expressions in z, moved to a point that is given in pieces."""
        return vector(substitute(expressions, dict(zip(self.z, point, strict=True))))

    def exact_parameters(self) -> dict[Node, Node]:
        """Each parameter's symbol, and its value as it was typed."""
        return dict(zip(self.parameter_symbols, map(lift, self.parameters.values()), strict=True))

    def evaluate(self, expressions: Iterable[Node], points: ArrayLike) -> Floats:
        """Expressions in z at points of shape (..., size). The result is (..., their entries)."""
        points = np.asarray(points, dtype=float)
        rows = np.empty((self.size + len(self.parameters), points.size // self.size))
        rows[: self.size] = points.reshape(-1, self.size).T
        rows[self.size :] = np.reshape(list(self.parameters.values()), (-1, 1))
        values = evaluate(self._program(expressions), rows)
        return values.T.reshape(*points.shape[:-1], len(values))

    def cost_of(self, expressions: Iterable[Node]) -> int:
        """Roughly the arithmetic operations at one point."""
        return self._program(expressions).cost

    def _program(self, expressions: Iterable[Node]) -> Program:
        return self.lowering.program([*self.z, *self.parameter_symbols], expressions)

    def nearest(self, points: ArrayLike) -> Floats:
        """The feasible points nearest to these."""
        return self.evaluate(self.split(self.project(self.joined(self.z))), points)
