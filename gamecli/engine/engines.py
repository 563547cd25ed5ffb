"""The two engines. They take the same steps, and differ in speed alone."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from gamecli.engine.dynamics import Dynamics
from gamecli.programs import numpy_printer
from gamecli.programs.numeric import Floats
from gamecli.programs.operations import OPERATIONS

EngineName: TypeAlias = Literal["numpy", "numba"]

# Up to this many lanes, plain floats one lane at a time beat NumPy's overhead.
_FEW_LANES = 12
_LIBRARY_CALLS = {"solve", *(name for name, op in OPERATIONS.items() if not op.on_vectors)}


class Cancelled(Exception):
    """The command was interrupted, so work in other threads should end."""


@dataclass(frozen=True)
class Engine:
    name: EngineName
    dynamics: Dynamics
    lanes_expected: int  # sets the SIMD width, so that one kernel serves the whole job
    cancelled: threading.Event = field(default_factory=threading.Event)
    watching: bool = True  # whether the rows `low` and `high` must be kept up to date

    def advance(self, lanes: Floats, steps: int) -> None:
        """Takes the steps in place. A lane halts before its first step that is not finite."""
        for done in range(0, steps, burst := self._burst(lanes)):
            self._call(lanes, 1, min(burst, steps - done))
            if done + burst < steps and (lanes[self.dynamics.k] < done + burst).all():
                return

    def record(self, lanes: Floats, samples: int, every: int = 1) -> Floats:
        """Advances, keeping the leading rows after each `every` steps: (samples, rows, lanes)."""
        record = np.empty((samples, self.dynamics.recorded, lanes.shape[1]))
        if at_once := self._burst(lanes) // every:
            for part in np.split(record, range(at_once, samples, at_once)):
                part[:] = self._call(lanes, len(part), every)
        else:
            for sample in record:
                self.advance(lanes, every)
                sample[:] = lanes[: self.dynamics.recorded]
        return record

    def _burst(self, lanes: Floats) -> int:
        """Steps that take a fraction of a second, so that Ctrl-C is heard."""
        seconds = _seconds_per_step(self.name, self.dynamics, lanes.shape[1])
        return max(1, int(0.1 / seconds))

    def _call(self, lanes: Floats, samples: int, every: int) -> Floats:
        if self.cancelled.is_set():
            raise Cancelled
        if self.name == "numba":
            return self._compiled(lanes, samples, every)
        record = np.empty((samples, self.dynamics.recorded, lanes.shape[1]))
        few = lanes.shape[1] <= _FEW_LANES
        loop, width = (_loop_on_floats, 1) if few else (_loop_on_arrays, numpy_printer.BLOCK)
        with np.errstate(all="ignore"):
            for begin in range(0, lanes.shape[1], width):
                block = slice(begin, begin + width)
                loop(self.dynamics, lanes[:, block], every, record[:, :, block])
        return record

    def _compiled(self, lanes: Floats, samples: int, every: int) -> Floats:
        from gamecli.programs.numba_printer import kernel  # importing Numba takes half a second

        dynamics, width, count = self.dynamics, self._width(), lanes.shape[1]
        padded = lanes
        if count % width or not lanes.flags.c_contiguous:
            padded = np.empty((len(lanes), count + -count % width))
            padded[:, :count], padded[:, count:] = lanes, lanes[:, -1:]
        record = np.empty((samples, dynamics.recorded, padded.shape[1]))
        # A second kernel without the watched ranges repays its compilation in large jobs.
        is_plain = not self.watching and self.lanes_expected >= 16_384
        changing = dynamics.low.start if is_plain else dynamics.changing
        kernel(dynamics.step, changing, dynamics.recorded, width)(padded, every, record)
        if padded is not lanes:
            lanes[: dynamics.changing] = padded[: dynamics.changing, :count]
        return record[:, :, :count]

    def _width(self) -> int:
        """Lanes in a vector. Library calls go lane by lane; a long step runs out of registers."""
        program = self.dynamics.step
        if self.lanes_expected < 4 or program.cost > 50_000:
            return 1
        if program.cost > 500 or any(op in _LIBRARY_CALLS for op, _, _ in program.instructions):
            return 4
        return 8 if self.lanes_expected < 256 or program.cost < 70 else 16


def _loop_on_floats(dynamics: Dynamics, lane: Floats, every: int, record: Floats) -> None:
    step, end = numpy_printer.on_floats(dynamics.step), dynamics.changing + 1
    state, constants = lane[: end - 1, 0].tolist(), lane[end - 1 :, 0].tolist()
    samples: list[list[float]] = []
    alive = True
    while alive and len(samples) < len(record):
        for _ in range(every):
            outputs = step(*state, *constants)
            if not (alive := outputs[0]):
                break
            state = outputs[1:end]
        samples.append(state[: dynamics.recorded])
    if samples:
        record[: len(samples), :, 0], record[len(samples) :, :, 0] = samples, samples[-1]
    lane[: end - 1, 0] = state


def _loop_on_arrays(dynamics: Dynamics, lanes: Floats, every: int, record: Floats) -> None:
    step, end = numpy_printer.on_arrays(dynamics.step), dynamics.changing + 1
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
        sample[:] = lanes[: dynamics.recorded]


def _stack(rows: Iterable[Floats], count: int) -> Floats:
    """Rows as one array. A row that does not depend on the lane is a plain number."""
    rows = list(rows)
    stacked = np.empty((len(rows), count))
    for target, row in zip(stacked, rows, strict=True):
        target[:] = row
    return stacked


def _seconds_per_step(engine: EngineName, dynamics: Dynamics, lanes: int) -> float:
    """A rough model, from timings on one machine. It affects speed, never a result."""
    if engine == "numba":
        return dynamics.step.cost * 0.1e-9 * (lanes + 16)
    return dynamics.step.cost * min(40e-9 * max(lanes, 1), 500e-9 + 1e-9 * lanes)


def cheaper_engine(jobs: Iterable[tuple[Dynamics, int, int]]) -> EngineName:
    """The engine for jobs of (dynamics, lanes, most steps): Numba when compiling repays itself."""
    jobs = list(jobs)
    interpreting = sum(_seconds_per_step("numpy", d, lanes) * steps for d, lanes, steps in jobs)
    compiling = 1 + sum(
        0.2 + 3e-4 * len(step.instructions) for step in {d.step for d, _, _ in jobs}
    )
    # Most runs are decided long before their last step.
    return "numba" if interpreting / 2 > compiling else "numpy"
