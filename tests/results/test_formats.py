"""Results that earlier releases stored open whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, cli_json, close

import gamecli


def test_a_stored_run_of_format_1_opens():
    results = gamecli.load(path := shutil.copytree(DATA / "format-1" / "run", "moved"))
    assert [r["outcome"] for r in results.summary] == ["cycle", "cycle", "converged"]
    close(results.trajectories("gd").points[0, 0], [5.5, 5.5])
    assert results.trajectories("keswani").evaluations.max() == results.summary[2]["evaluations"]
    table = pd.read_csv(Path(path, "summary.csv"))
    close(table["final_0"], [r["final"][0] for r in results.summary])
    assert np.load(Path(path, "trajectories.npz"))["points_1"].shape == (1, 101, 2)
    assert cli_json("plot", path)["figures"] == [str(Path("moved", "trajectories.png"))]


def test_a_stored_sweep_of_format_1_opens():
    results = gamecli.load(path := shutil.copytree(DATA / "format-1" / "sweep", "moved"))
    assert json.loads(Path(path, "manifest.json").read_text())["format"] == 1
    for number, cell in enumerate(results.summary):
        assert np.bincount(results.outcomes(number)["outcome"], minlength=5).tolist() == list(
            cell["counts"].values()
        )
    assert [len(results.orbits(number)) for number in range(2)] == [1, 1]
    assert len(cli_json("plot", path)["figures"]) == 2


@pytest.mark.parametrize("command", ["run", "sweep", "compare"])
def test_stored_results_of_format_2_open(command):
    """gd at rate 1/2 on sum((x - b)^2 - y^2)/2, from x = 0 and y = 1, with b from a lost file."""
    results = gamecli.load(path := shutil.copytree(DATA / "format-2" / command, "moved"))
    solution, (game,) = np.r_[np.arange(120) % 5, np.zeros(120)], results.games.values()
    close(game.evaluate(game.xi, solution), 0)
    distances = np.sqrt(840) / 2 ** np.arange(7)
    if command == "run":
        close(results.trajectories("gd").measures["distance"], [distances[:5]])
        close(results.trajectories("fbf").evaluations, [[0, 4, 8]])
        close(results.summary[0]["limit"], solution, 1e-9)
    elif command == "sweep":
        close(results.summary[0]["attractors"][0]["limit"], solution, 1e-9)
        close(results.starts(), [np.repeat([0, 1], 120)])
    else:
        close(results.curves("gd").measures["distance"], [distances])
        assert (results.summary[0]["settings"], results.summary[0]["evaluations"]) == (
            {"alpha": 0.5},
            5,
        )
    assert cli_json("plot", path)["figures"]


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_stored_results_of_format_3_open(command):
    """The logistic map at r = 4, whose exponent is log 2; and in the sweep at r = 3.2 as well."""
    results = gamecli.load(path := shutil.copytree(DATA / "format-3" / command, "moved"))
    found = [own["attractors"][0] if command == "sweep" else own for own in results.summary]
    assert found[0]["outcome"] == "chaotic"
    close(found[0]["exponents"], [np.log(2)], 0.01)
    if command == "sweep":
        assert found[1]["period"] == 2
        close(found[1]["exponents"], [np.log(4 + 2 * 3.2 - 3.2**2) / 2], 1e-3)
    assert cli_json("plot", path)["figures"]


def test_stored_sparse_data_of_format_4_opens():
    """Its loss is sum(X @ w), and X has 1, 2 and 3 in the columns 0, 7 and 39."""
    (game,) = gamecli.load(shutil.copytree(DATA / "format-4" / "run", "moved")).games.values()
    xi = game.evaluate(game.xi, [0] * 40)
    assert {i: x for i, x in enumerate(xi) if x} == {0: 1, 7: 2, 39: 3}


def test_a_raised_letter_in_a_name_of_format_1():
    path = Path(shutil.copytree(DATA / "format-1" / "run", "run"), "manifest.json")
    manifest = json.loads(path.read_text())
    manifest["config"]["game"][0] |= {"parameters": {"ai": 3}, "minmax": "aⁱ*x²*y"}
    path.write_text(json.dumps(manifest))
    (game,) = gamecli.load("run").games.values()
    close(game.evaluate(game.xi, [1, 1]), [6, -3])
