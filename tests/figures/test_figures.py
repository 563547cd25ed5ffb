"""What figures hold: data, limits and labels."""

import itertools
import warnings
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from helpers import TEN, cli, cli_json, close, minmax, refusal, run, sweep, write
from matplotlib import font_manager
from matplotlib.colors import to_hex, to_rgb
from matplotlib.quiver import Quiver
from matplotlib.text import Text
from PIL import Image

import gamecli
from gamecli.algorithms import built_in
from gamecli.config.entries.figures import FigureOptions
from gamecli.figures import plan
from gamecli.figures.parts.fonts import fallback_fonts
from gamecli.figures.parts.style import OUTCOME_COLOURS, line_styles


def line(axes, label):
    return next(drawn for drawn in axes.lines if label in (drawn.get_label(), drawn.get_gid()))


def assert_tidy(figure):
    """No text leaves the figure, or overlaps other text."""
    figure.draw_without_rendering()
    texts = [*figure.texts, *(text for legend in figure.legends for text in legend.get_texts())]
    for axes in figure.axes:
        texts += [axes.title, axes.xaxis.label, axes.yaxis.label]
        for axis in (axes.xaxis, axes.yaxis):
            low, high = sorted(axis.get_view_interval())
            texts += [
                tick.label1 for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high
            ]
    boxes = [
        (t.get_text(), t.get_window_extent().padded(-0.5))
        for t in texts
        if t.get_visible() and t.get_text().strip()
    ]
    for text, box in boxes:
        assert figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1), text
    for (a, one), (b, other) in itertools.combinations(boxes, 2):
        assert not one.overlaps(other), (a, b)


def test_letchers_panels():
    results = gamecli.run("letcher-zero-sum")
    figure = gamecli.figure(results)
    assert figure.axes[0].get_gridspec().get_geometry() == (2, 5)
    assert len({(axes.get_xlim(), axes.get_ylim()) for axes in figure.axes}) == 1
    assert 1.2 < figure.axes[0].get_xlim()[1] < 1.5
    for axes, name, summary in zip(figure.axes, TEN, results.summary, strict=True):
        assert axes.get_title() == f"{name}\ncycle, period {summary['period']:.4g}"
        close(line(axes, name).get_xydata()[:-1], results.trajectories(name).points[0])
        close(line(axes, "start").get_xydata(), [summary["start"]])
        close(line(axes, "end").get_xydata(), [summary["final"]])
        close(line(axes, "maximum").get_xydata(), [[0, 0]])
    (arrows,) = (c for c in figure.axes[0].collections if c.get_gid() == "direction")
    assert (arrows.X * arrows.V - arrows.Y * arrows.U > 0).all()  # anticlockwise
    assert_tidy(figure)


@pytest.mark.parametrize("number", [1, 4, 8, 9, 11])
def test_a_path_that_leaves_does_not_flatten_the_picture(number):
    figure = gamecli.figure(gamecli.run(f"gupta-f{number}"))
    (left, right), (bottom, top) = figure.axes[0].get_xlim(), figure.axes[0].get_ylim()
    assert left < 5.5 < right and bottom < 5.5 < top and 2 < right - left < 120
    assert_tidy(figure)


def test_a_constant_field_has_uniform_arrows():
    axes = gamecli.figure(run(minmax("x + y"), iterations=50), background="field").axes[0]
    field = next(c for c in axes.collections if isinstance(c, Quiver))
    assert np.ptp(field.U) == np.ptp(field.V) == 0
    assert field.U[0] < 0 < field.V[0]


def test_choices_of_variables_algorithms_steps_and_limits():
    results = run("timescale_quadratic", ["gd", "eg", "omd"], iterations=50)
    options = {
        "variables": ["y2", "x1"],
        "algorithms": ["omd", "gd"],
        "skip": 20,
        "xlim": [-3, 4],
        "size": [5, 4],
    }
    figure = gamecli.figure(results, layout="overlay", **options)
    (axes,) = figure.axes
    close(
        line(axes, "omd").get_xydata()[:-1], results.trajectories("omd").points[0, 20:][:, [3, 0]]
    )
    assert (axes.get_xlabel(), axes.get_ylabel(), axes.get_xlim()) == ("y2", "x1", (-3, 4))
    assert "eg" not in [drawn.get_label() for drawn in axes.lines]
    assert figure.get_size_inches().tolist() == [5, 4]
    assert [a.get_title() for a in gamecli.figure(results).axes] == ["f", "norm(ξ)"]


def test_curves_have_the_mean_the_band_and_a_log_scale():
    results = run("quadratic", ["gd", "eg"], alpha=0.1, iterations=60, start={"normal": 21})
    (axes,) = gamecli.figure(results, quantity="distance", against="evaluations").axes
    radii = np.sort(np.linalg.norm(results.starts(), axis=1))
    close(line(axes, "gd").get_ydata(), radii.mean() * 0.8 ** np.arange(61))
    close(line(axes, "eg").get_xdata(), 2 * np.arange(61))
    band = axes.collections[0].get_paths()[0].vertices
    close(np.unique(band[band[:, 0] == 0, 1]), radii[[2, 18]])
    assert (axes.get_yscale(), axes.get_xlabel()) == ("log", "gradient evaluations")


def test_a_long_run_is_thinned_without_changing_its_shape():
    results = run("bilinear", "agd", alpha=0.05, iterations=300_000, start=[1, 0], patience=0)
    drawn = line(gamecli.figure(results).axes[0], "agd").get_xydata()
    middles = (drawn[1:] + drawn[:-1]) / 2
    assert len(drawn) < 100_000
    close(np.hypot(*middles[np.isfinite(middles[:, 0])].T), 1, 0.03)  # no chord cuts across
    losses = line(gamecli.figure(results, quantity="losses").axes[0], "agd").get_ydata()
    close(losses.max(), results.trajectories().points[0].prod(axis=1).max())


def test_paths_lie_on_the_surface():
    axes = gamecli.figure(run("f2", start=[1, 2], iterations=50), kind="surface").axes[0]
    x, y, height = (values[:-1] for values in line(axes, "gd").get_data_3d())
    close(height, 3 * x**2 + y**2 + 4 * x * y)


@pytest.mark.parametrize("options", [{}, {"layout": "overlay"}, {"kind": "curves"}])
@pytest.mark.parametrize("count", [1, 20])
def test_labels_never_overlap_or_clip(options, count):
    rules = (r for r in built_in().rules if "simplex" not in r.needs)
    names = [r.name for r in rules if r.name not in ("iterate", "momentum")][: count - 1]
    long = {
        "name": "momentum",
        "beta": 0.5,
        "label": "momentum with a label far longer than any panel is wide",
    }
    assert_tidy(
        gamecli.figure(
            run("f2", [long, *names], iterations=60, start=[1000, 2000], engine="numpy"), **options
        )
    )


def test_every_algorithm_keeps_a_style_of_its_own():
    rules = {rule.name: rule.name for rule in built_in().rules}
    styles = line_styles(rules | {"gd again": "gd", "mine": "mine"})
    assert len({tuple(style.values()) for style in styles.values()}) == len(styles)
    assert line_styles({"label": "sos"})["label"]["color"] == styles["sos"]["color"]


def test_a_basin_map_has_each_start_in_its_place():
    game = minmax("x^4/4 - x^2/2 + sqrt(3 - y)*0.001 - y^2")
    results = sweep(game, alpha=0.1, start={"grid": 10, "range": [[-0.9, 2.1], [0, 4]]})
    figure = gamecli.figure(results, kind="basins")
    (image,) = figure.axes[0].images
    close(image.get_extent(), [-0.9 - 1 / 6, 2.1 + 1 / 6, -2 / 9, 4 + 2 / 9])
    shade = 1 - image.get_array() / 255
    hues = shade / shade.max(axis=2, keepdims=True)  # paleness does not change these
    for place, colour in {
        (0, 0): OUTCOME_COLOURS["converged"],
        (0, 9): "#F0E442",
        (9, 0): OUTCOME_COLOURS["failed"],
    }.items():
        close(hues[place], (1 - np.array(to_rgb(colour))) / (1 - min(to_rgb(colour))), 0.02)
    assert_tidy(figure)


def test_shares_and_phase_diagrams():
    axes = {"c": [-1, 1, 3], "alpha": {"log": [0.009, 0.9], "count": 3}}
    results = sweep("quadratic", start={"normal": 5}, sweep=axes)
    figure = gamecli.figure(results)
    colours = [
        [to_hex(c).upper() == OUTCOME_COLOURS["converged"] for c in row]
        for row in figure.axes[0].collections[0].get_array()
    ]
    assert colours == [[False, True, True], [False, True, True], [False, True, False]]
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_yscale()) == ("c", "log")
    assert_tidy(figure)
    swapped = gamecli.figure(results, kind="phase", axes=["alpha", "c"], outcome="converged")
    close(swapped.axes[0].collections[0].get_array(), np.transpose(colours))

    figure = gamecli.figure(results, kind="shares", axes="alpha")
    assert figure.axes[2].get_title() == "gd\nc=3"
    close(line(figure.axes[2], "converged").get_xydata(), [[0.009, 1], [0.09, 1], [0.9, 0]])
    assert_tidy(figure)


def test_a_sweep_with_many_panels_loses_none():
    results = sweep("quadratic", iterations=5, sweep={"c": list(range(1, 36))})
    for layout in ("panels", "overlay"):
        drawings = plan(results, FigureOptions(kind="basins", layout=layout))
        assert [drawing.page for drawing in drawings] == [0, 1]


def test_the_scorecard_shows_pairs_that_do_not_apply():
    results = sweep(["quadratic", "polar_game"], ["gd", "sos"], scorecard=True, start={"normal": 4})
    figure = gamecli.figure(results)
    assert [text.get_text() for text in figure.axes[1].texts] == ["100%", "does not apply"]
    assert figure.axes[0].patches[0].get_width() == 1
    assert_tidy(figure)


def test_formats_styles_and_animations():
    config = {"game": "f2", "algorithm": "gd", "start": [1, 2], "iterations": 300}
    figures = [
        {"kind": "trajectories", "format": ["pdf", "svg"]},
        {"kind": "animation", "frames": 7},
        "curves",
        "curves",
    ]
    cli_json("run", write(config | {"figures": figures}), "--out", "out")
    names = ["trajectories.pdf", "trajectories.svg", "animation.gif", "curves.png", "curves-2.png"]
    assert [Path(path).name for path in cli_json("plot", "out")["figures"]] == names
    assert Path("out/trajectories.pdf").read_bytes().startswith(b"%PDF")
    with Image.open("out/animation.gif") as gif:
        assert gif.n_frames == 7

    style = write('figure.facecolor: "#ff0000"  # red\ntext.usetex: True\n', "mine.mplstyle")
    cli_json(
        "plot",
        "out",
        "--kind",
        "curves",
        "--style",
        style,
        "--size",
        "4x3",
        "--dpi",
        "50",
        "--out",
        "a/b.png",
    )
    with Image.open("a/b.png") as image:
        assert (image.size, image.getpixel((0, 0))[:3]) == ((200, 150), (255, 0, 0))
    figure = gamecli.figure(gamecli.load("out"), style=style)
    assert not any(text.get_usetex() for text in figure.findobj(Text))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--kind basins", "a run has no basins"),
        ("--kind surface", "min-max game"),
        ("--kind pie", "'trajectories'"),
        ("--background contours", "no losses"),
        ("--variables x,z", "unknown variable"),
        ("--algorithms eg", "unknown algorithm"),
        ("--skip 11", "10 steps"),
        ("--xlim 1,0", "low end"),
        ("--kind animation --frames 5000", "the limit is 300"),
        ("--size 60x60 --dpi 1200", "pixels"),
        ("--style nothing", "no file"),
        ("--out mine.png", "--force"),
        ("--kind animation --out film.png", "film.gif"),
    ],
)
def test_figures_that_cannot_be_drawn(flags, words):
    Path("mine.png").write_text("mine")
    assert words in refusal("plot", run("polar_game", iterations=10).directory, *flags.split())


@pytest.mark.parametrize("label", ["梯度下降法" * 40, "é" * 200, "W" * 200, "\U0010fffd"])
def test_any_label_is_drawn_or_refused_before_any_work(label):
    games = [{"name": "f1", "label": label}, "f2"]
    config = {"game": games, "algorithm": {"name": "gd", "label": label}, "iterations": 5}
    config = write(config | {"figures": [{"name": label}]})
    if fallback_fonts(label)[1]:
        assert "no installed font" in refusal("run", config)
        assert cli("run", config, "--set", "figures.format=svg").exit_code == 0
    else:
        assert cli("run", config).exit_code == 0


def test_a_font_is_found_for_what_the_usual_one_lacks(monkeypatch):
    bundled = font_manager.findSystemFonts([Path(matplotlib.get_data_path(), "fonts")])
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: bundled)
    figure = gamecli.figure(run({"name": "f1", "label": "𝒜"}, iterations=5))
    with warnings.catch_warnings(action="error"):
        figure.canvas.draw()


def test_an_empty_label_counts_as_absent():
    config = "game: {name: f1, label: }\nalgorithm: {name: gd, label: }\niterations: 5"
    (entry,) = cli_json("run", write(config))["runs"]
    assert (entry["game"], entry["algorithm"]) == ("f1", "gd")


@pytest.mark.parametrize("figure", ["{dpi: 1200}", "{kind: animation, dpi: 400, frames: 300}"])
def test_too_many_pixels_are_refused_before_any_work(figure):
    assert "pixels" in refusal("run", "letcher-market", "--set", f"figures=[{figure}]")
