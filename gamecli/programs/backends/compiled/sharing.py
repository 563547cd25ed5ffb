"""Several cores within one compiled step, for the stages that repay it.

The stepping thread posts a stage, and any thread claims its parts one at a time. Nobody waits for
a part that is unclaimed, so a helper that gets no core delays nothing. A part is whole rows of a
result, so the numbers do not depend on who computes them.
"""

import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from threadpoolctl import ThreadpoolController

from gamecli.programs.backends.compiled.llvm_arrays import INDEX

_MOST_CORES = 4
# The board's words lie in separate cache lines. An offer is a stage's number and its next part.
_OFFER, _FINISHED, _PARTS = 0, 8, 16
_PART_BITS, _NOTHING, _CLOSED = 8, 2**8 - 1, -1


@functools.cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def cores_allowed() -> int:
    """As many as the linear algebra may use."""
    return min(_MOST_CORES, min((own.num_threads for own in _libraries()), default=1))


@contextmanager
def helpers(cores: int, assist: Callable[[int], object]) -> Iterator[int]:
    """The address of a board, which the other cores watch by `assist` until the block ends."""
    board = np.zeros(_PARTS + 1, np.int64)
    board[_OFFER], board[_PARTS] = _NOTHING, cores
    threads = [threading.Thread(target=assist, args=[board.ctypes.data]) for _ in range(cores - 1)]
    try:
        for thread in threads:
            thread.start()
        yield board.ctypes.data
    finally:
        board[_OFFER] = _CLOSED
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()


class Board:
    """Its LLVM instructions. Each stage is a function of the arena, a part and the parts' count."""

    def __init__(self, builder: Any, address: Any, arena: Any, stages: Sequence[Any]) -> None:
        self.builder, self.arena, self.stages = builder, arena, stages
        words = builder.inttoptr(address, INDEX.as_pointer())
        self.offer, self.finished, parts = (
            builder.gep(words, [INDEX(i)]) for i in (_OFFER, _FINISHED, _PARTS)
        )
        self.parts = builder.load(parts)

    def lead(self, number: int) -> None:
        """Offers a stage, takes its first part, and goes on when all are finished."""
        builder = self.builder
        builder.store_atomic(INDEX(1), self.finished, "monotonic", 8)
        builder.store_atomic(INDEX((number << _PART_BITS) + 1), self.offer, "release", 8)
        builder.call(self.stages[number], [self.arena, INDEX(0), self.parts])
        self._claim_until(self.finished, self.parts, [number])

    def assist(self) -> None:
        self._claim_until(self.offer, INDEX(_CLOSED), range(len(self.stages)))

    def _claim_until(self, word: Any, value: Any, numbers: Sequence[int]) -> None:
        builder = self.builder
        with cgutils.for_range(builder, INDEX(2**62)) as attempt:
            with builder.if_then(
                builder.icmp_signed("==", builder.load_atomic(word, "acquire", 8), value)
            ):
                attempt.do_break()
            offer = builder.load_atomic(self.offer, "monotonic", 8)
            part = builder.and_(offer, INDEX(_NOTHING))
            with builder.if_then(builder.icmp_signed("<", part, self.parts)):
                swap = builder.cmpxchg(
                    self.offer, offer, builder.add(offer, INDEX(1)), "acq_rel", "monotonic"
                )
                with builder.if_then(builder.extract_value(swap, 1)):
                    stage = builder.lshr(offer, INDEX(_PART_BITS))
                    for number in numbers:
                        with builder.if_then(builder.icmp_signed("==", stage, INDEX(number))):
                            builder.call(self.stages[number], [self.arena, part, self.parts])
                    builder.atomic_rmw("add", self.finished, INDEX(1), "release")


def stage_function(module: Any, arena: Any) -> Any:
    """An empty one, for `Board`."""
    kind = ir.FunctionType(ir.VoidType(), [arena.type, INDEX, INDEX])
    function = ir.Function(module, kind, module.get_unique_name("stage"))
    function.linkage = "internal"
    function.attributes.add("noinline")
    return function
