"""Labels that rounding, schedules and short records could falsify, and true ones that must stay."""

import math
import re
import warnings

import numpy as np
import pytest
from helpers import a_map, cli, close, fate, field, minmax, run, sweep, write

import gamecli
from gamecli.errors import Notice


def one_player(loss, **more):
    return {"players": ["x"], "losses": [loss], **more}


def counts(game, algorithm, **config):
    (cell,) = sweep(game, algorithm, **config).summary
    return {outcome: count for outcome, count in cell["counts"].items() if count}


def test_a_critical_point_of_many_variables_with_sparse_rows():
    game = minmax("sum(x^2/2 + x*y - y^2/2)", shapes={"x": 800, "y": 800})
    found = fate(game, alpha=0.4, iterations=150, patience=0)
    assert (found["outcome"], found["critical"]) == ("converged", True)


@pytest.mark.parametrize("size", [1, 400])
@pytest.mark.parametrize(
    ("loss", "at", "is_critical"),
    [
        ("(relu(x) - relu(-x) - 1)^2", 0, False),
        ("relu(x - 2) - relu(2 - x)", 2, False),
        ("relu(x) - relu(-x)/10", 0, False),
        ("relu(x) + relu(x - 2*x[::-1])", 0, True),
        ("abs(x)", 0, True),
        ("relu(x)", 0, True),
        ("abs(x)^3", 0, True),
        ("x^3 + relu(x - 5)", 0, True),
    ],
)
def test_a_kink_is_critical_only_if_its_slopes_hold_zero(loss, at, is_critical, size):
    found = fate(one_player(f"sum({loss})", shapes={"x": size}), start={"at": {"x": at}})
    assert bool(found["critical"]) is is_critical


def test_a_slow_spiral_under_a_falling_rate_converges_from_every_start():
    game = minmax("x^2/2 + x*y - y^2/2")
    assert counts(game, "omd", alpha="5/(k + 10)", start={"normal": 40}) == {"converged": 40}


TENT = a_map("1 - abs(2*x - 1)")


@pytest.mark.parametrize(
    ("game", "start"),
    [
        (TENT, [0.123]),
        (a_map("2*x", periodic={"x": 1}), [0.37]),
        (a_map("x*exp(11*(1 - x))"), [0.2]),
        (a_map("x*exp(0.002*(1 - x))"), [5e5]),  # 0 repels only weakly
        (a_map("3 + (x - 3)*exp(4 - x)"), [60]),  # the sum absorbs a small term
        (a_map("3 + (x - 3)*exp(4 - x)"), [450]),
        (a_map("4*x*(1 - x)"), [0.5 + 1e-9]),  # the first step rounds to 1
        (a_map("x/(x + (1 - x)*exp(120*(x - 0.4)))"), [0.05]),  # and so does its slope to 0
        (a_map("x*exp(10*(1 - x))", "y/2 + 1"), [0.4, 5]),
        (a_map("1.5*x*exp(-y)", "x*(1 - exp(-y))"), [5000, 0.5]),  # a saddle
    ],
)
def test_a_collapse_onto_a_repelling_point_is_not_convergence(game, start, level):
    found = fate(game, "iterate", start=start, iterations=200)
    assert found["outcome"] == "undecided"


@pytest.mark.parametrize("engine", ["numpy", "numba"])
def test_a_sweep_tells_collapses_from_exact_landings(engine):
    config = {"iterations": 100, "engine": engine}
    assert counts(TENT, "iterate", start={"uniform": 300, "range": [0, 1]}, **config) == {
        "undecided": 300
    }
    assert counts(TENT, "iterate", start={"grid": 17, "range": [0, 1]}, **config) == {
        "converged": 17
    }


@pytest.mark.parametrize(
    "game",
    [
        a_map("x*exp(9*(1 - x))"),
        a_map("x*exp(8*(1 - x))", "y/2"),
        a_map("x*exp(9*(1 - x))", "0.99*y + 0.01"),
        a_map("0.1 - 2*x", periodic={"x": 1}),
    ],
)
def test_jumps_to_a_repelling_point_make_no_ring_of_saddles(game):
    starts = {"uniform": 100, "range": [0.01, 2]}
    assert counts(game, "iterate", start=starts, iterations=50) == {"undecided": 100}


def test_a_ring_that_is_taken_in_long_steps_keeps_its_label():
    species = [f"{a}*exp(1.5*(1 - {a} - 0.6*{b} - 1.9*{c}))" for a, b, c in ("xyz", "yzx", "zxy")]
    starts = {"uniform": 20, "range": [0.05, 0.5]}
    found = counts(a_map(*species, "w/2"), "iterate", start=starts, iterations=300)
    assert found == {"heteroclinic": 20}


def test_a_loop_through_one_saddle_keeps_its_label():
    """The energy is drawn to 0, which is its value on the loop through the origin."""
    game = field("-x1", "x0^2 - x0 + x1*(x1^2/2 - x0^2/2 + x0^3/3)/2", bounds={"x0": [0, 9]})
    found = fate(game, "flow", alpha=0.02, start=[0.5, 0], iterations=3000)
    assert found["outcome"] == "heteroclinic"
    close(found["saddles"], [[0, 0]], 1e-3)


DOUBLING = a_map("2*x", periodic={"x": 3})  # 1 and 2 are a cycle that repels
AVERAGED = {"name": "gd", "alpha": 1, "average": True}


@pytest.mark.parametrize("rule", ["iterate", AVERAGED])
@pytest.mark.parametrize(
    "game",
    [
        DOUBLING,
        a_map("2*x", periodic={"x": 7}),  # floats end on a cycle of 3 steps
        a_map("2*x + 1/3", periodic={"x": 1}),  # and here of 54
        a_map("1 - abs(2*x - 1)", "1 - y"),
        a_map("2*x", "y + 1/pi", periodic={"x": 1, "y": 1}),  # the period is not whole
        a_map("x*exp(11*(1 - x))", "3.2*y*(1 - y)"),
    ],
)
def test_a_collapse_onto_a_repelling_cycle_is_no_outcome(game, rule, level):
    starts = {"uniform": 60, "range": [0.01, 0.3]}
    assert counts(game, rule, start=starts, iterations=50) == {"undecided": 60}


@pytest.mark.parametrize("engine", ["numpy", "numba"])
def test_a_sweep_tells_collapses_onto_a_cycle_from_exact_landings(engine):
    config = {"iterations": 100, "engine": engine}
    random = counts(DOUBLING, "iterate", start={"uniform": 300, "range": [0, 3]}, **config)
    # Of the multiples of 1/8, those of 3/8 land on 0.
    eighths = counts(DOUBLING, "iterate", start={"grid": 24, "range": [0, 23 / 8]}, **config)
    assert (random, eighths) == ({"undecided": 300}, {"converged": 8, "cycle": 16})


@pytest.mark.parametrize(
    ("game", "start", "period"),
    [
        (a_map("3.835*x*(1 - x)", "y/2"), [0.3, 1], 3),
        (a_map("3.5*x*(1 - x)", "y/2 + 1e4*z", "z/2"), [0.3, 0, 1], 4),  # y grows, then shrinks
        (a_map("3.2*x*(1 - x)", "3*y"), [0.3, 0], 2),  # it repels only off the line of the run
        (a_map("y", "(1 + y)/x"), [0.7, 1.9], 5),  # Lyness's map, all of whose orbits close
        (a_map("x + y", "y", periodic={"x": 1}), [0.1, 0.25], 4),  # neutral, with shear
        (a_map("x + 1/pi", "y - 0.1", periodic={"x": 1}, bounds={"y": [0, 1]}), [0, 1], math.pi),
        (a_map("2*x", "y/2", periodic={"x": 7}), [0.375, 1], 3),  # it lands exactly
    ],
)
def test_true_cycles_keep_their_label(game, start, period, level):
    found = fate(game, "iterate", start=start, iterations=100)
    assert (found["outcome"], found["period"]) == ("cycle", pytest.approx(period))


@pytest.mark.parametrize(
    "rule", [{"name": "gd", "average": True}, {"name": "gd", "alpha": "1 + 1/(k + 50)^20"}]
)
def test_a_collapse_under_an_average_or_a_schedule(rule):
    found = fate(a_map("x*exp(11*(1 - x))"), {"alpha": 1} | rule, start=[0.2], iterations=100)
    assert found["outcome"] == "undecided"


SADDLE = one_player("x[0]*x[1]", shapes={"x": 2})


@pytest.mark.parametrize(
    ("game", "rule", "start", "limit"),
    [
        (a_map("3*x - 2"), "iterate", [1], [1]),
        (a_map("4*x*(1 - x)"), "iterate", [0.5], [0]),
        (a_map("4*x*(1 - x)", "y/2"), "iterate", [0.5, 0.3], [0, 0]),
        (a_map("5*x*(1 - x)", bounds={"x": [0, 1]}), "iterate", [0.013], [0]),
        (a_map("x/2 + 1e5*y", "y/2"), "iterate", [0, 1], [0, 0]),  # it grows before it shrinks
        (SADDLE, {"name": "gd", "alpha": 0.3}, [0.7, 0.7], [0, 0]),
        (SADDLE, {"name": "gd", "alpha": "0.9/sqrt(k + 1)"}, [0.7, 0.7], [0, 0]),
        (minmax("(x - 1)^2 + x*y - y^2"), "agraal", [3, 2], [0.8, 0.4]),
    ],
)
def test_true_rests_keep_their_label(game, rule, start, limit, level):
    found = fate(game, rule, start=start, iterations=300)
    assert (found["outcome"], found["critical"]) == ("converged", True)
    close(found["limit"], limit, 1e-9)


BOWL = minmax("x^2/2 - y^2/2")


@pytest.mark.parametrize(
    ("game", "rule"),
    [
        (BOWL, {"name": "gd", "alpha": "0.2*0.8^k"}),
        (BOWL, {"name": "eg", "alpha": "0.2/(k + 1)^4"}),
        (BOWL, {"name": "gd", "alpha": "where(k < 20, 0.1, 0)"}),
        (BOWL, {"name": "momentum", "beta": 0.3, "alpha": "0.01*k*0.1^k"}),
        (BOWL, {"name": "gd", "alpha": {"per_player": [0.5, "0.1*0.5^k"]}}),
        (BOWL, {"name": "lookahead_minmax", "base": {"name": "gd", "alpha": "0.05*0.8^k"}}),
        (
            minmax("x - y^2/2", bounds={"x": [0, 2]}),
            {"name": "gd", "alpha": {"per_player": [0.5, "0.1*0.5^k"]}},
        ),
    ],
)
def test_a_rate_that_dies_away_is_not_convergence(game, rule, level):
    assert fate(game, rule, start=[1, 1], iterations=100)["outcome"] == "undecided"


def test_a_rate_that_dies_in_a_rule_s_memory(level):
    @gamecli.rule
    def fading(game, z, alpha, memory):
        factor = memory.recall("factor", first=1)
        memory.keep("factor", 0.7 * factor)
        return z - factor * alpha * game.xi(z)

    config = {"game": BOWL, "algorithm": "fading", "start": [1, 1], "iterations": 100}
    assert gamecli.run(config, plugins=[fading]).summary[0]["outcome"] == "undecided"


def test_rests_against_a_pull_keep_their_label():
    fixed = fate(BOWL, alpha={"per_player": ["1/sqrt(k + 2)", 0]}, start=[1, 1], iterations=100)
    shaped = fate("tandem", "lola", alpha="0.1 + 0.05*0.5^k", start=[1, 0], iterations=100)
    # At a rate of 1/L, extragradient's step on this game is zero everywhere.
    idle = fate("tandem", "eg_adaptive", alpha=0.2, start=[1, 2], iterations=100)
    for found in (fixed, shaped, idle):
        assert (found["outcome"], found["critical"]) == ("converged", False)


STEEP = one_player("200*x^2", bounds={"x": [-1, 1]})
# Extragradient is stable on this game at a rate of 0.5, and unstable at 0.05.
WEAK_MINTY = field("x1 - 0.1*x0", "-x0 - 0.1*x1")


@pytest.mark.parametrize(
    ("game", "rule", "alpha"),
    [
        (BOWL, "gd", "where(k < 900, 0.5, 2.5)"),
        (BOWL, "gd", "where(k < 2000, 0.9, 2.5)"),  # by then the iterate has underflowed
        (BOWL, "gd", "where(k < 10^6, 0.5, 2.5)"),  # long after patience
        (BOWL, "gd", "0.5 + k/5000"),
        (WEAK_MINTY, "eg", "where(k < 1500, 0.6, 0.05)"),
        (STEEP, "gd", "1/sqrt(k + 1)"),  # it jumps between the ends until step 40,000
    ],
)
def test_no_outcome_that_a_schedule_will_undo(game, rule, alpha):
    config = {"alpha": alpha, "iterations": 100, "patience": 4000}
    config["start"] = [0.5] * len(game["players"])
    assert fate(game, rule, **config)["outcome"] in ("diverged", "undecided")
    assert set(counts(game, rule, **config)) <= {"diverged", "undecided"}


def test_a_scheduled_option_is_followed_too():
    game = one_player("x[0]", shapes={"x": 2}, simplex=True)
    rule = {"name": "mirror", "temperature": "where(k < 700, 1, 0.5)"}
    found = fate(game, rule, alpha=0.5, start=[0.5, 0.5], iterations=150)
    close(found["limit"][0], 1 / (1 + math.exp(2)), 1e-9)


@pytest.mark.parametrize("engine", ["numpy", "numba"])
def test_true_outcomes_under_schedules(engine):
    config = {"start": [0.5], "iterations": 200, "engine": engine}
    gentle = one_player("10*x^2", bounds={"x": [-1, 1]})
    falling = fate(gentle, alpha="0.7/sqrt(k + 1)", **config)
    assert falling["outcome"] == "converged" and falling["decided_at"] < 1000
    assert fate(gentle, alpha="1 + 1/(k + 1)", **config)["period"] == 2


@pytest.mark.parametrize("rule", ["eg", "omd", {"name": "momentum", "beta": 0.3}])
def test_other_rules_converge_under_a_falling_rate(rule):
    game = minmax("(x - 1)^2 + x*y - y^2")
    found = fate(game, rule, alpha="0.3/sqrt(k + 1)", start=[3, 2], iterations=200)
    assert (found["outcome"], found["critical"]) == ("converged", True)


def test_a_schedule_that_is_over_lets_a_run_be_decided_early():
    found = fate(BOWL, "eg", alpha="0.5*min(1, k/20)", start=[1, 1], iterations=200)
    assert found["outcome"] == "converged" and found["decided_at"] < 1000


@pytest.mark.parametrize(
    ("rule", "alpha", "corner", "is_critical"),
    [
        ("gd", 0.02, 3, False),
        ("gd", 0.02, 1.05, False),
        ("gd", 0.02, 1, True),
        ("agd", 0.1, 3, True),
    ],
)
def test_the_mean_of_a_cycle_is_critical_only_at_the_equilibrium(rule, alpha, corner, is_critical):
    game = {"payoffs": {"zero_sum": [[corner, -1], [-1, 1]]}}
    averaged = {"name": rule, "average": True}
    found = fate(game, averaged, alpha=alpha, start=[0.4, 0.6, 0.3, 0.7], iterations=2000)
    weight = 2 / (corner + 3)
    distance = abs(np.subtract(found["limit"], [weight, 1 - weight] * 2)).max()
    assert (found["critical"], distance < 1e-5) == (is_critical, is_critical)


def assert_within_errors(found, expected):
    errors = np.array(found["exponent_errors"])
    assert (abs(np.subtract(found["exponents"], expected)) <= 3 * errors + 1e-9).all()


@pytest.mark.parametrize("rule", ["mirror", "replicator"])
@pytest.mark.parametrize("iterations", [50, 700, 1500])
def test_the_exponent_of_a_dying_weight_is_right_or_absent(rule, iterations, level):
    game = one_player("2*x[0]", shapes={"x": 2}, simplex=True)
    found = fate(game, rule, alpha=0.3, start=[0.5, 0.5], iterations=iterations, lyapunov=1)
    if found["exponents"] is not None or iterations == 50:
        assert_within_errors(found, [-0.6])


@pytest.mark.parametrize("engine", ["numpy", "numba"])
def test_exponents_of_a_cycle_that_is_longer_than_the_record(engine):
    """On the unit circle the angle's speed is 1 + 0.8 x, and the radius relaxes at a rate of 2."""
    let = {"radial": "x0^2 + x1^2 - 1", "speed": "1 + 0.8*x0"}
    game = field("x0*radial + x1*speed", "x1*radial - x0*speed", let=let)
    config = {"alpha": 0.02, "start": [1, 0], "iterations": 40, "patience": 10_000}
    (cell,) = sweep(game, "flow", lyapunov=True, engine=engine, **config).summary
    for found in (fate(game, "flow", lyapunov=True, engine=engine, **config), *cell["attractors"]):
        assert found["outcome"] == "cycle" and max(found["exponent_errors"]) < 1e-3
        assert_within_errors(found, [0, -0.04])


@pytest.mark.parametrize(
    ("game", "multipliers"),
    [(a_map("0.8*x + y", "0.8*y"), [0.8, 0.8]), (a_map("0.99*x", "0.988*y"), [0.99, 0.988])],
)
def test_errors_cover_directions_that_are_still_turning(game, multipliers):
    found = fate(game, "iterate", start=[1, 1], iterations=30, patience=10_000, lyapunov=True)
    assert_within_errors(found, np.log(multipliers))


@pytest.mark.parametrize("rival", [0.93, 0.937, 0.939])
@pytest.mark.parametrize("stretch", [1.03, 2])
def test_errors_cover_a_turning_that_a_spiral_s_wobble_hides(rival, stretch):
    """The spiral's multipliers have the size 0.94, and many others are almost as large."""
    spiral = f"0.94*(0.28*x - 0.96*{stretch}*y)", f"0.94*(0.96/{stretch}*x + 0.28*y)"
    game = a_map(*spiral, f"{rival}*z", shapes={"z": 40})
    found = fate(game, "iterate", start=[1] * 42, iterations=300, lyapunov=1)
    assert_within_errors(found, [math.log(0.94)])


def test_the_exponent_of_a_cycle_leaves_out_the_chaos_before_it():
    """The clock y ends the chaos in x after the run's last step, and x then cycles."""
    rule = "where(y < 1300, 3.99*x*(1 - x), where(x < 1/2, 0.99 + x/200, x/200))"
    game = a_map(rule, "min(y + 1, 1300)", "1e6*(z < 1)")
    found = fate(game, "iterate", start=[0.3, 0, 0], iterations=1000, patience=0, lyapunov=1)
    assert found["outcome"] == "cycle"
    close(found["exponents"], [math.log(1 / 200)], 1e-6)


@pytest.mark.parametrize("multiplier", [0.5, 0.3, 0.97])
def test_a_printed_exponent_is_within_its_printed_error(multiplier):
    config = {"game": a_map(f"{multiplier}*x"), "start": [1], "iterations": 300, "lyapunov": 1}
    printed = cli("run", write(config), "--no-figures").stdout
    value, error = map(float, re.search(r"exponent (\S+) ± (\S+)", printed).groups())
    assert abs(value - math.log(multiplier)) <= error < 1e-3


@pytest.mark.parametrize("others", [(), ("1 - y",)])
def test_a_collapsed_run_has_no_exponents(others):
    game = a_map("x*exp(11*(1 - x))", *others)
    found = fate(game, "iterate", start=[0.2] * len(game["map"]), iterations=50, lyapunov=1)
    assert found["exponents"] is None


@pytest.mark.parametrize(
    ("rule", "is_stuck"),
    [
        ("halpern", False),
        ("lookahead_minmax", False),
        ("mirror", True),
        ({"name": "halpern", "base": "mirror"}, True),
    ],
)
def test_only_a_rule_that_stays_on_a_face_is_said_to(rule, is_stuck):
    game = {"payoffs": {"zero_sum": [[2, -1], [-1, 1]]}}
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", Notice)
        results = run(game, rule, alpha=0.2, start=[3, -1, 0.9, 0.1], iterations=60, patience=0)
    assert (results.trajectories().points[0, :, 1] == 0).all() == is_stuck
    assert any("cannot leave" in str(note.message) for note in notes) == is_stuck


@pytest.mark.parametrize(
    ("formula", "start", "more", "words"),
    [
        ("x/2 + 1/2", 1e12, {}, "at (1)"),
        ("2*x", 1, {"iterations": 3, "patience": 0}, "no trend shown"),
    ],
)
def test_the_table_says_only_what_is_true(formula, start, more, words):
    config = {"game": a_map(formula), "start": [start], **more}
    assert words in cli("run", write(config), "--no-figures").stdout


def test_an_anchored_rule_with_noise_has_no_exponents():
    found = {
        name: fate(minmax("x^2 - y^2"), {"name": name, "noise": 0.1}, lyapunov=True, patience=0)
        for name in ("gd", "halpern")
    }
    assert found["gd"]["exponents"] and found["halpern"]["exponents"] is None
