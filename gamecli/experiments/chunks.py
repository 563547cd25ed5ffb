"""A sweep in chunks. Where a cell is cut depends on that cell alone."""

import hashlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from gamecli.config import Cell, SweepExperiment
from gamecli.engine import Dynamics, Engine, EngineName, State, engine_for
from gamecli.experiments.cells import budget_of, dynamics_for, starts_in
from gamecli.experiments.dispatch.resuming import check_version
from gamecli.numeric import Floats
from gamecli.outcomes.attractors import ARRAY_COLUMNS, Attractors
from gamecli.outcomes.budget import Budget
from gamecli.outcomes.early_stopping import SweepClassifier, scouts_among
from gamecli.outcomes.table import PER_LANE, Outcomes
from gamecli.programs.ir.draws import streams
from gamecli.progress import Monitor
from gamecli.results.folders.files import write_arrays
from gamecli.version import NUMERICS, VERSION

_MOST_LANES, _FEWEST_LANES = 2**17, 256
_LANES_A_CORE = 1000
_LANES_A_PRODUCT = 32  # enough for a product with a shared matrix to run at full speed
_MOST_NUMBERS = 2**21  # in the lanes of one chunk
_MOST_OPERATIONS = 1e12  # if no lane of the chunk stops early
_TABLES = ("attractors", "nearing", "examples")


@dataclass(frozen=True)
class Batch:
    """Several whole cells in one chunk, or one cell in several."""

    # Positions in the experiment. Cells that differ only in an ignored axis share their runs.
    cells: list[list[int]]
    starts: int  # in each cell
    length: int  # starts in each chunk


@dataclass(frozen=True)
class Chunk:
    """All that a worker needs."""

    dynamics: Dynamics
    budget: Budget
    engine: EngineName
    constants: Floats  # a row for each cell
    starts: Floats
    first_start: int
    starts_in_cell: int
    scouts: Floats  # the starts of a sample of the whole cell
    seed: int
    version: tuple[str, int]

    def __len__(self) -> int:
        return len(self.constants) * len(self.starts)

    def __call__(self, monitor: Monitor) -> Outcomes:
        check_version(self.version)
        engine = engine_for(self.engine, self.dynamics, len(self), monitor)
        classifier = SweepClassifier(engine, self.budget, len(self.constants), self.starts_in_cell)
        state, scouts = self._begin(engine, self.starts), self._begin(engine, self.scouts)
        return classifier.classify(state, scouts, monitor.advance)

    def _begin(self, engine: Engine, starts: Floats) -> State:
        """Each of the starts in each cell. Scouts get streams too, for a random first memory."""
        cells, numbers = np.indices((len(self.constants), len(starts))).reshape(2, -1)
        first = self.first_start if starts is self.starts else 0
        own_streams = streams(self.seed, first + numbers)
        return engine.begin(starts[numbers], self.constants[cells], own_streams)


def plan(experiment: SweepExperiment) -> list[Batch]:
    alike: dict[Hashable, dict[Hashable, list[int]]] = {}
    for i, cell in enumerate(experiment.cells):
        if cell.update:
            same_program = alike.setdefault((cell.update, cell.iterations, cell.seed), {})
            same_program.setdefault(tuple(cell.constants), []).append(i)
    batches: list[Batch] = []
    for cells in (list(same_program.values()) for same_program in alike.values()):
        starts = starts_in(experiment, first := experiment.cells[cells[0][0]])
        length = _lanes_per_chunk(experiment, first, starts)
        together = max(1, _lanes_per_chunk(experiment, first, starts * len(cells)) // starts)
        together = together if starts <= length else 1
        for begin in range(0, len(cells), together):
            batches.append(Batch(cells[begin : begin + together], starts, length))
    return batches


def _lanes_per_chunk(experiment: SweepExperiment, cell: Cell, total: int) -> int:
    step = dynamics_for(cell).step
    affordable = _MOST_OPERATIONS // (step.cost * (budget_of(experiment, cell).total + 1))
    fitting = min(
        _MOST_LANES, _MOST_NUMBERS // step.places(range(step.inputs))[-1].stop, affordable
    )
    # A small sweep still uses several cores.
    if step.has_arrays:
        return int(max(1, min(fitting, max(min(_LANES_A_PRODUCT, -(-total // 2)), -(-total // 8)))))
    return int(max(_FEWEST_LANES, min(fitting, max(_LANES_A_CORE, -(-total // 8)))))


def chunks_of(
    experiment: SweepExperiment, batch: Batch, engine: EngineName
) -> Iterator[tuple[str, Chunk]]:
    """Each with a name that covers its cells and its starts."""
    cell = experiment.cells[batch.cells[0][0]]
    dynamics, budget = dynamics_for(cell), budget_of(experiment, cell)
    constants = np.array([experiment.cells[twins[0]].constants for twins in batch.cells])
    sample = scouts_among(batch.starts, dynamics, budget)
    scouts = experiment.starts.some(cell.game, cell.seed, sample)
    for i, starts in enumerate(experiment.starts.blocks(cell.game, cell.seed, batch.length)):
        first = i * batch.length
        name = hashlib.sha256(repr((engine, batch.cells, first)).encode() + starts.tobytes())
        place = (starts, first, batch.starts, scouts)
        chunk = Chunk(dynamics, budget, engine, constants, *place, cell.seed, (VERSION, NUMERICS))
        yield name.hexdigest()[:24], chunk


def save_outcomes(path: Path, outcomes: Outcomes) -> None:
    arrays = {name: getattr(outcomes, name) for name in PER_LANE}
    for table in _TABLES:
        for name, column in vars(getattr(outcomes, table)).items():
            if name in ARRAY_COLUMNS:
                rows = np.flatnonzero(getattr(outcomes, table).has(name))
                shapes = np.array([(i, *column[i].shape) for i in rows], np.int64).reshape(-1, 3)
                arrays[f"{table} {name} shapes"] = shapes
                column = np.concatenate([[], *map(np.ravel, column[rows])])
            arrays[f"{table} {name}"] = column
    write_arrays(path, arrays)


def load_outcomes(path: Path) -> Outcomes:
    def table(stored: Any, table: str) -> Attractors:
        columns = {own.name: stored[f"{table} {own.name}"] for own in fields(Attractors)}
        for name in ARRAY_COLUMNS:
            numbers, columns[name] = columns[name], np.full(len(columns["cell"]), None)
            shapes = stored[f"{table} {name} shapes"]
            for (row, *shape), end in zip(
                shapes, np.cumsum(shapes[:, 1:].prod(axis=1)), strict=True
            ):
                columns[name][row] = numbers[end - shape[0] * shape[1] : end].reshape(shape)
        return Attractors(**columns)

    with np.load(path) as stored:
        tables: dict[str, Any] = {name: table(stored, name) for name in _TABLES}
        return Outcomes(**{name: stored[name] for name in PER_LANE}, **tables)
