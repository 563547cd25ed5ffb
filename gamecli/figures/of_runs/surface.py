"""A min-max function's surface, with the paths on it."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gamecli.config.entries.figures import FigureOptions
from gamecli.errors import InputError
from gamecli.figures.drawing import LIMITS, Drawing, Kind, on_page, one_if_overlaid
from gamecli.figures.of_runs.trajectories import line_style
from gamecli.figures.parts.backdrop import marker
from gamecli.figures.parts.layout import Layout, grid
from gamecli.figures.parts.panels import Panels, literal
from gamecli.figures.parts.plane import plane_of
from gamecli.figures.parts.style import line_styles
from gamecli.games import Game
from gamecli.numeric import Floats
from gamecli.results import Outline, Results
from gamecli.results.text import wording


def surface(results: Results, drawing: Drawing) -> Figure:
    overlay = drawing.options.layout == "overlay"
    plane = plane_of(
        results, drawing, drawing.algorithms if overlay else on_page(drawing, drawing.algorithms)
    )
    game, styles = plane.game, line_styles(results.algorithms)
    count = 1 if overlay else len(plane.paths)
    panels = Panels(drawing, count, game.label, projection="3d")

    def lifted(points: Floats) -> Floats:
        """x, y and f, with NaN outside the frame."""
        assert game.losses is not None
        points = np.where(plane.contains(points)[..., None], points, np.nan)
        height = game.evaluate(game.whole_losses[:1], points[..., np.argsort(plane.pair)])
        return np.moveaxis(
            np.concatenate([points, np.where(abs(height) < 1e300, height, np.nan)], -1), -1, 0
        )

    mesh = lifted(np.clip(np.stack(plane.grid(48)[:2], axis=-1), *plane.frame.T))
    for axes in panels.axes:
        axes.computed_zorder = False
        if np.isfinite(mesh[2]).any():
            axes.plot_surface(*mesh, color="0.9", alpha=0.6, edgecolor="0.55", linewidth=0.15)
        axes.set(xlim=plane.frame[0], ylim=plane.frame[1], zlabel="f")
        axes.set(xlabel=literal(plane.names[0]), ylabel=literal(plane.names[1]))
        axes.locator_params(nbins=4)
        axes.set_box_aspect(None, zoom=0.92)
        axes.view_init(elev=35, azim=-55)

    legend: list[tuple[Artist, str]] = [
        (marker("o", "white"), "start"),
        (marker("s", "0.4", 5), "end"),
    ]
    for paths, axes in zip(plane.paths, panels.axes * len(plane.paths), strict=False):
        style = line_style(styles[paths.label], paths, drawing, plane)
        axes.plot(*lifted(plane.drawable(paths.lines)), **style, label=paths.label, zorder=3)
        for end, shape, face in ((0, "o", "white"), (-1, "s", style["color"])):
            points = lifted(np.array([line[end] for line in paths.lines]))
            axes.plot(*points, shape, mfc=face, mec="black", mew=0.7, ms=5, zorder=4)
        if overlay:
            legend.append((Line2D([], [], **style), f"{paths.label}: {wording.fates(paths.runs)}"))
        else:
            panels.title(axes, f"{paths.label}\n{wording.fates(paths.runs)}")
    panels.legend(legend)
    return panels.figure


def _check(outline: Outline, game: Game, options: FigureOptions) -> None:
    if not (game.is_minmax and game.size == 2):
        raise InputError(f"a surface needs a min-max game of two variables, unlike {game.label}")


def _layout(options: FigureOptions, count: int, bars: int) -> Layout:
    return grid(count, (3.6, 3.3) if count > 1 else (5.2, 4.6))


KIND = Kind(
    surface,
    _layout,
    _check,
    one_if_overlaid,
    variables=(2,),
    options=(*LIMITS, "skip", "layout", "variables"),
)
