"""A figure that is to be drawn, and what each kind of figure says of itself."""

import importlib
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import IO, TypeVar

from matplotlib.figure import Figure

from gamecli.commands import Command
from gamecli.config.entries.figures import KINDS, FigureOptions
from gamecli.figures.parts.layout import Layout, squares
from gamecli.figures.parts.style import rc_parameters
from gamecli.games import Game
from gamecli.results import Outline, Results

PANELS_PER_PAGE = 30
COMMON_OPTIONS = ("kind", "name", "title", "format", "size", "dpi", "style", "games", "algorithms")
LIMITS = ("xlim", "ylim")
T = TypeVar("T")


@dataclass(frozen=True)
class Drawing:
    """One figure, with every choice made."""

    kind: str
    stem: str
    options: FigureOptions
    games: list[str]  # only a scorecard has several
    algorithms: list[str]
    axes: list[str]  # those of a sweep's that it plots against
    text: str  # all of the user's that it may show
    page: int = 0

    @property
    def record(self) -> "Kind":
        return kind_named(self.kind)

    def layout(self, panels: int, bars: int = 0) -> Layout:
        natural = self.record.layout(self.options, panels, bars)
        return natural._replace(size=self.options.size or natural.size)

    @property
    def dpi(self) -> float:
        usual = 90 if self.record.movie else rc_parameters(self.options.style)["savefig.dpi"]
        return self.options.dpi or (usual if usual != "figure" else 100)

    @property
    def filenames(self) -> list[str]:
        formats = ["gif"] if self.record.movie else self.options.format
        return [f"{self.stem}.{extension}" for extension in dict.fromkeys(formats)]


def one_a_cell(outline: Outline, drawing: Drawing) -> int:
    """A panel for each algorithm and each value of the axes that are not plotted against."""
    others = (len(values) for name, values in outline.axes.items() if name not in drawing.axes)
    return len(drawing.algorithms) * math.prod(others)


def one_if_overlaid(outline: Outline, drawing: Drawing) -> int:
    return 1 if drawing.options.layout == "overlay" else one_a_cell(outline, drawing)


@dataclass(frozen=True)
class Kind:
    """All but `build` and `movie` are asked before any work is done."""

    build: Callable[[Results, Drawing], Figure]
    layout: Callable[[FigureOptions, int, int], Layout] = squares  # of so many panels and bars
    check: Callable[[Outline, Game, FigureOptions], object] | None = None  # it raises InputError
    panels: Callable[[Outline, Drawing], int] = one_a_cell
    bars: Callable[[Drawing], int] = lambda drawing: 0  # in each panel
    axes: tuple[int, ...] = ()  # how many of a sweep's it may plot against
    variables: tuple[int, ...] = ()  # how many it may be given; by default, any number
    options: tuple[str, ...] = ()  # those that it reads, besides `COMMON_OPTIONS`
    is_paged: bool = True
    movie: Callable[[Results, Drawing, IO[bytes], str], None] | None = None  # writes a GIF


def kind_named(name: str) -> Kind:
    folder = "of_runs" if name in KINDS[Command.RUN] else "of_sweeps"
    kind: Kind = importlib.import_module(f"gamecli.figures.{folder}.{name}").KIND
    return kind


def on_page(drawing: Drawing, items: Iterable[T]) -> list[T]:
    begin = drawing.page * PANELS_PER_PAGE
    return list(itertools.islice(items, begin, begin + PANELS_PER_PAGE))
