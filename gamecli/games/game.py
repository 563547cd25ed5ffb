"""A game as expression graphs over its variables and parameters."""

import copy
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gamecli.formulas import Domain, restrict_to_domain, rewrite_for_accuracy
from gamecli.games.constraints import Constraints, soft_threshold
from gamecli.games.graphs import without_stops
from gamecli.games.lowering import Lowering
from gamecli.games.periodic import PeriodicVariables
from gamecli.games.sampling import BatchRows, Sampling
from gamecli.games.scope import Constants, Scope
from gamecli.games.trees import TreeGame
from gamecli.games.variables import Variables
from gamecli.json_types import JsonObject
from gamecli.numeric import Floats
from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.programs.ir.nodes import ONE, ZERO, Node, as_node, as_number
from gamecli.programs.ir.program import Program
from gamecli.programs.passes.derivatives import jacobian, weighted_gradient
from gamecli.programs.passes.lowering import lowered
from gamecli.programs.tracing.arrays import Array, as_array
from gamecli.programs.tracing.functions import join
from gamecli.programs.tracing.pieces import (
    NodeVector,
    broadcast_to_pieces,
    join_pieces,
    node_vector,
    split_into_pieces,
)


@dataclass(frozen=True, eq=False)
class Game:
    """A differentiable game: its variables, its formulas as graphs, and its constraints.

    The point z, and all that is shaped like it, comes in pieces: a scalar or flat array node for
    each variable. `joined` makes one array of the pieces, for rules and projections, and `split`
    undoes that. A game that is read for proofs has a piece for each entry.
    """

    label: str
    variables: Variables
    z: NodeVector  # the symbols of the pieces
    scope: Scope  # the names that formulas about this game may use
    lowering: Lowering
    players: tuple[slice, ...]  # each player's entries of z
    parameters: Mapping[str, float]
    parameter_symbols: NodeVector  # in the order of `parameters`
    formulas_as_typed: (
        NodeVector  # the losses or the field, before they were rewritten for accuracy
    )
    domain: Domain  # the conditions under which the formulas are defined
    losses: (
        NodeVector | None
    )  # without the penalties; None if the game is given as a field or a map
    # The losses with each `stop_gradient` left in, from which xi is derived; None if they use none.
    stopped_losses: NodeVector | None
    field: NodeVector | None  # xi, if the game is given as a field, a map or a tree
    map_formulas: NodeVector | None  # F(z), if the game is given as a map F
    periodic: PeriodicVariables
    constraint: Constraints | None
    penalties: Mapping[str, float]  # the weight of the l1 norm of each penalised variable
    solution: list[Array | Node] | None  # a known solution, with a value for each variable
    definition: JsonObject  # plain data that reads back as this game
    as_written: JsonObject  # the definition with each value as the text that was typed
    # A sampled game's own formulas use all the rows. Rules see `sampled`, which uses one sample.
    sampling: Sampling | None = None
    sampled: "Game | None" = None
    # A function that gives the game on a sample of any number of rows, as `sampled` is on a batch.
    on_sample: "Callable[[int], Game] | None" = None
    # Why the formulas could not use all the rows, if the first batch stands in for them.
    full_data_error: str | None = None
    tree: TreeGame | None = None

    @property
    def size(self) -> int:
        """The number of entries in z, over all the players' variables."""
        return self.variables.size

    @cached_property
    def player_pieces(self) -> list[slice]:
        """For each player, the slice of `self.z` that holds the symbols of its variables.

        These slices count symbols, each of which may be an array. Those in `players` count entries.
        """
        sizes = (math.prod(piece.shape) for piece in self.z)
        boundaries = list(itertools.accumulate(sizes, initial=0))
        return [
            slice(boundaries.index(entries.start), boundaries.index(entries.stop))
            for entries in self.players
        ]

    def joined(self, pieces: Iterable[Node]) -> Array:
        """Concatenate a value for each of the game's variables into a symbolic vector like z.

        A variable, and so its node in `pieces`, is a scalar or a flat array.
        """
        return join_pieces(pieces, self.z)

    def split(self, array: Array | NodeVector) -> NodeVector:
        """Cut a symbolic vector like z into a node for each variable: a scalar or a flat array."""
        return split_into_pieces(array, self.z)

    def accurate_nodes(self, values: Iterable[Array | Node]) -> list[Node]:
        """Return the values of formulas in the game's names, as nodes that are ready to evaluate.

        Each is flattened to at most one axis, and a condition becomes 1 or 0. It is then rewritten
        by identities to lose fewer digits in floating point.
        """
        return rewrite_for_accuracy(map(as_number, self.scope.flat_nodes(values)))

    @property
    def formulas(self) -> list[Node]:
        """The graphs that define the game: its losses, or if it has none, its field xi."""
        formulas = self.field if self.losses is None else self.losses
        assert formulas is not None
        return list(formulas)

    @cached_property
    def as_typed(self) -> "Game":
        """The game with its formulas as the user wrote them, not as rewritten for accuracy.

        Identities between the formulas are easier to see in that form.
        """
        if self.losses is None:
            return replace(self, field=self.formulas_as_typed)
        return replace(self, losses=self.formulas_as_typed)

    @cached_property
    def is_minmax(self) -> bool:
        """Whether the game has two players, whose losses are written as each other's negative."""
        return (
            self.losses is not None
            and len(self.losses) == 2
            and self.formulas_as_typed.sum() is ZERO
        )

    @cached_property
    def penalised_losses(self) -> NodeVector:
        """Each player's loss, with the l1 penalties on that player's variables added.

        In a min-max game the opponent gains each penalty, so that the game stays zero-sum.
        """
        assert self.losses is not None
        z = self.joined(self.z)
        penalties = [ZERO] * len(self.players)
        for name, weight in self.penalties.items():
            part = self.variables.parts[name]
            owner = next(i for i, entries in enumerate(self.players) if part.start < entries.stop)
            penalties[owner] += as_node(weight) * abs(z[part]).sum()
        opponents_penalties = node_vector(penalties[::-1]) if self.is_minmax else 0
        return node_vector(self.losses + node_vector(penalties) - opponents_penalties)

    @cached_property
    def loss_gradients(self) -> NodeVector:
        """A matrix of nodes whose row i is the gradient of player i's loss in all the variables."""
        assert self.losses is not None
        if self.stopped_losses is None:
            return node_vector(weighted_gradient([f], [ONE], list(self.z)) for f in self.losses)
        gradients = (weighted_gradient([f], [ONE], list(self.z)) for f in self.stopped_losses)
        return node_vector(map(without_stops, gradients))

    @property
    def own_gradients(self) -> NodeVector:
        """Each player's gradient of its loss in its own variables, as a node for each variable."""
        gradients = zip(self.loss_gradients, self.player_pieces, strict=True)
        return np.concatenate([gradient[pieces] for gradient, pieces in gradients])

    @cached_property
    def xi(self) -> NodeVector:
        """The simultaneous gradient: each player's gradient of its loss in its own variables.

        A game that is given as a field has that field instead. Either is guarded, so that it is
        undefined wherever the game's formulas are.
        """
        xi = self.own_gradients if self.field is None else self.field
        return broadcast_to_pieces(restrict_to_domain(xi, self.domain), self.z)

    @cached_property
    def plan_xi(self) -> NodeVector:
        """Each player's gradient of its loss in its realisation plan. Outside a tree it is xi."""
        return self.split(join(*self.tree.plan_gradients)) if self.tree else self.xi

    def plan(self, z: Array) -> Array:
        """Return the realisation plans of a point. Outside a tree's behaviour form they are z."""
        if not (self.tree and self.constraint):
            return z
        return self.constraint.on_strategies(lambda strategies, v: strategies.plan(v), z)

    def from_plan(self, plan: Array) -> Array:
        """Return the point that has these realisation plans. It is uniform where they are 0."""
        if not (self.tree and self.constraint):
            return plan
        return self.constraint.on_strategies(lambda strategies, v: strategies.from_plan(v), plan)

    @cached_property
    def next_point(self) -> NodeVector:
        """F(z), for a game that is defined by an update z -> F(z) instead of by losses.

        It has a node for each variable, and is undefined outside the domain of the typed formulas.
        """
        assert self.map_formulas is not None
        return broadcast_to_pieces(restrict_to_domain(self.map_formulas, self.domain), self.z)

    @cached_property
    def residual(self) -> NodeVector:
        """The natural residual z - P(z - xi), which is zero at every critical point.

        P is the prox of any penalties and then the projection. With neither, the residual is xi.
        """
        if not self.is_projected:
            return self.xi
        z = self.joined(self.z)
        return self.split(z - self.project(z - self.joined(self.xi), 1))

    @cached_property
    def hessian(self) -> NodeVector:
        """The game Hessian H, which is the Jacobian of xi, as a matrix of scalar nodes."""
        return node_vector(jacobian(self.xi, self.z))

    def with_parameters(self, values: Mapping[str, float]) -> "Game":
        """Return a copy of the game that shares its graphs, and has other values of its parameters.

        `values` must have every parameter, in the game's order. Parameters whose values are fixed
        in the graphs (`baked_in_parameters`) must not differ.
        """
        # A shallow copy keeps the cached derivatives, which hold the parameters as symbols.
        game = copy.copy(self)
        object.__setattr__(game, "parameters", values)
        vars(game).pop("as_typed", None)  # This cached game has the old values.
        return game

    @property
    def baked_in_parameters(self) -> list[str]:
        """The names of the parameters whose values are fixed in the game's shapes or graphs.

        To change one of these, the game must be read again from its definition.
        """
        pairs = zip(self.parameters, self.parameter_symbols, strict=True)
        return [name for name, symbol in pairs if symbol in self.scope.baked_in_parameters]

    @property
    def constants(self) -> Constants:
        """The values of the game's names that depend on no variable, such as its parameters."""
        return Constants(self.scope, self.exact_parameters())

    @property
    def batch(self) -> BatchRows | None:
        """How batches of the game's rows are chosen, or None if it has no `batch`."""
        return self.sampling.rows if self.sampling else None

    @property
    def is_projected(self) -> bool:
        """Whether a step needs a projection or a prox, as the game has constraints or penalties."""
        return bool(self.constraint or self.penalties)

    @property
    def simplices(self) -> list[slice]:
        """The slices of z that are each constrained to a probability simplex."""
        return self.constraint.simplices if self.constraint else []

    @property
    def has_one_simplex_per_player(self) -> bool:
        """Whether each player's variables are just one simplex, as in a table of payoffs."""
        return not self.tree and self.simplices == list(self.players)

    def project(self, z: Array, rate: Array | Node | float = 0) -> Array:
        """Apply the prox of any l1 penalties to a symbolic point, and project it to be feasible.

        `rate` is the step size of the prox: one number, or one for each entry of z.
        """
        for name, weight in self.penalties.items():
            part = self.variables.parts[name]
            # The l1 norm is constant on a simplex, so a penalty there has no effect.
            if any(simplex.start <= part.start < simplex.stop for simplex in self.simplices):
                continue
            z = z.copy()
            rate_per_entry = rate + 0 * z
            z[part] = soft_threshold(z[part], as_node(weight) * rate_per_entry[part])
        return self.constraint.project(z) if self.constraint else z

    def known_resolvent(self, z: Array, rates: Array, with_prox: bool) -> Array | None:
        """Return the w with w = P(z - rates xi(w)), or None if it must be found numerically.

        Unless `with_prox`, P is left out. Only a game that is traced for a proof knows w, as a
        placeholder.
        """
        return None

    def known_noise(self, sample_number: Node) -> Array | None:
        """Return the noise that a sample adds to xi, or None if it must be drawn.

        Only a game that is traced for a proof knows it, as a placeholder.
        """
        return None

    def project_entries(self, entries: NodeVector, rates: NodeVector | int) -> NodeVector:
        """Apply any prox at these step sizes and then project, with a scalar node for each entry.

        This is `project` in the form that proofs need, which has no arrays.
        """
        projected = self.project(as_array(entries), as_array(rates))
        return node_vector(lowered([projected.broadcast_node]))

    def exact_parameters(self) -> dict[Node, Node]:
        """Map each parameter's symbol to a node for its exact value as typed, such as 1/3."""
        return dict(
            zip(self.parameter_symbols, map(as_node, self.parameters.values()), strict=True)
        )

    def evaluate(self, expressions: Iterable[Node], points: ArrayLike) -> Floats:
        """Evaluate expressions in z numerically, at points of shape (..., size).

        The result has the shape (..., n), with the n entries of all the expressions end to end.
        """
        points = np.asarray(points, dtype=float)
        # The program takes a column for each point, which holds z and then the parameters.
        inputs = np.empty((self.size + len(self.parameters), points.size // self.size))
        inputs[: self.size] = points.reshape(-1, self.size).T
        inputs[self.size :] = np.reshape(list(self.parameters.values()), (-1, 1))
        values = evaluate(self._program(expressions), inputs)
        return values.T.reshape(*points.shape[:-1], len(values))

    def cost_of(self, expressions: Iterable[Node]) -> int:
        """Estimate the arithmetic operations needed to evaluate expressions in z at one point."""
        return self._program(expressions).cost

    def _program(self, expressions: Iterable[Node]) -> Program:
        """Return the program that computes these expressions from z and the game's parameters."""
        return self.lowering.program([*self.z, *self.parameter_symbols], expressions)

    def nearest_feasible(self, points: ArrayLike) -> Floats:
        """Return the feasible point nearest to each of these points, of shape (..., size)."""
        projection = self.split(self.project(self.joined(self.z)))
        return self.evaluate(projection, points)
