"""Ranges with infinite ends, narrowed by the conditions of the branches that they are on.

A ball cannot say that min(1, a / s) lies in [0, 1] on the branch where s > 0. A range can.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from gamecli.programs.ir.nodes import ZERO, Node, split
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.signs import Signs

Range: TypeAlias = tuple[float, float]


class Fact(NamedTuple):
    low: float = -math.inf
    high: float = math.inf
    nonzero: bool = False


Facts: TypeAlias = Mapping[Node, Fact]

_DEPTH = 12


def below(x: float) -> float:
    return math.nextafter(x, -math.inf)


def above(x: float) -> float:
    return math.nextafter(x, math.inf)


def ends(ball: Any) -> Range:
    """Floats on either side of a finite ball."""
    low, high = ball.lower(), ball.upper()
    a, b = float(low), float(high)
    return a if low == a else below(a), b if high == b else above(b)


def halves(box: list[Range], side: int | None = None) -> list[list[Range]]:
    """Cut a box in two across one side, by default its longest."""
    if side is None:
        widths = [high - low for low, high in box]
        side = widths.index(max(widths))
    low, high = box[side]
    middle = low + (high - low) / 2
    return [[*box[:side], half, *box[side + 1 :]] for half in ((low, middle), (middle, high))]


def _times(a: Range, b: Range) -> Range:
    products = [(below(x * y), above(x * y)) if x and y else (0.0, 0.0) for x in a for y in b]
    return min(low for low, _ in products), max(high for _, high in products)


def _inverse(span: Range, nonzero: bool) -> Range | None:
    low, high = span
    if low > 0 or (low == 0 and high > 0 and nonzero):
        return max(0.0, below(1 / high)), above(1 / low) if low else math.inf
    if high < 0 or (high == 0 and low < 0 and nonzero):
        return below(1 / high) if high else -math.inf, min(0.0, above(1 / low))
    return None


@dataclass(frozen=True)
class Ranges:
    """`of` returns None when a node may be undefined."""

    balls: Mapping[Node, Any]
    assume: Mapping[Node, bool]
    signs: Signs
    where_defined: bool = False  # whether to leave out the points where a denominator is zero
    is_all_defined: bool = False  # whether every node is known to have a real value

    def of(self, node: Node, facts: Facts, depth: int = _DEPTH) -> Range | None:
        ball = self.balls.get(node)
        core = split(node)[1]
        if node.op == Op.MUL and core is not node and depth:
            inner = self.of(core, facts, depth - 1)
            span = inner and _times(ends(self.balls[node.args[0]]), inner)
        elif ball is not None and ball.is_finite():
            span = ends(ball)
        else:
            span = self._from_arguments(node, facts, depth - 1) if depth else None
        if span is None and not self.is_all_defined:
            return None
        span = span or (-math.inf, math.inf)
        fact = facts.get(node, Fact())
        low = max(span[0], fact.low, 0.0 if self.signs[node] else -math.inf)
        # An empty range belongs to a branch that is never taken, so any range serves.
        return min(low, high := min(span[1], fact.high)), max(low, high)

    def of_branches(self, node: Node, facts: Facts, depth: int = _DEPTH) -> Range | None:
        condition = node.args[0]
        taken = self.assume.get(condition, self.balls[condition])
        spans = []
        for way in (True, False) if taken is None else (taken,):
            branch = node.args[1 if way else 2]
            known = facts if _only_chooses(branch) else self.facts(condition, way, facts, depth)
            span = self.of(branch, known, depth)
            if span is None:
                return None
            spans.append(span)
        return min(low for low, _ in spans), max(high for _, high in spans)

    def facts(self, condition: Node, holds: bool, known: Facts, depth: int = _DEPTH) -> Facts:
        """What is known, and what the condition adds."""
        op, args = condition.op, condition.args
        if op == Op.NOT:
            return self.facts(args[0], not holds, known, depth)
        if op == (Op.AND if holds else Op.OR):
            return self.facts(args[1], holds, self.facts(args[0], holds, known, depth), depth)
        if op not in (Op.LT, Op.LE):
            return known
        small, large = args if holds else args[::-1]
        is_strict = (op == Op.LT) == holds
        spans = [self.of(side, known, depth // 2) for side in (small, large)]
        # A comparison with NaN is false, so a false one says nothing unless both sides exist.
        if not holds and None in spans:
            return known
        low, high = spans[0][0] if spans[0] else -math.inf, spans[1][1] if spans[1] else math.inf
        facts = dict(known)
        _learn(facts, small, Fact(high=high, nonzero=is_strict and large is ZERO))
        _learn(facts, large, Fact(low=low, nonzero=is_strict and small is ZERO))
        return facts

    def _from_arguments(self, node: Node, facts: Facts, depth: int) -> Range | None:
        if node.op == Op.WHERE:
            return self.of_branches(node, facts, depth)
        if node.op not in (Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.LOG, Op.SQRT):
            return None
        a, b = self.of(node.args[0], facts, depth), self.of(node.args[-1], facts, depth)
        if a is None or b is None:
            return None
        nonzero = self.where_defined or facts.get(node.args[-1], Fact()).nonzero
        match node.op:
            case Op.ADD:
                return below(a[0] + b[0]), above(a[1] + b[1])
            case Op.SUB:
                return below(a[0] - b[1]), above(a[1] - b[0])
            case Op.MUL:
                return _times(a, b)
            case Op.DIV:
                inverse = _inverse(b, nonzero)
                return inverse and _times(a, inverse)
            case Op.SQRT if a[0] >= 0:
                return max(0.0, below(math.sqrt(a[0]))), above(math.sqrt(a[1]))
            case Op.LOG if a[0] >= 0 and a[1] > 0 and nonzero:
                # log x < (exponent of x) log 2, which needs no trust in the platform's log.
                exponent = math.frexp(a[1])[1] if a[1] < math.inf else math.inf
                return -math.inf, exponent * (0.7 if exponent > 0 else 0.69)
        return None


def _only_chooses(node: Node, depth: int = 2) -> bool:
    """Whether it is a number or a choice among numbers, such as a sign, which no fact narrows."""
    if node.op == Op.WHERE and depth:
        return all(_only_chooses(branch, depth - 1) for branch in node.args[1:])
    return node.op == Op.CONSTANT


def _learn(facts: dict[Node, Fact], node: Node, fact: Fact) -> None:
    old = facts.get(node, Fact())
    facts[node] = Fact(
        max(old.low, fact.low), min(old.high, fact.high), old.nonzero or fact.nonzero
    )
    factor, core = split(node)
    if node.op == Op.MUL and core is not node and 1e-300 < abs(factor) < 1e300:
        inverse = float(1 / factor)
        scaled = _times((below(inverse), above(inverse)), (fact.low, fact.high))
        _learn(facts, core, Fact(*scaled, fact.nonzero))
