"""Numba as a compiler of LLVM instructions that we write. Nothing is cached on disk."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numba
from llvmlite import ir
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from gamecli.errors import MachineError
from gamecli.progress import Monitor

# An array argument in LLVM, whose `data` and `shape` are LLVM values. Numba makes a class for it at
# run time.
ArrayStruct: TypeAlias = Any
# A function that writes a kernel's body, given its arguments: the state, a tuple, and the record.
EmitBody: TypeAlias = Callable[
    [BaseContext, ir.IRBuilder, ArrayStruct, ir.Value, ArrayStruct], None
]

_compiler_lock = threading.Lock()


@contextmanager
def compiling(monitor: Monitor) -> Iterator[None]:
    """Let one thread at a time compile within this block, and show "compiling" on the monitor.

    Raise `MachineError` if the environment has switched Numba's compiler off.
    """
    if numba.config.DISABLE_JIT:
        raise MachineError("NUMBA_DISABLE_JIT forbids compiling; unset it, or use --engine numpy")
    with _compiler_lock:
        monitor.announce("compiling")
        yield
        monitor.announce("")


def compile_function(signature: Signature, emit_body: EmitBody) -> Callable[..., None]:
    """Compile a function `f(state, options, record)`, whose body `emit_body` writes in LLVM.

    `state` and `record` are arrays and `options` is a tuple of numbers, with the Numba types that
    the signature gives. The function returns nothing, and releases the GIL while it runs.
    """

    def codegen(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, args: Sequence[ir.Value]
    ) -> None:
        """Wrap the two array arguments in Numba's structs, and write the function's body."""
        state = context.make_array(signature.args[0])(context, builder, args[0])
        record = context.make_array(signature.args[2])(context, builder, args[2])
        emit_body(context, builder, state, args[1], record)

    @intrinsic  # type: ignore[untyped-decorator]
    def body(
        typing_context: object, state: object, options: object, record: object
    ) -> tuple[Signature, Callable[..., None]]:
        """Give Numba this intrinsic's fixed signature, and the function that writes its code."""
        return signature, codegen

    # An intrinsic can be called only from compiled code, so a compiled function wraps it.
    function: Callable[..., None] = numba.njit(signature, nogil=True, no_cfunc_wrapper=True)(
        lambda state, options, record: body(state, options, record)
    )
    return function
