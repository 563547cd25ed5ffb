"""Finding a rule's cycles by running it, to look for a trap round each."""

from dataclasses import replace

import numpy as np

from gamecli.certificates.maps import Map
from gamecli.certificates.on_games.traps import Trap
from gamecli.config import Cell
from gamecli.engine import EngineName, dynamics_of, engine_for
from gamecli.labels import Outcome
from gamecli.numeric import Floats
from gamecli.outcomes.budget import Budget
from gamecli.outcomes.classify import Classifier
from gamecli.proofs.traps.search import find_trap

STARTS_OF_EACH_KIND = 4
_SAME_CYCLE = 0.02  # of its size
_STEPS_TO_FIND_A_CYCLE = 60_000


def trap_round_a_cycle(
    cell: Cell, update: Map, starts: Floats, critical: Floats, region: Floats
) -> Trap | None:
    """Looks for cycles from the starts, from beside the critical points, and across the region."""
    assert cell.update
    middle, width = region.mean(axis=1), np.ptp(region, axis=1)
    central = critical[np.argsort(np.linalg.norm(critical - middle, axis=1))[:STARTS_OF_EACH_KIND]]
    spread = middle + width * np.outer([0.05, -0.12, 0.3], [1, 0.6])
    engine = engine_for(EngineName.NUMPY, dynamics_of(cell.update, False), 1)
    budget = Budget(0, max(cell.iterations + cell.patience, _STEPS_TO_FIND_A_CYCLE), True, curves=1)
    tried: list[Floats] = []
    for start in [*starts, *(central + width * [1e-3, 6e-4]), *spread]:
        state = engine.begin(start[None], cell.constants)
        found = Classifier(engine, budget, state, np.zeros(1, np.int64)).run().attractors
        if Outcome.cycle not in found.outcome:
            continue
        # One cycle gives the time scale on which to look for others.
        budget = replace(budget, patience=min(budget.total, int(30 * found.period[0])))
        box = np.array([found.low[0], found.high[0]])
        if len(tried) >= 2 or any(
            abs(box - other).max() <= _SAME_CYCLE * np.ptp(box, axis=0).max() for other in tried
        ):
            continue
        tried.append(box)
        # Any closed orbit of a flow encircles a critical point.
        centre = box.mean(axis=0)
        inside = critical[((box[0] < critical) & (critical < box[1])).all(axis=1)]
        centre = min(inside, key=lambda point: np.linalg.norm(point - centre), default=centre)
        if trap := find_trap(update, found.curve[0], found.period[0], centre):
            return trap
    return None
