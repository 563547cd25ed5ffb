"""Losses, norm(xi), distances and measures against steps or gradient evaluations."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from gamecli.config.figures import FigureOptions
from gamecli.figures.panels import Panels
from gamecli.figures.plan import Drawing, losses_drawn, quantities_of
from gamecli.figures.plane import recorded
from gamecli.figures.style import line_styles
from gamecli.games import Game
from gamecli.programs.numeric import Floats
from gamecli.results import Results, Trajectories, wording

_MOST_NUMBERS = 4_000_000  # evaluated for one algorithm
_COUNTED = 2000  # variables; the record of a larger game is thin already
_COLUMNS = 1500  # more than a panel has pixels
_EXTREME = 1e100


class _Quantity(NamedTuple):
    name: str
    of: Callable[[Floats], Floats]
    is_size: bool  # never negative, so a log scale may suit it
    is_measure: bool = False


class _Curve(NamedTuple):
    x: Floats
    mean: Floats
    band: Floats | None
    stays: bool  # no run escapes


def curves(results: Results, drawing: Drawing) -> Figure:
    game, options = results.games[drawing.games[0]], drawing.options
    found, styles = recorded(results, drawing, drawing.algorithms), line_styles(results.algorithms)
    quantities = _quantities(results, game, options)
    panels = Panels(drawing, len(quantities), game.label)
    for axes, quantity in zip(panels.axes, quantities, strict=True):
        drawn = {label: _curve(runs, quantity, options) for label, runs in found.items()}
        for label, curve in drawn.items():
            axes.plot(*_outline(curve.x, curve.mean), **styles[label], label=label)
            if curve.band is not None:
                colour = styles[label]["color"]
                axes.fill_between(*_envelope(curve.x, curve.band), color=colour, alpha=0.15, lw=0)
        _scale(axes, list(drawn.values()), quantity, options)
        panels.title(axes, quantity.name)
    panels.label("steps" if options.against == "steps" else "gradient evaluations", "")

    legend: list[tuple[Artist, str]] = [
        (Line2D([], [], **styles[label]), f"{label}: {wording.fates(runs.rows)}")
        for label, runs in found.items()
    ]
    if (count := max(len(runs.rows) for runs in found.values())) > 1:
        legend.append((Patch(color="0.5", alpha=0.25, lw=0), f"mean, 10–90% of {count} starts"))
    panels.legend(legend)
    return panels.figure


def _quantities(results: Results, game: Game, options: FigureOptions) -> list[_Quantity]:
    point = np.zeros(game.size) if options.point is None else np.array(options.point)
    losses = losses_drawn(game)

    def loss(i: int) -> _Quantity:
        name = "f" if game.is_minmax else f"loss of player {i + 1}"
        return _Quantity(name, lambda z: game.evaluate([losses[i]], z)[..., 0], False)

    choices = {
        "losses": [loss(i) for i in range(len(losses))],
        "norm": [
            _Quantity(
                "norm(projected ξ)" if game.is_projected else "norm(ξ)",
                lambda z: np.hypot.reduce(abs(game.evaluate(game.residual, z)), axis=-1),
                True,
            )
        ],
        "distance": [
            _Quantity(
                f"distance to {wording.point(list(point), 4)}",
                lambda z: np.hypot.reduce(abs(z - point), axis=-1),
                True,
            )
        ],
    }
    for name in results.measures:
        if name != "distance" or options.point is None:
            is_size = all((row["measures"][name]["best"] or 0) >= 0 for row in results.rows)
            choices[name] = [_Quantity(name, lambda values: values[..., 0], is_size, True)]
    return [
        quantity for name in quantities_of(results, game, options) for quantity in choices[name]
    ]


def _of_measure(runs: Trajectories, name: str) -> Trajectories:
    """With the measure's value at each step in the place of the points."""
    values = runs.measures[name]
    steps = np.minimum(np.arange(values.shape[1]), runs.steps[:, -1:])
    spent = [
        np.interp(*own)
        for own in zip(steps, runs.steps, np.fmax.accumulate(runs.evaluations, axis=1), strict=True)
    ]
    return Trajectories(runs.rows, values[..., None], steps, np.array(spent), {})


def _curve(runs: Trajectories, quantity: _Quantity, options: FigureOptions) -> _Curve:
    runs = _of_measure(runs, quantity.name) if quantity.is_measure else runs
    count, length, size = runs.points.shape
    first = int(np.searchsorted(runs.steps.max(axis=0), options.skip))
    kept = np.arange(length)[first :: count * length * min(size, _COUNTED) // _MOST_NUMBERS + 1]
    values = quantity.of(runs.points[:, kept])
    values = np.where(np.isfinite(values), np.clip(values, -_EXTREME, _EXTREME), np.nan)
    values = _smoothed(values, options.smooth) if options.smooth > 1 else values
    stays = not any(run["outcome"] == "diverged" for run in runs.rows)
    own_x = (runs.steps if options.against == "steps" else runs.evaluations)[:, kept].astype(float)
    if count == 1 or not len(kept):
        return _Curve(own_x[0], values[0], None, stays)

    # A run that stopped by its own rule stays where it is. One that broke off drops out.
    x = (
        np.fmax.reduce(own_x, axis=0)
        if options.against == "steps"
        else np.linspace(np.nanmin(own_x), np.nanmax(own_x), len(kept))
    )
    for run, row, row_x in zip(runs.rows, values, own_x, strict=True):
        if "proposals" in run and (valid := ~np.isnan(row)).any():
            after = row[valid][-1] if run["outcome"] == "converged" else np.nan
            row[:] = np.interp(x, row_x[valid], row[valid], right=after)
    alive = (~np.isnan(values)).sum(axis=0)
    ranks = np.round(np.array([[0.1], [0.9]]) * np.maximum(alive - 1, 0)).astype(int)
    band = np.take_along_axis(np.sort(values, axis=0), ranks, axis=0)
    return _Curve(x, np.nansum(values, axis=0) / alive, band, stays)


def _smoothed(values: Floats, count: int) -> Floats:
    """The mean of the last so many. Each is summed afresh, or a falling curve would cancel."""
    window, length = np.ones(min(count, values.shape[1])), values.shape[1]
    sums = [np.convolve(row, window)[:length] for row in values] if length else values
    return np.asarray(sums / np.minimum(np.arange(1, length + 1), count))


def _envelope(x: Floats, band: Floats) -> tuple[Floats, Floats, Floats]:
    """The least and greatest value in each of the figure's columns."""
    edges = np.arange(0, len(x), len(x) // _COLUMNS + 1)
    return x[edges], np.fmin.reduceat(band[0], edges), np.fmax.reduceat(band[1], edges)


def _outline(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """A long curve through its extremes, so that fast oscillation keeps its full height."""
    if len(x) <= 4 * _COLUMNS:
        return x, y
    x, low, high = _envelope(x, np.array([y, y]))
    return np.repeat(x, 2), np.column_stack([low, high]).ravel()


def _scale(axes: Any, drawn: list[_Curve], quantity: _Quantity, options: FigureOptions) -> None:
    """A log scale where values span decades, and limits that a diverging run cannot flatten."""
    values = np.concatenate([curve.mean for curve in drawn])
    sizes = abs(values[np.isfinite(values) & (values != 0)])
    if len(sizes):
        begin = np.nan_to_num([abs(curve.mean[:1]).max(initial=0) for curve in drawn]).max()
        typical = max(begin, np.quantile(sizes, 0.1))
        most = sizes.max()
        if any(curve.stays for curve in drawn):
            most = min(most, 1e8 * typical)
        is_wide = most > 100 * (sizes.min() if quantity.is_size else typical)
        is_log = is_wide if options.log is None else options.log
        if is_log and (quantity.is_size or not (values <= 0).any()):
            _log_scale(axes, max(sizes.min(), 1e-30 * typical), most)
        elif is_log:
            _signed_log_scale(axes, typical, most)
    axes.margins(x=0)
    axes.set(**{key: value for key in ("xlim", "ylim") if (value := getattr(options, key))})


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
