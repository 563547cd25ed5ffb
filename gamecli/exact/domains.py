"""Where a graph is defined: reading off its domain, and showing that a set lies in the domain.

Simplifying forgets the domain: 0 * log(x) becomes 0, and exp(log(x)) becomes x. So the conditions
are read from a graph before it is simplified, and a proof shows them on its region separately.
"""

import functools
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from flint import arb_mat

from gamecli.exact import matrices
from gamecli.exact.balls import UNKNOWN, Ball, Enclosure, ball_between
from gamecli.exact.conditions import has_truth
from gamecli.exact.matrices import Matrix
from gamecli.exact.ranges import Range, RangeAnalysis, box_halves
from gamecli.programs.ir.graph import walk
from gamecli.programs.ir.linear import make_solve_node, system_rows
from gamecli.programs.ir.nodes import ONE, TRUE, Node, make_node
from gamecli.programs.ir.op import Op, Question
from gamecli.programs.ir.operations import OPERATIONS, Sign
from gamecli.programs.ir.signs import Signs

Conditions: TypeAlias = frozenset[Node]  # all of which must hold

# Covering an ellipsoid gives up after this many cells.
_MAX_CELLS = 20_000
# It also gives up at a cell that is narrower than this, where the ellipsoid's radius is 1.
_MIN_CELL_WIDTH = 2.0**-16


class _NodeDomain(NamedTuple):
    """The conditions under which one node has a value.

    A run takes log(0) as minus infinity and exp of that as 0, which is how multiplicative weights
    keep a weight of 0. So there are weaker conditions for a value that may be infinite.
    """

    finite: Conditions
    finite_or_minus_infinity: Conditions
    finite_or_plus_infinity: Conditions

    @property
    def may_be_infinite(self) -> bool:
        """Whether the node can take an infinite value that counts as defined, as log(0) does.

        For a node that cannot, allowing either infinity changes nothing, so the two sets are equal.
        """
        return self.finite_or_minus_infinity != self.finite_or_plus_infinity


class DomainAnalysis:
    """The conditions under which nodes are defined, worked out once for each node."""

    def __init__(self) -> None:
        self._node_domains: dict[Node, _NodeDomain] = {}

    def condition_for(self, outputs: Iterable[Node]) -> Node:
        """Return the condition under which all the outputs are defined and finite.

        The outputs must be scalar nodes in basic operations, as `exact_form` gives them.
        """
        outputs = list(outputs)
        domains = self._node_domains
        new_outputs = [output for output in outputs if output not in domains]
        for node in walk(new_outputs, stop_at=domains):
            domains[node] = _domain_of(node, [domains[arg] for arg in node.args])
        return _conjunction(frozenset().union(*(domains[output].finite for output in outputs)))


def _domain_of(node: Node, arg_domains: list[_NodeDomain]) -> _NodeDomain:
    """Return the conditions under which a node has a value, from those of its arguments.

    There are three sets: for a finite value, and for a value that may also be minus infinity, as
    log(0) is, or plus infinity.
    """
    if node.op == Op.WHERE:
        condition_domain, true_domain, false_domain = arg_domains
        # The three kinds of domain are each combined in the same way.
        return _NodeDomain(
            *(
                condition_domain.finite | _conditions_of_taken_side(node.args[0], if_true, if_false)
                for if_true, if_false in zip(true_domain, false_domain, strict=True)
            )
        )
    finite = _conditions_for_finite(node, arg_domains)
    if node.op == Op.LOG:  # log(0) is minus infinity.
        return _NodeDomain(finite, arg_domains[0].finite | {node.args[0] >= 0}, finite)
    if any(domain.may_be_infinite for domain in arg_domains):
        return _domain_with_infinite_argument(node, arg_domains, finite)
    return _NodeDomain(finite, finite, finite)


def _conditions_for_finite(node: Node, arg_domains: list[_NodeDomain]) -> Conditions:
    """Return the conditions under which a node other than a `where` has a finite value.

    Usually its arguments must be finite, and lie in the domain of its operation. `arg_domains` has
    each argument's own conditions. The argument of exp may also be minus infinity, as log(0) is.
    """
    args_finite: Conditions = frozenset().union(*(domain.finite for domain in arg_domains))
    match node.op:
        case Op.EXP:
            return arg_domains[0].finite_or_minus_infinity
        case Op.REQUIRE:
            return arg_domains[0].finite | {node.args[1]}
        case Op.AND | Op.OR if not (arg_domains[0].finite and arg_domains[1].finite):
            # One operand has no conditions. The other matters only where that one does not settle
            # the result alone.
            always_defined = node.args[1] if arg_domains[0].finite else node.args[0]
            other_matters = always_defined if node.op == Op.AND else ~always_defined
            return _conditions_of_taken_side(other_matters, args_finite, frozenset())
        case Op.SOLVE:
            # The matrix must be regular, which a finite solution of A x = (1, ..., 1) shows.
            rows = [[*row[:-1], ONE] for row in system_rows(node.args)]
            return args_finite | {
                make_node(Op.FINITE, make_node(Op.ITEM, make_solve_node(rows), value=0))
            }
        case Op.ASK:
            # Only the game knows where its answer exists. A projection always does.
            is_projection = node.value[0] == Question.PROJECTION
            return args_finite if is_projection else args_finite | {make_node(Op.FINITE, node)}
    condition_builders = OPERATIONS[node.op].domain.values() if node.args else ()
    return args_finite | ({build(*node.args) for build in condition_builders} - {TRUE})


def _domain_with_infinite_argument(
    node: Node, arg_domains: list[_NodeDomain], finite: Conditions
) -> _NodeDomain:
    """Return the domain of a node with an argument that may be infinite, such as log(0).

    A domain is three sets of conditions: for a finite value, for one that may also be minus
    infinity, and for one that may also be plus infinity. `finite` is the first of these. An
    infinity passes only through a sum with no infinity of the other sign, and through a product or
    quotient with a nonzero number.
    """
    if node.op in (Op.ADD, Op.SUB):
        (_, first_minus, first_plus), (_, second_minus, second_plus) = arg_domains
        if node.op == Op.SUB:
            second_minus, second_plus = second_plus, second_minus
        return _NodeDomain(finite, first_minus | second_minus, first_plus | second_plus)
    if node.op not in (Op.MUL, Op.DIV):
        return _NodeDomain(finite, finite, finite)
    if node.op == Op.DIV or arg_domains[0].may_be_infinite:
        infinite_domain, factor_domain = arg_domains
        factor = node.args[1]
    else:
        factor_domain, infinite_domain = arg_domains
        factor = node.args[0]
    # A positive factor keeps the sign of an infinity, and a negative one reverses it.
    minus = _conjunction(infinite_domain.finite_or_minus_infinity)
    plus = _conjunction(infinite_domain.finite_or_plus_infinity)
    is_finite = _conjunction(finite)
    return _NodeDomain(
        finite,
        factor_domain.finite | {((factor > 0) & minus) | ((factor < 0) & plus) | is_finite},
        factor_domain.finite | {((factor > 0) & plus) | ((factor < 0) & minus) | is_finite},
    )


def _conditions_of_taken_side(
    condition: Node, if_true: Conditions, if_false: Conditions
) -> Conditions:
    """Return conditions that require `if_true` where `condition` holds, and else `if_false`.

    They are the domain of a `where`, of which only the branch that is taken must be defined.
    """
    shared = if_true & if_false
    implications = {
        ~condition | _conjunction(if_true - shared),
        condition | _conjunction(if_false - shared),
    }
    return shared | (implications - {TRUE})


def _conjunction(conditions: Conditions) -> Node:
    """Return the `and` of the conditions, in an order that is the same in every process."""
    return functools.reduce(operator.and_, sorted(conditions, key=lambda node: node.digest), TRUE)


def invariant_signs(first: Mapping[Node, Sign], following: Mapping[Node, Node]) -> dict[Node, Sign]:
    """Return the sign that each variable keeps at every step of an iteration, by induction.

    `first` has the variables' signs at the start, and `following` their next values as formulas.
    The signs are weakened until those of the formulas are at least as strong.
    """
    signs = dict(first)
    while True:
        formula_signs = Signs(signs)
        weakened = {x: min(sign, formula_signs[following[x]]) for x, sign in signs.items()}
        if list(weakened.values()) == list(signs.values()):
            return weakened
        signs = weakened


class Region:
    """The set of points at which a condition from `DomainAnalysis` holds."""

    def __init__(
        self, variables: Iterable[Node], condition: Node, signs: Mapping[Node, Sign] = {}
    ) -> None:
        """Prepare the condition for tests on boxes. `signs` has any known signs of variables."""
        self._enclosure = Enclosure(variables, [condition])
        self._signs = Signs(signs)

    def contains(self, box: Sequence[Ball]) -> bool:
        """Return True only if the region's condition holds at every point of the box."""
        (condition,) = self._enclosure.outputs
        if condition is TRUE:
            return True
        ranges = RangeAnalysis(self._enclosure(box).by_node, {}, self._signs, is_all_defined=True)
        return has_truth(condition, True, ranges, {})

    def contains_ellipsoid(self, centre: Sequence[Ball], axes: Matrix) -> bool:
        """Return True only if the region contains centre + axes u, for every u with |u| <= 1.

        If the ellipsoid's bounding box is too big to show that, the ellipsoid is covered by
        smaller boxes, by bisection.
        """
        bounding_box = matrices.ellipsoid_bounding_box(centre, axes)
        if self.contains(bounding_box):
            return True
        # Only the variables that the condition reads are cut.
        nodes_read = set(walk(self._enclosure.outputs))
        entries = [i for i, variable in enumerate(self._enclosure.inputs) if variable in nodes_read]
        if not entries:
            return False
        projected_axes = matrices.projected_ellipsoid_axes(axes, entries)
        # The cells cover the unit ball, which `projected_axes` maps onto the projected ellipsoid.
        cells = [[(-1.0, 1.0)] * len(entries)]
        for _ in range(_MAX_CELLS):
            cell = cells.pop()
            offsets = projected_axes * arb_mat([[ball_between(*side)] for side in cell])
            box = list(bounding_box)
            for i, offset in zip(entries, offsets.entries(), strict=True):
                box[i] = centre[i] + offset
            if not (_is_outside_unit_ball(cell) or self.contains(box)):
                if max(high - low for low, high in cell) < _MIN_CELL_WIDTH:
                    return False
                cells += box_halves(cell)
            if not cells:
                return True
        return False

    def is_everything(self) -> bool:
        """Return True only if the region's condition holds for all real values of the variables."""
        return self.contains([UNKNOWN] * len(self._enclosure.inputs))


def _is_outside_unit_ball(cell: list[Range]) -> bool:
    """Return whether even the point of a box that is nearest to the origin has a norm above 1.

    The box's ends must be short binary fractions, so that the sum of their squares is exact.
    """
    least_squares = (0 if low < 0 < high else min(low * low, high * high) for low, high in cell)
    return sum(least_squares) > 1
