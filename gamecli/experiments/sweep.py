"""`sweep`: compute the chunks that are missing, then merge them all."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gamecli.config import SweepExperiment
from gamecli.config.entries.starts import block_length
from gamecli.experiments import tally
from gamecli.experiments.cells import starts_in
from gamecli.experiments.chunks import Batch, chunks_of, load_outcomes, plan, save_outcomes
from gamecli.experiments.dispatch.backends import Backend, Task
from gamecli.experiments.dispatch.resuming import compute_missing
from gamecli.numeric import Floats
from gamecli.outcomes.attractors import CURVE_POINTS, Attractors
from gamecli.outcomes.table import PER_LANE, Outcomes
from gamecli.progress import Progress
from gamecli.results.folders import files
from gamecli.results.folders.folder import Folder
from gamecli.results.manifest import starts_name
from gamecli.results.summary import Summary


def sweep(
    experiment: SweepExperiment, folder: Folder, backend: Backend, progress: Progress
) -> None:
    batches = plan(experiment)
    stored: list[list[Path]] = [[] for _ in batches]

    def tasks() -> Iterator[tuple[Path, Task]]:
        for batch, paths in zip(batches, stored, strict=True):
            for name, chunk in chunks_of(experiment, batch, folder.manifest["engine"]):
                paths.append(folder.chunk(name))
                yield paths[-1], Task(chunk, len(chunk))

    with progress(sum(len(b.cells) * b.starts for b in batches), "runs") as monitor:
        compute_missing(tasks(), save_outcomes, backend, monitor)
    _merge(experiment, folder, batches, stored)


def _gather(paths: list[Path], outcomes: Outcomes) -> Outcomes:
    done = 0
    for part in map(load_outcomes, paths):
        outcomes.place(slice(done, done := done + len(part.outcome)), part)
    return outcomes.group()


def _of_cell(table: Attractors, cell: int) -> Attractors:
    return table[np.flatnonzero(table.cell == cell)] if len(table) else table


def _orbits(outcomes: Outcomes, cell: int, most: int) -> dict[tuple[int, int], Floats]:
    """By their cell, and their place among its attractors; that of an undecided run is -1."""
    curves = [
        *enumerate(outcomes.attractors.curve[:most]),
        *((-1, own) for own in outcomes.examples.curve),
    ]
    return {(cell, place): own for place, own in curves if own is not None}


def _stacked(orbits: list[Floats]) -> Floats:
    """A short one repeats its last point, and a smaller game's has NaN for further variables."""
    size = max((own.shape[1] for own in orbits), default=2)
    stacked = np.full((len(orbits), CURVE_POINTS, size), np.nan)
    for row, own in zip(stacked, orbits, strict=True):
        row[:, : own.shape[1]] = own[np.arange(CURVE_POINTS).clip(max=len(own) - 1)]
    return stacked


def _merge(
    experiment: SweepExperiment, folder: Folder, batches: list[Batch], stored: list[list[Path]]
) -> None:
    offsets = np.cumsum([0, *(starts_in(experiment, cell) for cell in experiment.cells)])
    whole = Outcomes.undecided(offsets[-1], 0)
    entries, orbits = {}, dict[tuple[int, int], Floats]()
    for batch, paths in zip(batches, stored, strict=True):
        first, size = batch.cells[0][0], experiment.cells[batch.cells[0][0]].game.size
        if batch.cells == [[first]]:  # one cell may be huge, so it is gathered where it belongs
            room = whole.part(slice(offsets[first], offsets[first + 1]), 0, 0)
            room.attractors = room.nearing = room.examples = Attractors.none(size)
        else:
            room = Outcomes.undecided(len(batch.cells) * batch.starts, size)
        outcomes = _gather(paths, room)
        ends = np.searchsorted(outcomes.attractors.cell, np.arange(len(batch.cells) + 1))
        for i, number in ((i, n) for i, twins in enumerate(batch.cells) for n in twins):
            own = outcomes.part(
                slice(i * batch.starts, (i + 1) * batch.starts), ends[i], ends[i + 1]
            )
            own.nearing, own.examples = (
                _of_cell(t, i) for t in (outcomes.nearing, outcomes.examples)
            )
            entries[number], listed = tally.entry(experiment, experiment.cells[number], own)
            place = slice(offsets[number], offsets[number + 1])
            whole.outcome[place], whole.detail[place] = own.outcome, own.detail
            whole.step[place], whole.attractor[place] = own.step, listed
            orbits |= _orbits(own, number, experiment.orbits_kept)

    cells = [
        entries.get(i) or tally.entry(experiment, cell, Outcomes.undecided(0, cell.game.size))[0]
        for i, cell in enumerate(experiment.cells)
    ]
    arrays: dict[str, Any] = {
        **experiment.files.arrays(),
        "offsets": offsets,
        **{name: getattr(whole, name) for name in PER_LANE},
        "orbits": _stacked(list(orbits.values())),
        "orbit_cells": np.array([cell for cell, _ in orbits], np.int64),
        "orbit_attractors": np.array([place for _, place in orbits], np.int64),
    }
    for i, game in enumerate(experiment.games if experiment.starts.is_stored else ()):
        for seed in dict.fromkeys([experiment.seed, *(cell.seed for cell in experiment.cells)]):
            blocks = experiment.starts.blocks(game, seed, block_length(game))
            name = starts_name(i, seed, experiment.seed)
            arrays[name] = files.Blocks((experiment.starts.count(game), game.size), blocks)
    folder.store(Summary.of(cells), arrays, map(tally.flat, cells))
