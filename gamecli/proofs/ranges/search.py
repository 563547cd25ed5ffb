"""Following a rest state as one setting moves, and proving the stretches where it is stable."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from flint import arb

from gamecli import deadline
from gamecli.certificates.numbers import ball_of
from gamecli.certificates.on_games.intervals import Branch, Piece
from gamecli.exact import matrices
from gamecli.numeric import Floats
from gamecli.programs.backends.numpy_printer import on_floats
from gamecli.programs.passes.flattening import flatten
from gamecli.proofs.forms import contracting_factors

_SAMPLES = 600
_NEWTON_STEPS, _BISECTIONS = 12, 26
# As parts of an interval: how near to a true end a proof goes, and must go to name it.
_NEAR_END, _NAMED_END = 1e-6, 2e-3
_MOST_PIECES, _MOST_RESTARTS = 2000, 4
_TIME_A_SIDE = 0.45  # as a part of the time that is left
_SINGULAR = 1e-4  # a determinant that has fallen to this part of itself counts as 0
_NEUTRAL = 1e-13


class Rest(NamedTuple):
    setting: float
    state: Floats
    speed: Floats  # of the state, as the setting moves
    change: Floats  # the step's Jacobian, less the identity
    multiplier: complex  # the largest
    growth: float  # of the square of its modulus

    @property
    def is_stable(self) -> bool:
        return bool(self.growth < -_NEUTRAL * abs(self.change).max())


@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    ends: tuple[str, str]
    pieces: list[Piece]


class Follower:
    def __init__(self, branch: Branch, low: float, high: float) -> None:
        self.branch, self.low, self.high = branch, low, high
        nodes = [*self.branch.moves, *self.branch.drift, *self.branch.slopes]
        self._values = on_floats(flatten(branch.inputs, nodes))

    def curve(self, state: Floats, setting: float) -> list[Rest] | None:
        """From this rest state, across the range, with points on both sides of each change."""
        first = self._newton(state, setting)
        if not first or abs(first.state - state).max() > 1e-8 * (1 + abs(state).max()):
            return None
        if not self.branch.at(
            [arb(x, 1e-13 * abs(x) + 1e-200) for x in first.state], ball_of(setting)
        ):
            return None
        width = self.high - self.low
        grid = np.r_[
            np.linspace(self.low, self.high, _SAMPLES),
            self.low + width * np.geomspace(1e-6, 0.01, 60),
        ]
        grid = np.unique(
            np.r_[grid, np.linspace(setting, np.clip(setting, self.low, self.high), 50)]
        )
        down, up = (
            self._follow(first, own) for own in (grid[grid < setting][::-1], grid[grid > setting])
        )
        rests = [
            rest for rest in (*down[::-1], first, *up) if self.low <= rest.setting <= self.high
        ]
        return sorted([*rests, *self._at_changes(rests)], key=lambda rest: rest.setting)

    def intervals(self, curve: list[Rest]) -> Iterator[Interval]:
        """Yield an interval for each stretch of the curve that is proved to be stable."""
        for is_stable, stretch in itertools.groupby(curve, lambda rest: rest.is_stable):
            if is_stable and (rests := list(stretch))[0].setting < rests[-1].setting:
                ends = self._end(rests[0], self.low), self._end(rests[-1], self.high)
                yield from self._proved(rests, ends)

    def _newton(self, state: Floats, setting: float) -> Rest | None:
        deadline.check()
        size = len(state)
        for _ in range(_NEWTON_STEPS):
            values = np.array(self._values(*state.tolist(), float(setting)), float)
            if not np.isfinite(values).all():
                return None
            change = values[2 * size :].reshape(size, size)
            step, speed = -np.linalg.lstsq(change, values[: 2 * size].reshape(2, -1).T, 1e-15)[0].T
            if abs(step).max() <= 1e-11 * (1 + abs(state).max()) >= abs(values[:size]).max():
                shifts = np.linalg.eigvals(change)
                growths = 2 * shifts.real + abs(shifts) ** 2
                return Rest(
                    float(setting),
                    state + step,
                    speed,
                    change,
                    1 + shifts[growths.argmax()],
                    growths.max(),
                )
            state = state + step
        return None

    def _from(self, rest: Rest, setting: float) -> Rest | None:
        """On the same branch, if one short step along it gets there."""
        guess = rest.state + rest.speed * (setting - rest.setting)
        if not (found := self._newton(guess, setting)):
            return None
        allowed = 0.5 * abs(guess - rest.state).max() + 1e-4 * (1 + abs(rest.state).max())
        return found if abs(found.state - guess).max() <= allowed else None

    def _has_hopped(self, rest: Rest, following: Rest) -> bool:
        """Return whether a step went over to another branch, which only passes near to this one.

        The Jacobian's determinant then changes sign. At a true crossing it does so too, but there
        it passes through 0.
        """
        first, end = np.linalg.det(rest.change), following.setting
        if first * np.linalg.det(following.change) >= 0:
            return False
        for _ in range(_BISECTIONS):
            setting = (rest.setting + end) / 2
            middle = self._from(rest, setting)
            share = np.linalg.det(middle.change) / first if middle else -1
            if abs(share) < _SINGULAR:
                return False
            if middle and share > 0:
                rest = middle
            else:
                end = setting
        return True

    def _follow(self, rest: Rest, settings: Floats) -> list[Rest]:
        """It ends early where the branch does."""
        found: list[Rest] = []
        for target in settings.tolist():
            step = target - rest.setting
            while rest.setting != target:
                if abs(step) < 1e-12 * (self.high - self.low):
                    return found
                following = self._from(
                    rest, target if abs(step) >= abs(target - rest.setting) else rest.setting + step
                )
                if following and self._has_hopped(rest, following):
                    following = None
                rest, step = following or rest, step * (2 if following else 0.25)
                found += [rest] * bool(following)
        return found

    def _at_changes(self, rests: list[Rest]) -> list[Rest]:
        more = []
        for a, b, c in zip(rests, rests[1:], rests[2:], strict=False):
            # A stable stretch, or a gap in one, may hide between samples.
            if abs(b.growth) < min(abs(a.growth), abs(c.growth)) / 1.5:
                more += self._follow(a, np.linspace(a.setting, c.setting, 40)[1:-1])
        for a, b in itertools.pairwise(sorted([*rests, *more], key=lambda rest: rest.setting)):
            for _ in range(_BISECTIONS if a.is_stable != b.is_stable else 0):
                if middle := self._from(a, (a.setting + b.setting) / 2):
                    a, b = (middle, b) if middle.is_stable == a.is_stable else (a, middle)
            more += [a, b]
        return list({rest.setting: rest for rest in more}.values())

    def _end(self, rest: Rest, asked: float) -> str:
        if abs(rest.setting - asked) <= 1e-7 * (self.high - self.low):
            return "range"
        if rest.growth < -1e-4 * abs(rest.change).max():
            return "unknown"
        if abs(rest.multiplier.imag) > 1e-6 * abs(rest.multiplier - 1) + 1e-12:
            return "neimark-sacker"
        return "flip" if rest.multiplier.real < 0 else "fold"

    def _proved(
        self, rests: list[Rest], ends: tuple[str, str], restarts: int = 0
    ) -> Iterator[Interval]:
        """Outwards from the middle. Past a place that it cannot cross, it begins again."""
        low, high = rests[0].setting, rests[-1].setting
        unit = 10.0 ** math.floor(math.log10(_NEAR_END * (high - low)))
        digits = 1 - round(math.log10(unit))
        targets = (
            low
            if low == self.low and rests[0].growth < -1e-9
            else round((math.floor(low / unit) + 2) * unit, digits),
            high
            if high == self.high and rests[-1].growth < -1e-9
            else round((math.ceil(high / unit) - 2) * unit, digits),
        )
        middle = round((low + high) / 2, digits)
        below: list[Piece] = []
        above: list[Piece] = []
        for side, target in zip((below, above), targets, strict=True):
            # Pieces shrink without end near some bifurcations, so a side keeps what it has in time.
            with deadline.at_most(deadline.left() * _TIME_A_SIDE):
                for piece in self._march(rests, middle, target, unit / 10, digits + 2):
                    side.append(piece)
        pieces = [*below[::-1], *above]
        if below and above and not self.branch.joins(below[0], above[0]):
            pieces = above
        a, b = (pieces[0].low, pieces[-1].high) if pieces else (middle, middle)
        is_near = a - low <= _NAMED_END * (high - low), high - b <= _NAMED_END * (high - low)
        names = ends[0] if is_near[0] else "unknown", ends[1] if is_near[1] else "unknown"
        if pieces:
            yield Interval(a, b, names, pieces)
        before, after = [r for r in rests if r.setting < a], [r for r in rests if r.setting > b]
        if restarts < _MOST_RESTARTS and not is_near[0] and len(before) > 3:
            yield from self._proved(before, (ends[0], "unknown"), restarts + 2)
        if restarts < _MOST_RESTARTS and not is_near[1] and len(after) > 3:
            yield from self._proved(after, ("unknown", ends[1]), restarts + 2)

    def _march(
        self, rests: list[Rest], here: float, target: float, least: float, digits: int
    ) -> Iterator[Piece]:
        """Yield proved pieces that join, from one value of the setting towards another."""
        pieces: list[Piece] = []
        step = target - here
        while here != target and abs(step) >= least and len(pieces) < _MOST_PIECES:
            there = target if abs(step) >= abs(target - here) else round(here + step, digits)
            piece = self._piece(rests, min(here, there), max(here, there))
            if piece and (
                not pieces or self.branch.joins(*sorted([pieces[-1], piece], key=lambda p: p.low))
            ):
                pieces.append(piece)
                yield piece
                here, step = there, 1.5 * (there - here)
            else:
                step = (there - here) / 2

    def _piece(self, rests: list[Rest], low: float, high: float) -> Piece | None:
        middle = (low + high) / 2
        nearest = min(rests, key=lambda rest: abs(rest.setting - middle))
        *_, rest = nearest, *self._follow(nearest, np.array([middle]))
        own = self.branch.at([*map(arb, rest.state)], ball_of(low).union(ball_of(high)))
        if not (own and rest.is_stable):
            return None
        reach = (
            abs(np.linalg.pinv(rest.change)) @ matrices.sizes(own.drift)[:, 0] * (high - low) / 2
        )
        radii = 2 * reach + reach.max() / 2 + 1e-12 * (1 + abs(rest.state).max())
        piece = Piece(low, high, rest.state.tolist(), [float(f"{r:.2g}") for r in radii], [])
        pieces = (
            replace(piece, factor=factor.tolist()) for factor in contracting_factors(rest.change)
        )
        return next(filter(self.branch.is_stable_on, pieces), None)
