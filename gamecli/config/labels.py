"""Labels that tell entries apart."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from gamecli.documents import Entry
from gamecli.documents.types import Label


def distinct_labels(
    given: Sequence[Entry | None], names: Sequence[str], settings: Sequence[Mapping[str, Any]]
) -> list[str]:
    """Each entry's own label, or else its name, with the settings that differ where names clash."""
    labels: list[str] = []
    for entry, name, own in zip(given, names, settings, strict=True):
        if entry:
            labels.append(entry.read(Label))
            continue
        rivals = [s for e, n, s in zip(given, names, settings, strict=True) if n == name and not e]
        differing = [key for key in own if any(rival.get(key) != own[key] for rival in rivals)]
        shown = ", ".join(f"{key}={show(own[key])}" for key in differing)
        labels.append(f"{name} ({shown})" if shown else name)

    chosen = [label for label, entry in zip(labels, given, strict=True) if entry]
    totals, seen = Counter(labels), Counter[str]()
    for i, (entry, label) in enumerate(zip(given, list(labels), strict=True)):
        seen[label] += 1
        if entry and seen[label] > 1 and chosen.count(label) > 1:
            raise entry.error(f"another entry is labelled {label!r}; rename one")
        if not entry and totals[label] > 1:
            labels[i] = f"{label} #{seen[label]}"
    return labels


def show(value: Any) -> str:
    """A setting's value, briefly."""
    if isinstance(value, Mapping):
        return " ".join(show(item) for item in value.values() if item is not None)
    if isinstance(value, list | tuple):
        return "/".join(map(show, value))
    if isinstance(value, float):
        return f"{value:.10g}"
    if value is None:
        return "default"
    return str(value).lower() if isinstance(value, bool) else str(value)
