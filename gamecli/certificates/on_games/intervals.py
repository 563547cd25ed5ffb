"""An interval of one setting, throughout which a branch of rest states is stable.

It is proved piece by piece. On each, Krawczyk's test puts exactly one rest state in a box for each
value of the setting, and one factor R gives R J R^-1 a norm under 1 for the Jacobians there. That
needs a step that is defined and smooth on every box. `continuation.py` ties the branch to a point.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from flint import arb, arb_mat

from gamecli.certificates.maps import Map
from gamecli.certificates.needs import demand
from gamecli.certificates.numbers import ball_of, matrix_of
from gamecli.certificates.steps import Settings, Step
from gamecli.exact import matrices
from gamecli.exact.balls import Ball, Enclosure, between, settled
from gamecli.exact.continuity import jumps_in
from gamecli.exact.domains import Region
from gamecli.exact.matrices import Matrix
from gamecli.exact.rewriting import difference
from gamecli.games import Game
from gamecli.programs.ir.graph import substitute
from gamecli.programs.ir.nodes import ONE, ZERO, symbol
from gamecli.programs.passes.derivatives import forward, partials_of
from gamecli.programs.tracing.pieces import symbols

SETTING = symbol("varied")
# The cuts of a segment of matrices. They are finer near its ends, which may be nearly singular.
_SEGMENT_CUTS = sorted({0, 1, *(x for n in range(2, 26) for x in (0.7**n, 1 - 0.7**n))})


def settings_named(settings: Settings, name: str) -> list[str]:
    """Return the settings of this name, of a rule and of its inner rules."""
    return [setting for setting in settings if setting.rpartition(".")[2] == name]


def varied_by(over: str, step: Step, game: Game) -> list[str]:
    """Return what a range varies: a rule's settings, or a parameter that only formulas use."""
    parameters = (f"game.{name}" for name in game.parameters if name not in game.built_in)
    return [over] if over in parameters else settings_named(step.settings, over)


@dataclass(frozen=True)
class Piece:
    """From `low` to `high`, the rest state is within `radii` of `centre`."""

    low: float
    high: float
    centre: list[float]
    radii: list[float]
    factor: list[list[float]]

    @property
    def span(self) -> Ball:
        return ball_of(self.low).union(ball_of(self.high))

    @property
    def offsets(self) -> Matrix:
        return arb_mat([[arb(0, radius)] for radius in self.radii])

    @property
    def box(self) -> list[Ball]:
        return [arb(x, radius) for x, radius in zip(self.centre, self.radii, strict=True)]


class Expansion(NamedTuple):
    """The move with its derivatives, enclosed on a box of states and a span of the setting."""

    move: Matrix
    drift: Matrix  # the derivative by the setting
    slopes: Matrix  # the Jacobian in the state


class Branch:
    """A map in which SETTING is free. Its move is the next state less this one."""

    def __init__(self, update: Map) -> None:
        self.update, self.size = update, len(update.state)
        self.inputs = [*update.state, SETTING]
        self.moves = list(map(difference, update.following, update.state))
        self.slopes = partials_of(self.moves, update.state)
        self.drift = forward(self.moves, {SETTING: ONE})
        self.domain = Region(self.inputs, update.domain)
        speeds = list(symbols("speed", self.size))
        change = forward(self.slopes, dict(zip(self.inputs, [*speeds, ONE], strict=True)))
        self._values = Enclosure(self.inputs, [*self.moves, *self.drift, *self.slopes])
        self._change = Enclosure([*self.inputs, *speeds], change)

    def check_stable_on(self, pieces: Sequence[Piece], low: float, high: float) -> None:
        """Demand that the pieces hold one branch of rest states, stable from low to high."""
        demand(
            pieces and pieces[0].low <= low < high <= pieces[-1].high,
            "the pieces do not cover the interval",
        )
        demand(all(map(self.is_stable_on, pieces)), "a piece is not shown to be stable")
        demand(
            all(itertools.starmap(self.joins, itertools.pairwise(pieces))),
            "the pieces are not shown to be of one branch",
        )

    def at(
        self, box: Sequence[Ball], setting: Ball, must_be_smooth: bool = True
    ) -> Expansion | None:
        """Enclose the move. Return None where it may be undefined or, by default, may branch."""
        values, n = self._values([*box, setting]), self.size
        if not values.is_finite or (must_be_smooth and values.open):
            return None
        if not self.domain.contains([*box, setting]):
            return None
        move, drift, slopes = values.outputs[:n], values.outputs[n : 2 * n], values.outputs[2 * n :]
        return Expansion(arb_mat(n, 1, move), arb_mat(n, 1, drift), matrices.square(slopes))

    def mean_slopes(self, box: Sequence[Ball], setting: Ball) -> list[Matrix] | None:
        """Return matrices of balls that between them hold every mean of the Jacobians on a box.

        It returns None where the move may be undefined, or may jump.
        """
        inputs = [*box, setting]
        if not (whole := self.at(box, setting, must_be_smooth=False)):
            return None
        if not (kinks := self._values(inputs).open):
            return [whole.slopes]
        if jumps_in(settled(self.moves, self.inputs, inputs)):
            return None
        sides = [self._values(inputs, {kinks[0]: way}, extend=True) for way in (True, False)]
        if any(side.open or not side.is_finite for side in sides):
            return [whole.slopes]
        # Across one kink the means lie on a segment, which short pieces enclose far more tightly.
        first, second = (matrices.square(side.outputs[2 * self.size :]) for side in sides)
        parts = (between(*ends) for ends in itertools.pairwise(_SEGMENT_CUTS))
        return [first + (second - first) * part for part in parts]

    def has_feasible_rest_in(self, box: Sequence[Ball], slopes: Matrix) -> bool:
        """Return whether the map's `nonnegative_entries` are 0 or more at any rest state in a box.

        Where an entry's range holds 0, that entry's move must vanish at 0 and be monotone in it, so
        that it can rest nowhere else.
        """
        for i in self.update.nonnegative_entries:
            if box[i] > 0:
                continue
            (move_at_zero,) = substitute([self.moves[i]], {self.update.state[i]: ZERO})
            if not (box[i].contains(0) and move_at_zero is ZERO and not slopes[i, i].contains(0)):
                return False
        return True

    def is_stable_on(self, piece: Piece) -> bool:
        """Return whether a piece has one rest state for each value of the setting, a stable one."""
        if not (piece.low < piece.high and min(piece.radii) > 0):
            return False
        low, high, centre = ball_of(piece.low), ball_of(piece.high), [*map(arb, piece.centre)]
        middle, half = (low + high) / 2, (high - low) / 2
        on_box, on_span = self.at(piece.box, piece.span), self.at(centre, piece.span)
        at_middle = self.at(centre, middle)
        if not (on_box and on_span and at_middle):
            return False
        move = at_middle.move + on_span.drift * half.union(-half)
        if not matrices.has_one_zero(move, on_box.slopes, piece.offsets):
            return False
        if not self.has_feasible_rest_in(piece.box, on_box.slopes):
            return False

        # The mean value theorem gives the rest state at the middle, and how fast it moves.
        offset = -on_box.slopes.solve(at_middle.move, nonstop=True)
        speeds = -on_box.slopes.solve(on_box.drift, nonstop=True)
        there = self.at([x + d for x, d in zip(centre, offset.entries(), strict=True)], middle)
        if not there:
            return False
        change = matrices.square(self._change([*piece.box, piece.span, *speeds.entries()]).outputs)
        factor, one = matrix_of(piece.factor), matrices.identity(self.size)
        inverse = matrices.inverse(factor)
        # A norm is convex, so the two ends stand for all between them.
        ends = (one + factor * (there.slopes + change * way) * inverse for way in (half, -half))
        return all(matrices.has_norm_under(end, arb(1)) for end in ends)

    def joins(self, first: Piece, second: Piece) -> bool:
        """Where they meet, the move is one-to-one across both boxes, so their rest state is one."""
        return first.high == second.low and self.is_one_to_one(
            first.box, second.box, ball_of(first.high)
        )

    def is_one_to_one(self, box: Sequence[Ball], other: Sequence[Ball], setting: Ball) -> bool:
        """Return whether, at one value of the setting, two boxes have one rest state at most."""
        both = self.at([a.union(b) for a, b in zip(box, other, strict=True)], setting)
        return bool(both and matrices.is_finite(matrices.inverse(both.slopes)))
