"""Finding a config: a file, a bundled name, or a dict that may hold NumPy arrays."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from gamecli.bundled import bundled_configs
from gamecli.datafiles.files import DataFiles
from gamecli.datafiles.store import DataStore
from gamecli.documents import Entry, canonical, read_file
from gamecli.errors import InputError, unknown
from gamecli.games import catalogue_names
from gamecli.programs.ir.data import is_sparse

Config: TypeAlias = str | Path | Mapping[str, Any]

_HOLDERS = {"data", "payoffs", "solution", "at", "bounds", "constraints"}
_WRITTEN_OUT = 100  # entries; a larger array is kept as a file's would be


def open_config(config: Config) -> tuple[str, Entry, DataFiles]:
    """Its name, its document, and where its data is found."""
    if isinstance(config, Mapping):
        files = DataFiles()
        return "config", Entry.of(without_arrays(config, files), "config"), files
    path, bundled = Path(config), bundled_configs()
    name = canonical(str(config)).removesuffix(".yaml").replace("_", "-")
    if name in bundled and not path.is_file():
        path = bundled[name]
    elif path.is_dir():
        raise InputError(f"{config}: this is a folder; give a YAML file, or for results use `plot`")
    elif path.suffix.lower() == ".py":
        raise InputError(f"{config}: a config is YAML; give one, and add --plugin {config}")
    elif canonical(str(config)) in catalogue_names() and not path.exists():
        remedy = f"write one with `gamecli new`, and run that with --set game={config}"
        raise InputError(f"{config}: this is a game, not a config; {remedy}")
    elif not path.suffix and not path.exists():
        raise InputError(f"{config}: there is no such file, and {unknown('config', name, bundled)}")
    return path.stem, read_file(path), DataFiles(folder=path.parent)


def without_arrays(value: Any, files: DataStore, path: str = "") -> Any:
    """With each large array of data given to `files`, and its name in its place."""
    if isinstance(value, Mapping):
        return {key: without_arrays(own, files, f"{path}.{key}") for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [without_arrays(item, files, path) for item in value]
    if not (hasattr(value, "__array__") or is_sparse(value)) or _HOLDERS.isdisjoint(
        path.split(".")
    ):
        return value
    array = value if is_sparse(value) else np.asarray(value)
    try:
        file = files.add(array, keep=is_sparse(array) or array.size > _WRITTEN_OUT)
    except InputError as error:
        raise InputError(f"{path[1:]}: {error}") from None
    return {"file": file} if file else (1 * array).tolist()
