"""The outcomes of many starts at once.

A few pilots from each cell are classified in full. Other lanes stop as soon as they enter the
catchment of a pilot's attractor, and whatever is left is classified in full too. The pilots come
from a sample of the whole cell, its scouts, so a label depends on its start and its cell alone.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gamecli.engine import Dynamics, Engine, State
from gamecli.labels import Outcome
from gamecli.numeric import Indices, Mask
from gamecli.outcomes.attractors import Attractors
from gamecli.outcomes.budget import Budget
from gamecli.outcomes.catchments import Catchment, catchment_of
from gamecli.outcomes.classify import Classifier
from gamecli.outcomes.failures import record_halts
from gamecli.outcomes.orbits.paths import spread
from gamecli.outcomes.table import Outcomes
from gamecli.progress import Advance, unheard

_PILOTS, _PASSES = 4, 4
# Catchments repay their cost from this many starts in a cell. Points are cheap to classify in full.
_STARTS_FOR_CYCLES, _MANY_STARTS = 256, 1024
_FEWEST_SCOUTS, _STARTS_A_SCOUT, _MOST_SCOUTS = 256, 256, 4096
_FIRST_LOOK = 16
_MOST_VARIABLES = 200  # a catchment is probed along every axis


class _Net(NamedTuple):
    catchment: Catchment
    attractor: Attractors
    horizon: int  # the steps that its slowest pilot took


_latest_nets: dict[Hashable, list[list[_Net]]] = {}


def scouts_among(starts: int, dynamics: Dynamics, budget: Budget) -> Indices:
    """The numbers of a cell's scouts. It has none if no catchment could serve it."""
    if (
        not dynamics.is_plain
        or dynamics.size > _MOST_VARIABLES
        or starts < _STARTS_FOR_CYCLES
        or budget.total <= _FIRST_LOOK
    ):
        return np.arange(0)
    count = np.clip(starts // _STARTS_A_SCOUT, _FEWEST_SCOUTS, _MOST_SCOUTS)
    return np.arange(starts) if starts <= count else np.unique(spread(count, starts))


@dataclass(frozen=True)
class SweepClassifier:
    """Of some cells with equally many starts. A state holds each cell's lanes in turn."""

    engine: Engine
    budget: Budget
    cells: int
    starts: int  # in a whole cell

    def classify(self, state: State, scouts: State, progress: Advance = unheard) -> Outcomes:
        outcomes = Outcomes.undecided(len(state), self.engine.dynamics.size)
        waiting = np.ones(len(state), bool)
        with np.errstate(all="ignore"):
            for ids, nets in zip(self._by_cell(state), self._shared_nets(scouts), strict=True):
                if nets:
                    waiting[ids] = self._follow(state, ids, nets, outcomes, progress)
        if len(rest := np.flatnonzero(waiting)):
            outcomes.place(rest, self._classifier(state, rest, progress).run())
        return outcomes.group().keep_curves(self.budget.curves, self.starts > 1)

    def _by_cell(self, state: State) -> Indices:
        return np.arange(len(state)).reshape(self.cells, -1)

    def _classifier(
        self, state: State, ids: Indices, progress: Advance = unheard, is_pilot: bool = False
    ) -> Classifier:
        cells = ids // (len(state) // self.cells)
        return Classifier(
            self.engine, self.budget, state.take(ids), cells, progress, keeps_travel=is_pilot
        )

    def _shared_nets(self, scouts: State) -> list[list[_Net]]:
        """The chunks of one cell have the same scouts, and so the same nets."""
        dynamics = self.engine.dynamics
        key = (
            type(self.engine),
            dynamics.step,
            dynamics.circles,
            self.budget,
            self.starts,
            self.cells,
        )
        if (nets := _latest_nets.get(whole := (*key, scouts.rows.tobytes()))) is None:
            nets = self._nets(scouts)
            _latest_nets.clear()
            _latest_nets[whole] = nets
        return nets

    def _nets(self, scouts: State) -> list[list[_Net]]:
        """Each cell's. A pass takes its pilots from the scouts that no net has caught."""
        nets: list[list[_Net]] = [[] for _ in range(self.cells)]
        if not len(scouts):
            return nets
        unused = Outcomes.undecided(len(scouts), self.engine.dynamics.size)
        # Those that blow up at once would make poor pilots.
        alive = self._follow(scouts, np.arange(len(scouts)), [], unused)
        crowds = {cell: ids[alive[ids]] for cell, ids in enumerate(self._by_cell(scouts))}
        starts_a_scout = self.starts * self.cells / len(scouts)
        for attempt in range(_PASSES):
            worthwhile = _STARTS_FOR_CYCLES / starts_a_scout
            if not (crowds := {c: ids for c, ids in crowds.items() if len(ids) >= worthwhile}):
                break
            pilots = [ids[spread(_PILOTS, len(ids), attempt * _PILOTS)] for ids in crowds.values()]
            classifier = self._classifier(scouts, np.concatenate(pilots), is_pilot=True)
            found = classifier.run().group()
            for i, (cell, ids) in enumerate(list(crowds.items())):
                new = self._nets_of(classifier, found, np.arange(_PILOTS) + i * _PILOTS)
                left = ids[self._follow(scouts, ids, new, unused)] if new else ids
                nets[cell] += new
                crowds[cell] = (
                    left if len(left) < len(ids) or self.starts >= _MANY_STARTS else ids[:0]
                )
        return nets

    def _nets_of(self, classifier: Classifier, found: Outcomes, pilots: Indices) -> list[_Net]:
        nets = []
        for row in np.unique(found.attractor[pilots]):
            if row < 0 or (
                found.attractors.outcome[row] == Outcome.converged and self.starts < _MANY_STARTS
            ):
                continue
            attractor = found.attractors[row[None]]
            arrivals = pilots[found.attractor[pilots] == row]
            nearest = arrivals[
                [classifier.travel[: len(attractor.low.T), arrivals].max(axis=0).argmin()]
            ]
            steps = int(found.step[arrivals].max())
            lane, travel = classifier.final.take(nearest), classifier.travel[:, nearest]
            if catchment := catchment_of(self.engine, self.budget, attractor, lane, travel):
                nets.append(_Net(catchment, attractor, steps))
        return nets

    def _follow(
        self,
        everyone: State,
        followed: Indices,
        nets: list[_Net],
        outcomes: Outcomes,
        progress: Advance = unheard,
    ) -> Mask:
        """Advances some lanes, settling each that halts or is caught. It marks those left."""
        horizon = max((net.horizon for net in nets), default=_FIRST_LOOK)
        state, places, step = everyone.take(followed), np.arange(len(followed)), 0
        caught_by, waiting = np.full(len(followed), -1), np.ones(len(followed), bool)
        while step < horizon and len(places):
            stride = min(max(_FIRST_LOOK, step // 8), horizon - step)
            self.engine.advance(state, stride)
            step += stride
            done = state.k < step
            if len(halted := followed[places[done]]):
                start = everyone.iterate.take(halted, axis=1)
                record_halts(self.engine, outcomes, halted, state.take(done), start)
            for number, net in enumerate(nets):
                inside = net.catchment.contains(state.phase) & ~done
                caught_by[places[inside]], outcomes.step[followed[places[inside]]] = number, step
                done |= inside
            if done.any():
                progress(done.sum())
                waiting[places[done]] = False
                state, places = state.take(~done), places[~done]
        if (caught := caught_by >= 0).any():
            attractors = Attractors.joined([net.attractor for net in nets])
            outcomes.settle(followed[caught], attractors, caught_by[caught])
        return waiting
