"""The options of one figure: an entry of `figures`, or the flags of `gamecli plot`."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from gamecli import limits
from gamecli.bundled import figure_kinds
from gamecli.commands import Command
from gamecli.documents import Entry
from gamecli.documents.types import (
    ANY_CASE,
    ConfigModel,
    CostName,
    Count,
    FormulaText,
    Interval,
    Label,
    Natural,
    Number,
    Pair,
    at_most,
    one_or_more,
)
from gamecli.labels import OUTCOME_STYLES

# The options that also apply to the figures of `verify` and `challenge`.
PAGE_OPTIONS = {"format", "size", "width", "dpi", "style", "math"}
# The shortest that a figure's width or height may be, in inches.
_MIN_INCHES = 1.5
# The longest that a figure's width or height may be, in inches.
_MAX_INCHES = 60

# The kinds of figure that each command draws.
FIGURE_KINDS = {
    Command.RUN: figure_kinds(Command.RUN),
    Command.SWEEP: figure_kinds(Command.SWEEP),
    Command.COMPARE: ["curves"],
}
# These two types are built at run time, for pydantic, so a type checker cannot know them.
KindName: Any = Literal[*FIGURE_KINDS[Command.RUN], *FIGURE_KINDS[Command.SWEEP]]
_OutcomeName: Any = Literal[*(outcome.name for outcome in OUTCOME_STYLES)]


def _split_size(size: object) -> object:
    """Split a figure's size that is text, such as "6x4", into its width and its height.

    Any other value is returned unchanged, for pydantic to validate as a pair.
    """
    return size.lower().split("x") if isinstance(size, str) else size


def _checked_size(size: tuple[float, float]) -> tuple[float, float]:
    """Return a figure's width and height in inches, and raise unless both are within the limits."""
    if not all(_MIN_INCHES <= side <= _MAX_INCHES for side in size):
        raise ValueError(f"give a width and a height from {_MIN_INCHES} to {_MAX_INCHES} inches")
    return size


# The options of one figure. `gamecli plot --help` and docs/figures.md say what each means.
# A docstring here would appear in the config's JSON Schema.
class FigureOptions(ConfigModel):
    kind: Annotated[KindName, ANY_CASE] | None = None
    name: Label | None = None
    title: Label | None = None
    format: Annotated[list[Annotated[Literal["png", "pdf", "svg"], ANY_CASE]], one_or_more] = [
        "png"
    ]
    size: Annotated[Pair, BeforeValidator(_split_size), AfterValidator(_checked_size)] | None = None
    width: Annotated[Number, Field(ge=_MIN_INCHES, le=_MAX_INCHES)] | None = None
    math: bool = False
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
    against: CostName | None = None
    loglog: bool = False
    slopes: Annotated[list[Annotated[Number, Field(ge=-20, le=20)]], one_or_more] = []
    best: bool = False
    centre: Annotated[Literal["mean", "median"], ANY_CASE] | None = None
    smooth: Count = 1
    log: bool | None = None
    frames: Annotated[Count, Field(ge=2), at_most(limits.FRAMES)] = 60
    axes: Annotated[list[str], one_or_more] | None = None
    outcome: Annotated[_OutcomeName, ANY_CASE] | None = None
    colour: Annotated[Literal["outcome", "period"], ANY_CASE] = "outcome"
    section: FormulaText | None = None


def read_figure(entry: Entry) -> FigureOptions:
    """Read one figure's options from a mapping, or from the bare name of a kind of figure."""
    if isinstance(entry.value, str):
        entry = Entry({"kind": entry}, entry.location, entry.key)
    return entry.read(FigureOptions)
