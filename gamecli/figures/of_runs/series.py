"""Time series: a run's variables against its steps."""

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gamecli.figures.drawing import LIMIT_OPTIONS, Drawing, Kind
from gamecli.figures.parts.frame import MAX_COORDINATE
from gamecli.figures.parts.layout import wide_layout
from gamecli.figures.parts.marks import dot_style
from gamecli.figures.parts.panels import Panels, apply_user_limits
from gamecli.figures.parts.polylines import break_at_seams
from gamecli.figures.parts.records import MAX_POINTS, ShownRun, load_trajectories, shown_runs
from gamecli.figures.parts.style import SERIES_COLOURS, Style, dash_pattern
from gamecli.figures.selection import chosen_variables
from gamecli.games import Game
from gamecli.numeric import Floats
from gamecli.results import Results
from gamecli.results.text import wording

# The most runs of one algorithm that a panel shows.
_MAX_SERIES_RUNS = 3
# A long series is cut into about this many bins, of which only the extremes are drawn.
_BINS = 2000
# A series is drawn whole if its bins would hold fewer points than this.
_MIN_BIN_LENGTH = 4


def series_figure(results: Results, drawing: Drawing) -> Figure:
    """Return a panel for each algorithm, with variables against steps in its first few runs.

    Each variable has a colour. The runs after the first are fainter.
    """
    game = results.games[drawing.games[0]]
    options = drawing.options
    trajectories = load_trajectories(results, drawing, drawing.on_this_page(drawing.algorithms))
    entries = chosen_variables(game, options) or range(min(game.size, len(SERIES_COLOURS)))
    colours = itertools.cycle(SERIES_COLOURS)
    styles: dict[int, Style] = {
        entry: {"color": next(colours), "linestyle": dash_pattern(i)}
        for i, entry in enumerate(entries)
    }
    if game.map_formulas is not None:  # A map is drawn as dots, and its legend must match.
        styles = {
            entry: style | {"linestyle": "", "marker": "."} for entry, style in styles.items()
        }
    panels = Panels(drawing, len(trajectories), game.label)
    for axes, (algorithm, runs) in zip(panels.axes, trajectories.items(), strict=True):
        for run_index, run in enumerate(shown_runs(runs, options.skip, _MAX_SERIES_RUNS)):
            opacity = 1 if run_index == 0 else 0.4
            for entry, style in styles.items():
                _draw_series(axes, game, run, entry, style, opacity)
        if options.log:
            axes.set_yscale("log")
        apply_user_limits(axes, options)
        panels.set_panel_title(axes, f"{algorithm}\n{wording.describe_outcomes(runs.rows)}")

    if len(entries) == 1:
        panels.label_axes("step", game.variables.name_of(entries[0]))
    else:
        panels.label_axes("step", "")
        panels.add_legend(
            [
                (Line2D([], [], **style), game.variables.name_of(entry))
                for entry, style in styles.items()
            ]
        )
    return panels.figure


def _draw_series(
    axes: Axes, game: Game, run: ShownRun, entry: int, style: Style, opacity: float
) -> None:
    """Plot the variable z[entry] of one run against its steps.

    An iterated map is drawn as dots. Any other game gets a line, broken where the variable wraps.
    """
    values = np.clip(run.points[:, entry], -MAX_COORDINATE, MAX_COORDINATE)
    series = np.column_stack([run.steps, values])
    is_map = game.map_formulas is not None
    if is_map:
        dots = series[:: len(series) // MAX_POINTS + 1]
        axes.plot(*dots.T, color=style["color"], alpha=opacity, **dot_style(len(series)))
    else:
        line = break_at_seams(_thin_to_extremes(series), [0, game.periodic.period_of(entry)])
        axes.plot(*line.T, **style, alpha=opacity, lw=0.9)


def _thin_to_extremes(series: Floats) -> Floats:
    """Thin a long series of rows (step, value) to the lowest and the highest row in each bin.

    The bins are short stretches of consecutive rows, so an oscillation keeps its full height. The
    first row stays, and so do all from the end of the last full bin. A short series is returned
    whole.
    """
    bin_length = len(series) // _BINS
    if bin_length < _MIN_BIN_LENGTH:
        return series
    binned_length = len(series) // bin_length * bin_length
    bins = series[:binned_length, 1].reshape(-1, bin_length)
    bin_starts = bin_length * np.arange(len(bins))
    extremes = np.array([bins.argmin(axis=1), bins.argmax(axis=1)]) + bin_starts
    ends = [0, *range(binned_length - 1, len(series))]
    return np.asarray(series[np.union1d(extremes, ends)])


KIND = Kind(
    build=series_figure, layout=wide_layout, options=(*LIMIT_OPTIONS, "skip", "log", "variables")
)
