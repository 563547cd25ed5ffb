"""`run`: every trajectory, recorded and judged."""

import functools
import threading
from contextlib import closing
from typing import Any

import numpy as np

from gamecli.config import Cell, Experiment
from gamecli.engine import Dynamics, Engine, EngineName, record_paths
from gamecli.experiments.backends import Backend, Task
from gamecli.experiments.cells import budget_of, dynamics_for, evidence
from gamecli.outcomes.judge import Judge
from gamecli.outcomes.labels import CAUSES, TRENDS, Detail, Outcome
from gamecli.programs.draws import streams
from gamecli.progress import Advance, Progress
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
    with progress(2 * sum(cell.iterations for cell in cells), "steps") as advance:
        tasks = (cell_task(experiment, cell, engine, advance) for cell in cells)
        with closing(backend(enumerate(tasks))) as finished:
            done = dict(finished)
    runs = [row for i in range(len(cells)) for row in done[i][0]]
    arrays = {f"{name}_{i}": a for i in range(len(cells)) for name, a in done[i][1].items()}
    files.write_arrays(folder.path / ARRAYS["run"], arrays)
    files.write_json(folder.path / SUMMARY, {"runs": runs})
    size = max(game.size for game in experiment.games)
    coordinates = [f"{name}_{i}" for name in ("start", "final", "limit") for i in range(size)]
    columns = ["game", "algorithm", *_SCALARS, *coordinates]
    files.write_csv(folder.path / TABLE, columns, map(_flat, runs))


def cell_task(experiment: Experiment, cell: Cell, engine: EngineName, advance: Advance) -> Task:
    """It returns the cell's entries in the summary, and its arrays.

    The programs are built here, since graphs may be built in one thread only.
    """
    return functools.partial(_run_cell, experiment, cell, dynamics_for(cell), engine, advance)


def _run_cell(
    experiment: Experiment,
    cell: Cell,
    dynamics: Dynamics,
    name: EngineName,
    advance: Advance,
    cancelled: threading.Event,
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    starts = experiment.starts.all(dynamics.size, experiment.seed)
    numbers = np.arange(len(starts))
    constants = np.tile(cell.constants, (len(starts), 1))
    lanes = dynamics.lanes(starts, constants, streams(experiment.seed, numbers))
    engine = Engine(name, dynamics, len(starts), cancelled)

    judge = Judge(engine, budget_of(experiment, cell), lanes.copy(), 0 * numbers)
    paths = record_paths(engine, lanes, cell.iterations, experiment.record_every, advance)
    fates = judge.run()
    advance(cell.iterations)

    # Each run reports its own limit or period, and then which attractor that is.
    own = [evidence(fates.attractors, row) for row in fates.attractor]
    shared, spent = fates.group().attractor, dynamics.evaluations_after(lanes[dynamics.k])
    runs = []
    for i in numbers:
        outcome, detail = Outcome(fates.outcome[i]), Detail(fates.detail[i])
        row = {
            "game": cell.game.label,
            "algorithm": cell.label,
            "start": starts[i].tolist(),
            "final": lanes[dynamics.shown, i].tolist(),
            "steps": int(paths.steps[i]),
            "evaluations": int(spent[i]),
            "outcome": outcome.name,
            **own[i],
            "trend": detail.name if detail in TRENDS else None,
            "cause": CAUSES.get(detail),
            "decided_at": None if outcome is Outcome.undecided else int(fates.step[i]),
            "attractor": int(shared[i]) if shared[i] >= 0 else None,
        }
        if dynamics.proposals is not None:
            row["proposals"] = int(lanes[dynamics.proposals, i])
        runs.append(row)
    return runs, {"points": paths.points, "steps": paths.steps, "evaluations": paths.spent}


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    flat = {key: row.get(key) for key in ("game", "algorithm", *_SCALARS)}
    for name in ("start", "final", "limit"):
        flat |= {f"{name}_{i}": value for i, value in enumerate(row[name] or ())}
    return flat
