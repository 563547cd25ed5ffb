"""The options of one figure: an entry of `figures`, or the flags of `gamecli plot`."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from gamecli import limits
from gamecli.bundled import figure_kinds
from gamecli.commands import Command
from gamecli.documents import Entry
from gamecli.documents.types import (
    ANY_CASE,
    Count,
    FormulaText,
    Interval,
    Label,
    Natural,
    Number,
    Pair,
    Record,
    at_most,
    one_or_more,
)
from gamecli.labels import LOOKS

KINDS = {
    Command.RUN: figure_kinds(Command.RUN),
    Command.SWEEP: figure_kinds(Command.SWEEP),
    Command.COMPARE: ["curves"],
}
KindName: Any = Literal[*KINDS[Command.RUN], *KINDS[Command.SWEEP]]
_Outcome: Any = Literal[*(outcome.name for outcome in LOOKS)]


def _size(value: Any) -> Any:
    return value.lower().split("x") if isinstance(value, str) else value


def _fits(size: tuple[float, float]) -> tuple[float, float]:
    if not all(1.5 <= side <= 60 for side in size):
        raise ValueError("give a width and a height from 1.5 to 60 inches")
    return size


class FigureOptions(Record):
    kind: Annotated[KindName, ANY_CASE] | None = None
    name: Label | None = None
    title: Label | None = None
    format: Annotated[list[Annotated[Literal["png", "pdf", "svg"], ANY_CASE]], one_or_more] = [
        "png"
    ]
    size: Annotated[Pair, BeforeValidator(_size), AfterValidator(_fits)] | None = None
    dpi: Annotated[Count, Field(ge=30, le=1200)] | None = None
    style: str | None = None
    games: Annotated[list[str], one_or_more] | None = None
    algorithms: Annotated[list[str], one_or_more] | None = None
    xlim: Interval | None = None
    ylim: Interval | None = None
    skip: Natural = 0
    variables: Annotated[list[Label], Field(min_length=1, max_length=64), one_or_more] | None = None
    layout: Annotated[Literal["panels", "overlay"], ANY_CASE] = "panels"
    background: Annotated[Literal["none", "field", "contours"], ANY_CASE] | None = None
    critical: bool = True
    proved: bool = False
    quantity: Annotated[list[Label], one_or_more] | None = None
    point: list[Number] | None = None
    of: FormulaText | None = None
    beside: FormulaText | None = None
    against: Annotated[Literal["steps", "evaluations"], ANY_CASE] | None = None
    loglog: bool = False
    slopes: Annotated[list[Annotated[Number, Field(ge=-20, le=20)]], one_or_more] = []
    best: bool = False
    centre: Annotated[Literal["mean", "median"], ANY_CASE] | None = None
    smooth: Count = 1
    log: bool | None = None
    frames: Annotated[Count, Field(ge=2), at_most(limits.FRAMES)] = 60
    axes: Annotated[list[str], one_or_more] | None = None
    outcome: Annotated[_Outcome, ANY_CASE] | None = None
    colour: Annotated[Literal["outcome", "period"], ANY_CASE] = "outcome"
    section: FormulaText | None = None


def read_figure(entry: Entry) -> FigureOptions:
    """An entry may be just its kind."""
    if isinstance(entry.value, str):
        entry = Entry({"kind": entry}, entry.place, entry.key)
    return entry.read(FigureOptions)
