"""The sign of a polynomial on the unit ball, by bisection in exact integers."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from flint import arb, fmpz_mpoly
from numpy.typing import NDArray

from gamecli import deadline
from gamecli.certificates.needs import NotShown, demand
from gamecli.certificates.on_games.stretch.expansions import MOST_DIRECTIONS, UNIT, Parts, size_of

_Integers: TypeAlias = NDArray[np.int64]

# The sizes of a polynomial's coefficients sum to at most 2^_BITS at first. Halving a cell adds no
# more than its rounding to that sum, so nothing overflows 64 bits.
_BITS = 56
_SIDE = 2**14  # A cell's centre and half widths are integers, which stand for themselves over this.
_MOST_MULTIPLIER = 2**58 // (_SIDE**2 * MOST_DIRECTIONS)
_MOST_SHELLS = 40
_BATCH = 2**18  # About this many coefficients are handled at once.
_GUIDING_TERMS = 100  # The side to halve is chosen from this many of the lowest terms.


class _Cells(NamedTuple):
    """Boxes, one a column. Each has a polynomial on [-1, 1]^n that is below the true one on it."""

    coefficients: _Integers
    centres: _Integers
    half_widths: _Integers

    def chosen(self, columns: NDArray[np.intp]) -> "_Cells":
        return _Cells(*(rows.take(columns, axis=1) for rows in self))


class _Monomials:
    """The monomials up to a degree. They go by degree, so a lower degree's are the first few."""

    def __init__(self, count: int, degree: int) -> None:
        listed = [
            tuple(factors.count(i) for i in range(count))
            for j in range(degree + 1)
            for factors in itertools.combinations_with_replacement(range(count), j)
        ]
        self.count, self.degree = count, degree
        self.rows = {powers: row for row, powers in enumerate(listed)}
        self.powers = np.array(listed, dtype=np.int64)
        self.linear = np.arange(1, count + 1)
        self.squares = np.array([self.rows[tuple(2 * self.powers[i])] for i in self.linear])
        is_even = (self.powers % 2 == 0).all(axis=1)
        self.higher_even = np.flatnonzero(is_even & (self.powers.sum(axis=1) > 2))
        # For each variable, this has the row of each monomial with one factor of it fewer.
        self._lowered = [
            np.array([self.rows.get((*p[:i], p[i] - 1, *p[i + 1 :]), 0) for p in listed])
            for i in range(count)
        ]
        self._binomials = np.array(
            [[math.comb(n, m) for m in range(degree + 1)] for n in range(degree + 1)]
        )

    def halves(self, cells: _Cells, axis: int) -> list[_Cells]:
        """Halve the cells across an axis, by putting (y - 1)/2 and (y + 1)/2 for its variable."""
        powers = self.powers[:, axis]
        scaled = cells.coefficients >> powers[:, None]
        # Each shift is off by under 1, and it then multiplies (y +- 1)^power.
        rounding = (1 << powers).sum()
        even, odd = scaled.copy(), np.zeros_like(scaled)
        even[0] -= rounding
        sources = targets = np.arange(len(powers))
        for drop in range(1, self.degree + 1):
            remains = powers[sources] >= drop
            sources, targets = sources[remains], self._lowered[axis][targets[remains]]
            total = odd if drop % 2 else even
            total[targets] += self._binomials[powers[sources], drop, None] * scaled[sources]
        half_widths = cells.half_widths.copy()
        half_widths[axis] //= 2
        move = cells.half_widths - half_widths
        return [
            _Cells(even - odd, cells.centres - move, half_widths),
            _Cells(even + odd, cells.centres + move, half_widths),
        ]


_monomials = functools.lru_cache(maxsize=64)(_Monomials)


@dataclass
class Effort:
    """The number of cells that a proof may still take."""

    cells: int

    def spend(self, cells: int) -> None:
        self.cells -= cells
        demand(self.cells >= 0, "the sign takes too many cells")


def check_nonnegative(parts: Parts, count: int, effort: Effort) -> None:
    """Demand that a polynomial is nonnegative on the unit ball.

    Its lowest part must be quadratic and nearly diagonal.

    The cube [-1, 1]^n is cut into shells, each half as wide as the last. They end at a cube on
    which the quadratic part outweighs all the others.
    """
    least = _least_eigenvalue(parts[2], count)
    demand(least > 0, "the error of the expansion outweighs its margin")
    sizes = {j: size_of(part) for j, part in parts.items() if j > 2}
    terms = [
        (tuple(map(int, powers)), int(coefficient))
        for part in parts.values()
        for powers, coefficient in part.terms()
    ]
    degree = max(parts)
    monomials = _monomials(count, degree)
    for shell in range(_MOST_SHELLS):
        reach = arb(min(4**shell, count)).sqrt() / 2**shell
        if sum(size * reach ** (j - 2) for j, size in sizes.items()) < arb(least) / UNIT:
            return
        # These are the terms of a multiple of p(v / 2^shell), whose shell is the outermost.
        scaled = {powers: c << (shell * (degree - sum(powers))) for powers, c in terms}
        excess = max(sum(map(abs, scaled.values())).bit_length() - _BITS, 0)
        coefficients = np.zeros((len(monomials.rows), 1), dtype=np.int64)
        for powers, coefficient in scaled.items():
            coefficients[monomials.rows[powers]] = coefficient >> excess
        coefficients[0] -= len(scaled)  # Each coefficient was rounded by under 1.
        origin = np.zeros((count, 1), dtype=np.int64)
        cube = _Cells(coefficients, origin, origin + _SIDE)
        negligible = (least << (shell * (degree - 2))) >> (excess + 9)
        _check_shell(cube, monomials, min(4**shell, count) * _SIDE**2, negligible, effort)
    raise NotShown("the quadratic part is too weak")


def _check_shell(
    cube: _Cells, monomials: _Monomials, radius_squared: int, negligible: int, effort: Effort
) -> None:
    """Demand the sign within a radius, on the part of the cube outside its middle half."""
    waiting = [(cube, monomials)]
    while waiting:
        deadline.check()
        cells, monomials = _truncated(*waiting.pop(), negligible)
        effort.spend(cells.centres.shape[1])

        distances = abs(cells.centres)
        nearest = np.maximum(distances - cells.half_widths, 0)
        is_outside = (nearest**2).sum(axis=0) > radius_squared
        is_in_middle = (distances + cells.half_widths).max(axis=0) <= _SIDE // 2
        slack = radius_squared - (distances**2).sum(axis=0)
        is_centre_in_shell = (slack >= 0) & (distances.max(axis=0) >= _SIDE // 2)
        is_negative = is_centre_in_shell & (cells.coefficients[0] < 0)
        demand(not is_negative.any(), "the polynomial is negative")

        multipliers = _multipliers(cells, monomials)
        is_open = ~(is_outside | is_in_middle)
        is_open &= _lower_bounds(cells, monomials, slack, multipliers) < 0
        if not is_open.any():
            continue
        axes = _axes_to_halve(cells, monomials, multipliers)
        children = []
        for axis in np.unique(axes[is_open]):
            chosen = cells.chosen(np.flatnonzero(is_open & (axes == axis)))
            demand((chosen.half_widths[axis] > 1).all(), "the sign needs too small a cell")
            children += monomials.halves(chosen, axis)
        waiting += [(batch, monomials) for batch in _batches(children)]


def _least_eigenvalue(quadratic: fmpz_mpoly, count: int) -> int:
    """Return Gershgorin's lower bound for a quadratic form, as a coefficient."""
    bounds = [0] * count
    for powers, coefficient in quadratic.terms():
        for i, power in enumerate(powers):
            if power == 2:
                bounds[i] += int(coefficient)
            elif power == 1:
                bounds[i] -= abs(int(coefficient)) // 2 + 1
    return min(bounds)


def _batches(groups: list[_Cells]) -> Iterator[_Cells]:
    """Yield all the cells, in batches of a size that suits the processor's cache."""
    joined = [np.hstack(rows) for rows in zip(*groups, strict=True)]
    count = min(math.ceil(joined[0].size / _BATCH), joined[0].shape[1])
    for batch in zip(*(np.array_split(rows, count, axis=1) for rows in joined), strict=True):
        yield _Cells(*batch)


def _truncated(cells: _Cells, monomials: _Monomials, negligible: int) -> tuple[_Cells, _Monomials]:
    """Drop the highest degrees while they are negligible, and lower the constants to match."""
    while monomials.degree > 2:
        lower = _monomials(monomials.count, monomials.degree - 1)
        dropped = abs(cells.coefficients[len(lower.rows) :]).sum(axis=0)
        if dropped.max() > negligible:
            break
        kept = cells.coefficients[: len(lower.rows)].copy()
        kept[0] -= dropped
        cells, monomials = cells._replace(coefficients=kept), lower
    return cells, monomials


def _multipliers(cells: _Cells, monomials: _Monomials) -> _Integers:
    """Suggest for each cell the m >= 0 for which p(v) + m |v|^2 has the least slope."""
    outward = 2.0 * cells.centres * cells.half_widths
    fall = -(cells.coefficients[monomials.linear] * outward).sum(axis=0)
    best = fall / np.maximum((outward**2).sum(axis=0), 1)
    return np.asarray(best.clip(0, _MOST_MULTIPLIER // 2), dtype=np.int64)


def _lower_bounds(
    cells: _Cells, monomials: _Monomials, slack: _Integers, multipliers: _Integers
) -> _Integers:
    """Bound each polynomial from below, on the part of its cell that lies within the radius r.

    There p(v) >= p(v) - m (r^2 - |v|^2) for any m >= 0. `slack` is r^2 - |v|^2 at the centre.
    """
    coefficients = cells.coefficients
    linear, squares = coefficients[monomials.linear], coefficients[monomials.squares]
    # Any other term is at least minus the size of its coefficient, or 0 if it is a positive square.
    others = abs(coefficients[monomials.count + 1 :]).sum(axis=0) - abs(squares).sum(axis=0)
    others -= np.maximum(coefficients[monomials.higher_even], 0).sum(axis=0)
    bounds = []
    for quarters in (0, 2, 4, 6):
        multiplier = multipliers * quarters // 4
        slope = abs(linear + 2 * multiplier * cells.centres * cells.half_widths)
        bend = squares + multiplier * cells.half_widths**2
        # On [-1, 1], a y + b y^2 is least at an end, or else it stays above -|a|/2.
        along_axes = np.minimum(bend - slope, -slope // 2).sum(axis=0)
        bounds.append(coefficients[0] - multiplier * slack + along_axes - others)
    return np.asarray(np.max(bounds, axis=0))


def _axes_to_halve(cells: _Cells, monomials: _Monomials, multipliers: _Integers) -> _Integers:
    """Suggest for each cell the axis that its lower bound loses most on."""
    guiding = slice(monomials.count + 1, _GUIDING_TERMS)
    sizes = abs(cells.coefficients[guiding]) >> 5  # The shift leaves room for the powers.
    losses = monomials.powers[guiding].T @ sizes + ((multipliers * cells.half_widths**2) >> 5)
    # No bound can succeed at the origin, so a cell that holds it must shrink into the middle.
    holds_origin = (abs(cells.centres) <= cells.half_widths).all(axis=0)
    widest = cells.half_widths.argmax(axis=0)
    return np.asarray(np.where(holds_origin, widest, losses.argmax(axis=0)))
