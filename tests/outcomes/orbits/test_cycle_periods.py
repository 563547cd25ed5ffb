"""The cycles that runs end on have the right periods, and other bounded motion is no cycle."""

import numpy as np
import pytest
from helpers import close, field, iterates, outcome_of, run

from gamecli.outcomes.orbits.closed import find_cycles
from gamecli.outcomes.orbits.paths import Paths


@pytest.mark.parametrize("game", ["f3", "f10"])
@pytest.mark.parametrize("name", ["gd", "omd"])
def test_periods_match_a_long_count_of_laps(game, name):
    config = {"alpha": 0.05, "start": [5.5, 5.5]}
    x = iterates(game, name, iterations=100_000, **config)[20_000:, 0]
    crossings = np.flatnonzero((x[:-1] < 0) & (x[1:] >= 0))
    close(
        outcome_of(game, name, iterations=1000, **config)["period"], np.diff(crossings).mean(), 0.02
    )


@pytest.mark.parametrize("alpha", [0.01, 0.1, 0.5, 1, 1.3])
def test_neutral_cycles_have_the_closed_form_period(alpha):
    summary = outcome_of("bilinear", "agd", alpha=alpha, start=[1, 1])
    close(summary["period"], 2 * np.pi / np.arccos(1 - alpha**2 / 2), 1e-3)


@pytest.mark.parametrize(("r", "period"), [(3.2, 2), (3.5, 4), (3.56, 8), (3.835, 3), (3.9, None)])
def test_the_logistic_map_has_its_known_periods(r, period):
    assert outcome_of(field(f"x0 - {r}*x0*(1 - x0)"), alpha=1, start=[0.3])["period"] == period


def test_a_cycle_in_five_dimensions_is_one_attractor_with_the_right_period():
    radial = "(x0^2 + x1^2 - 1)"
    game = field(f"x0*{radial} + x1", f"x1*{radial} - x0", "x2 - x0*x1", "x3", "0.1*(x4 - 7)")
    runs = run(game, "flow", alpha=0.05, start={"normal": 6}).summary
    close([row["period"] for row in runs], [2 * np.pi / 0.05] * 6, 1e-3)
    assert {row["attractor"] for row in runs} == {0}


def test_sgas_locked_orbits_are_one_attractor():
    runs = run("market", "sga", start=[[0.5, -0.3], [1, 1]]).summary
    assert [(row["period"], row["attractor"]) for row in runs] == [(1004, 0), (1008, 0)]


def test_nested_cycles_are_told_apart():
    radial = "20*(r - 1)*(r - 1.1)*(r - 1.2)"
    game = field(f"x0*{radial} + x1", f"x1*{radial} - x0", let={"r": "sqrt(x0^2 + x1^2)"})
    runs = run(game, "flow", start=[[0.9, 0], [0, 1.05], [1.15, 0], [0, -1.3]]).summary
    assert [row["attractor"] for row in runs] == [0, 0, 1, 1]


def test_growth_far_past_the_start_may_still_end_in_a_cycle():
    assert outcome_of("zero_sum", start=[1e-12, 0])["outcome"] == "cycle"


@pytest.mark.parametrize(
    ("game", "rule", "start"),
    [
        (field("x1", "-x0", "1e-4"), "flow", [1, 1, 0.02]),  # a helix
        (field("199.999*x0"), "agd", [1]),  # a flip that dies slowly
    ],
)
def test_other_bounded_motion_is_not_a_cycle(game, rule, start):
    assert outcome_of(game, rule, start=start)["outcome"] == "undecided"


def van_der_pol(mu):
    return field("-x1", f"x0 - {mu}*(1 - x0^2)*x1")


@pytest.mark.parametrize(
    ("game", "name", "alpha", "start"),
    [
        ("market", "gd", 0.05, {"normal": 1}),  # Its steps nearly repeat after three laps.
        ("market", "eg", 0.028, [1.1, 0.7]),
        ("polar_game", "sga", 0.052, [1.1, 0.7]),  # Its kinks scatter the returns widely.
        ("polar_game", "sga", 0.068, [1.1, 0.7]),
        (van_der_pol(6), "gd", 0.015, [1.1, 0.7]),  # A few of its steps are long, and its laps too.
        (van_der_pol(5), "gd", 0.03, [1.1, 0.7]),
    ],
)
def test_a_period_is_one_lap_to_four_digits(game, name, alpha, start):
    x = iterates(game, name, alpha=alpha, start=start, iterations=200_000)[20_000:, 0]
    crossings = np.flatnonzero((x[:-1] < 0) & (x[1:] >= 0))
    period = outcome_of(game, name, alpha=alpha, start=start)["period"]
    assert period == pytest.approx(np.diff(crossings).mean(), rel=1e-4)


def test_a_slow_spiral_whose_period_passes_a_fraction_gets_no_long_period():
    game = {
        "players": ["p"],
        "shapes": {"p": 3},
        "simplex": True,
        "data": {"A": [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]},
        "field": ["-(A @ p)"],
    }
    period = outcome_of(game, "replicator", alpha=0.1, start=[0.5, 0.3, 0.2])["period"]
    assert period is None or period == pytest.approx(113.98, abs=0.01)


def test_a_cycle_on_a_face_survives_vast_growth_in_part_of_its_lap():
    """Two strategies a player cycle, while a third gains 10^10 times a lap and then loses more."""
    game = {"payoffs": [{"normal": [10, 10], "seed": 4}, {"normal": [10, 10], "seed": 5}]}
    runs = run(game, "replicator", alpha=0.1, start={"dirichlet": 4}).summary
    assert runs[3]["period"] == pytest.approx(586.596, abs=0.01)


def period_of_path(points, lenient):
    """Return the period that the tests for a cycle find on one path, given as rows."""
    paths = Paths(points.T[..., None], np.ptp(points, axis=0).max(keepdims=True))
    with np.errstate(all="ignore"):
        return find_cycles(paths, 10 * len(points), lenient, is_longest=True).period.item()


def test_errors_of_interpolation_that_repeat_after_three_laps_do_not_triple_the_period():
    points = iterates("market", "gd", alpha=0.05, start={"normal": 1}, iterations=3937 + 2048)
    assert period_of_path(points[-2048:], lenient=False) == pytest.approx(273.666, abs=1e-3)


def test_a_spiral_that_nears_a_long_repeat_is_not_taken_for_it():
    """The turn of 57 laps in 6497 steps becomes ever more exact, while the radius keeps falling."""
    k = np.arange(60_000)
    angle = 2 * np.pi * 57 / 6497 * k + 1e-12 * (k - 60_000) ** 2
    points = (1 - 1e-10 * k[:, None]) * np.column_stack([np.cos(angle), np.sin(angle)])
    assert not period_of_path(points, lenient=True) > 115
