"""`gamecli reproduce`."""

from pathlib import Path

import click

from gamecli.cli import options, terminal
from gamecli.cli.verify import require_recorded_verdicts


@click.command()
@click.option(
    "--only",
    multiple=True,
    metavar="PART",
    help="letcher, gupta, figures (both of those), basins, verify, or one config such as gupta-f3.",
)
@options.out
@options.force
@options.json
@options.quiet
@options.no_figures
@options.engine
@options.jobs
def reproduce(
    only: tuple[str, ...],
    out: Path | None,
    force: bool,
    as_json: bool,
    quiet: bool,
    no_figures: bool,
    engine: str | None,
    jobs: int | None,
) -> None:
    """Reproduce both papers, into outputs/paper/.

    It writes every figure, checks every claim, and gathers them in index.html. Stored results are
    reused.

    \b
    Example:
      gamecli reproduce --only letcher
    """
    from gamecli.papers import report, verdicts
    from gamecli.papers.reproduction import THEOREM_PARTS, Exhibit, Reproduction, Theorems

    directory = out or Path("outputs", "paper")
    resources = options.as_resources(engine, jobs, scheduler=None)
    reproduction = Reproduction(directory, resources, force, with_figures=not no_figures)
    parts = reproduction.select_parts(only)

    def announce_part(part: str) -> None:
        """Say on stderr which part of the reproduction is beginning, as in `[2/11] gupta-f2`."""
        terminal.print_message(f"[{parts.index(part) + 1}/{len(parts)}] {part}", quiet)

    reproduction.make_parts(parts, announce_part, terminal.progress_display(quiet))
    exhibits = reproduction.exhibits()
    claims = reproduction.stored_claims()
    report.write(reproduction, exhibits, claims)

    experiments: list[Exhibit | Theorems] = list(exhibits.values())
    for part in THEOREM_PARTS:
        theorems = reproduction.theorems(part)
        if theorems:
            experiments.append(theorems)
    figure_paths = [str(path) for experiment in experiments for path in experiment.figures]
    if as_json:
        terminal.print_json(
            {
                "directory": str(reproduction.directory),
                "page": str(reproduction.page),
                "figures": figure_paths,
                "claims": claims,
            }
        )
    else:
        click.echo(f"Figures: {len(figure_paths)}. Experiments: {len(experiments)}.")
        if claims:
            click.echo(verdicts.tally(claims))
        click.echo(f"Open {reproduction.page}")
    require_recorded_verdicts(claims)
