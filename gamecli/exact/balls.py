"""Graphs in python-flint's ball arithmetic: each result is a ball that holds every true value."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any, TypeAlias

from flint import arb, fmpq

from gamecli import deadline
from gamecli.exact.ranges import Facts, Ranges
from gamecli.exact.rewriting import exact_form, guards, on_branches
from gamecli.programs.ir.graph import walk
from gamecli.programs.ir.nodes import Node, lift
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import OPERATIONS, Sign
from gamecli.programs.ir.signs import Signs

Ball: TypeAlias = Any
Branches: TypeAlias = Mapping[Node, bool]
_Step: TypeAlias = tuple[Node, Callable[..., Any] | None, tuple[Node, ...]]

UNKNOWN: Ball = arb("nan")  # unbounded, or perhaps undefined
_MOST_FORKS = 4


def exact(number: Fraction) -> Ball:
    return arb(fmpq(number.numerator, number.denominator))


def between(low: float, high: float) -> Ball:
    return arb(low).union(arb(high)) if math.isfinite(low) and math.isfinite(high) else UNKNOWN


def _increasing(function: Callable[[Ball], Ball]) -> Callable[[Ball], Ball]:
    return lambda x: function(x.lower()).union(function(x.upper())) if x.is_finite() else UNKNOWN


def _where_finite(function: Callable[[Ball], Ball]) -> Callable[[Ball], Ball]:
    """flint says that sin(NaN) lies in [-1, 1], which would hide an undefined argument."""
    return lambda x: function(x) if x.is_finite() else UNKNOWN


_LEAVES: dict[str, Callable[[Any], Any]] = {
    "constant": exact,
    "pi": lambda _: arb.pi(),
    "true": lambda _: True,
    "false": lambda _: False,
}


class Enclosure:
    """Encloses the outputs over boxes of the inputs."""

    def __init__(self, inputs: Iterable[Node], outputs: Iterable[Node]) -> None:
        self.inputs, self.outputs = list(inputs), exact_form(outputs)
        order = walk(self.outputs)
        self.leaves = {n: _LEAVES[n.op](n.value) for n in order if n.op in _LEAVES}
        self.signs = Signs()
        self.steps = [(n, _operation(n, self.signs), n.args) for n in order if n.args]
        branching: set[Node] = set()
        for node in order:
            if node.op == Op.WHERE or not branching.isdisjoint(node.args):
                branching.add(node)
        self.after_branches = [step for step in self.steps if step[0] in branching]

    def __call__(
        self, box: Sequence[Ball], assume: Branches | None = None, extend: bool = False
    ) -> "Values":
        """The values where the assumed conditions hold.

        With `extend`, they are instead those of the assumed branches' formulas on all of the box.
        """
        return self._run(self.steps, dict(zip(self.inputs, box, strict=True)), assume or {}, extend)

    def cases(self, whole: "Values") -> Iterator[list[Ball]]:
        """Tighter outputs that together cover the box: one for each way of its first branches."""
        forks, seen = whole.open[:_MOST_FORKS], set()
        for taken in product((True, False), repeat=len(forks)):
            case = self._run(self.after_branches, whole.all, dict(zip(forks, taken, strict=True)))
            outputs = (
                tuple((ball.mid().man_exp(), ball.rad().man_exp()) for ball in case.outputs)
                if case.is_finite
                else None
            )
            if outputs not in seen and not case.is_contradictory:
                seen.add(outputs)
                yield case.outputs

    def _run(
        self, steps: list[_Step], known: dict[Node, Any], assume: Branches, extend: bool = False
    ) -> "Values":
        deadline.check()
        found = Values(self, assume)
        values = found.all
        values.update(known)
        for node, operation, args in steps:
            if operation is None:
                values[node] = found.branch(node, extend)
            elif len(args) == 2:
                values[node] = operation(values[args[0]], values[args[1]])
            else:
                values[node] = operation(*[values[arg] for arg in args])
        return found


def _operation(node: Node, signs: Signs) -> Callable[..., Any] | None:
    """None for a branch, which `Values.branch` takes."""
    if node.op == Op.WHERE:
        return None
    if node.op == Op.SQRT and signs[node.args[0]]:
        return _increasing(lambda x: x.sqrt() if x > 0 else arb(0))
    record = OPERATIONS[node.op]
    function: Any = record.on_balls or _where_finite(getattr(arb, node.op))
    if isinstance(node.value, int):
        return lambda x: function(x, node.value)
    return _increasing(function) if record.is_increasing else function


def enclosed(constants: Iterable[Node]) -> list[Ball]:
    return Enclosure([], constants)([]).outputs


def settled(nodes: Sequence[Node], variables: Sequence[Node], box: Sequence[Ball]) -> list[Node]:
    """Return the nodes without the branches and guards that go one way on all of the box."""
    values = Enclosure(variables, nodes)(box).all
    return on_branches(nodes, {n: truth for n, truth in values.items() if isinstance(truth, bool)})


def as_typed(number: float) -> Ball:
    """A setting or a bound, which may be infinite."""
    return enclosed([lift(number)])[0] if math.isfinite(number) else arb(number)


class Values:
    """One evaluation. A condition's value is True, False or None."""

    def __init__(self, enclosure: Enclosure, assume: Branches) -> None:
        self.enclosure, self.assume = enclosure, assume
        self.all: dict[Node, Any] = dict(enclosure.leaves)

    def branch(self, node: Node, extend: bool) -> Ball:
        condition = node.args[0]
        taken = self.assume.get(condition, self.all[condition])
        if taken is not None and (extend or self.all[condition] is not None):
            return self.all[node.args[1 if taken else 2]]
        span = self.ranges.of_branches(node, {})
        return between(*span) if span else UNKNOWN

    @cached_property
    def ranges(self) -> Ranges:
        return Ranges(self.all, self.assume, self.enclosure.signs)

    @cached_property
    def outputs(self) -> list[Ball]:
        return [self.all[node] for node in self.enclosure.outputs]

    @property
    def is_finite(self) -> bool:
        return all(ball.is_finite() for ball in self.outputs)

    @property
    def is_contradictory(self) -> bool:
        return any(self.all.get(c) is (not taken) for c, taken in self.assume.items())

    @property
    def is_empty(self) -> bool:
        """No point of the box meets the assumptions and lies in the outputs' domain."""
        return self.is_contradictory or any(
            self.all[guard] is False for node in self.enclosure.outputs for guard in guards(node)
        )

    @cached_property
    def conditions(self) -> dict[Node, bool | None]:
        """Those of the branches that reach the outputs, innermost first, and which way they go."""
        reached, found = set(self.enclosure.outputs), {}
        for node, _, args in reversed(self.enclosure.after_branches):
            if node not in reached:
                continue
            if node.op == Op.WHERE:
                taken = found[args[0]] = self.assume.get(args[0], self.all[args[0]])
                args = args if taken is None else (args[1 if taken else 2],)
            reached.update(args[:1] if node.op == Op.REQUIRE else args)
        return dict(reversed(found.items()))

    @property
    def open(self) -> list[Node]:
        return [condition for condition, taken in self.conditions.items() if taken is None]

    @property
    def decided(self) -> dict[Node, bool]:
        return {c: taken for c, taken in self.conditions.items() if taken is not None}

    def has_no_zero(self) -> bool:
        """At no point where they are defined are all the outputs zero."""
        return any(self._is_nonzero(node, {}) for node in self.enclosure.outputs)

    def _is_nonzero(self, node: Node, facts: Facts, depth: int = 8) -> bool:
        """Factor by factor, since a ball round exp(-100..-1) holds 0."""
        if (ball := self.all[node]) > 0 or ball < 0:
            return True
        if node.args and OPERATIONS[node.op].sign is Sign.positive:
            return True
        if node.op == Op.REQUIRE:
            facts = self.ranges.facts(node.args[1], True, facts)
        if node.op in (Op.REQUIRE, Op.MUL, Op.DIV, Op.POWER) and depth:
            factors = node.args if node.op == Op.MUL else node.args[:1]
            return all(self._is_nonzero(factor, facts, depth - 1) for factor in factors)
        if ball.is_finite():
            return False
        span = replace(self.ranges, where_defined=True).of(node, facts)
        return span is not None and (span[0] > 0 or span[1] < 0)
