"""Programs: graphs flattened to straight-line assignments, as plain data for any back end.

A program runs on many lanes (runs that step together) at once, so a value in NumPy has one more
axis than its instruction's shape: the last, for the lanes.

The `repr` of a program goes into the digest of a `loop` node that holds it, so the names of these
classes and of their fields must not change.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gamecli.numeric import Floats
from gamecli.programs.ir.nodes import Payload, Shape
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import OPERATIONS

# The result of an instruction. Its type depends on the instruction and on the back end: a float,
# a bool, an array of either, or a value of LLVM's.
Value: TypeAlias = Any

# The operations that only look at an array in another way, and so compute nothing.
VIEWS = frozenset({Op.SPREAD, Op.RESHAPE, Op.TRANSPOSE, Op.SELECT})

# The operations that run a program of their own a known number of times, or on a condition.
_NESTING = (Op.COUNTED_LOOP, Op.GUARDED)

# Estimates of cost assume that solving with a linear map takes at most this many of its products.
_PRODUCTS_PER_SOLVE = 50
# They also assume that a loop makes at most this many passes.
_PASSES_PER_LOOP = 4
# A guarded program, which runs on only one side of a condition, is assumed to run in this share of
# the steps. It is usually a rare, costly branch.
_SHARE_OF_STEPS_GUARDED = 0.03
# These are the costs, in dense operations, of following an edge and of sorting an action's knots.
_COST_OF_AN_EDGE = 5
_COST_OF_PROJECTING_AN_ACTION = 500
# The floats, 32 MB of them, that all the values of a program may take for one block of lanes.
_FLOATS_PER_BLOCK = 2**22
# NumPy's inner loops run over a block's lanes. With fewer than this, one lane at a time is faster.
_FEWEST_LANES_IN_BLOCK = 24
# In NumPy, an operation in a matrix product takes about this fraction of the time of any other.
_NUMPY_MATMUL_RELATIVE_COST = 0.05


class Instruction(NamedTuple):
    """An assignment in a program: an operation on the results of earlier instructions."""

    op: str
    args: tuple[int, ...] = ()  # the positions of those instructions
    value: Payload = None  # as `Node.value`, but a constant's is a float, a bool or `Data`
    shape: Shape = ()  # the shape of the result in one lane

    def operands(self, values: Sequence[Value]) -> list[Value]:
        """Return what to pass to the operation, given the results of the earlier instructions.

        These are the arguments' results, and then any parameter in `value`, such as an axis.
        """
        operands = [values[i] for i in self.args]
        if self.value_is_operand:
            operands.append(self.value)
        return operands

    @property
    def value_is_operand(self) -> bool:
        """Whether `value` is passed to the operation after the arguments, as an axis is.

        A string, such as the cause to report for a failure, is only a tag and is not passed.
        """
        return not (self.value is None or isinstance(self.value, str))

    def apply(self, values: Sequence[Value]) -> Value:
        """Return this instruction's result in NumPy, given the results of the earlier ones."""
        if self.op == Op.CONSTANT:
            # The last axis is that of the runs. It has length 1, since they all share a constant.
            return self.value.array[..., None] if self.shape else self.value
        function = OPERATIONS[self.op].on_arrays
        assert function
        return function(*self.operands(values))


@dataclass(frozen=True)
class Program:
    """A straight-line program, in which each instruction reads only the results of earlier ones."""

    inputs: int  # the number of inputs, which the first instructions read in order
    instructions: tuple[Instruction, ...]
    outputs: tuple[int, ...]  # the positions of the instructions whose results are returned

    @cached_property
    def _hash(self) -> int:
        """A hash of how the instructions are wired, cached since programs are keys of caches."""
        return hash((self.outputs, tuple(instruction.args for instruction in self.instructions)))

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def has_arrays(self) -> bool:
        """Whether any instruction gives an array for each run, and not just a scalar."""
        return any(instruction.shape for instruction in self.instructions)

    @cached_property
    def cost(self) -> int:
        """An estimate of the number of arithmetic operations that the program takes for one run."""
        return sum(map(self.cost_of, self.instructions))

    @cached_property
    def own_cost(self) -> int:
        """The part of the program's estimated cost that lies outside counted loops and guards."""
        own = (instruction for instruction in self.instructions if instruction.op not in _NESTING)
        return sum(map(self.cost_of, own))

    @cached_property
    def matmul_cost(self) -> int:
        """The part of the program's estimated cost that lies in dense matrix products."""
        return sum(
            self.cost_of(instruction)
            for instruction in self.instructions
            if instruction.op == Op.MATMUL
        )

    @cached_property
    def shared_matmul_cost(self) -> int:
        """The estimated cost of the matrix products whose left factor is a constant, or its view.

        A view is a slice, transpose or the like. All the runs share such a matrix, so one large
        product serves them at once.
        """
        is_constant: list[bool] = []  # for each instruction so far
        cost = 0
        for instruction in self.instructions:
            op, args = instruction.op, instruction.args
            is_constant.append(op == Op.CONSTANT or (op in VIEWS and is_constant[args[0]]))
            if op == Op.MATMUL and is_constant[args[0]]:
                cost += self.cost_of(instruction)
        return cost

    @property
    def is_mostly_shared_products(self) -> bool:
        """Whether most of the time goes on products with matrices that all the runs share."""
        return _NUMPY_MATMUL_RELATIVE_COST * self.shared_matmul_cost > self.cost - self.matmul_cost

    def cost_of(self, instruction: Instruction) -> int:
        """Estimate the number of arithmetic operations that one instruction takes for one run."""
        op, args, payload, shape = instruction
        if not args or op in VIEWS or op == Op.OUTPUT:
            return 0
        first_arg_shape = self.instructions[args[0]].shape
        match op:
            case Op.SOLVE:
                # For n unknowns there are about n^2 arguments, so this is about n^3 / 8 + 100 n.
                return int(len(args) ** 1.5 / 8 + 100 * len(args) ** 0.5)
            case Op.MATMUL:
                return math.prod(first_arg_shape) * shape[1]
            case Op.SOLVE_MATRIX:
                # Factorising takes n^3 / 3, and each column of the solution takes n^2.
                return math.prod(first_arg_shape) * (shape[1] + first_arg_shape[0] // 3)
            case Op.SPARSE_PRODUCT:
                batch_size = self.instructions[args[1]].shape[0] if len(args) > 1 else None
                return int(payload.cost(batch_size) + math.prod(shape))
            case Op.LOOP:
                return int(payload.body.cost * min(payload.most, _PASSES_PER_LOOP))
            case Op.COUNTED_LOOP:
                return int(payload.body.cost * payload.count)
            case Op.GUARDED:
                return int(payload.body.cost * _SHARE_OF_STEPS_GUARDED)
            case Op.CALL:  # This solves with, or forms, a matrix known only by its products.
                return int(payload.product.cost * min(shape[0], _PRODUCTS_PER_SOLVE))
            case Op.ONTO_SIMPLICES | Op.ONTO_TREEPLEX:
                return _COST_OF_PROJECTING_AN_ACTION * shape[0]
            case Op.EDGE_SUM | Op.PROPAGATE | Op.BEST_VALUES | Op.SOFT_VALUES:
                return _COST_OF_AN_EDGE * max(first_arg_shape[0], shape[0])
            case Op.TAKE:
                # Only the rows that are taken are read.
                return math.prod(shape)
        return max(math.prod(shape), math.prod(first_arg_shape))

    def with_nested_programs(self) -> Iterator[tuple["Program", float]]:
        """Yield this program, and the body of each of its counted loops and guards, to any depth.

        Each comes with the number of times that it is expected to run, for estimates of time.
        """
        yield self, 1
        for op, _, nested, _ in self.instructions:
            if op in _NESTING:
                times = _SHARE_OF_STEPS_GUARDED if op == Op.GUARDED else nested.count
                for program, inner_times in nested.body.with_nested_programs():
                    yield program, times * inner_times

    @cached_property
    def operations(self) -> frozenset[str]:
        """The names of all the operations that the program uses."""
        return frozenset(instruction.op for instruction in self.instructions)

    def row_slices(self, positions: Iterable[int]) -> list[slice]:
        """Return the rows that each of these instructions takes when their results are stacked.

        The results are flattened and laid end to end, with one entry in each row.
        """
        sizes = (math.prod(self.instructions[i].shape) for i in positions)
        boundaries = itertools.accumulate(sizes, initial=0)
        return [slice(start, stop) for start, stop in itertools.pairwise(boundaries)]

    def with_first_outputs(self, count: int) -> "Program":
        """Return the program cut down to its first `count` outputs and what they need."""
        return without_dead_code(self.inputs, list(self.instructions), list(self.outputs[:count]))

    def input_views(self, rows: Floats) -> list[Floats]:
        """Split the stacked inputs, of shape (entries, runs), into a view for each input.

        Each view has the shape of its input, and then an axis for the runs.
        """
        lanes = rows.shape[1]
        input_slices = self.row_slices(range(self.inputs))
        return [
            rows[input_slice].reshape(*instruction.shape, lanes)
            for input_slice, instruction in zip(input_slices, self.instructions, strict=False)
        ]

    def values(self, rows: Floats) -> list[Value]:
        """Interpret the program, and return the result of every instruction.

        `rows` has the stacked inputs, in the shape (entries, runs). This is slow, and meant for
        diagnosis.
        """
        results: list[Value] = self.input_views(rows)
        with np.errstate(all="ignore"):
            for instruction in self.instructions[self.inputs :]:
                results.append(instruction.apply(results))
        return results

    def lane_blocks(self, lanes: int) -> Iterator[slice]:
        """Split so many runs into blocks, for each of which all the program's values fit in 32 MB.

        A block has at least one run. Constants and views take no room of their own.
        """
        floats_per_lane = sum(
            math.prod(instruction.shape)
            for instruction in self.instructions
            if instruction.op != Op.CONSTANT and instruction.op not in VIEWS
        )
        block_size = max(1, _FLOATS_PER_BLOCK // (1 + floats_per_lane))
        if block_size < _FEWEST_LANES_IN_BLOCK and not self.is_mostly_shared_products:
            block_size = 1
        return (slice(start, start + block_size) for start in range(0, lanes, block_size))


def without_dead_code(inputs: int, instructions: list[Instruction], outputs: list[int]) -> Program:
    """Return the program of these instructions, without those that no output needs.

    The first `inputs` instructions read the inputs, and always stay. `outputs` lists positions
    among the instructions. Those that stay keep their order, and are renumbered.
    """
    needed = {*range(inputs), *outputs}
    for position in reversed(range(len(instructions))):
        if position in needed:
            needed.update(instructions[position].args)
    new_positions = {old: new for new, old in enumerate(sorted(needed))}
    renumbered = []
    for position in new_positions:
        instruction = instructions[position]
        new_args = tuple(new_positions[arg] for arg in instruction.args)
        renumbered.append(instruction._replace(args=new_args))
    return Program(inputs, tuple(renumbered), tuple(new_positions[output] for output in outputs))
