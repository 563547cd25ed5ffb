"""Formulas as people type them, and as they should not."""

import numpy as np
import pytest
from helpers import (
    close,
    finals,
    minmax,
    refusal,
    write,
    xi_at,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import gamecli


def with_formula(formula):
    return write(f"algorithm: gd\ngame:\n  players: [x, y]\n  minmax: {formula}\n")


@pytest.mark.parametrize(
    "name", ["gamma", "beta", "lambda", "S", "N", "E", "I", "pi", "sin", "k", "if", "on", "no", "θ"]
)
def test_any_identifier_is_a_name(name):
    game = f"{{players: [x, y], parameters: {{{name}: 2}}, minmax: {name}*x*y}}"
    config = f"algorithm: gd\nalpha: 1\niterations: 1\nstart: [1, 1]\ngame: {game}"
    assert finals(config) == [[-1, 3]]


@pytest.mark.parametrize(
    ("formula", "point", "xi"),
    [
        ("x*(2^3)", [1, 1], [8, 0]),
        ("y*(-x^2+2^3^2)", [3, 1], [-6, -503]),
        ("2^-1*x**2 - -y", [3, 1], [3, -1]),
        ("x² − y²", [3, 2], [6, 4]),
        ("x⁻¹ × y", [2, 4], [-1, -0.5]),
        ("where(x>1, sqrt(x), x)", [-1, 0], [1, 0]),
        ("where(x>1, 1/x, x)", [0, 0], [1, 0]),
        ("where(x>1, log(x), x)*y + where(x>1, y, log(-x))", [-1, 2], [1, 1]),
        ("softplus(x) - softplus(y)", [800, 0], [1, 0.5]),
        ("sigmoid(x) - sigmoid(y)", [-800, 40], [0, 4.248354255292e-18]),
        ("SIN(x) + Ln(y)", [0, 2], [1, -0.5]),
    ],
)
def test_formulas(formula, point, xi):
    np.testing.assert_allclose(xi_at(minmax(formula), point), xi, rtol=1e-12, atol=0)


def test_names_keep_their_digits_and_subscripts():
    close(xi_at({"players": ["x1", "y2"], "minmax": "x1*y2"}, [2, 3]), [3, -2])
    close(xi_at({"players": ["θ₁", "θ2"], "minmax": "θ1·θ₂"}, [2, 3]), [3, -2])


def test_constants_are_exact():
    c = 0.30000000000000004
    assert xi_at(minmax("c*x*y", parameters={"c": c}), [1, 1])[0] == c
    assert xi_at(minmax(f"{c}*x*y"), [1, 1])[0] == c
    assert xi_at(minmax("(0.1 + 0.2 - 0.3)*x"), [1, 1])[0] == 0


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("xy", "write x*y"),
        ("x(y-1)", "write x*("),
        ("2x", "write 2*x"),
        ("(x+1)(y-1)", "write )*("),
        ('len("abc")*x', "unknown function 'len'"),
        ("__import__(x)", "unknown function"),
        ("sinn(x)", "did you mean 'sin'"),
        ("x*z", "unknown name 'z'"),
        ("x.real", "'.'"),
        ("√x", "square root"),
        ("x*½", "one half"),
        ("0,5*x*y", "decimal comma"),
        ("“x*y”", "smart quotes"),
        ("(x*y", "add a ')'"),
        ("x*", "missing"),
        ("x/0", "divides by zero"),
        ("where(x, 1, 2)", "comparison"),
        ("1e999*x", "limit"),
        ("1e-99999999*x", "limit"),
        ("9^9^9^9", "the limit is"),
        ("x^(10^9)", "the limit is"),
        pytest.param("(" * 10_000 + "x" + ")" * 10_000, "the limit is 100", id="brackets"),
        pytest.param("-" * 10_000 + "x", "the limit is 100", id="signs"),
        pytest.param("x+" * 60_000 + "y", "the limit is 100,000", id="long"),
    ],
)
def test_bad_formulas(formula, words):
    message = refusal("run", with_formula(formula))
    assert words in message
    assert message.startswith("error: config.yaml:")


def test_a_long_sum_is_no_trouble():
    assert (
        xi_at(minmax(" + ".join(f"x^2*y/{n}" for n in range(1, 3)) + " + sin(x)" * 5000), [0, 0])[0]
        == 5000
    )


PIECES = [
    *"xy+-*/^(),<>=. 019e",
    "**",
    "sin(",
    "max(",
    "where(",
    "log(",
    "1e308",
    "²",
    "−",
    "pi",
    "9^9",
]


@settings(max_examples=1500)
@given(st.one_of(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.text(max_size=8)))
def test_any_formula_is_read_or_refused(formula):
    try:
        xi = xi_at(minmax(formula), [0.3, 0.7])
    except gamecli.InputError as error:
        assert str(error).startswith("test: ")
    else:
        assert xi.shape == (2,)


def test_a_let_that_comes_too_late():
    game = minmax("a + exp", let={"a": "exp(b)", "b": "x*y", "exp": "x"})
    assert "`b` is defined further down" in refusal("run", write({"game": game, "algorithm": "gd"}))
    close(xi_at(minmax("a + exp", let={"a": "exp(y)", "exp": "x"}), [0, 0]), [1, -1])
