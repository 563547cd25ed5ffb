"""Numbers measured from runs of a bundled config, for the claims that report experiments."""

import functools
import json
from typing import Any, NamedTuple

import numpy as np

from gamecli.bundled import bundled_configs
from gamecli.commands import Command
from gamecli.config import load
from gamecli.documents import Entry
from gamecli.engine import EngineName
from gamecli.experiments.run import cell_task
from gamecli.games import Game
from gamecli.labels import Outcome
from gamecli.numeric import Floats
from gamecli.programs.ir.nodes import Node, lift
from gamecli.progress import UNWATCHED
from gamecli.results.summary import with_lists
from gamecli.results.text import wording

# A random result is judged as a distribution over this many streams, never by one of them.
STREAMS = 100
_QUANTILES = {"least_": 0, "low_": 0.05, "": 0.5, "high_": 0.95, "most_": 1}


class Measurements(NamedTuple):
    numbers: dict[str, Node]
    description: str
    game: Game


def measure(entry: Entry) -> Measurements:
    """`entry` names a `config`, one `algorithm`, perhaps another `start`, and a `target` point."""
    return _measure(json.dumps(entry.plain()))


@functools.cache
def _measure(request: str) -> Measurements:
    changes = json.loads(request)
    name, label = bundled_configs()[changes.pop("config")], changes.pop("algorithm")
    target = np.array(changes.pop("target", [0, 0]), float)
    own = [
        entry for entry in load(name, Command.RUN).resolved["algorithm"] if entry["label"] == label
    ]
    experiment = load(
        name, Command.RUN, changes | ({"algorithm": own} if own else {"algorithm": label})
    )
    cell = experiment.cells[0]
    is_random = bool(cell.update and cell.update.is_random)
    if is_random:
        starts = experiment.resolved["start"] * STREAMS
        experiment = load(name, Command.RUN, {"algorithm": own, "start": starts})
    engine: Any = EngineName.NUMBA if is_random else EngineName.NUMPY
    runs, arrays = cell_task(experiment, cell, engine).work(UNWATCHED)
    runs = [with_lists(run) for run in runs]

    starts, finals = (np.array([run[key] for run in runs]) for key in ("start", "final"))
    ends = np.array([run["limit"] or run["final"] for run in runs])
    columns = {
        "final_x": finals[:, 0],
        "final_y": finals[:, 1],
        "distance": abs(ends - target).max(axis=1),  # of the limit
        "turns": [
            _turns(run, path - target) for run, path in zip(runs, arrays["points"], strict=True)
        ],
        "moved": abs(finals - starts).max(axis=1),
        "nearest": np.nanmin(abs(arrays["points"]).max(axis=2), axis=1),
        "evaluations": [run["evaluations"] for run in runs],
        "proposals": [run.get("proposals", 0) for run in runs],
    }
    numbers = {o.name: np.mean([run["outcome"] == o.name for run in runs]) for o in Outcome}
    numbers["growing"] = np.mean([run["trend"] == "growing" for run in runs])
    for key, values in columns.items():
        quantiles = np.quantile(values, [*_QUANTILES.values()], method="nearest")
        numbers |= {
            prefix + key: value for prefix, value in zip(_QUANTILES, quantiles, strict=True)
        }
        numbers[f"mean_{key}"] = np.mean(np.clip(values, -1e300, 1e300))
    exactly = {key: lift(value) for key, value in numbers.items()}
    return Measurements(exactly, _describe(runs), cell.game)


def _turns(run: dict[str, Any], path: Floats) -> float:
    """How often a cycle's last lap winds round the origin."""
    lap = path[-1 - round(run["period"] or 0) :]
    angles = np.unwrap(np.arctan2(*np.nan_to_num(lap).T))
    return float(abs(angles[-1] - angles[0]) / (2 * np.pi))


def _describe(runs: list[dict[str, Any]]) -> str:
    if len(runs) == 1:
        final = wording.point(runs[0]["final"], 7)
        return f"{wording.fate(runs[0])}; {final} at step {runs[0]['steps']}"
    text = f"of {len(runs)} random streams, {wording.fates(runs)}"
    if stopped := [[*r["limit"], r["evaluations"], r["proposals"]] for r in runs if r["limit"]]:
        low, high = np.quantile(stopped, [0.05, 0.95], axis=0, method="nearest")
        parts = zip(("x", "y", "steps", "proposals"), low, high, strict=True)
        spans = (f"{name} {a:.4g}" + f" to {b:.4g}" * bool(a != b) for name, a, b in parts)
        return f"{text}; from 5% to 95%, {', '.join(spans)}"
    typical = np.quantile([run["final"] for run in runs], 0.5, axis=0, method="nearest")
    return f"{text}; the median run ends at {wording.point(typical.tolist(), 4)}"
