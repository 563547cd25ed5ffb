"""A random game or map has the same labels and exponents, however it is written and computed.

`undecided` contradicts nothing. With `--junitxml`, each case's counts of such runs are properties.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest
from helpers import run
from random_cases import pick

STARTS, PADDING = 5, 36
STANDARD_ERRORS = 5  # since a long run makes thousands of comparisons
SHAPES = ["sin({})", "tanh({})", "abs({})", "min(({})^2, 4)", "relu({})", "exp(-({})^2)"]
RULES = ["gd", "eg", "omd", {"name": "momentum", "beta": 0.3}]


class Case(NamedTuple):
    """A formula c*z + A @ shape(z) + b, which is a map, or a field for the rule."""

    key: str
    shape: str
    c: float
    A: np.ndarray
    b: np.ndarray
    config: dict


def random_case(rng):
    size, shape = rng.integers(2, 4), pick(rng, SHAPES)
    A, b = rng.standard_normal((size, size)), rng.uniform(-1, 1, size).round(2)
    config = {"iterations": 300, "patience": 3000, "lyapunov": 2}
    if rng.random() < 0.5:
        A, c = A * rng.uniform(0.5, 2.5), rng.uniform(-0.5, 0.7)
        return Case("map", shape, round(c, 2), A.round(2), b, config | {"algorithm": "iterate"})
    # The field turns, and pushes outwards near the origin.
    A, c = 1.5 * (A - A.T) + A / 2 - rng.uniform(0, 2) * np.eye(size), rng.uniform(0.3, 1)
    config |= {"algorithm": pick(rng, RULES), "alpha": pick(rng, [0.1, 0.3, 0.6])}
    return Case("field", shape, round(c, 2), A.round(2), b, config)


def in_scalars(case):
    names = [f"z{i}" for i in range(len(case.b))]
    formulas = []
    for name, row, constant in zip(names, case.A, case.b, strict=True):
        terms = (f"({a})*{case.shape.format(z)}" for a, z in zip(row, names, strict=True))
        formulas.append(f"({case.c})*{name} + ({' + '.join(terms)}) + ({constant})")
    return {"players": names, case.key: formulas}


def in_arrays(case, padding=None):
    """Return the game in one array z, with many more variables w if there is a formula for them."""
    game = {"players": ["z"], "shapes": {"z": len(case.b)}}
    game["data"] = {"A": case.A.tolist(), "b": case.b.tolist()}
    game[case.key] = [f"({case.c})*z + A @ {case.shape.format('z')} + b"]
    if padding:
        game["players"].append("w")
        game["shapes"]["w"] = PADDING
        game[case.key].append(padding)
    return game


def exponents_of(found):
    """Return rows of an exponent and its error, or None. One that is lost is minus infinity."""
    if not found["exponents"]:
        return None
    pairs = zip(found["exponents"], found["exponent_errors"], strict=True)
    return np.array([(-np.inf, 0) if value is None else (value, error) for value, error in pairs])


def assert_same_exponents(first, second, of_padding, tally, context):
    """Check that the second run has the largest of the first's exponents and the padding's."""
    expected, found = exponents_of(first), exponents_of(second)
    if expected is None or found is None:
        tally["exponents on one side"] += (expected is None) != (found is None)
        return
    expected = np.vstack([expected, *of_padding, *of_padding])
    expected = expected[np.argsort(-expected[:, 0], kind="stable")]
    for (value, error), (other, other_error) in zip(expected, found, strict=False):
        if value != other:
            errors = abs(value - other) / (np.hypot(error, other_error) + 1e-9)
            tally["exponents beyond 3 errors"] += errors > 3
            assert errors <= STANDARD_ERRORS, (expected, found, context)
        tally["exponents"] += 1


def assert_same_run(first, second, have_parted, tally, context):
    """Check the labels, and return whether the runs share an attractor.

    Runs that rounding has parted, as it does in a chaotic transient, may reach different ones.
    """
    outcomes, size = {first["outcome"], second["outcome"]}, len(first["final"])
    tally["runs"] += 1
    if "undecided" in outcomes:
        tally["undecided on one side" if len(outcomes) > 1 else "undecided on both"] += 1
        return False
    is_same = len(outcomes) == 1
    if is_same and first["limit"]:
        is_same = np.allclose(first["limit"], second["limit"][:size], 1e-4, 1e-4)
        is_same &= first["critical"] == second["critical"]
    if is_same and first["period"]:
        is_same = first["period"] == pytest.approx(second["period"], rel=1e-3)
    if is_same and first["extent"]:
        width = np.ptp(first["extent"], axis=1).max()
        is_same = np.allclose(first["extent"], second["extent"][:size], 0, width / 5)
    assert is_same or have_parted, (first, second, context)
    tally[first["outcome"] if is_same else "parted by rounding"] += 1
    return is_same


@pytest.mark.seeds(2)
def test_labels_and_exponents_in_each_form_and_on_each_engine(seed, record_property):
    rng, tally = np.random.default_rng(seed), Counter()
    case = random_case(rng)
    size = len(case.b)
    starts = rng.uniform(-2, 2, (STARTS, size + PADDING))
    idle, decaying = ("w", "w/2") if case.key == "map" else ("0*w", "w/2")
    forms = [(in_scalars(case), None), (in_arrays(case), None)]
    forms += [(in_arrays(case, padding), padding) for padding in (idle, decaying)]
    trials = [(form, "numpy") for form in forms[1:]] + [(pick(rng, forms), "numba")]

    reference = run(
        in_scalars(case), engine="numpy", start=starts[:, :size].tolist(), **case.config
    )
    for (game, padding), engine in trials:
        own_starts, of_padding = starts if padding else starts[:, :size], []
        results = run(game, engine=engine, start=own_starts.tolist(), **case.config)
        if padding:
            alone = run({"players": ["w"], case.key: [padding]}, start=[1], **case.config)
            of_padding = [exponents_of(alone.summary[0])[:1]]
        paths = [own.trajectories().points[..., :size] for own in (reference, results)]
        steps = min(path.shape[1] for path in paths)
        gaps = abs(paths[0][:, :steps] - paths[1][:, :steps]) / (1 + abs(paths[0][:, :steps]))
        assert gaps[:, :4].max() < 1e-10
        for first, second, gap in zip(reference.summary, results.summary, gaps, strict=True):
            context = {"game": game, "engine": engine, **case.config}
            if assert_same_run(first, second, (gap > 1e-6).any(), tally, context):
                assert_same_exponents(first, second, of_padding, tally, context)
    for name, count in tally.items():
        record_property(name, int(count))
