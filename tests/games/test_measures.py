import numpy as np
import pytest
from helpers import cli_json, close, fate, minmax, refusal, run, write

import gamecli
from gamecli.outcomes.rates import fit_convergence_rate

k = np.arange(2001.0)
NOISE = np.random.default_rng(0).uniform(0.5, 1.5, len(k))


@pytest.mark.parametrize(
    ("values", "kind", "value"),
    [
        (0.99**k, "linear", 0.99),
        (1.01**k, "linear", 1.01),
        (0.9**k + 1e-16 * NOISE, "linear", 0.9),
        (0.5**k, "linear", 0.5),
        (0.99**k + 1e-4 * 0.995**k / 1e9, "linear", 0.99),
        (0.98**k + 0.995**k, "linear", 0.995),
        (1 / (k + 1), "power", -1),
        (abs(np.cos(k / 70)) / (k + 1), "power", -1),
        ((2 + np.sin(k)) / np.sqrt(k + 5), "power", -0.5),
    ],
)
def test_rates(values, kind, value):
    assert fit_convergence_rate(values) == {
        "kind": kind,
        "value": pytest.approx(value, rel=0.02 if kind == "power" else 1e-4),
    }


@pytest.mark.parametrize(
    "values",
    [
        NOISE,
        0 * k,
        0 * k + 3,
        2 + np.sin(k / 100),
        0.9**k + 1e-3 * NOISE,
        0.5 ** k[:5],
        -(0.99**k),
        np.exp(-((k / 500) ** 3)),
    ],
)
def test_what_follows_no_law_has_no_rate(values):
    assert fit_convergence_rate(values) is None


def test_extragradients_rate_on_a_bilinear_game():
    game = minmax("x*y", solution={"x": 0, "y": 0})
    found = fate(game, "eg", alpha=0.5, start=[3, 4], iterations=99, measures=["distance"])
    factor = (1 - 0.5**2 + 0.5**4) ** 0.5
    final, rate = pytest.approx(5 * factor**99), {"kind": "linear", "value": pytest.approx(factor)}
    assert found["measures"] == {"distance": {"final": final, "best": final, "rate": rate}}


@pytest.mark.parametrize(
    ("game", "start", "gap"),
    [
        ({"payoffs": [[[3, 0], [5, 1]], [[3, 5], [0, 1]]]}, [1, 0, 0.5, 0.5], 1.5 + 1),
        (minmax("x*y", bounds={"x": [-1, 2], "y": [-1, 1]}), [1.5, -0.5], 1.5 + 1),
        (
            minmax(
                "x @ y",
                shapes={"x": 2, "y": 2},
                constraints={"x": {"ball": 2}, "y": {"l1_ball": 9}},
            ),
            [1, -1.5, 3, 4],
            9 * 1.5 + 2 * 5,
        ),
    ],
)
def test_gaps_by_hand(game, start, gap):
    close(fate(game, start=start, iterations=0, measures="gap")["measures"]["gap"]["final"], gap)


@pytest.mark.parametrize(
    ("game", "measure", "words"),
    [
        (minmax("x*y"), "gap", "cannot be computed"),
        (minmax("x*y + x^2", bounds={"x": [0, 1], "y": [0, 1]}), "gap", "not linear"),
        (minmax("x*y + abs(x)", bounds={"x": [-1, 1], "y": [0, 1]}), "gap", "not linear"),
        (minmax("x*y + floor(y)", bounds={"x": [0, 1], "y": [0, 2]}), "gap", "not linear"),
        (minmax("x*y", ball=1), "gap", "no bounded set of its own"),
        (minmax("x*y"), "distance", "needs a `solution`"),
        (minmax("x*y"), "residul", "residual"),
        (minmax("x*y"), ["residual", "residual"], "taken"),
        (minmax("x*y"), {"name": "both", "formula": "join(x, y)"}, "a measure is a scalar"),
    ],
)
def test_what_cannot_be_measured(game, measure, words):
    assert words in refusal("run", write({"game": game, "algorithm": "gd", "measures": measure}))


@pytest.mark.parametrize("algorithm", ["gd", "keswani", {"name": "gd", "alpha": 1e5}])
def test_measures_follow_the_record_however_thin(algorithm):
    config = {"iterations": 300, "alpha": 0.05, "start": {"normal": 3}}
    config["measures"] = {"name": "height", "formula": "y", "best": "max"}
    whole, thin = (run("f1", algorithm, record_every=n, **config) for n in (1, 7))
    heights = whole.trajectories().points[..., 1]
    np.testing.assert_array_equal(thin.trajectories().measures["height"], heights)
    assert [row["measures"]["height"]["best"] for row in thin.summary] == list(
        np.nanmax(heights, 1)
    )


def test_curves_of_measures_and_a_figure_of_samples():
    results = run("mixture_gan", iterations=8, patience=0, measures={"name": "$c$", "formula": "c"})
    (line,) = gamecli.figure(results, quantity="$c$").axes[0].lines
    close(line.get_ydata(), results.trajectories().points[0, :, -1])
    (smooth,) = gamecli.figure(results, quantity="$c$", smooth=2).axes[0].lines
    close(smooth.get_ydata()[1:], (line.get_ydata()[1:] + line.get_ydata()[:-1]) / 2)
    panels = gamecli.figure(results, kind="samples", of="W3", beside="real").axes
    assert [axes.get_title() for axes in panels] == [
        "gd, step 0",
        *(f"step {n}" for n in (2, 4, 6, 8)),
    ]
    part = results.games["mixture_gan"].variables.parts["W3"]
    close(panels[-1].collections[1].get_offsets().ravel(), results.summary[0]["final"][part])
    assert "rows of two numbers" in refusal(
        "plot", results.directory, "--kind", "samples", "--of", "v"
    )
    assert "'gap'" in refusal("plot", results.directory, "--quantity", "gap")
    assert cli_json("plot", results.directory, "--variables", "W1[0, 1],c")["figures"]
