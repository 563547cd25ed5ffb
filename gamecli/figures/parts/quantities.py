"""What a curve draws: the values of a quantity along several runs, and their centre and spread."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gamecli.commands import Command
from gamecli.config.entries.figures import FigureOptions
from gamecli.cost_names import STEPS
from gamecli.figures.selection import PointQuantity, chosen_quantities, losses_drawn
from gamecli.games import Game
from gamecli.labels import Outcome
from gamecli.numeric import Floats, Indices
from gamecli.programs.ir.nodes import Node
from gamecli.results import Results, Trajectories
from gamecli.results.stored import Curves
from gamecli.results.summary import Row
from gamecli.results.text import wording

# The most coordinates, over all of one algorithm's runs, at which a quantity is evaluated.
_MAX_NUMBERS = 4_000_000
# The most arithmetic operations that are spent on one quantity along one algorithm's runs.
_MAX_OPERATIONS = 2 * 10**9
# However costly a quantity is, it is sampled at about this many points of each run.
_MIN_SAMPLES = 30
# Values are clipped to this magnitude, and a compared run that ends beyond it has escaped.
_MAX_MAGNITUDE = 1e100


class Quantity(NamedTuple):
    """A number that is plotted along a run: a function of the iterate, or a stored measure."""

    name: str
    # Its values at points of shape (..., variables). It is None for a stored measure.
    evaluate: Callable[[Floats], Floats] | None
    is_magnitude: bool  # whether it is expected never to be negative, so a log scale may suit it
    sign: int = 1  # 1 if lower is better, and -1 if higher is
    cost: int = 1  # the arithmetic operations at one point

    @property
    def is_measure(self) -> bool:
        """Whether the values were stored with the results, rather than computed from iterates."""
        return self.evaluate is None


class Curve(NamedTuple):
    """The values of a quantity along one algorithm's runs, summarised over the runs."""

    x: Floats  # the steps, or another cost
    centre: Floats  # the runs' mean or median at each x
    band: Floats | None  # (2, len(x)): their 10% and 90% quantiles; None for a single run
    is_bounded: bool  # false if a recorded run diverged, or if every compared run blew up


def quantities_drawn(results: Results, game: Game, options: FigureOptions) -> list[Quantity]:
    """Return the quantity to plot in each panel of a figure of curves.

    Each is a player's loss, the norm of xi, the distance to a point (by default the origin), or a
    measure: a scalar that the config had stored along each run.
    """
    losses = [_loss(game, player, loss) for player, loss in enumerate(losses_drawn(game))]
    point = np.zeros(game.size) if options.point is None else np.array(options.point)
    by_name: dict[str, list[Quantity]] = {
        PointQuantity.LOSSES: losses,
        PointQuantity.NORM: [_residual_norm(game)],
        PointQuantity.DISTANCE: [_distance_to(point)],
    }
    # A measure replaces the quantity of its name, but not the distance to a point the user gave.
    uses_point = options.point is not None and results.command != Command.COMPARE
    for measure in results.config.get("measures", ()):
        name = measure["name"]
        if name == PointQuantity.DISTANCE and uses_point:
            continue
        sign = -1 if measure.get("best") == "max" else 1
        by_name[name] = [Quantity(name, evaluate=None, is_magnitude=True, sign=sign)]

    quantities = []
    for name in chosen_quantities(results, game, options):
        quantities += by_name[name]
    return quantities


def _loss(game: Game, player: int, loss: Node) -> Quantity:
    """Return a player's loss as a quantity to plot. `player` counts from 0."""
    return Quantity(
        name="f" if game.is_minmax else f"loss of player {player + 1}",
        evaluate=lambda z: game.evaluate([loss], z)[..., 0],
        is_magnitude=False,
        cost=game.cost_of([loss]),
    )


def _residual_norm(game: Game) -> Quantity:
    """Return the Euclidean norm of xi as a quantity to plot.

    Under constraints or penalties it is the norm of z - P(z - xi), with P the prox and projection.
    """
    return Quantity(
        name="norm(projected ξ)" if game.is_projected else "norm(ξ)",
        evaluate=lambda z: _norms(game.evaluate(game.residual, z)),
        is_magnitude=True,
        cost=game.cost_of(game.residual),
    )


def _distance_to(point: Floats) -> Quantity:
    """Return the Euclidean distance from the iterate to a point, as a quantity to plot."""
    return Quantity(
        name=f"distance to {wording.format_point(list(point), 4)}",
        evaluate=lambda z: _norms(z - point),
        is_magnitude=True,
    )


def _norms(vectors: Floats) -> Floats:
    """Return Euclidean norms over the last axis, by `hypot`, so that no square overflows."""
    return np.asarray(np.hypot.reduce(abs(vectors), axis=-1))


def spaced_indices(length: int, count: int, is_log: bool) -> Indices:
    """Return up to about `count` increasing indices below `length`, starting from 0.

    They are evenly spaced, on a log scale if `is_log`.
    """
    if is_log and count < length:
        return np.unique(np.geomspace(1, length, count).round().astype(np.int64)) - 1
    return np.arange(0, length, length // (count + 1) + 1)


class _Samples(NamedTuple):
    """A quantity at some of the iterates of each run. Each array has shape (runs, samples)."""

    values: Floats
    steps: Indices
    spent: Floats  # the amount by then of the cost that the curve is against


def curve_of_runs(runs: Trajectories, quantity: Quantity, options: FigureOptions) -> Curve:
    """Return a quantity's mean or median over one algorithm's recorded runs, with its spread.

    The options say which cost it is against, how many steps to skip, and whether each value is the
    best so far.
    """
    assert options.against
    spent = runs.steps.astype(float) if options.against == STEPS else runs.costs[options.against]
    if quantity.evaluate is None:
        samples = _sample_measure(runs, spent, quantity, options)
    else:
        samples = _sample_iterates(runs, spent, quantity.evaluate, quantity.cost, options.loglog)
    values = np.where(np.isfinite(samples.values), samples.values, np.nan)
    if options.best:
        values = _best_so_far(values, quantity.sign)

    is_shown = samples.steps.max(axis=0) >= options.skip
    values = values[:, is_shown]
    x_by_run = samples.spent[:, is_shown]
    is_bounded = not any(run["outcome"] == Outcome.diverged.name for run in runs.rows)
    if len(values) == 1 or not is_shown.any():
        return _summarise(x_by_run[0], values[:1], is_bounded, options)

    # Runs may reach a sample at different x, so each is interpolated at the greatest of them.
    x = np.fmax.reduce(x_by_run, axis=0)
    for i, run in enumerate(runs.rows):
        values[i] = _resample_run(run, x_by_run[i], values[i], x)
    return _summarise(x, values, is_bounded, options)


def _sample_iterates(
    runs: Trajectories, spent: Floats, evaluate: Callable[[Floats], Floats], cost: int, is_log: bool
) -> _Samples:
    """Evaluate a function at as many of the runs' recorded iterates as can be afforded.

    `spent` has the work done by each iterate, such as evaluations of xi. `cost` is the function's
    operations at one point. `is_log` spaces the samples for a log scale of time.
    """
    run_count, length, size = runs.points.shape
    sampled = _affordable_indices(run_count, length, size, cost, is_log)
    values = evaluate(runs.points[:, sampled])
    return _Samples(values, runs.steps[:, sampled], spent[:, sampled])


def _sample_measure(
    runs: Trajectories, spent: Floats, measure: Quantity, options: FigureOptions
) -> _Samples:
    """Return the values of a measure, a scalar stored during each run, thinned if they are many.

    `spent` has the work done by each recorded iterate, such as evaluations of xi, and is
    interpolated at the measured ones.
    """
    values = runs.measures[measure.name]
    if options.best:  # This comes before thinning, which might drop the best value.
        values = _best_so_far(values, measure.sign)
    run_count, length = values.shape
    sampled = _affordable_indices(run_count, length, 1, measure.cost, options.loglog)
    steps = np.minimum(sampled * runs.measure_every, runs.steps[:, -1:])
    spent = np.fmax.accumulate(spent, axis=1)  # This fills in the NaN after a run's early end.
    by_run = [np.interp(steps[i], runs.steps[i], spent[i]) for i in range(run_count)]
    return _Samples(values[:, sampled], steps, np.array(by_run))


def _affordable_indices(run_count: int, length: int, size: int, cost: int, is_log: bool) -> Indices:
    """Return the indices at which to sample runs of `length` points, at a bounded cost.

    Each point has `size` coordinates, and takes `cost` operations to evaluate. All `run_count` runs
    share one allowance of numbers and one of operations. The samples are evenly spaced, on a log
    scale if `is_log`, and end at the last point.
    """
    affordable_points = min(_MAX_NUMBERS // size, _MAX_OPERATIONS // max(cost, 1))
    indices = spaced_indices(length, max(affordable_points // run_count, _MIN_SAMPLES), is_log)
    indices[-1] = length - 1
    return indices


def _resample_run(run: Row, run_x: Floats, values: Floats, common_x: Floats) -> Floats:
    """Return one run's values, given at `run_x`, interpolated at the `common_x` of all the runs.

    `run` is the run's row of the summary, and x counts steps or another cost. A run that
    converged by its own stopping rule keeps its last value from then on. Any other run is NaN after
    its end, and so drops out of the average.
    """
    is_known = ~np.isnan(values)
    has_stopping_rule = "proposals" in run  # Only Keswani's algorithm reports proposals.
    is_misaligned = (run_x != common_x)[is_known].any()
    if not (is_known.any() and (has_stopping_rule or is_misaligned)):
        return values
    has_stopped = has_stopping_rule and run["outcome"] == Outcome.converged.name
    value_after_end = values[is_known][-1] if has_stopped else np.nan
    return np.asarray(np.interp(common_x, run_x[is_known], values[is_known], right=value_after_end))


def curve_of_comparison(stored: Curves, measure: Quantity, options: FigureOptions) -> Curve:
    """Return the curve of a measure along one algorithm's runs in a comparison.

    `gamecli compare` stores each measure, a scalar such as the norm of xi, at fixed amounts of
    its cost. A run that ended early is stored with the worst value, so the curve's
    median agrees with the comparison's table.
    """
    values = (stored.bests if options.best else stored.measures)[measure.name]
    steps = np.median(stored.steps, axis=0)
    # Several stored amounts of the cost may fall within one step, and so repeat its value. Only
    # the first of them is shown.
    is_new_step = np.diff(stored.steps.sum(axis=0), prepend=-1) > 0
    is_shown = (steps >= options.skip) & is_new_step
    is_shown[-1] = True
    assert options.against
    x = stored.amounts_of(options.against)
    is_bounded = bool((abs(values[:, -1]) < _MAX_MAGNITUDE).any())
    return _summarise(x[is_shown], values[:, is_shown], is_bounded, options)


def _best_so_far(values: Floats, sign: int) -> Floats:
    """Return each row's running minimum, or its running maximum if `sign` is -1. NaN stays NaN."""
    best = sign * np.fmin.accumulate(sign * values, axis=1)
    return np.where(np.isnan(values), np.nan, best)


def _summarise(x: Floats, values: Floats, is_bounded: bool, options: FigureOptions) -> Curve:
    """Return the curve of several runs' values: their mean or median, and their 10% to 90% band.

    `values` has shape (runs, len(x)), and NaN where a run has dropped out. Each run is first
    smoothed if the options ask. A single run has no band. `is_bounded` is false if the runs blew
    up, and is kept on the curve for choosing the panel's limits.
    """
    values = np.clip(values, -_MAX_MAGNITUDE, _MAX_MAGNITUDE)
    if options.smooth > 1:
        values = _running_means(values, options.smooth)
    if len(values) == 1:
        return Curve(x, values[0], None, is_bounded)

    # NaN sorts last, so in each column the runs that are present have the lowest ranks.
    ordered = np.sort(values, axis=0)
    present = (~np.isnan(values)).sum(axis=0)
    last_rank = np.maximum(present - 1, 0)
    band_ranks = np.array([np.round(0.1 * last_rank), np.round(0.9 * last_rank)]).astype(int)
    band = np.take_along_axis(ordered, band_ranks, axis=0)
    if options.centre == "mean":
        centre = np.nansum(values, axis=0) / present
    else:
        middle_ranks = np.array([last_rank // 2, present // 2])
        centre = np.take_along_axis(ordered, middle_ranks, axis=0).mean(axis=0)
    return Curve(x, centre, band, is_bounded)


def _running_means(values: Floats, window: int) -> Floats:
    """Return, along each row, the mean of the last `window` values, or of all so far if fewer.

    Each window is summed afresh. Differences of a cumulative sum would lose the small late values
    of a falling curve to cancellation.
    """
    length = values.shape[1]
    if length == 0:
        return values
    ones = np.ones(min(window, length))
    sums = np.array([np.convolve(row, ones)[:length] for row in values])
    return np.asarray(sums / np.minimum(np.arange(1, length + 1), window))
