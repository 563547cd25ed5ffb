"""Every rule against reference data, closed forms and steps by hand."""

import numpy as np
import pytest
from helpers import TEN, cases, close, fate, game_of, iterates, minmax, run

import gamecli
from gamecli.algorithms import built_in
from gamecli.games import catalogue_game, catalogue_names


@pytest.mark.parametrize(
    "case", cases("trajectories"), ids=lambda c: f"{c['game']}-{c['algorithm']}"
)
def test_reference_trajectories(case):
    steps = [int(step) for step in case["iterates"]]
    points = iterates(
        case["game"],
        case["algorithm"],
        alpha=case["alpha"],
        start=case["start"],
        iterations=max(steps),
        engine="numpy",
    )
    close(points[steps], list(case["iterates"].values()), 1e-9)


@pytest.mark.parametrize("case", cases("published"), ids=lambda c: c["experiment"].split()[0])
def test_published_end_points(case):
    final = fate(**case["config"], patience=0, engine="numpy")["final"]
    close(final, case["final"], 1e-8 * max(1, *map(abs, case["final"])))


def test_the_catalogue_holds_the_published_games():
    def signature(game):
        point = np.linspace(0.2, 0.9, game.size)
        return [game.size, *game.evaluate(game.xi, point).round(10)]

    variants = [{"c": c} for c in (6, -1, -6)] + [{"a": 1 / 3}, {"penalty": 1}]
    games = [catalogue_game(name) for name in catalogue_names()]
    games += [
        g.with_parameters(v) for g in games for v in variants if v.keys() == g.parameters.keys()
    ]
    known = [signature(game) for game in games]
    for case in cases("published"):
        assert signature(game_of(case["config"]["game"])) in known, case["experiment"]
    assert all(game.definition["source"] for game in games)


def quadratic_step(name, Q, c, owner, alpha, z):
    """One step on the losses z Q_i z / 2 + c_i z, straight from the equations."""
    gradients, rows = Q @ z + c, np.arange(len(z))
    H, xi = Q[owner, rows], gradients[owner, rows]
    off = H * (owner[:, None] != owner)
    field = lambda w: H @ w + c[owner, rows]  # noqa: E731
    ahead = xi - off @ (alpha * xi)
    shaping = np.array([off[:, i] @ (alpha * gradients[owner[i]]) for i in rows])
    turn = (H.T - H) @ xi / 2
    if name == "agd":
        for player in np.unique(owner):
            z = z - alpha * field(z) * (owner == player)
        return z
    s = -shaping @ ahead
    p = min(1 if s >= 0 else min(1, -0.5 * ahead @ ahead / s), xi @ xi if xi @ xi < 0.25 else 1)
    k2 = field(z - alpha * xi / 2)
    k3 = field(z - alpha * k2 / 2)
    direction = {
        "gd": xi,
        "omd": xi,
        "eg": field(z - alpha * xi),
        "sga": xi + np.sign((xi @ H.T @ xi) * (turn @ H.T @ xi)) * turn,
        "co": xi + 0.01 * H.T @ xi,
        "cgd": np.linalg.solve(np.eye(len(z)) + off * alpha, xi),
        "la": ahead,
        "lola": ahead - shaping,
        "sos": ahead - p * shaping,
        "hgd": H.T @ xi,
        "flow": (xi + 2 * k2 + 2 * k3 + field(z - alpha * k3)) / 6,
    }[name]
    if name == "omd":
        z, before = z - alpha * xi, xi
        return z - alpha * (2 * field(z) - before)
    return z - alpha * direction


@pytest.mark.parametrize("name", [*TEN, "hgd", "flow"])
@pytest.mark.parametrize("rates", [[0.3, 0.3, 0.3], [0.1, 0.6, 0.9]])
@pytest.mark.parametrize("scale", [1, 0.03])
def test_three_players_of_unequal_sizes(name, rates, scale):
    rng, owner = np.random.default_rng(1), np.array([0, 0, 1, 2, 2, 2])
    Q, c = rng.integers(-2, 3, (3, 6, 6)), rng.integers(-3, 4, (3, 6)) * scale
    Q = Q + Q.swapaxes(1, 2)
    losses = [
        " + ".join(
            [f"({q[i, j]})*z{i}*z{j}/2" for i, j in np.ndindex(6, 6)]
            + [f"({b[i]})*z{i}" for i in range(6)]
        )
        for q, b in zip(Q, c, strict=True)
    ]
    game = {"players": [["z0", "z1"], "z2", ["z3", "z4", "z5"]], "losses": losses}
    start = rng.standard_normal(6) * scale / 2
    points = iterates(
        game, name, alpha={"per_player": rates}, start=start, iterations=1 + (name == "omd")
    )
    close(points[-1], quadratic_step(name, Q, c, owner, np.array(rates)[owner], start), 1e-9)


A = 0.1
ROTATIONS = {
    "gd": 1 + A * 1j,
    "sga": 1 + A * 1j - A,  # xi . H^T xi is 0, and at a tie lambda is 1
    "eg": 1 + A * 1j - A**2,
    "la": 1 + A * 1j - A**2,
    "fbf": 1 + A * 1j - A**2,
    "co": 1 + A * 1j - A * 0.01,
    "cgd": 1 / (1 - A * 1j),
    "lola": 1 + A * 1j - 2 * A**2,
    "sos": 1 + A * 1j - 2 * A**2,
    "hgd": 1 - A,
    "lss": 1,  # H^T H^-1 is -I
    "lookahead_minmax": (1 + (1 + A * 1j) ** 5) / 2,
}


@pytest.mark.parametrize("name", ROTATIONS)
def test_rules_that_multiply_x_plus_iy_on_the_bilinear_game(name):
    z = (3 + 2j) * np.complex128(ROTATIONS[name]) ** np.arange(21)
    close(iterates("bilinear", name, alpha=A, start=[3, 2], iterations=20), np.c_[z.real, z.imag])


def test_agd_and_omd_on_the_bilinear_game():
    step = np.array([[1, -A], [A, 1 - A**2]])
    close(
        iterates("bilinear", "agd", alpha=A, start=[3, 2], iterations=20)[-1],
        np.linalg.matrix_power(step, 20) @ [3, 2],
    )
    z = (np.linalg.matrix_power([[1 + 2j * A, -1j * A], [1, 0]], 20) @ [3 + 2j, 3 + 2j])[0]
    close(iterates("bilinear", "omd", alpha=A, start=[3, 2], iterations=20)[-1], [z.real, z.imag])


def test_stackelberg_in_a_general_sum_game():
    # The follower's best response is y = x, so the leader descends x^2 + 3x.
    game = {"players": ["x", "y"], "losses": ["x^2 + 3*y", "(y - x)^2"]}
    close(iterates(game, "stackelberg", alpha=0.1, start=[1, 2], iterations=1)[1], [0.5, 1.8])


CONSTRAINED = {
    "box": minmax("x*y - x^4/8 + x/3 - y^2", bounds={"x": [-0.2, 0.3], "y": [0.1, "inf"]}),
    "ball": minmax("x*y - x^2 - y^2/2 + y", ball=0.5),
    "simplex": {
        "players": [["a", "b", "c"], ["d", "e"]],
        "minmax": "a*d - 2*b*e + c*d*e + a^2 + b^2 + c^2 - d^2 - e^2",
        "simplex": True,
    },
}


@pytest.mark.filterwarnings("ignore:a start on custom is projected")
@pytest.mark.parametrize("rule", built_in().rules, ids=lambda rule: rule.name)
@pytest.mark.parametrize("kind", CONSTRAINED)
def test_every_rule_on_both_engines_in_batches_and_under_constraints(rule, kind):
    entry = {"name": rule.name, **({"beta": -0.3} if rule.name in ("momentum", "nesterov") else {})}
    config = {
        "alpha": 0.2,
        "iterations": 30,
        "patience": 0,
        "start": {"uniform": 20, "range": [0.1, 1]},
    }
    if "no constraints" in rule.needs or ("simplex" in rule.needs and kind != "simplex"):
        with pytest.raises(gamecli.InputError, match=rule.needs[-1]):
            run(CONSTRAINED[kind], entry, **config)
        return
    results = run(CONSTRAINED[kind], entry, engine="numpy", **config)
    points = results.trajectories().points
    if kind == ("box", "ball", "simplex")[2 if "simplex" in rule.needs else len(rule.name) % 3]:
        compiled = run(CONSTRAINED[kind], entry, engine="numba", **config).trajectories().points
        has_exp = "mirror" in rule.name or rule.name in ("tiada", "bc_seg", "replicator")
        np.testing.assert_allclose(compiled, points, rtol=0, atol=1e-12 * has_exp)
    single = (
        run(CONSTRAINED[kind], entry, **config | {"start": results.starts()[0]})
        .trajectories()
        .points[0]
    )
    np.testing.assert_array_equal(single, points[0, : len(single)])
    assert len(np.unique(single, axis=0)) > 1

    points = points[~np.isnan(points[..., 0])]
    inside = {
        "box": lambda: (-0.2 <= points[:, 0]) & (points[:, 0] <= 0.3) & (points[:, 1] >= 0.1),
        "ball": lambda: np.linalg.norm(points, axis=1) <= 0.5 + 1e-15,
        "simplex": lambda: (
            (points.min() >= 0) & (abs(points @ np.repeat(np.eye(2), [3, 2], 0) - 1) < 1e-14)
        ),
    }[kind]()
    assert inside.all() or rule.name in ("fbf", "curvature_eg", "bc_seg")


def test_a_start_is_projected_but_reported_as_given():
    results = run("rock_paper_scissors", start=[2, 0, -1, 0.5, 0.3, 0.8], iterations=0)
    assert results.summary[0]["start"] == [2, 0, -1, 0.5, 0.3, 0.8]
    close(results.summary[0]["final"], [1, 0, 0, 0.3, 0.1, 0.6])


def test_schedules_averages_and_thinned_records():
    common = {"alpha": "1/(k + 2)", "start": [1, 0], "iterations": 10}
    plain = iterates(minmax("x^2/2"), **common)
    close(plain[:, 0], 1 / np.arange(1, 12))
    averaged = iterates(minmax("x^2/2"), {"name": "gd", "average": True}, **common)
    close(averaged, plain.cumsum(axis=0) / np.arange(1, 12)[:, None])
    thinned = run(minmax("x^2/2"), record_every=4, **common).trajectories()
    assert thinned.steps.tolist() == [[0, 4, 8, 10]]
    close(thinned.points[0], plain[[0, 4, 8, 10]], 0)


def test_noise_has_its_deviation_and_follows_the_seed():
    def steps(seed):
        points = iterates(
            minmax("0*x"),
            {"name": "gd", "noise": 3},
            alpha=1,
            iterations=4000,
            seed=seed,
            start=[0, 0],
        )
        return np.diff(points, axis=0)

    close(steps(0).std(axis=0), [3, 3], 0.15)
    assert abs(np.corrcoef(steps(0).T)[0, 1]) < 0.06
    assert (steps(0) == steps(0)).all()
    assert (steps(0) != steps(1)).all()


def test_evaluations_are_counted():
    names = ["gd", "agd", "eg", "omd", "past_eg", "eg_adaptive", "flow", "lookahead_minmax"]
    runs = run("zero_sum", [*names, {"name": "agd", "repeats": [1, 5]}], iterations=10).summary
    assert [r["evaluations"] for r in runs] == [10, 10, 20, 10, 11, 21, 40, 50, 30]


@pytest.mark.parametrize(
    ("name", "game"),
    [
        ("lola", "polar_game"),
        ("stackelberg", "polar_game"),
        ("keswani", "tandem"),
        ("ridge", "tandem"),
    ],
)
def test_rules_refuse_games_that_they_cannot_run_on(name, game):
    with pytest.raises(gamecli.InputError, match=f"{name} needs .* cannot run on {game}"):
        run(game, name)


def test_opponent_shaping_on_the_prisoners_dilemma():
    results = gamecli.run("ipd", set={"patience": 0}, engine="numpy")
    game = results.games["ipd"]
    for label, expected in {"lola": 1.07, "sos": 1.07, "gd": 2, "eg": 2, "cgd": 2}.items():
        loss = game.evaluate(game.losses[:1], results.trajectories(label).points[:, -1]).mean()
        assert abs(0.04 * loss - expected) < 0.05, label


@pytest.mark.parametrize("size", [2, 3])
def test_rounding_does_not_choose_sgas_sign(size):
    A = np.array([[0.3, 1.7, 0.2], [-0.9, 0.7, 0.1], [0.4, -0.6, 1.1]])[:size, :size]
    xs, ys = ([f"{name}{i}" for i in range(size)] for name in "xy")
    terms = (f"({A[i, j]})*{xs[i]}*{ys[j]}" for i in range(size) for j in range(size))
    game = {"players": [xs, ys], "minmax": " + ".join(terms)}
    free, fixed = run(game, ["sga", {"name": "sga", "lambda": 1}], iterations=500).summary
    assert free["outcome"] == "converged"
    close(free["final"], fixed["final"])


def test_a_slight_curvature_is_no_tie_for_sga():
    game = minmax("x*y - 1e-9*(x^2 - y^2)")
    close(iterates(game, "sga", alpha=0.1, start=[1, 1], iterations=1)[1], [1, 1.2], 1e-8)


def test_rounding_does_not_set_an_adaptive_rate():
    game = {"players": ["x"], "field": ["sin(x)^2 + cos(x)^2"]}
    finals = run(game, "eg_adaptive", alpha=0.1, iterations=10, patience=0, start={"normal": 30})
    close([r["start"][0] - r["final"][0] for r in finals.summary], 0.5)
