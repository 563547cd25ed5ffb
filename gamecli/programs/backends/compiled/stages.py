"""A program over arrays as stages of loops and products, for the compiled engine.

Each operation goes in the earliest stage that has its arguments. Those of one stage and one shape
share a loop, so their intermediate results never reach memory. A x and A^T y share one pass over A.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from gamecli.programs.backends.compiled.views import Buffer, View
from gamecli.programs.ir.nodes import CONDITIONS, Shape
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import OPERATIONS
from gamecli.programs.ir.program import VIEWS, Instruction, Program

_CACHED = 2**16  # entries of a right factor; past this, BLAS's packing wins
_LINE = 8  # entries in a cache line


@dataclass
class Loop:
    """Its values are known by their instructions' positions."""

    shape: Shape
    stage: int
    loads: dict[int, View] = field(default_factory=dict)
    body: list[int] = field(default_factory=list)
    stores: list[tuple[int, View]] = field(default_factory=list)
    sums: list[tuple[int, View]] = field(default_factory=list)


@dataclass
class Pass:
    """Over a matrix with contiguous rows. Each side has a vector, and where its product goes."""

    matrix: View
    right: tuple[View, View] | None = None
    left: tuple[View, View] | None = None


class Product(NamedTuple):
    a: View
    b: View  # with contiguous rows
    result: View


class Foreign(NamedTuple):
    """An operation that is left to NumPy."""

    instruction: Instruction
    args: list[View]
    result: View


Work: TypeAlias = Loop | Pass | Product | Foreign


def is_foreign(program: Program, instruction: Instruction) -> bool:
    op, args, _, shape = instruction
    if not args or OPERATIONS[op].is_elementwise or op in VIEWS or op == Op.JOIN:
        return False
    if op == Op.MATMUL:
        return shape[1] > 1 and math.prod(program.instructions[args[1]].shape) > _CACHED
    return op != Op.SUM or bool(shape)


class Stages:
    """The arena holds the inputs, then the first outputs, then the intermediate results.

    The `ranges` outputs after those overwrite their own inputs, which nothing else reads.
    """

    def __init__(self, program: Program, outputs: int, ranges: int) -> None:
        self.program = program
        self._stages: dict[int, list[Work]] = defaultdict(list)
        self._views: dict[int, View] = {}
        self._ready: dict[int, int] = defaultdict(
            int
        )  # the first stage that may read it from memory
        self._loops: dict[int, Loop] = {}  # where each elementwise result is computed
        self._buffers: list[Buffer] = []
        self.conditions: set[int] = set()  # which memory holds as 1 or 0

        ends = [*range(program.inputs), *program.outputs[:outputs]]
        self.places = program.places(ends)
        fixed = Buffer(self.places[-1].stop, start=0)
        views = [
            View.of(fixed, self._shape(i), p.start) for i, p in zip(ends, self.places, strict=True)
        ]
        self._views.update(enumerate(views[: program.inputs]))
        for i in range(program.inputs, len(program.instructions)):
            self._add(i, program.instructions[i])
        for i, view in zip(ends[program.inputs :], views[program.inputs :], strict=True):
            self._loop_over([i], view.shape).stores.append((i, view))
        for i, view in zip(program.outputs[outputs:][:ranges], views[outputs - 1 :], strict=False):
            self._loop_over([i], view.shape).stores.append((i, view))
        self.size = self._allocate(fixed.size)

    @property
    def work(self) -> list[Work]:
        return [work for stage in sorted(self._stages) for work in self._stages[stage]]

    def _shape(self, i: int) -> Shape:
        return self.program.instructions[i].shape

    def _add(self, i: int, instruction: Instruction) -> None:
        op, args, value, shape = instruction
        if (
            op in CONDITIONS
            or (value is True or value is False)
            or (op in VIEWS and args[0] in self.conditions)
        ):
            self.conditions.add(i)
        if op == Op.CONSTANT:
            array = value.array if shape else np.array([value], float)
            self._views[i] = View.of(Buffer(array.size, array), shape)
        elif is_foreign(self.program, instruction):
            stage = max(self._ready[arg] for arg in args)
            views = [self._read(arg, stage) for arg in args]
            self._stages[stage].append(Foreign(instruction, views, self._result(i, stage)))
        elif op in VIEWS:
            view, self._ready[i] = self._read(args[0], 0), self._ready[args[0]]
            if not view.through(instruction):
                view, self._ready[i] = self._copy(args[0])
            self._views[i] = view.through(instruction) or view
        elif op == Op.MATMUL:
            self._multiply(i, *args)
        elif op == Op.JOIN:
            loops = [self._loop_over([arg], self._shape(arg)) for arg in args]
            whole = self._result(i, min(loop.stage for loop in loops))
            self._ready[i] = whole.buffer.last = max(loop.stage for loop in loops) + 1
            for arg, loop, place in zip(args, loops, self.program.places(args), strict=True):
                loop.stores.append((arg, View.of(whole.buffer, loop.shape, place.start)))
        elif op == Op.SUM:
            loop = self._loop_over(args, self._shape(args[0]))
            loop.sums.append((args[0], self._result(i, loop.stage)))
        else:
            loop = self._loops[i] = self._loop_over(args, shape)
            loop.body.append(i)
            self._ready[i] = loop.stage + 1

    def _loop_over(self, args: Sequence[int], shape: Shape) -> Loop:
        """The earliest loop of this shape that can have these values, which it is made to load."""
        fusable = {i for i in args if i in self._loops and self._shape(i) == shape}
        stage = max(self._ready[i] - (i in fusable) for i in args)
        loops = (w for w in self._stages[stage] if isinstance(w, Loop) and w.shape == shape)
        if not (loop := next(loops, None)):
            self._stages[stage].append(loop := Loop(shape, stage))
        for i in args:
            if self._loops.get(i) is not loop:
                loop.loads[i] = self._read(i, stage).spread(shape)
        return loop

    def _new(self, shape: Shape, stage: int) -> View:
        self._buffers.append(Buffer(-(-math.prod(shape) // _LINE) * _LINE, first=stage, last=stage))
        return View.of(self._buffers[-1], shape)

    def _result(self, i: int, stage: int) -> View:
        self._views[i], self._ready[i] = self._new(self._shape(i), stage), stage + 1
        return self._views[i]

    def _read(self, i: int, stage: int) -> View:
        if i not in self._views:
            self._loops[i].stores.append((i, self._result(i, self._loops[i].stage)))
        return _kept(self._views[i], stage)

    def _copy(self, i: int) -> tuple[View, int]:
        """A contiguous one, and when it is ready."""
        loop = self._loop_over([i], self._shape(i))
        loop.stores.append((i, view := self._new(loop.shape, loop.stage)))
        return view, loop.stage + 1

    def _multiply(self, i: int, left: int, right: int) -> None:
        (a, a_ready), (b, b_ready) = ((self._read(j, 0), self._ready[j]) for j in (left, right))
        is_vector = b.shape[1] == 1
        if b.strides[0 if is_vector else 1] != 1:
            b, b_ready = self._copy(right)
        if is_vector and 1 not in a.strides:
            a, a_ready = self._copy(left)
        stage = max(a_ready, b_ready)
        a, b, result = _kept(a, stage), _kept(b, stage), self._result(i, stage)
        if not is_vector:
            self._stages[stage].append(Product(a, b, result))
            return
        matrix, side = (a, "right") if a.strides[1] == 1 else (a.transposed, "left")
        passes = (w for w in self._stages[stage] if isinstance(w, Pass) and w.matrix == matrix)
        if not (shared := next((own for own in passes if not getattr(own, side)), None)):
            self._stages[stage].append(shared := Pass(matrix))
        setattr(shared, side, (b, result))

    def _allocate(self, size: int) -> int:
        """Gives each buffer a place, that of a finished one if it can. Returns the arena's size."""
        size, used = -(-size // _LINE) * _LINE, defaultdict[int, list[Buffer]](list)
        for buffer in sorted(self._buffers, key=lambda own: own.first):
            alike = used[buffer.size]
            if done := next((own for own in reversed(alike) if own.last < buffer.first), None):
                alike.remove(done)
            buffer.start, size = (done.start, size) if done else (size, size + buffer.size + _LINE)
            alike.append(buffer)
        return size


def _kept(view: View, stage: int) -> View:
    view.buffer.last = max(view.buffer.last, stage)
    return view
