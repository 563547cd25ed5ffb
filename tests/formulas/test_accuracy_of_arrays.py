"""Formulas with arrays keep their digits at extremes, at every size. mpmath has the true values."""

import mpmath as mp
import numpy as np
import pytest
from helpers import close, fate, game_of, iterates, minmax

W = [2, 0, 3]
FAR = [400, -400, 2]


def weighted(x):
    return sum(w * mp.exp(entry) for w, entry in zip(W, x, strict=True))


CASES = [
    (
        "log(1 - softmax(x)[0])",
        lambda x: mp.log(1 - mp.exp(x[0]) / sum(map(mp.exp, x))),
        [[36, 0, 1], [800, 0, 1], [0, 1, 2]],
    ),
    (
        "sum((softmax(x) - 1)^2)",
        lambda x: sum((mp.exp(a) / sum(map(mp.exp, x)) - 1) ** 2 for a in x),
        [[0, 1, 2], [0, 0, 0], FAR],
    ),
    (
        "sum(log(cumsum(exp(x))))",
        lambda x: sum(mp.log(sum(map(mp.exp, x[: i + 1]))) for i in range(3)),
        [FAR, [800, 801, 799]],
    ),
    (
        "sum(log(exp(outer(w, x)) @ ones(3)))",
        lambda x: sum(mp.log(sum(mp.exp(w * a) for a in x)) for w in W),
        [FAR],
    ),
    ("log(w @ exp(x))", lambda x: mp.log(weighted(x)), [[1, 900, 2], FAR]),
    ("sum(sqrt(1 + x^2))", lambda x: sum(mp.sqrt(1 + a**2) for a in x), [[1e170, -3, 1e-170]]),
    (
        "sum(sqrt(x[1:]^2 + x[:-1]^2))",
        lambda x: mp.hypot(x[0], x[1]) + mp.hypot(x[1], x[2]),
        [[1e170, 2e170, 3], [1, 2, 3]],
    ),
    (
        "sum(norm(outer(x, w + 1), axis=1))",
        lambda x: mp.sqrt(26) * sum(map(abs, x)),
        [[1e170, -1, 2]],
    ),
    (
        "sqrt(w @ x^2)",
        lambda x: mp.sqrt(2 * x[0] ** 2 + 3 * x[2] ** 2),
        [[1e170, 1, 2e170], [1, 2, 3]],
    ),
]


def game_with(loss, idle):
    return {
        "players": ["x", "y"],
        "shapes": {"x": 3, "y": idle},
        "data": {"w": W},
        "losses": [loss, "sum(y)"],
    }


@pytest.mark.parametrize("idle", [1, 40])
@pytest.mark.parametrize(("loss", "meaning", "points"), CASES, ids=[case[0] for case in CASES])
def test_first_and_second_derivatives(loss, meaning, points, idle):
    game, units = game_of(game_with(loss, idle)), np.eye(3, dtype=int)
    for point in points:
        with mp.workdps(1000):

            def derivative(orders, point=point):
                at = [*map(mp.mpf, point)]
                return float(
                    mp.diff(lambda *x: meaning(x), at, tuple(orders), h=mp.mpf(10) ** -200)
                )

            xi = [derivative(a) for a in units]
            H = [derivative(a + b) for a in units for b in units]
        found = game.evaluate([game.xi[0], *game.hessian[:3, :3].ravel()], [*point, *[0] * idle])
        close(found, xi + H, 1e-12)


@pytest.mark.parametrize("idle", [1, 40])
@pytest.mark.parametrize(
    "norm", ["sqrt(sum(w*x^2))", "sqrt(x @ diag(w) @ x)", "sum(sqrt(cumsum(x^2)))"]
)
def test_a_weighted_norm_has_the_slope_0_at_0(norm, idle):
    game = game_of(game_with(f"{norm} + sum(x)", idle))
    close(game.evaluate(game.xi[:1], np.zeros(3 + idle)), [1, 1, 1])


@pytest.mark.parametrize("idle", [1, 40])
def test_a_weight_of_0_drops_an_infinite_slope(idle):
    start = [1, 0, 1, *[0] * idle]
    found = iterates(game_with("w @ sqrt(x)", idle), alpha=0.1, iterations=1, start=start)
    close(found[1, :3], [0.9, 0, 0.85])


@pytest.mark.parametrize("size", [1, 3, 40])
def test_a_constant_singular_H_fails_the_run(size):
    game = minmax("x @ x + sum(y)", shapes={"x": size, "y": size})
    assert "singular" in fate(game, "lss", iterations=3)["cause"]


@pytest.mark.parametrize("idle", [1, 40])
def test_a_fault_in_a_constant_has_its_own_cause(idle):
    assert fate(game_with("sum(mod(x, w))", idle), iterations=1)["cause"] == "a division by zero"
