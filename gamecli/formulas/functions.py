"""The functions that a formula may call, other than those of one number."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from gamecli.programs.ir import nodes, sparse
from gamecli.programs.ir.data import arange
from gamecli.programs.ir.nodes import ONE, ZERO, Node, call, make
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import FUNCTIONS as OF_ONE_NUMBER
from gamecli.programs.tracing import arrays
from gamecli.programs.tracing.arrays import Array, ShapeError, as_array, entrywise, show
from gamecli.programs.tracing.functions import exp, log, sqrt, where


class Function(NamedTuple):
    apply: Callable[..., Any]
    usage: str
    least: int = 1
    most: int = 1
    wholes_from: int = 10**9  # the first argument that is a whole number, known in advance
    is_elementwise: bool = False
    along: Callable[[Any, int], Any] | None = None  # its form with `axis=`, if it has one


def _along(apply: Callable[[Array, int | None], Any], name: str) -> Function:
    def function(x: Any, axis: int | None = None) -> Any:
        return apply(as_array(x), axis)

    return Function(
        function, f"{name}(x) or {name}(x, axis)", most=2, wholes_from=1, along=function
    )


def _norm(x: Array, axis: int | None) -> Any:
    """Rewriting for accuracy keeps this from overflowing, and gives it the slope 0 at 0."""
    return sqrt((x * x).sum(axis))


def _extreme(name: str, sign: int) -> Function:
    pairwise = functools.partial(entrywise, nodes.maximum if sign > 0 else nodes.minimum)

    def function(*values: Any) -> Any:
        if values[1:]:
            return functools.reduce(pairwise, values)
        if not isinstance(values[0], Array):
            raise ShapeError(f"{name} takes an array, or two or more values: {name}(a, b)")
        return sign * (sign * values[0]).max()

    def along(x: Any, axis: int) -> Any:
        return sign * (sign * as_array(x)).max(axis)

    return Function(function, f"{name}(a, b)", most=10**9, is_elementwise=True, along=along)


def _eye(size: int) -> Any:
    numbers = _arange(size)
    return 1 * (numbers[:, None] == numbers)


def _arange(*ends: int) -> Any:
    if not (numbers := range(*ends) if ends[2:] != (0,) else None):
        raise ShapeError("this has no entries")
    return numbers.start + numbers.step * Array(arange(len(numbers)), (len(numbers),))


def _filled(value: Node, *shape: int) -> Array:
    if min(shape) < 1:
        raise ShapeError(f"{show(shape)} has no entries")
    return Array(value, shape)


def _matrix(value: Any) -> Array:
    if (matrix := as_array(value)).ndim != 2:
        raise ShapeError(f"this needs a matrix, not {show(matrix.shape)}")
    return matrix


def _diag(value: Any) -> Any:
    if as_array(value).ndim == 1:
        return where(_eye(len(value)), value, 0)
    rows, columns = _matrix(value).shape
    return value.ravel()[: min(rows, columns) * (columns + 1) : columns + 1]


def _spectral_norm(value: Any) -> Node:
    matrix = _matrix(value).whole
    if (form := sparse.form_of(matrix)) and form.rows is None and form.factor.is_too_large_to_form:
        return nodes.multiply(abs(form.scale), nodes.lift(sparse.spectral_norm(form.factor)))
    return make(Op.SPECTRAL_NORM, matrix, shape=())


def _elementwise(function: Callable[..., Node], usage: str, count: int = 1) -> Function:
    apply = functools.partial(entrywise, function)
    return Function(apply, usage, count, count, is_elementwise=True)


FUNCTIONS: dict[str, Function] = {
    **{name: _elementwise(functools.partial(call, name), f"{name}(x)") for name in OF_ONE_NUMBER},
    "relu": _elementwise(lambda x: nodes.where(x <= 0, ZERO, x), "relu(x)"),
    "mod": _elementwise(operator.mod, "mod(a, b)", 2),
    "atan2": _elementwise(lambda y, x: make(Op.ATAN2, 1 * y, 1 * x), "atan2(y, x)", 2),
    "where": _elementwise(nodes.where, "where(x > 0, a, b)", 3),
    "min": _extreme("min", -1),
    "max": _extreme("max", 1),
    "sum": _along(Array.sum, "sum"),
    "mean": _along(Array.mean, "mean"),
    "cumsum": _along(Array.cumsum, "cumsum"),
    "norm": _along(_norm, "norm"),
    # Rewriting for accuracy keeps these two from overflowing.
    "logsumexp": _along(lambda x, axis: log(as_array(exp(x)).sum(axis)), "logsumexp"),
    "softmax": _along(lambda x, axis: exp(x) / as_array(exp(x)).sum(axis, True), "softmax"),
    "diag": Function(_diag, "diag(x)"),
    "trace": Function(lambda a: _diag(_matrix(a)).sum(), "trace(A)"),
    "spectral_norm": Function(_spectral_norm, "spectral_norm(A)"),
    "outer": Function(arrays.outer, "outer(x, y)", 2, 2),
    "solve": Function(arrays.solve, "solve(A, b)", 2, 2),
    "join": Function(lambda *parts: arrays.joined(parts), "join(x, y)", most=10**9),
    "eye": Function(_eye, "eye(n)", wholes_from=0),
    "ones": Function(functools.partial(_filled, ONE), "ones(n)", most=8, wholes_from=0),
    "zeros": Function(functools.partial(_filled, ZERO), "zeros(n)", most=8, wholes_from=0),
    "arange": Function(_arange, "arange(n)", most=3, wholes_from=0),
}
