"""What every kind of figure shares: a grid of panels, titles that fit, and one legend."""

import io
import math
from collections.abc import Sequence
from typing import Any, cast

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.ticker import MaxNLocator

from gamecli.config.entries.figures import FigureOptions
from gamecli.errors import InputError
from gamecli.figures.drawing import Drawing
from gamecli.figures.parts.layout import WIDTH_MARGIN, Layout
from gamecli.figures.parts.marks import LegendEntry
from gamecli.figures.parts.style import RcParameters
from gamecli.figures.parts.text import (
    POINTS_PER_INCH,
    escape_maths,
    font_points,
    printed_length,
    wrap_text,
)

# The height in inches of each further line of a figure's title.
_TITLE_LINE_HEIGHT = 0.2
# The width in inches at which the text of a legend's entry is wrapped.
_MAX_LEGEND_TEXT_WIDTH = 3
# The width of an average character in a legend, as a fraction of the font size.
_LEGEND_CHARACTER_WIDTH = 0.53
# The width of a legend entry's sample and of the gaps beside it, in font sizes.
_LEGEND_SAMPLE_WIDTH = 4.9
# A legend grows by an inch for so many points of its lines' font size, which allows for spacing.
_LEGEND_POINTS_PER_INCH = 45


def apply_user_limits(axes: Axes, options: FigureOptions) -> None:
    """Set a panel's limits to the options' `xlim` and `ylim`, where the user gave them."""
    if options.xlim:
        axes.set_xlim(options.xlim)
    if options.ylim:
        axes.set_ylim(options.ylim)


class _StyledFigure(Figure):
    """A figure that keeps the matplotlib settings it was made in, wherever it is saved or shown."""

    def __init__(self, size: tuple[float, float]) -> None:
        """Make an empty figure of this size in inches, and remember the current settings."""
        super().__init__(figsize=size, layout=ConstrainedLayoutEngine(h_pad=0.06, w_pad=0.06))
        self._rc_parameters: RcParameters = {
            key: matplotlib.rcParams[key] for key in matplotlib.rcParams if key != "backend"
        }

    def savefig(self, *args: Any, **options: Any) -> None:
        """Save the figure as matplotlib does, but under the settings that it was made in."""
        with matplotlib.rc_context(self._rc_parameters), np.errstate(all="ignore"):
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        """Return the figure as a PNG, which is how a Jupyter notebook displays it."""
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


class Panels:
    """A titled figure with a grid of panels, and the means to label them.

    `axes` lists the panels row by row. `panel_width` is roughly the inches that each has for its
    plot, and text is wrapped to fit it.
    """

    def __init__(
        self,
        drawing: Drawing,
        panel_count: int,
        default_title: str,
        bar_count: int = 0,
        share_ticks: bool = False,
        projection: str | None = None,
    ) -> None:
        """Make a figure of empty panels, arranged as the drawing's kind of figure arranges them.

        `bar_count` is the number of bars in each panel of a bar chart. `share_ticks` says that all
        the panels will have the same scales, so that only those at the edges need tick labels.
        `projection` is matplotlib's, such as "3d".
        """
        self._has_fixed_size = drawing.options.size is not None
        self._uses_given_axes = drawing.given_axes is not None
        self._shares_ticks = share_ticks and not self._uses_given_axes
        if drawing.given_axes is not None:
            self.axes = _checked_axes(drawing.given_axes, panel_count, projection)
            self.figure = cast(Figure, self.axes[0].figure)
            self.columns = 1  # How they are arranged is not known, so each gets its labels.
            self.panel_width = self.axes[0].bbox.width / self.figure.dpi
        else:
            self._make_figure(drawing.layout(panel_count, bar_count), projection)
            self._set_figure_title(drawing.options.title or default_title)
        for axes in self.axes:
            axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
            axes.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))

    def _make_figure(self, layout: Layout, projection: str | None) -> None:
        """Make a new figure with a grid of empty panels."""
        self.columns = layout.columns
        self.figure = _StyledFigure(layout.size)
        FigureCanvasAgg(self.figure)  # The canvas attaches itself to the figure.
        # Widths are in inches.
        column_width = (self.figure.get_figwidth() - WIDTH_MARGIN) / self.columns
        self.panel_width = column_width - (0.1 if self._shares_ticks else 0.5)
        grid = self.figure.add_gridspec(layout.rows, self.columns)
        self.axes = [
            self.figure.add_subplot(grid[i], projection=projection)
            for i in range(layout.panel_count)
        ]

    def set_panel_title(self, axes: Axes, text: str) -> None:
        """Give one panel a title, wrapped to the panel's width."""
        font_size = font_points(matplotlib.rcParams["axes.titlesize"])
        axes.set_title(wrap_text(text, self.panel_width, font_size))

    def label_axes(self, x_name: str, y_name: str) -> None:
        """Name the x axis of the lowest panel in each column, and the y axis of the left column.

        If the panels share their ticks, only those same axes show tick labels.
        """
        for i, axes in enumerate(self.axes):
            at_left = i % self.columns == 0
            at_bottom = self._uses_given_axes or i + self.columns >= len(self.axes)
            axes.set_xlabel(wrap_text(x_name, self.panel_width) if at_bottom else "")
            axes.set_ylabel(wrap_text(y_name, self.panel_width) if at_left else "")
            if self._shares_ticks:
                axes.tick_params(which="both", labelleft=at_left, labelbottom=at_bottom)

    def add_strip_beneath(self, axes: Axes, y_name: str) -> Axes:
        """Split a low strip off the bottom of one panel, and return the strip's axes.

        The strip shares the panel's x axis and takes over that axis's labels. The strip's y axis is
        named `y_name`, but only if the panel's y axis has a name.
        """
        space = axes.get_subplotspec()
        if space is None:
            raise InputError("this figure splits its panels, so `ax` must be subplots of a grid")
        rows = space.subgridspec(2, 1, height_ratios=[2.6, 1], hspace=0)
        axes.set_subplotspec(rows[0])
        strip = self.figure.add_subplot(rows[1], sharex=axes)
        strip.set(xlabel=axes.get_xlabel(), ylabel=y_name if axes.get_ylabel() else "")
        axes.set_xlabel("")
        axes.tick_params(labelbottom=False)
        return strip

    def add_legend(self, entries: Sequence[LegendEntry]) -> None:
        """Add one legend below the panels, in as many columns as fit, and make room for it.

        In the caller's own axes, it goes inside the last.
        """
        if not entries:
            return
        samples = [sample for sample, _ in entries]
        # Matplotlib would hide a label that starts with _, so the true ones are set afterwards.
        stand_ins = ["label"] * len(entries)
        if self._uses_given_axes:
            legend = self.axes[-1].legend(samples, stand_ins, frameon=True, edgecolor="none")
            _set_texts(legend, [escape_maths(label) for _, label in entries])
            return
        # Widths are in inches: 0.1 is left as a margin, and 0.6 for the sample beside a text.
        available_width = self.figure.get_figwidth() - 0.1
        font_size = font_points(matplotlib.rcParams["legend.fontsize"])
        text_width = min(available_width - 0.6, _MAX_LEGEND_TEXT_WIDTH)
        labels = [wrap_text(label, text_width, font_size) for _, label in entries]
        widths = [_legend_entry_width(label, font_size) for label in labels]
        rows = 1
        while rows < len(entries) and _legend_width(widths, rows) > available_width:
            rows += 1
        columns = math.ceil(len(entries) / rows)

        line_breaks = sum(label.count("\n") for label in labels)
        extra_lines = rows - 1 + line_breaks / columns
        self._add_height(extra_lines * font_size / _LEGEND_POINTS_PER_INCH)
        legend = self.figure.legend(
            samples,
            stand_ins,
            loc="outside lower center",
            ncols=columns,
            columnspacing=1.4,
        )
        _set_texts(legend, labels)

    def _set_figure_title(self, text: str) -> None:
        """Put a title above all the panels, wrapped to the figure's width, and make room for it."""
        font_size = font_points(matplotlib.rcParams["figure.titlesize"])
        title = wrap_text(text, self.figure.get_figwidth() - 0.2, font_size)
        self._add_height(title.count("\n") * _TITLE_LINE_HEIGHT)
        self.figure.suptitle(title, fontsize=font_size)

    def _add_height(self, inches: float) -> None:
        """Make the figure taller by so many inches, unless the user has fixed its size."""
        if not self._has_fixed_size:
            self.figure.set_figheight(self.figure.get_figheight() + inches)


def _checked_axes(given: Sequence[Axes], panel_count: int, projection: str | None) -> list[Axes]:
    """Return the caller's axes, and raise InputError unless they suit the figure's panels."""
    if not all(isinstance(axes, Axes) for axes in given):
        raise InputError("`ax` must be matplotlib's Axes, or several of them")
    if len(given) != panel_count:
        raise InputError(
            f"this figure has {panel_count} panels, and `ax` has {len(given)}; give one for each, "
            "or choose fewer with `algorithms`, `quantity` or `layout`"
        )
    wanted = projection or "rectilinear"
    if any(axes.name != wanted for axes in given):
        raise InputError(f"this figure needs axes with the projection {wanted!r}")
    return list(given)


def _set_texts(legend: Legend, labels: Sequence[str]) -> None:
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def _legend_width(entry_widths: Sequence[float], rows: int) -> float:
    """Return the width of a legend of at most so many rows, which matplotlib fills by columns."""
    columns = np.array_split(entry_widths, math.ceil(len(entry_widths) / rows))
    return float(sum(column.max() for column in columns))


def _legend_entry_width(label: str, font_size: float) -> float:
    """Estimate the width in inches of a legend's entry, from its label and font size in points."""
    longest_line = max(map(printed_length, label.splitlines()))
    width_in_font_sizes = longest_line * _LEGEND_CHARACTER_WIDTH + _LEGEND_SAMPLE_WIDTH
    return width_in_font_sizes * font_size / POINTS_PER_INCH
