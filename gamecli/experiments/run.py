"""`run`: every trajectory, recorded and judged."""

import functools
from contextlib import closing
from typing import Any

import numpy as np

from gamecli.config import Cell, Experiment
from gamecli.engine import ENGINES, Dynamics, EngineName, record_paths
from gamecli.experiments.backends import Backend, Task
from gamecli.experiments.cells import budget_of, dynamics_for, evidence
from gamecli.outcomes.judge import Judge
from gamecli.outcomes.labels import CAUSES, TRENDS, Detail, Outcome
from gamecli.programs.draws import streams
from gamecli.progress import Monitor, Progress
from gamecli.results import files
from gamecli.results.folder import Folder
from gamecli.results.stored import ARRAYS, SUMMARY, TABLE

_SCALARS = (
    "outcome",
    "critical",
    "period",
    "trend",
    "cause",
    "decided_at",
    "attractor",
    "steps",
    "evaluations",
    "proposals",
)


def run(experiment: Experiment, folder: Folder, backend: Backend, progress: Progress) -> None:
    cells, engine = experiment.cells, folder.manifest["engine"]
    steps = sum(cell.iterations + budget_of(experiment, cell).total for cell in cells)
    with progress(steps, "steps") as monitor:
        tasks = (cell_task(experiment, cell, engine) for cell in cells)
        with closing(backend(enumerate(tasks), monitor)) as finished:
            done = dict(finished)
    runs = [row for i in range(len(cells)) for row in done[i][0]]
    arrays = {f"{name}_{i}": a for i in range(len(cells)) for name, a in done[i][1].items()}
    files.write_arrays(folder.path / ARRAYS["run"], arrays)
    files.write_json(folder.path / SUMMARY, {"runs": runs})
    size = max(game.size for game in experiment.games)
    coordinates = [f"{name}_{i}" for name in ("start", "final", "limit") for i in range(size)]
    columns = ["game", "algorithm", *_SCALARS, *coordinates]
    files.write_csv(folder.path / TABLE, columns, map(_flat, runs))


def cell_task(experiment: Experiment, cell: Cell, engine: EngineName) -> Task:
    """It returns the cell's entries in the summary, and its arrays."""
    return functools.partial(_run_cell, experiment, cell, dynamics_for(cell), engine)


def _run_cell(
    experiment: Experiment, cell: Cell, dynamics: Dynamics, name: EngineName, monitor: Monitor
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    starts, budget = (
        experiment.starts.all(dynamics.size, experiment.seed),
        budget_of(experiment, cell),
    )
    numbers = np.arange(len(starts))
    engine = ENGINES[name](dynamics, len(starts), monitor)
    constants = np.tile(cell.constants, (len(starts), 1))
    state = engine.begin(starts, constants, streams(experiment.seed, numbers))

    def judged(lanes: float) -> None:
        monitor.advance(lanes / len(starts) * budget.total)

    judge = Judge(engine, budget, state, 0 * numbers, judged)
    paths = record_paths(engine, state, cell.iterations, experiment.record_every, monitor.advance)
    fates = judge.run()

    # Each run reports its own limit or period, and then which attractor that is.
    own = [evidence(fates.attractors, row) for row in fates.attractor]
    shared, spent = fates.group().attractor, dynamics.evaluations_after(state.k)
    runs = []
    for i in numbers:
        outcome, detail = Outcome(fates.outcome[i]), Detail(fates.detail[i])
        row = {
            "game": cell.game.label,
            "algorithm": cell.label,
            "start": starts[i].tolist(),
            "final": state.shown[:, i].tolist(),
            "steps": int(paths.steps[i]),
            "evaluations": int(spent[i]),
            "outcome": outcome.name,
            **own[i],
            "trend": detail.name if detail in TRENDS else None,
            "cause": CAUSES.get(detail),
            "decided_at": None if outcome is Outcome.undecided else int(fates.step[i]),
            "attractor": int(shared[i]) if shared[i] >= 0 else None,
        }
        if dynamics.rejects:
            row["proposals"] = int(state.proposals[i])
        runs.append(row)
    return runs, {"points": paths.points, "steps": paths.steps, "evaluations": paths.spent}


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    flat = {key: row.get(key) for key in ("game", "algorithm", *_SCALARS)}
    for name in ("start", "final", "limit"):
        flat |= {f"{name}_{i}": value for i, value in enumerate(row[name] or ())}
    return flat
