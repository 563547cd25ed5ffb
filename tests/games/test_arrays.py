"""Games written with arrays, on both levels of graph and both engines."""

from pathlib import Path

import numpy as np
import pytest
from helpers import (
    cases,
    cli_json,
    close,
    fate,
    game_of,
    iterates,
    minmax,
    refusal,
    run,
    sweep,
    write,
)

import gamecli
from gamecli.algorithms import built_in
from gamecli.algorithms.rule import one_rate
from gamecli.games import catalogue_game, lowering
from gamecli.games.hessian import hessian_at

COMPILED = {
    "robust-lasso-eg",
    "matrix-field-in-balls-adam",
    "three-players-lola",
    "cyclic-libsvm-eg",
    "quartic-proximal-point",
    "forsaken-curvature-eg",
}


@pytest.mark.parametrize(
    ("case", "engine"),
    [
        pytest.param(case, engine, id=f"{case['name']}-{engine}")
        for case in cases("arrays")
        for engine in ["numpy", "numba"][: 1 + (case["name"] in COMPILED)]
    ],
)
def test_reference_runs(case, engine):
    for name, text in case.get("files", {}).items():
        write(text, name)
    found = cli_json("run", write(case["config"]), "--engine", engine, "--no-figures")["runs"][0]
    close(found["final"][:6], case["head"], case["tolerance"] * case["norm"])
    assert np.linalg.norm(found["final"]) == pytest.approx(case["norm"], rel=case["tolerance"])
    assert found["evaluations"] == case.get("evaluations", found["evaluations"])
    for name, value in case.get("measures", {}).items():
        assert found["measures"][name]["final"] == pytest.approx(value, rel=case["tolerance"])


@pytest.mark.parametrize("case", cases("finite"), ids=lambda case: case["name"])
def test_finite_games(case, level):
    game = game_of(case["config"]["game"])
    uniform = [1 / n for n in case["sizes"] for _ in range(n)]
    close(game.evaluate(game.losses, uniform), case["uniform_losses"])
    close(iterates(**case["config"], start=uniform, iterations=1)[1], case["first_gd_step"])


def test_a_finite_game_with_named_players_and_data():
    game = {"players": ["row", "column"], "data": {"A": [[3, 0], [5, 1]]}, "payoffs": ["A", "A.T"]}
    close(fate(game, iterations=200, alpha=0.1)["limit"], [0, 1, 0, 1])


def twins(seed, **more):
    """One random game, written with arrays and in scalars."""
    A = np.random.default_rng(seed).uniform(-1, 1, (3, 2)).round(2)
    x, y = ["x0", "x1", "x2"], ["y0", "y1"]
    terms = [f"({A[i, j]})*{a}*tanh({b})" for i, a in enumerate(x) for j, b in enumerate(y)]
    terms += [f"{a}^4/8" for a in x] + ["-log(exp(y0) + exp(y1))", "-y0^2 - y1^2 + x2*y0"]
    formula = "x @ A @ tanh(y) + sum(x^4)/8 - logsumexp(y) - y @ y + x[-1]*y[0]"
    return (
        minmax(formula, shapes={"x": 3, "y": 2}, data={"A": A.tolist()}, **more),
        {"players": [x, y], "minmax": " + ".join(terms), **more},
    )


@pytest.mark.parametrize("rule", built_in().rules, ids=lambda rule: rule.name)
def test_arrays_equal_their_scalar_expansion(rule, level):
    settings = [({}, 0)]
    if "simplex" in rule.needs:
        settings = [({"simplex": True}, 0.1)]
    elif level == "large" and "no constraints" not in rule.needs:
        settings = [({"ball": 2.5}, 0.1), ({"simplex": True}, 0)]
    for seed, (more, noise) in enumerate(settings):
        with_arrays, in_scalars = twins(seed, **more)
        assert game_of(with_arrays).lowering.is_small == (level == "small")
        alpha = 0.1 if rule.check is one_rate else {"per_player": [0.1, 0.05]}
        config = {"alpha": alpha, "iterations": 3 if rule.name == "iterate" else 12, "seed": seed}
        algorithm = {"name": rule.name, "noise": noise} | (
            {"beta": 0.5} if rule.name in ("momentum", "nesterov") else {}
        )
        close(
            iterates(with_arrays, algorithm, **config),
            iterates(in_scalars, algorithm, **config),
            1e-11,
        )


A = np.array([[2, -1, 0.5], [0.25, 3, 1], [1, 0, -4]])
SHAPED = {"players": ["x", "W"], "shapes": {"x": 3, "W": [2, 3]}, "data": {"A": A.tolist()}}
MEANINGS = {
    "sum((W + x)^2 * W[:, :1])": lambda x, W: ((W + x) ** 2 * W[:, :1]).sum(),
    "W[1] @ A.T @ x[::-1] + W[0, -1]*x[1]": lambda x, W: W[1] @ A.T @ x[::-1] + W[0, -1] * x[1],
    "sum(sum(W, 0)*x) * sum(mean(W, -1)^2)": lambda x, W: W.sum(0) @ x * (W.mean(-1) ** 2).sum(),
    "norm(W)*sum(norm(W*x, axis=1))": lambda x, W: (
        (W**2).sum() ** 0.5 * (((W * x) ** 2).sum(1) ** 0.5).sum()
    ),
    "sum(logsumexp(W*x, 0))": lambda x, W: np.log(np.exp(W * x).sum(0)).sum(),
    "softmax(W, 1)[0] @ x": lambda x, W: np.exp(W[0]) / np.exp(W[0]).sum() @ x,
    "max(W)*min(x) + sum(max(W, x)*relu(W))": lambda x, W: (
        W.max() * x.min() + (np.maximum(W, x) * np.maximum(W, 0)).sum()
    ),
    "cumsum(x) @ sum(cumsum(W, 1)^2, 0)": lambda x, W: x.cumsum() @ (W.cumsum(1) ** 2).sum(0),
    "trace(W @ diag(x) @ W.T) + diag(outer(x, x) @ A)[1]": lambda x, W: (
        np.trace(W * x @ W.T) + x[1] * (x @ A)[1]
    ),
    "x @ solve(A + W.T @ W, x)": lambda x, W: x @ np.linalg.solve(A + W.T @ W, x),
    "join(x, W[0], 1)^2 @ arange(7)": lambda x, W: np.r_[x, W[0], 1] ** 2 @ np.arange(7),
    "sum((eye(3) + ones(3, 3) + zeros(3))*x^3)*spectral_norm(A)": lambda x, W: (
        4 * (x**3).sum() * np.linalg.norm(A, 2)
    ),
    "sum(mod(3*W, 2)*floor(4*x) + atan2(W, x))": lambda x, W: (
        3 * W % 2 * np.floor(4 * x) + np.arctan2(W, x)
    ).sum(),
    "sum(where(W > 0, sqrt(W), x*W))": lambda x, W: np.where(W > 0, abs(W) ** 0.5, x * W).sum(),
}
POINT = np.random.default_rng(1).standard_normal(9)


def slopes(function, point):
    return np.array([(function(point + h) - function(point - h)) / 2e-6 for h in 1e-6 * np.eye(9)])


@pytest.mark.parametrize("formula", MEANINGS)
def test_functions_against_numpy_and_their_derivatives_against_differences(formula, level):
    def meaning(z):
        return MEANINGS[formula](z[:3], z[3:].reshape(2, 3))

    definition = {**SHAPED, "losses": [formula, formula]}
    game = game_of(definition)
    close(game.evaluate(game.losses[:1], POINT), [meaning(POINT)], 1e-11)
    close(xi := game.evaluate(game.xi, POINT), slopes(meaning, POINT), 1e-6)
    H, v = hessian_at(game, {}), game.joined(game.z)
    differences = slopes(lambda z: game.evaluate(game.xi, z), POINT).T
    for product, expected in ((H @ v, differences @ POINT), (H.T @ v, POINT @ differences)):
        close(game.evaluate(game.split(product), POINT), expected, 1e-6 * (1 + abs(xi).max()))


def test_compiled_arrays_take_numpys_steps(monkeypatch):
    monkeypatch.setattr(lowering, "SMALL_SIZE", 0)
    together = {**SHAPED, "minmax": " + ".join(MEANINGS)}
    products = minmax(
        "sum(tanh(D @ x @ x.T @ D.T @ y)) + sum(exp(D.T)*x[:, 0:1])",
        shapes={"x": [11, 9], "y": [13, 17]},
        data={"D": {"uniform": [13, 11], "range": [-0.2, 0.2]}},
    )
    for game in (together, products):
        config = {"alpha": 1e-3, "iterations": 5, "start": {"normal": 2, "std": 0.7}, "patience": 0}
        first, second = (run(game, engine=e, **config).trajectories() for e in ("numpy", "numba"))
        assert first.points.shape[1] == 6
        close(first.points, second.points, 1e-11)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"minmax": "x @ W"}, ["x @ W", "[3]", "[2, 3]"]),
        ({"minmax": "sum(sin(W.T + x))"}, ["W.T + x", "[3, 2]", "[3]"]),
        ({"minmax": "x"}, ["a loss is a scalar", "[3]"]),
        ({"minmax": "x[3]"}, ["x[3]"]),
        ({"minmax": "sum(sum(W, 2))"}, ["sum(W, 2)", "axis"]),
        ({"minmax": "sum(solve(W, x))"}, ["solve(W, x)", "[2, 3]"]),
        ({"minmax": "spectral_norm(W)"}, ["constant matrix"]),
        ({"field": ["x", "x"]}, ["[3]", "W is [2, 3]"]),
        ({"minmax": "1", "shapes": {"x": 2.5}}, ["whole length"]),
        ({"minmax": "1", "shapes": {"x": 10**7 + 1}}, ["the limit is 10,000,000"]),
        ({"minmax": "1", "data": {"B": {"normal": [10**6, 10**6]}}}, ["the limit is 100,000,000"]),
        ({"minmax": "1", "data": {"B": [[1, 2], [3]]}}, ["[1]", "[2]"]),
        ({"minmax": "1", "constraints": {"x": "simplx"}}, ["l1_ball"]),
        ({"minmax": "1", "solution": {"x": 0, "W": "x"}}, ["[3]", "[2, 3]"]),
    ],
)
def test_mistakes_of_shape_and_size(change, words):
    message = refusal("run", write({"game": SHAPED | change, "algorithm": "gd"}))
    assert all(word in message for word in words), message


def test_a_function_name_that_a_config_already_uses():
    game = {"players": ["norm", "eye"], "parameters": {"mean": 2}, "let": {"sum": "norm + eye"}}
    close(iterates(game | {"minmax": "mean*sum"}, alpha=1, iterations=1, start=[0, 0])[1], [-2, 2])


PLUGIN = """
import numpy as np
from gamecli import join, maximum, norm, rule, solve, where

@rule
def mixed(game, z, alpha, memory):
    x, y = game.players
    xi, H = game.xi(z), game.hessian(z)
    older = memory.recall("older", first=np.zeros(len(z)))
    memory.keep("older", xi / maximum(norm(xi), 1))
    step = solve(np.eye(len(z)) + alpha[0] * H, xi) + np.array([game.k, 0, 1, 2, 3]) / 50
    step[y] -= H[y, x] @ older[x] / norm(H) + H[0, 1] + sum(entry**2 for entry in xi[x]) / 9
    return join(z[x], where(z[y] > 0, z[y], 0.5 * z[y])) - alpha * step + game.normal(len(z)) / 99
"""


def test_a_plugin_is_unchanged_on_a_large_game(monkeypatch):
    def path(game, out):
        config = {"game": game, "algorithm": "mixed", "alpha": 0.1, "iterations": 9, "patience": 0}
        return gamecli.run(config, plugins=write(PLUGIN, "mine.py"), out=out).trajectories().points

    monkeypatch.setattr(lowering, "SMALL_SIZE", 0)
    close(*map(path, twins(0), "ab"))


def test_an_implicit_rule_never_forms_a_large_hessian():
    game = minmax("sum(x*y)", shapes={"x": 10_000, "y": 10_000})
    final = fate(game, "cgd", alpha=0.5, iterations=1, patience=0, start={"at": {"x": 1, "y": 0}})
    close(final["final"], np.repeat([0.8, 0.4], 10_000), 1e-10)


def test_a_penalty_is_its_prox_at_each_players_rate(level):
    game = minmax(
        "sum((x - c)^2)/2 - (y - 3)^2/2",
        shapes={"x": 3},
        data={"c": [2, 0.3, -1]},
        penalties={"x": {"l1": 0.5}, "y": {"l1": 1}},
        constraints={"x": {"bounds": [-0.25, "inf"]}},
    )
    config = {"alpha": {"per_player": [0.5, 0.1]}, "start": [1, 1, 1, 1]}
    close(iterates(game, iterations=1, **config)[1], [1.25, 0.4, 0, 1.1])
    found = fate(game, measures="residual", iterations=400, **config)
    close(found["limit"], [1.5, 0, -0.25, 2], 1e-9)
    assert found["critical"]
    assert found["measures"]["residual"]["final"] < 1e-9


WIDE = {"x": 150, "y": 150}


@pytest.mark.parametrize(
    ("formula", "algorithm", "expected"),
    [
        ("sum((x - 1)^2 + x*y - y^2)", "gd", {"outcome": "converged", "critical": True}),
        (
            "sum(x*y + (x - 1)^2 - y^2)",
            {"name": "gd", "alpha": {"per_player": [0.1, 0]}},
            {"critical": False},
        ),
        ("sum(x*y)", {"name": "gd", "alpha": 1}, {"outcome": "diverged"}),
        ("sum(log(x + 9) - y^2)", {"name": "gd", "alpha": 1}, {"outcome": "failed"}),
        ("sum(x^2 - y^2)", {"name": "gd", "alpha": 1}, {"outcome": "cycle", "period": 2}),
        ("sum(x*y)", {"name": "gd", "alpha": 0.01}, {"outcome": "undecided"}),
    ],
)
def test_outcomes_of_a_large_game(formula, algorithm, expected):
    found = fate(minmax(formula, shapes=WIDE), algorithm, alpha=0.1, iterations=100, patience=400)
    assert {key: found[key] for key in expected} == expected


def test_a_sweep_follows_sizes_and_constants(level):
    game = minmax("L*sum(x^2 - y^2)/2", parameters={"n": 2, "c": 1}, let={"L": "c*n"})
    game["shapes"] = {"x": "n", "y": "n"}
    axes = {"n": [1, 3], "c": [1, 50], "alpha": ["1.9/L", "2.5/L", "1/(L*sqrt(k + 2))"]}
    cells = sweep(game, sweep=axes, start={"normal": 3}, iterations=400, patience=400).summary
    for cell in cells:
        outcome = "diverged" if cell["settings"]["alpha"] == "2.5/L" else "converged"
        assert cell["counts"][outcome] == 3, cell
        assert all(len(a["limit"]) == 2 * cell["settings"]["n"] for a in cell["attractors"])
    assert len(cells) == 12


def test_each_game_gets_its_own_rate_and_start():
    games = [minmax("c*(x^2 - y^2)/2", parameters={"c": c}) for c in (2, 10)]
    config = {"alpha": "1/(4*c)", "iterations": 1, "start": {"at": {"x": "c", "y": 4}}}
    results = run(games, {"name": "co", "gamma": "1/c"}, **config)
    close([row["final"] for row in results.summary], [[1, 2], [5, 2]])
    again = gamecli.run(results.config, out="again")
    assert again.manifest["hash"] == results.manifest["hash"]


def test_verify_takes_a_small_game_of_arrays():
    game = minmax("x @ y + sum((x - c)^2 - y^2)/2", shapes={"x": 2, "y": 2}, data={"c": [1, "1/3"]})
    lasso = game | {"label": "lasso", "penalties": {"x": {"l1": 0.5}}}
    found = cli_json("verify", write({"game": [game, lasso], "algorithm": "gd"}))["games"]
    close(
        [own["critical_points"][0]["point"] for own in found], [[1 / 2, 1 / 6] * 2, [1 / 4, 0] * 2]
    )
    assert found[0]["critical_points"][0]["stable"] == {"gd": True}
    assert "the limit is 200" in refusal("verify", "cournot")


def test_a_large_run_is_stored_thinly_with_every_measure():
    game = minmax("sum(x^2 - y^2)/2", shapes={"x": 20_000, "y": 20_000})
    results = run(game, alpha=0.01, iterations=250, patience=0, measures="residual", engine="numpy")
    paths = results.trajectories()
    assert paths.points.shape == (1, 126, 40_000)
    close(
        paths.measures["residual"][0] / np.linalg.norm(paths.points[0, 0]), 0.99 ** np.arange(251)
    )
    assert Path(results.directory, "summary.json").stat().st_size < 1000
    assert len(results.summary[0]["final"]) == 40_000


@pytest.mark.parametrize(
    "name", ["random_bilinear", "random_quadratic", "ouyang_xu", "robust_least_squares", "shapley"]
)
def test_a_catalogue_games_solution_is_one(name):
    game = catalogue_game(name)
    solution = game.evaluate(game.accurate_nodes(game.solution), np.zeros(game.size))
    close(game.evaluate(game.residual, solution), 0, 1e-10)


def test_the_condition_number_is_the_chosen_one():
    game = catalogue_game("random_bilinear")
    xi = game.evaluate(game.xi, np.vstack([np.zeros(200), np.eye(200)]))
    close(np.linalg.svd(xi[1:] - xi[0])[1][[0, -1]], [1, 0.1])


@pytest.mark.parametrize(
    "name",
    [
        "random-bilinear",
        "random-quadratic",
        "ouyang-xu",
        "matrix-game",
        "cournot",
        "robust-least-squares",
        "robust-logistic",
        "shapley",
        "mixture-gan",
    ],
)
def test_the_bundled_configs_run(name):
    for row in gamecli.run(name, set={"iterations": 3, "patience": 0}, out="out").summary:
        assert all(np.isfinite(own["final"]) for own in row["measures"].values())


def test_every_entry_of_a_periodic_array_must_be_periodic():
    game = minmax("sin(x[0])*y + x[1]^2", shapes={"x": 2}, periodic={"x": "2*pi"})
    assert "when x grows" in refusal("run", write({"game": game, "algorithm": "gd"}))
