"""Converting the numbers in formulas: from text to exact constants, and from those to floats."""

import math
from decimal import Decimal
from fractions import Fraction

from gamecli import limits
from gamecli.errors import InputError, shorten
from gamecli.formulas.accuracy import rewrite_for_accuracy
from gamecli.programs.ir import nodes
from gamecli.programs.ir.nodes import Node
from gamecli.programs.passes.flattening import constant_value

NOT_FINITE_MESSAGE = "this is not a finite number; give one that is"


def exact_constant(literal: str) -> Node:
    """Return the node for the exact value of a decimal literal, so that 0.1 is the fraction 1/10.

    Raise InputError if it overflows float64, or if its fraction would have too many digits.
    """
    limits.NUMBER_DIGITS.check(len(literal))
    if math.isinf(float(literal)):
        raise InputError(f"{shorten(literal)} is past the limit of float64 (1.8e308); rescale it")
    _, _, exponent = literal.lower().partition("e")
    if exponent:
        limits.NUMBER_DIGITS.check(abs(int(exponent)))
    return nodes.constant(Fraction(Decimal(literal)))


def as_float(constant: Node) -> float:
    """Evaluate a constant scalar expression, and raise InputError unless its value is finite.

    The float remembers the exact expression, such as 1/3, for proofs to read. It is a plain float
    if the expression involves arrays.
    """
    constant = nodes.as_number(constant)
    (stable_form,) = rewrite_for_accuracy([constant])
    number = constant_value(stable_form)
    if not math.isfinite(number):
        raise InputError(NOT_FINITE_MESSAGE)
    return float(number) if constant.has_arrays else nodes.RoundedFloat.of(number, constant)
