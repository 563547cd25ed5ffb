"""Results as tables for the terminal."""

import json
import sys

import click

from gamecli.cli.terminal import print_table
from gamecli.results import Results
from gamecli.results.manifest import ROWS
from gamecli.results.summary import with_lists
from gamecli.results.text.listing import listing


def print_as_json(results: Results) -> None:
    """An entry at a time, since all of them as lists may not fit in memory."""
    directory = json.dumps(str(results.directory))
    sys.stdout.write(f'{{"directory": {directory}, "{ROWS[results.command]}": [')
    for i, row in enumerate(results.rows):
        sys.stdout.write(", " * bool(i) + json.dumps(with_lists(row), allow_nan=False))
    click.echo("]}")


def print_summary(results: Results) -> None:
    rows, note = listing(results)
    print_table(rows)
    if note:
        click.echo(note)
