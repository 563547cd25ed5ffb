"""The neighbourhood of an attractor, in which a lane can stop because its fate is known."""

from dataclasses import dataclass

import numpy as np

from gamecli.engine import Engine, State
from gamecli.outcomes.attractors import Attractors
from gamecli.programs.numeric import Floats, Mask

# Radii, for each row of the state: a part of the orbit's range, or of the way travelled to a point.
ORBIT_RADIUS = 0.01
POINT_RADIUS = 0.001
_LEAST_RANGE = 1e-3  # of the way travelled, for a row that the orbit leaves nearly still
_CLEAR_OF_MIDDLE = 0.1  # of the way to the middle of a thin orbit, where something else may attract
_SMALLEST_RADIUS = 1e-290
_SAMPLES = 1024
_PROBES, _PROBE_DISTANCES = 32, (4, -4, 1, -0.25)  # random directions; and in radii
_BACK_AT_POINT = 1e-3  # of the radius
# A chattering orbit is not in its catchment at every step.
_LOOKS, _STEPS_BETWEEN_LOOKS = 8, 37
_MOST_SQUARES = 512


@dataclass(frozen=True)
class Catchment:
    """All states within distance 1 of a sample of the attractor, once each row is in `units`.

    A grid over the attractor's two longest directions names the nearest sample, so a test costs
    the same however many samples there are.
    """

    centre: Floats  # (rows, 1)
    units: Floats  # (rows, 1)
    samples: Floats  # (rows, samples), centred and in units
    to_grid: Floats  # (2, rows)
    nearest: np.ndarray[tuple[int, int], np.dtype[np.int16]]  # a sample for each square, or -1

    @staticmethod
    def around(states: Floats, units: Floats) -> "Catchment":
        centre = states.mean(axis=1, keepdims=True)
        samples = (states - centre) / units
        directions = np.resize(np.linalg.eigh(samples @ samples.T)[1].T[::-1], (2, len(states)))
        reach = abs(directions @ samples).max()
        squares_per_unit = min(2, _MOST_SQUARES / (2 * reach + 1))
        side = 2 * int(reach * squares_per_unit) + 10
        to_grid = directions * squares_per_unit
        places = (to_grid @ samples + side / 2)[:, :, None]
        squares = places.astype(int) + np.mgrid[-2:3, -2:3].reshape(2, 1, -1)
        order = np.argsort(-((squares + 0.5 - places) ** 2).sum(axis=0), axis=None, kind="stable")
        nearest = np.full((side, side), -1, np.int16)
        nearest[tuple(squares.reshape(2, -1)[:, order])] = order // squares.shape[2]
        return Catchment(centre, units, samples, to_grid, nearest)

    def contains(self, states: Floats, radius: float = 1) -> Mask:
        scaled = (states - self.centre) / self.units
        side = len(self.nearest)
        places = np.einsum("ij,jk->ik", self.to_grid, scaled) + side / 2
        row, column = np.fmin(np.fmax(places, 0), side - 1).astype(np.int32)
        sample = self.nearest.ravel().take(row * side + column)
        inside = sample >= 0
        offsets = scaled.compress(inside, axis=1) - self.samples.take(sample[inside], axis=1)
        inside[inside] = np.einsum("ij,ij->j", offsets, offsets) <= radius**2
        return np.asarray(inside)


def catchment_of(
    engine: Engine, attractor: Attractors, lane: State, travel: Floats, steps: int
) -> Catchment | None:
    """The catchment of the attractor that a lane ended on, if probes all round it come back."""
    if is_cycle := attractor.is_cycle[0]:
        every = int(attractor.period[0] // _SAMPLES) + 1
        states = engine.record(lane.copy(), _SAMPLES, every).phase[..., 0]
        ranges = np.maximum(np.ptp(states, axis=1, keepdims=True), _LEAST_RANGE * travel) + 1e-300
        hole = np.linalg.norm((states - states.mean(axis=1, keepdims=True)) / ranges, axis=0).min()
        units = ranges * min(ORBIT_RADIUS, _CLEAR_OF_MIDDLE * hole)
    else:
        states, units = lane.phase, POINT_RADIUS * travel
    if not (units > _SMALLEST_RADIUS).all():
        return None
    catchment = Catchment.around(states, units)

    rng = np.random.default_rng(0)
    directions = np.hstack([np.eye(len(states)), rng.standard_normal((len(states), _PROBES))])
    directions /= np.linalg.norm(directions, axis=0)
    offsets = np.hstack([distance * directions for distance in _PROBE_DISTANCES])
    probes = lane.take(np.zeros(offsets.shape[1], np.int64))
    probes.phase[:] = states[:, rng.integers(states.shape[1], size=len(probes))] + units * offsets
    engine.advance(probes, steps)
    returned = np.zeros(len(probes), bool)
    for _ in range(_LOOKS):
        returned |= catchment.contains(probes.phase, 1 if is_cycle else _BACK_AT_POINT)
        engine.advance(probes, _STEPS_BETWEEN_LOOKS)
    unbroken = probes.k == lane.k + steps + _LOOKS * _STEPS_BETWEEN_LOOKS
    return catchment if (returned & unbroken).all() else None
