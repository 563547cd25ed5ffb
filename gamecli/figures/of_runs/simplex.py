"""Paths of mixed strategies in a simplex, which is drawn as a regular polygon."""

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gamecli.config.entries.figures import FigureOptions
from gamecli.errors import InputError
from gamecli.figures.drawing import Drawing, Kind
from gamecli.figures.parts.layout import Layout, grid_layout
from gamecli.figures.parts.marks import dot_style, end_legend_entry, markers, start_legend_entry
from gamecli.figures.parts.panels import Panels
from gamecli.figures.parts.portraits import draw_portrait, portrait_legend_entry
from gamecli.figures.parts.records import (
    MAX_POINTS,
    MAX_RUNS,
    load_trajectories,
    run_colour,
    shown_runs,
)
from gamecli.figures.parts.style import Style
from gamecli.figures.parts.text import escape_maths
from gamecli.figures.selection import chosen_variables
from gamecli.games import Game
from gamecli.numeric import Floats
from gamecli.results import Outline, Results
from gamecli.results.text import wording

# The most simplices of one game that are drawn.
_MAX_SIMPLICES = 6
# A polygon's corners are named only if it has at most this many.
_MAX_NAMED_CORNERS = 8
# A path of at least this many points is drawn with a thin line.
_LONG_PATH = 10_000


def simplex_figure(results: Results, drawing: Drawing) -> Figure:
    """Return a panel for each algorithm and simplex, with the paths of the mixed strategy in it.

    Each pure strategy is a corner of a regular polygon, and a mixture is their weighted mean. A
    very long path is cut short.
    """
    game = results.games[drawing.games[0]]
    simplices = _simplex_entries(game, drawing.options)
    planned = drawing.on_this_page(itertools.product(drawing.algorithms, simplices))
    algorithms = list(dict.fromkeys(algorithm for algorithm, _ in planned))
    trajectories = load_trajectories(results, drawing, algorithms)
    drawn = [(algorithm, entries) for algorithm, entries in planned if algorithm in trajectories]
    panels = Panels(drawing, len(drawn), game.label)

    has_portrait = False
    for axes, (algorithm, entries) in zip(panels.axes, drawn, strict=True):
        corners = _draw_polygon(axes, game, entries)
        runs = list(shown_runs(trajectories[algorithm], drawing.options.skip, MAX_RUNS))
        if _has_portrait(game, entries, drawing.options):
            has_portrait = True
            draw_portrait(axes, game, entries, corners, base_point=runs[0].points[-1])
        for run_index, run in enumerate(runs):
            weights = run.points[:, entries]
            whole_path = (weights / weights.sum(axis=1, keepdims=True)) @ corners
            path = whole_path[: MAX_POINTS // len(runs)]
            colour = run_colour(results, algorithm, run_index, len(runs))
            axes.plot(*path.T, color=colour, label=algorithm, **_path_style(game, len(path)))
            axes.add_line(markers("o", "white", 4, path[:1])).set_gid("start")
            axes.add_line(markers("s", colour, 3.5, whole_path[-1:])).set_gid("end")
        axes.set(aspect=1, xlim=(-1.15, 1.15), ylim=(corners[:, 1].min() - 0.25, 1.22))
        axes.set_axis_off()
        panels.set_panel_title(
            axes, f"{algorithm}\n{wording.describe_outcomes(trajectories[algorithm].rows)}"
        )
    portrait_entries = [portrait_legend_entry(game)] if has_portrait else []
    panels.add_legend([start_legend_entry(), end_legend_entry(), *portrait_entries])
    return panels.figure


def _has_portrait(game: Game, entries: list[int], options: FigureOptions) -> bool:
    """Return whether a simplex gets a field: by default, only if there are no other variables."""
    first = min(entries)
    is_whole = sorted(entries) == [first, first + 1, first + 2]
    is_asked = options.background == "field" or (options.background is None and game.size == 3)
    return is_whole and slice(first, first + 3) in game.simplices and is_asked


def _check(outline: Outline, game: Game, options: FigureOptions) -> None:
    """Raise InputError if a game has no simplex to draw, or none that can have the background."""
    simplices = _simplex_entries(game, options)
    if options.background == "contours":
        raise InputError("a simplex has no contours; choose field or none")
    if options.background == "field" and not any(
        _has_portrait(game, x, options) for x in simplices
    ):
        raise InputError("a field is drawn only in a simplex of three strategies")


def _draw_polygon(axes: Axes, game: Game, entries: list[int]) -> Floats:
    """Draw a regular polygon with a corner for each of these entries of z, and return the corners.

    The corners are rows (x, y) on the unit circle, anticlockwise from the top. If they are few,
    each has its variable's name beside it.
    """
    angles = np.pi / 2 + 2 * np.pi * np.arange(len(entries)) / len(entries)
    corners = np.column_stack([np.cos(angles), np.sin(angles)])
    axes.fill(*corners.T, fill=False, color="0.3", lw=0.6)
    if len(entries) <= _MAX_NAMED_CORNERS:
        for (x, y), entry in zip(corners, entries, strict=True):
            is_upper = y > -1e-9  # A corner that is level with the centre counts, despite rounding.
            rise = 0.12 if is_upper else -0.14
            name = escape_maths(game.variables.name_of(entry))
            axes.text(x, y + rise, name, ha="center", va="center", size="small")
    return corners


def _path_style(game: Game, point_count: int) -> Style:
    """Return the style of a path: dots for an iterated map, or else a line, thin if long."""
    is_map = game.map_formulas is not None
    if is_map:
        return dot_style(point_count)
    return {"lw": 0.8 if point_count < _LONG_PATH else 0.3}


def _simplex_entries(game: Game, options: FigureOptions) -> list[list[int]]:
    """Return, for each simplex to draw, the indices in z of its three or more strategies.

    They are the variables that the user named, or else the game's first few simplices. A game of
    three variables with no simplex is drawn by their shares of their sum. Raise InputError if there
    is nothing to draw.
    """
    if options.variables:
        candidates = [chosen_variables(game, options)]
    elif not game.simplices and game.size == 3:
        candidates = [[0, 1, 2]]
    else:
        candidates = [
            list(range(part.start, part.stop)) for part in game.simplices[:_MAX_SIMPLICES]
        ]
    simplices = [entries for entries in candidates if len(entries) >= 3]
    if not simplices:
        raise InputError(
            f"{game.label} has no simplex of three strategies or more; name three `variables`, "
            "or choose trajectories"
        )
    return simplices


def _panel_count(outline: Outline, drawing: Drawing) -> int:
    """Return the number of panels: one for each algorithm and each simplex that is drawn."""
    game = outline.games[drawing.games[0]]
    return len(_simplex_entries(game, drawing.options)) * len(drawing.algorithms)


def _layout(options: FigureOptions, panel_count: int, bar_count: int) -> Layout:
    """Return the layout of simplices: a grid, in rows of four if there are eight or twelve."""
    columns = 4 if panel_count in (8, 12) else None
    return grid_layout(panel_count, (2.5, 2.4), columns)


KIND = Kind(
    build=simplex_figure,
    layout=_layout,
    check=_check,
    panel_count=_panel_count,
    options=("skip", "variables", "background"),
)
