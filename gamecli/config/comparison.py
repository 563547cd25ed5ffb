"""The `compare` entry of a config."""

from typing import Annotated, Any

from gamecli import limits
from gamecli.documents.types import Count, Label, Number, Record, at_most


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
