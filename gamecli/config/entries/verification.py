"""The `verify` entry of a config."""

from pydantic import Field

from gamecli.certificates.on_games.intervals import settings_named
from gamecli.config.cells import Cell
from gamecli.config.experiment import Over
from gamecli.config.settings import Vocabulary
from gamecli.documents import Entry
from gamecli.documents.types import Interval, Record


class Verification(Record):
    over: dict[str, Interval] = Field({}, max_length=1)
    """One setting or parameter, and the range in which its stable intervals are proved."""


def read_over(entry: Entry | None, vocabulary: Vocabulary, cells: list[Cell]) -> Over | None:
    if not (
        entry and (given := entry.fields(Verification.model_fields).get("over")) and given.value
    ):
        return None
    if not isinstance(given.value, dict) or len(given.value) > 1:
        raise given.error("give one setting and its range, as in {alpha: [0, 1]}")
    ((key, own),) = given.mapping().items()
    (scope, name), (low, high) = vocabulary.resolve(key, own), own.read(Interval)
    if scope == "game":
        if any(name in cell.game.built_in or cell.algorithm.is_derived for cell in cells):
            raise own.error(
                "a shape, a constraint or a rule's setting follows this; write that as a number"
            )
        return Over(f"game.{name}", float(low), float(high))
    if not any(settings_named(cell.algorithm.numbers, name) for cell in cells):
        raise own.error("this must be one real number of some algorithm's; give it such a value")
    return Over(name, float(low), float(high))
