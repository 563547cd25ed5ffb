"""A sweep's shares of outcomes: as bars, or against one setting."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from gamecli.config.entries.figures import FigureOptions
from gamecli.figures.drawing import LIMITS, Drawing, Kind, one_a_cell
from gamecli.figures.parts.grids import groups_of, positions, present, swatches
from gamecli.figures.parts.layout import Layout, grid
from gamecli.figures.parts.panels import Panels, limit, wrapped
from gamecli.figures.parts.style import OUTCOME_COLOURS, SCORE_COLOURS
from gamecli.labels import LOOKS, Outcome
from gamecli.results import Results
from gamecli.results.text import wording

_LUMA = (0.3, 0.59, 0.11)


def shares(results: Results, drawing: Drawing) -> Figure:
    game, options = drawing.games[0], drawing.options
    heading = f"{game}: shares of outcomes"
    if not drawing.axes:
        only = [results.rows[results.pairs[game, label][0]] for label in drawing.algorithms]
        panels = Panels(drawing, 1, heading, bars=len(only))
        draw_bars(panels.axes[0], [cell["shares"] for cell in only])
        panels.axes[0].set_yticks(range(len(only)), [wrapped(c["algorithm"], 2.5) for c in only])
        panels.legend(swatches(present(only)))
        return panels.figure

    groups = {t: [results.rows[i] for i in own] for t, own in groups_of(results, drawing).items()}
    panels = Panels(drawing, len(groups), heading, share=True)
    outcomes = present(cell for cells in groups.values() for cell in cells)
    for axes, (title, cells) in zip(panels.axes, groups.items(), strict=True):
        x, order = positions(axes, "x", results.axes[drawing.axes[0]])
        for name in outcomes if cells[0]["starts"] else ():
            colour = OUTCOME_COLOURS[name]
            if cells[0]["intervals"]:
                low, high = np.array([cells[i]["intervals"][name] for i in order]).T
                axes.fill_between(x, low, high, color=colour, alpha=0.2, lw=0)
            values = [cells[i]["shares"][name] for i in order]
            shape = LOOKS[Outcome[name]].marker if len(x) <= 40 else ""
            axes.plot(x, values, marker=shape, ms=3, color=colour, label=name)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set_ylim(-0.03, 1.03)
        limit(axes, options)
        panels.title(axes, title)
    panels.label(drawing.axes[0], "share of starts")
    legend = swatches(outcomes)
    if results.start_plan.is_random:
        legend.append((Patch(color="0.5", alpha=0.25, lw=0), "95% interval"))
    panels.legend(legend)
    return panels.figure


def draw_bars(axes: Any, rows: list[Mapping[str, float] | None]) -> None:
    for y, row in enumerate(rows):
        if row is None:
            axes.text(
                0.5, y, "does not apply", ha="center", va="center", color="0.45", size="small"
            )
        left = 0.0
        for name, share in (row or {}).items():
            if share:
                axes.barh(y, share, 0.78, left, color=SCORE_COLOURS[name], label=name)
            if share >= 0.2:
                ink = "black" if np.dot(to_rgb(SCORE_COLOURS[name]), _LUMA) > 0.55 else "white"
                text = wording.share(share)
                axes.text(
                    left + share / 2,
                    y,
                    text,
                    ha="center",
                    va="center_baseline",
                    color=ink,
                    size="x-small",
                )
            left += share
    axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5), xticks=[0, 0.5, 1])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.tick_params(axis="y", length=0)


def _layout(options: FigureOptions, count: int, bars: int) -> Layout:
    return grid(count, (6, 0.4 + 0.3 * bars) if bars else (2.9, 2.2))


KIND = Kind(
    shares,
    _layout,
    panels=lambda outline, drawing: one_a_cell(outline, drawing) if drawing.axes else 1,
    bars=lambda drawing: 0 if drawing.axes else len(drawing.algorithms),
    axes=(0, 1),
    options=(*LIMITS, "axes"),
)
