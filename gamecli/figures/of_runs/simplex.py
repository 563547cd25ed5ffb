"""Paths in a simplex."""

import itertools

import numpy as np
from matplotlib.figure import Figure

from gamecli.config.entries.figures import FigureOptions
from gamecli.errors import InputError
from gamecli.figures.drawing import Drawing, Kind, on_page
from gamecli.figures.parts.backdrop import marker
from gamecli.figures.parts.layout import Layout, grid
from gamecli.figures.parts.motions import MOST_POINTS, run_colour, shown_runs
from gamecli.figures.parts.panels import Panels, literal
from gamecli.figures.parts.plane import MOST_RUNS, dot_style, recorded
from gamecli.figures.subjects import variables_of
from gamecli.games import Game
from gamecli.results import Outline, Results
from gamecli.results.text import wording

_CORNERS_NAMED = 8


def simplex(results: Results, drawing: Drawing) -> Figure:
    """Each strategy is a corner of a regular polygon, and a mixture is their weighted mean."""
    game, options = results.games[drawing.games[0]], drawing.options
    shown = on_page(drawing, itertools.product(drawing.algorithms, simplices_of(game, options)))
    found = recorded(results, drawing, list(dict(shown)))
    shown = [(label, entries) for label, entries in shown if label in found]
    panels = Panels(drawing, len(shown), game.label)
    for axes, (label, entries) in zip(panels.axes, shown, strict=True):
        angles = np.pi / 2 + 2 * np.pi * np.arange(len(entries)) / len(entries)
        corners = np.column_stack([np.cos(angles), np.sin(angles)])
        axes.fill(*corners.T, fill=False, color="0.3", lw=0.6)
        for corner, entry in zip(
            corners, entries if len(entries) <= _CORNERS_NAMED else (), strict=False
        ):
            place = corner + np.array([0, 0.12 if corner[1] > -1e-9 else -0.14])
            axes.text(
                *place,
                literal(game.variables.name_of(entry)),
                ha="center",
                va="center",
                size="small",
            )
        runs = list(shown_runs(found[label], options.skip, MOST_RUNS))
        for run, (_, points) in enumerate(runs):
            weights = points[: MOST_POINTS // len(runs), entries]
            path = weights / weights.sum(axis=1, keepdims=True) @ corners
            style = (
                {"lw": 0.8 if len(path) < 10_000 else 0.3}
                if game.image is None
                else dot_style(len(path))
            )
            axes.plot(
                *path.T, color=run_colour(results, label, run, len(runs)), label=label, **style
            )
            axes.add_line(marker("o", "white", 4, path[:1])).set_gid("start")
        axes.set(aspect=1, xlim=(-1.15, 1.15), ylim=(corners[:, 1].min() - 0.25, 1.22))
        axes.set_axis_off()
        panels.title(axes, f"{label}\n{wording.fates(found[label].rows)}")
    panels.legend([(marker("o", "white"), "start")])
    return panels.figure


_MOST_SIMPLICES = 6


def simplices_of(game: Game, options: FigureOptions) -> list[list[int]]:
    """The entries of each. Three variables with no constraint are drawn by their shares."""
    own = [list(range(part.start, part.stop)) for part in game.simplices[:_MOST_SIMPLICES]]
    own = (
        [variables_of(game, options)]
        if options.variables
        else own or [[0, 1, 2]] * (game.size == 3)
    )
    if not (drawn := [entries for entries in own if len(entries) >= 3]):
        raise InputError(
            f"{game.label} has no simplex of three strategies or more; name three `variables`, "
            "or choose trajectories"
        )
    return drawn


def _panels(outline: Outline, drawing: Drawing) -> int:
    return len(simplices_of(outline.games[drawing.games[0]], drawing.options)) * len(
        drawing.algorithms
    )


def _layout(options: FigureOptions, count: int, bars: int) -> Layout:
    return grid(count, (2.5, 2.4), 4 if count in (8, 12) else None)


KIND = Kind(
    simplex,
    _layout,
    lambda outline, game, options: simplices_of(game, options),
    _panels,
    options=("skip", "variables"),
)
