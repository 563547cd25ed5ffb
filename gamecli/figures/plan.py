"""Which figures to draw and under what names. It can refuse before any work is done."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar, cast

from gamecli import limits
from gamecli.config.figures import KINDS, FigureOptions, Kind
from gamecli.config.sizes import orbits_kept
from gamecli.config.starts import Grid
from gamecli.documents import Entry, canonical
from gamecli.errors import InputError, unknown
from gamecli.figures.fonts import check_drawable
from gamecli.figures.layout import MOMENTS, layout_of
from gamecli.figures.style import rc_parameters
from gamecli.figures.subjects import clouds_of, losses_drawn, section_of, simplices_of, variables_of
from gamecli.games import Game
from gamecli.results import Outline
from gamecli.results.files import slug

PANELS_PER_PAGE = 30
MOST_PAGES = 10
_AXES_TAKEN = {"shares": (0, 1), "phase": (2,), "orbit": (1,), "exponents": (1, 2)}
_VARIABLES_TAKEN = {"trajectories": (2,), "animation": (2,), "surface": (2,), "orbit": (1,)}
_SUBJECTS = {"samples": clouds_of, "simplex": simplices_of, "section": section_of}

T = TypeVar("T")


@dataclass(frozen=True)
class Drawing:
    """One figure, with every choice made."""

    kind: Kind
    stem: str
    options: FigureOptions
    games: list[str]  # only a scorecard has several
    algorithms: list[str]
    axes: list[str]  # those of a sweep's that it plots against
    text: str  # all of the user's that it may show
    page: int = 0

    @property
    def dpi(self) -> float:
        usual = 90 if self.kind == "animation" else rc_parameters(self.options.style)["savefig.dpi"]
        return self.options.dpi or (usual if usual != "figure" else 100)

    @property
    def filenames(self) -> list[str]:
        formats = ["gif"] if self.kind == "animation" else self.options.format
        return [f"{self.stem}.{extension}" for extension in dict.fromkeys(formats)]


def plan(outline: Outline, options: FigureOptions) -> list[Drawing]:
    """The drawings for one set of options. With no kind they are the default figures."""
    rc_parameters(options.style)
    games = _chosen("game", options.games, outline.games)
    algorithms = _chosen("algorithm", options.algorithms, outline.algorithms)
    if options.kind and options.kind not in KINDS[outline.command]:
        choices = ", ".join(KINDS[outline.command])
        raise InputError(f"a {outline.command} has no {options.kind} figure; choose from {choices}")
    if options.kind == "scorecard" or (
        outline.config["scorecard"] and outline.command == "sweep" and not options.kind
    ):
        if not outline.config["scorecard"]:
            raise InputError("this sweep was not scored; add `scorecard: true` to its config")
        stem, text = slug(options.name or "scorecard"), _text(outline, options, games, algorithms)
        drawing = Drawing("scorecard", stem, options, games, algorithms, [], text)
        _check_drawable(drawing, len(algorithms), bars=len(games))
        return [drawing]

    drawings: list[Drawing] = []
    for label in games:
        kinds = (
            [options.kind]
            if options.kind
            else _default_kinds(outline, outline.games[label], options, len(algorithms))
        )
        for kind in kinds:
            axes = _check(outline, outline.games[label], kind, options)
            parts = [
                options.name,
                kind * (len(kinds) > 1 or not options.name),
                label * (len(games) > 1),
            ]
            stem = "-".join(slug(part) for part in parts if part)
            text = _text(outline, options, [label], algorithms)
            drawing = Drawing(kind, stem, options, [label], algorithms, axes, text)
            panels = _panel_count(outline, drawing)
            is_paged = kind not in ("curves", "animation")
            bars = len(algorithms) * (kind == "shares" and not axes)
            _check_drawable(drawing, min(panels, PANELS_PER_PAGE) if is_paged else panels, bars)
            drawings += _pages(drawing, panels if is_paged else 1)
    return _distinct(drawings)


def plan_named(outline: Outline, figures: Iterable[tuple[FigureOptions, Entry]]) -> list[Drawing]:
    """The figures that a config names, or else the default ones."""
    drawings = []
    for options, entry in figures:
        with entry.blamed():
            drawings += plan(outline, options)
    return _distinct(drawings) or plan(outline, FigureOptions())


def _chosen(kind: str, wanted: list[str] | None, labels: Collection[str]) -> list[str]:
    chosen = []
    for name in wanted or labels:
        alike = [label for label in labels if canonical(label) == canonical(name)]
        if not alike:
            raise InputError(unknown(kind, name, labels))
        chosen.append(name if name in alike else alike[0])
    return list(dict.fromkeys(chosen))


def _default_kinds(
    outline: Outline, game: Game, options: FigureOptions, algorithms: int
) -> list[Kind]:
    if outline.command == "compare":
        return ["curves"]
    if outline.command == "run":
        in_plane = (game.size == 2 and not (options.quantity or options.point)) or len(
            options.variables or ()
        ) == 2
        other: Kind = "curves" if game.image is None else "series"
        return ["samples" if options.of else "trajectories" if in_plane else other]
    cells = algorithms * math.prod(map(len, outline.axes.values()))
    many = outline.start_plan.count(game) >= (4 if isinstance(outline.start_plan, Grid) else 100)
    basins: list[Kind] = ["basins"] if game.size == 2 and many and cells <= PANELS_PER_PAGE else []
    axes, has_exponents = len(_long_axes(outline)), outline.config["lyapunov"]
    if axes > 1:
        return [*basins, "phase", *cast(list[Kind], ["exponents"] * bool(has_exponents))]
    is_route = axes and (has_exponents or game.image is not None) and _keeps_orbits(outline)
    return [*basins, "shares", *cast(list[Kind], ["orbit"] * bool(is_route))]


def _keeps_orbits(outline: Outline) -> bool:
    cells = (
        len(outline.games) * len(outline.algorithms) * math.prod(map(len, outline.axes.values()))
    )
    return orbits_kept(cells, max(game.size for game in outline.games.values())) > 0


def _long_axes(outline: Outline) -> list[str]:
    """The longest two, in the config's order."""
    longest = sorted(outline.axes, key=lambda name: -len(outline.axes[name]))[:2]
    return [name for name in outline.axes if name in longest and len(outline.axes[name]) > 1]


def _check(outline: Outline, game: Game, kind: Kind, options: FigureOptions) -> list[str]:
    """Refuses a kind that does not suit the game, and returns the sweep axes to plot against."""
    variables_of(game, options, _VARIABLES_TAKEN.get(kind, ()))
    if game.is_large and options.background in ("field", "contours"):
        raise InputError(f"{game.label} is too large for a background; choose none")
    quantities = quantities_of(outline, game, options) if options.quantity else ()
    if options.proved and (game.size != 2 or options.variables):
        raise InputError("proved basins are drawn for a game of two variables, in their own order")
    if kind in _SUBJECTS:
        _SUBJECTS[kind](game, options)
    if kind == "exponents" and not outline.config["lyapunov"]:
        raise InputError("this sweep measured no exponents; add `lyapunov: true` to its config")
    if kind == "orbit" and not _keeps_orbits(outline):
        raise InputError(limits.ORBITS.excess(remedy="use fewer cells, or choose phase"))
    if kind in ("trajectories", "animation") and game.size < 2:
        raise InputError(f"{game.label} has one variable, so it has no plane; choose curves")
    if kind == "surface" and not (game.is_minmax and game.size == 2):
        raise InputError(f"a surface needs a min-max game of two variables, unlike {game.label}")
    if kind == "basins" and game.size != 2:
        raise InputError(
            f"a basin map needs two variables; {game.label} has {game.size}, so choose shares"
        )
    if game.losses is None and (options.background == "contours" or "losses" in quantities):
        raise InputError(f"{game.label} is a field, so it has no losses to draw; use field or norm")
    if options.point is not None and len(options.point) != game.size:
        raise InputError(f"the point needs {game.size} numbers, one for each variable")
    if kind not in _AXES_TAKEN:
        return []
    counts = _AXES_TAKEN[kind]
    axes = _long_axes(outline)[: max(counts)]
    axes = _chosen("axis", options.axes, outline.axes) if options.axes else axes
    if len(axes) not in counts:
        wanted = " or ".join(str(count) for count in counts if count)
        raise InputError(f"a {kind} figure needs {wanted} of a sweep's axes; found {len(axes)}")
    return axes


def _text(outline: Outline, options: FigureOptions, games: list[str], algorithms: list[str]) -> str:
    variables = [name for game in games for name in outline.games[game].variables.shapes]
    return "".join(
        [
            options.title or "",
            *games,
            *algorithms,
            *variables,
            *outline.axes,
            *outline.measures,
            options.of or "",
            options.beside or "",
            options.section or "",
        ]
    )


def _check_drawable(drawing: Drawing, panels: int, bars: int) -> None:
    options = drawing.options
    if drawing.kind == "animation" or options.format != ["svg"]:
        check_drawable(drawing.text)
    pixels = math.prod(layout_of(drawing.kind, options, panels, bars).size) * drawing.dpi**2
    limits.PIXELS.check(int(pixels), "lower the size or the dpi")
    if drawing.kind == "animation":
        limits.PIXELS.check(int(pixels * options.frames / 10), "lower the dpi or the frames")


def quantities_of(outline: Outline, game: Game, options: FigureOptions) -> Sequence[str]:
    if options.quantity:
        of_points = ["losses", "norm", "distance"] * (outline.command == "run")
        known = dict.fromkeys([*outline.measures, *of_points])
        return _chosen("quantity", options.quantity, known)
    if options.point and outline.command == "run":
        return ["distance"]
    return outline.measures or ["losses", "norm"][game.losses is None :]


def _panel_count(outline: Outline, drawing: Drawing) -> int:
    game, options = outline.games[drawing.games[0]], drawing.options
    if drawing.kind == "curves":
        names = quantities_of(outline, game, options)
        return sum(len(losses_drawn(game)) if name == "losses" else 1 for name in names)
    if drawing.kind == "samples":
        return MOMENTS * len(drawing.algorithms)
    if drawing.kind == "simplex":
        return len(simplices_of(game, options)) * len(drawing.algorithms)
    if (
        options.layout == "overlay" and drawing.kind in ("trajectories", "animation", "surface")
    ) or (drawing.kind == "shares" and not drawing.axes):
        return 1
    others = (len(values) for name, values in outline.axes.items() if name not in drawing.axes)
    return len(drawing.algorithms) * math.prod(others)


def _pages(drawing: Drawing, panels: int) -> Iterator[Drawing]:
    pages = -(-panels // PANELS_PER_PAGE)
    if pages > MOST_PAGES and drawing.options.kind:
        raise InputError(
            f"this would take {panels} panels (the limit is {MOST_PAGES * PANELS_PER_PAGE}); "
            "choose fewer algorithms, or another kind"
        )
    for page in range(min(pages, MOST_PAGES)):
        suffix = f"-page{page + 1}of{pages}" * (pages > 1)
        yield replace(drawing, stem=drawing.stem + suffix, page=page)


def on_page(drawing: Drawing, items: Iterable[T]) -> list[T]:
    begin = drawing.page * PANELS_PER_PAGE
    return list(itertools.islice(items, begin, begin + PANELS_PER_PAGE))


def _distinct(drawings: list[Drawing]) -> list[Drawing]:
    """Numbers any that would share a file, also where names ignore letter case."""
    taken, distinct = Counter[str](), []
    for drawing in drawings:
        stem = drawing.stem
        while any(taken[name.lower()] for name in drawing.filenames):
            taken[stem] += 1
            drawing = replace(drawing, stem=f"{stem}-{taken[stem] + 1}")
        taken.update(name.lower() for name in drawing.filenames)
        distinct.append(drawing)
    return distinct
