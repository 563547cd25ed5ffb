"""The errors that users see, and the hints that go with them."""

import difflib
import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The command exits with status 2."""


class MachineError(RuntimeError):
    """The input was good, but the work or a check failed. The command exits with status 1."""


class Notice(UserWarning):
    """Something that the user should know of work that goes ahead."""


def notice(message: str) -> None:
    warnings.warn(message, Notice, stacklevel=2)


_ELSEWHERE_CALLED = {
    **dict.fromkeys(("lr", "learning_rate", "step_size", "stepsize", "eta"), "alpha"),
    **dict.fromkeys(("steps", "epochs", "n_steps", "num_steps", "max_iter"), "iterations"),
}


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for an unknown name, with the nearest known one or else the choices."""
    choices = list(known)
    folded = {choice.lower(): choice for choice in choices}
    problem = f"unknown {kind} {shorten(name)!r}"
    ours = _ELSEWHERE_CALLED.get(typed := name[:100].lower(), "?")
    if nearest := [ours] if ours in folded else difflib.get_close_matches(typed, folded, n=1):
        return f"{problem}; did you mean {folded[nearest[0]]!r}?"
    return f"{problem}; choose from {shorten(', '.join(choices), 400)}" if choices else problem


def shorten(text: str, width: int = 60) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in 1 row or 2,000 rows."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
