"""Numba as a compiler of LLVM instructions that we write. Nothing is cached on disk."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
from numba.extending import intrinsic

from gamecli.errors import MachineError
from gamecli.progress import Monitor

_compiling = threading.Lock()


@contextmanager
def compiling(monitor: Monitor) -> Iterator[None]:
    if numba.config.DISABLE_JIT:
        raise MachineError("NUMBA_DISABLE_JIT forbids compiling; unset it, or use --engine numpy")
    with _compiling:
        monitor.announce("compiling")
        yield
        monitor.announce("")


def compiled(signature: Any, emit: Callable[..., None]) -> Callable[..., None]:
    """A function of an array, some numbers and an array, whose body `emit` writes in LLVM."""

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> None:
        state, record = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 2)
        )
        emit(context, builder, state, args[1], record)

    @intrinsic  # type: ignore[untyped-decorator]
    def body(typing_context: Any, state: Any, every: Any, record: Any) -> Any:
        return signature, codegen

    function: Callable[..., None] = numba.njit(signature, nogil=True, no_cfunc_wrapper=True)(
        lambda state, every, record: body(state, every, record)
    )
    return function
