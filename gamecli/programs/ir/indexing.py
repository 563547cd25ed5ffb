"""Reading and writing the rows of an array at indices that are computed as a run goes.

An index is a float. One that is not a whole number from 0 to below the count of rows is invalid: it
touches no memory, and makes the result NaN.
"""

import math
from typing import NamedTuple

import numpy as np

from gamecli.numeric import Floats, Mask, as_row_numbers, common_lane_count
from gamecli.programs.ir import shaped
from gamecli.programs.ir.data import arange
from gamecli.programs.ir.nodes import (
    MINUS_ONE,
    ZERO,
    Node,
    Shape,
    apply_function,
    as_number,
    make_node,
    maximum,
    require,
    where,
)
from gamecli.programs.ir.op import Fault, Op


class TableWrite(NamedTuple):
    """A write of some rows, after a step, into one of the step program's own inputs."""

    table: int  # the input's position
    shape: Shape  # in which the flat input is indexed


def take(array: Node, shape: Shape, indices: Node) -> Node:
    """Return the rows at a vector of indices, of a node that is taken as an array of `shape`."""
    whole = shaped.broadcast_to(as_number(array), shape)
    if _is_branch_between_writes(whole):
        condition, *sides = whole.args
        rows = where(condition, *(take(side, shape, indices) for side in sides))
        return shaped.broadcast_to(rows, (*indices.shape, *shape[1:]))
    if whole.op == Op.PUT and indices.shape[0] * whole.args[1].shape[0] <= math.prod(shape):
        return _take_after_put(whole, indices)
    return make_node(Op.TAKE, whole, indices, shape=(*indices.shape, *shape[1:]))


def _is_branch_between_writes(array: Node) -> bool:
    """Return whether one condition picks this array from two, and one has just been written."""
    if array.op != Op.WHERE or array.args[0].shape:
        return False
    return any(side.op == Op.PUT or _is_branch_between_writes(side) for side in array.args[1:])


def _take_after_put(written: Node, indices: Node) -> Node:
    """Return the rows at some indices of a `put`, without forming that whole array.

    Each comes from the last of the written rows that has its index, or else from the old array.
    """
    array, written_indices, rows = written.args
    (taken,), (count,) = indices.shape, written_indices.shape
    matches = shaped.reshape(indices, (taken,), (taken, 1)) == written_indices
    places = shaped.cumsum_or_max(
        Op.LARGEST, where(matches, arange(count), MINUS_ONE), (taken, count), 1
    )
    place = shaped.broadcast_to(shaped.reshape(places, (taken, 1), (taken,)), (taken,))
    is_new = shaped.reshape(place, (taken,), (taken, *[1] * (len(written.shape) - 1))) >= 0
    new_rows = take(rows, rows.shape, shaped.broadcast_to(maximum(place, ZERO), (taken,)))
    result = where(is_new, new_rows, take(array, written.shape, indices))
    return require(result, are_valid(written_indices, written.shape[0]), Fault.INDEX)


def put(array: Node, shape: Shape, indices: Node, rows: Node) -> Node:
    """Return an array of `shape` with new rows at some indices. A repeat keeps its last row."""
    whole = shaped.broadcast_to(as_number(array), shape)
    rows = shaped.broadcast_to(as_number(rows), (*indices.shape, *shape[1:]))
    return make_node(Op.PUT, whole, indices, rows, shape=shape)


def are_valid(indices: Node, count: int) -> Node:
    """Return the condition that every index is a whole number from 0 to below `count`."""
    is_whole = apply_function(Op.FLOOR, indices) == indices
    return shaped.all_entries_hold((indices >= 0) & (indices < count) & is_whole)


def take_vjp(node: Node, adjoint: Node, position: int) -> Node:
    """Return the adjoint of the array of a `take`: each row of `adjoint`, added at its index."""
    if position == 1:
        return ZERO
    array, indices = node.args
    count, taken = array.shape[0], indices.shape[0]
    width = math.prod(array.shape[1:])
    is_chosen = as_number(shaped.reshape(arange(count), (count,), (count, 1)) == indices)
    rows = shaped.reshape(adjoint, node.shape, (taken, width))
    total = shaped.matmul(is_chosen, rows, count, taken, width)
    return shaped.reshape(total, (count, width), array.shape)


def take_on_arrays(array: Floats, indices: Floats) -> Floats:
    """Return each run's rows of an array, with the shape (indices, ..., runs).

    The last axis of each argument has a lane for each run, or one lane that all the runs share.
    """
    rows, is_valid = as_row_numbers(indices, len(array))
    lanes = 0 if array.shape[-1] == 1 else np.arange(array.shape[-1])
    taken = array[rows, ..., lanes]  # Its shape is (indices, runs, ...).
    if not is_valid.all():
        taken[~np.broadcast_to(is_valid, taken.shape[:2])] = np.nan
    return taken.transpose(0, *range(2, taken.ndim), 1)


def put_on_arrays(array: Floats, indices: Floats, rows: Floats) -> Floats:
    """Return a copy of each run's array with new rows at its indices.

    The last axis of each argument has a lane for each run, or one lane that all the runs share.
    """
    lanes = common_lane_count((array, indices, rows))
    result = np.array(np.broadcast_to(array, (*array.shape[:-1], lanes)))
    is_valid = write_rows(result, indices, rows)
    result[..., ~is_valid.all(axis=0)] = np.nan
    return result


def write_rows(array: Floats, indices: Floats, rows: Floats) -> Mask:
    """Write rows into each run's array, in place, at those indices that are valid.

    The last axis of `array` has a lane for each run. Return which are valid, as (indices, runs).
    """
    indices = np.broadcast_to(indices, (len(indices), array.shape[-1]))
    row_numbers, is_valid = as_row_numbers(indices, len(array))
    places, lanes = np.nonzero(is_valid)
    rows = np.broadcast_to(rows, (*rows.shape[:-1], array.shape[-1]))
    array[row_numbers[places, lanes], ..., lanes] = rows[places, ..., lanes]
    return is_valid
