"""From an experiment to its stored results."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gamecli import limits, results
from gamecli.commands import Command
from gamecli.config import Cell, CompareExperiment, RunExperiment, Simulation, SweepExperiment
from gamecli.cost_names import SECONDS
from gamecli.engine import EngineName, cheaper_engine
from gamecli.engine.measuring import seconds_saved_by_compiling
from gamecli.errors import notice
from gamecli.experiments import compare, run, sweep
from gamecli.experiments.cells import count_starts, dynamics_of_cell
from gamecli.experiments.dispatch import backends
from gamecli.experiments.dispatch.cores import limit_threads
from gamecli.experiments.simplex_faces import warn_of_starts_stuck_on_faces
from gamecli.progress import MonitorFactory, no_progress
from gamecli.results.folders.folder import Folder, hold_folder
from gamecli.results.folders.identity import identity_of

# If some steps are free, a budget does not bound them. The choice of an engine then assumes this
# many steps for each unit of the budget.
_STEPS_PER_UNIT_OF_COST = 10


@dataclass(frozen=True)
class Resources:
    """The engine, the cores and the cluster to compute with. A folder's hash leaves them out."""

    engine: EngineName | None = None  # by default, whichever is estimated to be faster
    jobs: int | None = None  # by default, as many cores as the machine and the environment allow
    scheduler: str | None = None  # the address of a dask scheduler


def execute(
    experiment: Simulation,
    directory: Path,
    resources: Resources,
    force: bool = False,
    progress: MonitorFactory = no_progress,
) -> results.Results:
    """Return the results of a run, a sweep or a comparison, computing whatever the folder lacks.

    With `force`, any finished results in the folder are replaced, even another experiment's.
    """
    with execute_and_hold(experiment, directory, resources, force, progress) as stored_results:
        return stored_results


@contextmanager
def execute_and_hold(
    experiment: Simulation,
    directory: Path,
    resources: Resources,
    force: bool,
    progress: MonitorFactory,
) -> Iterator[results.Results]:
    """Compute whatever a folder lacks of an experiment's results, and yield them under its lock.

    No other command can change the folder until the block ends, so figures can safely be drawn.
    With `force`, any finished results in the folder are replaced, even another experiment's.
    """
    engine = resources.engine or _faster_engine_for(experiment)
    _warn_of_ignored_resources(experiment, resources)
    cluster = backends.cluster_backend(resources.scheduler) if resources.scheduler else None
    with limit_threads(resources.jobs) as jobs:
        warn_of_starts_stuck_on_faces(experiment)
        insist_on_engine = resources.engine is not None
        identity = identity_of(experiment)
        with hold_folder(identity, directory, force, str(engine), insist_on_engine) as folder:
            if not folder.is_complete:
                _compute_and_store(experiment, folder, cluster, jobs, progress)
            yield results.load(directory)


def _faster_engine_for(experiment: Simulation) -> EngineName:
    """Return the engine that is estimated to finish an experiment sooner, compiling included."""
    seed_count = 1
    if isinstance(experiment, CompareExperiment):
        seed_count = experiment.comparison.seeds or 1
    workloads = []
    saved_on_measures = 0.0
    for cell in experiment.cells:
        if not cell.update:
            continue
        run_count = seed_count * count_starts(experiment, cell)
        steps = _expected_steps(experiment, cell)
        workloads.append((dynamics_of_cell(cell), run_count, steps))
        if not isinstance(experiment, SweepExperiment) and experiment.measure_programs:
            states = run_count * min(steps, cell.iterations) / experiment.measure_every
            measures = experiment.measure_programs[cell.game]
            saved_on_measures += states * seconds_saved_by_compiling(measures)
    return cheaper_engine(workloads, saved_on_measures)


def _expected_steps(experiment: Simulation, cell: Cell) -> int:
    """Return about how many steps each of a cell's runs may take."""
    if not isinstance(experiment, CompareExperiment):
        return cell.iterations + cell.patience  # The patience is for deciding its outcome.
    comparison = experiment.comparison
    if comparison.cost == SECONDS or cell.iterations < limits.STEPS.maximum:
        return cell.iterations
    assert comparison.budget
    return math.ceil(_STEPS_PER_UNIT_OF_COST * comparison.budget)


def _warn_of_ignored_resources(experiment: Simulation, resources: Resources) -> None:
    """Tell the user if the scheduler or the count of jobs that they gave will have no effect."""
    if resources.scheduler and isinstance(experiment, RunExperiment):
        notice("`scheduler` changes nothing in a run, whose records stay on this machine")
    elif resources.scheduler and resources.jobs:
        notice("--jobs does not reach a scheduler's workers; set their threads as you start them")


def _compute_and_store(
    experiment: Simulation,
    folder: Folder,
    cluster: backends.Backend | None,
    jobs: int,
    progress: MonitorFactory,
) -> None:
    """Compute an experiment on the cluster, or else on local threads, and store it in the folder.

    The `jobs` cores are shared out: each thread's linear algebra gets an equal part of them.
    """
    thread_count = jobs
    if experiment.command == Command.RUN:
        cluster = None  # The records of `run` stay on this machine.
        if folder.manifest["engine"] == EngineName.NUMBA:
            thread_count = min(jobs, len(experiment.cells))
        else:
            # NumPy's small steps hold the interpreter's lock, so more threads only contend.
            thread_count = 1
    with limit_threads(jobs // thread_count):
        backend = cluster or backends.thread_backend(thread_count)
        match experiment:
            case RunExperiment():
                run.run(experiment, folder, backend, progress)
            case SweepExperiment():
                sweep.sweep(experiment, folder, backend, progress)
            case CompareExperiment():
                compare.compare(experiment, folder, backend, progress)
