"""The chain rule over graphs, against sympy on the expanded tree and against both engines."""

import numpy as np
import pytest
import sympy
from helpers import close, game_of, iterates, minmax, xi_at
from hypothesis import given, settings
from strategies import formulas

from gamecli.games.hessian import hessian_at
from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.programs.ir import draws
from gamecli.programs.ir.nodes import symbol
from gamecli.programs.passes.derivatives import jacobian
from gamecli.programs.passes.flattening import flatten
from gamecli.programs.tracing.functions import solve
from gamecli.programs.tracing.pieces import node_vector, symbols


@settings(max_examples=80)
@given(formulas)
def test_gradients_and_hessians_match_sympy(formula):
    x, y = sympy.symbols("x y")
    f, point = sympy.sympify(formula), {x: 0.7, y: -0.4}
    xi = sympy.Matrix([f.diff(x), -f.diff(y)])
    expected = [*xi.subs(point), *xi.jacobian([x, y]).subs(point)]
    game = game_of(minmax(formula))
    found = game.evaluate([*game.xi, *game.hessian.ravel()], [0.7, -0.4])
    np.testing.assert_allclose(found, np.array(expected, float), rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize(
    ("name", "slope"),
    [
        ("tan", 1 / np.cos(0.5) ** 2),
        ("sinh", np.cosh(0.5)),
        ("cosh", np.sinh(0.5)),
        ("abs", 1),
        ("sign", 0),
        ("sigmoid", np.exp(-0.5) / (1 + np.exp(-0.5)) ** 2),
        ("softplus", 1 / (1 + np.exp(-0.5))),
    ],
)
@pytest.mark.parametrize("engine", ["numpy", "numba"])
def test_other_functions(name, slope, engine):
    game = minmax(f"{name}(x) + y*{name}(x)*0 + 2^y")
    points = iterates(game, alpha=1, iterations=1, start=[0.5, 1], engine=engine)
    close(points[1], [0.5 - slope, 1 + 2 * np.log(2)])


def test_min_and_max_follow_their_first_argument():
    close(xi_at(minmax("max(x, y) + 2*min(y, x)"), [1, 1]), [1, -2])
    close(xi_at(minmax("abs(x) + (0 < y < 2)*y"), [0, 1]), [0, -1])


def test_products_with_a_large_hessian_match_its_entries():
    game = game_of(
        {
            "players": [["a", "b", "c"], ["d", "e"]],
            "losses": ["sin(a*d) + b*c*e^2", "where(a > 0, d^3*b, sqrt(-a)) - e*c*a"],
        }
    )
    H, v = hessian_at(game, {}), node_vector([1, 2, 3, 4, 5])
    x, y = game.players
    products = [*(H @ v), *(H.T @ v), *((H - H.T).T @ v), *(H[y, x].T @ v[y]), *(H + 1)[0]]
    point = [0.3, -0.2, 0.9, 1.1, 0.4]
    M, u = game.evaluate(game.hessian.ravel(), point).reshape(5, 5), np.arange(1.0, 6)
    expected = [*(M @ u), *(M.T @ u), *((M - M.T).T @ u), *(M[y, x].T @ u[y]), *(M + 1)[0]]
    close(game.evaluate(products, point), expected)


@pytest.mark.parametrize("size", [1, 2, 3, 6])
def test_linear_systems_and_their_derivatives(size):
    rng, t = np.random.default_rng(size), symbol("t")
    a, slope, b = (
        rng.standard_normal((size, size)),
        rng.standard_normal((size, size)),
        rng.random(size),
    )
    a[0, 0] *= size == 1  # so that it must pivot
    x = solve(node_vector(a) + t * node_vector(slope), node_vector(b))
    found = evaluate(flatten([t], [*x, *np.ravel(jacobian(x, [t]))]), np.zeros((1, 1)))[:, 0]
    solution = np.linalg.solve(a, b)
    close(found, [*solution, *np.linalg.solve(a, -slope @ solution)], 1e-9)


def test_normal_draws_are_box_and_mullers():
    u, v = inputs = np.random.default_rng(0).random((2, 1000)) ** [[8], [1]] + 2.0**-53
    pair = symbols("u", 2)
    found = evaluate(flatten(pair, [draws.normal(*pair)]), inputs)[0]
    close(found, np.sqrt(-2 * np.log(u)) * np.sin(np.pi * (v - 0.5)), 1e-8)


def test_streams_are_uniform_and_unrelated():
    own = draws.streams_of_starts(0, np.arange(200))
    values = draws.uniform_values(own[:, None], np.arange(500.0) * 2**20)
    assert abs(values.mean() - 0.5) < 0.005
    assert abs(values.var() - 1 / 12) < 0.002
    assert abs(np.corrcoef(values[1:].ravel(), values[:-1].ravel())[0, 1]) < 0.015
    assert abs(np.corrcoef(values[:, 1:].ravel(), values[:, :-1].ravel())[0, 1]) < 0.015
    assert not set(own) & set(draws.streams_of_starts(1, np.arange(200)))
