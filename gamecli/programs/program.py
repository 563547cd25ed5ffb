"""A graph flattened to straight-line assignments: plain data, which any printer can read."""

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gamecli.programs.graph import walk
from gamecli.programs.nodes import MINUS_ONE, Node
from gamecli.programs.operations import OPERATIONS

_NAMED_CONSTANTS = {"pi": math.pi, "true": True, "false": False}


class Instruction(NamedTuple):
    op: str
    args: tuple[int, ...] = ()  # positions of earlier instructions
    value: Any = None

    def operands(self, values: Sequence[Any]) -> list[Any]:
        """What a printer passes to the operation: its arguments' values, and any whole number."""
        return [values[i] for i in self.args] + [self.value] * isinstance(self.value, int)

    def apply(self, values: Sequence[Any]) -> Any:
        """Its value, from those of the earlier instructions."""
        if self.op == "constant":
            return self.value
        function = OPERATIONS[self.op].on_arrays
        assert function
        return function(*self.operands(values))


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
            int(len(args) ** 1.5 / 8 + 100 * len(args) ** 0.5) if op == "solve" else 1
            for op, args, _ in self.instructions
            if args
        )

    @cached_property
    def operations(self) -> frozenset[str]:
        return frozenset(op for op, _, _ in self.instructions)

    def values(self, inputs: Iterable[Any]) -> list[Any]:
        """Every instruction's value. It is slow, and meant for diagnosis."""
        values = list(inputs)
        with np.errstate(all="ignore"):
            for instruction in self.instructions[self.inputs :]:
                values.append(instruction.apply(values))
        return values

    def in_portions(self, lanes: int) -> Iterator[slice]:
        """Ranges of lanes whose `values` fit in 32 MB."""
        at_once = max(1, 2**22 // len(self.instructions))
        return (slice(begin, begin + at_once) for begin in range(0, lanes, at_once))


def flatten(inputs: Iterable[Node], outputs: Iterable[Node]) -> Program:
    """The program for the outputs, in the operations that the printers have."""
    inputs, outputs = list(inputs), list(outputs)
    instructions = [Instruction("input", value=row) for row in range(len(inputs))]
    position = {node: row for row, node in enumerate(inputs)}
    known: dict[tuple[Instruction, type], int] = {}
    constants: Any = {}  # by position

    def emit(op: str, *args: int, value: Any = None) -> int:
        if args and op != "solve" and all(i in constants for i in args):
            with np.errstate(all="ignore"):
                folded = Instruction(op, args, value).apply(constants).item()
            if math.isfinite(folded):  # otherwise it stays, to be named when a run fails
                return emit("constant", value=folded)
        key = (Instruction(op, args, value), type(value))
        if key not in known:
            known[key] = len(instructions)
            instructions.append(key[0])
            if op == "constant":
                constants[known[key]] = value
        return known[key]

    def place(node: Node) -> int:
        if node not in position:
            position[node] = translate(node)
        return position[node]

    def translate(node: Node) -> int:
        if node.op == "symbol":
            raise KeyError(f"{node} is not among the program's inputs")
        if node.op == "constant":
            return emit("constant", value=_nearest_float(node.value))
        if node.op in _NAMED_CONSTANTS:
            return emit("constant", value=_NAMED_CONSTANTS[node.op])
        if node.op == "mul" and node.args[0] is MINUS_ONE and node.args[1].op == "sub":
            return emit("sub", *map(place, node.args[1].args[::-1]))
        if form := OPERATIONS[node.op].computed_as:
            return place(form(node, *node.args))
        return emit(node.op, *map(place, node.args), value=node.value)

    for node in walk(outputs):  # arguments first, so that the recursion stays shallow
        place(node)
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
