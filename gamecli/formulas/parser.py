"""The grammar of formulas, by recursive descent."""

import functools
import math
import operator
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from gamecli import limits
from gamecli.errors import InputError, shorten, unknown
from gamecli.formulas.domain import Formula, branch, result_of
from gamecli.formulas.tokens import Token, count_tokens, tokenize
from gamecli.programs import nodes
from gamecli.programs.nodes import Node
from gamecli.programs.numpy_printer import evaluate
from gamecli.programs.operations import FUNCTIONS
from gamecli.programs.program import flatten

Names: TypeAlias = Mapping[str, Node | Formula]

_COMPARISONS: dict[str, Callable[[Node, Node], Node]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_EXTREMES = {"min": nodes.minimum, "max": nodes.maximum}
_FUNCTION_NAMES = (*FUNCTIONS, *_EXTREMES, "where")
_OTHER_SPELLINGS = {"ln": "log", "arctan": "atan", "sgn": "sign"}
_ARITHMETIC = {
    "+": ("add", operator.add),
    "-": ("sub", operator.sub),
    "*": ("mul", operator.mul),
    "/": ("div", operator.truediv),
    "^": ("pow", operator.pow),
}
_DECIMAL_COMMA = re.compile(r"[0-9],[0-9]")
_DECIMAL, _DIGITS_OF_A_FLOAT = re.compile(r"[-+]?[0-9.]+([eE][-+]?[0-9]{1,3})?"), 15


def parse(formula: str, names: Names) -> Node:
    """The formula's value, in terms of the given names."""
    return read_formula(formula, names).value


def read_formula(formula: str, names: Names) -> Formula:
    limits.FORMULA_TOKENS.check(count_tokens(formula))
    parser = _Parser(formula, names)
    result = parser.comparison()
    parser.expect("")
    return result


def parse_number(text: str) -> float:
    """A finite number, written as a decimal or as a formula such as 1/3, which it remembers."""
    try:
        number, exactly = float(text), None
    except ValueError:
        if text.lower().lstrip("+-") in (".inf", ".nan"):
            return parse_number("nan")
        exactly = parse(text, {})
        number = evaluate(flatten([], [exactly]), np.empty((0, 1))).item()
    if not math.isfinite(number):
        raise InputError("this is not a finite number; give one that is")
    if exactly is None and len(text) > _DIGITS_OF_A_FLOAT and _DECIMAL.fullmatch(text):
        exactly = parse(text, {})
    return number if exactly is None else nodes.Exact.of(number, nodes.as_number(exactly))


def _arithmetic(a: Formula, sign: str, b: Formula) -> Formula:
    op, function = _ARITHMETIC[sign]
    return result_of(function(a.value, b.value), op, a, b)


class _Parser:
    def __init__(self, formula: str, names: Names) -> None:
        self.formula, self.names = formula, names
        self.tokens = tokenize(formula)
        self.previous = Token("end", "")
        self.next = next(self.tokens)
        self.depth = 0

    def take(self) -> Token:
        self.previous, self.next = self.next, next(self.tokens, self.next)
        return self.previous

    def expect(self, text: str) -> None:
        if self.next.text == text:
            self.take()
            return
        before, found = shorten(self.previous.text), shorten(self.next.text)
        if self.next.kind in ("name", "number") or found == "(":
            raise InputError(f"a product needs its sign: write {before}*{found}")
        if found == "," and _DECIMAL_COMMA.search(self.formula):
            raise InputError("a decimal comma; write a point, as in 0.01")
        if found == ",":
            raise InputError("a comma belongs only between a function's arguments; remove it")
        raise InputError("the brackets do not match; " + ("add a ')'" if text else "add a '('"))

    def comparison(self) -> Formula:
        """A sum, or a chain such as 0 < x < 1."""
        sides, holds = [self.sum()], nodes.TRUE
        while self.next.text in _COMPARISONS:
            compare = _COMPARISONS[self.take().text]
            sides.append(self.sum())
            holds &= compare(sides[-2].value, sides[-1].value)
        return result_of(holds, None, *sides) if sides[1:] else sides[0]

    def sum(self) -> Formula:
        total = self.product()
        while self.next.text in ("+", "-"):
            total = _arithmetic(total, self.take().text, self.product())
        return total

    def product(self) -> Formula:
        total = self.factor()
        while self.next.text in ("*", "/"):
            total = _arithmetic(total, self.take().text, self.factor())
        return total

    def factor(self) -> Formula:
        """Signs and powers: -x^2 is -(x^2), and 2^3^2 is 2^(3^2)."""
        self.depth += 1
        if self.depth > limits.FORMULA_DEPTH.most:
            raise InputError(limits.FORMULA_DEPTH.excess(remedy="name inner parts in `let`"))
        if self.next.text in ("+", "-"):
            result = _arithmetic(Formula(nodes.ZERO), self.take().text, self.factor())
        else:
            result = self.atom()
            if self.next.text == "^":
                result = _arithmetic(result, self.take().text, self.factor())
        self.depth -= 1
        return result

    def atom(self) -> Formula:
        kind, text = self.take()
        if kind == "number":
            return Formula(_exact(text))
        if kind == "name":
            return self.call(text) if self.next.text == "(" else self.name(text)
        if text != "(":
            place = f"before {text!r}" if text else "at the end"
            raise InputError(f"a value is missing {place}; add a name or a number")
        inner = self.comparison()
        self.expect(")")
        return inner

    def name(self, name: str) -> Formula:
        if name in self.names:
            known = self.names[name]
            return known if isinstance(known, Formula) else Formula(known)
        if name.lower() in ("pi", "π"):
            return Formula(nodes.PI)
        if name.lower() in _FUNCTION_NAMES:
            raise InputError(f"{name} is a function; write {name}(...)")
        if factors := _as_product(name, self.names):
            raise InputError(f"unknown name {name!r}; a product needs its sign: write {factors}")
        if name == "e":
            raise InputError("unknown name 'e'; write exp(x) for e^x")
        if not self.names:
            raise InputError(f"{shorten(self.formula)!r} is not a number; give one, such as 0.01")
        raise InputError(unknown("name", name, self.names))

    def call(self, name: str) -> Formula:
        function = _OTHER_SPELLINGS.get(name.lower(), name.lower())
        if function not in _FUNCTION_NAMES:
            if name in self.names or function == "pi" or _as_product(name, self.names):
                raise InputError(f"a product needs its sign: write {name}*(...)")
            raise InputError(unknown("function", name, _FUNCTION_NAMES))
        args: list[Formula] = []
        while not args or self.next.text == ",":
            self.take()
            args.append(self.comparison())
        self.expect(")")
        if function == "where":
            if len(args) != 3 or args[0].value.op not in nodes.CONDITIONS:
                raise InputError("where takes a comparison and two values: where(x > 0, a, b)")
            return branch(*args)
        if function in _EXTREMES:
            if len(args) < 2:
                raise InputError(f"{function} takes two or more values: {function}(a, b)")
            extreme = functools.reduce(_EXTREMES[function], (arg.value for arg in args))
            return result_of(extreme, None, *args)
        if len(args) != 1:
            raise InputError(f"{function} takes one value: {function}(x); decimals take a point")
        return result_of(nodes.call(function, args[0].value), function, args[0])


def _exact(text: str) -> Node:
    limits.NUMBER_DIGITS.check(len(text))
    if math.isinf(float(text)):
        raise InputError(f"{shorten(text)} is past the limit of float64 (1.8e308); rescale it")
    limits.NUMBER_DIGITS.check(abs(int(text.lower().partition("e")[2] or 0)))
    return nodes.constant(Fraction(Decimal(text)))


def _as_product(name: str, names: Names) -> str:
    """`xy` as `x*y`, when it is known names run together."""
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    factors = re.findall(known, name) if known and len(name) < 60 else []
    return "*".join(factors) if "".join(factors) == name else ""
