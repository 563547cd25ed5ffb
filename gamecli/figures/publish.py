"""An experiment's results and figures together, as `run`, `sweep` and `reproduce` leave them."""

from pathlib import Path

from gamecli.config import Experiment
from gamecli.experiments import Resources, execute
from gamecli.figures.output import draw
from gamecli.figures.plan import plan_named
from gamecli.progress import Progress, silent
from gamecli.results import Outline, Results
from gamecli.results.files import check_replaceable


def publish(
    experiment: Experiment,
    directory: Path,
    resources: Resources,
    force: bool = False,
    progress: Progress = silent,
) -> tuple[Results, list[Path]]:
    """Figures that cannot be drawn, or would overwrite someone's file, are refused first."""
    drawings = plan_named(Outline(experiment.command, experiment.resolved), experiment.figures)
    if not force:
        check_replaceable(directory / name for drawing in drawings for name in drawing.filenames)
    results = execute(experiment, directory, resources, force, progress)
    return results, draw(results, drawings, directory)
