"""Loading users' rules, always from the source that is on disk now."""

import hashlib
import importlib
import runpy
import site
import sys
import sysconfig
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import TypeAlias

from gamecli.algorithms.registry import Registry, built_in, defined_in
from gamecli.algorithms.rule import Rule
from gamecli.algorithms.update import plugin_fault
from gamecli.errors import InputError, notice

_LIBRARIES = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
_INSTALLED = [Path(__file__).resolve().parents[1], *(Path(name).resolve() for name in _LIBRARIES)]
_importing = threading.RLock()


Plugin: TypeAlias = Path | Rule  # a file of rules, or one that is defined in this process
# The two papers' rules, whose labels must mean the same in every figure.
_RESERVED = {"gd", "agd", "eg", "omd", "sga", "co", "cgd", "la", "lola", "sos", "keswani"}


@contextmanager
def with_plugins(plugins: Iterable[Plugin]) -> Iterator[Registry]:
    """All the rules. Trace them inside the block, where a plugin can import its helpers."""
    plugins, registry = list(dict.fromkeys(plugins)), built_in()
    folders = [plugin.resolve().parent for plugin in plugins if isinstance(plugin, Path)]
    with _importing, _fresh_imports(folders) if folders else nullcontext():
        for plugin in plugins:
            if isinstance(plugin, Rule):  # results are filed under its traced steps alone
                registry = _with(registry, replace(plugin, source="python"), "plugins")
                continue
            for rule in _load(plugin):
                registry = _with(registry, rule, str(plugin))
        yield registry


def _with(registry: Registry, rule: Rule, place: str) -> Registry:
    """A user's rule keeps its name when gamecli gains one of the same."""
    rivals = {name: registry[name] for name in (rule.name, *rule.aliases) if name in registry.names}
    for name, rival in rivals.items():
        if rival.source or rival.name in _RESERVED:
            raise InputError(f"{place}: there is an algorithm {name!r}; rename yours")
        notice(f"{place}: your {name!r} takes the place of the built-in one")
    return Registry((*(other for other in registry.rules if other not in rivals.values()), rule))


def _load(path: Path) -> list[Rule]:
    if not path.is_file():
        raise InputError(f"{path}: there is no such plugin file; check the path")
    source = hashlib.sha256(path.read_bytes()).hexdigest()
    try:
        found = [replace(rule, source=source) for rule in defined_in(runpy.run_path(str(path)))]
        for rule in found:
            rule.options.model_rebuild()
    except Exception as error:
        raise InputError(plugin_fault(error, str(path))) from None
    if not found:
        raise InputError(f"{path}: it defines no rule; put @rule above `def name(game, z, alpha)`")
    return found


def _is_own(spec: ModuleSpec | None) -> bool:
    """Whether a module is the user's own Python, or a folder of it, and no installed library."""
    if spec is None or not (spec.origin is None or isinstance(spec.loader, SourceFileLoader)):
        return False
    places = [spec.origin] if spec.origin else spec.submodule_search_locations or ()
    return not any(Path(p).resolve().is_relative_to(root) for p in places for root in _INSTALLED)


class _SourceLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Cached bytecode misses an edit that keeps a file's size and second."""
        return self.source_to_code(self.get_data(self.path), self.path)


class _Finder:
    def __init__(self) -> None:
        self.found: list[str] = []

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and _is_own(spec):
            self.found.append(name)
            if spec.origin:
                spec.loader = _SourceLoader(name, spec.origin)
        return spec


@contextmanager
def _fresh_imports(folders: list[Path]) -> Iterator[None]:
    """The folders can be imported from. The user's modules are read anew, and forgotten after."""
    beside = {path.stem for folder in folders if folder.is_dir() for path in folder.iterdir()}
    hidden = {
        name: sys.modules.pop(name)
        for name, module in sys.modules.copy().items()
        if name.partition(".")[0] in beside - {"__main__"}
        and _is_own(getattr(module, "__spec__", None))
    }
    finder, path = _Finder(), sys.path
    sys.path = [*map(str, folders), *path]
    sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        sys.path = path
        for name in finder.found:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)
