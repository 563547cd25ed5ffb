"""Keswani's state machine against its nested loops, written out plainly."""

import numpy as np
import pytest
from helpers import close, fate, minmax, run

import gamecli
from gamecli.programs.ir import draws


def nested_loops(budget=20000, temperature=0, lipschitz=None, beta=0):
    """The record, the steps and the proposals on f1 from (5.5, 5.5), with the same draws."""
    stream = draws.streams_of_starts(0, np.arange(1))

    def draw(tick, slot):
        return draws.uniform_values(stream, np.array([tick * 2.0**20 + slot]))[0]

    x, y, best, record, ticks, rejections, accepted = 5.5, 5.5, None, [], 0, 0, 0
    proposals = -1
    while True:
        proposals += 1
        c = 1 - 2 * 0.05 * (lipschitz or 0)
        tolerance = 0.0005 / c ** (2 * accepted + 1) if lipschitz else 0.001
        path, velocity = [(x, y)], 0
        while abs(4 * x - 2 * y) > tolerance and ticks < budget:
            velocity = beta * velocity + 0.05 * (4 * x - 2 * y)
            y, ticks = y + velocity, ticks + 1
            path.append((x, y))
        if ticks == budget:
            return record + path, ticks, proposals
        value = -3 * x**2 - y**2 + 4 * x * y
        lucky = temperature and draw(ticks, 0) < np.exp(-proposals / temperature)
        if best is None or best - value > 0.03 or lucky:
            record, best, rejections, accepted = record + path, value, 0, accepted + 1
        elif (rejections := rejections + 1) > 20:
            return record, ticks + 1, proposals
        normal = np.sqrt(-2 * np.log(draw(ticks, 1))) * np.sin(np.pi * (draw(ticks, 2) - 0.5))
        x, y, ticks = record[-1][0] + 0.5 * normal, record[-1][1], ticks + 1


@pytest.mark.parametrize(
    "options", [{}, {"temperature": 30}, {"lipschitz": 1}, {"beta": 0.5}, {"budget": 500}]
)
@pytest.mark.parametrize("every", [1, 7])
def test_it_takes_the_steps_of_the_nested_loops(options, every):
    record, ticks, proposals = nested_loops(**options)
    entry = {
        "name": "keswani",
        **{k: v for k, v in options.items() if k in ("temperature", "lipschitz")},
    }
    if "beta" in options:
        entry["ascent"] = {"name": "momentum", "beta": options["beta"]}
    results = run(
        "f1",
        entry,
        alpha=0.05,
        start=[5.5, 5.5],
        iterations=options.get("budget", 20000),
        record_every=every,
    )
    found, summary = results.trajectories(), results.summary[0]
    assert (summary["steps"], summary["evaluations"], summary["proposals"]) == (
        len(record) - 1,
        ticks,
        proposals,
    )
    close(found.points[0], np.array(record)[found.steps[0]], 1e-7)
    assert (summary["outcome"] == "converged") == ("budget" not in options)


def test_its_mean_is_over_the_accepted_path():
    entry = {"name": "keswani", "average": True}
    summary = fate("f1", entry, alpha=0.05, start=[5.5, 5.5], iterations=20000)
    close(summary["final"], np.mean(nested_loops()[0], axis=0), 1e-7)


@pytest.mark.parametrize(
    ("game", "low", "high"),
    [("f1", -0.13, 0.15), ("f3", -0.08, 0.08), ("f5", 0.63, 0.87), ("f8", -0.05, 0.04)],
)
def test_spreads_over_many_streams(game, low, high):
    """The 5% and 95% points of x, from 60 streams of a separate implementation."""
    runs = run(
        game, "keswani", alpha=0.05, iterations=20000, record_every=20000, start=[[5.5, 5.5]] * 200
    ).summary
    assert {r["outcome"] for r in runs} == {"converged"}
    close(np.quantile([r["final"][0] for r in runs], [0.05, 0.95]), [low, high], 0.2 * (high - low))


def test_adam_can_make_the_ascent_and_noise_changes_the_run():
    common = {"alpha": 0.05, "iterations": 20000, "start": [2, 2]}
    adam = fate("f1", {"name": "keswani", "ascent": "adam"}, **common)
    assert adam["outcome"] == "converged"
    assert abs(adam["final"][1] - 2 * adam["final"][0]) < 1e-3  # on the ridge
    finals = {
        tuple(fate("f1", {"name": "keswani", **options}, **common)["final"])
        for options in ({}, {"noise": 1e-4}, {"value_noise": 0.1})
    }
    assert len(finals) == 3


def test_an_ascent_stops_at_a_bound():
    summary = fate(minmax("x^2 + y", bounds={"y": [0, 1]}), "keswani", alpha=0.05, start=[1, 0])
    assert (summary["outcome"], summary["final"][1]) == ("converged", 1)


@pytest.mark.parametrize(
    "entry",
    [
        {"name": "keswani", "lipschitz": 50},
        {"name": "keswani", "ascent": "eg"},
        {"name": "lookahead_minmax", "base": "keswani"},
    ],
)
def test_impossible_settings_are_refused(entry):
    with pytest.raises(gamecli.InputError, match=r"lipschitz|ascent|inside another"):
        run("f1", entry)
