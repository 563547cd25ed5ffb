"""`gamecli run`, `gamecli sweep` and `gamecli compare`."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypedDict, Unpack

import click

from gamecli.cli import options, terminal
from gamecli.commands import Command


class _Flags(TypedDict):
    """The arguments that click passes to each of `run`, `sweep` and `compare`."""

    config: str
    assignments: tuple[str, ...]
    plugins: tuple[Path, ...]
    out: Path | None
    force: bool
    as_json: bool
    quiet: bool
    no_figures: bool
    engine: str | None
    jobs: int | None


def _with_shared_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Decorate a command with the CONFIG argument and the flags of `run`, `sweep` and `compare`."""
    decorators = (
        click.argument("config", shell_complete=options.complete_config),
        options.set_,
        options.plugin,
        options.out,
        options.force,
        options.json,
        options.quiet,
        options.no_figures,
        options.engine,
        options.jobs,
    )
    # Stacked decorators apply from the bottom up, so this keeps the order above in `--help`.
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


@click.command()
@_with_shared_flags
def run(**flags: Unpack[_Flags]) -> None:
    """Record every game x algorithm x start, and find its outcome.

    CONFIG is a YAML file, or a bundled name from `gamecli list`.

    \b
    Example:
      gamecli run letcher-market --set algorithm=[gd,sos] --set alpha=0.02
    """
    _compute_and_report(Command.RUN, flags, scheduler=None)


@click.command()
@_with_shared_flags
@options.scheduler
def sweep(scheduler: str | None, **flags: Unpack[_Flags]) -> None:
    """Map outcomes over many starts and settings.

    CONFIG is a YAML file, or a bundled name from `gamecli list`. After an interruption, the same
    command resumes.

    \b
    Example:
      gamecli sweep letcher-market --set "start={grid: 256, range: [-4, 4]}"
    """
    _compute_and_report(Command.SWEEP, flags, scheduler)


@click.command()
@_with_shared_flags
@options.scheduler
def compare(scheduler: str | None, **flags: Unpack[_Flags]) -> None:
    """Tune each algorithm on one budget, and write tables and curves.

    CONFIG is a YAML file, or a bundled name from `gamecli list`. After an interruption, the same
    command resumes.

    \b
    Example:
      gamecli compare compare-forsaken
    """
    _compute_and_report(Command.COMPARE, flags, scheduler)


def _compute_and_report(
    command: Literal[Command.RUN, Command.SWEEP, Command.COMPARE],
    flags: _Flags,
    scheduler: str | None,
) -> None:
    """Load a config, compute and store its results and figures, and print a summary of them.

    `scheduler` is the address of a dask scheduler, or None to work on this machine.
    """
    from gamecli.cli.summaries import print_as_json, print_summary
    from gamecli.config import load
    from gamecli.experiments import execute
    from gamecli.experiments.dispatch.cores import limit_threads
    from gamecli.results.folders.identity import default_directory

    figure_paths: list[Path] = []
    with limit_threads(flags["jobs"]):
        experiment = load(flags["config"], command, flags["assignments"], flags["plugins"])
        directory = flags["out"] or default_directory(experiment)
        resources = options.as_resources(flags["engine"], flags["jobs"], scheduler)
        progress = terminal.progress_display(flags["quiet"])
        if flags["no_figures"]:
            results = execute(experiment, directory, resources, flags["force"], progress)
        else:
            from gamecli.figures.publish import publish

            results, figure_paths = publish(
                experiment, directory, resources, flags["force"], progress
            )
    if flags["as_json"]:
        print_as_json(results)
    else:
        print_summary(results)
    tables = ["table.tex"] if command == Command.COMPARE else []
    notable_files = [*tables, *(path.name for path in figure_paths)]
    terminal.print_location(results.directory, notable_files, flags["quiet"])
