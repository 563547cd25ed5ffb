"""Where a run is heading when its steps run out, from the last half of them in pieces.

A part of a lap, or a path that wanders, can look like anything. So a trend must be even from piece
to piece, and the pieces must hold whole laps or lie along a line.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gamecli.outcomes.labels import Detail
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
FAR_AHEAD = 1e12  # times the last move: where a drift must still be feasible


@dataclass(frozen=True)
class Course:
    pieces: list[Window]
    points: Floats  # (pieces + 1, variables, lanes): at their ends
    residuals: Floats  # (pieces + 1, lanes): the size of the projected xi there
    is_random: bool

    @cached_property
    def sizes(self) -> Floats:
        return _sizes(self.pieces)

    @cached_property
    def is_improving(self) -> Mask:
        return np.asarray((self.residuals[1:] < _FALL * self.residuals[:-1]).all(axis=0))


def _sizes(pieces: list[Window]) -> Floats:
    return np.array([size_of(piece.span.shown) for piece in pieces])


def even_change(sizes: Floats, least: float) -> Floats:
    """1 if the sizes rise evenly by this factor in all, -1 if they fall so, and else 0."""
    changes = np.diff(np.log(sizes), axis=0)
    way = np.sign(changes[0])
    is_even = (way * changes).min(axis=0) * _UNEVEN >= abs(changes).max(axis=0)
    return np.where(is_even & (abs(changes.sum(axis=0)) > np.log(least)), way, 0)


def holds_laps(pieces: list[Window]) -> Mask:
    """Each piece has about the same centre as the last."""
    sizes, centres = _sizes(pieces), [p.low.shown / 2 + p.high.shown / 2 for p in pieces]
    shifts = np.array([size_of(b - a) for a, b in itertools.pairwise(centres)])
    return np.asarray((shifts <= _OFF_CENTRE * np.maximum(sizes[1:], sizes[:-1])).all(axis=0))


def is_straight(points: Floats) -> Mask:
    """Every move is along the whole one."""
    whole = points[-1] - points[0]
    whole = whole / size_of(whole)
    moves = (b - a for a, b in itertools.pairwise(points))
    return np.asarray(np.all([size_of(m / size_of(m) - whole) <= _TURN for m in moves], axis=0))


def _of_laps(course: Course) -> Floats:
    pairs = [a | b for a, b in zip(course.pieces[::2], course.pieces[1::2], strict=True)]
    least = _CHANGE_UNDER_NOISE if course.is_random else 1
    single = even_change(course.sizes, max(least, _CHANGE)) * holds_laps(course.pieces)
    in_pairs = even_change(_sizes(pairs), max(least, _CHANGE_IN_PAIRS)) * holds_laps(pairs)
    return np.where(single, single, in_pairs)


def _of_line(course: Course, has_room: Mask) -> Floats:
    sizes, half = course.sizes, len(course.pieces) // 2
    pace = sizes[half:].sum(axis=0) / sizes[:half].sum(axis=0)
    changes = np.diff(np.log(sizes), axis=0)
    is_geometric = (even_change(sizes, _CHANGE) < 0) & (changes[-1] <= _KEEPS_PACE * changes[0])
    arrives = course.is_improving & ((pace < _SLOWING_TO_A_LIMIT) | is_geometric)
    leaves = ~course.is_improving & (pace > _KEEPS_PACE) & has_room
    return np.asarray(is_straight(course.points) * (1.0 * leaves - arrives))


def trend(course: Course, has_room: Mask) -> NDArray[np.int8]:
    """`has_room` says that the constraints would let the last move go on for ever."""
    way = _of_laps(course) + _of_line(course, has_room)
    choices = [Detail.growing, Detail.shrinking]
    return np.select([way > 0, way < 0], choices, Detail.neither).astype(np.int8)


def is_escaping(last: Round, course: Course) -> Mask:
    """It is breaking new ground, is not slowing down, and is not nearing a distant rest."""
    before, now = _sizes([last.earlier, last.later])
    reach, earlier_reach = (size_of(w.magnitude.shown) for w in (last.later, last.past))
    spreads = (now >= _STILL_SPEEDING * before) & (reach >= _STILL_SPREADING * earlier_reach)
    return np.asarray(spreads & ~course.is_improving)
