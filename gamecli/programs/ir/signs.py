"""Signs that an expression has by its form, wherever it is defined."""

from gamecli.programs.ir.graph import walk
from gamecli.programs.ir.nodes import Node
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import OPERATIONS, Sign


class Signs(dict[Node, Sign]):
    """Each node's, worked out when it is first asked for."""

    def __missing__(self, node: Node) -> Sign:
        for part in walk([node], known=self):
            self[part] = _sign_of(part, [self[arg] for arg in part.args])
        return self[node]


def _sign_of(node: Node, args: list[Sign]) -> Sign:
    match node.op:
        case Op.CONSTANT:
            return Sign((node.value >= 0) + (node.value > 0))
        case Op.ADD:
            return max(args) if all(args) else Sign.unknown
        case Op.MUL | Op.DIV | Op.SHARE:
            return min(args)
        case Op.POWER:
            return max(args[0], Sign(node.value % 2 == 0))
        case Op.SQRT | Op.HALF_POWER | Op.POW:
            return max(args[0], OPERATIONS[node.op].sign)
    return OPERATIONS[node.op].sign if args else Sign(2 * (node.op == Op.PI))
