"""Proved basins, as discs on the figures of runs and sweeps."""

from collections.abc import Mapping
from typing import Any

from matplotlib.artist import Artist
from matplotlib.patches import Circle, Patch

from gamecli.config import load
from gamecli.errors import InputError
from gamecli.programs.numeric import Floats
from gamecli.results import Results

DISC: dict[str, Any] = {
    "fill": False,
    "color": "black",
    "ls": "--",
    "lw": 1,
    "zorder": 5,
    "gid": "proved",
}
_SECONDS = 15


def disc_legend() -> tuple[Artist, str]:
    return Patch(**DISC), "proved to converge"


def add_discs(
    axes: Any,
    results: Results,
    game: str,
    algorithm: str,
    settings: Mapping[str, Any],
    frame: Floats,
) -> None:
    """For each stable point in the frame. A basin that is everything is said in words."""
    from gamecli.proofs.analysis import analyse  # the provers are slow to import

    if results.algorithms[algorithm] in results.manifest["plugins"]:
        raise InputError(f"{algorithm} is a plugin; `gamecli verify --out DIR` draws its basins")
    config = {
        key: [own for own in results.config[key] if own["label"] == label]
        for key, label in (("game", game), ("algorithm", algorithm))
    }
    experiment = load(config | {"region": frame.tolist()}, "verify", settings, files=results.files)
    for own in analyse(experiment, _SECONDS, with_traps=False)[0].points:
        for basin in own.proved["basins"].values():
            if basin.radius:
                x, y = own.point.coordinates
                axes.add_artist(Circle((x, y), basin.radius, **DISC))
            else:
                axes.text(
                    0.03,
                    0.03,
                    "proved everywhere",
                    transform=axes.transAxes,
                    size="small",
                    gid="proved",
                )
