"""A random formula has mpmath's derivatives when small, when padded until large, on each engine."""

import re

import mpmath
import numpy as np
import pytest
from helpers import game_of, iterates
from random_cases import pick

A = np.array([[2, -1, 0.5], [0.25, 3, 1], [1, 0, -4]])


def each(function):
    return np.vectorize(function, otypes=[object])


exp = each(mpmath.exp)
# Each formula in v is beside its meaning on an array of mpmath's numbers.
VECTORS = {
    **{f"{name}(v)": each(getattr(mpmath, name)) for name in ("sin", "cos", "atan", "tanh")},
    "cosh(v/4)": lambda v: each(mpmath.cosh)(v / 4),
    "exp(-v^2)": lambda v: exp(-v * v),
    "log(1 + v^2)": lambda v: each(mpmath.log)(1 + v * v),
    "sqrt(2 + v^2)": lambda v: (2 + v * v) ** 0.5,
    "sigmoid(v)": lambda v: 1 / (1 + exp(-v)),
    "softplus(v)": lambda v: each(mpmath.log)(1 + exp(v)),
    "softmax(v)": lambda v: exp(v) / exp(v).sum(),
    "log(softmax(v))": lambda v: v - mpmath.log(exp(v).sum()),
    "abs(v - 1/7)^3": lambda v: abs(v - mpmath.mpf(1) / 7) ** 3,
    "relu(v)^2 + v": lambda v: np.maximum(v, 0) ** 2 + v,
    "where(v > 1/9, v^2, -v)": lambda v: np.where(v > 1 / 9, v * v, -v),
    "atan2(v, 2 + v^2)": lambda v: each(mpmath.atan2)(v, 2 + v * v),
    "v/(1 + norm(v))": lambda v: v / (1 + (v @ v) ** 0.5),
    "A @ v/3": lambda v: A @ v / 3,
    "cumsum(v)": np.cumsum,
    "v[::-1]*v": lambda v: v[::-1] * v,
    "join(v[1:], mean(v))": lambda v: np.r_[v[1:], v.sum() / 3],
    "sum(outer(v, v)*A, axis=0)/4": lambda v: (np.outer(v, v) * A).sum(axis=0) / 4,
    "norm(A*v, axis=1)": lambda v: ((A * v) ** 2).sum(axis=1) ** 0.5,
    "solve(diag(2 + v^2), v)": lambda v: v / (2 + v * v),
}
SCALARS = {
    "sum(v*x)": lambda v, x: v @ x,
    "norm(v - x/3)": lambda v, x: ((v - x / 3) @ (v - x / 3)) ** 0.5,
    "norm(v)^2": lambda v, x: v @ v,
    "norm(v)^3": lambda v, x: (v @ v) ** 1.5,
    "sqrt(v @ v + 1)": lambda v, x: (v @ v + 1) ** 0.5,
    "logsumexp(v)": lambda v, x: mpmath.log(exp(v).sum()),
    "max(v + x)^2": lambda v, x: (v + x).max() ** 2,
    "sum(min(v, x/3)^2)": lambda v, x: (np.minimum(v, x / 3) ** 2).sum(),
    "trace(outer(v, x) @ A)": lambda v, x: x @ A @ v,
}


def random_loss(rng):
    """Return the `let`s and the formula of a loss in x, and its meaning."""
    layers, last = [pick(rng, list(VECTORS)) for _ in range(3)], pick(rng, list(SCALARS))
    names = ["x", "a", "b", "c"]
    lets = {names[i + 1]: with_name(layer, names[i]) for i, layer in enumerate(layers)}

    def meaning(*entries):
        v = x = np.array(entries, object)
        for layer in layers:
            v = VECTORS[layer](v)
        return SCALARS[last](v, x)

    return lets, with_name(last, "c"), meaning


def with_name(formula, name):
    return re.sub(r"\bv\b", name, formula)


@pytest.mark.seeds(4)
def test_first_and_second_derivatives_at_each_size_and_on_each_engine(seed):
    rng = np.random.default_rng(seed)
    (lets, loss, meaning), x = random_loss(rng), rng.uniform(-1, 1, 3)
    orders = np.eye(3, dtype=int)
    with mpmath.workdps(40):
        point = [*map(mpmath.mpf, x)]
        xi = np.array([mpmath.diff(meaning, point, tuple(a)) for a in orders], float)
        H = [[mpmath.diff(meaning, point, tuple(a + b)) for a in orders] for b in orders]
    # At the rate 1, `co` moves by xi + H^T xi.
    expected = x - xi - np.array(H, float).T @ xi
    for idle in (1, 40):
        game = {"players": ["x", "y"], "shapes": {"x": 3, "y": idle}, "data": {"A": A.tolist()}}
        game |= {"let": lets, "losses": [loss, "sum(y^2)"]}
        assert idle == 1 or not game_of(game).lowering.is_small
        config = {"alpha": 1, "iterations": 1, "start": [*x.tolist(), *[0] * idle]}
        for engine in ("numpy", "numba"):
            found = iterates(game, {"name": "co", "gamma": 1}, engine=engine, **config)[1, :3]
            np.testing.assert_allclose(
                found, expected, 1e-8, 1e-9, err_msg=str([idle, engine, game])
            )
