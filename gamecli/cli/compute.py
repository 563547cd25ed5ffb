"""`gamecli run`, `gamecli sweep` and `gamecli compare`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import click

from gamecli.cli import options, terminal
from gamecli.commands import Command


def _flags(command: Callable[..., None]) -> Callable[..., None]:
    shared = (
        click.argument("config", shell_complete=options.complete_config),
        *(options.set_, options.plugin, options.out, options.force, options.json),
        *(options.quiet, options.no_figures, options.engine, options.jobs),
    )
    for flag in reversed(shared):
        command = flag(command)
    return command


@click.command()
@_flags
def run(**flags: Any) -> None:
    """Record every game x algorithm x start, and find its outcome.

    CONFIG is a YAML file, or a bundled name from `gamecli list`.

    \b
    Example:
      gamecli run letcher-market --set algorithm=[gd,sos] --set alpha=0.02
    """
    _compute(Command.RUN, **flags)


@click.command()
@_flags
@options.scheduler
def sweep(**flags: Any) -> None:
    """Map outcomes over many starts and settings.

    CONFIG is a YAML file, or a bundled name from `gamecli list`. After an interruption, the same
    command resumes.

    \b
    Example:
      gamecli sweep letcher-market --set "start={grid: 256, range: [-4, 4]}"
    """
    _compute(Command.SWEEP, **flags)


@click.command()
@_flags
@options.scheduler
def compare(**flags: Any) -> None:
    """Tune each algorithm on one budget, and write tables and curves.

    CONFIG is a YAML file, or a bundled name from `gamecli list`. After an interruption, the same
    command resumes.

    \b
    Example:
      gamecli compare compare-forsaken
    """
    _compute(Command.COMPARE, **flags)


def _compute(
    command: Literal[Command.RUN, Command.SWEEP, Command.COMPARE],
    config: str,
    assignments: tuple[str, ...],
    plugins: tuple[Path, ...],
    out: Path | None,
    force: bool,
    as_json: bool,
    quiet: bool,
    no_figures: bool,
    **resources: Any,
) -> None:
    from gamecli.cli.summaries import print_as_json, print_summary
    from gamecli.config import load
    from gamecli.experiments import Resources, execute
    from gamecli.experiments.dispatch.cores import limited_to
    from gamecli.results.folders.identity import default_directory

    figures: list[Path] = []
    with limited_to(resources["jobs"]):
        experiment = load(config, command, assignments, plugins)
        job = (experiment, out or default_directory(experiment), Resources(**resources), force)
        if no_figures:
            results = execute(*job, terminal.progress(quiet))
        else:
            from gamecli.figures.publish import publish

            results, figures = publish(*job, terminal.progress(quiet))
    if as_json:
        print_as_json(results)
    else:
        print_summary(results)
    drawn = f" ({', '.join(path.name for path in figures)})" if figures else ""
    terminal.tell(f"Results are in {results.directory}{drawn}", quiet)
