"""Expressions as a graph in which equal subexpressions are one node.

Constants are exact fractions. The builders fold constants and move numeric factors outwards, which
keeps derivatives short. They never expand or reorder a sum, so a formula rounds as it was written.
"""

from __future__ import annotations

import functools
import math
import numbers
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from typing import Any, NoReturn, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from gamecli import limits
from gamecli.errors import InputError
from gamecli.programs.ir.op import Fault, Op

Shape: TypeAlias = tuple[int, ...]

COMPARISONS = frozenset({Op.LT, Op.LE, Op.EQ})
CONDITIONS = COMPARISONS | {Op.AND, Op.OR, Op.NOT, Op.FINITE, Op.ALL_FINITE, Op.TRUE, Op.FALSE}
# A numeric factor moves only while it has this few bits, so that moving it cannot overflow.
_FACTOR_BITS = 256
_POWERS_OF_TWO = {Fraction(2) ** n for n in range(-4, 5)}
_BITS_PER_DIGIT = math.log2(10)
_ON_FRACTIONS: dict[str, Callable[[Fraction], Fraction | int]] = {
    "abs": abs,
    "sign": lambda x: (x > 0) - (x < 0),
    "floor": math.floor,
}


class TracingError(TypeError):
    """A rule asked for the value of an expression, which has none until the rule is run."""


def _operator(build: Callable[[Node, Node], Node]) -> Callable[[Node, Any], Any]:
    def method(self: Node, other: Any) -> Any:
        if not isinstance(other, Node | numbers.Real):
            return NotImplemented  # an array, which then applies the operator to each entry
        return build(self, lift(other))

    return method


class Node:
    """One operation, `op`, on `args`. `value` holds a constant, a symbol's name or an exponent."""

    __slots__ = (
        "__weakref__",
        "args",
        "computed",
        "has_arrays",
        "is_constant",
        "op",
        "rank",
        "shape",
        "value",
    )
    op: str
    args: tuple[Node, ...]
    value: Any
    shape: Shape  # () in a scalar graph
    has_arrays: bool  # whether it or anything under it has a shape
    is_constant: bool
    computed: Any  # its value, if that is a constant array's and has been needed
    rank: int  # a hash of the whole expression, the same in every process

    __add__ = __radd__ = _operator(lambda a, b: add(a, b))
    __sub__ = _operator(lambda a, b: add(a, -b))
    __rsub__ = _operator(lambda a, b: add(b, -a))
    __mul__ = __rmul__ = _operator(lambda a, b: multiply(a, b))
    __truediv__ = _operator(lambda a, b: divide(a, b))
    __rtruediv__ = _operator(lambda a, b: divide(b, a))
    __floordiv__ = _operator(lambda a, b: make(Op.FLOOR_DIVIDE, as_number(a), as_number(b)))
    __mod__ = _operator(lambda a, b: a - b * (a // b))
    __pow__ = _operator(lambda a, b: raise_to(a, b))
    __rpow__ = _operator(lambda a, b: raise_to(b, a))
    __lt__ = _operator(lambda a, b: compare(Op.LT, a, b))
    __le__ = _operator(lambda a, b: compare(Op.LE, a, b))
    __gt__ = _operator(lambda a, b: compare(Op.LT, b, a))
    __ge__ = _operator(lambda a, b: compare(Op.LE, b, a))
    __eq__ = _operator(lambda a, b: compare(Op.EQ, a, b))
    __ne__ = _operator(lambda a, b: ~compare(Op.EQ, a, b))
    __and__ = __rand__ = _operator(lambda a, b: connect(Op.AND, a, b))
    __or__ = __ror__ = _operator(lambda a, b: connect(Op.OR, a, b))
    __hash__ = object.__hash__

    def __neg__(self) -> Node:
        return multiply(MINUS_ONE, self)

    def __pos__(self) -> Node:
        return self

    def __abs__(self) -> Node:
        return call("abs", self)

    def __invert__(self) -> Node:
        truth = as_condition(self)
        if truth is TRUE or truth is FALSE:
            return FALSE if truth is TRUE else TRUE
        return truth.args[0] if truth.op == Op.NOT else make(Op.NOT, truth)

    def __bool__(self) -> NoReturn:
        raise TracingError(
            "a rule cannot branch on a computed value with `if`, `while`, `and`, `or`, `min` or "
            "`max`; write where(condition, a, b), &, |, minimum(a, b) or maximum(a, b)"
        )

    def __float__(self) -> NoReturn:
        raise TracingError(
            "a computed value is not a Python number yet; use sqrt, exp, log, norm and solve "
            "from gamecli, not from math or numpy"
        )

    def __index__(self) -> NoReturn:
        raise TracingError("a count must be known in advance; annotate that option as `int`")

    def __deepcopy__(self, memo: Any) -> Node:
        return self

    def __repr__(self) -> str:
        return f"<{self.op}>" if self.value is None else f"<{self.op} {self.value}>"


_interned: WeakValueDictionary[tuple[Any, ...], Node] = WeakValueDictionary()
_interning = threading.RLock()
_FOR_A_LONG_LOOP = "end a loop sooner, or spread it over several iterations with `memory`"
_most_alive = ContextVar("most alive", default=math.inf)


def alive() -> int:
    """The nodes that are in use."""
    return len(_interned)


@contextmanager
def bounded() -> Iterator[None]:
    """Ends a block that keeps far more new nodes than one step may have."""
    token = _most_alive.set(alive() + 2 * limits.OPERATIONS.most)
    try:
        yield
    finally:
        _most_alive.reset(token)


def make(op: str, *args: Node, value: Any = None, shape: Shape | None = None) -> Node:
    """The one node for this operation, with no simplification. By default it is elementwise."""
    key = (op, value, shape, *map(id, args))
    with _interning:
        if (node := _interned.get(key)) is None:
            if len(_interned) > _most_alive.get():
                raise InputError(limits.OPERATIONS.excess(remedy=_FOR_A_LONG_LOOP))
            node = _interned[key] = Node()
            node.op, node.args, node.value, node.computed = op, args, value, None
            node.has_arrays, node.is_constant, ranks = bool(shape), op != Op.SYMBOL, []
            for arg in args:
                node.has_arrays |= arg.has_arrays
                node.is_constant &= arg.is_constant
                ranks.append(arg.rank)
            if shape is None and node.has_arrays:
                shape = np.broadcast_shapes(*(arg.shape for arg in args))
            node.shape = shape or ()
            node.rank = hash((zlib.crc32(f"{op}{value}".encode()), *ranks, *node.shape))
    return node


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def constant(number: Fraction | int) -> Node:
    number = Fraction(number)
    limits.NUMBER_DIGITS.check(int(_bits(number) / _BITS_PER_DIGIT))
    return make(Op.CONSTANT, value=number)


def symbol(name: str, shape: Shape = ()) -> Node:
    return make(Op.SYMBOL, value=name, shape=shape)


ZERO, ONE, MINUS_ONE = constant(0), constant(1), constant(-1)
PI, TRUE, FALSE = make(Op.PI), make(Op.TRUE), make(Op.FALSE)


class Exact(float):
    """A float that remembers the number that it was rounded from, such as 1/3."""

    node: Node

    @staticmethod
    def of(rounded: float, node: Node) -> float:
        if node is lift(rounded):
            return rounded
        number = Exact(rounded)
        number.node = node
        return number

    def __reduce__(self) -> tuple[type[float], tuple[float]]:
        return float, (float(self),)


def lift(x: Any) -> Node:
    """`x` as a node. A plain float stands for the decimal that it prints as."""
    if isinstance(x, Node):
        return x
    if isinstance(x, Exact):
        return x.node
    if isinstance(x, Fraction):
        return constant(x)
    if not math.isfinite(x):
        raise TracingError(f"{x} is not a finite number; use a large one, such as 1e300")
    return constant(Fraction(repr(float(x))))


def as_number(x: Node) -> Node:
    """A condition counts as 1 or 0 in arithmetic."""
    return where(x, ONE, ZERO) if x.op in CONDITIONS else x


def as_condition(x: Node) -> Node:
    if x.op == Op.WHERE and x.args[1] is ONE and x.args[2] is ZERO:
        return x.args[0]
    if x.op == Op.WHERE and x.args[1] is ZERO and x.args[2] is ONE:
        return ~x.args[0]
    return x if x.op in CONDITIONS else ~compare(Op.EQ, x, ZERO)


def split(x: Node) -> tuple[Fraction, Node]:
    """`x` as a numeric factor times the rest."""
    factor, rest = _factored(x)
    return factor.value, rest


def _factored(x: Node) -> tuple[Node, Node]:
    """The factor stays a node, so that the slow arithmetic of fractions can be cached."""
    x = as_number(x)
    if x.op == Op.CONSTANT:
        return x, ONE
    if x.op == Op.MUL and x.args[0].op == Op.CONSTANT:
        return x.args[0], x.args[1]
    return ONE, x


def _scale(factor: Node, x: Node) -> Node:
    if factor is ONE:
        return x
    return factor if x is ONE or factor is ZERO else make(Op.MUL, factor, x)


def _commuting(op: str, a: Node, b: Node) -> Node:
    return make(op, a, b) if a.rank <= b.rank else make(op, b, a)


@functools.lru_cache(maxsize=1024)
def _shared_factor(a: Node, b: Node) -> tuple[Node, Node, Node, Node]:
    """What moves out of a sum with these factors, with the sign of each; and the sizes left inside.

    It is their common size, or else a small power of two, which moves without any rounding.
    """
    sizes = sorted((abs(a.value), abs(b.value)), key=_bits)
    shared = next((s for s in sizes if s in _POWERS_OF_TWO or sizes[0] == sizes[1]), ONE.value)
    first, second = (constant(shared if x.value > 0 else -shared) for x in (a, b))
    return first, second, constant(abs(a.value) / shared), constant(abs(b.value) / shared)


def add(a: Node, b: Node) -> Node:
    (p, x), (q, y) = _factored(a), _factored(b)
    if p is ZERO or q is ZERO:
        return _scale(q, y) if p is ZERO else _scale(p, x)
    if x is y:
        return _scale(constant(p.value + q.value), x)
    # Signs move outwards, so that a - b and b - a share their work.
    first, second, p, q = _shared_factor(p, q)
    x, y = _scale(p, x), _scale(q, y)
    if first is second:
        return _scale(first, _commuting(Op.ADD, x, y))
    return (
        _scale(second, make(Op.SUB, y, x)) if x.rank > y.rank else _scale(first, make(Op.SUB, x, y))
    )


def _base_and_exponent(x: Node) -> tuple[Node, int]:
    return (x.args[0], x.value) if x.op == Op.POWER else (x, 1)


@functools.lru_cache(maxsize=1024)
def _joint_factor(p: Node, q: Node) -> Node | None:
    """None if it is too long to move."""
    product = p.value * q.value
    return constant(product) if _bits(product) <= _FACTOR_BITS else None


def _is_inverse(x: Node, y: Node) -> bool:
    return x.op == Op.DIV and x.args[0] is ONE and x.args[1] is y


def multiply(a: Node, b: Node) -> Node:
    (p, x), (q, y) = _factored(a), _factored(b)
    factor = _joint_factor(p, q)
    if x is ONE or y is ONE:
        factor = constant(p.value * q.value) if factor is None else factor
        return _scale(factor, y if x is ONE else x)
    if factor is None:
        return _commuting(Op.MUL, as_number(a), as_number(b))
    if _is_inverse(x, y) or _is_inverse(y, x):
        return factor  # as in the derivative of x log x
    (base, m), (other, n) = _base_and_exponent(x), _base_and_exponent(y)
    product = make(Op.POWER, base, value=m + n) if base is other else _commuting(Op.MUL, x, y)
    return _scale(factor, product)


def divide(a: Node, b: Node) -> Node:
    (p, x), (q, y) = split(a), split(b)
    if q == 0:
        return make(Op.DIV, as_number(a), ZERO)
    if y is ONE or p == 0:
        return _scale(constant(p / q), x)
    if _bits(p / q) > _FACTOR_BITS:
        return make(Op.DIV, as_number(a), as_number(b))
    return _scale(constant(p / q), make(Op.DIV, x, y))


def power(a: Node, n: int) -> Node:
    """A whole power, which is computed by multiplying."""
    if n < 0:
        return power(divide(ONE, a), -n)
    if n <= 1:
        return as_number(a) if n else ONE
    p, x = split(a)
    if x is ONE:
        limits.NUMBER_DIGITS.check(int((_bits(p) - 1) * min(n, 10**30) / _BITS_PER_DIGIT))
        return constant(p**n)
    if _bits(p) * n > _FACTOR_BITS and abs(p) != 1:
        p, x = ONE.value, a
    base, m = _base_and_exponent(x)
    limits.EXPONENT.check(m * n)
    return _scale(constant(p**n), make(Op.POWER, base, value=m * n))


def raise_to(a: Node, b: Node) -> Node:
    a, b = as_number(a), as_number(b)
    if b.op == Op.CONSTANT and b.value.denominator == 1:
        return power(a, int(b.value))
    if b.op == Op.CONSTANT and b.value.denominator == 2:
        n = b.value.numerator
        limits.EXPONENT.check(abs(n))
        return call("sqrt", a) if n == 1 else make(Op.HALF_POWER, a, value=n)
    return make(Op.POW, a, b)


def exponent_of(f: Node) -> Node:
    """Of a `power`, a `half_power`, a `pow` or a `sqrt`."""
    if f.op == Op.POW:
        return f.args[1]
    return constant(Fraction(f.value or 1, 1 if f.op == Op.POWER else 2))


def call(function: str, x: Node) -> Node:
    x = as_number(x)
    if x.op == Op.CONSTANT and function in _ON_FRACTIONS:
        return constant(_ON_FRACTIONS[function](x.value))
    if function == "abs" and (factor := split(x)[0]) != 1:
        return _scale(constant(abs(factor)), make(function, split(x)[1]))
    return make(function, x)


def compare(op: str, a: Node, b: Node, *, mark: str | None = None) -> Node:
    """Return a comparison. A `mark` changes no value, but keeps it apart from unmarked ones."""
    a, b = as_number(a), as_number(b)
    if a.op == b.op == Op.CONSTANT:
        holds = {"lt": a.value < b.value, "le": a.value <= b.value, "eq": a is b}[op]
        return TRUE if holds else FALSE
    return make(op, a, b, value=mark)


def connect(op: str, a: Node, b: Node) -> Node:
    """`a` and `b`, or `a` or `b`."""
    a, b = as_condition(a), as_condition(b)
    neutral, decisive = (TRUE, FALSE) if op == Op.AND else (FALSE, TRUE)
    if a is decisive or b is decisive or a is ~b:
        return decisive
    if a is neutral or a is b:
        return b
    return a if b is neutral else _commuting(op, a, b)


def where(condition: Node, a: Node, b: Node) -> Node:
    """`a` where the condition holds, else `b`. The branch not taken may be undefined."""
    condition, a, b = as_condition(condition), as_number(a), as_number(b)
    if condition is TRUE or a is b:
        return a
    if condition is FALSE:
        return b
    if condition.op == Op.NOT:
        return make(Op.WHERE, condition.args[0], b, a)
    return make(Op.WHERE, condition, a, b)


def minimum(a: Node, b: Node) -> Node:
    return where(b < a, b, a)


def maximum(a: Node, b: Node) -> Node:
    return where(b > a, b, a)


def rounding_helper(x: Node, exactly: int) -> Node:
    """A number that serves rounding alone, such as a scale that cancels, or a tolerance.

    Runs compute it as `x`. It has no derivative, and proofs read it as `exactly`.
    """
    return make(Op.ROUNDING_HELPER, x, value=exactly)


def require(x: Node, condition: Node, cause: Fault) -> Node:
    """`x` where the condition holds. Elsewhere it is undefined, and a run fails with `cause`."""
    return x if condition is TRUE else make(Op.REQUIRE, x, condition, value=cause)
