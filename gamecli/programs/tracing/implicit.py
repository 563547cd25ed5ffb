"""Solving with a linear map, or forming its matrix, when only its product with a vector is known.

Each is one operation, whose `Node.value` holds the product as a subgraph. A node's digest hashes
the `repr` of its value, so renaming the classes here, or their fields, would change the order of
sums.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gamecli import limits
from gamecli.numeric import Floats
from gamecli.programs.ir.nodes import ZERO, Node, Shape, make_node, symbol
from gamecli.programs.ir.op import Op
from gamecli.programs.tracing.arrays import Array, as_array
from gamecli.programs.tracing.subgraphs import Subgraph, extract_subgraph

# The start of the name of the symbol for a linear system's unknown vector.
UNKNOWN_PREFIX = "unknown"
# The start of the name of the symbol for the unit vector at which a column is computed.
_UNIT_VECTOR_PREFIX = "unit vector"


@dataclass(frozen=True)
class System:
    """A linear system A x = b, as the value of the `operator_solve` node that stands for x.

    The node's arguments are the values that the product with A captured, and then b.
    """

    product: Subgraph  # the captured values, a vector v -> A v

    def evaluator(self) -> Callable[..., Floats]:
        """Return the function that solves the system on numbers, from the node's arguments."""
        from gamecli.programs.backends.solvers import Solver  # Tracing alone needs no back end.

        return Solver(self.product.program)

    def jvp(self, x: Node, tangents: Sequence[Node]) -> Node:
        """Return the tangent dx of the solution x of A x = b, given a tangent for each argument.

        The arguments of the node x are the values that A depends on (`captured`), and then b.
        Differentiating A x = b gives A dx = db - dA x, which is a system with the same A.
        """
        *captured, _ = x.args
        *captured_tangents, b_tangent = tangents
        right_side = b_tangent - self.product.jvp([*captured, x], [*captured_tangents, ZERO])
        return make_node(
            x.op, *captured, Array(right_side, x.shape).broadcast_node, value=self, shape=x.shape
        )

    def vjp(self, x: Node, adjoint: Node, position: int) -> Node:
        """Return what the adjoint of the solution x of A x = b passes back to one argument.

        The arguments of the node x are the values that A depends on (`captured`), and then b. With
        w the solution of A^T w = adjoint, b gets w. A gets -w x^T, so each captured value gets
        minus the gradient of w^T A x in that value, with w and x held constant.
        """
        *captured, _ = x.args

        def transposed_times(v: Array) -> Array:
            """Return A^T v, as the VJP of the linear map u -> A u, here taken at u = 0."""
            return Array(self.product.vjp([*captured, ZERO], v.node, -1), x.shape)

        w = solve_from_products(transposed_times, Array(adjoint, x.shape)).node
        is_b = position == len(captured)
        if is_b:
            return w
        return -self.product.vjp([*captured, x], w, position)


@dataclass(frozen=True)
class Columns:
    """A matrix whose column j is a function's value at unit vector j.

    This is what a `columns` node holds. The node's arguments are the values that the function
    captured.
    """

    function: Subgraph  # the captured values, a unit vector -> a column

    def evaluator(self) -> Callable[..., Floats]:
        """Return the function that forms the matrix on numbers, from the node's arguments."""
        # Tracing alone needs no back end.
        from gamecli.programs.backends.solvers import MatrixBuilder

        return MatrixBuilder(self.function.program)

    def jvp(self, matrix: Node, tangents: Sequence[Node]) -> Node:
        """Return the tangent of a matrix whose column j is a function's value at unit vector j.

        `tangents` has a tangent for each of the node's arguments, which are the function's other
        inputs.
        """

        def column_tangent(unit_vector: Array) -> Array:
            """Return the tangent of the column at this unit vector, which is held constant."""
            tangent = self.function.jvp([*matrix.args, unit_vector.node], [*tangents, ZERO])
            return Array(tangent, matrix.shape[:1])

        return matrix_from_columns(column_tangent, matrix.shape, [*matrix.args, *tangents]).node

    def vjp(self, matrix: Node, adjoint: Node, position: int) -> Node:
        """Return what a matrix's adjoint passes back to its node's argument at this position.

        Column j of the matrix is a function's value at unit vector j, and the arguments are the
        function's other inputs. Each column of the adjoint passes back one term. The terms are
        formed as the columns of another matrix, and summed.
        """
        arg_shape = matrix.args[position].shape

        def column_term(unit_vector: Array) -> Array:
            """Return the flattened VJP of the matrix's column j, given unit vector j."""
            column_adjoint = (Array(adjoint, matrix.shape) @ unit_vector).node
            term = self.function.vjp([*matrix.args, unit_vector.node], column_adjoint, position)
            return Array(term, arg_shape).ravel()

        terms_shape = (math.prod(arg_shape), matrix.shape[1])
        terms = matrix_from_columns(column_term, terms_shape, [*matrix.args, adjoint])
        return as_array(terms.sum(axis=1).reshape(arg_shape)).node


def _trace_as_subgraph(
    function: Callable[[Array], Array], vector_symbol: Node
) -> tuple[Subgraph, list[Node]]:
    """Call a function of a vector on a symbol, and return its graph as a closed function.

    Also return the values that it captured: those that it reads from the surrounding graph.
    """
    output = as_array(function(Array(vector_symbol, vector_symbol.shape))).broadcast_node
    return extract_subgraph([output], [vector_symbol])


def solve_from_products(times: Callable[[Array], Array], b: Array) -> Array:
    """Return the vector x with times(x) = b, for a linear map `times`, as one operation.

    The map is traced once, on a symbol. The symbol is named by `digest`, a hash of b's expression,
    to keep it apart from the symbols of nested solves.
    """
    unknown = symbol(f"{UNKNOWN_PREFIX} {b.node.digest}", b.shape)
    product, captured = _trace_as_subgraph(times, unknown)
    x = make_node(
        Op.OPERATOR_SOLVE, *captured, b.broadcast_node, value=System(product), shape=b.shape
    )
    return Array(x, b.shape)


def matrix_from_columns(
    column: Callable[[Array], Array], shape: Shape, reads: Sequence[Node] = ()
) -> Array:
    """Return the matrix of this shape whose column j is `column` applied to unit vector j.

    `reads` lists the nodes that `column` uses. Their hashes (`digest`) name the symbol for the unit
    vector, so that nested calls use different symbols.
    """
    limits.DENSE_HESSIAN_ROWS.check(shape[1], "use H only in products with vectors, and in `solve`")
    name = f"{_UNIT_VECTOR_PREFIX} {hash(tuple(node.digest for node in reads))}"
    function, captured = _trace_as_subgraph(column, symbol(name, shape[1:]))
    return Array(make_node(Op.COLUMNS, *captured, value=Columns(function), shape=shape), shape)
