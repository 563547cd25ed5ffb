"""Writing a challenge's folder: its verdicts, certificate, proofs, counterexamples and figures."""

import tempfile
from dataclasses import replace
from pathlib import Path, PurePosixPath

from gamecli.certificates.check import FORMAT
from gamecli.challenges.deciding import Challenge, ChallengeResults, decide_all
from gamecli.challenges.reports import PATH_KEYS
from gamecli.challenges.verdict_tables import verdict_table
from gamecli.commands import Command
from gamecli.config import load
from gamecli.experiments import Resources, execute
from gamecli.experiments.dispatch.cores import limit_threads
from gamecli.json_types import JsonObject
from gamecli.progress import MonitorFactory
from gamecli.results.folders import files
from gamecli.results.folders.folder import Folder, hold_folder
from gamecli.results.folders.identity import default_directory
from gamecli.results.manifest import CERTIFICATE, VERDICTS
from gamecli.results.text import tables

# Only this many counterexamples are drawn. Running the config of any other draws its figure.
_MAX_COUNTEREXAMPLE_FIGURES = 12


def publish(
    challenge: Challenge,
    directory: Path | None,
    progress: MonitorFactory,
    *,
    force: bool,
    jobs: int | None,
    with_figures: bool,
) -> JsonObject:
    """Decide a challenge into a folder of results, and return what `--json` prints.

    Work that the folder already holds is reused, but `force` has finished results computed again.
    With no `directory` the challenge's default one is used. The result has the "directory", the
    "verdicts" and the "boundaries", and each verdict's paths to its counterexample and its proof
    include the directory.
    """
    if with_figures and challenge.experiment.figures:
        from gamecli.figures.output import check_figures_of_proofs  # matplotlib is slow to import.

        check_figures_of_proofs(challenge.experiment)
    identity = challenge.identity
    directory = directory or default_directory(challenge.experiment, identity)
    # Each process has one thread, so the floats of a search do not depend on the number of jobs.
    with (
        limit_threads(jobs) as process_count,
        limit_threads(1),
        hold_folder(identity, directory, force) as folder,
    ):
        if not folder.is_complete:
            _write_results(decide_all(challenge, folder, process_count, progress), folder)
        stored = folder.read_json(VERDICTS)
        if with_figures:
            _draw_figures(challenge, stored, folder)
    for entry in stored["verdicts"]:
        for key in PATH_KEYS:
            if entry[key]:
                entry[key] = str(directory / entry[key])
    return {"directory": str(directory), **stored}


def _write_results(results: ChallengeResults, folder: Folder) -> None:
    """Write a decided challenge's proofs, counterexamples, certificate, tables and verdicts.

    They go to a staging directory first, and enter the folder only once all are written.
    """
    entries = [report["verdict"] for report in results.reports]
    with folder.staging() as stage:
        for report in results.reports:
            for path, text in report["files"].items():
                (stage / path).parent.mkdir(exist_ok=True)
                files.write_text(stage / path, text)
        certificate = {"format": FORMAT, "games": [], "challenges": results.claims}
        if bounds := [report["bounds"] for report in results.reports if report["bounds"]]:
            certificate["bounds"] = bounds
        if ranges := [report["ranges"] for report in results.reports if report["ranges"]]:
            certificate["ranges"] = ranges
        files.write_json(stage / CERTIFICATE, certificate, indent=1)
        table, note = verdict_table(entries)
        files.write_text(stage / "table.md", tables.as_markdown(table, note))
        files.write_text(stage / "table.tex", tables.as_latex(table, note))
        stored = {"verdicts": entries, "boundaries": results.boundaries}
        files.write_json(stage / VERDICTS, stored, indent=1)


def _draw_figures(challenge: Challenge, stored: JsonObject, folder: Folder) -> None:
    """Draw those of a challenge's figures that need it, from its stored verdicts.

    A sweep gets one chart. Any other challenge gets a figure for each of its first counterexamples.
    With a `horizon`, there is also a figure of the bounds. The chart of rates shows any ranges.
    """
    asked, sweep_axes = challenge.experiment.asked, challenge.experiment.axes
    if asked.bounds.horizon:
        from gamecli.challenges.bound_chart import draw_bounds  # matplotlib is slow to import.

        draw_bounds(stored["verdicts"], challenge.experiment, folder)
    if sweep_axes or asked.over:
        from gamecli.challenges.charts import draw_charts  # matplotlib is slow to import.

        draw_charts(stored["verdicts"], stored["boundaries"] or [], challenge.experiment, folder)
    if sweep_axes:
        return
    config_paths = [entry["config"] for entry in stored["verdicts"] if entry["config"]]
    for path in config_paths[:_MAX_COUNTEREXAMPLE_FIGURES]:
        stem = str(PurePosixPath(path).with_suffix(""))
        if folder.needs_figure(stem, bool(challenge.experiment.page_options)):
            _draw_counterexample(folder.path / path, challenge, folder)


def _draw_counterexample(config: Path, challenge: Challenge, folder: Folder) -> None:
    """Run a counterexample's config as `gamecli run` would, and save its first figure beside it.

    The run's results are discarded, and the figure is marked as belonging to the challenge's
    folder.
    """
    from gamecli import figures  # matplotlib is slow to import.

    experiment = load(config, Command.RUN, plugins=challenge.source.plugins)
    with tempfile.TemporaryDirectory() as scratch:
        results = execute(experiment, Path(scratch), Resources(jobs=1))
        first_drawing = figures.plan_named(results, experiment.figures)[0]
        options = first_drawing.options.model_copy(update=challenge.experiment.page_options)
        drawing = replace(first_drawing, stem=config.stem, options=options)
        figures.draw(results, [drawing], config.parent, belongs_to=folder.manifest["hash"])
