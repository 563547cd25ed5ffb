"""Each test of a fate on its own, with data that it must accept and data that it must not."""

import itertools

import numpy as np
import pytest
from helpers import close

from gamecli.engine.state import Layout, State
from gamecli.labels import Detail
from gamecli.outcomes import failures
from gamecli.outcomes.orbits import closed, curves, heteroclinic, repeats, sections
from gamecli.outcomes.orbits.paths import Paths
from gamecli.outcomes.signals import exponents, rest, trends
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import Round, Window

TIME = np.arange(8001.0)


@pytest.fixture(autouse=True)
def quiet_as_in_a_classifier():
    with np.errstate(all="ignore"):
        yield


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
    assert rest.is_at_rest(last_round(*columns), TOLERANCES.rest.converged_early).item() == at_rest


@pytest.mark.parametrize(
    ("xi", "rate", "held"), [(1, 0.1, True), (1e-20, 0.1, False), (1e-20, 0, True)]
)
def test_a_rest_against_a_pull(xi, rate, held):
    assert (
        rest.is_held_against_gradient(
            np.array([[xi]]), np.array([[rate]]), np.array([1e-15])
        ).item()
        == held
    )


def test_growth_and_modesty():
    start = np.array([[0.1, 0.1, 1e9]])
    assert failures.has_grown_huge(np.array([1e5, 1e7, 1e13]), start).tolist() == [
        False,
        True,
        False,
    ]
    assert failures.is_of_ordinary_size(np.array([1e5, 1e7, 1e13]), start).tolist() == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("columns", "steady"),
    [(spiral(0), True), (spiral(1e-5), False), (1 + 1e-14 * np.array(spiral(0)), False)],
)
def test_steadiness(columns, steady):
    assert closed.is_steady(last_round(*columns), False).item() == steady


def paths_of(*columns):
    points = np.array(columns)[..., None]
    return Paths(points, np.ptp(points, axis=1).max(axis=0))


def test_returns_to_a_section():
    (returns,) = sections.returns_to_section(paths_of(*spiral(0)))
    close(returns.laps, 50.3, 1e-9)
    close(np.ptp(returns.features, axis=1), 0, 1e-10)
    assert not list(sections.returns_to_section(paths_of(TIME, TIME)))


THREE = np.resize([0.0, 1, 0.3], len(TIME))
FLIPS = np.resize([1.0, 1, 1, -1, -1, -1], len(TIME))


@pytest.mark.parametrize(
    ("sequence", "early", "at_last"),
    [
        (THREE, 3, 3),
        (THREE + 1e-5 * FLIPS, 6, 6),
        (THREE * (1 + 1e-7 * TIME), 0, 0),
        (THREE + 1e-6 * FLIPS * np.exp(-TIME / 4e4), 0, 0),  # 6 repeats, but is not the least
        (THREE + 1e-3 * FLIPS * np.exp(-TIME / 1e3), 0, 3),
    ],
)
def test_a_period_is_the_least(sequence, early, at_last):
    for lenient, period in ((False, early), (True, at_last)):
        found = repeats.least_period(
            sequence[None, :, None], *np.array([[1], [0], [8e3]]), np.array([lenient])
        )
        assert found.lag.tolist() == [period]


def test_scattering_returns():
    scatter, laps = np.random.default_rng(1).normal(0, 1e-5, (1, 30, 1)), np.arange(30)[:, None]

    def accepts(returns, kinks):
        return closed.scatter_without_drift(
            returns, np.array([kinks]), np.array([100.5]), False
        ).item()

    assert accepts(scatter, kinks=1e-4)
    assert not accepts(scatter, kinks=1e-10)  # a smooth path's band
    assert not accepts(scatter / 10 + 2e-6 * laps, kinks=1e-4)


def logistic(r):
    return np.array([*itertools.accumulate(TIME, lambda x, _: r * x * (1 - x), initial=0.3)])[1:]


def waves(*periods):
    return [f(2 * np.pi * TIME / p) for p in periods for f in (np.cos, np.sin)]


@pytest.mark.parametrize(
    ("columns", "is_curve", "is_thick"),
    [
        (waves(np.e), True, False),
        (np.add(waves(2 * np.e), 3 * (-1) ** TIME), True, False),  # in two pieces
        (spiral(-1e-7, np.e), False, False),
        (waves(np.e, np.pi), False, True),
        ([logistic(3.57)], False, False),
        ([logistic(3.9)], False, False),
        ([THREE + 0.01 * FLIPS * np.exp(-TIME / 1e4)], False, False),
    ],
)
def test_curves_and_surfaces(columns, is_curve, is_thick):
    paths = paths_of(*columns)
    assert (curves.distance_from_a_curve(paths)[0].item() < 1e-9) == is_curve
    assert (
        curves.neighbourhood_thickness(paths, paths.time_of_longest_step).item() > 0.02
    ) == is_thick


BLOCKS = np.arange(16.0)


@pytest.mark.parametrize(
    ("growth", "is_positive", "is_zero"),
    [
        (10 + np.sin(BLOCKS), True, False),
        (np.diff(np.log(np.arange(2, 19))), False, True),  # shear
        (np.r_[30 + 0 * BLOCKS[3:], -1, -1, -1], False, False),  # it has ended
        (300 * np.sin(BLOCKS), False, False),  # swings near a face
        (0.5 + 0 * BLOCKS, False, False),  # too weak to tell, yet
    ],
)
def test_growth(growth, is_positive, is_zero):
    found = exponents.Growth(growth[:, None, None], np.array([1000.0]), 2000, np.array([False]), 1)
    assert (found.is_positive.item(), found.zero_exponent_count.item()) == (is_positive, is_zero)


@pytest.mark.parametrize(
    ("lengths", "lengthen"),
    [
        (5 * 2 ** np.arange(7), True),
        (50 + np.arange(300), True),
        (np.full(300, 50), False),
        (500 - 450 * 0.8 ** np.arange(30), False),  # towards a true cycle's
        (np.random.default_rng(0).integers(5, 50, 300), False),
    ],
)
def test_stays_that_lengthen(lengths, lengthen):
    assert heteroclinic.laps_are_lengthening(lengths, 3) == lengthen
    assert heteroclinic.stays_lengthen_on_average(lengths) == (lengthen and len(lengths) > 100)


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
    course = trends.LastRoundSummary(path[ends[0], :, None], residual[ends[0], None], False)
    for end in ends[1:]:
        course.add(window(path[end - 500 : end + 1]), path[end, :, None], residual[end, None])
    assert Detail(trends.classify_trend(course, np.array([True])).item()).name == expected
