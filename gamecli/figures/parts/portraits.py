"""The phase portrait of the replicator dynamics, in a simplex of three strategies."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from gamecli.figures.parts.marks import LegendEntry
from gamecli.games import Game
from gamecli.numeric import Floats

_DIVISIONS = 12  # of each side of the triangle, for the grid of arrows
_ARROW_LENGTH = 0.1  # where the triangle's corners are on the unit circle
_COLOUR = "0.62"
_AT_REST = 1e-12  # A velocity under this fraction of the largest gets no arrow.


def draw_portrait(
    axes: Axes, game: Game, entries: list[int], corners: Floats, base_point: Floats
) -> None:
    """Draw arrows of one length along the replicator field, for these three entries of z.

    `corners` has the triangle's corners as rows. The game's other variables are held at their
    values in `base_point`.
    """
    counts = [
        (i, j, _DIVISIONS - i - j) for i in range(_DIVISIONS + 1) for j in range(_DIVISIONS + 1 - i)
    ]
    shares = np.array(counts) / _DIVISIONS
    points = np.tile(base_point, (len(shares), 1))
    points[:, entries] = shares
    losses = game.evaluate(game.xi, points)[:, entries]
    mean_losses = (shares * losses).sum(axis=1, keepdims=True)
    velocities = (shares * (mean_losses - losses)) @ corners
    speeds = np.hypot(*velocities.T)
    moves = np.isfinite(speeds) & (speeds > _AT_REST * speeds[np.isfinite(speeds)].max(initial=0))
    arrows = _ARROW_LENGTH * velocities[moves] / speeds[moves, None]
    axes.quiver(
        *(shares[moves] @ corners).T,
        *arrows.T,
        angles="xy",
        scale_units="xy",
        scale=1,
        pivot="middle",
        color=_COLOUR,
        width=0.005,
        headwidth=4,
        gid="field",
    )


def portrait_legend_entry(game: Game) -> LegendEntry:
    """Return the legend's entry for the arrows of a portrait."""
    arrow = Line2D([], [], color=_COLOUR, ls="", marker=r"$\rightarrow$", ms=9, mew=0)
    if game.size > 3:
        return arrow, "replicator field, with the rest as they end"
    return arrow, "replicator field"
