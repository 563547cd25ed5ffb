"""Operations on whole arrays. In NumPy a value has one more axis, the last, for its lanes."""

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gamecli.programs.ir import dense, draws, linear, nodes, shaped
from gamecli.programs.ir.nodes import ZERO, Node, Shape, as_number, make, where
from gamecli.programs.ir.op import Fault, Op
from gamecli.programs.ir.operations.record import Operation
from gamecli.programs.ir.shaped import Ranges


def _linear(name: str, build: Callable[..., Node], **record: Any) -> Operation:
    """Return a linear operation, whose JVP is itself applied to the tangents."""
    return Operation(
        name,
        is_elementwise=False,
        build=build,
        jvp=lambda f, tangents: build(f, *tangents),
        **record,
    )


def _plain(name: str, **record: Any) -> Operation:
    """Return an operation that is never simplified."""

    def build(f: Node, *args: Node) -> Node:
        whole = (shaped.spread(new, old.shape) for new, old in zip(args, f.args, strict=True))
        return make(name, *whole, value=f.value, shape=f.shape)

    return Operation(name, is_elementwise=False, build=build, **record)


def _with_subgraph(name: str, evaluated_by: str, **record: Any) -> Operation:
    """Return an operation whose value holds a subgraph, and gives an evaluator for it."""

    def computed_as(f: Node, *args: Node) -> Node:
        return make(evaluated_by, *args, value=f.value.evaluator(), shape=f.shape)

    return _plain(name, computed_as=computed_as, **record)


def _input_shape(f: Node) -> Shape:
    return f.args[0].shape


def _slices(ranges: Ranges) -> tuple[slice, ...]:
    return tuple(slice(r.start, r.stop if r.stop >= 0 else None, r.step) for r in ranges)


def _spread(x: Any, shape: Shape) -> Any:
    return np.broadcast_to(x, (*shape, *(np.shape(x)[-1:] or [1])))


def _replace(base: Any, x: Any, ranges: Ranges) -> Any:
    lanes = max(base.shape[-1], x.shape[-1])
    result = np.array(np.broadcast_to(base, (*base.shape[:-1], lanes)), order="C")
    result[_slices(ranges)] = x
    return result


def _replace_vjp(f: Node, adjoint: Node, position: int) -> Node:
    if position:
        return shaped.select(adjoint, f.shape, f.value)
    return shaped.replace(adjoint, ZERO, f.value, f.shape)


def _join(*parts: Any) -> Any:
    lanes = max(part.shape[-1] for part in parts)
    return np.concatenate([np.broadcast_to(part, (len(part), lanes)) for part in parts])


def _part_of_join(f: Node, adjoint: Node, position: int) -> Node:
    ends = list(itertools.accumulate(map(shaped.len_of, f.args[: position + 1]), initial=0))
    return shaped.select(adjoint, f.shape, (range(*ends[-2:]),))


def _sum_as_product(f: Node, x: Node) -> Node | None:
    if len(x.shape) != 2 or not f.shape:
        return None
    rows, columns = x.shape
    if f.value[0] == (0,):
        return shaped.matmul(nodes.ONE, x, 1, rows, columns) if rows > 1 else x
    return shaped.matmul(x, nodes.ONE, rows, columns, 1)


def _is_first_largest(f: Node) -> Node:
    """At a tie the first entry counts, as it does for max(a, b)."""
    is_largest = f.args[0] == f
    result: Node = is_largest & (shaped.along(Op.CUMSUM, is_largest, _input_shape(f), f.value) == 1)
    return result


def _largest_jvp(f: Node, tangents: list[Node]) -> Node:
    return shaped.total(where(_is_first_largest(f), tangents[0], ZERO), _input_shape(f), [f.value])


def _threshold_jvp(f: Node, tangents: list[Node]) -> Node:
    """Return the mean tangent of the entries that are above the threshold."""
    sums = (where(f.args[0] > f, x, ZERO) for x in (tangents[0], ZERO + 1))
    change, count = (shaped.total(own, _input_shape(f), [0]) for own in sums)
    result: Node = change / count
    return result


def _threshold_vjp(f: Node, adjoint: Node, position: int) -> Node:
    is_above = f.args[0] > f
    return where(is_above, adjoint / shaped.total(is_above, _input_shape(f), [0]), ZERO)


def _threshold_on_nodes(column: Any) -> Any:
    """Take the largest (sum - 1) / count, over the entries at or above each entry."""
    v = column[:, 0]
    shifts = (
        (sum((where(x >= cut, x, ZERO) for x in v), ZERO) - 1) / sum(as_number(x >= cut) for x in v)
        for cut in v
    )
    return np.array([functools.reduce(nodes.maximum, shifts)], object)


def _all_finite_by_sum(f: Node, x: Node) -> Node:
    """x - x is 0 at each finite entry, and NaN at any other."""
    return make(Op.FINITE, shaped.reduce_to(make(Op.SUB, x, x), x.shape, ()) if x.shape else x)


def _all_finite_on_nodes(x: Any) -> Any:
    tests = (make(Op.FINITE, entry) for entry in x.flat)
    return np.array([functools.reduce(operator.and_, tests)], object)


def _cumsum_vjp(f: Node, adjoint: Node, position: int) -> Node:
    flip = tuple(range(n)[:: -1 if axis == f.value else 1] for axis, n in enumerate(f.shape))
    sums = shaped.along(Op.CUMSUM, shaped.select(adjoint, f.shape, flip), f.shape, f.value)
    return shaped.select(sums, f.shape, flip)


def _product(f: Node, a: Node, b: Node) -> Node:
    return shaped.matmul(a, b, f.shape[0], _input_shape(f)[1], f.shape[1])


def _product_vjp(f: Node, adjoint: Node, position: int) -> Node:
    (rows, inner), columns = _input_shape(f), f.shape[1]
    other = shaped.transpose(f.args[1 - position], f.args[1 - position].shape)
    if position:
        return shaped.matmul(other, adjoint, inner, rows, columns)
    return shaped.matmul(adjoint, other, rows, columns, inner)


def _sparse_product(f: Node, b: Node, *rows: Node) -> Node:
    batch = shaped.spread(rows[0], f.args[1].shape) if rows else None
    return shaped.sparse_product(f.value, b, batch, f.shape[1])


def _sparse_product_vjp(f: Node, adjoint: Node, position: int) -> Node:
    if position:
        return ZERO
    rows = f.args[1] if f.args[1:] else None
    return shaped.sparse_product(f.value.transposed, adjoint, rows, f.shape[1])


def _solution_vjp(f: Node, adjoint: Node, position: int) -> Node:
    size, columns = f.shape
    pulled = shaped.solution(shaped.transpose(f.args[0], _input_shape(f)), adjoint, size, columns)
    if position:
        return pulled
    return -shaped.matmul(pulled, shaped.transpose(f, f.shape), size, columns, size)


def _spectral_norm_gradient(f: Node) -> Node:
    """Return the gradient of a spectral norm."""
    return make(Op.LEADING_PAIR, f.args[0], shape=_input_shape(f))


def _solution_on_nodes(a: Any, b: Any) -> Any:
    columns = (linear.solution(np.c_[a[..., 0], column].tolist()) for column in b[..., 0].T)
    return np.array(list(columns), object).T[..., None]


OPERATIONS = (
    _linear(
        Op.SPREAD,
        lambda f, x: shaped.spread(x, f.shape),
        vjp=lambda f, adjoint, _: shaped.reduce_to(adjoint, f.shape, _input_shape(f)),
        on_arrays=_spread,
    ),
    _linear(
        Op.RESHAPE,
        lambda f, x: shaped.reshape(x, _input_shape(f), f.shape),
        vjp=lambda f, adjoint, _: shaped.reshape(adjoint, f.shape, _input_shape(f)),
        on_arrays=lambda x, shape: x.reshape(*shape, x.shape[-1]),
    ),
    _linear(
        Op.TRANSPOSE,
        lambda f, x: shaped.transpose(x, _input_shape(f)),
        vjp=lambda f, adjoint, _: shaped.transpose(adjoint, f.shape),
        on_arrays=lambda x: x.transpose(*range(x.ndim - 2, -1, -1), -1),
    ),
    _linear(
        Op.SELECT,
        lambda f, x: shaped.select(x, _input_shape(f), f.value),
        vjp=lambda f, adjoint, _: shaped.embed(adjoint, f.value, _input_shape(f)),
        on_arrays=lambda x, ranges: x[_slices(ranges)],
    ),
    _linear(
        Op.REPLACE,
        lambda f, base, x: shaped.replace(base, x, f.value, f.shape),
        vjp=_replace_vjp,
        on_arrays=_replace,
    ),
    _linear(
        Op.JOIN,
        lambda f, *parts: shaped.concatenate(
            [*zip(parts, map(shaped.len_of, f.args), strict=True)]
        ),
        vjp=_part_of_join,
        on_arrays=_join,
    ),
    _linear(
        Op.SUM,  # the node's value is its axes, and its shape
        lambda f, x: shaped.total(x, _input_shape(f), f.value[0]),
        vjp=lambda f, adjoint, _: adjoint,
        computed_as=_sum_as_product,
        on_arrays=lambda x, value: x.sum(axis=value[0], keepdims=bool(value[1])),
    ),
    _linear(
        Op.CUMSUM,
        lambda f, x: shaped.along(Op.CUMSUM, x, f.shape, f.value),
        vjp=_cumsum_vjp,
        on_arrays=np.cumsum,
    ),
    _plain(
        Op.LARGEST,
        jvp=_largest_jvp,
        vjp=lambda f, adjoint, _: where(_is_first_largest(f), adjoint, ZERO),
        on_arrays=lambda x, axis: x.max(axis, keepdims=True),
        on_nodes=lambda x, axis: np.frompyfunc(nodes.maximum, 2, 1).reduce(x, axis, keepdims=True),
    ),
    Operation(
        Op.MATMUL,
        is_elementwise=False,
        build=_product,
        jvp=lambda f, tangents: (
            _product(f, tangents[0], f.args[1]) + _product(f, f.args[0], tangents[1])
        ),
        vjp=_product_vjp,
        on_arrays=dense.product,
    ),
    Operation(
        Op.SPARSE_PRODUCT,
        is_elementwise=False,
        build=_sparse_product,
        jvp=lambda f, tangents: _sparse_product(f, tangents[0], *f.args[1:]),
        vjp=_sparse_product_vjp,
        on_arrays=lambda *args: args[-1].times(*args[:-1]),
        on_nodes=lambda right, factor: factor.times_nodes(right),
    ),
    Operation(
        Op.SOLVE_MATRIX,
        is_elementwise=False,
        build=lambda f, a, b: shaped.solution(a, b, *f.shape),
        jvp=lambda f, d: shaped.solution(f.args[0], d[1] - _product(f, d[0], f), *f.shape),
        vjp=_solution_vjp,
        on_arrays=dense.solution,
        on_nodes=_solution_on_nodes,
        fault=Fault.SINGULAR,
    ),
    _plain(
        Op.THRESHOLD,  # the t for which max(v - t, 0) sums to 1
        on_arrays=dense.threshold,
        on_nodes=_threshold_on_nodes,
        jvp=_threshold_jvp,
        vjp=_threshold_vjp,
    ),
    _plain(
        Op.ALL_FINITE,
        is_piecewise_constant=True,
        computed_as=_all_finite_by_sum,
        on_nodes=_all_finite_on_nodes,
    ),
    # Those of the rest that have a form in scalars have it in lowering.py.
    _plain(
        Op.SPECTRAL_NORM,
        jvp=lambda f, tangents: shaped.total(
            _spectral_norm_gradient(f) * tangents[0], _input_shape(f), [0, 1]
        ),
        vjp=lambda f, adjoint, _: adjoint * _spectral_norm_gradient(f),
        on_arrays=dense.spectral_norm,
    ),
    _plain(Op.LEADING_PAIR, on_arrays=dense.leading_pair),
    _plain(Op.TAKE, on_arrays=dense.rows_of, is_piecewise_constant=True),  # of constant data
    _plain(Op.SHUFFLED, on_arrays=draws.shuffled, is_piecewise_constant=True),
    *(
        _with_subgraph(
            name,
            Op.CALL,
            jvp=lambda f, tangents: f.value.jvp(f, tangents),
            vjp=lambda f, adjoint, position: f.value.vjp(f, adjoint, position),
        )
        for name in (Op.OPERATOR_SOLVE, Op.COLUMNS)
    ),
    _with_subgraph(Op.REPEAT, Op.LOOP),
    _plain(
        Op.CALL,  # of the node's value, which solves with a linear map or forms its matrix
        on_arrays=lambda *args: args[-1](*args[:-1]),
        fault=Fault.SINGULAR,
    ),
    _plain(
        Op.LOOP,  # It runs the Loop in `Node.value`. After lowering, `item` nodes read its results.
        on_arrays=lambda *args: args[-1](*args[:-1]),
        on_floats="op_loop({args}).tolist()",
        on_vectors=lambda v, *args: v.loop(args[-1], list(args[:-1])),
        fault=Fault.UNSETTLED,
    ),
)
