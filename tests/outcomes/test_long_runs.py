"""Chaos, tori, heteroclinic cycles and exponents, against reference runs and closed forms."""

import json

import numpy as np
import pytest
from helpers import (
    DATA,
    HENON,
    a_map,
    cases,
    close,
    fate,
    field,
    iterates,
    refusal,
    run,
    sweep,
    write,
)

import gamecli

SCANS = json.loads((DATA / "dynamics.json").read_text())["scans"]
RPS = [0.5, 0.3, 0.2, 0.2, 0.3, 0.5]


@pytest.mark.parametrize("case", cases("dynamics"), ids=lambda case: case["name"])
def test_reference_fates(case):
    expected = case["expect"]
    (found,) = getattr(gamecli, case["command"])(case["config"]).summary
    if case["command"] == "sweep":
        assert found["counts"][expected["outcome"]] == found["starts"]
        periods = sorted(own["period"] or 1 for own in found["attractors"])
        assert periods == pytest.approx(expected["attractors"], rel=1e-3)
        return
    assert found["outcome"] == expected["outcome"]
    if "period" in expected:
        assert found["period"] == pytest.approx(expected["period"], rel=1e-3)
    if "exponents" in expected:
        close(found["exponents"], expected["exponents"], expected["tolerance"])


@pytest.mark.parametrize("scan", SCANS, ids=lambda scan: scan["name"])
def test_reference_scans(scan):
    cells = gamecli.sweep(scan["config"]).summary
    pairs = [(cell["attractors"], t) for cell, t in zip(cells, scan["truth"], strict=True) if t]
    decided = [(own[0], truth) for own, truth in pairs if own]
    assert len(decided) >= 0.95 * len(pairs)
    for own, truth in decided:
        assert {"converged": 1, "cycle": own["period"]}.get(own["outcome"], own["outcome"]) == truth


@pytest.mark.parametrize("engine", ["numpy", "numba"])
def test_exponents_of_a_linear_rule_with_memory(engine, level):
    game = {"players": ["x"], "shapes": {"x": 2}, "data": {"h": [1, 0.2]}, "field": ["h*x"]}
    rule = {"name": "momentum", "beta": 0.1}
    found = fate(game, rule, alpha=0.3, iterations=400, lyapunov=True, engine=engine)
    roots = [np.roots([1, 0.3 * h - 1.1, 0.1]) for h in (1, 0.2)]
    close(found["exponents"], np.sort(np.log(np.abs(roots)), axis=None)[::-1], 1e-4)


@pytest.mark.parametrize(("constraint", "count"), [("simplex", 2), ({"bounds": [0, 0.4]}, 2)])
def test_directions_that_a_constraint_removes_are_left_out(constraint, count, level):
    game = {"players": ["x"], "shapes": {"x": 3}, "data": {"b": [0.5, 0.3, 0.2]}}
    game |= {"field": ["x - b"], "constraints": {"x": constraint}}
    found = fate(game, alpha=0.2, iterations=300, lyapunov=True)
    close(found["exponents"], [np.log(0.8)] * count, 1e-9)


def test_errors_cover_the_scatter_of_exponents():
    starts = {"uniform": 40, "range": [0, 0.2]}
    runs = run(HENON, "iterate", start=starts, iterations=4000, patience=0, lyapunov=2).summary
    values, errors = (np.array([r[k] for r in runs]) for k in ("exponents", "exponent_errors"))
    close(values.sum(axis=1), np.log(0.3), 1e-9)
    assert 0.6 < values[:, 0].std() / errors[:, 0].mean() < 1.6


def test_exponents_that_cannot_be_given_are_null():
    assert fate(a_map("2*x*(1 - x)"), "iterate", start=[0.5], lyapunov=1)["exponents"] == [None]
    assert fate("quadratic", alpha="1/(k + 9)", lyapunov=True)["exponents"] is None
    searching = {"name": "fbf", "line_search": True}
    assert fate("quadratic", searching, iterations=50, lyapunov=True)["exponents"] is None


@pytest.mark.parametrize(
    ("game", "name", "config", "outcomes"),
    [
        ("bilinear", "gd", {"alpha": 0.01}, {"undecided"}),  # its exponent is positive
        (field("x1", "-x0", "sqrt(2)*x3", "-sqrt(2)*x2"), "gd", {"alpha": 0.005}, {"undecided"}),
        (field("-x1", "sin(x0)"), "agd", {"alpha": 0.3}, {"cycle"}),  # neutral, with shear
        (a_map("4.0000001*x*(1 - x)"), "iterate", {}, {"diverged"}),  # after a long transient
        (a_map("3.9*x*(1 - x)", "1.00001*y"), "iterate", {}, {"undecided"}),
        (a_map("3.9*x*(1 - x)", "y + x - 0.59"), "iterate", {}, {"undecided"}),  # y wanders off
        # A closed curve that is unstable only off the plane that holds it.
        (a_map("2.1*x*(1 - y)", "x", "1.5*z"), "iterate", {"start": [0.4, 0.3, 0]}, {"cycle"}),
        (a_map("3*x*(1 - x)"), "iterate", {}, {"undecided"}),  # on the flip itself
    ],
)
def test_what_is_not_chaos(game, name, config, outcomes):
    size = len(game["players"]) if isinstance(game, dict) else 2
    config = {"start": [0.3, 0.4, 0.1, 0.2][:size]} | config
    assert fate(game, name, **config)["outcome"] in outcomes


def test_a_ring_s_saddles_are_in_the_order_of_best_responses():
    saddles = np.round(fate("shapley", "replicator", alpha=0.5, start=RPS)["saddles"], 6)
    pairs = [(x.argmax(), y.argmax()) for x, y in saddles.reshape(-1, 2, 3)]
    assert pairs == [(0, 0), (0, 1), (1, 1), (1, 2), (2, 2), (2, 0)]
    assert set(saddles.ravel()) == {0, 1}


def test_runs_that_switch_among_saddles_have_the_ring_that_they_take_most():
    (cell,) = sweep("rock_paper_scissors", "mirror", alpha=0.5, start={"dirichlet": 12}).summary
    assert cell["counts"]["heteroclinic"] == 12 and cell["attractors"][0]["count"] > 8


@pytest.mark.parametrize("name", ["gd", "adagrad", "regret_matching"])
def test_corners_that_are_not_saddles_make_no_ring(name):
    assert fate("shapley", name, alpha=0.5, start=RPS)["outcome"] in ("cycle", "undecided")


def test_the_replicator_flow_keeps_its_invariant_near_the_faces():
    path = iterates("rps_with_ties", "replicator", alpha=0.02, start=[1e-40, 0.5, 0.5, *RPS[3:]])
    entropy = np.log(path).sum(axis=1)
    assert path[-1, 0] != path[0, 0] and np.ptp(entropy) < 1e-7


def test_chaotic_attractors_are_told_apart_and_catch_their_starts():
    twins = a_map("2.5*x - x^3", "0.5*y")  # it keeps the sign of x
    results = sweep(twins, "iterate", iterations=500, start={"grid": 40, "range": [-1.5, 1.5]})
    found, (cell,) = results.outcomes(), results.summary
    assert [(a["outcome"], a["count"]) for a in cell["attractors"]] == [("chaotic", 800)] * 2
    assert len({*zip(found["attractor"], results.starts()[:, 0] > 0, strict=True)}) == 2
    assert np.median(found["step"]) < 500


def test_islands_in_a_chaotic_sea_are_not_chaotic():
    standard = a_map("x + y + 1.5*sin(x)", "y + 1.5*sin(x)", periodic={"x": "2*pi", "y": "2*pi"})
    results = sweep(standard, "iterate", iterations=500, start={"grid": 17, "range": [0.1, 6.2]})
    x, y = results.starts().T
    outcome = results.outcomes()["outcome"]
    in_island = (abs(x - np.pi) < 0.8) & (np.minimum(y, 2 * np.pi - y) < 0.6)
    assert in_island.any() and 5 not in outcome[in_island] and (outcome == 5).mean() > 0.4


CIRCLE = {"periodic": {"x": 1}}


@pytest.mark.parametrize(
    ("formula", "outcome", "period"),
    [
        ("x + 1 + 0.1*sin(2*pi*x + pi)", "converged", None),
        ("x + 1/3 + 0.1*sin(2*pi*x)", "cycle", pytest.approx(3, abs=0.1)),
        ("x + 2/5", "cycle", 5),
        ("x + 1/pi", "cycle", pytest.approx(np.pi)),
        ("3*x + 0.1*sin(2*pi*x)", "chaotic", None),
    ],
)
def test_maps_of_a_circle(formula, outcome, period):
    results = run(a_map(formula, **CIRCLE), "iterate", start=[7.8])
    (found,), points = results.summary, results.trajectories().points
    assert (found["outcome"], found["period"]) == (outcome, period)
    assert points.min() >= 0 and points.max() < 1
    if outcome == "converged":
        assert found["critical"] and 0 <= found["limit"][0] < 1e-9


@pytest.mark.parametrize("name", ["flow", {"name": "momentum", "beta": 0.0}])
def test_a_rotation_is_a_cycle(name):
    game = field("-2 - sin(x0)", periodic={"x0": "2*pi"})
    found = fate(game, name, alpha=0.02, start=[0])
    assert found["period"] == pytest.approx(2 * np.pi / 3**0.5 / 0.02, rel=1e-3)
    close(found["extent"], [[0, 2 * np.pi]])


def test_a_map_is_iterated_exactly_and_is_a_field_to_other_rules():
    game = a_map("1e-20*x + y", "x")
    assert gamecli.run({"game": game, "start": [1, 0], "iterations": 1}).summary[0]["final"] == [
        1e-20,
        1,
    ]
    close(iterates(game, alpha=0.5, start=[1, 0], iterations=1)[1], [0.5, 0.5])


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"game": [HENON, "market"]}, "`algorithm` is required"),
        ({"game": {"players": ["x", "y"], "map": ["x"]}}, "give 2, one for each variable"),
        ({"game": a_map("sin(x)", periodic={"x": 6.28})}, "give its period exactly"),
        ({"game": a_map("sin(x)", periodic={"x": 0})}, "must be above 0"),
        ({"game": a_map("sin(x)", periodic={"t": 1})}, "variable"),
        ({"game": a_map("x", periodic={"x": 1}, bounds={"x": [0, 1]})}, "takes no constraint"),
        ({"game": HENON, "lyapunov": -1}, "how many of the largest"),
        ({"game": "random_bilinear", "algorithm": "gd", "lyapunov": True}, "lyapunov: 2"),
        ({"game": HENON, "figures": "simplex"}, "no simplex of three"),
        ({"game": a_map("x/2"), "figures": "section"}, "choose series"),
    ],
)
def test_refusals(config, message):
    assert message in refusal("run", write(config))
