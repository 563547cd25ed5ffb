"""The bridge to sympy: what each smooth operation means, and the way back to a graph."""

import functools
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

import sympy

from gamecli.programs import nodes
from gamecli.programs.nodes import Node

Expr: TypeAlias = Any  # sympy has no type annotations


class sigmoid(sympy.Function):  # type: ignore[misc]
    def fdiff(self, argindex: int = 1) -> Expr:
        # Unlike s(1 - s), this form keeps its digits when s rounds to 1.
        return sigmoid(self.args[0]) * sigmoid(-self.args[0])


class softplus(sympy.Function):  # type: ignore[misc]
    def fdiff(self, argindex: int = 1) -> Expr:
        return sigmoid(self.args[0])


FUNCTIONS: dict[str, Callable[..., Expr]] = {
    **{
        name: getattr(sympy, name)
        for name in ("sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "exp", "log", "sqrt")
    },
    "abs": sympy.Abs,
    "sign": sympy.sign,
    "sigmoid": sigmoid,
    "softplus": softplus,
}

_MEANINGS: dict[str, Callable[..., Expr]] = {
    **FUNCTIONS,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": operator.pow,
}


def meaning(op: str, value: Any, args: list[Expr]) -> Expr:
    """One operation on sympy arguments."""
    match op:
        case "symbol":
            return sympy.Symbol(value, real=True)
        case "power":
            return args[0] ** value
    return _MEANINGS[op](*args)


def from_sympy(expression: Expr) -> Node:
    """A smooth sympy expression as a graph. Its symbols keep their names."""
    if expression.is_Rational:
        return nodes.constant(Fraction(expression.p, expression.q))
    if expression.is_Symbol:
        return nodes.symbol(expression.name)
    if expression is sympy.pi:
        return nodes.PI
    args = [from_sympy(arg) for arg in expression.args]
    if expression.is_Add or expression.is_Mul:
        return functools.reduce(nodes.add if expression.is_Add else nodes.multiply, args)
    if expression.is_Pow:
        return nodes.raise_to(*args)
    return nodes.call(expression.func.__name__.lower(), *args)
