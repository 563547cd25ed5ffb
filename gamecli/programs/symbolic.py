"""The bridge to sympy: what each operation means, and whole graphs as sympy expressions."""

import functools
import operator
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

import sympy

from gamecli.programs import nodes
from gamecli.programs.graph import walk
from gamecli.programs.nodes import Node

Expr: TypeAlias = Any  # sympy has no type annotations


class sigmoid(sympy.Function):  # type: ignore[misc]
    def fdiff(self, argindex: int = 1) -> Expr:
        # Unlike s(1 - s), this form keeps its digits when s rounds to 1.
        return sigmoid(self.args[0]) * sigmoid(-self.args[0])

    def _eval_rewrite_as_exp(self, x: Expr, **hints: Any) -> Expr:
        return 1 / (1 + sympy.exp(-x))


class softplus(sympy.Function):  # type: ignore[misc]
    def fdiff(self, argindex: int = 1) -> Expr:
        return sigmoid(self.args[0])

    def _eval_rewrite_as_exp(self, x: Expr, **hints: Any) -> Expr:
        return sympy.log(1 + sympy.exp(x))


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
    "lt": sympy.Lt,
    "le": sympy.Le,
    "eq": sympy.Eq,
    "and": sympy.And,
    "or": sympy.Or,
    "not": sympy.Not,
    "pi": lambda: sympy.pi,
    "true": lambda: sympy.true,
    "false": lambda: sympy.false,
    "where": lambda condition, a, b: sympy.Piecewise((a, condition), (b, True)),
    "require": lambda x, condition: x,
}


def meaning(op: str, value: Any, args: list[Expr]) -> Expr:
    """One operation on sympy arguments."""
    match op:
        case "constant":
            return sympy.Rational(value)
        case "symbol":
            return sympy.Symbol(value, real=True)
        case "power":
            return args[0] ** value
        case "solve":
            system = sympy.Matrix(value, value + 1, args)
            return system[:, :value].LUsolve(system[:, value])
        case "item":
            return args[0][value]
    return _MEANINGS[op](*args)


def to_sympy(outputs: Iterable[Node], known: Mapping[Node, Expr]) -> list[Expr]:
    """The outputs as sympy expressions, where they are defined, with `known` nodes replaced."""
    outputs = list(outputs)
    converted = dict(known)
    for node in walk(outputs):
        if node not in converted:
            converted[node] = meaning(node.op, node.value, [converted[arg] for arg in node.args])
    return [converted[output] for output in outputs]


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
