"""Several moves within a folder, which happen all together or not at all.

The moves are listed in a journal before the first is made, and the journal is deleted after the
last. If a move fails, those before it are undone at once. If the process is killed, the journal
stays, and whoever next opens the folder undoes them.
"""

import json
import os
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gamecli.errors import InputError
from gamecli.results.folders import files
from gamecli.results.folders.locks import Busy, is_read_only, locked
from gamecli.results.manifest import WORK

JOURNAL = f"{WORK}/journal.json"
_ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")
_SECONDS_BETWEEN_LOOKS = 0.1


class Move(NamedTuple):
    """Both names are relative to the folder. Nothing has the target's name when its turn comes."""

    source: str
    target: str


def swap(folder: Path, moves: Sequence[Move]) -> None:
    """Make all the moves, or none. The caller holds the folder's lock."""
    with _signals_held():
        files.write_json(folder / JOURNAL, moves)
        try:
            for source, target in moves:
                (folder / target).parent.mkdir(parents=True, exist_ok=True)
                files.rename(folder / source, folder / target, blamed=folder / source)
        except BaseException:
            _undo(folder, moves)
            raise
        (folder / JOURNAL).unlink()
        _remove_empty_parents(folder, (move.source for move in moves))


def undo_unfinished(folder: Path) -> None:
    """Undo the swap of a command that was killed. The caller holds the folder's lock."""
    if (folder / JOURNAL).exists():
        with _signals_held():
            _undo(folder, _read_journal(folder))


def settle(folder: Path) -> None:
    """Wait for a swap that is under way, or undo one that was cut short."""
    while os.path.exists(folder / JOURNAL):  # noqa: PTH110 (Path.exists may raise)
        if is_read_only(folder):
            raise InputError(
                f"{folder}: a command was killed as it replaced these results; "
                "make the folder writable, and they will be restored"
            )
        with suppress(Busy), locked(folder, _SECONDS_BETWEEN_LOOKS):
            undo_unfinished(folder)


def _undo(folder: Path, moves: Sequence[Move]) -> None:
    """Move back whatever was moved. It can itself be cut short and begun again."""
    for source, target in reversed(moves):
        if os.path.lexists(folder / target) and not os.path.lexists(folder / source):
            (folder / source).parent.mkdir(parents=True, exist_ok=True)
            files.rename(folder / target, folder / source, blamed=folder / target)
    (folder / JOURNAL).unlink()
    _remove_empty_parents(folder, (move.target for move in moves))


def _read_journal(folder: Path) -> list[Move]:
    """Return the journal's moves. A folder may come from anyone, so none of them may leave it."""
    with suppress(ValueError, TypeError):
        moves = [Move(*names) for names in json.loads((folder / JOURNAL).read_bytes())]
        paths = [folder / name for move in moves for name in move]
        if all(path.resolve().is_relative_to(folder.resolve()) for path in paths):
            return moves
    raise InputError(
        f"{folder / JOURNAL}: this file is damaged; copy out any results in "
        f"{WORK}/removed, delete it, and add --force"
    )


def _remove_empty_parents(folder: Path, names: Iterable[str]) -> None:
    parents = {parent for name in names for parent in PurePosixPath(name).parents[:-1]}
    for parent in sorted(parents, reverse=True):
        with suppress(OSError):  # it is not empty
            (folder / parent).rmdir()


@contextmanager
def _signals_held() -> Iterator[None]:
    """Put off Ctrl-C, a plain `kill` and a closed terminal until the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield  # Only the main thread may set handlers, and only it is interrupted.
        return
    received: list[int] = []
    numbers = [getattr(signal, name) for name in _ENDING_SIGNALS if hasattr(signal, name)]
    handlers = {
        number: signal.signal(number, lambda number, frame: received.append(number))
        for number in numbers
        if signal.getsignal(number) is not None  # None is a handler that Python cannot put back
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in received:
            signal.raise_signal(number)
