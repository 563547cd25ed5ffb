"""The game as a rule sees it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from gamecli import limits
from gamecli.errors import InputError
from gamecli.games import Game
from gamecli.games.hessian import hessian_at
from gamecli.programs import draws
from gamecli.programs.nodes import FALSE, Node, TracingError, lift, symbol
from gamecli.programs.vectors import Vector, labelled, traced, vector

STEP = symbol("k")
STREAM = symbol("stream")
# Counters stay exact in float64 up to the limit on steps.
_DRAWS_PER_STEP = 2**20


class Inapplicable(InputError):
    """The rule cannot run on this kind of game."""


class Verdicts(NamedTuple):
    """The conditions on which a step accepts the path so far, rejects it, or ends the run."""

    accept: Node = FALSE
    reject: Node = FALSE
    stop: Node = FALSE


@dataclass
class Ledger:
    """What a rule asked for in one step."""

    gradients: dict[tuple[int | None, ...], Vector] = field(default_factory=dict)
    probes: list[Vector] = field(default_factory=list)
    evaluations: Fraction = Fraction(0)
    first_evaluations: Fraction = Fraction(0)  # made once, before the first step
    draws: Iterator[int] = field(default_factory=itertools.count)
    inner_steps: int = 0
    verdicts: Verdicts = field(default_factory=Verdicts)
    labels: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Oracle:
    model: Game
    noise: Node | None = None
    ledger: Ledger = field(default_factory=Ledger)
    only: slice | None = None

    @property
    def players(self) -> tuple[slice, ...]:
        """Each player's part of z."""
        return self.model.players

    @property
    def k(self) -> Node:
        """The step number, from 0."""
        return STEP

    def xi(self, z: Vector) -> Vector:
        """Each player's gradient of its own loss, stacked."""
        return self._gradient(self.only or slice(None), z, cost=Fraction(1))

    def own_gradient(self, player: int, z: Vector) -> Vector:
        """One player's part of xi, with zeros for the others. It costs that player's share."""
        return self._gradient(self.players[player], z, cost=Fraction(1, len(self.players)))

    def hessian(self, z: Vector) -> Any:
        """H, the Jacobian of xi."""
        return hessian_at(self.model, self.point(z))

    def losses(self, z: Vector) -> Vector:
        return self.model.at(self._losses(), self.point(z))

    def loss_gradient(self, player: int, z: Vector) -> Vector:
        """The gradient of one player's loss in all the variables."""
        self._losses()
        return self.model.at(self.model.loss_gradients[player], self.point(z))

    def project(self, z: Vector) -> Vector:
        """The nearest point within the constraints."""
        return self.model.project(self.point(z))

    def uniform(self) -> Node:
        """A fresh draw from (0, 1), out of this start's own stream."""
        return draws.uniform(STREAM, STEP * _DRAWS_PER_STEP + next(self.ledger.draws))

    def normal(self, size: int) -> Vector:
        """Fresh standard normal draws."""
        return vector(draws.normal(self.uniform(), self.uniform()) for _ in range(size))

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
        limits.OPERATIONS.check(int(expected * self.model.operations_in_xi), "repeat fewer times")
        yield from itertools.repeat(None, times - 1)

    def alone(self, player: int) -> Oracle:
        """The game with the other players' gradients set to zero."""
        return replace(self, only=self.players[player])

    def point(self, z: Any) -> Vector:
        if z is None or np.shape(z) != (self.model.size,):
            raise TracingError(
                f"expected a point with {self.model.size} entries, like z; "
                "a rule must return the next iterate"
            )
        return vector(traced(z))

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        """Gradients evaluated inside the block count once, not at every step."""
        ledger = self.ledger
        before, known = ledger.evaluations, dict(ledger.gradients)
        yield
        ledger.first_evaluations += ledger.evaluations - before
        ledger.evaluations, ledger.gradients = before, known

    def _gradient(self, part: slice, z: Vector, cost: Fraction) -> Vector:
        """Asking twice at one point is one evaluation, with the same noise."""
        z = self.point(z)
        key = (part.start, *map(id, z))
        if key not in self.ledger.gradients:
            gradient = vector(0 * z)
            gradient[part] = self.model.at(self.model.xi[part], z)
            if self.noise is not None:
                gradient[part] += self.noise * self.normal(len(gradient[part]))
            self.ledger.gradients[key] = gradient
            self.ledger.probes.append(z)
            self.ledger.evaluations += cost
        return self.ledger.gradients[key].copy()

    def _decide(self, verdict: str, when: Any) -> None:
        if np.ndim(when):
            raise TracingError(f"game.{verdict} takes one condition, such as norm(xi) < 1e-6")
        verdicts = self.ledger.verdicts
        self.ledger.verdicts = verdicts._replace(
            **{verdict: getattr(verdicts, verdict) | lift(when)}
        )

    def _losses(self) -> Vector:
        if self.model.losses is None:
            raise Inapplicable("needs losses, and this game is a `field`")
        return self.model.losses
