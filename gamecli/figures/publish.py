"""An experiment's results and figures together, as `run`, `sweep` and `reproduce` leave them."""

from pathlib import Path

from gamecli.config import Simulation
from gamecli.experiments import Resources, executed
from gamecli.figures.output import draw
from gamecli.figures.plan import plan_named
from gamecli.progress import Progress, silent
from gamecli.results import Outline, Results, files, seals
from gamecli.results.folder import is_read_only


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
