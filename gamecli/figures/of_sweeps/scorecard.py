"""How often each algorithm solves each game."""

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gamecli.config.entries.figures import FigureOptions
from gamecli.figures.drawing import Drawing, Kind
from gamecli.figures.of_sweeps.shares import draw_bars
from gamecli.figures.parts.layout import Layout, balanced, grid
from gamecli.figures.parts.panels import Panels, wrapped
from gamecli.figures.parts.style import SCORE_COLOURS
from gamecli.results import Results
from gamecli.results.text import wording

_SCORE_NAMES = {"solved": "local Nash or minimax point", "elsewhere": "rests elsewhere"}


def scorecard(results: Results, drawing: Drawing) -> Figure:
    """A bar for each game and algorithm, over all the sweep's settings and starts."""
    count, rows = len(drawing.algorithms), len(drawing.games)
    panels = Panels(drawing, count, "Scorecard: shares of all runs", bars=rows, share=True)
    panels.width -= _LABELS / panels.columns
    for axes, label in zip(panels.axes, drawing.algorithms, strict=True):
        cells = ([results.rows[i] for i in results.pairs[game, label]] for game in drawing.games)
        draw_bars(axes, [wording.scores(own) for own in cells])
        axes.set_yticks(range(rows), [wrapped(game, 2.2) for game in drawing.games])
        panels.title(axes, label)
    panels.label("", "")
    panels.legend(
        [
            (Patch(color=SCORE_COLOURS[n], lw=0), _SCORE_NAMES.get(n, n))
            for n in wording.scores_shown(results.rows)
        ]
    )
    return panels.figure


_LABELS = 1.5  # inches, for the games' names


def _layout(options: FigureOptions, count: int, bars: int) -> Layout:
    columns = balanced(count, 6)
    return grid(count, (max(1.9, 5.5 / columns) + _LABELS / columns, 0.55 + 0.24 * bars), columns)


KIND = Kind(scorecard, _layout, bars=lambda drawing: len(drawing.games))
