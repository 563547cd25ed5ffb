"""Points that depend on the iterate, such as a generator's output, at several moments of a run."""

import itertools

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gamecli.figures.layout import MOMENTS
from gamecli.figures.panels import Panels
from gamecli.figures.plan import Drawing, on_page
from gamecli.figures.plane import recorded
from gamecli.figures.style import line_styles
from gamecli.figures.subjects import clouds_of
from gamecli.results import Results

_UNDER = "0.75"
_MOST_POINTS = 5000


def samples(results: Results, drawing: Drawing) -> Figure:
    """A row for each algorithm, from its first start."""
    game, options = results.games[drawing.games[0]], drawing.options
    shown = on_page(drawing, itertools.product(drawing.algorithms, range(MOMENTS)))
    found = recorded(results, drawing, list(dict(shown)))
    clouds, styles = clouds_of(game, options), line_styles(results.algorithms)
    panels, framed = Panels(drawing, len(shown), game.label, share=True), []
    for axes, (label, moment) in zip(panels.axes, shown, strict=True):
        steps = found[label].steps[0]
        first = min(options.skip, steps[-1])
        i = int(np.searchsorted(steps, first + (steps[-1] - first) * moment / (MOMENTS - 1)))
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
