"""Every zero of a piecewise smooth map in a box, by bisection and Krawczyk's test."""

import math
from collections import deque
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat

from gamecli import deadline
from gamecli.exact import matrices
from gamecli.exact.balls import Ball, Branches, Enclosure, between, exact
from gamecli.exact.ranges import Range, above, below, ends, halves
from gamecli.exact.rewriting import exact_form, knowing, on_branches
from gamecli.numeric import Floats
from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.programs.ir.nodes import ZERO, Node, constant
from gamecli.programs.passes.derivatives import partials_of
from gamecli.programs.passes.flattening import flatten
from gamecli.proofs.points.zeros import Root, Zeros, exact_region

_TINY = 2.0**-150  # the relative radius of the box in which a root is shown to be alone
_MOST_BOXES = 500_000
_MOST_DEGENERATE = 8
_SECONDS_ONCE_INCOMPLETE = 2


class _Task(NamedTuple):
    box: list[Range]
    assume: Branches
    depth: int


def find_zeros(
    functions: Sequence[Node], variables: Sequence[Node], region: Sequence[Range], seconds: float
) -> Zeros:
    """The zeros in the closed box. There must be as many functions as variables."""
    zeros = Zeros([], [list(region)])
    with deadline.at_most(seconds), np.errstate(all="ignore"):
        search = _Search(functions, variables, region, zeros)
        search.try_guesses()
        search.cover()
    return zeros


def _contains(outer: Sequence[Ball], inner: Sequence[Ball]) -> bool:
    return all(a.contains_interior(b) for a, b in zip(outer, inner, strict=True))


class _Search:
    def __init__(
        self,
        functions: Sequence[Node],
        variables: Sequence[Node],
        region: Sequence[Range],
        zeros: Zeros,
    ) -> None:
        self.variables, self.zeros, self.size = list(variables), zeros, len(variables)
        self.functions = exact_form(functions)
        self.slopes = partials_of(self.functions, variables)
        self.values = Enclosure(variables, self.functions)
        self.with_slopes = Enclosure(variables, [*self.functions, *self.slopes])
        # One step outwards takes in an end such as 0.1, which no float equals.
        self.region = [(below(low), above(high)) for low, high in region]
        self.widths = [high - low for low, high in self.region]
        self.wanted = exact_region(region)
        self.known: list[Root] = []  # those just outside the region too

    def try_guesses(self) -> None:
        """Certifies what Newton's method finds in floats, so a search cut short still has roots."""
        program = flatten(self.variables, [*self.functions, *self.slopes])
        low, high = np.array(self.region).T
        count = int(np.clip(3e7 // (program.cost + self.size**3), 4, 200))
        spread = np.random.default_rng(0).uniform(-0.5, 0.5, (count, self.size))
        points = (low + high) / 2 + spread * (high - low) * np.geomspace(0.01, 1, count)[:, None]
        enough = deadline.left() / 2
        for _ in range(80):
            values = np.nan_to_num(evaluate(program, points.T).T, posinf=0, neginf=0)
            slopes = values[:, self.size :].reshape(-1, self.size, self.size)
            step = (np.linalg.pinv(slopes) @ values[:, : self.size, None])[..., 0]
            points = np.clip(np.nan_to_num(points - step), 2 * low - high, 2 * high - low)
            if deadline.left() < enough or (abs(step) <= 1e-13 * (high - low)).all():
                break
        near = (abs(step) <= 1e-4 * (high - low)).all(axis=1)
        first = np.unique(np.round(points[near] / (high - low), 7), axis=0, return_index=True)[1]
        degenerate = 0
        for guess in points[near][np.sort(first)]:
            centre = [arb(x) for x in guess]
            if self._settle(centre, self.values(centre).decided, None):
                continue
            simple = self._simple_root(guess)
            if simple and degenerate < _MOST_DEGENERATE and self._is_new(simple):
                self._list(simple)
                degenerate += 1
                if not self.values([x + arb(0, _TINY) for x in simple.balls]).open:
                    deadline.shorten(_SECONDS_ONCE_INCOMPLETE)  # smooth but singular

    def cover(self) -> None:
        """Shows of each part of the region that it holds no zero, or just one that is known."""
        tasks = deque([_Task(self.region, {}, 0)])
        self.zeros.unresolved = []
        try:
            while tasks and len(tasks) < _MOST_BOXES:
                tasks += self._examine(tasks[0])
                tasks.popleft()
        finally:
            self.zeros.unresolved += [task.box for task in tasks]

    def _list(self, root: Root) -> None:
        self.known.append(root)
        self.zeros.add(root, self.wanted)

    def _examine(self, task: _Task) -> list[_Task]:
        box = [between(*span) for span in task.box]
        values = self.values(box, task.assume)
        if values.is_empty or values.has_no_zero():
            return []
        if forks := values.open:
            if len(forks) > 3 and task.depth < 6 * self.size:
                return self._halves(task, None)
            return [task._replace(assume={**task.assume, forks[0]: way}) for way in (True, False)]

        # From here on the map is one smooth formula. Widening takes in a root that is on a cut.
        branches = {**values.decided, **task.assume}
        centre = [ball.mid() for ball in box]
        wide = [c + arb(0, 1.125 * ball.rad()) for c, ball in zip(centre, box, strict=True)]
        on_wide = self.with_slopes(wide, branches, extend=True)
        if on_wide.open or not on_wide.is_finite:
            return self._halves(task, None)
        slopes = matrices.square(on_wide.outputs[self.size :])
        at_centre = arb_mat(self.size, 1, self.values(centre, branches, extend=True).outputs)
        offsets = arb_mat([[ball - c] for ball, c in zip(box, centre, strict=True)])
        if any(value > 0 or value < 0 for value in (at_centre + slopes * offsets).entries()):
            return []
        if not matrices.is_finite(inverse := matrices.inverse(slopes.mid()).mid()):
            return self._halves(task, slopes)
        contraction = matrices.identity(self.size) - inverse * slopes
        moves = (contraction * offsets - inverse * at_centre).entries()
        narrowed = []
        for c, move, (low, high) in zip(centre, moves, task.box, strict=True):
            a, b = ends(c + move) if move.is_finite() else (low, high)
            if a > high or b < low:
                return []
            margin = (high - low) / 16  # so that the next widening is not lost in rounding
            narrowed.append((max(a - margin, low), min(b + margin, high)))
        is_injective = all(
            spread.rad() + abs(spread.mid()) < ball.rad()
            for spread, ball in zip((contraction * offsets).entries(), box, strict=True)
        )
        if is_injective and self._settle(centre, branches, wide):
            return []
        return self._halves(task._replace(box=narrowed), slopes)

    def _halves(self, task: _Task, slopes: matrices.Matrix | None) -> list[_Task]:
        """Cuts the side that matters most, unless it is too short to cut."""
        widths = np.array([high - low for low, high in task.box])
        shortest = [
            4e-16 * max(-low, high, 1e-9 * w)
            for (low, high), w in zip(task.box, self.widths, strict=True)
        ]
        weights = widths / self.widths
        if slopes is not None and task.depth % 3:
            smear = matrices.sizes(slopes) * widths
            weights = np.nan_to_num(smear / smear.sum(axis=1, keepdims=True)).sum(axis=0) + 1e-9
        side = int(np.argmax(weights * (widths > shortest)))
        if widths[side] <= shortest[side]:
            self.zeros.unresolved.append(task.box)
            deadline.shorten(_SECONDS_ONCE_INCOMPLETE)
            return []
        return [_Task(half, task.assume, task.depth + 1) for half in halves(task.box, side)]

    def _settle(self, start: list[Ball], branches: Branches, within: list[Ball] | None) -> bool:
        """Finds a zero of these branches' formulas, within a box if one is given.

        True if it then knows whether that is a zero of the map itself, and has it listed if so.
        """
        if (found := self._newton(start, branches)) is None:
            return False
        balls, around = found
        if within and not _contains(within, balls):
            return False
        own = self.values(around)
        point = tuple(_simple_near(ball) for ball in balls)
        is_exact = _contains(around, [*map(exact, point)]) and self._vanishes(
            on_branches(self.functions, branches), point
        )
        if is_exact:
            balls = [*map(exact, point)]
        if self.values(around, branches, extend=True).is_empty:
            return True
        if (
            own.is_finite
            and not own.open
            and all(branches.get(c) is t for c, t in own.decided.items())
        ):
            root = Root(balls, point if is_exact else None, around)
        elif not is_exact:
            return False
        elif self._vanishes(self.functions, point) and self.values(balls).is_finite:
            root = Root(balls, point)
        else:
            return self.values(balls).has_no_zero()
        if is_new := self._is_new(root):
            self._list(root)
        return is_new is not None

    def _newton(
        self, point: list[Ball], branches: Branches
    ) -> tuple[list[Ball], list[Ball]] | None:
        """A tight enclosure of a zero, and a box round it with no other, by Krawczyk's test."""
        for _ in range(12):
            values = self.with_slopes(point, branches, extend=True).outputs
            slopes = matrices.square(values[self.size :]).mid()
            inverse = matrices.inverse(slopes).mid()
            steps = (inverse * arb_mat(self.size, 1, values[: self.size])).entries()
            if not all(step.is_finite() for step in steps):
                return None
            radii = [
                _TINY * max(abs(float(x)), 1e-6 * w)
                for x, w in zip(point, self.widths, strict=True)
            ]
            if not all(map(math.isfinite, radii)):
                return None
            if all(
                abs(step) < radius * 2.0**-40 for step, radius in zip(steps, radii, strict=True)
            ):
                break
            point = [(x - step).mid() for x, step in zip(point, steps, strict=True)]
        else:
            return None
        offsets = [arb(0, radius) for radius in radii]
        around = [x + offset for x, offset in zip(point, offsets, strict=True)]
        on_box = self.with_slopes(around, branches, extend=True)
        contraction = matrices.identity(self.size) - inverse * matrices.square(
            on_box.outputs[self.size :]
        )
        spread = (
            contraction * arb_mat([[b - x] for b, x in zip(around, point, strict=True)])
        ).entries()
        balls = [x - step + s for x, step, s in zip(point, steps, spread, strict=True)]
        is_proved = on_box.is_finite and not on_box.open and all(ball.is_finite() for ball in balls)
        return (balls, around) if is_proved and _contains(around, balls) else None

    def _vanishes(self, functions: Sequence[Node], point: Sequence[Fraction]) -> bool:
        values = dict(zip(self.variables, map(constant, point), strict=True))
        return all(value is ZERO for value in knowing(functions, values))

    def _simple_root(self, guess: Floats) -> Root | None:
        """A rational point near the guess at which the map is exactly zero."""
        for denominator in (1, 12, 100, 10_000):
            point = tuple(Fraction(x).limit_denominator(denominator) for x in guess)
            balls = [*map(exact, point)]
            if not self.values(balls).has_no_zero() and self._vanishes(self.functions, point):
                return Root(balls, point) if self.values(balls).is_finite else None
        return None

    def _is_new(self, root: Root) -> bool | None:
        for known in self.known:
            if all(a.overlaps(b) for a, b in zip(known.balls, root.balls, strict=True)):
                if (root.exact and root.exact == known.exact) or (
                    known.alone_in and _contains(known.alone_in, root.balls)
                ):
                    return False
                return None
        return True


def _simple_near(ball: Ball) -> Fraction:
    mantissa, exponent = ball.mid().man_exp()
    if exponent < -2000:
        return Fraction(0)
    return (int(mantissa) * Fraction(2) ** int(exponent)).limit_denominator(10**18)
