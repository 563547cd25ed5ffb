"""The keys of a game's definition. The built-in games are files of the same form."""

import functools
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from gamecli.bundled import by_name
from gamecli.documents import Entry, read_file
from gamecli.documents.types import (
    FormulaText,
    Label,
    Name,
    Number,
    Positive,
    Record,
    one_or_more,
)
from gamecli.games.sampling import Batch

_CATALOGUE = Path(__file__).with_name("catalogue")

Players = Annotated[
    list[Annotated[list[Name], Field(min_length=1), one_or_more]], Field(min_length=1)
]


class Definition(Record):
    name: Label = "custom"
    label: Label | None = None
    """What tables and legends show. The default is the name."""
    about: str | None = None
    """One line on the game."""
    source: str | None = None
    """Where the game was published."""
    players: Players | None = None
    """Each player's variable, or list of variables."""
    parameters: dict[Name, Number] | None = None
    shapes: dict[Name, Any] | None = None
    """A length or a list of lengths, for each variable that is not a scalar."""
    data: dict[Name, Any] | None = None
    """Constant arrays: lists, {normal: shape}, {uniform: shape}, or files."""
    batch: Batch | None = None
    """The rows of data that one evaluation sees."""
    draws: dict[Name, Any] | None = None
    """Random arrays that are fresh for each evaluation."""
    let: dict[Name, FormulaText] | None = None
    """Named subexpressions, in order."""
    losses: list[FormulaText] | None = None
    """One for each player, who minimises it."""
    minmax: FormulaText | None = None
    """The first player minimises it and the second maximises it."""
    field: list[FormulaText] | None = None
    """xi itself, one formula for each variable."""
    map: list[FormulaText] | None = None
    """The next value of each variable, for `iterate`. xi is z minus this."""
    payoffs: Any = None
    """A finite game: an array for each player, {zero_sum: matrix}, or a .nfg file."""
    bounds: dict[Name, Any] | None = None
    """[low, high] for any of the variables."""
    ball: Positive | None = None
    """The radius of a ball that holds all the variables."""
    simplex: bool = False
    """Each player's variables are probabilities."""
    constraints: dict[Name, Any] | None = None
    """For any variable: simplex, {bounds: [low, high]}, {ball: r} or {l1_ball: r}."""
    penalties: dict[Name, Any] | None = None
    """For any variable: {l1: weight}."""
    periodic: dict[Name, Any] | None = None
    """The period of any variable that is an angle."""
    solution: dict[Name, Any] | None = None
    """A value for each variable, which the measure `distance` is taken to."""


@functools.cache
def catalogue_files() -> dict[str, Path]:
    return by_name(_CATALOGUE.glob("*.yaml"))


def catalogue_names() -> list[str]:
    return list(catalogue_files())


@functools.cache
def catalogue_entry(name: str) -> Entry:
    return read_file(catalogue_files()[name])
