"""Figures of what `verify` proved: basins beside the true ones, and branches of rest points."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle

from gamecli.certificates import numbers
from gamecli.config import VerifyExperiment
from gamecli.figures.drawing import PANELS_PER_PAGE, Drawing
from gamecli.figures.output import draw_figure_of_proofs
from gamecli.figures.parts.discs import DISC_STYLE, disc_legend_entry
from gamecli.figures.parts.marks import markers, swatch
from gamecli.figures.parts.panels import Panels
from gamecli.figures.parts.style import OUTCOME_COLOURS, Style
from gamecli.json_types import JsonObject
from gamecli.labels import Outcome
from gamecli.numeric import Floats
from gamecli.proofs.basins.simulated import SampledBasin
from gamecli.results.folders.folder import Folder
from gamecli.results.manifest import BRANCHES, FINDINGS

BASINS_STEM = "proved-basins"

_TRUE_BASIN_COLOUR = "#B2E2D5"
_PROVED_RANGE_COLOUR = "#CDE8F7"
_STABLE_STYLE: Style = {"color": OUTCOME_COLOURS[Outcome.cycle.name]}
_UNSTABLE_STYLE: Style = {"color": OUTCOME_COLOURS[Outcome.diverged.name], "ls": "--"}
# The panel of multipliers stops at this height, so that the crossing of 1 stays visible.
_MAX_MULTIPLIER_SHOWN = 1.5
# The names of a proved interval's ends at which no bifurcation was identified.
_ENDS_WITHOUT_BIFURCATION = ("range", "unknown")


class _Branch(NamedTuple):
    """A rest point, sampled as one setting varies."""

    settings: Floats
    first_variable: Floats  # the rest point's first coordinate at each setting
    multipliers: Floats  # the largest modulus of an eigenvalue of the update's Jacobian there
    is_stable: list[bool]
    proved_intervals: list[JsonObject]  # of the setting, each with "from", "to" and "ends"


# The branches of each panel, by the labels of its game and its algorithm.
_BranchesByPanel: TypeAlias = dict[tuple[str, str], list[_Branch]]


def draw_basins(
    experiment: VerifyExperiment, basins: Sequence[SampledBasin], folder: Folder
) -> None:
    """Write a figure of proved basins of attraction into a results folder, if it needs drawing."""
    draw_figure_of_proofs(
        "basins",
        BASINS_STEM,
        _user_text(experiment),
        experiment,
        folder,
        lambda drawing: _basins_figure(drawing, basins),
    )


def draw_branches(experiment: VerifyExperiment, folder: Folder) -> None:
    """Write a bifurcation diagram into a results folder of `verify`, if it needs drawing.

    It shows the folder's stored branches, each of which is a rest point followed as a setting
    varies. Only one page of panels is drawn.
    """
    branches = _read_branches(folder)
    first_page = dict(itertools.islice(branches.items(), PANELS_PER_PAGE))
    draw_figure_of_proofs(
        "orbit",
        "branches",
        _user_text(experiment),
        experiment,
        folder,
        lambda drawing: _branches_figure(drawing, experiment, first_page),
    )


def _read_branches(folder: Folder) -> _BranchesByPanel:
    """Return a folder's stored branches of rest points, by game and algorithm.

    A branch is a rest point followed as a setting varies. Each gets, from the findings of `verify`,
    the intervals of that setting on which it was proved stable.
    """
    findings_by_game = {entry["game"]: entry for entry in folder.read_json(FINDINGS)["games"]}
    branches: _BranchesByPanel = {}
    for stored in folder.read_json(BRANCHES)["branches"]:
        game, algorithm = stored["game"], stored["algorithm"]
        critical_point = findings_by_game[game]["critical_points"][stored["point"]]
        branch = _Branch(
            settings=np.array(stored["setting"]),
            first_variable=np.array(stored["first_variable"]),
            multipliers=np.array(stored["multiplier"]),
            is_stable=stored["stable"],
            proved_intervals=critical_point["ranges"][algorithm] or [],
        )
        branches.setdefault((game, algorithm), []).append(branch)
    return branches


def _user_text(experiment: VerifyExperiment) -> str:
    """Return the names of all the games, variables and algorithms as one string, to find fonts."""
    return "\n".join(
        f"{cell.game.label}{[*cell.game.variables.shapes]}{cell.label}" for cell in experiment.cells
    )


def _basins_figure(drawing: Drawing, basins: Sequence[SampledBasin]) -> Figure:
    """Return a figure of discs proved to converge, each over the starts seen to do so.

    Each basin has a game and algorithm (`cell`), its disc, the panel's limits (`frame`), and an
    image that says which starts on a grid reached the disc's centre in simulation (`arrives`).
    """
    panels = Panels(drawing, len(basins), "Proved basins, and the true ones")
    for axes, (cell, centre, radius, frame, arrives) in zip(panels.axes, basins, strict=True):
        colours = ListedColormap(["white", _TRUE_BASIN_COLOUR])
        left, right, bottom, top = frame.ravel()
        extent = left, right, bottom, top
        axes.imshow(arrives, origin="lower", extent=extent, cmap=colours, vmin=0, vmax=1)
        axes.add_patch(Circle(tuple(centre), radius, **DISC_STYLE))
        axes.add_line(markers("o", "white", 2, centre[None]))
        axes.set(xlabel=cell.game.variables.name_of(0), ylabel=cell.game.variables.name_of(1))
        panels.set_panel_title(
            axes, f"{cell.game.label}, {cell.label}\nradius {numbers.format_exact(radius)}"
        )
    true_basin_entry = swatch(_TRUE_BASIN_COLOUR), "starts that were seen to converge there"
    panels.add_legend([disc_legend_entry(), true_basin_entry])
    return panels.figure


def _branches_figure(
    drawing: Drawing, experiment: VerifyExperiment, branches_by_panel: _BranchesByPanel
) -> Figure:
    """Return bifurcation diagrams: a panel of rest points for each game and algorithm.

    Each plots the first variable against the setting that was varied. A strip beneath has the
    modulus of the largest multiplier (an eigenvalue of the update's Jacobian), which passes 1 where
    stability is lost.
    """
    panels = Panels(drawing, len(branches_by_panel), "Rest points and their stability")
    varied = experiment.over
    assert varied
    first_game, _ = next(iter(branches_by_panel))
    variables = next(game.variables for game in experiment.games if game.label == first_game)
    panels.label_axes(varied.name.removeprefix("game."), variables.name_of(0))
    for axes, (game, algorithm) in zip(panels.axes, branches_by_panel, strict=True):
        multiplier_axes = panels.add_strip_beneath(axes, "multiplier")
        multiplier_axes.axhline(1, color="0.6", lw=0.5)
        for branch in branches_by_panel[game, algorithm]:
            _draw_branch(axes, multiplier_axes, branch)
        axes.margins(y=0.15)
        axes.set_xlim(varied.low, varied.high)
        bottom, top = multiplier_axes.get_ylim()
        multiplier_axes.set_ylim(max(bottom, 0), min(top, _MAX_MULTIPLIER_SHOWN))
        panels.set_panel_title(axes, f"{game}, {algorithm}")
    panels.add_legend(
        [
            (Line2D([], [], **_STABLE_STYLE), "stable"),
            (Line2D([], [], **_UNSTABLE_STYLE), "unstable"),
            (swatch(_PROVED_RANGE_COLOUR), "proved stable"),
        ]
    )
    return panels.figure


def _draw_branch(axes: Axes, multiplier_axes: Axes, branch: _Branch) -> None:
    """Draw a rest point's first variable against a setting, and its multiplier in a second panel.

    The multiplier is the spectral radius of the update's Jacobian. Both lines are dashed where the
    point is unstable, and the first is shaded where stability is proved.
    """
    x, y = branch.settings, branch.first_variable
    for is_stable, samples in itertools.groupby(range(len(x)), lambda i: branch.is_stable[i]):
        stretch = list(samples)
        style = _STABLE_STYLE if is_stable else _UNSTABLE_STYLE
        axes.plot(x[stretch], y[stretch], **style, gid="stable" if is_stable else "unstable")
        multiplier_axes.plot(x[stretch], branch.multipliers[stretch], **style)
    for interval in branch.proved_intervals:
        inside = (interval["from"] <= x) & (x <= interval["to"])
        _mark_proved_stretch(axes, x[inside], y[inside], interval["ends"])


def _mark_proved_stretch(axes: Axes, x: Floats, y: Floats, end_names: Sequence[str]) -> None:
    """Shade the stretch (x, y) of a curve of rest points that is proved stable, and name its ends.

    `end_names` says what happens at the stretch's first and last point, such as "flip" or "fold".
    An end with no known bifurcation is not marked.
    """
    axes.plot(x, y, color=_PROVED_RANGE_COLOUR, lw=7, solid_capstyle="butt", zorder=1)
    if not len(x):
        return
    for index, name in zip((0, -1), end_names, strict=True):
        if name in _ENDS_WITHOUT_BIFURCATION:
            continue
        axes.add_line(markers("o", "white", 4, np.array([[x[index], y[index]]])))
        # The first name goes above the branch and the last below, so that they cannot overlap.
        rise = 9 if index == 0 else -14
        axes.annotate(
            name,
            (x[index], y[index]),
            xytext=(0, rise),
            textcoords="offset points",
            ha="center",
            size="small",
        )
