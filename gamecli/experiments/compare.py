"""`compare`: tune each algorithm on some seeds, and report its best setting on others."""

import hashlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from gamecli.config import Cell, CompareExperiment
from gamecli.config.entries.comparison import Comparison
from gamecli.errors import notice
from gamecli.experiments.cells import dynamics_for, starts_in
from gamecli.experiments.dispatch.backends import Backend, Task
from gamecli.experiments.dispatch.resuming import compute_missing
from gamecli.experiments.trials import Trials
from gamecli.numeric import Floats, Indices
from gamecli.outcomes.rates import rate_of
from gamecli.programs.ir.draws import streams
from gamecli.progress import Monitor, Progress
from gamecli.results.folders.files import write_arrays
from gamecli.results.folders.folder import Folder
from gamecli.results.summary import Row, Summary
from gamecli.results.text import tables, wording

_Runs: TypeAlias = dict[str, Floats]  # what `Trials` keeps, for all the runs of one cell

_MARKS = 500  # evenly spaced, and as many again for a log axis
_SCALAR_LANES, _ARRAY_LANES, _MOST_NUMBERS = 256, 32, 2**21  # in one chunk


@dataclass(frozen=True)
class _Job:
    experiment: CompareExperiment
    folder: Folder
    backend: Backend
    monitor: Monitor

    @property
    def comparison(self) -> Comparison:
        return self.experiment.comparison

    @property
    def signs(self) -> Floats:
        return np.array([-1.0 if m.best == "max" else 1.0 for m in self.experiment.measures])

    def runs(self, cells: list[Cell], seeds: range, marks: Floats) -> list[_Runs]:
        """Cells that share a step go through it together."""
        groups = [
            list(own) for _, own in itertools.groupby(cells, lambda c: (c.update, c.iterations))
        ]
        stored: list[list[Path]] = [[] for _ in groups]

        def tasks() -> Iterator[tuple[Path, Task]]:
            for number, group in enumerate(groups):
                for i, trials in enumerate(self._trials(group, seeds, marks)):
                    key = (
                        trials.engine,
                        group[0].game.label,
                        group[0].label,
                        number,
                        i,
                        seeds,
                        len(marks),
                    )
                    name = hashlib.sha256(
                        repr(key).encode() + trials.constants.tobytes() + trials.starts.tobytes()
                    )
                    stored[number].append(path := self.folder.chunk(name.hexdigest()[:24]))
                    yield path, Task(trials, len(trials.starts))

        compute_missing(tasks(), write_arrays, self.backend, self.monitor)
        found: list[_Runs] = []
        for group, paths in zip(groups, stored, strict=True):
            parts = [dict(np.load(path)) for path in paths]
            cut = {
                name: np.split(np.concatenate([p[name] for p in parts]), len(group))
                for name in parts[0]
            }
            found += [{name: own[i] for name, own in cut.items()} for i in range(len(group))]
        return found

    def _trials(self, cells: list[Cell], seeds: range, marks: Floats) -> Iterator[Trials]:
        experiment, game, dynamics = self.experiment, cells[0].game, dynamics_for(cells[0])
        starts = np.vstack([experiment.starts.all(game, seed) for seed in seeds])
        own = np.concatenate(
            [streams(seed, np.arange(len(starts) // len(seeds))) for seed in seeds]
        )
        constants = np.array([cell.constants for cell in cells])
        lanes = min(
            _ARRAY_LANES if dynamics.step.has_arrays else _SCALAR_LANES,
            _MOST_NUMBERS // dynamics.layout.changing + 1,
        )
        total = len(cells) * len(starts)
        for some in np.array_split(np.arange(total), math.ceil(total / lanes)):
            cell, run = np.divmod(some, len(starts))
            yield Trials(
                dynamics=dynamics,
                engine=self.folder.manifest["engine"],
                measures=experiment.measure_programs[game],
                signs=self.signs,
                target=self.comparison.target,
                steps=cells[0].iterations,
                marks=marks,
                starts=starts[run],
                constants=constants[cell],
                streams=own[run],
            )

    def score(self, runs: _Runs) -> tuple[float, float]:
        """The median evaluations to the target, then the median last value. Lower is better."""
        last = runs["measures"][:, -1, 0] * self.signs[0]
        return _median(runs["reached"][:, 0]), _median(np.where(np.isnan(last), np.inf, last))

    def edges(self, cell: Cell) -> dict[str, Any]:
        """Its settings that are at an end of their axes."""
        return {n: v for n, v in cell.settings.items() if _is_end(v, self.comparison.tune[n])}

    def best(self, cells: list[Cell], tried: dict[int, _Runs]) -> Cell:
        """Of equals, one inside the axes, since widening them would then gain nothing."""
        if not cells[1:]:
            return cells[0]
        scores = [self.score(tried[id(cell)]) for cell in cells]
        least = min(scores)
        equals = [cell for cell, score in zip(cells, scores, strict=True) if score == least]
        is_finite = math.isfinite(min(least))
        return min(equals, key=lambda cell: len(self.edges(cell)) * is_finite)

    def scored(self, cell: Cell, runs: _Runs) -> Row:
        evaluations, last = self.score(runs)
        return {
            "game": cell.game.label,
            "algorithm": cell.label,
            "settings": cell.settings,
            "evaluations": _number(evaluations),
            "final": last * self.signs[0] if math.isfinite(last) else None,
        }

    def row(self, cell: Cell, runs: _Runs, even: Indices) -> Row:
        """`even` has the places of the evenly spaced marks."""
        row, each = self.scored(cell, runs), self.experiment.products[cell.update]
        steps = runs["steps"][:, -1] if row["evaluations"] is None else runs["reached"][:, 1]
        with np.errstate(all="ignore"):
            rate = rate_of(np.median(runs["measures"][:, even, 0], axis=0))
        if rate and rate["kind"] == "linear":
            rate["value"] **= (len(even) - 1) / _median(runs["steps"][:, even[-1]])
        # Where no run ends finite, no value is best.
        if edges := (self.edges(cell) if row["final"] is not None else {}):
            best = wording.settings(edges, wording.digits_for(self.comparison.tune))
            notice(f"{cell.label} on {cell.game.label} is best at {best}, an end; widen that axis")
        return row | {
            "at_edge": bool(edges),
            "products": None if each is None else _number(each * _median(steps)),
            "rate": rate,
            "runs": len(steps),
            "reached": None
            if self.comparison.target is None
            else int(np.isfinite(runs["reached"][:, 0]).sum()),
        }


def compare(
    experiment: CompareExperiment, folder: Folder, backend: Backend, progress: Progress
) -> None:
    comparison = experiment.comparison
    assert comparison.budget and comparison.seeds
    pairs = [
        list(own) for _, own in itertools.groupby(experiment.cells, lambda c: (c.game, c.label))
    ]
    tuned = [cell for own in pairs if own[1:] for cell in own]
    reported = range(experiment.seed, experiment.seed + comparison.seeds)
    unseen = range(reported.stop, reported.stop + comparison.seeds)
    spacing = math.ceil(comparison.budget / _MARKS)
    even = np.arange(0, comparison.budget + 1, spacing)
    marks = np.unique(np.r_[even, np.geomspace(1, comparison.budget, _MARKS).round()])

    total = comparison.seeds * sum(
        starts_in(experiment, cell) for cell in (*tuned, *(own[0] for own in pairs))
    )
    with progress(total, "runs") as monitor:
        job = _Job(experiment, folder, backend, monitor)
        tried = dict(zip(map(id, tuned), job.runs(tuned, unseen, marks[-1:]), strict=True))
        best = [job.best(own, tried) for own in pairs]
        found = job.runs(best, reported, marks)

    rows = [
        job.row(cell, runs, np.searchsorted(marks, even))
        for cell, runs in zip(best, found, strict=True)
    ]
    arrays = {f"{name}_{i}": runs[name] for i, runs in enumerate(found) for name in runs}
    scores = [job.scored(cell, tried[id(cell)]) for cell in tuned] or rows
    folder.store(
        Summary(rows, []),
        arrays | {"evaluations": marks} | experiment.files.arrays(),
        (tables.flat(row, comparison.tune) for row in scores),
        tables.documents(rows, experiment.resolved["compare"]),
    )


def _median(values: Floats) -> float:
    """The mean of the middle two without overflow."""
    low, high = np.sort(values)[[(len(values) - 1) // 2, len(values) // 2]].tolist()
    return float(low if low == high else low / 2 + high / 2)


def _number(value: float) -> int | float | None:
    return None if not math.isfinite(value) else int(value) if value == int(value) else value


def _is_end(value: Any, values: list[Any]) -> bool:
    """A choice among kinds, such as true or false, has no ends."""
    if len(values) < 2 or any(isinstance(own, bool | dict) for own in values):
        return False
    if all(isinstance(own, int | float) for own in values):
        return value in (min(values), max(values))
    return value in (values[0], values[-1]) and not all(str(own).isidentifier() for own in values)
