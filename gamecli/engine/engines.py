"""The two engines. They take the same steps, and differ in speed alone."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np

from gamecli.engine.dynamics import Dynamics
from gamecli.engine.interface import Engine
from gamecli.programs import numpy_printer
from gamecli.programs.numeric import Floats
from gamecli.programs.operations import OPERATIONS

EngineName: TypeAlias = Literal["numpy", "numba"]

# Up to this many lanes, plain floats one lane at a time beat NumPy's overhead.
_FEW_LANES = 12
_LIBRARY_CALLS = {"solve", *(name for name, op in OPERATIONS.items() if not op.on_vectors)}


class Interpreted(Engine):
    def seconds_per_step(self, lanes: int) -> float:
        return self.dynamics.step.cost * min(40e-9 * max(lanes, 1), 500e-9 + 1e-9 * lanes)

    def _steps(self, rows: Floats, samples: int, every: int, watching: bool) -> Floats:
        record = np.empty((samples, self.dynamics.layout.recorded, rows.shape[1]))
        few = rows.shape[1] <= _FEW_LANES
        loop, width = (_loop_on_floats, 1) if few else (_loop_on_arrays, numpy_printer.BLOCK)
        with np.errstate(all="ignore"):
            for begin in range(0, rows.shape[1], width):
                block = slice(begin, begin + width)
                loop(self.dynamics, rows[:, block], every, record[:, :, block])
        return record


class Compiled(Engine):
    def seconds_per_step(self, lanes: int) -> float:
        return self.dynamics.step.cost * 0.1e-9 * (lanes + 16)

    def _steps(self, rows: Floats, samples: int, every: int, watching: bool) -> Floats:
        from gamecli.programs.numba_printer import kernel  # importing Numba takes half a second

        layout, width, count = self.dynamics.layout, self._width(), rows.shape[1]
        padded = rows
        if count % width or not rows.flags.c_contiguous:
            padded = np.empty((len(rows), count + -count % width))
            padded[:, :count], padded[:, count:] = rows, rows[:, -1:]
        record = np.empty((samples, layout.recorded, padded.shape[1]))
        # A second kernel without the watched ranges repays its compilation in large jobs.
        is_plain = not watching and self.lanes_expected >= 16_384
        changing = layout.low.start if is_plain else layout.changing
        compiled = kernel(self.dynamics.step, changing, layout.recorded, width, self.monitor)
        compiled(padded, every, record)
        if padded is not rows:
            rows[: layout.changing] = padded[: layout.changing, :count]
        return record[:, :, :count]

    def _width(self) -> int:
        """Lanes in a vector. Library calls go lane by lane; a long step runs out of registers."""
        program = self.dynamics.step
        if self.lanes_expected < 4 or program.cost > 50_000:
            return 1
        if program.cost > 500 or not _LIBRARY_CALLS.isdisjoint(program.operations):
            return 4
        return 8 if self.lanes_expected < 256 or program.cost < 70 else 16


ENGINES: dict[EngineName, type[Engine]] = {"numpy": Interpreted, "numba": Compiled}


def _loop_on_floats(dynamics: Dynamics, lane: Floats, every: int, record: Floats) -> None:
    step, end = numpy_printer.on_floats(dynamics.step), dynamics.layout.changing + 1
    state, constants = lane[: end - 1, 0].tolist(), lane[end - 1 :, 0].tolist()
    samples: list[list[float]] = []
    alive = True
    while alive and len(samples) < len(record):
        for _ in range(every):
            outputs = step(*state, *constants)
            if not (alive := outputs[0]):
                break
            state = outputs[1:end]
        samples.append(state[: record.shape[1]])
    if samples:
        record[: len(samples), :, 0], record[len(samples) :, :, 0] = samples, samples[-1]
    lane[: end - 1, 0] = state


def _loop_on_arrays(dynamics: Dynamics, lanes: Floats, every: int, record: Floats) -> None:
    step, end = numpy_printer.on_arrays(dynamics.step), dynamics.layout.changing + 1
    running = np.arange(lanes.shape[1])
    state, constants = list(lanes[: end - 1].copy()), list(lanes[end - 1 :])
    for sample in record:
        for _ in range(every if len(running) else 0):
            outputs = step(*state, *constants)
            if (alive := outputs[0]).all():
                state = list(outputs[1:end])
                continue
            lanes[: end - 1, running] = _stack(state, len(running))
            state = list(_stack(outputs[1:end], len(running))[:, alive])
            running, constants = running[alive], [row[alive] for row in constants]
            if not len(running):
                break
        lanes[: end - 1, running] = _stack(state, len(running))
        sample[:] = lanes[: len(sample)]


def _stack(rows: Iterable[Floats], count: int) -> Floats:
    """Rows as one array. A row that does not depend on the lane is a plain number."""
    rows = list(rows)
    stacked = np.empty((len(rows), count))
    for target, row in zip(stacked, rows, strict=True):
        target[:] = row
    return stacked


def cheaper_engine(jobs: Iterable[tuple[Dynamics, int, int]]) -> EngineName:
    """The engine for jobs of (dynamics, lanes, most steps): Numba when compiling repays itself."""
    jobs = list(jobs)
    interpreting = sum(Interpreted(d, n).seconds_per_step(n) * steps for d, n, steps in jobs)
    compiling = 1 + sum(
        0.2 + 3e-4 * len(step.instructions) for step in {d.step for d, _, _ in jobs}
    )
    # Most runs are decided long before their last step.
    return "numba" if interpreting / 2 > compiling else "numpy"
