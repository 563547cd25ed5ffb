"""Sums, products, powers and linear systems."""

import math
import operator
from typing import Any

import numpy as np

from gamecli.programs.ir import draws, linear, nodes
from gamecli.programs.ir.nodes import MINUS_ONE, ONE, ZERO, Node, call, make, where
from gamecli.programs.ir.op import Fault, Op
from gamecli.programs.ir.operations.record import Operation, Sign


def _by_squaring(base: Node, n: int) -> Node:
    if n == 1:
        return base
    half = _by_squaring(base, n // 2)
    square = make(Op.MUL, half, half)
    return make(Op.MUL, square, base) if n % 2 else square


def _over_square(a: Node, b: Node) -> Any:
    """One factor at a time, since the square alone may overflow."""
    return a * (1 / b) * (1 / b)


def _asked_by(f: Node, position: int) -> Node:
    kind, entry, by = f.value
    return make(Op.ASK, *f.args, value=(kind, entry, tuple(sorted((*by, position)))))


def _ball_power(x: Any, n: int) -> Any:
    """From the ends: a product of balls is loose, and flint's own power of one round 0 is NaN."""
    low, high = (x.lower(), x.upper()) if n % 2 else (x.abs_lower(), x.abs_upper())
    return (low**n).union(high**n) if x.is_finite() else x * math.nan


def _ball_quotient(a: Any, b: Any) -> Any:
    return a * (1 / b.lower()).union(1 / b.upper()) if b > 0 or b < 0 else a * math.nan


OPERATIONS = (
    Operation(
        Op.ADD,
        build=lambda f, a, b: nodes.add(a, b),
        partials=(lambda f, a, b: ONE, lambda f, a, b: ONE),
        on_arrays=np.add,
        infix="{0} + {1}",
        on_vectors=lambda v, a, b: v.builder.fadd(a, b),
        on_balls=operator.add,
    ),
    Operation(
        Op.SUB,
        build=lambda f, a, b: a - b,
        partials=(lambda f, a, b: ONE, lambda f, a, b: MINUS_ONE),
        on_arrays=np.subtract,
        infix="{0} - {1}",
        on_vectors=lambda v, a, b: v.builder.fsub(a, b),
        on_balls=operator.sub,
    ),
    Operation(
        Op.MUL,
        build=lambda f, a, b: nodes.multiply(a, b),
        partials=(lambda f, a, b: b, lambda f, a, b: a),
        on_arrays=np.multiply,
        infix="{0} * {1}",
        on_vectors=lambda v, a, b: v.builder.fmul(a, b),
        on_balls=operator.mul,
    ),
    Operation(
        Op.DIV,
        build=lambda f, a, b: nodes.divide(a, b),
        partials=(lambda f, a, b: 1 / b, lambda f, a, b: _over_square(-a, b)),
        domain={Fault.DIVISION: lambda a, b: b != 0},
        on_arrays=np.divide,
        on_floats="{0} / {1} if {1} else float(op_div({0}, {1}))",
        on_vectors=lambda v, a, b: v.builder.fdiv(a, b),
        fault=lambda result, a, b: {Fault.DIVISION: b == 0},
        on_balls=_ball_quotient,
    ),
    Operation(
        Op.FLOOR_DIVIDE,  # by a true division: 49 times the float nearest 1/49 is below 1
        is_piecewise_constant=True,
        computed_as=lambda f, a, b: make(Op.FLOOR, make(Op.DIV, a, b)),
        means=lambda f, a, b: call("floor", a / b),
    ),
    Operation(
        Op.SHARE,  # t / (t + r)
        partials=(lambda f, t, r: _over_square(r, t + r), lambda f, t, r: _over_square(-t, t + r)),
        computed_as=lambda f, t, r: t / (t + r),
        means=lambda f, t, r: t / (t + r),
    ),
    Operation(
        Op.POWER,  # to a whole exponent above 1, which is the node's value
        build=lambda f, x: nodes.power(x, f.value),
        partials=(lambda f, x: f.value * x ** (f.value - 1),),
        computed_as=lambda f, x: _by_squaring(x, f.value),
        on_balls=_ball_power,
    ),
    Operation(
        Op.HALF_POWER,  # to half the node's value, which is odd
        build=lambda f, x: nodes.raise_to(x, nodes.exponent_of(f)),
        partials=(lambda f, x: (p := nodes.exponent_of(f)) * x ** (p - 1),),
        sign=Sign.nonnegative,
        computed_as=lambda f, x: call("sqrt", x) ** f.value,
        means=lambda f, x: call("sqrt", x) ** f.value,
    ),
    Operation(
        Op.POW,
        build=lambda f, a, b: nodes.raise_to(a, b),
        # At a base of 0 these would be 0 times infinity.
        partials=(
            lambda f, a, b: where((a == 0) & (b == 0), ZERO, b * a ** (b - 1)),
            lambda f, a, b: where((a == 0) & (b > 0), ZERO, f * call("log", a)),
        ),
        domain={
            Fault.DOMAIN: lambda a, b: (a >= 0) | (b == call("floor", b)),
            Fault.DIVISION: lambda a, b: (a != 0) | (b >= 0),
        },
        on_arrays=np.power,
        fault=lambda result, a, b: {Fault.DOMAIN: np.isnan(result) | (a == 0)},
        on_balls=lambda a, b: a**b if a > 0 and b.is_finite() else a * math.nan,
    ),
    Operation(
        Op.ATAN2,
        partials=(lambda f, y, x: x / (x**2 + y**2), lambda f, y, x: -y / (x**2 + y**2)),
        on_arrays=np.arctan2,
        # It jumps across the negative x axis.
        on_balls=lambda y, x: y.atan2(y, x) if x > 0 or y > 0 or y < 0 else x * math.nan,
    ),
    Operation(
        Op.SOLVE,  # of the rows [A | b], end to end
        jvp=linear.solution_jvp,
        on_arrays=linear.solve_on_arrays,
        on_floats="op_solve({args}).tolist()",
        on_vectors=lambda v, *args: v.solve(*args),
        fault=Fault.SINGULAR,
        on_balls=linear.solve_on_balls,
    ),
    Operation(
        Op.ITEM,  # the unknown of a `solve` that the node's value numbers
        jvp=lambda f, tangents: make(Op.ITEM, tangents[0], value=f.value),
        on_arrays=operator.getitem,
        infix="{0}[{1}]",
        on_vectors=lambda v, unknowns, number: unknowns[number],
        on_balls=operator.getitem,
    ),
    Operation(
        Op.ASK,  # a question to a game, in a step traced for proofs: see certificates/steps.py
        jvp=lambda f, tangents: sum((_asked_by(f, i) * d for i, d in enumerate(tangents)), ZERO),
        vjp=lambda f, adjoint, position: adjoint * _asked_by(f, position),
    ),
    Operation(
        Op.UNIFORM,  # from a stream and a counter
        is_piecewise_constant=True,
        on_arrays=draws.uniform_values,
        on_floats="uniform(int({0}), int({1}))",
        on_vectors=lambda v, stream, counter: v.uniform(stream, counter),
    ),
)
