"""Tying a stable interval to the critical point that it is said to continue.

The rest state is carried from the config's own value of the setting to the interval. Either it
moves along a straight line, which is checked exactly and may cross other branches, or it is
followed in short steps, on each of which it is unique.
"""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from flint import arb

from gamecli.certificates.maps import Map, moves_from_start
from gamecli.certificates.needs import NotShown, demand
from gamecli.certificates.numbers import ball_of, node_of
from gamecli.certificates.on_games.following import followed
from gamecli.certificates.on_games.intervals import SETTING, Branch, Piece, varied_by
from gamecli.certificates.on_games.points import Point
from gamecli.certificates.on_games.rest import RestState
from gamecli.certificates.steps import Step, ask, setting_symbol
from gamecli.exact.balls import Ball, Enclosure, enclosed, settled
from gamecli.exact.domains import Region
from gamecli.exact.rational import vanishes_at
from gamecli.programs.ir.graph import substitute
from gamecli.programs.ir.nodes import ONE, Node, lift
from gamecli.programs.ir.op import Question
from gamecli.programs.ir.operations import Sign
from gamecli.programs.tracing.pieces import symbols

_LINE_PIECES = 32
_SIMPLE_SLOPE = 10**6  # the largest denominator in a line's guessed slope


@dataclass(frozen=True)
class Continuation:
    """The rest states that continue a critical point, as one setting or parameter changes."""

    point: Point
    step: Step
    over: str

    @cached_property
    def varied(self) -> list[str]:
        names = varied_by(self.over, self.step, self.point.game)
        demand(names, "the range is over no setting of the rule and no parameter of the game")
        return names

    @cached_property
    def is_over_parameter(self) -> bool:
        return self.varied[0] not in self.step.settings

    @cached_property
    def origin(self) -> Node:
        """The config's own value of what is varied."""
        if self.is_over_parameter:
            return lift(self.point.game.parameters[self.over.removeprefix("game.")])
        return node_of(self.step.settings[self.varied[0]])

    @cached_property
    def branch(self) -> Branch:
        free = dict.fromkeys(self.varied, SETTING)
        return Branch(Map.of(self.step, self.point.game, self.point.project, free))

    @cached_property
    def state_at_origin(self) -> list[Ball]:
        """A tight box round the point and its memory, which must be at rest at `origin`."""
        step = self.step
        if not self.is_over_parameter:
            step = step.with_values(dict.fromkeys(self.varied, self.origin))
        rest = RestState(self.point, step)
        demand(
            rest.update.defined_starts.contains(self.point.nearby)
            and rest.update.defined_states.contains(rest.box)
            and rest.is_fixed,
            "it is not shown to be defined at the point, and to rest there",
        )
        return self.point_with_memory(enclosed([self.origin])[0])

    def check_range(self, pieces: Sequence[Piece], low: float, high: float) -> None:
        """Demand that the rest state which continues the point is stable from low to high."""
        self.branch.check_stable_on(pieces, low, high)
        self.check_leads_to(pieces)

    def check_leads_to(self, pieces: Sequence[Piece]) -> None:
        """Demand that the branch in these pieces, which must be proved, continues the point."""
        value, low, high = float(enclosed([self.origin])[0]), pieces[0].low, pieces[-1].high
        if not low <= value <= high:
            # They are compared a little inside the interval, since its end may be at a kink.
            value = low + (high - low) * (0.1 if value < low else 0.9)
        piece = next(piece for piece in pieces if piece.low <= value <= piece.high)
        state = self.state_at(value)
        is_inside = all(a.contains(b) for a, b in zip(piece.box, state, strict=True))
        demand(
            is_inside or self.branch.is_one_to_one(piece.box, state, ball_of(value)),
            "the stable branch is not the one that continues the point",
        )

    def state_at(self, value: float) -> list[Ball]:
        """Return a tight box round the rest state that continues the point to this value."""
        first = self.state_at_origin
        if self.point_stays(self.origin, node_of(value)):
            return self.point_with_memory(ball_of(value))
        if state := self._along_line(first, value):
            return state
        if self.is_over_parameter:
            with suppress(NotShown):
                return self._with_the_critical_point(value)
        return followed(self.branch, first, self.origin, value)

    def point_stays(self, start: Node, end: Node) -> bool:
        """Return True only if the point itself is a rest point for all values between two."""
        if self.is_over_parameter:
            return False
        free = dict.fromkeys(map(setting_symbol, self.varied), SETTING)
        following = substitute(self.step.following, free)
        first_memory = substitute(self.step.first_memory, free)
        at_any_value = replace(self.step, following=following, first_memory=first_memory)
        is_nonnegative = all(value >= 0 for value in enclosed([start, end]))
        signs = {SETTING: Sign.nonnegative} if is_nonnegative else {}
        return self.point.rests_by_optimality(at_any_value, signs)

    def _with_the_critical_point(self, value: float) -> list[Ball]:
        """Follow the critical point itself, and demand that the rule rests where that leads.

        A rule may branch in many places at once where the point meets a constraint. The projected
        xi branches there only once.
        """
        game = self.point.game
        free = dict.fromkeys(self.varied, SETTING)
        critical = Branch(Map.of(_projected_descent(game.size), game, self.point.project, free))
        box = list(followed(critical, self.point.nearby, self.origin, value))
        for simplex, used in self.point.supports:
            for i in simplex:
                if i not in used and self.point.is_slack(i):
                    box[i] = arb(0)  # the projection that was followed holds it there
                else:
                    demand(box[i] > 0, "the point may leave its face")
        parameters = {**game.parameters, self.over.removeprefix("game."): value}
        moved = replace(self, point=Point(game.with_parameters(parameters), box, None))
        return moved.state_at_origin

    def point_with_memory(self, setting: Ball) -> list[Ball]:
        """Return a box round the point and the first memory there, for these values."""
        update = self.branch.update
        memory = Enclosure([*update.iterate, SETTING], update.first_memory)
        return [*self.point.nearby, *memory([*self.point.nearby, setting]).outputs]

    def _along_line(self, state: list[Ball], value: float) -> list[Ball] | None:
        """Return the rest state at a value, if up to there the branch is its own tangent line."""
        update, (origin,) = self.branch.update, enclosed([self.origin])
        if not (self.point.exact and (local := self.branch.at(state, origin))):
            return None
        tangent = (-local.slopes.solve(local.drift, nonstop=True)).entries()
        line = {
            variable: lift(x) + _simple(slope) * (SETTING - self.origin)
            for variable, x, slope in zip(update.iterate, self.point.exact, tangent, strict=False)
        }
        first = dict(zip(update.memory, update.first_memory, strict=True))
        (domain,) = substitute(substitute([update.domain & update.start_domain], first), line)
        moves = substitute(
            moves_from_start(update.state, update.following, update.first_memory), line
        )
        states = Enclosure([SETTING], substitute(substitute(update.state, first), line))

        defined, width = Region([SETTING], domain), ball_of(value) - origin
        cuts = (origin + width * i / _LINE_PIECES for i in range(_LINE_PIECES + 1))
        for span in (a.union(b) for a, b in itertools.pairwise(cuts)):
            if states([span]).open:
                return None
            if not (defined.contains([span]) and Enclosure([SETTING], moves)([span]).is_finite):
                return None
            if not vanishes_at(settled(moves, [SETTING], [span]), {}):
                return None
        return states([ball_of(value)]).outputs


def _projected_descent(size: int) -> Step:
    """Return the step P(z - xi), whose rest points are the critical points."""
    z = list(symbols("z", size))
    moved = [x - ask(Question.XI, i, z) for i, x in enumerate(z)]
    return Step([ask(Question.PROJECTION, i, [*moved, *[ONE] * size]) for i in range(size)], [], {})


def _simple(slope: Ball) -> Fraction:
    """Guess the fraction that a ball stands for. Where a branch has no tangent, the guess is 0."""
    if not slope.is_finite():
        return Fraction(0)
    return Fraction(float(slope)).limit_denominator(_SIMPLE_SLOPE)
