"""Every operation's record against mpmath: its value for each reader, its slopes and its domain."""

import itertools

import mpmath
import numpy as np
import pytest

from gamecli.exact.balls import Enclosure, ball_between
from gamecli.programs.backends import numpy_printer
from gamecli.programs.backends.compiled.numba_printer import compile_scalar_kernel
from gamecli.programs.ir.nodes import ONE, TRUE, make_node
from gamecli.programs.ir.operations import OPERATIONS, Sign
from gamecli.programs.passes.derivatives import jacobian, weighted_gradient
from gamecli.programs.passes.flattening import flatten
from gamecli.programs.tracing.pieces import symbols
from gamecli.progress import NULL_MONITOR

OWN_TESTS = {
    "solve",
    "item",
    "uniform",
    "least",
    "greatest",
    "finite",
    "aid",
    "label",
    "floor_divide",
}
OWN_TESTS |= {"lt", "le", "eq", "and", "or", "not", "where", "require", "ask"}
OWN_TESTS |= {name for name, record in OPERATIONS.items() if not record.is_elementwise}
VALUES = {"power": 3, "half_power": 5}
MEANINGS = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "share": lambda a, b: a / (a + b),
    "pow": lambda a, b: a**b,
    "power": lambda x: x**3,
    "half_power": lambda x: x**2.5,
    "abs": abs,
    "sigmoid": lambda x: 1 / (1 + mpmath.exp(-x)),
    "softplus": lambda x: mpmath.log1p(mpmath.exp(x)),
    "versine": lambda x: 1 - mpmath.cos(x),
    "sech2": lambda x: mpmath.sech(x) ** 2,
    "logcosh": lambda x: mpmath.log(mpmath.cosh(x)),
}


def samples(count):
    rng = np.random.default_rng(0)
    sizes = 10 ** np.r_[rng.uniform(-30, 0, (8, count)), rng.uniform(0, 2.4, (16, count))]
    return sizes * rng.choice([-1, 1], sizes.shape)


def on_every_printer(inputs, outputs, points):
    program = flatten(inputs, outputs)
    with np.errstate(all="ignore"):
        yield numpy_printer.evaluate(program, points.T).T
        yield np.array(
            [numpy_printer.function_on_floats(program)(*point) for point in points.tolist()]
        )
    # One step of a kernel, whose changing rows take the outputs.
    rows = np.vstack([np.zeros((len(outputs), len(points))), points.T]).copy()
    step = flatten([*symbols("result", len(outputs)), *inputs], [TRUE, *outputs])
    compile_scalar_kernel(step, range(len(outputs)), 4, NULL_MONITOR)(
        rows, (1, True), np.empty((1, 1, len(points)))
    )
    yield rows[: len(outputs)].T


@pytest.mark.parametrize("name", sorted(OPERATIONS.keys() - OWN_TESTS))
def test_an_operation(name):
    record, meaning = OPERATIONS[name], MEANINGS.get(name) or getattr(mpmath, name)
    inputs = list(symbols("x", max(len(record.partials), 1)))
    node, points = make_node(name, *inputs, value=VALUES.get(name)), samples(len(inputs))
    slopes = jacobian([node], inputs)[0]
    outputs = [node, *slopes, *weighted_gradient([node], [ONE], inputs)]
    found = list(on_every_printer(inputs, outputs, points))
    conditions = flatten(inputs, [TRUE, *(holds(*inputs) for holds in record.domain.values())])
    is_inside = numpy_printer.evaluate(conditions, points.T).all(axis=0)
    checked = 0
    for i, point in enumerate(points):
        with mpmath.workdps(400):
            args = [*map(mpmath.mpf, point)]
            if not isinstance(value := meaning(*args), mpmath.mpf):
                assert not (record.domain and is_inside[i])
                assert np.isnan([own[i, 0] for own in found]).all()
                continue
            orders = np.eye(len(args), dtype=int).tolist()
            exact = [
                value,
                *[mpmath.diff(meaning, args, n, h=mpmath.mpf(10) ** -150) for n in orders] * 2,
            ]
        assert is_inside[i]
        assert value > 0 or (record.sign, value) == (Sign.NONNEGATIVE, 0) or not record.sign
        if not all(x == 0 or 1e-250 < abs(x) < 1e250 for x in exact):
            continue
        for own in found:
            np.testing.assert_allclose(own[i], np.array(exact, float), rtol=1e-13)
        box = [ball_between(x - abs(x) / 100, x + abs(x) / 100) for x in point]
        near = ball_between(*sorted(float(value) * np.array([1 - 1e-15, 1 + 1e-15])))
        assert Enclosure(inputs, [node])(box).outputs[0].overlaps(near)
        assert (
            Enclosure(inputs, [node])([ball_between(x, x) for x in point]).outputs[0].overlaps(near)
        )
        checked += 1
    assert checked >= 6
    for x, value in record.exact_values.items():
        assert meaning(mpmath.mpf(x)) == float(value)
    if record.is_increasing:
        values = [meaning(x) for x in map(mpmath.mpf, sorted(abs(points[:, 0])))]
        assert all(a <= b for a, b in itertools.pairwise(values))


@pytest.mark.parametrize("name", ["sin", "cos", "exp", "tanh", "log"])
def test_a_compiled_function_is_within_two_ulp(name):
    rng, (x,) = np.random.default_rng(0), symbols("x", 1)
    quarter_turns = np.r_[1:200, 29 * 2 ** np.arange(15), rng.integers(1, 10**6, 186)] * np.pi / 2
    wide = 10 ** rng.uniform(-20, 20, 400) * rng.choice([-1, 1], 400)
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, 5e-324, -1e308, 1e6]
    points = np.r_[rng.uniform(-8, 8, 2000), quarter_turns, wide, special]
    reference, _, compiled = (
        own[:, 0] for own in on_every_printer([x], [make_node(name, x)], points[:, None])
    )
    is_usual = np.isfinite(reference) & (reference != 0) & np.isfinite(points)
    assert [*map(repr, compiled[~is_usual])] == [*map(repr, reference[~is_usual])]
    with mpmath.workdps(60):
        for point, value in zip(points[is_usual], compiled[is_usual], strict=True):
            assert abs(getattr(mpmath, name)(point) - value) <= 2 * np.spacing(abs(value)), point


def test_conditions_on_every_printer():
    a, b = inputs = list(symbols("x", 2))
    points = np.array([*itertools.product([-1.0, 0.0, 2.0, np.nan], repeat=2)])
    x, y = points.T
    conditions = [a < b, a <= b, a == b, (a < b) & (a < 0), (a < b) | (a < 0), ~(a < b)]
    outputs = [1 * condition for condition in (*conditions, make_node("finite", a))]
    expected = [x < y, x <= y, x == y, (x < y) & (x < 0), (x < y) | (x < 0), ~(x < y), x == x]
    for found in on_every_printer(inputs, outputs, points):
        np.testing.assert_array_equal(found.T, expected)
