"""Basin maps: each start in the colour of its attractor, paler the longer it took to settle."""

import re
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from gamecli.config.entries.figures import FigureOptions
from gamecli.config.entries.starts import Grid
from gamecli.errors import InputError
from gamecli.figures.drawing import LIMITS, Drawing, Kind, on_page
from gamecli.figures.parts.backdrop import marker
from gamecli.figures.parts.discs import add_discs, disc_legend
from gamecli.figures.parts.panels import Panels
from gamecli.figures.parts.plane import dot_style, without_seams
from gamecli.figures.parts.style import FURTHER_COLOURS, OUTCOME_COLOURS
from gamecli.games import Game
from gamecli.labels import Outcome
from gamecli.numeric import Floats
from gamecli.results import Outline, Results
from gamecli.results.summary import Row
from gamecli.results.text import wording

_PALEST = 0.6
_MOST_DOTS = 20_000
_PALEST_AMONG_MANY, _FEW_COLOURS = 0.2, 6
_MOST_ATTRACTORS = len(FURTHER_COLOURS) + 1
_JOINED = 16  # the points of a cycle with a longer period are joined
_MARKED = _MOST_ATTRACTORS
_SQUARES = 40  # along each side, among which the numbers are placed


class _Name(NamedTuple):
    outcome: str
    text: str
    point: Floats
    number: int = 0
    colour: str = ""


def basins(results: Results, drawing: Drawing) -> Figure:
    game, options = results.games[drawing.games[0]], drawing.options
    cells = on_page(drawing, (i for a in drawing.algorithms for i in results.pairs[game.label, a]))
    panels = Panels(drawing, len(cells), f"{game.label}: where each start leads", share=True)
    starts = results.starts(game.label)
    low, high = starts.min(axis=0), starts.max(axis=0)
    side = results.start_plan.grid if isinstance(results.start_plan, Grid) else None
    margin = np.where(high > low, (high - low) / (2 * (side - 1) if side and side > 1 else 40), 1)
    frame = np.column_stack([low - margin, high + margin])

    used: dict[str, set[str]] = defaultdict(set)  # what each colour stands for
    marks: dict[str, Artist] = {}
    kept = [{i: own for i, own in results.orbits_by_place(n) if i >= 0} for n in cells]
    names = _named([results.rows[number]["attractors"] for number in cells], kept)
    for axes, number, orbits, named in zip(panels.axes, cells, kept, names, strict=True):
        cell = results.rows[number]
        colours = _colours(results.outcomes(number), cell["attractors"], named, used)
        if cell["starts"]:
            seed = cell["settings"].get("seed") if "seed" not in game.parameters else None
            _paint(
                axes,
                starts if seed is None else results.starts(game.label, seed),
                colours,
                side,
                frame,
            )
        for place, orbit in (
            orbits.items() if len(cell["attractors"]) <= _MARKED else [*orbits.items()][:4]
        ):
            found = cell["attractors"][place]
            if found["outcome"] == "heteroclinic" or (
                (found["period"] or 0) > _JOINED and game.image is None
            ):
                periods = [game.periodic.period_of(entry) for entry in (0, 1)]
                line = without_seams(np.vstack([orbit, orbit[:1]]), periods)
                axes.plot(*line.T, color="black", lw=0.7, gid="orbit")
                marks["orbit"] = Line2D([], [], color="black", lw=0.7)
            else:
                points = np.unique(orbit, axis=0)
                axes.plot(*points.T, color="black", gid="orbit", **dot_style(200 + 4 * len(points)))
                marks["points of an attractor"] = Line2D([], [], color="black", **dot_style(200))
        _number(axes, results.outcomes(number)["attractor"], starts, named, frame)
        if 0 < len(limits := [a["limit"] for a in cell["attractors"] if a["limit"]]) <= _MARKED:
            axes.add_line(marker("o", "white", 3.5, np.array(limits))).set_gid("limit")
            marks["limit"] = marker("o", "white", 3.5)
        if options.proved and cell["starts"]:
            add_discs(axes, results, game.label, cell["algorithm"], cell["settings"], frame)
        axes.set(xlim=options.xlim or frame[0], ylim=options.ylim or frame[1], box_aspect=1)
        shares = sorted((cell["shares"] or {}).items(), key=lambda item: -item[1])
        caption = [f"{wording.share(share)} {name}" for name, share in shares[:2] if share]
        title = [
            cell["algorithm"],
            wording.settings(cell["settings"], wording.digits_for(results.axes)),
            ", ".join(caption) or "does not apply",
        ]
        panels.title(axes, "\n".join(filter(None, title)))
    panels.label(*map(game.variables.name_of, (0, 1)))
    legend: list[tuple[Artist, str]] = [
        (Patch(color=colour, lw=0), _shared(names)) for colour, names in used.items()
    ]
    legend.sort(key=lambda entry: (int(re.match(r"\d*", entry[1])[0] or 99), entry[1]))  # type: ignore[index]
    legend += [(handle, name) for name, handle in marks.items()] + [disc_legend()] * options.proved
    panels.legend([*legend, (Patch(visible=False), "paler: slower to settle")])
    return panels.figure


def _named(panels: list[list[Row]], orbits: list[dict[int, Floats]]) -> list[dict[int, _Name]]:
    """Numbers and colours hold across the panels, if there are enough of them."""
    described = list(map(_described, panels, orbits))
    plain = {
        a["outcome"]
        for own, d in zip(panels, described, strict=True)
        for i, a in enumerate(own)
        if i not in d
    }
    shared = _numbered([name for own in described for name in own.values()], plain)
    legends = (shared or _numbered(list(own.values()), set()) for own in described)
    return [
        {
            place: legend[name.text]._replace(point=name.point)
            for place, name in own.items()
            if legend
        }
        for own, legend in zip(described, legends, strict=True)
    ]


def _described(attractors: list[Row], orbits: dict[int, Floats]) -> dict[int, _Name]:
    """Those that share an outcome, by their place. A continuum has too many to tell apart."""
    counts = Counter(found["outcome"] for found in attractors)
    rivals = {
        i: a for i, a in enumerate(attractors) if 1 < counts[a["outcome"]] <= _MOST_ATTRACTORS
    }
    points = {i: _point_of(found, orbits.get(i)) for i, found in rivals.items()}
    scale = 1e3 * max((abs(point).max() for point in points.values()), default=0)
    for digits in range(3, 16):
        shown = {i: wording.point(point, digits, scale) for i, point in points.items()}
        if len({*shown.values()}) == len(shown):
            break
    names = {}
    for i, found in rivals.items():
        kind = f"period {found['period']:.4g}" if found["period"] else found["outcome"]
        way = "to" if found["limit"] else "through" if i in orbits else "up to"
        names[i] = _Name(found["outcome"], f"{kind}, {way} {shown[i]}", points[i])
    return names


def _numbered(names: list[_Name], plain: set[str]) -> dict[str, _Name]:
    """By their text, or none if they are too many. A `plain` outcome's colour is taken."""
    distinct = {name.text: name for name in names}.values()
    further, taken, numbered = list(FURTHER_COLOURS), set(plain), {}
    for number, name in enumerate(
        sorted(distinct, key=lambda n: (n.outcome, *n.point.round(2))), 1
    ):
        if name.outcome in taken and not further:
            return {}
        colour = further.pop(0) if name.outcome in taken else OUTCOME_COLOURS[name.outcome]
        taken.add(name.outcome)
        numbered[name.text] = name._replace(
            text=f"{number}: {name.text}", number=number, colour=colour
        )
    return numbered


def _point_of(attractor: Row, orbit: Floats | None) -> Floats:
    if attractor["limit"] or orbit is None:
        return np.array(attractor["limit"] or [high for _, high in attractor["extent"]])
    return np.asarray(orbit[(orbit @ [1, 0.37]).argmax()])


def _shared(names: set[str]) -> str:
    """For a colour, which may stand for other attractors in other panels."""
    if len(names) == 1:
        return next(iter(names))
    numbers = sorted({int(name.partition(":")[0]) for name in names if ":" in name})
    plain = [name for name in names if ":" not in name]
    return f"{', '.join(map(str, numbers))}: as marked in each panel" + "".join(
        f"; or {name}" for name in plain
    )


def _number(
    axes: Any, reached: Any, starts: Floats, named: dict[int, _Name], frame: Floats
) -> None:
    """Each number goes beside its attractor or, where those crowd, well inside its basin."""
    unit = (starts - frame[:, 0]) / np.ptp(frame, axis=1)
    squares = (unit * _SQUARES).astype(int) @ [_SQUARES, 1]
    totals = np.bincount(squares, minlength=_SQUARES**2)
    centres = (np.indices((_SQUARES, _SQUARES)).reshape(2, -1).T + 0.5) / _SQUARES
    is_free = (abs(centres - 0.5) < 0.47).all(axis=1)
    for place, name in named.items():
        own = (name.point - frame[:, 0]) / np.ptp(frame, axis=1)
        shares = np.bincount(squares[reached == place], minlength=len(totals)) / np.maximum(
            totals, 1
        )
        merit = np.where(
            is_free & (shares > 0), shares - 0.2 * abs(np.hypot(*(centres - own).T) - 0.05), -np.inf
        )
        if merit.max() > -np.inf:
            centre = centres[merit.argmax()]
            is_free &= abs(centres - centre).max(axis=1) > 0.055
            box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": name.colour, "lw": 1}
            at = frame[:, 0] + centre * np.ptp(frame, axis=1)
            axes.text(
                *at,
                str(name.number),
                ha="center",
                va="center",
                size="x-small",
                bbox=box,
                clip_on=True,
            )


def _colours(
    found: dict[str, NDArray[Any]],
    attractors: list[Row],
    named: dict[int, _Name],
    used: dict[str, set[str]],
) -> NDArray[np.uint8]:
    """A colour for each start. The legend's entries are added to `used`."""
    outcomes = [*(outcome.name for outcome in Outcome), *(a["outcome"] for a in attractors)]
    palette = [(outcome, OUTCOME_COLOURS[outcome]) for outcome in outcomes]
    for place, name in named.items():
        palette[len(Outcome) + place] = name.text, name.colour
    index = np.where(found["attractor"] < 0, found["outcome"], found["attractor"] + len(Outcome))
    time = np.log1p(found["step"].astype(np.float32))
    paleness = np.zeros_like(time)
    for text, colour in (palette[i] for i in np.flatnonzero(np.bincount(index))):
        used[colour].add(text)
    palest = _PALEST if len(named) <= _FEW_COLOURS else _PALEST_AMONG_MANY
    for code in np.flatnonzero(np.bincount(found["outcome"])):
        own_time = time[same := found["outcome"] == code]
        quick, slow = np.quantile(own_time[:: len(own_time) // 10_007 + 1], [0.02, 0.98])
        paleness[same] = palest * np.clip((own_time - quick) / max(slow - quick, 0.5), 0, 1)
    base = np.array([to_rgb(colour) for _, colour in palette], np.float32)[index]
    return np.asarray(255.5 * (base + (1 - base) * paleness[:, None]), np.uint8)


def _paint(
    axes: Any, starts: Floats, colours: NDArray[np.uint8], side: int | None, frame: Floats
) -> None:
    if side:
        image = colours.reshape(side, side, 3).transpose(1, 0, 2)
    elif len(starts) <= _MOST_DOTS:
        size = np.clip(6000 / len(starts), 1, 20)
        axes.scatter(
            *starts.T, c=colours / 255, s=size, linewidths=0, rasterized=len(starts) > 2000
        )
        return
    else:
        image = np.zeros((300, 300, 4), np.uint8)
        x, y = ((starts - frame[:, 0]) / np.ptp(frame, axis=1) * len(image)).astype(int).T
        image[y, x, :3], image[y, x, 3] = colours, 255
    axes.imshow(image, origin="lower", extent=frame.ravel(), aspect="auto", interpolation="nearest")


def _check(outline: Outline, game: Game, options: FigureOptions) -> None:
    if game.size != 2:
        raise InputError(
            f"a basin map needs two variables; {game.label} has {game.size}, so choose shares"
        )


KIND = Kind(basins, check=_check, options=(*LIMITS, "proved"))
