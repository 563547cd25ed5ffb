"""Losses, norm(xi), distances and measures against steps or gradient evaluations."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from gamecli.commands import Command
from gamecli.config.entries.figures import FigureOptions
from gamecli.errors import InputError
from gamecli.figures.drawing import LIMITS, Drawing, Kind
from gamecli.figures.parts.layout import strips
from gamecli.figures.parts.panels import Panels, limit
from gamecli.figures.parts.plane import recorded
from gamecli.figures.parts.quantities import (
    Curve,
    Quantity,
    of_comparison,
    of_run,
    quantities_drawn,
    spaced,
)
from gamecli.figures.parts.style import line_styles
from gamecli.figures.subjects import losses_drawn, quantities_of
from gamecli.numeric import Floats
from gamecli.results import Outline, Results
from gamecli.results.text import wording

_BACKING = {"color": "white", "alpha": 0.8, "pad": 0.5, "lw": 0}
_ALIKE = 0.15  # slopes
_COLUMNS = 1500  # more than a panel has pixels


def curves(results: Results, drawing: Drawing) -> Figure:
    game, styles = results.games[drawing.games[0]], line_styles(results.algorithms)
    quantities = quantities_drawn(results, game, drawing.options)
    is_run, asked = results.command == Command.RUN, drawing.options
    options = asked.model_copy(
        update={
            "against": asked.against or ("steps" if is_run else "evaluations"),
            "centre": asked.centre or ("mean" if all(q.of for q in quantities) else "median"),
            "loglog": asked.loglog or bool(asked.slopes),
        }
    )
    found, captions, count = _runs(results, drawing)
    curve_of: Any = of_run if is_run else of_comparison
    panels = Panels(drawing, len(quantities), game.label)
    for axes, quantity in zip(panels.axes, quantities, strict=True):
        drawn = {label: curve_of(runs, quantity, options) for label, runs in found.items()}
        _scale(axes, list(drawn.values()), quantity, options)
        floor = axes.get_ylim()[0] if axes.get_yscale() == "log" else -np.inf
        for label, curve in drawn.items():
            axes.plot(
                *_outline(curve.x, curve.centre, options.loglog), **styles[label], label=label
            )
            if curve.band is not None:
                band = _envelope(curve.x, np.maximum(curve.band, floor), options.loglog)
                axes.fill_between(*band, color=styles[label]["color"], alpha=0.15, lw=0)
        for slope in options.slopes:
            _guide(axes, list(drawn.values()), slope)
        smoothing = f", running mean of {options.smooth}" * (options.smooth > 1)
        panels.title(axes, quantity.name + ", best so far" * options.best + smoothing)
    panels.label("steps" if options.against == "steps" else "gradient evaluations", "")

    legend: list[tuple[Artist, str]] = [
        (Line2D([], [], **styles[label]), ": ".join(filter(None, [label, caption])))
        for label, caption in captions.items()
    ]
    if count > 1:
        spread = f"{options.centre}, 10–90% of {count} {'starts' if is_run else 'runs'}"
        legend.append((Patch(color="0.5", alpha=0.25, lw=0), spread))
    panels.legend(legend)
    return panels.figure


def _runs(results: Results, drawing: Drawing) -> tuple[dict[str, Any], dict[str, str], int]:
    """Each algorithm's runs and caption, and how many runs one has."""
    if results.command == Command.RUN:
        found = recorded(results, drawing, drawing.algorithms)
        captions = {label: wording.fates(runs.rows) for label, runs in found.items()}
        return found, captions, max(len(runs.rows) for runs in found.values())
    game = drawing.games[0]
    rows = {
        a: results.rows[own[0]] for a in drawing.algorithms if (own := results.pairs.get((game, a)))
    }
    if not rows:
        raise InputError(f"none of these algorithms ran on {game}; choose others")
    digits = wording.digits_for(results.config["compare"]["tune"])
    captions = {label: wording.settings(row["settings"], digits) for label, row in rows.items()}
    return (
        {a: results.curves(a, game) for a in rows},
        captions,
        max(r["runs"] for r in rows.values()),
    )


def _envelope(x: Floats, band: Floats, is_log: bool) -> tuple[Floats, Floats, Floats]:
    """The least and greatest value in each of the figure's columns."""
    edges = spaced(len(x), _COLUMNS, is_log)
    return x[edges], np.fmin.reduceat(band[0], edges), np.fmax.reduceat(band[1], edges)


def _outline(x: Floats, y: Floats, is_log: bool) -> tuple[Floats, Floats]:
    """A long curve through its extremes, so that fast oscillation keeps its full height."""
    if len(x) <= 4 * _COLUMNS:
        return x, y
    x, low, high = _envelope(x, np.array([y, y]), is_log)
    return np.repeat(x, 2), np.column_stack([low, high]).ravel()


def _guide(axes: Any, drawn: list[Curve], slope: float) -> None:
    """Over the last third of the axis, just above the curves that it suits best."""
    left, right = axes.get_xlim()
    x = np.array([left ** (1 / 3) * right ** (2 / 3), right])
    fits = []  # how far each curve's slope is off, and its height
    for curve in drawn:
        if (late := (curve.x >= x[0]) & (curve.x <= right) & (curve.centre > 0)).sum() > 1:
            heights = np.log(curve.centre[late]) - slope * np.log(curve.x[late])
            fits.append((abs(np.polyfit(np.log(curve.x[late]), heights, 1)[0]), heights.max()))
    if fits:
        height = max(height for off, height in fits if off <= min(fits)[0] + _ALIKE)
        y = 1.5 * np.exp(height + slope * np.log(x))
        axes.plot(x, y, color="0.3", lw=0.8, ls=":", gid="guide", scalex=False, scaley=False)
        middle, text = np.sqrt([x.prod(), y.prod()]), f"slope {slope:g}".replace("-", "−")
        axes.annotate(text, middle, (3, 3), textcoords="offset points", size="small", bbox=_BACKING)


def _scale(axes: Any, drawn: list[Curve], quantity: Quantity, options: FigureOptions) -> None:
    """A log scale where values span decades, and limits that a diverging run cannot flatten."""
    values = np.concatenate(
        [np.ravel(own) for c in drawn for own in (c.centre, c.band) if own is not None]
    )
    is_size = quantity.is_size and not (values < -1e-12 * np.nanmax(values, initial=0)).any()
    sizes = abs(values[np.isfinite(values) & (values != 0)])
    if len(sizes):
        begin = np.nan_to_num([abs(curve.centre[:1]).max(initial=0) for curve in drawn]).max()
        typical = max(begin, np.quantile(sizes, 0.1))
        most = sizes.max()
        if staying := [abs(curve.centre) for curve in drawn if curve.stays]:
            room = 1e8 if quantity.of else 1e2
            most = min(
                most,
                room
                * max(typical, np.nanmax(np.concatenate(staying), initial=0) * (not quantity.of)),
            )
        is_wide = most > (100 if quantity.of else 10) * (sizes.min() if is_size else typical)
        is_log = (is_wide or options.loglog) if options.log is None else options.log
        if is_log and (is_size or not (values <= 0).any()):
            _log_scale(axes, max(sizes.min(), 1e-30 * typical if quantity.of else 1e-290), most)
        elif is_log:
            _signed_log_scale(axes, typical, most)
    if options.loglog and len(x := np.concatenate([c.x[c.x > 0] for c in drawn])):
        axes.set_xscale("log", nonpositive="mask")
        axes.set_xlim(x.min(), max(x.max(), 2 * x.min()))
    axes.margins(x=0)
    limit(axes, options)


def _log_scale(axes: Any, least: float, most: float) -> None:
    margin = max(most / least, 2) ** 0.04
    axes.set_yscale("log", nonpositive="mask")
    axes.set_ylim(least / margin, most * margin)


def _signed_log_scale(axes: Any, typical: float, most: float) -> None:
    """Linear up to the typical size, and logarithmic beyond."""
    first, last = np.ceil(np.log10([typical, most]))
    ticks = 10 ** np.unique(np.linspace(first, last, 3).round())
    axes.set_yscale("symlog", linthresh=ticks[0], linscale=max(1, (last - first) / 2))
    axes.set(yticks=[*-ticks[::-1], 0, *ticks], ylim=(-ticks[-1], ticks[-1]))


def _panels(outline: Outline, drawing: Drawing) -> int:
    names = quantities_of(outline, game := outline.games[drawing.games[0]], drawing.options)
    return sum(len(losses_drawn(game)) if name == "losses" else 1 for name in names)


KIND = Kind(
    curves,
    strips,
    panels=_panels,
    is_paged=False,
    options=(
        *LIMITS,
        "skip",
        "quantity",
        "point",
        "against",
        "smooth",
        "log",
        "loglog",
        "slopes",
        "best",
        "centre",
    ),
)
