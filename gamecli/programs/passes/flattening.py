"""Flattening: a pass that turns a graph into a program, and computes its constant parts."""

import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from gamecli.programs.ir.data import Data
from gamecli.programs.ir.graph import walk
from gamecli.programs.ir.nodes import (
    CONDITIONS,
    FALSE,
    MINUS_ONE,
    TRUE,
    Node,
    constant,
    make_node,
    symbol,
)
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import OPERATIONS
from gamecli.programs.ir.program import Instruction, Program, without_dead_code
from gamecli.programs.ir.shaped import broadcast_to

# The numbers that a constant node stands for: a float, a bool or a NumPy array, by its shape.
ConstantValue: TypeAlias = Any

_NAMED_CONSTANTS: dict[str, float | bool] = {Op.PI: math.pi, Op.TRUE: True, Op.FALSE: False}
# A graph's constants are exact, so this number, too large for a float, stands for infinity.
_BEYOND_FLOATS = 2**1025


def flatten(inputs: Iterable[Node], outputs: Iterable[Node]) -> Program:
    """Return the straight-line program that computes the outputs from these input symbols.

    The program has only operations that the back ends can run, and its constant parts are computed
    ahead.
    """
    return _Flattener(list(inputs)).program(list(outputs))


def program_as_graph(program: Program) -> tuple[list[Node], list[Node]]:
    """Rebuild a program as a graph, and return its input symbols and its output nodes.

    This lets a program be differentiated where its original graph is not at hand.
    """
    nodes: list[Node] = []
    for instruction in program.instructions:
        op, args, value, shape = instruction
        if op == Op.INPUT:
            nodes.append(symbol(f"input {value}", shape))
        elif op == Op.CONSTANT:
            nodes.append(_constant_as_node(instruction))
        else:
            # Nodes are interned. Those of a scalar graph were made with no shape, so these are too.
            stated_shape = shape if program.has_arrays else None
            nodes.append(make_node(op, *(nodes[i] for i in args), value=value, shape=stated_shape))
    return nodes[: program.inputs], [nodes[i] for i in program.outputs]


def _constant_as_node(instruction: Instruction) -> Node:
    """Return the node for a program's constant, which is an array, a truth value or a float.

    A node's constant is an exact fraction, so an infinity becomes a number too large for a float.
    """
    if instruction.shape:
        data: Data = instruction.value
        return data.node
    value = instruction.value
    if isinstance(value, bool):
        return TRUE if value else FALSE
    if math.isfinite(value):
        return constant(Fraction(value))
    return constant(int(math.copysign(1, value)) * _BEYOND_FLOATS)


def constant_value(node: Node) -> ConstantValue:
    """Return the value of a constant node in floating point: a number, or an array of its shape.

    The value is computed once, and kept on the node for as long as that lives.
    """
    if node.op == Op.DATA:
        data: Data = node.value
        return data.array
    if node.cached_value is None:
        program = _Flattener([], is_evaluating_constant=True).program([node])
        no_inputs_in_one_lane = np.empty((0, 1))
        value = program.values(no_inputs_in_one_lane)[program.outputs[0]]
        without_lane_axis = np.broadcast_to(value, (*node.shape, 1))[..., 0]
        if node.shape:
            node.cached_value = np.array(without_lane_axis, order="C")
        else:
            node.cached_value = without_lane_axis.item()
    return node.cached_value


@dataclass(frozen=True)
class _PrecomputedConstants:
    """The nodes made of constant arrays that a program holds as values, not as operations."""

    # Whether the program is itself being made to evaluate such a constant.
    is_evaluating_constant: bool

    def __contains__(self, node: object) -> bool:
        """Return whether a node is a constant made of arrays, whose value is computed ahead.

        A broadcast, a transpose, a condition and a value that is not finite do not count. Checking
        that the value is finite computes it. While a constant is itself being evaluated, only the
        values that are already known count, or the evaluation would recurse for ever.
        """
        if not (isinstance(node, Node) and node.has_arrays and node.is_constant):
            return False
        if node.op == Op.DATA:
            return True
        if self.is_evaluating_constant:
            return node.cached_value is not None
        # A broadcast or a transpose needs no memory of its own, and data cannot hold conditions.
        if node.op in (Op.SPREAD, Op.TRANSPOSE) or node.op in CONDITIONS:
            return False
        # What is not finite stays in the step, so that a run can name the operation as the cause.
        return bool(np.isfinite(constant_value(node)).all())


class _Flattener:
    """A program under construction, to which nodes are added as instructions."""

    def __init__(self, inputs: list[Node], is_evaluating_constant: bool = False) -> None:
        """Begin a program with one instruction for each input symbol.

        `is_evaluating_constant` is set when the program's purpose is to compute a constant node.
        """
        self._input_count = len(inputs)
        self._precomputed = _PrecomputedConstants(is_evaluating_constant)
        self._instructions = [Instruction(Op.INPUT, (), i, x.shape) for i, x in enumerate(inputs)]
        self._node_positions = {node: position for position, node in enumerate(inputs)}
        self._instruction_positions: dict[tuple[Instruction, type], int] = {}
        # A dict of the known scalar values by position, which `Instruction.apply` reads as a list.
        self._constants: Any = {}

    def program(self, outputs: list[Node]) -> Program:
        """Add every node that the outputs need, and return the program that computes them."""
        # Arguments come first, so the recursion stays shallow.
        for node in walk(outputs, stop_at=self._precomputed):
            self._position_of(node)
        output_positions = [self._position_of(node) for node in outputs]
        return without_dead_code(self._input_count, self._instructions, output_positions)

    def _position_of(self, node: Node) -> int:
        """Return the position of the instruction that computes a node, adding it if it is new."""
        if node not in self._node_positions:
            self._node_positions[node] = self._translate(node)
        return self._node_positions[node]

    def _translate(self, node: Node) -> int:
        """Add the instructions that compute a node, and return the position of its result.

        A constant expression in arrays (`_precomputed`) is evaluated now, and stored as its value.
        An operation that is computed by simpler ones (`computed_as`) is replaced by those. Raise
        `KeyError` for a symbol that is not one of the program's inputs.
        """
        if node in self._precomputed:
            value = constant_value(node)
            if node.shape:
                value = Data.of(value, _digest_of(node))
            return self._emit(Instruction(Op.CONSTANT, (), value, node.shape))
        if node.op == Op.SYMBOL:
            raise KeyError(f"{node} is not among the program's inputs")
        if node.op == Op.CONSTANT:
            return self._emit(Instruction(Op.CONSTANT, value=_nearest_float(node.value)))
        if node.op in _NAMED_CONSTANTS:
            return self._emit(Instruction(Op.CONSTANT, value=_NAMED_CONSTANTS[node.op]))
        op, args = node.op, node.args
        if op == Op.MUL and args[0] is MINUS_ONE and args[1].op == Op.SUB:
            # -(a - b) is computed as b - a. `op` must be the plain string, not the enum member: the
            # `repr` of a loop's program enters its node's hash (`digest`), which must not change.
            op = Op.SUB.value
            args = args[1].args[::-1]
        elif computed_as := OPERATIONS[op].computed_as:
            replacement = computed_as(node, *args)
            if replacement is not None:
                return self._position_of(broadcast_to(replacement, node.shape))
        arg_positions = tuple(map(self._position_of, args))
        return self._emit(Instruction(op, arg_positions, node.value, node.shape))

    def _emit(self, instruction: Instruction) -> int:
        """Append an instruction unless an equal one exists, and return its position.

        A scalar operation on constants is folded into a constant, if its value is finite.
        """
        folded = self._folded_value(instruction)
        # What is not finite stays an operation, to be named when a run fails.
        if folded is not None and np.ndim(folded) == 0 and math.isfinite(folded):
            instruction = Instruction(Op.CONSTANT, value=folded.item())
        key = (instruction, type(instruction.value))  # The type keeps True apart from 1.0.
        if key not in self._instruction_positions:
            position = len(self._instructions)
            self._instruction_positions[key] = position
            self._instructions.append(instruction)
            if instruction.op == Op.CONSTANT and not instruction.shape:
                self._constants[position] = instruction.value
            elif instruction.op == Op.SOLVE and folded is not None:
                # This lets the `item` instructions that read the unknowns fold in turn.
                self._constants[position] = folded
        return self._instruction_positions[key]

    def _folded_value(self, instruction: Instruction) -> ConstantValue | None:
        """Return the value of a scalar operation whose arguments are all constants, or None."""
        if not instruction.args or instruction.shape:
            return None
        if not all(i in self._constants for i in instruction.args):
            return None
        with np.errstate(all="ignore"):
            return instruction.apply(self._constants)


def _digest_of(node: Node) -> str:
    """Return a text that identifies a constant array's node, without hashing its entries.

    Data has its own digest. A computed array goes by `digest`, a hash of its expression.
    """
    if node.op == Op.DATA:
        data: Data = node.value
        return str(data.digest)
    return f"computed {node.digest}"


def _nearest_float(number: Fraction) -> float:
    """Return a fraction as a float, or as an infinity if it is beyond the largest float."""
    if abs(number) > sys.float_info.max:
        return math.inf if number > 0 else -math.inf
    return float(number)
