"""Forms that can be read in two ways, which are refused with the way to write each."""

from collections.abc import Sequence

from gamecli.programs.ir.nodes import Node, Shape
from gamecli.programs.ir.op import Op
from gamecli.programs.tracing.arrays import ShapeError, show


def check_shapes(shapes: Sequence[Shape]) -> None:
    """Refuse to broadcast a vector against a column of its own length."""
    for shape in shapes:
        if len(shape) == 1 and shape[0] > 1 and (column := (*shape, 1)) in shapes:
            raise ShapeError(
                f"the vector v of {show(shape)} and the column c of {show(column)} may go entry by "
                f"entry, or make a table of all pairs; for the first write c[:, 0], and for the "
                f"second outer(ones({shape[0]}), v)"
            )


def check_second_argument(function: str, shape: Shape, second: Node) -> None:
    """Refuse a whole number after a matrix, where it may be an axis or something else."""
    if len(shape) < 2 or second.op != Op.CONSTANT or second.value.denominator != 1:
        return
    number = int(second.value)
    if not -len(shape) <= number < len(shape):
        return
    as_axis = f"for the axis write {function}(A, axis={number})"
    if function in ("min", "max"):
        raise ShapeError(
            f"{number} may be an axis, or a bound on each entry; {as_axis}, and for the bound "
            f"{function}({number}, A)"
        )
    if function == "norm" and number:
        as_order = ", and for the order 1 max(sum(abs(A), axis=0))" if number == 1 else ""
        raise ShapeError(f"{number} may be an axis, or the norm's order; {as_axis}{as_order}")
