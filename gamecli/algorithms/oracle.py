"""The game as a rule sees it."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

import numpy as np

from gamecli import limits
from gamecli.algorithms.control import (
    Values,
    as_tuple,
    call_isolated,
    trace_branches,
    trace_passes,
    trace_search,
)
from gamecli.algorithms.cost_tally import CostTally, Evaluation
from gamecli.algorithms.products import count_grad_of_xi, with_counted_products
from gamecli.algorithms.random_streams import STEP
from gamecli.algorithms.resolvent import MAX_PASSES, first_newton_state, newton_pass
from gamecli.algorithms.samples import (
    Client,
    Sample,
    Series,
    draw_sample,
    gradient_noise,
    sample_of_all_rows,
    sample_on_rows,
)
from gamecli.algorithms.traced_value import TracedValue
from gamecli.cost_names import BUILT_IN_COSTS, EVALUATIONS
from gamecli.errors import InputError
from gamecli.formulas.tokens import normalised_identifier
from gamecli.games import Game
from gamecli.games.clients import Clients
from gamecli.games.finite_sums import PADDED_WEIGHT, is_mean_over_rows
from gamecli.games.graphs import without_stops
from gamecli.games.hessian import hessian_at
from gamecli.games.measures import first_nonlinear_player
from gamecli.games.sampling import BatchRows
from gamecli.programs.ir.graph import substitute
from gamecli.programs.ir.nodes import ONE, ZERO, Node, TracingError, as_node, as_number, require
from gamecli.programs.ir.op import Fault, Op
from gamecli.programs.tracing.arrays import Array, as_array, index_vector
from gamecli.programs.tracing.functions import labelled
from gamecli.programs.tracing.operators import Operator
from gamecli.programs.tracing.pieces import NodeVector, node_vector

_StrategyMethod = Literal[
    "best_response", "sums", "maxima", "behaviour", "from_behaviour", "dilated_logits"
]
_NEEDS_MEANS = "needs losses that are means over the rows, so no sum of rows or product of means"


class Inapplicable(InputError):
    """The error for a rule that cannot run on this kind of game."""


@dataclass(frozen=True)
class Oracle:
    """The `game` argument of a rule. It answers with graphs, and counts what the answers cost.

    The error for a mistyped method lists every public method, in the order of their definitions.
    """

    model: Game
    tally: CostTally
    noise: Node | None = None  # the standard deviation of the normal noise that is added to xi
    rates: Array | int = 0  # the calling rule's alpha, which is the default rate of the prox
    moving_player: int | None = None  # the one player who moves, after `alone`
    held_sample: Sample | None = None  # the sample that every query uses, after `sample`
    one_client: Client | None = None  # the client whose rows the queries use, after `client`

    @property
    def players(self) -> tuple[slice, ...]:
        """The slice of z that belongs to each player."""
        return self.model.players

    @property
    def k(self) -> Node:
        """The step number, from 0."""
        return STEP

    @property
    def rows(self) -> TracedValue:
        """The number of rows that this view samples among: the game's, or its client's.

        It is a plain int, unless the client's index is computed and the clients differ in size.
        """
        if self.one_client is None:
            return self._batch.row_count
        size = self.one_client.size
        return int(size.value) if size.op == Op.CONSTANT else size

    @property
    def size(self) -> int:
        """The number of rows in a batch."""
        return self._batch.size

    @property
    def clients(self) -> int:
        """The number of clients."""
        return len(self._clients.sizes)

    @property
    def indices(self) -> Array:
        """The rows of the sample that this view holds, as indices among all the game's rows."""
        _ = self._batch  # This refuses a game with no `batch`.
        if self.held_sample is None:
            raise TracingError("only a sample has `indices`; write game.sample().indices")
        if self.held_sample.indices is None:
            raise TracingError("a computed client has no fixed number of rows, so no `indices`")
        return self.held_sample.indices.copy()

    def xi(self, z: Array) -> Array:
        """Return each player's gradient of its own loss at z, stacked. It costs one evaluation.

        If only one player moves, as after `alone`, the entries of the other players are zero.
        """
        return self._gradient(self.moving_player, z, cost=Fraction(1))

    def own_gradient(self, player: int, z: Array) -> Array:
        """Return one player's part of xi at z, with zeros for the others.

        With n players it costs 1/n of an evaluation.
        """
        return self._gradient(player, z, cost=Fraction(1, len(self.players)))

    def image(self, z: Array) -> Array:
        """Return z - xi(z), at the cost of one evaluation.

        For a game given as a map F, xi is z - F(z), so F(z) is computed directly, without the two
        subtractions. That is not possible with noise, or when only one player moves.
        """
        xi = self.xi(z)  # This counts the evaluation and takes its sample in either case.
        if (
            self.model.map_formulas is None
            or self.noise is not None
            or self.moving_player is not None
        ):
            difference: Array = z - xi
            return difference
        game, substitutions = self._formulas_at(z)
        return game.joined(substitute(game.next_point, substitutions))

    def hessian(self, z: Array) -> Array | Operator:
        """Return H, the Jacobian of xi at z, as a matrix or as an operator that acts like one."""
        game, substitutions = self._formulas_at(z)
        H = hessian_at(game, substitutions)
        if self.tally.hessian_products is None:
            return H
        return with_counted_products(H, substitutions, self.tally.hessian_products)

    def losses(self, z: Array) -> Array:
        """Return the vector of the players' losses at z, with any penalties included."""
        game, substitutions = self._losses_at(z)
        return as_array(substitute(game.penalised_losses, substitutions))

    def loss_gradient(self, player: int, z: Array) -> Array:
        """Return the gradient at z of one player's loss, without penalties, in all of z."""
        game, substitutions = self._losses_at(z)
        return game.joined(substitute(game.loss_gradients[player], substitutions))

    def value(self, name: str, z: Array) -> TracedValue:
        """Return the value at z of the game's `let` of this name."""
        game, substitutions = self._formulas_at(z)
        lets = [normalised_identifier(key) for key in self.model.definition.get("let", ())]
        if normalised_identifier(name) not in lets:
            raise Inapplicable(f"needs a game with `{name}` under `let`")
        formula = game.scope.names.get(normalised_identifier(name))
        if formula is None or PADDED_WEIGHT in substitutions:
            raise TracingError(f"`{name}` has no value on all these rows; take it on a sample")
        (node,) = without_stops(game.accurate_nodes([formula.value]))
        shape = np.shape(formula.value)
        return Array(substitute([node], substitutions)[0], (math.prod(shape),)).reshape(shape)

    def project(self, z: Array, rate: TracedValue | None = None) -> Array:
        """Apply any penalties' prox to z at `rate`, and then project it onto the constraints.

        `rate` is a number or a vector like z. By default it is the calling rule's alpha. If only
        one player moves, the others' penalties are not applied.
        """
        z = self.point(z)
        if rate is None:
            rate = self.rates
        rate_of_each_entry = rate + 0 * z
        if self.model.penalties and self.moving_player is not None:
            for player, entries in enumerate(self.players):
                if player != self.moving_player:
                    rate_of_each_entry[entries] = ZERO  # The prox at rate 0 is the identity.
        return self.model.project(z, rate_of_each_entry)

    def resolvent(
        self, z: Array, rate: TracedValue | None = None, *, projected: bool = True
    ) -> Array:
        """Return the w with w = P(z - rate xi(w)), on one sample. The default rate is alpha.

        Unless `projected`, P is left out, as splitting methods need. Newton's method finds w, and
        each of its iterates costs an evaluation.
        """
        if self.moving_player is not None:
            raise TracingError("the resolvent moves all the players, so `alone` has none")
        z = self.point(z)
        rates = as_array((self.rates if rate is None else rate) + 0 * z)
        if (placeholder := self.model.known_resolvent(z, rates, projected)) is not None:
            return placeholder
        game = self if self.held_sample else self.sample()
        with_prox = projected and self.model.is_projected
        if with_prox and self.model.tree and not self.model.simplices:
            raise Inapplicable("needs the projection's derivative, which the sequence form lacks")
        attempt = functools.partial(newton_pass, game, z, rates, with_prox)
        w: Array = game.loop(attempt, first_newton_state(z), MAX_PASSES[with_prox])
        return w

    def best_response(self, z: Array) -> Array:
        """Return each player's pure best response to z, the first of equal ones, as a point.

        It costs one evaluation. After `alone`, only the moving player's part is valid.
        """
        if (player := first_nonlinear_player(self.model)) is not None:
            raise Inapplicable(
                f"needs best responses, but player {player + 1}'s loss is not linear"
            )
        gradient = self.xi(z)
        if self.model.tree:
            # The call of `xi` has counted the evaluation and drawn any noise. A tree needs the
            # gradient in the plans instead, so that noise is added to it.
            game, substitutions = self._formulas_at(z)
            xi, plan_xi = (
                game.joined(substitute(x, substitutions)) for x in (game.xi, game.plan_xi)
            )
            gradient = plan_xi if self.noise is None else plan_xi + (gradient - xi)
        return self._on_strategies("best_response", gradient)

    def simplex_sum(self, v: Array) -> Array:
        """Return, for each entry, the sum of v over its own simplex or information set."""
        return self._on_strategies("sums", v)

    def simplex_max(self, v: Array) -> Array:
        """Return, for each entry, the largest of v in its own simplex or information set."""
        return self._on_strategies("maxima", v)

    def plan(self, z: Array) -> Array:
        """Return the realisation plans of a point. Outside a tree's behaviour form they are z."""
        return self.model.plan(self.point(z))

    def from_plan(self, plan: Array) -> Array:
        """Return the point that has these realisation plans. It is uniform where they are 0."""
        return self.model.from_plan(self.point(plan))

    def behaviour(self, z: Array) -> Array:
        """Return each action's probability at z. On simplices and in behaviour form, that is z."""
        return self._on_strategies("behaviour", z)

    def from_behaviour(self, behaviour: Array) -> Array:
        """Return the point at which the actions have these probabilities."""
        return self._on_strategies("from_behaviour", behaviour)

    def dilated_logits(self, logits: Array) -> Array:
        """Return the logits whose softmax is a step of the dilated entropy.

        In sequence form, each action gains the logsumexp of each of its owner's next sets, from the
        leaves up. Otherwise the logits are unchanged.
        """
        return self._on_strategies("dilated_logits", logits)

    def sample(self) -> Oracle:
        """Return a view of the game in which every query uses one new random sample.

        A sample is all that is random in one evaluation: the batch of data rows, the game's random
        arrays and the noise on xi.
        """
        if self.held_sample and not self.held_sample.is_drawn:
            return self  # A view of chosen rows stays on them.
        return replace(self, held_sample=self._new_sample())

    def full(self) -> Oracle:
        """Return a view of the game on all its rows, or all its client's, and without noise."""
        model, client = self.model, self.one_client
        if model.full_data_error:
            raise Inapplicable(f"needs the game on all its rows, where {model.full_data_error}")
        if model.sampling and model.sampling.draws:
            raise Inapplicable("needs a game with no `draws`, since their mean is not known")
        if client and client.size.op != Op.CONSTANT:
            check_finite_sum(model)  # The rows will be padded, which is exact only for a mean.
        key = client.index if client else None
        if key not in self.tally.full_samples:
            self.tally.full_samples[key] = sample_of_all_rows(model, client)
        return replace(self, noise=None, held_sample=self.tally.full_samples[key])

    def on(self, indices: TracedValue) -> Oracle:
        """Return a view of the game on the rows at one index, or at an array of them."""
        vector = index_vector(indices, self._batch.row_count)
        number = ZERO
        if self.noise is not None or (self.model.sampling and self.model.sampling.draws):
            number = self.tally.take_samples(Series.CHOSEN_ROWS, self.model, ONE)
        sample = sample_on_rows(self.model, vector, number)
        return replace(self, held_sample=sample, one_client=None)

    def client(self, index: TracedValue) -> Oracle:
        """Return a view of the game on one client's rows, which samples among those alone."""
        if np.ndim(index):
            raise TracingError("game.client takes one index; for all the clients, use game.each")
        index_vector(index, self.clients)  # This refuses an index that is known to be invalid.
        client = Client(self._clients, as_number(as_node(index)))
        return replace(self, one_client=client, held_sample=None)

    def spend(self, name: str, amount: TracedValue = 1) -> None:
        """Add an amount to a cost of the rule's own, such as "rounds"."""
        if not (isinstance(name, str) and name.isidentifier()) or name.lower() in BUILT_IN_COSTS:
            taken = ", ".join(BUILT_IN_COSTS)
            raise TracingError(f"name a cost by one word, such as 'rounds', and not {taken}")
        if np.ndim(amount):
            raise TracingError("game.spend takes one number")
        number = as_number(as_node(amount))
        if number.op == Op.CONSTANT and number.value < 0:
            raise TracingError("game.spend takes no negative amount")
        self.tally.usage.spend(name, require(number, number >= 0, Fault.DOMAIN))

    def uniform(self) -> Node:
        """Return a fresh uniform draw from (0, 1), out of this run's own random stream."""
        return self.tally.rule_draws.uniform()

    def normal(self, size: int) -> Array:
        """Return a vector of fresh standard normal draws, out of this run's own random stream."""
        return self.tally.rule_draws.normals(size)

    def accept(self, when: Node | bool) -> None:
        """Make the present iterate, where `when` holds, the checkpoint that `reject` returns to."""
        self._add_decision("accept", when)

    def reject(self, when: Node | bool) -> None:
        """Cut the run's recorded path back to the iterate last accepted, where `when` holds.

        The rule must itself return the iterate from which the run goes on.
        """
        self._add_decision("reject", when)

    def stop(self, when: Node | bool) -> None:
        """End the run at the present iterate, where `when` holds.

        If the step also rejects, the run ends at the iterate last accepted.
        """
        self._add_decision("stop", when)

    def label(self, name: str, value: TracedValue) -> TracedValue:
        """Name an intermediate value, so that a config's `measures` or a claim can refer to it.

        The result is a copy of the value that simplification never merges into another node. The
        rule should go on with that copy, so that the value can be found in the step's graph.
        """
        marked = labelled(value)
        self.tally.labels[name] = marked
        return marked

    def when(
        self,
        condition: TracedValue,
        then: Callable[[], TracedValue],
        otherwise: Callable[[], TracedValue],
    ) -> TracedValue:
        """Return `then()` where a condition holds, and else `otherwise()`.

        Only the function that is picked is paid for, takes samples, keeps and spends.
        """
        return trace_branches(self.tally, condition, then, otherwise)

    def repeat(
        self, count: int, step: Callable[[Node, TracedValue], TracedValue], first: TracedValue
    ) -> TracedValue:
        """Return the state after `step(i, state)` for i from 0 to below `count`, from `first`.

        A state is a value or a tuple of values. The loop is not written out pass by pass.
        """
        _check_pass_count(count, least=0)
        if count == 0:
            return first

        def one_pass(number: Node, *state: TracedValue) -> tuple[Values, Values]:
            next_state = call_isolated(
                step, number, state if isinstance(first, tuple) else state[0]
            )
            return as_tuple(next_state), ()

        last, _ = trace_passes(self.tally, count, one_pass, as_tuple(first))
        return last if isinstance(first, tuple) else last[0]

    def each(self, count: int, function: Callable[[Node], TracedValue]) -> Array:
        """Return an array whose row i is `function(i)`, for i from 0 to below `count`.

        The loop is not written out pass by pass.
        """
        _check_pass_count(count, least=1)
        _, (rows,) = trace_passes(
            self.tally, count, lambda i: ((), (call_isolated(function, i),)), ()
        )
        return as_array(rows)

    def loop(
        self, attempt: Callable[[TracedValue], Values], first: TracedValue, most: int = 60
    ) -> TracedValue:
        """Repeat `attempt(state)` from the state `first`, and return the last pass's result.

        `attempt` returns (is_done, next_state, result), and the loop ends at the first pass that
        is done. A state or a result is a value or a tuple of values. Only the evaluations of the
        passes that are made are counted, and a run that needs over `most` passes fails.
        """
        limits.INNER_STEPS.check(most, "allow fewer passes")
        return trace_search(self.tally, attempt, first, most)

    def alone(self, player: int) -> Oracle:
        """Return a view of the game whose `xi` and prox leave the other players where they are."""
        return replace(self, moving_player=player)

    def point(self, z: TracedValue) -> Array:
        """Return a copy of z as an `Array`. Raise unless it is a vector of the game's size."""
        if z is None or np.shape(z) != (self.model.size,):
            raise TracingError(
                f"expected a point with {self.model.size} entries, like z; "
                "a rule must return the next iterate"
            )
        return as_array(z).copy()

    def _on_strategies(self, method: _StrategyMethod, v: Array) -> Array:
        """Return a vector like z, with a method of each `StrategySet` applied to its own part."""
        constraint = self.model.constraint
        if not (constraint and constraint.is_of_strategies):
            raise Inapplicable("needs a game on simplices, or a tree")
        if np.shape(v) != (self.model.size,):
            raise TracingError(f"expected a vector like z, with {self.model.size} entries")
        vector = self.point(v)
        return constraint.on_strategies(lambda sets, part: getattr(sets, method)(part), vector)

    @property
    def _batch(self) -> BatchRows:
        """The game's `batch`. A game with none is refused."""
        if not (self.model.batch and self.model.sampled):
            raise Inapplicable("needs a game with a `batch` of rows")
        return self.model.batch

    @property
    def _clients(self) -> Clients:
        """The game's `clients`. A game with none is refused."""
        if not (self.model.batch and self.model.batch.clients and self.model.sampled):
            raise Inapplicable("needs a game with `clients` in its `batch`")
        return self.model.batch.clients

    @property
    def _is_random(self) -> bool:
        """Whether evaluations of xi are random, because the game is sampled or noise is added."""
        return self.model.sampled is not None or self.noise is not None

    def _sample_at(self, point: NodeVector, resample: bool = False) -> Sample:
        """Return the random sample that a query of the game at this point should use.

        A sample is a minibatch and any other randomness of one evaluation. If `sample()` has fixed
        one, that is returned. Otherwise the point's latest sample is reused, so that H and the
        losses match the xi that was last evaluated there. If the point has none, or if `resample`
        is set, a new sample is drawn, and the point is added to the list of those at which the step
        evaluates the game.
        """
        if self.held_sample:
            return self.held_sample
        point = self.tally.without_tracers(point)
        key = (self.one_client.index.digest if self.one_client else 0, *map(id, point))
        if resample or key not in self.tally.latest_samples:
            self.tally.latest_samples[key] = self._new_sample()
            self.tally.probes.append(point)
        return self.tally.latest_samples[key]

    def _new_sample(self) -> Sample:
        """Draw the next sample of the game or the client: a minibatch, and any random arrays."""
        model, client = self.model, self.one_client
        if client is None:
            return draw_sample(model, self.tally.take_samples(Series.GAME, model, ONE))
        taken = self.tally.take_samples(Series.CLIENTS, model, client.is_chosen.broadcast_node)
        return draw_sample(model, Array(taken, (self.clients,))[client.index], client)

    def _formulas_at(self, z: TracedValue) -> tuple[Game, dict[Node, Node]]:
        """Return the game whose formulas answer a query at z, and the values to put into them.

        Those are the values of the variables, and of the sample that is in use at z.
        """
        point = self.model.split(self.point(z))
        sample = self._sample_at(point)
        return sample.game, dict(zip(self.model.z, point, strict=True)) | sample.substitutions

    def _losses_at(self, z: TracedValue) -> tuple[Game, dict[Node, Node]]:
        """Return what `_formulas_at` does, for a game with losses. A vector field is refused."""
        if self.model.losses is None:
            raise Inapplicable("needs losses, and this game is a `field`")
        game, substitutions = self._formulas_at(z)
        if PADDED_WEIGHT in substitutions and not is_mean_over_rows(self.model, of_losses=True):
            raise Inapplicable(_NEEDS_MEANS)
        return game, substitutions

    def _gradient(self, player: int | None, z: Array, cost: Fraction) -> Array:
        """Return one player's part of xi at z, with any noise, and count `cost` evaluations.

        The other players' entries are zero. With `player` None, the result is all of xi. If xi is
        random, each call draws a new minibatch and new noise, unless `sample()` has fixed them.
        """
        game = self.model
        point = game.split(self.point(z))
        sample = self._sample_at(point, resample=self._is_random)
        self._count_evaluation(player, point, sample, cost)
        player_pieces = slice(None) if player is None else game.player_pieces[player]
        pieces = node_vector([ZERO] * len(point))
        _, substitutions = self._formulas_at(z)
        formulas = substitute(sample.game.xi[player_pieces], substitutions)
        pieces[player_pieces] = [require(x, sample.is_valid, Fault.INDEX) for x in formulas]
        gradient = game.joined(pieces)
        if self.noise is not None:
            entries = slice(0, game.size) if player is None else self.players[player]
            known = game.known_noise(sample.number)
            noise = gradient_noise(sample, game.size, entries) if known is None else known[entries]
            gradient[entries] = gradient[entries] + self.noise * noise
        return gradient

    def _count_evaluation(
        self, player: int | None, point: NodeVector, sample: Sample, cost: Fraction
    ) -> None:
        """Add an evaluation of one player's gradient, or with None of all xi, to the step's cost.

        `cost` is the player's share of xi, and is multiplied by the sample's own cost. Asking again
        for the same player, point and random sample is free. If products with H are being counted,
        differentiating through this evaluation with `grad` counts as one of them.
        """
        tally = self.tally
        # Tracers are marks that `grad` puts on its argument. They do not make it a new point.
        point_without_tracers = tally.without_tracers(point)
        evaluation = Evaluation(player, sample, tuple(map(id, point_without_tracers)))
        if evaluation not in tally.counted_evaluations:
            tally.counted_evaluations.add(evaluation)
            tally.probes.append(point_without_tracers)  # These points help to diagnose a failure.
            tally.usage.spend(EVALUATIONS, sample.cost * cost)
        if tally.hessian_products is not None:
            count_grad_of_xi(point, point_without_tracers, tally.hessian_products)

    def _add_decision(self, action: Literal["accept", "reject", "stop"], when: TracedValue) -> None:
        """Add `when` to the conditions on which the step takes this action.

        To accept is to mark the present iterate as a checkpoint. To reject is to cut the run's
        recorded path back to the last checkpoint. To stop is to end the run.
        """
        if np.ndim(when):
            raise TracingError(f"game.{action} takes one condition, such as norm(xi) < 1e-6")
        decisions = self.tally.decisions
        condition = getattr(decisions, action) | as_node(when)
        self.tally.decisions = decisions._replace(**{action: condition})


def check_finite_sum(game: Game) -> None:
    """Raise `Inapplicable` unless a game has a `batch`, and formulas that are means over rows."""
    if not (game.batch and game.sampled):
        raise Inapplicable("needs a game with a `batch` of rows")
    if not is_mean_over_rows(game):
        raise Inapplicable(_NEEDS_MEANS)


def _check_pass_count(count: int, least: int) -> None:
    """Raise unless a loop's number of passes is known in advance, and is within its limits."""
    if operator.index(count) < least:
        raise TracingError(f"this loop needs a count of at least {least}")
    limits.INNER_STEPS.check(count)
