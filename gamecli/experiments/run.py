"""`run`: every trajectory, recorded and classified."""

import functools
from contextlib import closing
from typing import Any

import numpy as np

from gamecli.config import Cell, RunExperiment
from gamecli.engine import Dynamics, Engine, EngineName, Recorder, State, engine_for
from gamecli.experiments.cells import budget_of, dynamics_for, evidence, spectrum
from gamecli.experiments.dispatch.backends import Backend, Task
from gamecli.labels import CAUSES, TRENDS, Detail, Outcome
from gamecli.outcomes.budget import Budget
from gamecli.outcomes.classify import Classifier
from gamecli.outcomes.rates import summary_of
from gamecli.outcomes.table import Outcomes
from gamecli.programs.ir.draws import streams
from gamecli.progress import Monitor, Progress
from gamecli.results.folders.folder import Folder
from gamecli.results.summary import Summary

_CLASSIFIED_AT_ONCE = 2**20  # numbers in the state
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


def run(experiment: RunExperiment, folder: Folder, backend: Backend, progress: Progress) -> None:
    cells, engine = experiment.cells, folder.manifest["engine"]
    tasks = [cell_task(experiment, cell, engine) for cell in cells]
    with (
        progress(int(sum(task.amount for task in tasks)), "steps") as monitor,
        closing(backend(enumerate(tasks), monitor)) as finished,
    ):
        done = dict(finished)
    runs = [row for i in range(len(cells)) for row in done[i][0]]
    arrays = {f"{name}_{i}": a for i in range(len(cells)) for name, a in done[i][1].items()}
    summary = Summary.of(runs)
    size = max((g.size for g in experiment.games if summary.holds(g.size)), default=0)
    exponents = max(len(row["exponents"] or ()) for row in runs) if runs else 0
    folder.store(
        summary,
        arrays | experiment.files.arrays(),
        (_flat(row, size, exponents) for row in summary.rows),
    )


def cell_task(experiment: RunExperiment, cell: Cell, engine: EngineName) -> Task:
    """It returns the cell's entries in the summary, and its arrays."""
    work = functools.partial(_run_cell, experiment, cell, dynamics_for(cell), engine)
    return Task(work, budget_of(experiment, cell).total)


def _run_cell(
    experiment: RunExperiment, cell: Cell, dynamics: Dynamics, name: EngineName, monitor: Monitor
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    starts = experiment.starts.all(cell.game, experiment.seed)
    numbers = np.arange(len(starts))
    engine = engine_for(name, dynamics, len(starts), monitor)
    state = engine.begin(starts, cell.constants, streams(experiment.seed, numbers))
    measures = experiment.measure_programs.get(cell.game)
    recorder = Recorder(engine, state, cell.iterations, experiment.record_every, measures)
    outcomes = _classified(engine, budget_of(experiment, cell), state, recorder)
    state, paths = recorder.final, recorder.paths()

    # Each run reports its own limit or period, and then which attractor that is.
    own = [evidence(outcomes.attractors, row, experiment, cell) for row in outcomes.attractor]
    for lane, found in zip(outcomes.examples.cell, outcomes.examples.spectrum, strict=True):
        own[lane] |= spectrum(found, experiment, cell)
    if dynamics.circles:
        paths.points.T[:] = dynamics.circles.reduced(paths.points.T)
    shared, spent = outcomes.group().attractor, dynamics.spent(state)
    runs = []
    for i, final in enumerate(dynamics.circles.reduced(state.shown).T.copy()):
        outcome, detail = Outcome(outcomes.outcome[i]), Detail(outcomes.detail[i])
        row = {
            "game": cell.game.label,
            "algorithm": cell.label,
            "start": starts[i],
            "final": final,
            "steps": int(paths.steps[i]),
            "evaluations": int(spent[i]),
            "outcome": outcome.name,
            **own[i],
            "trend": detail.name if detail in TRENDS else None,
            "cause": CAUSES.get(detail),
            "decided_at": None if outcome is Outcome.undecided else int(outcomes.step[i]),
            "attractor": int(shared[i]) if shared[i] >= 0 else None,
        }
        if measures:
            pairs = zip(experiment.measures, paths.measures[i, : paths.steps[i] + 1].T, strict=True)
            row["measures"] = {m.name: summary_of(values, m.best == "max") for m, values in pairs}
        if dynamics.rejects:
            row["proposals"] = int(state.proposals[i])
        runs.append(row)
    arrays = {"points": paths.points, "steps": paths.steps, "evaluations": paths.spent}
    return runs, arrays | ({"measures": paths.measures} if measures else {})


def _classified(engine: Engine, budget: Budget, state: State, recorder: Recorder) -> Outcomes:
    def progress(lanes: float) -> None:
        engine.monitor.advance(lanes / len(state) * budget.total)

    outcomes, numbers = Outcomes.undecided(len(state), engine.dynamics.size), np.arange(len(state))
    for some in np.array_split(
        numbers, min(len(state), state.rows.size // _CLASSIFIED_AT_ONCE + 1)
    ):
        own = state if len(some) == len(state) else state.take(some)
        outcomes.place(some, Classifier(engine, budget, own, some, progress, recorder).run())
    outcomes.attractors.cell[:] = 0
    return outcomes


def _flat(row: dict[str, Any], size: int, exponents: int) -> dict[str, Any]:
    """The entry as a row of the CSV, with so many columns for each point."""
    flat = {key: row.get(key) for key in ("game", "algorithm", *_SCALARS)}
    for name, own in row.get("measures", {}).items():
        rate = own["rate"] or {}
        flat |= {f"{name}.{key}": own[key] for key in ("final", "best")}
        flat |= {f"{name}.rate.{key}": rate.get(key) for key in ("kind", "value")}
    lengths = dict.fromkeys(("start", "final", "limit"), size)
    for name, length in (
        lengths | dict.fromkeys(("exponents", "exponent_errors"), exponents)
    ).items():
        own = row[name] if isinstance(row[name], list) else []
        flat |= {f"{name}_{i}": own[i] if i < len(own) else None for i in range(length)}
    return flat
