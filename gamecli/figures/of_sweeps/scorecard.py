"""The scorecard: how often each algorithm solves each game."""

from matplotlib.figure import Figure

from gamecli.config.entries.figures import FigureOptions
from gamecli.figures.drawing import Drawing, Kind
from gamecli.figures.of_sweeps.shares import draw_stacked_bars
from gamecli.figures.parts.layout import Layout, balanced_columns, grid_layout
from gamecli.figures.parts.marks import swatch
from gamecli.figures.parts.panels import Panels
from gamecli.figures.parts.style import SCORE_COLOURS
from gamecli.figures.parts.text import wrap_text
from gamecli.results import Results
from gamecli.results.text import wording

# The legend's words for the scores that are not simply outcomes.
_SCORE_DESCRIPTIONS = {"solved": "local Nash or minimax point", "elsewhere": "rests elsewhere"}
# The inches at the left of the figure that are left for the games' names.
_GAME_NAMES_WIDTH = 1.5
# The most algorithms in one row of panels.
_MAX_COLUMNS = 6


def scorecard_figure(results: Results, drawing: Drawing) -> Figure:
    """Return a panel for each algorithm, with a stacked bar of its scores on each game.

    A run's score is `solved` at a local Nash or minimax point, `elsewhere` if it converged to
    another point, or else its outcome. A bar pools the runs over all the sweep's settings and
    starts.
    """
    games = drawing.games
    title = "Scorecard: shares of all runs"
    panels = Panels(drawing, len(drawing.algorithms), title, bar_count=len(games), share_ticks=True)
    names_width = min(2.2, 0.45 * panels.figure.bbox.width / panels.figure.dpi)
    panels.panel_width -= _GAME_NAMES_WIDTH / panels.columns
    for axes, algorithm in zip(panels.axes, drawing.algorithms, strict=True):
        bars = []
        for game in games:
            cells = [results.rows[i] for i in results.pairs[game, algorithm]]
            bars.append(wording.scorecard_shares(cells))
        draw_stacked_bars(axes, bars)
        axes.set_yticks(range(len(games)), [wrap_text(game, names_width) for game in games])
        panels.set_panel_title(axes, algorithm)
    panels.label_axes("", "")  # This hides the tick labels of the inner panels.
    panels.add_legend(
        [
            (swatch(SCORE_COLOURS[score]), _SCORE_DESCRIPTIONS.get(score, score))
            for score in wording.scorecard_columns(results.rows)
        ]
    )
    return panels.figure


def _layout(options: FigureOptions, panel_count: int, bar_count: int) -> Layout:
    """Return the layout of a scorecard, which has a panel per algorithm and a bar per game.

    The panels are as tall as their bars need, with room at the left for the games' names.
    """
    columns = balanced_columns(panel_count, _MAX_COLUMNS)
    # In inches, a panel is at least 1.9 wide, and a row of panels at least 5.5.
    panel_width = max(1.9, 5.5 / columns) + _GAME_NAMES_WIDTH / columns
    panel_height = 0.55 + 0.24 * bar_count
    return grid_layout(panel_count, (panel_width, panel_height), columns)._replace(
        min_width_fraction=0.8, is_height_fixed=True
    )


KIND = Kind(build=scorecard_figure, layout=_layout, bar_count=lambda drawing: len(drawing.games))
