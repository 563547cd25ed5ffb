"""Each test of a fate on its own, with data that it must accept and data that it must not."""

import numpy as np
import pytest
from helpers import close

from gamecli.engine.state import Layout, State
from gamecli.outcomes import halts, orbits, rest, sections, trends
from gamecli.outcomes.labels import Detail
from gamecli.outcomes.windows import Round, Window

TIME = np.arange(8001.0)


def window(path):
    """Of one lane, with two variables and any further columns as memory."""
    memory, end = slice(2, path.shape[1]), path.shape[1]
    layout = Layout(slice(0, 2), slice(0, 2), memory, end, end, None, None, memory, memory)
    return Window(*(State(layout, ends[:, None]) for ends in (path.min(axis=0), path.max(axis=0))))


def last_round(*columns):
    path = np.column_stack(columns)
    return Round(window(path[:4001]), window(path[4000:6001]), window(path[6000:]), 2000)


def spiral(rate, period=50.3):
    z = np.exp((rate + 2j * np.pi / period) * TIME)
    return z.real, z.imag


@pytest.mark.parametrize(
    ("now", "before", "still"),
    [(1e-17, 0, True), (1e-14, 1e-12, True), (1e-14, 2e-14, False), (1e-9, 1, False)],
)
def test_stillness(now, before, still):
    assert rest.is_still(np.array(now), np.array(before), 1e-13, 1e-16) == still


@pytest.mark.parametrize(("now", "before", "jitter"), [(2, 3, True), (3, 2, False), (9, 9, False)])
def test_jitter(now, before, jitter):
    assert rest.is_jitter(np.array(now), np.array(before), 1) == jitter


@pytest.mark.parametrize(
    ("columns", "at_rest"),
    [
        (spiral(-0.01), True),
        (spiral(-0.001), False),
        ((*spiral(-0.01), TIME), True),  # a counter
        ((*spiral(-0.01), np.exp(-TIME / 2000)), False),  # memory that is still decaying
        ((spiral(-0.01)[0], 1e-200 * np.exp(TIME / 100)), False),  # a slow passage
        ((np.exp(-np.maximum(TIME - 5000, 0) / 10), 0 * TIME), False),  # it has only just arrived
    ],
)
def test_rest(columns, at_rest):
    assert rest.is_at_rest(last_round(*columns), rest.CONVERGED_EARLY).item() == at_rest


@pytest.mark.parametrize(
    ("xi", "rate", "held"), [(1, 0.1, True), (1e-20, 0.1, False), (1e-20, 0, True)]
)
def test_a_rest_against_a_pull(xi, rate, held):
    assert rest.is_held(np.array([[xi]]), np.array([[rate]]), np.array([1e-15])).item() == held


def test_growth_and_modesty():
    start = np.array([[0.1, 0.1, 1e9]])
    assert halts.has_grown(np.array([1e5, 1e7, 1e13]), start).tolist() == [False, True, False]
    assert halts.is_modest(np.array([1e5, 1e7, 1e13]), start).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("columns", "steady"),
    [(spiral(0), True), (spiral(1e-5), False), (1 + 1e-14 * np.array(spiral(0)), False)],
)
def test_steadiness(columns, steady):
    assert orbits.is_steady(last_round(*columns), False).item() == steady


def test_returns_to_a_section():
    path = np.column_stack(spiral(0))
    close(np.diff(sections.crossing_times(path)), 50.3, 1e-9)
    close(sections.interpolate(path, np.array([10 * 50.3])), [[1, 0]], 1e-10)
    assert len(sections.crossing_times(np.column_stack([TIME, TIME]))) < 2


def test_a_locked_period():
    path = np.tile([[0.0], [1], [0.3]], (20, 1))
    assert orbits.locked_period(path - path[-1], 0) == 3
    path *= 1 + 1e-7 * np.arange(60)[:, None]
    assert orbits.locked_period(path - path[-1], 0) is None


def test_converging_and_scattering_returns():
    laps, lap = np.arange(30), np.random.default_rng(0).normal(0, 0.01, (40, 1))
    assert orbits.are_converging(0.1 * 0.5**laps)
    assert not orbits.are_converging(0.01 * laps[::-1])
    scatter = np.random.default_rng(1).normal(0, 1e-5, (30, 1))
    assert orbits.are_scattering(scatter, lap, 100.5, lenient=False)
    assert not orbits.are_scattering(scatter / 10 + 2e-6 * laps[:, None], lap, 100.5, lenient=False)


NOISE = np.random.default_rng(0).standard_normal((2, len(TIME)))
FALLING, LEVEL = 1 / (1 + TIME), 1 + 0 * TIME


@pytest.mark.parametrize(
    ("columns", "residual", "expected"),
    [
        (spiral(1e-5), LEVEL, "growing"),
        (spiral(-1e-5), LEVEL, "shrinking"),
        (spiral(-1e-4, period=900), LEVEL, "shrinking"),
        (spiral(0), LEVEL, "neither"),
        (spiral(-1e-5, period=1e5), FALLING, "neither"),  # a part of a lap
        ((TIME, -2 * TIME), LEVEL, "growing"),
        ((np.log1p(TIME), 0 * TIME), FALLING, "neither"),
        ((np.exp(-1e-5 * TIME), 0 * TIME), FALLING, "shrinking"),
        (((1 + TIME) ** -0.5, 0 * TIME), FALLING, "shrinking"),
        (NOISE, LEVEL, "neither"),
        (NOISE.cumsum(axis=1), LEVEL, "neither"),
    ],
)
def test_trends(columns, residual, expected):
    path, ends = np.column_stack(columns), np.arange(4000, 8001, 500)
    course = trends.Course(path[ends[0], :, None], residual[ends[0], None], False)
    for end in ends[1:]:
        course.add(window(path[end - 500 : end + 1]), path[end, :, None], residual[end, None])
    assert Detail(trends.trend(course, np.array([True])).item()).name == expected
