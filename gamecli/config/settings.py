"""Names in `--set` and `sweep`, and what each refers to."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from gamecli.documents import Entry, canonical, read_text
from gamecli.errors import InputError, shorten, unknown


class Setting(NamedTuple):
    scope: Literal["game", "algorithm"]
    name: str


@dataclass(frozen=True)
class Vocabulary:
    """The settings that one config's games and algorithms have."""

    parameters: Collection[str]
    options: Collection[str]

    def meanings(self, key: str) -> list[Setting]:
        scope, _, name = key.strip().rpartition(".")
        found = []
        if canonical(scope) in ("", "game", "game.parameters"):
            # Parameters may differ in case alone, so an exact match comes first.
            alike = [p for p in self.parameters if canonical(p) == canonical(name)]
            found += [Setting("game", p) for p in ([name] if name in alike else alike)]
        if canonical(scope) in ("", "algorithm") and canonical(name) in self.options:
            found.append(Setting("algorithm", canonical(name)))
        return found

    def resolve(self, key: str, entry: Entry, others: Collection[str] = ()) -> Setting:
        """The one setting that `key` names. `others` are further keys that the user may mean."""
        meanings = self.meanings(key)
        if not meanings:
            scope, dot, _ = key.rpartition(".")
            names = [*self.parameters] * (scope != "algorithm") + [*self.options] * (
                scope != "game"
            )
            known = [scope + dot + name for name in sorted(names)]
            problem = unknown("setting", key, [*known, *others])
            raise entry.error(f"no game or algorithm here uses this: {problem}")
        choices = [".".join(meaning) for meaning in meanings]
        if canonical(key) in others and meanings[0].scope == "game" and len(meanings) == 1:
            choices.append(f"the top-level key `{key}` in the file")
        if len(choices) > 1:
            raise entry.error(f"{key!r} has two meanings here; use {' or '.join(choices)}")
        return meanings[0]


def read_assignment(assignment: str) -> tuple[str, Entry]:
    """One `--set KEY=VALUE`. The value is YAML."""
    key, _, value = (part.strip() for part in assignment.partition("="))
    place = f"--set {shorten(assignment)}"
    if not key or not value:
        raise InputError(f"{place}: write KEY=VALUE, as in --set alpha=0.05")
    return key, read_text(value, place)


def assign(entry: Entry, path: list[str], value: Entry) -> Entry:
    """The document with `value` at the dotted path. In a list, that is one item or all of them."""
    if not path:
        return value
    step, *rest = path
    if isinstance(entry.value, list):
        if not step.isdecimal():
            return replace(entry, value=[assign(item, path, value) for item in entry.value])
        if int(step) >= len(items := list(entry.value)):
            raise value.error(f"that list has {len(items)} items, counted from 0")
        items[int(step)] = assign(items[int(step)], rest, value)
        return replace(entry, value=items)
    if isinstance(entry.value, str):
        if entry.key.partition(".")[0] not in ("", "game", "algorithm"):
            raise value.error(f"`{entry.key}` has no part {step!r}; set it as a whole")
        entry = replace(entry, value={"name": entry})
    fields = entry.mapping()
    key = (
        step
        if step in fields
        else next((k for k in fields if canonical(k) == canonical(step)), step)
    )
    changed = assign(fields.get(key, Entry(None, value.place)), rest, value)
    return replace(entry, value=fields | {key: changed})
