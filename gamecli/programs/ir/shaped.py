"""The builders of nodes that rearrange or contract arrays.

Simplifying may shrink a node's shape, as x - x becomes 0, so a node stands for any array that it
broadcasts to. Each builder here is therefore told its arguments' shapes. A numeric factor moves
outwards: op(c x) becomes c op(x).
"""

import itertools
import math
from collections.abc import Sequence
from typing import TypeAlias

from gamecli import limits
from gamecli.programs.ir import sparse
from gamecli.programs.ir.nodes import ZERO, Node, Shape, as_number, constant, make, multiply, split
from gamecli.programs.ir.op import Op

Ranges: TypeAlias = tuple[range, ...]  # one for each axis


def _linear(op: str, x: Node, shape: Shape, value: object, result: Shape) -> Node:
    factor, core = split(x)
    if factor == 0:
        return ZERO
    node = make(op, spread(core, shape), value=value, shape=result)
    sparse.check_size(node, result)
    return multiply(constant(factor), node)


def compact(x: Node) -> Node:
    """Return a node without any broadcast on top of it."""
    return x.args[0] if x.op == Op.SPREAD else x


def spread(x: Node, shape: Shape) -> Node:
    """Return `x` broadcast to exactly this shape."""
    return x if x.shape == shape else make(Op.SPREAD, compact(x), value=shape, shape=shape)


def reshape(x: Node, shape: Shape, new: Shape) -> Node:
    if shape == new or not compact(x).shape:
        return compact(x)
    factor, core = split(x)
    if core.op == Op.RESHAPE and core.shape == shape:
        return multiply(constant(factor), reshape(core.args[0], core.args[0].shape, new))
    return _linear(Op.RESHAPE, x, shape, new, new)


def transpose(x: Node, shape: Shape) -> Node:
    """Return `x` with its axes reversed."""
    factor, core = split(x)
    if sum(length > 1 for length in shape) < 2:
        return reshape(x, shape, shape[::-1])
    if core.op == Op.TRANSPOSE and core.shape == shape:
        return multiply(constant(factor), core.args[0])
    return _linear(Op.TRANSPOSE, x, shape, None, shape[::-1])


def reduced(shape: Shape, axes: Sequence[int]) -> Shape:
    return tuple(1 if axis in axes else length for axis, length in enumerate(shape))


def total(x: Node, shape: Shape, axes: Sequence[int]) -> Node:
    """The sum along some axes, which stay with length 1; or along all, as a scalar."""
    result = reduced(shape, axes) if len(axes) < len(shape) else ()
    if not compact(x).shape:
        return multiply(constant(math.prod(shape[axis] for axis in axes)), compact(x))
    if x.op == Op.JOIN and x.shape == shape and not result:
        parts = (total(part, part.shape, [0]) for part in x.args)
        return sum(parts, ZERO)
    return _linear(Op.SUM, x, shape, (tuple(axes), result), result) if axes else x


def everywhere(condition: Node) -> Node:
    """Return whether a condition holds of every entry."""
    if not condition.shape:
        return condition
    result: Node = reduce_to(~condition, condition.shape, ()) == 0
    return result


def reduce_to(x: Node, shape: Shape, narrow: Shape) -> Node:
    """The sum over the axes along which `narrow` broadcasts to `shape`."""
    if not narrow:
        return total(x, shape, range(len(shape)))
    padded = (1,) * (len(shape) - len(narrow)) + narrow
    axes = [axis for axis, length in enumerate(padded) if length != shape[axis]]
    return reshape(total(x, shape, axes), padded, narrow)


def along(op: str, x: Node, shape: Shape, axis: int) -> Node:
    """`cumsum` along an axis, or `largest`, which leaves that axis with length 1."""
    result = reduced(shape, [axis]) if op == Op.LARGEST else shape
    return make(op, spread(as_number(x), shape), value=axis, shape=result)


def select(x: Node, shape: Shape, ranges: Ranges) -> Node:
    if ranges == tuple(map(range, shape)) or not compact(x).shape:
        return compact(x)
    if x.shape == shape and (form := sparse.form_of(x)) and form.rows is None:
        return multiply(form.scale, sparse.part_of(form.factor, ranges).node)
    factor, core = split(x)
    if core.op == Op.JOIN and core.shape == shape and ranges[0].step == 1:
        parts, ends = [], itertools.accumulate((len_of(part) for part in core.args), initial=0)
        for part, begin in zip(core.args, ends, strict=False):
            own = range(max(ranges[0].start - begin, 0), min(ranges[0].stop - begin, len_of(part)))
            if own:
                parts.append((factor * select(part, part.shape, (own,)), len(own)))
        return concatenate(parts)
    return _linear(Op.SELECT, x, shape, ranges, tuple(map(len, ranges)))


def entries(x: Node, shape: Shape) -> list[Node]:
    """Return each entry of a scalar or a vector."""
    if not shape:
        return [x]
    return [reshape(select(x, shape, (range(i, i + 1),)), (1,), ()) for i in range(shape[0])]


def replace(base: Node, x: Node, ranges: Ranges, shape: Shape) -> Node:
    """Return an array of this shape that has `x` in the ranges, and `base` elsewhere."""
    if ranges == tuple(map(range, shape)):
        return compact(x)
    if len(shape) == 1 and (inside := ranges[0]).step == 1:
        before, after = range(inside.start), range(inside.stop, shape[0])
        head, tail = (select(base, shape, (r,)) if r else ZERO for r in (before, after))
        return concatenate([(head, len(before)), (x, len(inside)), (tail, len(after))])
    if compact(base) is compact(x) is ZERO:
        return ZERO
    base, x = spread(as_number(base), shape), spread(as_number(x), tuple(map(len, ranges)))
    return make(Op.REPLACE, base, x, value=ranges, shape=shape)


def embed(x: Node, ranges: Ranges, shape: Shape) -> Node:
    """Return zeros of this shape, with `x` in the ranges."""
    return replace(ZERO, x, ranges, shape)


def len_of(x: Node) -> int:
    return x.shape[0]


def concatenate(parts: Sequence[tuple[Node, int]]) -> Node:
    """Vectors end to end, each given with its length."""
    args: list[Node] = []
    for part, length in parts:
        if length:
            whole = spread(as_number(part), (length,))
            args += whole.args if whole.op == Op.JOIN else [whole]
    if all(compact(arg) is ZERO for arg in args):
        return ZERO
    if len(args) == 1:
        return compact(args[0])
    return make(Op.JOIN, *args, shape=(sum(map(len_of, args)),))


def matmul(a: Node, b: Node, rows: int, inner: int, columns: int) -> Node:
    """Return a @ b. A row times a matrix becomes a product with a column, so both share a node."""
    (p, x), (q, y) = split(a), split(b)
    if p * q == 0 or inner == 1:
        return multiply(a, b)
    if rows == 1 and columns > 1:
        turned = transpose(b, (inner, columns)), transpose(a, (1, inner))
        return transpose(matmul(*turned, columns, inner, 1), (columns, 1))
    x, y = spread(x, (rows, inner)), spread(y, (inner, columns))
    if (product := _with_a_sparse_factor(x, y)) is None:
        limits.ENTRIES.check(rows * columns)
        product = make(Op.MATMUL, x, y, shape=(rows, columns))
    return multiply(constant(p * q), product)


def _with_a_sparse_factor(a: Node, b: Node) -> Node | None:
    """Return a @ b if one of them is sparse enough to gain by it, and otherwise None."""
    left, right = (
        form if (form := sparse.form_of(x)) and form.should_stay_sparse(x.shape) else None
        for x in (a, b)
    )
    if left and right and left.rows is None and right.rows is None:
        return multiply(left.scale * right.scale, sparse.product_of(left.factor, right.factor).node)
    if left:
        return multiply(left.scale, sparse_product(left.factor, b, left.rows, b.shape[1]))
    if right:
        turned = sparse_product(
            right.factor.transposed, transpose(a, a.shape), right.rows, len_of(a)
        )
        return multiply(right.scale, transpose(turned, (b.shape[1], len_of(a))))
    return None


def sparse_product(factor: sparse.Factor, b: Node, rows: Node | None, columns: int) -> Node:
    """Return the product of sparse data, or of these rows of it, with so many columns."""
    number, core = split(b)
    if number == 0:
        return ZERO
    sides = (factor.data.shape[0] if rows is None else len_of(rows), factor.data.shape[1])
    outer, inner = sides[::-1] if factor.is_transposed else sides
    limits.ENTRIES.check(outer * columns)
    args = [spread(core, (inner, columns)), *([] if rows is None else [rows])]
    product = make(Op.SPARSE_PRODUCT, *args, value=factor, shape=(outer, columns))
    return multiply(constant(number), product)


def solution(a: Node, b: Node, size: int, columns: int) -> Node:
    """The matrix x with a x = b."""
    if b is ZERO:
        return ZERO
    shape = (size, columns)
    return make(
        Op.SOLVE_MATRIX,
        spread(as_number(a), (size, size)),
        spread(as_number(b), shape),
        shape=shape,
    )
