"""One cell of a sweep, as its entry in the summary."""

import json
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gamecli.config import Cell, SweepExperiment
from gamecli.experiments.cells import evidence, spectrum
from gamecli.labels import Detail, Outcome
from gamecli.numeric import Indices
from gamecli.outcomes.attractors import Attractors
from gamecli.outcomes.equilibria import is_solution
from gamecli.outcomes.table import Outcomes, count_values, renumber
from gamecli.results.summary import leading_spectrum

# A line of fixed points gives every start an attractor of its own. Past this many, the rest of
# each outcome share one entry.
LISTED = 1000
_Z95 = 1.959963984540054


def wilson_interval(count: int, total: int) -> list[float]:
    """The 95% interval for a share. Unlike the normal one, it holds near 0 and 1."""
    centre = (count + _Z95**2 / 2) / (total + _Z95**2)
    radius = _Z95 * math.sqrt(count * (total - count) / total + _Z95**2 / 4) / (total + _Z95**2)
    return [centre - radius if count else 0.0, centre + radius if count < total else 1.0]


def entry(
    experiment: SweepExperiment, cell: Cell, outcomes: Outcomes
) -> tuple[dict[str, Any], NDArray[np.int32]]:
    """The entry, and each start's place in its list of attractors."""
    total = len(outcomes.outcome)
    tallies = count_values(outcomes.outcome, len(Outcome)).tolist()
    counts = {outcome.name: tallies[outcome] for outcome in Outcome}
    details = count_values(outcomes.detail, len(Detail)).tolist()
    attractors, listed = _attractors(experiment, cell, outcomes)
    has_intervals = experiment.starts.is_random and total
    result = {
        "game": cell.game.label,
        "algorithm": cell.label,
        "settings": cell.settings,
        "starts": total,
        "counts": counts,
        "shares": {name: n / total for name, n in counts.items()} if total else None,
        "intervals": {k: wilson_interval(n, total) for k, n in counts.items()}
        if has_intervals
        else None,
        "details": {
            detail.name: details[detail] for detail in Detail if detail and details[detail]
        },
        "attractors": attractors,
    }
    if experiment.lyapunov:
        result["unsettled"] = (
            spectrum(outcomes.examples.spectrum[0], experiment, cell)
            if len(outcomes.examples)
            else None
        )
    if experiment.scorecard:
        slowly = _solved(cell, outcomes.nearing, np.ones(len(outcomes.nearing), int))
        solved = _solved(cell, outcomes.attractors, outcomes.counts()) + slowly
        result |= {"applies": cell.update is not None, "solved": solved, "slowly": slowly}
    return result, listed


def _attractors(
    experiment: SweepExperiment, cell: Cell, outcomes: Outcomes
) -> tuple[list[dict[str, Any]], NDArray[np.int32]]:
    table, counts = outcomes.attractors, outcomes.counts()
    entries = [
        {
            "outcome": Outcome(table.outcome[i]).name,
            "count": int(counts[i]),
            **evidence(table, i, experiment, cell),
        }
        for i in range(min(len(table), LISTED))
    ]
    places = np.append(np.arange(len(table), dtype=np.int32), np.int32(-1))
    for outcome in np.unique(table.outcome[LISTED:]):
        rest = LISTED + np.flatnonzero(table.outcome[LISTED:] == outcome)
        places[rest] = len(entries)
        entries.append(
            {"outcome": Outcome(outcome).name, "count": int(counts[rest].sum())}
            | evidence(table, -1, experiment, cell)
            | {"others": len(rest)}
        )
    return entries, renumber(outcomes.attractor.copy(), places)


def _solved(cell: Cell, table: Attractors, counts: Indices) -> int:
    """How many of the runs at these attractors are at a local Nash or minimax point."""
    if not (critical := table.critical).any():
        return 0
    game = cell.game.with_parameters(cell.parameters)
    return int(counts[critical][is_solution(game, table.low[critical], table.blur[critical])].sum())


def flat(cell: dict[str, Any]) -> dict[str, Any]:
    """The entry as a row of the CSV."""
    row = {"starts": cell["starts"], **cell["counts"], "attractors": len(cell["attractors"])}
    for name in cell["counts"]:
        low, high = cell["intervals"][name] if cell["intervals"] else (None, None)
        share = cell["shares"] and cell["shares"][name]
        row |= {f"{name}_share": share, f"{name}_low": low, f"{name}_high": high}
    if "unsettled" in cell:
        row["largest_exponent"] = (leading_spectrum(cell)["exponents"] or [None])[0]
    row |= {key: cell[key] for key in ("applies", "solved", "slowly") if key in cell}
    names = {"game": cell["game"], "algorithm": cell["algorithm"]}
    settings = {
        f"sweep.{name}" if name in row or name in names else name: (
            json.dumps(value) if isinstance(value, list | dict) else value
        )
        for name, value in cell["settings"].items()
    }
    return names | settings | row
