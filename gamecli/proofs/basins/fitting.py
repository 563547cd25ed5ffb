"""Fitting a quadratic form to a smooth step, so that it falls round the widest ball of starts.

Write the step as A s + N(s), with A its Jacobian at rest. Any positive definite Q gives a form P by
Lyapunov's equation rate^2 P - A^T P A = Q. That form falls at the rate at s exactly if

    load(s) = (2 (A s)^T P N(s) + N(s)^T P N(s)) / s^T Q s <= 1.

So the fit varies a factor of Q freely, and keeps the load under 1 on samples of the level set at 1.
Where N depends on a few directions only, the rest of the state is taken at its worst, as the check
takes it.
"""

import math
from dataclasses import dataclass

import numpy as np

from gamecli.numeric import Floats
from gamecli.proofs.basins.sampling import HUGE, FloatMap, ball_samples, form_values, peak

_SHARPNESS = 24  # A maximum is smoothed into a norm of this order.
_OVERLOAD = 4.0  # This weighs the squared logarithm of a load or a phase that is over 1.
# These weigh a long level set and a weak fall at rest, both of which are hard to prove.
_LENGTH, _WEAKNESS = 0.02, 0.01
_ITERATIONS = 80


@dataclass(frozen=True)
class SmoothStep:
    """A smooth step, as a check in `count` variables sees it."""

    function: FloatMap
    curved: Floats  # N depends on the state only through these rows.
    count: int  # The check keeps those directions, and makes up this number with linear ones.
    phases: Floats  # An expansion is accurate while each of these rows times the state is under 1.
    most_load: float = 1.0  # A fit aims under this. A lower load leaves the check more slack.


@dataclass(frozen=True)
class _Loads:
    """The loads at samples, and the steps on the way to them. Each sample is a column."""

    units: Floats  # These are the samples' directions, in the coordinates that make Q round.
    rays: Floats  # These are the same directions, in the curved coordinates.
    lifts: Floats  # These are the states over the rays at which the form is least.
    heights: Floats  # These are the form's values at the lifts.
    lengths: Floats  # A sample is its ray times its length.
    bends: Floats  # These are the values of N.
    pulls: Floats  # These are A^T P N, in the coordinates that make Q round.
    values: Floats


class Fit:
    """A step near a form that its Jacobian shrinks by more than the rate.

    It works in coordinates that make that form round. The check keeps the last few, which are
    called curved, and N depends on no others. Q is G^T G, where the root G is upper triangular.
    """

    def __init__(self, step: SmoothStep, form: Floats, rate: float) -> None:
        self._step, self._count = step.function, step.count
        size = len(form)
        self._curved = slice(size - step.count, size)
        root = np.linalg.cholesky(form).T
        axes = np.linalg.inv(root)
        nonlinear, linear = np.split(np.linalg.svd(step.curved @ axes)[2], [len(step.curved)])
        by_stretch = np.linalg.svd(root @ self._step.tangent @ axes @ linear.T)[2] @ linear
        self._axes = axes @ np.vstack([nonlinear, by_stretch])[::-1].T
        self._back = np.linalg.inv(self._axes)
        self._most_load = step.most_load
        self._phases = step.phases @ self._axes
        tangent = self._tangent = self._back @ self._step.tangent @ self._axes
        self._root = np.linalg.cholesky(rate**2 * np.eye(size) - tangent.T @ tangent).T
        self._lyapunov = np.linalg.inv(rate**2 * np.eye(size**2) - np.kron(tangent.T, tangent.T))

    def falls_within(self, scale: float) -> bool:
        """Return whether the form seems to fall at the rate wherever it is at most scale^2."""
        form = np.eye(len(self._root)) / scale**2

        def load(points: Floats) -> Floats:
            return self._loads(self._root / scale, form, points).values

        return peak(load, self._count) <= 1

    def improved(self, starts: Floats, reach: float) -> Floats:
        """Return a form that falls up to about the level 1, and is least on the columns `starts`.

        Those are first states per unit of radius. A radius over `reach` is worth little.
        """
        from scipy.optimize import minimize  # This import takes a while.

        points = ball_samples(self._count, max(24 * self._count**2, 192))
        upper = np.triu_indices(len(self._root))
        turned_starts = self._back @ starts

        def multiplier(unknowns: Floats) -> Floats:
            """The unknowns make a triangle with a positive diagonal, which multiplies the root."""
            triangle = np.zeros_like(self._root)
            triangle[upper] = unknowns
            np.fill_diagonal(triangle, np.exp(triangle.diagonal()))
            return triangle

        def objective(unknowns: Floats) -> tuple[float, Floats]:
            triangle = multiplier(unknowns)
            cost, by_root = self._cost(triangle @ self._root, points, turned_starts, reach)
            by_triangle = by_root @ self._root.T
            np.fill_diagonal(by_triangle, by_triangle.diagonal() * triangle.diagonal())
            if not np.isfinite(by_triangle).all():
                return HUGE, np.zeros_like(unknowns)
            return cost, by_triangle[upper]

        found = minimize(
            objective,
            np.zeros(len(upper[0])),
            jac=True,
            method="L-BFGS-B",
            bounds=[(-4, 4)] * len(upper[0]),
            options={"maxiter": _ITERATIONS, "maxfun": 2 * _ITERATIONS, "ftol": 1e-5, "maxcor": 30},
        )
        return self._back.T @ self._form_of(multiplier(found.x) @ self._root) @ self._back

    def _form_of(self, root: Floats) -> Floats:
        return (self._lyapunov @ (root.T @ root).ravel()).reshape(root.shape)

    def _loads(self, root: Floats, form: Floats, points: Floats) -> _Loads:
        """Return the loads at the states that points of the unit ball stand for."""
        curved = self._curved
        depths = np.linalg.norm(points, axis=0)
        units = points / depths
        inverse_root = np.linalg.inv(root)
        rays = inverse_root[curved, curved] @ units
        spread = np.linalg.inv(form)[:, curved]
        lifts = spread @ np.linalg.inv(spread[curved]) @ rays
        heights = form_values(form, lifts)
        lengths = depths / np.sqrt(heights)

        offsets = self._axes[:, curved] @ (rays * lengths)
        bends = self._back @ (self._step.changes(offsets) - self._step.tangent @ offsets)
        weighed = form @ bends
        pulls = (self._tangent @ inverse_root).T @ weighed
        gains = (
            2 * lengths * (units * pulls[curved]).sum(axis=0)
            + (pulls[: curved.start] ** 2).sum(axis=0)
            + (bends * weighed).sum(axis=0)
        )
        return _Loads(units, rays, lifts, heights, lengths, bends, pulls, gains / lengths**2)

    def _cost(
        self, root: Floats, points: Floats, starts: Floats, reach: float
    ) -> tuple[float, Floats]:
        """Return minus the logarithm of the radius plus the penalties, and its gradient in G."""
        form = self._form_of(root)
        inverse_form, inverse_fall = np.linalg.inv(form), np.linalg.inv(root.T @ root)

        widest, by_width = _smooth_maximum(form_values(form, starts))
        cost = np.log(widest + reach**-2) / 2
        by_form = (starts * by_width) @ starts.T / (widest + reach**-2) / 2

        length = np.trace(inverse_form)
        cost += _LENGTH * np.log(length)
        by_form -= _LENGTH * inverse_form @ inverse_form / length

        weakness = np.trace(inverse_fall @ form)
        cost += _WEAKNESS * np.log(weakness)
        by_form += _WEAKNESS * inverse_fall / weakness
        by_root = -2 * _WEAKNESS * root @ inverse_fall @ form @ inverse_fall / weakness

        extremes = inverse_form @ self._phases.T
        phase, by_phase = _smooth_maximum((self._phases.T * extremes).sum(axis=0))
        if phase > 1:
            cost += _OVERLOAD * math.log(phase) ** 2
            by_form -= 2 * _OVERLOAD * math.log(phase) / phase * (extremes * by_phase) @ extremes.T

        loads = self._loads(root, form, points)
        load, by_load = _smooth_maximum(loads.values)
        if not load <= self._most_load:
            excess = np.log(load / self._most_load)
            cost += _OVERLOAD * excess**2
            weights = 2 * _OVERLOAD * excess / load * by_load
            through_form, through_root = self._load_gradients(root, form, loads, weights)
            by_form += through_form
            by_root += through_root

        by_fall = (self._lyapunov.T @ by_form.ravel()).reshape(root.shape)
        return cost, by_root + root @ (by_fall + by_fall.T)

    def _load_gradients(
        self, root: Floats, form: Floats, loads: _Loads, weights: Floats
    ) -> tuple[Floats, Floats]:
        """Return the gradients in P and in G of a weighted sum of the loads.

        This runs `_loads` backwards, on the samples whose weights matter.
        """
        curved = self._curved
        kept = ~(weights < 1e-4 * weights.max())
        units, rays, lifts, heights, lengths, bends, pulls, values = (
            array[..., kept] for array in vars(loads).values()
        )
        by_gain = weights[kept] / lengths**2
        inverse_root = np.linalg.inv(root)

        worst_states = inverse_root @ np.vstack([pulls[: curved.start], units * lengths])
        moved = self._tangent @ worst_states
        by_form = ((2 * moved + bends) * by_gain) @ bends.T
        by_root = -2 * (pulls * by_gain) @ worst_states.T

        by_change = self._back.T @ (2 * form @ (moved + bends) * by_gain)
        axes = self._axes[:, curved]
        bend_slopes = self._step.slopes(axes @ (rays * lengths)) - self._step.tangent
        by_sample = axes.T @ np.einsum("sij,is->js", bend_slopes, by_change)
        by_length = (by_sample * rays).sum(axis=0)
        by_length += 2 * by_gain * ((units * pulls[curved]).sum(axis=0) - values * lengths)
        by_height = -by_length * lengths / heights / 2
        by_form += (lifts * by_height) @ lifts.T
        by_ray = by_sample * lengths + 2 * by_height * (form @ lifts)[curved]
        by_root[curved, curved] -= inverse_root[curved, curved].T @ by_ray @ rays.T
        return by_form, by_root


def _smooth_maximum(values: Floats) -> tuple[float, Floats]:
    """Return a high norm of the values' positive parts, and its gradient."""
    top = values.max(initial=0)
    if top == 0:
        return 0.0, np.zeros_like(values)
    parts = np.maximum(values / top, 0)
    norm = (parts**_SHARPNESS).sum() ** (1 / _SHARPNESS)
    return float(top * norm), (parts / norm) ** (_SHARPNESS - 1)
