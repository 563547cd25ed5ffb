"""Views of a run's long motion: variables against time, paths in a simplex, Poincare sections."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gamecli.figures.backdrop import marker
from gamecli.figures.panels import Panels, literal
from gamecli.figures.plan import Drawing, on_page
from gamecli.figures.plane import MOST_RUNS, dot_style, recorded, without_seams
from gamecli.figures.style import SERIES_COLOURS, line_styles
from gamecli.figures.subjects import section_of, simplices_of, variables_of
from gamecli.programs.numeric import Floats
from gamecli.results import Results, Trajectories, wording

_MOST_POINTS = 200_000  # in a panel
_SERIES_RUNS, _SERIES_BINS = 3, 2000
_CORNERS_NAMED = 8


def _runs(found: Trajectories, skip: int, most: int) -> Iterator[tuple[Floats, Floats]]:
    """The steps and the points of each."""
    for steps, points in zip(found.steps[:most], found.points, strict=False):
        shown = ~np.isnan(points[:, 0]) & (steps >= min(skip, steps[-1]))
        yield steps[shown], points[shown]


def _limit(axes: Any, drawing: Drawing) -> None:
    limits = {"xlim": drawing.options.xlim, "ylim": drawing.options.ylim}
    axes.set(**{name: own for name, own in limits.items() if own})


def _colour(results: Results, label: str, run: int, runs: int) -> str:
    """The rule's; or for each of a few runs, its own."""
    if 1 < runs <= len(SERIES_COLOURS):
        return SERIES_COLOURS[run]
    return str(line_styles(results.algorithms)[label]["color"])


def series(results: Results, drawing: Drawing) -> Figure:
    game, options = results.games[drawing.games[0]], drawing.options
    found = recorded(results, drawing, on_page(drawing, drawing.algorithms))
    chosen = variables_of(game, options) or range(min(game.size, len(SERIES_COLOURS)))
    colours = dict(zip(chosen, itertools.cycle(SERIES_COLOURS)))
    panels = Panels(drawing, len(found), game.label)
    for axes, (label, own) in zip(panels.axes, found.items(), strict=True):
        for run, (steps, points) in enumerate(_runs(own, options.skip, _SERIES_RUNS)):
            for variable, colour in colours.items():
                line = np.column_stack([steps, np.clip(points[:, variable], -1e300, 1e300)])
                if game.image is None:
                    line = without_seams(_extremes(line), [0, game.circles.period_of(variable)])
                    style: dict[str, Any] = {"lw": 0.9}
                else:
                    line, style = line[:: len(line) // _MOST_POINTS + 1], dot_style(len(line))
                axes.plot(*line.T, color=colour, **style | {"alpha": 0.4 if run else 1})
        if options.log:
            axes.set_yscale("log")
        _limit(axes, drawing)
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
        runs = list(_runs(found[label], options.skip, MOST_RUNS))
        for run, (_, points) in enumerate(runs):
            weights = points[: _MOST_POINTS // len(runs), entries]
            path = weights / weights.sum(axis=1, keepdims=True) @ corners
            style = (
                {"lw": 0.8 if len(path) < 10_000 else 0.3}
                if game.image is None
                else dot_style(len(path))
            )
            axes.plot(*path.T, color=_colour(results, label, run, len(runs)), label=label, **style)
            axes.add_line(marker("o", "white", 4, path[:1])).set_gid("start")
        axes.set(aspect=1, xlim=(-1.15, 1.15), ylim=(corners[:, 1].min() - 0.25, 1.22))
        axes.set_axis_off()
        panels.title(axes, f"{label}\n{wording.fates(found[label].rows)}")
    panels.legend([(marker("o", "white"), "start")])
    return panels.figure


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
        runs = [points for _, points in _runs(own, options.skip, MOST_RUNS)]
        level = 0 if options.section else np.median([run[:, 0].mean() for run in runs])
        crossed = [
            _crossings(game, run, game.evaluate([formula], run)[:, 0] - level) for run in runs
        ]
        for run, points in enumerate(own[:, chosen] for own in crossed):
            points = points if len(chosen) == 2 else np.hstack([points[:-1], points[1:]])
            style = dot_style(sum(map(len, crossed)) // 6)
            axes.plot(
                *points.T, color=_colour(results, label, run, len(runs)), label=label, **style
            )
        axes.set(box_aspect=1)
        _limit(axes, drawing)
        panels.title(
            axes, f"{label}\n{wording.fates(own.rows) if any(map(len, crossed)) else 'no crossing'}"
        )
    names = [game.variables.name_of(variable) for variable in chosen]
    panels.label(names[0], names[1] if names[1:] else f"next {names[0]}")
    return panels.figure


def _crossings(game: Any, points: Floats, heights: Floats) -> Floats:
    """By a cubic through the two points on each side."""
    before = np.flatnonzero((heights[1:-2] < 0) & (heights[2:-1] >= 0)) + 1
    around = before + np.arange(-1, 3)[:, None]
    cubic = np.linalg.inv(np.vander(np.arange(-1, 3), increasing=True))
    rise, part = heights[before + 1] - heights[before], np.full(len(before), 0.5)
    for _ in range(8):
        shares = cubic.T @ part ** np.arange(4)[:, None]
        part = np.clip(part - (shares * heights[around]).sum(axis=0) / rise, 0, 1)
    offsets = game.circles.centred((points[around] - points[before]).T)
    return np.asarray(game.circles.reduced(points[before].T + (offsets * shares.T).sum(axis=2)).T)
