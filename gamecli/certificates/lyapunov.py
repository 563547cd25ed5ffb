"""A Lyapunov function for a linear method, on every game of a class in any dimension.

Vectors are combinations of a basis: z - z* and the rest of the state, `history` steps ago, and the
answers of xi/L since then and in the present step. V is a quadratic form in all but the last step's
answers, plus multiples of f - f* at those probes. After the class's inequalities are taken away
with their weights, V must be positive definite, and so must rate^2 V less the next V.

With no rate, that decrease need not see z - z*. All the answers are then square-summable, and z is
as near to a probe as they are small, so xi(z) tends to 0.
"""

import copy
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gamecli.certificates.classes import Class
from gamecli.certificates.first_order import Block
from gamecli.exact.fields import Rationals, is_definite, rationals


class Inequality(NamedTuple):
    name: str
    points: tuple[int, int]  # probes in order of time; -1 is z*


class Unknowns(NamedTuple):
    forms: list[Any]  # for each block
    values: Any  # the weights of f - f*
    falling: Any  # of the inequalities, in the decrease
    positive: Any  # and of the earlier ones, in V's positivity


class Conditions(NamedTuple):
    decreases: list[Any]
    forms: list[Any]
    leftovers: Any  # multiples of f - f*, which is never negative


class Problem:
    def __init__(self, blocks: Sequence[Block], own: Class, history: int) -> None:
        states, probes = len(blocks[0].following), len(blocks[0].probes)
        self.early, self.size = probes * history, states + probes * history
        self.has_values = own.name == "strongly_convex"
        self.nexts, tables = [], []
        for block in blocks:
            following, points = _unrolled(block, history, own.L)
            pairs = itertools.combinations(range(len(points) - 2, -2, -1), 2)
            found = {
                Inequality(name, (i, j)): pair
                for i, j in sorted(pairs)
                for name, pair in own.inequalities(points[i], points[j], j < 0).items()
            }
            self.nexts.append(following)
            tables.append(np.array([form for form, _ in found.values()]))
        self.inequalities, self.tables = list(found), tables
        one = np.eye(len(points), dtype=object)[:, :-1]
        self.values = np.array([c * (one[i] - one[j]) for (_, (i, j)), (_, c) in found.items()])
        self.earlier = sum(own.points[0] < self.early for own in self.inequalities)
        entries = len(blocks) * self.size * (self.size + 1) // 2
        self.ends = np.cumsum([entries, self.early * self.has_values, len(found), self.earlier])

    def in_floats(self) -> "Problem":
        other = copy.copy(self)
        other.nexts, other.tables = (
            [a.astype(float) for a in own] for own in (self.nexts, self.tables)
        )
        other.values = self.values.astype(float)
        return other

    def split(self, x: Any) -> Unknowns:
        """Along its last axis."""
        entries, *weights = np.split(x, self.ends[:-1], axis=-1)
        place = np.zeros((self.size, self.size), int)
        place[np.triu_indices(self.size)] = range(self.size * (self.size + 1) // 2)
        each = np.split(entries, len(self.nexts), axis=-1)
        return Unknowns([own[..., np.maximum(place, place.T)] for own in each], *weights)

    def conditions(self, x: Any, rate: Any) -> Conditions:
        """They are linear in x."""
        own, size = self.split(x), self.size
        decreases, forms = [], []
        for form, following, table in zip(own.forms, self.nexts, self.tables, strict=True):
            decrease = -following.T @ form @ following - np.tensordot(own.falling, table, 1)
            decrease[..., :size, :size] += rate * rate * form
            decreases.append(decrease)
            forms.append(form - np.tensordot(own.positive, table[: self.earlier, :size, :size], 1))
        if not self.has_values:
            return Conditions(decreases, forms, own.values)
        falling = -own.falling @ self.values
        falling[..., : self.early] += rate * rate * own.values
        falling[..., falling.shape[-1] - self.early :] -= own.values
        positive = own.values - own.positive @ self.values[: self.earlier, : self.early]
        return Conditions(decreases, forms, np.concatenate([falling, positive], axis=-1))

    def is_solved_by(self, x: Rationals, rate: Any | None) -> bool:
        if x.shape != (self.ends[-1],) or not (rate is None or 0 < rate < 1):
            return False
        decreases, forms, leftovers = self.conditions(x, 1 if rate is None else rate)
        if rate is None:
            if any(any(own[0]) for own in decreases):
                return False
            decreases = [own[1:, 1:] for own in decreases]
        signs = [*x[self.ends[1] :], *leftovers]
        return all(own >= 0 for own in signs) and all(map(is_definite, [*decreases, *forms]))


def _unrolled(block: Block, history: int, L: Any) -> tuple[Rationals, list[Any]]:
    """V's basis one step later; and each probe with its answer, then z* with its own."""
    states, probes, rest = len(block.following), len(block.probes), block.rest()
    basis = rationals(np.eye(states + probes * (history + 1), dtype=int).tolist())
    # The memory is measured from its rest at z, so that only the first vector sees z*.
    along = np.r_[0, rest[1:]]
    state, points = basis[:states] + np.outer(along, basis[0]), list[Any]()
    for step, answers in enumerate(np.split(basis[states:], history + 1)):
        known = np.vstack([state, answers * rationals(L)])
        points += zip(block.probes @ known, answers, strict=True)
        state = block.following @ known
        if not step:
            following = np.vstack([state - np.outer(along, state[0]), basis[states + probes :]])
    return following, [*points, (0 * basis[0], 0 * basis[0])]
