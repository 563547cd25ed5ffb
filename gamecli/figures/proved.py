"""What `verify` proved: basins beside the true ones, and branches of rest points."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch

from gamecli.certificates import numbers
from gamecli.config import VerifyExperiment
from gamecli.figures.drawing import PANELS_PER_PAGE, Drawing
from gamecli.figures.output import draw_own
from gamecli.figures.parts.backdrop import marker
from gamecli.figures.parts.discs import DISC, disc_legend
from gamecli.figures.parts.panels import Panels
from gamecli.figures.parts.style import OUTCOME_COLOURS
from gamecli.numeric import Floats
from gamecli.proofs.basins.simulated import SampledBasin
from gamecli.proofs.provers import Json
from gamecli.results.folders.folder import Folder
from gamecli.results.manifest import BRANCHES, FINDINGS

BASINS = "proved-basins"
_TRUE_BASIN, _PROVED_RANGE = "#B2E2D5", "#CDE8F7"


def draw_basins(
    experiment: VerifyExperiment, basins: Sequence[SampledBasin], folder: Folder
) -> None:
    draw_own("basins", BASINS, _text_of(experiment), folder, lambda d: _basins(d, basins))


def draw_branches(experiment: VerifyExperiment, folder: Folder) -> None:
    """Draw the branches that the folder stores, in a panel for each game and rule."""
    findings = {found["game"]: found for found in folder.read_json(FINDINGS)["games"]}
    panels: dict[tuple[str, str], list[Json]] = {}
    for branch in folder.read_json(BRANCHES)["branches"]:
        game, label = branch["game"], branch["algorithm"]
        proved = findings[game]["critical_points"][branch["point"]]["ranges"][label]
        panels.setdefault((game, label), []).append(branch | {"intervals": proved or []})
    shown = dict(itertools.islice(panels.items(), PANELS_PER_PAGE))
    text = _text_of(experiment)
    draw_own("orbit", "branches", text, folder, lambda d: _branches(d, experiment, shown))


def _text_of(experiment: VerifyExperiment) -> str:
    """Return all of the user's text that a figure may show."""
    return "".join(f"{c.game.label}{[*c.game.variables.shapes]}{c.label}" for c in experiment.cells)


def _basins(drawing: Drawing, shown: Sequence[SampledBasin]) -> Figure:
    panels = Panels(drawing, len(shown), "Proved basins, and the true ones")
    for axes, (cell, centre, radius, frame, arrives) in zip(panels.axes, shown, strict=True):
        colours = ListedColormap(["white", _TRUE_BASIN])
        axes.imshow(arrives, origin="lower", extent=frame.ravel(), cmap=colours, vmin=0, vmax=1)
        axes.add_patch(Circle(tuple(centre), radius, **DISC))
        axes.add_line(marker("o", "white", 2, centre[None]))
        axes.set(xlabel=cell.game.variables.name_of(0), ylabel=cell.game.variables.name_of(1))
        panels.title(axes, f"{cell.game.label}, {cell.label}\nradius {numbers.shown(radius)}")
    true = Patch(color=_TRUE_BASIN, lw=0), "starts that were seen to converge there"
    panels.legend([disc_legend(), true])
    return panels.figure


def _branches(
    drawing: Drawing, experiment: VerifyExperiment, shown: dict[tuple[str, str], list[Json]]
) -> Figure:
    panels = Panels(drawing, len(shown), "Rest points and their stability")
    over, first_game = experiment.over, next(iter(shown))[0]
    variables = next(game.variables for game in experiment.games if game.label == first_game)
    assert over
    panels.label(over.name.removeprefix("game."), variables.name_of(0))
    styles: dict[bool, dict[str, Any]] = {
        True: {"color": OUTCOME_COLOURS["cycle"]},
        False: {"color": OUTCOME_COLOURS["diverged"], "ls": "--"},
    }
    for axes, ((game, label), branches) in zip(panels.axes, shown.items(), strict=True):
        lower = panels.beneath(axes, "multiplier")
        lower.axhline(1, color="0.6", lw=0.5)
        for branch in branches:
            x, y, size = (np.array(branch[k]) for k in ("setting", "first_variable", "multiplier"))
            for is_stable, run in itertools.groupby(range(len(x)), branch["stable"].__getitem__):
                part, gid = list(run), "stable" if is_stable else "unstable"
                axes.plot(x[part], y[part], **styles[is_stable], gid=gid)
                lower.plot(x[part], size[part], **styles[is_stable])
            for interval in branch["intervals"]:
                inside = (interval["from"] <= x) & (x <= interval["to"])
                _mark_proved(axes, x[inside], y[inside], interval["ends"])
        axes.margins(y=0.15)
        axes.set_xlim(over.low, over.high)
        lower.set_ylim(max(lower.get_ylim()[0], 0), min(lower.get_ylim()[1], 1.5))
        panels.title(axes, f"{game}, {label}")
    legend: list[tuple[Artist, str]] = [
        (Line2D([], [], **styles[True]), "stable"),
        (Line2D([], [], **styles[False]), "unstable"),
        (Patch(color=_PROVED_RANGE, lw=0), "proved stable"),
    ]
    panels.legend(legend)
    return panels.figure


def _mark_proved(axes: Any, x: Floats, y: Floats, ends: Sequence[str]) -> None:
    """Shade the proved part of a branch, and name the bifurcation at each of its ends."""
    axes.plot(x, y, color=_PROVED_RANGE, lw=7, solid_capstyle="butt", zorder=1)
    for end, kind in zip((0, -1), ends, strict=True):
        if len(x) and kind not in ("range", "unknown"):
            axes.add_line(marker("o", "white", 4, np.array([[x[end], y[end]]])))
            place = {"xytext": (0, -14 if end else 9), "textcoords": "offset points"}
            axes.annotate(kind, (x[end], y[end]), ha="center", size="small", **place)
