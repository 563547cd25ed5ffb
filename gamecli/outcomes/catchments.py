"""The neighbourhood of an attractor, in which a lane can stop because its outcome is known."""

from dataclasses import dataclass, replace

import numpy as np

from gamecli.engine import Engine, State
from gamecli.games.periodic import PeriodicVariables
from gamecli.labels import Outcome
from gamecli.numeric import Floats, Indices, Mask
from gamecli.outcomes.attractors import Attractors
from gamecli.outcomes.budget import Budget
from gamecli.outcomes.classify import Classifier
from gamecli.outcomes.signals import exponents
from gamecli.outcomes.tolerances import TOLERANCES

_CATCHMENT = TOLERANCES.catchment

_SMALLEST_RADIUS = 1e-290
_SAMPLES, _STRIDE = 1024, 37  # the steps between them, off a cycle
_UNDECIDED, _LOST = -1, -2
_PROBES, _PROBE_DISTANCES = 32, (4, -4, 1, -0.25)  # random directions; and in radii
_FIRST_PROBES = 8  # they are enough to show a neutral family
_SHRINKINGS = (1, 8, 64)  # of the radius, where another attractor is near
_MOST_DIRECTIONS = 8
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
    circles: PeriodicVariables

    @staticmethod
    def around(states: Floats, units: Floats, circles: PeriodicVariables) -> "Catchment":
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
        return Catchment(centre, units, samples, to_grid, nearest, circles)

    def contains(self, states: Floats) -> Mask:
        scaled = self.circles.centred(states - self.centre) / self.units
        side = len(self.nearest)
        places = np.einsum("ij,jk->ik", self.to_grid, scaled) + side / 2
        row, column = np.fmin(np.fmax(places, 0), side - 1).astype(np.int32)
        sample = self.nearest.ravel().take(row * side + column)
        inside = sample >= 0
        offsets = scaled.compress(inside, axis=1) - self.samples.take(sample[inside], axis=1)
        inside[inside] = np.einsum("ij,ij->j", offsets, offsets) <= 1
        return np.asarray(inside)


def catchment_of(
    engine: Engine, budget: Budget, attractor: Attractors, lane: State, travel: Floats
) -> Catchment | None:
    """The catchment of the attractor that a lane ended on, if probes all round it end there too."""
    outcome, circles = attractor.outcome[0], engine.dynamics.circles
    if outcome == Outcome.heteroclinic or (
        outcome == Outcome.chaotic and _may_have_islands(engine, lane, budget.total)
    ):
        return None
    states, units = lane.phase, _CATCHMENT.point_radius * travel
    if outcome != Outcome.converged:
        every = int(attractor.period[0] // _SAMPLES) + 1 if outcome == Outcome.cycle else _STRIDE
        states = engine.record(lane.copy(), _SAMPLES, every).phase[..., 0]
        states = states[:, :1] + circles.centred(states - states[:, :1])
        spans = np.ptp(states, axis=1, keepdims=True)
        ranges = np.maximum(spans, _CATCHMENT.least_range * travel) + 1e-300
        hole = np.linalg.norm((states - states.mean(axis=1, keepdims=True)) / ranges, axis=0).min()
        units = ranges * min(
            _CATCHMENT.orbit_radius,
            _CATCHMENT.clear_of_middle * hole if outcome == Outcome.cycle else 1,
        )
        is_still = spans <= _CATCHMENT.still * travel
        units = np.where(is_still, _CATCHMENT.point_radius * travel, units)
    units = units * (travel > 0)  # a row that never moved is not probed, and must match
    if not units.any() or (units[travel > 0] < _SMALLEST_RADIUS).any():
        return None

    rng = np.random.default_rng(0)
    directions = np.hstack([rng.standard_normal((len(states), _PROBES)), np.eye(len(states))])
    directions /= np.linalg.norm(directions, axis=0)
    offsets = np.hstack([distance * directions for distance in _PROBE_DISTANCES])
    places = states[:, rng.integers(states.shape[1], size=offsets.shape[1])]
    budget = replace(budget, may_stop_early=True, is_scored=False, exponents=0, curves=0)
    for radius in (units / shrinking for shrinking in _SHRINKINGS):
        for some in (slice(_FIRST_PROBES), slice(_FIRST_PROBES, None)):
            ends = _ends_of(engine, budget, attractor, lane, (places + radius * offsets)[:, some])
            if len(np.unique(ends[ends > 0])) >= _FIRST_PROBES - 1:
                return None
            ends_elsewhere = ((ends > 0) | (ends == _LOST)).any()
            if ends_elsewhere or (ends < 0).mean() > _CATCHMENT.undecided_probes:
                break
        else:
            return Catchment.around(states, radius + _SMALLEST_RADIUS * (radius == 0), circles)
    return None


def _ends_of(
    engine: Engine, budget: Budget, attractor: Attractors, lane: State, phases: Floats
) -> Indices:
    """0 for each probe that ends on the attractor, and a higher number for each other attractor."""
    probes = lane.take(first := np.zeros(phases.shape[1], np.int64))
    probes.phase[:], probes.k[:] = phases, 0
    probes.iterate[:] = engine.project(probes.iterate)
    outcomes = Classifier(engine, budget, probes, first + attractor.cell).run()
    same = Attractors.joined([attractor, outcomes.attractors]).representatives()
    reached = same[outcomes.attractor + 1]
    unsettled = np.where(outcomes.outcome == Outcome.undecided, _UNDECIDED, _LOST)
    return np.where(outcomes.attractor < 0, unsettled, (reached + 1) * (reached != same[0]))


def _may_have_islands(engine: Engine, lane: State, steps: int) -> bool:
    """Chaos that keeps volume attracts nothing, and has regular orbits all through it."""
    size = len(lane.moving)
    if not (
        growth := size <= _MOST_DIRECTIONS and exponents.growth_over(engine, lane, size, steps // 4)
    ):
        return True
    spectrum = growth.spectra[0, 0]
    return not abs(spectrum[np.isfinite(spectrum)].sum()) > _CATCHMENT.keeps_volume * spectrum[0]
