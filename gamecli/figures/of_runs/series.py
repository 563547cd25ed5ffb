"""Variables against time."""

import itertools
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gamecli.figures.drawing import LIMITS, Drawing, Kind, on_page
from gamecli.figures.parts.layout import strips
from gamecli.figures.parts.motions import MOST_POINTS, shown_runs
from gamecli.figures.parts.panels import Panels, limit
from gamecli.figures.parts.plane import dot_style, recorded, without_seams
from gamecli.figures.parts.style import SERIES_COLOURS
from gamecli.figures.subjects import variables_of
from gamecli.numeric import Floats
from gamecli.results import Results
from gamecli.results.text import wording

_SERIES_RUNS, _SERIES_BINS = 3, 2000


def series(results: Results, drawing: Drawing) -> Figure:
    game, options = results.games[drawing.games[0]], drawing.options
    found = recorded(results, drawing, on_page(drawing, drawing.algorithms))
    chosen = variables_of(game, options) or range(min(game.size, len(SERIES_COLOURS)))
    colours = dict(zip(chosen, itertools.cycle(SERIES_COLOURS)))
    panels = Panels(drawing, len(found), game.label)
    for axes, (label, own) in zip(panels.axes, found.items(), strict=True):
        for run, (steps, points) in enumerate(shown_runs(own, options.skip, _SERIES_RUNS)):
            for variable, colour in colours.items():
                line = np.column_stack([steps, np.clip(points[:, variable], -1e300, 1e300)])
                if game.image is None:
                    line = without_seams(_extremes(line), [0, game.periodic.period_of(variable)])
                    style: dict[str, Any] = {"lw": 0.9}
                else:
                    line, style = line[:: len(line) // MOST_POINTS + 1], dot_style(len(line))
                axes.plot(*line.T, color=colour, **style | {"alpha": 0.4 if run else 1})
        if options.log:
            axes.set_yscale("log")
        limit(axes, options)
        panels.title(axes, f"{label}\n{wording.fates(own.rows)}")
    names = [game.variables.name_of(variable) for variable in chosen]
    panels.label("step", names[0] if len(names) == 1 else "")
    if len(names) > 1:
        panels.legend(
            [(Line2D([], [], color=c), n) for c, n in zip(colours.values(), names, strict=True)]
        )
    return panels.figure


def _extremes(line: Floats) -> Floats:
    """Of a long one, the lowest and the highest point in each short stretch."""
    if (length := len(line) // _SERIES_BINS) < 4:
        return line
    bins = line[: len(line) // length * length, 1].reshape(-1, length)
    kept = np.array([bins.argmin(axis=1), bins.argmax(axis=1)]) + length * np.arange(len(bins))
    return np.asarray(line[np.union1d(kept, [0, *range(bins.size - 1, len(line))])])


KIND = Kind(series, strips, options=(*LIMITS, "skip", "log", "variables"))
