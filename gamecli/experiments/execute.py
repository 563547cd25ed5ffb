"""From an experiment to its stored results."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gamecli import results
from gamecli.commands import Command
from gamecli.config import CompareExperiment, RunExperiment, Simulation, SweepExperiment
from gamecli.engine import EngineName, cheaper_engine
from gamecli.errors import notice
from gamecli.experiments import compare, run, sweep
from gamecli.experiments.cells import dynamics_for, starts_in
from gamecli.experiments.dispatch import backends
from gamecli.experiments.dispatch.cores import limited_to
from gamecli.experiments.faces import warn_of_faces
from gamecli.progress import Progress, silent
from gamecli.results.folders.folder import Folder, hold_folder
from gamecli.results.folders.identity import identity_of


@dataclass(frozen=True)
class Resources:
    """How to compute. The numbers do not depend on it."""

    engine: EngineName | None = None  # by default, whichever is cheaper
    jobs: int | None = None  # by default, as many as `cores` allows
    scheduler: str | None = None


def execute(
    experiment: Simulation,
    directory: Path,
    resources: Resources,
    force: bool = False,
    progress: Progress = silent,
) -> results.Results:
    """Computes whatever the folder does not yet hold."""
    with executed(experiment, directory, resources, force, progress) as found:
        return found


@contextmanager
def executed(
    experiment: Simulation, directory: Path, resources: Resources, force: bool, progress: Progress
) -> Iterator[results.Results]:
    """The same, and no other command can change the folder until the block ends."""
    seeds = (experiment.comparison.seeds or 1) if isinstance(experiment, CompareExperiment) else 1
    engine = resources.engine or cheaper_engine(
        (dynamics_for(cell), seeds * starts_in(experiment, cell), cell.iterations + cell.patience)
        for cell in experiment.cells
        if cell.update
    )
    _note_idle_resources(experiment, resources)
    remote = backends.cluster(resources.scheduler) if resources.scheduler else None
    with limited_to(resources.jobs) as jobs:
        warn_of_faces(experiment)
        insist = resources.engine is not None
        with hold_folder(identity_of(experiment), directory, force, str(engine), insist) as folder:
            if not folder.is_complete:
                _compute(experiment, folder, remote, jobs, progress)
            yield results.load(directory)


def _note_idle_resources(experiment: Simulation, resources: Resources) -> None:
    if resources.scheduler and isinstance(experiment, RunExperiment):
        notice("`scheduler` changes nothing in a run, whose records stay on this machine")
    elif resources.scheduler and resources.jobs:
        notice("--jobs does not reach a scheduler's workers; set their threads as you start them")


def _compute(
    experiment: Simulation,
    folder: Folder,
    remote: backends.Backend | None,
    jobs: int,
    progress: Progress,
) -> None:
    count = jobs
    if experiment.command == Command.RUN:
        remote = None  # its records stay on this machine
        # NumPy's small steps hold the interpreter's lock, so more threads only contend.
        count = (
            min(jobs, len(experiment.cells)) if folder.manifest["engine"] == EngineName.NUMBA else 1
        )
    with limited_to(jobs // count):
        backend = remote or backends.threads(count)
        match experiment:
            case RunExperiment():
                run.run(experiment, folder, backend, progress)
            case SweepExperiment():
                sweep.sweep(experiment, folder, backend, progress)
            case CompareExperiment():
                compare.compare(experiment, folder, backend, progress)
