"""Expressions as a graph in which equal subexpressions are one node (hash-consing).

Two nodes are therefore the same expression exactly if `a is b`, whereas `a == b` builds a
comparison. Constants are exact fractions. The builders fold constants and move numeric factors
outwards, which keeps derivatives short. They never expand or reorder a sum, so a formula rounds as
it was written.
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
from typing import Any, NamedTuple, NoReturn, SupportsFloat, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from gamecli import limits
from gamecli.errors import InputError
from gamecli.programs.ir.op import Fault, Op

Shape: TypeAlias = tuple[int, ...]
# What a node holds besides its arguments. Its type depends on the operation, as `Op` describes.
Payload: TypeAlias = Any
# A binary operator of `Node`. Its result is a node, or an array if the other operand is one.
_OperatorMethod: TypeAlias = Callable[["Node", object], Any]

COMPARISONS = frozenset({Op.LT, Op.LE, Op.EQ})
# The operations whose result is true or false.
CONDITIONS = COMPARISONS | {Op.AND, Op.OR, Op.NOT, Op.FINITE, Op.ALL_FINITE, Op.TRUE, Op.FALSE}

# A numeric factor moves outwards only if it has at most this many bits, so it cannot overflow.
_MAX_FACTOR_BITS = 256
# The factors that may move out of a sum of unequal multiples, since they cause no rounding.
_SMALL_POWERS_OF_TWO = {Fraction(2) ** n for n in range(-4, 5)}
_BITS_PER_DIGIT = math.log2(10)
# A larger exponent counts as this when a power's digits are estimated, so that a float holds it.
_MAX_COUNTED_EXPONENT = 10**30


class TracingError(TypeError):
    """The error for code that cannot be recorded as an expression graph.

    Typically a rule has asked for the value of an expression, which has none until it is run.
    """


def _operator_method(build: Callable[[Node, Node], Node]) -> _OperatorMethod:
    """Return a method such as `Node.__add__`, which calls `build` on its two operands as nodes."""

    def method(self: Node, other: object) -> object:
        """Build the node for the operator, or defer to an operand that is not a node or number."""
        if not isinstance(other, Node | numbers.Real):
            # Python then asks the other operand: an array applies the operator to each entry.
            return NotImplemented
        return build(self, as_node(other))

    return method


class Node:
    """An expression: the operation `op` applied to the nodes `args`.

    Nodes come from `make_node` and from the builders in this module, which Python's operators call.
    The operators include the comparisons, so use `is` to test whether two nodes are the same.
    """

    __slots__ = (
        "__weakref__",
        "args",
        "cached_value",
        "digest",
        "has_arrays",
        "is_constant",
        "op",
        "shape",
        "value",
    )
    op: str
    args: tuple[Node, ...]
    value: Payload  # a constant's fraction, a symbol's name, an exponent or the like; or None
    shape: Shape  # () for a scalar
    has_arrays: bool  # whether this node or any node under it has a shape
    is_constant: bool  # whether the expression is free of symbols
    cached_value: Any  # the float or array that a constant evaluates to; None until it is needed
    digest: int  # a hash of the expression, the same in every process, by which operands are sorted

    # The lambdas delay looking up the builders, which are defined below.
    __add__ = __radd__ = _operator_method(lambda a, b: add(a, b))
    __sub__ = _operator_method(lambda a, b: add(a, -b))
    __rsub__ = _operator_method(lambda a, b: add(b, -a))
    __mul__ = __rmul__ = _operator_method(lambda a, b: multiply(a, b))
    __truediv__ = _operator_method(lambda a, b: divide(a, b))
    __rtruediv__ = _operator_method(lambda a, b: divide(b, a))
    __floordiv__ = _operator_method(
        lambda a, b: make_node(Op.FLOOR_DIVIDE, as_number(a), as_number(b))
    )
    __mod__ = _operator_method(lambda a, b: a - b * (a // b))
    __pow__ = _operator_method(lambda a, b: raise_to(a, b))
    __rpow__ = _operator_method(lambda a, b: raise_to(b, a))
    __lt__ = _operator_method(lambda a, b: compare(Op.LT, a, b))
    __le__ = _operator_method(lambda a, b: compare(Op.LE, a, b))
    __gt__ = _operator_method(lambda a, b: compare(Op.LT, b, a))
    __ge__ = _operator_method(lambda a, b: compare(Op.LE, b, a))
    __eq__ = _operator_method(lambda a, b: compare(Op.EQ, a, b))
    __ne__ = _operator_method(lambda a, b: ~compare(Op.EQ, a, b))
    __and__ = __rand__ = _operator_method(lambda a, b: _join_conditions(Op.AND, a, b))
    __or__ = __ror__ = _operator_method(lambda a, b: _join_conditions(Op.OR, a, b))
    __hash__ = object.__hash__

    def __neg__(self) -> Node:
        return multiply(MINUS_ONE, self)

    def __pos__(self) -> Node:
        return self

    def __abs__(self) -> Node:
        return apply_function("abs", self)

    def __invert__(self) -> Node:
        """Return the logical negation, folding constants and cancelling a double negation."""
        condition = as_condition(self)
        if condition is TRUE:
            return FALSE
        if condition is FALSE:
            return TRUE
        if condition.op == Op.NOT:
            return condition.args[0]
        return make_node(Op.NOT, condition)

    def __bool__(self) -> NoReturn:
        """Raise `TracingError`, since a symbolic expression is neither true nor false yet."""
        raise TracingError(
            "a rule cannot branch on a computed value with `if`, `while`, `and`, `or`, `min` or "
            "`max`; write where(condition, a, b), &, |, minimum(a, b) or maximum(a, b)"
        )

    def __float__(self) -> NoReturn:
        """Raise `TracingError`, since a symbolic expression has no numeric value yet."""
        raise TracingError(
            "a computed value is not a Python number yet; use sqrt, exp, log, norm and solve "
            "from gamecli, not from math or numpy"
        )

    def __index__(self) -> NoReturn:
        """Raise `TracingError`, since a symbolic expression cannot serve as a count or an index."""
        raise TracingError(
            "a count must be known in advance; annotate an option for it as `int`, or to take a "
            "computed index of constants, write join(values)[i]"
        )

    def __deepcopy__(self, memo: dict[int, object]) -> Node:
        """Return the node itself, since each expression must have only one node."""
        return self

    def __repr__(self) -> str:
        return f"<{self.op}>" if self.value is None else f"<{self.op} {self.value}>"


# Every node that is in use, under its operation, value, shape and the identities of its arguments.
_interned: WeakValueDictionary[tuple[object, ...], Node] = WeakValueDictionary()
_interning_lock = threading.RLock()
_max_live_nodes = ContextVar("max live nodes", default=math.inf)
_REMEDY_FOR_A_LONG_LOOP = "end a loop sooner, or spread it over several iterations with `memory`"


def live_node_count() -> int:
    """Return the number of nodes that exist, that is, which have not been garbage collected."""
    return len(_interned)


@contextmanager
def limit_new_nodes() -> Iterator[None]:
    """Limit how many nodes a `with` block may add, so that tracing a runaway loop ends early.

    Building a node raises `InputError` once the number of live nodes has grown by more than twice
    the number of operations that one step may have.
    """
    token = _max_live_nodes.set(live_node_count() + 2 * limits.OPERATIONS.maximum)
    try:
        yield
    finally:
        _max_live_nodes.reset(token)


def make_node(op: str, *args: Node, value: Payload = None, shape: Shape | None = None) -> Node:
    """Return the unique node for an operation on these arguments, creating it if it is new.

    Nothing is simplified. If `shape` is None, the operation is taken to be elementwise, and the
    node has the shape that its arguments broadcast to.
    """
    key = (op, value, shape, *map(id, args))
    with _interning_lock:
        node = _interned.get(key)
        if node is not None:
            return node
        if len(_interned) > _max_live_nodes.get():
            raise InputError(limits.OPERATIONS.excess_message(remedy=_REMEDY_FOR_A_LONG_LOOP))
        node = _interned[key] = Node()
        node.op = op
        node.args = args
        node.value = value
        node.cached_value = None
        node.has_arrays = bool(shape)
        node.is_constant = op != Op.SYMBOL
        argument_digests = []
        for arg in args:
            node.has_arrays |= arg.has_arrays
            node.is_constant &= arg.is_constant
            argument_digests.append(arg.digest)
        if shape is None and node.has_arrays:
            shape = np.broadcast_shapes(*(arg.shape for arg in args))
        node.shape = shape or ()
        # Python's hash of a string differs between processes, so the text goes through a CRC.
        node.digest = hash((zlib.crc32(f"{op}{value}".encode()), *argument_digests, *node.shape))
        return node


def _bit_length(number: Fraction) -> int:
    """Return the number of bits in the longer of a fraction's numerator and denominator."""
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def constant(number: Fraction | int) -> Node:
    """Return the node for an exact rational. Raise `InputError` if it has too many digits."""
    number = Fraction(number)
    limits.NUMBER_DIGITS.check(int(_bit_length(number) / _BITS_PER_DIGIT))
    return make_node(Op.CONSTANT, value=number)


def symbol(name: str, shape: Shape = ()) -> Node:
    """Return the node for the free variable with this name and shape."""
    return make_node(Op.SYMBOL, value=name, shape=shape)


ZERO = constant(0)
ONE = constant(1)
MINUS_ONE = constant(-1)
PI = make_node(Op.PI)
TRUE = make_node(Op.TRUE)
FALSE = make_node(Op.FALSE)


class RoundedFloat(float):
    """A float that remembers the exact constant that it was rounded from, such as 1/3."""

    node: Node  # the exact constant

    @staticmethod
    def of(rounded: float, node: Node) -> float:
        """Return `rounded` as a float that converts back to the exact constant `node`.

        A plain float serves if the decimal that it prints as is already that constant.
        """
        if node is as_node(rounded):
            return rounded
        number = RoundedFloat(rounded)
        number.node = node
        return number

    def __reduce__(self) -> tuple[type[float], tuple[float]]:
        """Pickle and copy this number as a plain float, without its exact constant."""
        return float, (float(self),)


def as_node(x: Node | SupportsFloat) -> Node:
    """Convert a number to an exact constant node. Return a node unchanged.

    A plain float stands for the decimal that it prints as, so 0.1 becomes 1/10. A `RoundedFloat`
    stands for the constant that it was rounded from. Raise `TracingError` for an infinity or NaN.
    """
    if isinstance(x, Node):
        return x
    if isinstance(x, RoundedFloat):
        return x.node
    if isinstance(x, Fraction):
        return constant(x)
    if not math.isfinite(x):
        raise TracingError(f"{x} is not a finite number; use a large one, such as 1e300")
    return constant(Fraction(repr(float(x))))


def as_number(x: Node) -> Node:
    """Convert a condition to 1 where it holds and 0 elsewhere. Return a number unchanged."""
    return where(x, ONE, ZERO) if x.op in CONDITIONS else x


def as_condition(x: Node) -> Node:
    """Convert a number to the condition that it is not 0. Return a condition unchanged.

    A number that is 1 or 0 according to a condition gives back that condition, or its negation.
    """
    if x.op == Op.WHERE:
        condition, if_true, if_false = x.args
        if if_true is ONE and if_false is ZERO:
            return condition
        if if_true is ZERO and if_false is ONE:
            return ~condition
    return x if x.op in CONDITIONS else ~compare(Op.EQ, x, ZERO)


def split_factor(x: Node) -> tuple[Fraction, Node]:
    """Return (factor, rest) with x = factor * rest, where the factor is x's rational coefficient.

    The factor is 1 if x has no coefficient, and the rest is the node ONE if x is a rational number.
    """
    factor, rest = _split_factor_node(x)
    return factor.value, rest


def _split_factor_node(x: Node) -> tuple[Node, Node]:
    """Return (factor, rest) with x = factor * rest, where the factor is a rational constant node.

    As a node, the factor is a cheap key for caching the slow arithmetic of fractions.
    """
    x = as_number(x)
    if x.op == Op.CONSTANT:
        return x, ONE
    if x.op == Op.MUL and x.args[0].op == Op.CONSTANT:
        return x.args[0], x.args[1]
    return ONE, x


def _scale(factor: Node, x: Node) -> Node:
    """Return the product of a constant node and x, with the constant as the first argument.

    A product with 0 or 1 is folded.
    """
    if factor is ONE:
        return x
    if x is ONE or factor is ZERO:
        return factor
    return make_node(Op.MUL, factor, x)


def _make_commutative(op: str, a: Node, b: Node) -> Node:
    """Return the node for a commutative operation, the same for either order of its operands.

    The operands are sorted by `digest`, which is a hash of their expressions.
    """
    return make_node(op, a, b) if a.digest <= b.digest else make_node(op, b, a)


class _SumFactors(NamedTuple):
    """The constants that write p x + q y as outer_x (inner_x x) + outer_y (inner_y y).

    The outer factors are equal or opposite, so they can move out of the sum. The inner factors
    are positive.
    """

    outer_x: Node
    outer_y: Node
    inner_x: Node
    inner_y: Node


@functools.lru_cache(maxsize=1024)
def _factors_of_sum(p: Node, q: Node) -> _SumFactors:
    """Split the nonzero coefficients of a sum p x + q y into what moves outside and what stays.

    Each coefficient is an outer factor times a positive inner one. The outer factors have the signs
    and one common magnitude, so they can move out of the sum. That magnitude is |p| if |p| = |q|.
    Otherwise it is whichever is a small power of two, since dividing by that causes no rounding. If
    neither is, it is 1.
    """
    shorter, longer = sorted((abs(p.value), abs(q.value)), key=_bit_length)
    if shorter == longer or shorter in _SMALL_POWERS_OF_TWO:
        magnitude = shorter
    elif longer in _SMALL_POWERS_OF_TWO:
        magnitude = longer
    else:
        magnitude = Fraction(1)
    return _SumFactors(
        outer_x=constant(magnitude if p.value > 0 else -magnitude),
        outer_y=constant(magnitude if q.value > 0 else -magnitude),
        inner_x=constant(abs(p.value) / magnitude),
        inner_y=constant(abs(q.value) / magnitude),
    )


def add(a: Node, b: Node) -> Node:
    """Return a + b, simplified.

    With a = p x and b = q y for rational p and q, a zero term is dropped, like terms are merged,
    and a common factor moves outside the sum.
    """
    p, x = _split_factor_node(a)
    q, y = _split_factor_node(b)
    if p is ZERO:
        return _scale(q, y)
    if q is ZERO:
        return _scale(p, x)
    if x is y:
        return _scale(constant(p.value + q.value), x)
    outer_x, outer_y, inner_x, inner_y = _factors_of_sum(p, q)
    x = _scale(inner_x, x)
    y = _scale(inner_y, y)
    if outer_x is outer_y:
        return _scale(outer_x, _make_commutative(Op.ADD, x, y))
    # The signs differ. The terms go in the order of their hashes, with the sign outside, so that
    # x - y and y - x share one subtraction.
    if x.digest > y.digest:
        return _scale(outer_y, make_node(Op.SUB, y, x))
    return _scale(outer_x, make_node(Op.SUB, x, y))


def _base_and_exponent(x: Node) -> tuple[Node, int]:
    """Return the base and exponent of an integer power, or (x, 1) for any other node."""
    return (x.args[0], x.value) if x.op == Op.POWER else (x, 1)


@functools.lru_cache(maxsize=1024)
def _product_of_factors(p: Node, q: Node) -> Node | None:
    """Return the product of two rational constant nodes, or None if it has too many bits.

    So long a fraction could overflow a float, and must not become a term's coefficient.
    """
    product = p.value * q.value
    return constant(product) if _bit_length(product) <= _MAX_FACTOR_BITS else None


def _is_reciprocal(x: Node, y: Node) -> bool:
    """Return whether x is the node 1 / y."""
    return x.op == Op.DIV and x.args[0] is ONE and x.args[1] is y


def multiply(a: Node, b: Node) -> Node:
    """Return a * b, simplified.

    With a = p x and b = q y for rational p and q, the result is (p q) (x y), unless p q has too
    many bits. Integer powers of one base are merged, and x cancels against 1 / x.
    """
    p, x = _split_factor_node(a)
    q, y = _split_factor_node(b)
    factor = _product_of_factors(p, q)
    if x is ONE or y is ONE:
        # One operand is a rational number, so the coefficients merge however long they are.
        if factor is None:
            factor = constant(p.value * q.value)
        return _scale(factor, y if x is ONE else x)
    if factor is None:
        return _make_commutative(Op.MUL, as_number(a), as_number(b))
    if _is_reciprocal(x, y) or _is_reciprocal(y, x):
        return factor  # Such a product arises in the derivative of x log x.
    base_x, exponent_x = _base_and_exponent(x)
    base_y, exponent_y = _base_and_exponent(y)
    if base_x is base_y:
        return _scale(factor, make_node(Op.POWER, base_x, value=exponent_x + exponent_y))
    return _scale(factor, _make_commutative(Op.MUL, x, y))


def divide(a: Node, b: Node) -> Node:
    """Return a / b, simplified.

    With a = p x and b = q y for rational p and q, the result is (p / q) (x / y), unless p / q has
    too many bits. A division by the constant 0 stays in the graph, and fails when it is run.
    """
    p, x = split_factor(a)
    q, y = split_factor(b)
    if q == 0:
        return make_node(Op.DIV, as_number(a), ZERO)
    factor = p / q
    if y is ONE or p == 0:
        return _scale(constant(factor), x)
    if _bit_length(factor) > _MAX_FACTOR_BITS:
        return make_node(Op.DIV, as_number(a), as_number(b))
    return _scale(constant(factor), make_node(Op.DIV, x, y))


def integer_power(a: Node, n: int) -> Node:
    """Return a^n for an integer n, as a node that is evaluated by repeated multiplication.

    A rational coefficient moves outside, and a power of a power becomes one power. Raise
    `InputError` if the exponent, or the number of digits in a constant result, is past its limit.
    """
    if n < 0:
        return integer_power(divide(ONE, a), -n)
    if n == 0:
        return ONE
    if n == 1:
        return as_number(a)
    factor, rest = split_factor(a)
    if rest is ONE:
        # The length is checked first, since computing a huge power would itself take too long.
        min_bits = (_bit_length(factor) - 1) * min(n, _MAX_COUNTED_EXPONENT)
        limits.NUMBER_DIGITS.check(int(min_bits / _BITS_PER_DIGIT))
        return constant(factor**n)
    if _bit_length(factor) * n > _MAX_FACTOR_BITS and abs(factor) != 1:
        # The coefficient's power could overflow, so the coefficient stays inside the base.
        factor = Fraction(1)
        rest = a
    base, inner_exponent = _base_and_exponent(rest)
    limits.EXPONENT.check(inner_exponent * n)
    return _scale(constant(factor**n), make_node(Op.POWER, base, value=inner_exponent * n))


def raise_to(base: Node, exponent: Node) -> Node:
    """Return base^exponent, using the most specific operation that the exponent allows.

    A constant integer gives an integer power, 1/2 gives a square root, any other half of an odd
    number gives a `half_power`, and the rest give a general `pow`.
    """
    base, exponent = as_number(base), as_number(exponent)
    if exponent.op == Op.CONSTANT:
        numerator, denominator = exponent.value.as_integer_ratio()
        if denominator == 1:
            return integer_power(base, int(numerator))
        if denominator == 2:
            limits.EXPONENT.check(abs(numerator))
            if numerator == 1:
                return apply_function("sqrt", base)
            return make_node(Op.HALF_POWER, base, value=numerator)
    return make_node(Op.POW, base, exponent)


def exponent_of(node: Node) -> Node:
    """Return the exponent of a node whose operation is `power`, `half_power`, `pow` or `sqrt`."""
    if node.op == Op.POW:
        return node.args[1]
    # A `power` node holds its exponent, a `half_power` twice its exponent, and a `sqrt` nothing.
    numerator = node.value or 1
    denominator = 1 if node.op == Op.POWER else 2
    return constant(Fraction(numerator, denominator))


def _sign(number: Fraction) -> int:
    """Return 1, -1 or 0 for a number that is positive, negative or zero."""
    if number == 0:
        return 0
    return 1 if number > 0 else -1


# The functions that are evaluated at once on a constant, since their result is rational too.
_FOLDED_FUNCTIONS: dict[str, Callable[[Fraction], Fraction | int]] = {
    Op.ABS: abs,
    Op.SIGN: _sign,
    Op.FLOOR: math.floor,
}


def apply_function(function: str, x: Node) -> Node:
    """Return the node for a function of one number, such as "exp", applied to x.

    The functions abs, sign and floor of a rational number are folded, and abs(c x) becomes
    abs(c) abs(x) for a rational c.
    """
    x = as_number(x)
    if x.op == Op.CONSTANT and function in _FOLDED_FUNCTIONS:
        return constant(_FOLDED_FUNCTIONS[function](x.value))
    if function == Op.ABS:
        factor, rest = split_factor(x)
        if factor != 1:
            return _scale(constant(abs(factor)), make_node(function, rest))
    return make_node(function, x)


def compare(op: str, a: Node, b: Node, *, mark: str | None = None) -> Node:
    """Return the condition a < b, a <= b or a == b, as `op` says. Two constants are folded.

    `mark` is a tag that only proofs read. It may say, for example, that a `where` on this
    comparison is continuous where it switches branches. It changes no result, but a marked
    comparison and an unmarked one are separate nodes.
    """
    a, b = as_number(a), as_number(b)
    if a.op != Op.CONSTANT or b.op != Op.CONSTANT:
        return make_node(op, a, b, value=mark)
    if op == Op.LT:
        holds = a.value < b.value
    elif op == Op.LE:
        holds = a.value <= b.value
    else:
        holds = a is b
    return TRUE if holds else FALSE


def _join_conditions(op: str, a: Node, b: Node) -> Node:
    """Return the conjunction (`Op.AND`) or the disjunction (`Op.OR`) of two conditions.

    The result is simplified if an operand is constant, or if the two are equal or opposite.
    """
    a, b = as_condition(a), as_condition(b)
    identity = TRUE if op == Op.AND else FALSE
    absorbing = FALSE if op == Op.AND else TRUE
    if a is absorbing or b is absorbing or a is ~b:
        return absorbing
    if a is identity or a is b:
        return b
    if b is identity:
        return a
    return _make_commutative(op, a, b)


def where(condition: Node, a: Node, b: Node) -> Node:
    """Return the node that is `a` where the condition holds, and `b` elsewhere.

    The branch that is not taken may be undefined. A negated condition is stored without its
    negation and with the branches swapped.
    """
    condition = as_condition(condition)
    a, b = as_number(a), as_number(b)
    if condition is TRUE or a is b:
        return a
    if condition is FALSE:
        return b
    if condition.op == Op.NOT:
        return make_node(Op.WHERE, condition.args[0], b, a)
    return make_node(Op.WHERE, condition, a, b)


def minimum(a: Node, b: Node) -> Node:
    """Return the smaller of two nodes, as a branch that takes `a` at a tie."""
    return where(b < a, b, a)


def maximum(a: Node, b: Node) -> Node:
    """Return the larger of two nodes, as a branch that takes `a` at a tie."""
    return where(b > a, b, a)


def rounding_helper(x: Node, exactly: int) -> Node:
    """Mark x as a number that only serves to control rounding in floating point.

    Examples are a scale that cancels, and the tolerance of a tie. In floating point the node's
    value is x. Its derivative is 0. Proofs do not round, and replace it by the integer `exactly`.
    """
    return make_node(Op.ROUNDING_HELPER, x, value=exactly)


def require(x: Node, condition: Node, cause: Fault) -> Node:
    """Return a node that is x where the condition holds, and is undefined (NaN) elsewhere.

    A run that breaks the condition is reported as having failed for `cause`.
    """
    return x if condition is TRUE else make_node(Op.REQUIRE, x, condition, value=cause)
