"""Filling a results folder with both an experiment's results and its figures."""

import itertools
from pathlib import Path

from gamecli.config import Simulation, VerifyExperiment
from gamecli.experiments import Resources, execute_and_hold
from gamecli.figures.drawing import PANELS_PER_PAGE
from gamecli.figures.output import draw
from gamecli.figures.plan import plan_named
from gamecli.progress import MonitorFactory, no_progress
from gamecli.results import Outline, Results
from gamecli.results.folders import files, seals
from gamecli.results.folders.folder import Folder
from gamecli.results.folders.locks import is_read_only
from gamecli.results.manifest import BRANCHES, FINDINGS


def publish(
    experiment: Simulation,
    directory: Path,
    resources: Resources,
    force: bool = False,
    progress: MonitorFactory = no_progress,
) -> tuple[Results, list[Path]]:
    """Run an experiment into a directory, and return its results and the paths of its figures.

    A figure that cannot be drawn is refused before any work is done. So is a figure that would
    displace a file that gamecli did not write. With `force`, such a file is moved aside instead,
    and the results are computed again. In a read-only directory nothing is drawn, and only existing
    figures are returned.
    """
    outline = Outline(experiment.command, experiment.resolved, experiment.files)
    drawings = plan_named(outline, experiment.figures)
    paths = [directory / name for drawing in drawings for name in drawing.filenames]
    if not (force or is_read_only(directory)):
        seals.refuse_foreign_files(paths)
    with execute_and_hold(experiment, directory, resources, force, progress) as results:
        if is_read_only(directory):
            return results, [path for path in paths if path.exists()]
        foreign_files = [path for path in paths if path.exists() and not seals.read_seal(path)]
        files.set_aside(foreign_files)
        return results, draw(results, drawings, directory)


def publish_proofs(experiment: VerifyExperiment, folder: Folder) -> None:
    """Draw whichever figures of proofs need drawing in a finished results folder of `verify`.

    One shows proved basins of attraction over simulated ones, for as many as fit on a page. The
    other shows branches: how the rest points move as a setting varies.
    """
    # The provers are slow to import.
    from gamecli.figures import proved
    from gamecli.proofs.basins.simulated import sampled_basins

    if folder.needs_figure(proved.BASINS_STEM, bool(experiment.page_options)):
        all_basins = sampled_basins(experiment, folder.read_json(FINDINGS)["games"])
        basins = list(itertools.islice(all_basins, PANELS_PER_PAGE))
        if basins:
            proved.draw_basins(experiment, basins, folder)
    if BRANCHES in folder.manifest["files"]:
        proved.draw_branches(experiment, folder)
