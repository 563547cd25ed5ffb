"""Following a rest state as a setting changes, in steps that prove it unique and continuous.

Each step is the interval Newton method: if the Newton step from a box's centre stays inside the
box, for every mean of the Jacobians there, the box has exactly one rest state. That holds across
kinks too, but not across jumps.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from flint import arb

from gamecli.certificates.needs import NotShown
from gamecli.certificates.numbers import ball_of, node_of
from gamecli.certificates.on_games.intervals import Branch
from gamecli.exact.balls import Ball, enclosed, exact
from gamecli.exact.matrices import Matrix
from gamecli.programs.ir.nodes import Node

_MOST_TRIES, _MOST_HALVINGS = 20_000, 40  # of steps along a branch
_WIDENINGS, _NARROWINGS = 4, 5  # of a box, in one step


class _Stretch(NamedTuple):
    """One step along a branch: for each value of the setting, the box has one rest state."""

    box: list[Ball]
    slopes: list[Matrix]  # which hold the move's Jacobians on it


def followed(
    branch: Branch,
    state: list[Ball],
    start: Node,
    end: float,
    accepts: Callable[[Matrix], bool] = lambda slopes: True,
) -> list[Ball]:
    """Return a tight box round the rest state at `end`, from one round the rest state at `start`.

    Each step is shortened until `accepts` takes the enclosures of the move's Jacobian on it.
    """
    (origin,) = enclosed([start])
    width = ball_of(end) - origin
    done, part = Fraction(0), Fraction(1)
    for _ in range(_MOST_TRIES):
        if done == 1 or start is node_of(end):
            return state
        part = min(part, 1 - done)
        here, there = (origin + width * exact(x) for x in (done, done + part))
        stretch = _stretch(branch, state, here.union(there))
        if stretch and all(map(accepts, stretch.slopes)):
            state, done, part = _narrowed(branch, stretch.box, there), done + part, 2 * part
        elif (part := part / 2) < Fraction(1, 2**_MOST_HALVINGS):
            break
    raise NotShown("the rest point could not be followed that far")


def _stretch(branch: Branch, state: list[Ball], span: Ball) -> _Stretch | None:
    """Return a box that holds a state's box, and one rest state for each value in the span."""
    box = state
    for _ in range(_WIDENINGS + 1):
        slopes = branch.mean_slopes(box, span)
        if not (slopes and (reached := _newton_step(branch, state, slopes, span))):
            return None
        if all(a.contains_interior(b) for a, b in zip(box, reached, strict=True)):
            is_feasible = all(branch.has_feasible_rest_in(box, matrix) for matrix in slopes)
            return _Stretch(box, slopes) if is_feasible else None
        box = [_widened(a.union(b)) for a, b in zip(reached, state, strict=True)]
    return None


def _narrowed(branch: Branch, box: list[Ball], setting: Ball) -> list[Ball]:
    """Return a smaller box round the one rest state that a box has at this value."""
    for _ in range(_NARROWINGS):
        slopes = branch.mean_slopes(box, setting)
        if not (slopes and (reached := _newton_step(branch, box, slopes, setting))):
            break
        box = [a.intersection(b) for a, b in zip(box, reached, strict=True)]
    return box


def _newton_step(
    branch: Branch, box: list[Ball], slopes: list[Matrix], setting: Ball
) -> list[Ball] | None:
    """Return where Newton's step from a box's centre may lead, if all the slopes are regular."""
    centre = [x.mid() for x in box]
    if not (at_centre := branch.at(centre, setting, must_be_smooth=False)):
        return None
    steps = (matrix.solve(at_centre.move, nonstop=True).entries() for matrix in slopes)
    offsets = [reduce(arb.union, entry) for entry in zip(*steps, strict=True)]
    if not all(offset.is_finite() for offset in offsets):
        return None
    return [x - offset for x, offset in zip(centre, offsets, strict=True)]


def _widened(ball: Ball) -> Ball:
    return ball + arb(0, ball.rad() / 2 + 2.0**-150 * (1 + abs(ball)).upper())
