"""The errors and warnings that users see, and helpers for wording their messages."""

import difflib
import warnings
from collections.abc import Iterable

# The names that other libraries use, each with gamecli's name for the same setting.
_SYNONYMS = {
    **dict.fromkeys(("lr", "learning_rate", "step_size", "stepsize", "eta"), "alpha"),
    **dict.fromkeys(("steps", "epochs", "n_steps", "num_steps", "max_iter"), "iterations"),
}
# Only this many characters of an unknown name are compared with the known names.
_COMPARED_CHARACTERS = 100
# A message cuts its list of choices off at this many characters.
_CHOICES_WIDTH = 400


class InputError(ValueError):
    """The user's input is bad. The command exits with status 2."""


class MachineError(RuntimeError):
    """The input was good, but the work or a check failed. The command exits with status 1."""


class Notice(UserWarning):
    """A warning to the user about work that goes ahead nonetheless."""


def notice(message: str) -> None:
    """Warn the user with a `Notice`, without stopping the work."""
    warnings.warn(message, Notice, stacklevel=2)


def unknown_name_message(kind: str, name: str, known: Iterable[str]) -> str:
    """Return the error message for an unknown name of some kind, such as "variable".

    The message suggests the known name that was probably meant, or else lists all the known names.
    """
    choices = list(known)
    problem = f"unknown {kind} {shorten(name)!r}"
    suggestion = _closest_choice(name, choices)
    if suggestion is not None:
        return f"{problem}; did you mean {suggestion!r}?"
    if choices:
        return f"{problem}; choose from {shorten(', '.join(choices), _CHOICES_WIDTH)}"
    return problem


def _closest_choice(name: str, choices: list[str]) -> str | None:
    """Return the choice that `name` is a synonym or a misspelling of, ignoring case, or None."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    lower_case_name = name[:_COMPARED_CHARACTERS].lower()
    synonym = _SYNONYMS.get(lower_case_name)
    if synonym in by_lower_case:
        return by_lower_case[synonym]
    matches = difflib.get_close_matches(lower_case_name, by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def shorten(text: str, width: int = 60) -> str:
    """Return the text, cut off with an ellipsis if it has more than `width` characters."""
    return text if len(text) <= width else text[: width - 3] + "..."


def count_with_noun(count: int, noun: str) -> str:
    """Return a count with its noun, as in 1 row or 2,000 rows."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"
