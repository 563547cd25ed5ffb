"""Whether a run keeps covering the same ground, from the pieces of its last round."""

from dataclasses import dataclass, field

import numpy as np

from gamecli.engine import Engine, State
from gamecli.outcomes.orbits import ABOVE_NOISE
from gamecli.outcomes.windows import Round, Window, size_of, window_over
from gamecli.programs.numeric import Floats, Mask

_COVERS = 0.5  # each piece covers this much of a coordinate's whole range
_DRIFT = 1e-4  # a range that changes by more, the same way in every piece, is not steady
_DYING, _BELOW_PACE = 0.05, 0.1
_NEGLIGIBLE = 1e-6  # of a coordinate's travel
# In so many steps a stalled run moves this part of its travel; one of fine steps, of its size.
_STALL_STEPS, _STALL, _FINE = 16, 1e-3, 0.3


@dataclass
class Recurrence:
    engine: Engine
    spans: list[Floats] = field(default_factory=list)
    moves: list[Floats] = field(default_factory=list)  # in a few steps from each piece's end

    def add(self, piece: Window, end: State) -> None:
        following, steps = end.copy(), min(_STALL_STEPS, int(end.k.max()) // 128 + 1)
        self.spans.append(piece.span.iterate)
        self.moves.append(size_of(window_over(self.engine, following, steps).span.iterate))

    def has_stalled(self, last: Round) -> Mask:
        """As near a saddle: it is frozen, or far below its own pace, and not just dying away."""
        sizes, slowest = np.max(self.spans, axis=1), np.min(self.moves, axis=0)
        travel, pace = size_of(last.whole.span.iterate), last.size * _STALL_STEPS / (last.steps / 4)
        is_small = sizes.max(axis=0) <= _DYING * travel
        is_dying = is_small & (sizes[-1] < sizes[0]) & (sizes[-1] > _NEGLIGIBLE * sizes[0])
        is_slow = (slowest <= _BELOW_PACE * pace) | (last.size <= _NEGLIGIBLE * travel)
        return np.asarray((slowest <= _STALL * travel) & is_slow & ~is_dying)

    def takes_fine_steps(self, last: Round) -> Mask:
        return np.asarray(np.max(self.moves, axis=0) <= _FINE * last.size)

    def is_recurrent(self, last: Round) -> Mask:
        spans, whole = np.array(self.spans), (last.earlier | last.later).span.iterate
        changes = np.sign(np.diff(spans, axis=0)).mean(axis=0)
        drifts = (abs(changes) == 1) & (abs(spans[-1] - spans[0]) > _DRIFT * whole)
        is_over = (whole <= _NEGLIGIBLE * last.whole.span.iterate) & (spans[-1] <= spans[0])
        is_over |= (whole <= ABOVE_NOISE * last.noise) & (changes < 1)
        recurs = (spans.min(axis=0) >= _COVERS * whole) & ~drifts
        return np.asarray((recurs | is_over).all(axis=0) & (last.size > ABOVE_NOISE * last.noise))
