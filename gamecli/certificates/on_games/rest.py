"""A step beside a critical point: whether it is defined there, jumps there, and rests there."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from flint import arb

from gamecli.certificates.maps import Map
from gamecli.certificates.needs import demand
from gamecli.certificates.on_games.points import Point
from gamecli.certificates.steps import Step
from gamecli.exact.balls import Ball, Enclosure, Values, settled
from gamecli.exact.continuity import jump_conditions
from gamecli.exact.rational import vanishes_at
from gamecli.exact.rewriting import difference, knowing, on_branches
from gamecli.programs.ir.graph import substitute
from gamecli.programs.ir.nodes import ZERO, Node

_MOST_CONDITIONS = 5  # that are taken both ways; each doubles the work


def all_branches(nodes: list[Node], conditions: Sequence[Node]) -> list[list[Node]]:
    """Return the distinct formulas that the nodes have as the first few conditions go each way."""
    conditions = conditions[:_MOST_CONDITIONS]
    truths = itertools.product((True, False), repeat=len(conditions))
    branches = (on_branches(nodes, dict(zip(conditions, row, strict=True))) for row in truths)
    return list({tuple(map(id, branch)): branch for branch in branches}.values())


@dataclass(frozen=True)
class RestState:
    """The state made of a critical point and of the memory that a run from it starts with."""

    point: Point
    step: Step

    @cached_property
    def update(self) -> Map:
        """The step on the point's game, with a projection that suits the point's face."""
        return Map.of(self.step, self.point.game, self.point.project)

    @cached_property
    def box(self) -> list[Ball]:
        """A tiny box with the state in its interior."""
        memory = Enclosure(self.update.iterate, self.update.first_memory)(self.point.nearby)
        return [*self.point.nearby, *(ball + arb(0, 2.0**-200) for ball in memory.outputs)]

    def values(self, nodes: list[Node]) -> Values:
        """Enclose functions of the state on that box."""
        return Enclosure(self.update.state, nodes)(self.box)

    def jumps_of(self, nodes: list[Node]) -> list[Node]:
        """Return the conditions on which the nodes may jump at the state itself."""
        undecided = set(self.values(nodes).open)
        return [c for c in jump_conditions(nodes) if c in undecided] if undecided else []

    @cached_property
    def branches(self) -> list[list[Node]]:
        """The step's formula on each side of any jumps at the state. Kinks stay in them."""
        return all_branches(self.update.following, self.jumps_of(self.update.following))

    def coverings(self) -> Iterator[list[list[Node]]]:
        """Yield lists of formulas that fix the state. At each state the step equals one of a list.

        The first list is `branches`. The second is split at the kinks too, which balls find easier.
        """
        yield self.branches
        following = self.update.following
        finer = all_branches(following, self.values(following).open)
        if len(finer) > len(self.branches) and all(map(self._is_continuous_rest, finer)):
            yield finer

    def _is_continuous_rest(self, formula: list[Node]) -> bool:
        is_continuous = self.values(formula).is_finite and not self.jumps_of(formula)
        return is_continuous and self.is_fixed_by(formula)

    def vanish(self, nodes: list[Node]) -> bool:
        """Return True only if the nodes, which must be defined there, are zero at the state."""
        update, point = self.update, self.point
        first = dict(zip(update.memory, update.first_memory, strict=True))
        if point.exact:
            return vanishes_at(
                settled(substitute(nodes, first), update.iterate, point.balls), point.values
            )
        nodes = substitute(on_branches(nodes, self.values(nodes).decided), first)
        return all(difference(node, ZERO) is ZERO for node in knowing(nodes, point.facts))

    def is_fixed_by(self, following: list[Node]) -> bool:
        """Return True only if one formula of the step keeps the state exactly."""
        return self.vanish([a - b for a, b in zip(following, self.update.state, strict=True)])

    @cached_property
    def is_fixed(self) -> bool:
        """Whether the step is shown to keep the state itself, whatever it does beside it."""
        return self.is_fixed_by(self.update.following) or self.point.is_rest_of(self.step)

    @cached_property
    def is_continuous(self) -> bool:
        """Whether the step is shown to be continuous at a state that it keeps.

        That is so if it has no jump there, or if each side of every jump keeps the state too.
        """
        has_jumps = self.jumps_of(self.update.following)
        return not has_jumps or all(map(self._is_continuous_rest, self.branches))

    @cached_property
    def first_memories(self) -> list[list[Node]]:
        """The first memory's formula on each side of any jumps at the point."""
        return all_branches(self.update.first_memory, self.jumps_of(self.update.first_memory))

    def first_coverings(self) -> Iterator[list[list[Node]]]:
        """Yield lists of formulas for the first memory, as `coverings` does for the step."""
        yield self.first_memories
        first = self.update.first_memory
        finer = all_branches(first, self.values(first).open)
        if len(finer) > len(self.first_memories) and all(map(self._is_first_memory, finer)):
            yield finer

    def _is_first_memory(self, formula: list[Node]) -> bool:
        """Return True only if a formula is continuous at the point, and gives the memory there."""
        gaps = [a - b for a, b in zip(formula, self.update.first_memory, strict=True)]
        return self.values(formula).is_finite and not self.jumps_of(formula) and self.vanish(gaps)

    def check_defined(self) -> None:
        """Demand that starts beside the point lead to states beside this one, and can step."""
        demand(
            self.update.defined_starts.contains(self.point.nearby)
            and all(ball.is_finite() for ball in self.box),
            "its first memory is not shown to be defined beside the point",
        )
        demand(
            not self.jumps_of(self.update.first_memory)
            or all(map(self._is_first_memory, self.first_memories)),
            "its first memory may jump at the point",
        )
        demand(
            self.update.defined_states.contains(self.box),
            "its step is not shown to be defined beside the point",
        )

    def check_rest(self) -> None:
        """Demand that the step is defined beside the state, keeps it, and is continuous at it."""
        self.check_defined()
        demand(self.is_fixed, "it is not shown to rest at the point")
        demand(self.is_continuous, "its step may jump at the point")
