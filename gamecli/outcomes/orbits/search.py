"""Searches along the paths of lanes that do not rest, for cycles, chaos, tori and rings."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from gamecli.engine import Dynamics, Engine, State
from gamecli.labels import Outcome
from gamecli.numeric import Floats, Indices, Mask
from gamecli.outcomes.attractors import CLOUD_POINTS, CURVE_POINTS, Attractors, places_in_cells
from gamecli.outcomes.orbits import closed, curves, heteroclinic, signatures
from gamecli.outcomes.orbits.heteroclinic import Stays
from gamecli.outcomes.orbits.paths import Paths, spread
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import size_of

_CYCLE = TOLERANCES.cycle
_TORUS = TOLERANCES.torus
_RING = TOLERANCES.ring

# Some of the lanes, and an attractor for each.
Found: TypeAlias = Iterable[tuple[Indices, Attractors]]

# The most numbers in one path, and about how many are searched at once.
_PATH_NUMBERS, _AT_ONCE = 2**22, 2**19
_VECTOR = 16  # lanes, which fill the engine's vectors
_SHORTEST_PATH, _FIRST_PATH, _LENGTHENING = 24, 1024, 16
_LEAST_STRIDE = 37  # steps between a cloud's points. It is a prime, so it meets every band
_RING_SAMPLES = 2**15


def may_wander(dynamics: Dynamics) -> bool:
    """Whether its runs can be found chaotic, quasi-periodic or heteroclinic."""
    return dynamics.is_plain and dynamics.size <= _PATH_NUMBERS // _FIRST_PATH


@dataclass(frozen=True)
class PathSearch:
    engine: Engine
    state: State
    cells: Indices
    size: Floats  # of each lane's latest motion
    age: int  # the steps taken
    steps: int  # the most in a path
    curves_kept: int  # in each cell
    # If so, the state is `steps` behind, and paths end where the run is: a schedule may end there.
    is_behind: bool = False

    def cycles(self, among: Mask, lenient: bool) -> Iterator[tuple[Indices, Attractors, State]]:
        """Yield some lanes, the cycle of each, and their states where their paths end.

        Most paths are short. In an averaged run, a cycle has its mean for a curve.
        """
        lanes, longest = np.flatnonzero(among), self._longest()
        length = min(longest, _FIRST_PATH * _LENGTHENING**lenient)
        while len(lanes) and length >= _SHORTEST_PATH:
            again = []
            for some, paths, ends in self._paths_and_ends(lanes, length):
                cycles = closed.find_cycles(paths, self.age, lenient)
                again.append(some[~cycles.are_found if lenient else cycles.needs_more])
                if (found := cycles.are_found).any():
                    table = self._described(some[found], paths.take(found), cycles.take(found))
                    is_whole = self._are_whole(some[found], table)
                    rows = np.flatnonzero(found)[is_whole]
                    if len(rows):
                        yield some[rows], table[is_whole], ends.take(rows)
            lanes = np.concatenate(again) if length < longest else lanes[:0]
            length = min(longest, _LENGTHENING * length)

    def clouds(self, among: Mask, low: Floats, high: Floats) -> Found:
        """Of lanes known to be chaotic, within these ranges."""
        numbers = itertools.count(max(_LEAST_STRIDE, self.age // (8 * CLOUD_POINTS)))
        stride = next(n for n in numbers if all(n % d for d in range(2, int(n**0.5) + 1)))
        for some, paths in self._paths(np.flatnonzero(among), CLOUD_POINTS, stride):
            points = [own.copy() for own in paths.circles.reduced(paths.iterates).T]
            ends = low.T[some], high.T[some]
            yield some, Attractors.of(Outcome.chaotic, self.cells[some], *ends, curve=points)

    def tori(self, among: Mask) -> Found:
        """Of lanes with two exponents of zero: those that fill a surface, at an even pace."""
        third = self._longest() // 3
        for some, paths in (
            self._paths(np.flatnonzero(among), 3 * third) if third >= CLOUD_POINTS else ()
        ):
            half = np.full(len(some), third // 2 - 1.0)
            weights = signatures.weights_of(half, half, third)
            a, b, c = (
                signatures.signature_of(replace(paths, iterates=part), weights)
                for part in np.split(paths.iterates, 3, axis=1)
            )
            unevenness, drift = (size_of(x) / paths.size for x in (a - 2 * b + c, c - a))
            laps = 2 * third * size_of(paths.stride) / np.pi
            allowed = _TORUS.even_averages * np.clip(_TORUS.many_laps / laps, 1, 10) ** 2
            is_torus = (unevenness <= allowed) & (drift <= _TORUS.drift_a_lap * laps)
            for time in (paths.fastest, np.full(len(some), paths.steps - 1)):
                is_torus &= curves.thickness(paths, time) >= _TORUS.thickness
            low, high = paths.extent()
            table = Attractors.of(
                Outcome.torus,
                self.cells[some],
                low.T,
                high.T,
                blur=paths.size * (3 * (unevenness + drift) + _CYCLE.least_blur),
                signature=c.T,
                curve=[_sample(paths, i) for i in range(len(some))],
            )
            yield some[is_torus], table[is_torus]

    def rings(self, among: Mask, starts: Floats) -> Found:
        """From each lane's start again, since in floats the later laps may never come."""
        if among.any() and may_wander(self.engine.dynamics):
            first = replace(self, state=self.engine.restart(starts, self.state.settings))
            yield from first._rings(np.flatnonzero(among), self.age)

    def _rings(self, lanes: Indices, steps: int) -> Found:
        samples = min(_RING_SAMPLES, _PATH_NUMBERS // self.engine.dynamics.size)
        every = -(-steps // samples)
        for some, paths in self._paths(lanes, max(steps // every, 2), every):
            # One that froze early is looked at more closely.
            is_coarse = (size_of(np.ptp(paths.iterates[:, paths.steps // 8 :], axis=1)) == 0) & (
                every > 1
            )
            yield from self._rings(some[is_coarse], steps // 4)
            for i in np.flatnonzero(~is_coarse):
                stays = heteroclinic.stays_of(paths.iterates[..., i], paths.points[..., i])
                ring = heteroclinic.ring_among(stays, paths.circles)
                if len(ring) and self._are_saddles(some[i], stays, ring):
                    saddles = paths.circles.reduced(stays.places[:, ring], _RING.blur * stays.size)
                    cell = self.cells[some[[i]]]
                    yield (
                        some[[i]],
                        heteroclinic.as_attractor(cell, saddles, stays.size, paths.circles),
                    )

    def _are_saddles(self, lane: int, stays: Stays, ring: Indices) -> bool:
        """Whether the places of these stays are at rest, and drew the run in.

        A run may also jump from afar to a point that repels. Then a point that lies in the
        direction of its entry, but far nearer, is pushed away where the entry itself was not.
        """
        centred = self.engine.dynamics.circles.centred
        places, entries = stays.places[:, ring], stays.entries[:, ring]
        images = self._after_a_step(lane, places)
        if not abs(centred(images - places)).max() <= _RING.at_rest * stays.size:
            return False
        way = centred(entries - places)
        # Only the variable that came furthest counts, since others may be leaving already.
        furthest = abs(way).argmax(axis=0), np.arange(len(ring))

        def distance_after_a_step(part: float) -> Floats:
            moved = self._after_a_step(lane, places + part * way)
            return np.asarray(abs(centred(moved - images))[furthest] / part)

        near, far = distance_after_a_step(_RING.near_part), distance_after_a_step(1)
        return not ((near > abs(way)[furthest]) & (near > _RING.jump * far)).any()

    def _after_a_step(self, lane: int, points: Floats) -> Floats:
        """Return where a lane's rule takes these points, with no memory of being elsewhere."""
        state = self.engine.restart(points, self.state.settings[:, [lane] * points.shape[1]])
        self.engine.advance(state, 1)
        return state.iterate

    def _longest(self) -> int:
        return min(self.steps, _PATH_NUMBERS // self.engine.dynamics.size)

    def _paths(
        self, lanes: Indices, samples: int, every: int = 1
    ) -> Iterator[tuple[Indices, Paths]]:
        for some, paths, _ in self._paths_and_ends(lanes, samples, every):
            yield some, paths

    def _paths_and_ends(
        self, lanes: Indices, samples: int, every: int = 1
    ) -> Iterator[tuple[Indices, Paths, State]]:
        numbers = samples * self.engine.dynamics.size
        at_once = _AT_ONCE // numbers // _VECTOR * _VECTOR or min(_VECTOR, _PATH_NUMBERS // numbers)
        for begin in range(0, len(lanes), at_once):
            state = self.state.take(some := lanes[begin : begin + at_once])
            self.engine.advance(state, (self.steps - samples * every) * self.is_behind)
            iterates = self.engine.path(state, samples, every)
            yield some, Paths(iterates, self.size[some], self.engine.dynamics.circles), state

    def _described(self, lanes: Indices, paths: Paths, cycles: closed.Cycles) -> Attractors:
        weights, blur = cycles.weights(paths.steps), cycles.blur * paths.size
        signature = signatures.signature_of(paths, weights, cycles.is_locked)
        if cycles.is_curve.any():
            rougher = signatures.signature_of(
                paths, cycles.weights(paths.steps, 2), cycles.is_locked
            )
            blur += 2 * size_of(signature - rougher)
        low, high = paths.extent()
        table = Attractors.of(
            Outcome.cycle,
            self.cells[lanes],
            low.T,
            high.T,
            blur=blur,
            period=cycles.period,
            signature=signature.T,
        )
        if self.engine.dynamics.is_averaged:
            means, error = closed.means_over(paths, cycles.period)
            table.curve[:] = np.fromiter(means.T[:, None], object)
            table.blur[:] = np.minimum(table.blur, error)
        elif self.curves_kept:
            distinct = np.unique(table.representatives())
            for i in distinct[places_in_cells(table.cell[distinct]) < self.curves_kept]:
                table.curve[i] = _in_order(paths, i, cycles.period[i], cycles.is_locked[i])
        return table

    def _are_whole(self, lanes: Indices, table: Attractors) -> Mask:
        """A path may be too short for a slow orbit, and show a ripple on it."""
        extent = (table.high - table.low).max(axis=1)
        return np.asarray(extent >= _CYCLE.whole_orbit * self.size[lanes])


def _sample(paths: Paths, lane: int) -> Floats:
    return paths.circles.reduced(paths.iterates[:, spread(CURVE_POINTS, paths.steps), lane]).T


def _in_order(paths: Paths, lane: int, period: float, is_locked: bool) -> Floats:
    """Up to CURVE_POINTS of a lane's last points, evenly spaced along its orbit."""
    count = (
        int(period) if is_locked else max(int(period) + 2, min(2 * CURVE_POINTS, paths.steps // 2))
    )
    times = paths.steps - count + np.argsort(np.arange(count) % period, kind="stable")
    if count > CURVE_POINTS:
        points = paths.points[:, times, lane]
        length = np.cumsum(size_of(np.diff(points, axis=1, prepend=points[:, :1])))
        even = np.linspace(0, length[-1], CURVE_POINTS, endpoint=False)
        times = times[np.unique(np.searchsorted(length, even))]
    return paths.circles.reduced(paths.iterates[:, times, lane]).T
