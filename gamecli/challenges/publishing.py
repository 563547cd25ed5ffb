"""A challenge's folder: its verdicts, certificate, proofs, counterexamples and figures."""

import tempfile
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from gamecli.certificates.check import FORMAT
from gamecli.challenges.deciding import Challenge, Decided, decide_all
from gamecli.challenges.verdict_tables import table_of
from gamecli.commands import Command
from gamecli.config import load
from gamecli.experiments import Resources, execute
from gamecli.experiments.dispatch.cores import limited_to
from gamecli.progress import Progress
from gamecli.results.folders import files
from gamecli.results.folders.folder import Folder, hold_folder
from gamecli.results.folders.identity import default_directory
from gamecli.results.manifest import CERTIFICATE, VERDICTS
from gamecli.results.text import tables

_MOST_FIGURES = 12  # of counterexamples; each config draws its own


def publish(
    challenge: Challenge,
    directory: Path | None,
    progress: Progress,
    *,
    force: bool,
    jobs: int | None,
    with_figures: bool,
) -> dict[str, Any]:
    """Decide whatever the folder does not yet hold, and return what `--json` prints."""
    identity = challenge.identity
    directory = directory or default_directory(challenge.experiment, identity)
    # Each process has one thread, so the floats of a search do not depend on the number of jobs.
    with (
        limited_to(jobs) as count,
        limited_to(1),
        hold_folder(identity, directory, force) as folder,
    ):
        if not folder.is_complete:
            _store(decide_all(challenge, folder, count, progress), folder)
        found = folder.read_json(VERDICTS)
        if with_figures:
            _draw(challenge, found, folder)
    for verdict in found["verdicts"]:
        for key in ("config", "proof"):
            verdict[key] = verdict[key] and str(directory / verdict[key])
    return {"directory": str(directory), **found}


def _store(decided: Decided, folder: Folder) -> None:
    verdicts = [report["verdict"] for report in decided.reports]
    with folder.staging() as stage:
        for report in decided.reports:
            for name, text in report["files"].items():
                (stage / name).parent.mkdir(exist_ok=True)
                files.write_text(stage / name, text)
        certificate = {"format": FORMAT, "games": [], "challenges": decided.claims}
        files.write_json(stage / CERTIFICATE, certificate, indent=1)
        table, note = table_of(verdicts)
        files.write_text(stage / "table.md", tables.as_markdown(table, note))
        files.write_text(stage / "table.tex", tables.as_latex(table, note))
        found = {"verdicts": verdicts, "boundaries": decided.boundaries}
        files.write_json(stage / VERDICTS, found, indent=1)


def _draw(challenge: Challenge, found: dict[str, Any], folder: Folder) -> None:
    if axes := challenge.experiment.axes:
        from gamecli.challenges.charts import draw_sweep  # matplotlib is slow to import

        draw_sweep(found["verdicts"], found["boundaries"] or [], axes, folder)
        return
    configs = [verdict["config"] for verdict in found["verdicts"] if verdict["config"]]
    for name in configs[:_MOST_FIGURES]:
        if folder.lacks_figure(str(PurePosixPath(name).with_suffix(".png"))):
            _run_and_draw(folder.path / name, challenge, folder)


def _run_and_draw(config: Path, challenge: Challenge, folder: Folder) -> None:
    """Run a counterexample as `gamecli run` would, and draw it from those results."""
    from gamecli import figures  # matplotlib is slow to import

    experiment = load(config, Command.RUN, plugins=challenge.source.plugins)
    with tempfile.TemporaryDirectory() as scratch:
        results = execute(experiment, Path(scratch), Resources(jobs=1))
        drawing = replace(figures.plan_named(results, experiment.figures)[0], stem=config.stem)
        figures.draw(results, [drawing], config.parent, belongs_to=folder.manifest["hash"])
