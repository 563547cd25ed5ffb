"""The record of one operation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from fractions import Fraction
from typing import Any, TypeAlias

from gamecli.programs.ir.nodes import Node
from gamecli.programs.ir.op import Fault

# It takes the operation's own node, written f, and then the arguments.
Form: TypeAlias = Callable[..., Any]


class Sign(IntEnum):
    unknown = 0
    nonnegative = 1
    positive = 2


@dataclass(frozen=True)
class Operation:
    name: str
    is_public: bool = False
    is_elementwise: bool = True

    # The mathematics.
    build: Form | None = None  # the node for other arguments, where that may simplify
    partials: tuple[Form, ...] = ()  # in each argument
    # With no slopes and no JVP, differentiating it is an error unless this is set.
    is_piecewise_constant: bool = False
    # For an operation that is not a function of scalars: its JVP, from f and the tangents.
    jvp: Callable[[Node, list[Node]], Node] | None = None
    # And what it passes back to one argument, from f, its own adjoint and that argument's position.
    vjp: Callable[[Node, Node, int], Node] | None = None
    # Conditions on the arguments, each under the fault of a run that breaks it.
    domain: Mapping[Fault, Callable[..., Node]] = field(default_factory=dict)
    sign: Sign = Sign.unknown
    known: Mapping[int, int | Fraction] = field(default_factory=dict)  # exact values

    # In float64: other operations that compute it, if there are any, or a form for each printer.
    computed_as: Form | None = None
    on_arrays: Callable[..., Any] | None = None  # the reference for the other two
    on_nodes: Callable[..., Any] | None = None  # on arrays of scalar nodes; by default the same
    infix: str | None = None  # Python that serves for arrays and floats alike
    on_floats: str | None = None  # by default, `on_arrays`
    on_vectors: Callable[..., Any] | None = None  # by default, the C function of this name
    # The fault when its result is not finite: one, or a function of the result and the arguments.
    fault: Fault | Callable[..., Mapping[Fault, Any]] = Fault.OVERFLOW
    asymptotes: tuple[float, ...] = ()  # values that it takes only by rounding

    # In proofs: other operations that equal it and show its kinks, or else a form for balls.
    means: Form | None = None
    on_balls: Callable[..., Any] | None = None  # by default, flint's method of this name
    is_increasing: bool = False
    bounds: tuple[float, float] | None = None  # of its values

    @property
    def has_derivative(self) -> bool:
        return bool(self.partials or self.jvp)
