"""Trajectories in a plane, as panels or overlaid."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gamecli.config.entries.figures import FigureOptions
from gamecli.errors import InputError
from gamecli.figures.drawing import LIMITS, Drawing, Kind, on_page, one_if_overlaid
from gamecli.figures.parts import backdrop
from gamecli.figures.parts.backdrop import marker
from gamecli.figures.parts.discs import add_discs, disc_legend
from gamecli.figures.parts.layout import Layout, grid, squares
from gamecli.figures.parts.panels import Panels
from gamecli.figures.parts.plane import MOST_RUNS, Paths, Plane, dot_style, plane_of
from gamecli.figures.parts.style import line_styles
from gamecli.figures.subjects import affords_background
from gamecli.games import Game
from gamecli.results import Outline, Results
from gamecli.results.text import wording

_RUNS_WITH_ARROWS = 12


def trajectories(results: Results, drawing: Drawing) -> Figure:
    plane, panels, hosts, legend = stage(results, drawing)
    styles = line_styles(results.algorithms)
    for paths, axes in zip(plane.paths, hosts, strict=True):
        style = line_style(styles[paths.label], paths, drawing, plane)
        axes.plot(*plane.drawable(paths.lines).T, **style, label=paths.label, zorder=3)
        if plane.game.image is None:
            _arrows(axes, plane, paths, style["color"])
        size = 5.5 if len(paths.lines) <= _RUNS_WITH_ARROWS else 3
        starts, ends = (np.array([line[i] for line in paths.lines]) for i in (0, -1))
        axes.add_line(marker("o", "white", size, starts[plane.contains(starts)])).set_gid("start")
        axes.add_line(marker("s", style["color"], size - 0.5, ends[plane.contains(ends)])).set_gid(
            "end"
        )
    panels.legend([(marker("o", "white"), "start"), (marker("s", "0.4", 5), "end"), *legend])
    return panels.figure


def stage(
    results: Results, drawing: Drawing
) -> tuple[Plane, Panels, list[Any], list[tuple[Artist, str]]]:
    """The figure without its paths: also the axes for each algorithm, and entries for a legend."""
    options = drawing.options
    overlay = options.layout == "overlay"
    everything = overlay or not drawing.record.is_paged
    plane = plane_of(
        results, drawing, drawing.algorithms if everything else on_page(drawing, drawing.algorithms)
    )
    game, styles = plane.game, line_styles(results.algorithms)
    heading = game.label + f" (first {MOST_RUNS} starts)" * (len(plane.paths[0].runs) > MOST_RUNS)
    panels = Panels(drawing, 1 if overlay else len(plane.paths), heading, share=not overlay)

    legend: list[tuple[Artist, str]] = []
    default = "contours" if game.is_minmax else "field"
    default = "none" if game.size > 2 or game.image is not None else default
    if (background := options.background or default) == "field":
        backdrop.field(plane, panels.axes)
        legend.append(
            (Line2D([], [], ls="", marker=r"$\rightarrow$", ms=9, color="0.6", mew=0), "−ξ")
        )
    elif background == "contours":
        backdrop.contours(plane, panels.axes)
        name = "f" if game.is_minmax else "first player's loss"
        legend.append(
            (Line2D([], [], color="0.6", lw=0.6), f"contours of {name} (darker is lower)")
        )
    is_plain_field = game.size == 2 and game.image is None and not game.sampling
    if options.critical and is_plain_field and affords_background(game):
        for kind, points in backdrop.critical_points(plane).items():
            shape = backdrop.CRITICAL_MARKERS[kind]
            for axes in panels.axes:
                axes.add_line(marker(shape, "#F0E442", 5, points)).set(
                    gid=kind or "neutral", zorder=4
                )
            legend.append((marker(shape, "#F0E442", 5), backdrop.CRITICAL_NAMES[kind]))

    for axes in panels.axes:
        axes.set(xlim=plane.frame[0], ylim=plane.frame[1], box_aspect=1)
    panels.label(*plane.names)
    hosts = panels.axes * len(plane.paths) if overlay else panels.axes
    legend += [disc_legend()] * options.proved
    for paths, axes in zip(plane.paths, hosts, strict=True):
        if options.proved:
            add_discs(axes, results, game.label, paths.label, {}, plane.frame)
        if overlay:
            legend.append(
                (
                    Line2D([], [], **styles[paths.label]),
                    f"{paths.label}: {wording.fates(paths.runs)}",
                )
            )
        else:
            panels.title(axes, f"{paths.label}\n{wording.fates(paths.runs)}")
    return plane, panels, hosts, legend


def line_style(
    style: dict[str, Any], paths: Paths, drawing: Drawing, plane: Plane
) -> dict[str, Any]:
    """Dashes only where lines share a panel, and thin lines where there are many."""
    if plane.game.image is not None:
        return {"color": style["color"], **dot_style(sum(map(len, paths.lines)))}
    own = style if drawing.options.layout == "overlay" else {"color": style["color"]}
    return own | ({"linewidth": 0.5, "alpha": 0.7} if len(paths.lines) > 3 else {})


def _arrows(axes: Any, plane: Plane, paths: Paths, colour: str) -> None:
    """Arrowheads that show the direction, spread over the first stretch that is in view."""
    places, directions = [], []
    for line in paths.lines[:_RUNS_WITH_ARROWS]:
        unit = plane.to_unit(line[:20_000])
        strokes = np.diff(unit, axis=0)
        lengths = np.hypot(*strokes.T) * (abs(unit[:-1] + strokes / 2).max(axis=1) < 0.95)
        lengths *= (lengths < 1) | (not plane.game.periodic)  # a leap across a seam is no stroke
        travelled = np.cumsum(lengths)
        if (total := min(lengths.sum(), 7)) < 0.15:
            continue
        count = int(np.ceil(total / 1.8)) if len(paths.lines) <= 3 else 1
        for i in np.searchsorted(travelled, (np.arange(count) + 0.55) / count * total):
            # A chord over a short stretch is steadier than one step of a chattering path.
            before, after = np.searchsorted(travelled, travelled[i] + np.array([-0.03, 0.03]))
            chord = (
                unit[min(after, len(strokes) - 1) + 1] - unit[before]
                if lengths[i] < 0.03
                else strokes[i]
            )
            places.append(unit[i] + strokes[i] / 2)
            directions.append(chord / np.hypot(*chord))
    if places:
        axes.quiver(
            *plane.from_unit(np.array(places)).T,
            *np.array(directions).T,
            color=colour,
            units="inches",
            scale=10,
            width=0.02,
            headwidth=3.8,
            headlength=5,
            headaxislength=4,
            pivot="middle",
            zorder=3.5,
            gid="direction",
        )


def _check(outline: Outline, game: Game, options: FigureOptions) -> None:
    if game.size < 2:
        raise InputError(f"{game.label} has one variable, so it has no plane; choose curves")


def _layout(options: FigureOptions, count: int, bars: int) -> Layout:
    return grid(1, (5, 4.8)) if options.layout == "overlay" else squares(options, count, bars)


KIND = Kind(
    trajectories,
    _layout,
    _check,
    one_if_overlaid,
    variables=(2,),
    options=(*LIMITS, "skip", "variables", "layout", "background", "critical", "proved"),
)
