"""A graph that lies inside one operation, such as a loop's body or a linear map's product."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gamecli.programs.ir.graph import reached, substitute
from gamecli.programs.ir.nodes import CONDITIONS, ZERO, Node, as_number, symbol
from gamecli.programs.ir.program import Program
from gamecli.programs.ir.shaped import spread
from gamecli.programs.passes.derivatives import backward, forward
from gamecli.programs.passes.flattening import flatten


@dataclass(frozen=True, eq=False, repr=False)
class Subgraph:
    """Its outputs read its inputs and constants alone. Two with the same nodes are equal."""

    inputs: tuple[Node, ...]  # symbols: first for the values that it captured, then its own
    outputs: tuple[Node, ...]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Subgraph) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        """Return a text that is the same in every process, since it decides a node's rank."""
        return f"Subgraph({[node.rank for node in (*self.inputs, *self.outputs)]})"

    @property
    def _identity(self) -> tuple[int, ...]:
        return len(self.inputs), *map(id, self.inputs), *map(id, self.outputs)

    @cached_property
    def program(self) -> Program:
        return flatten(self.inputs, self.outputs)

    def jvp(self, args: Sequence[Node], tangents: Sequence[Node]) -> Node:
        """Return the Jacobian-vector product of its one output at `args`, along `tangents`."""
        pairs = zip(self.inputs, tangents, strict=True)
        changing = {x: tangent for x, tangent in pairs if tangent is not ZERO}
        directions = {x: symbol(f"tangent of {x.value}", x.shape) for x in changing}
        places = dict(zip(self.inputs, args, strict=True))
        places |= {directions[x]: tangent for x, tangent in changing.items()}
        return substitute(forward(self.outputs, directions), places)[0]

    def vjp(self, args: Sequence[Node], adjoint: Node, position: int) -> Node:
        """Return what the adjoint of its one output passes back to the argument at a position."""
        weight = symbol("adjoint", self.outputs[0].shape)
        places = dict(zip(self.inputs, args, strict=True)) | {weight: adjoint}
        return substitute(backward(self.outputs, [weight], [self.inputs[position]]), places)[0]


def closure(outputs: Sequence[Node], inputs: Sequence[Node]) -> tuple[Subgraph, list[Node]]:
    """Return the part of a graph that the inputs reach, and the values that it reads from the rest.

    Those captured values become the first arguments of the operation that holds the subgraph.
    """
    inside = reached(outputs, inputs)
    varying, needed = {*inputs, *inside}, (arg for node in inside for arg in node.args)
    outside = (node for node in (*needed, *outputs) if node not in varying and not node.is_constant)
    captured = [ZERO, *dict.fromkeys(outside)]  # an operation needs an argument
    places = [symbol(f"captured {i}", node.shape) for i, node in enumerate(captured)]
    pairs = zip(captured[1:], places[1:], strict=True)
    moved = substitute(
        outputs, {old: new != 0 if old.op in CONDITIONS else new for old, new in pairs}
    )
    whole = (spread(new, old.shape) for new, old in zip(moved, outputs, strict=True))
    subgraph = Subgraph((*places, *inputs), tuple(whole))
    return subgraph, [spread(as_number(node), node.shape) for node in captured]
