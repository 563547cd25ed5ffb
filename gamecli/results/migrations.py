"""Manifests of earlier formats, as the present one has them. The files on disk never change."""

import unicodedata
from typing import Any


def migrated(manifest: dict[str, Any]) -> dict[str, Any]:
    """`format` stays as it was stored."""
    if manifest["format"] == 1:
        manifest["files"], manifest["data"] = {}, {}
        for game in manifest["config"]["game"]:
            formulas = game.keys() & {"let", "losses", "minmax", "field"}
            game.update({key: _with_letters_lowered(game[key]) for key in formulas})
    return manifest


def _with_letters_lowered(formulas: Any) -> Any:
    """In format 1 a raised letter was part of a name, not a power."""
    if isinstance(formulas, dict):
        return {name: _with_letters_lowered(formula) for name, formula in formulas.items()}
    if isinstance(formulas, list):
        return [_with_letters_lowered(formula) for formula in formulas]
    return "".join(
        unicodedata.normalize("NFKC", c) if unicodedata.category(c) == "Lm" else c for c in formulas
    )
