"""The `compare` entry of a config."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from gamecli import limits
from gamecli.algorithms import STREAM
from gamecli.algorithms.reading import DEFAULT_ITERATIONS
from gamecli.config.cells import Cell
from gamecli.config.entries.axes import Axis
from gamecli.config.entries.starts import Starts
from gamecli.documents import Entry
from gamecli.documents.types import Count, Label, Number, Record, at_most
from gamecli.programs.ir.graph import depends_on


class Comparison(Record):
    by: Label = "residual"
    """The measure that decides."""
    target: Number | None = None
    budget: Annotated[Count, at_most(limits.STEPS)] | None = None
    """Evaluations a run. The default is `iterations`."""
    seeds: Annotated[Count, at_most(limits.RUNS)] | None = None
    """The default is 1 where nothing is random, and else 5."""
    tune: dict[str, Any] = {}
    """Axes, as in `sweep`. Each algorithm is tuned on those that it uses."""


def read_comparison(
    fields: Mapping[str, Entry], document: Entry
) -> tuple[Comparison, Entry, Entry | None]:
    """With its budget; and the entries of its measure and its axes."""
    entry = fields.get("compare", Entry({}, document.place, "compare"))
    comparison, own = entry.read(Comparison), entry.fields()
    usual = fields["iterations"].read(Count) if "iterations" in fields else DEFAULT_ITERATIONS
    by = replace(own.get("by", entry), value=comparison.by)
    return comparison.model_copy(update={"budget": comparison.budget or usual}), by, own.get("tune")


def completed(
    comparison: Comparison, cells: list[Cell], starts: Starts, axes: list[Axis], by: str
) -> Comparison:
    formulas = (update.formulas for update in {cell.update for cell in cells} if update)
    is_random = starts.is_random or any(depends_on(own, STREAM) for own in formulas)
    seeds = comparison.seeds or (5 if is_random else 1)
    limits.RUNS.check(
        seeds * sum(starts.count(cell.game) for cell in cells), "tune on fewer values"
    )
    pairs = {(cell.game, cell.label) for cell in cells}
    limits.COMPARED.check(seeds * sum(starts.count(game) for game, _ in pairs), "use fewer starts")
    tune = {axis.name: axis.values for axis in axes}
    return comparison.model_copy(update={"by": by, "seeds": seeds, "tune": tune})
