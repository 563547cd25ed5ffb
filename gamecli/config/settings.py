"""Names in `--set` and `sweep`, and what each refers to."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gamecli.documents import Entry, canonical
from gamecli.errors import unknown


class Setting(NamedTuple):
    scope: Literal["game", "algorithm", "config"]
    name: str


SEED = Setting("config", "seed")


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
        if not meanings and canonical(key) == SEED.name:
            return SEED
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
