"""Steps by hand, on both engines."""

import pytest
from helpers import (
    close,
    fate,
    iterates,
    minmax,
    run,
)


def test_first_steps_by_hand():
    close(
        iterates(minmax("x*y"), "omd", alpha=0.1, start=[1, 1], iterations=2)[1:],
        [[0.9, 1.1], [0.78, 1.18]],
    )
    close(
        iterates(minmax("x*y"), "cgd", alpha=0.2, start=[0.5, 0.5], iterations=2)[2],
        [0.258875739645, 0.628698224852],
    )
    close(iterates("tandem", "lola", alpha=0.1, start=[1, 0], iterations=1)[1], [1.04, 0.04])
    close(iterates("tandem", "la", alpha=0.1, start=[1, 0], iterations=1)[1], [1, 0])
    kinked = minmax("x*y+abs(x)-max(y,0)^2")
    close(iterates(kinked, "co", alpha=0.1, gamma=1, start=[2, 1], iterations=1)[1], [1.8, 0.8])


@pytest.mark.parametrize("engine", ["numpy", "numba"])
@pytest.mark.parametrize("players", [["x", "y"], [["x", "z"], "y"]])
def test_a_singular_solve_fails_that_run_alone(engine, players):
    game = {"players": players, "losses": ["x*y", "x*y"]}
    runs = run(
        game,
        ["cgd", {"name": "cgd", "alpha": 0.5}],
        alpha=1,
        iterations=3,
        patience=0,
        engine=engine,
    ).summary
    assert [(r["cause"], r["steps"]) for r in runs] == [("a singular linear system", 0), (None, 3)]


@pytest.mark.parametrize("engine", ["numpy", "numba"])
def test_constant_derivatives_in_a_batch(engine):
    for game, name in ((minmax("x*y"), "co"), (minmax("x + y"), "omd")):
        results = run(game, name, start={"normal": 20}, iterations=3, engine=engine)
        assert (
            results.summary[7]["final"]
            == fate(game, name, start=results.starts()[7], iterations=3)["final"]
        )
