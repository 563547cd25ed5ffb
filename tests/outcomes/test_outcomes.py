"""Fates, against closed forms and values measured separately for the two papers' games."""

import numpy as np
import pytest
from helpers import TEN, close, fate, field, minmax, run
from hypothesis import given, settings
from hypothesis import strategies as st

import gamecli
from gamecli.errors import Notice

# From 140,000 steps of a separate implementation, at alpha = gamma = 0.01.
PERIODS = {
    "market": [
        1360.26,
        1358.93,
        1356.02,
        1356.03,
        1004,
        1359.94,
        1357.59,
        1357.51,
        1362.50,
        1351.67,
    ],
    "zero_sum": [685.78, 685.31, 684.45, 684.45, 512.0, 685.29, 684.87, 684.80, 683.67, 683.67],
}


@pytest.mark.parametrize("game", PERIODS)
def test_periods_of_letchers_cycles(game):
    runs = run(game, TEN, start=[0.5, -0.3]).summary
    assert {r["outcome"] for r in runs} == {"cycle"}
    periods = np.array([r["period"] for r in runs])
    close(np.delete(periods - PERIODS[game], TEN.index("sga")), 0, 0.011)
    close(periods, PERIODS[game], 0.1)  # SGA's chatter slips a step now and then


def test_sgas_locked_orbits_are_one_attractor():
    runs = run("market", "sga", start=[[0.5, -0.3], [1, 1]]).summary
    assert [(r["period"], r["attractor"]) for r in runs] == [(1004, 0), (1008, 0)]


GUPTA = {
    1: ("diverged", "diverged", "converged"),
    2: ("converged", "converged", "diverged"),
    3: ("cycle", "cycle", "converged"),
    4: ("diverged", "converged", "diverged"),
    5: ("converged", "converged", "converged"),
    6: ("diverged", "converged", "growing"),
    7: ("diverged", "converged", "diverged"),
    8: ("diverged", "converged", "converged"),
    9: ("growing", "growing", "converged"),
    10: ("cycle", "cycle", "growing"),
    11: ("diverged", "diverged", "growing"),
}
PRINTED = {
    5: [(0.7428775, -0.7374686), (0.7428774, -0.7374695)],
    8: [(4.824591e12, -8.489846e12), (2.073641e-60, -3.133129e-60)],
    11: [(-2389.719, 3405.663), (-28.27306, -35.88364)],
}


@pytest.mark.parametrize("number", GUPTA)
def test_guptas_fates_and_numbers(number):
    runs = gamecli.run(f"gupta-f{number}").summary
    assert tuple(r["trend"] or r["outcome"] for r in runs) == GUPTA[number]
    for found, printed in zip(runs, PRINTED.get(number, ()), strict=False):
        assert tuple(float(f"{x:.7g}") for x in found["final"]) == printed
    if number == 9:
        assert (np.round(runs[2]["final"], 3).tolist(), runs[2]["proposals"]) == ([5.5, 8.636], 21)


@pytest.mark.parametrize("game", ["f3", "f10"])
@pytest.mark.parametrize("name", ["gd", "omd"])
def test_periods_match_a_long_count_of_laps(game, name):
    common = {"alpha": 0.05, "start": [5.5, 5.5]}
    x = (
        run(game, name, iterations=100_000, patience=0, **common)
        .trajectories()
        .points[0, 20_000:, 0]
    )
    crossings = np.flatnonzero((x[:-1] < 0) & (x[1:] >= 0))
    close(fate(game, name, iterations=1000, **common)["period"], np.diff(crossings).mean(), 0.02)


@pytest.mark.parametrize(
    ("name", "alpha", "damping", "trend"),
    [
        ("gd", 0.01, 0, "growing"),
        ("eg", 0.01, 0, "shrinking"),
        ("gd", 0.002, 0, "growing"),
        ("agd", 0.1, 1e-4, "shrinking"),
        ("agd", 0.1, -1e-7, "neither"),
        ("agd", 0.7, 1e-8, "neither"),
        ("flow", 0.2, 0, "shrinking"),
    ],
)
def test_slow_spirals_are_not_cycles(name, alpha, damping, trend):
    summary = fate(minmax(f"x*y + ({damping})*x^2"), name, alpha=alpha, start=[1, 1])
    assert (summary["outcome"], summary["trend"]) == ("undecided", trend)


@pytest.mark.parametrize("alpha", [0.01, 0.1, 0.5, 1, 1.3])
def test_neutral_cycles_have_the_closed_form_period(alpha):
    summary = fate("bilinear", "agd", alpha=alpha, start=[1, 1])
    close(summary["period"], 2 * np.pi / np.arccos(1 - alpha**2 / 2), 1e-3)


@pytest.mark.parametrize(("r", "period"), [(3.2, 2), (3.5, 4), (3.56, 8), (3.835, 3), (3.9, None)])
def test_the_logistic_map(r, period):
    assert fate(field(f"x0 - {r}*x0*(1 - x0)"), alpha=1, start=[0.3])["period"] == period


@pytest.mark.parametrize(
    "game",
    [
        field("x1", "-x0", "1e-4"),  # a helix
        field("199.999*x0"),  # a flip that dies slowly
    ],
)
def test_other_bounded_motion_is_not_a_cycle(game):
    start = [1, 1, 0.02][: len(game["field"])]
    assert fate(game, "agd" if len(start) != 3 else "flow", start=start)["outcome"] == "undecided"


def test_a_slow_passage_is_not_convergence():
    start = [0.00499989558, 0.00494628841]
    assert fate("market_sigma", "sga", start=start, patience=0)["outcome"] == "undecided"
    assert fate("market_sigma", "sga", start=start)["limit"] != pytest.approx(start, abs=1e-4)
    saddle = minmax("x^2 + y^2/10 - y^4")
    close(fate(saddle, start=[1, 1e-30], alpha=0.1)["limit"], [0, 0.05**0.5], 1e-9)
    close(fate(saddle, start=[1, 0], alpha=0.1)["limit"], [0, 0], 1e-9)


def test_only_starts_near_the_minimum_reach_it():
    runs = run("market_sigma", start=[[0.002, 0.001], [0.006, -0.005]]).summary
    assert [r["outcome"] for r in runs] == ["converged", "cycle"]
    assert {r["outcome"] for r in gamecli.run("letcher-market-sigma").summary} == {"cycle"}


@settings(max_examples=25)
@given(
    st.integers(-9, 9), st.sampled_from([0, 3, -1e4]), st.sampled_from([1, 1e-3, 50]), st.booleans()
)
def test_fates_hold_at_any_scale_and_place(power, offset, stretch, is_cycle):
    scale = np.array([1, stretch]) * 10.0**power
    centre = offset * scale
    let = {"u": f"(x0 - ({centre[0]}))/{scale[0]}", "v": f"(x1 - ({centre[1]}))/{scale[1]}"}
    radial = "(u^2 + v^2 - 1)" if is_cycle else "(u^2 + v^2 + 0.3)"
    game = field(f"{scale[0]}*(u*{radial} + v)", f"{scale[1]}*(v*{radial} - u)", let=let)
    summary = fate(game, "flow", alpha=0.05, iterations=500, start=centre + scale * [0.3, 0.2])
    if is_cycle:
        close(summary["period"], 2 * np.pi / 0.05, 1e-3)
        close((np.array(summary["extent"]) - centre[:, None]) / scale[:, None], [[-1, 1]] * 2, 1e-3)
    else:
        assert summary["critical"]
        close((summary["limit"] - centre) / scale, [0, 0], 1e-6)


def test_a_cycle_in_five_dimensions():
    radial = "(x0^2 + x1^2 - 1)"
    game = field(f"x0*{radial} + x1", f"x1*{radial} - x0", "x2 - x0*x1", "x3", "0.1*(x4 - 7)")
    runs = run(game, "flow", alpha=0.05, start={"normal": 6}).summary
    close([r["period"] for r in runs], [2 * np.pi / 0.05] * 6, 1e-3)
    assert {r["attractor"] for r in runs} == {0}


def test_nested_cycles_are_told_apart():
    radial = "20*(r - 1)*(r - 1.1)*(r - 1.2)"
    game = field(f"x0*{radial} + x1", f"x1*{radial} - x0", let={"r": "sqrt(x0^2 + x1^2)"})
    runs = run(game, "flow", start=[[0.9, 0], [0, 1.05], [1.15, 0], [0, -1.3]]).summary
    assert [r["attractor"] for r in runs] == [0, 0, 1, 1]


def test_rest_points_that_are_not_critical():
    eg = fate("market", "eg", start=[3.17, 3.19])
    assert (eg["outcome"], eg["critical"]) == ("converged", False)
    close(eg["limit"], [3.172651, 3.188205], 1e-6)
    assert fate("tandem", "lola", alpha=0.1, start=[1, 0])["critical"] is False
    assert fate("tandem", "gd", alpha=0.1, start=[2, 0])["critical"] is True


@pytest.mark.parametrize("constraint", [{"bounds": {"x": [1, 2]}}, {"ball": 1}])
def test_a_rest_point_on_the_boundary_is_judged_by_the_projected_field(constraint):
    summary = fate(minmax("x^2 - 5*x*(0 + 1) - y^2", **constraint), alpha=0.1, start=[1.5, 0.5])
    assert (summary["outcome"], summary["critical"]) == ("converged", True)


@pytest.mark.parametrize(
    ("formula", "start"),
    [("1e-30*(x^2 - y^2)", [1, 1]), ("exp(-x^2 - y^2)", [40, 40]), ("tanh(x) - y^2", [30, 0])],
)
def test_steps_lost_in_rounding_are_not_convergence(formula, start):
    assert fate(minmax(formula), start=start)["outcome"] == "undecided"


def test_adam_is_not_called_converged_before_its_bursts():
    summary = run(
        minmax("x^2 - y^2"), "adam", start=[1, 1], iterations=30_000, patience=0
    ).trajectories()
    size = abs(summary.points[0]).max(axis=1)
    assert size[1500] < 1e-15 < 1e-6 < size[5000:].max()
    assert (
        fate(minmax("x^2 - y^2"), "adam", start=[1, 1], iterations=1500, patience=0)["outcome"]
        == "undecided"
    )


def test_noisy_runs_are_undecided_unless_they_diverge():
    noisy = {"name": "gd", "noise": 0.01}
    assert fate("zero_sum", noisy)["outcome"] == "undecided"
    assert fate("quadratic", noisy)["trend"] == "neither"
    assert fate("f1", noisy)["outcome"] == "diverged"


def test_the_mean_of_a_cycle_converges():
    summary = fate(
        minmax("(x - 1)*(y - 2)"), {"name": "agd", "average": True}, alpha=0.1, start=[0, 0]
    )
    assert (summary["outcome"], summary["critical"]) == ("converged", True)
    close(summary["limit"], [1, 2], 1e-6)


@pytest.mark.parametrize("engine", ["numpy", "numba"])
@pytest.mark.parametrize(
    ("formula", "name", "start", "outcome", "cause"),
    [
        ("sqrt(x) - y^2", "gd", [0.5, 0], "failed", "domain"),
        ("log(x) - y^2", "gd", [0.5, 0], "failed", "domain"),
        ("max(sqrt(x), 1) - y^2", "past_eg", [-1, 0], "failed", "domain"),
        ("1/x - y^2", "gd", [0, 1], "failed", "division"),
        ("exp(x^2) - y^2", "gd", [30, 0], "failed", "overflow"),
        ("x*y", "ridge", [1, 1], "failed", "singular"),
        ("x^6 - y^2", "gd", [5, 0], "diverged", None),
        ("x^6 - y^2", "flow", [9, 0], "diverged", None),
        ("x^6 - y^2", "sos", [1e200, 1], "diverged", None),
    ],
)
def test_failures_and_overflow(formula, name, start, outcome, cause, engine):
    summary = fate(minmax(formula), name, alpha=0.1, start=start, engine=engine)
    assert summary["outcome"] == outcome
    assert summary["cause"] is cause or cause in summary["cause"]
    assert summary["decided_at"] == summary["steps"] + 1
    assert np.isfinite(summary["final"]).all()


@pytest.mark.parametrize("engine", ["numpy", "numba"])
def test_overflow_harms_no_other_run(engine):
    starts = [[0.5, -0.3], [50, 50]] * 10
    runs = run("market", "cgd", start=starts, iterations=200, patience=0, engine=engine).summary
    assert runs[0]["final"] == fate("market", "cgd", start=starts[0], iterations=200)["final"]
    assert [r["outcome"] for r in runs[:2]] == ["undecided", "diverged"]


def test_growth_far_past_the_start_may_still_end_in_a_cycle():
    assert fate("zero_sum", start=[1e-12, 0])["outcome"] == "cycle"


def one_player(loss, **more):
    return {"players": ["x"], "losses": [loss], **more}


@pytest.mark.parametrize(
    ("game", "name", "config", "allowed"),
    [
        (one_player("x^2/2"), "gd", {"alpha": 1e-5}, {"shrinking"}),
        (one_player("x^2/2"), "gd", {"alpha": 1e-9}, {"shrinking", "neither"}),
        (one_player("x^2/2"), "gd", {"alpha": "0.1/(k + 1)"}, {"shrinking", "neither"}),
        (one_player("(x - 1e9)^2/2"), "gd", {"alpha": 1e-7}, {"shrinking", "neither"}),
        (one_player("-x", bounds={"x": [0, 9]}), "gd", {"alpha": 1e-6}, {"neither"}),
        (one_player("-x"), "gd", {}, {"growing"}),
        ("bilinear", "eg", {"alpha": 1e-5}, {"shrinking", "neither"}),
        ("dirac_gan", "gd", {"alpha": 0.2}, {"growing", "neither"}),
        ("dirac_gan", "gd", {"alpha": 0.1}, {"growing", "neither"}),
    ],
)
def test_a_trend_is_right_or_neither(game, name, config, allowed):
    start = [1] if isinstance(game, dict) else [1, 1]
    assert fate(game, name, start=start, **config)["trend"] in allowed


def test_a_bounded_noisy_path_has_no_trend():
    runs = run("zero_sum", {"name": "gd", "noise": 0.3}, start={"normal": 40}, record_every=1000)
    assert {r["trend"] for r in runs.summary} == {"neither"}


@pytest.mark.parametrize(
    "alpha",
    [
        "0.001*(1-k/3000)",
        "0.001*cos(pi*k/6000)",
        "0.001*sqrt(1-k/3000)",
        "max(0, 0.001*(1-k/3000))",
    ],
)
def test_patience_ends_with_a_schedule(alpha):
    summary = fate(one_player("x^2/2"), alpha=alpha, start=[1])
    assert (summary["outcome"], summary["steps"]) == ("undecided", 3000)
    assert summary["trend"] != "growing"


def test_a_run_ends_where_its_rate_turns_negative():
    inner = {"name": "lookahead_minmax", "base": {"name": "gd", "alpha": "1e-4*(1 - k/100)"}}
    with pytest.warns(Notice, match="at step 101"):
        assert fate(one_player("x^2/2"), inner, start=[1])["steps"] == 101
