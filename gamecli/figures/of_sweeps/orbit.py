"""An orbit diagram: a sweep's long-run values against one setting."""

from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure

from gamecli import limits
from gamecli.config.entries.figures import FigureOptions
from gamecli.errors import InputError
from gamecli.figures.drawing import LIMITS, Drawing, Kind
from gamecli.figures.of_sweeps.exponents import against_one
from gamecli.figures.parts.grids import edges_of, groups_of, positions, swatches
from gamecli.figures.parts.layout import Layout, grid
from gamecli.figures.parts.panels import Panels, limit
from gamecli.figures.parts.style import OUTCOME_COLOURS
from gamecli.figures.subjects import keeps_orbits
from gamecli.games import Game
from gamecli.numeric import Floats
from gamecli.results import Outline, Results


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
        limit(axes, options)
        panels.title(axes, title)
        if results.config["lyapunov"]:
            lower = panels.beneath(axes, "exponent")
            against_one(lower, x, [results.rows[i] for i in numbers], ["0.15"])
    panels.legend(swatches(name for name in OUTCOME_COLOURS if name in seen))
    return panels.figure


def _long_run_values(results: Results, number: int, variable: int) -> list[tuple[str, Floats]]:
    attractors = results.rows[number]["attractors"]
    limits = [(a["outcome"], a["limit"]) for a in attractors if a["limit"] is not None]
    return [(outcome, np.array(limit[variable : variable + 1])) for outcome, limit in limits] + [
        (attractors[place]["outcome"] if place >= 0 else "undecided", np.unique(own[:, variable]))
        for place, own in results.orbits_by_place(number)
    ]


def _check(outline: Outline, game: Game, options: FigureOptions) -> None:
    if not keeps_orbits(outline):
        raise InputError(limits.ORBITS.excess(remedy="use fewer cells, or choose phase"))


def _layout(options: FigureOptions, count: int, bars: int) -> Layout:
    return grid(count, (6.5, 4.2) if count == 1 else (3.6, 3) if count < 7 else (2.7, 2.6))


KIND = Kind(
    orbit, _layout, _check, axes=(1,), variables=(1,), options=(*LIMITS, "axes", "variables")
)
