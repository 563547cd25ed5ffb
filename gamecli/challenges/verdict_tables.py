"""A challenge's stored verdicts in words, and as a table."""

from collections.abc import Sequence

from gamecli.certificates.numbers import format_exact
from gamecli.config.labels import ALL_DIGITS
from gamecli.json_types import JsonObject
from gamecli.results.text import tables, wording


def format_verdict(entry: JsonObject) -> str:
    """Return a stored verdict in words, such as "proved at 0.95", "refuted (cycles)" or "open"."""
    verdict: str = entry["verdict"]
    if entry["rate"]:
        return f"{verdict} at {format_exact(entry['rate'])}"
    if entry["failure"]:
        return f"{verdict} ({entry['failure']})"
    return verdict


def format_swept_settings(entry: JsonObject) -> str:
    """Return a stored verdict's values on the sweep's axes as text, such as "alpha=0.25".

    Every digit is kept, since a verdict says nothing about any nearby value.
    """
    settings = entry["settings"]
    return wording.format_settings(settings, dict.fromkeys(settings, ALL_DIGITS))


def verdict_table(entries: Sequence[JsonObject]) -> tuple[tables.Table, str]:
    """Return a challenge's stored verdicts as a table, and the note that goes with it.

    After the header there is a row for each algorithm and its swept settings, and each class of
    games has a column. The column of settings is left out if it is empty.
    """
    class_labels = list(dict.fromkeys(entry["class"] for entry in entries))
    verdicts_by_row: dict[tuple[str, str], dict[str, str]] = {}
    for entry in entries:
        verdict_by_class = verdicts_by_row.setdefault(
            (entry["algorithm"], format_swept_settings(entry)), {}
        )
        verdict_by_class[entry["class"]] = format_verdict(entry)
    rows = [["algorithm", "settings", *class_labels]]
    for (algorithm, settings), verdict_by_class in verdicts_by_row.items():
        verdicts = [verdict_by_class.get(label, "") for label in class_labels]
        rows.append([algorithm, settings, *verdicts])
    return tables.without_empty_columns(rows), "A number is the proved rate."
