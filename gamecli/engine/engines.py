"""The engines. They take the same steps, and differ in speed alone."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, cast

import numpy as np

from gamecli.engine.dynamics import Dynamics
from gamecli.engine.interface import Engine
from gamecli.numeric import Floats
from gamecli.programs.backends import numpy_printer
from gamecli.programs.backends.compiled.stages import is_foreign
from gamecli.progress import UNWATCHED, Monitor


class EngineName(StrEnum):
    """An engine, by the name that `--engine` takes and a manifest records."""

    NUMPY = "numpy"
    NUMBA = "numba"


# Up to this many lanes, plain floats one lane at a time beat NumPy's overhead.
_FEW_LANES = 12


class Interpreted(Engine):
    def seconds_per_step(self, lanes: int) -> float:
        if not (step := self.dynamics.step).has_arrays:
            return step.cost * min(40e-9 * max(lanes, 1), 500e-9 + 1e-9 * lanes)
        shared, own = step.shared_products, step.products - step.shared_products
        each = 0.7e-9 * (step.cost - step.products) + 0.1e-9 * own + 0.04e-9 * shared
        return 1e-6 * len(step.instructions) + 0.1e-9 * shared * min(lanes, 3) + each * lanes

    def _steps(self, rows: Floats, shape: tuple[int, int], every: int, watching: bool) -> Floats:
        record = np.empty((*shape, rows.shape[1]))
        step, lanes = self.dynamics.step, rows.shape[1]
        loop, blocks = _loop_on_arrays, numpy_printer.blocks(step, lanes)
        if lanes <= _FEW_LANES and not step.has_arrays:
            loop, blocks = _loop_on_floats, [slice(i, i + 1) for i in range(lanes)]
        with np.errstate(all="ignore"):
            for block in blocks:
                loop(self.dynamics, rows[:, block], every, record[:, :, block])
        return record


class Compiled(Engine):
    def seconds_per_step(self, lanes: int) -> float:
        return self.dynamics.step.cost * 0.1e-9 * (lanes + 16)

    def _steps(self, rows: Floats, shape: tuple[int, int], every: int, watching: bool) -> Floats:
        from gamecli.programs.backends.compiled.numba_printer import (  # Numba is slow to import
            kernel,
            width_for,
        )

        layout, count = self.dynamics.layout, rows.shape[1]
        width = width_for(self.dynamics.step, self.lanes_expected)
        padded = rows
        if count % width or not rows.flags.c_contiguous:
            padded = np.empty((len(rows), count + -count % width))
            padded[:, :count], padded[:, count:] = rows, rows[:, -1:]
        record = np.empty((*shape, padded.shape[1]))
        step, watched = self.dynamics.step, range(layout.low.start, layout.changing)
        kernel(step, watched, self.lanes_expected, self.monitor)(padded, (every, watching), record)
        if padded is not rows:
            rows[: layout.changing] = padded[: layout.changing, :count]
        return record[:, :, :count]


class CompiledArrays(Engine):
    """It takes one lane at a time, with its arrays' entries in the SIMD lanes."""

    def seconds_per_step(self, lanes: int) -> float:
        step = self.dynamics.step
        calls = sum(is_foreign(step, own) for own in step.instructions)
        return lanes * (0.1e-9 * step.cost + 10e-6 * calls + 0.1e-6)

    def _steps(self, rows: Floats, shape: tuple[int, int], every: int, watching: bool) -> Floats:
        from gamecli.programs.backends.compiled.array_printer import (
            kernel,  # importing Numba takes half a second
        )

        record = np.empty((rows.shape[1], *shape))
        dynamics = self.dynamics
        leading = dynamics.pieces_before(dynamics.layout.low.start)
        kernel(dynamics.step, leading, dynamics.pieces - leading, self.monitor)(rows, every, record)
        return record.transpose(1, 2, 0)


def engine_for(
    name: EngineName, dynamics: Dynamics, lanes: int, monitor: Monitor = UNWATCHED
) -> Engine:
    """Lanes that share a large matrix gain more from one product with it than from compiling."""
    if name == EngineName.NUMBA and not dynamics.step.has_arrays:
        return Compiled(dynamics, lanes, monitor)
    interpreted, compiled = (
        kind(dynamics, lanes, monitor) for kind in (Interpreted, CompiledArrays)
    )
    is_batched = lanes > 1 and interpreted.seconds_per_step(lanes) < compiled.seconds_per_step(
        lanes
    )
    return interpreted if name == EngineName.NUMPY or is_batched else compiled


def _loop_on_floats(dynamics: Dynamics, lanes: Floats, every: int, record: Floats) -> None:
    step, end = numpy_printer.on_floats(dynamics.step), dynamics.layout.changing + 1
    state, constants = lanes[: end - 1, 0].tolist(), lanes[end - 1 :, 0].tolist()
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
    lanes[: end - 1, 0] = state


def _loop_on_arrays(dynamics: Dynamics, lanes: Floats, every: int, record: Floats) -> None:
    program, end = dynamics.step, dynamics.pieces + 1
    step, places = numpy_printer.on_arrays(program), program.places(range(end - 1))
    recorded = [place for place in places if place.stop <= record.shape[1]]
    running, chosen = np.arange(lanes.shape[1]), cast(Any, slice(None))
    values: list[Any] = program.arguments(lanes.copy())
    for sample in record:
        for _ in range(every if len(running) else 0):
            outputs = step(*values)
            if (alive := np.asarray(outputs[0])).all():
                values[: end - 1] = outputs[1:end]
                continue
            after = lanes.take(running, axis=1)
            numpy_printer.store(values, places, lanes, running)
            numpy_printer.store(outputs[1:], places, after)
            alive = np.broadcast_to(alive, running.shape)
            running = chosen = running[alive]
            values = program.arguments(after.compress(alive, axis=1))
            if not len(running):
                break
        if chosen is running:
            sample[:] = lanes[: len(sample)]
        if len(running):
            numpy_printer.store(values, recorded, sample, chosen)
    if len(running):
        numpy_printer.store(values, places, lanes, chosen)


def cheaper_engine(jobs: Iterable[tuple[Dynamics, int, int]]) -> EngineName:
    """The engine for jobs of (dynamics, lanes, most steps): Numba when compiling repays itself."""
    jobs = list(jobs)
    saved = 0.0
    for dynamics, lanes, steps in jobs:
        slow, fast = (
            engine_for(name, dynamics, lanes) for name in (EngineName.NUMPY, EngineName.NUMBA)
        )
        saved += (slow.seconds_per_step(lanes) - fast.seconds_per_step(lanes)) * steps
    programs = {dynamics.step for dynamics, _, _ in jobs}
    compiling = 1 + sum(0.2 + (3e-4 + 4e-3 * p.has_arrays) * len(p.instructions) for p in programs)
    # Most runs are decided long before their last step.
    return EngineName.NUMBA if saved / 2 > compiling else EngineName.NUMPY
