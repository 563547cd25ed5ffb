"""A compiled step gives the same bits, however many lanes share a vector."""

import numpy as np
import pytest

from gamecli.programs.backends import numpy_printer
from gamecli.programs.backends.compiled import numba_printer
from gamecli.programs.ir.nodes import apply_function, make_node, where
from gamecli.programs.passes.flattening import flatten
from gamecli.programs.tracing.pieces import symbols
from gamecli.progress import NULL_MONITOR

EXACT = [
    lambda a, b, c: a * b + c,
    lambda a, b, c: a / (1 + b * b),
    lambda a, b, c: a - 3 * c,
    lambda a, b, c: apply_function("sqrt", abs(a) + 1),
]
SERIES = [lambda a, b, c, f=f: apply_function(f, a) for f in ("sin", "cos", "tanh", "atan")]


def random_step(seed, forms):
    """A long chain, whose early values and conditions are needed late. A lane halts once k is 5."""
    rng, (x, y, k, rate) = np.random.default_rng(seed), symbols("x", 4)
    values, conditions = [y, rate, x], [x < y]
    for _ in range(30):
        a, b, c = values[-1], *(values[i] for i in rng.integers(len(values), size=2))
        new = forms[rng.integers(len(forms))](a, b, c)
        conditions.append(new < b)
        values.append(where(conditions[rng.integers(len(conditions))], new, -new / 2))
    alive = make_node("finite", values[-1]) & (k < 5)
    return flatten([x, y, k, rate], [alive, values[-1] / (1 + abs(values[-1])), x, k + 1])


def stepped(program, rows, lanes_expected):
    rows, record = rows.copy(), np.empty((2, 2, rows.shape[1]))
    numba_printer.compile_scalar_kernel(program, range(2, 3), lanes_expected, NULL_MONITOR)(
        rows, (2, True), record
    )
    return rows, record


@pytest.mark.parametrize(("seed", "width"), [(0, 4), (1, 16), (2, 8), (3, 16)])
def test_the_width_of_a_vector_changes_no_bit(seed, width, monkeypatch):
    monkeypatch.setattr(numba_printer, "_WIDE_LANES", width)
    program = random_step(seed, EXACT + SERIES * (seed > 1))
    assert numba_printer.vector_width(program, 1000) == width
    rows = np.random.default_rng(seed).uniform(-4, 6, (4, 16 * 37))  # the last block is short
    rows[0, 5], rows[0, 17] = np.nan, 1e7
    found, record = stepped(program, rows, 1000)
    for own, whole in zip((found, record), stepped(program, rows, 1), strict=True):
        np.testing.assert_array_equal(own, whole)
    if seed <= 1:
        for _ in range(4):
            alive, *new = numpy_printer.evaluate(program, rows)
            rows[:3] = np.where(alive, new, rows[:3])
        np.testing.assert_array_equal(found, rows)
