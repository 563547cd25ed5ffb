"""Proved basins, as discs on the figures of runs and sweeps."""

from collections.abc import Mapping
from typing import Any

from matplotlib.artist import Artist
from matplotlib.patches import Circle, Patch

from gamecli.numeric import Floats
from gamecli.results import Results

DISC: dict[str, Any] = {
    "fill": False,
    "color": "black",
    "ls": "--",
    "lw": 1,
    "zorder": 5,
    "gid": "proved",
}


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
    from gamecli.proofs.basins.stored import proved_basins  # the provers are slow to import

    for (x, y), radius in proved_basins(results, game, algorithm, settings, frame):
        if radius:
            axes.add_artist(Circle((x, y), radius, **DISC))
        else:
            place = {"transform": axes.transAxes, "size": "small"}
            axes.text(0.03, 0.03, "proved everywhere", gid="proved", **place)
