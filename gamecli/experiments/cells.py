"""What runs and sweeps both need to know of a cell, and both say of an attractor."""

from dataclasses import replace
from typing import Any

import numpy as np

from gamecli.config import Cell, Experiment, RunOrSweep, SweepExperiment
from gamecli.engine import Dynamics, dynamics_of
from gamecli.experiments.outlooks import is_scheduled, outlook_of
from gamecli.labels import Outcome
from gamecli.numeric import Floats
from gamecli.outcomes.attractors import Attractors
from gamecli.outcomes.budget import Budget


def dynamics_for(cell: Cell) -> Dynamics:
    assert cell.update
    return dynamics_of(cell.update, cell.algorithm.average, cell.reported)


def starts_in(experiment: Experiment, cell: Cell) -> int:
    return experiment.starts.count(cell.game) if cell.update else 0


def budget_of(experiment: RunOrSweep, cell: Cell) -> Budget:
    """A run's label must agree with its whole record, and a schedule may change a run's course."""
    exponents = 0 if is_scheduled(cell) else cell.exponents(experiment.lyapunov)
    budget = Budget(
        cell.iterations,
        cell.patience,
        may_stop_early=False,
        exponents=exponents,
        outlook=outlook_of(cell),
    )
    if not isinstance(experiment, SweepExperiment):
        return budget
    return replace(
        budget,
        may_stop_early=dynamics_for(cell).is_autonomous,
        is_scored=experiment.scorecard,
        curves=experiment.orbits_kept,
    )


def evidence(
    attractors: Attractors, row: int, experiment: RunOrSweep, cell: Cell
) -> dict[str, Any]:
    """The summary's fields of one attractor, or of none when `row` is -1."""
    fields: dict[str, Any] = dict.fromkeys(("limit", "critical", "period", "extent", "saddles"))
    if row < 0:
        return fields | spectrum(None, experiment, cell)
    if (outcome := attractors.outcome[row]) == Outcome.converged:
        fields |= {"limit": attractors.low[row], "critical": bool(attractors.critical[row])}
    else:
        fields["extent"] = np.column_stack([attractors.low[row], attractors.high[row]])
    if outcome == Outcome.cycle:
        fields["period"] = float(attractors.period[row])
    if outcome == Outcome.heteroclinic:
        fields["saddles"] = attractors.curve[row].tolist()
    return fields | spectrum(attractors.spectrum[row], experiment, cell)


def spectrum(found: Floats | None, experiment: RunOrSweep, cell: Cell) -> dict[str, Any]:
    """Directions that the step loses are left out, or null where no constraint explains that."""
    if found is None or np.isnan(found[0]).any():
        return {"exponents": None, "exponent_errors": None}
    found = found[:, : cell.exponents(experiment.lyapunov) or None]
    least = 0 if cell.game.is_projected else min(cell.game.size, found.shape[1])
    values, errors = found[:, np.isfinite(found[0])].tolist()
    lost = [None] * (least - len(values))
    return {"exponents": values + lost, "exponent_errors": errors + lost}
