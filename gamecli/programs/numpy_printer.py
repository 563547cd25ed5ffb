"""A program as a Python function, over NumPy arrays or over plain floats.

Floats are some twenty times faster than arrays of length one, and give the same bits. The printed
source holds operation names and positions only, never a user's text.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from gamecli.programs.draws import uniform_from_words
from gamecli.programs.numeric import Floats
from gamecli.programs.operations import OPERATIONS
from gamecli.programs.program import Program

Function: TypeAlias = Callable[..., tuple[Any, ...]]

# Lanes evaluated at once: enough to hide NumPy's overhead, few enough to stay in the cache.
BLOCK = 4096

_ON_ARRAYS = {name: op.infix or f"op_{name}({{args}})" for name, op in OPERATIONS.items()}
_ON_FLOATS = {
    name: op.infix or op.on_floats or f"float(op_{name}({{args}}))"
    for name, op in OPERATIONS.items()
}
_NAMESPACE = {
    **{f"op_{name}": op.on_arrays for name, op in OPERATIONS.items()},
    "sqrt": math.sqrt,
    "uniform": uniform_from_words,
    "nan": math.nan,
    "inf": math.inf,
}


@functools.lru_cache(maxsize=256)
def on_arrays(program: Program) -> Function:
    """Takes an array for each input. An output that is constant comes back as a number."""
    return _define(program, _ON_ARRAYS)


@functools.lru_cache(maxsize=256)
def on_floats(program: Program) -> Function:
    return _define(program, _ON_FLOATS)


def evaluate(program: Program, inputs: Floats) -> Floats:
    """The outputs, one a row, for inputs given one a row."""
    outputs = np.empty((len(program.outputs), inputs.shape[1]))
    with np.errstate(all="ignore"):
        for begin in range(0, inputs.shape[1], BLOCK):
            block = slice(begin, begin + BLOCK)
            for row, values in zip(outputs, on_arrays(program)(*inputs[:, block]), strict=True):
                row[block] = values
    return outputs


def _define(program: Program, templates: dict[str, str]) -> Function:
    last_use = {arg: i for i, (_, args, _) in enumerate(program.instructions) for arg in args}
    last_use.update(dict.fromkeys(program.outputs, len(program.instructions)))
    names: list[str] = []
    spare: list[str] = []  # reusing a name frees its array
    lines = []
    for i, instruction in enumerate(program.instructions):
        op, args, value = instruction
        if not args:
            names.append(f"t{i}" if op == "input" else f"({value!r})")
            continue
        operands = [str(operand) for operand in instruction.operands(names)]
        spare += [
            names[arg] for arg in set(args) if last_use[arg] == i and program.instructions[arg].args
        ]
        names.append(spare.pop() if spare else f"t{i}")
        expression = templates[op].format(*operands, args=", ".join(operands))
        lines.append(f"{names[i]} = {expression}")
    lines.append(f"return ({''.join(f'{names[i]}, ' for i in program.outputs)})")
    source = f"def function({', '.join(names[: program.inputs])}):\n    " + "\n    ".join(lines)
    namespace: dict[str, Any] = dict(_NAMESPACE)
    exec(compile(source, "<step program>", "exec"), namespace)
    function: Function = namespace["function"]
    return function
