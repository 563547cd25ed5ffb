"""Where a run is heading when its steps run out, from the last half of them in pieces.

A part of a lap, or a path that wanders, can look like anything. So a trend must be even from piece
to piece, and the pieces must hold whole laps or lie along a line.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gamecli.labels import Detail
from gamecli.numeric import Floats, Mask
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import Round, Window, size_of

_DIVERGENCE = TOLERANCES.divergence
_TREND = TOLERANCES.trend

PIECES = 8


@dataclass
class Pieces:
    """Consecutive windows. Of each only its size is kept, and how far its centre has moved."""

    sizes: list[Floats] = field(default_factory=list)
    shifts: list[Floats] = field(default_factory=list)
    _centre: Floats | None = None

    def add(self, low: Floats, high: Floats) -> None:
        centre = low / 2 + high / 2
        self.sizes.append(size_of(high - low))
        if self._centre is not None:
            self.shifts.append(size_of(centre - self._centre))
        self._centre = centre

    @property
    def hold_laps(self) -> Mask:
        """Each has about the same centre as the last."""
        most = _TREND.off_centre * np.maximum(self.sizes[1:], self.sizes[:-1])
        return np.asarray((np.array(self.shifts) <= most).all(axis=0))


class Course:
    """It is given piece by piece, each end with the size of the projected xi there."""

    def __init__(self, start: Floats, residual: Floats, is_random: bool) -> None:
        self.start, self.end, self.residuals, self.is_random = start, start, [residual], is_random
        self._headings: tuple[Floats, Floats] | None = None  # the least and greatest, of its moves
        self.singles, self.pairs = Pieces(), Pieces()
        self._unpaired: list[tuple[Floats, Floats]] = []

    def add(self, piece: Window, end: Floats, residual: Floats) -> None:
        low, high = piece.low.shown, piece.high.shown
        heading = (end - self.end) / size_of(end - self.end)
        least, greatest = self._headings or (heading, heading)
        self.end, self._headings = end, (np.minimum(least, heading), np.maximum(greatest, heading))
        self.residuals.append(residual)
        self.singles.add(low, high)
        if self._unpaired:
            earlier_low, earlier_high = self._unpaired.pop()
            self.pairs.add(np.minimum(earlier_low, low), np.maximum(earlier_high, high))
        else:
            self._unpaired.append((low.copy(), high.copy()))  # or else they would hold the memory

    @property
    def is_straight(self) -> Mask:
        """Every move is along the whole one."""
        whole = (self.end - self.start) / size_of(self.end - self.start)
        return np.asarray(
            np.all([size_of(own - whole) <= _TREND.turn for own in self._headings or ()], axis=0)
        )

    @property
    def is_improving(self) -> Mask:
        residuals = np.array(self.residuals)
        return np.asarray((residuals[1:] < _TREND.fall * residuals[:-1]).all(axis=0))


def even_change(sizes: Floats, least: float) -> Floats:
    """1 if the sizes rise evenly by this factor in all, -1 if they fall so, and else 0."""
    changes = np.diff(np.log(sizes), axis=0)
    way = np.sign(changes[0])
    is_even = (way * changes).min(axis=0) * _TREND.uneven >= abs(changes).max(axis=0)
    return np.where(is_even & (abs(changes.sum(axis=0)) > np.log(least)), way, 0)


def _of_laps(course: Course) -> Floats:
    least = _TREND.change_under_noise if course.is_random else 1
    single, in_pairs = (
        even_change(np.array(pieces.sizes), max(least, change)) * pieces.hold_laps
        for pieces, change in (
            (course.singles, _TREND.change),
            (course.pairs, _TREND.change_in_pairs),
        )
    )
    return np.where(single, single, in_pairs)


def _of_line(course: Course, has_room: Mask) -> Floats:
    sizes, half = np.array(course.singles.sizes), PIECES // 2
    pace = sizes[half:].sum(axis=0) / sizes[:half].sum(axis=0)
    changes = np.diff(np.log(sizes), axis=0)
    shrinks = even_change(sizes, _TREND.change) < 0
    is_geometric = shrinks & (changes[-1] <= _TREND.keeps_pace * changes[0])
    arrives = course.is_improving & ((pace < _TREND.slowing_to_a_limit) | is_geometric)
    leaves = ~course.is_improving & (pace > _TREND.keeps_pace) & has_room
    return np.asarray(course.is_straight * (1.0 * leaves - arrives))


def trend(course: Course, has_room: Mask) -> NDArray[np.int8]:
    """`has_room` says that the constraints would let the last move go on for ever."""
    way = _of_laps(course) + _of_line(course, has_room)
    choices = [Detail.growing, Detail.shrinking]
    return np.select([way > 0, way < 0], choices, Detail.neither).astype(np.int8)


def is_escaping(last: Round, course: Course) -> Mask:
    """It is breaking new ground, is not slowing down, and is not nearing a distant rest."""
    before, now = (size_of(window.span.shown) for window in (last.earlier, last.later))
    reach, earlier_reach = (size_of(w.magnitude.shown) for w in (last.later, last.past))
    keeps_pace = now >= _DIVERGENCE.still_speeding * before
    spreads = keeps_pace & (reach >= _DIVERGENCE.still_spreading * earlier_reach)
    return np.asarray(spreads & ~course.is_improving)


def is_nearing(last: Round, course: Course, first_residual: Floats) -> Mask:
    """The projected xi and the motion are a small part of what they were, and still falling."""
    residuals, half = np.array(course.residuals), PIECES // 2
    before, now = (size_of(window.span.shown) for window in (last.earlier, last.later))
    is_small = (residuals.max(axis=0) <= _TREND.near * first_residual) & (
        before <= _TREND.near * size_of(last.whole.span.shown)
    )
    is_falling = residuals[-half:].max(axis=0) < _TREND.keeps_pace * residuals[:half].max(axis=0)
    is_falling &= now < _TREND.keeps_pace * before
    return np.asarray(is_small & is_falling & (not course.is_random))
