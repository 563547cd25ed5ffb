"""How fast a measure falls or grows along one run."""

import math
from typing import Any

import numpy as np

from gamecli.numeric import Floats

_FEWEST_STEPS, _BLOCKS, _FEWEST_PEAKS = 12, 12, 5
# A measure that has fallen this far may be at rounding, so it is followed only to this far above.
_DEEP, _ABOVE_FLOOR = 1e-9, 1e3
_UNEXPLAINED = 0.02  # the part of the logarithm's variance that a law may leave
_STEADY = 0.2  # of an exponent, from one half to the other
_CLOSER = 10  # a linear rate that holds only in the later half must fit this much better there
_LEAST_CHANGE = 1e-9


def summary_of(values: Floats, is_higher_better: bool) -> dict[str, Any]:
    """A measure's entry in the summary, from its value at each iterate."""
    finite = values[np.isfinite(values)]
    return {
        "final": float(values[-1]) if np.isfinite(values[-1]) else None,
        "best": float(finite.max() if is_higher_better else finite.min()) if len(finite) else None,
        "rate": rate_of(values),
    }


def rate_of(values: Floats) -> dict[str, Any] | None:
    """A factor a step or a power of k, whichever fits the last three quarters; or neither."""
    values = values[: np.argmin(np.r_[np.isfinite(values) & (values > 0), False])]
    if len(values) and values.min() < _DEEP * values[: values.argmin() + 1].max():
        values = values[: np.argmax(values <= _ABOVE_FLOOR * values.min()) + 1]
    if len(values) < _FEWEST_STEPS:
        return None
    k = np.arange(len(values) // 4, len(values))
    # Means over blocks leave the trend of a measure that oscillates.
    starts = np.unique(np.arange(_BLOCKS) * len(k) // _BLOCKS)
    rows = np.array([np.log(values[k]), k, np.log(k)])
    means = np.add.reduceat(rows, starts, axis=1) / np.diff(np.r_[starts, len(k)])
    return _law(*means) or _law_of_peaks(rows)


def _law_of_peaks(rows: Floats) -> dict[str, Any] | None:
    """For waves too long to average: the crests that nothing later exceeds."""
    logs = rows[0]
    is_unbeaten = logs >= np.maximum.accumulate(logs[::-1])[::-1]
    peaks = rows[:, 1:-1][:, is_unbeaten[1:-1] & (logs[1:-1] > logs[:-2])]
    if peaks.shape[1] < _FEWEST_PEAKS or np.ptp(peaks[0]) < math.log(2):
        return None
    return _law(*peaks) if np.ptp(peaks[1]) > len(logs) / 2 else None


def _law(logs: Floats, *clocks: Floats) -> dict[str, Any] | None:
    """The clocks are k and its logarithm."""
    if np.ptp(logs) < _LEAST_CHANGE:
        return None
    # A mixture of linear rates can pass for a power, so a power must also keep its exponent.
    early, late = slice(len(logs) // 2), slice(len(logs) // 2, None)
    misfits = [_misfit(clock, logs) for clock in clocks]
    powers = [_slope(clocks[1][part], logs[part]) for part in (early, late)]
    if misfits[1] < min(misfits[0], _UNEXPLAINED) and math.isclose(*powers, rel_tol=_STEADY):
        return {"kind": "power", "value": powers[1]}
    if min(misfits[0], _misfit(clocks[0][late], logs[late]) * _CLOSER) < min(
        misfits[1], _UNEXPLAINED
    ):
        return {"kind": "linear", "value": math.exp(_slope(clocks[0][late], logs[late]))}
    return None


def _misfit(clock: Floats, logs: Floats) -> float:
    return float(1 - np.corrcoef(clock, logs)[0, 1] ** 2) if np.ptp(logs) else 1.0


def _slope(clock: Floats, logs: Floats) -> float:
    return float(np.polyfit(clock, logs, 1)[0])
