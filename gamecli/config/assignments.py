"""`--set KEY=VALUE`, where it edits the config's document."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from gamecli.config.entries.starts import KINDS
from gamecli.documents import Entry, canonical, read_text
from gamecli.errors import InputError, shorten
from gamecli.games import Definition

# The parts of an entry that are not settings.
_OWN_PARTS = {"game": Definition.model_fields.keys(), "algorithm": {"name", "label"}}


def read_assignments(assignments: Iterable[str] | Mapping[str, Any]) -> list[tuple[str, Entry]]:
    """Return the key and the value of each `--set`, or of each item of Python's `set=`."""
    if isinstance(assignments, Mapping):
        return [(key, Entry.of(value, f"set {key}")) for key, value in assignments.items()]
    return [_read(assignment) for assignment in assignments]


def restructure(
    document: Entry, pairs: list[tuple[str, Entry]], keys: Collection[str]
) -> tuple[Entry, list[tuple[str, Entry]]]:
    """Return the edited document, and the other assignments, which may name settings."""
    document.mapping()
    pending = []
    for key, value in pairs:
        head, *rest = key.split(".")
        head, part = canonical(head), canonical(rest[0]) if rest else ""
        if head == "sweep" and part in _OWN_PARTS:  # the axis game.sigma is one key
            rest = [".".join(rest[:2]), *rest[2:]]
        if head == "start" and part and not part.isdecimal():
            document = _assign(document, [head], _start_for(document, part, value))
        if head in _OWN_PARTS:
            is_parameter = part == "parameters" and len(rest) > 1
            is_edit = (
                not rest or part.isdecimal() or (part in _OWN_PARTS[head] and not is_parameter)
            )
        else:
            is_edit = head in ("start", "sweep", "figures", "classes") or (
                bool(rest) and head in keys
            )
        if is_edit:
            document = _assign(document, [head, *rest], value)
        else:
            pending.append((key, value))
    return document, pending


def _read(assignment: str) -> tuple[str, Entry]:
    key, _, value = (part.strip() for part in assignment.partition("="))
    place = f"--set {shorten(assignment)}"
    if not key or not value:
        raise InputError(f"{place}: write KEY=VALUE, as in --set alpha=0.05")
    return key, read_text(value, place)


def _start_for(document: Entry, part: str, value: Entry) -> Entry:
    """The config's starts, less whatever cannot go with this part of them."""
    start = document.fields().get("start")
    fields = start.fields() if start and isinstance(start.value, dict) else {}
    kept = KINDS[part].model_fields if part in KINDS else fields
    return Entry({key: entry for key, entry in fields.items() if key in kept}, value.place)


def _assign(entry: Entry, path: list[str], value: Entry) -> Entry:
    """The entry with `value` at the dotted path. In a list, that is one item or all of them."""
    if not path:
        return value
    step, *rest = path
    if isinstance(entry.value, list):
        if not step.isdecimal():
            return replace(entry, value=[_assign(item, path, value) for item in entry.value])
        if len(step) > 9 or int(step) >= len(entry.value):
            raise value.error(f"that list has {len(entry.value)} items, counted from 0")
        items = list(entry.value)
        items[int(step)] = _assign(items[int(step)], rest, value)
        return replace(entry, value=items)
    if isinstance(entry.value, str):
        if entry.key not in ("", *_OWN_PARTS):
            raise value.error(f"`{entry.key}` has no part {step!r}; set it as a whole")
        entry = replace(entry, value={"name": entry})
    fields = entry.mapping()
    alike = [key for key in fields if canonical(key) == canonical(step)]
    key = step if step in fields or not alike else alike[0]
    changed = _assign(fields.get(key, Entry(None, value.place)), rest, value)
    return replace(entry, value=fields | {key: changed})
