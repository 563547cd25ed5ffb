"""The command `compare`: tune each algorithm on some seeds, and report its best on others."""

import hashlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gamecli.config import Cell, CompareExperiment
from gamecli.config.entries.comparison import cells_by_row
from gamecli.cost_names import SECONDS
from gamecli.engine.measuring import Measuring
from gamecli.experiments import scoring
from gamecli.experiments.budget_curves import CurveArrays, Race
from gamecli.experiments.cells import count_starts, dynamics_of_cell
from gamecli.experiments.dispatch.backends import Backend, Task
from gamecli.experiments.dispatch.resuming import compute_missing
from gamecli.experiments.trials import Trials
from gamecli.numeric import Floats, Indices
from gamecli.programs.ir.draws import streams_of_starts
from gamecli.progress import Monitor, MonitorFactory
from gamecli.results.folders.files import write_arrays
from gamecli.results.folders.folder import Folder
from gamecli.results.manifest import budgets_array_name
from gamecli.results.summary import Summary
from gamecli.results.text.comparison import comparison_csv_row, comparison_documents

# A curve has about this many evenly spaced checkpoints, and as many again for a log axis.
_CHECKPOINTS_PER_SCALE = 500
# Checkpoints that need not be whole begin at this part of the budget.
_FIRST_PART_OF_BUDGET = 1e-5
# The most runs of a small game in one chunk.
_MAX_SCALAR_LANES = 256
# The most runs of a large game in one chunk.
_MAX_ARRAY_LANES = 32
# The state of all of a chunk's runs holds about this many numbers at most.
_MAX_STATE_NUMBERS = 2**21


def compare(
    experiment: CompareExperiment, folder: Folder, backend: Backend, progress: MonitorFactory
) -> None:
    """Tune each algorithm on each game, run its best setting, and store the results in the folder.

    Each cell is one candidate setting. Tuning uses other seeds than the reported runs do, so that
    the report does not gain from the luck of the tuning.
    """
    comparison = experiment.comparison
    assert comparison.budget and comparison.seeds
    candidates_by_row = cells_by_row(experiment.cells, comparison.across)
    # An algorithm with only one candidate needs no tuning.
    tuned_cells = [cell for cells in candidates_by_row if len(cells) > 1 for cell in cells]
    report_seeds = range(experiment.seed, experiment.seed + comparison.seeds)
    tuning_seeds = range(report_seeds.stop, report_seeds.stop + comparison.seeds)
    checkpoints, even_indices = _checkpoints_for(comparison.budget, comparison.cost)

    starts_in_tuning = sum(count_starts(experiment, cell) for cell in tuned_cells)
    starts_in_report = sum(count_starts(experiment, cells[0]) for cells in candidates_by_row)
    with progress(comparison.seeds * (starts_in_tuning + starts_in_report), "runs") as monitor:
        runner = _TrialRunner(experiment, folder, backend, monitor)
        # Tuning needs only the last checkpoint, which is the budget.
        tuning_curves = runner.curves_of(tuned_cells, tuning_seeds, checkpoints[-1:])
        score_by_cell_id = {
            id(cell): scoring.score_of(experiment, curves)
            for cell, curves in zip(tuned_cells, tuning_curves, strict=True)
        }
        best_cells = [
            scoring.best_cell(experiment, candidates, score_by_cell_id)
            for candidates in candidates_by_row
        ]
        report_curves = runner.curves_of(best_cells, report_seeds, checkpoints)

    rows = []
    arrays: dict[str, Floats] = {}
    for i, (cell, curves) in enumerate(zip(best_cells, report_curves, strict=True)):
        rows.append(scoring.report_row(experiment, cell, curves, even_indices))
        arrays |= {f"{name}_{i}": array for name, array in curves.items()}
    arrays[budgets_array_name(comparison.cost)] = checkpoints
    tuning_rows = [
        scoring.score_row(experiment, cell, score_by_cell_id[id(cell)]) for cell in tuned_cells
    ]
    # summary.csv has the score of every setting that was tried, or the report if nothing was tuned.
    csv_rows = (
        comparison_csv_row(row, comparison.across | comparison.tune) for row in tuning_rows or rows
    )
    folder.store(
        Summary(rows, []),
        arrays | experiment.files.archive_members(),
        csv_rows,
        comparison_documents(
            rows, experiment.resolved["compare"], scoring.measure_signs(experiment)[0]
        ),
    )


def _checkpoints_for(budget: float, cost: str) -> tuple[Floats, Indices]:
    """Return the amounts of a cost, from 0 to the budget, at which curves are stored.

    Some are evenly spaced, and the others suit a log axis. They are whole if the budget is, except
    for seconds. The second result has the indices of the evenly spaced ones.
    """
    if cost != SECONDS and budget == int(budget):
        evenly_spaced = np.arange(0.0, budget + 1, math.ceil(budget / _CHECKPOINTS_PER_SCALE))
        log_spaced = np.geomspace(1, budget, _CHECKPOINTS_PER_SCALE).round()
    else:
        evenly_spaced = np.linspace(0, budget, _CHECKPOINTS_PER_SCALE + 1)
        log_spaced = np.geomspace(_FIRST_PART_OF_BUDGET * budget, budget, _CHECKPOINTS_PER_SCALE)
    checkpoints = np.unique(np.r_[evenly_spaced, log_spaced])
    return checkpoints, np.searchsorted(checkpoints, evenly_spaced)


@dataclass(frozen=True)
class _TrialRunner:
    """A runner of a comparison's cells, which stores each chunk of runs so that it can resume."""

    experiment: CompareExperiment
    folder: Folder
    backend: Backend
    monitor: Monitor

    def curves_of(self, cells: list[Cell], seeds: range, checkpoints: Floats) -> list[CurveArrays]:
        """Return, for each cell, the curves of its runs from every start of each of these seeds.

        A cell is one candidate setting, and a curve is a measure of progress along a run. The
        curves are sampled at `checkpoints`, which are amounts of the cost. Neighbouring cells
        that share a step program run together. Chunks that the folder has are not run again.
        """
        groups = [
            list(group)
            for _, group in itertools.groupby(cells, lambda cell: (cell.update, cell.iterations))
        ]
        chunk_paths: list[list[Path]] = [[] for _ in groups]

        def tasks() -> Iterator[tuple[Path, Task[CurveArrays]]]:
            """Yield each chunk's path and task, and note the path under its group of cells."""
            for group_index, group in enumerate(groups):
                for chunk_index, trials in enumerate(self._chunks(group, seeds, checkpoints)):
                    name = _chunk_name(trials, group[0], group_index, chunk_index, seeds)
                    path = self.folder.chunk_path(name)
                    chunk_paths[group_index].append(path)
                    yield path, Task(trials, len(trials.starts))

        compute_missing(tasks(), write_arrays, self.backend, self.monitor)
        curves_by_cell: list[CurveArrays] = []
        for group, paths in zip(groups, chunk_paths, strict=True):
            curves_by_cell += _load_curves_by_cell(paths, len(group))
        return curves_by_cell

    def _chunks(self, cells: list[Cell], seeds: range, checkpoints: Floats) -> Iterator[Trials]:
        """Yield the runs of cells that share a step program, in chunks of nearly equal size.

        A cell is one candidate setting of an algorithm. The runs are ordered by cell, then by seed,
        then by start. All the cells get the same starts and the same random streams.
        """
        experiment = self.experiment
        game = cells[0].game
        dynamics = dynamics_of_cell(cells[0])
        starts = np.vstack([experiment.starts.all(game, seed) for seed in seeds])
        indices_in_seed = np.arange(len(starts) // len(seeds))
        stream_of_start = np.concatenate(
            [streams_of_starts(seed, indices_in_seed) for seed in seeds]
        )
        constants = np.array([cell.constants for cell in cells])
        comparison = experiment.comparison
        state_size = dynamics.layout.changing_row_count + dynamics.layout.table_size
        max_lanes = min(
            _MAX_ARRAY_LANES if dynamics.step.has_arrays else _MAX_SCALAR_LANES,
            1 if comparison.cost == SECONDS else _MAX_STATE_NUMBERS // state_size + 1,
        )
        signs = scoring.measure_signs(experiment)
        engine = self.folder.manifest["engine"]
        measuring = Measuring(experiment.measure_programs[game], experiment.measure_every, engine)
        run_count = len(cells) * len(starts)
        for runs in np.array_split(np.arange(run_count), math.ceil(run_count / max_lanes)):
            cell_of_run, start_of_run = np.divmod(runs, len(starts))
            yield Trials(
                dynamics=dynamics,
                engine=engine,
                measuring=measuring,
                race=Race(comparison.cost, checkpoints, signs, comparison.target),
                max_steps=cells[0].iterations,
                starts=starts[start_of_run],
                constants=constants[cell_of_run],
                streams=stream_of_start[start_of_run],
            )


def _chunk_name(
    trials: Trials, first_cell: Cell, group_index: int, chunk_index: int, seeds: range
) -> str:
    """Return the name under which a chunk of a comparison's runs is stored: a hash of those runs.

    Cells (candidate settings) that share a step program form a group, whose runs are cut into
    chunks. This is chunk `chunk_index` of group `group_index`, which begins with `first_cell`. The
    hash lets a resumed command reuse a file only for the very same runs.
    """
    description = (
        trials.engine,
        first_cell.game.label,
        first_cell.label,
        group_index,
        chunk_index,
        seeds,
        len(trials.race.checkpoints),
    )
    hashed = repr(description).encode() + trials.constants.tobytes() + trials.starts.tobytes()
    return hashlib.sha256(hashed).hexdigest()[:24]


def _load_curves_by_cell(chunk_paths: list[Path], cell_count: int) -> list[CurveArrays]:
    """Read the stored chunks of a group of cells, and return the curves of each cell's runs.

    A cell is one candidate setting, and a chunk is a file with the curves of some runs. End to end,
    the chunks hold the runs cell by cell, with equally many for each.
    """
    chunks = [dict(np.load(path)) for path in chunk_paths]
    curves_by_cell: list[CurveArrays] = [{} for _ in range(cell_count)]
    for name in chunks[0]:
        all_runs = np.concatenate([chunk[name] for chunk in chunks])
        for curves, part in zip(curves_by_cell, np.split(all_runs, cell_count), strict=True):
            curves[name] = part
    return curves_by_cell
