"""What runs and sweeps both need to know of a cell, and both say of an attractor."""

from typing import Any

import numpy as np

from gamecli.config import Cell, Experiment
from gamecli.engine import Dynamics, dynamics_of
from gamecli.outcomes.attractors import Attractors
from gamecli.outcomes.judge import Budget


def dynamics_for(cell: Cell) -> Dynamics:
    assert cell.update
    return dynamics_of(cell.update, cell.algorithm.average, cell.reported)


def starts_in(experiment: Experiment, cell: Cell) -> int:
    return experiment.starts.count(cell.game) if cell.update else 0


def budget_of(experiment: Experiment, cell: Cell) -> Budget:
    """A run's label must agree with its whole record, and a schedule may change a run's course."""
    may_stop_early = experiment.command == "sweep" and dynamics_for(cell).is_autonomous
    return Budget(
        cell.iterations,
        cell.patience,
        may_stop_early,
        experiment.scorecard and experiment.command == "sweep",
    )


def evidence(attractors: Attractors, row: int) -> dict[str, Any]:
    """The summary's fields of one attractor, or of none when `row` is -1."""
    fields = dict.fromkeys(("limit", "critical", "period", "extent"))
    if row >= 0 and np.isnan(attractors.period[row]):
        fields |= {
            "limit": attractors.low[row],
            "critical": bool(attractors.critical[row]),
        }
    elif row >= 0:
        extent = np.column_stack([attractors.low[row], attractors.high[row]])
        fields |= {"period": float(attractors.period[row]), "extent": extent}
    return fields
