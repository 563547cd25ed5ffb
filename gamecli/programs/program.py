"""A graph flattened to straight-line assignments: plain data, which any printer can read."""

import itertools
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gamecli.programs.data import Data
from gamecli.programs.graph import walk
from gamecli.programs.nodes import (
    CONDITIONS,
    MINUS_ONE,
    Node,
    Shape,
    constant,
    make,
    symbol,
)
from gamecli.programs.numeric import Floats
from gamecli.programs.operations import OPERATIONS
from gamecli.programs.shaped import spread

_NAMED_CONSTANTS = {"pi": math.pi, "true": True, "false": False}
# Operations that only look at an array in another way.
VIEWS = frozenset({"spread", "reshape", "transpose", "select"})
_PRODUCTS_A_SOLVE, _PASSES_A_LOOP = 50, 4


class Instruction(NamedTuple):
    op: str
    args: tuple[int, ...] = ()  # positions of earlier instructions
    value: Any = None
    shape: Shape = ()

    def operands(self, values: Sequence[Any]) -> list[Any]:
        """What a printer passes to the operation: its arguments' values, and any of its own."""
        return [values[i] for i in self.args] + [self.value] * self.has_operand

    @property
    def has_operand(self) -> bool:
        return not (self.value is None or isinstance(self.value, str))

    def apply(self, values: Sequence[Any]) -> Any:
        """Its value, from those of the earlier instructions."""
        if self.op == "constant":
            return self.value.array[..., None] if self.shape else self.value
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
    def has_arrays(self) -> bool:
        return any(instruction.shape for instruction in self.instructions)

    @cached_property
    def cost(self) -> int:
        """Roughly the arithmetic operations in one evaluation."""
        return sum(map(self.cost_of, self.instructions))

    @cached_property
    def products(self) -> int:
        """The part of the cost that is in products of matrices."""
        return sum(self.cost_of(own) for own in self.instructions if own.op == "matmul")

    @cached_property
    def shared_products(self) -> int:
        """The part of those that is with a constant matrix, which serves all lanes at once."""
        is_fixed: list[bool] = []
        for op, args, _, _ in self.instructions:
            is_fixed.append(op == "constant" or (op in VIEWS and is_fixed[args[0]]))
        products = (own for own in self.instructions if own.op == "matmul")
        return sum(self.cost_of(own) for own in products if is_fixed[own.args[0]])

    def cost_of(self, instruction: Instruction) -> int:
        op, args, value, shape = instruction
        if not args or op in VIEWS:
            return 0
        first = self.instructions[args[0]].shape
        match op:
            case "solve":
                return int(len(args) ** 1.5 / 8 + 100 * len(args) ** 0.5)
            case "matmul" | "solve_matrix":
                return math.prod(first) * (shape[1] + first[0] // 3 * (op != "matmul"))
            case "loop":
                return int(value.body.cost * min(value.most, _PASSES_A_LOOP))
            case "call":
                return int(value.product.cost * min(shape[0], _PRODUCTS_A_SOLVE))
        return max(math.prod(shape), math.prod(first) * (op != "take"))

    @cached_property
    def operations(self) -> frozenset[str]:
        return frozenset(instruction.op for instruction in self.instructions)

    def places(self, positions: Iterable[int]) -> list[slice]:
        """The rows that these instructions' entries take, end to end."""
        sizes = (math.prod(self.instructions[i].shape) for i in positions)
        ends = itertools.accumulate(sizes, initial=0)
        return list(itertools.starmap(slice, itertools.pairwise(ends)))

    def with_first_outputs(self, count: int) -> "Program":
        """Return the program that computes only so many of the outputs."""
        return _pruned(self.inputs, list(self.instructions), list(self.outputs[:count]))

    def arguments(self, rows: Floats) -> list[Floats]:
        """A view of the rows for each input."""
        inputs = zip(self.places(range(self.inputs)), self.instructions, strict=False)
        return [rows[place].reshape(*own.shape, rows.shape[1]) for place, own in inputs]

    def values(self, rows: Floats) -> list[Any]:
        """Every instruction's value. It is slow, and meant for diagnosis."""
        values: list[Any] = self.arguments(rows)
        with np.errstate(all="ignore"):
            for instruction in self.instructions[self.inputs :]:
                values.append(instruction.apply(values))
        return values

    def in_portions(self, lanes: int) -> Iterator[slice]:
        """Ranges of lanes whose `values` fit in 32 MB."""
        own = (i for i in self.instructions if i.op != "constant" and i.op not in VIEWS)
        at_once = max(1, 2**22 // (1 + sum(math.prod(i.shape) for i in own)))
        return (slice(begin, begin + at_once) for begin in range(0, lanes, at_once))


def flatten(inputs: Iterable[Node], outputs: Iterable[Node]) -> Program:
    """The program for the outputs, in the operations that the printers have."""
    return _Flattener(list(inputs)).program(list(outputs))


def as_graph(program: Program) -> tuple[list[Node], list[Node]]:
    """Its inputs and outputs as nodes again, to be differentiated where only the program is."""
    nodes: list[Node] = []
    for op, args, value, shape in program.instructions:
        if op == "input":
            node = symbol(f"input {value}", shape)
        elif op != "constant":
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
    if node.op == "data":
        return node.value.array
    if node.computed is None:
        program = _Flattener([], is_computing=True).program([node])
        value = program.values(np.empty((0, 1)))[program.outputs[0]]
        shaped = np.broadcast_to(value, (*node.shape, 1))[..., 0]
        node.computed = np.array(shaped, order="C") if node.shape else shaped.item()
    return node.computed


class _Flattener:
    def __init__(self, inputs: list[Node], is_computing: bool = False) -> None:
        self.instructions = [Instruction("input", (), i, x.shape) for i, x in enumerate(inputs)]
        self.position = {node: row for row, node in enumerate(inputs)}
        self.known: dict[tuple[Instruction, type], int] = {}
        self.constants: Any = {}  # the scalar ones, by position
        self.inputs, self.is_computing = len(inputs), is_computing

    def program(self, outputs: list[Node]) -> Program:
        for node in walk(outputs, known=self):  # arguments first, so the recursion stays shallow
            self.place(node)
        return _pruned(self.inputs, self.instructions, [self.place(node) for node in outputs])

    def __contains__(self, node: Any) -> bool:
        """Whether it is a constant made of arrays, which is computed ahead, not looked into."""
        if not (node.has_arrays and node.is_constant):
            return False
        if self.is_computing:
            return node.op == "data" or node.computed is not None
        if node.op in ("spread", "transpose") or node.op in CONDITIONS:
            return False
        # What is not finite stays in the step, so that a run can name the operation as the cause.
        return node.op == "data" or bool(np.isfinite(value_of(node)).all())

    def place(self, node: Node) -> int:
        if node not in self.position:
            self.position[node] = self.translate(node)
        return self.position[node]

    def translate(self, node: Node) -> int:
        if node in self:
            value = Data.of(value_of(node), _name(node)) if node.shape else value_of(node)
            return self.emit(Instruction("constant", (), value, node.shape))
        if node.op == "symbol":
            raise KeyError(f"{node} is not among the program's inputs")
        if node.op == "constant":
            return self.emit(Instruction("constant", value=_nearest_float(node.value)))
        if node.op in _NAMED_CONSTANTS:
            return self.emit(Instruction("constant", value=_NAMED_CONSTANTS[node.op]))
        op, args = node.op, node.args
        if op == "mul" and args[0] is MINUS_ONE and args[1].op == "sub":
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
            instruction = Instruction("constant", value=folded.item())
        key = (instruction, type(instruction.value))
        if key not in self.known:
            self.known[key] = len(self.instructions)
            self.instructions.append(instruction)
            if instruction.op == "constant" and not instruction.shape:
                self.constants[self.known[key]] = instruction.value
            elif instruction.op == "solve" and folded is not None:
                self.constants[self.known[key]] = folded
        return self.known[key]


def _name(node: Node) -> str:
    return str(node.value.digest) if node.op == "data" else f"computed {node.rank}"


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
