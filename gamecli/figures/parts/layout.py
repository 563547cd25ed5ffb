"""How a figure arranges its panels, which is known before the experiment runs."""

import math
from typing import NamedTuple

from gamecli.config.entries.figures import FigureOptions

# The most panels in a row, unless a kind of figure chooses its own number.
_MAX_COLUMNS = 5
# A panel narrower than this many inches is enlarged if the figure has only one or two.
_NARROW_PANEL_WIDTH = 3
# The inches added to a figure's width, for the labels of its vertical axes.
WIDTH_MARGIN = 0.5
# The inches added to a figure's height, for its title, its legend and its horizontal labels.
_HEIGHT_MARGIN = 0.9
# The share of a panel's height that goes on its title and its labels.
_TEXT_SHARE = 0.2
# The inches of a printed page's text, from top to bottom.
_PAGE_HEIGHT = 9
# To fit such a page, a panel may narrow to this share of its usual least width.
_EXTRA_SHRINK_IF_TOO_TALL = 0.7


class Layout(NamedTuple):
    """The arrangement of a figure's panels in rows, and the figure's size."""

    panel_count: int
    columns: int
    size: tuple[float, float]  # in inches, before room is made for a long title or legend
    # The fraction to which a panel may narrow before the panels take fewer columns.
    min_width_fraction: float = 0.55
    is_height_fixed: bool = False  # whether a narrower panel keeps its height, as bars need

    @property
    def rows(self) -> int:
        """The number of rows that the panels fill."""
        return math.ceil(self.panel_count / self.columns)

    def fitted_to(self, width: float) -> "Layout":
        """Return the layout at this width in inches, with fewer columns if need be.

        If that makes it taller than a page, its panels narrow further, to take one column back.
        """
        panel_width = (self.size[0] - WIDTH_MARGIN) / self.columns
        panels_across = (width - WIDTH_MARGIN) / (self.min_width_fraction * panel_width)
        if panels_across >= self.columns:
            return self._resized(width, self.columns)
        columns = balanced_columns(self.panel_count, max(1, int(panels_across)))
        layout = self._resized(width, columns)
        may_take_one_more = columns + 1 <= panels_across / _EXTRA_SHRINK_IF_TOO_TALL
        if layout.size[1] > _PAGE_HEIGHT and may_take_one_more:
            return self._resized(width, columns + 1)
        return layout

    def _resized(self, width: float, columns: int) -> "Layout":
        """Return the layout at this width in inches, with this many columns.

        Text keeps its size, so a panel's height shrinks less than its width does.
        """
        panel_width = (self.size[0] - WIDTH_MARGIN) / self.columns
        panel_height = (self.size[1] - _HEIGHT_MARGIN) / self.rows
        scale = (width - WIDTH_MARGIN) / columns / panel_width
        if not self.is_height_fixed:
            panel_height *= _TEXT_SHARE + (1 - _TEXT_SHARE) * scale
        height = panel_height * math.ceil(self.panel_count / columns) + _HEIGHT_MARGIN
        return self._replace(columns=columns, size=(width, height))


def grid_layout(
    panel_count: int, panel_size: tuple[float, float], columns: int | None = None
) -> Layout:
    """Return the layout of a grid of panels, each with this width and height in inches.

    By default the rows are about equally full. Narrow panels are enlarged if there are few.
    """
    columns = columns or balanced_columns(panel_count, _MAX_COLUMNS)
    rows = math.ceil(panel_count / columns)
    panel_width, panel_height = panel_size
    # A lone narrow panel is enlarged 1.6 times, a pair 1.3 times, and three or more not at all.
    zoom = max(1, 1.9 - 0.3 * panel_count) if panel_width < _NARROW_PANEL_WIDTH else 1
    width = zoom * panel_width * columns + WIDTH_MARGIN
    height = zoom * panel_height * rows + _HEIGHT_MARGIN
    return Layout(panel_count, columns, (width, height))


def balanced_columns(panel_count: int, max_columns: int) -> int:
    """Return the number of columns that spreads the panels evenly over the fewest rows."""
    rows = math.ceil(panel_count / max_columns)
    return math.ceil(panel_count / rows)


def square_layout(options: FigureOptions, panel_count: int, bar_count: int) -> Layout:
    """Return the default layout of a kind of figure: square panels, with room for their titles.

    `options` and `bar_count` are unused, but every kind's layout function takes them.
    """
    return grid_layout(panel_count, (2.3, 2.7))


def wide_layout(options: FigureOptions, panel_count: int, bar_count: int) -> Layout:
    """Return a layout for curves against time: wide panels, three to a row, or four as 2 by 2.

    `options` and `bar_count` are unused, but every kind's layout function takes them.
    """
    columns = 2 if panel_count == 4 else min(3, panel_count)
    panel_width = 3.7 if columns > 1 else 5.5
    return grid_layout(panel_count, (panel_width, 2.8), columns)
