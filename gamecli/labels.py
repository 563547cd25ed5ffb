"""The outcomes and their details. Stored results hold these numbers, so they never change."""

from enum import IntEnum
from typing import NamedTuple


class Outcome(IntEnum):
    converged = 0
    cycle = 1
    diverged = 2
    failed = 3
    undecided = 4
    chaotic = 5
    torus = 6
    heteroclinic = 7


class Look(NamedTuple):
    colour: str
    marker: str
    is_rare: bool = False  # a scorecard has a column for it only if it occurs


# In the order that tables and legends have them.
LOOKS = {
    Outcome.converged: Look("#009E73", "o"),
    Outcome.cycle: Look("#0072B2", "s"),
    Outcome.chaotic: Look("#882255", "h", is_rare=True),
    Outcome.torus: Look("#56B4E9", "p", is_rare=True),
    Outcome.heteroclinic: Look("#E69F00", "v", is_rare=True),
    Outcome.diverged: Look("#D55E00", "^"),
    Outcome.failed: Look("#222222", "X"),
    Outcome.undecided: Look("#BBBBBB", "."),
}


class Detail(IntEnum):
    none = 0
    # The trend of an undecided run.
    growing = 1
    shrinking = 2
    neither = 3
    # The cause of a failed one.
    domain = 4
    singular = 5
    division = 6
    overflow = 7
    unsettled = 8


TRENDS = (Detail.growing, Detail.shrinking, Detail.neither)
CAUSES = {
    Detail.domain: "a logarithm, root or power outside its domain",
    Detail.singular: "a singular linear system",
    Detail.division: "a division by zero",
    Detail.overflow: "a subexpression overflowed",
    Detail.unsettled: "a search or a solve that did not settle",
}
