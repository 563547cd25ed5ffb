"""`gamecli challenge`."""

from collections import Counter
from pathlib import Path

import click

from gamecli.cli import options, terminal
from gamecli.errors import notice
from gamecli.json_types import JsonObject

# Up to this many verdicts get a line each. Any more are summarised.
_MAX_VERDICTS_LISTED = 40
_NOTABLE_FILES = ("table.md", "proofs/", "counterexamples/", "certificate.json")


@click.command()
@click.argument("config", shell_complete=options.complete_config)
@options.set_
@options.plugin
@options.out
@options.force
@options.json
@options.quiet
@options.no_figures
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

    CONFIG is a YAML file, or a bundled name, with `algorithm` and `classes`. Each verdict comes
    with a written proof or a runnable counterexample, and a certificate. Under `challenge`, the
    config may ask for proved ranges of a setting, or for the best settings. After an interruption,
    the same command resumes.

    \b
    Example:
      gamecli challenge atlas --set algorithm=[gd,eg]
    """
    from gamecli.challenges.deciding import Challenge, ChallengeSource
    from gamecli.challenges.publishing import publish

    if engine:
        notice("--engine changes nothing in a challenge, whose proofs use no engine")
    report = publish(
        Challenge(ChallengeSource(config, assignments, plugins)),
        out,
        terminal.progress_display(quiet),
        force=force,
        jobs=jobs,
        with_figures=not no_figures,
    )
    if as_json:
        terminal.print_json(report)
    else:
        _print_verdicts(report["verdicts"])
        _print_brackets(report["verdicts"])
        _print_ranges(report["verdicts"])
        _print_designs(report["verdicts"])
        for boundary in report["boundaries"] or []:
            _print_boundary(boundary)
    directory = Path(report["directory"])
    notable_files = [name for name in _NOTABLE_FILES if (directory / name).exists()]
    terminal.print_location(directory, notable_files, quiet)


def _print_verdicts(verdicts: list[JsonObject]) -> None:
    """Print a challenge's verdicts, in a form that depends on how many there are.

    Each says whether an algorithm's convergence on a class of games is proved, refuted or open. A
    few get a line each. More become a table of algorithms against classes or, if a setting was
    swept, only the counts of proved, refuted and open cases.
    """
    from gamecli.certificates.on_classes.theorems import Conclusion
    from gamecli.challenges.verdict_tables import verdict_table

    if len(verdicts) <= _MAX_VERDICTS_LISTED:
        header = ["class", "algorithm", "settings", "verdict", "rate at least", "bound", "why"]
        terminal.print_table([header, *map(_verdict_row, verdicts)])
    elif not verdicts[0]["settings"]:
        table, _ = verdict_table(verdicts)
        terminal.print_table(table)
    else:
        counts = Counter(verdict["verdict"] for verdict in verdicts)
        conclusions = (Conclusion.PROVED, Conclusion.REFUTED, Conclusion.OPEN)
        tally = ", ".join(f"{counts[conclusion]} {conclusion}" for conclusion in conclusions)
        click.echo(f"{tally}; see table.md")


def _verdict_row(verdict: JsonObject) -> list[str]:
    """Return the row of a table for the verdict on one algorithm and one class of games.

    The columns are the class, the algorithm, the swept settings, the verdict, a rate, the bound for
    every step and the reason. The last three may be empty. The rate is the contraction factor a
    step on one game of the class, so convergence on the whole class is no faster than that.
    """
    from gamecli.challenges.verdict_tables import (
        format_stored_bound,
        format_swept_settings,
        format_verdict,
    )

    return [
        verdict["class"],
        verdict["algorithm"],
        format_swept_settings(verdict),
        format_verdict(verdict),
        str(verdict["lower"] or ""),
        format_stored_bound(verdict),
        verdict["reason"] or "",
    ]


def _print_brackets(verdicts: list[JsonObject]) -> None:
    """Print the worst case of each rule at each horizon, if any was asked for and they are few."""
    from gamecli.challenges.verdict_tables import format_swept_settings

    rows = [
        [
            verdict["class"],
            verdict["algorithm"],
            format_swept_settings(verdict),
            str(bracket["steps"]),
            *("?" if bracket[end] is None else str(bracket[end]) for end in ("lower", "upper")),
            verdict["bounds_reason"] if bracket["upper"] is None else "",
        ]
        for verdict in verdicts
        for bracket in verdict["worst"]
    ]
    if rows and len(verdicts) <= _MAX_VERDICTS_LISTED:
        click.echo()
        header = ["class", "algorithm", "settings", "steps", "attained", "at most", "why"]
        terminal.print_table([header, *rows])


def _print_ranges(verdicts: list[JsonObject]) -> None:
    """Print the intervals on which each rule converges, if any were asked for and they are few."""
    from gamecli.challenges.verdict_tables import format_ranges, format_swept_settings

    rows = {}
    for verdict in verdicts:
        if verdict["ranges"] is not None or verdict["ranges_reason"]:
            names = [verdict["class"], verdict["algorithm"]]
            found = [format_ranges(verdict) or "?", verdict["ranges_reason"] or ""]
            # The cases of a sweep that share their intervals get one line, with no settings.
            key = (*names, *found, verdict["ranges_proof"])
            rows[key] = [*names, "" if key in rows else format_swept_settings(verdict), *found]
    if 0 < len(rows) <= _MAX_VERDICTS_LISTED:
        click.echo()
        header = ["class", "algorithm", "settings", "converges throughout", "why"]
        terminal.print_table([header, *rows.values()])


def _print_designs(verdicts: list[JsonObject]) -> None:
    """Print where the configs of any designed rules are, and what is not proved of them."""
    for note in dict.fromkeys(filter(None, (verdict["design_note"] for verdict in verdicts))):
        own = [verdict for verdict in verdicts if verdict["design_note"] == note]
        if own[0]["design"]:
            path = Path(own[0]["design"])
            click.echo(f"\n{note}\nThe settings are in {path if len(own) == 1 else path.parent}")
        else:
            names = dict.fromkeys(
                f"{verdict['algorithm']} on {verdict['class']}" for verdict in own
            )
            click.echo(f"\n{', '.join(names)}: {note}")


def _print_boundary(boundary: JsonObject) -> None:
    """Print the values of a swept setting, either side of where an algorithm's verdict changes.

    Convergence on a class of games is proved at one value and refuted at the other. Either may be
    missing.
    """
    sides = [
        f"{side} at {boundary['setting']} = {boundary[side]}"
        for side in ("proved", "refuted")
        if boundary[side] is not None
    ]
    click.echo(f"{boundary['algorithm']} on {boundary['class']}: {', and '.join(sides)}")
