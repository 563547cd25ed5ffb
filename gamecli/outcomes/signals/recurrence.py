"""Whether a run keeps covering the same ground, from the pieces of its last round."""

from dataclasses import dataclass, field

import numpy as np

from gamecli.engine import Engine, State
from gamecli.numeric import Floats, Mask
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import Round, Window, size_of, window_over

_CYCLE = TOLERANCES.cycle
_RECURRENCE = TOLERANCES.recurrence


@dataclass
class Recurrence:
    engine: Engine
    spans: list[Floats] = field(default_factory=list)
    moves: list[Floats] = field(default_factory=list)  # in a few steps from each piece's end

    def add(self, piece: Window, end: State) -> None:
        following, steps = end.copy(), min(_RECURRENCE.stall_steps, int(end.k.max()) // 128 + 1)
        self.spans.append(piece.span.iterate)
        self.moves.append(size_of(window_over(self.engine, following, steps).span.iterate))

    def has_stalled(self, last: Round) -> Mask:
        """As near a saddle: it is frozen, or far below its own pace, and not just dying away."""
        sizes, slowest = np.max(self.spans, axis=1), np.min(self.moves, axis=0)
        travel = size_of(last.whole.span.iterate)
        pace = last.size * _RECURRENCE.stall_steps / (last.steps / 4)
        is_small = sizes.max(axis=0) <= _RECURRENCE.dying * travel
        is_shrinking = (sizes[-1] < sizes[0]) & (sizes[-1] > _RECURRENCE.negligible * sizes[0])
        is_dying = is_small & is_shrinking
        is_frozen = last.size <= _RECURRENCE.negligible * travel
        is_slow = is_frozen | (slowest <= _RECURRENCE.below_pace * pace)
        return np.asarray((slowest <= _RECURRENCE.stall * travel) & is_slow & ~is_dying)

    def takes_fine_steps(self, last: Round) -> Mask:
        return np.asarray(np.max(self.moves, axis=0) <= _RECURRENCE.fine * last.size)

    def is_recurrent(self, last: Round) -> Mask:
        spans, whole = np.array(self.spans), (last.earlier | last.later).span.iterate
        changes = np.sign(np.diff(spans, axis=0)).mean(axis=0)
        drifts = (abs(changes) == 1) & (abs(spans[-1] - spans[0]) > _RECURRENCE.drift * whole)
        is_negligible = whole <= _RECURRENCE.negligible * last.whole.span.iterate
        is_over = is_negligible & (spans[-1] <= spans[0])
        is_over |= (whole <= _CYCLE.above_noise * last.noise) & (changes < 1)
        recurs = (spans.min(axis=0) >= _RECURRENCE.covers * whole) & ~drifts
        moves = last.size > _CYCLE.above_noise * last.noise
        return np.asarray((recurs | is_over).all(axis=0) & moves)
