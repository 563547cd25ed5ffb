"""Basin maps: each start in the colour of its attractor, paler the longer it took to settle."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from gamecli.config.starts import Grid
from gamecli.figures.backdrop import marker
from gamecli.figures.panels import Panels
from gamecli.figures.plan import Drawing, on_page
from gamecli.figures.style import FURTHER_COLOURS, OUTCOME_COLOURS
from gamecli.programs.numeric import Floats
from gamecli.results import Results, wording

_PALEST = 0.6
_MOST_DOTS = 20_000
_ORDINALS = ("2nd", "3rd", "4th", "5th", "6th")
_MARKED = 12


def basins(results: Results, drawing: Drawing) -> Figure:
    game, options = results.games[drawing.games[0]], drawing.options
    cells = on_page(drawing, (i for a in drawing.algorithms for i in results.pairs[game.label, a]))
    panels = Panels(drawing, len(cells), f"{game.label}: where each start leads", share=True)
    starts = results.starts(game.label)
    low, high = starts.min(axis=0), starts.max(axis=0)
    side = results.start_plan.grid if isinstance(results.start_plan, Grid) else None
    margin = np.where(high > low, (high - low) / (2 * (side - 1) if side and side > 1 else 40), 1)
    frame = np.column_stack([low - margin, high + margin])

    used: dict[str, str] = {}
    marks: dict[str, Artist] = {}
    for axes, number in zip(panels.axes, cells, strict=True):
        cell = results.rows[number]
        colours = _colours(results.outcomes(number), cell["attractors"], used)
        if cell["starts"]:
            seed = cell["settings"].get("seed") if "seed" not in game.parameters else None
            _paint(
                axes,
                starts if seed is None else results.starts(game.label, seed),
                colours,
                side,
                frame,
            )
        for orbit in results.orbits(number):
            axes.plot(*np.vstack([orbit, orbit[:1]]).T, color="black", lw=0.7, gid="orbit")
            marks["orbit"] = Line2D([], [], color="black", lw=0.7)
        if 0 < len(limits := [a["limit"] for a in cell["attractors"] if a["limit"]]) <= _MARKED:
            axes.add_line(marker("o", "white", 3.5, np.array(limits))).set_gid("limit")
            marks["limit"] = marker("o", "white", 3.5)
        axes.set(xlim=options.xlim or frame[0], ylim=options.ylim or frame[1], box_aspect=1)
        shares = sorted((cell["shares"] or {}).items(), key=lambda item: -item[1])
        caption = [f"{wording.share(share)} {name}" for name, share in shares[:2] if share]
        title = [
            cell["algorithm"],
            wording.settings(cell["settings"]),
            ", ".join(caption) or "does not apply",
        ]
        panels.title(axes, "\n".join(filter(None, title)))
    panels.label(*map(game.variables.name_of, (0, 1)))
    legend: list[tuple[Artist, str]] = [
        (Patch(color=c, lw=0), name) for name, c in sorted(used.items())
    ]
    legend += [(handle, name) for name, handle in marks.items()]
    panels.legend([*legend, (Patch(visible=False), "paler: slower to settle")])
    return panels.figure


def _colours(
    found: dict[str, NDArray[Any]], attractors: list[dict[str, Any]], used: dict[str, str]
) -> NDArray[np.uint8]:
    """A colour for each start. The legend's entries are added to `used`."""
    palette = [
        *OUTCOME_COLOURS.items(),
        *((a["outcome"], OUTCOME_COLOURS[a["outcome"]]) for a in attractors),
    ]
    for outcome, further in FURTHER_COLOURS.items():
        own = [i for i, a in enumerate(attractors) if a["outcome"] == outcome]
        if len(own) > len(further) + 1:
            continue  # a continuum, or too many to tell apart
        # By position, so that an attractor keeps its colour from panel to panel.
        own.sort(
            key=lambda i: np.round(
                np.ravel(attractors[i]["limit"] or attractors[i]["extent"]), 2
            ).tolist()
        )
        for i, ordinal, colour in zip(own[1:], _ORDINALS, further, strict=False):
            palette[len(OUTCOME_COLOURS) + i] = (f"{outcome}, {ordinal} attractor", colour)
    index = np.where(
        found["attractor"] < 0, found["outcome"], found["attractor"] + len(OUTCOME_COLOURS)
    )
    time = np.log1p(found["step"].astype(np.float32))
    paleness = np.zeros_like(time)
    used.update(palette[i] for i in np.flatnonzero(np.bincount(index)))
    for code in np.flatnonzero(np.bincount(found["outcome"])):
        own_time = time[same := found["outcome"] == code]
        quick, slow = np.quantile(own_time[:: len(own_time) // 10_007 + 1], [0.02, 0.98])
        paleness[same] = _PALEST * np.clip((own_time - quick) / max(slow - quick, 0.5), 0, 1)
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
