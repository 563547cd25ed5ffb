"""Phase diagrams: a sweep's outcomes, or its periods, over two settings."""

from collections import Counter

import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from gamecli.config.entries.figures import FigureOptions
from gamecli.figures.drawing import LIMITS, Drawing, Kind
from gamecli.figures.parts.grids import Mesh, commonest, groups_of, present, swatches
from gamecli.figures.parts.layout import Layout, grid
from gamecli.figures.parts.panels import Panels
from gamecli.figures.parts.style import FURTHER_COLOURS, OUTCOME_COLOURS
from gamecli.results import Results
from gamecli.results.summary import Row

_PERIODS_NAMED = 12


def phase(results: Results, drawing: Drawing) -> Figure:
    groups, options = groups_of(results, drawing), drawing.options
    by_period = options.colour == "period"
    subject = f"share {options.outcome}" if options.outcome else f"{options.colour}s"
    panels = Panels(drawing, len(groups), f"{drawing.games[0]}: {subject}", share=True)
    meshes = []
    for axes, (title, numbers) in zip(panels.axes, groups.items(), strict=True):
        meshes.append((Mesh.on(axes, results, drawing), [results.rows[i] for i in numbers]))
        panels.title(axes, title)
    panels.label(*drawing.axes)
    if options.outcome:
        _by_share(panels, meshes, options.outcome)
    else:
        panels.legend(_by_period(panels, meshes) if by_period else _mixed(meshes))
    return panels.figure


def _share(cell: Row, outcome: str) -> float:
    return float(cell["counts"].get(outcome, 0) / (cell["starts"] or 1))


def _by_share(panels: Panels, meshes: list[tuple[Mesh, list[Row]]], outcome: str) -> None:
    shades = LinearSegmentedColormap.from_list("", ["white", OUTCOME_COLOURS[outcome]])
    for mesh, cells in meshes:
        painted = mesh.paint([_share(c, outcome) for c in cells], cmap=shades, vmin=0, vmax=1)
    panels.figure.colorbar(painted, ax=panels.axes, shrink=0.7, format=PercentFormatter(1))


def _mixed(meshes: list[tuple[Mesh, list[Row]]]) -> list[tuple[Artist, str]]:
    palette = np.array([to_rgb(colour) for colour in OUTCOME_COLOURS.values()])
    for mesh, cells in meshes:
        shares = np.array([[_share(cell, name) for name in OUTCOME_COLOURS] for cell in cells])
        mesh.paint(np.clip(1 - shares @ (1 - palette), 0, 1))
    legend = swatches(present(cell for _, cells in meshes for cell in cells))
    are_mixed = any(cell["starts"] > 1 for _, cells in meshes for cell in cells)
    return legend + [(Patch(visible=False), "mixed by share of starts")] * are_mixed


def _period(cell: Row) -> float:
    """Of the most reached cycle, if most starts reach one."""
    periods = (own["period"] for own in cell["attractors"] if commonest(cell) == "cycle")
    return next(filter(None, periods), np.nan)


def _by_period(panels: Panels, meshes: list[tuple[Mesh, list[Row]]]) -> list[tuple[Artist, str]]:
    """Common whole periods get a colour each; or if few are whole, all get a shade."""
    cells = [cell for _, own in meshes for cell in own if cell["starts"]]
    periods = [period for period in map(_period, cells) if period > 0]
    whole = Counter(period for period in periods if period.is_integer())
    are_shaded = whole.total() < len(periods) / 2
    named = [] if are_shaded else sorted(dict(whole.most_common(_PERIODS_NAMED)))
    colours = dict(zip(named, FURTHER_COLOURS, strict=False))
    for mesh, own in meshes:
        plain = (OUTCOME_COLOURS[commonest(cell)] if cell["starts"] else "white" for cell in own)
        mesh.paint(
            [to_rgb(colours.get(_period(c), other)) for c, other in zip(own, plain, strict=True)]
        )
        if are_shaded:
            scale = LogNorm(min(periods), max(periods))
            painted = mesh.paint([*map(_period, own)], cmap="cividis", norm=scale)
    if are_shaded:
        panels.figure.colorbar(painted, ax=panels.axes, shrink=0.7, label="period")
    outcomes = {commonest(cell) for cell in cells} - {"cycle"}
    others = [(Patch(color=OUTCOME_COLOURS["cycle"], lw=0), "other periods")]
    return [
        *((Patch(color=colour, lw=0), f"period {p:g}") for p, colour in colours.items()),
        *others * (not are_shaded and not colours.keys() >= {*periods}),
        *swatches(name for name in OUTCOME_COLOURS if name in outcomes),
    ]


def _layout(options: FigureOptions, count: int, bars: int) -> Layout:
    return grid(count, (2.3 + 0.6 / count * bool(options.outcome), 2.4))


KIND = Kind(phase, _layout, axes=(2,), options=(*LIMITS, "axes", "colour", "outcome"))
