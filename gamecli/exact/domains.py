"""Where a graph is defined.

Simplifying forgets that: 0 * log(x) becomes 0, and exp(log(x)) becomes x. So the conditions are
read from a graph before it is simplified, and a proof shows them on its region separately.
"""

import functools
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from flint import arb_mat

from gamecli import deadline
from gamecli.exact import matrices
from gamecli.exact.balls import UNKNOWN, Ball, Enclosure, between
from gamecli.exact.matrices import Matrix
from gamecli.exact.ranges import Fact, Facts, Range, Ranges, halves
from gamecli.programs.ir.graph import walk
from gamecli.programs.ir.linear import solve_system, system_rows
from gamecli.programs.ir.nodes import ONE, TRUE, ZERO, Node, make, split
from gamecli.programs.ir.op import Op, Question
from gamecli.programs.ir.operations import OPERATIONS, Sign
from gamecli.programs.ir.signs import Signs

Conditions: TypeAlias = frozenset[Node]  # all of which must hold

_MOST_CELLS, _SMALLEST_CELL = 20_000, 2.0**-16  # in covering an ellipsoid
_FACTOR_DEPTH = 8  # how far into a product a search for nonzero factors goes


class _Needs(NamedTuple):
    """The conditions under which one node has a value.

    A run takes log(0) as minus infinity and exp of that as 0, which is how multiplicative weights
    keep a weight of 0. So there are weaker conditions for a value that may be infinite.
    """

    finite: Conditions
    or_minus_infinity: Conditions
    or_plus_infinity: Conditions


class Domains:
    """Works out, once for each node, the conditions under which it is defined."""

    def __init__(self) -> None:
        self._needs: dict[Node, _Needs] = {}

    def of(self, outputs: Iterable[Node]) -> Node:
        """Return the condition under which all the outputs, in `exact_form`, are finite."""
        outputs = list(outputs)
        for node in walk([n for n in outputs if n not in self._needs], known=self._needs):
            self._needs[node] = _needs_of(node, [self._needs[arg] for arg in node.args])
        return _all_of(frozenset().union(*(self._needs[node].finite for node in outputs)))


def _needs_of(node: Node, args: list[_Needs]) -> _Needs:
    if node.op == Op.WHERE:
        sides = zip(args[1], args[2], strict=True)
        return _Needs(*(args[0].finite | _on_branches(node.args[0], a, b) for a, b in sides))
    finite = _finite_needs(node, args)
    if node.op == Op.LOG:
        return _Needs(finite, args[0].finite | {node.args[0] >= 0}, finite)
    if any(arg.or_minus_infinity != arg.or_plus_infinity for arg in args):
        return _Needs(finite, *_infinite_needs(node, args, finite))
    return _Needs(finite, finite, finite)


def _finite_needs(node: Node, args: list[_Needs]) -> Conditions:
    of_arguments: Conditions = frozenset().union(*(arg.finite for arg in args))
    match node.op:
        case Op.EXP:
            return args[0].or_minus_infinity
        case Op.REQUIRE:
            return args[0].finite | {node.args[1]}
        case Op.AND | Op.OR if not (args[0].finite and args[1].finite):
            # The side that is always defined may settle the condition alone.
            first = node.args[1] if args[0].finite else node.args[0]
            return _on_branches(first if node.op == Op.AND else ~first, of_arguments, frozenset())
        case Op.SOLVE:
            rows = [[*row[:-1], ONE] for row in system_rows(node.args)]
            return of_arguments | {make(Op.FINITE, make(Op.ITEM, solve_system(rows), value=0))}
        case Op.ASK:
            # Only the game knows where its answer exists. A projection always does.
            is_projection = node.value[0] == Question.PROJECTION
            return of_arguments if is_projection else of_arguments | {make(Op.FINITE, node)}
    conditions = OPERATIONS[node.op].domain.values() if node.args else ()
    return of_arguments | {condition(*node.args) for condition in conditions} - {TRUE}


def _infinite_needs(
    node: Node, args: list[_Needs], finite: Conditions
) -> tuple[Conditions, Conditions]:
    """Return the needs of a node that may be minus infinity, and of one that may be plus."""
    if node.op in (Op.ADD, Op.SUB):
        (_, a_minus, a_plus), (_, b_minus, b_plus) = args
        if node.op == Op.SUB:
            b_minus, b_plus = b_plus, b_minus
        return a_minus | b_minus, a_plus | b_plus
    if node.op not in (Op.MUL, Op.DIV):
        return finite, finite
    is_first_infinite = node.op == Op.DIV or args[0].or_minus_infinity != args[0].or_plus_infinity
    infinite, other = (0, 1) if is_first_infinite else (1, 0)
    factor = node.args[other]
    _, minus, plus = map(_all_of, args[infinite])
    return (
        args[other].finite | {(factor > 0) & minus | (factor < 0) & plus | _all_of(finite)},
        args[other].finite | {(factor > 0) & plus | (factor < 0) & minus | _all_of(finite)},
    )


def _on_branches(condition: Node, if_true: Conditions, if_false: Conditions) -> Conditions:
    """Only the branch that is taken must be defined."""
    shared = if_true & if_false
    one_sided = {~condition | _all_of(if_true - shared), condition | _all_of(if_false - shared)}
    return shared | one_sided - {TRUE}


def _all_of(conditions: Conditions) -> Node:
    return functools.reduce(operator.and_, sorted(conditions, key=lambda node: node.rank), TRUE)


def kept_signs(first: Mapping[Node, Sign], following: Mapping[Node, Node]) -> dict[Node, Sign]:
    """Return the signs that variables have for ever, from their first signs and their updates."""
    signs = dict(first)
    while True:
        of_updates = Signs(signs)
        kept = {x: min(sign, of_updates[following[x]]) for x, sign in signs.items()}
        if list(kept.values()) == list(signs.values()):
            return kept
        signs = kept


class Region:
    """The points at which a condition from `Domains` holds.

    `signs` may give the signs that some of the variables are known to have.
    """

    def __init__(
        self, variables: Iterable[Node], condition: Node, signs: Mapping[Node, Sign] = {}
    ) -> None:
        self._enclosure = Enclosure(variables, [condition])
        self._signs = Signs(signs)

    def contains(self, box: Sequence[Ball]) -> bool:
        """Return True only if the condition is shown at every point of the box."""
        (condition,) = self._enclosure.outputs
        if condition is TRUE:
            return True
        ranges = Ranges(self._enclosure(box).all, {}, self._signs, is_all_defined=True)
        return _is_shown(condition, True, ranges, {})

    def contains_ellipsoid(self, centre: Sequence[Ball], axes: Matrix) -> bool:
        """Return True only if it is shown at centre + axes u, for every u with |u| <= 1."""
        whole = matrices.box_round(centre, axes)
        if self.contains(whole):
            return True
        # Only the variables that the condition reads are cut, within the ellipsoid's shadow.
        read = set(walk(self._enclosure.outputs))
        entries = [i for i, variable in enumerate(self._enclosure.inputs) if variable in read]
        if not entries:
            return False
        rows = arb_mat([axes.tolist()[i] for i in entries])
        shadow = matrices.cholesky(rows * rows.transpose())
        cells = [[(-1.0, 1.0)] * len(entries)]  # which cover the unit ball
        for _ in range(_MOST_CELLS):
            cell = cells.pop()
            offsets = shadow * arb_mat([[between(*side)] for side in cell])
            box = list(whole)
            for i, offset in zip(entries, offsets.entries(), strict=True):
                box[i] = centre[i] + offset
            if not (_is_outside_unit_ball(cell) or self.contains(box)):
                if max(high - low for low, high in cell) < _SMALLEST_CELL:
                    return False
                cells += halves(cell)
            if not cells:
                return True
        return False

    def is_everything(self) -> bool:
        """Return True only if the condition is shown for all real values of the variables."""
        return self.contains([UNKNOWN] * len(self._enclosure.inputs))


def _is_outside_unit_ball(cell: list[Range]) -> bool:
    """The cell's ends are short binary fractions, so this sum is exact."""
    return sum(0 if low < 0 < high else min(low * low, high * high) for low, high in cell) > 1


def _is_shown(condition: Node, truth: bool, ranges: Ranges, facts: Facts) -> bool:
    """Return whether the condition has this truth wherever the facts hold.

    Its operands may be taken to be defined, since a domain has their conditions too.
    """
    if ranges.balls[condition] is truth:
        return True
    deadline.check()
    op, args = condition.op, condition.args
    if op == Op.NOT:
        return _is_shown(args[0], not truth, ranges, facts)
    if op == (Op.AND if truth else Op.OR):
        return all(_is_shown(part, truth, ranges, facts) for part in _parts(condition))
    if op in (Op.AND, Op.OR):
        # One side is enough, and it is needed only where the other side fails.
        return any(
            _is_shown(side, truth, ranges, ranges.facts(other, not truth, facts))
            for side, other in (args, args[::-1])
        )
    if op == Op.EQ:
        return not truth and _differ(args[0], args[1], ranges, facts)
    if op in (Op.LT, Op.LE):
        small, large = args if truth else args[::-1]
        below, above = ranges.of(small, facts), ranges.of(large, facts)
        is_strict = (op == Op.LT) == truth
        is_ordered = below is not None and above is not None and below[1] <= above[0]
        return is_ordered and (not is_strict or _differ(small, large, ranges, facts))
    return False


def _parts(chain: Node) -> list[Node]:
    """Return the operands of a chain of `and`s, or of `or`s."""
    parts, waiting = [], [chain]
    while waiting:
        node = waiting.pop()
        if node.op == chain.op:
            waiting += node.args
        else:
            parts.append(node)
    return parts


def _differ(a: Node, b: Node, ranges: Ranges, facts: Facts) -> bool:
    if a is ZERO or b is ZERO:
        return _is_nonzero(a if b is ZERO else b, ranges, facts)
    first, second = ranges.of(a, facts), ranges.of(b, facts)
    return bool(first and second and (first[1] < second[0] or second[1] < first[0]))


def _is_nonzero(node: Node, ranges: Ranges, facts: Facts, depth: int = _FACTOR_DEPTH) -> bool:
    if node is ZERO:
        return False
    node = split(node)[1]
    if facts.get(node, Fact()).nonzero or ranges.signs[node] is Sign.positive:
        return True
    if (span := ranges.of(node, facts)) and (span[0] > 0 or span[1] < 0):
        return True
    if depth and node.op in (Op.MUL, Op.DIV, Op.POWER, Op.SQRT):
        factors = node.args if node.op == Op.MUL else node.args[:1]
        return all(_is_nonzero(factor, ranges, facts, depth - 1) for factor in factors)
    if depth and node.op == Op.WHERE:
        condition, *sides = node.args
        return all(
            _is_nonzero(side, ranges, ranges.facts(condition, taken, facts), depth - 1)
            for side, taken in zip(sides, (True, False), strict=True)
        )
    return False
