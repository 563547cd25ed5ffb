"""Figures fit a journal's column, set mathematics on request, and go into the caller's axes."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from figure_checks import assert_tidy, line_named
from helpers import HENON, cli, minmax, refusal, run, sweep, write
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import gamecli
from gamecli.figures.parts.layout import grid_layout

COLUMN = 3.25
RULES = ["gd", "eg", "omd"]
ROCK_PAPER_SCISSORS = {
    "players": ["p"],
    "shapes": {"p": 3},
    "data": {"A": [[0, -1, 2], [2, 0, -1], [-1, 2, 0]]},
    "field": ["-A @ p"],
    "simplex": True,
}


def short_runs(algorithm=RULES):
    return run("f3", algorithm, alpha=0.05, iterations=200, patience=0, start=[5.5, 5.5])


def short_sweep(game="f3", algorithm=RULES, **config):
    return sweep(game, algorithm, iterations=200, patience=1, **config)


def henon_sweep():
    axis = {"game.a": [0.2, 0.6, 1, 1.4]}
    return short_sweep(HENON, "iterate", start=[0, 0], sweep=axis, lyapunov=True)


def replicator_run():
    return run(ROCK_PAPER_SCISSORS, "replicator", iterations=50, patience=0, start=[0.8, 0.1, 0.1])


RESULTS_FOR_KIND = {
    "trajectories": short_runs,
    "curves": short_runs,
    "series": short_runs,
    "section": short_runs,
    "simplex": replicator_run,
    "basins": lambda: short_sweep(start={"grid": 6, "range": [-2, 2]}),
    "shares": lambda: short_sweep(sweep={"alpha": [0.01, 0.1, 1]}),
    "phase": lambda: short_sweep(algorithm="co", sweep={"alpha": [0.01, 1], "gamma": [0.1, 1]}),
    "orbit": henon_sweep,
    "exponents": henon_sweep,
    "scorecard": lambda: short_sweep(["f1", "f2"], scorecard=True),
}


@pytest.mark.parametrize("kind", RESULTS_FOR_KIND)
def test_a_figure_can_be_read_in_a_column(kind):
    figure = gamecli.figure(RESULTS_FOR_KIND[kind](), kind=kind, width=COLUMN)
    assert_tidy(figure)
    assert figure.get_figwidth() == COLUMN
    assert figure.get_figheight() < 9
    assert min(text.get_fontsize() for text in figure.findobj(Text) if text.get_text()) >= 7


def test_the_lines_of_one_panel_differ_without_their_colours():
    rules = ["gd", "agd", "eg", "omd", "sga", "co", "cgd", "la", "lola", "sos"]
    (legend,) = gamecli.figure(short_runs(rules), kind="curves").legends
    assert len({str(line._unscaled_dash_pattern) for line in legend.get_lines()}) == len(rules)


@pytest.mark.parametrize(
    ("command", "config", "stem"),
    [
        ("challenge", {"classes": "cocoercive", "sweep": {"alpha": [0.5, 1]}}, "rates"),
        ("verify", {"game": minmax("x^2 - y^2 - x^4")}, "proved-basins"),
    ],
)
def test_figures_of_stored_proofs_are_drawn_again_for_print(command, config, stem):
    arguments = [command, write(config | {"algorithm": "gd"}), "--out", "out"]
    cli(*arguments)
    cli(*arguments, "--set", "figures={width: 3.25, dpi: 200, format: [png, pdf]}")
    with Image.open(f"out/{stem}.png") as image:
        assert image.width == 650
    assert Path(f"out/{stem}.pdf").exists()


@pytest.mark.parametrize("math", [False, True])
def test_a_label_is_mathematics_only_on_request(math):
    results = short_runs({"name": "gd", "label": r"$\alpha$ at 5$"})
    gamecli.figure(results, math=math).savefig("figure.svg")
    drawn = "".join(re.findall(r">([^<]*)</(?:text|tspan)>", Path("figure.svg").read_text()))
    assert (r"$\alpha$ at 5$" in drawn) == (not math)
    assert ("\N{GREEK SMALL LETTER ALPHA}" in drawn) == math


@pytest.mark.parametrize("formula", [r"$\input{notes.txt}$", r"$\frac{1}$", r"$\write18{ls}$"])
def test_mathematics_that_cannot_be_set_is_refused_before_any_work(formula):
    figures = [{"title": formula, "math": True}]
    config = write({"game": "f1", "algorithm": "gd", "figures": figures})
    assert "not mathematics" in refusal("run", config, "--out", "out")
    assert not Path("out").exists()


def test_the_arrows_of_a_portrait_follow_the_replicator_equation():
    (axes,) = gamecli.figure(replicator_run(), kind="simplex").axes
    (arrows,) = axes.collections
    corners = axes.patches[0].get_xy()[:3]
    payoffs = np.array(ROCK_PAPER_SCISSORS["data"]["A"])
    assert len(arrows.X) > 50
    for x, y, *arrow in zip(arrows.X, arrows.Y, arrows.U, arrows.V, strict=True):
        p = np.linalg.solve(np.vstack([corners.T, np.ones(3)]), [x, y, 1])
        velocity = (p * (payoffs @ p - p @ payoffs @ p)) @ corners
        assert arrow / np.hypot(*arrow) == pytest.approx(velocity / np.hypot(*velocity), abs=1e-9)


def test_a_figure_is_drawn_into_the_callers_axes_alone():
    results, mine = short_runs(), Figure()
    left, right = mine.subplots(1, 2)
    assert gamecli.figure(results, ax=right, layout="overlay", algorithms="eg") is mine
    assert not left.lines and mine.axes == [left, right]
    assert line_named(right, "eg").get_xydata()[0] == pytest.approx([5.5, 5.5])
    with pytest.raises(gamecli.InputError, match="has 3 panels, and `ax` has 2"):
        gamecli.figure(results, ax=[left, right])


def test_any_iterable_of_axes_is_taken_and_anything_else_is_refused():
    results = short_runs(["gd", "eg"])
    figure = Figure()
    by_name = figure.subplot_mosaic("ab")
    assert gamecli.figure(results, ax=by_name.values()) is figure
    for wrong in ([], figure):
        with pytest.raises(gamecli.InputError, match="`ax`"):
            gamecli.figure(results, ax=wrong)


def test_an_escaped_dollar_is_no_formula():
    figure = gamecli.figure(short_runs(["gd"]), math=True, title=r"\$5 or \$6 for $\alpha$ or $7")
    assert figure.get_suptitle() == r"\$5 or \$6 for $\alpha$ or \$7"


@pytest.mark.parametrize("options", ["{math: true}", "{style: nope}"])
def test_a_challenge_refuses_bad_options_for_its_figures_before_any_work(options):
    config = {"algorithm": {"name": "gd", "label": r"$\foo$"}, "classes": ["monotone"]}
    write("c.json", json.dumps(config))
    assert cli("challenge", "c.json", "--set", f"figures={options}", "--out", "out").exit_code == 2
    assert not Path("out").exists()


def test_two_rules_with_one_usual_colour_are_told_apart():
    (axes,) = gamecli.figure(short_runs(["eg", "adam"]), kind="curves", quantity="norm").axes
    assert line_named(axes, "eg").get_color() != line_named(axes, "adam").get_color()


def test_a_tall_figure_takes_a_column_back_but_never_more_than_it_had():
    ten_panels = grid_layout(10, (2.3, 2.7)).fitted_to(COLUMN)
    assert ten_panels.columns == 3 and ten_panels.size[1] <= 9
    assert grid_layout(1, (2.3, 2.7)).fitted_to(12).columns == 1
    assert grid_layout(40, (1.5, 1.65), columns=5).fitted_to(7).columns == 5
