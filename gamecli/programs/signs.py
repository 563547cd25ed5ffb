"""Signs that an expression has by its form, wherever it is defined."""

from collections.abc import Iterable, Mapping

from gamecli.programs.nodes import Node
from gamecli.programs.operations import OPERATIONS, Sign


def signs_by_form(order: Iterable[Node]) -> dict[Node, Sign]:
    """For nodes that each come after their arguments."""
    signs: dict[Node, Sign] = {}
    for node in order:
        signs[node] = sign_of(node, signs)
    return signs


def sign_of(node: Node, signs: Mapping[Node, Sign]) -> Sign:
    """From the signs of its arguments."""
    args = [signs[arg] for arg in node.args]
    match node.op:
        case "constant":
            return Sign((node.value >= 0) + (node.value > 0))
        case "add":
            return max(args) if all(args) else Sign.unknown
        case "mul" | "div":
            return min(args)
        case "power":
            return max(args[0], Sign(node.value % 2 == 0))
        case "sqrt" | "pow":
            return max(args[0], OPERATIONS[node.op].sign)
    return OPERATIONS[node.op].sign if args else Sign(2 * (node.op == "pi"))
