"""The records of the functions of one number. A new function is one more record here.

By default NumPy, the C maths library and flint are each taken to have the function under its name.
In a record's lambdas, `x` is the argument and `node` is the function's result at x.
"""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from gamecli.programs.ir.nodes import (
    MINUS_ONE,
    ONE,
    ZERO,
    Node,
    apply_function,
    constant,
    maximum,
    where,
)
from gamecli.programs.ir.op import Fault
from gamecli.programs.ir.operations import series
from gamecli.programs.ir.operations.record import Operation, Sign

if TYPE_CHECKING:
    from flint import arb

# From this size of x on, log(cosh(x)) and abs(x) - log(2) differ by less than rounding.
_LOGCOSH_LINEAR_FROM = 20


def _with_defaults(function: Operation, *, is_public: bool) -> Operation:
    """Fill in the defaults of a function's `Operation`, and set whether formulas may call it.

    The `Operation` gains `build`, which remakes the function's node on a new argument. It also
    gains NumPy's function of the same name as its evaluator (`on_arrays`), if it has none and is
    not computed by other operations (`computed_as`).
    """
    on_arrays = function.on_arrays
    if on_arrays is None and function.computed_as is None:
        on_arrays = getattr(np, function.name)  # A function that NumPy lacks needs `on_arrays`.
    return replace(
        function,
        is_public=is_public,
        build=lambda node, x: apply_function(function.name, x),
        on_arrays=on_arrays,
    )


def _exp_minus_abs(x: Node) -> Node:
    """Return e^(-abs(x)), which is at most 1 and so cannot overflow."""
    return apply_function("exp", -abs(x))


def _floor_on_balls(x: arb) -> arb:
    """Return the floor of a ball if it is the same at both ends, and otherwise NaN.

    Proofs find jumps by the comparisons in a graph, and floor has none. So on a ball (an interval)
    that holds a jump, floor must count as undefined.
    """
    lower_floor = x.lower().floor()
    if lower_floor == x.upper().floor():
        return lower_floor
    return x * math.nan


def _accurate_logcosh(node: Node, x: Node) -> Node:
    """Return log(cosh(x)) in a form that keeps its digits near 0 and does not overflow far away.

    Near 0 it uses cosh(x) = 1 + 2 sinh(x/2)^2, and far away the asymptote abs(x) - log(2).
    """
    is_near_zero = abs(x) < _LOGCOSH_LINEAR_FROM
    near_zero = apply_function("log1p", 2 * apply_function("sinh", x / 2) ** 2)
    asymptote = abs(x) - apply_function("log", constant(2))
    return where(is_near_zero, near_zero, asymptote)


# The functions that a formula may call by name.
_PUBLIC_FUNCTIONS = (
    Operation(
        "sin",
        partials=(lambda node, x: apply_function("cos", x),),
        exact_values={0: 0},
        bounds=(-1, 1),
        on_llvm_vectors=series.sin,
    ),
    Operation(
        "cos",
        partials=(lambda node, x: -apply_function("sin", x),),
        exact_values={0: 1},
        bounds=(-1, 1),
        on_llvm_vectors=series.cos,
    ),
    Operation(
        "tan",
        partials=(lambda node, x: 1 + node**2,),
        domain={Fault.DIVISION: lambda x: apply_function("cos", x) != 0},
        exact_values={0: 0},
    ),
    Operation(
        "atan",
        partials=(lambda node, x: 1 / (1 + x**2),),
        exact_values={0: 0},
        is_increasing=True,
        bounds=(-1.571, 1.571),  # pi/2, rounded outwards
    ),
    Operation(
        "sinh",
        partials=(lambda node, x: apply_function("cosh", x),),
        exact_values={0: 0},
        is_increasing=True,
        on_series=lambda x: (x.exp() - (-x).exp()) / 2,
    ),
    Operation(
        "cosh",
        partials=(lambda node, x: apply_function("sinh", x),),
        exact_values={0: 1},
        sign=Sign.POSITIVE,
        asymptotes=(math.inf,),
        on_series=lambda x: (x.exp() + (-x).exp()) / 2,
    ),
    Operation(
        "tanh",
        partials=(lambda node, x: apply_function("sech2", x),),
        exact_values={0: 0},
        is_increasing=True,
        asymptotes=(-1, 1),
        bounds=(-1, 1),
        on_llvm_vectors=series.tanh,
        on_series=lambda x: 1 - 2 / (1 + (2 * x).exp()),
    ),
    Operation(
        "exp",
        partials=(lambda node, x: node,),
        exact_values={0: 1},
        sign=Sign.POSITIVE,
        is_increasing=True,
        asymptotes=(0,),
        on_llvm_vectors=series.exp,
    ),
    Operation(
        "log",
        partials=(lambda node, x: 1 / x,),
        domain={Fault.DOMAIN: lambda x: x > 0},
        exact_values={1: 0},
        is_increasing=True,
        on_llvm_vectors=series.log,
        fault=Fault.DOMAIN,
    ),
    Operation(
        "sqrt",
        partials=(lambda node, x: 1 / node / 2,),
        domain={Fault.DOMAIN: lambda x: x >= 0},
        exact_values={0: 0, 1: 1},
        sign=Sign.NONNEGATIVE,
        is_increasing=True,
        on_floats="sqrt({0}) if {0} >= 0 else nan",
        on_llvm_vectors=lambda emitter, x: emitter.intrinsic("sqrt", x),
        fault=Fault.DOMAIN,
    ),
    Operation(
        "abs",
        partials=(lambda node, x: apply_function("sign", x),),
        sign=Sign.NONNEGATIVE,
        infix="abs({0})",
        on_llvm_vectors=lambda emitter, x: emitter.intrinsic("fabs", x),
        defined_as=lambda node, x: where(x < 0, -x, x),
    ),
    Operation(
        "sign",
        is_piecewise_constant=True,
        # The last branch is abs(x) so that 0 gives 0, while NaN stays NaN.
        computed_as=lambda node, x: where(x > 0, ONE, where(x < 0, MINUS_ONE, abs(x))),
        defined_as=lambda node, x: where(x > 0, ONE, where(x < 0, MINUS_ONE, ZERO)),
    ),
    Operation(
        "floor",
        is_piecewise_constant=True,
        on_llvm_vectors=lambda emitter, x: emitter.intrinsic("floor", x),
        on_balls=_floor_on_balls,
    ),
    Operation(
        "sigmoid",
        # The usual form of the derivative, s (1 - s), loses its digits as the sigmoid s nears 1.
        partials=(lambda node, x: node * apply_function("sigmoid", -x),),
        exact_values={0: Fraction(1, 2)},
        bounds=(0, 1),
        sign=Sign.POSITIVE,
        is_increasing=True,
        computed_as=lambda node, x: where(x < 0, _exp_minus_abs(x), ONE) / (1 + _exp_minus_abs(x)),
        on_balls=lambda x: 1 / (1 + (-x).exp()),
        on_series=lambda x: 1 / (1 + (-x).exp()),
    ),
    Operation(
        "softplus",
        partials=(lambda node, x: apply_function("sigmoid", x),),
        sign=Sign.POSITIVE,
        is_increasing=True,
        computed_as=lambda node, x: maximum(x, ZERO) + apply_function("log1p", _exp_minus_abs(x)),
        on_balls=lambda x: x.exp().log1p(),
        on_series=lambda x: (1 + x.exp()).log(),
    ),
)

# The functions that only gamecli itself puts into a graph. Each keeps digits that its definition,
# computed as it is written, would lose.
_INTERNAL_FUNCTIONS = (
    Operation(
        "log1p",
        on_llvm_vectors=series.log1p,
        partials=(lambda node, x: 1 / (1 + x),),
        fault=Fault.DOMAIN,
        defined_as=lambda node, x: apply_function("log", 1 + x),
    ),
    Operation(
        "expm1",
        partials=(lambda node, x: apply_function("exp", x),),
        asymptotes=(-1,),
        defined_as=lambda node, x: apply_function("exp", x) - 1,
    ),
    Operation(
        "versine",
        partials=(lambda node, x: apply_function("sin", x),),
        sign=Sign.NONNEGATIVE,
        computed_as=lambda node, x: 2 * apply_function("sin", x / 2) ** 2,
        defined_as=lambda node, x: 1 - apply_function("cos", x),
    ),
    Operation(
        "sech2",
        partials=(lambda node, x: -2 * node * apply_function("tanh", x),),
        sign=Sign.POSITIVE,
        computed_as=lambda node, x: 4 * _exp_minus_abs(2 * x) / (1 + _exp_minus_abs(2 * x)) ** 2,
        defined_as=lambda node, x: 1 - apply_function("tanh", x) ** 2,
    ),
    Operation(
        "logcosh",
        partials=(lambda node, x: apply_function("tanh", x),),
        computed_as=_accurate_logcosh,
        defined_as=lambda node, x: apply_function("log", apply_function("cosh", x)),
    ),
)

OPERATIONS = (
    *(_with_defaults(function, is_public=True) for function in _PUBLIC_FUNCTIONS),
    *(_with_defaults(function, is_public=False) for function in _INTERNAL_FUNCTIONS),
)
