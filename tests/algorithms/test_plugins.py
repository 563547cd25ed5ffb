import importlib
import os
import sys
from pathlib import Path

import pytest
from helpers import cli_json, close, process, refusal, write

import gamecli

HEAD = "import numpy as np\nfrom gamecli import *\n\n@rule\n"
OPTIMIST = """def mine(game, z, alpha, memory, *, weight=1, repeats=1):
    for _ in range(repeats):
        xi = game.xi(z)
        z = z - alpha * (xi + weight * (xi - memory.recall("last", first=xi)))
        memory.keep("last", xi)
    return z
"""


def arguments(body, command="run"):
    plugin = write(HEAD + body, "rule.py")
    return (
        command,
        "gupta-f2",
        "--plugin",
        plugin,
        "--set",
        "algorithm=[mine, omd]",
        "--set",
        "iterations=20",
    )


@pytest.mark.parametrize("engine", ["numpy", "numba"])
def test_a_plugin_with_memory_matches_the_built_in_rule(engine):
    mine, omd = cli_json(*arguments(OPTIMIST), "--engine", engine, "--no-figures")["runs"]
    close(mine["final"], omd["final"])
    assert (mine["outcome"], mine["evaluations"]) == (omd["outcome"], 20)


def test_its_options_sweep_and_it_has_stability():
    cells = cli_json(
        *arguments(OPTIMIST, "sweep"), "--set", "sweep.weight=[0.5, 30]", "--set", "patience=5000"
    )["cells"]
    assert [cell["counts"]["converged"] for cell in cells] == [1, 0, 1, 1]
    (game,) = cli_json(*arguments(OPTIMIST, "verify"), "--set", "weight=30")["games"]
    assert game["critical_points"][0]["stable"] == {"mine": False, "omd": True}


def test_an_edit_is_never_stale_and_plot_needs_no_plugin():
    results = [
        cli_json(
            *arguments(f"def mine(game, z, alpha):\n    return z - {factor} * alpha\n"),
            "--no-figures",
        )
        for factor in (1, 2)
    ]
    close([result["runs"][0]["final"][0] for result in results], [4.5, 3.5])
    assert cli_json("plot", results[0]["directory"])["figures"]


def test_an_edit_to_what_a_plugin_reads_is_never_stale():
    body = "def mine(game, z, alpha):\n    return z - float(np.loadtxt('step.txt'))\n"
    for step in (0.1, 0.2):
        write(str(step), "step.txt")
        close(cli_json(*arguments(body), "--no-figures")["runs"][0]["final"][0], 5.5 - 20 * step)


def test_entrywise_conditions():
    step = "where((game.xi(z) > 0) & (z != 7), alpha, -alpha)"
    body = f"def mine(game, z, alpha):\n    return z - {step}\n"
    close(
        cli_json(*arguments(body), "--set", "iterations=1", "--no-figures")["runs"][0]["final"],
        [5.45, 5.55],
    )


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("return z if norm(z) > 1 else -z", "write where(condition, a, b)"),
        ("return z * min(1, z[0])", "minimum(a, b)"),
        ("return np.maximum(z, 0)", "maximum(a, b)"),
        ("return np.sqrt(z)", "from gamecli"),
        ("return np.linalg.solve(game.hessian(z), z)", "from gamecli"),
        ("return z * __import__('math').exp(z[0])", "not from math"),
        ("return z[:1]", "2 entries"),
        ("z = z - alpha", "must return"),
        ("return zz", "NameError"),
        ("return (z", "SyntaxError"),
    ],
)
def test_rules_that_cannot_be_traced(line, words):
    message = refusal(*arguments(f"def mine(game, z, alpha):\n    {line}\n"))
    assert "rule.py" in message
    assert words in message


def test_bad_plugin_files():
    assert "rename yours" in refusal(*arguments("def gd(game, z, alpha):\n    return z\n"))
    assert "no rule" in refusal("list", "--plugin", write("x = 1", "empty.py"))
    assert "no such plugin" in refusal("list", "--plugin", "absent.py")
    assert "--plugin" in refusal("run", "gupta-f2", "--set", "algorithm=mine")


def run_plugin(body, game="quadratic", **config):
    config = {"game": game, "algorithm": "mine", "start": [1, 1], "alpha": 0.25, **config}
    return gamecli.run(config, plugins=write(HEAD + body, "rule.py"))


@pytest.mark.parametrize(
    "draw",
    [
        "np.random.randn(2)",
        "np.random.default_rng().normal()",
        "(np.random.rand() < 0.5)",
        "__import__('random').choice([0, 1])",
    ],
)
def test_a_draw_that_would_be_frozen_is_refused(draw):
    body = f"def mine(game, z, alpha):\n    return z - alpha * (game.xi(z) + {draw})\n"
    assert "game.normal" in refusal(*arguments(body))


@pytest.mark.parametrize("size", [2, 6])
def test_the_norm_of_a_matrix_is_a_number(size):
    game = {"players": [[f"x{i}" for i in range(size)]], "field": [f"2*x{i}" for i in range(size)]}
    body = "def mine(game, z, alpha):\n    return 0 * z + norm(game.hessian(z))\n"
    (summary,) = run_plugin(body, game, start=[1] * size, iterations=1).summary
    close(summary["final"], [2 * size**0.5] * size)


@pytest.mark.parametrize("place", ["import shrink\n{}", "{}"])
def test_a_helper_beside_a_plugin_is_read_anew(place, monkeypatch):
    Path("lab").mkdir()
    body = "def mine(game, z, alpha):\n    import shrink\n    return z / shrink.BY\n"
    plugin = write(place.format(HEAD) + body, "lab/rule.py")
    config = {"game": "f1", "algorithm": "mine", "start": [8, 8], "iterations": 1}
    for by in (2, 4):
        os.utime(write(f"BY = {by}\n", "lab/shrink.py"), (0, 0))  # as cached bytecode expects
        assert gamecli.run(config, plugins=plugin).summary[0]["final"] == [8 / by] * 2
        monkeypatch.syspath_prepend("lab")
        monkeypatch.setitem(sys.modules, "shrink", importlib.import_module("shrink"))
    assert sys.modules.pop("shrink").BY == 2
    assert process("run", write(config), "--plugin", plugin, "--no-figures").returncode == 0


def test_a_rule_may_stop():
    body = """def mine(game, z, alpha):
    game.stop(norm(game.xi(z)) < 0.1)
    return z - alpha * game.xi(z)
"""
    (summary,) = run_plugin(body).summary
    assert (summary["outcome"], summary["steps"]) == ("converged", 5)
    assert summary["limit"] == summary["final"] == [1 / 32] * 2
    config = {"game": "quadratic", "algorithm": "mine", "start": {"normal": 2000}}
    assert gamecli.sweep(config, plugins="rule.py").summary[0]["counts"]["converged"] == 2000


def test_a_rule_may_reject_a_path():
    body = """def mine(game, z, alpha, memory):
    best, rate = memory.recall("best", first=z), memory.recall("rate", first=8 * alpha)
    is_better = norm(z) <= norm(best)
    game.accept(is_better)
    game.reject(~is_better)
    best = memory.keep("best", where(is_better, z, best))
    return best - memory.keep("rate", where(is_better, rate, rate / 4)) * game.xi(best) / 2
"""
    results = run_plugin(body, alpha=0.5, iterations=3)
    close(results.trajectories().points[0, :, 0], [1, 0, 0])
    assert (results.summary[0]["steps"], results.summary[0]["evaluations"]) == (2, 3)
