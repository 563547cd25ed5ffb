"""Whether a critical point attracts an algorithm, from the Jacobian of its real update.

Where the update branches at the point, as SGA's does, every branch that can be taken nearby counts.
"""

from dataclasses import dataclass
from functools import cached_property

from flint import arb

from gamecli.programs.derivatives import jacobian
from gamecli.programs.graph import substitute, walk
from gamecli.programs.nodes import ZERO, Node
from gamecli.proofs import matrices
from gamecli.proofs.balls import Ball, Enclosure, Values
from gamecli.proofs.critical import CriticalPoint
from gamecli.proofs.maps import Map
from gamecli.proofs.rewriting import difference, knowing, on_branches

_MOST_CASES = 32


def is_stable(point: CriticalPoint, update: Map) -> bool | None:
    """True if every nearby state converges to the point, False if not."""
    local = _Local(point, update)
    if not all(ball.is_finite() for ball in local.nearby):
        return None
    if not local.fixes(update.following):
        # Memory may settle elsewhere than it starts, so only a rule with none is judged by this.
        moves = local.values(list(map(difference, update.following, update.state)))
        return False if not update.first_memory and moves.has_no_zero() else None
    changes = []
    for case in local.cases() or ():
        steps = list(map(difference, case, update.state))
        slopes = local.values([d for row in jacobian(steps, update.state) for d in row] + steps)
        if not (slopes.is_finite and local.fixes(case)):
            return None
        changes.append(matrices.square(slopes.outputs[: -len(steps)]))
    verdict = matrices.attracts(changes, discrete=True) if changes else None
    # Under constraints, a direction that moves away may not be one that a run can take.
    return None if verdict is False and point.held is None and len(changes) > 1 else verdict


@dataclass(frozen=True)
class _Local:
    """The update near the state made of the point and the memory that a run from it starts with."""

    point: CriticalPoint
    update: Map

    @cached_property
    def nearby(self) -> list[Ball]:
        memory = Enclosure(self.point.game.z, self.update.first_memory)(self.point.nearby).outputs
        return [*self.point.nearby, *(ball + arb(0, 2.0**-200) for ball in memory)]

    def values(self, nodes: list[Node]) -> Values:
        return Enclosure(self.update.state, nodes)(self.nearby)

    def vanish(self, nodes: list[Node]) -> bool:
        """Whether the nodes are exactly zero at the state."""
        nodes = on_branches(nodes, self.values(nodes).decided)
        memory = zip(self.update.state[self.update.size :], self.update.first_memory, strict=True)
        nodes = knowing(substitute(nodes, dict(memory)), self.point.facts)
        return all(difference(node, ZERO) is ZERO for node in nodes)

    def fixes(self, following: list[Node]) -> bool:
        return self.vanish([a - b for a, b in zip(following, self.update.state, strict=True)])

    def cases(self) -> list[list[Node]] | None:
        """Smooth maps, of which the update equals one to first order at each nearby state."""
        waiting = [self.update.following]
        smooth: list[list[Node]] = []
        while waiting:
            if len(waiting) + len(smooth) > _MOST_CASES:
                return None
            values = self.values(nodes := waiting.pop())
            if values.decided:
                waiting.append(on_branches(nodes, values.decided))
            elif not values.open:
                smooth.append(nodes)
            elif negligible := self._negligible(nodes, values):
                waiting.append(substitute(nodes, negligible))
            else:
                condition = values.open[0]
                waiting += [on_branches(nodes, {condition: way}) for way in self._ways(condition)]
        return list({tuple(map(id, nodes)): nodes for nodes in smooth}.values())

    def _is_flat(self, node: Node) -> bool:
        """It is smooth, and it vanishes at the state with its gradient."""
        gradient = jacobian([node], self.update.state)[0]
        values = self.values([node, *gradient])
        return values.is_finite and not values.open and self.vanish([node, *gradient])

    def _negligible(self, nodes: list[Node], values: Values) -> dict[Node, Node]:
        """The lesser of a flat and a non-negative quantity, such as SOS's p, is of second order."""
        for node in walk(nodes):
            if node.op == "where" and node.args[0].op == "lt":
                a, b = node.args[1:]
                if node.args[0].args[0] is a and node.args[0].args[1] is b:
                    for flat, other in ((a, b), (b, a)):
                        span = values.ranges.of(other, {})
                        if span and span[0] >= 0 and self._is_flat(flat):
                            return {node: ZERO}
        return {}

    def _ways(self, condition: Node) -> tuple[bool, ...]:
        """A comparison of flat quantities is settled nearby if their difference is definite."""
        if condition.op in ("lt", "le") and self._is_flat(
            gap := condition.args[1] - condition.args[0]
        ):
            rows = jacobian(jacobian([gap], self.update.state)[0], self.update.state)
            curvature = matrices.square(self.values([d for row in rows for d in row]).outputs)
            if matrices.is_positive(curvature):
                return (True,)
            if matrices.is_positive(-curvature):
                return (False,)
        return (True, False)
