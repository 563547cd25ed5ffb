"""Narrowing the place on a sweep's axis at which a verdict changes."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from gamecli.certificates.numbers import fraction_of
from gamecli.certificates.on_classes.classes import Losses
from gamecli.certificates.on_classes.theorems import Conclusion
from gamecli.certificates.on_games.intervals import settings_named
from gamecli.challenges.cases import Case, Finding
from gamecli.challenges.routes import PROOFS, REFUTATIONS, decide
from gamecli.config.entries.axes import Axis

_BISECTIONS = 10


class Side(NamedTuple):
    case: int  # its place among the challenge's cases
    value: float  # on the axis
    verdict: str


class Change(NamedTuple):
    """Two neighbouring values of one setting, whose verdicts differ."""

    low: Side
    high: Side


class Edge(NamedTuple):
    value: float  # on the axis
    finding: Finding


def changes_in(verdicts: Sequence[Mapping[str, Any]], axes: Sequence[Axis]) -> list[Change] | None:
    """Return each change of verdict along one axis of numbers.

    It is None if verdicts change along any other axes.
    """
    rows = [
        [(number, entry["verdict"]) for number, entry in row]
        for _, row in itertools.groupby(
            enumerate(verdicts), lambda pair: (pair[1]["class"], pair[1]["algorithm"])
        )
    ]
    changing = [row for row in rows if len({verdict for _, verdict in row}) > 1]
    if not changing:
        return []
    if len(axes) != 1 or not all(type(value) in (int, float) for value in axes[0].values):
        return None
    changes = []
    for row in changing:
        pairs = zip(row, axes[0].values, strict=True)
        sides = [Side(number, value, verdict) for (number, verdict), value in pairs]
        neighbours = itertools.pairwise(sorted(sides, key=lambda side: side.value))
        changes += [Change(low, high) for low, high in neighbours if low.verdict != high.verdict]
    return changes


def furthest_from(side: Side, change: Change, low: Case, high: Case, axis: Axis) -> Edge | None:
    """Return the furthest value past one side of a change that is seen to keep its verdict."""
    if not (case_at := _case_along_axis(low, high, axis)):
        return None
    other = change.high if side == change.low else change.low
    near, far, edge = side.value, other.value, None
    for _ in range(_BISECTIONS):
        places = 1 - math.floor(math.log10(abs(far - near)))
        middle = round((near + far) / 2, places)
        if middle in (near, far):
            break  # floats can come no closer
        found = decide(
            case_at(middle), PROOFS if side.verdict == Conclusion.PROVED else REFUTATIONS
        )
        if found.verdict == side.verdict:
            near, edge = middle, Edge(middle, found)
        else:
            far = middle
    return edge


def _case_along_axis(case: Case, other: Case, axis: Axis) -> Callable[[float], Case] | None:
    """Return the case as a function of the axis, if that changes one number and nothing else."""
    name, game_class = axis.setting.name, case.game_class
    if game_class.losses is Losses.coercive:
        return None
    if case.algorithm.structure != other.algorithm.structure:
        return None
    case = replace(case, wants_best_rate=False)
    changed = [
        setting
        for setting, value in case.settings.items()
        if fraction_of(value) != fraction_of(other.settings[setting])
    ]
    if axis.setting.scope == "game" and name in game_class.constants and not changed:
        return lambda x: replace(case, game_class=game_class.with_constant(name, Fraction(repr(x))))
    is_of_axis = set(changed) <= set(settings_named(case.settings, name))
    if axis.setting.scope == "algorithm" and changed and is_of_axis:
        return lambda x: replace(case, settings={**case.settings, **dict.fromkeys(changed, x)})
    return None
