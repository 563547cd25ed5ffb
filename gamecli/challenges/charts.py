"""The charts of a challenge: rates and proved ranges along one axis, or a map of verdicts."""

import itertools
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from gamecli.certificates.numbers import format_exact
from gamecli.certificates.on_classes.theorems import Conclusion
from gamecli.challenges.ranges import own_value
from gamecli.challenges.verdict_tables import format_swept_settings
from gamecli.config.entries.axes import Axis
from gamecli.config.entries.challenge import SettingInterval
from gamecli.config.experiment import ChallengeExperiment
from gamecli.figures.drawing import PANELS_PER_PAGE, Drawing
from gamecli.figures.output import draw_figure_of_proofs
from gamecli.figures.parts.grids import bin_edges, set_up_setting_axis
from gamecli.figures.parts.panels import Panels
from gamecli.json_types import JsonObject
from gamecli.numeric import Floats
from gamecli.results.folders.folder import Folder

# The keyword arguments of a matplotlib line, each of which has a type of its own.
LineStyle: TypeAlias = dict[str, Any]
# The stored verdicts of each panel, in the order of the sweep, under the panel's title.
_EntriesByPanel: TypeAlias = dict[str, list[JsonObject]]

# These go from dark to light, so that they differ in grey too.
_VERDICT_COLOURS: dict[str, str] = {
    Conclusion.PROVED: "#00805D",
    Conclusion.REFUTED: "#F08A3C",
    Conclusion.OPEN: "#DDDDDD",
}
# The curves of a chart of rates, under the keys of a stored verdict that they plot.
_CURVE_STYLES: dict[str, LineStyle] = {
    "rate": {"color": "#0072B2", "label": "proved rate"},
    "lower": {"color": "black", "ls": ":", "label": "attained on a linear game"},
}
_BEST_RATE_STYLE: LineStyle = {
    "marker": "*",
    "ms": 10,
    "ls": "",
    "color": "#E69F00",
    "mec": "black",
    "mew": 0.5,
}
_RANGE_STYLE: LineStyle = {
    "color": "#005C43",
    "lw": 3,
    "solid_capstyle": "butt",
    "label": "proved at every value",
}
# A curve with more points than this has no dot on each.
_MAX_DOTTED_POINTS = 30
# The space below a panel's lowest point, as a fraction of the height from there to the top.
_BOTTOM_MARGIN = 0.08


def draw_charts(
    entries: Sequence[JsonObject],
    boundaries: Sequence[JsonObject],
    experiment: ChallengeExperiment,
    folder: Folder,
) -> None:
    """Write the charts of a challenge's sweep and ranges into its folder, if they need drawing.

    `entries` are the stored verdicts, and `boundaries` the bisected changes of verdict. Two axes
    give a map of the verdicts, and one gives curves of the rates. Each pair of a rule and a class
    has a panel, for as many pairs as fit on one page. Ranges of any other setting than the one axis
    get a chart of their own.
    """
    sweep_axes, over = experiment.axes, experiment.asked.over
    all_panels = {title: list(group) for title, group in itertools.groupby(entries, _panel_title)}
    panels = dict(itertools.islice(all_panels.items(), PANELS_PER_PAGE))
    names = [axis.name for axis in sweep_axes] + ([over.name] if over else [])

    def draw(layout: str, stem: str, chart: Callable[[Drawing], Figure]) -> None:
        draw_figure_of_proofs(layout, stem, "\n".join([*panels, *names]), experiment, folder, chart)

    swept = [axis.setting for axis in sweep_axes]
    has_ranges = over is not None and swept == [over.setting] and not experiment.asked.design
    if len(sweep_axes) == 2:
        draw("phase", "map", lambda drawing: _verdict_map(drawing, panels, sweep_axes))
    elif sweep_axes:
        draw(
            "exponents",
            "rates",
            lambda drawing: _rates_chart(drawing, panels, boundaries, sweep_axes[0], has_ranges),
        )
    if over and not has_ranges:
        values = [own_value(cell, over.setting) for cell in experiment.cells]
        cases = list(zip(entries, values, strict=True))[:PANELS_PER_PAGE]
        stem = "ranges" if sweep_axes else "rates"
        draw("exponents", stem, lambda drawing: _ranges_chart(drawing, cases, over))


def _panel_title(entry: JsonObject) -> str:
    """Return the title of the panel for a stored verdict or boundary, such as "gd on monotone"."""
    return f"{entry['algorithm']} on {entry['class']}"


def _verdict_legend(
    entries_by_panel: _EntriesByPanel, opacity: float = 1
) -> list[tuple[Artist, str]]:
    """Return a legend's coloured patch and label for each verdict that occurs in any panel."""
    verdicts = {entry["verdict"] for entries in entries_by_panel.values() for entry in entries}
    return [
        (Patch(color=colour, alpha=opacity, lw=0), verdict)
        for verdict, colour in _VERDICT_COLOURS.items()
        if verdict in verdicts
    ]


def _verdict_map(
    drawing: Drawing, entries_by_panel: _EntriesByPanel, sweep_axes: Sequence[Axis]
) -> Figure:
    """Return a figure that colours each point of a sweep over two axes by its verdict.

    Each pair of a rule and a class has a panel. In its entries the second axis varies fastest.
    """
    x_axis, y_axis = sweep_axes
    panels = Panels(
        drawing, len(entries_by_panel), "Convergence on the whole class", share_ticks=True
    )
    for axes, (title, entries) in zip(panels.axes, entries_by_panel.items(), strict=True):
        x, x_order = set_up_setting_axis(axes, "x", x_axis.values)
        y, y_order = set_up_setting_axis(axes, "y", y_axis.values)
        colours = [to_rgb(_VERDICT_COLOURS[entry["verdict"]]) for entry in entries]
        sorted_colours = np.reshape(colours, (len(x), len(y), 3))[np.ix_(x_order, y_order)]
        x_edges = bin_edges(x, axes.get_xscale())
        y_edges = bin_edges(y, axes.get_yscale())
        axes.pcolormesh(x_edges, y_edges, sorted_colours.swapaxes(0, 1), rasterized=True)
        axes.set(box_aspect=1)
        panels.set_panel_title(axes, title)
    panels.label_axes(x_axis.name, y_axis.name)
    panels.add_legend(_verdict_legend(entries_by_panel))
    return panels.figure


def _rates_chart(
    drawing: Drawing,
    entries_by_panel: _EntriesByPanel,
    boundaries: Sequence[JsonObject],
    sweep_axis: Axis,
    has_ranges: bool,
) -> Figure:
    """Return a figure of the proved rate, and of the lower bound on it, along a sweep's one axis.

    A rate is the factor by which the error shrinks at each step. The lower bound is a factor that
    some game attains, so the rule is no faster on the class. Each pair of a rule and a class has a
    panel. Its background is shaded by verdict, which changes at the `boundaries` that bisection
    found. The best proved rate is starred, and stated in the panel's title. With `has_ranges`,
    a bar at the foot marks each proved range.
    """
    panels = Panels(drawing, len(entries_by_panel), "The worst factor a step, on the whole class")
    lines_by_label: dict[str, Line2D] = {}
    for axes, (title, unsorted_entries) in zip(panels.axes, entries_by_panel.items(), strict=True):
        x, order = set_up_setting_axis(axes, "x", sweep_axis.values)
        entries = [unsorted_entries[i] for i in order]
        panel_boundaries = [boundary for boundary in boundaries if _panel_title(boundary) == title]
        _shade_by_verdict(axes, x, entries, panel_boundaries)
        axes.axhline(1, color="0.6", lw=0.5)

        # A missing rate or lower bound is None, which becomes NaN.
        curves = {key: np.array([entry[key] for entry in entries], float) for key in _CURVE_STYLES}
        for key, style in _CURVE_STYLES.items():
            if not np.isnan(curves[key]).all():
                lines_by_label[style["label"]] = _plot_broken_at_one(axes, x, curves[key], style)

        rates = curves["rate"]
        if not np.isnan(rates).all():
            best = int(np.nanargmin(rates))
            axes.plot(x[best], rates[best], gid="best", clip_on=False, **_BEST_RATE_STYLE)
            lines_by_label["best proved"] = Line2D([], [], **_BEST_RATE_STYLE)
            best_setting = sweep_axis.values[order[best]]
            title += f"\nbest: {format_exact(rates[best])} at {sweep_axis.name} = {best_setting}"
            _zoom_to_rates(axes, rates[best], np.nanmin(list(curves.values())))
        axes.margins(x=0)
        if has_ranges and entries[0]["ranges"]:
            _mark_ranges(axes, entries[0])
            lines_by_label[_RANGE_STYLE["label"]] = Line2D([], [], **_RANGE_STYLE)
        panels.set_panel_title(axes, title)
    panels.label_axes(sweep_axis.name, "factor")
    line_legend = [(line, label) for label, line in lines_by_label.items()]
    panels.add_legend([*line_legend, *_verdict_legend(entries_by_panel, opacity=0.3)])
    return panels.figure


def _ranges_chart(
    drawing: Drawing, cases: list[tuple[JsonObject, float | None]], over: SettingInterval
) -> Figure:
    """Return a figure of each case's proved ranges, and of its rates at its own value.

    A case is a stored verdict, with the value that its config gives to the varied number, if any.
    """
    panels = Panels(drawing, len(cases), "The worst factor a step, on the whole class")
    lines_by_label = {_RANGE_STYLE["label"]: Line2D([], [], **_RANGE_STYLE)}
    for axes, (entry, value) in zip(panels.axes, cases, strict=True):
        axes.axhline(1, color="0.6", lw=0.5)
        value = entry["settings"].get(over.name, value)
        for key, marker in [("rate", "o"), ("lower", "x")]:
            if isinstance(value, int | float) and entry[key] is not None:
                style: LineStyle = _CURVE_STYLES[key] | {"marker": marker, "ls": ""}
                (lines_by_label[style["label"]],) = axes.plot(value, entry[key], **style)
        axes.margins(y=2 * _BOTTOM_MARGIN)
        axes.set_xlim(float(over.low), float(over.high))
        _mark_ranges(axes, entry)
        for found in entry["ranges"] or ():
            axes.axvspan(
                *_ends_of(found), color=_VERDICT_COLOURS[Conclusion.PROVED], alpha=0.2, lw=0
            )
        title = "\n".join(filter(None, [_panel_title(entry), format_swept_settings(entry)]))
        panels.set_panel_title(axes, title)
    panels.label_axes(over.name, "factor")
    panels.add_legend([(line, label) for label, line in lines_by_label.items()])
    return panels.figure


def _mark_ranges(axes: Axes, entry: JsonObject) -> None:
    """Draw a bar at a panel's foot for each of a verdict's ranges, and keep its limits."""
    axes.set_xlim(axes.get_xlim())
    for found in entry["ranges"] or ():
        axes.plot(
            _ends_of(found), [0.02, 0.02], transform=axes.get_xaxis_transform(), **_RANGE_STYLE
        )


def _ends_of(found: JsonObject) -> tuple[float, float]:
    """Return the ends of a stored range, which may be fractions as text."""
    return float(Fraction(found["from"])), float(Fraction(found["to"]))


def _shade_by_verdict(
    axes: Axes, x: Floats, entries: list[JsonObject], boundaries: list[JsonObject]
) -> None:
    """Shade a panel's background between each two neighbouring decided values of a setting.

    `entries` has the stored verdict at each position in `x`. Each of the `boundaries` adds the
    values at which a bisection last proved and last refuted. A band has the colour of its ends'
    verdict if they agree, and that of "open" if they do not.
    """
    points = [(position, entry["verdict"]) for position, entry in zip(x, entries, strict=True)]
    for boundary in boundaries:
        for verdict in (Conclusion.PROVED, Conclusion.REFUTED):
            if boundary[verdict] is not None:
                points.append((boundary[verdict], verdict))
    for (left, left_verdict), (right, right_verdict) in itertools.pairwise(sorted(points)):
        band_verdict = left_verdict if left_verdict == right_verdict else Conclusion.OPEN
        axes.axvspan(left, right, color=_VERDICT_COLOURS[band_verdict], alpha=0.2, lw=0)


def _plot_broken_at_one(axes: Axes, x: Floats, rates: Floats, style: LineStyle) -> Line2D:
    """Plot rates of convergence against x, with a gap wherever they cross 1, and return the line.

    A straight segment would cross 1 in the wrong place, and so misplace the limit of convergence.
    """
    crossings = np.flatnonzero(np.diff(rates > 1)) + 1
    x_with_gaps, rates_with_gaps = np.insert(np.array([x, rates]), crossings, np.nan, axis=1)
    marker = "." if len(x) <= _MAX_DOTTED_POINTS else ""
    (line,) = axes.plot(x_with_gaps, rates_with_gaps, marker=marker, **style)
    return line


def _zoom_to_rates(axes: Axes, best_rate: float, lowest_point: float) -> None:
    """Set a panel's vertical limits so that large factors of divergence do not flatten its rates.

    The top is no further above 1 than the best proved rate is below 1, and the bottom is a little
    under the lowest point that is plotted.
    """
    top = min(axes.get_ylim()[1], 2 - best_rate)
    axes.set_ylim(lowest_point - _BOTTOM_MARGIN * (top - lowest_point), top)
