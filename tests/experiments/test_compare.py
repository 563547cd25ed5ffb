import csv
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import cli, cli_json, close, fail_once_saved, minmax, refusal, run, sweep, write

import gamecli
from gamecli.experiments.trials import Trials

pytestmark = pytest.mark.filterwarnings("ignore::gamecli.errors.Notice")

BOWL = minmax("x^2/2 - 9*y^2/2", solution={"x": 0, "y": 0})  # gd is best at 2/(1 + 9)
RATES = {"alpha": {"linear": [0.02, 0.3], "count": 15}}


def compare(game=BOWL, algorithm="gd", out="out", start=(1, 1), more=(), **asked):
    config = {"game": game, "algorithm": algorithm, "start": start, "compare": asked, **dict(more)}
    return gamecli.compare(config, out=out, force=True)


def test_the_best_rate_of_gd_and_its_row_by_hand():
    (row,) = compare(by="distance", target=1e-6, budget=100, tune=RATES).summary
    needed = int(np.ceil(np.log(1e-6 / 2**0.5) / np.log(0.8)))
    assert (row["settings"], row["evaluations"], row["at_edge"]) == ({"alpha": 0.2}, needed, False)
    assert (row["runs"], row["reached"], row["products"]) == (1, 1, 0)
    assert row["final"] == pytest.approx(2**0.5 * 0.8**100)
    assert row["rate"] == {"kind": "linear", "value": pytest.approx(0.8)}
    (row,) = compare(by="distance", target=1e-60, budget=100, tune=RATES).summary
    assert (row["settings"], row["evaluations"]) == ({"alpha": 0.2}, None)


def test_a_crossing_on_the_way_to_divergence_is_no_win():
    """At the rate 1, x is 0 at once, while y grows eightfold at each step from almost nothing."""
    asked = {"by": "distance", "target": 1e-3, "budget": 100, "start": (1, 1e-9)}
    (row,) = compare(tune={"alpha": [0.2, 1]}, **asked).summary
    assert (row["settings"], row["evaluations"]) == ({"alpha": 0.2}, 31)
    (row,) = compare(tune={"alpha": [1]}, **asked).summary
    assert (row["evaluations"], row["reached"]) == (None, 0)


def test_an_edge_and_axes_that_a_rule_does_not_use():
    game = {"payoffs": {"zero_sum": [[1, -1], [-1, 2]]}}
    tune = {"alpha": [0.001, 0.01], "ratio": [0.5, 1, 2], "plus": [True, False]}
    config = {
        "game": game,
        "algorithm": ["mirror_prox", "regret_matching"],
        "start": [0.9, 0.1] * 2,
    }
    result = cli("compare", write(config | {"compare": {"by": "gap", "budget": 20, "tune": tune}}))
    assert "'ratio'" in result.stderr
    del tune["ratio"]
    path = write(config | {"compare": {"by": "gap", "budget": 20, "tune": tune}})
    assert "mirror_prox on custom is best at alpha=0.0" in cli("compare", path).stderr
    rows = cli_json("compare", path)["rows"]
    assert [(list(row["settings"]), row["at_edge"]) for row in rows] == [
        (["alpha"], True),
        (["plus"], False),
    ]


@pytest.mark.parametrize(
    "algorithm",
    ["gd", "eg", "past_eg", "agd", "unrolled", {"name": "fbf", "line_search": True, "alpha": 1}],
)
def test_each_rule_stops_at_the_last_iterate_that_the_budget_pays_for(algorithm):
    config = {"alpha": 0.05, "measures": "distance"}
    paths = run(BOWL, algorithm, start=[1, 1], iterations=70, patience=0, **config).trajectories()
    spent, values = paths.evaluations[0], paths.measures["distance"][0]
    (row,) = compare(BOWL, algorithm, by="distance", budget=61, target=0.8, more=config).summary
    assert row["final"] == values[spent <= 61][-1]
    assert row["evaluations"] == spent[values <= 0.8][0]


def test_products_with_h():
    rules = ["gd", "co", "sga", "lss", "proximal_point", {"name": "unrolled", "steps": 3}]
    rows = compare(minmax("x*y + x^2 - y^2"), rules, budget=10).summary
    assert [row["products"] for row in rows] == [0, 10, 20, 30, None, 15]


def test_the_report_uses_seeds_that_tuning_did_not_see():
    noisy, start = {"name": "gd", "noise": 1}, {"normal": 2}
    results = compare(
        BOWL, noisy, start=start, budget=30, seeds=3, tune={"alpha": [0.05, 0.1, 0.15]}
    )

    def median(alpha, seeds):
        config = {
            "alpha": alpha,
            "iterations": 30,
            "start": start,
            "measures": "residual",
            "patience": 0,
        }
        rows = (row for seed in seeds for row in run(BOWL, noisy, seed=seed, **config).summary)
        return np.median([row["measures"]["residual"]["final"] for row in rows])

    (row,) = results.summary
    close(row["final"], median(row["settings"]["alpha"], range(3)))
    tried = csv.DictReader(Path("out/summary.csv").read_text().splitlines())
    close(
        [float(own["final"]) for own in tried], [median(a, range(3, 6)) for a in (0.05, 0.1, 0.15)]
    )
    assert compare(BOWL, noisy, budget=3).summary[0]["runs"] == 5


def test_every_rule_gets_the_same_samples():
    config = {"alpha": 1, "start": [0, 0], "patience": 0}
    gd = run(minmax("0*x*y"), {"name": "gd", "noise": 1}, iterations=4, **config).trajectories()
    eg = run(minmax("0*x*y"), {"name": "eg", "noise": 1}, iterations=2, **config).trajectories()
    close(np.diff(eg.points[0], axis=0), np.diff(gd.points[0], axis=0)[1::2])


def test_a_run_that_breaks_off_never_wins_and_higher_may_be_better():
    game = {"players": ["x"], "losses": ["x - log(x)"]}
    (row,) = compare(game, start=[3], budget=20, tune={"alpha": [9, 0.01]}).summary
    assert row["settings"] == {"alpha": 0.01}
    assert compare(game, start=[3], budget=20, more={"alpha": 9}).summary[0]["final"] is None
    more = {"measures": {"name": "closeness", "formula": "-abs(x)", "best": "max"}}
    (row,) = compare(
        by="closeness", target=-0.3, budget=9, tune={"alpha": [0.1, 0.5]}, more=more
    ).summary
    assert (row["settings"], row["evaluations"], row["final"]) == ({"alpha": 0.5}, 2, -(0.5**9))


def test_labels_stay_text_in_the_tables():
    label = r"=[a_b] 50% & \input{x} | *$y$* <b>"
    results = compare(BOWL, {"name": "gd", "label": label}, budget=5)
    tex = Path("out/table.tex").read_text()
    assert (
        r"={[}a\_b] 50\% \& \textbackslash{}input\{x\} \textbar{} {*}\$y\${*} \textless{}b" in tex
    )
    row = Path("out/table.md").read_text().splitlines()[2]
    assert len(re.findall(r"(?<!\\)\|", row)) == 4
    assert "<b>" not in row + results._repr_html_()
    assert (
        next(csv.DictReader(Path("out/table.csv").read_text().splitlines()))["algorithm"]
        == f"'{label}"
    )


def test_it_resumes_and_keeps_an_edited_table(monkeypatch):
    config = {"game": BOWL, "algorithm": ["gd", "eg"], "compare": {"budget": 50, "tune": RATES}}
    whole, real, calls = gamecli.compare(config, out="whole").summary, Trials.__call__, []

    def second_fails(trials, monitor):
        calls.append(len(trials.starts))
        if len(calls) == 2:
            fail_once_saved("out")
        return real(trials, monitor)

    monkeypatch.setattr(Trials, "__call__", second_fails)
    with pytest.raises(MemoryError):
        gamecli.compare(config, out="out", jobs=1)
    assert gamecli.compare(config, out="out", jobs=1).summary == whole
    assert calls == [75, 75, 75, 5, 5]
    Path("out/table.tex").write_text("mine")
    gamecli.compare(config, out="out")
    assert Path("out/earlier-1/table.tex").read_text() == "mine"


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"by": "residul"}, "residual"),
        ({"tune": {"c": [1, 2]}}, "only an algorithm's own settings"),
        ({"tune": {"seed": [1, 2]}}, "only an algorithm's own settings"),
        ({"budget": 0}, "compare.budget"),
        ({"seeds": 20_000}, "the limit is 10,000"),
    ],
)
def test_mistakes(asked, words):
    game = minmax("c*x*y", parameters={"c": 1})
    assert words in refusal("compare", write({"game": game, "algorithm": "gd", "compare": asked}))


def test_curves_for_print():
    results = compare(
        minmax("x*y"), ["eag", "gd"], start={"normal": 3}, budget=4000, more={"alpha": 0.125}
    )
    (axes,) = gamecli.figure(results, algorithms=["eag"], slopes=-1).axes
    curve, guide = axes.lines
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    close(np.diff(np.log(guide.get_ydata())) / np.diff(np.log(guide.get_xdata())), -1)
    assert curve.get_ydata()[-1] == results.summary[0]["final"]
    assert list(curve.get_xdata()[:4]) == [0, 2, 4, 6]
    band = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert axes.get_ylim()[0] <= band.min() < band.max() <= axes.get_ylim()[1]
    for line in gamecli.figure(results, best=True).axes[0].lines:
        assert (np.diff(line.get_ydata()) <= 0).all()


def test_seed_and_iterations_as_axes():
    axes = {"seed": [3, 4], "iterations": {"log": [10, 100], "count": 3}}
    game, start = minmax("(x^2 - 1)^2 - y^2"), {"normal": 40}
    results = sweep(game, alpha=0.02, start=start, sweep=axes, patience=2000)
    assert results.axes["iterations"] == [10, 32, 100]
    for number, seed in ((0, 3), (3, 4)):
        alone = sweep(game, alpha=0.02, start=start, seed=seed, iterations=10, patience=2000)
        assert results.summary[number]["attractors"] == alone.summary[0]["attractors"]
        close(results.starts(seed=seed), alone.starts())


@pytest.mark.parametrize("name", ["compare-ouyang-xu", "compare-forsaken", "compare-cournot"])
def test_the_bundled_comparisons_run(name):
    rows = gamecli.compare(name, set={"compare.budget": 40}, out="out").summary
    assert all(row["final"] > 0 for row in rows)


def test_no_value_is_best_where_every_one_overflows(recwarn):
    asked = {"budget": 3000, "tune": {"alpha": [10, 20, 30]}}
    (row,) = gamecli.compare({"game": "bilinear", "algorithm": "gd", "compare": asked}).summary
    assert (row["final"], row["at_edge"], len(recwarn)) == (None, False, 0)
