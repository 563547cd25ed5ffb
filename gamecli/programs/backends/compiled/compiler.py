"""Turning LLVM instructions that we write into machine code that Python can call."""

import ctypes
import functools
import hashlib
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import llvmlite
import numpy as np
from llvmlite import binding, ir

from gamecli.bundled import PACKAGE
from gamecli.programs.backends.compiled import code_cache
from gamecli.programs.backends.compiled.llvm_basics import INDEX, KernelModule, begin_function
from gamecli.progress import Monitor

_FUNCTION_NAME = "kernel"
_OPTIMISATION_LEVEL = 2

_compiler_lock = threading.RLock()


@contextmanager
def compiling(monitor: Monitor) -> Iterator[None]:
    """Let one thread at a time compile within this block, and show "compiling" on the monitor."""
    with _compiler_lock:
        monitor.announce("compiling")
        yield
        monitor.announce("")


class CompiledFunction:
    """Machine code whose arguments are addresses and 64-bit integers. It releases the GIL."""

    def __init__(
        self,
        parameters: Sequence[ir.Type],
        emit_body: Callable[..., None],
        recipe: str | None = None,
    ) -> None:
        """Compile the function that `emit_body(builder, *arguments)` writes, or load it.

        A `recipe` is a text that, with the source of `programs/`, determines all that `emit_body`
        writes. It keys the cache, so that a hit skips the writing. Such a function may read no
        constant array.
        """
        module = KernelModule()

        @functools.cache
        def instructions() -> str:
            """Write the function into the module, and return the module's text."""
            function_type = ir.FunctionType(ir.VoidType(), [INDEX.as_pointer(), *parameters])
            function = ir.Function(module, function_type, _FUNCTION_NAME)
            builder = begin_function(function)
            emit_body(builder, *function.args[1:])
            builder.ret_void()
            assert not (recipe and module.constants)
            return str(module)

        with _compiler_lock:
            key_text = instructions() if recipe is None else f"{_source_digest()}\n{recipe}"
            self._engine = _loaded(_object_code(key_text, instructions))
            address = self._engine.get_function_address(_FUNCTION_NAME)
        # The code is valid only while the constants, their table and the engine are all alive.
        self._constants = module.constants
        self._table = np.array([array.ctypes.data for array in module.constants], np.int64)
        argument_types = [ctypes.c_int64 if x == INDEX else ctypes.c_void_p for x in parameters]
        self._function = ctypes.CFUNCTYPE(None, ctypes.c_void_p, *argument_types)(address)
        self._table_address = self._table.ctypes.data

    def __call__(self, *arguments: int) -> None:
        self._function(self._table_address, *arguments)


@functools.cache
def _processor() -> tuple[str, str, str]:
    """Start LLVM, and return this machine's target triple, processor and features."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.initialize_native_asmparser()
    features = binding.get_host_cpu_features().flatten()
    return binding.get_process_triple(), binding.get_host_cpu_name(), features


def _new_target_machine() -> binding.TargetMachine:
    """Return a code generator for this processor. An engine takes ownership of the one it gets."""
    triple, name, features = _processor()
    return binding.Target.from_triple(triple).create_target_machine(
        cpu=name, features=features, opt=_OPTIMISATION_LEVEL, codemodel="jitdefault", jit=True
    )


@functools.cache
def _source_digest() -> str:
    """Return a digest of the source that turns a program into LLVM instructions."""
    paths = [PACKAGE / "numeric.py", *sorted((PACKAGE / "programs").rglob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def _object_code(key_text: str, instructions: Callable[[], str]) -> bytes:
    """Return the machine code for a module's text, from the cache on disk if it is there.

    `key_text` determines the text, which `instructions` gives.
    """
    compiler = [llvmlite.__version__, binding.llvm_version_info, _OPTIMISATION_LEVEL, _processor()]
    key = hashlib.sha256(f"{compiler}\n{key_text}".encode()).hexdigest()
    if code := code_cache.load(key):
        return code
    machine = _new_target_machine()
    module = binding.parse_assembly(instructions())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    options = binding.create_pipeline_tuning_options(speed_level=_OPTIMISATION_LEVEL)
    passes = binding.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    new_code: bytes = machine.emit_object(module)
    code_cache.store(key, new_code)
    return new_code


def _loaded(code: bytes) -> binding.ExecutionEngine:
    """Return an engine that holds machine code in memory, linked to the C maths library."""
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _new_target_machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine
