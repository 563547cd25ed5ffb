"""Numbers as a certificate writes them. A decimal means itself, and text is a constant formula."""

from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

from flint import arb_mat

from gamecli.exact.balls import Ball, enclosed
from gamecli.exact.matrices import Matrix
from gamecli.formulas import parse
from gamecli.programs.ir.nodes import Node, exponent_of, lift
from gamecli.programs.ir.op import Op

Number: TypeAlias = float | str

_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_MOST_DIGITS = 40  # of a decimal; a longer one is shown as a fraction


def node_of(number: Number) -> Node:
    return parse(number, {}) if isinstance(number, str) else lift(number)


def ball_of(number: Number) -> Ball:
    return enclosed([node_of(number)])[0]


def matrix_of(rows: Iterable[Iterable[Number]]) -> Matrix:
    return arb_mat([[*map(ball_of, row)] for row in rows])


def fraction_of(number: Number) -> Fraction:
    if (node := node_of(number)).op != Op.CONSTANT:
        raise ValueError(f"{text_of(node)} is not a fraction")
    return Fraction(node.value)


def written(number: float) -> Number:
    """Return a setting for storing: a float if it is a decimal or from data, else its formula."""
    node = lift(number)
    return float(number) if node is lift(float(number)) or node.has_arrays else text_of(node)


def text_of(node: Node) -> str:
    """Return a constant formula as text that `node_of` reads back."""
    if not node.args:
        return str(node.value) if node.op == Op.CONSTANT else node.op
    args = [f"({text_of(arg)})" for arg in node.args]
    if node.op in _SIGNS:
        return _SIGNS[node.op].join(args)
    if node.op in (Op.POWER, Op.HALF_POWER, Op.POW):
        return f"{args[0]}^({text_of(exponent_of(node))})"
    return f"{node.op}({', '.join(args)})"


def short(number: Fraction | int) -> str:
    """Return a fraction as exact text for a formula: a decimal if up to 15 digits give it."""
    return text if Fraction(text := f"{float(number):.15g}") == number else str(number)


def shown(number: Number | Fraction) -> str:
    """Return a number for a reader, with nothing rounded: a rounded statement may be false."""
    node = node_of(number) if isinstance(number, str) else lift(number)
    if node.op != Op.CONSTANT:
        return text_of(node)
    value: Fraction = node.value
    if abs(value) < 1e300 and Fraction(text := repr(float(value))) == value:
        return text.removesuffix(".0")
    for places in range(_MOST_DIGITS + 1):
        if (scaled := value * 10**places).denominator == 1:
            return f"{Decimal(f'{scaled}e-{places}'):f}"
    return str(value)


def written_sum(terms: Iterable[tuple[Fraction | int, str]]) -> str:
    """Return a sum of multiples of named things, as one would type it. A name may be empty."""
    text = ""
    for weight, name in terms:
        if not weight:
            continue
        term = short(abs(Fraction(weight)))
        if name:
            term = name if term == "1" else f"{term}*{name}"
        if text:
            text += f" + {term}" if weight > 0 else f" - {term}"
        else:
            text = term if weight > 0 else f"-{term}"
    return text or "0"
