"""Functions of one number. A new one is one entry here."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from gamecli.programs.ir.nodes import MINUS_ONE, ONE, ZERO, Node, call, constant, maximum, where
from gamecli.programs.ir.op import Fault
from gamecli.programs.ir.operations import series
from gamecli.programs.ir.operations.record import Form, Operation, Sign


def _function(name: str, slope: Form | None, is_public: bool = True, **record: Any) -> Operation:
    """By default NumPy, C and flint each have it under this name."""
    if "computed_as" not in record:
        record.setdefault("on_arrays", getattr(np, name))
    slopes = (slope,) if slope else ()
    record["is_piecewise_constant"] = slope is None
    return Operation(name, is_public, build=lambda f, x: call(name, x), partials=slopes, **record)


def _decay(x: Node) -> Node:
    return call("exp", -abs(x))


OPERATIONS = (
    _function(
        "sin", lambda f, x: call("cos", x), known={0: 0}, bounds=(-1, 1), on_vectors=series.sin
    ),
    _function(
        "cos", lambda f, x: -call("sin", x), known={0: 1}, bounds=(-1, 1), on_vectors=series.cos
    ),
    _function(
        "tan",
        lambda f, x: 1 + f**2,
        domain={Fault.DIVISION: lambda x: call("cos", x) != 0},
        known={0: 0},
    ),
    _function(
        "atan",
        lambda f, x: 1 / (1 + x**2),
        known={0: 0},
        is_increasing=True,
        bounds=(-1.571, 1.571),
    ),
    _function("sinh", lambda f, x: call("cosh", x), known={0: 0}, is_increasing=True),
    _function(
        "cosh",
        lambda f, x: call("sinh", x),
        known={0: 1},
        sign=Sign.positive,
        asymptotes=(math.inf,),
    ),
    _function(
        "tanh",
        lambda f, x: call("sech2", x),
        known={0: 0},
        is_increasing=True,
        asymptotes=(-1, 1),
        bounds=(-1, 1),
        on_vectors=series.tanh,
    ),
    _function(
        "exp",
        lambda f, x: f,
        known={0: 1},
        sign=Sign.positive,
        is_increasing=True,
        asymptotes=(0,),
        on_vectors=series.exp,
    ),
    _function(
        "log",
        lambda f, x: 1 / x,
        domain={Fault.DOMAIN: lambda x: x > 0},
        known={1: 0},
        is_increasing=True,
        on_vectors=series.log,
        fault=Fault.DOMAIN,
    ),
    _function(
        "sqrt",
        lambda f, x: 1 / f / 2,
        domain={Fault.DOMAIN: lambda x: x >= 0},
        known={0: 0, 1: 1},
        sign=Sign.nonnegative,
        is_increasing=True,
        on_floats="sqrt({0}) if {0} >= 0 else nan",
        on_vectors=lambda v, x: v.intrinsic("sqrt", x),
        fault=Fault.DOMAIN,
    ),
    _function(
        "abs",
        lambda f, x: call("sign", x),
        sign=Sign.nonnegative,
        infix="abs({0})",
        on_vectors=lambda v, x: v.intrinsic("fabs", x),
        means=lambda f, x: where(x < 0, -x, x),
    ),
    _function(
        "sign",
        None,
        computed_as=lambda f, x: where(x > 0, ONE, where(x < 0, MINUS_ONE, abs(x))),
        means=lambda f, x: where(x > 0, ONE, where(x < 0, MINUS_ONE, ZERO)),
    ),
    _function(
        "floor",
        None,
        on_vectors=lambda v, x: v.intrinsic("floor", x),
        # Its jumps have no condition, so across one it must count as undefined.
        on_balls=lambda x: low if (low := x.lower().floor()) == x.upper().floor() else x * math.nan,
    ),
    _function(
        "sigmoid",
        lambda f, x: f * call("sigmoid", -x),  # f (1 - f) loses its digits as f nears 1
        known={0: Fraction(1, 2)},
        bounds=(0, 1),
        sign=Sign.positive,
        is_increasing=True,
        computed_as=lambda f, x: where(x < 0, _decay(x), ONE) / (1 + _decay(x)),
        on_balls=lambda x: 1 / (1 + (-x).exp()),
    ),
    _function(
        "softplus",
        lambda f, x: call("sigmoid", x),
        sign=Sign.positive,
        is_increasing=True,
        computed_as=lambda f, x: maximum(x, ZERO) + call("log1p", _decay(x)),
        on_balls=lambda x: x.exp().log1p(),
    ),
    # The rest keep digits that their meanings, computed as written, would lose.
    _function(
        "log1p",
        lambda f, x: 1 / (1 + x),
        is_public=False,
        fault=Fault.DOMAIN,
        means=lambda f, x: call("log", 1 + x),
    ),
    _function(
        "expm1",
        lambda f, x: call("exp", x),
        is_public=False,
        asymptotes=(-1,),
        means=lambda f, x: call("exp", x) - 1,
    ),
    _function(
        "versine",
        lambda f, x: call("sin", x),
        is_public=False,
        sign=Sign.nonnegative,
        computed_as=lambda f, x: 2 * call("sin", x / 2) ** 2,
        means=lambda f, x: 1 - call("cos", x),
    ),
    _function(
        "sech2",
        lambda f, x: -2 * f * call("tanh", x),
        is_public=False,
        sign=Sign.positive,
        computed_as=lambda f, x: 4 * _decay(2 * x) / (1 + _decay(2 * x)) ** 2,
        means=lambda f, x: 1 - call("tanh", x) ** 2,
    ),
    _function(
        "logcosh",
        lambda f, x: call("tanh", x),
        is_public=False,
        computed_as=lambda f, x: where(
            abs(x) < 20,
            call("log1p", 2 * call("sinh", x / 2) ** 2),
            abs(x) - call("log", constant(2)),
        ),
        means=lambda f, x: call("log", call("cosh", x)),
    ),
)
