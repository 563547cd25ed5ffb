"""Tables and JSON on stdout; progress and messages on stderr."""

import json
import shutil
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from gamecli.progress import Monitor, MonitorFactory, no_progress

# The time between redraws of the progress bar.
_REDRAW_SECONDS = 0.25
# The progress bar stays narrower than this many columns, however wide the terminal is.
_MAX_BAR_COLUMNS = 100
# The columns assumed of a terminal that reports no size, where tqdm would show nothing.
_FALLBACK_COLUMNS = 80
# The rows assumed of such a terminal.
_FALLBACK_ROWS = 24


def print_json(data: object) -> None:
    """Print data on stdout as one line of strict JSON, which has no NaN or infinity."""
    click.echo(json.dumps(data, allow_nan=False))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print rows of text on stdout, in columns that are aligned on the left.

    The first row is the header. A column that is empty below the header is left out.
    """
    from gamecli.results.text.tables import without_empty_columns

    rows = without_empty_columns(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    click.echo("\n".join(lines))


def print_message(message: str, quiet: bool) -> None:
    """Print a message for the user on stderr, unless `--quiet` was given."""
    if not quiet:
        click.echo(message, err=True)


def print_location(directory: Path, notable_files: Sequence[str], quiet: bool) -> None:
    """Say on stderr where a command's results are, and name the files to look at first."""
    names = f" ({', '.join(notable_files)})" if notable_files else ""
    print_message(f"Results are in {directory}{names}", quiet)


def progress_display(quiet: bool) -> MonitorFactory:
    """Return a maker of progress bars. It shows nothing if `quiet`, or stderr is no terminal."""
    return _progress_bar if sys.stderr.isatty() and not quiet else no_progress


@contextmanager
def _progress_bar(total: int, unit: str) -> Iterator[Monitor]:
    """Show a progress bar on stderr for `total` units of work, and yield the monitor that moves it.

    The work only updates the count, from any thread. A background thread redraws the bar at
    intervals, and the bar is erased when the block ends.
    """
    from tqdm import tqdm

    columns, rows = shutil.get_terminal_size()
    bar = tqdm(
        total=total,
        unit=f" {unit}",
        unit_scale=True,
        bar_format="{l_bar}{bar}| [{elapsed}<{remaining}, {rate_noinv_fmt}{postfix}]",
        ncols=min(columns or _FALLBACK_COLUMNS, _MAX_BAR_COLUMNS) - 1,
        nrows=rows or _FALLBACK_ROWS,
        smoothing=0,  # Work comes in bursts, so the estimate is from the whole time.
        leave=False,
    )
    lock = threading.Lock()
    finished = threading.Event()

    def advance(amount: float) -> None:
        """Add finished work to the progress bar's count, up to its total, without redrawing."""
        with lock:
            bar.n = min(bar.n + amount, total)

    def skip(amount: float) -> None:
        """Add work that was done earlier to the progress bar, but not to its estimate of speed."""
        advance(amount)
        bar.initial += amount

    def announce(activity: str) -> None:
        """Name the current activity after the progress bar, from its next redraw on."""
        bar.set_postfix_str(activity, refresh=False)

    def redraw_until_finished() -> None:
        """Redraw the progress bar at regular intervals until the work has finished."""
        while not finished.wait(_REDRAW_SECONDS):
            bar.refresh()

    redrawing_thread = threading.Thread(target=redraw_until_finished, daemon=True)
    redrawing_thread.start()
    try:
        yield Monitor(advance, skip, announce)
    finally:
        finished.set()
        redrawing_thread.join()
        bar.close()
