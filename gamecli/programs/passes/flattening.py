"""Flattening: a pass that turns a graph into a program, and computes its constant parts."""

import math
import sys
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from gamecli.programs.ir.data import Data
from gamecli.programs.ir.graph import walk
from gamecli.programs.ir.nodes import (
    CONDITIONS,
    MINUS_ONE,
    Node,
    constant,
    make,
    symbol,
)
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import OPERATIONS
from gamecli.programs.ir.program import Instruction, Program, pruned
from gamecli.programs.ir.shaped import spread

_NAMED_CONSTANTS = {"pi": math.pi, "true": True, "false": False}


def flatten(inputs: Iterable[Node], outputs: Iterable[Node]) -> Program:
    """The program for the outputs, in the operations that the printers have."""
    return _Flattener(list(inputs)).program(list(outputs))


def as_graph(program: Program) -> tuple[list[Node], list[Node]]:
    """Its inputs and outputs as nodes again, to be differentiated where only the program is."""
    nodes: list[Node] = []
    for op, args, value, shape in program.instructions:
        if op == Op.INPUT:
            node = symbol(f"input {value}", shape)
        elif op != Op.CONSTANT:
            own = shape if program.has_arrays else None
            node = make(op, *(nodes[i] for i in args), value=value, shape=own)
        elif shape or isinstance(value, bool):
            node = value.node if shape else make(str(value).lower())
        else:
            node = (
                constant(Fraction(value))
                if math.isfinite(value)
                else constant(int(math.copysign(2, value)) ** 1025)
            )
        nodes.append(node)
    return nodes[: program.inputs], [nodes[i] for i in program.outputs]


def value_of(node: Node) -> Any:
    """Of a constant: a float or an array. It is computed once for as long as the node lives."""
    if node.op == Op.DATA:
        return node.value.array
    if node.computed is None:
        program = _Flattener([], is_computing=True).program([node])
        value = program.values(np.empty((0, 1)))[program.outputs[0]]
        shaped = np.broadcast_to(value, (*node.shape, 1))[..., 0]
        node.computed = np.array(shaped, order="C") if node.shape else shaped.item()
    return node.computed


class _Flattener:
    def __init__(self, inputs: list[Node], is_computing: bool = False) -> None:
        self.instructions = [Instruction(Op.INPUT, (), i, x.shape) for i, x in enumerate(inputs)]
        self.position = {node: row for row, node in enumerate(inputs)}
        self.known: dict[tuple[Instruction, type], int] = {}
        self.constants: Any = {}  # the scalar ones, by position
        self.inputs, self.is_computing = len(inputs), is_computing

    def program(self, outputs: list[Node]) -> Program:
        for node in walk(outputs, known=self):  # arguments first, so the recursion stays shallow
            self.place(node)
        return pruned(self.inputs, self.instructions, [self.place(node) for node in outputs])

    def __contains__(self, node: Any) -> bool:
        """Whether it is a constant made of arrays, which is computed ahead, not looked into."""
        if not (node.has_arrays and node.is_constant):
            return False
        if self.is_computing:
            return node.op == Op.DATA or node.computed is not None
        if node.op in (Op.SPREAD, Op.TRANSPOSE) or node.op in CONDITIONS:
            return False
        # What is not finite stays in the step, so that a run can name the operation as the cause.
        return node.op == Op.DATA or bool(np.isfinite(value_of(node)).all())

    def place(self, node: Node) -> int:
        if node not in self.position:
            self.position[node] = self.translate(node)
        return self.position[node]

    def translate(self, node: Node) -> int:
        if node in self:
            value = Data.of(value_of(node), _name(node)) if node.shape else value_of(node)
            return self.emit(Instruction(Op.CONSTANT, (), value, node.shape))
        if node.op == Op.SYMBOL:
            raise KeyError(f"{node} is not among the program's inputs")
        if node.op == Op.CONSTANT:
            return self.emit(Instruction(Op.CONSTANT, value=_nearest_float(node.value)))
        if node.op in _NAMED_CONSTANTS:
            return self.emit(Instruction(Op.CONSTANT, value=_NAMED_CONSTANTS[node.op]))
        op, args = node.op, node.args
        if op == Op.MUL and args[0] is MINUS_ONE and args[1].op == Op.SUB:
            op, args = "sub", args[1].args[::-1]
        elif (form := OPERATIONS[op].computed_as) and (other := form(node, *args)) is not None:
            return self.place(spread(other, node.shape))
        return self.emit(Instruction(op, tuple(map(self.place, args)), node.value, node.shape))

    def emit(self, instruction: Instruction) -> int:
        folded: Any = None
        if instruction.args and not instruction.shape:
            with np.errstate(all="ignore"):
                if all(i in self.constants for i in instruction.args):
                    folded = instruction.apply(self.constants)
        # What is not finite stays, to be named when a run fails.
        if folded is not None and not np.ndim(folded) and math.isfinite(folded):
            instruction = Instruction(Op.CONSTANT, value=folded.item())
        key = (instruction, type(instruction.value))
        if key not in self.known:
            self.known[key] = len(self.instructions)
            self.instructions.append(instruction)
            if instruction.op == Op.CONSTANT and not instruction.shape:
                self.constants[self.known[key]] = instruction.value
            elif instruction.op == Op.SOLVE and folded is not None:
                self.constants[self.known[key]] = folded
        return self.known[key]


def _name(node: Node) -> str:
    return str(node.value.digest) if node.op == Op.DATA else f"computed {node.rank}"


def _nearest_float(number: Fraction) -> float:
    if abs(number) > sys.float_info.max:
        return math.inf if number > 0 else -math.inf
    return float(number)
