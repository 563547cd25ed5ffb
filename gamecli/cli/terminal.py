"""Tables and JSON on stdout; progress and messages on stderr."""

import json
import shutil
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from gamecli.progress import Monitor, Progress, silent

_SECONDS_A_REDRAW = 0.25


def print_json(data: Any) -> None:
    click.echo(json.dumps(data, allow_nan=False))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first row is the header. A column that is empty below it is left out."""
    from gamecli.results.text.tables import filled

    rows = filled(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    click.echo("\n".join(lines))


def tell(message: str, quiet: bool) -> None:
    if not quiet:
        click.echo(message, err=True)


def progress(quiet: bool) -> Progress:
    return _bar if sys.stderr.isatty() and not quiet else silent


@contextmanager
def _bar(total: int, unit: str) -> Iterator[Monitor]:
    from tqdm import tqdm

    # tqdm shows nothing where a terminal reports no size.
    columns, rows = shutil.get_terminal_size()
    bar = tqdm(
        total=total,
        unit=f" {unit}",
        unit_scale=True,
        bar_format="{l_bar}{bar}| [{elapsed}<{remaining}, {rate_noinv_fmt}{postfix}]",
        ncols=min(columns or 80, 100) - 1,
        nrows=rows or 24,
        smoothing=0,  # the estimate is from the whole time, since work comes in bursts
        leave=False,
    )
    lock, finished = threading.Lock(), threading.Event()

    def advance(amount: float) -> None:
        with lock:
            bar.n = min(bar.n + amount, total)

    def skip(amount: float) -> None:
        advance(amount)
        bar.initial += amount  # so it does not count towards the pace

    def redraw() -> None:
        while not finished.wait(_SECONDS_A_REDRAW):
            bar.refresh()

    clock = threading.Thread(target=redraw, daemon=True)
    clock.start()
    try:
        yield Monitor(advance, skip, lambda activity: bar.set_postfix_str(activity, refresh=False))
    finally:
        finished.set()
        clock.join()
        bar.close()
