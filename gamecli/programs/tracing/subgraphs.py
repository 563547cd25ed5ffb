"""A graph that lies inside one operation, such as a loop's body or a linear map's product."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gamecli.programs.ir.graph import nodes_depending_on, substitute
from gamecli.programs.ir.nodes import CONDITIONS, ZERO, Node, as_number, symbol
from gamecli.programs.ir.program import Program
from gamecli.programs.ir.shaped import broadcast_to
from gamecli.programs.passes.derivatives import directional_derivatives, weighted_gradient
from gamecli.programs.passes.flattening import flatten


@dataclass(frozen=True, eq=False, repr=False)
class Subgraph:
    """A function as a closed graph, whose outputs read only its input symbols and constants.

    Two subgraphs are equal if they have the very same nodes.
    """

    # The symbols for the values captured from the surrounding graph, then those for its parameters.
    inputs: tuple[Node, ...]
    outputs: tuple[Node, ...]

    def __eq__(self, other: object) -> bool:
        """Return whether the other is a subgraph with the very same input and output nodes."""
        return isinstance(other, Subgraph) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        """Return a text that is the same in every process.

        The text enters the hash, `Node.digest`, by which the terms of a sum are ordered.
        """
        return f"Subgraph({[node.digest for node in (*self.inputs, *self.outputs)]})"

    @property
    def _identity(self) -> tuple[int, ...]:
        """The key for equality and hashing. It holds ids, since `==` on nodes builds a node."""
        return len(self.inputs), *map(id, self.inputs), *map(id, self.outputs)

    @cached_property
    def program(self) -> Program:
        """The subgraph flattened to a straight-line program, which a back end can run."""
        return flatten(self.inputs, self.outputs)

    def jvp(self, args: Sequence[Node], tangents: Sequence[Node]) -> Node:
        """Return the Jacobian-vector product of the only output, at `args` and along `tangents`.

        Both have one node of the surrounding graph for each input. The subgraph is differentiated
        along fresh symbols, and the arguments and tangents are then substituted.
        """
        nonzero_tangents = {
            x: tangent
            for x, tangent in zip(self.inputs, tangents, strict=True)
            if tangent is not ZERO
        }
        tangent_symbols = {x: symbol(f"tangent of {x.value}", x.shape) for x in nonzero_tangents}
        replacements = dict(zip(self.inputs, args, strict=True))
        for x, tangent in nonzero_tangents.items():
            replacements[tangent_symbols[x]] = tangent
        return substitute(directional_derivatives(self.outputs, tangent_symbols), replacements)[0]

    def vjp(self, args: Sequence[Node], adjoint: Node, position: int) -> Node:
        """Return the vector-Jacobian product of the only output, for the input at this position.

        `args` is the point, with one node of the surrounding graph for each input, and `adjoint` is
        the output's adjoint.
        """
        adjoint_symbol = symbol("adjoint", self.outputs[0].shape)
        replacements = dict(zip(self.inputs, args, strict=True))
        replacements[adjoint_symbol] = adjoint
        gradient = weighted_gradient(self.outputs, [adjoint_symbol], [self.inputs[position]])
        return substitute(gradient, replacements)[0]


def extract_subgraph(
    outputs: Sequence[Node], inputs: Sequence[Node]
) -> tuple[Subgraph, list[Node]]:
    """Return the part of a graph that depends on the input symbols, and the values it captures.

    A captured value is one that this part reads from the rest of the graph. In the subgraph a new
    symbol stands for each. The values become the first arguments of the operation that holds the
    subgraph, and so are computed only once, outside it.
    """
    # An operation needs an argument, so ZERO is always the first, though nothing reads it.
    captured = [ZERO, *_values_read_from_outside(outputs, inputs)]
    captured_symbols = [symbol(f"captured {i}", node.shape) for i, node in enumerate(captured)]
    replacements = {}
    for node, stand_in in zip(captured[1:], captured_symbols[1:], strict=True):
        # A condition is passed in as 1 or 0, and is turned back into a condition inside.
        replacements[node] = (stand_in != 0) if node.op in CONDITIONS else stand_in
    closed_outputs = substitute(outputs, replacements)
    # Substituting simplifies, which may shrink a node's shape.
    broadcast_outputs = tuple(
        broadcast_to(new, old.shape) for new, old in zip(closed_outputs, outputs, strict=True)
    )
    subgraph = Subgraph((*captured_symbols, *inputs), broadcast_outputs)
    return subgraph, [broadcast_to(as_number(node), node.shape) for node in captured]


def _values_read_from_outside(outputs: Sequence[Node], inputs: Sequence[Node]) -> list[Node]:
    """Return the nodes that a function from these inputs to these outputs reads from outside.

    Such a node is not constant and depends on no input, yet is an output or an argument of an
    operation that does depend on an input. Each is listed once.
    """
    operations = nodes_depending_on(outputs, inputs)
    inside = {*inputs, *operations}
    arguments = [arg for node in operations for arg in node.args]
    outside = (
        node for node in (*arguments, *outputs) if node not in inside and not node.is_constant
    )
    return list(dict.fromkeys(outside))
