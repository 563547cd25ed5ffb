"""The rules that a config can name: the built-in ones, and those of any plugins."""

import functools
import importlib
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass

from gamecli.algorithms import rules
from gamecli.algorithms.rule import Rule
from gamecli.documents import canonical_spelling
from gamecli.errors import InputError, unknown_name_message


@dataclass(frozen=True)
class Registry:
    """A collection of rules that can be looked up by name or by alias."""

    rules: tuple[Rule, ...]

    @functools.cached_property
    def names(self) -> dict[str, Rule]:
        """A mapping from each name and each alias to its rule."""
        return {name: rule for rule in self.rules for name in (rule.name, *rule.aliases)}

    def __getitem__(self, name: str) -> Rule:
        """Return the rule with this name or alias, however it is spelt: `Past-EG` is `past_eg`."""
        if canonical_spelling(name) not in self.names:
            raise InputError(
                unknown_name_message("algorithm", name, self.names) + " (your own needs --plugin)"
            )
        return self.names[canonical_spelling(name)]


@functools.cache
def built_in() -> Registry:
    """Import every module of the `rules` package, and return their rules, sorted by name."""
    built_in_rules = []
    for module_info in pkgutil.iter_modules(rules.__path__, f"{rules.__name__}."):
        module = importlib.import_module(module_info.name)
        built_in_rules += rules_defined_in(vars(module))
    return Registry(tuple(sorted(built_in_rules, key=lambda rule: rule.name)))


def rules_defined_in(namespace: Mapping[str, object]) -> list[Rule]:
    """Return the distinct rules among a module's globals, less those that it merely imports."""
    distinct_rules = dict.fromkeys(value for value in namespace.values() if isinstance(value, Rule))
    return [rule for rule in distinct_rules if rule.function.__module__ == namespace["__name__"]]
