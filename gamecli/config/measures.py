"""The `measures` entries of a config."""

from collections.abc import Iterable
from typing import Annotated, Literal

from gamecli.documents import Entry, canonical
from gamecli.documents.types import ANY_CASE, FormulaText, Label, Record
from gamecli.errors import unknown
from gamecli.games import Game, measures
from gamecli.programs.graph import substitute
from gamecli.programs.program import Program, flatten

_TAKEN = ("losses", "norm")  # by the curves of every run


class Measure(Record):
    name: Label
    formula: FormulaText | None = None
    """A scalar in the game's names. Without it, the name is residual, distance or gap."""
    best: Annotated[Literal["min", "max"], ANY_CASE] = "min"


def read_measures(entry: Entry | None) -> dict[Measure, Entry]:
    found: dict[Measure, Entry] = {}
    for item in entry.items() if entry else ():
        own = Entry({"name": item}, item.place, item.key) if isinstance(item.value, str) else item
        measure = own.read(Measure)
        if measure.formula is None:
            if (name := canonical(measure.name)) not in measures.BUILT_IN:
                problem = unknown("measure", measure.name, measures.BUILT_IN)
                raise item.error(f"{problem} (your own is {{name: …, formula: …}})")
            measure = measure.model_copy(update={"name": name})
        if canonical(measure.name) in (*_TAKEN, *(canonical(other.name) for other in found)):
            raise item.error(f"the name {measure.name!r} is taken; choose another")
        found[measure] = own
    return found


def measure_program(game: Game, entries: Iterable[tuple[Measure, Entry]]) -> Program:
    """From z to each measure."""
    nodes = []
    for measure, entry in entries:
        with entry.blamed():
            if measure.formula is None:
                nodes.append(measures.BUILT_IN[measure.name](game))
            else:
                nodes.append(measures.of_formula(game, entry.fields()["formula"]))
    return flatten(game.z, substitute(nodes, game.exact_parameters()))
