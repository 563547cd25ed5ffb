"""Loading users' rules, always from the source that is on disk now."""

import hashlib
import runpy
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from gamecli.algorithms.fresh_imports import fresh_imports
from gamecli.algorithms.plugin_errors import describe_plugin_error
from gamecli.algorithms.registry import Registry, built_in, rules_defined_in
from gamecli.algorithms.rule import Rule
from gamecli.errors import InputError, notice

Plugin: TypeAlias = Path | Rule  # a file of rules, or one rule that is defined in this process

# No plugin may replace the two papers' rules, whose labels must mean the same in every figure.
_RESERVED_NAMES = {"gd", "agd", "eg", "omd", "sga", "co", "cgd", "la", "lola", "sos", "keswani"}
# Loading plugins changes the import state of the whole process, so threads take turns.
_import_lock = threading.RLock()


@contextmanager
def with_plugins(plugins: Iterable[Plugin]) -> Iterator[Registry]:
    """Yield a registry of the built-in rules together with those of the plugins.

    A plugin is the path of a user's Python file, or a `Rule`. Trace the rules inside the block,
    where such a file can import others from its folder.
    """
    plugins = list(dict.fromkeys(plugins))
    registry = built_in()
    folders = [plugin.resolve().parent for plugin in plugins if isinstance(plugin, Path)]
    import_context = fresh_imports(folders) if folders else nullcontext()
    with _import_lock, import_context:
        for plugin in plugins:
            if isinstance(plugin, Rule):
                # `source` is usually the hash of the rule's file, but this rule has none.
                registry = _with_user_rule(registry, replace(plugin, source="python"), "plugins")
            else:
                for rule in _load_rules(plugin):
                    registry = _with_user_rule(registry, rule, str(plugin))
        yield registry


def _with_user_rule(registry: Registry, rule: Rule, origin: str) -> Registry:
    """Return the registry with a user's rule added. `origin` names its source in messages.

    The rule replaces, with a notice, any built-in rule that shares a name or an alias with it, so
    that a plugin keeps working when gamecli gains a rule of its name. A clash with another user's
    rule, or with a built-in one in `_RESERVED_NAMES`, is an error.
    """
    names = (rule.name, *rule.aliases)
    clashes = {name: registry[name] for name in names if name in registry.names}
    for name, existing in clashes.items():
        if existing.source:
            raise InputError(f"{origin}: another of your rules is named {name!r}; rename yours")
        if existing.name in _RESERVED_NAMES:
            raise InputError(f"{origin}: there is an algorithm {name!r}; rename yours")
        notice(f"{origin}: your {name!r} takes the place of the built-in one")
    remaining = [other for other in registry.rules if other not in clashes.values()]
    return Registry((*remaining, rule))


def _load_rules(path: Path) -> list[Rule]:
    """Run a plugin's file, and return the rules that it defines, marked with the file's hash."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such plugin file; check the path")
    file_hash = hashlib.sha256(path.read_bytes()).hexdigest()
    try:
        namespace = runpy.run_path(str(path))
        rules = [replace(rule, source=file_hash) for rule in rules_defined_in(namespace)]
        for rule in rules:
            # Building the validator now blames the file for an option that is badly annotated.
            rule.options_model.model_rebuild()
    except Exception as error:
        raise InputError(describe_plugin_error(error, str(path))) from None
    if not rules:
        raise InputError(f"{path}: it defines no rule; put @rule above `def name(game, z, alpha)`")
    return rules
