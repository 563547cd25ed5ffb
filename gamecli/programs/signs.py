"""Signs that an expression has by its form, wherever it is defined."""

from gamecli.programs.graph import walk
from gamecli.programs.nodes import Node
from gamecli.programs.operations import OPERATIONS, Sign


class Signs(dict[Node, Sign]):
    """Each node's, worked out when it is first asked for."""

    def __missing__(self, node: Node) -> Sign:
        for part in walk([node], known=self):
            self[part] = _sign_of(part, [self[arg] for arg in part.args])
        return self[node]


def _sign_of(node: Node, args: list[Sign]) -> Sign:
    match node.op:
        case "constant":
            return Sign((node.value >= 0) + (node.value > 0))
        case "add":
            return max(args) if all(args) else Sign.unknown
        case "mul" | "div" | "share":
            return min(args)
        case "power":
            return max(args[0], Sign(node.value % 2 == 0))
        case "sqrt" | "half_power" | "pow":
            return max(args[0], OPERATIONS[node.op].sign)
    return OPERATIONS[node.op].sign if args else Sign(2 * (node.op == "pi"))
