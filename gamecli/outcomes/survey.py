"""The fates of many starts at once.

A few pilots are judged in full. Other lanes stop as soon as they enter the catchment of a pilot's
attractor, and whatever is left is judged in full too. The pilots are chosen by position within the
chunk, so no label depends on the engine, the number of jobs or the order of the chunks.
"""

import numpy as np

from gamecli.engine import Engine, State
from gamecli.outcomes.attractors import Attractors
from gamecli.outcomes.catchments import Catchment, catchment_of
from gamecli.outcomes.fates import Fates
from gamecli.outcomes.halts import record_halts
from gamecli.outcomes.judge import Budget, Judge
from gamecli.programs.numeric import Indices

_PILOTS, _PASSES = 4, 4
# Catchments repay their cost from this many lanes in a cell. Points are cheap to judge in full.
_LANES_FOR_CYCLES, _LANES_FOR_POINTS = 16, 1024
_FIRST_LOOK = 16
_GOLDEN = (5**0.5 - 1) / 2


def survey(engine: Engine, budget: Budget, lanes: State, cells: Indices) -> Fates:
    """The grouped fates of lanes at step 0, whose cells are in order."""
    dynamics = engine.dynamics
    fates, waiting = Fates.undecided(len(cells), dynamics.size), np.ones(len(cells), bool)
    if (
        dynamics.is_autonomous
        and not (dynamics.is_averaged or dynamics.steers_record)
        and budget.total > _FIRST_LOOK
    ):
        with np.errstate(all="ignore"):
            _Shortcut(engine, budget, lanes, cells, fates, waiting).run()
    if len(rest := np.flatnonzero(waiting)):
        fates.place(rest, Judge(engine, budget, lanes.take(rest), cells[rest]).run())
    return fates.group()


class _Shortcut:
    def __init__(
        self,
        engine: Engine,
        budget: Budget,
        lanes: State,
        cells: Indices,
        fates: Fates,
        waiting: np.ndarray[tuple[int], np.dtype[np.bool_]],
    ) -> None:
        self.engine, self.budget, self.lanes, self.cells = engine, budget, lanes, cells
        self.fates, self.waiting = fates, waiting

    def run(self) -> None:
        crowds = np.split(np.arange(len(self.cells)), np.flatnonzero(np.diff(self.cells)) + 1)
        crowds = [ids for ids in crowds if len(ids) >= _LANES_FOR_CYCLES]
        if crowds:  # those that blow up at once would make poor pilots
            self._follow(np.concatenate(crowds), [], _FIRST_LOOK)
        for attempt in range(_PASSES):
            crowds = [ids[self.waiting[ids]] for ids in crowds]
            if not (crowds := [ids for ids in crowds if len(ids) >= _LANES_FOR_CYCLES]):
                return
            places = (np.arange(_PILOTS) + 1 + attempt * _PILOTS) * _GOLDEN % 1
            pilots = np.concatenate([ids[(places * len(ids)).astype(int)] for ids in crowds])
            judge = Judge(self.engine, self.budget, self.lanes.take(pilots), self.cells[pilots])
            found = judge.run().group()
            crowds = [
                ids
                for i, ids in enumerate(crowds)
                if self._catch(ids, judge, found, np.arange(_PILOTS) + i * _PILOTS)
            ]

    def _catch(self, ids: Indices, judge: Judge, found: Fates, pilots: Indices) -> bool:
        """Settles what it can of one cell's lanes. False if its pilots were of no use."""
        nets, horizon = [], 0
        for row in np.unique(found.attractor[pilots]):
            if row < 0 or (np.isnan(found.attractors.period[row]) and len(ids) < _LANES_FOR_POINTS):
                continue
            attractor, arrivals = (
                found.attractors[row[None]],
                pilots[found.attractor[pilots] == row],
            )
            nearest = arrivals[[judge.travel.iterate[:, arrivals].max(axis=0).argmin()]]
            steps = int(found.step[arrivals].max())
            lane, travel = judge.final.take(nearest), judge.travel.phase[:, nearest]
            if catchment := catchment_of(self.engine, attractor, lane, travel, steps):
                nets.append((catchment, attractor))
                horizon = max(horizon, steps)
        return bool(nets) and self._follow(ids, nets, horizon)

    def _follow(self, ids: Indices, nets: list[tuple[Catchment, Attractors]], horizon: int) -> bool:
        """Advances the lanes, dropping each when it halts or is caught. False if none was."""
        engine, followed = self.engine, ids
        lanes, step = self.lanes.take(ids), 0
        caught_by = np.full(len(self.cells), -1)
        while step < horizon and len(ids):
            stride = min(max(_FIRST_LOOK, step // 8), horizon - step)
            engine.advance(lanes, stride)
            step += stride
            done = lanes.k < step
            if len(halted := ids[done]):
                start = self.lanes.iterate.take(halted, axis=1)
                record_halts(self.engine, self.fates, halted, lanes.take(done), start)
            for number, (catchment, _) in enumerate(nets):
                inside = catchment.contains(lanes.phase) & ~done
                caught_by[ids[inside]], self.fates.step[ids[inside]] = number, step
                done |= inside
            if done.any():
                self.waiting[ids[done]] = False
                lanes, ids = lanes.take(~done), ids[~done]
        if len(caught := followed[caught_by[followed] >= 0]):
            self.fates.settle(caught, Attractors.joined([a for _, a in nets]), caught_by[caught])
        return len(caught) > 0
