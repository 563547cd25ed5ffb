"""What a curve draws: the values of a quantity along several runs, and their centre and spread."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gamecli.commands import Command
from gamecli.config.entries.figures import FigureOptions
from gamecli.figures.subjects import losses_drawn, quantities_of
from gamecli.games import Game
from gamecli.numeric import Floats, Indices
from gamecli.results import Results, Trajectories
from gamecli.results.stored import Curves
from gamecli.results.text import wording

_MOST_NUMBERS = 4_000_000  # evaluated for one algorithm
_MOST_OPERATIONS, _FEWEST_POINTS = 2 * 10**9, 30  # likewise, where a point is costly
_EXTREME = 1e100


class Quantity(NamedTuple):
    name: str
    of: Callable[[Floats], Floats] | None  # the points; None for a stored measure
    is_size: bool  # never negative, so a log scale may suit it
    sign: int = 1  # -1 if higher is better
    cost: int = 1  # operations at one point


class Curve(NamedTuple):
    x: Floats
    centre: Floats
    band: Floats | None
    stays: bool  # no run escapes


def quantities_drawn(results: Results, game: Game, options: FigureOptions) -> list[Quantity]:
    point = np.zeros(game.size) if options.point is None else np.array(options.point)
    losses = losses_drawn(game)

    def loss(i: int) -> Quantity:
        name = "f" if game.is_minmax else f"loss of player {i + 1}"
        return Quantity(
            name,
            lambda z: game.evaluate([losses[i]], z)[..., 0],
            False,
            cost=game.cost_of([losses[i]]),
        )

    choices = {
        "losses": [loss(i) for i in range(len(losses))],
        "norm": [
            Quantity(
                "norm(projected ξ)" if game.is_projected else "norm(ξ)",
                lambda z: np.hypot.reduce(abs(game.evaluate(game.residual, z)), axis=-1),
                True,
                cost=game.cost_of(game.residual),
            )
        ],
        "distance": [
            Quantity(
                f"distance to {wording.point(list(point), 4)}",
                lambda z: np.hypot.reduce(abs(z - point), axis=-1),
                True,
            )
        ],
    }
    for measure in results.config.get("measures", ()):
        name, sign = measure["name"], -1 if measure.get("best") == "max" else 1
        if name != "distance" or options.point is None or results.command == Command.COMPARE:
            choices[name] = [Quantity(name, None, True, sign)]
    return [
        quantity for name in quantities_of(results, game, options) for quantity in choices[name]
    ]


def spaced(length: int, count: int, is_log: bool) -> Indices:
    """About `count` of the places below `length`, evenly along the axis."""
    if is_log and count < length:
        return np.unique(np.geomspace(1, length, count).round().astype(np.int64)) - 1
    return np.arange(0, length, length // (count + 1) + 1)


def of_run(runs: Trajectories, quantity: Quantity, options: FigureOptions) -> Curve:
    points, steps, spent = runs.points, runs.steps, runs.evaluations
    if quantity.of is None:
        measure = runs.measures[quantity.name]
        points = (_best(measure, quantity) if options.best else measure)[..., None]
        steps = np.minimum(np.arange(points.shape[1]), runs.steps[:, -1:])
        known = zip(steps, runs.steps, np.fmax.accumulate(spent, axis=1), strict=True)
        spent = np.array([np.interp(*own) for own in known])
    count, length, size = points.shape
    most = min(_MOST_NUMBERS // size, _MOST_OPERATIONS // max(quantity.cost, 1)) // count
    kept = spaced(length, max(most, _FEWEST_POINTS), options.loglog)
    kept[-1] = length - 1
    values = points[:, kept, 0] if quantity.of is None else quantity.of(points[:, kept])
    values = np.where(np.isfinite(values), values, np.nan)
    values = _best(values, quantity) if options.best else values
    shown = steps.max(axis=0)[kept] >= options.skip
    values, own_x = (
        values[:, shown],
        (steps if options.against == "steps" else spent)[:, kept[shown]].astype(float),
    )
    stays = not any(run["outcome"] == "diverged" for run in runs.rows)
    if count == 1 or not shown.any():
        return _summarised(own_x[0], values[:1], stays, options)

    # A run that stopped by its own rule stays where it is. One that broke off drops out.
    x = np.fmax.reduce(own_x, axis=0)
    for run, row, row_x in zip(runs.rows, values, own_x, strict=True):
        if (valid := ~np.isnan(row)).any() and ("proposals" in run or (row_x != x)[valid].any()):
            after = (
                row[valid][-1] if "proposals" in run and run["outcome"] == "converged" else np.nan
            )
            row[:] = np.interp(x, row_x[valid], row[valid], right=after)
    return _summarised(x, values, stays, options)


def of_comparison(curves: Curves, quantity: Quantity, options: FigureOptions) -> Curve:
    """A run that broke off counts as the worst, so the median is the table's."""
    values = (curves.bests if options.best else curves.measures)[quantity.name]
    steps = np.median(curves.steps, axis=0)
    # Of the counts that fall within one step, only the first has its true cost.
    shown = (steps >= options.skip) & (np.diff(curves.steps.sum(axis=0), prepend=-1) > 0)
    shown[-1] = True
    x = steps if options.against == "steps" else curves.evaluations
    stays = bool((abs(values[:, -1]) < _EXTREME).any())
    return _summarised(x[shown], values[:, shown], stays, options)


def _best(values: Floats, quantity: Quantity) -> Floats:
    best = quantity.sign * np.fmin.accumulate(quantity.sign * values, axis=1)
    return np.where(np.isnan(values), np.nan, best)


def _summarised(x: Floats, values: Floats, stays: bool, options: FigureOptions) -> Curve:
    values = np.clip(values, -_EXTREME, _EXTREME)
    values = _smoothed(values, options.smooth) if options.smooth > 1 else values
    if len(values) == 1:
        return Curve(x, values[0], None, stays)
    alive = (~np.isnan(values)).sum(axis=0)
    last = np.maximum(alive - 1, 0)
    ranks = np.array([np.round(0.1 * last), np.round(0.9 * last), last // 2, alive // 2]).astype(
        int
    )
    band, middle = np.split(np.take_along_axis(np.sort(values, axis=0), ranks, axis=0), 2)
    centre = np.nansum(values, axis=0) / alive if options.centre == "mean" else middle.mean(axis=0)
    return Curve(x, centre, band, stays)


def _smoothed(values: Floats, count: int) -> Floats:
    """The mean of the last so many. Each is summed afresh, or a falling curve would cancel."""
    window, length = np.ones(min(count, values.shape[1])), values.shape[1]
    sums = [np.convolve(row, window)[:length] for row in values] if length else values
    return np.asarray(sums / np.minimum(np.arange(1, length + 1), count))
