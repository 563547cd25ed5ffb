"""Manifests of earlier formats, as the present one has them. The files on disk never change."""

import unicodedata
from typing import Any


def migrated(manifest: dict[str, Any]) -> dict[str, Any]:
    """`format` stays as it was stored."""
    manifest.setdefault("options", {})
    if manifest["format"] == 1:
        manifest["files"], manifest["data"] = {}, {}
        for game in manifest["config"]["game"]:
            formulas = game.keys() & {"let", "losses", "minmax", "field"}
            game.update({key: _with_letters_lowered(game[key]) for key in formulas})
        for algorithm in manifest["config"]["algorithm"]:
            _add_options(algorithm)
    if manifest["format"] <= 2:
        manifest["config"]["lyapunov"] = False
    if manifest["versions"]["numerics"] <= 3:
        for game in manifest["config"]["game"]:
            _add_seeds([*game.get("data", {}).values(), game.get("payoffs")])
        if isinstance(start := manifest["config"]["start"], dict):
            _add_seeds(list(start.get("at", {}).values()))
    return manifest


def _add_seeds(value: Any) -> None:
    """Write out the seed 0, which a random array without a seed had up to numerics 3.

    The stored config then gives the same arrays when it is run again.
    """
    if isinstance(value, dict):
        given = {key.lower() for key, part in value.items() if part is not None}
        if given & {"normal", "uniform"} and "seed" not in given:
            value["seed"] = 0
        value = list(value.values())
    for part in value if isinstance(value, list) else ():
        _add_seeds(part)


def _add_options(entry: dict[str, Any]) -> None:
    """Those that rules gained in format 2, at the values that give the earlier rule."""
    gained: Any = {
        "eg": {"same_sample": False},
        "fbf": {"line_search": False, "nu": 0.99, "tau": 0.5},
    }
    entry.update(gained.get(entry["name"], {}))
    for value in entry.values():
        if isinstance(value, dict) and "name" in value:
            _add_options(value)


def _with_letters_lowered(formulas: Any) -> Any:
    """In format 1 a raised letter was part of a name, not a power."""
    if isinstance(formulas, dict):
        return {name: _with_letters_lowered(formula) for name, formula in formulas.items()}
    if isinstance(formulas, list):
        return [_with_letters_lowered(formula) for formula in formulas]
    return "".join(
        unicodedata.normalize("NFKC", c) if unicodedata.category(c) == "Lm" else c for c in formulas
    )
