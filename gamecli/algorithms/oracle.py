"""The game as a rule sees it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from gamecli import limits
from gamecli.algorithms.cost_tally import CostTally, Sample
from gamecli.algorithms.products import count_grad_of_xi, counted
from gamecli.algorithms.random_streams import STEP, STREAM, sample_draws
from gamecli.errors import InputError
from gamecli.games import Game
from gamecli.games.hessian import hessian_at
from gamecli.programs.ir.graph import substitute
from gamecli.programs.ir.nodes import ZERO, Node, TracingError, lift, make
from gamecli.programs.ir.op import Op
from gamecli.programs.tracing.arrays import Array, as_array
from gamecli.programs.tracing.functions import labelled, where
from gamecli.programs.tracing.loops import repeated
from gamecli.programs.tracing.pieces import Vector, vector


class Inapplicable(InputError):
    """The rule cannot run on this kind of game."""


@dataclass(frozen=True)
class Oracle:
    model: Game
    ledger: CostTally
    noise: Node | None = None
    rates: Any = 0  # the calling rule's, for the prox
    only: int | None = None  # the one player who moves, after `alone`
    held: Sample | None = None  # the sample that every question uses, after `sample`

    @property
    def players(self) -> tuple[slice, ...]:
        """Each player's part of z."""
        return self.model.players

    @property
    def k(self) -> Node:
        """The step number, from 0."""
        return STEP

    def xi(self, z: Array) -> Any:
        """Each player's gradient of its own loss, stacked."""
        return self._gradient(self.only, z, cost=Fraction(1))

    def own_gradient(self, player: int, z: Array) -> Any:
        """One player's part of xi, with zeros for the others. It costs that player's share."""
        return self._gradient(player, z, cost=Fraction(1, len(self.players)))

    def image(self, z: Array) -> Any:
        """z - xi, which for a `map` is computed as F(z) itself."""
        xi = self.xi(z)
        if self.model.image is None or self.noise is not None or self.only is not None:
            return z - xi
        return self.model.joined(substitute(self._game.next_point, self._places(z)))

    def hessian(self, z: Array) -> Any:
        """H, the Jacobian of xi."""
        H = hessian_at(self._game, places := self._places(z))
        return H if self.ledger.products is None else counted(H, places, self.ledger.products)

    def losses(self, z: Array) -> Array:
        return as_array(substitute(self._with_losses.whole_losses, self._places(z)))

    def loss_gradient(self, player: int, z: Array) -> Any:
        """The gradient of one player's loss in all the variables."""
        pieces = self._with_losses.loss_gradients[player]
        return self.model.joined(substitute(pieces, self._places(z)))

    def project(self, z: Array, rate: Any = None) -> Any:
        """Apply any penalties' prox at `rate`, which is alpha by default, and then project."""
        rate = (self.rates if rate is None else rate) + 0 * (z := self.point(z))
        for number, part in enumerate(self.players if self.model.penalties else ()):
            if self.only not in (None, number):
                rate[part] = ZERO
        return self.model.project(z, rate)

    def sample(self) -> Oracle:
        """The game with one new sample held fixed, and its noise too."""
        return replace(self, held=self._new_sample())

    def uniform(self) -> Node:
        """A fresh draw from (0, 1), out of this start's own stream."""
        return self.ledger.chance.own.uniform()

    def normal(self, size: int) -> Any:
        """Fresh standard normal draws."""
        return self.ledger.chance.own.normals(size)

    def accept(self, when: Node | bool) -> None:
        """Where the condition holds, the path up to the present iterate stays on the record."""
        self._decide("accept", when)

    def reject(self, when: Node | bool) -> None:
        """Where the condition holds, the record goes back to the iterate last accepted."""
        self._decide("reject", when)

    def stop(self, when: Node | bool) -> None:
        """Where the condition holds, the run ends here, or on a rejection at the last accepted."""
        self._decide("stop", when)

    def label(self, name: str, value: Any) -> Any:
        """Names an intermediate, so that others can ask for it. Go on with what this returns."""
        self.ledger.labels[name] = named = labelled(value)
        return named

    def loop(self, attempt: Callable[[Any], Any], first: Any, most: int = 60) -> Any:
        """Repeats `attempt(state)`, which gives (is_done, next_state, result), until it is done.

        It returns that pass's result: a value or a tuple of them. Only the passes made are counted,
        and a run that needs over `most` fails.
        """
        ledger, is_tuple = self.ledger, False
        limits.REPEATS.check(most, "allow fewer passes")
        probes, labels, verdicts = list(ledger.probes), dict(ledger.labels), ledger.verdicts

        def counting(so_far: Node, *state: Any) -> Any:
            nonlocal is_tuple
            with ledger.counted_separately() as spent:
                outcome = attempt(state if isinstance(first, tuple) else state[0])
            if (
                not (isinstance(outcome, tuple) and len(outcome) == 3)
                or ledger.verdicts is not verdicts
            ):
                raise TracingError(
                    "a pass of a loop returns (is_done, next_state, result), and stops no run"
                )
            done, following, result = outcome
            so_far, is_tuple = so_far + lift(spent.fixed) + spent.varying, isinstance(result, tuple)
            return done, (so_far, *_as_tuple(following)), (so_far, *_as_tuple(result))

        ledger.loops += 1
        total, *results = repeated(counting, (0, *_as_tuple(first)), most, str(ledger.loops))
        ledger.probes, ledger.labels = probes, labels
        ledger.spent.varying += where(make(Op.FINITE, total), total, most)
        return tuple(results) if is_tuple else results[0]

    def alone(self, player: int) -> Oracle:
        """Return a view of the game whose `xi` and prox leave the other players where they are."""
        return replace(self, only=player)

    def point(self, z: Any) -> Any:
        if z is None or np.shape(z) != (self.model.size,):
            raise TracingError(
                f"expected a point with {self.model.size} entries, like z; "
                "a rule must return the next iterate"
            )
        return as_array(z).copy()

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        """Gradients and samples inside the block count once, not at every step."""
        with self.ledger.chance.setting_up(), self.ledger.counted_separately() as spent:
            yield
        self.ledger.first_spent.fixed += spent.fixed
        self.ledger.first_spent.varying += spent.varying

    @property
    def _game(self) -> Game:
        return self.model.sampled or self.model

    @property
    def _with_losses(self) -> Game:
        if self.model.losses is None:
            raise Inapplicable("needs losses, and this game is a `field`")
        return self._game

    @property
    def _is_random(self) -> bool:
        return self.model.sampled is not None or self.noise is not None

    def _sample_at(self, pieces: Vector, is_new: bool = False) -> Sample:
        """Return the held sample, or else a point's latest one, which may have to be new."""
        if self.held:
            return self.held
        pieces = self.ledger.without_tracers(pieces)
        if (key := tuple(map(id, pieces))) not in self.ledger.samples or is_new:
            self.ledger.samples[key] = self._new_sample()
            self.ledger.probes.append(pieces)
        return self.ledger.samples[key]

    def _new_sample(self) -> Sample:
        number, places = self.ledger.chance.next_sample(), {}
        if not (self.model.sampled and (sampling := self.model.sampling)):
            return Sample(number, {})
        if rows := sampling.rows:
            uniforms = sample_draws(number, 1, rows.symbol.shape[0]).uniforms
            places[rows.symbol] = rows.numbers(number, STREAM, uniforms).whole
        for part, draw in enumerate(sampling.draws, 2):
            own = sample_draws(number, part, 2 * (size := math.prod(draw.symbol.shape)))
            if ends := draw.range:
                flat = ends[0] + (ends[1] - ends[0]) * own.uniforms(size)
            else:
                flat = own.normals(size)
            places[draw.symbol] = as_array(flat.reshape(draw.symbol.shape)).whole
        return Sample(number, places)

    def _places(self, z: Any) -> dict[Node, Node]:
        pieces = self.model.split(self.point(z))
        return dict(zip(self.model.z, pieces, strict=True)) | self._sample_at(pieces).places

    def _gradient(self, player: int | None, z: Array, cost: Fraction) -> Any:
        """Each call takes a new sample. Where nothing is random, one point is one evaluation."""
        model, pieces = self.model, self.model.split(self.point(z))
        sample = self._sample_at(pieces, is_new=self._is_random)
        plain = self.ledger.without_tracers(pieces)
        if (key := (player, sample, *map(id, plain))) not in self.ledger.paid:
            self.ledger.paid.add(key)
            self.ledger.probes.append(plain)
            self.ledger.spent.fixed += cost
        if self.ledger.products is not None:
            count_grad_of_xi(pieces, plain, self.ledger.products)
        own = slice(None) if player is None else model.owned[player]
        gradient = vector([ZERO] * len(pieces))
        gradient[own] = substitute(self._game.xi[own], self._places(z))
        whole = model.joined(gradient)
        if self.noise is not None:
            part = slice(0, model.size) if player is None else self.players[player]
            draws = sample_draws(sample.number, 0, 2 * model.size, 2 * part.start)
            whole[part] = whole[part] + self.noise * draws.normals(len(whole[part]))
        return whole

    def _decide(self, verdict: str, when: Any) -> None:
        if np.ndim(when):
            raise TracingError(f"game.{verdict} takes one condition, such as norm(xi) < 1e-6")
        verdicts = self.ledger.verdicts
        either = getattr(verdicts, verdict) | lift(when)
        self.ledger.verdicts = verdicts._replace(**{verdict: either})


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)
