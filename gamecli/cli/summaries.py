"""Printing the results of a run, a sweep or a comparison, as a table or as JSON."""

import json
import sys

import click

from gamecli.cli.terminal import print_table
from gamecli.results import Results
from gamecli.results.manifest import ROW_LIST_KEYS
from gamecli.results.summary import with_points_as_lists
from gamecli.results.text.listing import summary_table


def print_as_json(results: Results) -> None:
    """Print the results' folder and summary rows on stdout as one JSON object.

    The rows are written one at a time, since their arrays may not all fit in memory as lists.
    """
    directory = json.dumps(str(results.directory))
    sys.stdout.write(f'{{"directory": {directory}, "{ROW_LIST_KEYS[results.command]}": [')
    for i, row in enumerate(results.rows):
        separator = ", " if i > 0 else ""
        sys.stdout.write(separator + json.dumps(with_points_as_lists(row), allow_nan=False))
    click.echo("]}")


def print_summary(results: Results) -> None:
    """Print the summary table of a run, a sweep or a comparison, and any note under it."""
    rows, note = summary_table(results)
    print_table(rows)
    if note:
        click.echo(note)
