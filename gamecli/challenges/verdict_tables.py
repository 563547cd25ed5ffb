"""Verdicts in words, and as a table."""

from collections.abc import Mapping, Sequence
from typing import Any

from gamecli.certificates.numbers import shown
from gamecli.config.labels import ALL_DIGITS
from gamecli.results.text import tables, wording


def outcome_of(verdict: Mapping[str, Any]) -> str:
    """Return a verdict with its rate or its failure."""
    if verdict["rate"]:
        return f"{verdict['verdict']} at {shown(verdict['rate'])}"
    return (
        f"{verdict['verdict']} ({verdict['failure']})" if verdict["failure"] else verdict["verdict"]
    )


def settings_of(verdict: Mapping[str, Any]) -> str:
    """Return a verdict's values on the axes in full, since it is about no nearby value."""
    settings = verdict["settings"]
    return wording.settings(settings, dict.fromkeys(settings, ALL_DIGITS))


def table_of(verdicts: Sequence[Mapping[str, Any]]) -> tuple[tables.Table, str]:
    """Return a table of the algorithms and their settings against the classes, and its note."""
    classes = list(dict.fromkeys(verdict["class"] for verdict in verdicts))
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for verdict in verdicts:
        row = rows.setdefault((verdict["algorithm"], settings_of(verdict)), {})
        row[verdict["class"]] = outcome_of(verdict)
    table = [[*names, *(row.get(name, "") for name in classes)] for names, row in rows.items()]
    header = ["algorithm", "settings", *classes]
    return tables.filled([header, *table]), "A number is the proved rate."
