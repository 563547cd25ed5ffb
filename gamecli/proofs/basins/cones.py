"""Guessing a basin that the mean Jacobians on cones can prove. The step may have kinks."""

import math
from collections.abc import Iterator

import numpy as np

from gamecli import deadline
from gamecli.certificates.needs import passes
from gamecli.certificates.on_games.basins import Basin, check_basin
from gamecli.certificates.on_games.rest import RestState
from gamecli.certificates.on_games.stretch.cones import nonlinear_in
from gamecli.exact.balls import settled
from gamecli.numeric import Floats
from gamecli.proofs import sdp
from gamecli.proofs.basins.sampling import (
    HUGE,
    FloatMap,
    directions,
    greatest_norm,
    largest,
    rounded_down,
    slower_rate,
    spectral_radius,
)
from gamecli.proofs.forms import factor_of, lyapunov_form

# A form is designed to keep one part of the gap between a given rate and 1. It is proved to keep a
# smaller part, since the bounds on cones are loose.
_DESIGNED_GAP, _PROVED_GAP = 0.42, 0.27
_SHRINKINGS = (1, 0.8, 0.55, 0.3, 0.1, 0.01, 1e-4)
_LARGEST_SDP = 8
_MOST_CUT = 4  # In more nonlinear variables than this, halving the cones costs too much.
_BOXES, _FEW_BOXES = 40_000, 150
_SECONDS_A_TRY = 2
_STEPS_ALONG = 12  # The Jacobian is sampled at this many places on a ray.
_LOOKS = (4, 8, 12)  # Its mean is looked at after these numbers of them.


class ConeSearch:
    """Forms that the step's mean Jacobians shrink more slowly than `fastest`, and their basins."""

    def __init__(
        self, rest: RestState, branches: list[FloatMap], fastest: float, reach: float
    ) -> None:
        self._rest, self._branches = rest, branches
        self._reach = reach
        self._designed = 1 - _DESIGNED_GAP * (1 - fastest)
        self._rate = slower_rate(fastest, _PROVED_GAP)
        self._starts = FloatMap.of_starts(rest)
        self._tangents = np.array([branch.tangent for branch in branches])
        self._size = len(rest.box)
        state = rest.update.state
        nodes = [node for formula in rest.branches for node in formula]
        if rest.point.is_interior:
            nodes = settled(nodes, state, rest.box)
        self._nonlinear = nonlinear_in(nodes, state)
        self._plain = lyapunov_form(self._tangents[0], self._designed)

    def first_basins(self) -> Iterator[Basin]:
        """Yield a small basin that takes little time to prove, if there is one."""
        shrinkings = [shrinking for shrinking in _SHRINKINGS if shrinking <= 0.1]
        return self._proved(self._plain, shrinkings, most_boxes=0, to_beat=0)

    def wide_basins(self, to_beat: float) -> Iterator[Basin]:
        """Yield the widest basin that is proved, if its radius is over `to_beat`."""
        most_cut = 2 if self._rest.point.supports else _MOST_CUT
        most_boxes = _BOXES if len(self._nonlinear) <= most_cut else _FEW_BOXES
        return self._proved(self._best_form(), list(_SHRINKINGS), most_boxes, to_beat)

    def _proved(
        self, form: Floats, shrinkings: list[float], most_boxes: int, to_beat: float
    ) -> Iterator[Basin]:
        """Shrink the form's level set until its basin is proved, and yield that."""
        factor = factor_of(form)
        widest = self._level_of(factor)
        for shrinking in shrinkings if widest > 0 else ():
            level = rounded_down(widest * shrinking**2)
            radius = rounded_down(self._radius_of(factor, level))
            if radius <= to_beat:
                return
            basin, is_proved = Basin(factor.tolist(), self._rate, level, radius), False
            with deadline.at_most(_SECONDS_A_TRY if shrinking < 1 else 2 * _SECONDS_A_TRY):
                is_proved = passes(check_basin, basin, self._rest, most_boxes, most_cells=0)
            if is_proved:
                yield basin
                return

    def _means(self, axes: Floats, count: int) -> Floats:
        """Return mean Jacobians along the rays to an ellipsoid in the nonlinear variables."""
        if not self._nonlinear:
            return self._tangents
        offsets = axes @ directions(len(axes), count)
        ends = np.zeros((self._size, offsets.shape[1]))
        ends[self._nonlinear] = offsets
        means = [_means_along(branch, ends) for branch in self._branches]
        return np.concatenate([self._tangents, *means])

    def _shadow(self, factor: Floats) -> Floats:
        """Return the axes of the level set at 1, in the nonlinear variables."""
        rows = np.linalg.pinv(factor)[self._nonlinear]
        return np.asarray(np.linalg.qr(rows.T)[1].T)

    def _level_of(self, factor: Floats) -> float:
        """Return the highest level within which the sampled means shrink the form."""
        axes = self._shadow(factor)

        def shrinks(scale: float) -> bool:
            return greatest_norm(self._means(scale * axes, 64), factor) <= self._designed

        most = self._reach * float(np.linalg.norm(factor @ self._starts.tangent, 2))
        return largest(shrinks, most, 7) ** 2

    def _radius_of(self, factor: Floats, level: float) -> float:
        """Return a radius of starts in the level set, with more to spare if they are curved."""
        units = directions(self._rest.update.size, 64)

        def stretch(radius: float) -> float:
            means = np.nan_to_num(factor @ _means_along(self._starts, radius * units), nan=HUGE)
            return float(np.linalg.norm(means, 2, axis=(1, 2)).max())

        most = math.sqrt(level) / stretch(0)
        if stretch(most) <= stretch(0) * (1 + 1e-12):
            return most * 0.9999
        return 0.96 * largest(lambda radius: radius * stretch(radius) <= math.sqrt(level), most, 8)

    def _merit(self, form: Floats) -> float:
        factor = factor_of(form)
        level = self._level_of(factor)
        return self._radius_of(factor, level) if level else 0

    def _best_form(self) -> Floats:
        """Return the best of a few forms. Each is fitted within the shape of the one before."""
        forms = [self._plain, np.eye(self._size)]
        axes = np.eye(len(self._nonlinear))
        is_worth_fitting = self._size <= _LARGEST_SDP and 0 < len(axes) <= _MOST_CUT
        for _ in range(3 if is_worth_fitting else 0):
            form = self._fitted(axes)
            if form is None:
                break
            forms.append(form)
            shadow = self._shadow(factor_of(form))
            axes = shadow / np.linalg.norm(shadow, 2)
        return max(forms, key=self._merit)

    def _fitted(self, axes: Floats) -> Floats | None:
        """Return the form that holds the widest ball of starts, within a multiple of these axes.

        The unknowns are the form's entries, and then its greatest value on the unit ball of starts.
        """
        # The program is well conditioned in the coordinates that make the plain form round.
        units = np.linalg.cholesky(self._plain / abs(self._plain).max()).T
        back = np.linalg.inv(units)
        basis = sdp.symmetric_basis(self._size)
        count, rate = len(basis) + 1, self._designed
        start = units @ self._starts.tangent
        within = np.linalg.solve(axes, back[self._nonlinear])
        width = sdp.padded(np.eye(start.shape[1])[None], count - 1, count)
        fixed = [
            sdp.Cone(sdp.padded(basis, 0, count), -within.T @ within - 1e-4 * np.eye(self._size)),
            sdp.Cone(width - sdp.padded(start.T @ basis @ start, 0, count)),
        ]
        by_radius: dict[float, Floats] = {}

        def is_feasible(scale: float) -> bool:
            means = units @ self._means(scale * axes, 16) @ back
            if spectral_radius(means) >= rate:
                return False
            falls = [(rate**2 * basis - mean.T @ basis @ mean) / (1 - rate) for mean in means]
            cones = [*fixed, *(sdp.Cone(sdp.padded(fall, 0, count)) for fall in falls)]
            solution = sdp.maximise(-np.eye(count)[-1], cones)
            if solution is None:
                return False
            form = units.T @ np.tensordot(solution[:-1], basis, 1) @ units
            by_radius[scale / math.sqrt(solution[-1])] = form
            return True

        widest = largest(is_feasible, self._reach, 4)
        if not widest:
            return None
        is_feasible(0.8 * widest)
        return by_radius[max(by_radius)]


def _means_along(function: FloatMap, ends: Floats) -> Floats:
    """Return mean Jacobians from the rest state to a few places on the ray to each end."""
    places = (np.arange(_STEPS_ALONG) + 0.5) / _STEPS_ALONG
    slopes = function.slopes((ends[..., None] * places).reshape(len(ends), -1))
    sums = slopes.reshape(-1, _STEPS_ALONG, *function.shape).cumsum(axis=1)
    return np.concatenate([sums[:, steps - 1] / steps for steps in _LOOKS])
