"""What arrays and operators need to answer NumPy's ufuncs, and with them Python's operators."""

import operator
from collections.abc import Callable

import numpy as np

from gamecli.programs.ir.nodes import Node
from gamecli.programs.tracing.aliases import Operand, Traced

# The ufuncs that apply to the node of a whole array, each with the function of nodes that does so.
UFUNCS_ON_NODES: dict[np.ufunc, Callable[..., Node]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.floor_divide: operator.floordiv,
    np.remainder: operator.mod,
    np.power: operator.pow,
    np.square: lambda x: x * x,
    np.negative: operator.neg,
    np.positive: operator.pos,
    np.absolute: abs,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.invert: operator.invert,
}


def store_in_out(out: tuple[Operand, ...] | None, result: Traced) -> Traced:
    """Store a ufunc's result in the array that its `out` argument names, and return that array.

    If there is no `out`, or it is an array of numbers and so cannot hold nodes, return the result
    itself. `x += y` then binds `x` to the result instead of changing it in place.
    """
    if out is None or out[0].dtype != object:
        return result
    out[0][...] = result
    return out[0]
