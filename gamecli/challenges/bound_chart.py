"""The figure of a challenge's bounds: each bound, the bracket at each horizon and the worst run."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogFormatter

from gamecli.certificates.on_classes.bounds.measures import Measure
from gamecli.challenges.charts import LineStyle
from gamecli.challenges.verdict_tables import format_stored_bound, format_swept_settings
from gamecli.config.entries.challenge import BoundRequest
from gamecli.config.experiment import ChallengeExperiment
from gamecli.figures.drawing import PANELS_PER_PAGE, Drawing
from gamecli.figures.output import draw_figure_of_proofs
from gamecli.figures.parts.panels import Panels
from gamecli.json_types import JsonObject
from gamecli.results.folders.folder import Folder

_BOUND: LineStyle = {"color": "#0072B2", "ls": "-"}
_WORST_RUN: LineStyle = {"color": "black", "ls": ":"}
_UPPER: LineStyle = {"color": "#D55E00", "ls": "", "marker": "v", "ms": 6, "mfc": "white"}
_LOWER: LineStyle = {"color": "#D55E00", "ls": "", "marker": "^", "ms": 4}
_LEGEND = [
    (_BOUND, "proved for every k"),
    (_UPPER, "proved at this k"),
    (_LOWER, "attained at this k"),
    (_WORST_RUN, "on the worst game for the last k"),
]


def draw_bounds(
    entries: Sequence[JsonObject], experiment: ChallengeExperiment, folder: Folder
) -> None:
    """Write the figure `bounds`, with a panel for each case that has a worst case after N steps.

    Only as many cases are drawn as fit on one page. `entries` are the verdicts of `--json`.
    """
    shown = [e for e in entries if any(b["upper"] or b["lower"] for b in e["worst"])]
    shown = shown[:PANELS_PER_PAGE]
    if shown:
        text = "\n".join(map(_title, shown))
        draw_figure_of_proofs(
            "exponents",
            "bounds",
            text,
            experiment,
            folder,
            lambda drawing: _figure(drawing, shown, experiment.asked.bounds),
        )


def _title(entry: JsonObject) -> str:
    """Return a panel's title: the rule, any swept settings, the class and the bound."""
    rule_on_class = f"{entry['algorithm']} on {entry['class']}"
    parts = [rule_on_class, format_swept_settings(entry), format_stored_bound(entry)]
    return ", ".join(filter(None, parts))


def _figure(drawing: Drawing, entries: Sequence[JsonObject], request: BoundRequest) -> Figure:
    panels = Panels(drawing, len(entries), "The worst case on the class")
    for axes, entry in zip(panels.axes, entries, strict=True):
        _draw_panel(axes, entry)
        panels.set_panel_title(axes, _title(entry))
    quantity = "loss" if request.measure == Measure.LOSS else f"squared {request.measure}"
    panels.label_axes("steps k", f"{quantity} of the {request.of} iterate / R²")
    has_bound = any(entry["bound"] for entry in entries)
    legend = _LEGEND if has_bound else _LEGEND[1:]
    panels.add_legend([(Line2D([], [], **style), text) for style, text in legend])
    return panels.figure


def _draw_panel(axes: Axes, entry: JsonObject) -> None:
    """Draw one case on logarithmic axes. A value of 0 cannot be shown there, and is left out."""
    steps = np.array([bracket["steps"] for bracket in entry["worst"]])
    upper, lower = (
        np.array([bracket[end] or np.nan for bracket in entry["worst"]])
        for end in ("upper", "lower")
    )
    if bound := entry["bound"]:
        k = np.geomspace(1, max(steps.max(), 2), 50)
        axes.plot(k, bound["constant"] / (k + bound["shift"]) ** bound["power"], **_BOUND)
    if entry["worst_run"]:
        values = np.array([value or np.nan for value in entry["worst_run"]])
        axes.plot(np.arange(1, len(values) + 1), values, **_WORST_RUN)
    axes.vlines(steps, lower, upper, color=_UPPER["color"], lw=0.8)
    axes.plot(steps, upper, **_UPPER)
    axes.plot(steps, lower, **_LOWER)
    axes.set(xscale="log", yscale="log")
    axes.xaxis.set_major_formatter(LogFormatter())
    axes.xaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.4)))
    # Major and minor ticks get one length, so that their labels line up.
    axes.tick_params(axis="x", which="both", length=3, pad=3)
