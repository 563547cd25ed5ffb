"""Certifying a trapping region: the update maps it into itself, and never stands still on it.

So a run that enters stays for ever, and does not converge. The proof needs the step to be defined
on the region; it may jump there.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from flint import arb_poly
from pydantic import TypeAdapter

from gamecli import deadline
from gamecli.certificates.maps import Map
from gamecli.certificates.needs import NotShown, demand, passes
from gamecli.certificates.numbers import shown
from gamecli.exact.balls import Ball, Enclosure, as_typed, between, exact
from gamecli.exact.continuity import jumps_in
from gamecli.exact.domains import Region
from gamecli.exact.ranges import Range, above, below, halves
from gamecli.exact.rational import Polynomial, expand
from gamecli.exact.rewriting import difference
from gamecli.programs.ir.graph import depends_on, substitute, walk
from gamecli.programs.ir.nodes import CONDITIONS, ZERO, Node, lift
from gamecli.programs.ir.op import Op
from gamecli.programs.passes.derivatives import jacobian
from gamecli.programs.tracing.pieces import symbols

# The plane in which a ring is given, before it is moved to its centre.
U, V = symbols("plane", 2)

_SMALLEST_BOX = 1e-6  # as a part of the ring's size
# The last trap that was proved is remembered, since a search's result is checked twice.
_last_proved: dict[tuple[Any, ...], Any] = {}


@dataclass(frozen=True)
class Ring:
    """The points within `box` at which every wall, a polynomial in U and V, is at most zero."""

    centre: tuple[float, float]
    box: tuple[float, float]  # half the width and half the height
    walls: list[Node]
    fields: dict[str, Any]  # for the JSON
    description: str  # the points (z0, z1) of the ring, in words


def annulus(centre: tuple[float, float], inner: float, outer: float) -> Ring:
    walls = [lift(inner) ** 2 - U**2 - V**2, U**2 + V**2 - lift(outer) ** 2]
    fields = {"shape": "annulus", "centre": list(centre), "inner": inner, "outer": outer}
    description = (
        f"the points at a distance from {shown(inner)} to {shown(outer)} of {_shown_pair(centre)}"
    )
    return Ring(centre, (1.25 * outer, 1.25 * outer), walls, fields, description)


def pierced_square(centre: tuple[float, float], inner: float, outer: float) -> Ring:
    """A square of half-width `outer`, less a disc."""
    ring = annulus(centre, inner, outer)
    walls = [ring.walls[0], *(side - outer for side in (U, -U, V, -V))]
    description = (
        f"the points at least {shown(inner)} from {_shown_pair(centre)}, and in each coordinate "
        f"at most {shown(outer)} from it"
    )
    return Ring(centre, ring.box, walls, ring.fields | {"shape": "pierced square"}, description)


def polynomial_ring(centre: tuple[float, float], scale: Sequence[float], tables: Any) -> Ring:
    """A wall's table has the coefficient of (U/scale[0])^i (V/scale[1])^j at [i][j]."""
    walls = []
    for table in tables:
        walls.append(ZERO)
        for row in table[::-1]:
            inner = functools.reduce(lambda total, c: total * (V / scale[1]) + c, row[::-1], ZERO)
            walls[-1] = walls[-1] * (U / scale[0]) + inner
    fields: dict[str, Any] = {
        "shape": "polynomial ring",
        "centre": list(centre),
        "inner": None,
        "outer": None,
    }
    fields |= {"scale": list(scale), "walls": tables}
    description = (
        f"the points {_shown_pair(centre)} + ({shown(scale[0])} s, {shown(scale[1])} t), with s "
        f"and t in [-1, 1], at which the sum of c[i][j] s^i t^j is at most 0 for each c in {tables}"
    )
    return Ring(centre, (scale[0], scale[1]), walls, fields, description)


def _shown_pair(point: tuple[float, float]) -> str:
    return f"({shown(point[0])}, {shown(point[1])})"


@dataclass(frozen=True)
class _StoredTrap:
    shape: str
    centre: tuple[float, float]
    inner: float | None
    outer: float | None
    scale: tuple[float, float] | None = None
    walls: list[list[list[float]]] | None = None
    shift: float = 0.0
    bound: float | None = None

    def ring(self) -> Ring:
        shape = self.shape.removesuffix(" with memory")
        if shape == "polynomial ring" and self.scale and self.walls:
            return polynomial_ring(self.centre, self.scale, self.walls)
        round_rings = {"annulus": annulus, "pierced square": pierced_square}
        if shape in round_rings and self.inner and self.outer and self.inner > 0:
            return round_rings[shape](self.centre, self.inner, self.outer)
        raise NotShown("the trap's shape is unknown, or lacks its sizes")


@dataclass(frozen=True)
class Trap:
    """The states with z + shift * memory in the ring, and no entry of the memory past `bound`."""

    ring: Ring
    shift: float = 0.0
    bound: float | None = None  # None for a rule with no memory

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "Trap":
        trap = TypeAdapter(_StoredTrap).validate_python(stored)
        ring = trap.ring()
        demand(min(ring.box) > 0, "a trap's sizes must be positive")
        demand(not trap.shift if trap.bound is None else trap.bound > 0, "the memory has no bound")
        return Trap(ring, trap.shift, trap.bound)

    def contains(self, state: Sequence[Ball]) -> bool:
        ring, memory = self.ring, state[2:]
        offsets = [as_typed(self.shift) * m for m in memory] or [0, 0]
        place = [
            x - as_typed(c) + offset
            for x, c, offset in zip(state, ring.centre, offsets, strict=False)
        ]
        limits = [*ring.box, *[self.bound or 0] * len(memory)]
        return all(wall < 0 for wall in Enclosure([U, V], ring.walls)(place).outputs) and all(
            abs(x) < as_typed(limit) for x, limit in zip([*place, *memory], limits, strict=True)
        )

    def as_json(self) -> dict[str, Any]:
        if self.bound is None:
            return self.ring.fields
        shape = f"{self.ring.fields['shape']} with memory"
        return self.ring.fields | {"shape": shape, "shift": self.shift, "bound": self.bound}


def motion(update: Map, centre: Sequence[float], shift: float) -> list[Node]:
    """Return the step of z + shift * memory, then the next memory. U and V are z - centre."""
    z, memory = update.state[:2], update.state[2:]
    offsets = [
        shift * (m - then) for m, then in zip(memory, update.following[2:], strict=True)
    ] or [
        0,
        0,
    ]
    steps = (difference(update.following[i], z[i] + offsets[i]) for i in (0, 1))
    return _about(centre, update, [*steps, *update.following[2:]])


def _about(centre: Sequence[float], update: Map, nodes: list[Node]) -> list[Node]:
    """Return functions of the state in terms of U and V."""
    return substitute(nodes, {update.state[0]: U + centre[0], update.state[1]: V + centre[1]})


def check_trap(update: Map, trap: Trap, seconds: float) -> None:
    """Demand, within a time, that the step maps the trap into itself and never rests in it."""
    demand(
        update.size == 2 and len(update.state) == (2 if trap.bound is None else 4),
        "a trap is for two variables, and at most one vector of memory",
    )
    ring = trap.ring
    nodes = (*update.state, *update.following, update.domain, *ring.walls)
    statement = (*map(id, nodes), *update.periods, ring.centre, ring.box, trap.shift, trap.bound)
    if statement not in _last_proved:
        with deadline.at_most(seconds):
            if _is_invariant(update, trap):
                _last_proved.clear()
                _last_proved[statement] = nodes  # which keeps their ids from being used again
    demand(
        statement in _last_proved, "the step is not shown to be defined in the ring and to keep it"
    )


def certify(update: Map, trap: Trap, seconds: float) -> bool:
    """Return True only if the trap is proved in that time."""
    return passes(check_trap, update, trap, seconds)


def _memory_fades(update: Map) -> bool:
    """Return whether the next memory is a fixed contraction of the last, plus a function of z."""
    memory, following = update.state[2:], update.following[2:]
    slopes = jacobian(following, memory)
    conditions = [node for node in walk(following) if node.op in CONDITIONS]
    return not any(depends_on(conditions, m) for m in memory) and all(
        all(d.op == Op.CONSTANT for d in row) and sum(abs(d.value) for d in row) < 1
        for row in slopes
    )


def _is_invariant(update: Map, trap: Trap) -> bool:
    ring, memory = trap.ring, update.state[2:]
    steps = motion(update, ring.centre, trap.shift)
    moves = Enclosure([U, V, *memory], steps)
    # If z converged, a contracting memory would too, and so would z + shift * m. So it is enough
    # to show that this sum keeps moving.
    if trap.shift and not _memory_fades(update):
        return False
    jumps = Enclosure([U, V, *memory], jumps_in(steps[2:]) if trap.shift else [])
    defined = Region([U, V, *memory], _about(ring.centre, update, [update.domain])[0])
    walls = [_Wall(wall) for wall in ring.walls]
    limits = [*ring.box, *[trap.bound or 0.0] * len(memory)]
    exact_limits = [exact(lift(limit).value) for limit in limits]

    shift = exact(lift(trap.shift).value)
    limits[:2] = (limit + 1.001 * abs(trap.shift) * limits[-1] for limit in ring.box)

    def is_a_move(step: Ball, period: float) -> bool:
        """A whole turn of an angle is no move."""
        return bool(step > 0 or step < 0) and (not period or abs(step) < as_typed(period))

    def lands_inside(box: list[Ball], step: list[Ball], heights: list[Ball]) -> bool:
        landing = [box[0] + step[0], box[1] + step[1], *step[2:]]
        return (
            any(map(is_a_move, step, update.periods))
            and all(abs(x) <= limit for x, limit in zip(landing, exact_limits, strict=True))
            and all(w.holds(box[:2], step[:2], h) for w, h in zip(walls, heights, strict=True))
        )

    # Boxes are cut in z before they are cut in m, since m affects the walls little.
    weights = [1, 1, *[abs(trap.shift) / 4 or max(ring.box) / (20 * limits[-1])] * len(memory)]
    boxes: list[list[Range]] = [[(below(-limit), above(limit)) for limit in limits]]
    found_a_point = False
    while boxes:
        spans = boxes.pop()
        box = [between(*span) for span in spans]
        place = [x + shift * m for x, m in zip(box, box[2:], strict=False)] or box
        heights = [wall.over(place)[0] for wall in walls]
        if any(height > 0 for height in heights) or any(
            abs(x) > limit for x, limit in zip(place, exact_limits, strict=False)
        ):
            continue
        found_a_point |= all(height < 0 for height in heights)
        whole = moves(box)
        if (
            defined.contains(box)
            and not jumps(box).open
            and (
                lands_inside(place, whole.outputs, heights)
                or (whole.open and all(lands_inside(place, s, heights) for s in moves.cases(whole)))
            )
        ):
            continue
        widths = [(high - low) * weight for (low, high), weight in zip(spans, weights, strict=True)]
        side = widths.index(max(widths))
        if widths[side] < _SMALLEST_BOX * min(ring.box):
            return False
        boxes += halves(spans, side)
    return found_a_point


def _on_balls(polynomial: Polynomial) -> Callable[[Ball, Ball], Ball]:
    """A polynomial in U and V, evaluated by flint a row of coefficients at a time."""
    table = [[0] * (polynomial.degrees()[1] + 1) for _ in range(polynomial.degrees()[0] + 1)]
    for (i, j), coefficient in polynomial.terms():
        table[i][j] = coefficient
    rows = [arb_poly(row) for row in table]
    return lambda u, v: arb_poly([row(v) for row in rows])(u)


class _Wall:
    def __init__(self, wall: Node) -> None:
        height = expand([wall], [U, V])[0].top
        u, v = height.derivative(0), height.derivative(1)
        self.at_point = [_on_balls(p) for p in (height, u, v)]
        self.is_simple = height.total_degree() <= 2
        self.curvature = [_on_balls(p) for p in (u.derivative(0), u.derivative(1), v.derivative(1))]

    def over(self, box: list[Ball]) -> tuple[Ball, ...]:
        """The height and its two slopes, by Taylor's theorem about the middle of the box."""
        if self.is_simple:  # plain balls are nearly as tight, and quicker
            return tuple(p(*box) for p in self.at_point)
        x, y = box[0].mid(), box[1].mid()
        a, b = box[0] - x, box[1] - y
        height, u, v = (p(x, y) for p in self.at_point)
        uu, uv, vv = (p(*box) for p in self.curvature)
        du, dv = uu * a + uv * b, uv * a + vv * b
        return height + (u + du / 2) * a + (v + dv / 2) * b, u + du, v + dv

    def holds(self, box: list[Ball], step: list[Ball], height: Ball) -> bool:
        """Return whether the step keeps the wall's polynomial at 0 or below, within a box."""
        landing = [x + dx for x, dx in zip(box, step, strict=True)]
        height_on_path, u, v = self.over([x.union(y) for x, y in zip(box, landing, strict=True)])
        rise = u * step[0] + v * step[1]
        return bool(
            height_on_path <= 0 or rise <= 0 or height + rise <= 0 or self.over(landing)[0] <= 0
        )
