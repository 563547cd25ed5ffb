"""Where a run is heading when its steps run out, from the last half of them in pieces.

A part of a lap, or a path that wanders, can look like anything. So a trend must be even from piece
to piece, and the pieces must hold whole laps or lie along a line.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gamecli.labels import Detail
from gamecli.outcomes.windows import Round, Window, size_of
from gamecli.programs.numeric import Floats, Mask

PIECES = 8
# The least change in size that counts, over all the pieces, and over them taken in pairs.
_CHANGE, _CHANGE_IN_PAIRS = 1.001, 1.2
_CHANGE_UNDER_NOISE = 2
_UNEVEN = 3  # the ratio of the greatest change from piece to piece to the least
_OFF_CENTRE = 0.25  # of their size, for pieces that hold whole laps
_TURN = 1e-4  # in radians, for pieces along a line
_KEEPS_PACE = 0.9
_SLOWING_TO_A_LIMIT = 0.65  # in the last quarter; a logarithm's 0.71 has no limit
_FALL = 1 - 1e-12
_STILL_SPEEDING, _STILL_SPREADING = 0.99, 1.5
_NEAR = 0.01
FAR_AHEAD = 1e12  # times the last move: where a drift must still be feasible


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
        most = _OFF_CENTRE * np.maximum(self.sizes[1:], self.sizes[:-1])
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
            np.all([size_of(own - whole) <= _TURN for own in self._headings or ()], axis=0)
        )

    @property
    def is_improving(self) -> Mask:
        residuals = np.array(self.residuals)
        return np.asarray((residuals[1:] < _FALL * residuals[:-1]).all(axis=0))


def even_change(sizes: Floats, least: float) -> Floats:
    """1 if the sizes rise evenly by this factor in all, -1 if they fall so, and else 0."""
    changes = np.diff(np.log(sizes), axis=0)
    way = np.sign(changes[0])
    is_even = (way * changes).min(axis=0) * _UNEVEN >= abs(changes).max(axis=0)
    return np.where(is_even & (abs(changes.sum(axis=0)) > np.log(least)), way, 0)


def _of_laps(course: Course) -> Floats:
    least = _CHANGE_UNDER_NOISE if course.is_random else 1
    single, in_pairs = (
        even_change(np.array(pieces.sizes), max(least, change)) * pieces.hold_laps
        for pieces, change in ((course.singles, _CHANGE), (course.pairs, _CHANGE_IN_PAIRS))
    )
    return np.where(single, single, in_pairs)


def _of_line(course: Course, has_room: Mask) -> Floats:
    sizes, half = np.array(course.singles.sizes), PIECES // 2
    pace = sizes[half:].sum(axis=0) / sizes[:half].sum(axis=0)
    changes = np.diff(np.log(sizes), axis=0)
    is_geometric = (even_change(sizes, _CHANGE) < 0) & (changes[-1] <= _KEEPS_PACE * changes[0])
    arrives = course.is_improving & ((pace < _SLOWING_TO_A_LIMIT) | is_geometric)
    leaves = ~course.is_improving & (pace > _KEEPS_PACE) & has_room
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
    spreads = (now >= _STILL_SPEEDING * before) & (reach >= _STILL_SPREADING * earlier_reach)
    return np.asarray(spreads & ~course.is_improving)


def is_nearing(last: Round, course: Course, first_residual: Floats) -> Mask:
    """The projected xi and the motion are a small part of what they were, and still falling."""
    residuals, half = np.array(course.residuals), PIECES // 2
    before, now = (size_of(window.span.shown) for window in (last.earlier, last.later))
    is_small = (residuals.max(axis=0) <= _NEAR * first_residual) & (
        before <= _NEAR * size_of(last.whole.span.shown)
    )
    is_falling = (residuals[-half:].max(axis=0) < _KEEPS_PACE * residuals[:half].max(axis=0)) & (
        now < _KEEPS_PACE * before
    )
    return np.asarray(is_small & is_falling & (not course.is_random))
