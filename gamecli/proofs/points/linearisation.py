"""A rule's step near a rest state, as smooth cases that equal it to first order."""

from typing import NamedTuple

from flint import arb, arb_mat

from gamecli.certificates.needs import demand
from gamecli.certificates.on_games.rest import RestState
from gamecli.exact import matrices
from gamecli.exact.balls import EnclosedValues, Enclosure
from gamecli.exact.matrices import Matrix
from gamecli.exact.rewriting import restrict_to_branches
from gamecli.programs.ir.graph import depends_on, substitute, walk
from gamecli.programs.ir.nodes import CONDITIONS, ONE, ZERO, Node, symbol
from gamecli.programs.ir.op import Op
from gamecli.programs.passes.derivatives import directional_derivatives, flat_jacobian, jacobian

_MAX_CASES = 32  # A step with more cases than this at the rest state is not analysed.
_SMALL = symbol("small")  # This stands in for a quantity that is nearly zero.


class StepCase(NamedTuple):
    """One formula of a piecewise step, and the directions from the rest state that may take it."""

    next_state: list[Node]
    # The formula is taken only at offsets u with u^T Q u about 0 or more, for each of these Q.
    walls: list[Matrix]

    @property
    def formula_key(self) -> tuple[int, ...]:
        """A key that two cases share just if they have the same formula for the next state.

        Equal expressions are always the same object, so their ids are enough.
        """
        return tuple(map(id, self.next_state))


class LinearisedStep(RestState):
    """A rule's step near a rest state, to first order."""

    def first_state_directions(self, start_directions: Matrix | None) -> Matrix | None:
        """Return columns that span the first states of runs that start in the given directions.

        A first state is a start together with the memory that the rule gives it. The columns are
        the first state's Jacobian in the start, at the critical point, times `start_directions`.
        The result is None if there are no directions, or if that memory is not shown to be smooth
        at the point.
        """
        z = self.update.iterate
        partials = self.enclose(flat_jacobian([*z, *self.update.first_memory], z))
        if start_directions is None or partials.undecided_conditions or not partials.is_finite:
            return None
        if self.enclose(self.update.first_memory).undecided_conditions:
            return None
        return arb_mat(len(self.update.state), len(z), partials.outputs) * start_directions

    def smooth_cases(self) -> list[StepCase]:
        """Return smooth formulas, one of which equals the step to first order at each nearby state.

        A branch's condition that has one truth value near the rest state is removed, and so is a
        min(a, b) that is 0 to first order. Any other condition splits a case in two. A case's
        `walls` are matrices Q such that it applies only at offsets u with u^T Q u about 0 or more.
        Raise `NotShown` if there are too many cases.
        """
        waiting = [StepCase(self.update.next_state, walls=[])]
        smooth: list[StepCase] = []
        while waiting:
            demand(
                len(waiting) + len(smooth) <= _MAX_CASES,
                f"its step has over {_MAX_CASES} branches at the point",
            )
            case = waiting.pop()
            next_state, walls = case
            values = self.enclose(next_state)
            if values.decided_conditions:
                waiting.append(
                    StepCase(restrict_to_branches(next_state, values.decided_conditions), walls)
                )
                continue
            if not values.undecided_conditions:
                smooth.append(case)
                continue
            negligible = self._negligible_minimum(next_state, values)
            if negligible is not None:
                waiting.append(StepCase(substitute(next_state, {negligible: ZERO}), walls))
                continue
            condition = values.undecided_conditions[0]
            for truth, new_walls in self._possible_truths(condition).items():
                formula = restrict_to_branches(next_state, {condition: truth})
                waiting.append(StepCase(formula, [*walls, *new_walls]))
        return smooth

    def _vanishes_to_second_order(self, node: Node) -> bool:
        """Return True only if an expression is smooth, and it and its gradient are 0 at rest."""
        gradient = jacobian([node], self.update.state)[0]
        values = self.enclose([node, *gradient])
        return (
            values.is_finite
            and not values.undecided_conditions
            and self.vanish_at_state([node, *gradient])
        )

    def _negligible_minimum(self, next_state: list[Node], values: EnclosedValues) -> Node | None:
        """Return a min(a, b) in the step that can be replaced by 0 to first order, if there is one.

        One argument must vanish to second order at the rest state and the other be nonnegative, so
        that the minimum is no larger in size than the first. The step must also be smooth in the
        minimum. The weight p of Stable Opponent Shaping is such a minimum. `values` encloses the
        step's nodes near the rest state.
        """
        for node in walk(next_state):
            if not _is_minimum(node):
                continue
            a, b = node.args[1:]  # A minimum is stored as where(condition, a, b).
            for small, other in ((a, b), (b, a)):
                other_range = values.ranges.range_of(other, {})
                if (
                    other_range
                    and other_range[0] >= 0
                    and self._vanishes_to_second_order(small)
                    and self._is_smooth_in(next_state, node)
                ):
                    return node
        return None

    def _is_smooth_in(self, nodes: list[Node], quantity: Node) -> bool:
        """Return True only if expressions are smooth in a subexpression, where that is about 0.

        No branch's condition may depend on the subexpression `quantity`, and the derivatives by it
        must be bounded near the rest state. An expression that takes its square root would fail,
        for example.
        """
        nodes = substitute(nodes, {quantity: _SMALL})
        conditions = [node for node in walk(nodes) if node.op in CONDITIONS]
        if depends_on(conditions, _SMALL):
            return False
        derivatives = Enclosure(
            [*self.update.state, _SMALL], directional_derivatives(nodes, {_SMALL: ONE})
        )
        # The ball of radius 2^-100 stands for the quantity's values near 0.
        return derivatives([*self.box, arb(0, 2.0**-100)]).is_finite

    def _possible_truths(self, condition: Node) -> dict[bool, list[Matrix]]:
        """Return the truth values that a branch's condition may have near the rest state.

        Each value maps to a list of matrices Q. The value can occur at a small offset u from the
        rest state only if each u^T Q u is about 0 or more. If a comparison's two sides agree to
        first order, Q is the Hessian of right side minus left for True, and minus that for False. A
        value whose Q is negative definite cannot occur, and is left out. For any other condition
        both lists are empty, which rules out no offset.
        """
        if condition.op not in (Op.LT, Op.LE):
            return {True: [], False: []}
        gap = condition.args[1] - condition.args[0]
        if not self._vanishes_to_second_order(gap):
            return {True: [], False: []}
        second_partials = flat_jacobian(flat_jacobian([gap], self.update.state), self.update.state)
        Q = matrices.square_matrix(self.enclose(second_partials).outputs)
        walls = {True: Q, False: -Q}
        return {
            truth: [wall]
            for truth, wall in walls.items()
            if not matrices.is_positive_definite(-wall)
        }


def _is_minimum(node: Node) -> bool:
    """Return whether a node is `where(a < b, a, b)`, which is how proofs read min(a, b)."""
    if node.op != Op.WHERE:
        return False
    condition, a, b = node.args
    return condition.op == Op.LT and condition.args[0] is a and condition.args[1] is b
