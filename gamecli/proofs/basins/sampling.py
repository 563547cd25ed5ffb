"""What the searches for a basin share: maps in floats, directions, and short decimals."""

import math
from collections.abc import Callable
from decimal import ROUND_FLOOR, Context

import numpy as np

from gamecli import deadline
from gamecli.certificates.on_games.rest import RestState
from gamecli.numeric import Floats
from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.programs.ir.nodes import Node
from gamecli.programs.passes.derivatives import partials_of
from gamecli.programs.passes.flattening import flatten

HUGE = 1e9  # This stands for a value that is undefined or overflows.
_SHALLOWEST = 0.01  # No sample of the unit ball is closer than this to its centre.


class FloatMap:
    """Formulas in floats, as functions of the offset from a rest state. A sample is a column."""

    def __init__(self, nodes: list[Node], variables: list[Node], rest: RestState) -> None:
        self.shape = (len(nodes), len(variables))
        self._centre = np.array([[float(ball)] for ball in rest.box[: len(variables)]])
        self._values = flatten(variables, nodes)
        self._slopes = flatten(variables, [*nodes, *partials_of(nodes, variables)])
        self._at_centre = evaluate(self._values, self._centre)
        self.tangent: Floats = self.slopes(np.zeros_like(self._centre))[0]

    @staticmethod
    def of_starts(rest: RestState) -> "FloatMap":
        """Return the map from a start to its first state."""
        update = rest.update
        return FloatMap([*update.iterate, *update.first_memory], update.iterate, rest)

    def changes(self, offsets: Floats) -> Floats:
        """Return how far the values are from those at the rest state."""
        deadline.check()
        return evaluate(self._values, self._centre + offsets) - self._at_centre

    def slopes(self, offsets: Floats) -> Floats:
        """Return the Jacobian at each offset, which is NaN where the map is undefined."""
        deadline.check()
        outputs = evaluate(self._slopes, self._centre + offsets)
        values, slopes = np.split(outputs, [self.shape[0]])
        slopes[:, ~np.isfinite(values).all(axis=0)] = np.nan
        return slopes.T.reshape(-1, *self.shape)


def spectral_radius(matrices: Floats) -> float:
    """Return the greatest spectral radius of the matrices, or infinity if any is not finite."""
    if not np.isfinite(matrices).all():
        return math.inf
    return float(abs(np.linalg.eigvals(matrices)).max())


def greatest_norm(matrices: Floats, factor: Floats) -> float:
    """Return the most that any of the matrices stretches the norm |factor s|."""
    turned = np.nan_to_num(factor @ matrices @ np.linalg.pinv(factor), nan=HUGE).clip(-HUGE, HUGE)
    return math.sqrt(np.linalg.eigvalsh(turned.swapaxes(-1, -2) @ turned).max())


def form_values(form: Floats, points: Floats) -> Floats:
    """Return a quadratic form's value at each column."""
    return np.asarray((points * (form @ points)).sum(axis=0))


def directions(size: int, count: int) -> Floats:
    """Return unit columns: `count` of them round a circle, and twice as many round a sphere."""
    if size == 2:
        angles = 2 * np.pi * np.arange(count) / count
        return np.array([np.cos(angles), np.sin(angles)])
    scattered = np.random.default_rng(0).standard_normal((size, 2 * count if size > 2 else 0))
    return np.hstack([np.eye(size), -np.eye(size), scattered / np.linalg.norm(scattered, axis=0)])


def ball_samples(size: int, count: int) -> Floats:
    """Return `directions`, and then the opposite ones at depths that span several scales."""
    surface = directions(size, count)
    if size == 1:
        surface = np.tile(surface, count)
    depths = _SHALLOWEST ** (np.random.default_rng(0).random(surface.shape[1]) ** 2)
    return np.hstack([surface, -surface * depths])


def peak(function: Callable[[Floats], Floats], size: int) -> float:
    """Estimate a function's maximum on the unit ball, sampling ever closer to its best points."""
    random = np.random.default_rng(0)
    points = ball_samples(size, max(16 * size**2, 256))
    values = np.nan_to_num(function(points), nan=HUGE)
    for spread in (0.2, 0.1, 0.05):
        best = points[:, np.argsort(values)[-8:]]
        moved = np.repeat(best, 8 * size, axis=1)
        moved += spread * np.linalg.norm(moved, axis=0) * random.standard_normal(moved.shape)
        lengths = np.linalg.norm(moved, axis=0)
        points = np.hstack([best, moved / lengths * lengths.clip(_SHALLOWEST, 1)])
        values = np.nan_to_num(function(points), nan=HUGE)
    return float(values.max())


def largest(holds: Callable[[float], bool], most: float, halvings: int) -> float:
    """Return about the largest number up to `most` for which a condition holds, or 0."""
    low = next((x for x in (most / 4**i for i in range(20)) if holds(x)), 0.0)
    if low in (0, most):
        return low
    high = 4 * low
    for _ in range(halvings):
        middle = math.sqrt(low * high)
        if holds(middle):
            low = middle
        else:
            high = middle
    return low


def rounded_down(number: float, digits: int = 3) -> float:
    """Return the number with only its leading digits."""
    return float(Context(digits, ROUND_FLOOR).create_decimal(number))


def slower_rate(fastest: float, part: float, digits: int = 2) -> float:
    """Return the rate that keeps a part of the gap from `fastest` to 1, less a little rounding."""
    gap = rounded_down(part * (1 - fastest), digits)
    return round(1 - gap, digits - 1 - math.floor(math.log10(gap)))
