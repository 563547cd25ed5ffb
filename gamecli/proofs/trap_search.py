"""Guessing trapping regions round a cycle, in floats. `traps.certify` has the last word."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import ArrayLike

from gamecli.programs.nodes import ZERO, Node
from gamecli.programs.numeric import Floats
from gamecli.programs.numpy_printer import evaluate, on_floats
from gamecli.programs.program import Program, flatten
from gamecli.proofs.maps import Map
from gamecli.proofs.rewriting import linear_terms
from gamecli.proofs.traps import Ring, Trap, U, V, annulus, certify, motion, pierced_square

_ANGLES = np.radians(np.arange(360))
_TURNS = (0.4, 0.2, 0.1, 0.04, 0.015)  # of the step, in radians
_DEGREES = (2, 4, 6, 8, 10)


def find_trap(
    update: Map, orbit: Floats, period: float, centre: Floats, seconds: float
) -> Trap | None:
    """A certified trap round the orbit. `centre` should be a rest point that it encircles."""
    if update.size != 2 or len(update.state) not in (2, 4):
        return None
    deadline, size = time.monotonic() + seconds, np.ptp(orbit, axis=0).min()
    if not size > 0:
        return None
    x, y = (_rounded(value, size / 1000) for value in centre)
    search = _Search(update, (x, y), orbit - (x, y), period)
    with np.errstate(all="ignore"):
        for trap in itertools.chain(
            search.round_rings(2), search.round_rings(np.inf), search.polynomial_rings(deadline)
        ):
            if certify(update, trap, (deadline - time.monotonic()) * 0.8):
                return trap
    return None


def _rounded(value: float, precision: float) -> float:
    return round(float(value), -int(np.floor(np.log10(precision)))) + 0.0


@dataclass(frozen=True)
class _Search:
    update: Map
    centre: tuple[float, float]
    orbit: Floats  # about the centre
    period: float

    @cached_property
    def shift(self) -> float:
        """The multiple of the memory that, added to z, takes the memory out of the next step."""
        if not (memory := self.update.state[2:]):
            return 0.0
        push, kept = (linear_terms(self.update.following[i]).get(memory[0], 0) for i in (0, 2))
        return float(f"{float(push / (1 - kept)):.12g}") if abs(kept) < 1 else 0.0

    @cached_property
    def program(self) -> Program:
        return flatten([U, V, *self.update.state[2:]], motion(self.update, self.centre, self.shift))

    def moves(self, points: Floats, bound: float | None) -> tuple[Floats, Floats]:
        """Steps from the points for each extreme memory, (memories, 2, points); the next memory's size."""
        corners = [()] if bound is None else itertools.product((-bound, bound), repeat=2)
        outputs = np.array(
            [
                evaluate(self.program, np.vstack([points, *(m + 0 * points[0] for m in c)]))
                for c in corners
            ]
        )
        return outputs[:, :2], abs(outputs[:, 2:]).max(axis=(0, 1), initial=0)

    def memory_bound(self, points: Floats) -> float | None:
        """A bound that the memory keeps to from these points. It is inf if none is found."""
        if len(self.update.state) == 2:
            return None
        bound = 0.0
        for _ in range(30):
            if not np.isfinite(needed := self.moves(points, bound)[1].max()):
                break
            if needed <= bound / 1.03:
                return _rounded(bound, bound / 100)
            bound = 1.06 * needed
        return np.inf

    def round_rings(self, order: float) -> Iterator[Trap]:
        """A circle that every step crosses outwards, in a circle or square that they cross inwards."""
        inner = np.geomspace(1, 0.02, 40) * np.hypot(*self.orbit.T).min()
        found = []
        for radius in np.geomspace(1, 3, 60) * np.linalg.norm(self.orbit, order, axis=1).max():
            bound = self.memory_bound(_loops(np.linspace(0.2, 1, 5) * radius, order))
            if bound != np.inf and (margin := self._margins([radius], order, bound, -1)[0]) > 0:
                found.append((radius, bound, margin))
        clear = [f for f in found if f[2] >= max(margin for *_, margin in found) / 2]
        for radius, bound, _ in clear[:5:4]:
            margins = self._margins(inner, 2, bound, 1)
            if (best := np.nanmax(margins, initial=0)) > 0:
                hole = inner[np.argmax(margins >= best / 2)]
                shape = annulus if order == 2 else pierced_square
                ring = shape(self.centre, _rounded(hole, hole / 30), _rounded(radius, radius / 200))
                yield Trap(ring, self.shift, bound)

    def _margins(self, radii: ArrayLike, order: float, bound: float | None, side: int) -> Floats:
        """For each loop, the least part of a step that goes to that side: 1 is outwards."""
        points = _loops(radii, order)
        steps = self.moves(points, bound)[0]
        gain = np.linalg.norm(points + steps, order, axis=1) - np.linalg.norm(points, order, axis=0)
        margins = (side * gain / np.linalg.norm(steps, axis=1)).min(axis=0)
        return np.asarray(margins.reshape(-1, len(_ANGLES)).min(axis=1))

    def polynomial_rings(self, deadline: float) -> Iterator[Trap]:
        """Turning every step a little outwards gives a larger cycle, which true steps cross inwards.

        Each wall is a polynomial fitted to such a cycle.
        """
        fits: list[tuple[Floats, Floats]] = []
        scale = np.array([_rounded(1.5 * r, r / 10) for r in abs(self.orbit).max(axis=0)])
        for side in (-1, 1):
            guesses = (
                self._wall(side, turn, scale) for turn in _TURNS if time.monotonic() < deadline
            )
            if not (walls := [wall for wall in guesses if wall]):
                return
            fits.append(max(walls, key=lambda wall: wall[0])[1:])
        bound = self.memory_bound(np.hstack([curve for _, curve in fits]))
        if bound != np.inf:
            inner, outer = (table for table, _ in fits)
            walls = [_as_node(table, scale) for table in (inner, outer)]
            fields = {
                "shape": "polynomial ring",
                "centre": list(self.centre),
                "inner": None,
                "outer": None,
            }
            fields |= {"scale": scale.tolist(), "walls": [inner.tolist(), outer.tolist()]}
            yield Trap(Ring(self.centre, (scale[0], scale[1]), walls, fields), self.shift, bound)

    def _turned_cycle(self, turn: float, scale: Floats) -> Floats | None:
        step, memory = on_floats(self.program), [0.0] * (len(self.update.state) - 2)
        (u, v), (a, b), path = self.orbit[0].tolist(), scale.tolist(), []
        for _ in range(min(int(12 * self.period) + 3000, 100_000)):
            du, dv, *memory = step(u, v, *memory)
            u, v = u + du + turn * dv * a / b, v + dv - turn * du * b / a
            path.append((u, v))
        lap = np.array(path[-int(3 * self.period) - 600 :]).T
        unit = lap / scale[:, None]
        laps = abs(np.unwrap(np.arctan2(*unit))[-1] - np.arctan2(*unit[:, 0])) / (2 * np.pi)
        if not (laps > 1 and 0.02 < np.hypot(*unit).min() and abs(unit).max() < 0.95):
            return None
        return lap[:, np.random.default_rng(0).permutation(lap.shape[1])[:1500]]

    def _wall(self, side: int, turn: float, scale: Floats) -> tuple[float, Floats, Floats] | None:
        """Its merit, coefficients and curve. The wall is at most zero towards the cycle."""
        x, y = self.orbit.T
        spin = np.sign(np.sum(x * np.roll(y, -1) - y * np.roll(x, -1)))
        if (curve := self._turned_cycle(side * spin * turn, scale)) is None:
            return None
        bound = self.memory_bound(curve)
        points = curve / scale[:, None]
        step = self.moves(curve, bound and 0.0)[0][0] / scale[:, None]
        lengths = np.hypot(*step)
        grid = np.mgrid[-1:1:61j, -1:1:61j].reshape(2, -1)
        # Near the curve the wall should measure distance, and far from it only keep its sign.
        angles, radii = np.arctan2(*points), np.hypot(*points)
        beyond = side * np.sign(
            np.hypot(*grid) - np.interp(np.arctan2(*grid), angles, radii, period=2 * np.pi)
        )
        distance = np.hypot(*(grid[:, :, None] - points[:, None, ::4])).min(axis=1)
        for degree in _DEGREES:
            used = np.add.outer(*[np.arange(degree + 1)] * 2) <= degree
            here, there, around = (
                polynomial.polyvander2d(*p, [degree] * 2)[:, used.ravel()]
                for p in (points, points + step, grid)
            )
            rows = np.vstack([here * 10, (there - here) / lengths[:, None], 0.3 * around])
            targets = np.concatenate([0 * lengths, 0 * lengths - turn, 0.3 * beyond * distance])
            table = np.zeros(used.shape)
            table[used] = np.round(np.linalg.lstsq(np.nan_to_num(rows), targets)[0], 5)
            if (margin := self._wall_margin(table, scale, bound)) > turn / 5:
                return margin / degree**2, table + 0.0, curve
        return None

    def _wall_margin(self, table: Floats, scale: Floats, bound: float | None) -> float:
        """The least fall of the wall along a step from it, for each unit of the step's length."""
        grid = np.mgrid[-1:1:201j, -1:1:201j]
        heights, crossings = polynomial.polyval2d(*grid, table), []
        for p, h in ((grid, heights), (grid.swapaxes(1, 2), heights.T)):
            at = h[1:] * h[:-1] <= 0
            part = h[:-1][at] / (h[:-1][at] - h[1:][at])
            crossings.append(p[:, :-1][:, at] * (1 - part) + p[:, 1:][:, at] * part)
        points = np.hstack(crossings)
        if not points.size or abs(points).max() > 0.98 or bound == np.inf:
            return -1.0
        steps = self.moves(points * scale[:, None], bound)[0] / scale[:, None]
        falls = (
            polynomial.polyval2d(*points, table) - polynomial.polyval2d(*(points + s), table)
            for s in steps
        )
        return float(min((fall / np.hypot(*s)).min() for fall, s in zip(falls, steps, strict=True)))


def _loops(radii: ArrayLike, order: float) -> Floats:
    """Points round circles, or for order inf, squares."""
    unit = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
    return np.kron(np.asarray(radii, float), unit / np.linalg.norm(unit, order, axis=0))


def _as_node(table: Floats, scale: Floats) -> Node:
    """By Horner's rule."""
    total = ZERO
    for row in table[::-1]:
        inner = ZERO
        for coefficient in row[::-1]:
            inner = inner * (V / scale[1]) + coefficient
        total = total * (U / scale[0]) + inner
    return total
