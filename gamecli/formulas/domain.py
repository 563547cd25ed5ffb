"""Where formulas are defined.

That is noted while they are read, since simplifying forgets it: y*(1/y) becomes 1. And a derivative
can exist where its formula does not: 1/x beside log(x). Guarding the derivative makes a run fail
there, and keeps such a place from being called a critical point.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from gamecli.programs.ir import nodes
from gamecli.programs.ir.nodes import TRUE, Node
from gamecli.programs.ir.op import Fault, Op
from gamecli.programs.ir.operations import OPERATIONS
from gamecli.programs.ir.shaped import everywhere
from gamecli.programs.tracing.arrays import Array

# Conditions, each under the fault of a run that breaks it.
Domain: TypeAlias = Mapping[Fault, Node]


class Formula(NamedTuple):
    value: Any  # a node or an Array
    domain: Domain = {}  # entry by entry

    @property
    def node(self) -> Node:
        node: Node = self.value.node if isinstance(self.value, Array) else self.value
        return node

    @property
    def whole_domain(self) -> Domain:
        return {fault: everywhere(condition) for fault, condition in self.domain.items()}


def common(domains: Iterable[Domain]) -> Domain:
    found: dict[Fault, Node] = {}
    for domain in domains:
        for fault, condition in domain.items():
            found[fault] = found.get(fault, TRUE) & condition
    return {fault: condition for fault, condition in found.items() if condition is not TRUE}


def elementwise(value: Any, op: str, *args: Formula) -> Formula:
    """Each entry needs those of the arguments, and whatever else the named operation does."""
    if op == Op.WHERE:
        return Formula(value, _of_branches(*args))
    numbers = [nodes.as_number(arg.node) for arg in args]
    conditions = OPERATIONS[op].domain if op in OPERATIONS else {}
    own = {fault: holds(*numbers) for fault, holds in conditions.items()}
    return Formula(value, common([*(arg.domain for arg in args), own]))


def from_whole(value: Any, *args: Formula) -> Formula:
    """It needs every entry of the arguments."""
    return Formula(value, common(arg.whole_domain for arg in args))


def _of_branches(condition: Formula, a: Formula, b: Formula) -> Domain:
    """Only the branch that is taken must be defined."""
    taken = condition.node
    unless_other = {fault: ~taken | holds for fault, holds in a.domain.items()}
    unless_first = {fault: taken | holds for fault, holds in b.domain.items()}
    return common([condition.domain, unless_other, unless_first])


def guarded(values: Iterable[Node], domain: Domain) -> list[Node]:
    """The values, undefined outside the domain."""
    values = list(values)
    for fault in sorted(domain):
        values = [nodes.require(value, domain[fault], fault) for value in values]
    return values
