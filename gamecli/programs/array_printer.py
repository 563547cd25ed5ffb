"""A step program over arrays as a Numba kernel. It calls back to NumPy for rare operations."""

import ctypes
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from gamecli.programs.llvm_arrays import INDEX, Arrays
from gamecli.programs.numba_printer import compiled, compiling
from gamecli.programs.numeric import Floats
from gamecli.programs.program import Program
from gamecli.programs.stages import Foreign, Loop, Pass, Product, Stages
from gamecli.progress import Monitor

# The arena, the steps between samples, the record, and the address of the call back.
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
        for lane, own in zip(lanes.T, record, strict=True):
            arena[: len(lane)] = lane
            with np.errstate(all="ignore"):
                self.function(arena, (every, address), own)
            if errors:
                raise errors[0]
            lane[:] = arena[: len(lane)]


def _bound(work: Foreign, arena: Floats) -> Callable[[], None]:
    views = (view.in_numpy(arena) for view in work.args)
    values: Any = dict(zip(work.instruction.args, views, strict=True))
    result = work.result.in_numpy(arena)
    return lambda: np.copyto(result, work.instruction.apply(values))


def kernel(program: Program, changing: int, monitor: Monitor) -> Kernel:
    """The program's outputs are whether the lane goes on, then so many of its inputs anew."""
    with compiling(monitor):
        return _compile(program, changing)


@functools.lru_cache(maxsize=16)
def _compile(program: Program, changing: int) -> Kernel:
    stages = Stages(program, 1 + changing)
    alive, first_new = stages.places[program.inputs].start, stages.places[program.inputs].stop

    def codegen(context: Any, builder: Any, arena: Any, numbers: Any, record: Any) -> None:
        every, callback = cgutils.unpack_tuple(builder, numbers)
        samples, recorded = cgutils.unpack_tuple(builder, record.shape)
        arrays = Arrays(context, builder, arena.data, stages)
        with cgutils.for_range(builder, samples) as sample:
            with cgutils.for_range(builder, every) as step:
                _emit_step(arrays, callback)
                goes_on = builder.load(builder.gep(arena.data, [INDEX(alive)]))
                with builder.if_then(builder.fcmp_ordered("==", goes_on, goes_on.type(0))):
                    step.do_break()
                new, count = (
                    builder.gep(arena.data, [INDEX(first_new)]),
                    stages.places[changing - 1].stop,
                )
                cgutils.raw_memcpy(builder, arena.data, new, INDEX(count), 8)
            row = builder.gep(record.data, [builder.mul(sample.index, recorded)])
            cgutils.raw_memcpy(builder, row, arena.data, recorded, 8)

    return Kernel(stages, compiled(_SIGNATURE, codegen))


def _emit_step(arrays: Arrays, callback: Any) -> None:
    kind, calls = ir.FunctionType(ir.VoidType(), [INDEX]).as_pointer(), 0
    for work in arrays.stages.work:
        match work:
            case Loop():
                arrays.loop(work)
            case Pass():
                arrays.matrix_pass(work)
            case Product():
                arrays.product(work)
            case Foreign():
                arrays.builder.call(arrays.builder.inttoptr(callback, kind), [INDEX(calls)])
                calls += 1
