"""Whether a critical point attracts an algorithm, from the Jacobian of its real update.

Where the update branches at the point, as SGA's does, every branch that can be taken nearby counts.
"""

from typing import NamedTuple

from flint import arb, arb_mat

from gamecli.certificates.needs import NotShown, demand
from gamecli.certificates.on_games.rest import RestState
from gamecli.certificates.steps import Step
from gamecli.exact import matrices
from gamecli.exact.balls import Enclosure, Values
from gamecli.exact.rewriting import difference, on_branches
from gamecli.programs.ir.graph import depends_on, substitute, walk
from gamecli.programs.ir.nodes import CONDITIONS, ONE, ZERO, Node, symbol
from gamecli.programs.ir.op import Op
from gamecli.programs.passes.derivatives import forward, jacobian, partials_of
from gamecli.proofs.forms import attracts, attracts_on_cones
from gamecli.proofs.points.critical import CriticalPoint

_MOST_CASES = 32
_SMALL = symbol("small")


def is_stable(point: CriticalPoint, step: Step) -> bool:
    """Return True if every nearby state converges to the point, False if runs beside it leave.

    It raises `NotShown` if neither is proved.
    """
    local = _Local(point, step)
    update = local.update
    local.check_defined()
    if not local.is_fixed:
        # Memory may settle elsewhere than it starts, so only a rule with none is judged by this.
        moves = local.values(list(map(difference, update.following, update.state)))
        demand(
            not update.first_memory and moves.has_no_zero(), "it is not shown to rest at the point"
        )
        return False
    cases, changes = local.cases(), {}
    for key, case in {tuple(map(id, case.nodes)): case for case in cases}.items():
        steps = list(map(difference, case.nodes, update.state))
        slopes = local.values(partials_of(steps, update.state) + steps)
        demand(slopes.is_finite, "its step is not differentiable at the point")
        demand(
            local.is_continuous or local.is_fixed_by(case.nodes), "its step may jump at the point"
        )
        changes[key] = matrices.square(slopes.outputs[: -len(steps)])
    starts, distinct = local.starts(point.directions), list(changes.values())
    verdict = attracts(distinct, discrete=True, starts=starts)
    if verdict is None:
        each = [changes[tuple(map(id, case.nodes))] for case in cases]
        verdict = _attracts_in_even_units(each, [case.cones for case in cases], starts)
    if verdict is None:
        raise NotShown("no quadratic form decides it, as when its Jacobian is neutral")
    demand(
        verdict or (starts is not None and _memory_follows(distinct, update.size)),
        "some states leave, but runs from beside the point are not shown to",
    )
    return verdict


def _attracts_in_even_units(
    changes: list[matrices.Matrix],
    cones: list[list[matrices.Matrix]],
    starts: matrices.Matrix | None,
) -> bool | None:
    """Look harder for a form, in units that make the search the same however z is scaled."""
    from scipy.linalg import matrix_balance  # importing it takes a while

    scaling = matrix_balance(sum(map(matrices.sizes, changes)), permute=False)[1]
    units = arb_mat(scaling.tolist())
    back = matrices.inverse(units)
    changes = [back * change * units for change in changes]
    cones = [[units * form * units for form in forms] for forms in cones]
    starts = None if starts is None else back * starts
    verdict = attracts(changes, discrete=True, starts=starts)
    return attracts_on_cones(changes, cones, starts) if verdict is None else verdict


def _memory_follows(changes: list[matrices.Matrix], size: int) -> bool:
    """Return whether growth in the memory must show in z. For AdaGrad, it need not.

    The memory must fade while z is held, or else move the next z.
    """
    iterate, memory = slice(size), slice(size, None)
    if changes[0].nrows() == size:
        return True
    pushes = (matrices.block(change, iterate, memory) for change in changes)
    return all(matrices.is_positive(push.transpose() * push) for push in pushes) or bool(
        attracts([matrices.block(c, memory, memory) for c in changes], discrete=True)
    )


class _Case(NamedTuple):
    nodes: list[Node]
    cones: list[matrices.Matrix]  # it is taken only where each of these forms is about 0 or more


class _Local(RestState):
    """The step beside a rest state, to first order."""

    def starts(self, directions: matrices.Matrix | None) -> matrices.Matrix | None:
        """Return columns that span the first states of runs that start in these directions."""
        z = self.update.iterate
        first = self.values(partials_of([*z, *self.update.first_memory], z))
        if directions is None or first.open or not first.is_finite:
            return None
        if self.values(self.update.first_memory).open:
            return None
        return arb_mat(len(self.update.state), len(z), first.outputs) * directions

    def cases(self) -> list[_Case]:
        """Return smooth maps, one of which equals the step to first order at each nearby state."""
        waiting, smooth = [_Case(self.update.following, [])], list[_Case]()
        while waiting:
            demand(
                len(waiting) + len(smooth) <= _MOST_CASES,
                f"its step has over {_MOST_CASES} branches at the point",
            )
            nodes, cones = case = waiting.pop()
            values = self.values(nodes)
            if values.decided:
                waiting.append(_Case(on_branches(nodes, values.decided), cones))
            elif not values.open:
                smooth.append(case)
            elif negligible := self._negligible(nodes, values):
                waiting.append(_Case(substitute(nodes, negligible), cones))
            else:
                for way, cone in self._ways(condition := values.open[0]).items():
                    waiting.append(_Case(on_branches(nodes, {condition: way}), [*cones, *cone]))
        return smooth

    def _is_flat(self, node: Node) -> bool:
        """Return whether a node is smooth, and vanishes at the state with its gradient."""
        gradient = jacobian([node], self.update.state)[0]
        values = self.values([node, *gradient])
        return values.is_finite and not values.open and self.vanish([node, *gradient])

    def _negligible(self, nodes: list[Node], values: Values) -> dict[Node, Node]:
        """Return a substitution of 0 for a min(a, b) that is of second order, as SOS's p is."""
        for node in walk(nodes):
            if node.op == Op.WHERE and node.args[0].op == Op.LT:
                a, b = node.args[1:]
                if node.args[0].args[0] is a and node.args[0].args[1] is b:
                    for flat, other in ((a, b), (b, a)):
                        span = values.ranges.of(other, {})
                        if (
                            span
                            and span[0] >= 0
                            and self._is_flat(flat)
                            and self._stays_small(nodes, node)
                        ):
                            return {node: ZERO}
        return {}

    def _stays_small(self, nodes: list[Node], small: Node) -> bool:
        """Return whether the nodes are smooth in a small quantity. Its square root is not."""
        nodes = substitute(nodes, {small: _SMALL})
        if depends_on([node for node in walk(nodes) if node.op in CONDITIONS], _SMALL):
            return False
        slopes = Enclosure([*self.update.state, _SMALL], forward(nodes, {_SMALL: ONE}))
        return slopes([*self.box, arb(0, 2.0**-100)]).is_finite

    def _ways(self, condition: Node) -> dict[bool, list[matrices.Matrix]]:
        """Return each outcome that a condition may have beside the state, with its cone.

        To leading order, flat quantities compare by the sign of a quadratic form.
        """
        gap = condition.args[1] - condition.args[0] if condition.op in (Op.LT, Op.LE) else None
        if gap is None or not self._is_flat(gap):
            return {True: [], False: []}
        curvature = partials_of(partials_of([gap], self.update.state), self.update.state)
        form = matrices.square(self.values(curvature).outputs)
        ways = {True: form, False: -form}
        return {way: [own] for way, own in ways.items() if not matrices.is_positive(-own)}
