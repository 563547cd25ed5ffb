"""The result of one check of a paper's claim."""

from dataclasses import dataclass
from enum import StrEnum


class Method(StrEnum):
    """The kinds of evidence for a finding, from the weakest to the strongest."""

    NUMERICAL = "numerical"  # measured from runs in floating point
    INTERVAL = "interval"  # proved in interval arithmetic
    EXACT = "exact"  # proved in exact arithmetic


@dataclass(frozen=True)
class Finding:
    """The result of one check: proved, refuted with a witness, or neither."""

    holds: bool | None  # None if the check was neither proved nor refuted
    method: Method
    note: str  # what was shown, or the witness against it
