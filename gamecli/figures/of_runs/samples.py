"""Points that depend on the iterate, such as a generator's output, at several moments of a run."""

import itertools

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gamecli.config.entries.figures import FigureOptions
from gamecli.documents import Entry
from gamecli.errors import InputError
from gamecli.figures.drawing import LIMITS, Drawing, Kind, on_page
from gamecli.figures.parts.layout import grid
from gamecli.figures.parts.panels import Panels
from gamecli.figures.parts.plane import recorded
from gamecli.figures.parts.style import line_styles
from gamecli.games import Game
from gamecli.programs.ir.nodes import Node
from gamecli.programs.tracing.arrays import show
from gamecli.results import Results

_UNDER = "0.75"
_MOST_POINTS = 5000


def samples(results: Results, drawing: Drawing) -> Figure:
    """A row for each algorithm, from its first start."""
    game, options = results.games[drawing.games[0]], drawing.options
    shown = on_page(drawing, itertools.product(drawing.algorithms, range(_MOMENTS)))
    found = recorded(results, drawing, list(dict(shown)))
    clouds, styles = clouds_of(game, options), line_styles(results.algorithms)
    panels, framed = Panels(drawing, len(shown), game.label, share=True), []
    for axes, (label, moment) in zip(panels.axes, shown, strict=True):
        steps = found[label].steps[0]
        first = min(options.skip, steps[-1])
        i = int(np.searchsorted(steps, first + (steps[-1] - first) * moment / (_MOMENTS - 1)))
        for text, nodes in clouds.items():
            points = game.evaluate(nodes, found[label].points[0, i]).reshape(-1, 2)[:_MOST_POINTS]
            colour = styles[label]["color"] if text == options.of else _UNDER
            axes.scatter(*points.T, s=3, color=colour, linewidths=0)
            framed += [points] * (text == next(iter(clouds)))
        panels.title(axes, f"{label}, step {steps[i]}" if moment == 0 else f"step {steps[i]}")

    points = np.vstack(framed)
    points = points[(abs(points) < 1e100).all(axis=1)]
    low, high = np.quantile(points, [0.01, 0.99], axis=0) if len(points) else np.zeros((2, 2))
    reach = 0.75 * ((high - low).max() or 1)
    x, y = ((middle - reach, middle + reach) for middle in (low + high) / 2)
    for axes in panels.axes:
        axes.set(xlim=options.xlim or x, ylim=options.ylim or y, box_aspect=1)
    panels.label("", "")
    if options.beside:
        marks = {options.beside: _UNDER, f"{options.of}, in colour": "0.1"}
        panels.legend([(Line2D([], [], ls="", marker=".", color=c), t) for t, c in marks.items()])
    return panels.figure


def clouds_of(game: Game, options: FigureOptions) -> dict[str, list[Node]]:
    """For each formula of a `samples` figure, the coordinates of its points in turn."""
    if options.of is None:
        raise InputError("say what the samples are, as in `of: fake`")
    clouds = {}
    for text in filter(None, (options.beside, options.of)):
        value = game.scope.formula(Entry(text, "")).value
        if len(value.shape) != 2 or value.shape[1] != 2:
            raise InputError(f"samples are rows of two numbers, but {text} is {show(value.shape)}")
        clouds[text] = game.precise([value])
    return clouds


_MOMENTS = 5  # of a run, at which its samples are drawn


KIND = Kind(
    samples,
    layout=lambda options, count, bars: grid(count, (1.5, 1.65), _MOMENTS),
    check=lambda outline, game, options: clouds_of(game, options),
    panels=lambda outline, drawing: _MOMENTS * len(drawing.algorithms),
    options=(*LIMITS, "skip", "of", "beside"),
)
