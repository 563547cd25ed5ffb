"""Formulas in their tails and at the edges of their domains, against mpmath."""

import itertools
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
from helpers import close, fate, game_of, iterates, minmax, refusal, write, xi_at

FUNCTIONS = {
    **{n: getattr(mpmath, n) for n in ("sin", "cos", "sinh", "cosh", "tanh", "exp", "log", "sqrt")},
    "sigmoid": lambda x: 1 / (1 + mpmath.exp(-x)),
    "softplus": lambda x: mpmath.log1p(mpmath.exp(x)),
    "number": mpmath.mpf,
}


def precisely(formula):
    text = re.sub(r"\d+\.?\d*", r"number('\g<0>')", formula).replace("^", "**")
    return eval(f"lambda x, y: {text}", FUNCTIONS | {"c": mpmath.mpf("0.3")})


def loss(formula, **more):
    return {"players": ["x"], "losses": [formula], **more}


def assert_accurate(formula, points, value_floor=0.0, slope_floor=0.0):
    """The value and the first two derivatives in x. Floors are absolute errors that may pass."""
    game = game_of(minmax(formula, parameters={"c": 0.3}))
    found = game.evaluate([game.losses[0], game.xi[0], game.hessian[0, 0]], points)
    with mpmath.workdps(1200):
        f = precisely(formula)
        for (x, y), own in zip(points, found, strict=True):
            x, y = mpmath.mpf(x), mpmath.mpf(y)
            h = abs(x) * mpmath.mpf(10) ** -60
            below, at, above = f(x - h, y), f(x, y), f(x + h, y)
            exact = [at, (above - below) / (2 * h), (above - 2 * at + below) / h**2]
            value, slope, bend = map(float, exact)
            floors = [
                value_floor,
                slope_floor,
                slope_floor + 1e-13 * (1 + abs(slope)) / min(abs(x), 1),
            ]
            for ours, true, floor in zip(own, (value, slope, bend), floors, strict=True):
                assert abs(ours - true) <= 1e-10 * abs(true) + floor + 1e-290, (x, y, own, slope)


def magnitudes(low, high, signs=(1, -1)):
    rng = np.random.default_rng(0)
    sizes = np.geomspace(low, high, 25) * rng.uniform(0.8, 1, 25)
    return [(s * x, rng.uniform(-2, 2)) for x, s in itertools.product(sizes, signs)]


@pytest.mark.parametrize(
    "formula",
    [
        "exp(x)/(1 + exp(x))",
        "1/(1 + exp(-x))",
        "(1 + exp(-2*x))^-1",
        "3*exp(x)/(2 + 5*exp(x))",
        "exp(x)/(c + exp(x))",
        "exp(x)/(exp(x) + exp(y))",
        "exp(x)/(exp(x) + exp(y) + 1)",
        "c*exp(x)/(c*exp(x) + (1 - c)*exp(y))",
        "x*exp(x)/(1 + exp(x))",
        "1 - sigmoid(x)",
        "1 - exp(x)/(1 + exp(x))",
        "-log(sigmoid(x))",
        "-log(1 - sigmoid(x))",
        "log(1 - 1/(1 + exp(-x)))",
        "log(sigmoid(x)*sigmoid(y))",
        "log(1 + exp(x))",
        "log(exp(-3*x) + 1)/3",
        "log(exp(x) + exp(y))",
        "log(cosh(x))",
        "tanh(x)",
        "1 - tanh(x)",
        "log((1 + tanh(x))/2)",
        "log(1 - tanh(x)^2)",
        "1/cosh(x)^2",
        "x/cosh(x)",
        "exp(x)*exp(-x^2)",
        "exp(-exp(-x^2))",
    ],
)
def test_exponential_tails(formula):
    assert_accurate(formula, magnitudes(1e-4, 900), value_floor=1e-15 * ("tanh(x))/2" in formula))


@pytest.mark.parametrize(
    "formula",
    [
        "exp(x)/(1 + exp(x))^2",
        "exp(x + 1)/(1 + exp(x))",
        "(exp(x) - exp(-x))/(exp(x) + exp(-x))",
        "sinh(x)/cosh(x)",
        "x/(exp(x) - 1)",
        "x - log(1 + exp(x))",
        "log(c*exp(x) + (1 - c)*exp(y))",
        "log(exp(x)/(exp(x) + exp(y) + 1))",
        "log(sigmoid(x) + 0.001)",
        "log(1 - sigmoid(x/3)*sigmoid(y + x))",
        "log(sigmoid(x)*sigmoid(y) + (1 - sigmoid(x))*(1 - sigmoid(y)))",
    ],
)
def test_tails_that_keep_an_absolute_accuracy(formula):
    assert_accurate(formula, magnitudes(1e-2, 900), 1e-12, 1e-12)


@pytest.mark.parametrize(
    "formula", ["sqrt(1 + x^2)", "sqrt(x^2 + 4*y^2)", "x/(1 + x)", "log(1 + x)", "x^1.5/(c + x)"]
)
def test_any_magnitude(formula):
    assert_accurate(formula, magnitudes(1e-100, 1e200, [1]))


@pytest.mark.parametrize("formula", ["exp(x) - 1", "1 - cos(x)", "log(1 - x)", "log(exp(x^2) - 1)"])
def test_near_zero(formula):
    assert_accurate(formula, magnitudes(1e-40, 0.5))


@pytest.mark.parametrize("engine", ["numpy", "numba"])
@pytest.mark.parametrize(
    ("formula", "start", "expected"),
    [
        ("exp(x)/(1+exp(x))", 400, 400),
        ("-log(sigmoid(x))", -900, -899),
        ("-log(1 - sigmoid(x))", 50, 49),
        ("1e16*tanh(x)", 20, 20 - 4e16 * np.exp(-40)),
    ],
)
def test_one_step_from_a_tail(formula, start, expected, engine):
    close(iterates(loss(formula), alpha=1, iterations=1, start=[start], engine=engine)[1], expected)


@pytest.mark.parametrize(
    "root", ["x^1.5", "x*sqrt(x)", "sqrt(x)^3", "sqrt(x^3)", "x^0.3*2*x", "x^p", "sqrt(4*x^2)^2.5"]
)
def test_a_run_may_rest_at_the_edge_of_a_domain(root):
    game = loss(f"{root} + x", bounds={"x": [0, "inf"]}, parameters={"p": 1.5})
    summary = fate(game, alpha=0.1, start=[1])
    assert (summary["outcome"], summary["limit"], summary["critical"]) == ("converged", [0], True)


@pytest.mark.parametrize(("n", "expected"), [(0, 0), (1, -0.102), (2, 0), (3, 0)])
def test_a_parameter_in_an_exponent(n, expected):
    game = loss("x^n + x^2", parameters={"n": n})
    close(iterates(game, "co", alpha=0.1, iterations=1, start=[0])[1], expected)


@pytest.mark.parametrize(
    ("formula", "bend"),
    [
        ("abs(x)^2", 2),
        ("(x^2 + y^2)^1.5", 0),
        ("sqrt(x^2 + y^2)", 0),
        ("x^2.5", 0),
        ("x^(y + 2)", 2),
    ],
)
def test_derivatives_at_zero(formula, bend):
    game = game_of(minmax(formula))
    close(game.evaluate([*game.xi, game.hessian[0, 0]], [0, 0]), [0, 0, bend])


def test_a_root_that_a_branch_holds_at_zero():
    game = game_of({"players": ["x"], "field": ["sqrt(max(x, 0)) + x"]})
    close(game.evaluate(game.hessian[0], [[-1], [4]]), [[1], [1.25]])


@pytest.mark.parametrize(
    ("term", "y", "cause"),
    [
        ("y*(1/y)", 0, "division"),
        ("0*y^p", -1, "domain"),
        ("log(y) - log(y)", -1, "domain"),
        ("sqrt(y)^2", -1, "domain"),
        ("log(y*exp(x))", -1, "domain"),
        ("(1/y)^0", 0, "division"),
    ],
)
def test_simplifying_keeps_the_domain(term, y, cause):
    game = minmax(f"x^2 + {term}", parameters={"p": 0.5})
    assert cause in fate(game, start=[1, y])["cause"]
    assert np.isfinite(xi_at(game, [1, 1])).all()


def test_superscripts_are_powers():
    game = minmax("xⁿ + yⁿ⁺¹ + 2⁻ˣ", parameters={"n": 3})
    close(xi_at(game, [2, 2]), [12 - np.log(2) / 4, -32])


@pytest.mark.parametrize("key", ["parameters", "let"])
def test_two_spellings_of_one_name_are_refused(key):
    config = {"game": minmax("ε*x*y", **{key: {"ε": 1, "ϵ": 3}}), "algorithm": "gd"}
    assert "are one name" in refusal("run", write(config))


def test_threads_may_build_games_at_once(request):
    interval = sys.getswitchinterval()
    request.addfinalizer(lambda: sys.setswitchinterval(interval))
    sys.setswitchinterval(1e-6)
    formula = " + ".join(f"sin({i}*x*y + {i}.5)*y^{i}" for i in range(1, 150))
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: game_of(minmax(formula)).hessian[0, 1], range(8))
    assert all(other is first for other in others)
