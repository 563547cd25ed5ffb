"""What became of each of a set of lanes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gamecli.outcomes.attractors import Attractors, Indices
from gamecli.outcomes.labels import Detail, Outcome


@dataclass
class Fates:
    outcome: NDArray[np.int8]
    detail: NDArray[np.int8]
    step: NDArray[np.uint32]  # at which the outcome was decided
    attractor: NDArray[np.int32]  # a row of `attractors`, or -1
    attractors: Attractors

    @staticmethod
    def undecided(count: int, size: int) -> "Fates":
        return Fates(
            np.full(count, Outcome.undecided, np.int8),
            np.full(count, Detail.neither, np.int8),
            np.zeros(count, np.uint32),
            np.full(count, -1, np.int32),
            Attractors.none(size),
        )

    @staticmethod
    def joined(parts: Sequence["Fates"]) -> "Fates":
        offsets = np.cumsum([0, *(len(part.attractors) for part in parts)], dtype=np.int32)
        return Fates(
            np.concatenate([part.outcome for part in parts]),
            np.concatenate([part.detail for part in parts]),
            np.concatenate([part.step for part in parts]),
            np.concatenate([p._shifted(offset) for p, offset in zip(parts, offsets, strict=False)]),
            Attractors.joined([part.attractors for part in parts]),
        )

    def settle(self, lanes: Indices, attractors: Attractors, rows: Indices | None = None) -> None:
        """The lanes reached the given rows of `attractors`; by default, a row each."""
        rows = np.arange(len(lanes)) if rows is None else rows
        self.outcome[lanes] = np.where(attractors.is_cycle, Outcome.cycle, Outcome.converged)[rows]
        self.detail[lanes] = Detail.none
        self.attractor[lanes] = rows + len(self.attractors)
        self.attractors = Attractors.joined([self.attractors, attractors])

    def place(self, lanes: Indices, part: "Fates") -> None:
        """Takes the fates of some of the lanes from `part`."""
        self.outcome[lanes], self.detail[lanes] = part.outcome, part.detail
        self.step[lanes], self.attractor[lanes] = part.step, part._shifted(len(self.attractors))
        self.attractors = Attractors.joined([self.attractors, part.attractors])

    def grouped(self) -> "Fates":
        """With each attractor once, by cell and then from the most reached to the least."""
        same = self.attractors.representatives()
        counts = np.bincount(same, self.counts(), len(same))
        order = np.lexsort((-counts, self.attractors.cell))
        order = order[counts[order] > 0]
        rank = np.full(len(same) + 1, -1, np.int32)
        rank[order] = np.arange(len(order))
        renumbered = rank[np.append(same, -1)][self.attractor]
        return Fates(self.outcome, self.detail, self.step, renumbered, self.attractors[order])

    def part(self, lanes: slice, first: int, last: int) -> "Fates":
        """Some lanes, whose attractors are the rows from `first` up to `last`."""
        attractor = np.maximum(self.attractor[lanes] - np.int32(first), -1)
        attractors = self.attractors[np.arange(first, last)]
        return Fates(
            self.outcome[lanes], self.detail[lanes], self.step[lanes], attractor, attractors
        )

    def counts(self) -> Indices:
        """How many lanes reached each attractor."""
        return np.bincount(self.attractor + 1, minlength=len(self.attractors) + 1)[1:]

    def _shifted(self, offset: int) -> NDArray[np.int32]:
        return np.where(self.attractor < 0, self.attractor, self.attractor + offset)
