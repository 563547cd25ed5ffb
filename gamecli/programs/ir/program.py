"""A graph flattened to straight-line assignments: plain data, which any printer can read."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gamecli.numeric import Floats
from gamecli.programs.ir.nodes import (
    Shape,
)
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import OPERATIONS

# Operations that only look at an array in another way.
VIEWS = frozenset({Op.SPREAD, Op.RESHAPE, Op.TRANSPOSE, Op.SELECT})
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
        if self.op == Op.CONSTANT:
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
        return sum(self.cost_of(own) for own in self.instructions if own.op == Op.MATMUL)

    @cached_property
    def shared_products(self) -> int:
        """The part of those that is with a constant matrix, which serves all lanes at once."""
        is_fixed: list[bool] = []
        for op, args, _, _ in self.instructions:
            is_fixed.append(op == Op.CONSTANT or (op in VIEWS and is_fixed[args[0]]))
        products = (own for own in self.instructions if own.op == Op.MATMUL)
        return sum(self.cost_of(own) for own in products if is_fixed[own.args[0]])

    def cost_of(self, instruction: Instruction) -> int:
        op, args, value, shape = instruction
        if not args or op in VIEWS:
            return 0
        first = self.instructions[args[0]].shape
        match op:
            case Op.SOLVE:
                return int(len(args) ** 1.5 / 8 + 100 * len(args) ** 0.5)
            case Op.MATMUL | Op.SOLVE_MATRIX:
                return math.prod(first) * (shape[1] + first[0] // 3 * (op != Op.MATMUL))
            case Op.SPARSE_PRODUCT:
                rows = self.instructions[args[1]].shape[0] if args[1:] else None
                return int(value.cost(rows) + math.prod(shape))
            case Op.LOOP:
                return int(value.body.cost * min(value.most, _PASSES_A_LOOP))
            case Op.CALL:
                return int(value.product.cost * min(shape[0], _PRODUCTS_A_SOLVE))
        return max(math.prod(shape), math.prod(first) * (op != Op.TAKE))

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
        return pruned(self.inputs, list(self.instructions), list(self.outputs[:count]))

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
        own = (i for i in self.instructions if i.op != Op.CONSTANT and i.op not in VIEWS)
        at_once = max(1, 2**22 // (1 + sum(math.prod(i.shape) for i in own)))
        return (slice(begin, begin + at_once) for begin in range(0, lanes, at_once))


def pruned(inputs: int, instructions: list[Instruction], outputs: list[int]) -> Program:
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
