"""Running lanes until their fates are known.

Each round doubles the steps taken so far, and compares its two halves. A lane's fate depends on
that lane alone, whatever else is in the batch.
"""

import threading
from dataclasses import dataclass

import numpy as np

from gamecli.engine import Engine
from gamecli.outcomes.attractors import Attractors, Indices
from gamecli.outcomes.criticality import field_at, is_critical
from gamecli.outcomes.fates import Fates
from gamecli.outcomes.halts import explain_halts, has_grown, size_of
from gamecli.outcomes.labels import Detail, Outcome
from gamecli.outcomes.orbits import find_orbit
from gamecli.outcomes.windows import (
    CONVERGED_AT_LAST,
    CONVERGED_EARLY,
    STEADY_AT_LAST,
    STEADY_EARLY,
    Evidence,
    Mask,
    Window,
)
from gamecli.programs.numeric import Floats

_FIRST_ROUND = 32
# Numbers held at once while paths are searched for cycles. It also bounds one path.
_PATH_NUMBERS = 2**22
# That search is many small NumPy calls, and threads that take turns at those slow each other down.
_searching = threading.Lock()


@dataclass(frozen=True)
class Budget:
    iterations: int
    patience: int
    may_stop_early: bool  # whether a fate may be settled before `iterations`

    @property
    def total(self) -> int:
        return self.iterations + self.patience

    def round_ends(self) -> list[int]:
        halvings = (self.total >> j for j in range(self.total.bit_length(), 0, -1))
        return [*(end for end in halvings if end >= _FIRST_ROUND), self.total]


class Judge:
    """Judges lanes that are at step 0. `final` and `travel` then describe how each one ended."""

    def __init__(self, engine: Engine, budget: Budget, lanes: Floats, cells: Indices) -> None:
        self.engine, self.dynamics, self.budget = engine, engine.dynamics, budget
        self.cells, self.start = cells, lanes[self.dynamics.z]
        self.fates = Fates.undecided(lanes.shape[1], self.dynamics.size)
        self.final = lanes.copy()
        self.travel = np.zeros_like(lanes[self.dynamics.watched])

    def run(self) -> Fates:
        with np.errstate(all="ignore"):
            self._run()
        return self.fates

    def _run(self) -> None:
        lanes, ids, done = self.final.copy(), np.arange(len(self.cells)), 0
        whole = Window.over(self.engine, lanes, 0)
        for end in self.budget.round_ends():
            before, half = lanes.copy(), (end - done) // 2
            earlier = Window.over(self.engine, lanes, half)
            later = Window.over(self.engine, lanes, end - done - half)
            evidence = Evidence(self.dynamics, earlier, later, whole, half)
            whole = evidence.whole
            is_last = end == self.budget.total

            running = ~self._halt(lanes, ids, end)
            self.fates.step[ids[running]] = end
            may_settle = self.budget.may_stop_early or end >= self.budget.iterations
            if may_settle and half >= 2 and not self.dynamics.is_random:
                at_rest = evidence.at_rest(CONVERGED_AT_LAST if is_last else CONVERGED_EARLY)
                running &= ~self._rest(lanes, ids, evidence, running & at_rest)
                steady = running & evidence.is_steady(STEADY_AT_LAST if is_last else STEADY_EARLY)
                running &= ~self._cycle(before, ids, steady, end - done, is_last)
            if is_last and half >= 1:
                self._give_up(ids, evidence, running)
            self.final[:, ids], self.travel[:, ids] = lanes, whole.span
            if not running.any():
                return
            lanes, ids, whole, done = (
                lanes.compress(running, axis=1),
                ids[running],
                whole.only(running),
                end,
            )

    def _halt(self, lanes: Floats, ids: Indices, end: int) -> Mask:
        """Lanes that met their own stopping rule, or could not take a finite step."""
        dynamics = self.dynamics
        stopped = (
            np.zeros(len(ids), bool) if dynamics.stopped is None else lanes[dynamics.stopped] > 0
        )
        broken = (lanes[dynamics.k] < end) & ~stopped
        record_halts(
            self.engine, self.fates, ids[broken], lanes[:, broken], self.start[:, ids[broken]]
        )
        if stopped.any():
            ended = lanes[:, stopped]
            limits = ended[dynamics.shown]
            self.fates.step[ids[stopped]] = ended[dynamics.k]
            self._converge(ids[stopped], limits, 1e-11 * size_of(limits), ended)
        return np.asarray(stopped | broken)

    def _rest(self, lanes: Floats, ids: Indices, evidence: Evidence, resting: Mask) -> Mask:
        if not resting.any():
            return resting
        lanes, blur = lanes[:, resting], evidence.blur()[resting]
        limits = lanes[self.dynamics.z]
        critical = is_critical(self.dynamics, limits, blur, lanes)
        # Steps too small for float64 to take do not make a fixed point. A rate of 0 does.
        xi, rates = field_at(self.dynamics, limits, lanes)
        is_pulled = size_of(rates * xi) > 100 * evidence.noise[resting]
        real = critical | is_pulled | ((rates == 0) & (xi != 0)).any(axis=0)
        resting = resting.copy()
        resting[resting] = real
        points = Attractors.points(
            self.cells[ids[resting]], limits.T[real], blur[real], critical[real]
        )
        self.fates.settle(ids[resting], points)
        return resting

    def _converge(self, ids: Indices, limits: Floats, blur: Floats, lanes: Floats) -> None:
        critical = is_critical(self.dynamics, limits, blur, lanes)
        self.fates.settle(ids, Attractors.points(self.cells[ids], limits.T, blur, critical))

    def _cycle(self, before: Floats, ids: Indices, steady: Mask, steps: int, is_last: bool) -> Mask:
        """Repeats the round for the steady lanes, this time keeping their paths."""
        kept = min(steps, _PATH_NUMBERS // self.dynamics.recorded)
        at_once = max(1, _PATH_NUMBERS // (kept * self.dynamics.recorded))
        candidates, orbits = np.flatnonzero(steady), {}
        for begin in range(0, len(candidates), at_once):
            some = candidates[begin : begin + at_once]
            lanes = before.take(some, axis=1)
            self.engine.advance(lanes, steps - kept)
            paths = self.engine.record(lanes, kept)[:, self.dynamics.z].T.copy()
            with _searching:
                for lane, path in zip(some.tolist(), paths, strict=True):
                    if orbit := find_orbit(path.T, is_last):
                        orbits[lane] = orbit
        found = np.array(list(orbits), dtype=np.int64)
        if orbits and self.dynamics.is_averaged:
            # The running mean of a cycle converges, to the cycle's mean.
            means = np.array([orbit.mean for orbit in orbits.values()]).T
            blur = np.array([orbit.blur for orbit in orbits.values()])
            self._converge(ids[found], means, blur, before[:, found])
        elif orbits:
            cycles = Attractors.cycles(self.cells[ids[found]], list(orbits.values()))
            self.fates.settle(ids[found], cycles)
        return np.isin(np.arange(len(ids)), found)

    def _give_up(self, ids: Indices, evidence: Evidence, running: Mask) -> None:
        shown = self.dynamics.shown
        reach = np.maximum(size_of(evidence.later.low[shown]), size_of(evidence.later.high[shown]))
        diverged = running & has_grown(reach, self.start[:, ids]) & evidence.is_still_growing()
        self.fates.detail[ids[running]] = evidence.trend()[running]
        self.fates.outcome[ids[diverged]] = Outcome.diverged
        self.fates.detail[ids[diverged]] = Detail.none


def record_halts(engine: Engine, fates: Fates, ids: Indices, lanes: Floats, start: Floats) -> None:
    """Gives the halted lanes their fates."""
    fates.outcome[ids], fates.detail[ids] = explain_halts(engine.dynamics, lanes, start)
    fates.step[ids] = lanes[engine.dynamics.k] + 1
