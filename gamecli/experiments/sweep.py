"""`sweep`: compute the chunks that are missing, then merge them all."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gamecli.config import Experiment
from gamecli.config.starts import block_length
from gamecli.experiments import tally
from gamecli.experiments.backends import Backend, Task
from gamecli.experiments.cells import starts_in
from gamecli.experiments.chunks import Batch, chunks_of, load_fates, plan, save_fates
from gamecli.experiments.resuming import compute_missing
from gamecli.outcomes.attractors import Attractors
from gamecli.outcomes.fates import PER_LANE, Fates
from gamecli.outcomes.orbits import CURVE_POINTS
from gamecli.progress import Progress
from gamecli.results import files
from gamecli.results.folder import Folder
from gamecli.results.stored import starts_name
from gamecli.results.summary import Summary

# Orbits are kept for basin maps: a few in each of the first cells, for games of two variables.
_ORBITS_PER_CELL, _CELLS_WITH_ORBITS = 4, 500


def sweep(experiment: Experiment, folder: Folder, backend: Backend, progress: Progress) -> None:
    batches = plan(experiment)
    stored: list[list[Path]] = [[] for _ in batches]

    def tasks() -> Iterator[tuple[Path, Task]]:
        for batch, paths in zip(batches, stored, strict=True):
            for name, chunk in chunks_of(experiment, batch, folder.manifest["engine"]):
                paths.append(folder.chunk(name))
                yield paths[-1], Task(chunk, len(chunk))

    with progress(sum(len(b.cells) * b.starts for b in batches), "runs") as monitor:
        compute_missing(tasks(), save_fates, backend, monitor)
    _merge(experiment, folder, batches, stored)


def _gather(paths: list[Path], fates: Fates) -> Fates:
    done = 0
    for part in map(load_fates, paths):
        fates.place(slice(done, done := done + len(part.outcome)), part)
    return fates.group()


def _merge(
    experiment: Experiment, folder: Folder, batches: list[Batch], stored: list[list[Path]]
) -> None:
    offsets = np.cumsum([0, *(starts_in(experiment, cell) for cell in experiment.cells)])
    whole = Fates.undecided(offsets[-1], 0)
    entries, orbits, orbit_cells = {}, [], []
    for batch, paths in zip(batches, stored, strict=True):
        first, size = batch.cells[0][0], experiment.cells[batch.cells[0][0]].game.size
        if batch.cells == [[first]]:  # one cell may be huge, so it is gathered where it belongs
            room = whole.part(slice(offsets[first], offsets[first + 1]), 0, 0)
            room.attractors = room.nearing = Attractors.none(size)
        else:
            room = Fates.undecided(len(batch.cells) * batch.starts, size)
        fates = _gather(paths, room)
        ends = np.searchsorted(fates.attractors.cell, np.arange(len(batch.cells) + 1))
        for i, number in ((i, n) for i, twins in enumerate(batch.cells) for n in twins):
            own = fates.part(slice(i * batch.starts, (i + 1) * batch.starts), ends[i], ends[i + 1])
            own.nearing = fates.nearing[np.flatnonzero(fates.nearing.cell == i)]
            entries[number], listed = tally.entry(experiment, experiment.cells[number], own)
            place = slice(offsets[number], offsets[number + 1])
            whole.outcome[place], whole.detail[place] = own.outcome, own.detail
            whole.step[place], whole.attractor[place] = own.step, listed
            if number < _CELLS_WITH_ORBITS and own.attractors.low.shape[1] == 2:
                for curve in own.attractors.curve[own.attractors.is_cycle][:_ORBITS_PER_CELL]:
                    orbits.append(curve[np.arange(CURVE_POINTS).clip(max=len(curve) - 1)])
                    orbit_cells.append(number)

    cells = [
        entries.get(i) or tally.entry(experiment, cell, Fates.undecided(0, cell.game.size))[0]
        for i, cell in enumerate(experiment.cells)
    ]
    arrays: dict[str, Any] = {
        **experiment.files.arrays(),
        "offsets": offsets,
        **{name: getattr(whole, name) for name in PER_LANE},
        "orbits": np.reshape(orbits, (-1, CURVE_POINTS, 2)),
        "orbit_cells": np.array(orbit_cells, dtype=np.int64),
    }
    for i, game in enumerate(experiment.games if experiment.starts.is_stored else ()):
        for seed in dict.fromkeys([experiment.seed, *(cell.seed for cell in experiment.cells)]):
            blocks = experiment.starts.blocks(game, seed, block_length(game))
            name = starts_name(i, seed, experiment.seed)
            arrays[name] = files.Blocks((experiment.starts.count(game), game.size), blocks)
    folder.store(Summary.of(cells), arrays, map(tally.flat, cells))
