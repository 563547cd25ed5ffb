"""`gamecli verify --check`. It imports no search, solver, compiler or figure."""

import json
from pathlib import Path

import click

from gamecli.algorithms.naming import recognised
from gamecli.certificates.check import verdicts
from gamecli.cli import terminal
from gamecli.errors import InputError, MachineError


def check_certificate(path: Path, as_json: bool) -> None:
    """Print whether each claim of a certificate holds, and raise unless all do."""
    if not path.exists():
        from gamecli.results.folders.swapping import settle

        settle(path.parent)  # A command that was killed may have left the file half moved.
    if not path.is_file():
        raise InputError(f"{path}: there is no such file; give a certificate.json")
    try:
        certificate = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        remedy = "give a certificate.json, which `verify CONFIG --out DIR` writes"
        raise MachineError(f"{path}: this is not JSON, so nothing in it holds; {remedy}") from None
    found, defined = [], set[str]()
    for verdict in verdicts(certificate, recognised):
        found.append(verdict)
        if as_json:
            continue
        for definition in verdict.definitions:
            if definition not in defined:
                defined.add(definition)
                click.echo(definition)
        click.echo(
            f"holds  {verdict.claim}"
            if verdict.holds
            else f"FAILS  {verdict.claim} ({verdict.fault})"
        )
    if as_json:
        terminal.print_json({"claims": [verdict._asdict() for verdict in found]})
    if not found:
        raise MachineError(f"{path} has no claims, so it proves nothing")
    if failures := sum(not verdict.holds for verdict in found):
        raise MachineError(f"{failures} of the certificate's {len(found)} claims failed")
    if not as_json:
        click.echo(f"All {len(found)} claims hold.")
