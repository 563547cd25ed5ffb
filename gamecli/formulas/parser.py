"""The grammar of formulas, by recursive descent."""

import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

from gamecli import limits
from gamecli.errors import InputError, shorten, unknown
from gamecli.formulas import ambiguities
from gamecli.formulas.accuracy import accurate
from gamecli.formulas.domain import Formula, elementwise, from_whole
from gamecli.formulas.functions import FUNCTIONS
from gamecli.formulas.tokens import Token, count_tokens, tokenize
from gamecli.programs.ir import nodes
from gamecli.programs.ir.nodes import Node
from gamecli.programs.passes.flattening import value_of
from gamecli.programs.tracing.arrays import Array, ShapeError, as_array, matmul, show

Names: TypeAlias = Mapping[str, Node | Formula]

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_OPENING = {"]": "["}
_OTHER_SPELLINGS = {"ln": "log", "arctan": "atan", "sgn": "sign"}
_ARITHMETIC = {
    "+": ("add", operator.add),
    "-": ("sub", operator.sub),
    "*": ("mul", operator.mul),
    "/": ("div", operator.truediv),
    "^": ("pow", operator.pow),
}
_NOT_FINITE = "this is not a finite number; give one that is"
_DECIMAL_COMMA = re.compile(r"[0-9],[0-9]")
_DECIMAL, _DIGITS_OF_A_FLOAT = re.compile(r"[-+]?[0-9.]+([eE][-+]?[0-9]{1,3})?"), 15


def parse(formula: str, names: Names) -> Node:
    """The formula's value, in terms of the given names."""
    if isinstance(value := read_formula(formula, names).value, Array):
        raise InputError(f"expected one number, but this is {show(value.shape)}")
    node: Node = value
    return node


def read_formula(
    formula: str,
    names: Names,
    fixed: Callable[[Node], Node] = lambda node: node,
    is_stored: bool = False,
) -> Formula:
    """`fixed` puts the parameters' values into a length or an index.

    A form with two readings is refused, but a stored formula keeps the one that it was run with.
    """
    limits.FORMULA_TOKENS.check(count_tokens(formula))
    parser = _Parser(formula, names, fixed, is_stored)
    result = parser.comparison()
    parser.expect("")
    return result


def parse_number(text: str, names: Names | None = None) -> float:
    """A finite number, written as a decimal or as a formula such as 1/3, which it remembers."""
    if text.lower().lstrip("+-.") in ("inf", "infinity", "nan"):
        raise InputError(_NOT_FINITE)
    try:
        number = float(text)
    except ValueError:
        return as_float(parse(text, {} if names is None else names))
    if not math.isfinite(number):
        raise InputError(_NOT_FINITE)
    is_long = len(text) > _DIGITS_OF_A_FLOAT and _DECIMAL.fullmatch(text)
    return as_float(parse(text, {})) if is_long else number


def as_float(constant: Node) -> float:
    """One that remembers the exact number, unless that came from arrays."""
    constant = nodes.as_number(constant)
    if not math.isfinite(number := value_of(accurate([constant])[0])):
        raise InputError(_NOT_FINITE)
    return float(number) if constant.has_arrays else nodes.Exact.of(number, constant)


class _Parser:
    def __init__(
        self, formula: str, names: Names, fixed: Callable[[Node], Node], is_stored: bool
    ) -> None:
        self.is_stored = is_stored
        self.formula, self.names, self.fixed = formula, names, fixed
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
        if found == ":":
            raise InputError("a colon belongs only in a slice, as in x[1:]")
        raise InputError(f"the brackets do not match; add a {text or _OPENING.get(found, '(')!r}")

    @contextmanager
    def part(self, begin: int) -> Iterator[None]:
        """Names the subexpression from here on, in a mistake of shape."""
        try:
            yield
        except ShapeError as error:
            text = self.formula[begin : self.next.at].strip()
            raise InputError(f"in `{shorten(text, 100)}`, {error}") from None

    def arithmetic(self, begin: int, a: Formula, sign: str, b: Formula) -> Formula:
        with self.part(begin):
            if sign == "@":
                return from_whole(matmul(a.value, b.value), a, b)
            self.check_entrywise(a, b)
            op, function = _ARITHMETIC[sign]
            return elementwise(function(a.value, b.value), op, a, b)

    def check_entrywise(self, *operands: Formula) -> None:
        if not self.is_stored:
            ambiguities.check_shapes([operand.value.shape for operand in operands])

    def whole(self, formula: Formula) -> int:
        node = self.fixed(formula.node)
        if formula.value.shape or not node.is_constant or not as_float(node).is_integer():
            raise ShapeError("a length, an axis or an index is a whole number, known in advance")
        return int(as_float(node))

    def comparison(self) -> Formula:
        """A sum, or a chain such as 0 < x < 1."""
        begin, sides = self.next.at, [self.sum()]
        holds: Any = nodes.TRUE
        while self.next.text in _COMPARISONS:
            compare = _COMPARISONS[self.take().text]
            sides.append(self.sum())
            with self.part(begin):
                self.check_entrywise(*sides[-2:])
                holds = holds & compare(sides[-2].value, sides[-1].value)
        return elementwise(holds, "and", *sides) if sides[1:] else sides[0]

    def sum(self) -> Formula:
        begin, total = self.next.at, self.product()
        while self.next.text in ("+", "-"):
            total = self.arithmetic(begin, total, self.take().text, self.product())
        return total

    def product(self) -> Formula:
        begin, total = self.next.at, self.factor()
        while self.next.text in ("*", "/", "@"):
            total = self.arithmetic(begin, total, self.take().text, self.factor())
        return total

    def factor(self) -> Formula:
        """Signs and powers: -x^2 is -(x^2), and 2^3^2 is 2^(3^2)."""
        self.depth += 1
        if self.depth > limits.FORMULA_DEPTH.most:
            raise InputError(limits.FORMULA_DEPTH.excess(remedy="name inner parts in `let`"))
        begin = self.next.at
        if self.next.text in ("+", "-"):
            result = self.arithmetic(begin, Formula(nodes.ZERO), self.take().text, self.factor())
        else:
            result = self.atom()
            while self.next.text in ("[", ".T"):
                result = self.rearranged(begin, result)
            if self.next.text == "^":
                result = self.arithmetic(begin, result, self.take().text, self.factor())
        self.depth -= 1
        return result

    def rearranged(self, begin: int, whole: Formula) -> Formula:
        """Its transpose, or a part of it."""
        array, index = as_array(whole.value), list[Any]()
        if self.next.text == ".T":
            self.take()
            return from_whole(array.T, whole)
        while not index or self.next.text == ",":
            self.take()
            index.append(self.slice_ends())
        self.expect("]")
        with self.part(begin):
            if not array.shape:
                raise ShapeError("a scalar takes no index; for a product, use * and round brackets")
            ends = [[end and self.whole(end) for end in own] for own in index]
            if any(own == [None] or (own[2:] not in ([], [None]) and not own[2]) for own in ends):
                raise ShapeError("an index is a number, or a slice such as 1:3")
            taken = array[tuple(slice(*e) if e[1:] else e[0] for e in ends)]
            if 0 in taken.shape:
                raise ShapeError(f"this takes nothing from {show(array.shape)}")
            return from_whole(taken, whole)

    def slice_ends(self) -> list[Formula | None]:
        ends: list[Formula | None] = []
        while not ends or (self.next.text == ":" and len(ends) < 3 and self.take()):
            ends.append(None if self.next.text in (":", ",", "]") else self.sum())
        return ends

    def atom(self) -> Formula:
        kind, text, _ = self.take()
        if kind == "number":
            return Formula(_exact(text))
        if kind == "name":
            return self.call(text) if self.next.text == "(" else self.name(text)
        if text == "[":
            raise InputError("use round brackets to group; an array belongs under `data`")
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
        if name.lower() in FUNCTIONS:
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
        if function not in FUNCTIONS:
            if name in self.names or function == "pi" or _as_product(name, self.names):
                raise InputError(f"a product needs its sign: write {name}*(...)")
            raise InputError(unknown("function", name, FUNCTIONS))
        begin = self.previous.at
        args: list[Formula] = []
        has_axis = False
        while not has_axis and (not args or self.next.text == ","):
            self.take()
            if has_axis := self.next.text == "axis=":
                self.take()
            args.append(self.comparison())
        self.expect(")")
        own = FUNCTIONS[function]
        if has_axis:
            if not own.along or len(args) != 2:
                raise InputError("`axis=` follows one array in a reduction, as in sum(A, axis=1)")
            with self.part(begin):
                return from_whole(own.along(args[0].value, self.whole(args[1])), *args)
        if not own.least <= len(args) <= own.most:
            hint = "; decimals take a point" * (len(args) > own.most)
            count = "one value" if own.most == 1 else "other values"
            raise InputError(f"{function} takes {count}: {own.usage}{hint}")
        if function == "where" and not (args[0].value.shape or args[0].node.op in nodes.CONDITIONS):
            raise InputError("where takes a comparison and two values: where(x > 0, a, b)")
        with self.part(begin):
            if own.is_elementwise:
                self.check_entrywise(*args)
            if not self.is_stored and len(args) == 2:
                ambiguities.check_second_argument(function, args[0].value.shape, args[1].node)
            numbers = (self.whole(arg) for arg in args[own.wholes_from :])
            value = own.apply(*(arg.value for arg in args[: own.wholes_from]), *numbers)
        if own.is_elementwise and (value.shape or not args[0].value.shape):
            return elementwise(value, "div" if function == "mod" else function, *args)
        return from_whole(value, *args)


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
