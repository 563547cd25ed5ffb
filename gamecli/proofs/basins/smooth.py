"""Guessing a basin that a Taylor expansion can prove, where the step is smooth beside its rest."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from gamecli.certificates.needs import passes
from gamecli.certificates.numbers import matrix_of
from gamecli.certificates.on_games.basins import Basin, check_basin
from gamecli.certificates.on_games.rest import RestState
from gamecli.certificates.on_games.stretch.cones import nonlinear_in
from gamecli.certificates.on_games.stretch.expansions import MOST_DIRECTIONS
from gamecli.certificates.on_games.stretch.taylor import (
    is_smooth,
    kept_counts,
    nonlinear_directions,
)
from gamecli.exact import matrices
from gamecli.exact.balls import settled
from gamecli.numeric import Floats
from gamecli.programs.ir.graph import walk
from gamecli.programs.ir.nodes import ZERO
from gamecli.programs.ir.op import Op
from gamecli.proofs.basins.fitting import Fit, SmoothStep
from gamecli.proofs.basins.sampling import (
    FloatMap,
    directions,
    form_values,
    largest,
    peak,
    rounded_down,
)
from gamecli.proofs.forms import balanced_form, lyapunov_form, thin_factor_of

_LARGEST_STATE = 16
_ROUNDS, _MOST_STALLS = 7, 2  # A round of fitting stalls if it gains under 1%.
_SHRINKINGS = (0.94, 0.88, 0.81, 0.73, 0.65, 0.55, 0.42, 0.28, 0.15, 0.04)
# The first try is closer to the estimate. In a plane, that is sharper and cheaper to prove.
_FIRST_SHRINKING, _FIRST_IN_A_PLANE = 0.98, 0.996
_CELLS = 150_000
_WORTH_A_TRY = 1.1  # Once one form is proved, another must promise this many times its radius.
_DISAPPOINTING = 0.85  # A form that is proved on under this part of its promise is fitted again.
_EASY_LOAD = 0.7  # That second fit aims under this load.
# By the number of variables, this is about how far the check can follow the argument of a wave.
_MOST_PHASE = {1: 100, 2: 30, 3: 8, 4: 3.6, 5: 2.5, 6: 1.9, 7: 1.2, 8: 1.2}
_WAVES = (Op.SIN, Op.COS)
_PHASE_EXCESS = 1.4  # A level set is tried at up to this many times that phase.


@dataclass(frozen=True)
class Guess:
    """A form that seems to fall at a rate up to the level scale^2, which holds a ball of starts."""

    factor: Floats
    rate: float
    scale: float
    radius: float

    @property
    def form(self) -> Floats:
        return self.factor.T @ self.factor


class SmoothSearch:
    """Forms that are fitted to the step's formula beside its rest state, and their basins."""

    def __init__(self, rest: RestState, steps: list[SmoothStep], reach: float) -> None:
        self._rest, self._steps, self._reach = rest, steps, reach
        self._tangent = steps[0].function.tangent
        self._starts = FloatMap.of_starts(rest)
        self._has_curved_starts = bool(nonlinear_in(rest.update.first_memory, rest.update.iterate))

    @staticmethod
    def of(rest: RestState, reach: float) -> "SmoothSearch | None":
        """Return the search, or None if the step is linear, too large or not smooth at rest."""
        state = rest.update.state
        if len(rest.branches) > 1 or len(state) > _LARGEST_STATE:
            return None
        formula = settled(rest.branches[0], state, rest.box)
        if not is_smooth(formula):
            return None
        curved = matrices.midpoints(nonlinear_directions(formula, state))
        if not 0 < len(curved) <= MOST_DIRECTIONS:
            return None
        function = FloatMap(formula, state, rest)
        arguments = [node.args[0] for node in walk(formula) if node.op in _WAVES]
        phases = FloatMap(arguments or [ZERO], state, rest).tangent
        steps = [
            SmoothStep(function, curved, count, phases / _MOST_PHASE[count])
            for count in kept_counts(len(curved), len(state))
        ]
        return SmoothSearch(rest, steps, reach)

    def basins(self, rate: float, to_beat: float, enough: float) -> Iterator[Basin]:
        """Yield ever wider proved basins at a rate, all with a radius over `to_beat`.

        No further form is fitted once one has been proved up to the radius `enough`.
        """
        worth_a_try, widest = to_beat, 0.0
        for step in self._steps:
            for _ in range(2):
                guess = self._fitted(step, rate)
                if guess.radius <= worth_a_try:
                    break
                for basin in self._proved_within(guess, to_beat):
                    to_beat = widest = basin.radius or 0
                    worth_a_try = _WORTH_A_TRY * to_beat
                    yield basin
                if widest >= enough:
                    return
                if to_beat >= _DISAPPOINTING * guess.radius:
                    break
                step = _narrowed(step, guess, to_beat / guess.radius)

    def _proved_within(self, guess: Guess, to_beat: float) -> Iterator[Basin]:
        """Yield ever wider proved basins of one form. Its level is bisected if the first fails."""
        factor = guess.factor
        scale = largest(lambda scale: self._is_smooth_within(factor, scale), guess.scale, 6)
        is_plane = self._steps[0].count <= 2
        shrinkings = (_FIRST_IN_A_PLANE if is_plane else _FIRST_SHRINKING, *_SHRINKINGS)
        # The rungs between these two are the ones that are still worth trying.
        too_large, small_enough = -1, len(shrinkings)
        while scale and small_enough - too_large > 1:
            rung = 0 if too_large < 0 else (too_large + small_enough) // 2
            level = rounded_down((shrinkings[rung] * scale) ** 2)
            spare = 0.01 + 0.02 * rung if self._has_curved_starts else 1e-4
            radius = rounded_down((1 - spare) * self._radius_of(guess.form, math.sqrt(level)))
            basin = Basin(factor.tolist(), guess.rate, level, radius)
            if radius <= to_beat:
                small_enough = rung
            elif passes(check_basin, basin, self._rest, most_boxes=0, most_cells=_CELLS):
                small_enough, to_beat = rung, radius
                yield basin
            else:
                too_large = rung

    def _fitted(self, step: SmoothStep, rate: float) -> Guess:
        """Return the best of a few forms. Each is fitted from the one before."""
        forms = [lyapunov_form(self._tangent, rate), balanced_form(self._tangent, rate)]
        guesses = [self._guess(step, form, rate) for form in forms]
        best = latest = max(guesses, key=lambda guess: guess.radius)
        units = directions(self._rest.update.size, 128)
        stalls = 0
        # A form can become too thin for floats to factor, and the fit then ends.
        with suppress(np.linalg.LinAlgError):
            for _ in range(_ROUNDS):
                if not latest.radius or stalls == _MOST_STALLS:
                    break
                starts = self._starts.changes(latest.radius * units) / latest.radius
                fit = Fit(step, latest.form / latest.scale**2, rate)
                latest = self._guess(step, fit.improved(starts, self._reach), rate)
                if latest.radius < 1.01 * best.radius:
                    stalls += 1
                if latest.radius > best.radius:
                    best = latest
        return best

    def _guess(self, step: SmoothStep, form: Floats, rate: float) -> Guess:
        """Round a form as a certificate will, and estimate how far it falls at the rate."""
        try:
            factor = thin_factor_of(form)
            form = factor.T @ factor
            fit = Fit(step, form, rate)
        except np.linalg.LinAlgError:  # The form does not fall at that rate even at rest.
            return Guess(np.eye(len(form)), rate, 0, 0)
        most = min(
            self._reach * self._widest_start(form), _PHASE_EXCESS / _extent(step.phases, factor)
        )
        scale = largest(fit.falls_within, float(most), 9)
        return Guess(factor, rate, scale, self._radius_of(form, scale))

    def _is_smooth_within(self, factor: Floats, scale: float) -> bool:
        """Return whether the step has no kink on the box round the level set at scale^2."""
        rest = self._rest
        box = matrices.box_round(rest.box, matrices.inverse(matrix_of(factor.tolist())) * scale)
        return is_smooth(settled(rest.branches[0], rest.update.state, box))

    def _widest_start(self, form: Floats) -> float:
        """Return the most that the form's root grows per unit of a start's distance, at rest."""
        tangent = self._starts.tangent
        return math.sqrt(np.linalg.eigvalsh(tangent.T @ form @ tangent)[-1])

    def _radius_of(self, form: Floats, scale: float) -> float:
        """Estimate the radius of the starts whose first states have a form under scale^2."""
        most = scale / self._widest_start(form)
        if not (most and self._has_curved_starts):
            return most

        def fits(radius: float) -> bool:
            def stretch(points: Floats) -> Floats:
                states = self._starts.changes(radius * points)
                return np.asarray(form_values(form, states) / (points**2).sum(axis=0))

            return peak(stretch, self._rest.update.size) <= scale**2

        return largest(fits, most, 9)


def _extent(rows: Floats, factor: Floats) -> np.float64:
    """Return the greatest value of any row times a state in the level set at 1."""
    return np.float64(np.linalg.norm(rows @ np.linalg.inv(factor), axis=1).max())


def _narrowed(step: SmoothStep, guess: Guess, part: float) -> SmoothStep:
    """Return the step with its phases limited to those on a part of a guess's level set.

    A long level set is often beyond the check, where a rounder one holds more starts.
    """
    rows = step.phases if step.phases.any() else step.curved
    extent = _extent(rows, guess.factor) * guess.scale * max(part, 0.1)
    return replace(step, phases=rows / extent, most_load=_EASY_LOAD)
