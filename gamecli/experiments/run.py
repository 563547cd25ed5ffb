"""The command `run`: record every trajectory, and classify its outcome."""

import functools
import math
from contextlib import closing
from typing import NamedTuple

import numpy as np

from gamecli.config import Cell, RunExperiment
from gamecli.cost_names import EVALUATIONS, ROWS
from gamecli.engine import Dynamics, Engine, EngineName, Recorder, State, engine_for
from gamecli.engine.measuring import Measuring
from gamecli.experiments.attractor_fields import attractor_fields, exponent_fields
from gamecli.experiments.cells import budget_of, dynamics_of_cell
from gamecli.experiments.dispatch.backends import Backend, Task
from gamecli.experiments.strategies import behaviours_at, strategies_by_player, strategy_rows
from gamecli.json_types import JsonObject
from gamecli.labels import FAILURE_CAUSES, TRENDS, Detail, Outcome
from gamecli.numeric import Floats
from gamecli.outcomes.budget import Budget
from gamecli.outcomes.classify import Classifier
from gamecli.outcomes.rates import summarise_measure
from gamecli.outcomes.table import Outcomes
from gamecli.programs.ir.draws import streams_of_starts
from gamecli.progress import Monitor, MonitorFactory
from gamecli.results.archive import LoadedArray
from gamecli.results.folders.files import csv_lines
from gamecli.results.folders.folder import Folder
from gamecli.results.manifest import STRATEGIES_CSV, cost_array_name
from gamecli.results.summary import Row, Summary, as_json_count

# Runs are classified in blocks whose state holds about this many numbers at most.
_MAX_STATE_NUMBERS = 2**20
# The keys of a run's row that go into summary.csv as they are.
_PLAIN_CSV_COLUMNS = (
    "game",
    "algorithm",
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


class CellRuns(NamedTuple):
    """The runs of one algorithm on one game, from every start."""

    rows: list[Row]  # each run's row of the summary
    arrays: dict[str, LoadedArray]  # `points`, `steps`, each cost and any `measures`


def run(
    experiment: RunExperiment, folder: Folder, backend: Backend, progress: MonitorFactory
) -> None:
    """Record and classify each algorithm on each game from every start, and store the results."""
    tasks = [cell_task(experiment, cell, folder.manifest["engine"]) for cell in experiment.cells]
    with (
        progress(int(sum(task.amount for task in tasks)), "steps") as monitor,
        closing(backend(enumerate(tasks), monitor)) as finished,
    ):
        runs_by_cell = dict(finished)

    rows: list[Row] = []
    arrays: dict[str, LoadedArray] = {}
    for i in range(len(tasks)):
        rows += runs_by_cell[i].rows
        arrays |= {f"{name}_{i}": array for name, array in runs_by_cell[i].arrays.items()}
    summary = Summary.of(rows)
    # The CSV leaves out points that are too long for summary.json.
    inline_sizes = [game.size for game in experiment.games if summary.has_points_inline(game.size)]
    coordinate_count = max(inline_sizes, default=0)
    exponent_count = max((len(row["exponents"] or ()) for row in rows), default=0)
    costs = {name: None for row in rows for name, x in row["costs"].items() if x is not None}
    other_costs = [name for name in costs if name != EVALUATIONS]
    csv_rows = (
        _run_csv_row(row, other_costs, coordinate_count, exponent_count) for row in summary.rows
    )
    documents = {}
    if any(game.tree for game in experiment.games):
        documents[STRATEGIES_CSV] = "".join(csv_lines(strategy_rows(experiment.games, rows)))
    folder.store(summary, arrays | experiment.files.archive_members(), csv_rows, documents)


def cell_task(experiment: RunExperiment, cell: Cell, engine: EngineName) -> Task[CellRuns]:
    """Return the task that records and classifies the runs of one algorithm on one game."""
    work = functools.partial(_run_cell, experiment, cell, dynamics_of_cell(cell), engine)
    return Task(work, budget_of(experiment, cell).total_steps)


def _run_cell(
    experiment: RunExperiment,
    cell: Cell,
    dynamics: Dynamics,
    engine_name: EngineName,
    monitor: Monitor,
) -> CellRuns:
    """Run one algorithm on one game from every start, and return the summary's rows and the record.

    A run may go on past its record while its outcome is decided. Its `final`, `steps` and
    costs are those at the end of the record.
    """
    starts = experiment.starts.all(cell.game, experiment.seed)
    engine = engine_for(engine_name, dynamics, len(starts), monitor)
    state = engine.begin(
        starts, cell.constants, streams_of_starts(experiment.seed, np.arange(len(starts)))
    )
    measures = experiment.measure_programs.get(cell.game)
    measuring = Measuring(measures, experiment.measure_every, engine_name) if measures else None
    recorder = Recorder(engine, state, cell.iterations, experiment.record_every, measuring)
    outcomes = _classify_and_record(engine, budget_of(experiment, cell), state, recorder)
    final_state = recorder.final
    paths = recorder.paths()
    if dynamics.periodic:
        paths.points.T[:] = dynamics.periodic.wrapped(paths.points.T)

    # Each run reports its own limit or period, so those are read before equal attractors merge.
    fields_by_run = _attractor_fields_by_run(outcomes, experiment, cell)
    attractor_of_run = outcomes.merge_same_attractors().attractor
    spent = dynamics.costs.spent(final_state)
    final_points = dynamics.periodic.wrapped(final_state.output_point).T.copy()
    behaviours = behaviours_at(cell.game, final_points) if cell.game.tree else final_points
    rows = []
    for i, final_point in enumerate(final_points):
        outcome = Outcome(outcomes.outcome[i])
        detail = Detail(outcomes.detail[i])
        costs = {name: as_json_count(amounts[i]) for name, amounts in spent.items()}
        row = {
            "game": cell.game.label,
            "algorithm": cell.label,
            "start": starts[i],
            "final": final_point,
            "steps": int(paths.steps[i]),
            "evaluations": costs[EVALUATIONS],
            "costs": {EVALUATIONS: None, ROWS: None} | costs,
            "outcome": outcome.name,
            **fields_by_run[i],
            "trend": detail.name if detail in TRENDS else None,
            "cause": FAILURE_CAUSES.get(detail),
            "decided_at": None if outcome is Outcome.undecided else int(outcomes.step[i]),
            "attractor": int(attractor_of_run[i]) if attractor_of_run[i] >= 0 else None,
        }
        if paths.measures is not None:
            row["measures"] = _measure_summaries(experiment, paths.measures[i], paths.steps[i])
        if cell.game.tree:
            row["strategies"] = strategies_by_player(cell.game, behaviours[i])
        if dynamics.rejects:
            row["proposals"] = int(final_state.proposals[i])
        rows.append(row)

    arrays: dict[str, LoadedArray] = {
        "points": paths.points,
        "steps": paths.steps,
        **{cost_array_name(name): amounts for name, amounts in paths.costs.items()},
    }
    if paths.measures is not None:
        arrays["measures"] = paths.measures
    return CellRuns(rows, arrays)


def _classify_and_record(
    engine: Engine, budget: Budget, state: State, recorder: Recorder
) -> Outcomes:
    """Step the runs in `state` until their outcomes are decided, while `recorder` keeps the paths.

    The runs are stepped in blocks, to bound the memory. Equal attractors are not yet merged in the
    result, so each run still has its own limit or period.
    """
    run_count = len(state)

    def report_progress(finished_runs: float) -> None:
        """Report a count of finished runs to the monitor, as their share of the budget's steps."""
        engine.monitor.advance(finished_runs / run_count * budget.total_steps)

    outcomes = Outcomes.undecided(run_count, engine.dynamics.size)
    block_count = min(run_count, state.rows.size // _MAX_STATE_NUMBERS + 1)
    for lanes in np.array_split(np.arange(run_count), block_count):
        block_state = state if len(lanes) == run_count else state.take(lanes)
        classifier = Classifier(engine, budget, block_state, lanes, report_progress, recorder)
        outcomes.put(lanes, classifier.run())
    # The classifier took each run for a cell of its own, and attractors merge only within a cell.
    outcomes.attractors.cell[:] = 0
    return outcomes


def _attractor_fields_by_run(
    outcomes: Outcomes, experiment: RunExperiment, cell: Cell
) -> list[JsonObject]:
    """Return, for each run, the summary's fields on its attractor, such as the limit or the period.

    A run that took all its steps and reached no attractor still gets its Lyapunov exponents, if it
    has any.
    """
    fields_by_run = [
        attractor_fields(outcomes.attractors, row, experiment, cell) for row in outcomes.attractor
    ]
    # Each run was classified as a cell of its own, so an example's cell is the index of its run.
    unsettled = outcomes.examples
    for run_index, spectrum in zip(unsettled.cell, unsettled.spectrum, strict=True):
        fields_by_run[run_index] |= exponent_fields(spectrum, experiment, cell)
    return fields_by_run


def _measure_summaries(experiment: RunExperiment, values: Floats, steps: int) -> JsonObject:
    """Return each measure's final value, best value and fitted rate along one run, by name.

    `values` has the shape (measured iterates, measures), and is padded after the run's `steps`.
    """
    every = experiment.measure_every
    values = values[: math.ceil(steps / every) + 1]
    return {
        measure.name: summarise_measure(series, measure.best == "max", every, steps)
        for measure, series in zip(experiment.measures, values.T, strict=True)
    }


def _run_csv_row(
    row: Row, other_costs: list[str], coordinate_count: int, exponent_count: int
) -> Row:
    """Return a run's row of the summary, flattened for summary.csv.

    Each of the costs besides the evaluations gets a column, such as `costs.rows`.
    Each point gets `coordinate_count` columns, such as `final_0`, and the Lyapunov exponents and
    their errors get `exponent_count` each. A column that the run has no number for holds None.
    """
    columns = {key: row.get(key) for key in _PLAIN_CSV_COLUMNS}
    columns |= {f"costs.{name}": row["costs"].get(name) for name in other_costs}
    for name, measure in row.get("measures", {}).items():
        rate = measure["rate"] or {}
        columns[f"{name}.final"] = measure["final"]
        columns[f"{name}.best"] = measure["best"]
        columns[f"{name}.rate.kind"] = rate.get("kind")
        columns[f"{name}.rate.value"] = rate.get("value")
    column_counts = {
        "start": coordinate_count,
        "final": coordinate_count,
        "limit": coordinate_count,
        "exponents": exponent_count,
        "exponent_errors": exponent_count,
    }
    for key, column_count in column_counts.items():
        # What is not a list is None, or a reference to a long point in the archive.
        numbers = row[key] if isinstance(row[key], list) else []
        for i in range(column_count):
            columns[f"{key}_{i}"] = numbers[i] if i < len(numbers) else None
    return columns
