"""An experiment's results and figures together: the work is ordered here, and then drawn."""

import itertools
from pathlib import Path

from gamecli.config import Simulation, VerifyExperiment
from gamecli.experiments import Resources, executed
from gamecli.figures.drawing import PANELS_PER_PAGE
from gamecli.figures.output import draw
from gamecli.figures.plan import plan_named
from gamecli.progress import Progress, silent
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
    progress: Progress = silent,
) -> tuple[Results, list[Path]]:
    """Figures that cannot be drawn, or would displace someone's file, are refused first."""
    drawings = plan_named(
        Outline(experiment.command, experiment.resolved, experiment.files), experiment.figures
    )
    paths = [directory / name for drawing in drawings for name in drawing.filenames]
    if not (force or is_read_only(directory)):
        seals.refuse_others(paths)
    with executed(experiment, directory, resources, force, progress) as results:
        if is_read_only(directory):
            return results, [path for path in paths if path.exists()]
        files.set_aside([path for path in paths if path.exists() and not seals.seal_on(path)])
        return results, draw(results, drawings, directory)


def publish_proofs(experiment: VerifyExperiment, folder: Folder) -> None:
    """Add the figures that a finished folder of `verify` lacks."""
    from gamecli.figures import proved  # the provers are slow to import
    from gamecli.proofs.basins.simulated import sampled_basins

    if folder.lacks_figure(f"{proved.BASINS}.png"):
        basins = sampled_basins(experiment, folder.read_json(FINDINGS)["games"])
        if shown := list(itertools.islice(basins, PANELS_PER_PAGE)):
            proved.draw_basins(experiment, shown, folder)
    if BRANCHES in folder.manifest["files"]:
        proved.draw_branches(experiment, folder)
