"""The provers on users' games. Above all, they must never certify what is false."""

import math
from fractions import Fraction

import numpy as np
import pytest
from helpers import TEN, cli_json, close, field, game_of, is_stable, minmax, run, steady_step, write
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import formulas

from gamecli.algorithms.formal_steps import exact_map
from gamecli.certificates.on_games import rings, traps
from gamecli.config import load
from gamecli.exact.balls import Enclosure, ball_between
from gamecli.formulas import parse
from gamecli.programs.ir.nodes import symbol
from gamecli.proofs.analysis import analyse
from gamecli.proofs.inequalities.statements import Statement
from gamecli.proofs.points.critical import CriticalPoint, critical_points
from gamecli.proofs.reports import findings_of
from gamecli.proofs.structure import structure_of

SECONDS = 120  # never reached, except where a test says otherwise


def zeros(game, side=10, seconds=SECONDS):
    game = (
        game_of(game)
        if isinstance(game, dict)
        else load({"game": game, "algorithm": "gd"}, "verify").games[0]
    )
    return game, critical_points(game, [(-side, side)] * game.size, seconds)


def update_of(game, algorithm, **config):
    cell = load({"game": game, "algorithm": algorithm, **config}, "verify").cells[0]
    return cell.game, exact_map(cell.game, cell.algorithm)


def step_of(game, algorithm, **config):
    cell = load({"game": game, "algorithm": algorithm, **config}, "verify").cells[0]
    return cell.game, steady_step(cell.game, cell.algorithm)


@settings(max_examples=150)
@given(
    formulas,
    st.sampled_from(
        ["{}", "abs({})", "min({}, x/y)", "where(x > y, sqrt(x - y), sign({}))", "max(-1, ({})/y)"]
    ),
    st.randoms(),
)
def test_balls_hold_every_value(formula, wrapper, rng):
    game = game_of(minmax(wrapper.format(formula)))
    nodes, low = [*game.losses[:1], *game.xi], np.array([rng.uniform(-2, 2), rng.uniform(-2, 2)])
    high = low + 10 ** rng.uniform(-3, 0.5)
    enclosure = Enclosure(game.z, nodes)
    whole = enclosure([ball_between(a, b) for a, b in zip(low, high, strict=True)])
    for values in game.evaluate(nodes, np.random.default_rng(0).uniform(low, high, (30, 2))):
        near = [ball_between(v - 1e-9 * (1 + abs(v)), v + 1e-9 * (1 + abs(v))) for v in values]
        for balls in ([whole.outputs], enclosure.outputs_by_case(whole)):
            assert any(
                all(a.overlaps(b) for a, b in zip(case, near, strict=True)) for case in balls
            )


planted = st.lists(st.fractions(-3, 3, max_denominator=8), min_size=1, max_size=2, unique=True)


@settings(max_examples=40)
@given(
    planted,
    planted,
    st.sampled_from([None, 0, Fraction(1, 10**3), Fraction(1, 10**7), Fraction(1, 10**12)]),
    st.integers(-2, 2),
    st.booleans(),
)
def test_a_complete_list_has_every_planted_root_once(us, vs, gap, shear, bent):
    """In coordinates u = x + shear y and v = y - bent u^2 / 4, the roots lie on a grid."""
    if gap is not None:
        us = [*us, us[0] + gap]
    let = {"u": f"x0 + ({shear})*x1", "v": f"x1 - {int(bent)}*u^2/4"}
    p, q = (
        "*".join(f"({name} - ({root}))" for root in roots) for name, roots in (("u", us), ("v", vs))
    )
    found = zeros(field(f"{p} + {q}", f"{p} - 2*{q}", let=let), side=16, seconds=2)[1]
    roots = {(u - shear * y, y) for u in us for v in vs for y in [v + bent * u**2 / 4]}
    listed = [
        next(
            root
            for root in roots
            if all(
                abs(ball - x.numerator / ball_between(x.denominator, x.denominator)) < 1e-20
                for ball, x in zip(r.balls, root, strict=True)
            )
        )
        for r in found.roots
    ]
    assert len(set(listed)) == len(listed)
    assert set(listed) == roots or not found.is_complete
    assert not (gap == 0 and found.is_complete)


@pytest.mark.parametrize(
    ("formula", "points"),
    [
        ("(x - 1)^3/3 - 1e-20*x - y^2", [[1 - 1e-10, 0], [1 + 1e-10, 0]]),
        ("x^3/3 + 1e-20*x - y^2", []),
        ("(x - 10)^2 - (y + 10)^2", [[10, -10]]),
        ("(x - 10.000001)^2 - y^2", []),
        ("log(x) - x^2/2 - y^2", [[1, 0]]),
        ("sqrt(x) - x - y^2", [[0.25, 0]]),
        ("x*y + max(x, 0)^2 - y^2", [[0, 0]]),
        ("x^2 - y^2 + where(x > 0, x, -2*x)", []),
        ("where(x > 1, (x - 3)^2, (x + 2)^2) - y^2", [[-2, 0], [3, 0]]),
        ("cos(x/2) - y^2", [[-2 * np.pi, 0], [0, 0], [2 * np.pi, 0]]),
    ],
)
def test_complete_lists(formula, points):
    found = zeros(minmax(formula))[1]
    assert found.is_complete
    close([root.coordinates for root in found.roots], points, 1e-14)


@pytest.mark.parametrize(
    "game", ["f9", "tandem", minmax("x^4 - y^4"), minmax("max(x, 0)^2 - y^2"), "ipd"]
)
def test_degenerate_games_are_never_complete(game):
    assert not zeros(game, seconds=0.5)[1].is_complete


@pytest.mark.usefixtures("no_basins")
def test_the_critical_points_of_f3():
    (game,) = cli_json(
        "verify",
        "gupta-f3",
        "--set",
        "region=[-20, 20]",
        "--set",
        "algorithm=[ridge, keswani]",
        "--budget",
        SECONDS,
    )["games"]
    half = [
        (18.607231, 0.382446),
        (11.387239, -13.399203),
        (10.060026, 13.113263),
        (8.101258, -0.620662),
        (1.105666, -13.836793),
    ]
    points = game["critical_points"]
    assert game["complete"]
    close([p["point"] for p in points], sorted([(0, 0), *half, *((-x, -y) for x, y in half)]), 1e-6)
    assert {p["nash"] for p in points} == {False}
    assert [p["minimax"] for p in points] == [i == 5 for i in range(11)]
    assert points[5]["stable"] == {"ridge": True, "keswani": None}


@pytest.mark.parametrize(
    ("game", "kind", "nash", "minimax"),
    [
        ("market", "maximum", False, None),
        ("market_sigma", "minimum", True, None),
        ("f1", "saddle", False, True),
        ("f2", "saddle", False, False),
        ("f5", "minimum", True, True),
        ("f8", None, False, True),
        ("bilinear", None, False, False),
        ("timescale_quadratic", "saddle", False, True),
        ("polar_game", "minimum", None, None),
        (minmax("(x - 2)^2 + x*y - y^2", bounds={"x": [-1, 1]}), None, True, True),
    ],
)
def test_kinds_of_critical_point(game, kind, nash, minimax):
    game, found = zeros(game)
    (point,) = (CriticalPoint.of(game, root) for root in found.roots)
    assert (found.is_complete, point.kind(), point.is_nash(), point.is_minimax()) == (
        True,
        kind,
        nash,
        minimax,
    )


def test_equilibria_on_simplices():
    found = zeros("rock_paper_scissors")[1]
    assert (found.is_complete, [root.exact for root in found.roots]) == (
        True,
        [tuple(Fraction(n, 7) for n in (3, 3, 1)) * 2],
    )
    coordination = {
        "players": [["a", "b"], ["c", "d"]],
        "losses": ["-2*a*c - b*d", "-a*c - 2*b*d"],
        "simplex": True,
    }
    close(
        [root.coordinates for root in zeros(coordination)[1].roots],
        [[0, 1, 0, 1], [2 / 3, 1 / 3, 1 / 3, 2 / 3], [1, 0, 1, 0]],
    )


@pytest.mark.parametrize(
    ("game", "holds"),
    [
        ("zero_sum", {"zero_sum", "market"}),
        ("market_sigma", {"market"}),
        ("tandem", {"potential"}),
        ("bilinear", {"zero_sum", "hamiltonian", "market"}),
        ("ipd", set()),
        (
            {"players": ["x", "y"], "losses": ["(x + sin(y))^2", "-x^2 - 2*x*sin(y) - sin(y)^2"]},
            {"zero_sum", "market"},
        ),
    ],
)
def test_structure(game, holds):
    found = dict(structure_of(zeros(game, seconds=0.01)[0]))
    assert found == {name: name in holds for name in found}


@pytest.mark.parametrize(
    ("game", "entry", "alpha", "stable"),
    [
        ("bilinear", "gd", 1e-9, False),
        ("bilinear", "eg", 0.99, True),
        ("bilinear", "eg", 1.01, False),
        ("bilinear", "omd", 0.577, True),  # the bound is 1/sqrt(3)
        ("bilinear", "omd", 0.578, False),
        ("bilinear", "agd", 0.1, None),
        ("bilinear", "adam", 0.1, None),
        ("bilinear", {"name": "eg", "noise": 1}, 0.1, None),
        ("quadratic", "gd", 1, None),
        ("quadratic", {"name": "momentum", "beta": 0.5}, 1.49, True),
        ("quadratic", {"name": "momentum", "beta": 0.5}, 1.51, False),
        ("timescale_quadratic", "gd", {"per_player": [0.0005, 0.0009]}, False),
        ("timescale_quadratic", "gd", {"per_player": [0.0005, 0.00125]}, True),
        *(("zero_sum", name, 0.01, False) for name in TEN),
        *(("market_sigma", name, 0.01, True) for name in TEN),
        # LOLA does not rest at this minimum, and SOS does.
        (
            {"players": ["x", "y"], "losses": ["x^2 + x*y + 3*y", "y^2 - x*y + y"]},
            "lola",
            0.1,
            False,
        ),
        ({"players": ["x", "y"], "losses": ["x^2 + x*y + 3*y", "y^2 - x*y + y"]}, "sos", 0.1, True),
    ],
)
def test_stability(game, entry, alpha, stable):
    game, update = step_of(game, entry, alpha=alpha)
    (root,) = critical_points(
        game,
        [(-0.5, 0.5)] * game.size if not game.parameters.get("sigma") else [(-0.001, 0.001)] * 2,
        SECONDS,
    ).roots
    assert (update and is_stable(CriticalPoint.of(game, root), update)) is stable


@settings(max_examples=40)
@given(
    st.lists(st.integers(-4, 4), min_size=4, max_size=4), st.sampled_from([*TEN, "past_eg", "hgd"])
)
def test_stability_agrees_with_runs(c, name):
    game = {
        "players": ["x", "y"],
        "losses": [f"{c[0]}*x^2/2 + ({c[1]})*x*y", f"{c[2]}*x*y + ({c[3]})*y^2/2"],
    }
    model, update = step_of(game, name, alpha=0.15)
    found = critical_points(model, [(-1, 1)] * 2, 0.2)
    if (
        found.is_complete
        and (stable := is_stable(CriticalPoint.of(model, found.roots[0]), update)) is not None
    ):
        runs = run(
            game, name, alpha=0.15, start={"normal": 4, "std": 1e-3}, iterations=4000, patience=0
        ).summary
        assert all(math.hypot(*r["final"]) < math.hypot(*r["start"]) for r in runs) == stable


@pytest.mark.parametrize(
    ("name", "trap", "holds"),
    [
        ("gd", rings.Trap(rings.annulus((0, 0), 0.5, 1.75)), True),
        ("gd", rings.Trap(rings.annulus((0, 0), 0.5, 1.2)), False),  # the cycle leaves it
        ("gd", rings.Trap(rings.annulus((0, 0), 0.5, 1.4)), False),  # it holds the cycle, but leaks
        ("gd", rings.Trap(rings.annulus((0, 0), 1.01, 1.75)), False),
        ("gd", rings.Trap(rings.annulus((0, 0), 0, 1.75)), False),  # it holds a rest point
        ("gd", rings.Trap(rings.annulus((0, 0), 0.5, 15)), False),  # steps overshoot
        ("gd", rings.Trap(rings.annulus((0, 0), 1.75, 0.5)), False),  # it is empty
        ("gd", rings.Trap(rings.annulus((1, 1), 0.5, 1.75)), False),
        ("sga", rings.Trap(rings.annulus((0, 0), 0.95, 1.75)), False),
        ("omd", rings.Trap(rings.annulus((0, 0), 0.5, 1.75)), False),  # its memory is unbounded
        ("omd", rings.Trap(rings.annulus((0, 0), 0.5, 1.75), 0.01, 1), False),
    ],
)
def test_only_true_traps_are_certified(name, trap, holds):
    assert traps.certify(update_of("zero_sum", name)[1], trap, SECONDS if holds else 3) is holds


def test_a_proved_trap_vouches_for_no_other():
    update, ring = update_of("zero_sum", "gd")[1], rings.annulus((0, 0), 0.5, 1.75)
    assert traps.certify(update, rings.Trap(ring), SECONDS)
    assert not traps.certify(update_of("zero_sum", "gd", alpha=2)[1], rings.Trap(ring), 3)
    for other in (rings.annulus((0, 0), 1.01, 1.75), rings.annulus((1, 1), 0.5, 1.75)):
        assert not traps.certify(update, rings.Trap(other), 3)


def hopf(u, v):
    return {"let": {"u": u, "v": v, "r": "u^2 + v^2 - 1"}}


@pytest.mark.parametrize(
    ("game", "shape"),
    [
        (field("u*r + v", "v*r - u", **hopf("x0 - 3", "x1 + 2")), "annulus"),
        (field("u*r + v", "(v*r - u)/10", **hopf("x0", "10*x1")), "polynomial ring"),
    ],
)
def test_found_traps_hold_sampled_points(game, shape):
    trap = findings_of(analyse(load({"game": game, "algorithm": "eg"}, "verify"), SECONDS)[0])[
        "traps"
    ]["eg"]
    assert trap["shape"] == shape

    def inside(points):
        u = points - trap["centre"]
        if shape == "annulus":
            return (trap["inner"] <= np.hypot(*u.T)) & (np.hypot(*u.T) <= trap["outer"])
        walls = [
            np.polynomial.polynomial.polyval2d(*(u / trap["scale"]).T, wall)
            for wall in trap["walls"]
        ]
        return (np.max(walls, axis=0) <= 0) & (abs(u) <= trap["scale"]).all(axis=1)

    points = trap["centre"] + np.random.default_rng(0).uniform(-1, 1, (6000, 2)) * trap.get(
        "scale", 2
    )
    points = points[inside(points)]
    assert len(points) > 300
    assert inside(
        run(game, "eg", start=points, iterations=1, patience=0).trajectories().points[:, 1]
    ).all()


def test_no_trap_where_nothing_is_trapped():
    config = write({"game": ["bilinear", "f5"], "algorithm": ["agd", "eg"], "alpha": 0.1})
    assert [game["traps"] for game in cli_json("verify", config)["games"]] == [
        {"agd": None, "eg": None}
    ] * 2


@pytest.mark.parametrize(
    ("left", "relation", "right", "holds"),
    [
        ("x*y", "<=", "(x^2 + y^2)/2", True),
        ("x*y", "<", "(x^2 + y^2)/2", False),
        ("x*y", "<=", "(x^2 + y^2)/2.000001", False),
        ("0", "<", "(x - 1/2)^2 + (y - 1/2)^2", False),
        ("0", "<", "(x - 1/3)^2 + (y - 1/3)^2 + 1e-4", True),
        ("0", "<=", "(x - 1/3)^2 + (y - 1/3)^2 - 1e-9", False),
        ("0", "<", "1/(x - 1/3)", False),
        ("0", "<", "sin(9*x)", False),
        ("x^2", "<", "x", True),
        ("(x + y)^2", "==", "x^2 + 2*x*y + y^2", True),
        ("(x + y)^2", "==", "x^2 + 2*x*y + y^2 + 1e-30", False),
        ("sqrt((x - y)^2)", "==", "x - y", False),
        ("pi", "<", "355/113", True),
        ("355/113", "<=", "pi", False),
    ],
)
def test_statements_on_the_unit_square(left, relation, right, holds):
    names = {"x": symbol("z0"), "y": symbol("z1")}
    region = dict.fromkeys(names.values(), (parse("0", {}), parse("1", {})))
    statement = Statement(parse(left, names), relation, parse(right, names), region)
    assert bool(statement.try_to_prove()) is holds
    assert not (holds and statement.counterexample({}))
