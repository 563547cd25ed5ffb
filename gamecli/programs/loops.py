"""Loops that end on a condition. The body is a program of its own, inside one operation."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gamecli.programs import numpy_printer
from gamecli.programs.arrays import LOOP_DEPTH, Array, as_array, wrap
from gamecli.programs.graph import walk
from gamecli.programs.nodes import Node, TracingError, as_condition, lift, make
from gamecli.programs.numeric import Floats, lanes_among
from gamecli.programs.pieces import symbols_like
from gamecli.programs.program import Program
from gamecli.programs.subgraphs import Subgraph, closure

PREFIX = "loop"  # of the symbols that stand for a loop's state


@dataclass(frozen=True)
class Repetition:
    """What a `repeat` node holds. Its arguments are the captured values and the first state."""

    body: Subgraph  # captured values, the state -> whether it is done, the next state, the results
    carried: int  # how many of the body's inputs are the state
    most: int  # passes

    def evaluator(self) -> "Loop":
        return Loop(self.body.program, self.carried, self.most)


@dataclass(frozen=True)
class Loop:
    """A repetition on numbers. It gives the results of the first pass that is done, or NaNs."""

    body: Program
    carried: int
    most: int

    def __call__(self, *args: Any) -> Floats:
        places = self.body.places(self.body.outputs[1 + self.carried :])
        if not any(isinstance(arg, np.ndarray) for arg in args) and not self.body.has_arrays:
            return np.array(self._on_floats(list(args)) or [np.nan] * len(places), float)
        lanes = lanes_among(args)
        results, latest = np.full((2, places[-1].stop, lanes), np.nan)
        body, values, pending = numpy_printer.on_arrays(self.body), list(args), np.ones(lanes, bool)
        for _ in range(self.most):
            done, *new = body(*values)
            numpy_printer.store(new[self.carried :], places, latest)
            np.copyto(results, latest, where=pending & done)
            values[-self.carried :] = new[: self.carried]
            pending &= ~np.asarray(done)
            for value in new[: self.carried]:
                pending &= np.isfinite(value).all(axis=tuple(range(np.ndim(value) - 1)))
            if not pending.any():
                break
        return np.asarray(results)

    def _on_floats(self, values: list[float]) -> list[float] | None:
        body = numpy_printer.on_floats(self.body)
        for _ in range(self.most):
            done, *new = body(*values)
            values[-self.carried :] = new[: self.carried]
            if done:
                return new[self.carried :]
            if not all(map(math.isfinite, new[: self.carried])):
                break
        return None


def depends_on_loop_state(nodes: Iterable[Node]) -> bool:
    """Return whether any of the nodes needs the state of a loop."""
    return any(node.op == "symbol" and node.value.startswith(PREFIX) for node in walk(nodes))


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
    flat = Array(make("repeat", *captured, *nodes_of(first), value=loop, shape=shape), shape)
    return [
        flat[end - np.size(result) : end].reshape(np.shape(result))
        for result, end in zip(results, ends, strict=True)
    ]
