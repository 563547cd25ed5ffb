"""The rules that a config can name: the built-in ones, and those of any plugins."""

import functools
import hashlib
import importlib
import pkgutil
import runpy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gamecli.algorithms import rules
from gamecli.algorithms.rule import Rule
from gamecli.algorithms.update import plugin_fault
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

    def with_plugins(self, paths: Iterable[Path]) -> "Registry":
        registry = self
        for path in dict.fromkeys(paths):
            for rule in _load(path):
                if taken := {rule.name, *rule.aliases} & registry.names.keys():
                    raise InputError(f"{path}: there is an algorithm {min(taken)!r}; rename yours")
                registry = Registry((*registry.rules, rule))
        return registry


@functools.cache
def built_in() -> Registry:
    """Every rule in every file of `rules/`."""
    names = [module.name for module in pkgutil.iter_modules(rules.__path__, f"{rules.__name__}.")]
    found = (rule for name in names for rule in _defined_in(vars(importlib.import_module(name))))
    return Registry(tuple(sorted(found, key=lambda rule: rule.name)))


def _defined_in(namespace: Mapping[str, Any]) -> list[Rule]:
    found = (value for value in namespace.values() if isinstance(value, Rule))
    return [r for r in dict.fromkeys(found) if r.function.__module__ == namespace["__name__"]]


def _load(path: Path) -> list[Rule]:
    """Runs the file from its source, never from cached bytecode."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such plugin file; check the path")
    source = hashlib.sha256(path.read_bytes()).hexdigest()
    try:
        found = [replace(rule, source=source) for rule in _defined_in(runpy.run_path(str(path)))]
        for rule in found:
            rule.options.model_rebuild()
    except Exception as error:
        raise InputError(plugin_fault(error, str(path))) from None
    if not found:
        raise InputError(f"{path}: it defines no rule; put @rule above `def name(game, z, alpha)`")
    return found
