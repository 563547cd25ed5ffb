"""An update as programs over lanes: an array with a column for each start.

The rows of a lane are the iterate and all that changes with it, then the settings, the game's
parameters and the random stream. So lanes of different settings share one compiled loop.
"""

import functools
import operator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from gamecli.algorithms import STEP, STREAM, Update
from gamecli.programs.graph import substitute
from gamecli.programs.nodes import ZERO, Node, make, symbol
from gamecli.programs.numeric import Floats
from gamecli.programs.numpy_printer import evaluate
from gamecli.programs.program import Program, flatten
from gamecli.programs.vectors import Vector, join, symbols, vector, where


@dataclass(frozen=True)
class Dynamics:
    """Plain data, so it travels to a worker that has neither the config nor the plugin."""

    begin: Program  # start, constants -> the changing rows
    step: Program  # all rows -> whether the lane goes on, the changing rows, the probed points
    field: Program  # point, constants -> xi, the first rates
    projection: Program | None
    # Where things are among the rows.
    z: slice
    shown: slice  # what is recorded and judged: z, or its running mean
    state: slice  # z, any mean, and the memory
    low: slice  # the least and greatest values of the watched rows since they were last reset
    high: slice
    k: int
    index: int  # of the iterate on the record; it is k unless the rule rejects paths
    stopped: int | None
    proposals: int | None
    changing: int
    recorded: int  # how many leading rows the engines record
    is_random: bool
    is_autonomous: bool
    evaluations: Fraction
    first_evaluations: Fraction

    @property
    def size(self) -> int:
        return int(self.z.stop)

    @property
    def is_averaged(self) -> bool:
        return self.shown != self.z

    @property
    def watched(self) -> slice:
        return slice(0, self.low.stop - self.low.start)

    def lanes(self, starts: Floats, constants: Floats, streams: Floats) -> Floats:
        """Lanes at step 0, from one row of `starts` and of `constants` for each."""
        fixed = np.vstack([constants.T, streams])
        return np.vstack([evaluate(self.begin, np.vstack([starts.T, fixed])), fixed])

    def evaluations_after(self, steps: Floats) -> Floats:
        """Gradient evaluations so far, with a part of one rounded up."""
        spent = steps * float(self.evaluations) + (steps > 0) * float(self.first_evaluations)
        return np.ceil(spent - 1e-6) + 0.0


class _Rows:
    """The changing rows: for each a symbol, its next value and its first."""

    def __init__(self) -> None:
        self.now: list[Node] = []
        self.next: list[Node] = []
        self.first: list[Node] = []

    def add(self, now: Vector | Node, following: Vector | Node, first: Vector | Node) -> slice:
        begin = len(self.now)
        for column, nodes in ((self.now, now), (self.next, following), (self.first, first)):
            column.extend(join(nodes))
        return slice(begin, len(self.now))


@functools.lru_cache(maxsize=256)
def dynamics_of(update: Update, average: bool) -> Dynamics:
    game, search, rows = update.game, update.search, _Rows()
    index, accepted_index, stopped = symbol("index"), symbol("accepted index"), symbol("stopped")
    mean, accepted_mean = symbols("mean", game.size), symbols("accepted mean", game.size)
    next_index, earlier_mean = STEP + 1, mean
    if search:
        next_index = where(search.reject, accepted_index, index) + ~search.stop
        earlier_mean = where(search.reject, accepted_mean, mean)

    z = shown = rows.add(game.z, update.next_z, game.z)
    if average:
        next_mean = earlier_mean + (update.next_z - earlier_mean) / (next_index + 1)
        shown = rows.add(
            mean, where(search.stop, earlier_mean, next_mean) if search else next_mean, game.z
        )
    memory = rows.add(update.memory, update.next_memory, update.first_memory)
    alive = functools.reduce(operator.and_, (make("finite", value) for value in rows.next))
    k = rows.add(STEP, STEP + 1, ZERO).start
    index_row, stopped_row, proposals_row = k, None, None
    if search:
        index_row = rows.add(index, next_index, ZERO).start
        stopped_row = rows.add(stopped, where(search.stop, 1, 0), ZERO).start
        proposals_row = next(i for i, now in enumerate(rows.now) if now is search.proposals)
        rows.add(accepted_index, where(search.accept, index, accepted_index), ZERO)
        if average:
            rows.add(accepted_mean, where(search.accept, mean, accepted_mean), game.z)
        alive &= stopped == 0

    watched = shown.stop if update.is_random else memory.stop
    low, high = (_watch(rows, op, watched) for op in ("least", "greatest"))
    constants = [*update.settings.values(), *game.parameter_symbols, STREAM]
    at_start = {STEP: ZERO, **dict(zip(game.z, game.project(game.z), strict=True))}
    probes = dict.fromkeys(join(*update.probes))
    return Dynamics(
        begin=flatten([*game.z, *constants], substitute(rows.first, at_start)),
        step=flatten([*rows.now, *constants], [alive, *rows.next, *probes]),
        field=flatten([*game.z, *constants], [*game.xi, *substitute(update.rates, {STEP: ZERO})]),
        projection=flatten(game.z, game.project(game.z)) if game.constraint else None,
        z=z,
        shown=shown,
        state=slice(0, memory.stop),
        low=low,
        high=high,
        k=k,
        index=index_row,
        stopped=stopped_row,
        proposals=proposals_row,
        changing=len(rows.now),
        recorded=index_row + 1,
        is_random=update.is_random,
        is_autonomous=update.is_autonomous,
        evaluations=update.evaluations,
        first_evaluations=update.first_evaluations,
    )


def _watch(rows: _Rows, op: str, count: int) -> slice:
    extremes = symbols(op, count)
    following = (make(op, *pair) for pair in zip(rows.next, extremes, strict=False))
    return rows.add(extremes, vector(following), vector(rows.first[:count]))
