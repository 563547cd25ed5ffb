"""Points that depend on the iterate, such as a generator's output, at several moments of a run."""

import itertools

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gamecli.config.entries.figures import FigureOptions
from gamecli.documents import Entry
from gamecli.errors import InputError
from gamecli.figures.drawing import LIMIT_OPTIONS, Drawing, Kind
from gamecli.figures.parts.layout import Layout, grid_layout
from gamecli.figures.parts.panels import Panels
from gamecli.figures.parts.records import load_trajectories
from gamecli.figures.parts.style import line_styles
from gamecli.games import Game
from gamecli.numeric import Floats, Indices
from gamecli.programs.ir.nodes import Node
from gamecli.programs.tracing.arrays import format_shape
from gamecli.results import Results

# The moments of a run at which its samples are drawn, from its beginning to its end.
_MOMENTS = 5
# The most samples of one formula that a panel shows.
_MAX_SAMPLES = 5000
# A sample with a coordinate as large as this has no say in the panels' limits.
_MAX_FRAMED_COORDINATE = 1e100
# The grey of the samples that the option `beside` draws under the others.
_BESIDE_COLOUR = "0.75"


def samples_figure(results: Results, drawing: Drawing) -> Figure:
    """Return scatter plots of the formula `options.of` at several moments of a run.

    The formula gives points in a plane that depend on the iterate, such as a generator's output.
    Each algorithm has a row of panels, from its first start. The formula `options.beside`, such as
    the training data, is drawn in grey underneath, and if there is one it sets the limits.
    """
    game = results.games[drawing.games[0]]
    options = drawing.options
    panel_subjects = drawing.on_this_page(itertools.product(drawing.algorithms, range(_MOMENTS)))
    algorithms = list(dict.fromkeys(algorithm for algorithm, _ in panel_subjects))
    trajectories = load_trajectories(results, drawing, algorithms)
    panel_subjects = [subject for subject in panel_subjects if subject[0] in trajectories]
    formulas = _sample_formulas(game, options)
    framed_formula = options.beside or options.of
    styles = line_styles(results.algorithms)
    panels = Panels(drawing, len(panel_subjects), game.label, share_ticks=True)

    framed_samples = []
    for axes, (algorithm, moment) in zip(panels.axes, panel_subjects, strict=True):
        steps = trajectories[algorithm].steps[0]
        index = _index_of_moment(steps, moment, options.skip)
        iterate = trajectories[algorithm].points[0, index]
        for text, nodes in formulas.items():
            samples = game.evaluate(nodes, iterate).reshape(-1, 2)[:_MAX_SAMPLES]
            colour = styles[algorithm]["color"] if text == options.of else _BESIDE_COLOUR
            axes.scatter(samples[:, 0], samples[:, 1], s=3, color=colour, linewidths=0)
            if text == framed_formula:
                framed_samples.append(samples)
        title = f"step {steps[index]}"
        panels.set_panel_title(axes, f"{algorithm}, {title}" if moment == 0 else title)

    xlim, ylim = _square_frame(np.vstack(framed_samples))
    for axes in panels.axes:
        axes.set(xlim=options.xlim or xlim, ylim=options.ylim or ylim, box_aspect=1)
    panels.label_axes("", "")  # This hides the tick labels of the inner panels.
    if options.beside:
        grey_dot = Line2D([], [], ls="", marker=".", color=_BESIDE_COLOUR)
        dark_dot = Line2D([], [], ls="", marker=".", color="0.1")
        panels.add_legend([(grey_dot, options.beside), (dark_dot, f"{options.of}, in colour")])
    return panels.figure


def _index_of_moment(steps: Indices, moment: int, skip: int) -> int:
    """Return the index of the first recorded iterate at or after one of a run's moments.

    `steps` has the step number of each recorded iterate. The moments are the `_MOMENTS` times that
    a figure shows. They count from 0, and are evenly spaced from step `skip` to the last step.
    """
    last = steps[-1]
    first = min(skip, last)
    return int(np.searchsorted(steps, first + (last - first) * moment / (_MOMENTS - 1)))


def _square_frame(samples: Floats) -> Floats:
    """Return a square [[left, right], [bottom, top]] round the bulk of samples of shape (n, 2).

    It is centred on the box between their 1% and 99% quantiles, and is 1.5 times that box's longer
    side.
    """
    samples = samples[(abs(samples) < _MAX_FRAMED_COORDINATE).all(axis=1)]
    low, high = np.quantile(samples, [0.01, 0.99], axis=0) if len(samples) else np.zeros((2, 2))
    centre = (low + high) / 2
    half_width = 0.75 * ((high - low).max() or 1)
    return np.column_stack([centre - half_width, centre + half_width])


def _sample_formulas(game: Game, options: FigureOptions) -> dict[str, list[Node]]:
    """Parse the options `beside` and `of`, and return each formula's nodes by its text.

    Each formula gives points to scatter, such as a generator's output for `of`, and the training
    data to compare it with for `beside`. Its nodes, in the game's expression graph, evaluate to
    their coordinates x0, y0, x1, y1 and so on. Raise InputError if `of` is missing, or if a formula
    is not a matrix of two columns.
    """
    if options.of is None:
        raise InputError("say what the samples are, as in `of: fake`")
    formulas = {}
    for text in (options.beside, options.of):
        if not text:
            continue
        value = game.scope.formula(Entry(text, "")).value
        if len(value.shape) != 2 or value.shape[1] != 2:
            raise InputError(
                f"samples are rows of two numbers, but {text} is {format_shape(value.shape)}"
            )
        formulas[text] = game.accurate_nodes([value])
    return formulas


def _layout(options: FigureOptions, panel_count: int, bar_count: int) -> Layout:
    """Return the layout of scatter plots of samples: a column for each moment of a run shown.

    The samples are points such as a generator's output, shown at `_MOMENTS` evenly spaced steps.
    """
    return grid_layout(panel_count, (1.5, 1.65), columns=_MOMENTS)._replace(min_width_fraction=0.3)


KIND = Kind(
    build=samples_figure,
    layout=_layout,
    check=lambda outline, game, options: _sample_formulas(game, options),
    panel_count=lambda outline, drawing: _MOMENTS * len(drawing.algorithms),
    options=(*LIMIT_OPTIONS, "skip", "of", "beside"),
)
