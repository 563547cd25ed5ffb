"""Results as a table of text, for terminals and notebooks."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from gamecli.commands import Command
from gamecli.labels import CAUSES, TRENDS, Detail
from gamecli.results.summary import Row
from gamecli.results.text import tables, wording

_MOST_CELLS = 100
_RUNS_LISTED_SINGLY = 5


class Listed(Protocol):
    """What a listing reads of some results."""

    @property
    def command(self) -> Command: ...
    @property
    def config(self) -> dict[str, Any]: ...
    @property
    def rows(self) -> list[Row]: ...
    @property
    def axes(self) -> dict[str, list[Any]]: ...
    @property
    def pairs(self) -> dict[tuple[str, str], list[int]]: ...


def listing(results: Listed) -> tuple[list[list[str]], str]:
    """The rows, from the header on, and a note to go under them."""
    if results.command == Command.COMPARE:
        return tables.comparison(results.rows, results.config["compare"])
    if results.command == Command.RUN:
        header = ["game", "algorithm", "start", "runs", "outcome", "evidence", "steps", "final"]
        return [header, *_run_rows(results)], ""
    if results.config["scorecard"]:
        note = "solved: at or nearing a local Nash or minimax point; elsewhere: rests at another"
        names = wording.scores_shown(results.rows)
        return [["game", "algorithm", *names], *_score_rows(results, names)], note
    header = [
        "game",
        "algorithm",
        "settings",
        "outcome",
        "count",
        "share",
        "95% interval",
        "evidence",
    ]
    digits = wording.digits_for(results.axes)
    rows = (row for cell in results.rows[:_MOST_CELLS] for row in _cell_rows(cell, digits))
    more = len(results.rows) - _MOST_CELLS
    return [header, *rows], f"... and {more} more cells in summary.csv" * (more > 0)


def _listed(attractors: int) -> int:
    """All of a few attractors, but of a continuum just an example."""
    return attractors if attractors <= 8 else 1


def _evidence(found: dict[str, Any], scale: float) -> str:
    """For a run, or for a sweep's attractor."""
    return "; ".join(filter(None, [_of_fate(found, scale), wording.exponents(found)]))


def _of_fate(found: dict[str, Any], scale: float) -> str:
    if found.get("others"):
        return f"{found['others']} other attractors"
    if found["limit"] is not None:
        scale = min(1, max(scale, np.abs(found["limit"]).max()))
        place = wording.point(found["limit"], scale=scale)
        return f"at {place}, {'a' if found['critical'] else 'not a'} critical point"
    if found.get("saddles"):
        saddles = np.array(found["saddles"])
        saddles[abs(saddles) < 1e-3 * min(1, abs(saddles).max())] = 0
        places = [wording.point(saddle, 3) for saddle in saddles[:3]] + ["..."] * (len(saddles) > 3)
        return f"{len(saddles)} saddle{'s' if len(saddles) > 1 else ''}: {' > '.join(places)}"
    if found["extent"] and not found["period"]:
        return f"{max(b - a for a, b in found['extent']):.3g} across"
    if found["period"]:
        return f"period {found['period']:.6g}, {max(b - a for a, b in found['extent']):.3g} across"
    if found["trend"]:
        return "no trend shown" if found["trend"] == "neither" else str(found["trend"])
    return ": ".join(filter(None, [f"at step {found['decided_at']}", found["cause"]]))


def _run_rows(results: Listed) -> Iterator[list[str]]:
    for (game, algorithm), numbers in results.pairs.items():
        runs = [results.rows[i] for i in numbers]
        scale = max(np.abs(run["start"]).max() for run in runs)
        if len(runs) <= _RUNS_LISTED_SINGLY:
            for run in runs:
                start = wording.point(run["start"], 4) * (len(runs) > 1)
                ending = [str(run["steps"]), wording.point(run["final"], 7)]
                yield [game, algorithm, start, "", run["outcome"], _evidence(run, scale), *ending]
            continue
        listed = _listed(len({run["attractor"] for run in runs}))
        groups: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
        for run in runs:
            attractor = min(run["attractor"] or 0, listed)
            groups.setdefault((run["outcome"], attractor, run["trend"], run["cause"]), []).append(
                run
            )
        for (outcome, attractor, _, cause), alike in sorted(groups.items(), key=lambda g: g[0][:2]):
            if attractor == listed:
                evidence = f"{len({run['attractor'] for run in alike})} other attractors"
            else:
                evidence = (
                    (cause or "")
                    if outcome in ("diverged", "failed")
                    else _evidence(alike[0], scale)
                )
            yield [game, algorithm, "", str(len(alike)), outcome, evidence, "", ""]


def _cell_rows(cell: dict[str, Any], digits: dict[str, int]) -> Iterator[list[str]]:
    names = [cell["game"], cell["algorithm"], wording.settings(cell["settings"], digits)]
    for outcome, count in cell["counts"].items():
        if not count:
            continue
        interval = (
            " to ".join(map(wording.share, cell["intervals"][outcome])) if cell["intervals"] else ""
        )
        own = [a for a in cell["attractors"] if a["outcome"] == outcome]
        notes = [
            _evidence(a, 1) + f" ({a['count']})" * (len(own) > 1) for a in own[: _listed(len(own))]
        ]
        if rest := own[_listed(len(own)) :]:
            notes.append(f"{sum(a.get('others', 1) for a in rest)} other attractors")
        for name, number in cell["details"].items():
            if (Detail[name] in TRENDS, outcome) in ((True, "undecided"), (False, "failed")):
                notes.append(f"{CAUSES.get(Detail[name], name)} ({number})")
        share = wording.share(cell["shares"][outcome])
        yield [*names, outcome, str(count), share, interval, notes[0] if notes else ""]
        yield from ([""] * 7 + [note] for note in notes[1:])
        names = [""] * 3


def _score_rows(results: Listed, names: list[str]) -> Iterator[list[str]]:
    for (game, algorithm), numbers in results.pairs.items():
        scores = wording.scores([results.rows[i] for i in numbers])
        shown = (
            [wording.share(s) if s else "-" for s in map(scores.get, names)]
            if scores
            else ["n/a"] * len(names)
        )
        yield [game, algorithm, *shown]
