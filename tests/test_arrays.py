"""Games written with arrays, on both levels of graph and both engines."""

import numpy as np
import pytest
from helpers import cases, cli_json, close, game_of, iterates, minmax, write

from gamecli.algorithms import built_in
from gamecli.games import levels


@pytest.fixture(params=["small", "large"])
def level(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(levels, "SMALL_SIZE", 0)
    return request.param


@pytest.mark.parametrize("engine", ["numpy", "numba"])
@pytest.mark.parametrize("case", cases("arrays"), ids=lambda case: case["name"])
def test_reference_runs(case, engine):
    for name, text in case.get("files", {}).items():
        write(text, name)
    found = cli_json("run", write(case["config"]), "--engine", engine, "--no-figures")["runs"][0]
    close(found["final"][:6], case["head"], case["tolerance"] * case["norm"])
    assert np.linalg.norm(found["final"]) == pytest.approx(case["norm"], rel=case["tolerance"])
    assert found["evaluations"] == case["evaluations"]
    for name, value in case.get("measures", {}).items():
        assert found["measures"][name]["final"] == pytest.approx(value, rel=case["tolerance"])


@pytest.mark.parametrize("case", cases("finite"), ids=lambda case: case["name"])
def test_finite_games(case, level):
    game = game_of(case["config"]["game"])
    uniform = [1 / n for n in case["sizes"] for _ in range(n)]
    close(game.evaluate(game.losses, uniform), case["uniform_losses"])
    close(iterates(**case["config"], start=uniform, iterations=1)[1], case["first_gd_step"])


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
    for seed, (more, noise) in enumerate([({}, 0), ({"ball": 0.8}, 0.1), ({"simplex": True}, 0)]):
        if rule.needs == "simplex" and "simplex" not in more:
            continue
        with_arrays, in_scalars = twins(seed, **more)
        assert game_of(with_arrays).is_large == (level == "large")
        config = {"alpha": {"per_player": [0.1, 0.05]}, "iterations": 12, "seed": seed}
        algorithm = {"name": rule.name, "noise": noise} | (
            {"beta": 0.5} if rule.name == "momentum" else {}
        )
        close(
            iterates(with_arrays, algorithm, **config),
            iterates(in_scalars, algorithm, **config),
            1e-11,
        )
