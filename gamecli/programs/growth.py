"""Refusing a step that will be too long, well before all of it has been built."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from gamecli import limits
from gamecli.programs import nodes
from gamecli.programs.numeric import GOLDEN

_TELLING = 5_000  # nodes; a loop that has made this many shows its pace


@dataclass(frozen=True)
class Paced(Sequence[Any]):
    """A range that is refused once its first passes show where the others would lead."""

    passes: range
    remedy: str = "repeat fewer times, or over several iterations with `memory`"

    def __len__(self) -> int:
        return len(self.passes)

    def __getitem__(self, place: Any) -> Any:
        return self.passes[place]

    def __contains__(self, number: object) -> bool:
        return number in self.passes

    def __getattr__(self, name: str) -> Any:
        return getattr(self.passes, name)

    def __iter__(self) -> Iterator[int]:
        # The first pass is left out, since it may build what the others share.
        yield from self.passes[:1]
        before, others = nodes.alive(), self.passes[1:]
        total = -((others.start - others.stop) // others.step)  # `len` may overflow
        for done, number in enumerate(others, 1):
            yield number
            if (made := nodes.alive() - before) >= _TELLING:
                limits.OPERATIONS.check(made * total // done, self.remedy)


def paced_map(build: Callable[[Any], Any], items: Sequence[Any], remedy: str) -> list[Any]:
    """They are built in a scattered order, so that the first few stand for all."""
    order = sorted(range(len(items)), key=lambda i: (i + 1) * GOLDEN % 1)
    built = {order[turn]: build(items[order[turn]]) for turn in Paced(range(len(items)), remedy)}
    return [built[i] for i in range(len(items))]


@contextmanager
def paced_loops(function: Callable[..., Any]) -> Iterator[None]:
    """Inside the block, each `range` of over two passes in the function's module is paced."""

    def paced(*ends: int) -> Sequence[int]:
        return Paced(passes) if (passes := range(*ends))[2:] else passes

    names = getattr(inspect.unwrap(function), "__globals__", {})
    is_ours = names.setdefault("range", paced) is paced
    try:
        yield
    finally:
        if is_ours:
            del names["range"]
