"""Refusing a matrix of derivatives that needs too many operations, well before it is all built."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from gamecli import limits
from gamecli.numeric import INVERSE_GOLDEN_RATIO
from gamecli.programs.ir import nodes

_Item = TypeVar("_Item")
_Built = TypeVar("_Built")

# The total is estimated only once this many new nodes exist, since fewer are too small a sample.
_NODES_BEFORE_ESTIMATING = 5_000


def map_within_limit(build: Callable[[_Item], _Built], items: Sequence[_Item]) -> list[_Built]:
    """Return `[build(item) for item in items]`, or refuse early if that would make too many nodes.

    The total is extrapolated from the graph nodes made so far, and checked against the limit on
    operations. The items are built in a scattered order, so that the first few stand for all.
    """
    if not items:
        return []
    first, *others = sorted(range(len(items)), key=lambda i: (i + 1) * INVERSE_GOLDEN_RATIO % 1)
    # The first is left out of the estimate, since it may build what the others share.
    built = {first: build(items[first])}
    nodes_before = nodes.live_node_count()
    for count_built, i in enumerate(others, 1):
        built[i] = build(items[i])
        new_nodes = nodes.live_node_count() - nodes_before
        if new_nodes >= _NODES_BEFORE_ESTIMATING:
            estimate = new_nodes * len(others) // count_built
            limits.OPERATIONS.check(estimate, "use a rule without H, or write the game with arrays")
    return [built[i] for i in range(len(items))]
