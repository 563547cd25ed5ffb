"""Scoring the runs of a comparison, choosing each algorithm's best setting, and reporting on it."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gamecli.config import Cell, CompareExperiment
from gamecli.errors import notice
from gamecli.experiments.budget_curves import (
    REACHED_EVALUATIONS,
    REACHED_SPENT,
    REACHED_STEPS,
    CurveArrays,
)
from gamecli.numeric import Floats, Indices
from gamecli.outcomes.rates import fit_convergence_rate
from gamecli.results.summary import Row, as_json_count
from gamecli.results.text import wording


class Score(NamedTuple):
    """How well one setting did, in medians over its runs. Of two scores, the lower tuple wins."""

    spent: float  # the comparison's cost of reaching the target, or infinity
    signed_final: float  # the deciding measure at the budget, negated if higher is better
    evaluations: float  # made on reaching the target, or infinity


def measure_signs(experiment: CompareExperiment) -> Floats:
    """Return each measure's factor that makes lower better: -1 if higher is better, or else 1."""
    return np.array([-1.0 if measure.best == "max" else 1.0 for measure in experiment.measures])


def score_of(experiment: CompareExperiment, curves: CurveArrays) -> Score:
    """Return some runs' median costs to the target, and their median value at the budget.

    The value is that of the first measure, which decides the comparison. It is signed so that lower
    is better, and NaN counts as the worst.
    """
    # Take the first measure at the last checkpoint.
    signed_finals = curves["measures"][:, -1, 0] * measure_signs(experiment)[0]
    signed_finals = np.where(np.isnan(signed_finals), np.inf, signed_finals)
    spent, evaluations = curves["reached"].T[[REACHED_SPENT, REACHED_EVALUATIONS]]
    return Score(_median(spent), _median(signed_finals), _median(evaluations))


def best_cell(
    experiment: CompareExperiment, candidates: list[Cell], score_by_cell_id: Mapping[int, Score]
) -> Cell:
    """Return the candidate setting of an algorithm that had the lowest score in tuning.

    A tie goes to the one with the fewest settings at an end of the values tried, so that the user
    is not needlessly told to try more. Scores are looked up by `id(cell)`, and a sole candidate
    needs none.
    """
    if len(candidates) == 1:
        return candidates[0]
    scores = [score_by_cell_id[id(cell)] for cell in candidates]
    best_score = min(scores)
    tied = [cell for cell, score in zip(candidates, scores, strict=True) if score == best_score]
    if not math.isfinite(min(best_score)):  # No setting gave a finite result, so the first serves.
        return tied[0]
    return min(tied, key=lambda cell: len(_settings_at_axis_ends(experiment, cell)))


def score_row(experiment: CompareExperiment, cell: Cell, score: Score) -> Row:
    """Return a candidate setting's labels, values and score as a row, with None if not finite.

    `final` is the deciding measure's own value, without the sign that made lower better.
    """
    final = None
    if math.isfinite(score.signed_final):
        final = score.signed_final * measure_signs(experiment)[0]
    return {
        "game": cell.game.label,
        "algorithm": cell.label,
        "settings": cell.settings,
        "spent": as_json_count(score.spent),
        "evaluations": as_json_count(score.evaluations),
        "final": final,
    }


def report_row(
    experiment: CompareExperiment, cell: Cell, curves: CurveArrays, even_indices: Indices
) -> Row:
    """Return the summary's row for an algorithm's best setting, from its reported runs' curves.

    The user is told if that setting is at an end of the values tried, since a better one may lie
    beyond. `even_indices` picks out the curves' evenly spaced checkpoints (amounts of the cost), to
    which the rate of convergence is fitted.
    """
    comparison = experiment.comparison
    row = score_row(experiment, cell, score_of(experiment, curves))

    # Products with H are counted up to the target if it was reached, and else up to the budget.
    steps = curves["steps"][:, -1] if row["spent"] is None else curves["reached"][:, REACHED_STEPS]
    products_per_step = experiment.hessian_products[cell.update]
    products = None
    if products_per_step is not None:
        products = as_json_count(products_per_step * _median(steps))

    rate = _fitted_rate(curves, even_indices)

    # Where the median run does not end finite, no value is best.
    end_settings = {} if row["final"] is None else _settings_at_axis_ends(experiment, cell)
    if end_settings:
        text = wording.format_settings(end_settings, wording.digits_for_axes(comparison.tune))
        across = {name: x for name, x in cell.settings.items() if name in comparison.across}
        where = cell.game.label
        if across:
            where += (
                f" at {wording.format_settings(across, wording.digits_for_axes(comparison.across))}"
            )
        notice(f"{cell.label} on {where} is best at {text}, an end; widen that axis")

    finals, sign = curves["measures"][:, -1, 0], measure_signs(experiment)[0]
    reached_count = None
    if comparison.target is not None:
        reached_count = int(np.isfinite(curves["reached"][:, REACHED_SPENT]).sum())
    return row | {
        "at_edge": bool(end_settings),
        "products": products,
        "rate": rate,
        "runs": len(steps),
        "reached": reached_count,
        "spent_quartiles": _quartiles(curves["reached"][:, REACHED_SPENT]),
        "final_quartiles": _quartiles(np.where(np.isnan(finals), sign * np.inf, finals)),
    }


def _quartiles(values: Floats) -> list[float | None]:
    """Return the lower and upper quartiles, with None for one that rests on an infinite value."""
    ends = []
    for share in (0.25, 0.75):
        low = float(np.quantile(values, share, method="lower"))
        high = float(np.quantile(values, share, method="higher"))
        weight = share * (len(values) - 1) % 1
        ends.append(low * (1 - weight) + high * weight if weight else low)
    return [float(end) if np.isfinite(end) else None for end in ends]


def _fitted_rate(curves: CurveArrays, even_indices: Indices) -> Mapping[str, object] | None:
    """Return the linear or power rate that fits the first measure's median curve, or else None.

    The fit is to the evenly spaced checkpoints (amounts of the cost) at `even_indices`. A linear
    rate is therefore found as a factor for each checkpoint, and is converted to a factor for each
    step.
    """
    with np.errstate(all="ignore"):
        rate = fit_convergence_rate(np.median(curves["measures"][:, even_indices, 0], axis=0))
    if rate and rate["kind"] == "linear":
        intervals_per_step = (len(even_indices) - 1) / _median(curves["steps"][:, even_indices[-1]])
        rate["value"] **= intervals_per_step
    return rate


def _settings_at_axis_ends(experiment: CompareExperiment, cell: Cell) -> dict[str, object]:
    """Return those of a cell's tuned settings that are at an end of the values that were tried.

    A better value may then lie outside the range that was searched.
    """
    axes = experiment.comparison.tune
    return {
        name: value
        for name, value in cell.settings.items()
        if _is_axis_end(value, axes.get(name, ()))
    }


def _is_axis_end(value: object, axis_values: Sequence[object]) -> bool:
    """Return whether a value is at an end of a tuning axis, so that a better one may lie beyond.

    The ends of numbers are the least and the greatest. Those of other values, such as formulas, are
    the first and the last. A choice among kinds, such as booleans, mappings or names, has no ends.
    """
    if len(axis_values) < 2 or any(isinstance(choice, bool | dict) for choice in axis_values):
        return False
    numbers = [choice for choice in axis_values if isinstance(choice, int | float)]
    if len(numbers) == len(axis_values):
        return value in (min(numbers), max(numbers))
    if all(str(choice).isidentifier() for choice in axis_values):
        return False
    return value in (axis_values[0], axis_values[-1])


def _median(values: Floats) -> float:
    """Return the median. The middle two values are halved before adding, to avoid overflow."""
    low, high = np.sort(values)[[(len(values) - 1) // 2, len(values) // 2]].tolist()
    return float(low if low == high else low / 2 + high / 2)
