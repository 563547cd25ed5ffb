"""What lies behind the paths: the vector field, contours of a loss, and critical points."""

from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from gamecli.figures.parts.plane import Plane
from gamecli.games.curvature import Curvature
from gamecli.numeric import Floats

CRITICAL_MARKERS = {"minimum": "v", "maximum": "^", "saddle": "D", "": "P"}
CRITICAL_NAMES = {
    "minimum": "strict minimum (H > 0)",
    "maximum": "strict maximum (H < 0)",
    "saddle": "strict saddle",
    "": "other critical point",
}
_MOST_MARKED = 40


def field(plane: Plane, panels: list[Any]) -> None:
    """Arrows of one length along -xi."""
    x, y, points = plane.grid(15, inset=True)
    span = np.ptp(plane.frame, axis=1)
    motion = -plane.game.evaluate(plane.game.xi, points)[..., plane.pair] / span
    arrows = np.ma.masked_invalid(motion / np.hypot(*motion.T).T[..., None] * span / 22)
    for axes in panels:
        axes.quiver(
            *(x, y, arrows[..., 0], arrows[..., 1]),
            angles="xy",
            scale_units="xy",
            scale=1,
            pivot="middle",
            units="inches",
            width=0.008,
            headwidth=4,
            color="0.5",
            alpha=0.4,
            zorder=1,
        )


def contours(plane: Plane, panels: list[Any]) -> None:
    """Of the first player's loss, at its quantiles, so steep corners do not take every line."""
    assert plane.game.losses is not None
    x, y, points = plane.grid(160)
    loss = np.ma.masked_invalid(plane.game.evaluate(plane.game.whole_losses[:1], points)[..., 0])
    if not loss.count():
        return
    levels = np.unique(np.quantile(loss.compressed(), np.linspace(0, 1, 17)))
    if len(levels) < 3:
        return
    shades = [(0.5, 0.5, 0.5, alpha) for alpha in np.linspace(0.36, 0, len(levels) - 1)]
    for axes in panels:
        axes.contourf(x, y, loss, levels, colors=shades, zorder=0)
        axes.contour(
            x,
            y,
            loss,
            levels[1:-1],
            colors="0.5",
            alpha=0.5,
            linewidths=0.35,
            linestyles="solid",
            zorder=1,
        )


def critical_points(plane: Plane) -> dict[str, Floats]:
    """The isolated ones that Newton's method finds in the frame, by type. `verify` proves them."""
    game, span = plane.game, np.ptp(plane.frame, axis=1)
    points = plane.grid(24, inset=True)[2].reshape(-1, 2)
    points = np.vstack(
        [points, [[0, 0]], *(own.lines[0][-1:, np.argsort(plane.pair)] for own in plane.paths)]
    )
    span = span[np.argsort(plane.pair)]
    for _ in range(30):
        p, q, a, b, c, d = game.evaluate([*game.xi, *game.hessian.ravel()], points).T
        step = np.column_stack([d * p - b * q, a * q - c * p]) / (a * d - b * c)[:, None]
        points = points - step
    regular = abs(a * d - b * c) > 1e-9 * (abs(a * d) + abs(b * c))
    found = (abs(step) < 1e-9 * span).all(axis=1) & regular & plane.contains(points[:, plane.pair])
    found &= (game.nearest(points) == points).all(axis=1)
    first = np.unique(np.round(points[found] / span * 1e5 + 0.123), axis=0, return_index=True)[1]
    hessians = np.array([[a, b], [c, d]]).transpose(2, 0, 1)[found][first]
    kinds = Curvature.of_floats(hessians).kind()
    marked = points[found][first][:, plane.pair]
    if len(marked) > _MOST_MARKED:
        return {}
    return {kind: marked[kinds == kind] for kind in CRITICAL_MARKERS if (kinds == kind).any()}


def marker(shape: str, face: str, size: float = 5.5, points: Floats | None = None) -> Line2D:
    """Marks for a panel, or with no points, for the legend."""
    x, y = ([], []) if points is None else points.T
    return Line2D(
        x, y, linestyle="", marker=shape, ms=size, mfc=face, mec="black", mew=0.7, zorder=5
    )
