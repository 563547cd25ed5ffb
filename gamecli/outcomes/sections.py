"""When and where a path returns to a section across it."""

import numpy as np
from numpy.polynomial import polynomial

from gamecli.programs.numeric import Floats

# Returns fall between steps. Sixteen-point interpolation finds them to about 1e-10 on a smooth
# orbit of a dozen steps or more; a straight line would hide a slow spiral in its own error.
_OFFSETS = np.arange(-7, 9)
_BASIS = np.array(
    [
        polynomial.polyfromroots(others - 0.5) / np.prod(offset - others)
        for offset in _OFFSETS
        for others in [_OFFSETS[offset != _OFFSETS]]
    ]
)
MARGIN = 9  # steps that interpolation needs at each end of the path

# A crossing counts within this part of the path's reach, plus this many steps.
_NEAR_PART, _NEAR_STEPS = 1 / 8, 1.5
_AWAY = 1 / 2  # and only once each time that the path has been this part of its reach away
_NEWTON_STEPS = 4


def crossing_times(path: Floats) -> Floats:
    """When the path crosses, the same way, a section through its fastest recent step."""
    if len(path) < 4 * MARGIN:
        return np.empty(0)
    half = len(path) // 2
    steps = np.diff(path[half:], axis=0)
    fastest = np.einsum("ij,ij->i", steps, steps).argmax()
    path = path - (path[half + fastest] + steps[fastest] / 2)
    height, distance = path @ steps[fastest], np.sqrt(np.einsum("ij,ij->i", path, path))
    reach = distance[half:].max()
    before = np.flatnonzero((height[:-1] < 0) & (height[1:] >= 0))
    near = _NEAR_PART * reach + _NEAR_STEPS * np.linalg.norm(steps[fastest])
    before = before[distance[before] < near]
    times_away = np.cumsum(distance > _AWAY * reach)[before]
    before = before[np.diff(times_away, prepend=0) > 0]
    before = before[(before >= MARGIN) & (before < len(path) - MARGIN)]
    return np.asarray(before + _zero_within_step(height[before[:, None] + _OFFSETS]))


def _zero_within_step(heights: Floats) -> Floats:
    """For each row of heights at the offsets, where between 0 and 1 they pass zero."""
    coefficients = heights @ _BASIS
    slopes = coefficients[:, 1:] * np.arange(1, len(_OFFSETS))
    below, above = heights[:, -_OFFSETS[0]], heights[:, 1 - _OFFSETS[0]]
    t = below / (below - above) - 0.5
    for _ in range(_NEWTON_STEPS):
        powers = np.vander(t, len(_OFFSETS), increasing=True)
        slope = np.maximum((slopes * powers[:, :-1]).sum(axis=1), (above - below) / 4)
        t = np.clip(t - (coefficients * powers).sum(axis=1) / slope, -0.5, 0.5)
    return np.asarray(t + 0.5)


def interpolate(path: Floats, times: Floats) -> Floats:
    before = times.astype(int)
    weights = np.vander(times - before - 0.5, len(_OFFSETS), increasing=True) @ _BASIS.T
    return np.asarray(np.einsum("ij,ijk->ik", weights, path[before[:, None] + _OFFSETS]))


def interpolation_error(lap: Floats) -> float:
    return float(abs(np.diff(lap, len(_OFFSETS), axis=0)).max() / 2 ** len(_OFFSETS))
