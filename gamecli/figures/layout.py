"""How each kind of figure arranges its panels, which is known before any work is done."""

import math
from typing import NamedTuple

from gamecli.config.figures import FigureOptions, Kind

_MOST_COLUMNS = 5
MOMENTS = 5  # of a run, at which its samples are drawn
SCORECARD_LABELS = 1.5  # inches, for the games' names


class Layout(NamedTuple):
    panels: int
    columns: int
    size: tuple[float, float]  # in inches, before room is made for a long title or legend

    @property
    def rows(self) -> int:
        return math.ceil(self.panels / self.columns)


def _grid(count: int, panel: tuple[float, float], columns: int | None = None) -> Layout:
    columns = columns or _balanced(count, _MOST_COLUMNS)
    zoom = max(1, 1.9 - 0.3 * count) if panel[0] < 3 else 1
    rows = math.ceil(count / columns)
    return Layout(count, columns, (zoom * panel[0] * columns + 0.5, zoom * panel[1] * rows + 0.9))


def _balanced(count: int, most: int) -> int:
    return math.ceil(count / math.ceil(count / most))


def layout_of(kind: Kind, options: FigureOptions, count: int, bars: int = 0) -> Layout:
    """For so many panels, each with so many bars if it is a bar chart."""
    match kind:
        case "trajectories" | "animation" if options.layout == "overlay":
            natural = _grid(1, (5, 4.8))
        case "curves" | "series":
            columns = min(3, count) if count != 4 else 2
            natural = _grid(count, (3.7 if columns > 1 else 5.5, 2.8), columns)
        case "surface":
            natural = _grid(count, (3.6, 3.3) if count > 1 else (5.2, 4.6))
        case "samples":
            natural = _grid(count, (1.5, 1.65), MOMENTS)
        case "shares":
            natural = _grid(count, (6, 0.4 + 0.3 * bars) if bars else (2.9, 2.2))
        case "phase":
            natural = _grid(count, (2.3 + 0.6 / count * bool(options.outcome), 2.4))
        case "orbit":
            natural = _grid(
                count, (6.5, 4.2) if count == 1 else (3.6, 3) if count < 7 else (2.7, 2.6)
            )
        case "exponents":
            natural = _grid(count, (4.6, 3.8) if count == 1 else (3, 2.6))
        case "simplex":
            natural = _grid(count, (2.5, 2.4), 4 if count in (8, 12) else None)
        case "scorecard":
            columns = _balanced(count, 6)
            width = max(1.9, 5.5 / columns) + SCORECARD_LABELS / columns
            natural = _grid(count, (width, 0.55 + 0.24 * bars), columns)
        case _:
            natural = _grid(count, (2.3, 2.7))
    return natural._replace(size=options.size or natural.size)
