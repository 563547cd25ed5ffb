"""The `measures` entries of a config."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from gamecli.algorithms import Update
from gamecli.documents import Entry, canonical
from gamecli.documents.types import ANY_CASE, FormulaText, Label, Record
from gamecli.errors import unknown
from gamecli.games import Game, measures
from gamecli.programs.ir.graph import substitute
from gamecli.programs.ir.nodes import Node, symbol
from gamecli.programs.ir.program import Program

_TAKEN = ("losses", "norm")  # by the curves of every run


class Measure(Record):
    name: Label
    formula: FormulaText | None = None
    """A scalar in the game's names. Without it: residual, distance, gap or a rule's label."""
    best: Annotated[Literal["min", "max"], ANY_CASE] = "min"

    @property
    def is_reported(self) -> bool:
        """Whether it is an intermediate that rules label."""
        return self.formula is None and self.name not in measures.BUILT_IN


def read_measures(entry: Entry | None, first: Entry | None = None) -> dict[Measure, Entry]:
    """`first` names one to put first, which the entry need not have."""
    found: dict[Measure, Entry] = {}
    for item in entry.items() if entry else ():
        measure, own = _read(item)
        if canonical(measure.name) in (*_TAKEN, *(canonical(other.name) for other in found)):
            raise item.error(f"the name {measure.name!r} is taken; choose another")
        found[measure] = own
    if first is None:
        return found
    alike = (pair for pair in found.items() if canonical(pair[0].name) == canonical(first.text()))
    return dict([next(alike, None) or _read(first)]) | found


def _read(item: Entry) -> tuple[Measure, Entry]:
    own = Entry({"name": item}, item.place, item.key) if isinstance(item.value, str) else item
    measure = own.read(Measure)
    if measure.formula is None and (name := canonical(measure.name)) in measures.BUILT_IN:
        measure = measure.model_copy(update={"name": name})
    return measure, own


def check_reported(entries: Mapping[Measure, Entry], updates: Iterable[Update]) -> None:
    labels = [pair for update in updates for pair in update.labels.items()]
    for measure, entry in entries.items():
        values = [value for name, value in labels if name == measure.name]
        if measure.is_reported and not values:
            problem = unknown("measure", measure.name, {*measures.BUILT_IN, *dict(labels)})
            raise entry.error(f"{problem} (your own is {{name: ..., formula: ...}})")
        if measure.is_reported and not all(isinstance(value, Node) for value in values):
            raise entry.error(
                "a measure is a scalar, but a rule labels an array so; take one entry"
            )


def measure_program(game: Game, entries: Iterable[tuple[Measure, Entry]]) -> Program:
    """From z, and then what the rule reports, to each measure."""
    nodes, reports = [], list[Node]()
    for measure, entry in entries:
        with entry.blamed():
            if measure.is_reported:
                reports.append(symbol(f"report{len(reports)}"))
                nodes.append(reports[-1])
            elif measure.formula is None:
                nodes.append(measures.BUILT_IN[measure.name](game))
            else:
                nodes.append(measures.of_formula(game, entry.fields()["formula"]))
    return game.lowering.program([*game.z, *reports], substitute(nodes, game.exact_parameters()))
