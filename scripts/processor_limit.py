"""The most steps a second that one core could take, measured.

The loop here does a step's multiplications and divisions and nothing else: no addition, no memory,
and no waiting for a result. No kernel that does the same arithmetic can be faster.
"""

import itertools
import timeit
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from gamecli.engine import Dynamics
from gamecli.programs.backends.compiled.compiler import compiled
from gamecli.programs.backends.compiled.llvm_pipeline import Pipeline
from gamecli.programs.backends.compiled.llvm_vectors import Vectors
from gamecli.programs.backends.compiled.numba_printer import width_for

_PRODUCT_CHAINS, _QUOTIENT_CHAINS, _STEPS_A_PASS, _PASSES = 10, 4, 4, 200_000


def _arithmetic(dynamics: Dynamics, width: int) -> list[str]:
    """The step's `fmul` and `fdiv`, evenly mixed. Doubling and negating need no multiplier."""
    function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), []), "step")
    ops = Vectors(None, ir.IRBuilder(function.append_basic_block()), width)
    pipeline = Pipeline(ops, dynamics.step, dynamics.step.outputs[: dynamics.layout.low.start + 1])
    free, counts = [ops.splat(2.0), ops.splat(-1.0)], {"fmul": 0, "fdiv": 0}
    for call in itertools.chain(*pipeline.sections):
        if call.method in counts and not (call.method == "fmul" and call.args[0] in free):
            counts[call.method] += 1
        counts["fmul"] += call.method == "call" and "fmuladd" in call.args[0].name
    places = (((i + 0.5) / n, method) for method, n in counts.items() for i in range(n))
    return [method for _, method in sorted(places)]


def steps_a_second(dynamics: Dynamics) -> float:
    width = width_for(dynamics.step, 2**20)
    work = _arithmetic(dynamics, width) * _STEPS_A_PASS

    def emit(context: Any, builder: Any, numbers: Any, passes: Any, _: Any) -> None:
        first = builder.bitcast(numbers.data, ir.VectorType(ir.DoubleType(), width).as_pointer())
        count = 1 + _PRODUCT_CHAINS + _QUOTIENT_CHAINS
        places = [builder.gep(first, [cgutils.int32_t(i)]) for i in range(count)]
        one, *values = (builder.load(place, align=8) for place in places)
        cells = [cgutils.alloca_once_value(builder, value) for value in values]
        chains = {
            "fmul": itertools.cycle(cells[:_PRODUCT_CHAINS]),
            "fdiv": itertools.cycle(cells[_PRODUCT_CHAINS:]),
        }
        with cgutils.for_range(builder, passes):
            for method in work:
                cell = next(chains[method])
                builder.store(getattr(builder, method)(builder.load(cell), one), cell)
        for cell, place in zip(cells, places[1:], strict=True):
            builder.store(builder.load(cell), place, align=8)

    loop = compiled(types.void(types.float64[::1], types.intp, types.float64[::1]), emit)
    numbers = np.r_[np.full(width, 1 + 1e-12), np.linspace(1, 2, 16 * width)]
    seconds = min(timeit.repeat(lambda: loop(numbers, _PASSES, numbers), number=1, repeat=9))
    return width * _STEPS_A_PASS * _PASSES / seconds
