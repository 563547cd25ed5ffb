"""What the records of the operations on whole arrays have in common."""

from collections.abc import Callable

from gamecli.programs.ir import shaped
from gamecli.programs.ir.nodes import Node, Shape, make_node
from gamecli.programs.ir.operations.record import Evaluator, NodeBuilder, Operation


def input_shape(node: Node) -> Shape:
    """Return the shape of a node's first argument."""
    return node.args[0].shape


def build_unsimplified(node: Node, *new_args: Node) -> Node:
    """Return the array operation of `node` applied to other arguments, with no simplification.

    Simplifying may have shrunk a new argument, so each is broadcast to the shape of the old one.
    """
    full_args = [
        shaped.broadcast_to(new, old.shape) for new, old in zip(new_args, node.args, strict=True)
    ]
    return make_node(node.op, *full_args, value=node.value, shape=node.shape)


def linear_operation(
    name: str,
    *,
    build: NodeBuilder,
    vjp: Callable[[Node, Node, int], Node],
    on_arrays: Evaluator,
    computed_as: Callable[..., Node | None] | None = None,
) -> Operation:
    """Return the record of an array operation that is linear in all its arguments together.

    The Jacobian-vector product of such an operation is the operation itself, applied to the
    tangents. The keywords are the fields of `Operation` with the same names.
    """
    return Operation(
        name,
        is_elementwise=False,
        build=build,
        jvp=lambda node, tangents: build(node, *tangents),
        vjp=vjp,
        on_arrays=on_arrays,
        computed_as=computed_as,
    )
