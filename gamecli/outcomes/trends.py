"""Where a run is heading when its steps run out."""

import numpy as np
from numpy.typing import NDArray

from gamecli.outcomes.labels import Detail
from gamecli.outcomes.windows import Round, size_of
from gamecli.programs.numeric import Floats, Mask


def _sizes(last: Round) -> tuple[Floats, Floats, Floats]:
    """The size of each window, and how much further out than the earlier the later reaches."""
    earlier, later, whole = last.earlier, last.later, last.whole
    outwards = np.maximum(
        later.high.shown - earlier.high.shown, earlier.low.shown - later.low.shown
    )
    at_frontier = (later.high.shown == whole.high.shown) | (later.low.shown == whole.low.shown)
    gain = np.where(at_frontier, outwards, 0).max(axis=0)
    return size_of(earlier.span.shown), size_of(later.span.shown), gain


def trend(last: Round, is_random: bool) -> NDArray[np.int8]:
    before, now, gain = _sizes(last)
    margin = 1.5 if is_random else 1.001
    drifting = (gain > 0.9 * now) & (now > 0.65 * before)
    past, whole = (size_of(w.span.shown) for w in (last.past, last.whole))
    widening = (whole > margin * past) & (np.maximum(before, now) > whole / 2)
    growing = drifting | widening | ((now > margin * before) & (gain > 0))
    choices = [Detail.growing, Detail.shrinking]
    return np.select([growing, now * margin < before], choices, Detail.neither).astype(np.int8)


def is_escaping(last: Round, is_random: bool) -> Mask:
    """It is breaking new ground, and not slowing down."""
    before, now, _ = _sizes(last)
    return np.asarray((trend(last, is_random) == Detail.growing) & (now >= 0.99 * before))
