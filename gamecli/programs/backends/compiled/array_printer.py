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
from gamecli.programs.backends.compiled import sharing
from gamecli.programs.backends.compiled.compiler import compiled, compiling
from gamecli.programs.backends.compiled.llvm_arrays import INDEX, Arrays
from gamecli.programs.backends.compiled.stages import (
    Foreign,
    Loop,
    Pass,
    Product,
    Stages,
    Work,
    divisible_cost,
)
from gamecli.programs.ir.program import Program
from gamecli.progress import Monitor

# The arena; the steps between samples, with the addresses of the call back and a board; the record.
_SIGNATURE = types.void(types.float64[::1], types.UniTuple(types.intp, 3), types.float64[:, ::1])
_ASSIST = -1  # in place of the steps, on a helping thread
_WORTH_A_THREAD = 10**7  # operations
_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_int64)


@dataclass(frozen=True)
class Kernel:
    stages: Stages  # which also keeps the constants alive
    function: Callable[..., None]
    shared_cost: int  # of a step's work that other cores may help with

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
        cost = self.shared_cost * every * record.shape[0] * record.shape[1]
        cores = sharing.cores_allowed() if cost >= _WORTH_A_THREAD else 1

        def assist(board: int) -> None:
            self.function(arena, (_ASSIST, 0, board), record[0])

        with sharing.helpers(cores, assist) as board, np.errstate(all="ignore"):
            for lane, own in zip(lanes.T, record, strict=True):
                arena[: len(lane)] = lane
                self.function(arena, (every, address, board), own)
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

    shared_cost = sum(map(divisible_cost, stages.work))
    shared_cost *= shared_cost > program.cost / 2  # or else helpers would mostly wait
    shared = [[w for w in stage if shared_cost and divisible_cost(w)] for stage in stages.in_order]

    def codegen(context: Any, builder: Any, arena: Any, numbers: Any, record: Any) -> None:
        every, callback, address = cgutils.unpack_tuple(builder, numbers)
        functions = [_shared_stage(context, builder, arena, stages, own) for own in shared if own]
        board = sharing.Board(builder, address, arena.data, functions)
        with builder.if_else(builder.icmp_signed("==", every, INDEX(_ASSIST))) as (helps, leads):
            with helps:
                board.assist()
            with leads:
                steps(Arrays(context, builder, stages, arena.data), board, callback, every, record)

    def steps(arrays: Arrays, board: Any, callback: Any, every: Any, record: Any) -> None:
        builder, arena = arrays.builder, arrays.arena
        samples, recorded = cgutils.unpack_tuple(builder, record.shape)
        with cgutils.for_range(builder, samples) as sample:
            with cgutils.for_range(builder, every) as step:
                _emit_step(arrays, shared, board, callback)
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

    return Kernel(stages, compiled(_SIGNATURE, codegen), shared_cost)


def _shared_stage(context: Any, outer: Any, arena: Any, stages: Stages, shared: list[Work]) -> Any:
    function = sharing.stage_function(outer.module, arena.data)
    builder = ir.IRBuilder(function.append_basic_block())
    for work in shared:
        _emit(Arrays(context, builder, stages, *function.args), work)
    builder.ret_void()
    return function


def _emit_step(
    arrays: Arrays, shared: list[list[Work]], board: sharing.Board, callback: Any
) -> None:
    kind = ir.FunctionType(ir.VoidType(), [INDEX]).as_pointer()
    offers, calls = itertools.count(), itertools.count()
    for stage, own in zip(arrays.stages.in_order, shared, strict=True):
        if own:
            board.lead(next(offers))
        for work in stage:
            if isinstance(work, Foreign):
                arrays.builder.call(arrays.builder.inttoptr(callback, kind), [INDEX(next(calls))])
            elif not (own and divisible_cost(work)):
                _emit(arrays, work)


def _emit(arrays: Arrays, work: Work) -> None:
    match work:
        case Loop():
            arrays.loop(work)
        case Pass():
            arrays.matrix_pass(work)
        case Product():
            arrays.product(work)
