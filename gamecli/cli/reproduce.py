"""`gamecli reproduce`."""

from pathlib import Path
from typing import Any

import click

from gamecli.cli import options, terminal
from gamecli.cli.verify import exit_if_off_record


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
    **resources: Any,
) -> None:
    """Reproduce both papers, into outputs/paper/.

    It writes every figure, checks every claim, and gathers them in index.html. Stored results are
    reused.

    \b
    Example:
      gamecli reproduce --only letcher
    """
    from gamecli.experiments import Resources
    from gamecli.papers import report, verdicts
    from gamecli.papers.reproduction import THEOREMS, Exhibit, Reproduction, Theorems

    job = Reproduction(
        out or Path("outputs", "paper"), Resources(**resources), force, not no_figures
    )
    parts = job.select(only)

    def begin(part: str) -> None:
        terminal.tell(f"[{parts.index(part) + 1}/{len(parts)}] {part}", quiet)

    job.make_all(parts, begin, terminal.progress(quiet))
    exhibits, claims = job.exhibits(), job.stored_claims()
    report.write(job, exhibits, claims)

    shown: list[Exhibit | Theorems] = [
        *exhibits.values(),
        *filter(None, map(job.theorems, THEOREMS)),
    ]
    figures = [str(path) for own in shown for path in own.figures]
    if as_json:
        terminal.print_json(
            {
                "directory": str(job.directory),
                "page": str(job.page),
                "figures": figures,
                "claims": claims,
            }
        )
    else:
        click.echo(f"Figures: {len(figures)}. Experiments: {len(shown)}.")
        if claims:
            click.echo(verdicts.tally(claims))
        click.echo(f"Open {job.page}")
    exit_if_off_record(claims)
