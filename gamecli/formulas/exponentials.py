"""Products, quotients and logarithms of exponentials, computed so that no exponential overflows.

An expression is first expanded into a sum of terms c exp(e). The largest exponent is then factored
out of that sum, as in the log-sum-exp trick, and the arithmetic is done on the exponents.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from gamecli.programs.ir.graph import collect_like_terms, rebuild
from gamecli.programs.ir.nodes import (
    MINUS_ONE,
    ONE,
    TRUE,
    ZERO,
    Node,
    Shape,
    add,
    apply_function,
    as_node,
    constant,
    exponent_of,
    make_node,
    maximum,
    rounding_helper,
    split_factor,
    where,
)
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.shaped import broadcast_to, cumsum_or_max, reshape
from gamecli.programs.passes.flattening import constant_value

# A sum of terms c exp(e), as a mapping from each exponent e to its coefficient c.
ExponentialSum: TypeAlias = dict[Node, Node]

# An exponent so low that its term adds nothing to a sum.
NEGLIGIBLE_EXPONENT = as_node(-1e300)
# How many levels of a graph are searched for exponentials. This leaves room for a sum over every
# named variable.
_MAX_DEPTH = 220
# The most terms of a numerator that become separate shares of the denominator. Each share costs a
# sum of its own.
_MAX_SHARES = 8


class Factored(NamedTuple):
    """A value written as mantissa * exp(exponent), so that the mantissa is of modest size."""

    mantissa: Node
    exponent: Node


class ExponentialRewriter:
    """Expands expressions into sums of terms c exp(e), and builds stable forms from those.

    With `expands_tails`, the functions that vanish exponentially (sigmoid, sech^2 and a term's
    share of a sum) count as exponentials too, and the expansion looks inside cumulative sums and
    matrix products.
    """

    def __init__(self, expands_tails: bool) -> None:
        """Start with an empty cache of the nodes' expansions into sums of terms c exp(e).

        With `expands_tails`, functions that decay exponentially, such as a sigmoid, count as
        exponentials too, and the expansion looks inside cumulative sums and matrix products.
        """
        self.expands_tails = expands_tails
        self._expansions: dict[Node, ExponentialSum] = {}

    def has_exponential(self, node: Node) -> bool:
        """Return whether a node's expansion into terms c exp(e) has an exponent other than 0."""
        return any(exponent is not ZERO for exponent in self._expansion(node))

    def factored(self, node: Node) -> Factored:
        """Return a node as mantissa * exp(exponent), with its largest exponent factored out.

        The node is first expanded into a sum of terms c exp(e). No exponential in the mantissa then
        exceeds 1.
        """
        return _factor_out_largest(self._expansion(node))

    def rewrite_product(self, product: Node) -> Node:
        """Return a product with its exponents added, as exp(a) exp(b) becomes exp(a + b)."""
        mantissa, exponent = _factor_out_largest(self._expand_operation(product, _MAX_DEPTH))
        return _times_exp(mantissa, exponent)

    def logarithm(self, node: Node) -> Node:
        """Return log(node) for a node that holds exponentials, in a form that cannot overflow.

        log(a + b exp(e)), for positive numbers a and b, is log(a) + softplus(e + log(b) - log(a)).
        Any other node is factored as m exp(e), whose logarithm is log(m) + e.
        """
        terms = self._expansion(node)
        if len(terms) == 2 and ZERO in terms and all(map(_is_positive_number, terms.values())):
            (exponent,) = (exponent for exponent in terms if exponent is not ZERO)
            log_constant_term = ZERO + _log(terms[ZERO])
            log_exponential_term = exponent + _log(terms[exponent])
            softplus = apply_function("softplus", log_exponential_term - log_constant_term)
            return add(log_constant_term, softplus)
        mantissa, exponent = _factor_out_largest(terms)
        return add(_log(mantissa), exponent)

    def quotient(self, numerator: Node, denominator: Node) -> Node:
        """Return numerator/denominator in a form whose exponentials do not overflow on their own.

        Where it can, this is a weighted sum of shares, each one term of the denominator over the
        whole denominator, as in a softmax. Otherwise it is (m/n) exp(e - f), for the sides m exp(e)
        and n exp(f).
        """
        numerator_terms = self._expansion(numerator)
        denominator_terms = self._expansion(denominator)
        sum_of_shares = _quotient_as_shares(numerator_terms, denominator_terms)
        if sum_of_shares is not None:
            return sum_of_shares
        top = _factor_out_largest(numerator_terms)
        bottom = _factor_out_largest(denominator_terms)
        return _times_exp(
            top.mantissa / bottom.mantissa, collect_like_terms(top.exponent - bottom.exponent)
        )

    def _expansion(self, node: Node, depth: int = _MAX_DEPTH) -> ExponentialSum:
        """Return a node as {e: c}, a sum of terms c exp(e), and cache the result.

        Exponentials are sought `depth` levels down the graph. A node in which none is found is the
        single term node * exp(0).
        """
        if node not in self._expansions:
            terms = self._expand_operation(node, depth - 1) if depth > 0 else {}
            has_exponential = any(exponent is not ZERO for exponent in terms)
            self._expansions[node] = terms if has_exponential else {ZERO: node}
        return self._expansions[node]

    def _expand_operation(self, node: Node, depth: int) -> ExponentialSum:
        """Return a node as {e: c}, a sum of terms c exp(e), by the identity for its operation.

        The arguments are expanded `depth` levels down. The result is empty if no identity applies.
        Sigmoids, sech^2, shares t/(t + r), cumulative sums and matrix products expand only if
        `expands_tails`.
        """

        def factored(argument: Node) -> Factored:
            return _factor_out_largest(self._expansion(argument, depth))

        match node.op, node.args:
            case Op.EXP, (x,):
                return {x: ONE}
            case Op.EXPM1, (x,):
                return _add_sums({x: ONE}, {ZERO: MINUS_ONE})
            case Op.COSH, (x,):
                return {apply_function("logcosh", x): ONE}
            case Op.SINH, (x,):
                return {apply_function("logcosh", x): apply_function("tanh", x)}
            case Op.SIGMOID, (x,) if self.expands_tails:
                return {-apply_function("softplus", -x): ONE}
            case Op.SECH2, (x,) if self.expands_tails:
                return {-2 * apply_function("logcosh", x): ONE}
            case Op.SHARE, (term, other_terms) if self.expands_tails:
                return self._expansion(term / (term + other_terms), depth)
            case Op.RESHAPE | Op.SELECT | Op.TRANSPOSE | Op.SPREAD, (x,):
                mantissa, exponent = factored(x)
                return {rebuild(node, [exponent]): rebuild(node, [mantissa])}
            case Op.SUM, (x,) if self.has_exponential(x):
                summed_axes = node.value[0]
                summands, shift = _share_exponent_along(factored(x), x.shape, summed_axes)
                if not node.shape:
                    shift = reshape(shift, shift.shape, ())
                return {shift: rebuild(node, [summands])}
            case Op.CUMSUM, (x,) if self.expands_tails and self.has_exponential(x):
                summands, shift = _share_exponent_along(factored(x), x.shape, [node.value])
                return {shift: rebuild(node, [summands])}
            case Op.MATMUL, (a, b) if self.expands_tails:
                if not (self.has_exponential(a) or self.has_exponential(b)):
                    return {}
                rows, row_shifts = _share_exponent_along(factored(a), a.shape, [1])
                columns, column_shifts = _share_exponent_along(factored(b), b.shape, [0])
                return {row_shifts + column_shifts: rebuild(node, [rows, columns])}
            case Op.ADD | Op.SUB, (a, b):
                right_terms = self._expansion(b, depth)
                if node.op == Op.SUB:
                    right_terms = {e: -c for e, c in right_terms.items()}
                return _add_sums(self._expansion(a, depth), right_terms)
            case Op.MUL, (a, b):
                return _multiply_sums(self._expansion(a, depth), self._expansion(b, depth))
            case Op.DIV, (a, b):
                top, bottom = factored(a), factored(b)
                return {
                    collect_like_terms(top.exponent - bottom.exponent): top.mantissa
                    / bottom.mantissa
                }
            case Op.POWER | Op.SQRT | Op.HALF_POWER | Op.POW, (base, *_):
                mantissa, exponent = factored(base)
                power = exponent_of(node)
                return {power * exponent: ONE if mantissa is ONE else mantissa**power}
        return {}


def _factor_out_largest(terms: ExponentialSum) -> Factored:
    """Return a sum of terms c exp(e) as m exp(s), where s is the largest exponent e.

    The mantissa m is the sum of the terms c exp(e - s), whose exponentials are at most 1.
    """
    if len(terms) == 1:
        ((exponent, coefficient),) = terms.items()
        return Factored(coefficient, exponent)
    shift = _largest_exponent(terms)
    # In c exp(a) - c exp(b) the 1s that expm1 subtracts cancel, and the digits of a - b survive.
    function = "expm1" if _is_difference(terms) else "exp"
    shifted_terms = (c * apply_function(function, e - shift) for e, c in terms.items())
    return Factored(functools.reduce(add, shifted_terms), shift)


def _largest_exponent(terms: ExponentialSum) -> Node:
    """Return the largest exponent in a sum of terms c exp(e), to shift all the exponents by.

    `terms` maps each e to its c. The shift cancels in exact arithmetic, so it has no derivative,
    and proofs read it as 0.
    """
    return rounding_helper(functools.reduce(maximum, terms), 0)


def _share_exponent_along(array: Factored, shape: Shape, axes: Sequence[int]) -> Factored:
    """Refactor an array m exp(e) so that the entries along some axes have one exponent in common.

    That exponent s is the largest e along the axes, and the new mantissa is m exp(e - s), which can
    be summed along them without overflow. An entry whose m is a constant 0 is left out of the
    maximum, however large its e.
    """
    mantissa, exponent = array
    if exponent is ZERO:
        return array
    is_constant_array = mantissa.is_constant and mantissa.shape != ()
    has_zeros = is_constant_array and not constant_value(mantissa).all()
    is_included = mantissa != 0 if has_zeros else TRUE
    shift = broadcast_to(where(is_included, exponent, NEGLIGIBLE_EXPONENT), shape)
    for axis in axes:
        shift = cumsum_or_max(Op.LARGEST, shift, shift.shape, axis)
    shift = rounding_helper(shift, 0)
    return Factored(
        mantissa * apply_function("exp", where(is_included, exponent - shift, ZERO)), shift
    )


def _add_sums(left: ExponentialSum, right: ExponentialSum) -> ExponentialSum:
    """Add two sums of terms c exp(e), by adding the coefficients of equal exponents."""
    total = dict(left)
    for exponent, coefficient in right.items():
        total[exponent] = left.get(exponent, ZERO) + coefficient
    return total


def _multiply_sums(left: ExponentialSum, right: ExponentialSum) -> ExponentialSum:
    """Multiply two sums of terms c exp(e), each given as {e: c}.

    The shorter sum is first factored into one term, so the number of terms does not grow.
    """
    shorter, longer = sorted((left, right), key=len)
    mantissa, exponent = _factor_out_largest(shorter)
    return {collect_like_terms(exponent + e): mantissa * c for e, c in longer.items()}


def _quotient_as_shares(numerator: ExponentialSum, denominator: ExponentialSum) -> Node | None:
    """Return a quotient of sums of terms c exp(e) as a weighted sum of shares, or else None.

    A share is one term of the denominator over the whole of it. Shares, like the entries of a
    softmax, can be computed without overflow. Each term of the numerator must be a multiple of the
    denominator's term with the same exponent. A denominator that is one term, or a difference that
    may cancel, gives None, and so does a numerator of many terms.
    """
    if len(denominator) < 2 or len(numerator) > _MAX_SHARES or _is_difference(denominator):
        return None
    weighted_shares: list[Node] = []
    for exponent, coefficient in numerator.items():
        if exponent not in denominator:
            return None
        weight = _ratio_if_safe(coefficient, denominator[exponent])
        if weight is None:
            return None
        weighted_shares.append(weight * _share_of_term(denominator, exponent))
    return functools.reduce(add, weighted_shares, ZERO)


def _share_of_term(terms: ExponentialSum, exponent: Node) -> Node:
    """Return the term with this exponent divided by the whole sum of terms c exp(e).

    For two terms with positive numbers as coefficients, that is a sigmoid. Otherwise all the
    exponents are shifted by the largest, so that none overflows.
    """
    other_exponents = [other for other in terms if other is not exponent]
    if len(other_exponents) == 1 and all(map(_is_positive_number, terms.values())):
        (other,) = other_exponents
        return apply_function("sigmoid", exponent - other + _log(terms[exponent] / terms[other]))
    shift = _largest_exponent(terms)
    shifted_terms = {e: c * apply_function("exp", e - shift) for e, c in terms.items()}
    sum_of_others = functools.reduce(add, (shifted_terms[other] for other in other_exponents))
    return make_node(Op.SHARE, shifted_terms[exponent], sum_of_others)  # share(t, r) = t/(t + r)


def _ratio_if_safe(numerator: Node, denominator: Node) -> Node | None:
    """Return numerator/denominator, or None if that would divide by something that may be zero.

    It is safe if the denominator is a number other than 0, or if the two differ only in their
    numeric factors.
    """
    numerator_factor, numerator_rest = split_factor(numerator)
    denominator_factor, denominator_rest = split_factor(denominator)
    if denominator_factor == 0:
        return None
    if numerator_rest is denominator_rest:
        return constant(numerator_factor / denominator_factor)
    return numerator / denominator if denominator_rest is ONE else None


def _is_positive_number(node: Node) -> bool:
    return node.op == Op.CONSTANT and node.value > 0


def _is_difference(terms: ExponentialSum) -> bool:
    """Return whether a sum of terms c exp(e), given as {e: c}, has the form c exp(a) - c exp(b)."""
    return len(terms) == 2 and functools.reduce(add, terms.values()) is ZERO


def _log(x: Node) -> Node:
    """Return the node for log(x), with log(1) simplified to 0."""
    return ZERO if x is ONE else apply_function("log", x)


def _times_exp(mantissa: Node, exponent: Node) -> Node:
    """Return the node for mantissa * exp(exponent), without a factor exp(0)."""
    return mantissa if exponent is ZERO else mantissa * apply_function("exp", exponent)
