"""`gamecli verify`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from gamecli.cli import options, terminal
from gamecli.commands import Command
from gamecli.errors import InputError, MachineError, notice
from gamecli.json_types import JsonObject
from gamecli.progress import MonitorFactory

if TYPE_CHECKING:
    from gamecli.config import VerifyExperiment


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
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Also write verify.json there; for a CONFIG, certificate.json and figures too.",
)
@options.force
@click.option(
    "--check",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Check a certificate, with no search.",
)
@options.json
@options.quiet
@options.no_figures
@options.jobs
def verify(
    config: str | None,
    only: tuple[str, ...],
    budget: float,
    assignments: tuple[str, ...],
    plugins: tuple[Path, ...],
    out: Path | None,
    force: bool,
    check: Path | None,
    as_json: bool,
    quiet: bool,
    no_figures: bool,
    jobs: int | None,
) -> None:
    """Check the papers' claims, or certify a config's games.

    Alone, it exits with status 1 if a verdict differs from the one on record. With a CONFIG it
    finds the critical points in `region`, their stability and basins, the stable ranges of any
    setting in `verify.over`, and trapping regions round cycles.

    \b
    Examples:
      gamecli verify --only 'f-eg-*'
      gamecli verify gupta-f3 --set region=[-20,20]
      gamecli verify gupta-f5 --set verify.over.alpha=[0,1] --out f5
      gamecli verify --check f5/certificate.json
    """
    context = click.get_current_context()
    if check and (config or only or assignments or plugins or out):
        raise InputError("--check needs only the certificate; leave out the rest")
    if config is None and (assignments or plugins):
        raise InputError("--set and --plugin change a config; give one, as in `verify gupta-f3`")
    if config is not None and only:
        raise InputError("--only selects among the papers' claims; leave out the config")
    if config is None and context.get_parameter_source("budget") is not ParameterSource.DEFAULT:
        notice("--budget changes nothing here; it limits the searches about a CONFIG")
    if force and not out:
        notice("--force changes nothing here; it is for the folder of --out")

    if check and jobs:
        notice("--jobs changes nothing here; a check takes one core")

    if check:
        from gamecli.cli.check import check_certificate

        check_certificate(check, as_json)
        return

    from gamecli.cli import findings
    from gamecli.config import load
    from gamecli.experiments.dispatch.cores import limit_threads
    from gamecli.results.manifest import CERTIFICATE, FINDINGS

    context.with_resource(limit_threads(jobs))
    progress = terminal.progress_display(quiet)
    directory = str(out) if out else None
    if config is None:
        claims = _verify_claims(only, out, force, progress)
        if as_json:
            terminal.print_json({"directory": directory, "claims": claims})
        else:
            findings.print_claims(claims, with_details=bool(only))
        if out:
            terminal.print_location(out, [FINDINGS], quiet)
        require_recorded_verdicts(claims)
        return

    experiment = load(config, Command.VERIFY, assignments, plugins)
    games = _verify_games(experiment, budget, out, force, not no_figures, progress)
    if as_json:
        terminal.print_json({"directory": directory, "games": games})
    else:
        findings.print_games(games)
    if out:
        terminal.print_location(out, [CERTIFICATE], quiet)
    elif not as_json:
        terminal.print_message("For a certificate and figures, add --out DIR", quiet)


def _verify_claims(
    patterns: tuple[str, ...], out: Path | None, force: bool, progress: MonitorFactory
) -> list[JsonObject]:
    """Check the papers' claims whose ids match the patterns, or all, and return a verdict on each.

    With a folder `out`, the verdicts are stored there, and stored ones are reused unless `force`.
    """
    from gamecli.papers import verdicts

    if out:
        return verdicts.verify_into(out, patterns, force, progress)
    return verdicts.verify(verdicts.select(patterns), progress)


def _verify_games(
    experiment: "VerifyExperiment",
    seconds_per_proof: float,
    out: Path | None,
    force: bool,
    with_figures: bool,
    progress: MonitorFactory,
) -> list[JsonObject]:
    """Search for proofs about each of a config's games, and return the findings on each.

    With a folder `out`, the findings, a certificate and any figures are stored there, and stored
    ones are reused unless `force`. A certificate is a file of the proofs, which can be checked by
    itself.
    """
    from gamecli.proofs.analysis import analyse
    from gamecli.proofs.reports import findings_of
    from gamecli.proofs.verification import Verification
    from gamecli.results.manifest import FINDINGS

    if not out:
        analyses = analyse(experiment, seconds_per_proof, progress)
        return [findings_of(analysis) for analysis in analyses]
    if with_figures:
        from gamecli.figures.output import check_figures_of_proofs

        check_figures_of_proofs(experiment)
    with Verification(experiment, seconds_per_proof).prove_into(out, force, progress) as folder:
        if with_figures:
            from gamecli.figures.publish import publish_proofs

            publish_proofs(experiment, folder)
        return list(folder.read_json(FINDINGS)["games"])


def require_recorded_verdicts(claims: list[JsonObject]) -> None:
    """Raise `MachineError` if the verdict on any of the papers' claims is not the one on record.

    The recorded verdict is the expected one, which ships with gamecli as part of the claim.
    """
    differing_ids = [claim["id"] for claim in claims if claim["verdict"] != claim["recorded"]]
    if differing_ids:
        raise MachineError(f"these verdicts differ from the record: {', '.join(differing_ids)}")
