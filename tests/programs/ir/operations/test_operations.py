"""Tests of each operation's record against mpmath: its value, its derivatives and its domain."""

import itertools

import mpmath
import numpy as np
import pytest

from gamecli.exact.balls import Enclosure, ball_between
from gamecli.programs.backends import numpy_printer
from gamecli.programs.backends.compiled.scalar_printer import compile_scalar_kernel
from gamecli.programs.ir.nodes import ONE, TRUE, make_node
from gamecli.programs.ir.operations import OPERATIONS, Sign
from gamecli.programs.passes.derivatives import jacobian, weighted_gradient
from gamecli.programs.passes.flattening import flatten
from gamecli.programs.tracing.pieces import symbols
from gamecli.progress import NULL_MONITOR

# These operations are not plain functions of real numbers, and are tested elsewhere.
TESTED_ELSEWHERE = {"solve", "item", "uniform", "least", "greatest", "finite", "aid", "label"}
TESTED_ELSEWHERE |= {"lt", "le", "eq", "and", "or", "not", "where"}
TESTED_ELSEWHERE |= {"floor_divide", "require", "ask", "stop_gradient"}
TESTED_ELSEWHERE |= {name for name, record in OPERATIONS.items() if not record.is_elementwise}
# The `value` of the node, for the operations that need one.
NODE_VALUES = {"power": 3, "half_power": 5}
# The operations that mpmath does not have under the same name.
IN_MPMATH = {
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


def sample_points(count):
    """Return 24 points of `count` coordinates, of either sign and from 1e-30 to 250 in size."""
    rng = np.random.default_rng(0)
    sizes = 10 ** np.r_[rng.uniform(-30, 0, (8, count)), rng.uniform(0, 2.4, (16, count))]
    return sizes * rng.choice([-1, 1], sizes.shape)


def on_every_printer(inputs, outputs, points):
    """Return the outputs as computed on NumPy's arrays, on plain floats and by compiled code.

    `points` has the shape (points, inputs), and each of the three results (points, outputs).
    """
    program = flatten(inputs, outputs)
    with np.errstate(all="ignore"):
        on_arrays = numpy_printer.evaluate(program, points.T).T
        function = numpy_printer.function_on_floats(program)
        on_floats = np.array([function(*point) for point in points.tolist()])
    # A kernel can only take steps, so the outputs are made the new state of one step.
    rows = np.vstack([np.zeros((len(outputs), len(points))), points.T]).copy()
    step = flatten([*symbols("result", len(outputs)), *inputs], [TRUE, *outputs])
    kernel = compile_scalar_kernel(step, range(len(outputs)), 4, NULL_MONITOR)
    kernel(rows, (1, True), np.empty((1, 1, len(points))))
    return on_arrays, on_floats, rows[: len(outputs)].T


def value_and_partials(function, point):
    """Return a function's value and partial derivatives by mpmath, or None if it is not real."""
    with mpmath.workdps(400):
        args = [mpmath.mpf(x) for x in point]
        value = function(*args)
        if not isinstance(value, mpmath.mpf):
            return None
        step = mpmath.mpf(10) ** -150
        units = np.eye(len(args), dtype=int).tolist()
        return [value, *(mpmath.diff(function, args, orders, h=step) for orders in units)]


def assert_encloses(inputs, node, point, value):
    """Assert that a node's enclosures hold its value, over a box round a point and at the point."""
    value_ball = ball_between(*sorted(float(value) * np.array([1 - 1e-15, 1 + 1e-15])))
    wide_box = [ball_between(x - abs(x) / 100, x + abs(x) / 100) for x in point]
    point_box = [ball_between(x, x) for x in point]
    for box in (wide_box, point_box):
        assert Enclosure(inputs, [node])(box).outputs[0].overlaps(value_ball)


@pytest.mark.parametrize("name", sorted(OPERATIONS.keys() - TESTED_ELSEWHERE))
def test_an_operations_record_agrees_with_mpmath(name):
    record = OPERATIONS[name]
    function = IN_MPMATH[name] if name in IN_MPMATH else getattr(mpmath, name)
    inputs = list(symbols("x", max(len(record.partials), 1)))
    node = make_node(name, *inputs, value=NODE_VALUES.get(name))
    points = sample_points(len(inputs))
    # The partial derivatives come twice: from the Jacobian, and from the weighted gradient.
    outputs = [node, *jacobian([node], inputs)[0], *weighted_gradient([node], [ONE], inputs)]
    results = on_every_printer(inputs, outputs, points)
    conditions = flatten(inputs, [TRUE, *(holds(*inputs) for holds in record.domain.values())])
    is_in_domain = numpy_printer.evaluate(conditions, points.T).all(axis=0)

    checked_count = 0
    for i, point in enumerate(points):
        exact = value_and_partials(function, point)
        if exact is None:
            assert not (record.domain and is_in_domain[i])
            assert np.isnan([result[i, 0] for result in results]).all()
            continue
        value, *partials = exact
        assert is_in_domain[i]
        if record.sign:
            assert value > 0 or (record.sign == Sign.NONNEGATIVE and value == 0)
        fits_in_floats = all(x == 0 or 1e-250 < abs(x) < 1e250 for x in exact)
        if not fits_in_floats:
            continue
        expected = np.array([value, *partials, *partials], float)
        for result in results:
            np.testing.assert_allclose(result[i], expected, rtol=1e-13)
        assert_encloses(inputs, node, point, value)
        checked_count += 1
    assert checked_count >= 6

    for x, value in record.exact_values.items():
        assert function(mpmath.mpf(x)) == float(value)
    if record.is_increasing:
        values = [function(mpmath.mpf(x)) for x in sorted(abs(points[:, 0]))]
        assert all(a <= b for a, b in itertools.pairwise(values))


@pytest.mark.parametrize("name", ["sin", "cos", "exp", "tanh", "log", "log1p"])
def test_a_compiled_function_is_within_two_ulp(name):
    rng = np.random.default_rng(0)
    (x,) = symbols("x", 1)
    quarter_turns = np.r_[1:200, 29 * 2 ** np.arange(15), rng.integers(1, 10**6, 186)] * np.pi / 2
    wide = 10 ** rng.uniform(-20, 20, 400) * rng.choice([-1, 1], 400)
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, 5e-324, -1e308, 1e6, -1.0]
    points = np.r_[rng.uniform(-8, 8, 1999), quarter_turns, wide, special]
    results = on_every_printer([x], [make_node(name, x)], points[:, None])
    in_numpy, _, compiled = (result[:, 0] for result in results)
    is_ordinary = np.isfinite(in_numpy) & (in_numpy != 0) & np.isfinite(points)
    # Comparing the text tells 0.0 from -0.0, and makes nan equal to nan.
    assert [*map(repr, compiled[~is_ordinary])] == [*map(repr, in_numpy[~is_ordinary])]
    with mpmath.workdps(60):
        for point, value in zip(points[is_ordinary], compiled[is_ordinary], strict=True):
            assert abs(getattr(mpmath, name)(point) - value) <= 2 * np.spacing(abs(value)), point


def test_conditions_agree_with_numpy_on_every_printer():
    a, b = inputs = list(symbols("x", 2))
    points = np.array([*itertools.product([-1.0, 0.0, 2.0, np.nan], repeat=2)])
    x, y = points.T
    conditions = [a < b, a <= b, a == b, (a < b) & (a < 0), (a < b) | (a < 0), ~(a < b)]
    outputs = [1 * condition for condition in (*conditions, make_node("finite", a))]
    expected = [x < y, x <= y, x == y, (x < y) & (x < 0), (x < y) | (x < 0), ~(x < y), x == x]
    for result in on_every_printer(inputs, outputs, points):
        np.testing.assert_array_equal(result.T, expected)
