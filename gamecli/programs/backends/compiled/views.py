"""Where an array's entries lie in memory, for compiled code."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gamecli.numeric import Floats
from gamecli.programs.ir.nodes import Shape
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.program import Instruction


@dataclass(eq=False)
class Buffer:
    """A constant's own memory, or a stretch of the arena that is in use for some stages."""

    size: int
    constant: Floats | None = None
    start: int = -1  # in the arena, once it has been given a place
    first: int = 0
    last: int = 0


@dataclass(frozen=True)
class View:
    buffer: Buffer
    offset: int
    shape: Shape
    strides: Shape  # in entries; 0 along an axis of length 1

    @staticmethod
    def of(buffer: Buffer, shape: Shape, offset: int = 0) -> "View":
        strides = (math.prod(shape[axis + 1 :]) * (n > 1) for axis, n in enumerate(shape))
        return View(buffer, offset, shape, tuple(strides))

    @property
    def is_contiguous(self) -> bool:
        return self == View.of(self.buffer, self.shape, self.offset)

    @property
    def transposed(self) -> "View":
        return replace(self, shape=self.shape[::-1], strides=self.strides[::-1])

    def spread(self, shape: Shape) -> "View":
        return replace(
            self, shape=shape, strides=(0,) * (len(shape) - len(self.shape)) + self.strides
        )

    def reshaped(self, shape: Shape) -> "View | None":
        """None where that takes a copy."""
        if self.is_contiguous:
            return View.of(self.buffer, shape, self.offset)
        if any(self.strides) and [n for n in shape if n > 1] != [n for n in self.shape if n > 1]:
            return None
        strides = (stride for stride, n in zip(self.strides, self.shape, strict=True) if n > 1)
        return replace(
            self, shape=shape, strides=tuple(next(strides, 0) if n > 1 else 0 for n in shape)
        )

    def through(self, instruction: Instruction) -> "View | None":
        """The result of an operation that only looks at it in another way."""
        match instruction.op:
            case Op.SPREAD:
                return self.spread(instruction.shape)
            case Op.TRANSPOSE:
                return self.transposed
            case Op.RESHAPE:
                return self.reshaped(instruction.shape)
        pairs = list(zip(instruction.value, self.strides, strict=True))
        offset = self.offset + sum(own.start * stride for own, stride in pairs)
        strides = tuple(own.step * stride * (len(own) > 1) for own, stride in pairs)
        return View(self.buffer, offset, instruction.shape, strides)

    def in_numpy(self, arena: Floats) -> Floats:
        """With an axis for its one lane."""
        memory = (
            self.buffer.constant if self.buffer.constant is not None else arena[self.buffer.start :]
        )
        strides = [8 * stride for stride in (*self.strides, 1)]
        return np.ndarray((*self.shape, 1), float, memory, 8 * self.offset, strides)
