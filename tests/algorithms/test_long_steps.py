"""A step that is too long is refused, and one that is merely long is not."""

import pytest
from helpers import (
    close,
    iterates,
    minmax,
    refusal,
    write,
)

import gamecli
from gamecli import limits
from gamecli.programs.ir import nodes


def test_rules_nested_past_the_limit():
    entry = "gd"
    for _ in range(6):
        entry = {"name": "lookahead_minmax", "inner": 100, "base": entry}
    assert "inner steps" in refusal("run", write({"game": minmax("0"), "algorithm": entry}))


def test_a_step_past_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "OPERATIONS", limits.Limit("operations in one step", 20_000))
    entry = {"name": "lookahead_minmax", "inner": 1000, "base": "flow"}
    assert "operations in one step" in refusal("run", write({"game": "ipd", "algorithm": entry}))


LOOPS = """
import numpy as np
from gamecli import rule

def passes(game, z, alpha, count):
    for _ in range(count):
        z = z - alpha * game.xi(z)
    return z

@rule
def inner(game, z, alpha, *, count: int):
    return passes(game, z, alpha, count)

@rule
def endless(game, z, alpha):
    while True:
        z = z - alpha * game.xi(z)

@rule
def ranged(game, z, alpha):
    own = range(1, 10, 3)
    assert (len(own), own[-1], own.step, [*reversed(own)], 7 in own) == (3, 7, 3, [7, 4, 1], True)
    assert isinstance(own, range) and own[1:] == range(4, 10, 3)
    for i in range(10**9):
        if i == 2000:
            break
        unused = z * z + i
    return z * np.array(own).sum() + np.array([z[0], z[1], 1])[range(3)].sum()
"""


def dense_game(size):
    """Each variable reaches every later link of a chain, so H is far larger than xi."""
    names = [f"x{i}" for i in range(size)]
    chain = {
        f"s{i}": f"tanh(s{i - 1}*x{i % size} + x{(i - 1) % size})" for i in range(1, 25 * size)
    }
    field = [f"s{25 * size - 1 - i}" for i in range(size)]
    return {"players": names, "let": {"s0": "x0", **chain}, "field": field}


def test_a_dense_hessian_is_refused_before_much_is_built(monkeypatch):
    counts, live_node_count = [], nodes.live_node_count
    monkeypatch.setattr(
        nodes, "live_node_count", lambda: counts.append(live_node_count()) or counts[-1]
    )
    assert "without H" in refusal("run", write({"game": dense_game(120), "algorithm": "cgd"}))
    assert 0 < max(counts) - min(counts) < limits.OPERATIONS.maximum / 10


@pytest.mark.parametrize("algorithm", ["endless", {"name": "inner", "count": 10**30}])
def test_a_loop_that_is_too_long_stops_at_the_limit(algorithm, monkeypatch):
    monkeypatch.setattr(limits, "OPERATIONS", limits.Limit("operations", 3000))
    config = write({"game": "market", "algorithm": algorithm})
    assert "end a loop sooner" in refusal("run", config, "--plugin", write(LOOPS, "loops.py"))


def test_a_step_within_the_limit_is_taken(monkeypatch):
    """Its 300 passes make about 11,000 nodes."""
    monkeypatch.setattr(limits, "OPERATIONS", limits.Limit("operations", 15_000))
    config = {"game": "market", "start": [1, 1], "patience": 0}
    whole = config | {"algorithm": {"name": "inner", "count": 300}, "iterations": 1}
    found = gamecli.run(whole, plugins=write(LOOPS, "loops.py"), engine="numpy")
    close(found.summary[0]["final"], iterates("market", start=[1, 1], iterations=300)[-1])


def test_a_rule_has_its_ranges_as_python_does():
    config = {"game": "market", "algorithm": ["ranged", "agd"], "start": [1, 2], "iterations": 1}
    found = gamecli.run(config, plugins=write(LOOPS, "loops.py"))
    assert found.summary[0]["final"] == [16, 28]


def test_an_unknown_question_names_the_known_ones():
    plugin = write("from gamecli import rule\n@rule\ndef h(game, z, a): return game.H(z)", "h.py")
    config = write({"game": "market", "algorithm": "h"})
    assert "hessian" in refusal("run", config, "--plugin", plugin)
