"""What every kind of figure shares: a grid of panels, titles that fit, one legend."""

import io
import math
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator

from gamecli.config.entries.figures import FigureOptions
from gamecli.figures.drawing import Drawing

# The width of a generous average character, as a part of the font size.
_CHARACTER = 0.6
_MOST_LINES = 4


def literal(text: str) -> str:
    """A user's text, safe from matplotlib's maths mode."""
    return text.replace("$", r"\$")


def limit(axes: Any, options: FigureOptions) -> None:
    """To the user's limits, if there are any."""
    axes.set(**{key: value for key in ("xlim", "ylim") if (value := getattr(options, key))})


def _points(setting: Any) -> float:
    return FontProperties(size=matplotlib.rcParams[setting]).get_size_in_points()


def wrapped(text: str, inches: float, points: float | None = None) -> str:
    """Literal text, broken into lines that fit the width."""
    points = points or _points("font.size")
    is_wide = any(unicodedata.east_asian_width(c) in "WF" for c in text)
    width = max(8, int(inches * 72 / (points * (1 if is_wide else _CHARACTER))))
    lines = [textwrap.wrap(line, width) for line in text.splitlines()]
    for pieces in lines:
        if len(pieces) > _MOST_LINES:
            pieces[_MOST_LINES - 1 :] = [pieces[_MOST_LINES - 1][: width - 1] + "…"]
    return literal("\n".join(piece for pieces in lines for piece in pieces))


class _Styled(Figure):
    """It keeps the style that it was made in, wherever it is saved or shown."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._style: Any = {
            key: matplotlib.rcParams[key] for key in matplotlib.rcParams if key != "backend"
        }

    def savefig(self, *args: Any, **options: Any) -> None:
        with matplotlib.rc_context(self._style), np.errstate(all="ignore"):
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png", dpi=110)
        return image.getvalue()


class Panels:
    """A figure of panels in rows."""

    def __init__(
        self,
        drawing: Drawing,
        count: int,
        heading: str,
        bars: int = 0,
        share: bool = False,
        projection: str | None = None,
    ) -> None:
        options = drawing.options
        layout = drawing.layout(count, bars)
        self.columns, rows = layout.columns, layout.rows
        self.figure: Figure = _Styled(
            figsize=layout.size, layout=ConstrainedLayoutEngine(h_pad=0.06, w_pad=0.06)
        )
        FigureCanvasAgg(self.figure)
        self.is_sized, self.share = options.size is not None, share
        self.width = (self.figure.get_figwidth() - 0.5) / self.columns - (0.1 if share else 0.5)
        grid = self.figure.add_gridspec(rows, self.columns)
        self.axes: list[Any] = [
            self.figure.add_subplot(grid[i], projection=projection) for i in range(count)
        ]
        for axes in self.axes:
            axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
            axes.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        size = 1.2 * _points("font.size")
        title = wrapped(options.title or heading, self.figure.get_figwidth() - 0.2, size)
        self._grow(title.count("\n") * 0.2)
        self.figure.suptitle(title, fontsize=size)

    def title(self, axes: Any, text: str) -> None:
        axes.set_title(wrapped(text, self.width, _points("axes.titlesize")))

    def label(self, x: str, y: str) -> None:
        """Names the axes at the figure's edges. Shared ticks are shown there alone."""
        for i, axes in enumerate(self.axes):
            at_left, at_bottom = i % self.columns == 0, i + self.columns >= len(self.axes)
            axes.set_xlabel(wrapped(x, self.width) if at_bottom else "")
            axes.set_ylabel(wrapped(y, self.width) if at_left else "")
            if self.share:
                axes.tick_params(which="both", labelleft=at_left, labelbottom=at_bottom)

    def beneath(self, axes: Any, name: str) -> Any:
        """A low panel that takes over the horizontal axis of one of these."""
        upper, lower = axes.get_subplotspec().subgridspec(2, 1, height_ratios=[2.6, 1], hspace=0)
        axes.set_subplotspec(upper)
        under = self.figure.add_subplot(lower, sharex=axes)
        under.set(xlabel=axes.get_xlabel(), ylabel=name if axes.get_ylabel() else "")
        axes.set_xlabel("")
        axes.tick_params(labelbottom=False)
        return under

    def legend(self, entries: Sequence[tuple[Artist, str]]) -> None:
        """Below the panels, in as many columns as fit."""
        if not entries:
            return
        room = self.figure.get_figwidth() - 0.3
        points = _points("legend.fontsize")
        labels = [wrapped(label, min(room - 0.6, 3), points) for _, label in entries]
        widths = [(max(map(len, text.splitlines())) * 0.53 + 4.3) * points / 72 for text in labels]
        columns = len(entries) if sum(widths) <= room else max(1, int(room / max(widths)))
        rows = math.ceil(len(entries) / columns)
        self._grow((rows - 1 + sum(label.count("\n") for label in labels) / columns) * points / 45)
        legend = self.figure.legend(
            [handle for handle, _ in entries],
            ["label"] * len(entries),  # matplotlib would hide one that starts with _
            loc="outside lower center",
            ncols=math.ceil(len(entries) / rows),
            columnspacing=1.4,
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)

    def _grow(self, inches: float) -> None:
        if not self.is_sized:
            self.figure.set_figheight(self.figure.get_figheight() + inches)
