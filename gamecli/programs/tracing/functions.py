"""The functions that rules apply to traced numbers and arrays."""

import functools
from collections.abc import Callable

import numpy as np

from gamecli.programs.ir import nodes
from gamecli.programs.ir.nodes import Node
from gamecli.programs.ir.op import Op
from gamecli.programs.tracing import arrays, implicit
from gamecli.programs.tracing.aliases import Operand, Traced
from gamecli.programs.tracing.arrays import Array, as_array
from gamecli.programs.tracing.operators import Operator

# Squaring a magnitude between this and its reciprocal neither overflows nor underflows.
_SAFE_TO_SQUARE = 1e75
# No scale is smaller than this, so that its reciprocal is finite even for a vector of zeros.
_SMALLEST_SCALE = 1e-300
# The relative difference that counts as a tie. It leaves room for the rounding of long or
# ill-conditioned sums.
_RELATIVE_TIE_TOLERANCE = 1e-12


def _entrywise(function: Callable[..., Node]) -> Callable[..., Traced]:
    """Extend an elementwise function of nodes to numbers and arrays, with NumPy's broadcasting."""
    return functools.partial(arrays.entrywise, function)


# This turns a number into a node, and a list or an array into a new, independent `Array`.
as_traced = _entrywise(lambda x: x)
# This marks a value with a node that no simplification merges into another, so it can be found.
labelled = _entrywise(lambda x: nodes.make_node(Op.LABEL, nodes.as_number(x)))

where = _entrywise(nodes.where)
minimum = _entrywise(nodes.minimum)
maximum = _entrywise(nodes.maximum)
sqrt = _entrywise(functools.partial(nodes.apply_function, Op.SQRT))
exp = _entrywise(functools.partial(nodes.apply_function, Op.EXP))
log = _entrywise(functools.partial(nodes.apply_function, Op.LOG))
sign = _entrywise(functools.partial(nodes.apply_function, Op.SIGN))
sin = _entrywise(functools.partial(nodes.apply_function, Op.SIN))
cos = _entrywise(functools.partial(nodes.apply_function, Op.COS))
tanh = _entrywise(functools.partial(nodes.apply_function, Op.TANH))


def clip(x: Operand, low: Operand | None, high: Operand | None) -> Traced:
    """Return x held between two bounds, entry by entry. A bound of None is no bound."""
    if low is not None:
        x = maximum(x, low)
    if high is not None:
        x = minimum(x, high)
    return x


def join(*parts: Operand) -> Array:
    """Return one vector of the parts end to end, each flattened row by row.

    A part may itself be a list of parts, which is the form that `np.concatenate` takes.
    """
    unnested = [join(*part) if isinstance(part, list | tuple) else part for part in parts]
    return arrays.concatenate_flat(unnested)


def largest_entry(v: Operand) -> Node:
    """Return the largest of all the entries of an array."""
    result: Node = as_array(v).max()
    return result


def safe_scale_of_entries(entries: Operand) -> Node:
    """Return what to divide these entries by, so that their squares neither overflow nor underflow.

    The scale is 1 at ordinary magnitudes, and otherwise about the largest absolute entry.
    """
    return safe_scale_for_magnitude(largest_entry(abs(entries)))


def safe_scale_for_magnitude(size: Node) -> Node:
    """Return what to divide numbers of magnitude `size` by, so that they can be squared safely.

    The scale is 1 at ordinary magnitudes, and otherwise `size`, kept away from 0. It must cancel
    from the caller's result, since it has no derivative and proofs read it as 1.
    """
    is_ordinary = (size < _SAFE_TO_SQUARE) & (size > 1 / _SAFE_TO_SQUARE)
    extreme_scale = nodes.maximum(size, nodes.as_node(_SMALLEST_SCALE))
    return nodes.rounding_helper(nodes.where(is_ordinary, nodes.ONE, extreme_scale), 1)


def euclidean_norm(v: Operand) -> Node:
    """Return the Euclidean norm of all the entries, scaled so that no square overflows."""
    entries = join(v)
    if len(entries) <= 1:
        magnitude: Node = abs(entries.sum())
        return magnitude
    scale = safe_scale_of_entries(entries)
    scaled = entries * (1 / scale)
    return nodes.multiply(scale, sqrt(scaled @ scaled))


def tie_tolerance(size: Node) -> Node:
    """Return the largest difference between terms of this magnitude that counts as a tie.

    The tolerance allows for rounding alone, so proofs read it as 0.
    """
    return nodes.rounding_helper(_RELATIVE_TIE_TOLERANCE * size, 0)


def solve(matrix: Operand, b: Operand) -> Traced:
    """Return the x with matrix @ x = b. A singular matrix fails the run, unless GMRES solves it.

    For a square `Operator` and a vector b, the graph holds only the operator's product, so a large
    system can be solved without forming its matrix.
    """
    if isinstance(matrix, Operator):
        b_shape = np.shape(b)
        if len(b_shape) == 1 and matrix.shape == (b_shape[0], b_shape[0]):
            return implicit.solve_from_products(matrix.times, as_array(b))
    return arrays.solve(matrix, b)
