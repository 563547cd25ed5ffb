"""Proved basins, as discs on the figures of runs and sweeps."""

from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.patches import Circle, Patch

from gamecli.figures.parts.marks import LegendEntry
from gamecli.figures.parts.style import Style
from gamecli.numeric import Floats
from gamecli.results import Results

DISC_STYLE: Style = {
    "fill": False,
    "color": "black",
    "ls": "--",
    "lw": 1,
    "zorder": 5,
    "gid": "proved",
}


def disc_legend_entry() -> LegendEntry:
    """Return the legend entry for the dashed circle round a proved basin."""
    return Patch(**DISC_STYLE), "proved to converge"


def draw_proved_discs(
    axes: Axes,
    results: Results,
    game: str,
    algorithm: str,
    settings: Mapping[str, object],
    frame: Floats,
) -> None:
    """Prove a basin of attraction for each stable point in the frame, and draw it as a circle.

    `game` and `algorithm` are labels, `settings` are the values of a sweep's axes, and `frame` is
    [[left, right], [bottom, top]]. A global basin has no radius, so it is stated in words.
    """
    # The provers are slow to import.
    from gamecli.proofs.basins.stored import proved_basins

    for (x, y), radius in proved_basins(results, game, algorithm, settings, frame):
        if radius:
            axes.add_artist(Circle((x, y), radius, **DISC_STYLE))
        else:
            axes.text(
                0.03,
                0.03,
                "proved everywhere",
                gid="proved",
                transform=axes.transAxes,
                size="small",
            )
