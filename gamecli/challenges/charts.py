"""Figures of a challenge over one setting or two."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from gamecli.certificates.numbers import shown
from gamecli.certificates.on_classes.theorems import Conclusion
from gamecli.config.entries.axes import Axis
from gamecli.figures.drawing import PANELS_PER_PAGE, Drawing
from gamecli.figures.output import draw_own
from gamecli.figures.parts.grids import edges_of, positions
from gamecli.figures.parts.panels import Panels
from gamecli.results.folders.folder import Folder

Entry: TypeAlias = Mapping[str, Any]  # a verdict or a boundary, as --json prints it

_COLOURS: dict[str, str] = {
    Conclusion.PROVED: "#009E73",
    Conclusion.REFUTED: "#D55E00",
    Conclusion.OPEN: "#BBBBBB",
}
_LINES: dict[str, dict[str, Any]] = {
    "rate": {"color": "#0072B2", "label": "proved rate"},
    "lower": {"color": "black", "ls": ":", "label": "attained on a linear game"},
}
_BEST: dict[str, Any] = {
    "marker": "*",
    "ms": 10,
    "ls": "",
    "color": "#E69F00",
    "mec": "black",
    "mew": 0.5,
}


def draw_sweep(
    verdicts: Sequence[Entry], boundaries: Sequence[Entry], axes: Sequence[Axis], folder: Folder
) -> None:
    """Draw the chart of a challenge's stored verdicts and boundaries, unless the folder has it."""

    def title(entry: Entry) -> str:
        return f"{entry['algorithm']} on {entry['class']}"

    groups = {name: list(group) for name, group in itertools.groupby(verdicts, title)}
    groups = dict(itertools.islice(groups.items(), PANELS_PER_PAGE))
    text = "".join([*groups, *(axis.name for axis in axes)])
    edges = [
        (title(boundary), boundary[verdict], verdict)
        for boundary in boundaries
        for verdict in (Conclusion.PROVED, Conclusion.REFUTED)
        if boundary[verdict] is not None
    ]
    if len(axes) == 2:
        draw_own("phase", "map", text, folder, lambda d: _map(d, groups, axes))
    else:
        draw_own("exponents", "rates", text, folder, lambda d: _rates(d, groups, edges, axes[0]))


def _swatches(groups: dict[str, list[Entry]], alpha: float = 1) -> list[tuple[Artist, str]]:
    seen = {entry["verdict"] for group in groups.values() for entry in group}
    return [
        (Patch(color=c, alpha=alpha, lw=0), name) for name, c in _COLOURS.items() if name in seen
    ]


def _map(drawing: Drawing, groups: dict[str, list[Entry]], along: Sequence[Axis]) -> Figure:
    panels = Panels(drawing, len(groups), "Convergence on the whole class", share=True)
    for axes, (title, entries) in zip(panels.axes, groups.items(), strict=True):
        (x, across), (y, up) = (
            positions(axes, side, own.values) for side, own in zip("xy", along, strict=True)
        )
        colours = np.reshape(
            [to_rgb(_COLOURS[entry["verdict"]]) for entry in entries], (len(x), len(y), 3)
        )
        edges = edges_of(x, axes.get_xscale()), edges_of(y, axes.get_yscale())
        axes.pcolormesh(*edges, colours[np.ix_(across, up)].swapaxes(0, 1))
        axes.set(box_aspect=1)
        panels.title(axes, title)
    panels.label(along[0].name, along[1].name)
    panels.legend(_swatches(groups))
    return panels.figure


def _rates(
    drawing: Drawing,
    groups: dict[str, list[Entry]],
    edges: Sequence[tuple[str, float, str]],
    along: Axis,
) -> Figure:
    panels, legend = Panels(drawing, len(groups), "The worst factor a step, on the whole class"), {}
    for axes, (title, entries) in zip(panels.axes, groups.items(), strict=True):
        x, order = positions(axes, "x", along.values)
        rows = [entries[i] for i in order]
        verdicts = sorted(
            [
                *zip(x, (row["verdict"] for row in rows), strict=True),
                *((at, v) for name, at, v in edges if name == title),
            ]
        )
        for (a, left), (b, right) in itertools.pairwise(verdicts):
            axes.axvspan(
                a, b, color=_COLOURS[left if left == right else Conclusion.OPEN], alpha=0.2, lw=0
            )
        axes.axhline(1, color="0.6", lw=0.5)
        curves = {key: np.array([row[key] for row in rows], float) for key in _LINES}
        for key, values in curves.items():
            if not np.isnan(values).all():
                # A straight line would cross 1 in the wrong place, so it is left out there.
                gaps = np.flatnonzero(np.diff(values > 1)) + 1
                line = np.insert(np.array([x, values]), gaps, np.nan, axis=1)
                (legend[_LINES[key]["label"]],) = axes.plot(
                    *line, marker="." * (len(x) <= 30), **_LINES[key]
                )
        if not np.isnan(rates := curves["rate"]).all():
            best = int(np.nanargmin(rates))
            axes.plot(x[best], rates[best], gid="best", **_BEST)
            legend["best proved"] = Line2D([], [], **_BEST)
            title += f"\nbest: {shown(rates[best])} at {along.name} = {along.values[order[best]]}"
            top, least = min(axes.get_ylim()[1], 2 - rates[best]), np.nanmin([*curves.values()])
            axes.set_ylim(least - 0.08 * (top - least), top)
        axes.margins(x=0)
        panels.title(axes, title)
    panels.label(along.name, "factor")
    panels.legend([*((handle, name) for name, handle in legend.items()), *_swatches(groups, 0.3)])
    return panels.figure
