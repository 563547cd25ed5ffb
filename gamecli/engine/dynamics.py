"""An update as programs over lanes.

A lane holds the algorithm's settings and the game's parameters beside the iterate, so lanes of
different settings share one compiled loop.
"""

import functools
import math
import operator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from gamecli.algorithms import STEP, STREAM, Update
from gamecli.engine.state import Layout, State
from gamecli.games.periodic import PeriodicVariables
from gamecli.numeric import Floats
from gamecli.programs.ir.graph import substitute, walk
from gamecli.programs.ir.nodes import ZERO, Node, as_number, make, symbol, where
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.program import Program
from gamecli.programs.passes.flattening import flatten
from gamecli.programs.tracing.pieces import Vector, fitted, symbols, symbols_like, vector


@dataclass(frozen=True)
class Dynamics:
    """Plain data, so it travels to a worker that has neither the config nor the plugin."""

    begin: Program  # start, settings -> the changing rows
    step: Program  # all rows -> whether the lane goes on, and the changing rows
    probing_step: Program  # the same, and then the points where the rule evaluates the game
    field: Program  # point, settings -> xi
    rates: Program  # k, settings -> the rate of each variable
    projection: Program | None  # point, the rate of any prox -> point
    layout: Layout
    circles: PeriodicVariables
    has_kinked_losses: bool
    is_random: bool
    is_autonomous: bool
    evaluations: Fraction
    first_evaluations: Fraction

    @property
    def size(self) -> int:
        return int(self.layout.iterate.stop)

    @functools.cached_property
    def pieces(self) -> int:
        """How many of the step's inputs change from step to step."""
        return self.pieces_before(self.layout.changing)

    def pieces_before(self, row: int) -> int:
        return sum(place.start < row for place in self.step.places(range(self.step.inputs)))

    @property
    def is_averaged(self) -> bool:
        return self.layout.shown != self.layout.iterate

    @property
    def steers_record(self) -> bool:
        """Whether the rule may reject a path, or stop."""
        return self.layout.stopped is not None

    @property
    def rejects(self) -> bool:
        return self.layout.proposals is not None

    @property
    def is_plain(self) -> bool:
        """Whether the record is an orbit of one fixed map."""
        return self.is_autonomous and not (self.is_averaged or self.steers_record)

    @property
    def has_fixed_cost(self) -> bool:
        """Whether every run has spent the same by each iterate."""
        return not self.steers_record and self.layout.spent is None

    def evaluations_after(self, steps: Floats) -> Floats:
        """Gradient evaluations so far, outside loops."""
        return steps * float(self.evaluations) + (steps > 0) * float(self.first_evaluations)

    def spent(self, state: State) -> Floats:
        """Return each run's evaluations, with those in loops, rounded up."""
        return whole(self.evaluations_after(state.k) + (state.k > 0) * state.spent_in_loops)


def whole(evaluations: Floats) -> Floats:
    return np.ceil(evaluations - 1e-6) + 0.0


def _as_vector(nodes: Vector | Node) -> Vector:
    return vector([nodes]) if isinstance(nodes, Node) else nodes


class _Rows:
    """The changing rows, in pieces: for each a symbol, its next value and its first."""

    def __init__(self) -> None:
        self.now: list[Node] = []
        self.next: list[Node] = []
        self.first: list[Node] = []
        self.size = 0

    def add(self, now: Vector | Node, following: Vector | Node, first: Vector | Node) -> slice:
        begin, pieces = self.size, _as_vector(now)
        for column, nodes in ((self.now, now), (self.next, following), (self.first, first)):
            column.extend(fitted(_as_vector(nodes), pieces))
        self.size += sum(math.prod(piece.shape) for piece in pieces)
        return slice(begin, self.size)


@functools.lru_cache(maxsize=256)
def dynamics_of(update: Update, average: bool, reported: tuple[str, ...] = ()) -> Dynamics:
    """`reported` names the labelled intermediates that get a row."""
    game, rows = update.game, _Rows()
    accept, reject, stop = update.verdicts
    index = symbol("index") if update.steers_record else STEP
    accepted_index, stopped, proposals = map(symbol, ("accepted index", "stopped", "proposals"))
    mean, accepted_mean = symbols_like("mean", game.z), symbols_like("accepted mean", game.z)
    next_index = where(reject, accepted_index, index) + ~stop

    # Angles do not wrap if memory or a mean holds earlier ones, which would be a period apart.
    circles = PeriodicVariables() if average or len(update.memory) else game.periodic
    iterate = shown = rows.add(game.z, vector(circles.kept_near(update.next_z, game.z)), game.z)
    if average:
        earlier = _either(reject, accepted_mean, mean)
        next_mean = earlier + (update.next_z - earlier) / (next_index + 1)
        shown = rows.add(mean, _either(stop, earlier, next_mean), game.z)
    watched = len(rows.now) + len(update.memory) * (not update.is_random)
    memory = rows.add(update.memory, update.next_memory, update.first_memory)
    alive = functools.reduce(operator.and_, (make(Op.ALL_FINITE, x, shape=()) for x in rows.next))
    k = rows.add(STEP, STEP + 1, ZERO).start
    index_row, stopped_row, proposals_row, spent_row = k, None, None, None
    if update.steers_record:
        index_row = rows.add(index, next_index, ZERO).start
    if update.spent.varying is not ZERO or update.first_spent.varying is not ZERO:
        spent = symbol("spent")
        spent_row = rows.add(spent, spent + update.spent.varying, update.first_spent.varying).start
    unknown = make(Op.DIV, ZERO, ZERO)
    values = vector(update.labels.get(name, unknown) for name in reported)
    reports = rows.add(symbols("report", len(values)), values, vector([unknown] * len(values)))
    if update.steers_record:
        stopped_row = rows.add(stopped, as_number(stop), ZERO).start
        alive &= stopped == 0
    if update.rejects:
        proposals_row = rows.add(proposals, proposals + ((accept | reject) & ~stop), ZERO).start
        rows.add(accepted_index, where(accept, index, accepted_index), ZERO)
        if average:
            rows.add(accepted_mean, _either(accept, mean, accepted_mean), game.z)

    low, high = (_add_running_extremes(rows, op, watched) for op in (Op.LEAST, Op.GREATEST))
    settings = [*update.settings.values(), *game.parameter_symbols, STREAM]
    z, rate = game.joined(game.z), symbol("rate")
    at_start = {STEP: ZERO, **dict(zip(game.z, game.split(game.project(z)), strict=True))}
    projected = game.split(game.project(z, rate))
    first = fitted(substitute(rows.first, at_start), rows.now)
    start, first_rows, now, following, probes = game.lowering.lower_all_or_none(
        game.z, first, rows.now, [alive, *rows.next], update.probes
    )
    probing_step = flatten([*now, *settings], [*following, *probes])
    program = game.lowering.program
    return Dynamics(
        begin=flatten([*start, *settings], first_rows),
        step=probing_step.with_first_outputs(len(following)),
        probing_step=probing_step,
        field=program([*game.z, *settings], game.xi),
        rates=program([STEP, *settings], fitted(update.rates, game.z)),
        projection=program([*game.z, rate], projected) if game.is_projected else None,
        layout=Layout(
            iterate,
            shown,
            memory,
            k,
            index_row,
            stopped_row,
            proposals_row,
            low,
            high,
            spent_row,
            reports,
        ),
        circles=game.periodic,
        has_kinked_losses=game.losses is not None
        and any(node.op in (Op.WHERE, Op.SIGN) for node in walk(game.xi)),
        is_random=update.is_random,
        is_autonomous=update.is_autonomous,
        evaluations=update.spent.fixed,
        first_evaluations=update.first_spent.fixed,
    )


def _either(condition: Node, a: Vector, b: Vector) -> Vector:
    return vector(where(condition, *pair) for pair in zip(a, b, strict=True))


def _add_running_extremes(rows: _Rows, op: str, count: int) -> slice:
    extremes = symbols_like(op, rows.now[:count])
    following = (make(op, *pair) for pair in zip(rows.next, extremes, strict=False))
    return rows.add(extremes, vector(following), vector(rows.first[:count]))
