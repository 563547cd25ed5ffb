"""A Lyapunov function for a linear method, on every game of a class in any dimension.

A probe is a point at which the step evaluates xi. With g = xi/L and F = (f - f*)/L, every vector
here is a combination of one basis:

- z - z* and the memory, as they were `history` steps ago;
- g at each probe since then, and at each probe of the present step.

V is a quadratic form in all of these but the present step's, plus multiples of F at the past
probes. Once weighted inequalities of the class are subtracted, V must be positive definite, and so
must the decrease: rate^2 V less the next V.

With no rate, the decrease has no term in z - z*. The other basis vectors then tend to 0. So do g at
a probe and that probe's distance from z, and so xi(z) tends to 0.

The proof needs a step that is a linear method, that rests where xi is 0, and that is defined
everywhere, as its first memory is.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamecli.certificates.needs import demand
from gamecli.certificates.numbers import Number, fraction_of
from gamecli.certificates.on_classes.classes import GameClass, Inequality, Losses
from gamecli.certificates.on_classes.first_order import Block, blocks_of, check_defined_on_any_game
from gamecli.certificates.steps import Graph, Settings, Step
from gamecli.exact.fields import Rationals, is_definite, rational, rationals

Numbers: TypeAlias = NDArray[Any]  # fractions in a check, and floats in a search

SOLUTION = -1  # the number of z* among the probes
MOST_HISTORY = 2


class Probe(NamedTuple):
    """A point and g there, each as its weights in the basis."""

    point: Rationals
    answer: Rationals


class Instance(NamedTuple):
    """One of the class's inequalities, between two probes that are numbered in order of time."""

    inequality: Inequality
    a: int
    b: int


class Unknowns(NamedTuple):
    """The parts of a witness."""

    forms: list[Numbers]  # V's matrix, for each block
    loss_weights: Numbers  # of F at each past probe, in V
    decrease_multipliers: Numbers  # of each instance, in the decrease
    positivity_multipliers: Numbers  # of each instance between past probes, in V's positivity


class Remainders(NamedTuple):
    """What is left once the weighted inequalities are taken away."""

    decreases: list[Numbers]  # of the decrease, for each block
    forms: list[Numbers]  # of V, for each block
    loss_weights: Numbers  # of F, which is never negative, in the decrease and then in V


class Problem:
    """The conditions on a Lyapunov function, which are linear in one vector of unknowns."""

    def __init__(self, blocks: Sequence[Block], game_class: GameClass, history: int) -> None:
        states, probes = len(blocks[0].following), len(blocks[0].probes)
        self.blocks, self.history = blocks, history
        self.past_probes = probes * history  # those that V sees
        self.size = states + self.past_probes  # of V's basis
        self.has_losses = game_class.losses is Losses.shared
        self.instances = _instances(game_class, probes * (history + 1))
        self.past_instances = sum(max(x.a, x.b) < self.past_probes for x in self.instances)

        # For each block: V's basis one step later, the probes, and each instance as a form.
        self.next_bases: list[Numbers] = []
        self.probes: list[list[Probe]] = []
        self.instance_forms: list[Numbers] = []
        for block in blocks:
            following, points = _unrolled(block, history, game_class.L)
            self.next_bases.append(following)
            self.probes.append(points)
            self.instance_forms.append(
                np.array([_form(game_class, x, points) for x in self.instances])
            )
        # And the multiples of F at each probe, in each instance.
        one = np.eye(len(points), dtype=object)[:, :-1]
        self.loss_table: Numbers = np.array(
            [
                rational(game_class.weights(x.inequality).bregman) * (one[x.a] - one[x.b])
                for x in self.instances
            ]
        )

        entries = len(blocks) * self.size * (self.size + 1) // 2
        values = self.past_probes if self.has_losses else 0
        # Where each of the four parts of the unknowns ends.
        self.ends = np.cumsum([entries, values, len(self.instances), self.past_instances])

    def in_floats(self) -> "Problem":
        other = copy.copy(self)
        other.next_bases = [matrix.astype(float) for matrix in self.next_bases]
        other.instance_forms = [table.astype(float) for table in self.instance_forms]
        other.loss_table = self.loss_table.astype(float)
        return other

    def split(self, unknowns: Numbers) -> Unknowns:
        """Cut the unknowns into their parts, along their last axis."""
        entries, *weights = np.split(unknowns, self.ends[:-1], axis=-1)
        place = np.zeros((self.size, self.size), int)
        place[np.triu_indices(self.size)] = range(self.size * (self.size + 1) // 2)
        triangles = np.split(entries, len(self.blocks), axis=-1)
        return Unknowns([upper[..., np.maximum(place, place.T)] for upper in triangles], *weights)

    def remainders(self, unknowns: Numbers, rate: Fraction | float) -> Remainders:
        parts, size, past = self.split(unknowns), self.size, self.past_probes
        factor = rational(rate * rate) if unknowns.dtype == object else float(rate * rate)
        decreases, forms = [], []
        for form, following, table in zip(
            parts.forms, self.next_bases, self.instance_forms, strict=True
        ):
            decrease = -following.T @ form @ following - np.tensordot(
                parts.decrease_multipliers, table, 1
            )
            decrease[..., :size, :size] += factor * form
            decreases.append(decrease)
            past_forms = table[: self.past_instances, :size, :size]
            forms.append(form - np.tensordot(parts.positivity_multipliers, past_forms, 1))
        if not self.has_losses:
            return Remainders(decreases, forms, parts.loss_weights)
        in_decrease = -parts.decrease_multipliers @ self.loss_table
        in_decrease[..., :past] += factor * parts.loss_weights
        in_decrease[..., in_decrease.shape[-1] - past :] -= parts.loss_weights
        in_v = (
            parts.loss_weights
            - parts.positivity_multipliers @ self.loss_table[: self.past_instances, :past]
        )
        return Remainders(decreases, forms, np.concatenate([in_decrease, in_v], axis=-1))

    def is_solved_by(self, unknowns: Rationals, rate: Fraction | None) -> bool:
        if unknowns.shape != (self.ends[-1],) or not (rate is None or 0 < rate < 1):
            return False
        decreases, forms, values = self.remainders(unknowns, rate or 1)
        if rate is None:
            if any(any(decrease[0]) for decrease in decreases):
                return False
            decreases = [decrease[1:, 1:] for decrease in decreases]
        weights = [*unknowns[self.ends[1] :], *values]
        return all(x >= 0 for x in weights) and all(map(is_definite, [*decreases, *forms]))


@dataclass(frozen=True)
class LyapunovProof:
    """The witness of a theorem. Its step is traced on two players of equal size."""

    step: Graph
    history: int
    unknowns: list[Number]

    def problem(self, settings: Settings, game_class: GameClass) -> Problem:
        """Return the conditions that the unknowns must meet, once the step meets its needs."""
        demand(game_class.losses in (Losses.any, Losses.shared), "the proof is of the wrong kind")
        demand(0 <= self.history <= MOST_HISTORY, "the proof's history is out of range")
        step = Step.read(self.step, settings)
        blocks = blocks_of(step, step.size // 2)
        check_defined_on_any_game(step)
        return Problem(blocks, game_class, self.history)

    @property
    def exact_unknowns(self) -> Rationals:
        return rationals([*map(fraction_of, self.unknowns)])

    def check(self, settings: Settings, game_class: GameClass, rate: Fraction | None) -> None:
        """Demand that the step converges on the class, at the rate if one is given."""
        demand(
            self.problem(settings, game_class).is_solved_by(self.exact_unknowns, rate),
            "the Lyapunov function is not shown to fall",
        )


def _instances(game_class: GameClass, probes: int) -> list[Instance]:
    """Return every inequality between two probes or z*, in the order of a witness's weights."""
    found = []
    for later in range(probes):
        for earlier in range(SOLUTION, later):
            for inequality in game_class.definition.inequalities:
                if earlier == SOLUTION or not inequality.is_at_solution:
                    found.append(Instance(inequality, later, earlier))
                # Only an inequality with a Bregman term changes when a and b are swapped.
                if "bregman" in inequality.text:
                    found.append(Instance(inequality, earlier, later))
    return found


def _form(game_class: GameClass, instance: Instance, probes: list[Probe]) -> Rationals:
    """Return an instance, divided by L and without its multiples of F, as a quadratic form."""
    dz_dz, dxi_dz, dxi_dxi, bregman = map(rational, game_class.weights(instance.inequality))
    a, b, L = probes[instance.a], probes[instance.b], rational(game_class.L)
    dz, dg = a.point - b.point, a.answer - b.answer
    form = dz_dz / L * _product(dz, dz) + dxi_dz * _product(dg, dz) + dxi_dxi * L * _product(dg, dg)
    return np.asarray(form - bregman * _product(b.answer, dz))


def _product(u: Rationals, v: Rationals) -> Rationals:
    return np.asarray((np.outer(u, v) + np.outer(v, u)) / 2)


def _unrolled(block: Block, history: int, L: Fraction) -> tuple[Rationals, list[Probe]]:
    """Return V's basis one step later, and the probes, of which z* is the last."""
    states, count, rest = len(block.following), len(block.probes), block.rest()
    basis = rationals(np.eye(states + count * (history + 1), dtype=int).tolist())
    # The memory is measured from its rest at z, so that only the first vector sees z*.
    along = np.r_[0, rest[1:]]
    state = basis[:states] + np.outer(along, basis[0])
    probes: list[Probe] = []
    for step, answers in enumerate(np.split(basis[states:], history + 1)):
        known = np.vstack([state, answers * rationals(L)])
        probes += map(Probe, block.probes @ known, answers)
        state = block.following @ known
        if step == 0:
            following = np.vstack([state - np.outer(along, state[0]), basis[states + count :]])
    return following, [*probes, Probe(0 * basis[0], 0 * basis[0])]
