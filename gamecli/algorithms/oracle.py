"""The game as a rule sees it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from gamecli import limits
from gamecli.algorithms.chance import STEP, STREAM, Chance
from gamecli.errors import InputError
from gamecli.games import Game
from gamecli.games.hessian import hessian_at
from gamecli.programs.arrays import as_array
from gamecli.programs.graph import substitute
from gamecli.programs.nodes import FALSE, ZERO, Node, TracingError, lift
from gamecli.programs.vectors import Vector, labelled, traced, vector


class Inapplicable(InputError):
    """The rule cannot run on this kind of game."""


class Verdicts(NamedTuple):
    """The conditions on which a step accepts the path so far, rejects it, or ends the run."""

    accept: Node = FALSE
    reject: Node = FALSE
    stop: Node = FALSE


@dataclass(eq=False)
class Sample:
    """All that is random in one evaluation."""

    places: dict[Node, Node]  # for the sampled game's symbols
    noise: dict[int | None, Any] = field(default_factory=dict)  # for each player, or for all


@dataclass
class Ledger:
    """What a rule asked for in one step."""

    chance: Chance
    samples: dict[tuple[int, ...], Sample] = field(default_factory=dict)  # by the point's pieces
    gradients: dict[tuple[Any, ...], Any] = field(default_factory=dict)
    probes: list[Vector] = field(default_factory=list)
    evaluations: Fraction = Fraction(0)
    first_evaluations: Fraction = Fraction(0)  # made once, before the first step
    inner_steps: int = 0
    verdicts: Verdicts = field(default_factory=Verdicts)
    labels: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Oracle:
    model: Game
    ledger: Ledger
    noise: Node | None = None
    rates: Any = 0  # of the rule at work, for the prox
    only: int | None = None  # a player
    held: Sample | None = None

    @property
    def players(self) -> tuple[slice, ...]:
        """Each player's part of z."""
        return self.model.players

    @property
    def k(self) -> Node:
        """The step number, from 0."""
        return STEP

    def xi(self, z: Vector) -> Any:
        """Each player's gradient of its own loss, stacked."""
        return self._gradient(self.only, z, cost=Fraction(1))

    def own_gradient(self, player: int, z: Vector) -> Any:
        """One player's part of xi, with zeros for the others. It costs that player's share."""
        return self._gradient(player, z, cost=Fraction(1, len(self.players)))

    def hessian(self, z: Vector) -> Any:
        """H, the Jacobian of xi."""
        return hessian_at(self._game, self._places(z))

    def losses(self, z: Vector) -> Vector:
        return vector(substitute(self._with_losses.whole_losses, self._places(z)))

    def loss_gradient(self, player: int, z: Vector) -> Any:
        """The gradient of one player's loss in all the variables."""
        pieces = self._with_losses.loss_gradients[player]
        return self.model.joined(substitute(pieces, self._places(z)))

    def project(self, z: Vector, rate: Any = None) -> Any:
        """The nearest feasible point, after any penalties' prox at a rate: by default, alpha."""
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
        return self.ledger.chance.uniform()

    def normal(self, size: int) -> Any:
        """Fresh standard normal draws."""
        return self.ledger.chance.normals(size, self.model.is_large)

    def accept(self, when: Node | bool) -> None:
        """Where the condition holds, the path up to the present iterate stays on the record."""
        self._decide("accept", when)

    def reject(self, when: Node | bool) -> None:
        """Where the condition holds, the record goes back to the iterate last accepted."""
        self._decide("reject", when)

    def stop(self, when: Node | bool) -> None:
        """Where the condition holds, the run has converged: here, or where a rejection leads."""
        self._decide("stop", when)

    def label(self, name: str, value: Any) -> Any:
        """Names an intermediate, so that others can ask for it. Go on with what this returns."""
        self.ledger.labels[name] = named = labelled(value)
        return named

    def repeat(self, times: int) -> Iterator[None]:
        """Like `range`, but a loop that would make the step too long is refused after one pass."""
        before = self.ledger.evaluations
        yield
        expected = before + times * (self.ledger.evaluations - before)
        limits.OPERATIONS.check(int(expected * self._game.operations_in_xi), "repeat fewer times")
        yield from itertools.repeat(None, times - 1)

    def alone(self, player: int) -> Oracle:
        """The game with the other players' gradients and penalties set to zero."""
        return replace(self, only=player)

    def point(self, z: Any) -> Any:
        if z is None or np.shape(z) != (self.model.size,):
            raise TracingError(
                f"expected a point with {self.model.size} entries, like z; "
                "a rule must return the next iterate"
            )
        return as_array(z).copy() if self.model.is_large else vector(traced(z))

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        """Gradients and samples inside the block count once, not at every step."""
        ledger = self.ledger
        before = ledger.evaluations, dict(ledger.gradients), dict(ledger.samples)
        with ledger.chance.setting_up():
            yield
        ledger.first_evaluations += ledger.evaluations - before[0]
        ledger.evaluations, ledger.gradients, ledger.samples = before

    @property
    def _game(self) -> Game:
        return self.model.sampled or self.model

    @property
    def _with_losses(self) -> Game:
        if self.model.losses is None:
            raise Inapplicable("needs losses, and this game is a `field`")
        return self._game

    def _sample_at(self, pieces: Vector) -> Sample:
        """All that is asked at one point shares a sample."""
        if self.held:
            return self.held
        if (key := tuple(map(id, pieces))) not in self.ledger.samples:
            self.ledger.samples[key] = self._new_sample()
            self.ledger.probes.append(pieces)
        return self.ledger.samples[key]

    def _new_sample(self) -> Sample:
        if not (self.model.sampled and (sampling := self.model.sampling)):
            return Sample({})
        chance, places = self.ledger.chance, {}
        if rows := sampling.rows:
            places[rows.symbol] = rows.numbers(chance.next_sample(), STREAM, chance.uniforms).whole
        for symbol, ends in ((draw.symbol, draw.range) for draw in sampling.draws):
            size = math.prod(symbol.shape)
            flat = (
                ends[0] + (ends[1] - ends[0]) * chance.uniforms(size) if ends else self.normal(size)
            )
            places[symbol] = as_array(flat.reshape(symbol.shape)).whole
        return Sample(places)

    def _places(self, z: Any) -> dict[Node, Node]:
        pieces = self.model.split(self.point(z))
        return dict(zip(self.model.z, pieces, strict=True)) | self._sample_at(pieces).places

    def _gradient(self, player: int | None, z: Vector, cost: Fraction) -> Any:
        """Asking twice at one point is one evaluation, with the same noise."""
        model, pieces = self.model, self.model.split(self.point(z))
        sample = self._sample_at(pieces)
        if (key := (player, sample, *map(id, pieces))) not in self.ledger.gradients:
            own = slice(None) if player is None else model.owned[player]
            gradient = vector([ZERO] * len(pieces))
            gradient[own] = substitute(self._game.xi[own], self._places(z))
            whole = model.joined(gradient)
            if self.noise is not None:
                part = slice(None) if player is None else self.players[player]
                if player not in sample.noise:
                    sample.noise[player] = self.noise * self.normal(len(whole[part]))
                whole[part] = whole[part] + sample.noise[player]
            self.ledger.gradients[key] = whole
            self.ledger.probes.append(pieces)
            self.ledger.evaluations += cost
        return self.ledger.gradients[key].copy()

    def _decide(self, verdict: str, when: Any) -> None:
        if np.ndim(when):
            raise TracingError(f"game.{verdict} takes one condition, such as norm(xi) < 1e-6")
        verdicts = self.ledger.verdicts
        either = getattr(verdicts, verdict) | lift(when)
        self.ledger.verdicts = verdicts._replace(**{verdict: either})
