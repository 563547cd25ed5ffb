"""Why a lane could not take its next step: it diverged, or an operation failed."""

import numpy as np

from gamecli.engine import Engine, State
from gamecli.engine.diagnosis import FAULTS
from gamecli.labels import Detail, Outcome
from gamecli.numeric import Floats, Indices, Mask
from gamecli.outcomes.table import Outcomes
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import size_of

_DIVERGENCE = TOLERANCES.divergence


_CAUSES = np.array([Detail[fault or "none"] for fault in FAULTS], np.int8)


def has_grown(size: Floats, start: Floats) -> Mask:
    return np.asarray(size / _DIVERGENCE.growth > np.maximum(size_of(start), 1))


def is_modest(size: Floats, start: Floats) -> Mask:
    """An overflow at such an iterate is a subexpression's fault, not divergence."""
    return ~has_grown(size, start) & (size <= _DIVERGENCE.modest)


def record_halts(
    engine: Engine, outcomes: Outcomes, ids: Indices, state: State, start: Floats
) -> None:
    """Gives the halted lanes their outcomes."""
    cause = np.full(len(state), Detail.none, np.int8)
    suspects = np.flatnonzero(~has_grown(size_of(state.iterate), start))
    blame, reach = engine.explain_halts(state.take(suspects))
    is_divergence = (_CAUSES[blame] == Detail.overflow) & ~is_modest(reach, start[:, suspects])
    cause[suspects] = np.where(is_divergence, Detail.none, _CAUSES[blame])
    outcomes.outcome[ids], outcomes.detail[ids] = (
        np.where(cause, Outcome.failed, Outcome.diverged),
        cause,
    )
    outcomes.step[ids] = state.k + 1
