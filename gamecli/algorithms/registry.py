"""The rules that a config can name: the built-in ones, and those of any plugins."""

import functools
import importlib
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gamecli.algorithms import rules
from gamecli.algorithms.rule import Rule
from gamecli.documents import canonical
from gamecli.errors import InputError, unknown


@dataclass(frozen=True)
class Registry:
    rules: tuple[Rule, ...]

    @functools.cached_property
    def names(self) -> dict[str, Rule]:
        return {name: rule for rule in self.rules for name in (rule.name, *rule.aliases)}

    def __getitem__(self, name: str) -> Rule:
        if canonical(name) not in self.names:
            raise InputError(unknown("algorithm", name, self.names) + " (your own needs --plugin)")
        return self.names[canonical(name)]


@functools.cache
def built_in() -> Registry:
    """Every rule in every file of `rules/`."""
    names = [module.name for module in pkgutil.iter_modules(rules.__path__, f"{rules.__name__}.")]
    found = (rule for name in names for rule in defined_in(vars(importlib.import_module(name))))
    return Registry(tuple(sorted(found, key=lambda rule: rule.name)))


def defined_in(namespace: Mapping[str, Any]) -> list[Rule]:
    found = (value for value in namespace.values() if isinstance(value, Rule))
    return [r for r in dict.fromkeys(found) if r.function.__module__ == namespace["__name__"]]
