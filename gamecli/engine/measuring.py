"""Taking measures, such as the residual, of recorded states."""

import functools
import math
from typing import NamedTuple

from gamecli.engine import compiled_engines, numpy_engine
from gamecli.engine.engines import EngineName
from gamecli.engine.state import State
from gamecli.numeric import Floats
from gamecli.programs.backends.guards import with_guards
from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.programs.ir.program import Program

# Times are estimated for so many states at once. The estimate picks the engine, and engines round
# differently, so it must not depend on how runs are batched.
_STATES_AT_ONCE = 64


@functools.lru_cache(maxsize=16)
def seconds_saved_by_compiling(measures: Program) -> float:
    """Estimate the time that machine code saves on each state, or 0 if NumPy is as fast."""
    if not measures.has_arrays:
        return 0
    with_numpy = numpy_engine.seconds_with_arrays(measures, _STATES_AT_ONCE) / _STATES_AT_ONCE
    return max(0, with_numpy - compiled_engines.seconds_with_arrays(measures))


class Measuring(NamedTuple):
    """The program that computes some measures, the steps between its uses, and the job's engine."""

    program: Program
    every: int
    engine: EngineName

    def evaluate(self, record: State) -> Floats:
        """Return the value of each measure at each state in a record of runs.

        The result has the shape of the record's array, with the measures in the place of its rows.
        """
        inputs = record.measure_inputs
        columns = inputs.reshape(len(inputs), math.prod(inputs.shape[1:]))
        if self.engine == EngineName.NUMBA and seconds_saved_by_compiling(self.program):
            # LLVM is slow to import.
            from gamecli.programs.backends.compiled.array_printer import evaluate_compiled

            values = evaluate_compiled(with_guards(self.program), columns)
        else:
            values = evaluate(self.program, columns)
        return values.reshape(len(values), *inputs.shape[1:])
