"""The step's own Jacobian, applied to a few directions in each lane, for Lyapunov exponents.

The directions are further rows of the lane. Each step maps them, makes them orthonormal again by
Gram-Schmidt, and multiplies up how much each grew.
"""

import functools
import math
import operator
from dataclasses import dataclass, replace

import numpy as np

from gamecli.engine.interface import Engine
from gamecli.engine.state import State
from gamecli.numeric import Floats, Mask
from gamecli.programs.ir.graph import reached
from gamecli.programs.ir.nodes import ONE, ZERO, Node, call, constant, symbol, where
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.program import Program
from gamecli.programs.ir.shaped import reduce_to
from gamecli.programs.passes.derivatives import forward
from gamecli.programs.passes.flattening import as_graph, flatten
from gamecli.programs.tracing.pieces import Vector, fitted, symbols_like, vector

# A direction that keeps less than this part of its length is lost, as a projection's normal is.
_LOST = 1e-12
_BITS = 200  # a product is held as a number and a count of so many bits, so it needs no logarithm
_UNDIFFERENTIATED = {Op.LOOP, Op.CALL}


@dataclass(frozen=True)
class Tangents:
    """Lanes with `count` directions each. Their last changing rows are the directions' growth."""

    engine: Engine
    state: State
    count: int

    @staticmethod
    def of(engine: Engine, state: State, directions: Floats) -> "Tangents | None":
        """From (count, iterate and memory, lanes). None if the step has a search or GMRES."""
        layout, count = state.layout, len(directions)
        moving = ((0, layout.iterate.stop), (layout.memory.start, layout.memory.stop))
        ends = engine.dynamics.pieces_before(layout.low.start), engine.dynamics.pieces
        if not (step := _linearised(engine.dynamics.step, ends, moving, count)):
            return None
        growth = np.zeros((2 * count, len(state)))
        changing = np.vstack([state.leading().rows, *directions, growth])
        end = slice(len(changing), len(changing))
        layout = replace(layout, low=end, high=end)
        engine = replace(engine, dynamics=replace(engine.dynamics, step=step, layout=layout))
        return Tangents(engine, State(layout, np.vstack([changing, state.settings])), count)

    def stretch(self, steps: int) -> Floats:
        """The logarithm of each direction's growth: -inf if it is lost, NaN if the lane halts."""
        end, k = self.state.layout.changing, self.state.k.copy()
        products, shifts = np.split(self.state.rows[end - 2 * self.count : end], 2)
        products[:], shifts[:] = 1, 0
        self.engine.advance(self.state, steps)
        growth = np.log(products) + shifts * _BITS * math.log(2)
        return np.where(self.state.k == k + steps, growth, np.nan)

    @property
    def directions(self) -> Floats:
        """The directions now, as (count, iterate and memory, lanes). A lost one is zero."""
        size = len(self.state.moving)
        end = self.state.layout.changing - 2 * self.count
        return self.state.rows[end - self.count * size : end].reshape(self.count, size, -1)

    def take(self, lanes: Mask) -> "Tangents":
        return replace(self, state=self.state.take(lanes))


@functools.lru_cache(maxsize=64)
def _linearised(
    step: Program, ends: tuple[int, int], moving: tuple[tuple[int, int], ...], count: int
) -> Program | None:
    """Directions for the rows in the `moving` ranges replace the inputs between the `ends`."""
    inputs, (alive, *outputs) = as_graph(step)
    starts = [place.start for place in step.places(range(step.inputs))]
    pieces, changing = ends
    own = [i for i, start in enumerate(starts) if any(a <= start < b for a, b in moving)]
    now, following = [inputs[i] for i in own], [outputs[i] for i in own]
    if any(node.op in _UNDIFFERENTIATED for node in reached(following, now)):
        return None

    directions = [symbols_like(f"direction {j} ", now) for j in range(count)]
    units, lengths = _orthonormal(
        [fitted(forward(following, dict(zip(now, d, strict=True))), now) for d in directions]
    )
    products, shifts = ([symbol(f"{name} {j}") for j in range(count)] for name in ("by", "shift"))
    grown = [_rescaled(p * r, s) for p, r, s in zip(products, lengths, shifts, strict=True)]
    return flatten(
        [*inputs[:pieces], *np.concatenate(directions), *products, *shifts, *inputs[changing:]],
        [
            alive,
            *outputs[:pieces],
            *(piece for unit in units for piece in fitted(unit, now)),
            *(pair[i] for i in (0, 1) for pair in grown),
        ],
    )


def _dot(a: Vector, b: Vector) -> Node:
    terms = (reduce_to(x * y, x.shape, ()) if x.shape else x * y for x, y in zip(a, b, strict=True))
    return functools.reduce(operator.add, terms)


def _orthonormal(images: list[Vector]) -> tuple[list[Vector], list[Node]]:
    """A lost direction has length 0, and is zero from then on."""
    units: list[Vector] = []
    lengths: list[Node] = []
    for image in images:
        before = _dot(image, image) + lengths[0] ** 2 if units else ZERO
        for unit in units:
            along = _dot(unit, image)
            image = fitted((x - along * u for x, u in zip(image, unit, strict=True)), image)
        is_lost = (square := _dot(image, image)) <= _LOST**2 * before
        lengths.append(where(is_lost, ZERO, call("sqrt", square)))
        scale = where(is_lost, ZERO, 1 / call("sqrt", square))
        units.append(fitted(vector(scale * x for x in image), image))
    return units, lengths


def _rescaled(product: Node, shift: Node) -> tuple[Node, Node]:
    large = constant(2**_BITS)
    is_large, is_small = product > large, product < 1 / large
    factor = where(is_large, 1 / large, where(is_small, large, ONE))
    return product * factor, shift + is_large - is_small
