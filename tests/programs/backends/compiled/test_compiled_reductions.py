"""Tests of compiled thresholds, sums and maxima, against NumPy's."""

import numpy as np
import pytest

import gamecli
from gamecli.engine import measuring
from gamecli.programs.backends.compiled.array_printer import evaluate_compiled
from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.programs.ir.nodes import make_node, symbol
from gamecli.programs.ir.op import Op
from gamecli.programs.passes.flattening import flatten


def threshold_program(length):
    v = symbol("v", (length,))
    return flatten([v], [make_node(Op.THRESHOLD, v, shape=())])


@pytest.mark.parametrize("length", [2, 7, 8, 9, 100, 2501])
def test_a_threshold_projects_onto_the_simplex(length):
    rng = np.random.default_rng(length)
    scales = 10.0 ** rng.integers(-6, 3, 40)
    vectors = rng.standard_normal((length, 40)) * scales
    vectors[:, :10] = np.round(vectors[:, :10], 1)  # These have ties.
    vectors[:, 10] = 1 / length
    vectors[:, 11] = -(0.5 ** np.arange(length))
    (thresholds,) = evaluate_compiled(threshold_program(length), vectors)
    np.testing.assert_allclose(np.maximum(vectors - thresholds, 0).sum(axis=0), 1, rtol=1e-11)


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf, 1e300])
@pytest.mark.parametrize("place", [0, 5, 10])
def test_a_threshold_treats_extreme_entries_as_numpy_does(odd, place):
    vector = np.linspace(0, 1, 11)[:, None]
    vector[place] = odd
    program = threshold_program(11)
    np.testing.assert_allclose(evaluate_compiled(program, vector), evaluate(program, vector))


def test_a_threshold_of_negative_entries_is_below_them():
    vector = -5 - np.arange(11.0)[:, None]
    assert evaluate_compiled(threshold_program(11), vector).item() == -6


def test_compiled_measures_of_sums_and_maxima_agree_with_numpys(tmp_path, monkeypatch):
    # Such small measures would otherwise be left to NumPy by both engines.
    monkeypatch.setattr(measuring, "seconds_saved_by_compiling", lambda program: 1)
    maxima = "sum(max(x - 9, axis=1)) + sum(max(x - 9, axis=0)) + max(y)"
    config = {
        "game": {
            "players": ["x", "y"],
            "shapes": {"x": [13, 21], "y": 300},
            "minmax": "sum(sum(x, axis=1)^2) + sum(sum(x, axis=0)^4) + x[0, 0]*sum(y) - y @ y",
            "constraints": {"y": "simplex"},
        },
        "algorithm": "eg",
        "alpha": 1e-4,
        "iterations": 20,
        "patience": 0,
        "measures": ["residual", {"name": "top", "formula": maxima}],
    }
    numpy, compiled = (
        gamecli.run(config, out=tmp_path / engine, engine=engine).summary[0]["measures"]
        for engine in ("numpy", "numba")
    )
    for name in ("residual", "top"):
        assert compiled[name]["final"] == pytest.approx(numpy[name]["final"], rel=1e-12)
