"""Routes to chaos: a sweep's long-run values and Lyapunov exponents, against its settings."""

from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.colors import TwoSlopeNorm, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from gamecli.figures.grids import Mesh, edges_of, groups_of, positions, swatches
from gamecli.figures.panels import Panels
from gamecli.figures.plan import Drawing
from gamecli.figures.style import OUTCOME_COLOURS, SERIES_COLOURS
from gamecli.programs.numeric import Floats
from gamecli.results import Results
from gamecli.results.summary import Row, leading_spectrum

_EXPONENTS_DRAWN = 6
_NO_EXPONENT = "0.35"


def orbit(results: Results, drawing: Drawing) -> Figure:
    """With the largest exponent beneath, if the sweep measured it."""
    groups, options = groups_of(results, drawing), drawing.options
    game = results.games[drawing.games[0]]
    variable = game.variables.entry_of(options.variables[0]) if options.variables else 0
    panels = Panels(drawing, len(groups), f"{game.label}: long-run values")
    panels.label(drawing.axes[0], game.variables.name_of(variable))
    seen: set[str] = set()
    for axes, (title, numbers) in zip(panels.axes, groups.items(), strict=True):
        x, order = positions(axes, "x", results.axes[drawing.axes[0]])
        numbers = [numbers[i] for i in order]
        dots = defaultdict(list)
        for place, number in zip(x, numbers, strict=True):
            for outcome, values in _long_run_values(results, number, variable):
                dots[outcome].append(np.column_stack([np.full(len(values), place), values]))
        width = float(np.clip(1.4 * 72 * panels.width / len(x), 0.4, 2.5))
        for outcome, own in dots.items():
            is_few = sum(map(len, own)) <= 32 * len(own)
            style = {"ms": max(width, 0.9) if is_few else width, "alpha": 1 if is_few else 0.5}
            axes.plot(
                *np.vstack(own).T,
                "o",
                mew=0,
                color=OUTCOME_COLOURS[outcome],
                label=outcome,
                rasterized=True,
                **style,
            )
        seen |= dots.keys()
        axes.set_xlim(edges_of(x, axes.get_xscale())[[0, -1]])
        axes.set(**{k: v for k, v in (("xlim", options.xlim), ("ylim", options.ylim)) if v})
        panels.title(axes, title)
        if results.config["lyapunov"]:
            lower = panels.beneath(axes, "exponent")
            _against_one(lower, x, [results.rows[i] for i in numbers], ["0.15"])
    panels.legend(swatches(name for name in OUTCOME_COLOURS if name in seen))
    return panels.figure


def _long_run_values(results: Results, number: int, variable: int) -> list[tuple[str, Floats]]:
    attractors = results.rows[number]["attractors"]
    limits = [(a["outcome"], a["limit"]) for a in attractors if a["limit"] is not None]
    return [(outcome, np.array(limit[variable : variable + 1])) for outcome, limit in limits] + [
        (attractors[place]["outcome"] if place >= 0 else "undecided", np.unique(own[:, variable]))
        for place, own in results.orbits_by_place(number)
    ]


def exponents(results: Results, drawing: Drawing) -> Figure:
    """Of each cell's most reached attractor: all against one axis, or the largest over two."""
    groups, options, is_map = groups_of(results, drawing), drawing.options, len(drawing.axes) == 2
    heading = "largest Lyapunov exponent" if is_map else "Lyapunov exponents"
    panels = Panels(drawing, len(groups), f"{drawing.games[0]}: {heading}", share=is_map)
    cells = [[results.rows[i] for i in numbers] for numbers in groups.values()]
    for axes, title in zip(panels.axes, groups, strict=True):
        panels.title(axes, title)
    panels.label(drawing.axes[0], drawing.axes[1] if is_map else "exponent, per step")
    if is_map:
        _over_two(panels, [Mesh.on(axes, results, drawing) for axes in panels.axes], cells)
        return panels.figure
    count = max(len(leading_spectrum(cell)["exponents"] or ()) for own in cells for cell in own)
    colours = SERIES_COLOURS[: min(count, _EXPONENTS_DRAWN)]
    for axes, own in zip(panels.axes, cells, strict=True):
        x, order = positions(axes, "x", results.axes[drawing.axes[0]])
        _against_one(axes, x, [own[i] for i in order], colours)
        axes.set(**{k: v for k, v in (("xlim", options.xlim), ("ylim", options.ylim)) if v})
    panels.legend([(Line2D([], [], color=c), f"λ{i}") for i, c in enumerate(colours, 1)])
    return panels.figure


def _column(cells: list[Row], key: str, number: int) -> Floats:
    lists = (leading_spectrum(cell)[key] or () for cell in cells)
    return np.array([own[number] if number < len(own) else None for own in lists], float)


def _against_one(axes: Any, x: Floats, cells: list[Row], colours: Any) -> None:
    axes.axhline(0, color="0.6", lw=0.5)
    drawn = [np.zeros(1)]
    for number, colour in enumerate(colours):
        values, errors = (_column(cells, key, number) for key in ("exponents", "exponent_errors"))
        axes.fill_between(
            x, values - 2 * errors, values + 2 * errors, color=colour, alpha=0.2, lw=0
        )
        axes.plot(x, values, color=colour, lw=0.7, marker="." * (len(x) <= 40), gid="exponent")
        drawn.append(values[np.isfinite(values)])
    # A superstable orbit's exponent has no floor, and must not flatten the rest.
    low, high = min(np.quantile(np.concatenate(drawn), 0.02), 0), np.concatenate(drawn).max()
    if high > low:
        axes.set_ylim(low - (high - low) / 5, high + (high - low) / 10)


def _over_two(panels: Panels, meshes: list[Mesh], cells: list[list[Row]]) -> None:
    largest = [_column(own, "exponents", 0) for own in cells]
    known = np.r_[0, np.concatenate(largest)[np.isfinite(np.concatenate(largest))]]
    low, high = min(np.quantile(known, 0.02), 0), known.max()
    least = max(high, -low, 1e-12) / 20  # so that noise about 0 stays pale
    scale = TwoSlopeNorm(0, min(low, -least), max(high, least))
    for mesh, values in zip(meshes, largest, strict=True):
        mesh.axes.set_facecolor(to_rgb(_NO_EXPONENT))
        painted = mesh.paint(values, cmap="RdBu_r", norm=scale)
    panels.figure.colorbar(painted, ax=panels.axes, shrink=0.7, extend="min", label="per step")
    if len(known) <= sum(map(len, largest)):
        panels.legend([(Patch(color=_NO_EXPONENT, lw=0), "none, as where runs diverge")])
