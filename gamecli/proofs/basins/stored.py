"""Proved basins of a game and a rule that stored results name."""

from collections.abc import Iterator, Mapping
from typing import Any

from gamecli.commands import Command
from gamecli.config import load
from gamecli.errors import InputError
from gamecli.numeric import Floats
from gamecli.proofs.analysis import analyse
from gamecli.results import Results

_SECONDS = 15


def proved_basins(
    results: Results, game: str, algorithm: str, settings: Mapping[str, Any], region: Floats
) -> Iterator[tuple[list[float], float | None]]:
    """Yield the centre and the radius of each one in a region. A global basin has no radius."""
    if results.algorithms[algorithm] in results.manifest["plugins"]:
        raise InputError(f"{algorithm} is a plugin; `gamecli verify --out DIR` draws its basins")
    config = {
        key: [entry for entry in results.config[key] if entry["label"] == label]
        for key, label in (("game", game), ("algorithm", algorithm))
    }
    experiment = load(
        config | {"region": region.tolist()}, Command.VERIFY, settings, files=results.files
    )
    for examined in analyse(experiment, _SECONDS, with_traps=False)[0].points:
        for basin in examined.proved["basins"].values():
            yield examined.point.coordinates, basin.radius
