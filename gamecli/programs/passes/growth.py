"""Refusing a matrix of derivatives that needs too many operations, well before it is all built."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from gamecli import limits
from gamecli.numeric import GOLDEN
from gamecli.programs.ir import nodes

_Item = TypeVar("_Item")
_Built = TypeVar("_Built")
_NODES_BEFORE_ESTIMATING = 5_000


def map_within_limit(build: Callable[[_Item], _Built], items: Sequence[_Item]) -> list[_Built]:
    """Return each item built, or refuse as soon as the first few show that all would be too many.

    They are built in a scattered order, so that the first few stand for all.
    """
    order = sorted(range(len(items)), key=lambda i: (i + 1) * GOLDEN % 1)
    # The first is left out of the pace, since it may build what the others share.
    built = {i: build(items[i]) for i in order[:1]}
    before, others = nodes.alive(), order[1:]
    for done, i in enumerate(others, 1):
        built[i] = build(items[i])
        if (made := nodes.alive() - before) >= _NODES_BEFORE_ESTIMATING:
            remedy = "use a rule without H, or write the game with arrays"
            limits.OPERATIONS.check(made * len(others) // done, remedy)
    return [built[i] for i in range(len(items))]
