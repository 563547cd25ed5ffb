"""Solving with a linear map, or forming its matrix, when only its product with a vector is known.

Each is one operation, whose `Node.value` holds the product as a subgraph.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gamecli import limits
from gamecli.numeric import Floats
from gamecli.programs.ir.nodes import ZERO, Node, Shape, make, symbol
from gamecli.programs.ir.op import Op
from gamecli.programs.tracing.arrays import Array, as_array
from gamecli.programs.tracing.subgraphs import Subgraph, closure

# These begin the names of the symbols for the vector that a subgraph multiplies.
UNKNOWN, UNIT_VECTOR = "unknown", "unit vector"


@dataclass(frozen=True)
class System:
    """What an `operator_solve` node holds. Its arguments are the captured values, and then b."""

    product: Subgraph

    def evaluator(self) -> Callable[..., Floats]:
        from gamecli.programs.backends.solvers import Solver  # Tracing alone needs no back end.

        return Solver(self.product.program)

    def jvp(self, x: Node, tangents: Sequence[Node]) -> Node:
        """A x = b gives A dx = db - dA x."""
        *captured, _ = x.args
        change = tangents[-1] - self.product.jvp([*captured, x], [*tangents[:-1], ZERO])
        return make(x.op, *captured, Array(change, x.shape).whole, value=self, shape=x.shape)

    def vjp(self, x: Node, adjoint: Node, position: int) -> Node:
        """With A^T w = the adjoint, b gets w, and A gets -w x^T."""
        *captured, _ = x.args

        def transposed_times(v: Array) -> Array:
            return Array(self.product.vjp([*captured, ZERO], v.node, -1), x.shape)

        w = solution(transposed_times, Array(adjoint, x.shape)).node
        return w if position == len(captured) else -self.product.vjp([*captured, x], w, position)


@dataclass(frozen=True)
class Columns:
    """What a `columns` node holds. That node is a function's results at the unit vectors."""

    function: Subgraph

    def evaluator(self) -> Callable[..., Floats]:
        from gamecli.programs.backends.solvers import MatrixBuilder  # as in `System.evaluator`

        return MatrixBuilder(self.function.program)

    def jvp(self, matrix: Node, tangents: Sequence[Node]) -> Node:
        def column(unit: Array) -> Array:
            change = self.function.jvp([*matrix.args, unit.node], [*tangents, ZERO])
            return Array(change, matrix.shape[:1])

        return formed(column, matrix.shape, [*matrix.args, *tangents]).node

    def vjp(self, matrix: Node, adjoint: Node, position: int) -> Node:
        """The adjoint of each column passes back a term of a sum."""
        shape = matrix.args[position].shape

        def term(unit: Array) -> Array:
            weight = (Array(adjoint, matrix.shape) @ unit).node
            passed = self.function.vjp([*matrix.args, unit.node], weight, position)
            return Array(passed, shape).ravel()

        size = Array(ZERO, shape).size
        terms = formed(term, (size, matrix.shape[1]), [*matrix.args, adjoint])
        return as_array(terms.sum(axis=1).reshape(shape)).node


def _closed(function: Callable[[Array], Array], vector: Node) -> tuple[Subgraph, list[Node]]:
    return closure([as_array(function(Array(vector, vector.shape))).whole], [vector])


def solution(times: Callable[[Array], Array], b: Array) -> Array:
    """Return the x with times(x) = b."""
    product, captured = _closed(times, symbol(f"{UNKNOWN} {b.node.rank}", b.shape))
    x = make(Op.OPERATOR_SOLVE, *captured, b.whole, value=System(product), shape=b.shape)
    return Array(x, b.shape)


def formed(column: Callable[[Array], Array], shape: Shape, reads: Sequence[Node] = ()) -> Array:
    """Return the matrix whose columns are a function of the unit vectors.

    `reads` lists the nodes that `column` uses. They give the unit vector's symbol its name, so
    that nested calls do not share one.
    """
    limits.FORMED.check(shape[1], "use H only in products with vectors, and in `solve`")
    name = f"{UNIT_VECTOR} {hash(tuple(node.rank for node in reads))}"
    function, captured = _closed(column, symbol(name, shape[1:]))
    return Array(make(Op.COLUMNS, *captured, value=Columns(function), shape=shape), shape)
