"""Loops that end on a condition. The body is a program of its own, inside one operation."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gamecli.numeric import Floats
from gamecli.programs.ir.graph import walk
from gamecli.programs.ir.nodes import Node, TracingError, as_condition, lift, make
from gamecli.programs.ir.op import Op
from gamecli.programs.tracing.arrays import LOOP_DEPTH, Array, as_array, wrap
from gamecli.programs.tracing.pieces import symbols_like
from gamecli.programs.tracing.subgraphs import Subgraph, closure

PREFIX = "loop"  # of the symbols that stand for a loop's state


@dataclass(frozen=True)
class Repetition:
    """What a `repeat` node holds. Its arguments are the captured values and the first state."""

    body: Subgraph  # captured values, the state -> whether it is done, the next state, the results
    carried: int  # how many of the body's inputs are the state
    most: int  # passes

    def evaluator(self) -> Callable[..., Floats]:
        from gamecli.programs.backends.loops import Loop  # Tracing alone needs no back end.

        return Loop(self.body.program, self.carried, self.most)


def depends_on_loop_state(nodes: Iterable[Node]) -> bool:
    """Return whether any of the nodes needs the state of a loop."""
    return any(node.op == Op.SYMBOL and node.value.startswith(PREFIX) for node in walk(nodes))


def repeated(
    attempt: Callable[..., tuple[Any, Sequence[Any], Sequence[Any]]],
    first: Sequence[Any],
    most: int,
    name: str,
) -> list[Any]:
    """Return the results of the first pass that is done.

    `attempt(*state)` gives whether it is done, the next state and its results.
    """

    def nodes_of(values: Sequence[Any]) -> list[Node]:
        return [as_array(value).whole for value in values]

    state = symbols_like(f"{PREFIX} {name} ", nodes_of(first))
    token = LOOP_DEPTH.set(LOOP_DEPTH.get() + 1)
    try:
        done, following, results = attempt(*(wrap(x, x.shape) for x in state))
    finally:
        LOOP_DEPTH.reset(token)
    if np.ndim(done) or [*map(np.shape, following)] != [*map(np.shape, first)]:
        raise TracingError(
            "a pass of a loop gives one condition, and a state shaped like the first"
        )
    outputs = [as_condition(lift(done)), *nodes_of(following), *nodes_of(results)]
    body, captured = closure(outputs, list(state))
    ends = np.cumsum([np.size(result) for result in results]).tolist()
    shape, loop = (ends[-1],), Repetition(body, len(state), most)
    flat = Array(make(Op.REPEAT, *captured, *nodes_of(first), value=loop, shape=shape), shape)
    return [
        flat[end - np.size(result) : end].reshape(np.shape(result))
        for result, end in zip(results, ends, strict=True)
    ]
