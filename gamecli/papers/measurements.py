"""Numbers measured from runs of a bundled config, for the claims that report experiments."""

import functools
import json
from typing import Any, NamedTuple

import numpy as np

from gamecli.bundled import bundled_configs
from gamecli.config import load
from gamecli.documents import Entry
from gamecli.experiments.run import cell_task
from gamecli.outcomes.labels import Outcome
from gamecli.programs.nodes import Node, lift
from gamecli.progress import UNWATCHED
from gamecli.results import wording

# A random result is judged as a distribution over this many streams, never by one of them.
STREAMS = 100


class Measurements(NamedTuple):
    numbers: dict[str, Node]
    description: str


def measure(entry: Entry) -> Measurements:
    """`entry` names a `config`, one `algorithm`, and perhaps another `start`."""
    return _measure(json.dumps(entry.plain()))


@functools.cache
def _measure(request: str) -> Measurements:
    changes = json.loads(request)
    name, label = bundled_configs()[changes.pop("config")], changes.pop("algorithm")
    own = [entry for entry in load(name, "run").resolved["algorithm"] if entry["label"] == label]
    experiment = load(name, "run", changes | ({"algorithm": own} if own else {"algorithm": label}))
    cell = experiment.cells[0]
    is_random = bool(cell.update and cell.update.is_random)
    if is_random:
        starts = experiment.resolved["start"] * STREAMS
        experiment = load(name, "run", {"algorithm": own, "start": starts})
    engine: Any = "numba" if is_random else "numpy"
    runs, arrays = cell_task(experiment, cell, engine)(UNWATCHED)

    starts, finals = (np.array([run[key] for run in runs]) for key in ("start", "final"))
    ends = np.array([run["limit"] or run["final"] for run in runs])
    columns = {
        "final_x": finals[:, 0],
        "final_y": finals[:, 1],
        "distance": abs(ends).max(axis=1),  # of the limit from the origin
        "moved": abs(finals - starts).max(axis=1),
        "nearest": np.nanmin(abs(arrays["points"]).max(axis=2), axis=1),
        "evaluations": [run["evaluations"] for run in runs],
        "proposals": [run.get("proposals", 0) for run in runs],
    }
    numbers = {o.name: np.mean([run["outcome"] == o.name for run in runs]) for o in Outcome}
    numbers["growing"] = np.mean([run["trend"] == "growing" for run in runs])
    for key, values in columns.items():
        least, middle, most = np.quantile(values, [0, 0.5, 1], method="nearest")
        numbers |= {key: middle, f"least_{key}": least, f"most_{key}": most}
    return Measurements({key: lift(value) for key, value in numbers.items()}, _describe(runs))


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
