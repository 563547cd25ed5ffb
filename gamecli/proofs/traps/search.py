"""Guessing trapping regions round a cycle. `traps.certify` has the last word."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from gamecli import deadline
from gamecli.certificates.maps import Map
from gamecli.certificates.on_games.traps import Trap, annulus, certify, pierced_square
from gamecli.numeric import Floats
from gamecli.proofs.traps.fitted_walls import polynomial_rings
from gamecli.proofs.traps.sampling import Sampler, rounded

_ANGLES = np.radians(np.arange(360))
_CIRCLE, _SQUARE = 2, np.inf  # as orders of a norm


def find_trap(update: Map, orbit: Floats, period: float, centre: Floats) -> Trap | None:
    """A certified trap round the orbit. `centre` should be a rest point that it encircles."""
    size = np.ptp(orbit, axis=0).min()
    if update.size != 2 or len(update.state) not in (2, 4) or not size > 0:
        return None
    x, y = (rounded(value, size / 1000) for value in centre)
    sampler = Sampler(update, (x, y), orbit - (x, y), period)
    guesses = (
        _round_rings(sampler, _CIRCLE),
        _round_rings(sampler, _SQUARE),
        polynomial_rings(sampler),
    )
    with np.errstate(all="ignore"):
        for trap in itertools.chain(*guesses):
            if certify(update, trap, deadline.left() * 0.8):
                return trap
    return None


def _round_rings(sampler: Sampler, order: float) -> Iterator[Trap]:
    """A circle that every step crosses outwards, in a circle or square that they cross inwards."""
    found = []
    for radius in np.geomspace(1, 3, 60) * np.linalg.norm(sampler.orbit, order, axis=1).max():
        bound = sampler.memory_bound(_loops(np.linspace(0.2, 1, 5) * radius, order))
        if bound != np.inf and (margin := _margins(sampler, [radius], order, bound, -1)[0]) > 0:
            found.append((radius, bound, margin))
    clear = [f for f in found if f[2] >= max(margin for *_, margin in found) / 2]
    holes = np.geomspace(1, 0.02, 40) * np.hypot(*sampler.orbit.T).min()
    shape = annulus if order == _CIRCLE else pierced_square
    for radius, bound, _ in clear[2:7:4] or clear[:1]:
        margins = _margins(sampler, holes, _CIRCLE, bound, 1)
        if (best := np.nanmax(margins, initial=0)) > 0:
            # Not the nearest to the cycle, since a wall with room on both sides is quick to prove.
            good = np.flatnonzero(margins >= best / 2)
            hole = holes[good[1] if len(good) > 2 and good[2] == good[0] + 2 else good[0]]
            ring = shape(sampler.centre, rounded(hole, hole / 30), rounded(radius, radius / 200))
            yield Trap(ring, sampler.shift, bound)


def _margins(
    sampler: Sampler, radii: ArrayLike, order: float, bound: float | None, side: int
) -> Floats:
    """For each loop, the least part of a step that goes to that side: 1 is outwards."""
    points = _loops(radii, order)
    steps = sampler.steps(points, bound)
    gain = np.linalg.norm(points + steps, order, axis=1) - np.linalg.norm(points, order, axis=0)
    margins = (side * gain / np.linalg.norm(steps, axis=1)).min(axis=0)
    return np.asarray(margins.reshape(-1, len(_ANGLES)).min(axis=1))


def _loops(radii: ArrayLike, order: float) -> Floats:
    unit = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
    return np.kron(np.asarray(radii, float), unit / np.linalg.norm(unit, order, axis=0))
