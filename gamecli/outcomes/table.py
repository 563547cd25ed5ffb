"""What became of each of a set of lanes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gamecli.labels import Detail, Outcome
from gamecli.numeric import Indices
from gamecli.outcomes.attractors import ARRAY_COLUMNS, Attractors, places_in_cells

PER_LANE = ("outcome", "detail", "step", "attractor")
# NumPy widens what it counts or indexes by to 64 bits, so long arrays go a block at a time.
_BLOCK = 2**20


def count_values(values: NDArray[Any], length: int) -> Indices:
    """How often each of 0 to `length` - 1 occurs. -1 is not counted."""
    counts = np.zeros(length + 1, np.int64)
    for begin in range(0, len(values), _BLOCK):
        counts += np.bincount(values[begin : begin + _BLOCK] + 1, minlength=length + 1)
    return counts[1:]


def renumber(values: NDArray[np.int32], numbers: NDArray[np.int32]) -> NDArray[np.int32]:
    """Replaces each value by its entry in `numbers`, in place."""
    for begin in range(0, len(values), _BLOCK):
        values[begin : begin + _BLOCK] = numbers[values[begin : begin + _BLOCK]]
    return values


@dataclass
class Outcomes:
    outcome: NDArray[np.int8]
    detail: NDArray[np.int8]
    step: NDArray[np.uint32]  # at which the outcome was decided
    attractor: NDArray[np.int32]  # a row of `attractors`, or -1
    attractors: Attractors
    nearing: Attractors  # in a scorecard, the last point of each undecided lane that is closing in
    examples: Attractors  # the first lane of each cell that ran on, and reached no attractor

    @staticmethod
    def undecided(count: int, size: int) -> "Outcomes":
        return Outcomes(
            np.full(count, Outcome.undecided, np.int8),
            np.full(count, Detail.neither, np.int8),
            np.zeros(count, np.uint32),
            np.full(count, -1, np.int32),
            *(Attractors.none(size) for _ in range(3)),
        )

    def settle(self, lanes: Indices, attractors: Attractors, rows: Indices | None = None) -> None:
        """The lanes reached the given rows of `attractors`; by default, a row each."""
        rows = np.arange(len(lanes)) if rows is None else rows
        self.outcome[lanes] = attractors.outcome[rows]
        self.detail[lanes] = Detail.none
        self.attractor[lanes] = rows + len(self.attractors)
        self.attractors = Attractors.joined([self.attractors, attractors])

    def place(self, lanes: Indices | slice, part: "Outcomes") -> None:
        """Takes the outcomes of some of the lanes from `part`."""
        self.outcome[lanes], self.detail[lanes] = part.outcome, part.detail
        self.step[lanes], self.attractor[lanes] = part.step, part._shifted(len(self.attractors))
        self.attractors = Attractors.joined([self.attractors, part.attractors])
        self.nearing = Attractors.joined([self.nearing, part.nearing])
        examples = Attractors.joined([self.examples, part.examples])
        self.examples = examples[np.unique(examples.cell, return_index=True)[1]]

    def group(self) -> "Outcomes":
        """Lists each attractor once, by cell and then from the most reached to the least."""
        same = self.attractors.representatives()
        for name in ARRAY_COLUMNS:  # only some of the rows for one attractor have these
            column, has = getattr(self.attractors, name), self.attractors.has(name)
            givers = np.flatnonzero(has & ~has[same])[::-1]
            column[same[givers]] = column[givers]
        counts = np.bincount(same, self.counts(), len(same))
        order = np.lexsort((-counts, self.attractors.cell))
        order = order[counts[order] > 0]
        rank = np.full(len(same) + 1, -1, np.int32)
        rank[order] = np.arange(len(order))
        renumber(self.attractor, rank[np.append(same, -1)])
        self.attractors = self.attractors[order]
        return self

    def keep_curves(self, count: int, are_clouds_needed: bool) -> "Outcomes":
        """Only for so many of each cell's attractors, once they are grouped. Saddles all stay."""
        table = self.attractors
        is_needed = (table.outcome == Outcome.chaotic) & are_clouds_needed
        is_needed |= table.outcome == Outcome.heteroclinic
        table.curve[(places_in_cells(table.cell) >= count) & ~is_needed] = None
        return self

    def part(self, lanes: slice, first: int, last: int) -> "Outcomes":
        """Some lanes, whose attractors are the rows from `first` up to `last`."""
        attractor = (
            np.maximum(self.attractor[lanes] - np.int32(first), -1)
            if first
            else self.attractor[lanes]
        )
        attractors = self.attractors[first:last]
        return Outcomes(
            self.outcome[lanes],
            self.detail[lanes],
            self.step[lanes],
            attractor,
            attractors,
            self.nearing,
            self.examples,
        )

    def counts(self) -> Indices:
        """How many lanes reached each attractor."""
        return count_values(self.attractor, len(self.attractors))

    def _shifted(self, offset: int) -> NDArray[np.int32]:
        return np.where(self.attractor < 0, self.attractor, self.attractor + offset)
