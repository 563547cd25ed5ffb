"""The `compare` entry of a config."""

import itertools
from collections.abc import Collection, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from gamecli import limits
from gamecli.algorithms import STREAM, Update
from gamecli.algorithms.reading import DEFAULT_ITERATIONS
from gamecli.config.cells import Cell
from gamecli.config.entries.axes import Axis
from gamecli.config.entries.starts import Starts
from gamecli.cost_names import EVALUATIONS, ROWS, SECONDS
from gamecli.documents import Entry
from gamecli.documents.types import (
    ConfigModel,
    CostName,
    Count,
    Label,
    Number,
    Positive,
    at_most,
    whole_if_possible,
)
from gamecli.errors import InputError
from gamecli.json_types import JsonObject
from gamecli.programs.ir.graph import depends_on
from gamecli.programs.ir.nodes import ZERO

# The default number of seeds where the starts or some rule's step is random.
_DEFAULT_SEEDS_IF_RANDOM = 5


# The terms on which `gamecli compare` tunes and ranks algorithms.
# A docstring here would appear in the config's JSON Schema.
class Comparison(ConfigModel):
    by: Label = "residual"
    """The measure that decides."""
    target: Number | None = None
    cost: CostName = EVALUATIONS
    """The unit of the budget: evaluations, rows, steps, seconds, or what the rules spend."""
    budget: Annotated[Positive, AfterValidator(whole_if_possible)] | None = None
    """What each run may spend. The default is `iterations`."""
    seeds: Annotated[Count, at_most(limits.RUNS)] | None = None
    """The default is 1 where nothing is random, and else 5."""
    tune: JsonObject = {}
    """Axes, as in `sweep`. Each algorithm is tuned on those that it uses."""
    across: JsonObject = {}
    """Axes, as in `sweep`. Each of their values gets a row, which is tuned separately."""
    math: bool = False
    """Whether table.tex sets $...$ in labels as mathematics."""


class ComparisonEntries(NamedTuple):
    """A comparison's terms, with the two config entries in it that are still to be read."""

    comparison: Comparison
    deciding_measure: Entry  # the name of the measure that ranks the algorithms
    axes: Entry | None  # the entry `tune`, if there is one


def read_comparison(fields: Mapping[str, Entry], document: Entry) -> ComparisonEntries:
    """Read the `compare` entry among a config's top-level fields, or the defaults if it is absent.

    The result also has the entries of `by`, the measure that ranks the algorithms, and of `tune`,
    the settings to try. The budget is filled in: by default it is the config's `iterations`.
    """
    entry = fields.get("compare", Entry({}, document.location, "compare"))
    comparison = entry.read(Comparison)
    compare_fields = entry.fields()
    if comparison.cost == SECONDS and not comparison.budget:
        raise entry.error("a comparison by seconds needs a `budget`; add one")
    iterations = fields["iterations"].read(Count) if "iterations" in fields else DEFAULT_ITERATIONS
    return ComparisonEntries(
        comparison=comparison.model_copy(update={"budget": comparison.budget or iterations}),
        deciding_measure=replace(compare_fields.get("by", entry), value=comparison.by),
        axes=compare_fields.get("tune"),
    )


def complete_comparison(
    comparison: Comparison, cells: list[Cell], starts: Starts, axes: list[Axis], measure_name: str
) -> Comparison:
    """Return a comparison with its seeds, tuning values and deciding measure's name filled in.

    The deciding measure is the scalar that ranks the algorithms. `cells` has each game and
    algorithm at each choice of the tuned settings, `axes`. By default there is one seed, or several
    if the starts or any step is random. Raise `InputError` if there would be too many runs, either
    for tuning or to report.
    """
    updates = {cell.update for cell in cells if cell.update}
    is_random = starts.is_random or any(depends_on(update.formulas, STREAM) for update in updates)
    default_seeds = _DEFAULT_SEEDS_IF_RANDOM if is_random else 1
    seeds = comparison.seeds or default_seeds

    tuning_runs = seeds * sum(starts.count(cell.game) for cell in cells)
    limits.RUNS.check(tuning_runs, "tune on fewer values")
    across = {axis.name: axis.values for axis in axes if axis.is_across}
    reported_runs = seeds * sum(starts.count(row[0].game) for row in cells_by_row(cells, across))
    limits.COMPARED_RUNS.check(reported_runs, "use fewer starts")

    tune = {axis.name: axis.values for axis in axes if not axis.is_across}
    filled = {"by": measure_name, "seeds": seeds, "tune": tune, "across": across}
    return comparison.model_copy(update=filled)


def cells_by_row(cells: list[Cell], across: Collection[str]) -> list[list[Cell]]:
    """Return the candidate cells of each row of a comparison's table.

    A row is one game and algorithm, at one value of each of the settings named in `across`.
    """

    def row_of(cell: Cell) -> tuple[object, ...]:
        return cell.game.label, cell.label, *(cell.settings.get(name) for name in across)

    return [list(candidates) for _, candidates in itertools.groupby(cells, row_of)]


def steps_within_budget(comparison: Comparison, name: str, update: Update) -> int | None:
    """Return a bound on the steps that the budget pays for, or None if only a run can tell.

    `update` is the step of the rule of this name. Raise `InputError` if it never spends the cost.
    """
    assert comparison.budget
    if comparison.cost == SECONDS:
        return None
    cost = update.all_costs.get(comparison.cost)
    if comparison.cost == ROWS and not cost:
        raise InputError(f"{update.game.label} has no `batch`, so no rows; choose another `cost`")
    if not cost or cost.per_step is ZERO:
        if comparison.cost in (EVALUATIONS, ROWS):
            raise InputError("this rule never evaluates xi, so no budget can hold it; call game.xi")
        spent = ", ".join(
            other for other in [*update.all_costs, SECONDS] if other != comparison.cost
        )
        raise InputError(f"{name} never spends `{comparison.cost}`; choose a `cost` from {spent}")
    steps = cost.most_steps_within(Fraction(str(comparison.budget)))
    limits.STEPS.check(steps or 0, "lower the budget")
    return steps
