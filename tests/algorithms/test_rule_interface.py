"""What rules may compute with, on both levels, and rules that are defined in a notebook."""

import base64
import math
import tempfile
from pathlib import Path

import numpy as np
import pytest
from helpers import close, fate, iterates, minmax, run, sweep
from jupyter_client.manager import start_new_kernel

import gamecli
from gamecli import clip, grad, join, norm
from gamecli.figures.parts.style import line_styles

A = np.array([[2, -1, 0.5], [0.25, 3, 1], [1, 0, -4]])
LINEAR = {"players": ["x"], "shapes": {"x": 3}, "data": {"A": A}, "field": ["A @ x"]}
START = np.array([1.0, -2, 3])


def results_of(rule, engine="numpy", **more):
    config = {
        "game": LINEAR,
        "algorithm": rule.__name__,
        "iterations": 1,
        "patience": 0,
        "start": START,
    }
    return gamecli.run(config | more, plugins=[rule], out=tempfile.mkdtemp(dir="."), engine=engine)


def halving(game, z, alpha):
    def attempt(w):
        return norm(game.xi(w)) < 1, w / 2, w

    return game.loop(attempt, first=z, most=9)


@pytest.mark.parametrize("engine", ["numpy", "numba"])
def test_a_loop_counts_its_passes_and_fails_alone(level, engine):
    starts = [START * 2.0**n for n in range(-6, 9)]
    rows = results_of(halving, engine, start=starts).summary
    for start, row in zip(starts, rows, strict=True):
        passes = 1 + max(0, math.ceil(math.log2(np.linalg.norm(A @ start))))
        if passes > 9:
            assert (row["outcome"], row["cause"]) == (
                "failed",
                "a search or a solve that did not settle",
            )
        else:
            assert (row["evaluations"], row["final"]) == (passes, list(start / 2 ** (passes - 1)))


def test_a_loop_inside_a_loop(level):
    def nested(game, z, alpha):
        def attempt(state):
            count, w = state
            return count == 1, (count + 1, 4 * (w := halving(game, w, alpha))), w

        return game.loop(attempt, first=(0, z))

    (row,) = results_of(nested).summary
    assert (row["final"], row["evaluations"]) == (list(START / 16), 5 + 3)


def test_norms_extremes_and_clip(level):
    def summaries(game, z, alpha):
        H = game.hessian(z)
        orders = norm(H, 2) + 10 * norm(H, 1) + 100 * norm(H, math.inf) + norm(z, 1)
        return join(orders, z.max() + 10 * z.min() + H.max(), clip(z, -1, 2).sum())

    expected = [np.linalg.norm(A, 2) + 55 + 500 + 6, 3 - 20 + 3, 2]
    close(results_of(summaries).summary[0]["final"], expected)
    turn = {"game": LINEAR | {"data": {"A": [[0, 2, 0], [-2, 0, 0], [0, 0, 2]]}}}
    close(results_of(summaries, **turn).summary[0]["final"][0], 2 + 20 + 200 + 6)


def test_remainders_of_k_and_options_in_k():
    def counting(game, z, alpha, *, weight=1.0):
        return join(game.k % 49, game.k // 49, weight)

    entry = {"name": "counting", "weight": "1/(k + 1)"}
    points = results_of(counting, algorithm=entry, iterations=200).trajectories().points[0, 1:]
    k = np.arange(200)
    close(points, np.c_[k % 49, k // 49, 1 / (k + 1)])


def test_grad_through_the_game_and_of_itself(level):
    def gradients(game, z, alpha):
        second = grad(lambda t: t * grad(lambda s: (s + t) ** 3)(t))(z[0])  # of 12 t^3
        return grad(lambda w: game.xi(w) @ z + game.xi(w) @ game.xi(w) / 2)(z) + second

    (row,) = results_of(gradients).summary
    close(row["final"], A.T @ (START + A @ START) + 36)
    assert row["evaluations"] == 1


def leaking(game, z, alpha):
    seen = []
    game.loop(lambda w: (seen.append(w) or norm(w) < 1, w / 2, w), z)
    return seen[0]


def through(game, z, alpha):
    return grad(lambda w: halving(game, w, alpha).sum())(z)


def changing(game, z, alpha):
    def attempt(count):
        z[:] /= 2
        return count == 3, count + 1, count

    return z * game.loop(attempt, 0)


def masking(game, z, alpha):
    z[z > 0] = 0
    return z


def shapeless(game, z, alpha):
    return game.loop(lambda w: (norm(w) < 1, w[0], w), z)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (leaking, "from inside a loop"),
        (through, "through a loop"),
        (changing, "an array from outside"),
        (masking, "write where"),
        (shapeless, "shaped like the first"),
    ],
)
def test_what_a_rule_may_not_do(rule, words):
    with pytest.raises(gamecli.InputError, match=words):
        results_of(rule)


def test_a_labelled_rate_is_a_measure():
    rules = [{"name": "fbf", "line_search": True}, "gd"]
    results = run(minmax("3*x*y"), rules, alpha=1, iterations=3, patience=0, measures="rate")
    np.testing.assert_array_equal(
        results.trajectories().measures["rate"], [[np.nan, 0.25, 0.25, 0.25]]
    )
    assert [row["measures"]["rate"]["final"] for row in results.summary] == [0.25, None]
    close(results.trajectories().evaluations, [[0, 4, 8, 12]])


def test_nothing_is_proved_of_a_loop():
    found = gamecli.verify({"game": minmax("x^2 - y^2"), "algorithm": ["gd", "proximal_point"]})
    assert found["games"][0]["critical_points"][0]["stable"] == {"gd": True, "proximal_point": None}


def test_proximal_point_by_its_closed_form_and_where_it_has_no_solution(level):
    close(
        iterates(LINEAR, "proximal_point", alpha=2, iterations=1, start=START)[1],
        np.linalg.solve(np.eye(3) + 2 * A, START),
    )
    found = fate({"players": ["x"], "field": ["x^2 + 3"]}, "proximal_point", alpha=1, start=[0.3])
    assert found["outcome"] == "failed"


@pytest.mark.parametrize(("name", "alpha"), [("eag", 0.125), ("feg", 0.9)])
def test_anchored_residuals_fall_as_one_over_k(name, alpha):
    found = fate(minmax("x*y"), name, alpha=alpha, iterations=4000, patience=0, measures="residual")
    assert found["measures"]["residual"]["rate"] == {
        "kind": "power",
        "value": pytest.approx(-1, abs=0.02),
    }


def test_a_linear_rate_is_the_spectral_radius():
    H = np.array([[1, 2, 0], [-2, 0.5, 1], [0, -1, 0.3]])
    found = fate(
        LINEAR | {"data": {"A": H}}, alpha=0.1, iterations=600, patience=0, measures="residual"
    )
    radius = abs(np.linalg.eigvals(np.eye(3) - 0.1 * H)).max()
    assert found["measures"]["residual"]["rate"] == {
        "kind": "linear",
        "value": pytest.approx(radius, abs=3e-4),
    }


@pytest.mark.parametrize(
    ("game", "algorithm", "slowly"),
    [
        (minmax("x*y"), "feg", 4),
        (minmax("x @ y", shapes={"x": 20, "y": 20}), "eag", 4),
        (minmax("x*y"), "agd", 0),  # it keeps its distance
        (minmax("exp(-x) - y^2"), "gd", 0),  # there is no critical point
        (
            minmax("x*y - x^2/9 + y^2/9"),
            {"name": "feg", "rho": 0.2},
            0,
        ),  # it nears one that is no solution
    ],
)
def test_a_scorecard_credits_slow_convergence(game, algorithm, slowly):
    config = {"alpha": 0.5, "iterations": 100, "start": {"normal": 4}, "scorecard": True}
    (cell,) = sweep(game, algorithm, **config).summary
    assert (cell["solved"], cell["slowly"], cell["counts"]["converged"]) == (slowly, slowly, 0)


def test_a_plugin_may_take_a_name_unless_it_is_a_papers():
    def eag(game, z, alpha):
        return 2 * z

    with pytest.warns(UserWarning, match="takes the place"):
        close(results_of(eag).summary[0]["final"], 2 * START)
    eag.__name__ = "gd"
    with pytest.raises(gamecli.InputError, match="rename yours"):
        results_of(eag)


def test_plugins_get_colours_of_their_own():
    styles = line_styles({name: name for name in ("mine", "omd", "other", "feg", "gd")})
    colours = [style["color"] for style in styles.values()]
    assert len(set(colours)) == 5
    assert not any(colour[1:3] == colour[3:5] == colour[5:] for colour in colours)


def test_large_arrays_from_python_are_stored_as_data():
    def solved(b):
        game = {"players": ["x"], "shapes": {"x": 500}, "data": {"b": b}, "field": ["x - b"]}
        return gamecli.run(
            {
                "game": game,
                "algorithm": "gd",
                "alpha": 1,
                "iterations": 1,
                "start": {"at": {"x": 0}},
            }
        )

    first, second = solved(np.arange(500)), solved(np.arange(500) + 1)
    close(second.summary[0]["final"], np.arange(500) + 1)
    assert first.directory != second.directory
    assert Path(first.directory, "manifest.json").stat().st_size < 3000
    with pytest.raises(gamecli.InputError, match=r"game.data.b: the entry \[1\] is missing"):
        solved(np.array([1, np.nan]))


CELL = """
@gamecli.rule
def mine(game, z, alpha):
    return z * {}
config = dict(game="bilinear", algorithm="mine", start=np.ones(2), iterations=2, patience=0)
(results := gamecli.run(config, plugins=[mine]))
"""


def test_in_a_real_kernel():
    manager, client = start_new_kernel(cwd=str(Path.cwd()))

    def shown(code):
        outputs = []
        reply = client.execute_interactive(code, timeout=120, output_hook=outputs.append)
        assert reply["content"]["status"] == "ok", reply["content"]
        return next(
            (m["content"]["data"] for m in outputs if m["msg_type"] == "execute_result"), None
        )

    try:
        shown("import gamecli, numpy as np")
        assert "(0.25, 0.25)" in shown(CELL.format(0.5))["text/html"]
        assert "(9, 9)" in shown(CELL.format(3))["text/html"]
        assert (
            base64.b64decode(shown("(figure := gamecli.figure(results))")["image/png"])[1:4]
            == b"PNG"
        )
        shown("figure.savefig('mine.pdf')")
        assert (
            "<td>gd</td>" in shown("gamecli.compare(config, set={'algorithm': 'gd'})")["text/html"]
        )
        assert "<td>no</td>" in shown("gamecli.verify(config, plugins=mine, budget=2)")["text/html"]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert b"/Type3" not in (pdf := Path("mine.pdf").read_bytes())
    assert b"/FontFile2" in pdf
