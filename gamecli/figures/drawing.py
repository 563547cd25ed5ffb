"""The plan of one figure (`Drawing`), and the definition of a kind of figure (`Kind`)."""

import importlib
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import IO, TypeVar

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gamecli.commands import Command
from gamecli.config.entries.figures import FIGURE_KINDS, FigureOptions
from gamecli.figures.parts.layout import Layout, square_layout
from gamecli.figures.parts.style import rc_parameters
from gamecli.games import Game
from gamecli.results import Outline, Results

PANELS_PER_PAGE = 30
# The options that every kind of figure reads.
COMMON_OPTIONS = (
    "kind",
    "name",
    "title",
    "format",
    "size",
    "width",
    "math",
    "dpi",
    "style",
    "games",
    "algorithms",
)
# The options that set the limits of a panel's axes.
LIMIT_OPTIONS = ("xlim", "ylim")

# The resolution of an animation, unless the user gives one.
_GIF_DPI = 90
# Matplotlib's default `figure.dpi`, for a style whose `savefig.dpi` is the word "figure".
_FIGURE_DPI = 100

T = TypeVar("T")


@dataclass(frozen=True)
class Drawing:
    """The plan of one page of a figure: its kind, what it shows, and the names of its files."""

    kind_name: str
    stem: str  # the name of its files, without an extension
    options: FigureOptions
    games: list[str]  # their labels; only a scorecard has several
    algorithms: list[str]  # their labels
    sweep_axes: list[str]  # the swept settings that it plots against
    user_text: str  # all the text of the user's that it may show, for choosing fonts
    page: int = 0
    given_axes: list["Axes"] | None = None  # the caller's, one for each panel

    @property
    def kind(self) -> "Kind":
        """The definition of this figure's kind."""
        return kind_named(self.kind_name)

    @property
    def is_animation(self) -> bool:
        """Whether the figure is written as an animated GIF."""
        return self.kind.write_gif is not None

    @property
    def is_overlaid(self) -> bool:
        """Whether the user asked for all the algorithms in one panel."""
        return self.options.layout == "overlay"

    @property
    def dpi(self) -> float:
        """The resolution in dots per inch: the user's, or else that of GIFs or of the style."""
        if self.options.dpi:
            return self.options.dpi
        if self.is_animation:
            return _GIF_DPI
        style_dpi = rc_parameters(self.options.style)["savefig.dpi"]
        return _FIGURE_DPI if style_dpi == "figure" else style_dpi

    @property
    def filenames(self) -> list[str]:
        """The names of the figure's files: one for each format, or one GIF for an animation."""
        formats = ["gif"] if self.is_animation else self.options.format
        return [f"{self.stem}.{extension}" for extension in dict.fromkeys(formats)]

    def layout(self, panel_count: int, bar_count: int = 0) -> Layout:
        """Return the arrangement that this kind of figure gives to so many panels.

        `bar_count` is the number of bars in each panel of a bar chart. A size or a width that
        the user gave replaces the kind's own.
        """
        layout = self.kind.layout(self.options, panel_count, bar_count)
        if self.options.size:
            return layout.fitted_to(self.options.size[0])._replace(size=self.options.size)
        return layout.fitted_to(self.options.width) if self.options.width else layout

    def on_this_page(self, items: Iterable[T]) -> list[T]:
        """Given one item for each panel of a figure of several pages, return those on this page."""
        first = self.page * PANELS_PER_PAGE
        return list(itertools.islice(items, first, first + PANELS_PER_PAGE))


def default_panel_count(outline: Outline, drawing: Drawing) -> int:
    """Return a figure's usual number of panels: one for each algorithm and choice of settings.

    The choices are of the swept settings that the figure does not plot against, which are therefore
    fixed within a panel.
    """
    fixed_axis_lengths = [
        len(values) for name, values in outline.axes.items() if name not in drawing.sweep_axes
    ]
    return len(drawing.algorithms) * math.prod(fixed_axis_lengths)


def panel_count_with_overlay(outline: Outline, drawing: Drawing) -> int:
    """Return 1 if the user asked for all algorithms in one panel, or else the usual panel count."""
    return 1 if drawing.is_overlaid else default_panel_count(outline, drawing)


@dataclass(frozen=True)
class Kind:
    """The definition of one kind of figure, which its file gives as `KIND`.

    Only `build` and `write_gif` need results. The other fields serve to plan the figure, or to
    refuse it, before the experiment runs.
    """

    build: Callable[[Results, Drawing], Figure]
    # The arrangement for some options, a number of panels, and a number of bars in each panel.
    layout: Callable[[FigureOptions, int, int], Layout] = square_layout
    # A function that raises InputError if the kind does not suit the experiment or the game.
    check: Callable[[Outline, Game, FigureOptions], object] | None = None
    panel_count: Callable[[Outline, Drawing], int] = default_panel_count  # over all the pages
    bar_count: Callable[[Drawing], int] = lambda drawing: 0  # in each panel
    axis_counts: tuple[int, ...] = ()  # how many of a sweep's axes it may plot against
    variable_counts: tuple[int, ...] = ()  # how many `variables` it takes; by default, any number
    options: tuple[str, ...] = ()  # the options that it reads, besides `COMMON_OPTIONS`
    is_paged: bool = True  # whether panels past `PANELS_PER_PAGE` go on to further files
    # For an animation, a function that writes the GIF to a file, with a comment in its metadata.
    write_gif: Callable[[Results, Drawing, IO[bytes], str], None] | None = None


def kind_named(name: str) -> Kind:
    """Return the definition of a kind of figure, by importing the module that has its name."""
    package = "of_runs" if name in FIGURE_KINDS[Command.RUN] else "of_sweeps"
    kind: Kind = importlib.import_module(f"gamecli.figures.{package}.{name}").KIND
    return kind
