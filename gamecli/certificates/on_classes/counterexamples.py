"""Counterexamples: a game that is in a class, and a start from which xi does not tend to 0.

Each kind of witness is a class, whose `_failure` proves how the run fails. All of them need the
first memory to be defined at the start, and the step along the whole run.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, TypeAlias

import flint
from flint import arb, arb_mat

from gamecli.certificates.maps import Map
from gamecli.certificates.needs import NotShown, demand
from gamecli.certificates.numbers import Number, ball_of, fraction_of, matrix_of
from gamecli.certificates.on_classes.classes import GameClass, Losses
from gamecli.certificates.on_classes.families import FamilyMember, check_member
from gamecli.certificates.on_classes.quadratic import Failure, Recurrence
from gamecli.certificates.on_games import traps
from gamecli.certificates.on_games.points import exact_xi
from gamecli.certificates.steps import Graph, Settings, Step
from gamecli.certificates.stored_games import GameDefinition, game_from
from gamecli.exact import matrices
from gamecli.exact.balls import Ball, Enclosure, between, enclosed
from gamecli.exact.domains import Region, kept_signs
from gamecli.exact.fields import as_fraction, null_space, rationals
from gamecli.exact.ranges import Range, halves
from gamecli.exact.rational import constants_of, folded, is_identically_zero
from gamecli.exact.rewriting import knowing
from gamecli.games import Game
from gamecli.programs.ir.nodes import Node
from gamecli.programs.ir.signs import Signs
from gamecli.programs.passes.derivatives import partials_of
from gamecli.programs.tracing.pieces import symbols, vector

_LONGEST_PERIOD, _LONGEST_EXACT_LEAD, _LONGEST_LEAD = 64, 64, 2000
_MOST_HALVINGS = 32  # of a box on a trap's ring
_SECONDS_FOR_A_TRAP = 600
_NO_FAILURE = "where the run ends up, xi may be 0 or alpha norm(H) may reach 1"
_UNDEFINED = "its step is not shown to be defined along the run"


def step_sizes_among(settings: Settings) -> list[Number]:
    """Return each player's alpha and each inner rule's."""
    return [value for name, value in settings.items() if "alpha" in name.split(".")]


def stepped(update: Map, state: Iterable[Node], steps: int = 1) -> list[Node]:
    """Take steps exactly, with whatever comes out constant written as one."""
    for _ in range(steps):
        state = folded(knowing(update.following, dict(zip(update.state, state, strict=True))))
    return list(state)


def first_state(update: Map, start: Sequence[Fraction]) -> list[Node]:
    """Return a start with its first memory, exactly."""
    z = list(vector(start))
    values = dict(zip(update.iterate, z, strict=True))
    domain, *memory = folded(knowing([update.start_domain, *update.first_memory], values))
    demand(Region([], domain).is_everything(), "its first memory is undefined at the start")
    return [*z, *memory]


@dataclass(frozen=True)
class Run:
    """A step on a counterexample's game, from its start."""

    game: Game
    update: Map
    start: list[Fraction]
    step_sizes: list[Ball]  # those that must not overshoot where the run ends up

    @cached_property
    def _xi(self) -> Enclosure:
        return Enclosure(self.game.z, exact_xi(self.game))

    @cached_property
    def _hessian(self) -> Enclosure:
        return Enclosure(self.game.z, partials_of(exact_xi(self.game), self.game.z))

    def has_gradient_and_short_steps_on(self, box: list[Ball]) -> bool:
        """Return whether xi is not 0 on a box of z, and alpha norm(H) is under 1 there."""
        if not any(entry > 0 or entry < 0 for entry in self._xi(box).outputs):
            return False
        if not self.step_sizes:
            return True
        H = matrices.square(self._hessian(box).outputs)
        return all(matrices.has_norm_under(H * alpha, arb(1)) for alpha in self.step_sizes)


@dataclass(frozen=True, kw_only=True)
class _Counterexample(ABC):
    game: GameDefinition
    family: FamilyMember | None = None
    start: list[Number]
    step: Graph

    def run(self, settings: Settings, game_class: GameClass) -> Run:
        """Return the run, once its game is shown to be in the class."""
        check_member(self.game, self.family, game_class)
        game, step = game_from(self.game), Step.read(self.step, settings)
        demand(len(self.start) == game.size, "the start has the wrong size")
        # A class with no L has games that are too steep for any alpha, which would refute nothing.
        alphas = (
            step_sizes_among(step.used_settings) if game_class.losses is Losses.coercive else []
        )
        start = [*map(fraction_of, self.start)]
        return Run(game, Map.of(step, game), start, [*map(ball_of, alphas)])

    def check(self, settings: Settings, game_class: GameClass) -> Failure:
        """Return how the run is proved to fail."""
        failure = self._failure(self.run(settings, game_class))
        if game_class.losses is Losses.coercive:
            demand(failure in (Failure.spurious, Failure.trapped), "the run may be overshooting")
        return failure

    @abstractmethod
    def _failure(self, run: Run) -> Failure: ...


@dataclass(frozen=True, kw_only=True)
class LinearRun(_Counterexample):
    """A run whose step is linear, so that xi obeys a linear recurrence."""

    route: Literal["linear"] = "linear"

    def check_attains(self, settings: Settings, game_class: GameClass, factor: Fraction) -> None:
        """Demand that along this run xi falls no faster than the powers of a factor."""
        run = self.run(settings, game_class)
        recurrence = Recurrence.of(run.game, run.update, rationals(run.start))
        demand(factor > 0 and recurrence.attains(factor), "the run does not attain that factor")

    def _failure(self, run: Run) -> Failure:
        if failure := Recurrence.of(run.game, run.update, rationals(run.start)).failure:
            return failure
        raise NotShown("xi tends to 0 along the run")


@dataclass(frozen=True, kw_only=True)
class ExactOrbit(_Counterexample):
    """After `lead` steps, z returns exactly after every `period` steps.

    The memory may drift meanwhile, but only along the `directions`.
    """

    route: Literal["exact orbit"] = "exact orbit"
    lead: int
    period: int
    directions: list[list[Number]]

    def _failure(self, run: Run) -> Failure:
        demand(
            0 < self.period <= _LONGEST_PERIOD and 0 <= self.lead <= _LONGEST_EXACT_LEAD,
            "the period or the lead is out of range",
        )
        update, size = run.update, run.game.size
        path = [first_state(update, run.start)]
        for _ in range(self.lead):
            path.append(stepped(update, path[-1]))
        state = vector(path.pop())
        demand(constants_of(state) is not None, "the run's states are not fractions")

        # One lap is taken from any state of the affine subspace that the directions span.
        directions = rationals([[0] * size + [*map(fraction_of, row)] for row in self.directions])
        directions = directions.reshape(-1, len(state))
        anywhere = state
        for distance, direction in zip(symbols("t", len(directions)), directions, strict=True):
            anywhere = anywhere + distance * vector(map(as_fraction, direction))
        lap = [list(anywhere)]
        for _ in range(self.period):
            lap.append(stepped(update, lap[-1]))
        moves = vector(lap.pop()) - state
        normals = (vector(map(as_fraction, normal)) for normal in null_space(directions))
        demand(
            is_identically_zero((normal * moves).sum() for normal in normals),
            "the run does not return after that period",
        )

        _check_defined_at(update, [*path, *lap])
        demand(run.has_gradient_and_short_steps_on(enclosed(state[:size])), _NO_FAILURE)
        offsets = constants_of(x for later in lap for x in vector(later[:size]) - state[:size])
        if offsets is None:
            raise NotShown("the iterates are not shown to repeat")
        return Failure.cycles if any(offsets) else Failure.spurious


def _check_defined_at(update: Map, states: list[list[Node]]) -> None:
    """Demand that the step is defined at exact states, whose memory may have free symbols.

    A memory that is not known may be any that has the signs which the step keeps.
    """
    first_signs = Signs()
    firsts = zip(update.memory, update.first_memory, strict=True)
    signs = kept_signs(
        {variable: first_signs[first] for variable, first in firsts},
        dict(zip(update.state, update.following, strict=True)),
    )
    for state in states:
        values = zip(update.state, (constants_of([x]) for x in state), state, strict=True)
        known = {
            variable: vector(fraction)[0] if fraction else node
            for variable, fraction, node in values
            if fraction or node.is_constant
        }
        (domain,) = folded(knowing([update.domain], known))
        demand(Region(update.state, domain, signs).is_everything(), _UNDEFINED)


@dataclass(frozen=True, kw_only=True)
class AttractingCycle(_Counterexample):
    """After `lead` steps the run is in a small ellipsoid, which each `period` maps into itself.

    The ellipsoid is |factor (s - centre)| <= radius, and a lap shrinks distances in it by `rate`.
    """

    route: Literal["attracted"] = "attracted"
    lead: int
    period: int
    factor: list[list[float]]
    rate: float
    radius: float

    def _failure(self, run: Run) -> Failure:
        demand(
            0 < self.period <= _LONGEST_PERIOD and 0 <= self.lead <= _LONGEST_LEAD,
            "the period or the lead is out of range",
        )
        demand(self.radius > 0 and 0 < self.rate < 1, "the radius or the rate is out of range")
        update, size = run.update, run.game.size
        factor, radius, rate = matrix_of(self.factor), ball_of(self.radius), ball_of(self.rate)
        inverse, state = matrices.inverse(factor), self._after_lead(run)
        centre = [x.mid() for x in state]

        # Three things are followed for one period: a box that encloses the ellipsoid, the centre,
        # and the product of the Jacobians.
        follow = Enclosure(update.state, update.following)
        slopes = Enclosure(update.state, partials_of(update.following, update.state))
        boxes, moved, product = [matrices.box_round(centre, inverse * radius)], centre, inverse
        for _ in range(self.period):
            values = follow(boxes[-1])
            demand(values.is_finite and update.defined_states.contains(boxes[-1]), _UNDEFINED)
            demand(not values.open, "the step branches beside the cycle")
            product = matrices.square(slopes(boxes[-1]).outputs) * product
            boxes.append(values.outputs)
            moved = follow(moved).outputs

        demand(matrices.has_norm_under(factor * product, rate), "a lap is not shown to contract")
        for point in (state, moved):
            offset = factor * arb_mat([[a - b] for a, b in zip(point, centre, strict=True)])
            demand(
                matrices.has_norm_under(offset, (1 - rate) * radius),
                "the run is not shown to stay in the ellipsoid",
            )
        first, *others = (box[:size] for box in boxes[:-1])
        demand(run.has_gradient_and_short_steps_on(first), _NO_FAILURE)
        if not others:
            return Failure.spurious
        demand(
            any(not a.overlaps(b) for box in others for a, b in zip(first, box, strict=True)),
            "the run may come to rest",
        )
        return Failure.cycles

    def _after_lead(self, run: Run) -> list[Ball]:
        update = run.update
        with flint.ctx.workprec(256 + 8 * self.lead):  # balls widen a little at each step
            state = enclosed(first_state(update, run.start))
            follow = Enclosure(update.state, update.following)
            for _ in range(self.lead):
                demand(update.defined_states.contains(state), _UNDEFINED)
                state = follow(state).outputs
        return state


@dataclass(frozen=True, kw_only=True)
class TrappedRun(_Counterexample):
    """The start is in a trap, on which xi is not 0."""

    route: Literal["trapped"] = "trapped"
    trap: dict[str, Any]  # as `Trap.as_json` writes it

    def _failure(self, run: Run) -> Failure:
        trap = traps.Trap.from_json(self.trap)
        start = enclosed(first_state(run.update, run.start))
        demand(trap.contains(start), "the start is not in the trap")
        _check_gradient_and_short_steps_on(trap, run)
        traps.check_trap(run.update, trap, _SECONDS_FOR_A_TRAP)
        return Failure.trapped


def _check_gradient_and_short_steps_on(trap: traps.Trap, run: Run) -> None:
    """Demand `has_gradient_and_short_steps_on` wherever z can be in a trap."""
    offset = abs(ball_of(trap.shift)) * ball_of(trap.bound or 0)
    centre = [*map(ball_of, trap.ring.centre)]
    walls = Enclosure([traps.U, traps.V], trap.ring.walls)
    reaches = (1.01 * side + float(offset.upper()) for side in trap.ring.box)
    boxes: list[tuple[list[Range], int]] = [([(-reach, reach) for reach in reaches], 0)]
    while boxes:
        spans, halvings = boxes.pop()
        box = [between(*span) for span in spans]
        if any(wall > 0 for wall in walls([x + offset.union(-offset) for x in box]).outputs):
            continue
        if not run.has_gradient_and_short_steps_on(
            [x + c for x, c in zip(box, centre, strict=True)]
        ):
            demand(halvings < _MOST_HALVINGS, _NO_FAILURE)
            boxes += [(half, halvings + 1) for half in halves(spans, halvings % 2)]


Counterexample: TypeAlias = LinearRun | ExactOrbit | AttractingCycle | TrappedRun
