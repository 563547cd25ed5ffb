"""Tables and JSON on stdout; progress and messages on stderr."""

import json
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from gamecli.progress import Advance, Progress, silent


def print_json(data: Any) -> None:
    click.echo(json.dumps(data, allow_nan=False))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first row is the header. A column that is empty below it is left out."""
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in zip(*columns, strict=True))
    click.echo("\n".join(lines))


def tell(message: str, quiet: bool) -> None:
    if not quiet:
        click.echo(message, err=True)


def progress(quiet: bool) -> Progress:
    return silent if quiet else _bar


@contextmanager
def _bar(total: int, unit: str) -> Iterator[Advance]:
    from tqdm import tqdm

    lock = threading.Lock()
    columns, rows = (
        shutil.get_terminal_size()
    )  # tqdm shows nothing where a terminal reports no size
    with tqdm(
        total=total,
        unit=f" {unit}",
        unit_scale=total > 999,
        ncols=min(columns or 80, 100) - 1,
        nrows=rows or 24,
        leave=False,
        disable=None,  # unless stderr is a terminal
    ) as bar:

        def advance(amount: int) -> None:
            with lock:
                bar.update(amount)

        yield advance
