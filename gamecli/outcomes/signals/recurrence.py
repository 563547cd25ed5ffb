"""Whether a run keeps covering the same ground, or stalls, from the pieces of its last round."""

from dataclasses import dataclass, field

import numpy as np

from gamecli.engine import Engine, State
from gamecli.numeric import Floats, Mask
from gamecli.outcomes.signals.trends import PIECES
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import Round, Window, advance_and_watch, max_norm

# In a short run, the pace is measured over one step for each this many that have been taken.
_STEPS_TAKEN_PER_PACE_STEP = 128
# A run's early pace is measured from its whole length divided by this.
_EARLY_START_DIVISOR = 32
# A mean pace is that of this many steps, spread over the run's length divided by the next number.
_PACE_SAMPLES = 256
_PACE_WINDOW_DIVISOR = 8


@dataclass
class Recurrence:
    """The range that each lane covered in each piece of the last round, and its pace after each."""

    engine: Engine
    spans: list[Floats] = field(default_factory=list)  # each piece's, as (variables, lanes)
    # How far each lane moves in a few steps from each piece's end.
    short_moves: list[Floats] = field(default_factory=list)

    def add(self, piece: Window, end: State) -> None:
        """Record the ranges covered in a stretch of steps, and the runs' pace at its end.

        The pace is how far a copy of the state `end` moves in a few steps. `end` is left alone.
        """
        steps_for_short_run = int(end.k.max()) // _STEPS_TAKEN_PER_PACE_STEP + 1
        steps = min(TOLERANCES.recurrence.pace_steps, steps_for_short_run)
        self.spans.append(piece.span.iterate)
        following_steps = advance_and_watch(self.engine, end.copy(), steps)
        self.short_moves.append(max_norm(following_steps.span.iterate))

    def has_stalled(self, last_round: Round) -> Mask:
        """Return which runs nearly stopped in the later half of their steps, as near a saddle.

        That half, the last round, is cut into equal pieces. `spans` has the ranges covered in each,
        and `short_moves` the move in a few steps after each. In a stalled run one such move is
        tiny, and the run is either frozen or far below its usual pace. A run whose motion is small
        and shrinking all through the round is only converging.
        """
        tolerances = TOLERANCES.recurrence
        piece_sizes = np.max(self.spans, axis=1)
        slowest_move = np.min(self.short_moves, axis=0)
        travel = max_norm(last_round.entire_run.span.iterate)

        is_small = piece_sizes.max(axis=0) <= tolerances.dying_motion * travel
        first_size, last_size = piece_sizes[0], piece_sizes[-1]
        has_shrunk = last_size < first_size
        still_moves = last_size > tolerances.negligible_motion * first_size
        is_dying_away = is_small & has_shrunk & still_moves

        # At its usual pace, a lane would cross its latest range once in a piece.
        steps_per_piece = last_round.steps_per_half / (PIECES // 2)
        usual_move = last_round.motion * tolerances.pace_steps / steps_per_piece
        is_frozen = last_round.motion <= tolerances.negligible_motion * travel
        is_slow = is_frozen | (slowest_move <= tolerances.stalled_pace * usual_move)
        hardly_moved = slowest_move <= tolerances.stalled_motion * travel
        return np.asarray(hardly_moved & is_slow & ~is_dying_away)

    def takes_fine_steps(self, last_round: Round) -> Mask:
        """Return which runs take steps that are very short compared with their orbits.

        `short_moves` has how far each run moved in a few steps, at even intervals through
        `last_round`, the later half of its steps. Every such move must be a small part of the range
        that the run covers.
        """
        largest_move = np.max(self.short_moves, axis=0)
        return np.asarray(largest_move <= TOLERANCES.recurrence.fine_motion * last_round.motion)

    def is_recurrent(self, last_round: Round) -> Mask:
        """Return which runs are still moving, and keep covering the same ground.

        The last round, which is the later half of the steps, is cut into equal pieces. Each
        variable must either recur or have died out. It recurs if every piece covers much of its
        range over the round, and the pieces' ranges do not steadily grow or shrink. It has died out
        if its range is negligible, or near rounding, and is not growing.
        """
        tolerances = TOLERANCES.recurrence
        spans = np.array(self.spans)  # (pieces, variables, lanes)
        round_span = last_round.both_halves.span.iterate
        # This is 1 if the range grows from every piece to the next, and -1 if it always shrinks.
        mean_sign = np.sign(np.diff(spans, axis=0)).mean(axis=0)
        has_changed = abs(spans[-1] - spans[0]) > tolerances.range_drift * round_span
        drifts = (abs(mean_sign) == 1) & has_changed
        recurs = (spans.min(axis=0) >= tolerances.least_coverage * round_span) & ~drifts

        noise_floor = TOLERANCES.cycle.least_size_in_roundings * last_round.iterate_rounding
        travel = last_round.entire_run.span.iterate
        is_negligible = round_span <= tolerances.negligible_motion * travel
        has_died_out = is_negligible & (spans[-1] <= spans[0])
        has_died_out |= (round_span <= noise_floor) & (mean_sign < 1)

        is_moving = last_round.motion > noise_floor
        return np.asarray((recurs | has_died_out).all(axis=0) & is_moving)


def keeps_its_pace(engine: Engine, start: Floats, state: State, steps_taken: int) -> Mask:
    """Return which runs still take steps about as long as they did early on.

    `state` has the runs after `steps_taken` steps, and `start` their starting points.
    """
    early = engine.restart(start, state.settings)
    engine.advance(early, steps_taken // _EARLY_START_DIVISOR)
    window = steps_taken // _PACE_WINDOW_DIVISOR
    early_pace, late_pace = (_mean_pace(engine, runs, window) for runs in (early, state.copy()))
    return np.asarray(late_pace >= TOLERANCES.recurrence.kept_pace * early_pace)


def _mean_pace(engine: Engine, state: State, steps: int) -> Floats:
    """Advance the runs in place by about so many steps, and return the mean length of a step."""
    lengths = []
    for _ in range(_PACE_SAMPLES):
        engine.advance(state, steps // _PACE_SAMPLES)
        lengths.append(max_norm(advance_and_watch(engine, state, 1).span.iterate))
    return np.asarray(np.mean(lengths, axis=0))
