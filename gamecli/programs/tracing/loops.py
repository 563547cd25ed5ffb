"""Tracing loops, which end on a condition or a count. A body is a subgraph in one operation."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np

from gamecli.numeric import Floats
from gamecli.programs.ir.graph import walk
from gamecli.programs.ir.nodes import (
    ZERO,
    Node,
    Shape,
    TracingError,
    as_condition,
    as_node,
    make_node,
)
from gamecli.programs.ir.op import Op
from gamecli.programs.tracing.aliases import Operand, Traced
from gamecli.programs.tracing.arrays import LOOP_DEPTH, Array, array_or_scalar, as_array
from gamecli.programs.tracing.pieces import symbols_like
from gamecli.programs.tracing.subgraphs import Subgraph, extract_subgraph

# The start of the names of the symbols that stand for a loop's state.
STATE_PREFIX = "loop"

# What one pass of a loop gives: whether it is done, the next state, and the results.
PassOutcome: TypeAlias = tuple[Operand, Sequence[Operand], Sequence[Operand]]
_Outcome = TypeVar("_Outcome")


@dataclass(frozen=True)
class Repetition:
    """A loop, as the value of the `repeat` node that stands for its results, end to end.

    The node's arguments are the values that the body captured, and then the first state. A node's
    digest hashes this `repr`, so renaming the class or a field would change the order of sums.
    """

    body: Subgraph  # captured values, the state -> whether it is done, the next state, the results
    carried: int  # how many of the body's last inputs are the state
    most: int  # the greatest number of passes

    def evaluator(self) -> Callable[..., Floats]:
        """Return the function that runs the loop on numbers, from the node's arguments."""
        from gamecli.programs.backends.loops import Loop  # Tracing alone needs no back end.

        return Loop(self.body.program, self.carried, self.most)


@dataclass(frozen=True)
class Scan:
    """A loop of a fixed number of passes, as the value of the `scan` node for its results.

    Those lie end to end: the last state, and then each of the rows that a pass gives, stacked. The
    node's arguments are the values that the body captured, and then the first state.
    """

    body: Subgraph  # captured values, the pass's number, the state -> the next state, the rows
    carried: int  # how many of the body's last inputs are the state
    count: int  # of the passes

    def evaluator(self) -> Callable[..., Floats]:
        """Return the function that runs the loop on numbers, from the node's arguments."""
        from gamecli.programs.backends.loops import CountedLoop  # Tracing alone needs no back end.

        return CountedLoop(self.body.program, self.carried, self.count)


def depends_on_loop_state(nodes: Iterable[Node]) -> bool:
    """Return whether any of the nodes reads a symbol for the state inside a loop.

    Such a node has a value only within one pass of that loop.
    """
    return any(node.op == Op.SYMBOL and node.value.startswith(STATE_PREFIX) for node in walk(nodes))


def trace_loop(
    attempt: Callable[..., PassOutcome],
    first_state: Sequence[Operand],
    max_passes: int,
    name: str,
) -> list[Traced]:
    """Trace a loop as one operation, and return the results of its first pass that is done.

    `attempt(*state)` is one pass: it gives whether the loop is done, the next state, and its
    results. It is called once, on symbols, which `name` keeps apart from those of other loops. When
    the loop is run, its results are NaN if none of `max_passes` passes is done.
    """
    state = symbols_like(f"{STATE_PREFIX} {name} ", _broadcast_nodes(first_state))
    is_done, next_state, results = _trace_pass(attempt, state)
    if np.ndim(is_done) > 0 or list(map(np.shape, next_state)) != list(map(np.shape, first_state)):
        raise TracingError(
            "a pass of a loop gives one condition, and a state shaped like the first"
        )
    condition = as_condition(as_node(is_done))
    outputs = [condition, *_broadcast_nodes(next_state), *_broadcast_nodes(results)]
    body, captured = extract_subgraph(outputs, list(state))
    loop = Repetition(body, len(state), max_passes)
    args = [*captured, *_broadcast_nodes(first_state)]
    return _results_of(Op.REPEAT, args, loop, [np.shape(result) for result in results])


def trace_scan(
    one_pass: Callable[..., tuple[Sequence[Operand], Sequence[Operand]]],
    first_state: Sequence[Operand],
    count: int,
    name: str,
) -> tuple[list[Traced], list[Traced]]:
    """Trace a loop of `count` passes as one operation, and return its last state and its rows.

    `one_pass(number, *state)` gives the next state, and some rows. Each of those comes back stacked
    over the passes. It is called once, on symbols, which `name` keeps apart from other loops'.
    """
    inputs = symbols_like(f"{STATE_PREFIX} {name} ", [ZERO, *_broadcast_nodes(first_state)])
    next_state, rows = _trace_pass(one_pass, inputs)
    state_shapes = [np.shape(value) for value in first_state]
    if [np.shape(value) for value in next_state] != state_shapes:
        raise TracingError("a pass of a loop gives a state shaped like the first")
    body, captured = extract_subgraph(_broadcast_nodes([*next_state, *rows]), list(inputs))
    results = _results_of(
        Op.SCAN,
        [*captured, *_broadcast_nodes(first_state)],
        Scan(body, len(first_state), count),
        [*state_shapes, *((count, *np.shape(row)) for row in rows)],
    )
    return results[: len(first_state)], results[len(first_state) :]


def _results_of(
    op: Op, args: list[Node], loop: Repetition | Scan, shapes: list[Shape]
) -> list[Traced]:
    """Return a loop's results, which have these shapes.

    A node has one value, so they lie end to end in a vector, and are cut out of it.
    """
    ends = list(itertools.accumulate(map(math.prod, shapes), initial=0))
    flat = Array(make_node(op, *args, value=loop, shape=(ends[-1],)), (ends[-1],))
    return [
        flat[begin:end].reshape(shape)
        for (begin, end), shape in zip(itertools.pairwise(ends), shapes, strict=True)
    ]


@contextmanager
def nested_code() -> Iterator[None]:
    """Mark the block as a loop's body or a branch, which may not assign to an outer array."""
    token = LOOP_DEPTH.set(LOOP_DEPTH.get() + 1)
    try:
        yield
    finally:
        LOOP_DEPTH.reset(token)


def _trace_pass(one_pass: Callable[..., _Outcome], state: Iterable[Node]) -> _Outcome:
    """Call a loop's body on the symbols for its state."""
    with nested_code():
        return one_pass(*(array_or_scalar(x, x.shape) for x in state))


def _broadcast_nodes(values: Sequence[Operand]) -> list[Node]:
    """Return a node for each number or array, with exactly that value's shape."""
    return [as_array(value).broadcast_node for value in values]
