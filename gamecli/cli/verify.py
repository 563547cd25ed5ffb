"""`gamecli verify`."""

from pathlib import Path
from typing import Any

import click

from gamecli.cli import options, terminal
from gamecli.errors import InputError, MachineError


@click.command()
@click.argument("config", required=False, shell_complete=options.complete_config)
@click.option(
    "--only", multiple=True, metavar="PATTERN", help="Claims by id, such as 'd-*'; repeatable."
)
@click.option(
    "--budget",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=15.0,
    show_default=True,
    metavar="SECONDS",
    help="The time for each proof about a CONFIG.",
)
@options.set_
@options.plugin
@click.option(
    "--out", type=click.Path(path_type=Path), metavar="DIR", help="Also write verify.json there."
)
@options.json
@options.quiet
def verify(
    config: str | None,
    only: tuple[str, ...],
    budget: float,
    assignments: tuple[str, ...],
    plugins: tuple[Path, ...],
    out: Path | None,
    as_json: bool,
    quiet: bool,
) -> None:
    """Check the papers' claims, or certify a config's games.

    Alone, it exits with status 1 if a verdict differs from the one on record. With a CONFIG it
    finds the critical points in `region`, their stability, and trapping regions round cycles.

    \b
    Examples:
      gamecli verify --only 'f-eg-*'
      gamecli verify gupta-f3 --set region=[-20,20]
    """
    if config is None and (assignments or plugins):
        raise InputError("--set and --plugin change a config; give one, as in `verify gupta-f3`")
    if config is not None and only:
        raise InputError("--only selects among the papers' claims; leave out the config")

    from gamecli.cli import findings
    from gamecli.config import load
    from gamecli.papers import verdicts
    from gamecli.proofs.analysis import analyse
    from gamecli.results import files, seals

    if out:
        seals.refuse_others([out / "verify.json"], "choose another --out")
    if config is None:
        found = {"claims": verdicts.verify(verdicts.select(only), terminal.progress(quiet))}
    else:
        experiment = load(config, "verify", assignments, plugins)
        found = {"games": analyse(experiment, budget, terminal.progress(quiet))}
    if out:
        files.make_folder(out)
        seals.write_report(out / "verify.json", found)

    if as_json:
        terminal.print_json(found)
    elif config is None:
        findings.print_claims(found["claims"], in_full=bool(only))
    else:
        findings.print_games(found["games"])
    exit_if_off_record(found.get("claims", []))


def exit_if_off_record(claims: list[dict[str, Any]]) -> None:
    if differing := [claim["id"] for claim in claims if claim["verdict"] != claim["recorded"]]:
        raise MachineError(f"these verdicts differ from the record: {', '.join(differing)}")
