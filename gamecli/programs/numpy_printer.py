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
from gamecli.programs.numeric import OPERATIONS, Floats
from gamecli.programs.program import Program

Function: TypeAlias = Callable[..., tuple[Any, ...]]

# Lanes evaluated at once: enough to hide NumPy's overhead, few enough to stay in the cache.
BLOCK = 4096

_ON_ARRAYS = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "eq": "{0} == {1}",
    "item": "{0}[{value}]",
}
_ON_FLOATS = {
    **_ON_ARRAYS,
    "div": "{0} / {1} if {1} else float(op_div({0}, {1}))",
    "sqrt": "sqrt({0}) if {0} >= 0 else nan",
    "abs": "abs({0})",
    "and": "{0} and {1}",
    "or": "{0} or {1}",
    "not": "not {0}",
    "finite": "{0} - {0} == 0",
    "least": "{0} if {0} < {1} else {1}",
    "greatest": "{0} if {0} > {1} else {1}",
    "where": "{1} if {0} else {2}",
    "require": "{0} if {1} else nan",
    "uniform": "uniform(int({0}), int({1}))",
    "solve": "op_solve({args}).tolist()",
}
_NAMESPACE = {
    **{f"op_{name}": function for name, function in OPERATIONS.items()},
    "sqrt": math.sqrt,
    "uniform": uniform_from_words,
    "nan": math.nan,
    "inf": math.inf,
}


@functools.lru_cache(maxsize=256)
def on_arrays(program: Program) -> Function:
    """Takes an array for each input. An output that is constant comes back as a number."""
    return _define(program, _ON_ARRAYS, "op_{op}({args})")


@functools.lru_cache(maxsize=256)
def on_floats(program: Program) -> Function:
    return _define(program, _ON_FLOATS, "float(op_{op}({args}))")


def evaluate(program: Program, inputs: Floats) -> Floats:
    """The outputs, one a row, for inputs given one a row."""
    outputs = np.empty((len(program.outputs), inputs.shape[1]))
    with np.errstate(all="ignore"):
        for begin in range(0, inputs.shape[1], BLOCK):
            block = slice(begin, begin + BLOCK)
            for row, values in zip(outputs, on_arrays(program)(*inputs[:, block]), strict=True):
                row[block] = values
    return outputs


def _define(program: Program, templates: dict[str, str], otherwise: str) -> Function:
    last_use = {arg: i for i, (_, args, _) in enumerate(program.instructions) for arg in args}
    last_use.update(dict.fromkeys(program.outputs, len(program.instructions)))
    names: list[str] = []
    spare: list[str] = []  # reusing a name frees its array
    lines = []
    for i, (op, args, value) in enumerate(program.instructions):
        if not args:
            names.append(f"t{i}" if op == "input" else f"({value!r})")
            continue
        operands = [names[arg] for arg in args]
        spare += [
            names[arg] for arg in set(args) if last_use[arg] == i and program.instructions[arg].args
        ]
        names.append(spare.pop() if spare else f"t{i}")
        template = templates.get(op, otherwise)
        expression = template.format(*operands, op=op, value=value, args=", ".join(operands))
        lines.append(f"{names[i]} = {expression}")
    lines.append(f"return ({''.join(f'{names[i]}, ' for i in program.outputs)})")
    source = f"def function({', '.join(names[: program.inputs])}):\n    " + "\n    ".join(lines)
    namespace: dict[str, Any] = dict(_NAMESPACE)
    exec(compile(source, "<step program>", "exec"), namespace)
    function: Function = namespace["function"]
    return function
