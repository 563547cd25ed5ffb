"""Refusing the forms in a formula that can be read in two ways, with advice on writing each."""

from collections.abc import Sequence

from gamecli.programs.ir.nodes import Node, Shape
from gamecli.programs.ir.op import Op
from gamecli.programs.tracing.arrays import ShapeError, format_shape


def check_broadcast(shapes: Sequence[Shape]) -> None:
    """Raise ShapeError if an elementwise operation has operands of the shapes [n] and [n, 1].

    NumPy would broadcast those to an n by n table, where the writer may well mean n entries.
    """
    for shape in shapes:
        column_shape = (*shape, 1)
        if len(shape) == 1 and shape[0] > 1 and column_shape in shapes:
            raise ShapeError(
                f"the vector v of {format_shape(shape)} "
                f"and the column c of {format_shape(column_shape)} may go "
                f"entry by entry, or make a table of all pairs; for the first write c[:, 0], and "
                f"for the second outer(ones({shape[0]}), v)"
            )


def check_second_argument(function_name: str, first_shape: Shape, second: Node) -> None:
    """Raise ShapeError for a call such as max(A, 0) or norm(A, 1), where A has several axes.

    An integer that is a valid axis of A may be that axis. But it may also be a bound on each
    entry, for `min` and `max`, or the order of a `norm`, unless it is 0.
    """
    axis_count = len(first_shape)
    is_integer = second.op == Op.CONSTANT and second.value.denominator == 1
    if axis_count < 2 or not is_integer:
        return
    number = int(second.value)
    if not -axis_count <= number < axis_count:
        return
    advice = f"for the axis write {function_name}(A, axis={number})"
    if function_name in ("min", "max"):
        raise ShapeError(
            f"{number} may be an axis, or a bound on each entry; {advice}, and for the bound "
            f"{function_name}({number}, A)"
        )
    if function_name == "norm" and number != 0:
        if number == 1:
            advice += ", and for the order 1 max(sum(abs(A), axis=0))"
        raise ShapeError(f"{number} may be an axis, or the norm's order; {advice}")
