"""What a rule asked for in one step."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from gamecli.algorithms.random_streams import RandomStreams
from gamecli.programs.ir.graph import substitute
from gamecli.programs.ir.nodes import FALSE, ONE, ZERO, Node, TracingError, make
from gamecli.programs.ir.op import Op
from gamecli.programs.passes.derivatives import backward
from gamecli.programs.tracing.arrays import as_array
from gamecli.programs.tracing.pieces import Vector, joined_like, pieces_of, vector

TRACING: ContextVar["CostTally"] = ContextVar("ledger")


class Verdicts(NamedTuple):
    """The conditions on which a step accepts the path so far, rejects it, or ends the run."""

    accept: Node = FALSE
    reject: Node = FALSE
    stop: Node = FALSE


@dataclass(eq=False)
class Sample:
    """All that is random in one evaluation."""

    number: Node
    places: dict[Node, Node]  # for the sampled game's symbols


@dataclass
class Spent:
    """Evaluations: those of every step, and those that depend on how long its loops go on."""

    fixed: Fraction = Fraction(0)
    varying: Node = ZERO


@dataclass
class CostTally:
    chance: RandomStreams = field(default_factory=RandomStreams)
    samples: dict[tuple[int, ...], Sample] = field(default_factory=dict)  # by the point's pieces
    paid: set[tuple[Any, ...]] = field(default_factory=set)  # the evaluations that were counted
    probes: list[Vector] = field(default_factory=list)
    spent: Spent = field(default_factory=Spent)
    first_spent: Spent = field(default_factory=Spent)  # once, before the first step
    inner_steps: int = 0
    loops: int = 0
    verdicts: Verdicts = field(default_factory=Verdicts)
    labels: dict[str, Any] = field(default_factory=dict)
    # Each node that `grad` differentiates by, and the value that it stands for.
    tracers: dict[Node, Node] = field(default_factory=dict)
    # Only while products with H are being counted: how many each request stands for.
    products: dict[Any, float] | None = None

    @contextmanager
    def counted_separately(self) -> Iterator[Spent]:
        """Gradients and samples inside the block go on an account of their own."""
        before = self.spent, set(self.paid), dict(self.samples)
        self.spent = own = Spent()
        yield own
        self.spent, self.paid, self.samples = before

    def without_tracers(self, pieces: Iterable[Node]) -> Vector:
        return vector(substitute(pieces, self.tracers))


def grad(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The gradient of a scalar function of one number or array, which may call the game."""

    def gradient(x: Any) -> Any:
        ledger = TRACING.get(None) or CostTally()
        pieces = pieces_of(x)
        tracers = [
            make(Op.LABEL, piece, value=len(ledger.tracers) + i) for i, piece in enumerate(pieces)
        ]
        ledger.tracers |= dict(zip(tracers, ledger.without_tracers(pieces), strict=True))

        def like_x(nodes: list[Node]) -> Any:
            return joined_like(nodes, pieces).reshape(np.shape(x))

        if np.ndim(value := function(like_x(tracers))):
            raise TracingError("grad takes a function whose value is one number")
        slopes = backward([as_array(value).whole], [ONE], tracers)
        return like_x(substitute(slopes, dict(zip(tracers, pieces, strict=True))))

    return gradient
