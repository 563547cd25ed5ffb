"""Choosing among the engines, which take the same steps and differ in speed alone."""

from collections.abc import Iterable
from enum import StrEnum

from gamecli.engine.compiled_engines import CompiledArrayEngine, CompiledScalarEngine
from gamecli.engine.dynamics import Dynamics
from gamecli.engine.interface import Engine
from gamecli.engine.numpy_engine import NumpyEngine
from gamecli.programs.ir.program import Program
from gamecli.progress import NULL_MONITOR, Monitor

# The time to start LLVM, however many steps are then compiled.
_STARTUP_SECONDS = 0.1
# The time to compile a step, apart from its instructions.
_COMPILE_SECONDS = 0.05
# The time to compile each instruction.
_SECONDS_PER_INSTRUCTION = 1.2e-4
# The further time for each instruction, in a step that has arrays.
_EXTRA_SECONDS_WITH_ARRAYS = 1.5e-3
# The share of its steps that a job is expected to take, as most runs are classified early.
_SHARE_OF_STEPS_TAKEN = 0.5


class EngineName(StrEnum):
    """An engine, by the name that `--engine` takes and a manifest records."""

    NUMPY = "numpy"
    NUMBA = "numba"  # machine code, by llvmlite, which is the back end of Numba


def engine_for(
    name: EngineName, dynamics: Dynamics, lanes: int, monitor: Monitor = NULL_MONITOR
) -> Engine:
    """Return the named engine, set up to step about this many runs of the dynamics together.

    For several runs of a step with arrays, NUMBA gives way to NumPy if that is estimated to be
    faster. Runs that share a large matrix can gain more from one product with it than from
    compiling.
    """
    numpy_engine = NumpyEngine(dynamics, lanes, monitor)
    if name == EngineName.NUMPY:
        return numpy_engine
    if not dynamics.step.has_arrays:
        return CompiledScalarEngine(dynamics, lanes, monitor)
    array_engine = CompiledArrayEngine(dynamics, lanes, monitor)
    if lanes > 1 and numpy_engine.seconds_per_step(lanes) < array_engine.seconds_per_step(lanes):
        return numpy_engine
    return array_engine


def cheaper_engine(
    jobs: Iterable[tuple[Dynamics, int, int]], seconds_saved_on_measures: float = 0
) -> EngineName:
    """Return NUMBA if compiling is estimated to save more time than it takes, and else NUMPY.

    Each job gives its dynamics, its number of runs, and the most steps that they may take.
    Compiling also saves `seconds_saved_on_measures`, in full, since every recorded step is taken.
    """
    seconds_saved = 0.0
    distinct_steps: set[Program] = set()
    for dynamics, lanes, steps in jobs:
        with_numpy = engine_for(EngineName.NUMPY, dynamics, lanes).seconds_per_step(lanes)
        with_numba = engine_for(EngineName.NUMBA, dynamics, lanes).seconds_per_step(lanes)
        seconds_saved += (with_numpy - with_numba) * steps
        distinct_steps.add(dynamics.step)
    seconds_compiling = _STARTUP_SECONDS + sum(map(_seconds_to_compile, distinct_steps))
    if seconds_saved * _SHARE_OF_STEPS_TAKEN + seconds_saved_on_measures > seconds_compiling:
        return EngineName.NUMBA
    return EngineName.NUMPY


def _seconds_to_compile(step: Program) -> float:
    """Estimate how long it takes to compile a step program, from its number of instructions."""
    per_instruction = _SECONDS_PER_INSTRUCTION
    if step.has_arrays:
        per_instruction += _EXTRA_SECONDS_WITH_ARRAYS
    count = sum(len(program.instructions) for program, _ in step.with_nested_programs())
    return _COMPILE_SECONDS + per_instruction * count
