"""The stretch of a smooth map, as the sign of a polynomial.

The map is enclosed in polynomials with a bounded error. That turns the claim into the sign of one
polynomial on the unit ball. In a few variables, boxes cover what one expansion cannot reach.
"""

import functools
import math
from contextlib import suppress
from fractions import Fraction
from typing import TypeAlias

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat

from gamecli.certificates.needs import NotShown, demand, passes
from gamecli.certificates.on_games.stretch.expansions import (
    FUNCTIONS,
    MOST_DIRECTIONS,
    Algebra,
    Expansion,
    Parts,
)
from gamecli.certificates.on_games.stretch.signs import Effort, check_nonnegative
from gamecli.exact import matrices
from gamecli.exact.balls import UNKNOWN, Ball, Enclosure, enclosed, exact
from gamecli.exact.matrices import Matrix
from gamecli.exact.ranges import halves
from gamecli.exact.rewriting import exact_form
from gamecli.programs.ir.graph import linear_terms, walk
from gamecli.programs.ir.nodes import Node, split
from gamecli.programs.ir.op import Op
from gamecli.programs.passes.derivatives import partials_of

_MOST_KEPT = 6  # Linear directions are kept in the polynomial only up to this many variables.
_DEGREES = (4, 6, 8, 10, 14, 18)
_MOST_TERMS = 3100
# The degree rises until the error is a small part of the margin at the centre. In a plane, high
# degrees cost little.
_SMALL_ERROR, _SMALL_ERROR_IN_A_PLANE = 0.04, 0.003
_HOPELESS_ERROR = 10  # The degree stops rising at an error that is over this and still growing.
_MOST_BOXED = 3  # Up to this many variables, boxes cover what one expansion cannot reach.
_CORES = (1, 0.5, 0.25, 0.125, 0.0625, 0.03125)  # These are the radii that it is tried on.
_LEAST_SIDE = 2**-14  # A box is halved no further than this.
_CELLS_A_BOX = 15  # A box takes about as long as this many cells.

# A sum gives the weight of each of its terms, none of which is a sum itself.
_Sum: TypeAlias = dict[Node, Fraction]


def is_smooth(nodes: list[Node]) -> bool:
    """Return whether the nodes use only operations that `Taylor` can expand."""
    known = {"mul", "div", "power", "pow", *FUNCTIONS}
    return all(node.op in known for node in _nonlinear_operations(exact_form(nodes)))


def nonlinear_directions(nodes: list[Node], variables: list[Node]) -> Matrix:
    """Return independent rows C such that the nodes are linear in s plus a function of C s."""
    arguments = {arg: None for node in _nonlinear_operations(nodes) for arg in node.args}
    entries = []
    for terms in map(linear_terms, arguments):
        weights = [terms.get(variable, Fraction(0)) for variable in variables]
        entries += [fmpq(weight.numerator, weight.denominator) for weight in weights]
    echelon, rank = fmpq_mat(len(arguments), len(variables), entries).rref()
    return arb_mat(rank, len(variables), echelon.entries()[: rank * len(variables)])


def kept_counts(count: int, size: int) -> list[int]:
    """Return the numbers of variables to try, with `count` nonlinear directions out of `size`.

    The first is the cheapest. The second keeps linear directions too, and so loses less.
    """
    more = min(size, _MOST_KEPT)
    return [count, more] if more > count else [count]


def _nonlinear_operations(nodes: list[Node]) -> list[Node]:
    """Return the varying operations that are neither sums nor multiples, innermost first."""
    varying = [node for node in walk(nodes) if node.args and not node.is_constant]
    return [node for node in varying if node.op not in (Op.ADD, Op.SUB) and split(node)[1] is node]


class Taylor:
    """A map about a centre, as polynomials with a bounded error."""

    def __init__(
        self, rows: list[Node], variables: list[Node], centre: list[Ball], most_cells: int
    ) -> None:
        self._rows = exact_form(rows)
        self._sums = [linear_terms(row) for row in self._rows]
        self._variables = variables
        self._centre = centre[: len(variables)]
        self._most_cells = most_cells

    def stretch_at_most(self, bound: Ball, axes: Matrix) -> bool:
        """Return True only if |f(centre + axes u) - f(centre)| <= bound |u| whenever |u| <= 1."""
        if self._most_cells <= 0 or not is_smooth(self._rows):
            return False
        directions = nonlinear_directions(self._rows, self._variables)
        if not 0 < directions.nrows() <= MOST_DIRECTIONS:
            return False
        return any(
            passes(self._check_stretch, bound, axes, directions * axes, count)
            for count in kept_counts(directions.nrows(), len(self._variables))
        )

    def _check_stretch(self, bound: Ball, axes: Matrix, directions: Matrix, count: int) -> None:
        """Demand the stretch of a map that is linear in u across the directions.

        Write u = B v + w, where B has `count` orthonormal columns whose span holds the directions,
        and w is orthogonal to them. Over the bound, the map's change is g(v) + L w. With
        I - L L^T = K K^T, the greatest value of |g + L w|^2 - |w|^2 over all w is |K^-1 g|^2. So it
        is enough that the margin |v|^2 - |K^-1 g(v)|^2 is nonnegative on the unit ball.
        """
        linear = _weights(self._sums, self._variables) * axes / bound
        basis = _basis(directions, linear, count)
        across = linear - linear * basis * basis.transpose()
        room = matrices.identity(across.nrows()) - across * across.transpose()
        demand(matrices.is_positive(room), "the linear variables are stretched")
        left = matrices.inverse(matrices.cholesky(room)) / bound

        # Bisection loses least along the principal axes of the margin's quadratic part.
        _, slopes = self._enclose(self._centre)
        tangent = left * slopes * axes * basis
        demand(matrices.has_norm_under(tangent, arb(1)), "the tangents at the centre are stretched")
        _, singular_values, turn = np.linalg.svd(matrices.midpoints(tangent))
        right = axes * basis * matrices.orthonormal_rows(arb_mat(turn.tolist())).transpose()
        least_margin = 1 - singular_values[0] ** 2
        small_error = least_margin * (_SMALL_ERROR if count > 2 else _SMALL_ERROR_IN_A_PLANE)

        effort = Effort(self._most_cells)
        for core in _CORES if count <= _MOST_BOXED else _CORES[:1]:
            margin, error = self._margin(left / core, right * core, small_error)
            if error < small_error:
                break
        demand(error < least_margin, "the error of the expansion outweighs the margin")
        check_nonnegative(margin, count, effort)
        if core < 1:
            self._check_boxes(left, right, core, effort)

    def _margin(self, left: Matrix, right: Matrix, small_error: float) -> tuple[Parts, Ball]:
        """Return a polynomial below |v|^2 - |left (f(centre + right v) - f(centre))|^2.

        The second result is the error that it allows for, which is infinite if there is none.
        """
        terms = list({term: None for row in self._sums for term in row})
        weights = left * _weights(self._sums, terms)
        count = right.ncols()
        margin: Parts = {}
        error = arb(math.inf)
        with suppress(NotShown):
            for degree in (d for d in _DEGREES if math.comb(count + d, d) <= _MOST_TERMS):
                algebra, last_error = Algebra(count, degree), error
                expansions = self._expand(algebra, terms, right)
                rows = [algebra.combination(row, expansions) for row in weights.tolist()]
                margin, error = algebra.margin(rows)
                if error < small_error or (error > last_error and error > _HOPELESS_ERROR):
                    break
        return margin, error

    def _check_boxes(self, left: Matrix, right: Matrix, core: float, effort: Effort) -> None:
        """Demand the margin's sign on the unit ball outside a core, by the mean value theorem."""
        count = right.ncols()
        centre = arb_mat([[x] for x in self._centre])
        at_centre, _ = self._enclose(self._centre)
        values = Enclosure(self._variables, self._rows)
        boxes = [[(-1.0, 1.0)] * count]
        while boxes:
            box = boxes.pop()
            # These sums are exact, since the ends are short binary fractions.
            nearest = sum(max(low, -high, 0) ** 2 for low, high in box)
            farthest = sum(max(-low, high) ** 2 for low, high in box)
            if nearest > 1 or farthest <= core**2:
                continue
            effort.spend(_CELLS_A_BOX)
            v = arb_mat([[(low + high) / 2] for low, high in box])
            moves = arb_mat([[arb(0, (high - low) / 2)] for low, high in box])
            middle = centre + right * v
            g = left * (arb_mat([[x] for x in values(middle.entries()).outputs]) - at_centre)
            at_middle = (v.transpose() * v - g.transpose() * g)[0, 0]
            is_in_ball = (v.transpose() * v)[0, 0] <= 1
            demand(not (is_in_ball and at_middle < 0), "the margin is negative")

            # At v + d the margin is |v + d|^2 - |g + J d|^2, for a mean Jacobian J of the box.
            slopes = left * (self._enclose((middle + right * moves).entries())[1] * right)
            bends = matrices.identity(count) - slopes.transpose() * slopes
            rise = moves.transpose() * ((v - slopes.transpose() * g) * 2 + bends * moves)
            if not at_middle + rise[0, 0] >= 0:
                demand(max(high - low for low, high in box) > _LEAST_SIDE, "a box is too small")
                boxes += halves(box)

    @functools.cached_property
    def _enclosure(self) -> Enclosure:
        return Enclosure(self._variables, [*self._rows, *partials_of(self._rows, self._variables)])

    def _enclose(self, box: list[Ball]) -> tuple[Matrix, Matrix]:
        """Enclose the map and its Jacobian on a box. Both are NaN if either may be undefined."""
        height, width = len(self._rows), len(self._variables)
        found = self._enclosure(box)
        outputs = found.outputs if found.is_finite else [UNKNOWN] * len(found.outputs)
        return arb_mat(height, 1, outputs[:height]), arb_mat(height, width, outputs[height:])

    def _expand(self, algebra: Algebra, terms: list[Node], axes: Matrix) -> list[Expansion]:
        """Expand the terms at centre + axes v, as functions of v."""
        known = {
            variable: algebra.affine(middle, row)
            for variable, middle, row in zip(
                self._variables, self._centre, axes.tolist(), strict=True
            )
        }

        def of_term(term: Node) -> Expansion:
            return Expansion.of_constant(enclosed([term])[0]) if term.is_constant else known[term]

        def of_sum(node: Node) -> Expansion:
            weights = linear_terms(node)
            total = algebra.combination([*map(exact, weights.values())], [*map(of_term, weights)])
            return total.measured()

        arguments: dict[Node, Expansion] = {}
        for node in _nonlinear_operations(terms):
            arguments |= {arg: of_sum(arg) for arg in node.args if arg not in arguments}
            known[node] = algebra.apply(node, [arguments[arg] for arg in node.args])
        return [of_term(term) for term in terms]


def _basis(directions: Matrix, linear: Matrix, count: int) -> Matrix:
    """Return orthonormal columns: the directions, and then those that `linear` stretches most."""
    rows = matrices.orthonormal_rows(directions)
    demand(matrices.is_finite(rows) and matrices.is_finite(linear), "the axes are degenerate")
    spanned = matrices.midpoints(rows)
    others = np.linalg.svd(spanned)[2][len(spanned) :]
    if count > len(spanned):
        by_stretch = np.linalg.svd(matrices.midpoints(linear) @ others.T)[2] @ others
        added = by_stretch[: count - len(spanned)].tolist()
        rows = matrices.orthonormal_rows(arb_mat([*rows.tolist(), *added]))
    return rows.transpose()


def _weights(sums: list[_Sum], terms: list[Node]) -> Matrix:
    """Return the weight of each term in each sum."""
    return arb_mat([[exact(row.get(term, Fraction(0))) for term in terms] for row in sums])
