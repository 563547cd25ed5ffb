"""Basin maps: each start in the colour of its attractor, paler the longer it took to settle."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from gamecli.config.entries.figures import FigureOptions
from gamecli.config.entries.starts import Grid
from gamecli.errors import InputError
from gamecli.figures.drawing import LIMIT_OPTIONS, Drawing, Kind
from gamecli.figures.parts.attractors import (
    MAX_ATTRACTORS,
    AttractorLabel,
    colour_legend,
    label_attractors,
)
from gamecli.figures.parts.discs import disc_legend_entry, draw_proved_discs
from gamecli.figures.parts.marks import dot_style, legend_note, markers
from gamecli.figures.parts.panels import Panels
from gamecli.figures.parts.polylines import break_at_seams
from gamecli.figures.parts.style import OUTCOME_COLOURS, SMALLEST_FONT
from gamecli.games import Game
from gamecli.labels import Outcome
from gamecli.numeric import Floats, Indices
from gamecli.results import Outline, Results
from gamecli.results.summary import Row
from gamecli.results.text import wording

# The slowest starts are mixed with this fraction of white.
_MAX_PALENESS = 0.6
# Among many colours they are mixed with only this fraction, so that the colours stay distinct.
_MAX_PALENESS_AMONG_MANY = 0.2
# More labelled attractors than this, in one panel, count as many colours.
_FEW_COLOURS = 6
# The quantiles of the settling times are estimated from at most this many starts.
_TIME_SAMPLES = 10_007
# Scattered starts are drawn as dots up to this many, and beyond that as the pixels of an image.
_MAX_DOTS = 20_000
# The pixels along each side of that image.
_IMAGE_SIDE = 300
# More dots than this are stored as an image even in a PDF or an SVG, to keep the file small.
_MAX_VECTOR_DOTS = 2000
# The points of a cycle are joined by a line if its period is longer than this.
_MAX_DOTTED_PERIOD = 16
# In a cell with more than `MAX_ATTRACTORS` attractors, only this many orbits are drawn.
_ORBITS_AMONG_MANY = 4
# The tiles along each side of a panel, at whose centres the attractors' numbers may stand.
_TILES_PER_SIDE = 40
# The least distance in inches from a number to its attractor, or to another number.
_NUMBER_SPACING = 0.13

# Colours as rows of red, green and blue, each from 0 to 255.
_Colours: TypeAlias = NDArray[np.uint8]


class _Meaning(NamedTuple):
    """A colour of a basin map, and the outcome or the attractor that it stands for."""

    text: str
    colour: str


def basins_figure(results: Results, drawing: Drawing) -> Figure:
    """Return a basin map for each algorithm and choice of settings in a two-variable game's sweep.

    Each start has the colour of its outcome or its attractor, and the attractors are drawn on top.
    """
    game = results.games[drawing.games[0]]
    options = drawing.options
    cell_indices = drawing.on_this_page(
        index for algorithm in drawing.algorithms for index in results.pairs[game.label, algorithm]
    )
    panels = Panels(
        drawing, len(cell_indices), f"{game.label}: where each start leads", share_ticks=True
    )
    seeds = [_swept_seed(results.rows[index], game) for index in cell_indices]
    starts_by_seed = {seed: results.starts(game.label, seed) for seed in dict.fromkeys(seeds)}
    grid_side = results.start_plan.grid if isinstance(results.start_plan, Grid) else None
    frame = _frame_round_starts(np.vstack([*starts_by_seed.values()]), grid_side)
    orbits_by_panel = [_stored_orbits(results, index) for index in cell_indices]
    attractors_by_panel = [results.rows[index]["attractors"] for index in cell_indices]
    labels_by_panel = label_attractors(attractors_by_panel, orbits_by_panel)

    colour_meanings: dict[str, set[str]] = {}
    mark_samples: dict[str, Artist] = {}
    for axes, index, orbits, labels in zip(
        panels.axes, cell_indices, orbits_by_panel, labels_by_panel, strict=True
    ):
        cell = results.rows[index]
        per_start = results.outcomes(index)
        colours, meanings = _start_colours(per_start, cell["attractors"], labels)
        for text, colour in meanings:
            colour_meanings.setdefault(colour, set()).add(text)
        starts = starts_by_seed[_swept_seed(cell, game)]
        if cell["starts"]:
            _paint_starts(axes, starts, colours, grid_side, frame)
        mark_samples |= _draw_orbits(axes, game, cell["attractors"], orbits)
        _write_numbers(axes, starts, per_start["attractor"], labels, frame, panels.panel_width)
        mark_samples |= _draw_limits(axes, cell["attractors"])
        if options.proved and cell["starts"]:
            draw_proved_discs(axes, results, game.label, cell["algorithm"], cell["settings"], frame)
        axes.set(xlim=options.xlim or frame[0], ylim=options.ylim or frame[1], box_aspect=1)
        panels.set_panel_title(axes, _cell_title(results, cell))
    panels.label_axes(game.variables.name_of(0), game.variables.name_of(1))

    legend = colour_legend(colour_meanings)
    legend += [(sample, text) for text, sample in mark_samples.items()]
    if options.proved:
        legend.append(disc_legend_entry())
    legend.append(legend_note("paler: slower to settle"))
    panels.add_legend(legend)
    return panels.figure


def _frame_round_starts(starts: Floats, grid_side: int | None) -> Floats:
    """Return [[left, right], [bottom, top]] round starts of shape (n, 2), with a margin.

    If they form a grid with `grid_side` starts along each side, the margin is half its spacing, so
    that each start is the centre of a pixel.
    """
    low, high = starts.min(axis=0), starts.max(axis=0)
    if grid_side and grid_side > 1:
        margin = (high - low) / (2 * (grid_side - 1))
    else:
        margin = (high - low) / 40
    # A side of no length gets a margin of 1.
    margin = np.where(high > low, margin, 1)
    return np.column_stack([low - margin, high + margin])


def _stored_orbits(results: Results, cell_index: int) -> dict[int, Floats]:
    """Return the points that a sweep stored on a cell's attractors, by each attractor's index.

    A cell is one game and algorithm at one choice of settings. The last points of an undecided run,
    which are stored under the index -1, are left out.
    """
    return {
        index: points
        for index, points in results.orbits_with_attractor_indices(cell_index)
        if index >= 0
    }


def _swept_seed(cell: Row, game: Game) -> int | None:
    """Return the seed of the starts in one row of a sweep's summary, or None if it is not swept.

    If the game has a parameter named "seed", a swept "seed" means that parameter, and gives None.
    """
    if "seed" in game.parameters:
        return None
    seed: int | None = cell["settings"].get("seed")
    return seed


def _cell_title(results: Results, cell: Row) -> str:
    """Return the title of one basin map: its algorithm, settings and two commonest outcomes.

    `cell` is the map's row of the sweep's summary.
    """
    shares = sorted((cell["shares"] or {}).items(), key=lambda item: -item[1])
    outcomes = [f"{wording.format_share(share)} {name}" for name, share in shares[:2] if share]
    lines = [
        cell["algorithm"],
        wording.format_settings(cell["settings"], wording.digits_for_axes(results.axes)),
        ", ".join(outcomes) or "does not apply",
    ]
    return "\n".join(line for line in lines if line)


def _start_colours(
    per_start: Mapping[str, Indices], attractors: list[Row], labels: dict[int, AttractorLabel]
) -> tuple[_Colours, list[_Meaning]]:
    """Return an RGB colour for each start of a basin map, and what the colours used stand for.

    `per_start` gives each start's "outcome", the "step" at which it settled, and the index of its
    "attractor" or -1. A start has its attractor's colour if the attractor is in `labels`, and
    otherwise its outcome's colour. The colour is paler the later the start settled.
    """
    # The palette has an entry for each outcome, in the order of their codes, and then one for each
    # attractor.
    outcomes = [outcome.name for outcome in Outcome]
    outcomes += [attractor["outcome"] for attractor in attractors]
    palette = [_Meaning(outcome, OUTCOME_COLOURS[outcome]) for outcome in outcomes]
    for index, label in labels.items():
        palette[len(Outcome) + index] = _Meaning(label.text, label.colour)
    reached = per_start["attractor"]
    palette_indices = np.where(reached < 0, per_start["outcome"], reached + len(Outcome))
    meanings = [palette[i] for i in np.flatnonzero(np.bincount(palette_indices))]

    palette_rgb = np.array([to_rgb(meaning.colour) for meaning in palette], np.float32)
    full_colours = palette_rgb[palette_indices]
    max_paleness = _MAX_PALENESS if len(labels) <= _FEW_COLOURS else _MAX_PALENESS_AMONG_MANY
    paleness = _paleness(per_start["outcome"], per_start["step"], max_paleness)
    colours = full_colours + (1 - full_colours) * paleness[:, None]
    # The cast truncates, so the extra half lets a channel that is almost 1 reach 255.
    return np.asarray(255.5 * colours, np.uint8), meanings


def _paleness(outcomes: Indices, steps: Indices, max_paleness: float) -> NDArray[np.float32]:
    """Return the fraction of white to mix into each start's colour, from its outcome and its steps.

    Among the starts of one outcome, the fraction rises with the logarithm of the steps taken to
    settle: from 0 at their 2% quantile to `max_paleness` at their 98% quantile. It rises less if
    those logarithms are within 0.5, so that nearly equal times look alike.
    """
    log_steps = np.log1p(steps.astype(np.float32))
    paleness: NDArray[np.float32] = np.zeros_like(log_steps)
    for outcome in np.flatnonzero(np.bincount(outcomes)):
        has_outcome = outcomes == outcome
        times = log_steps[has_outcome]
        # The quantiles are taken from an even subsample, for speed.
        quick, slow = np.quantile(times[:: len(times) // _TIME_SAMPLES + 1], [0.02, 0.98])
        slowness = np.clip((times - quick) / max(slow - quick, 0.5), 0, 1)
        paleness[has_outcome] = max_paleness * slowness
    return paleness


def _paint_starts(
    axes: Axes, starts: Floats, colours: _Colours, grid_side: int | None, frame: Floats
) -> None:
    """Show each start, of shape (n, 2), in its colour, within [[left, right], [bottom, top]].

    A grid with `grid_side` starts along each side is an image with a pixel for each. Scattered
    starts are dots, or if there are very many, they colour the pixels in which they fall.
    """
    if not grid_side and len(starts) <= _MAX_DOTS:
        axes.scatter(
            starts[:, 0],
            starts[:, 1],
            c=colours / 255,
            # The dots share an area of 6000 square points, within limits on each one's size.
            s=np.clip(6000 / len(starts), 1, 20),
            linewidths=0,
            rasterized=len(starts) > _MAX_VECTOR_DOTS,
        )
        return
    if grid_side:
        # A grid's starts are ordered by x and then y, but an image is indexed [y, x].
        image = colours.reshape(grid_side, grid_side, 3).transpose(1, 0, 2)
    else:
        image = np.zeros((_IMAGE_SIDE, _IMAGE_SIDE, 4), np.uint8)  # RGBA, transparent at first
        x, y = (_as_fractions(starts, frame) * _IMAGE_SIDE).astype(int).T
        image[y, x, :3] = colours
        image[y, x, 3] = 255
    left, right, bottom, top = frame.ravel()
    extent = left, right, bottom, top
    axes.imshow(image, origin="lower", extent=extent, aspect="auto", interpolation="nearest")


def _as_fractions(points: Floats, frame: Floats) -> Floats:
    """Return points in coordinates in which the frame [[left, right], [bottom, top]] is 0 to 1."""
    return np.asarray((points - frame[:, 0]) / np.ptp(frame, axis=1))


def _draw_orbits(
    axes: Axes, game: Game, attractors: list[Row], orbits: dict[int, Floats]
) -> dict[str, Artist]:
    """Draw the points stored on a basin map's attractors, and return legend handles by their text.

    `orbits` is keyed by the index in `attractors`. A heteroclinic cycle is drawn as a closed line,
    and so is a cycle of long period unless the game is an iterated map. Any other orbit is drawn as
    dots. Of very many attractors, only the first few are drawn.
    """
    indices = list(orbits)
    if len(attractors) > MAX_ATTRACTORS:
        indices = indices[:_ORBITS_AMONG_MANY]
    samples: dict[str, Artist] = {}
    for index in indices:
        attractor, orbit = attractors[index], orbits[index]
        is_smooth_cycle = (
            attractor["period"] or 0
        ) > _MAX_DOTTED_PERIOD and game.map_formulas is None
        if is_smooth_cycle or attractor["outcome"] == Outcome.heteroclinic.name:
            periods = [game.periodic.period_of(entry) for entry in (0, 1)]
            line = break_at_seams(np.vstack([orbit, orbit[:1]]), periods)
            axes.plot(*line.T, color="black", lw=0.7, gid="orbit")
            samples["orbit"] = Line2D([], [], color="black", lw=0.7)
        else:
            points = np.unique(orbit, axis=0)
            # The count is overstated to keep the dots small.
            axes.plot(*points.T, color="black", gid="orbit", **dot_style(200 + 4 * len(points)))
            samples["points of an attractor"] = Line2D([], [], color="black", **dot_style(200))
    return samples


def _draw_limits(axes: Axes, attractors: list[Row]) -> dict[str, Artist]:
    """Mark those of a basin map's attractors that are single points, unless there are too many.

    Return the legend's sample for the marks, keyed by its text, or nothing if none was drawn.
    """
    limits = [attractor["limit"] for attractor in attractors if attractor["limit"]]
    if not 0 < len(limits) <= MAX_ATTRACTORS:
        return {}
    axes.add_line(markers("o", "white", 3.5, np.array(limits))).set_gid("limit")
    return {"limit": markers("o", "white", 3.5)}


def _write_numbers(
    axes: Axes,
    starts: Floats,
    reached: Indices,
    labels: dict[int, AttractorLabel],
    frame: Floats,
    panel_inches: float,
) -> None:
    """Write each labelled attractor's number on a basin map, in its basin and near the attractor.

    `reached` has the index of each start's attractor, by which `labels` is keyed. The visible
    rectangle, `frame`, is cut into tiles, and a number goes on the free tile that best combines
    lying in its basin with being near its attractor. A tile is free if it is clear of the edge, of
    the attractor and of earlier numbers. So the number of a small basin stands beside it.
    """
    side = _TILES_PER_SIDE
    tile_of_start = (_as_fractions(starts, frame) * side).astype(int) @ [side, 1]
    starts_in_tile = np.bincount(tile_of_start, minlength=side**2)
    tile_centres = (np.indices((side, side)).reshape(2, -1).T + 0.5) / side
    spacing = _NUMBER_SPACING / panel_inches
    is_free = (abs(tile_centres - 0.5) < 0.5 - spacing / 2).all(axis=1)  # Keep clear of the edge.
    for index, label in labels.items():
        arrivals = np.bincount(tile_of_start[reached == index], minlength=len(starts_in_tile))
        basin_shares = arrivals / np.maximum(starts_in_tile, 1)
        distances = np.hypot(*(tile_centres - _as_fractions(label.point, frame)).T)
        # The weight is small, so that lying in the basin matters more than being near.
        scores = np.where(is_free & (distances >= spacing), basin_shares - 0.2 * distances, -np.inf)
        if scores.max() > -np.inf:
            centre = tile_centres[scores.argmax()]
            is_free &= abs(tile_centres - centre).max(axis=1) > spacing
            x, y = frame[:, 0] + centre * np.ptp(frame, axis=1)
            box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": label.colour, "lw": 1}
            text = str(label.number)
            axes.text(
                x, y, text, ha="center", va="center", size=SMALLEST_FONT, bbox=box, clip_on=True
            )


def _check_two_variables(outline: Outline, game: Game, options: FigureOptions) -> None:
    """Raise InputError unless the game has exactly two variables, as a basin map needs."""
    if game.size != 2:
        raise InputError(
            f"a basin map needs two variables; {game.label} has {game.size}, so choose shares"
        )


KIND = Kind(build=basins_figure, check=_check_two_variables, options=(*LIMIT_OPTIONS, "proved"))
