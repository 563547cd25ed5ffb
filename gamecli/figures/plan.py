"""Which figures to draw and under what names. It can refuse before any work is done."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from gamecli import limits
from gamecli.commands import Command
from gamecli.config.entries.figures import KINDS, FigureOptions
from gamecli.config.entries.starts import Grid
from gamecli.documents import Entry
from gamecli.errors import InputError, notice
from gamecli.figures.drawing import COMMON_OPTIONS, PANELS_PER_PAGE, Drawing, kind_named
from gamecli.figures.parts.fonts import check_drawable
from gamecli.figures.parts.style import rc_parameters
from gamecli.figures.subjects import (
    affords_background,
    chosen_among,
    keeps_orbits,
    quantities_of,
    variables_of,
)
from gamecli.games import Game
from gamecli.results import Outline
from gamecli.results.folders.files import slug

MOST_PAGES = 10


def plan(outline: Outline, options: FigureOptions, others: Iterable[str] = ()) -> list[Drawing]:
    """Return the drawings for one set of options. With no kind they are the default figures.

    An option gets a note unless these kinds read it, or the `others` that it may be meant for.
    """
    drawings = _drawings(outline, options)
    kinds = list(dict.fromkeys(drawing.kind for drawing in drawings))
    is_movie = all(drawing.record.movie for drawing in drawings)
    common = {*COMMON_OPTIONS} - ({"format"} if is_movie else set())
    for name in options.model_dump(exclude_defaults=True, exclude=common) if drawings else ():
        if not any(name in kind_named(kind).options for kind in (*kinds, *others)):
            notice(f"`{name}` changes nothing here: a {' or '.join(kinds)} figure does not read it")
    return drawings


def _drawings(outline: Outline, options: FigureOptions) -> list[Drawing]:
    rc_parameters(options.style)
    games = chosen_among("game", options.games, outline.games)
    algorithms = chosen_among("algorithm", options.algorithms, outline.algorithms)
    if options.kind and options.kind not in KINDS[outline.command]:
        choices = ", ".join(KINDS[outline.command])
        raise InputError(f"a {outline.command} has no {options.kind} figure; choose from {choices}")
    if options.kind == "scorecard" or (
        outline.config["scorecard"] and outline.command == Command.SWEEP and not options.kind
    ):
        if not outline.config["scorecard"]:
            raise InputError("this sweep was not scored; add `scorecard: true` to its config")
        stem, text = slug(options.name or "scorecard"), _text(outline, options, games, algorithms)
        drawing = Drawing("scorecard", stem, options, games, algorithms, [], text)
        _check_drawable(drawing, len(algorithms))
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
            panels, is_paged = drawing.record.panels(outline, drawing), drawing.record.is_paged
            _check_drawable(drawing, min(panels, PANELS_PER_PAGE) if is_paged else panels)
            drawings += _pages(drawing, panels if is_paged else 1)
    return _distinct(drawings)


def plan_named(outline: Outline, figures: Iterable[tuple[FigureOptions, Entry]]) -> list[Drawing]:
    """The figures that a config names, or else the default ones."""
    drawings = []
    for options, entry in figures:
        # An entry with no kind serves each command that the config is given to.
        others = (
            []
            if options.kind
            else KINDS[Command.SWEEP if outline.command == Command.RUN else Command.RUN]
        )
        with entry.blamed():
            drawings += plan(outline, options, others)
    return _distinct(drawings) or plan(outline, FigureOptions())


def _default_kinds(
    outline: Outline, game: Game, options: FigureOptions, algorithms: int
) -> list[str]:
    if outline.command == Command.COMPARE:
        return ["curves"]
    if outline.command == Command.RUN:
        in_plane = (game.size == 2 and not (options.quantity or options.point)) or len(
            options.variables or ()
        ) == 2
        other = "curves" if game.image is None else "series"
        return ["samples" if options.of else "trajectories" if in_plane else other]
    cells = algorithms * math.prod(map(len, outline.axes.values()))
    many = outline.start_plan.count(game) >= (4 if isinstance(outline.start_plan, Grid) else 100)
    basins = ["basins"] if game.size == 2 and many and cells <= PANELS_PER_PAGE else []
    axes, has_exponents = len(_long_axes(outline)), outline.config["lyapunov"]
    if axes > 1:
        return [*basins, "phase", *["exponents"] * bool(has_exponents)]
    is_route = axes and (has_exponents or game.image is not None) and keeps_orbits(outline)
    return [*basins, "shares", *["orbit"] * bool(is_route)]


def _long_axes(outline: Outline) -> list[str]:
    """The longest two, in the config's order."""
    longest = sorted(outline.axes, key=lambda name: -len(outline.axes[name]))[:2]
    return [name for name in outline.axes if name in longest and len(outline.axes[name]) > 1]


def _check(outline: Outline, game: Game, name: str, options: FigureOptions) -> list[str]:
    """Refuses a kind that does not suit the game, and returns the sweep axes to plot against."""
    kind = kind_named(name)
    variables_of(game, options, kind.variables)
    if options.background in ("field", "contours") and not affords_background(game):
        raise InputError(f"{game.label} is too large for a background; choose none")
    quantities = quantities_of(outline, game, options) if options.quantity else ()
    if options.proved and (game.size != 2 or options.variables):
        raise InputError("proved basins are drawn for a game of two variables, in their own order")
    if kind.check:
        kind.check(outline, game, options)
    if game.losses is None and (options.background == "contours" or "losses" in quantities):
        raise InputError(f"{game.label} is a field, so it has no losses to draw; use field or norm")
    if options.point is not None and len(options.point) != game.size:
        raise InputError(f"the point needs {game.size} numbers, one for each variable")
    if not (counts := kind.axes):
        return []
    axes = _long_axes(outline)[: max(counts)]
    axes = chosen_among("axis", options.axes, outline.axes) if options.axes else axes
    if len(axes) not in counts:
        wanted = " or ".join(str(count) for count in counts if count)
        raise InputError(f"a {name} figure needs {wanted} of a sweep's axes; found {len(axes)}")
    return axes


def _text(outline: Outline, options: FigureOptions, games: list[str], algorithms: list[str]) -> str:
    variables = [name for game in games for name in outline.games[game].variables.shapes]
    typed = filter(None, [options.title, options.of, options.beside, options.section])
    return "".join([*typed, *games, *algorithms, *variables, *outline.axes, *outline.measures])


def _check_drawable(drawing: Drawing, panels: int) -> None:
    options = drawing.options
    if drawing.record.movie or options.format != ["svg"]:
        check_drawable(drawing.text)
    pixels = math.prod(drawing.layout(panels, drawing.record.bars(drawing)).size) * drawing.dpi**2
    limits.PIXELS.check(int(pixels), "lower the size or the dpi")
    if drawing.record.movie:
        limits.PIXELS.check(int(pixels * options.frames / 10), "lower the dpi or the frames")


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
