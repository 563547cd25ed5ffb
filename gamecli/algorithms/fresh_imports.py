"""Importing the modules that a plugin uses from their present source, past Python's caches."""

import importlib
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

_LIBRARY_FOLDERS = [
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
]
_GAMECLI_FOLDER = Path(__file__).resolve().parents[1]
# A module under one of these is installed code, and not the user's.
_INSTALLED_FOLDERS = [_GAMECLI_FOLDER, *(Path(name).resolve() for name in _LIBRARY_FOLDERS)]


@contextmanager
def fresh_imports(folders: list[Path]) -> Iterator[None]:
    """Let the block import from these folders, and read the user's modules anew from source.

    Afterwards the user's modules that the block imported are forgotten, and the import path and
    any modules that they displaced are restored. So a later call sees any edit to their files.
    """
    displaced_modules = _unload_user_modules(folders)
    finder = _UserModuleFinder()
    original_path = sys.path
    sys.path = [*map(str, folders), *original_path]
    sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        sys.path = original_path
        for name in finder.user_module_names:
            sys.modules.pop(name, None)
        sys.modules.update(displaced_modules)


def _unload_user_modules(folders: list[Path]) -> dict[str, ModuleType]:
    """Remove from `sys.modules`, and return, the user's modules named like files in the folders.

    Submodules go with their packages. Installed libraries and `__main__` stay.
    """
    top_level_names: set[str] = set()
    for folder in folders:
        if folder.is_dir():
            top_level_names.update(path.stem for path in folder.iterdir())
    top_level_names.discard("__main__")
    unloaded = {}
    for name, module in sys.modules.copy().items():
        is_in_folders = name.partition(".")[0] in top_level_names
        if is_in_folders and _is_user_module(getattr(module, "__spec__", None)):
            unloaded[name] = sys.modules.pop(name)
    return unloaded


def _is_user_module(spec: ModuleSpec | None) -> bool:
    """Return whether a module is a Python source file or a namespace package of the user's own.

    Compiled extensions, the standard library, installed packages and gamecli itself are not.
    """
    if spec is None:
        return False
    if spec.origin is not None and not isinstance(spec.loader, SourceFileLoader):
        return False
    # A namespace package has folders, but no file of its own.
    locations = [spec.origin] if spec.origin else spec.submodule_search_locations or ()
    return not any(
        Path(location).resolve().is_relative_to(folder)
        for location in locations
        for folder in _INSTALLED_FOLDERS
    )


class _UncachedLoader(SourceFileLoader):
    """A loader of Python source files that neither reads nor writes cached bytecode."""

    def get_code(self, fullname: str) -> CodeType:
        """Compile the module from its source file, ignoring any cached bytecode.

        The cache misses an edit that keeps the file's size and falls within the same second.
        """
        return self.source_to_code(self.get_data(self.path), self.path)


class _UserModuleFinder:
    """An import hook that loads the user's modules without cached bytecode, and lists them."""

    def __init__(self) -> None:
        self.user_module_names: list[str] = []

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Find a module on the import path, as Python does.

        If the module is the user's own, record its name so that it can be unloaded later, and
        have it compiled from source.
        """
        spec = PathFinder.find_spec(name, path, target)
        if spec and _is_user_module(spec):
            self.user_module_names.append(name)
            if spec.origin:
                spec.loader = _UncachedLoader(name, spec.origin)
        return spec
