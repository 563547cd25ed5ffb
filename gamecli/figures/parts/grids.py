"""A sweep's cells laid out along the axes of a figure."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullFormatter

from gamecli.config.labels import show
from gamecli.figures.drawing import Drawing, on_page
from gamecli.figures.parts.panels import literal
from gamecli.figures.parts.style import OUTCOME_COLOURS
from gamecli.numeric import Floats, Indices
from gamecli.results import Results
from gamecli.results.summary import Row
from gamecli.results.text import wording


def groups_of(results: Results, drawing: Drawing) -> dict[str, list[int]]:
    """Each panel's title and cells: one for every algorithm and value of the other axes."""
    groups: dict[tuple[str, str], list[int]] = {}
    lengths = [len(values) for values in results.axes.values()]
    others = [i for i, name in enumerate(results.axes) if name not in drawing.axes]
    for label in drawing.algorithms:
        numbers = results.pairs[drawing.games[0], label]
        for place, number in zip(np.ndindex(*lengths), numbers, strict=True):
            groups.setdefault((label, str([place[i] for i in others])), []).append(number)
    titled, digits = {}, wording.digits_for(results.axes)
    for numbers in on_page(drawing, groups.values()):
        first = results.rows[numbers[0]]
        fixed = {k: v for k, v in first["settings"].items() if k not in drawing.axes}
        lines = [
            first["algorithm"],
            wording.settings(fixed, digits),
            "does not apply" * (not first["starts"]),
        ]
        title = "\n".join(filter(None, lines))
        while title in titled:
            title += " "
        titled[title] = numbers
    return titled


class Mesh(NamedTuple):
    """The cells of one panel over two of a sweep's axes."""

    axes: Any
    edges: tuple[Floats, Floats]
    order: Indices  # (rows, columns): each square's place among the panel's cells

    @staticmethod
    def on(axes: Any, results: Results, drawing: Drawing) -> "Mesh":
        (x, across), (y, up) = (
            positions(axes, side, results.axes[name])
            for side, name in zip("xy", drawing.axes, strict=True)
        )
        places = np.arange(len(x) * len(y))
        is_transposed = drawing.axes != [name for name in results.axes if name in drawing.axes]
        order = places.reshape(len(y), -1) if is_transposed else places.reshape(len(x), -1).T
        edges = edges_of(x, axes.get_xscale()), edges_of(y, axes.get_yscale())
        xlim, ylim = drawing.options.xlim, drawing.options.ylim
        axes.set(box_aspect=1, xlim=xlim or edges[0][[0, -1]], ylim=ylim or edges[1][[0, -1]])
        return Mesh(axes, edges, order[np.ix_(up, across)])

    def paint(self, values: Any, **style: Any) -> Any:
        """With a number or a colour for each cell."""
        return self.axes.pcolormesh(
            *self.edges, np.asarray(values)[self.order], rasterized=True, **style
        )


def commonest(cell: Row) -> str:
    """Of its outcomes."""
    return str(max(cell["counts"], key=cell["counts"].get))


def present(cells: Iterable[Row]) -> list[str]:
    seen = {name for cell in cells for name, count in cell["counts"].items() if count}
    return [name for name in OUTCOME_COLOURS if name in seen]


def swatches(outcomes: Iterable[str]) -> list[tuple[Artist, str]]:
    return [(Patch(color=OUTCOME_COLOURS[name], lw=0), name) for name in outcomes]


def positions(axes: Any, side: str, values: list[Any]) -> tuple[Floats, Any]:
    """Sets up one axis. Returns the values' places in increasing order, and that order."""
    axis = getattr(axes, f"{side}axis")
    if not all(type(v) in (int, float) for v in values) or len(set(values)) < len(values):
        labels = [literal(show(value)) for value in values]
        crowded = side == "x" and sum(map(len, labels)) + 2 * len(labels) > 28
        axis.set_ticks(range(len(values)), labels, rotation=90 * crowded)
        return np.arange(len(values), dtype=float), np.arange(len(values))
    order = np.argsort(values)
    places = np.array(values, float)[order]
    if len(places) > 2 and places[0] > 0 and places[-1] >= 10 * places[0]:
        gaps, log_gaps = np.diff(places), np.diff(np.log(places))
        if log_gaps.std() / log_gaps.mean() < gaps.std() / gaps.mean():
            axes.set(**{f"{side}scale": "log"})
            axis.set_minor_formatter(NullFormatter())
            if places[-1] < 200 * places[0]:
                axis.set_major_locator(LogLocator(subs=(1, 3)))
                axis.set_major_formatter("{x:g}")
    return places, order


def edges_of(places: Floats, scale: str) -> Floats:
    if scale == "log":
        return np.exp(edges_of(np.log(places), "linear"))
    half = np.diff(places) / 2 if len(places) > 1 else np.array([0.5])
    middles = (places[:-1] + places[1:]) / 2
    return np.concatenate([places[:1] - half[0], middles, places[-1:] + half[-1]])
