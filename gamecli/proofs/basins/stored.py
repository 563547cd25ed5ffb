"""Proving basins for a game and a rule of stored results, so that figures can draw them."""

from collections.abc import Iterator, Mapping

from gamecli.commands import Command
from gamecli.config import load
from gamecli.errors import InputError
from gamecli.numeric import Floats
from gamecli.proofs.analysis import analyse
from gamecli.results import Results

_SECONDS_PER_SEARCH = 15


def proved_basins(
    results: Results, game: str, algorithm: str, settings: Mapping[str, object], region: Floats
) -> Iterator[tuple[list[float], float | None]]:
    """Prove basins of the critical points in a region, and yield each one's centre and radius.

    `game` and `algorithm` are labels in the results' config, which `settings` may override. A
    global basin's radius is None. Raise `InputError` for a plugin, whose code the results do not
    hold.
    """
    if results.algorithms[algorithm] in results.manifest["plugins"]:
        raise InputError(f"{algorithm} is a plugin; `gamecli verify --out DIR` draws its basins")
    config = {
        "game": [entry for entry in results.config["game"] if entry["label"] == game],
        "algorithm": [
            entry for entry in results.config["algorithm"] if entry["label"] == algorithm
        ],
        "region": region.tolist(),
    }
    experiment = load(config, Command.VERIFY, settings, files=results.files)
    analysis = analyse(experiment, _SECONDS_PER_SEARCH, with_traps=False)[0]
    for of_point in analysis.points:
        for basin in of_point.witnesses["basins"].values():
            yield of_point.point.coordinates, basin.radius
