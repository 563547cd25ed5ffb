"""Games and rules on which a careless prover would certify something false."""

from pathlib import Path

import numpy as np
import pytest
from helpers import cli, field, is_stable, minmax, run, steady_step, write
from hypothesis import given, settings
from hypothesis import strategies as st

from gamecli import deadline
from gamecli.algorithms.formal_steps import exact_map
from gamecli.certificates.on_games import rings, traps
from gamecli.config import load
from gamecli.proofs.analysis import analyse
from gamecli.proofs.points.critical import CriticalPoint, critical_points
from gamecli.proofs.reports import findings_of
from gamecli.proofs.structure import structure_of


def experiment(game, algorithm="gd", rule=None, **config):
    source = f"from gamecli import *\n@rule\ndef mine(game, z, alpha, memory):\n{rule}"
    plugins = [Path(write(source, "rule.py"))] if rule else []
    return load({"game": game, "algorithm": algorithm, **config}, "verify", plugins=plugins)


def examined(*arguments, seconds=1, **config):
    """The zeros near the origin, and each as a point with its stability."""
    (cell,) = experiment(*arguments, **config).cells
    zeros = critical_points(cell.game, [(-2, 2)] * cell.game.size, seconds)
    update = steady_step(cell.game, cell.algorithm)
    points = [CriticalPoint.of(cell.game, root) for root in zeros.roots]
    return zeros, [(point, update and is_stable(point, update)) for point in points]


def stability(*arguments, **config):
    found = examined(*arguments, **config)[1]
    return next((stable for point, stable in found if not any(point.coordinates)), None)


@pytest.mark.parametrize(
    "term",
    [
        "3*sqrt(min(x0^2, x1^2))",
        "3*min(x0^4, x1^4)^0.25",
        "where(min(x0^2, x1^2) > 0, 3*x0, 0)",
        "3*min(abs(x0), abs(x1))",
    ],
)
def test_a_small_term_under_a_root_or_a_branch_is_not_negligible(term):
    assert stability(field(f"x0 - {term}", f"x1 - {term}")) is not True


def test_a_small_term_that_enters_smoothly_is():
    assert stability(field("x0 - 3*min(x0^2, x1^2)", "x1")) is True


ADAGRAD = """
    v = memory.keep("v", memory.recall("v", first=0 * z) + game.xi(z) ** 2)
    return z - alpha * game.xi(z) / sqrt(v + 1e-8)
"""
IDLE_MEMORY = """
    memory.keep("idle", 2 * memory.recall("idle", first=0 * z) + game.xi(z))
    return z - alpha * game.xi(z)
"""
UNREACHABLE = """
    following = z - alpha * game.xi(z) + 5 * (z - memory.recall("copy", first=z))
    memory.keep("copy", z - alpha * game.xi(z) + 0 * following)
    return following
"""
RANDOM_FIRST = """
    return z - alpha * game.xi(z) + 0 * memory.recall("kick", first=game.normal(2))
"""


@pytest.mark.parametrize("rule", [ADAGRAD, IDLE_MEMORY, UNREACHABLE, RANDOM_FIRST])
def test_memory_that_does_not_settle_or_cannot_be_reached(rule):
    assert stability(minmax("x^2 - y^2"), "mine", rule, alpha=0.1) is None


@pytest.mark.parametrize("name", ["omd", "past_eg", {"name": "momentum", "beta": 0.5}])
def test_a_rule_with_memory_can_still_be_shown_unstable(name):
    assert stability(minmax("x^2 - y^2"), name, alpha=2) is False


def test_an_average():
    averaged = {"name": "gd", "average": True}
    assert stability("quadratic", averaged) is True
    found = findings_of(analyse(experiment("zero_sum", averaged), 5)[0])
    assert (found["critical_points"][0]["stable"], found["traps"]) == ({"gd": None},) * 2


@pytest.mark.parametrize("c", ["1/3", "sqrt(1/9)", "pi/(3*pi)"])
def test_a_parameter_is_exact(c):
    zeros, points = examined(minmax("(1-3*c)*x^2 - y^2", parameters={"c": c}), seconds=0.3)
    assert not zeros.is_complete
    assert not any(point.is_nash() for point, _ in points)


def test_decimals_rates_options_and_bounds_are_as_typed():
    for c, nash in (("0.3333333333333333", True), ("0.33333333333333333334", False)):
        ((point, _),) = examined(minmax("(1-3*c)*x^2 - y^2", parameters={"c": c}))[1]
        assert point.is_nash() is nash
    assert stability(minmax("3*x^2 - y^2"), alpha="1/3") is None  # a multiplier of exactly -1
    assert stability(minmax("x*y - 3*x^2/2 + 3*y^2/2"), {"name": "co", "gamma": "3/10"}) is not None
    assert stability(field("-3*x0"), {"name": "co", "gamma": "1/3"}) is None
    ((point, _),) = examined(minmax("x - y^2", bounds={"x": ["1/3", 1]}))[1]
    assert str(point.exact_coordinates[0]) == "1/3"


@pytest.mark.parametrize("jump", ["5*(x>=1)", "5*sign(x - 1)", "where(x == 1, 1, 0)"])
def test_a_loss_that_jumps_has_no_certified_minimum(jump):
    ((point, _),) = examined(minmax(f"(x-1)^2 + {jump} - y^2"))[1]
    assert (point.is_nash(), point.is_minimax(), point.kind()) == (None, None, None)


@pytest.mark.parametrize(
    "formula",
    [
        "x^2 - y^2 + y*(1/y)",
        "x^2 - (y+1)^2 + 0*y^p",
        "x^2 - y^2 + 0*y^(-2)",
        "x^2 - (y+1)^2 + log(y) - log(y)",
        "x^2 - (y+1)^2 + (p - 0.5)*sqrt(y)",
    ],
)
def test_a_point_outside_the_domain_is_not_critical(formula):
    assert not examined(minmax(formula, parameters={"p": 0.5}), seconds=0.3)[0].roots


PAIRS = [["a", "b"], ["c", "d"]]


@pytest.mark.parametrize(
    ("game", "key", "expected"),
    [
        ({"losses": ["a*c + a + b", "-a*c - 1"], "simplex": True}, "zero_sum", True),
        ({"losses": ["a*c + a", "-a*c - 1"], "simplex": True}, "zero_sum", False),
        ({"losses": ["a*c + (a + b)^2*c", "-a*c"], "simplex": True}, "hamiltonian", True),
        ({"losses": ["a*c", "b*d"], "simplex": True}, "potential", True),
        ({"losses": ["a*c", "b*d"]}, "potential", False),
        ({"losses": ["abs(a)", "-a"], "bounds": {"a": [0, 1]}}, "zero_sum", None),
        ({"losses": ["max(a, -0.01)", "-a"], "ball": 0.01}, "zero_sum", None),
        ({"losses": ["abs(a) + 0*log(a)", "-a"]}, "zero_sum", None),
        ({"losses": ["1 - sigmoid(a*c)", "sigmoid(a*c) + b - 1 - b"]}, "zero_sum", True),
    ],
)
def test_structure_is_judged_on_the_feasible_set(game, key, expected):
    assert dict(structure_of(experiment({"players": PAIRS, **game}).games[0]))[key] is expected


@pytest.mark.parametrize(("loss", "kind"), [("-x^2 - y^4", None), ("-x^2 + y^2", "saddle")])
def test_a_saddle_curves_both_ways(loss, kind):
    ((point, _),) = examined({"players": [["x", "y"]], "losses": [loss]}, seconds=0.3)[1]
    assert point.kind() == kind


def test_what_is_printed_is_true():
    let = {"u": "x0 - 12345.678", "r": "u^2 + x1^2 - 1"}
    config = {"game": field("u*r + x1", "x1*r - u", let=let), "algorithm": "gd"}
    config |= {"region": [[12340.000001, 12350], [-2, 2]], "start": [12346, 0]}
    printed = cli("verify", write(config)).stdout
    assert "[12340.000001, 12350] x [-2, 2]" in printed
    assert "annulus about (12345.678, 0)" in printed
    assert "strict Nash" in printed


def test_a_memory_that_turns_is_no_trap_for_an_iterate_that_rests():
    """z converges to 0, while z + m goes round the unit circle."""
    rule = """
    m = memory.recall("m", first=0 * z)
    w = z + m
    w = w + 0.01 * (join(-w[1], w[0]) + w * (1 - w @ w))
    memory.keep("m", minimum(maximum(w - z / 2, -5), 5))
    return w - minimum(maximum(w - z / 2, -5), 5)
"""
    (cell,) = experiment("bilinear", "mine", rule).cells
    trap = rings.Trap(rings.annulus((0, 0), 0.5, 1.5), shift=1, bound=5.5)
    assert not traps.certify(exact_map(cell.game, cell.algorithm), trap, 5)


def test_every_search_hears_the_budget(monkeypatch):
    """On a clock that ticks whenever it is read, so no search can get far."""
    ticks = iter(range(10**6))
    slow = experiment(["market", "ipd", "rock_paper_scissors"], ["gd", "sos"])
    monkeypatch.setattr(deadline, "time", type("Clock", (), {"monotonic": lambda: next(ticks)}))
    for game in map(findings_of, analyse(slow, 3)):
        assert not (game["complete"] or any(game["traps"].values()))
    assert next(ticks) < 300


TERMS = [
    "x",
    "y",
    "x*y",
    "x^2",
    "y^2",
    "x^3",
    "y^4",
    "abs(x)*y",
    "max(x, y)^2",
    "sin(x)*y",
    "(x>0)",
]
losses = st.lists(
    st.tuples(st.integers(-3, 3), st.sampled_from(TERMS)), min_size=2, max_size=4
).map(lambda terms: " + ".join(f"({c})*{term}" for c, term in terms))


@settings(max_examples=50)
@given(losses, losses, st.sampled_from(["gd", "eg", "omd", "sga", "sos"]), st.booleans())
def test_no_simulation_contradicts_a_certificate(first, second, name, is_bounded):
    game = {"players": ["x", "y"], "losses": [f"x^2 + x*y + {first}", f"y^2 - x*y + {second}"]}
    game |= {"bounds": {"x": [-1, 1], "y": [0, 1]}} if is_bounded else {}
    offsets = np.random.default_rng(0).standard_normal((8, 2))
    for point, stable in examined(game, name, alpha=0.05, seconds=0.3)[1]:
        model, place = point.game, np.array(point.coordinates)
        if stable is not None:
            config = {"alpha": 0.05, "start": place + 1e-7 * offsets, "iterations": 1500}
            away = abs(run(game, name, patience=0, **config).trajectories().points - place)
            assert (np.nanmax(away[:, -1], initial=0) < 1e-7 and np.nanmax(away) < 1e-4) == stable
        for player in (0, 1) if point.is_nash() else ():
            moved = place + np.outer([0, 1e-4, -1e-4], np.eye(2)[player])
            loss = model.evaluate(model.losses, model.evaluate(model.project(model.z), moved))
            assert loss[0, player] <= loss[1:, player].min() + 1e-15
