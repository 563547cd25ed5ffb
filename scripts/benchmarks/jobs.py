"""Ordinary jobs, as a researcher would write them, each timed as a whole process."""

import json
import os
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.games import Config, logistic_game, ring_game
from benchmarks.measuring import measure_gamecli, measure_python, report

_TEN_RULES = ["gd", "agd", "eg", "omd", "sga", "co", "cgd", "la", "lola", "sos"]
_QUARTIC = {"players": ["x", "y"], "minmax": "x*y + (x^4 - y^4)/4 - (x^2 - y^2)/2"}
_MATRIX_GAME = {"payoffs": {"zero_sum": {"normal": [8, 8], "seed": 1}}}
_LARGER_MATRIX_GAME = {"payoffs": {"zero_sum": {"normal": [50, 50], "seed": 3}}}
_BIMATRIX_GAME = {"payoffs": [{"normal": [4, 5], "seed": 1}, {"normal": [4, 5], "seed": 2}]}
_LORENZ = {"players": ["x", "y", "z"], "field": ["10*(x - y)", "y - x*(28 - z)", "8*z/3 - x*y"]}
_BILINEAR = {
    "players": ["x", "y"],
    "shapes": {"x": 50, "y": 50},
    "data": {"A": {"normal": [50, 50], "seed": 1}},
    "minmax": "x @ A @ y/7",
}
_FINITE_SUM = {
    "players": ["x", "y"],
    "shapes": {"x": 30, "y": 30},
    "data": {"A": {"normal": [5000, 30], "seed": 1}, "b": {"normal": 5000, "seed": 2}},
    "minmax": "mean((A @ (x + y) - b)^2)/30 + x @ x/10 - y @ y",
    "batch": {"size": 1, "of": ["A", "b"]},
}
_STRONGLY_MONOTONE = {"name": "strongly_monotone", "mu": 0.05}
_RATES = {"log": [0.003, 0.3], "count": 7}
_FROM_PYTHON = """
import sys, gamecli
for gamma in (0.1, 0.3, 1):
    gamecli.run(sys.argv[1], set={"gamma": gamma}, force=True)
"""


class Job(NamedTuple):
    """A command, or "python" for a loop of runs in a script, with its config."""

    command: str
    config: Config


JOBS = {
    "a matrix game, four rules": Job(
        "run",
        {
            "game": _MATRIX_GAME,
            "algorithm": ["gd", "eg", "omd", "mirror"],
            "alpha": 0.1,
            "measures": ["gap"],
        },
    ),
    "a bimatrix game, 20 starts": Job(
        "run",
        {
            "game": _BIMATRIX_GAME,
            "algorithm": ["mirror", "regret_matching"],
            "alpha": 0.2,
            "start": {"dirichlet": 20},
        },
    ),
    "ten rules on 24 scalars": Job("run", {"game": ring_game(24), "algorithm": _TEN_RULES}),
    "ten rules on ipd": Job(
        "run", {"game": "ipd", "algorithm": _TEN_RULES, "alpha": 0.3, "iterations": 500}
    ),
    "adam on a quartic, 50 starts": Job(
        "run", {"game": _QUARTIC, "algorithm": ["adam", "optimistic_adam"], "start": {"normal": 50}}
    ),
    "the exponents of Lorenz's flow": Job(
        "run", {"game": _LORENZ, "algorithm": "flow", "iterations": 20000, "lyapunov": True}
    ),
    "a bilinear game of 100 variables": Job(
        "run", {"game": _BILINEAR, "algorithm": ["gd", "eg", "omd", "adam"], "alpha": 0.1}
    ),
    "a measure on 30,000 rows": Job(
        "run",
        {
            "game": logistic_game(30_000),
            "algorithm": ["gd", "eg"],
            "iterations": 2000,
            "measures": ["residual"],
        },
    ),
    "a rate that falls": Job(
        "run",
        {
            "game": "forsaken",
            "algorithm": ["gd", "eg"],
            "alpha": "0.3/sqrt(k + 1)",
            "start": {"normal": 10},
        },
    ),
    "a basin map": Job(
        "sweep",
        {
            "game": _QUARTIC,
            "algorithm": ["gd", "eg", "co"],
            "alpha": 0.05,
            "start": {"grid": 200, "range": [-2, 2]},
        },
    ),
    "shares over rates": Job(
        "sweep",
        {
            "game": "f3",
            "algorithm": ["gd", "omd", "adam"],
            "start": {"normal": 50},
            "sweep": {"alpha": _RATES},
        },
    ),
    "a matrix game over rates": Job(
        "sweep",
        {
            "game": _MATRIX_GAME,
            "algorithm": ["eg", "mirror"],
            "start": {"dirichlet": 10},
            "sweep": {"alpha": _RATES},
        },
    ),
    "a tuned table": Job(
        "compare",
        {
            "game": _BILINEAR,
            "algorithm": ["eg", "omd", "past_eg", "adam"],
            "compare": {"budget": 5000, "tune": {"alpha": _RATES}},
        },
    ),
    "a table by the gap": Job(
        "compare",
        {
            "game": _MATRIX_GAME,
            "algorithm": ["eg", "mirror_prox", "regret_matching"],
            "compare": {"by": "gap", "budget": 10000, "tune": {"alpha": _RATES}},
        },
    ),
    "points, basins and traps": Job(
        "verify", {"game": _QUARTIC, "algorithm": ["gd", "eg", "omd"], "alpha": 0.05}
    ),
    "four rules on two classes": Job(
        "challenge",
        {
            "algorithm": ["gd", "eg", "omd", "past_eg"],
            "alpha": 0.3,
            "classes": [_STRONGLY_MONOTONE, "monotone"],
        },
    ),
    "a loop of runs in Python": Job(
        "python", {"game": ring_game(8), "algorithm": ["co", "sga"], "start": {"normal": 30}}
    ),
    "a table on 50 strategies": Job(
        "compare",
        {
            "game": _LARGER_MATRIX_GAME,
            "algorithm": ["eg", "mirror_prox", "omd"],
            "compare": {"by": "gap", "budget": 10000, "tune": {"alpha": _RATES}},
        },
    ),
    "many cycles of 6 scalars": Job(
        "sweep",
        {
            "game": ring_game(6),
            "algorithm": ["gd", "eg", "adam"],
            "start": {"normal": 100},
            "sweep": {"alpha": [0.01, 0.05, 0.2]},
        },
    ),
    "CFR on Leduc poker": Job(
        "run",
        {
            "game": "leduc_poker",
            "algorithm": {"name": "cfr", "average": True},
            "iterations": 10000,
            "measures": ["gap"],
            "measure_every": 10,
        },
    ),
    "variance reduction": Job(
        "compare",
        {
            "game": _FINITE_SUM,
            "algorithm": ["gd", "svrg"],
            "measure_every": 100,
            "compare": {"cost": "rows", "budget": 100_000, "tune": {"alpha": _RATES}},
        },
    ),
    "a design and its range": Job(
        "challenge",
        {
            "algorithm": "omd",
            "classes": [_STRONGLY_MONOTONE],
            "challenge": {"design": {"alpha": [0, 2], "ratio": [0, 3]}, "over": {"alpha": [0, 2]}},
        },
    ),
}


def seconds_of(job: Job, config: Path) -> float:
    """Write a job's config at this path, and return the time of one process that does the job."""
    config.write_text(json.dumps(job.config), "utf-8")
    if job.command == "python":
        return measure_python("-c", _FROM_PYTHON, config).seconds
    return measure_gamecli(job.command, config).seconds


def benchmark_jobs() -> None:
    """Report the time of each job with an empty cache of machine code, and then with a full one."""
    for name, job in JOBS.items():
        with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, GAMECLI_CACHE=folder):
            first, again = (seconds_of(job, Path(folder, "job.json")) for _ in range(2))
        report(f"{name}: {first:.1f} s at first", again, "s")
