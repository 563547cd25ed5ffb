"""Poincare sections."""

import numpy as np
from matplotlib.figure import Figure

from gamecli.config.entries.figures import FigureOptions
from gamecli.documents import Entry
from gamecli.errors import InputError
from gamecli.figures.drawing import LIMITS, Drawing, Kind, on_page
from gamecli.figures.parts.motions import run_colour, shown_runs
from gamecli.figures.parts.panels import Panels, limit
from gamecli.figures.parts.plane import MOST_RUNS, dot_style, recorded
from gamecli.figures.subjects import variables_of
from gamecli.games import Game
from gamecli.numeric import Floats
from gamecli.programs.ir.nodes import Node
from gamecli.programs.tracing.arrays import as_array, show
from gamecli.results import Results
from gamecli.results.text import wording


def section(results: Results, drawing: Drawing) -> Figure:
    """Where a formula rises through 0. Of one variable, each value is drawn against the last."""
    game, options = results.games[drawing.games[0]], drawing.options
    found = recorded(results, drawing, on_page(drawing, drawing.algorithms))
    formula, chosen = section_of(game, options)
    where = (
        f"{options.section} rises through 0"
        if options.section
        else f"{game.variables.name_of(0)} rises through its mean"
    )
    panels = Panels(drawing, len(found), f"{game.label}\n{where}")
    for axes, (label, own) in zip(panels.axes, found.items(), strict=True):
        runs = [points for _, points in shown_runs(own, options.skip, MOST_RUNS)]
        level = 0 if options.section else np.median([run[:, 0].mean() for run in runs])
        crossed = [
            _crossings(game, run, game.evaluate([formula], run)[:, 0] - level) for run in runs
        ]
        for run, points in enumerate(own[:, chosen] for own in crossed):
            points = points if len(chosen) == 2 else np.hstack([points[:-1], points[1:]])
            style = dot_style(sum(map(len, crossed)) // 6)
            axes.plot(
                *points.T, color=run_colour(results, label, run, len(runs)), label=label, **style
            )
        axes.set(box_aspect=1)
        limit(axes, options)
        panels.title(
            axes, f"{label}\n{wording.fates(own.rows) if any(map(len, crossed)) else 'no crossing'}"
        )
    names = [game.variables.name_of(variable) for variable in chosen]
    panels.label(names[0], names[1] if names[1:] else f"next {names[0]}")
    return panels.figure


def _crossings(game: Game, points: Floats, heights: Floats) -> Floats:
    """By a cubic through the two points on each side."""
    before = np.flatnonzero((heights[1:-2] < 0) & (heights[2:-1] >= 0)) + 1
    around = before + np.arange(-1, 3)[:, None]
    cubic = np.linalg.inv(np.vander(np.arange(-1, 3), increasing=True))
    rise, part = heights[before + 1] - heights[before], np.full(len(before), 0.5)
    for _ in range(8):
        shares = cubic.T @ part ** np.arange(4)[:, None]
        part = np.clip(part - (shares * heights[around]).sum(axis=0) / rise, 0, 1)
    offsets = game.periodic.centred((points[around] - points[before]).T)
    return np.asarray(game.periodic.reduced(points[before].T + (offsets * shares.T).sum(axis=2)).T)


def section_of(game: Game, options: FigureOptions) -> tuple[Node, list[int]]:
    """The formula whose rise makes the section, and the variables to draw."""
    if game.size < 2:
        raise InputError(f"{game.label} has one variable, so it has no section; choose series")
    text = options.section or game.variables.name_of(0)
    value = game.scope.formula(Entry(text, "")).value
    if shape := as_array(value).shape:
        raise InputError(f"a section is a scalar formula, but {text} is {show(shape)}")
    usual = [1, game.size - 1][: game.size - 1]
    return game.precise([value])[0], variables_of(game, options, (1, 2)) or usual


KIND = Kind(
    section,
    check=lambda outline, game, options: section_of(game, options),
    options=(*LIMITS, "skip", "section", "variables"),
)
