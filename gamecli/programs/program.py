"""A graph flattened to straight-line assignments: plain data, which any printer can read."""

import math
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gamecli.programs.graph import walk
from gamecli.programs.nodes import MINUS_ONE, Node
from gamecli.programs.numeric import OPERATIONS

_NAMED_CONSTANTS = {"pi": math.pi, "true": True, "false": False}


class Instruction(NamedTuple):
    op: str
    args: tuple[int, ...] = ()  # positions of earlier instructions
    value: Any = None


@dataclass(frozen=True)
class Program:
    """Instructions of which the first `inputs` read the inputs, in order."""

    inputs: int
    instructions: tuple[Instruction, ...]
    outputs: tuple[int, ...]

    @cached_property
    def _hash(self) -> int:
        return hash((self.outputs, tuple(instruction.args for instruction in self.instructions)))

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def cost(self) -> int:
        """Roughly the arithmetic operations in one evaluation."""
        return sum(
            value**3 // 8 + 100 * value if op == "solve" else 1
            for op, args, value in self.instructions
            if args
        )

    def values(self, inputs: Iterable[Any]) -> list[Any]:
        """Every instruction's value. It is slow, and meant for diagnosis."""
        values = list(inputs)
        with np.errstate(all="ignore"):
            for op, positions, payload in self.instructions[self.inputs :]:
                args = [values[i] for i in positions]
                if op in ("constant", "item"):
                    values.append(payload if op == "constant" else args[0][payload])
                else:
                    values.append(OPERATIONS[op](*args))
        return values

    def in_portions(self, lanes: int) -> Iterator[slice]:
        """Ranges of lanes whose `values` fit in 32 MB."""
        at_once = max(1, 2**22 // len(self.instructions))
        return (slice(begin, begin + at_once) for begin in range(0, lanes, at_once))


def flatten(inputs: Iterable[Node], outputs: Iterable[Node]) -> Program:
    """The program for the outputs, with whole powers as products and constants as floats."""
    inputs, outputs = list(inputs), list(outputs)
    instructions = [Instruction("input", value=row) for row in range(len(inputs))]
    position = {node: row for row, node in enumerate(inputs)}
    known: dict[tuple[Instruction, type], int] = {}

    def emit(op: str, *args: int, value: Any = None) -> int:
        if args and op != "solve" and all(instructions[i].op == "constant" for i in args):
            with np.errstate(all="ignore"):
                folded = OPERATIONS[op](*(instructions[i].value for i in args)).item()
            if math.isfinite(folded):  # otherwise it stays, to be named when a run fails
                return emit("constant", value=folded)
        key = (Instruction(op, args, value), type(value))
        if key not in known:
            known[key] = len(instructions)
            instructions.append(key[0])
        return known[key]

    def emit_power(base: int, n: int) -> int:
        if n == 1:
            return base
        half = emit_power(base, n // 2)
        square = emit("mul", half, half)
        return emit("mul", square, base) if n % 2 else square

    for node in walk(outputs):
        if node in position:
            continue
        args = [position[arg] for arg in node.args]
        if node.op == "mul" and node.args[0] is MINUS_ONE and node.args[1].op == "sub":
            position[node] = emit("sub", *(position[arg] for arg in node.args[1].args[::-1]))
        elif node.op == "power":
            position[node] = emit_power(args[0], node.value)
        elif node.op == "constant":
            position[node] = emit("constant", value=_nearest_float(node.value))
        elif node.op in _NAMED_CONSTANTS:
            position[node] = emit("constant", value=_NAMED_CONSTANTS[node.op])
        elif node.op == "symbol":
            raise KeyError(f"{node} is not among the program's inputs")
        else:
            position[node] = emit(node.op, *args, value=node.value)
    return _pruned(len(inputs), instructions, [position[node] for node in outputs])


def _pruned(inputs: int, instructions: list[Instruction], outputs: list[int]) -> Program:
    """Without the instructions that nothing reads."""
    needed = {*range(inputs), *outputs}
    for i in reversed(range(len(instructions))):
        if i in needed:
            needed.update(instructions[i].args)
    moved = {old: new for new, old in enumerate(sorted(needed))}
    kept = (
        instructions[i]._replace(args=tuple(moved[a] for a in instructions[i].args)) for i in moved
    )
    return Program(inputs, tuple(kept), tuple(moved[i] for i in outputs))


def _nearest_float(number: Fraction) -> float:
    if abs(number) > sys.float_info.max:
        return math.inf if number > 0 else -math.inf
    return float(number)
