"""Guessing a ring with polynomial walls, for a cycle that no circle fits.

Turning every step a little outwards gives a larger cycle, which the true steps cross inwards.
Each wall is a polynomial fitted to such a cycle, in coordinates that put the ring in [-1, 1]^2.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyval2d, polyvander2d

from gamecli import deadline
from gamecli.certificates.on_games.traps import Trap, polynomial_ring
from gamecli.numeric import Floats
from gamecli.programs.backends.numpy_printer import on_floats
from gamecli.proofs.traps.sampling import Sampler, rounded

_TURNS = (0.4, 0.2, 0.1, 0.04, 0.015)  # in radians
_DEGREES = (2, 4, 6, 8, 10)
_INNER, _OUTER = -1, 1


class _Fit(NamedTuple):
    merit: float  # how quickly it should certify
    table: Floats  # the coefficient of u^i v^j at [i, j]; the wall is negative towards the cycle


def polynomial_rings(sampler: Sampler) -> Iterator[Trap]:
    scale = np.array([rounded(1.5 * r, r / 10) for r in abs(sampler.orbit).max(axis=0)])
    fits = []
    for side in (_INNER, _OUTER):
        tries = (_fit(sampler, side, turn, scale) for turn in _TURNS)
        if not (found := [fit for fit in tries if fit]):
            return
        fits.append(max(found, key=lambda fit: fit.merit))
    grid = np.mgrid[-1:1:81j, -1:1:81j].reshape(2, -1)
    inside = np.all([polyval2d(grid[0], grid[1], fit.table) <= 0.02 for fit in fits], axis=0)
    if inside.any() and (bound := sampler.memory_bound(grid[:, inside] * scale[:, None])) != np.inf:
        tables = [fit.table.tolist() for fit in fits]
        yield Trap(polynomial_ring(sampler.centre, scale.tolist(), tables), sampler.shift, bound)


def _turned_cycle(sampler: Sampler, turn: float, scale: Floats) -> Floats | None:
    """Points of the cycle that clockwise-turned steps settle on, if it goes round the centre."""
    step, memory = on_floats(sampler.program), [0.0] * len(sampler.update.first_memory)
    (u, v), (a, b), path = sampler.orbit[0].tolist(), scale.tolist(), []
    for _ in range(min(int(12 * sampler.period) + 3000, 100_000)):
        deadline.check()
        du, dv, *memory = step(u, v, *memory)
        u, v = u + du + turn * dv * a / b, v + dv - turn * du * b / a
        path.append((u, v))
    laps = np.array(path[-int(3 * sampler.period) - 600 :]).T
    unit = laps / scale[:, None]
    winds = np.ptp(np.unwrap(np.arctan2(*unit))) > 2 * np.pi
    if not (winds and np.hypot(*unit).min() > 0.02 and abs(unit).max() < 0.95):
        return None
    return laps[:, np.random.default_rng(0).permutation(laps.shape[1])[:1500]]


def _fit(sampler: Sampler, side: int, turn: float, scale: Floats) -> _Fit | None:
    """The wall of the lowest degree that steps are seen to cross."""
    x, y = sampler.orbit.T
    spin = np.sign(np.sum(x * np.roll(y, -1) - y * np.roll(x, -1)))
    if (curve := _turned_cycle(sampler, side * spin * turn, scale)) is None:
        return None
    points = curve / scale[:, None]
    if (bound := sampler.memory_bound(curve)) == np.inf:
        return None
    step = sampler.steps(curve, bound).mean(axis=0) / scale[:, None]
    lengths = np.hypot(*step)
    # Near the curve the wall should measure distance, and far from it at least keep its sign.
    grid = np.mgrid[-1:1:61j, -1:1:61j].reshape(2, -1)
    radii = np.interp(np.arctan2(*grid), np.arctan2(*points), np.hypot(*points), period=2 * np.pi)
    distance = np.hypot(*(grid[:, :, None] - points[:, None, ::4])).min(axis=1)
    distance *= side * np.sign(np.hypot(*grid) - radii)
    for degree in _DEGREES:
        used = np.add.outer(np.arange(degree + 1), np.arange(degree + 1)) <= degree
        here, there, around = (
            polyvander2d(p[0], p[1], [degree, degree])[:, used.ravel()]
            for p in (points, points + step, grid)
        )
        rows = np.vstack([10 * here, (there - here) / lengths[:, None], 0.3 * around])
        targets = np.concatenate([0 * lengths, 0 * lengths - turn, 0.3 * distance])
        table = np.zeros(used.shape)
        table[used] = np.round(np.linalg.lstsq(np.nan_to_num(rows), targets)[0], 5) + 0.0
        if (margin := _margin(sampler, table, scale, bound)) > turn / 5:
            return _Fit(margin / degree**2, table)
    return None


def _margin(sampler: Sampler, table: Floats, scale: Floats, bound: float | None) -> float:
    """The least fall of the wall along a step from it, for each unit of the step's length."""

    def height(points: Floats) -> Floats:
        return np.asarray(polyval2d(points[0], points[1], table))

    grid, crossings = np.mgrid[-1:1:201j, -1:1:201j], []
    for p in (grid, grid.swapaxes(1, 2)):
        h = height(p)
        at = h[1:] * h[:-1] <= 0
        part = h[:-1][at] / (h[:-1][at] - h[1:][at])
        crossings.append(p[:, :-1][:, at] * (1 - part) + p[:, 1:][:, at] * part)
    points = np.hstack(crossings)
    if not points.size or abs(points).max() > 0.98:
        return -1.0
    steps = sampler.steps(points * scale[:, None], bound) / scale[:, None]
    return float(np.min([(height(points) - height(points + s)) / np.hypot(*s) for s in steps]))
