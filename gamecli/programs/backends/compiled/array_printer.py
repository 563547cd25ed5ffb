"""A step program over arrays as a Numba kernel. It calls back to NumPy for rare operations."""

import ctypes
import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from gamecli.numeric import Floats
from gamecli.programs.backends.compiled.compiler import compiled, compiling
from gamecli.programs.backends.compiled.llvm_arrays import INDEX, Arrays
from gamecli.programs.backends.compiled.stages import (
    Foreign,
    Loop,
    Pass,
    Product,
    Stages,
)
from gamecli.programs.ir.program import Program
from gamecli.progress import Monitor

# The arena; the steps between samples, with the address of the callback; and the record.
_SIGNATURE = types.void(types.float64[::1], types.UniTuple(types.intp, 2), types.float64[:, ::1])
_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_int64)


@dataclass(frozen=True)
class Kernel:
    stages: Stages  # which also keeps the constants alive
    function: Callable[..., None]

    def __call__(self, lanes: Floats, every: int, record: Floats) -> None:
        """Advances each column of `lanes` in turn. The record is (lanes, samples, rows)."""
        memory = np.empty(self.stages.size + 8)
        arena, errors = memory[-memory.ctypes.data % 64 // 8 :], list[BaseException]()
        calls = [_bound(work, arena) for work in self.stages.work if isinstance(work, Foreign)]

        def call(number: int) -> None:
            try:
                calls[number]()
            except BaseException as error:  # it cannot pass through compiled code
                errors.append(error)

        callback = _CALLBACK(call)
        address = ctypes.cast(callback, ctypes.c_void_p).value
        with np.errstate(all="ignore"):
            for lane, own in zip(lanes.T, record, strict=True):
                arena[: len(lane)] = lane
                self.function(arena, (every, address), own)
                if errors:
                    raise errors[0]
                lane[:] = arena[: len(lane)]


def _bound(work: Foreign, arena: Floats) -> Callable[[], None]:
    views = (view.in_numpy(arena) for view in work.args)
    values: Any = dict(zip(work.instruction.args, views, strict=True))
    result = work.result.in_numpy(arena)
    return lambda: np.copyto(result, work.instruction.apply(values))


def kernel(program: Program, changing: int, ranges: int, monitor: Monitor) -> Kernel:
    """The program's outputs are whether the lane goes on, then so many of its inputs anew.

    After them come `ranges`, which a lane that halts does not keep as they were.
    """
    with compiling(monitor):
        return _compile(program, changing, ranges)


@functools.lru_cache(maxsize=16)
def _compile(program: Program, changing: int, ranges: int) -> Kernel:
    stages = Stages(program, 1 + changing, ranges)
    alive, first_new = stages.places[program.inputs].start, stages.places[program.inputs].stop

    def codegen(context: Any, builder: Any, memory: Any, numbers: Any, record: Any) -> None:
        every, callback = cgutils.unpack_tuple(builder, numbers)
        arena = memory.data
        arrays = Arrays(context, builder, stages, arena)
        samples, recorded = cgutils.unpack_tuple(builder, record.shape)
        with cgutils.for_range(builder, samples) as sample:
            with cgutils.for_range(builder, every) as step:
                _emit_step(arrays, callback)
                goes_on = builder.load(builder.gep(arena, [INDEX(alive)]))
                with builder.if_then(builder.fcmp_ordered("==", goes_on, goes_on.type(0))):
                    step.do_break()
                new, count = (
                    builder.gep(arena, [INDEX(first_new)]),
                    stages.places[changing - 1].stop,
                )
                cgutils.raw_memcpy(builder, arena, new, INDEX(count), 8)
            row = builder.gep(record.data, [builder.mul(sample.index, recorded)])
            cgutils.raw_memcpy(builder, row, arena, recorded, 8)

    return Kernel(stages, compiled(_SIGNATURE, codegen))


def _emit_step(arrays: Arrays, callback: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [INDEX]).as_pointer()
    calls = itertools.count()
    for work in arrays.stages.work:
        match work:
            case Loop():
                arrays.loop(work)
            case Pass():
                arrays.matrix_pass(work)
            case Product():
                arrays.product(work)
            case Foreign():
                arrays.builder.call(arrays.builder.inttoptr(callback, kind), [INDEX(next(calls))])
