"""Chaos is told from motion that only resembles it, and chaotic attractors from each other."""

import numpy as np
import pytest
from helpers import a_map, field, outcome_of, run, sweep

import gamecli
from gamecli.labels import Outcome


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
def test_motion_that_only_resembles_chaos_is_not_called_chaotic(game, name, config, outcomes):
    size = len(game["players"]) if isinstance(game, dict) else 2
    config = {"start": [0.3, 0.4, 0.1, 0.2][:size]} | config
    assert outcome_of(game, name, **config)["outcome"] in outcomes


def test_chaotic_attractors_are_told_apart_and_catch_their_starts():
    # This map keeps the sign of x, so it has an attractor on each side.
    twins = a_map("2.5*x - x^3", "0.5*y")
    results = sweep(twins, "iterate", iterations=500, start={"grid": 40, "range": [-1.5, 1.5]})
    (cell,) = results.summary
    attractors = [(attractor["outcome"], attractor["count"]) for attractor in cell["attractors"]]
    assert attractors == [("chaotic", 800)] * 2
    per_start = results.outcomes()
    starts_on_the_right = results.starts()[:, 0] > 0
    assert len(set(zip(per_start["attractor"], starts_on_the_right, strict=True))) == 2
    assert np.median(per_start["step"]) < 500


def test_islands_in_a_chaotic_sea_are_not_chaotic():
    standard = a_map("x + y + 1.5*sin(x)", "y + 1.5*sin(x)", periodic={"x": "2*pi", "y": "2*pi"})
    results = sweep(standard, "iterate", iterations=500, start={"grid": 17, "range": [0.1, 6.2]})
    x, y = results.starts().T
    is_chaotic = results.outcomes()["outcome"] == Outcome.chaotic
    in_island = (abs(x - np.pi) < 0.8) & (np.minimum(y, 2 * np.pi - y) < 0.6)
    assert in_island.any()
    assert not is_chaotic[in_island].any()
    assert is_chaotic.mean() > 0.4


def test_a_rule_that_slows_down_for_ever_is_not_chaotic():
    """Regrets grow as sqrt(k), so nearby runs part ever more slowly."""
    game = {"payoffs": {"zero_sum": {"normal": [5, 5], "seed": 3}}}
    runs = run(game, "regret_matching", iterations=10_000, start={"dirichlet": 8}).summary
    assert "chaotic" not in {row["outcome"] for row in runs}


def test_chaos_is_found_beside_a_memory_that_grows_harmlessly():
    @gamecli.rule
    def counting(game, z, alpha, memory):
        memory.keep("total", memory.recall("total", first=0) + 1 + z[0] ** 2)
        return z - alpha * game.xi(z)

    config = {"game": field("x0 - 3.9*x0*(1 - x0)"), "algorithm": counting, "alpha": 1}
    (row,) = gamecli.run(config | {"start": [0.3]}).summary
    assert row["outcome"] == "chaotic"
