"""Where formulas are defined.

That is noted while they are read, since simplifying forgets it: y*(1/y) becomes 1. And a derivative
can exist where its formula does not: 1/x beside log(x). Guarding the derivative makes a run fail
there, and keeps such a place from being called a critical point.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

from gamecli.programs import nodes
from gamecli.programs.nodes import TRUE, Node
from gamecli.programs.operations import OPERATIONS, Fault

# Conditions, each under the fault of a run that breaks it.
Domain: TypeAlias = Mapping[Fault, Node]


class Formula(NamedTuple):
    value: Node
    domain: Domain = {}


def common(domains: Iterable[Domain]) -> Domain:
    found: dict[Fault, Node] = {}
    for domain in domains:
        for fault, condition in domain.items():
            found[fault] = found.get(fault, TRUE) & condition
    return {fault: condition for fault, condition in found.items() if condition is not TRUE}


def result_of(value: Node, op: str | None, *args: Formula) -> Formula:
    """A value that needs all its arguments, and whatever else the named operation does."""
    numbers = [nodes.as_number(arg.value) for arg in args]
    own = {fault: holds(*numbers) for fault, holds in OPERATIONS[op].domain.items()} if op else {}
    return Formula(value, common([*(arg.domain for arg in args), own]))


def branch(condition: Formula, a: Formula, b: Formula) -> Formula:
    """Only the branch that is taken must be defined."""
    taken = condition.value
    unless_other = {fault: ~taken | holds for fault, holds in a.domain.items()}
    unless_first = {fault: taken | holds for fault, holds in b.domain.items()}
    domain = common([condition.domain, unless_other, unless_first])
    return Formula(nodes.where(taken, a.value, b.value), domain)


def guarded(values: Iterable[Node], domain: Domain) -> list[Node]:
    """The values, undefined outside the domain."""
    values = list(values)
    for fault in sorted(domain):
        values = [nodes.require(value, domain[fault], fault) for value in values]
    return values
