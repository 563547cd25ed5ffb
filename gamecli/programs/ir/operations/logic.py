"""Conditions and branches. On balls a condition is True, False, or None if it may be either."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gamecli.programs.ir import nodes
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations.record import Operation


def _decide(true: bool, false: bool) -> bool | None:
    return True if true else False if false else None


def _comparison(name: str, sign: str, ufunc: np.ufunc, on_balls: Callable[..., Any]) -> Operation:
    return Operation(
        name,
        is_piecewise_constant=True,
        build=lambda f, a, b: nodes.compare(name, a, b, mark=f.value),
        on_arrays=ufunc,
        infix=f"{{0}} {sign} {{1}}",
        on_vectors=lambda v, a, b: v.builder.fcmp_ordered(sign, a, b),
        on_balls=on_balls,
    )


def _extreme(name: str, sign: str, ufunc: np.ufunc) -> Operation:
    """For the engines' own rows, which nothing differentiates or proves."""
    return Operation(
        name,
        on_arrays=ufunc,
        on_floats=f"{{0}} if {{0}} {sign} {{1}} else {{1}}",
        on_vectors=lambda v, a, b: v.builder.select(v.builder.fcmp_ordered(sign, a, b), a, b),
    )


OPERATIONS = (
    # flint's comparisons are true only when they hold for every pair of points.
    _comparison(Op.LT, "<", np.less, lambda a, b: _decide(a < b, a >= b)),
    _comparison(Op.LE, "<=", np.less_equal, lambda a, b: _decide(a <= b, a > b)),
    _comparison(Op.EQ, "==", np.equal, lambda a, b: _decide(a == b, a < b or a > b)),
    Operation(
        Op.AND,
        is_piecewise_constant=True,
        build=lambda f, a, b: a & b,
        on_arrays=np.logical_and,
        on_floats="{0} and {1}",
        on_vectors=lambda v, a, b: v.builder.and_(a, b),
        on_balls=lambda a, b: _decide(a is b is True, a is False or b is False),
    ),
    Operation(
        Op.OR,
        is_piecewise_constant=True,
        build=lambda f, a, b: a | b,
        on_arrays=np.logical_or,
        on_floats="{0} or {1}",
        on_vectors=lambda v, a, b: v.builder.or_(a, b),
        on_balls=lambda a, b: _decide(a is True or b is True, a is b is False),
    ),
    Operation(
        Op.NOT,
        is_piecewise_constant=True,
        build=lambda f, a: ~a,
        on_arrays=np.logical_not,
        on_floats="not {0}",
        on_vectors=lambda v, a: v.builder.not_(a),
        on_balls=lambda a: None if a is None else not a,
    ),
    Operation(
        Op.FINITE,
        is_piecewise_constant=True,
        on_arrays=np.isfinite,
        on_floats="{0} - {0} == 0",
        on_vectors=lambda v, x: v.builder.fcmp_ordered("ord", v.builder.fsub(x, x), v.splat(0.0)),
        on_balls=lambda x: x.is_finite() or None,
    ),
    _extreme(Op.LEAST, "<", np.minimum),
    _extreme(Op.GREATEST, ">", np.maximum),
    Operation(
        Op.WHERE,  # on balls it needs the ranges of its branches: see exact/balls.py
        build=lambda f, condition, a, b: nodes.where(condition, a, b),
        jvp=lambda f, tangents: nodes.where(f.args[0], tangents[1], tangents[2]),
        on_arrays=np.where,
        on_floats="{1} if {0} else {2}",
        on_vectors=lambda v, condition, a, b: v.builder.select(condition, a, b),
    ),
    Operation(
        Op.LABEL,  # its argument, as a node that no simplification merges into another
        partials=(lambda f, x: nodes.ONE,),
        computed_as=lambda f, x: x,
        means=lambda f, x: x,
    ),
    Operation(
        Op.ROUNDING_HELPER,
        is_piecewise_constant=True,
        computed_as=lambda f, x: x,
        means=lambda f, x: nodes.constant(f.value),
    ),
    Operation(
        Op.REQUIRE,  # the node's value is the fault where the condition fails
        build=lambda f, x, condition: nodes.require(x, condition, f.value),
        partials=(lambda f, x, condition: nodes.ONE,),
        on_arrays=lambda x, condition: np.where(condition, x, np.nan),
        on_floats="{0} if {1} else nan",
        on_vectors=lambda v, x, condition: v.builder.select(condition, x, v.splat(math.nan)),
        on_balls=lambda x, condition: x if condition else x * math.nan,
    ),
)
