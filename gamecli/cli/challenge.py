"""`gamecli challenge`."""

from pathlib import Path
from typing import Any

import click

from gamecli.cli import options, terminal
from gamecli.errors import notice

_LISTED = 40


@click.command()
@click.argument("config", shell_complete=options.complete_config)
@options.set_
@options.plugin
@options.out
@options.force
@options.no_figures
@options.json
@options.quiet
@options.engine
@options.jobs
def challenge(
    config: str,
    assignments: tuple[str, ...],
    plugins: tuple[Path, ...],
    out: Path | None,
    force: bool,
    no_figures: bool,
    as_json: bool,
    quiet: bool,
    engine: str | None,
    jobs: int | None,
) -> None:
    """Prove or refute that a rule converges on a class of games.

    CONFIG has `algorithm` and `classes`. Each verdict comes with a written proof or a runnable
    counterexample, and a certificate. After an interruption, the same command resumes.

    \b
    Example:
      gamecli challenge atlas --set algorithm=[gd,eg]
    """
    from gamecli.challenges.deciding import Challenge, Source
    from gamecli.challenges.publishing import publish

    if engine:
        notice("--engine changes nothing in a challenge, whose proofs use no engine")
    found = publish(
        Challenge(Source(config, assignments, plugins)),
        out,
        terminal.progress(quiet),
        force=force,
        jobs=jobs,
        with_figures=not no_figures,
    )
    if as_json:
        terminal.print_json(found)
    else:
        _print(found["verdicts"], found["boundaries"] or [])
    terminal.tell(f"Proofs, counterexamples and the certificate are in {found['directory']}", quiet)


def _print(verdicts: list[dict[str, Any]], boundaries: list[dict[str, Any]]) -> None:
    from gamecli.challenges.verdict_tables import outcome_of, settings_of, table_of

    if len(verdicts) <= _LISTED:
        rows = (
            [
                own["class"],
                own["algorithm"],
                settings_of(own),
                outcome_of(own),
                str(own["lower"] or ""),
                own["reason"] or "",
            ]
            for own in verdicts
        )
        terminal.print_table(
            [["class", "algorithm", "settings", "verdict", "rate at least", "why"], *rows]
        )
    elif not verdicts[0]["settings"]:
        terminal.print_table(table_of(verdicts)[0])
    else:
        kinds = [own["verdict"] for own in verdicts]
        click.echo(
            ", ".join(f"{kinds.count(k)} {k}" for k in ("proved", "refuted", "open"))
            + "; see table.md"
        )
    for own in boundaries:
        edges = (
            f"{key} at {own['setting']} = {own[key]}"
            for key in ("proved", "refuted")
            if own[key] is not None
        )
        click.echo(f"{own['algorithm']} on {own['class']}: {', and '.join(edges)}")
