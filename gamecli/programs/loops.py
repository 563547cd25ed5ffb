"""Loops that end on a condition. The body is a program of its own, inside one operation."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gamecli.programs import numpy_printer
from gamecli.programs.arrays import Array, as_array, wrap
from gamecli.programs.graph import walk
from gamecli.programs.nodes import Node, TracingError, as_condition, lift, make, symbol
from gamecli.programs.numeric import Floats, lanes_among
from gamecli.programs.program import Program, closure
from gamecli.programs.vectors import symbols, traced, vector

PREFIX = "loop"  # of the symbols that stand for a loop's state


@dataclass(frozen=True)
class Loop:
    """It gives the results of the first pass that is done, or NaNs if none of `most` is."""

    body: Program  # captured values, the state -> whether it is done, the next state, the results
    carried: int  # the inputs that are its state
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
            if any(value - value for value in new[: self.carried]):
                break
        return None


def is_inside(nodes: Iterable[Node]) -> bool:
    """Whether any of them needs the state of a loop."""
    return any(node.op == "symbol" and node.value.startswith(PREFIX) for node in walk(nodes))


def repeated(
    attempt: Callable[..., tuple[Any, Sequence[Any], Sequence[Any]]],
    first: Sequence[Any],
    most: int,
    name: str,
    is_large: bool,
) -> list[Any]:
    """`attempt(*state)` gives whether it is done, the next state and its results."""

    def pieces(values: Sequence[Any]) -> list[Node]:
        if is_large:
            return [as_array(value).whole for value in values]
        return [1 * entry for value in values for entry in np.ravel(traced(value))]

    def shaped_like(values: Sequence[Any], flat: Any) -> list[Any]:
        ends = np.cumsum([np.size(value) for value in values]).tolist()
        parts = (flat[end - np.size(v) : end] for v, end in zip(values, ends, strict=True))
        return [
            p.reshape(np.shape(v)) if np.ndim(v) else p[0]
            for p, v in zip(parts, values, strict=True)
        ]

    prefix = f"{PREFIX} {name} "
    state = [symbol(f"{prefix}{i}", piece.shape) for i, piece in enumerate(pieces(first))]
    done, following, results = attempt(
        *(
            [wrap(own, own.shape) for own in state]
            if is_large
            else shaped_like(first, symbols(prefix, len(state)))
        )
    )
    if np.ndim(done) or [*map(np.shape, following)] != [*map(np.shape, first)]:
        raise TracingError(
            "a pass of a loop gives one condition, and a state shaped like the first"
        )
    done = done if isinstance(done, Node) else lift(done)
    body, captured = closure([as_condition(done), *pieces(following), *pieces(results)], state)
    size, loop = sum(map(np.size, results)), Loop(body, len(state), most)
    node = make("loop", *captured, *pieces(first), value=loop, shape=(size,) * is_large)
    if is_large:
        return shaped_like(results, Array(node, node.shape))
    return shaped_like(results, vector(make("item", node, value=i) for i in range(size)))
