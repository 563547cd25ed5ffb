"""How a figure arranges its panels, which is known before any work is done."""

import math
from typing import NamedTuple

from gamecli.config.entries.figures import FigureOptions

_MOST_COLUMNS = 5


class Layout(NamedTuple):
    panels: int
    columns: int
    size: tuple[float, float]  # in inches, before room is made for a long title or legend

    @property
    def rows(self) -> int:
        return math.ceil(self.panels / self.columns)


def grid(count: int, panel: tuple[float, float], columns: int | None = None) -> Layout:
    columns = columns or balanced(count, _MOST_COLUMNS)
    zoom = max(1, 1.9 - 0.3 * count) if panel[0] < 3 else 1
    rows = math.ceil(count / columns)
    return Layout(count, columns, (zoom * panel[0] * columns + 0.5, zoom * panel[1] * rows + 0.9))


def balanced(count: int, most: int) -> int:
    return math.ceil(count / math.ceil(count / most))


def squares(options: FigureOptions, count: int, bars: int) -> Layout:
    return grid(count, (2.3, 2.7))


def strips(options: FigureOptions, count: int, bars: int) -> Layout:
    """For curves against time."""
    columns = min(3, count) if count != 4 else 2
    return grid(count, (3.7 if columns > 1 else 5.5, 2.8), columns)
