"""A program as a Python function, over NumPy arrays or over plain floats.

Floats are some twenty times faster than arrays of length one, and give the same bits. The printed
source holds operation names and positions only, never a user's text.
"""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from gamecli.numeric import Floats
from gamecli.programs.ir.draws import uniform_from_words
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import OPERATIONS
from gamecli.programs.ir.program import Program

Function: TypeAlias = Callable[..., tuple[Any, ...]]

# Lanes evaluated at once: enough to hide NumPy's overhead, few enough to stay in the cache.
_BLOCK = 4096

_ON_ARRAYS = {name: op.infix or f"op_{name}({{args}})" for name, op in OPERATIONS.items()}
_ON_FLOATS = {
    name: op.infix or op.on_floats or f"float(op_{name}({{args}}))"
    for name, op in OPERATIONS.items()
}
_NAMESPACE: dict[str, Any] = {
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
    """The outputs' entries, one a row, for inputs given likewise."""
    places = program.places(program.outputs)
    outputs = np.empty((places[-1].stop if places else 0, inputs.shape[1]))
    with np.errstate(all="ignore"):
        for block in blocks(program, inputs.shape[1]):
            values = on_arrays(program)(*program.arguments(inputs[:, block]))
            store(values, places, outputs[:, block])
    return outputs


def blocks(program: Program, lanes: int) -> Iterable[slice]:
    """Ranges of lanes to evaluate at once."""
    if program.has_arrays:
        return program.in_portions(lanes)
    return (slice(begin, begin + _BLOCK) for begin in range(0, lanes, _BLOCK))


def store(
    values: Iterable[Any], places: Iterable[slice], rows: Floats, lanes: Any = slice(None)
) -> None:
    for value, place in zip(values, places, strict=False):
        rows[place, lanes] = value.reshape(-1, value.shape[-1]) if np.ndim(value) > 2 else value


def _define(program: Program, templates: dict[str, str]) -> Function:
    last_use = {arg: i for i, own in enumerate(program.instructions) for arg in own.args}
    last_use.update(dict.fromkeys(program.outputs, len(program.instructions)))
    names: list[str] = []
    spare: list[str] = []  # reusing a name frees its array
    lines, namespace = [], dict(_NAMESPACE)
    for i, instruction in enumerate(program.instructions):
        op, args, value, shape = instruction
        if not args:
            if op == Op.CONSTANT and shape:
                namespace[f"t{i}"] = instruction.apply([])
            names.append(f"t{i}" if op == Op.INPUT or shape else f"({value!r})")
            continue
        namespace[f"own{i}"] = value
        operands = [names[arg] for arg in args] + [f"own{i}"] * instruction.has_operand
        spare += [
            names[arg] for arg in set(args) if last_use[arg] == i and program.instructions[arg].args
        ]
        names.append(spare.pop() if spare else f"t{i}")
        expression = templates[op].format(*operands, args=", ".join(operands))
        lines.append(f"{names[i]} = {expression}")
    lines.append(f"return ({''.join(f'{names[i]}, ' for i in program.outputs)})")
    source = f"def function({', '.join(names[: program.inputs])}):\n    " + "\n    ".join(lines)
    exec(compile(source, "<step program>", "exec"), namespace)
    function: Function = namespace["function"]
    return function
