"""The top-level keys of a config."""

from typing import Annotated, Any

from pydantic import BeforeValidator, StrictBool, StrictInt, TypeAdapter

from gamecli.config.entries.starts import Ranges
from gamecli.documents.types import Count, Natural, Record, Steps

DEFAULTS = ("alpha", "gamma", "iterations")


def _count_or_truth(text: Any) -> Any:
    """1 is a count, and 0 is none."""
    if str(text).strip().isdecimal():
        return int(text) or False
    try:
        return TypeAdapter(bool).validate_python(text)
    except ValueError:
        raise ValueError("give true for all the exponents, or how many of the largest") from None


class Scalars(Record):
    seed: Natural = 0
    patience: Steps | None = None
    """The most further steps spent on deciding an outcome; at most 20 x iterations by default."""
    record_every: Count = 1
    """Record every n-th iterate. The last one is always kept."""
    region: Ranges = [(-10.0, 10.0)]
    """Where verify looks."""
    scorecard: bool = False
    """In a sweep, score each algorithm on each game, and skip the pairs that do not apply."""
    lyapunov: Annotated[StrictBool | StrictInt, BeforeValidator(_count_or_truth)] = False
    """Lyapunov exponents: true for all of them, or how many of the largest."""


KEYS = (
    "game",
    "algorithm",
    *DEFAULTS,
    "start",
    "sweep",
    "compare",
    "verify",
    "classes",
    "measures",
    "figures",
    *Scalars.model_fields,
)
