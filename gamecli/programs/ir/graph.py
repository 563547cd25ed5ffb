"""Walking and rewriting expression graphs, without recursion."""

import functools
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from fractions import Fraction

from gamecli import deadline, limits
from gamecli.programs.ir.nodes import ZERO, Node, add, make, split
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import OPERATIONS


def walk(outputs: Iterable[Node], known: Container[Node] = ()) -> list[Node]:
    """Every node that the outputs need, each once and after its arguments, short of those known."""
    deadline.check()
    order: dict[Node, None] = {}
    for output in outputs:
        stack = [(output, iter(output.args))]
        while stack:
            node, args = stack[-1]
            for arg in args:
                if arg not in order and arg not in known:
                    stack.append((arg, iter(arg.args)))
                    break
            else:
                order[node] = None
                stack.pop()
    limits.OPERATIONS.check(len(order), "use a smaller game or a first-order rule")
    return list(order)


def rebuild(node: Node, args: list[Node]) -> Node:
    """The operation of `node` on other arguments, simplified."""
    build = OPERATIONS[node.op].build
    return build(node, *args) if build else make(node.op, *args, value=node.value)


def substitute(outputs: Iterable[Node], replacements: Mapping[Node, Node]) -> list[Node]:
    """The outputs with all the replacements made at once."""
    outputs = list(outputs)
    new = {old: replacement for old, replacement in replacements.items() if old is not replacement}
    for node in walk(outputs) if new else ():
        if node not in replacements and not new.keys().isdisjoint(node.args):
            new[node] = rebuild(node, [new.get(arg, arg) for arg in node.args])
    return [new.get(output, output) for output in outputs]


def depends_on(outputs: Iterable[Node], node: Node) -> bool:
    return any(other is node for other in walk(outputs))


def reached(outputs: Iterable[Node], sources: Iterable[Node]) -> list[Node]:
    """The operations under the outputs that depend on a source, each after its arguments."""
    varying, found = set(sources), []
    for node in walk(outputs):
        if not varying.isdisjoint(node.args):
            varying.add(node)
            found.append(node)
    return found


def rewrite(outputs: Iterable[Node], rule: Callable[[Node], Node]) -> list[Node]:
    """The outputs with `rule` applied to every node, after it was applied to the arguments."""
    outputs = list(outputs)
    new: dict[Node, Node] = {}
    for node in walk(outputs):
        changed = any(new[arg] is not arg for arg in node.args)
        new[node] = rule(rebuild(node, [new[arg] for arg in node.args]) if changed else node)
    return [new[output] for output in outputs]


def addends(node: Node, depth: int = 6) -> list[Node]:
    """The terms of a short sum, each with its sign and factor."""
    factor, core = split(node)
    if core.op not in (Op.ADD, Op.SUB) or not depth:
        return [node]
    a, b = (factor * arg for arg in core.args)
    return [*addends(a, depth - 1), *addends(b if core.op == Op.ADD else -b, depth - 1)]


def linear_terms(node: Node) -> dict[Node, Fraction]:
    """The node as a sum of multiples of things that are not sums."""
    weights = defaultdict(Fraction, {node: Fraction(1)})
    for part in reversed(walk([node])):
        if not weights.get(part):
            continue
        factor, core = split(part)
        if part.op in (Op.ADD, Op.SUB):
            weights[part.args[0]] += weights[part]
            weights[part.args[1]] += weights.pop(part) * (1 if part.op == Op.ADD else -1)
        elif core is not part:
            weights[core] += weights.pop(part) * factor
    return {part: weight for part, weight in weights.items() if weight}


def combined(node: Node) -> Node:
    """A sum with its like terms gathered."""
    terms = (weight * part for part, weight in linear_terms(node).items())
    return functools.reduce(add, terms, ZERO)
