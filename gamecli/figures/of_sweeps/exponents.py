"""A sweep's Lyapunov exponents, against its settings."""

from typing import Any

import numpy as np
from matplotlib.colors import TwoSlopeNorm, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from gamecli.config.entries.figures import FigureOptions
from gamecli.errors import InputError
from gamecli.figures.drawing import LIMITS, Drawing, Kind
from gamecli.figures.parts.grids import Mesh, groups_of, positions
from gamecli.figures.parts.layout import Layout, grid
from gamecli.figures.parts.panels import Panels, limit
from gamecli.figures.parts.style import SERIES_COLOURS
from gamecli.games import Game
from gamecli.numeric import Floats
from gamecli.results import Outline, Results
from gamecli.results.summary import Row, leading_spectrum

_EXPONENTS_DRAWN = 6
_NO_EXPONENT = "0.35"


def exponents(results: Results, drawing: Drawing) -> Figure:
    """Of each cell's most reached attractor: all against one axis, or the largest over two."""
    groups, options, is_map = groups_of(results, drawing), drawing.options, len(drawing.axes) == 2
    heading = "largest Lyapunov exponent" if is_map else "Lyapunov exponents"
    panels = Panels(drawing, len(groups), f"{drawing.games[0]}: {heading}", share=is_map)
    cells = [[results.rows[i] for i in numbers] for numbers in groups.values()]
    for axes, title in zip(panels.axes, groups, strict=True):
        panels.title(axes, title)
    panels.label(drawing.axes[0], drawing.axes[1] if is_map else "exponent, per step")
    if is_map:
        _over_two(panels, [Mesh.on(axes, results, drawing) for axes in panels.axes], cells)
        return panels.figure
    count = max(len(leading_spectrum(cell)["exponents"] or ()) for own in cells for cell in own)
    colours = SERIES_COLOURS[: min(count, _EXPONENTS_DRAWN)]
    for axes, own in zip(panels.axes, cells, strict=True):
        x, order = positions(axes, "x", results.axes[drawing.axes[0]])
        against_one(axes, x, [own[i] for i in order], colours)
        limit(axes, options)
    panels.legend([(Line2D([], [], color=c), f"λ{i}") for i, c in enumerate(colours, 1)])
    return panels.figure


def _column(cells: list[Row], key: str, number: int) -> Floats:
    lists = (leading_spectrum(cell)[key] or () for cell in cells)
    return np.array([own[number] if number < len(own) else None for own in lists], float)


def against_one(axes: Any, x: Floats, cells: list[Row], colours: Any) -> None:
    axes.axhline(0, color="0.6", lw=0.5)
    drawn = [np.zeros(1)]
    for number, colour in enumerate(colours):
        values, errors = (_column(cells, key, number) for key in ("exponents", "exponent_errors"))
        axes.fill_between(
            x, values - 2 * errors, values + 2 * errors, color=colour, alpha=0.2, lw=0
        )
        axes.plot(x, values, color=colour, lw=0.7, marker="." * (len(x) <= 40), gid="exponent")
        drawn.append(values[np.isfinite(values)])
    # A superstable orbit's exponent has no floor, and must not flatten the rest.
    low, high = min(np.quantile(np.concatenate(drawn), 0.02), 0), np.concatenate(drawn).max()
    if high > low:
        axes.set_ylim(low - (high - low) / 5, high + (high - low) / 10)


def _over_two(panels: Panels, meshes: list[Mesh], cells: list[list[Row]]) -> None:
    largest = [_column(own, "exponents", 0) for own in cells]
    known = np.r_[0, np.concatenate(largest)[np.isfinite(np.concatenate(largest))]]
    low, high = min(np.quantile(known, 0.02), 0), known.max()
    least = max(high, -low, 1e-12) / 20  # so that noise about 0 stays pale
    scale = TwoSlopeNorm(0, min(low, -least), max(high, least))
    for mesh, values in zip(meshes, largest, strict=True):
        mesh.axes.set_facecolor(to_rgb(_NO_EXPONENT))
        painted = mesh.paint(values, cmap="RdBu_r", norm=scale)
    panels.figure.colorbar(painted, ax=panels.axes, shrink=0.7, extend="min", label="per step")
    if len(known) <= sum(map(len, largest)):
        panels.legend([(Patch(color=_NO_EXPONENT, lw=0), "none, as where runs diverge")])


def _check(outline: Outline, game: Game, options: FigureOptions) -> None:
    if not outline.config["lyapunov"]:
        raise InputError("this sweep measured no exponents; add `lyapunov: true` to its config")


def _layout(options: FigureOptions, count: int, bars: int) -> Layout:
    return grid(count, (4.6, 3.8) if count == 1 else (3, 2.6))


KIND = Kind(exponents, _layout, _check, axes=(1, 2), options=(*LIMITS, "axes"))
