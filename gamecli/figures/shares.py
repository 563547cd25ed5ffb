"""A sweep's shares of outcomes: as bars, against one setting, over two, and as a scorecard."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from gamecli.config.labels import show
from gamecli.figures.layout import SCORECARD_LABELS
from gamecli.figures.panels import Panels, literal, wrapped
from gamecli.figures.plan import Drawing, on_page
from gamecli.figures.style import OUTCOME_COLOURS, SCORE_COLOURS
from gamecli.programs.numeric import Floats
from gamecli.results import Results, wording

_Cell = dict[str, Any]
_SCORE_NAMES = {"solved": "local Nash or minimax point", "elsewhere": "rests elsewhere"}
_MARKERS = dict(zip(OUTCOME_COLOURS, "osX^.", strict=True))


def shares(results: Results, drawing: Drawing) -> Figure:
    game, options = drawing.games[0], drawing.options
    heading = f"{game}: shares of outcomes"
    if not drawing.axes:
        only = [results.rows[results.pairs[game, label][0]] for label in drawing.algorithms]
        panels = Panels(drawing, 1, heading, bars=len(only))
        _bars(panels.axes[0], [cell["shares"] for cell in only])
        panels.axes[0].set_yticks(range(len(only)), [wrapped(c["algorithm"], 2.5) for c in only])
        panels.legend(_swatches(_present(only)))
        return panels.figure

    groups = _groups(results, drawing)
    panels = Panels(drawing, len(groups), heading, share=True)
    present = _present(cell for cells in groups.values() for cell in cells)
    for axes, (title, cells) in zip(panels.axes, groups.items(), strict=True):
        x, order = _positions(axes, "x", results.axes[drawing.axes[0]])
        for name in present if cells[0]["starts"] else ():
            colour = OUTCOME_COLOURS[name]
            if cells[0]["intervals"]:
                low, high = np.array([cells[i]["intervals"][name] for i in order]).T
                axes.fill_between(x, low, high, color=colour, alpha=0.2, lw=0)
            values = [cells[i]["shares"][name] for i in order]
            shape = _MARKERS[name] if len(x) <= 40 else ""
            axes.plot(x, values, marker=shape, ms=3, color=colour, label=name)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(
            ylim=options.ylim or (-0.03, 1.03), **({"xlim": options.xlim} if options.xlim else {})
        )
        panels.title(axes, title)
    panels.label(drawing.axes[0], "share of starts")
    legend = _swatches(present)
    if results.start_plan.is_random:
        legend.append((Patch(color="0.5", alpha=0.25, lw=0), "95% interval"))
    panels.legend(legend)
    return panels.figure


def phase(results: Results, drawing: Drawing) -> Figure:
    """Each cell in the outcomes' colours mixed by their shares, or shaded by one outcome's."""
    groups, options = _groups(results, drawing), drawing.options
    heading = f"{drawing.games[0]}: " + (
        f"share {options.outcome}" if options.outcome else "outcomes"
    )
    panels = Panels(drawing, len(groups), heading, share=True)
    palette = np.array([to_rgb(colour) for colour in OUTCOME_COLOURS.values()])
    is_transposed = drawing.axes != [name for name in results.axes if name in drawing.axes]
    for axes, (title, cells) in zip(panels.axes, groups.items(), strict=True):
        (x, across), (y, up) = (
            _positions(axes, side, results.axes[name])
            for side, name in zip("xy", drawing.axes, strict=True)
        )
        values = np.array(
            [[cell["counts"][name] for name in OUTCOME_COLOURS] for cell in cells], float
        )
        values /= cells[0]["starts"] or 1
        values = (
            values.reshape(len(y), len(x), -1)
            if is_transposed
            else values.reshape(len(x), len(y), -1).swapaxes(0, 1)
        )
        values = values[np.ix_(up, across)]
        edges = _edges(x, axes.get_xscale()), _edges(y, axes.get_yscale())
        if options.outcome:
            shades = LinearSegmentedColormap.from_list(
                "", ["white", OUTCOME_COLOURS[options.outcome]]
            )
            own = values[..., list(OUTCOME_COLOURS).index(options.outcome)]
            mesh = axes.pcolormesh(*edges, own, cmap=shades, vmin=0, vmax=1, rasterized=True)
        else:
            axes.pcolormesh(*edges, np.clip(1 - values @ (1 - palette), 0, 1), rasterized=True)
        axes.set(
            box_aspect=1,
            xlim=options.xlim or edges[0][[0, -1]],
            ylim=options.ylim or edges[1][[0, -1]],
        )
        panels.title(axes, title)
    panels.label(*drawing.axes)
    if options.outcome:
        panels.figure.colorbar(mesh, ax=panels.axes, shrink=0.7, format=PercentFormatter(1))
    else:
        present = _present(cell for cells in groups.values() for cell in cells)
        panels.legend([*_swatches(present), (Patch(visible=False), "mixed by share of starts")])
    return panels.figure


def scorecard(results: Results, drawing: Drawing) -> Figure:
    """A bar for each game and algorithm, over all the sweep's settings and starts."""
    count, rows = len(drawing.algorithms), len(drawing.games)
    panels = Panels(drawing, count, "Scorecard: shares of all runs", bars=rows, share=True)
    panels.width -= SCORECARD_LABELS / panels.columns
    for axes, label in zip(panels.axes, drawing.algorithms, strict=True):
        cells = ([results.rows[i] for i in results.pairs[game, label]] for game in drawing.games)
        _bars(axes, [wording.scores(own) for own in cells])
        axes.set_yticks(range(rows), [wrapped(game, 2.2) for game in drawing.games])
        panels.title(axes, label)
    panels.label("", "")
    panels.legend(
        [(Patch(color=SCORE_COLOURS[n], lw=0), _SCORE_NAMES.get(n, n)) for n in wording.SCORES]
    )
    return panels.figure


def _groups(results: Results, drawing: Drawing) -> dict[str, list[_Cell]]:
    """Each panel's title and cells: one for every algorithm and value of the other axes."""
    groups: dict[tuple[str, str], list[_Cell]] = {}
    lengths = [len(values) for values in results.axes.values()]
    others = [i for i, name in enumerate(results.axes) if name not in drawing.axes]
    for label in drawing.algorithms:
        for place, number in zip(
            np.ndindex(*lengths), results.pairs[drawing.games[0], label], strict=True
        ):
            groups.setdefault((label, str([place[i] for i in others])), []).append(
                results.rows[number]
            )
    titled = {}
    for cells in on_page(drawing, groups.values()):
        fixed = {k: v for k, v in cells[0]["settings"].items() if k not in drawing.axes}
        lines = [
            cells[0]["algorithm"],
            wording.settings(fixed),
            "does not apply" * (not cells[0]["starts"]),
        ]
        title = "\n".join(filter(None, lines))
        while title in titled:
            title += " "
        titled[title] = cells
    return titled


def _positions(axes: Any, side: str, values: list[Any]) -> tuple[Floats, Any]:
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


def _edges(places: Floats, scale: str) -> Floats:
    if scale == "log":
        return np.exp(_edges(np.log(places), "linear"))
    half = np.diff(places) / 2 if len(places) > 1 else np.array([0.5])
    middles = (places[:-1] + places[1:]) / 2
    return np.concatenate([places[:1] - half[0], middles, places[-1:] + half[-1]])


def _bars(axes: Any, rows: list[Mapping[str, float] | None]) -> None:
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
                ink = "black" if name in ("elsewhere", "undecided") else "white"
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


def _present(cells: Iterable[_Cell]) -> list[str]:
    seen = {name for cell in cells for name, count in cell["counts"].items() if count}
    return [name for name in OUTCOME_COLOURS if name in seen]


def _swatches(outcomes: list[str]) -> list[tuple[Artist, str]]:
    return [(Patch(color=OUTCOME_COLOURS[name], lw=0), name) for name in outcomes]
