"""Walking and rewriting expression graphs, without recursion."""

from collections.abc import Callable, Iterable, Mapping

from gamecli import limits
from gamecli.programs.nodes import Node, make
from gamecli.programs.operations import OPERATIONS


def walk(outputs: Iterable[Node]) -> list[Node]:
    """Every node that the outputs need, each once and after its arguments."""
    order: dict[Node, None] = {}
    for output in outputs:
        stack = [(output, iter(output.args))]
        while stack:
            node, args = stack[-1]
            for arg in args:
                if arg not in order:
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
        if node not in replacements and any(arg in new for arg in node.args):
            new[node] = rebuild(node, [new.get(arg, arg) for arg in node.args])
    return [new.get(output, output) for output in outputs]


def depends_on(outputs: Iterable[Node], node: Node) -> bool:
    return any(other is node for other in walk(outputs))


def rewrite(outputs: Iterable[Node], rule: Callable[[Node], Node]) -> list[Node]:
    """The outputs with `rule` applied to every node, after it was applied to the arguments."""
    outputs = list(outputs)
    new: dict[Node, Node] = {}
    for node in walk(outputs):
        changed = any(new[arg] is not arg for arg in node.args)
        new[node] = rule(rebuild(node, [new[arg] for arg in node.args]) if changed else node)
    return [new[output] for output in outputs]
