"""The numbering of a run's random draws and samples, so that each is a function of the step."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from gamecli.programs.ir import draws
from gamecli.programs.ir.data import arange
from gamecli.programs.ir.nodes import Node, constant, symbol
from gamecli.programs.tracing.arrays import Array, entrywise

STEP = symbol("k")
STREAM = symbol("stream")

# These are known only once the whole step has been traced.
_DRAWS, _SAMPLES, _FIRST = map(symbol, ("draws a step", "samples a step", "first samples"))
_FEWEST_DRAWS = 2**20  # counters then stay exact in float64 up to the limit on steps


@dataclass
class Draws:
    """Random numbers at consecutive counters of one stream."""

    stream: Node
    first: Node
    used: int = 0

    def uniform(self) -> Node:
        return draws.uniform(self.stream, self._counters(1))

    def uniforms(self, size: int) -> Any:
        return self._at(self._counters(size) + Array(arange(size), (size,)))

    def normals(self, size: int) -> Any:
        first = self._counters(2 * size) + 2 * Array(arange(size), (size,))
        return entrywise(draws.normal, self._at(first), self._at(first + 1))

    def _counters(self, count: int) -> Any:
        """The first of so many."""
        self.used += count
        return self.first + (self.used - count)

    def _at(self, counters: Array) -> Any:
        return entrywise(draws.uniform, self.stream, counters)


def sample_draws(sample: Node, part: int, size: int, skipped: int = 0) -> Draws:
    """For one part of a sample, of at most `size` draws. Sample j is the same for every rule."""
    return Draws(STREAM + 1 + part, sample * size, skipped)


@dataclass
class RandomStreams:
    own: Draws = field(default_factory=lambda: Draws(STREAM, STEP * _DRAWS))  # a rule's
    samples: int = 0
    first_samples: int = 0  # taken once, before the first step
    is_setting_up: bool = False

    def next_sample(self) -> Any:
        """Its number in the run, from 0."""
        if self.is_setting_up:
            self.first_samples += 1
            return constant(self.first_samples - 1)
        self.samples += 1
        return _FIRST + STEP * _SAMPLES + (self.samples - 1)

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        before, self.is_setting_up = self.is_setting_up, True
        yield
        self.is_setting_up = before

    def totals(self) -> dict[Node, Node]:
        """What to substitute in the finished step."""
        stride = max(_FEWEST_DRAWS, 2 ** self.own.used.bit_length())
        counts = {_DRAWS: stride, _SAMPLES: self.samples, _FIRST: self.first_samples}
        return {node: constant(count) for node, count in counts.items()}
